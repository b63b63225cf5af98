"""A uniform grid that lists, per grid cell, the entities that a body can touch or observe."""

from typing import NamedTuple

import numpy as np

from platformer_env.compiler.jit import jit_inline, jit_with_gil
from platformer_env.level_data.entities import STATEFUL_ENTITY_FLAGS, RoomEntities, WordArray
from platformer_env.level_data.layout import (
    DETECTION_RANGE_X,
    DETECTION_RANGE_Y,
    ENTITY_RECORD_SHIFT,
    GRID_CELL_BITS,
    MARGIN_ABOVE,
    MARGIN_SIDE,
    EntityListKind,
    EntityRecord,
)
from platformer_env.world.physics import Physics
from platformer_env.world.room import Grid, Room
from platformer_env.world.tiles import (
    BLOCK_FLAGS,
    MOVING_ENTITY_FLAGS,
    PICKUP_FLAGS,
    TILE_BITS,
    TILE_UNITS,
    TileFlag,
)

_COLLISION_LIST, _DYNAMIC_LIST, _STATIC_LIST, _LIFT_LIST = map(int, EntityListKind)
_LIST_COUNT = len(EntityListKind)
# An entity belongs in a list if it has any of the list's flags.
_FLAGS_BY_LIST = (
    int(PICKUP_FLAGS | TileFlag.ENEMY),
    int(MOVING_ENTITY_FLAGS),
    int(PICKUP_FLAGS | BLOCK_FLAGS),
    int(TileFlag.LIFT),
)
_FLAGS_FIELD = EntityRecord._fields.index("flags")
_DETECTOR_FLAGS = int(STATEFUL_ENTITY_FLAGS)
_MAY_CONTAIN_ENTITY, _NEAR_LIFT = int(TileFlag.MAY_CONTAIN_ENTITY), int(TileFlag.NEAR_LIFT)

Box = tuple[int, int, int, int]  # inclusive left, top, right and bottom, in fixed point


class ViewExtent(NamedTuple):
    """The number of cells that an observation covers on each side of the body's feet."""

    left: int
    right: int
    above: int
    below: int


class SpatialGrid(NamedTuple):
    """The entity lists of one room, in compressed sparse row format."""

    list_offsets: WordArray  # flattened [row, column, `EntityListKind`], then the last list's end
    entity_offsets: WordArray  # the concatenated lists of entity record offsets
    max_visible_count: int


def build_spatial_grid(
    room: Room,
    entities: RoomEntities,
    first_entity_index: int,
    cell_flags: Grid,
    physics: Physics,
    view_extent: ViewExtent,
    base_offset: int,
) -> SpatialGrid:
    """Build a room's entity lists, which will be stored at byte offset `base_offset`.

    This also sets `MAY_CONTAIN_ENTITY` and `NEAR_LIFT` in `cell_flags`.
    """
    row_count = (room.height - 1 >> GRID_CELL_BITS) + 1
    column_count = (room.width - 1 >> GRID_CELL_BITS) + 1
    list_offsets = np.zeros(row_count * column_count * _LIST_COUNT + 1, np.int32)
    entity_offsets, max_visible_count = _fill_entity_lists(
        entities.records,
        entities.bounding_boxes,
        first_entity_index,
        cell_flags,
        (physics.to_units(physics.body_width), physics.to_units(physics.body_height)),
        tuple(view_extent),
        column_count,
        list_offsets,
        base_offset,
    )
    return SpatialGrid(list_offsets, entity_offsets, max_visible_count)


