"""The tile types, and the table of their flags and encodings."""

from collections.abc import Iterable
from enum import IntEnum, IntFlag
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# Positions and speeds are fixed-point integers, so that results are identical on every platform.
TILE_BITS = 16
TILE_UNITS = 1 << TILE_BITS
TICKS_PER_SECOND = 60


class Tile(IntEnum):
    """A tile type: a value in `Room.tiles` and in the `tiles` observation.

    A directional type has two consecutive values, `_LEFT` and then `_RIGHT`, which give the initial
    direction in a level and the current one in an observation. Slopes are named as traversed from
    left to right.

    Attributes:
        EMPTY: Free space.
        SOLID: Blocks the body from every side.
        ONE_WAY: A platform that blocks the body only from above.
        SPIKES: Ends the episode on contact.
        COIN: A pickup that is collected on contact.
        EXIT: Triggers on contact. It follows its `Link`, or wins the episode if it has none.
        DOOR: An exit that triggers when the body stands at its center.
        ENEMY_LEFT: A stompable enemy that patrols horizontally.
        SPRING: A solid tile that launches a body that lands on it.
        LADDER: Can be climbed. Its top cell is also a platform.
        SLOPE_UP: Rises one row in one column. `SLOPE_DOWN` is its mirror image.
        GENTLE_UP_LOW: With `GENTLE_UP_HIGH`, rises one row in two columns. `GENTLE_DOWN_HIGH` and
            `GENTLE_DOWN_LOW` are their mirror images.
        BREAKABLE: A solid tile that is removed when hit from below.
        COIN_BLOCK: A solid tile that yields one coin when hit from below.
        GOLD_KEY: A pickup that opens every `GOLD_LOCK`. The silver and jade keys are analogous.
        GOLD_LOCK: A solid tile until the key of its color is collected.
        SHOT_LEFT: A projectile that repeatedly moves in a straight line.
        TURRET_LEFT: A solid tile that fires projectiles.
        LIFT_LEFT: A moving platform. Horizontally adjacent equal tiles form one lift.
        FALLER_LEFT: A stompable enemy that walks off ledges after it detects the body.
        FLYER_LEFT: A stompable flying enemy.
        CHASER_LEFT: A stompable enemy that moves toward a nearby body.
        SAW_LEFT: A moving enemy that cannot be stomped.
        PASSAGE: An exit whose link preserves the body's velocity.
    """

    EMPTY = 0
    SOLID = 1
    ONE_WAY = 2
    SPIKES = 3
    COIN = 4
    EXIT = 5
    DOOR = 6
    ENEMY_LEFT = 7
    ENEMY_RIGHT = 8
    SPRING = 9
    LADDER = 10
    SLOPE_UP = 11
    SLOPE_DOWN = 12
    GENTLE_UP_LOW = 13
    GENTLE_UP_HIGH = 14
    GENTLE_DOWN_HIGH = 15
    GENTLE_DOWN_LOW = 16
    BREAKABLE = 17
    COIN_BLOCK = 18
    GOLD_KEY = 19
    GOLD_LOCK = 20
    SILVER_KEY = 21
    SILVER_LOCK = 22
    JADE_KEY = 23
    JADE_LOCK = 24
    SHOT_LEFT = 25
    SHOT_RIGHT = 26
    TURRET_LEFT = 27
    TURRET_RIGHT = 28
    LIFT_LEFT = 29
    LIFT_RIGHT = 30
    FALLER_LEFT = 31
    FALLER_RIGHT = 32
    FLYER_LEFT = 33
    FLYER_RIGHT = 34
    CHASER_LEFT = 35
    CHASER_RIGHT = 36
    SAW_LEFT = 37
    SAW_RIGHT = 38
    PASSAGE = 39


