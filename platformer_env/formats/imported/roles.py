"""The roles that a map's tiles and objects can have, and the other outcomes of an import."""

from platformer_env.world.tiles import KINDS, Tile, TileFlag

ART, UNKNOWN, DROPPED = "art", "not understood", "dropped"
IGNORE = "ignore"  # the option and the mapping key that give the outcome ART
TRIGGER = "trigger"  # an unclassified object that links to another map or object
TARGET = "target"  # an object that is another's path or destination
SETTING = "setting"  # a property that configures its owner

SLOPES = {tile.name.lower(): tile for tile, kind in KINDS.items() if kind.flags & TileFlag.SLOPE}
# In painting order: each overwrites those before it.
TERRAIN = {
    "coin": Tile.COIN,
    "one_way": Tile.ONE_WAY,
    "solid": Tile.SOLID,
    **SLOPES,
    "breakable": Tile.BREAKABLE,
    "coin_block": Tile.COIN_BLOCK,
    "turret": Tile.TURRET_LEFT,
    "spring": Tile.SPRING,
    "ladder": Tile.LADDER,
    "hazard": Tile.SPIKES,
}
ENEMIES = {name: Tile[f"{name.upper()}_LEFT"] for name in ("saw", "flyer", "chaser", "faller")}
ENEMIES["enemy"] = Tile.ENEMY_LEFT
ENEMY_SUBTYPES = frozenset({*ENEMIES, "turret"} - {"enemy"})
ROLES = (*TERRAIN, *ENEMIES, "lift", "key", "lock", "exit", "start", IGNORE)
# An object with one of these roles fills its outline. Other objects occupy one cell.
AREA_ROLES = frozenset({*TERRAIN, "lock"} - {"coin", "turret"})

_SPECIALIZATIONS = {
    "solid": frozenset({*ROLES, UNKNOWN} - {"solid", IGNORE}),
    "enemy": ENEMY_SUBTYPES,
    "hazard": ENEMY_SUBTYPES | {"enemy"},
    "coin": frozenset({"key", "coin_block"}),
    "breakable": frozenset({"coin_block"}),
    "one_way": frozenset({"lift", "ladder"}),
    "lock": frozenset({"exit"}),
    UNKNOWN: frozenset({"hazard"}),
}


def is_specialization(role: str, general_role: str) -> bool:
    """Return whether `role` refines `general_role`, so that the two do not conflict."""
    return role in _SPECIALIZATIONS.get(general_role, ())


def to_outcome(role: str) -> str:
    return ART if role == IGNORE else role
