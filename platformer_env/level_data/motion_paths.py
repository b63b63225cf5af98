"""Piecewise linear paths of lifts, saws, flyers, fallers and projectiles, indexed by tick."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from platformer_env.level_data import layout
from platformer_env.level_data.layout import MARGIN_ABOVE, MARGIN_BELOW, MARGIN_SIDE, PathSegment
from platformer_env.level_data.patrol_range import find_last_reachable_column
from platformer_env.world.room import Grid
from platformer_env.world.room_objects import Cell
from platformer_env.world.tiles import TILE_UNITS, TileFlag

Point = tuple[int, int]  # an entity's bottom center, in fixed point

LIFT_PAUSE_TICKS = 30  # at each end of the path, so that the body can enter and leave the lift
_FLYER_RANGE_COLUMNS = 3
_PROJECTILE_RANGE_COLUMNS = 12
_RELOAD_TICKS = 60
_MAX_FALL_COUNT = 32  # after this many falls, a faller turns at ledges
_MAX_SEGMENT_TICKS = 1 << 20  # keeps the duration of every path within 32 bits
_UNUSED_SEGMENT = (2**31 - 1,) * len(PathSegment._fields)
_WALL, _FLOOR = int(TileFlag.WALL), int(TileFlag.FLOOR)


def get_cell_bottom_center(cell: Cell) -> Point:
    return cell[0] * TILE_UNITS + TILE_UNITS // 2, (cell[1] + 1) * TILE_UNITS


class MotionPath:
    """A sequence of timed segments. The segments from `loop_start_tick` onward form a loop."""

    def __init__(self, start: Point, speed: int, is_facing_right: bool) -> None:
        self.points = [start]
        self.speed = speed
        self.is_facing_right = is_facing_right
        self.segments: list[PathSegment[int]] = []
        self.tick_count = 0
        self.loop_start_tick = 0

    @property
    def period(self) -> int:
        """The duration of the repeating segments, in ticks."""
        return self.tick_count - self.loop_start_tick

    def add_move(self, target: Point) -> None:
        """Append a move to `target` at constant speed, limited to half a tile per tick."""
        x, y = self.points[-1]
        if self.speed and target != (x, y):
            length = math.isqrt((target[0] - x) ** 2 + (target[1] - y) ** 2)
            min_ticks = -(-2 * length // TILE_UNITS)
            self._add_segment(target, max((length + self.speed // 2) // self.speed, min_ticks))

    def add_fall(self, target_y: int) -> None:
        """Append an accelerating vertical fall to `target_y`."""
        x, y = self.points[-1]
        row_count = (target_y - y) // TILE_UNITS
        tick_count = max(math.isqrt(100 * row_count), 4 * row_count)
        self._add_segment((x, target_y), tick_count, layout.SEGMENT_ACCELERATING)

    def add_pause(self, tick_count: int) -> None:
        self._add_segment(self.points[-1], tick_count)

    def add_hidden_pause(self, tick_count: int) -> None:
        """Append a pause during which the entity is invisible and has no collisions."""
        self.add_pause(tick_count)
        self.segments[-1] = self.segments[-1]._replace(y=layout.HIDDEN_Y)

    def _add_segment(self, target: Point, tick_count: int, flags: int = 0) -> None:
        x, y = self.points[-1]
        dx, dy = target[0] - x, target[1] - y
        tick_count = min(tick_count, _MAX_SEGMENT_TICKS)
        if dx or (dy and not flags):
            self.is_facing_right = (dx or -dy) > 0  # a vertical ascent counts as facing right
        if self.is_facing_right:
            flags |= layout.SEGMENT_FACING_RIGHT
        inverse_duration = (2**32 - 1) // tick_count
        self.segments.append(PathSegment(self.tick_count, x, y, dx, dy, inverse_duration, flags, 0))
        self.points.append(target)
        self.tick_count += tick_count

    def to_words(self) -> NDArray[np.int32]:
        """Return a `layout.MotionPathRecord` and the segments, padded to a power-of-two count."""
        if self.period == 0:
            self.add_pause(1)
        search_depth = (len(self.segments) - 1).bit_length()
        header = layout.MotionPathRecord(
            search_depth, self.loop_start_tick, self.period, (2**32 - 1) // self.period
        )
        padding = [_UNUSED_SEGMENT] * ((1 << search_depth) - len(self.segments))
        return np.array([header * 2, *self.segments, *padding], np.int64).astype(np.int32)


def build_track_path(path: MotionPath, stop_offsets: Sequence[Cell], pause_ticks: int = 0) -> None:
    """Append moves through `stop_offsets`, which are in cells from the start of `path`.

    The path returns through the stops in reverse order, unless the last offset is (0, 0).
    """
    x, y = path.points[0]
    is_closed = bool(stop_offsets) and stop_offsets[-1] == (0, 0)
    traversals = [stop_offsets] if is_closed else [stop_offsets, [*stop_offsets[-2::-1], (0, 0)]]
    for offsets in traversals:
        if pause_ticks and not is_closed:
            path.add_pause(pause_ticks)
        for dx, dy in offsets:
            path.add_move((x + dx * TILE_UNITS, y + dy * TILE_UNITS))


def build_patrol_path(
    path: MotionPath, left_offset: int, right_offset: int, pause_ticks: int = 0
) -> None:
    """Append a round trip between `left_offset` and `right_offset`, in columns from the start."""
    x, y = path.points[0]
    for dx in (right_offset, left_offset) if path.is_facing_right else (left_offset, right_offset):
        path.add_move((x + dx * TILE_UNITS, y))
        if pause_ticks:
            path.add_pause(pause_ticks)
    path.add_move((x, y))


def build_flyer_path(path: MotionPath, cell_flags: Grid, cell: Cell) -> None:
    """Append a V-shaped path that rises one row on each side of `cell` in turn."""
    stop_offsets = []
    for direction in (1, -1) if path.is_facing_right else (-1, 1):
        last_column = find_last_reachable_column(cell_flags, *cell, direction, 2, _WALL, False)
        if column_count := min(abs(last_column - cell[0]), _FLYER_RANGE_COLUMNS):
            stop_offsets += [(direction * column_count, -1), (0, 0)]
    build_track_path(path, stop_offsets)


def build_projectile_path(path: MotionPath, cell_flags: Grid, cell: Cell) -> None:
    """Append a hidden pause, then a horizontal move from `cell` to a wall or the maximum range."""
    direction = 1 if path.is_facing_right else -1
    last_column = find_last_reachable_column(cell_flags, *cell, direction, 1, _WALL, False)
    path.add_hidden_pause(_RELOAD_TICKS)
    if column_count := min(abs(last_column - cell[0]), _PROJECTILE_RANGE_COLUMNS):
        row = path.points[0][1] // TILE_UNITS - 1
        path.add_move(get_cell_bottom_center((cell[0] + direction * column_count, row)))


def build_faller_path(path: MotionPath, cell_flags: Grid, cell: Cell, row_count: int) -> None:
    """Append a walk that turns at walls and falls off ledges, until it cycles or leaves the map.

    `row_count` is the entity's height in cells.
    """

    def find_last_column(column: int, needs_floor: bool) -> int:
        return find_last_reachable_column(
            cell_flags, column, row, direction, row_count, _WALL, needs_floor
        )

    column, row = cell
    direction = 1 if path.is_facing_right else -1
    turn_count = 0
    remaining_falls = _MAX_FALL_COUNT
    while turn_count < 3:
        floors_below = cell_flags[MARGIN_ABOVE + row + 1 :, MARGIN_SIDE + column] & _FLOOR
        if not floors_below.any():
            path.add_fall((len(cell_flags) - MARGIN_ABOVE - MARGIN_BELOW + 2) * TILE_UNITS)
            path.loop_start_tick = path.tick_count
            path.add_hidden_pause(1)
            return
        if fall_rows := int(floors_below.argmax()):
            row += fall_rows
            turn_count = 0
            remaining_falls -= 1
            path.add_fall((row + 1) * TILE_UNITS)
        if not path.speed:
            path.loop_start_tick = path.tick_count
            return
        column = find_last_column(column, needs_floor=True)
        if remaining_falls and find_last_column(column, needs_floor=False) != column:
            column += direction
            path.add_move(get_cell_bottom_center((column, row)))
            continue
        direction = -direction
        turn_count += 1
        path.add_move(get_cell_bottom_center((column, row)))
        if turn_count == 1:
            path.loop_start_tick = path.tick_count