class TileFlag(IntFlag):
    """The behaviors of a tile. The simulation tests these flags, never a `Tile` value."""

    # Terrain flags, stored in one byte per cell.
    WALL = 1  # blocks the body from every side
    FLOOR = 2  # blocks the body from above
    HAZARD = 4
    TOUCH_EXIT = 8  # triggers on contact
    DOOR_EXIT = 16  # triggers when the body stands at its center
    SPRING = 32  # launches a body that lands on it
    NEAR_LIFT = 64  # packing sets this flag and the next on cells; no tile has them
    MAY_CONTAIN_ENTITY = 128
    # Extended flags, stored in a second byte only for rooms that use them.
    CLIMBABLE = 1 << 8
    SLOPE_LOW = 1 << 9  # the slope spans the lower half of the cell's height
    SLOPE_HIGH = 1 << 10  # the slope spans the upper half
    SLOPE = SLOPE_LOW | SLOPE_HIGH
    DESCENDING = 1 << 11  # the slope's high side is on the left
    BREAKABLE = 1 << 12  # removed when hit from below
    CONTAINS_COIN = 1 << 13  # yields a coin when hit from below
    LOCK = 1 << 14
    # Flags of entities, which can move or be removed.
    COIN = 1 << 16
    KEY = 1 << 17
    ENEMY = 1 << 18
    STOMPABLE = 1 << 19
    LIFT = 1 << 20
    ON_TRACK = 1 << 21  # follows a precomputed motion path instead of a patrol
    FALLING = 1 << 22  # walks off ledges after it detects the body
    CHASING = 1 << 23
    # Colors of keys and locks.
    GOLD = 1 << 28
    SILVER = 1 << 29
    JADE = 1 << 30
    # Flags that only packing reads.
    FLYING = 1 << 32
    PROJECTILE = 1 << 33  # repeatedly moves in a straight line
    TURRET = 1 << 34
    PRESERVES_VELOCITY = 1 << 35  # the body keeps its velocity through this exit's link


DOOR_TOLERANCE = TILE_UNITS // 8  # the maximum distance of the body from a door's center
NO_FLAGS = TileFlag(0)
EXIT_FLAGS = TileFlag.TOUCH_EXIT | TileFlag.DOOR_EXIT
EXTENDED_FLAGS = TileFlag(0xFF00)
SOLID_FLAGS = TileFlag.WALL | TileFlag.SLOPE  # nothing can spawn in a cell with these flags
PICKUP_FLAGS = TileFlag.COIN | TileFlag.KEY
BLOCK_FLAGS = TileFlag.BREAKABLE | TileFlag.CONTAINS_COIN | TileFlag.LOCK
MOVING_ENTITY_FLAGS = TileFlag.ENEMY | TileFlag.LIFT
ENTITY_FLAGS = PICKUP_FLAGS | BLOCK_FLAGS | MOVING_ENTITY_FLAGS
# A key mask has one bit per color: the color flags, shifted right by KEY_COLOR_SHIFT.
KEY_COLOR_SHIFT = 28
KEY_COLOR_COUNT = 3


class TileSpec(NamedTuple):
    """The flags of a tile type, and its encodings in level files and observations."""

    glyph: str  # the character in a text level
    color: str  # the pixel color in a PNG level
    vector_value: float  # in `vector` observations: a unique multiple of 1/64, from -1 to 1
    flags: TileFlag
    # The values in the two channels of `features` observations: multiples of 1/4, from -2 to 1.75.
    support: float = 0  # among terrain tiles, negative values are reserved for climbable ones
    valence: float = 0  # negative for harmful tiles
    speed_multiplier: float = 1  # the default speed, relative to `Physics.enemy_speed`


_SOLID = TileFlag.WALL | TileFlag.FLOOR
_LOW, _HIGH, _DESCENDING = TileFlag.SLOPE_LOW, TileFlag.SLOPE_HIGH, TileFlag.DESCENDING
_LOCK = _SOLID | TileFlag.LOCK
_TURRET = _SOLID | TileFlag.TURRET
_LIFT = TileFlag.LIFT | TileFlag.ON_TRACK
_WALKER = TileFlag.ENEMY | TileFlag.STOMPABLE
_FALLER = _WALKER | TileFlag.ON_TRACK | TileFlag.FALLING
_FLYER = _WALKER | TileFlag.ON_TRACK | TileFlag.FLYING
_CHASER = _WALKER | TileFlag.CHASING
_SAW = TileFlag.ENEMY | TileFlag.ON_TRACK
_PROJECTILE = TileFlag.ENEMY | TileFlag.ON_TRACK | TileFlag.PROJECTILE

