"""The default terms for each role, and the role of a compound name."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from platformer_env.formats.imported.roles import ART, ENEMIES, ENEMY_SUBTYPES, UNKNOWN


def _to_set(terms: str) -> frozenset[str]:
    return frozenset(terms.split())


_TERMS_BY_ROLE = {
    ART: "background bg decor decoration scenery shadow parallax camera passable nocollision "
    "enemywall enemycollision path waypoint movement",
    UNKNOWN: "water liquid checkpoint",  # mechanics that the simulator lacks
    "saw": "saw sawblade",
    "turret": "turret cannon",
    "flyer": "flyer flying bat bird bee",
    "chaser": "chaser",
    "hazard": "hazard spike lava acid bomb donttouch lethal deadly death kill killing danger trap "
    "damage damaging injure drown hurt",
    "enemy": "enemy enemies monster mob goomba koopa turtle slime",
    "lift": "lift elevator movingplatform",
    "one_way": "oneway jumpthrough jumpthru semisolid solidtop",
    "ladder": "ladder vine climbable",
    "spring": "spring bouncer trampoline",
    "coin_block": "coinblock questionblock itemblock bonusblock",
    "breakable": "breakable destructible destructable",
    "key": "key",
    "lock": "lock locked gate",
    "coin": "coin treasure item gem fruit collectible collectable pickup",
    "exit": "exit flag door entrance goal finish teleporter teleport portal warp",
    "solid": "solid platform terrain ground wall floor collision collide collider collidable "
    "block brick dirt stone pipe crate",
    "start": "player hero mario start spawn",
}
_ROLE_BY_TERM = {term: role for role, terms in _TERMS_BY_ROLE.items() for term in terms.split()}

COLLISION_TERMS = _to_set("solid collision collide collider collidable")
DOOR_TERMS = _to_set("door teleporter teleport portal warp")
EXIT_TERMS = _to_set("exit next goal end finish")
ENTRANCE_TERMS = _to_set("main entrance entry start spawn")
COLOR_TERMS = _to_set("red green blue yellow gold silver white black orange purple jade")
# A layer whose name has one of these terms is art, provided that the map has other solids.
VISUAL_TERMS = _to_set("foreground fg art detail cloud sky tree sprite image texture graphic")
# A property whose name has one of these terms affects only appearance, sound or score.
COSMETIC_TERMS = VISUAL_TERMS | _to_set(
    "background bg shadow parallax camera src animation color colour tint opacity alpha z depth "
    "sound soundtrack music audio title name message info text label description author score value"
)
# These name a category, so a more specific term in the same name overrides them.
GENERIC_TERMS = _to_set(
    f"{_TERMS_BY_ROLE['solid']} {_TERMS_BY_ROLE['start']} gate item collectible collectable pickup"
)
_PATH_TERMS = _to_set("path waypoint movement")
_DIRECTION_TERMS = _to_set("left right top bottom up down mid middle center")
_NEGATION_TERMS = _to_set("no non not")
# As a whole name, each of these terms denotes a sensor. As a suffix, it is ignored.
_SENSOR_TERMS = _to_set("zone area region trigger")
# These do not affect a name's role.
_NEUTRAL_TERMS = (COLOR_TERMS | _DIRECTION_TERMS | _SENSOR_TERMS) | _to_set(
    "layer tile object entity entities group grid int intgrid map level stage game world main is "
    "point position pos location marker shape box rect mask static"
)
_ALL_TERMS = frozenset({*_ROLE_BY_TERM, *_NEUTRAL_TERMS, *_NEGATION_TERMS, *COSMETIC_TERMS, "end"})
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_A-Za-z]+|&")
_MAX_NAME_LENGTH, _MIN_SEGMENT_LENGTH = 100, 2


class NameMatch(NamedTuple):
    role: str
    term: str  # the term that determined the role
    is_certain: bool = True


def fold_name(name: str) -> str:
    """Return a key under which names match in any case and in either Unicode normal form."""
    return unicodedata.normalize("NFC", name).casefold()


@lru_cache(maxsize=4096)
def split_terms(name: str) -> tuple[str, ...]:
    """Split `name` into lower-case terms: `OneWayPlatforms` gives `oneway` and `platform`."""
    normalized = unicodedata.normalize("NFKC", re.sub("['’]", "", name[:_MAX_NAME_LENGTH]))
    words = [word.lower() for word in _WORD.findall(normalized)]
    words = [part for word in words for part in _segment_word(word) or [word]]
    terms = []
    while words:
        compound = _find_term("".join(words[:2])) if len(words) > 1 else None
        if words[0] in _NEGATION_TERMS and not COLLISION_TERMS.isdisjoint(words[1:2]):
            compound = "nocollision"
        terms.append(compound or words[0])
        del words[: 2 if compound else 1]
    return tuple(terms)


def _find_term(word: str) -> str | None:
    return next((term for term in (word, word.removesuffix("s")) if term in _ALL_TERMS), None)


@lru_cache(maxsize=4096)
def _segment_word(word: str) -> tuple[str, ...]:
    """Split `word`, such as `playerstart`, into known terms. Return () if that is not possible."""
    if term := _find_term(word):
        return (term,)
    for length in range(len(word) - _MIN_SEGMENT_LENGTH, _MIN_SEGMENT_LENGTH - 1, -1):
        if (term := _find_term(word[:length])) and (suffix := _segment_word(word[length:])):
            return (term, *suffix)
    return ()


def has_term(names: Iterable[str], terms: frozenset[str]) -> bool:
    return any(not terms.isdisjoint(split_terms(name)) for name in names)


def is_neutral(name: str) -> bool:
    """Return whether `name` has only neutral terms and no sensor term, like `Tile Layer 1`."""
    return _NEUTRAL_TERMS.issuperset(split_terms(name)) and not has_term([name], _SENSOR_TERMS)


def is_fully_known(name: str) -> bool:
    """Return whether nothing in `name` qualifies its role, as `up` does in `collideUp`."""
    qualifiers = set(split_terms(name)) - _ROLE_BY_TERM.keys()
    return qualifiers <= _NEUTRAL_TERMS - _DIRECTION_TERMS


def get_default_role(name: str) -> str | None:
    match = match_name(name)
    return match.role if match else None


@lru_cache(maxsize=4096)
def match_name(name: str) -> NameMatch | None:
    """Return the match for the head noun of `name`, its last specific term, or None."""
    all_terms = split_terms(name)
    match = _match_terms(all_terms)
    if match is None:
        return None
    is_one_sided = match.term in COLLISION_TERMS and not _DIRECTION_TERMS.isdisjoint(all_terms)
    is_qualified = is_one_sided or not _NEGATION_TERMS.isdisjoint(all_terms)
    return match._replace(is_certain=False) if is_qualified else match


def _match_terms(all_terms: tuple[str, ...]) -> NameMatch | None:
    terms = [term for term in all_terms if term not in _NEUTRAL_TERMS and term != "end"]
    # Combined with a direction or a non-endpoint term, "end" usually names the end of a ledge.
    is_endpoint = all(_ROLE_BY_TERM.get(term) in ("start", "exit") for term in terms)
    if "end" in all_terms and is_endpoint and _DIRECTION_TERMS.isdisjoint(all_terms):
        return NameMatch("exit", "end")
    known = [term for term in terms if term in _ROLE_BY_TERM]
    known = [term for term in known if term not in _PATH_TERMS or term == terms[-1]]
    if not known:
        return None
    if any(_ROLE_BY_TERM[term] == ART for term in known):
        return _match_art_name(known)
    if specific := [term for term in known if term not in GENERIC_TERMS]:
        return _match_specific_name(specific, terms)
    return _match_generic_name(known, terms)


def _match_art_name(known: list[str]) -> NameMatch:
    if not COLLISION_TERMS.isdisjoint(known):
        return NameMatch("solid", "collision", is_certain=False)
    head = known[-1]
    return NameMatch(ART, head, _ROLE_BY_TERM[head] == ART or head in GENERIC_TERMS)


def _match_specific_name(specific: list[str], terms: list[str]) -> NameMatch:
    head = specific[-1]
    if "key" in specific and terms[-1] in ("door", "gate", "block", "wall"):
        return NameMatch("lock", terms[-1])
    if _ROLE_BY_TERM[head] == "enemy":
        head = next((term for term in specific if _ROLE_BY_TERM[term] in ENEMY_SUBTYPES), head)
    role, last_role = _ROLE_BY_TERM[head], _ROLE_BY_TERM.get(terms[-1])
    if (role, last_role) == ("exit", "start") or {"and", "&"} & {*terms}:
        return NameMatch(role, head, is_certain=last_role == "start")
    # An "enemy platform" may be a platform, whereas a "killing floor" is a hazard.
    is_ambiguous = last_role == "solid" and role in (*ENEMIES, "coin", "key")
    return NameMatch(role, head, last_role is not None and not is_ambiguous)


def _match_generic_name(known: list[str], terms: list[str]) -> NameMatch:
    candidates = [term for term in known if term != "spawn"] or known
    roles = {_ROLE_BY_TERM[term] for term in candidates}
    head = max(
        reversed(candidates),
        key=lambda term: (term in COLLISION_TERMS, _ROLE_BY_TERM[term] != "start"),
    )
    return NameMatch(_ROLE_BY_TERM[head], head, len(roles) == 1 and len(known) == len(terms))
