"""Cell flags for pathfinding, in which ladders, slopes, lifts and wall jumps are climbable."""

import itertools

import numpy as np

from platformer_env.level_data.cells import CellFlagGrids
from platformer_env.level_data.entities import RoomEntities
from platformer_env.level_data.graph_nodes import BREAKABLE, CLIMBABLE, LIFT_SWEPT
from platformer_env.level_data.layout import MARGIN_ABOVE, MARGIN_BELOW, MARGIN_SIDE
from platformer_env.world.kinematics import can_climb_walls
from platformer_env.world.physics import Physics
from platformer_env.world.room import Grid, Mask, Room
from platformer_env.world.tiles import FLAGS_BY_TILE, KEY_COLOR_BY_TILE, TILE_UNITS, TileFlag

_WALL, _FLOOR, _HAZARD = map(np.uint8, (TileFlag.WALL, TileFlag.FLOOR, TileFlag.HAZARD))
_MAX_SHAFT_WIDTH = 4  # in cells, for climbing by jumps between two opposite walls


def build_navigation_grid(
    flag_grids: CellFlagGrids, entities: RoomEntities, physics: Physics, ignore_gravity: bool
) -> Grid:
    """Return a room's cell flags, with margins, plus `CLIMBABLE`, `BREAKABLE` and `LIFT_SWEPT`."""
    if flag_grids.extended_flags is None and not entities.motion_paths and not physics.wall_jumps:
        return flag_grids.flags
    grid = flag_grids.solid_slope_flags & ~np.uint8(CLIMBABLE | BREAKABLE)
    is_climbable = flag_grids.get_flag_mask(TileFlag.CLIMBABLE | TileFlag.SLOPE)
    is_below_ladder = flag_grids.get_flag_mask(TileFlag.CLIMBABLE)[:-1]
    is_climbable[1:] |= is_below_ladder & flag_grids.get_flag_mask(TileFlag.TOUCH_EXIT)[1:]
    if entities.motion_paths:
        is_swept = compute_lift_sweep_mask(entities, grid.shape)
        grid[is_swept & (grid & (_FLOOR | _HAZARD) == 0)] |= np.uint8(LIFT_SWEPT)
        is_climbable[:-1] |= is_swept[:-1] & is_swept[1:] & (grid[:-1] & _WALL == 0)
    if physics.wall_jumps:
        is_climbable |= _compute_wall_jump_mask(grid & _WALL != 0, can_climb_walls(physics))
    grid[is_climbable] |= np.uint8(CLIMBABLE)
    is_breakable = flag_grids.get_flag_mask(TileFlag.BREAKABLE)
    grid[is_breakable] = (
        0 if ignore_gravity and not physics.top_down else _WALL | _FLOOR | BREAKABLE
    )
    return grid


def remove_opened_locks(navigation_grid: Grid, room: Room, key_mask: int) -> Grid:
    """Return a copy of `navigation_grid` without the locks whose color is in `key_mask`."""
    is_opened = (FLAGS_BY_TILE & TileFlag.LOCK.value != 0) & (KEY_COLOR_BY_TILE & key_mask != 0)
    grid = navigation_grid.copy()
    grid[MARGIN_ABOVE:-MARGIN_BELOW, MARGIN_SIDE:][is_opened[room.terrain]] = 0
    return grid


def compute_lift_sweep_mask(entities: RoomEntities, shape: tuple[int, ...]) -> Mask:
    """Return a mask, with margins, of the cells swept by a lift, rounded to the nearest row."""
    # A difference array: +1 at a lift's first column, and -1 after its last.
    differences = np.zeros((shape[0], shape[1] + 1), np.int32)
    for index in entities.find_indices(TileFlag.LIFT).tolist():
        points = entities.motion_paths[index].points
        half_width = (entities.bounding_boxes[index, 2] - max(x for x, _ in points)).item()
        for start, end in itertools.pairwise([points[0], *points]):
            sample_count = 2 * max(abs(end[0] - start[0]), abs(end[1] - start[1])) // TILE_UNITS + 1
            x, y = np.linspace(start, end, sample_count).astype(np.int64).T
            rows = (y - TILE_UNITS // 2) // TILE_UNITS + MARGIN_ABOVE
            for edge_x, delta in ((x - half_width, 1), (x + half_width + TILE_UNITS, -1)):
                columns = (edge_x // TILE_UNITS + MARGIN_SIDE).clip(0, shape[1])
                np.add.at(differences, (rows, columns), delta)
    return differences.cumsum(axis=1)[:, :-1] > 0


def _compute_wall_jump_mask(is_wall: Mask, can_climb_single_wall: bool) -> Mask:
    """Return a mask of the cells in which wall jumps gain height, excluding the map's borders."""
    is_wall = is_wall.copy()
    is_wall[:, :MARGIN_SIDE] = False
    mask = np.zeros_like(is_wall)
    for side in (-1, 1):
        gaps = range(1, _MAX_SHAFT_WIDTH + 1)
        has_opposite_wall = np.any([np.roll(is_wall, -side * gap, axis=1) for gap in gaps], axis=0)
        mask |= np.roll(is_wall, side, axis=1) & (can_climb_single_wall | has_opposite_wall)
    mask[:, :MARGIN_SIDE] = False
    return mask & ~is_wall