KINDS = {
    Tile.EMPTY: TileSpec(".", "#ffffff", 0, NO_FLAGS),
    Tile.SOLID: TileSpec("#", "#000000", 1, _SOLID, support=1),
    Tile.ONE_WAY: TileSpec("=", "#808080", 0.75, TileFlag.FLOOR, support=0.75),
    Tile.SPIKES: TileSpec("^", "#ff0000", -1, TileFlag.HAZARD, valence=-2),
    Tile.COIN: TileSpec("o", "#ffff00", 0.125, TileFlag.COIN, valence=0.25),
    Tile.EXIT: TileSpec("G", "#00ff00", 0.375, TileFlag.TOUCH_EXIT, valence=1.5),
    Tile.DOOR: TileSpec("D", "#008000", -0.25, TileFlag.DOOR_EXIT, valence=1),
    Tile.ENEMY_LEFT: TileSpec("<", "#ff00ff", -0.75, _WALKER, valence=-1.5),
    Tile.ENEMY_RIGHT: TileSpec(">", "#800080", -0.625, _WALKER, valence=-1.25),
    Tile.SPRING: TileSpec("S", "#00ffff", 0.5, _SOLID | TileFlag.SPRING, support=0.5),
    Tile.LADDER: TileSpec("H", "#c08040", 0.25, TileFlag.CLIMBABLE, support=-1.5),
    Tile.SLOPE_UP: TileSpec("/", "#404040", 42 / 64, TileFlag.SLOPE, support=-0.5),
    Tile.SLOPE_DOWN: TileSpec("\\", "#606060", 38 / 64, TileFlag.SLOPE | _DESCENDING, -0.5, -0.25),
    Tile.GENTLE_UP_LOW: TileSpec("u", "#404080", 36 / 64, _LOW, support=-0.25),
    Tile.GENTLE_UP_HIGH: TileSpec("U", "#202060", 46 / 64, _HIGH, support=-0.75),
    Tile.GENTLE_DOWN_HIGH: TileSpec("N", "#206020", 44 / 64, _DESCENDING | _HIGH, -0.75, -0.25),
    Tile.GENTLE_DOWN_LOW: TileSpec("n", "#408040", 34 / 64, _DESCENDING | _LOW, -0.25, -0.25),
    Tile.BREAKABLE: TileSpec("B", "#804000", 56 / 64, _SOLID | TileFlag.BREAKABLE, 1.25, 0.25),
    Tile.COIN_BLOCK: TileSpec("?", "#808000", 60 / 64, _SOLID | TileFlag.CONTAINS_COIN, 1, 0.5),
    Tile.GOLD_KEY: TileSpec("k", "#ff8000", 20 / 64, TileFlag.KEY | TileFlag.GOLD, valence=1.75),
    Tile.GOLD_LOCK: TileSpec("L", "#c06000", 54 / 64, _LOCK | TileFlag.GOLD, 1.75, 1.75),
    Tile.SILVER_KEY: TileSpec(
        "w", "#c0c0ff", 22 / 64, TileFlag.KEY | TileFlag.SILVER, valence=1.25
    ),
    Tile.SILVER_LOCK: TileSpec("W", "#8080c0", 52 / 64, _LOCK | TileFlag.SILVER, 1.75, 1.25),
    Tile.JADE_KEY: TileSpec("j", "#80ff80", 26 / 64, TileFlag.KEY | TileFlag.JADE, valence=0.75),
    Tile.JADE_LOCK: TileSpec("J", "#40c040", 50 / 64, _LOCK | TileFlag.JADE, 1.75, 0.75),
    Tile.SHOT_LEFT: TileSpec(",", "#c00000", -62 / 64, _PROJECTILE, -0.5, -2, 4),
    Tile.SHOT_RIGHT: TileSpec(";", "#800000", -60 / 64, _PROJECTILE, -0.5, -1.75, 4),
    Tile.TURRET_LEFT: TileSpec("[", "#400040", -12 / 64, _TURRET, 1, -0.75),
    Tile.TURRET_RIGHT: TileSpec("]", "#600060", -8 / 64, _TURRET, 1, -0.5),
    Tile.LIFT_LEFT: TileSpec("_", "#0080ff", 28 / 64, _LIFT, support=1.25),
    Tile.LIFT_RIGHT: TileSpec("~", "#0040c0", 30 / 64, _LIFT, support=1.5),
    Tile.FALLER_LEFT: TileSpec("{", "#ff80ff", -46 / 64, _FALLER, -0.25, -1.5, 1.5),
    Tile.FALLER_RIGHT: TileSpec("}", "#c060c0", -38 / 64, _FALLER, -0.25, -1.25, 1.5),
    Tile.FLYER_LEFT: TileSpec("(", "#8000ff", -32 / 64, _FLYER, 0.25, -1.5, 1.5),
    Tile.FLYER_RIGHT: TileSpec(")", "#6000c0", -28 / 64, _FLYER, 0.25, -1.25, 1.5),
    Tile.CHASER_LEFT: TileSpec("c", "#ff0080", -52 / 64, _CHASER, -0.5, -1.5, 2.5),
    Tile.CHASER_RIGHT: TileSpec("C", "#c00060", -44 / 64, _CHASER, -0.5, -1.25, 2.5),
    Tile.SAW_LEFT: TileSpec("@", "#ff8080", -58 / 64, _SAW, -1, -2, 2),
    Tile.SAW_RIGHT: TileSpec("+", "#c06060", -56 / 64, _SAW, -1, -1.75, 2),
    Tile.PASSAGE: TileSpec(
        ":", "#00c080", -14 / 64, TileFlag.TOUCH_EXIT | TileFlag.PRESERVES_VELOCITY, 0.25, 1
    ),
}
START_GLYPH = "P"
START_COLOR = "#0000ff"

