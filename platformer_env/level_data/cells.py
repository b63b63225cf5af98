"""Per-cell lookup tables of a room: tile flags for the simulation, and codes for observations."""

import functools
from typing import NamedTuple

import numpy as np

from platformer_env.compiler.jit import jit_with_gil
from platformer_env.helpers.errors import LevelError
from platformer_env.level_data import layout
from platformer_env.level_data.layout import MARGIN_ABOVE, MARGIN_BELOW, MARGIN_SIDE
from platformer_env.world.physics import Physics
from platformer_env.world.room import Grid, Mask, Room
from platformer_env.world.room_objects import Cell
from platformer_env.world.tiles import (
    BLOCK_FLAGS,
    EXTENDED_FLAGS,
    FLAGS_BY_TILE,
    PICKUP_FLAGS,
    SOLID_FLAGS,
    TILE_UNITS,
    Tile,
    TileFlag,
)

_FLAG_BYTES = FLAGS_BY_TILE.astype(np.uint8).tobytes()
_EXTENDED_FLAG_BYTES = (FLAGS_BY_TILE >> 8).astype(np.uint8).tobytes()
_TILE_GRID_BYTES = bytes(
    (Tile.EMPTY if flags & TileFlag.LIFT.value else tile)
    | layout.GRID_MUTABLE_BIT * bool(flags & (PICKUP_FLAGS | BLOCK_FLAGS).value)
    | layout.GRID_SOLID_BIT * bool(flags & SOLID_FLAGS.value)
    for tile, flags in enumerate(FLAGS_BY_TILE.tolist())
)
_WALL = int(TileFlag.WALL)
_STATIC_ENTITY_FLAGS = int(PICKUP_FLAGS | BLOCK_FLAGS)


class CellFlagGrids(NamedTuple):
    """The two low bytes of each cell's `TileFlag`, as [row, column] grids with margins."""

    flags: Grid
    extended_flags: Grid | None  # None if no tile of the room has an extended flag
    solid_slope_flags: Grid  # `flags` with slopes as walls, for entities that cannot climb them

    def get_flag_mask(self, flags: TileFlag) -> Mask:
        """Return a mask of the cells that have any of `flags`."""
        mask = self.flags & (flags.value & 0xFF) != 0
        if self.extended_flags is not None:
            mask |= self.extended_flags & (flags.value >> 8 & 0xFF) != 0
        return mask


def build_flag_grids(room: Room, room_flags: int, physics: Physics) -> CellFlagGrids:
    """Build the flag grids of `room`. `room_flags` is the union of its tiles' flags."""
    width = MARGIN_SIDE + room.width
    flags = _build_padded_grid(room, physics, _FLAG_BYTES, width)
    if not room_flags & EXTENDED_FLAGS.value:
        return CellFlagGrids(flags, None, flags)
    extended_flags = _build_padded_grid(room, physics, _EXTENDED_FLAG_BYTES, width)
    grids = CellFlagGrids(flags, extended_flags, flags)
    is_ladder = grids.get_flag_mask(TileFlag.CLIMBABLE)
    is_ladder_top = is_ladder[1:] & ~is_ladder[:-1]
    flags[1:][is_ladder_top] |= np.uint8(TileFlag.FLOOR)
    is_solid = grids.get_flag_mask(SOLID_FLAGS)
    solid_slope_flags = flags | is_solid * np.uint8(TileFlag.WALL | TileFlag.FLOOR)
    if physics.top_down:
        flags = solid_slope_flags
    return CellFlagGrids(flags, extended_flags, solid_slope_flags)


def build_stacked_flags(flags: Grid, depth_count: int) -> Grid:
    """Build the [row, depth, column] table described at `layout.RoomRecord.cells_offset`."""
    table = np.empty((len(flags), depth_count, flags.shape[1]), np.uint8)
    _fill_stacked_flags(table, flags)
    return table


@jit_with_gil
def _fill_stacked_flags(table: Grid, flags: Grid) -> None:
    for row in range(len(flags)):
        merged_row = flags[row]
        for depth in range(table.shape[1]):
            output_row = table[row, depth]
            lower_row = flags[min(row + depth, len(flags) - 1)]
            for column in range(len(output_row)):
                output_row[column] = merged_row[column] | lower_row[column]
            merged_row = output_row


def build_tile_grid(room: Room, physics: Physics) -> Grid:
    """Return the tile grid of `room` with a one-cell border. See `layout.GRID_TILE_MASK`."""
    width = MARGIN_SIDE + room.width + 1
    grid = _build_padded_grid(room, physics, _TILE_GRID_BYTES, width)
    return grid[MARGIN_ABOVE - 1 : MARGIN_ABOVE + room.height + 1, MARGIN_SIDE - 1 :]


