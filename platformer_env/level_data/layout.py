"""The binary layout of a packed level, which `packer` writes and the simulation reads.

A packed level holds the entity records, the room records, the motion paths, and then each room's
tables. Offsets are in bytes from its start, so it is relocatable. Record fields are int32, and
lengths are in fixed point with `TILE_UNITS` per tile.
"""

from enum import IntEnum
from typing import NamedTuple

from platformer_env.world.tiles import TILE_UNITS

# Padding cells that keep the body and its observation window inside a room's tables. A row's right
# margin is also the left margin of the next row.
MARGIN_SIDE, MARGIN_ABOVE, MARGIN_BELOW = 8, 13, 10
# A view consists of overlapping vertical strips, so that a window's rows are contiguous in memory.
STRIP_STEP_BITS, STRIP_WIDTH = 4, 32
# A column-major view consists of horizontal bands, and stores each column bottom-up.
BAND_STEP_BITS, BAND_HEIGHT = 3, 16
DISTANCE_FIELD_TOP_MARGIN = 4  # rows above a room that paths may use

# A distance word holds, from the high bits down: the distance to the winning exit in tiles, whether
# the body can stand at the node, and the column and row offsets of the next waypoint, each plus
# WAYPOINT_BIAS. It is -1 if the exit is unreachable. The sign bit is set if the word is valid only
# on a lift, so that a jump toward an absent lift is not rewarded.
WAYPOINT_BITS, WAYPOINT_BIAS = 5, 15
STANDABLE_BIT = 1 << 2 * WAYPOINT_BITS
DISTANCE_SHIFT = 2 * WAYPOINT_BITS + 1
MAX_DISTANCE = (1 << 31 - DISTANCE_SHIFT) - 1

# If terms read tiles, a room has a tile grid with a border of one cell, which ends where its flag
# table begins. Each byte holds a `Tile`, a static entity bit and a solid bit.
GRID_TILE_MASK, GRID_MUTABLE_BIT, GRID_SOLID_BIT = 0x3F, 0x40, 0x80

GRID_CELL_BITS = 2  # a cell of the spatial grid covers 4×4 tiles
ENTITY_RECORD_SHIFT = 5  # an `EntityRecord` is 32 bytes, so its offset determines its index
ROOM_BYTES, LINK_BYTES, SEGMENT_BYTES = 64, 32, 32
STATE_WORD_SHIFT = 16
# The distances within which a chaser or a faller detects the body.
DETECTION_RANGE_X, DETECTION_RANGE_Y = 6 * TILE_UNITS, 3 * TILE_UNITS


class EntityListKind(IntEnum):
    """The entity lists that each cell of the spatial grid has."""

    COLLISION_CANDIDATES = 0
    VISIBLE_DYNAMIC = 1
    VISIBLE_STATIC = 2
    LIFT_CANDIDATES = 3


class ScenarioRecord[T](NamedTuple):
    """The header of a scenario's row. The dynamic parameters' minima and range sizes follow it."""

    level_offset: T  # the byte offset of the packed level in `LevelStore.data`
    rooms_offset: T
    start_x: T
    start_y: T
    time_limit: T
    level_number: T
    solution_length: T
    inverse_route_length: T  # ROUTE_FRACTION_ONE divided by the route length in tiles
    visual_seed: T  # selects the palettes if visuals are randomized


ROUTE_FRACTION_ONE = 1 << 30
SCENARIO_WORD_COUNT = 64
PARAMETER_MINIMA_OFFSET, PARAMETER_RANGES_OFFSET = 16, 32
COPY_OFFSETS_OFFSET = 48  # the word index of `LevelSummary.copy_offsets` in a scenario's row


class PoolEntry[T](NamedTuple):
    """One entry of the alias table from which scenarios are sampled."""

    scenario_index: T
    alias_threshold: T  # a probability, scaled by PROBABILITY_ONE
    alias_index: T
    alias_level_index: T  # the alias's index in the level set


PROBABILITY_ONE = 1 << 30


class RoomRecord[T](NamedTuple):
    """The frequently read fields of a room."""

    # The offset of cell (0, 0) in a [row, depth, column] table of `TileFlag` bytes. Each byte is
    # the union over a cell and the `depth` cells below it, so one read covers the body's height.
    cells_offset: T
    view_offset: T  # the offset of the table that `TileEncoding.build_view` returns
    distance_field_offset: T  # the offset of the distance word of cell (0, 0)
    spatial_grid_offset: T  # the offset of `SpatialGrid.list_offsets`
    width: T  # in cells
    height: T
    goal_x: T  # the center of the exit that observations report, or -1 if there is none
    goal_y: T


class RoomExtension[T](NamedTuple):
    """The rarely read fields of a room, stored directly after its `RoomRecord`."""

    links_offset: T
    link_count: T
    first_entity_index: T
    entity_count: T
    theme: T
    extended_flags_offset: T  # the extended flag table's offset from `cells_offset`; 0 if absent
    block_indices_offset: T  # the offset of the grid from `entities.build_block_indices`
    distance_field_stride: T  # bytes between the distance tables of consecutive key masks


class LinkRecord[T](NamedTuple):
    """A link's source cell, target room and arrival position."""

    column: T
    row: T
    room: T
    x: T
    y: T
    preserves_velocity: T
    visited_bit_index: T  # the target room's bit in the entity state, after the entities' bits


class EntityRecord[T](NamedTuple):
    """An entity's constants. Motion is a function of the tick, so most entities need no state."""

    x: T  # the horizontal center at the left end of the patrol
    y: T  # the bottom edge
    span: T  # the patrol's length; with `TileFlag.ON_TRACK`, the offset of a `MotionPathRecord`
    phase_rate: T  # round trips per tick, scaled by 2**32; for a chaser, the speed
    phase: T  # the patrol phase at tick 0; for a chaser, the initial offset from `x`
    size: T  # the width and height; a lift is always one tile tall
    flags: T
    # Byte 0 is the signed observation code when facing left or, for a static entity, once removed.
    # Byte 1 is the code otherwise. The bits from STATE_WORD_SHIFT up are the state word's index.
    observation_codes: T


class MotionPathRecord[T](NamedTuple):
    """The header of a motion path, padded to one segment. `2**search_depth` segments follow it."""

    search_depth: T
    loop_start_tick: T
    period: T  # in ticks
    inverse_period: T  # 2**32 divided by `period`


class PathSegment[T](NamedTuple):
    """A straight move from (`x`, `y`) by (`dx`, `dy`) that begins at `start_tick`."""

    start_tick: T
    x: T
    y: T
    dx: T
    dy: T
    inverse_duration: T
    flags: T
    padding: T


SEGMENT_FACING_RIGHT, SEGMENT_ACCELERATING = 1, 2  # bits of `PathSegment.flags`
HIDDEN_Y = 1 << 29  # the y coordinate of an entity that is temporarily absent