# Lookup tables, which can be indexed with a grid of tiles.
FLAGS_BY_TILE = np.array([KINDS[tile].flags for tile in Tile], np.int64)
KEY_COLOR_BY_TILE = (FLAGS_BY_TILE >> KEY_COLOR_SHIFT & (1 << KEY_COLOR_COUNT) - 1).astype(np.int32)
ALL_FLAGS = TileFlag(int(np.bitwise_or.reduce(FLAGS_BY_TILE)))
ENEMY_TILES = tuple(tile for tile in Tile if KINDS[tile].flags & TileFlag.ENEMY)
KEY_TILES = tuple(tile for tile in Tile if KINDS[tile].flags & TileFlag.KEY)  # by color index


def combine_tile_flags(tiles: Iterable[int]) -> TileFlag:
    """Return the union of the flags of `tiles`."""
    return TileFlag(int(np.bitwise_or.reduce(FLAGS_BY_TILE[list(tiles)])))


def compute_flag_mask(tiles: NDArray[np.uint8], flags: TileFlag) -> NDArray[np.bool_]:
    """Return a mask of the elements of `tiles` that have any of `flags`."""
    mask = np.zeros(tiles.shape, bool)
    # One comparison per matching tile is much faster than indexing `FLAGS_BY_TILE` with the grid.
    for tile in np.flatnonzero(FLAGS_BY_TILE & flags.value).tolist():
        mask |= tiles == tile
    return mask


def has_heading(tile: Tile) -> bool:
    """Return whether `tile` is the left or right variant of a directional type."""
    return tile.name.endswith(("_LEFT", "_RIGHT"))


def is_facing_right(tile: Tile) -> bool:
    return tile.name.endswith("_RIGHT")


def compute_slope_height(flags: TileFlag, column: int, tile_size: int) -> int:
    """Return a slope's height in pixels at pixel `column` of a tile `tile_size` pixels wide."""
    height = tile_size - column if TileFlag.DESCENDING in flags else column + 1
    if TileFlag.SLOPE in flags:
        return height
    base_height = tile_size // 2 if TileFlag.SLOPE_HIGH in flags else 0
    return base_height + (height + 1) // 2