@jit_with_gil
def _fill_entity_lists(
    records: WordArray,
    bounding_boxes: WordArray,
    first_entity_index: int,
    cell_flags: Grid,
    body_size: tuple[int, int],
    view_extent: tuple[int, ...],
    column_count: int,
    list_offsets: WordArray,
    base_offset: int,
) -> tuple[WordArray, int]:
    """Fill `list_offsets` by counting sort; return `entity_offsets` and `max_visible_count`."""
    entity_offsets = list_offsets  # a placeholder until the total size is known
    max_visible_count = 0
    row_count = len(list_offsets) // (column_count * _LIST_COUNT)
    for is_fill_pass in (False, True):
        for entity_index in range(len(records) - 1, -1, -1):
            flags = records[entity_index, _FLAGS_FIELD]
            record_offset = first_entity_index + entity_index << ENTITY_RECORD_SHIFT
            for list_kind in range(_LIST_COUNT):
                if not flags & _FLAGS_BY_LIST[list_kind]:
                    continue
                box = _compute_interaction_box(bounding_boxes[entity_index], flags, list_kind)
                feet_box = _compute_feet_box(box, list_kind, body_size, view_extent)
                if is_fill_pass and list_kind == _COLLISION_LIST:
                    _set_cell_flag(cell_flags, box, _MAY_CONTAIN_ENTITY)
                if is_fill_pass and list_kind == _LIFT_LIST:
                    _set_cell_flag(cell_flags, feet_box, _NEAR_LIFT)
                left, top, right, bottom = feet_box
                for row in _get_grid_range(top, bottom, row_count):
                    for column in _get_grid_range(left, right, column_count):
                        list_index = (row * column_count + column) * _LIST_COUNT + list_kind
                        list_offsets[list_index] += -1 if is_fill_pass else 1
                        if is_fill_pass:
                            entity_offsets[list_offsets[list_index]] = record_offset
        if not is_fill_pass:
            max_visible_count = _accumulate_counts(list_offsets)
            entity_offsets = np.empty(list_offsets[-1], np.int32)
    for list_index in range(len(list_offsets)):
        list_offsets[list_index] = base_offset + 4 * list_offsets[list_index]
    return entity_offsets, max_visible_count


@jit_inline
def _accumulate_counts(counts: WordArray) -> int:
    """Replace `counts` by its prefix sums; return the maximum visible entity count per cell."""
    max_visible_count = 0
    for first_list in range(0, len(counts) - 1, _LIST_COUNT):
        visible_count = counts[first_list + _DYNAMIC_LIST] + counts[first_list + _STATIC_LIST]
        max_visible_count = max(max_visible_count, visible_count)
    for list_index in range(1, len(counts)):
        counts[list_index] += counts[list_index - 1]
    return max_visible_count


@jit_inline
def _compute_interaction_box(bounding_box: WordArray, flags: int, list_kind: int) -> Box:
    """Expand `bounding_box` by the detection range, or for a lift by one tick's maximum fall."""
    margin_x, margin_y = 0, TILE_UNITS * (list_kind == _LIFT_LIST)
    if list_kind == _COLLISION_LIST and flags & _DETECTOR_FLAGS:
        margin_x, margin_y = DETECTION_RANGE_X, DETECTION_RANGE_Y
    left, top, right, bottom = bounding_box
    return left - margin_x, top - margin_y, right + margin_x, bottom + margin_y


@jit_inline
def _set_cell_flag(cell_flags: Grid, box: Box, flag: int) -> None:
    left, top, right, bottom = box
    end_column = min(right // TILE_UNITS + MARGIN_SIDE + 1, cell_flags.shape[1])
    for row in range(top // TILE_UNITS + MARGIN_ABOVE, bottom // TILE_UNITS + MARGIN_ABOVE + 1):
        for column in range(max(left, 0) // TILE_UNITS + MARGIN_SIDE, end_column):
            cell_flags[row, column] |= flag


@jit_inline
def _compute_feet_box(
    box: Box, list_kind: int, body_size: tuple[int, int], view_extent: tuple[int, ...]
) -> Box:
    """Return the range of feet positions from which the body touches or observes `box`."""
    left, top, right, bottom = box
    body_width, body_height = body_size
    if list_kind == _LIFT_LIST:
        return left - body_width // 2, top, right + body_width // 2, bottom - 2 * TILE_UNITS
    if list_kind == _COLLISION_LIST:
        return left - body_width // 2, top, right + body_width // 2, bottom + body_height
    columns_left, columns_right, rows_above, rows_below = view_extent
    return (
        left - columns_right * TILE_UNITS,
        top - rows_below * TILE_UNITS,
        right + columns_left * TILE_UNITS,
        bottom + rows_above * TILE_UNITS,
    )


@jit_inline
def _get_grid_range(start: int, end: int, cell_count: int) -> range:
    """Return the grid indices that cover positions `start` to `end`, clamped to the grid."""
    first_index = min(max(start >> TILE_BITS + GRID_CELL_BITS, 0), cell_count - 1)
    last_index = min(max(end >> TILE_BITS + GRID_CELL_BITS, 0), cell_count - 1)
    return range(first_index, last_index + 1)