def build_strip_view(room: Room, physics: Physics, observation_codes: bytes) -> Grid:
    """Return the cells' observation codes as overlapping strips, indexed [strip, row, column]."""
    strip_step = 1 << layout.STRIP_STEP_BITS
    strip_count = -(-(MARGIN_SIDE + room.width) // strip_step)
    width = strip_count * strip_step + layout.STRIP_WIDTH
    code_grid = _build_padded_grid(room, physics, observation_codes, width)
    shape = strip_count, len(code_grid), layout.STRIP_WIDTH
    return np.ndarray(shape, np.uint8, code_grid, strides=(strip_step, width, 1))


def build_band_view(room: Room, physics: Physics, observation_codes: bytes) -> Grid:
    """Return the cells' observation codes, indexed [band, column, row] with rows bottom-up."""
    width = 2 * MARGIN_SIDE + room.width
    code_grid = _build_padded_grid(room, physics, observation_codes, width)
    band_count = -(-len(code_grid) // (1 << layout.BAND_STEP_BITS))
    table = np.empty((band_count, width, layout.BAND_HEIGHT), np.uint8)
    _fill_bands(table, code_grid)
    return table


@jit_with_gil
def _fill_bands(table: Grid, code_grid: Grid) -> None:
    for band in range(len(table)):
        bottom_row = len(code_grid) - 1 - (band << layout.BAND_STEP_BITS)
        for row_offset in range(layout.BAND_HEIGHT):
            source_row = code_grid[max(bottom_row - row_offset, 0)]
            for column in range(len(source_row)):
                table[band, column, row_offset] = source_row[column]


def _build_padded_grid(room: Room, physics: Physics, values_by_tile: bytes, width: int) -> Grid:
    """Map the terrain through `values_by_tile`, and fill the margins with the boundary tiles."""
    grid = np.empty((MARGIN_ABOVE + room.height + MARGIN_BELOW, width), np.uint8)
    _fill_padded_grid(grid, room.terrain, values_by_tile, *_get_boundary_tiles(physics))
    return grid


@functools.lru_cache(256)
def _get_boundary_tiles(physics: Physics) -> list[int]:
    return [physics.get_boundary_tile(side).value for side in ("beside", "above", "below")]


@jit_with_gil
def _fill_padded_grid(
    grid: Grid,
    terrain: Grid,
    values_by_tile: bytes,
    side_tile: int,
    top_tile: int,
    bottom_tile: int,
) -> None:
    for row in range(-MARGIN_ABOVE, len(terrain) + MARGIN_BELOW):
        output_row = grid[MARGIN_ABOVE + row]
        side_value = values_by_tile[side_tile]
        for column in range(len(output_row)):
            output_row[column] = side_value
        if 0 <= row < len(terrain):
            for column in range(terrain.shape[1]):
                output_row[MARGIN_SIDE + column] = values_by_tile[terrain[row, column]]
        else:
            margin_value = values_by_tile[top_tile if row < 0 else bottom_tile]
            for column in range(terrain.shape[1]):
                output_row[MARGIN_SIDE + column] = margin_value


@jit_with_gil
def summarize_tiles(terrain: Grid) -> tuple[int, int]:
    """Return the union of the tile flags in `terrain`, and the number of static entities."""
    flags = static_count = 0
    for row in range(terrain.shape[0]):
        for column in range(terrain.shape[1]):
            flags |= FLAGS_BY_TILE[terrain[row, column]]
            static_count += FLAGS_BY_TILE[terrain[row, column]] & _STATIC_ENTITY_FLAGS != 0
    return int(flags), int(static_count)


def find_spawn_position(cell_flags: Grid, cell: Cell, physics: Physics) -> tuple[int, int]:
    """Return the fixed-point (x, y) of a body centered in the first free footprint around `cell`.

    Raises:
        LevelError: If every footprint that contains `cell` overlaps a wall.
    """
    column_count, row_count = physics.footprint
    y_margin = 0
    if physics.top_down:
        y_margin = (row_count * TILE_UNITS - physics.to_units(physics.body_height)) // 2
    for bottom in range(cell[1] + 1, cell[1] + row_count + 1):
        for left in range(cell[0] - column_count + 1, cell[0] + 1):
            row, column = bottom + MARGIN_ABOVE, left + MARGIN_SIDE
            footprint = cell_flags[row - row_count : row, column : column + column_count].tobytes()
            is_in_bounds = len(footprint) == row_count * column_count
            if is_in_bounds and not any(flags & _WALL for flags in footprint):
                x = left * TILE_UNITS + column_count * TILE_UNITS // 2
                return x, bottom * TILE_UNITS - y_margin
    raise LevelError(
        f"the body needs {column_count}×{row_count} free cells and does not fit at {cell}; "
        "clear the adjacent cells, or choose physics with a smaller body, such as 'runner'"
    )
