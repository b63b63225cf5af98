"""A proof that no exit is reachable, by flood fill under a relaxed movement model.

The relaxed body has zero width, ignores enemies, spikes and time, and has unlimited horizontal air
control. It passes through slopes and breakable blocks, and can stand on any cell that a lift
sweeps. Its only constraints are walls, locks whose keys are unreachable, and jump height.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from platformer_env.compiler.jit import jit
from platformer_env.level_data.cells import build_flag_grids, find_spawn_position, summarize_tiles
from platformer_env.level_data.entities import build_room_entities
from platformer_env.level_data.layout import MARGIN_ABOVE, MARGIN_SIDE
from platformer_env.level_data.navigation_grid import compute_lift_sweep_mask, remove_opened_locks
from platformer_env.search.problem import SearchProblem
from platformer_env.world import kinematics
from platformer_env.world.room import Mask, Room
from platformer_env.world.room_objects import Cell
from platformer_env.world.tiles import (
    EXIT_FLAGS,
    KEY_COLOR_BY_TILE,
    KINDS,
    TILE_UNITS,
    Tile,
    TileFlag,
)

_UNVISITED = -1
_UNLIMITED_HEIGHT = 1 << 14
_STOMP_RANGE_ROWS = 2  # the maximum height of the feet above an enemy during a stomp
_IS_TARGET_TILE = np.array([bool(KINDS[tile].flags & (EXIT_FLAGS | TileFlag.KEY)) for tile in Tile])


class _EntryPoint(NamedTuple):
    """A start position of the flood fill, in fixed-point units."""

    room_index: int
    x: int
    y: int
    ascent_rows: int  # the number of rows that the body can still ascend


def is_exit_unreachable(problem: SearchProblem) -> bool:
    """Return True if the relaxed model reaches no winning exit. False is inconclusive."""
    explorers = [_RoomExplorer(problem, room) for room in problem.scenario.level.rooms]
    key_mask = problem.root_fields["keys"]
    while (new_key_mask := _find_reachable_keys(problem, explorers, key_mask)) is not None:
        if new_key_mask == key_mask:
            return True
        key_mask = new_key_mask
    return False


def _find_reachable_keys(
    problem: SearchProblem, explorers: list["_RoomExplorer"], key_mask: int
) -> int | None:
    """Return `key_mask` with the reachable keys added, or None if a winning exit is reachable."""
    for explorer in explorers:
        explorer.reset(key_mask)
    stack = [_get_root_entry_point(problem.root_fields)]
    while stack:
        entry_point = stack.pop()
        explorer = explorers[entry_point.room_index]
        for cell in explorer.find_new_targets(entry_point):
            tile = explorer.room[cell]
            flags = KINDS[tile].flags
            if flags & TileFlag.KEY:
                key_mask |= int(KEY_COLOR_BY_TILE[tile])
            elif link := explorer.links_by_cell.get(cell):
                solid_slope_flags = explorers[link.room].flag_grids.solid_slope_flags
                x, y = find_spawn_position(solid_slope_flags, link.arrival, problem.physics)
                ascent_rows = _UNLIMITED_HEIGHT if TileFlag.PRESERVES_VELOCITY in flags else 0
                stack.append(_EntryPoint(link.room, x, y, ascent_rows))
            else:
                return None
    return key_mask


def _get_root_entry_point(fields: dict[str, int]) -> _EntryPoint:
    is_ascending = fields["vy"] < 0
    ascent_rows = _compute_apex_rows(-fields["vy"], fields["gravity"]) + 1 if is_ascending else 0
    return _EntryPoint(fields["room"], fields["x"], fields["y"], ascent_rows)


def _compute_apex_rows(speed: int, gravity: int) -> int:
    apex_rows = int(kinematics.compute_apex_height(speed, gravity)) // TILE_UNITS
    return min(apex_rows, _UNLIMITED_HEIGHT)


class _RoomExplorer:
    """The incremental flood fill of one room. Its grids include the room's margins."""

    def __init__(self, problem: SearchProblem, room: Room) -> None:
        self.room = room
        self.links_by_cell = {link.cell: link for link in room.links}
        self._physics = problem.physics
        tile_flags, static_entity_count = summarize_tiles(room.terrain)
        self.flag_grids = build_flag_grids(room, tile_flags, self._physics)
        self._entities = build_room_entities(
            room,
            tile_flags | TileFlag.ON_TRACK.value,
            static_entity_count,
            self.flag_grids.solid_slope_flags,
            problem.scenario.physics.bounds[2],
            bytes(Tile),
        )
        self._launch_heights = self._compute_launch_heights(problem.root_fields)

    def reset(self, key_mask: int) -> None:
        """Clear the visited cells, and open the locks whose colors are in `key_mask`."""
        flags = remove_opened_locks(self.flag_grids.flags, self.room, key_mask)
        wall_mask = flags & TileFlag.WALL.value != 0
        self._free_mask = ~wall_mask | self.flag_grids.get_flag_mask(TileFlag.BREAKABLE)
        if not self._physics.top_down:
            for _ in range(1, self._physics.footprint[1]):
                self._free_mask[1:] &= self._free_mask[:-1].copy()
        self._max_ascents = np.full(wall_mask.shape, _UNVISITED, np.int16)
        self._remaining_targets = np.argwhere(_IS_TARGET_TILE[self.room.terrain])

    def find_new_targets(self, entry_point: _EntryPoint) -> list[Cell]:
        """Flood-fill from `entry_point`, and return the exits and keys that became reachable."""
        physics = self._physics
        # A top-down body may be circular, so only its center is guaranteed to be in a free cell.
        y_offset = physics.to_units(physics.body_height) // 2 if physics.top_down else 1
        row = max((entry_point.y - y_offset) // TILE_UNITS + MARGIN_ABOVE, 0)
        column = entry_point.x // TILE_UNITS + MARGIN_SIDE
        _flood_fill(
            self._free_mask,
            self._launch_heights,
            self._max_ascents,
            row,
            column,
            entry_point.ascent_rows,
        )
        is_reached = self._compute_reached_mask()
        reached_targets = self._remaining_targets[is_reached]
        self._remaining_targets = self._remaining_targets[~is_reached]
        return [(column, row) for row, column in reached_targets.tolist()]

    def _compute_reached_mask(self) -> Mask:
        """Return, per remaining target, whether a body in a visited cell can overlap it."""
        body_rows = self._physics.footprint[1]
        if self._physics.top_down:
            radius = -(-body_rows // 2)
            offsets = np.mgrid[-radius : radius + 1, -1:2]
        else:
            offsets = np.mgrid[0 : body_rows + 1, -1:2]
        targets = (self._remaining_targets + np.array([MARGIN_ABOVE, MARGIN_SIDE])).T[:, None]
        neighbor_indices = np.ravel_multi_index(
            tuple(targets + offsets.reshape(2, -1, 1)), self._max_ascents.shape, "clip"
        )
        return np.asarray((self._max_ascents.take(neighbor_indices) != _UNVISITED).any(axis=0))

    def _compute_launch_heights(self, fields: dict[str, int]) -> NDArray[np.int16]:
        """Return an upper bound on the number of rows that the feet can ascend from each cell."""
        physics, grids = self._physics, self.flag_grids
        is_unlimited = physics.top_down or physics.can_jump_in_air
        heights = np.full(grids.flags.shape, _UNLIMITED_HEIGHT if is_unlimited else 0, np.int16)
        removable_mask = grids.get_flag_mask(TileFlag.BREAKABLE | TileFlag.LOCK)
        passable_mask = ~grids.get_flag_mask(TileFlag.WALL) | removable_mask
        for move in kinematics.UPWARD_MOVES:
            speed = min(fields[move.speed_parameter] * move.speed_numerator // 2, TILE_UNITS)
            apex_rows = _compute_apex_rows(speed, fields["gravity"])
            if move is not kinematics.STOMP_MOVE:
                # Covered wall cells are not floors, but the body can overhang an adjacent floor.
                above_surface_mask = np.roll(grids.get_flag_mask(move.surface_flag), -1, axis=0)
                standing_mask = _dilate_horizontally(above_surface_mask & passable_mask)
                np.maximum(heights, apex_rows, out=heights, where=standing_mask)
            elif physics.stomping:
                self._add_stomp_heights(heights, move.surface_flag, apex_rows)
            if move is kinematics.JUMP_MOVE:
                # These jumps can start at any height within a cell, so they ascend further.
                unaligned_mask = self._compute_unaligned_support_mask()
                np.maximum(heights, apex_rows + 2, out=heights, where=unaligned_mask)
        return heights

    def _add_stomp_heights(
        self, heights: NDArray[np.int16], enemy_flag: TileFlag, apex_rows: int
    ) -> None:
        bounding_boxes = self._entities.bounding_boxes[self._entities.find_indices(enemy_flag)]
        for _, top, _, bottom in bounding_boxes:
            first_row, last_row = (y // TILE_UNITS + MARGIN_ABOVE for y in (top, bottom))
            row_range = heights[first_row - _STOMP_RANGE_ROWS : last_row + 2]
            np.maximum(row_range, apex_rows + 1, out=row_range)

    def _compute_unaligned_support_mask(self) -> Mask:
        """Return a mask of the cells that the feet can occupy on a ladder, a slope or a lift."""
        support_mask = self.flag_grids.get_flag_mask(TileFlag.CLIMBABLE | TileFlag.SLOPE)
        support_mask |= compute_lift_sweep_mask(self._entities, support_mask.shape)
        row_offsets = range(-2, self._physics.footprint[1] + 1)
        shifted_masks = [np.roll(support_mask, offset, axis=0) for offset in row_offsets]
        return _dilate_horizontally(np.any(shifted_masks, axis=0))


def _dilate_horizontally(mask: Mask) -> Mask:
    return mask | np.roll(mask, 1, axis=1) | np.roll(mask, -1, axis=1)


@jit
def _flood_fill(
    free_mask: NDArray[np.bool_],
    launch_heights: NDArray[np.int16],
    max_ascents: NDArray[np.int16],
    row: int,
    column: int,
    ascent_rows: int,
) -> None:
    """Store in `max_ascents` the maximum remaining ascent, in rows, of each reachable cell."""
    stack = [(row, column, ascent_rows)]
    while stack:
        row, column, ascent_rows = stack.pop()
        if row >= free_mask.shape[0] or column >= free_mask.shape[1] or not free_mask[row, column]:
            continue
        ascent_rows = max(ascent_rows, int(launch_heights[row, column]))
        if ascent_rows > max_ascents[row, column]:
            max_ascents[row, column] = ascent_rows
            stack.append((row + 1, column, 0))
            if ascent_rows and row:
                stack.append((row - 1, column, ascent_rows - 1))
            stack.append((row, column - 1, ascent_rows))
            stack.append((row, column + 1, ascent_rows))
