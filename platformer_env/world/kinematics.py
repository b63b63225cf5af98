"""The table of a body's upward moves, and estimates of their height and range.

The simulation, the distance field, the unreachability proof, start and exit placement, and the
generator all read `UPWARD_MOVES`, so a new move needs only a new entry there.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from platformer_env.world.physics import Physics
from platformer_env.world.tiles import TileFlag

# Indices into the first axis of a reach table.
CONSERVATIVE_REACH, MAXIMUM_REACH = 0, 1
MAX_REACH_ROWS = MAX_REACH_COLUMNS = 15
_RUN_UP_TILES = 1.5


class UpwardMove(NamedTuple):
    """A move that gives the body an upward velocity."""

    surface_flag: TileFlag  # the flag of the tile or entity that the body must land on
    speed_parameter: str  # the name of the `Physics` field that determines the speed
    speed_numerator: int = 2  # the speed is that field times `speed_numerator / 2`

    def compute_speed(self, physics: Physics) -> float:
        """Return the initial speed in pixels per tick, limited to one tile per tick."""
        speed = getattr(physics, self.speed_parameter) * self.speed_numerator / 2
        return min(speed, physics.tile_size)

    def compute_height(self, physics: Physics) -> float:
        """Return the height in tiles, with jump held and every air jump started at the apex."""
        height = compute_apex_height(self.compute_speed(physics), physics.gravity)
        air_jump_height = compute_apex_height(physics.jump_speed, physics.gravity)
        return (height + physics.air_jumps * air_jump_height) / physics.tile_size

    def compute_row_count(self, physics: Physics) -> int:
        """Return the height rounded down to rows, limited to `MAX_REACH_ROWS`."""
        return min(int(self.compute_height(physics)), MAX_REACH_ROWS)


JUMP_MOVE = UpwardMove(TileFlag.FLOOR, "jump_speed")
STOMP_MOVE = UpwardMove(TileFlag.STOMPABLE, "bounce_speed")
# Moves that a tile triggers without a button press.
LAUNCH_MOVES = (UpwardMove(TileFlag.SPRING, "jump_speed", speed_numerator=3),)
UPWARD_MOVES = (JUMP_MOVE, STOMP_MOVE, *LAUNCH_MOVES)


def compute_apex_height(speed: float, gravity: float) -> float:
    """Return the height reached from upward `speed`, in the length unit of both arguments."""
    tick_count = speed // gravity
    return tick_count * speed - gravity * tick_count * (tick_count + 1) / 2


def compute_fall_ticks(physics: Physics, height: ArrayLike) -> Any:
    """Return the ticks that a fall of `height` tiles from rest takes, ignoring `max_fall_speed`."""
    return np.sqrt(2 * np.maximum(height, 0) * physics.tile_size / physics.gravity)


@functools.lru_cache(256)
def build_reach_table(physics: Physics) -> NDArray[np.int32]:
    """Estimate the number of columns that a jump or a fall can cross.

    The result is indexed [`CONSERVATIVE_REACH` or `MAXIMUM_REACH`, rows risen, rows fallen].
    """
    rise_rows = np.arange(JUMP_MOVE.compute_row_count(physics) + 1, dtype=float)[:, None]
    air_ticks = _compute_air_ticks(physics, rise_rows)
    max_speed = physics.run_speed * physics.air_speed_ratio
    run_up_speed = np.sqrt(2 * physics.acceleration * _RUN_UP_TILES * physics.tile_size)
    conservative_range = 0.9 * min(max_speed, run_up_speed) * air_ticks
    maximum_range = 0.95 * max_speed * (air_ticks + physics.coyote_ticks)
    maximum_range += np.where(rise_rows > 0, physics.body_width, 0)
    table = 1 + np.stack([conservative_range, maximum_range]) // physics.tile_size
    # At full speed, a body that is nearly one tile wide crosses a one-tile gap without jumping.
    if physics.run_speed + physics.body_width > physics.tile_size:
        table[MAXIMUM_REACH, 0] = np.maximum(table[MAXIMUM_REACH, 0], 2)
    return np.minimum(table, MAX_REACH_COLUMNS).astype(np.int32)


def _compute_air_ticks(physics: Physics, rise_rows: NDArray[np.float64]) -> Any:
    """Return jump ticks, indexed [rows risen, rows fallen], for the column vector `rise_rows`."""
    apex_height = JUMP_MOVE.compute_height(physics)
    # Lower jumps are assumed to end at a ceiling. Only the highest includes the fractional row.
    extra_height = np.where((rise_rows == int(apex_height)) & (rise_rows > 0), apex_height % 1, 0)
    unused_ticks = compute_fall_ticks(physics, apex_height - rise_rows - extra_height)
    rise_ticks = compute_fall_ticks(physics, apex_height) - unused_ticks
    fall_heights = np.arange(MAX_REACH_ROWS + 1) + extra_height
    min_fall_ticks = fall_heights * physics.tile_size / physics.max_fall_speed
    return rise_ticks + np.maximum(compute_fall_ticks(physics, fall_heights), min_fall_ticks)


def can_climb_walls(physics: Physics) -> bool:
    """Return whether a wall jump can end higher on the same wall."""
    return_ticks = physics.run_speed / physics.acceleration * 2
    return physics.wall_jumps and return_ticks < 1.6 * physics.jump_speed / physics.gravity


def compute_jump_arcs(physics: Physics, max_fall_rows: int) -> list[tuple[int, ...]]:
    """Return one arc per height of a running jump, with a fall of at most `max_fall_rows`.

    Each element of an arc is the number of rows that the body falls before the next column.
    """
    fall_ticks = compute_fall_ticks(physics, np.arange(max_fall_rows + 1))
    columns_by_fall = (fall_ticks * physics.run_speed // physics.tile_size).astype(int)
    descent = np.diff(np.unique(columns_by_fall, return_index=True)[1]).tolist()
    # A rise lasts as long as a fall of equal height. A jump's range scales with its height.
    jump_rows = JUMP_MOVE.compute_row_count(physics)
    columns_by_rise = np.linspace(1, 1 + columns_by_fall[jump_rows], jump_rows + 1).round()
    return [(0,) * int(column_count) + tuple(descent) for column_count in columns_by_rise]


def estimate_route_ticks(physics: Physics, route_length: int, row_count: int) -> float:
    """Return the estimated duration, in ticks, of a route of `route_length` tiles.

    The length excludes falls, so the duration of a fall of `row_count` rows is added.
    """
    if physics.top_down:
        return route_length * physics.tile_size / physics.run_speed
    ascent_speed = physics.jump_speed / 2 or physics.run_speed
    speed = min(physics.run_speed, ascent_speed)
    return (route_length / speed + row_count / physics.max_fall_speed) * physics.tile_size
