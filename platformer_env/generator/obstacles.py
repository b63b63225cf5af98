"""Obstacles: the short sections of which structures are composed.

Each obstacle function returns True with the cursor on safe floor, or returns False if the settings
or the available space do not allow the obstacle.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from platformer_env.compiler.subroutines import jit_subroutine, make_dispatcher
from platformer_env.generator.builder import (
    BLOCK,
    BRICK,
    CRATE,
    EMPTY,
    GROUND,
    ONE_WAY,
    POST,
    SPIKES,
    LevelBuilder,
)
from platformer_env.generator.constraints import MAX_JUMP_COLUMNS

_JUMP_RANGE = MAX_JUMP_COLUMNS  # the maximum sum of a gap's width and its height gain
_MAX_SAMPLING_ATTEMPTS = 8


@jit_subroutine
def advance_over_gap(builder: LevelBuilder, max_width: int, max_descent: int) -> tuple[int, int]:
    """Move the cursor over a gap that is jumpable from the last waypoint, and return its span."""
    _, floor_left, floor_right = builder.waypoints.get_item(builder.waypoints.length - 1)
    max_width = min(max_width, _JUMP_RANGE - 1 if builder.is_underground else _JUMP_RANGE)
    max_width = min(max_width, builder.settings.max_gap, floor_right - floor_left + 2)
    width = builder.rng.randint(2, max_width)
    start_row = builder.row
    left, right = builder.advance_cursor(width)
    builder.shift_row(_JUMP_RANGE - width, max_descent)
    builder.add_coin_span(min(start_row, builder.row) - 3, left, right)
    return left, right


@jit_subroutine
def add_pit_spikes(builder: LevelBuilder, left: int, right: int, max_floor_row: int) -> None:
    """With probability 1/3, add spikes to pit `[left, right)`, if the quota and depth allow it."""
    row = max_floor_row + 2
    if row < builder.base_row and builder.can_add_spikes() and builder.rng.sample_one_in(3):
        builder.fill_cells(GROUND, left, right, row, builder.base_row)
        builder.spike_patch_count += 1
        for column in range(left, right):
            if builder.cells[row - 1, column] == EMPTY:
                builder.cells[row - 1, column] = SPIKES
        builder.max_used_row = max(builder.max_used_row, row - 1)


@jit_subroutine
def build_gap(builder: LevelBuilder) -> bool:
    if not builder.settings.max_gap:
        return False
    start_row = builder.row
    left, right = advance_over_gap(builder, _JUMP_RANGE, 3)
    add_pit_spikes(builder, left, right, max(start_row, builder.row))
    builder.add_landing()
    return True


@jit_subroutine
def build_step(builder: LevelBuilder) -> bool:
    start_row = builder.row
    builder.shift_row(builder.settings.max_step, builder.settings.max_drop)
    if builder.row == start_row:
        return False
    builder.add_coin_span(builder.row - 2, *builder.add_landing())
    if builder.row > start_row:  # at run speed, the body lands far from the ledge
        builder.add_floor(1)
    return True


@jit_subroutine
def build_terraces(builder: LevelBuilder) -> bool:
    """Build two or three one-row steps in the vertical direction that has more free rows."""
    rows_above = builder.row - builder.min_floor_row
    rows_below = builder.max_floor_row - builder.row
    if max(rows_above, rows_below) < 3:
        return False
    for _ in range(builder.rng.randint(2, 3)):
        builder.row += -1 if rows_above > rows_below else 1
        builder.add_floor(2)
    builder.add_floor(builder.settings.landing - 1)
    return True


@jit_subroutine
def build_spikes(builder: LevelBuilder) -> bool:
    """Build a spike patch on the floor, or a wider one that is recessed by one row."""
    if not builder.can_add_spikes():
        return False
    is_recessed = builder.base_row - builder.row > 1 and builder.rng.sample_one_in(2)
    depth = 1 if is_recessed else 0
    max_width = 2 if builder.settings.max_gap > 3 and not builder.has_fixed_floor_row else 1
    left, right = builder.add_base_floor(builder.rng.randint(1, max_width) + depth)
    builder.add_spikes(builder.row + depth, left, right)
    builder.add_coin_span(builder.row - 3, left, right)
    builder.add_landing()
    return True


@jit_subroutine
def build_hurdle(builder: LevelBuilder) -> bool:
    height = builder.rng.randint(1, min(builder.settings.max_step, builder.settings.max_drop))
    height = min(height, max(builder.row - builder.min_floor_row, 1))
    material = builder.rng.choice((CRATE, CRATE, BRICK) if height < 2 else (POST, CRATE, BRICK))
    span = builder.add_block_stack(material, builder.rng.randint(1, 2), height)
    builder.add_coin_span(builder.row - height - 2, *span)
    builder.add_landing()
    return True


@jit_subroutine
def build_patrol(builder: LevelBuilder) -> bool:
    """Build a floor with an enemy, separated from the adjacent landings by steps or crates."""
    if not builder.can_add_enemy():
        return False
    start_row = builder.row
    builder.shift_row(min(builder.settings.max_drop, 2), 1)
    needs_barriers = builder.row == start_row
    if needs_barriers:
        builder.add_block_stack(CRATE, 1, 1)
    width = builder.settings.landing + builder.rng.randint(2, 3)
    builder.add_enemy(builder.row, *builder.add_floor(width))
    if needs_barriers:
        builder.add_block_stack(CRATE, 1, 1)
    builder.row = start_row
    builder.add_floor(builder.settings.landing)
    return True


@jit_subroutine
def build_pyramid(builder: LevelBuilder) -> bool:
    """Build ascending and descending stairs of blocks, optionally separated by a gap."""
    height = min(builder.rng.randint(2, 3), builder.row - builder.min_floor_row)
    if height < 2:
        return False
    for stack_height in range(1, height + 1):
        width = 2 if stack_height == height else 1
        left, right = builder.add_block_stack(BLOCK, width, stack_height)
    builder.add_coin_span(builder.row - height - 2, left, right)
    if builder.settings.max_gap >= 2 and builder.rng.sample_one_in(2):
        builder.advance_cursor(2)
        builder.add_block_stack(BLOCK, 2, height)
    for stack_height in range(height - 1, 0, -1):
        builder.add_block_stack(BLOCK, 1, stack_height)
    builder.add_floor(builder.settings.landing + 1)
    return True


@jit_subroutine
def build_overhead_platform(builder: LevelBuilder) -> bool:
    """Build a brick or one-way platform above the floor, with a coin span on top."""
    if builder.row - builder.min_floor_row < 2:
        return False
    left, right = builder.add_floor(builder.rng.randint(5, 6))
    material = builder.rng.choice((BRICK, ONE_WAY))
    builder.fill_cells(material, left + 1, right - 2, builder.row - 3, builder.row - 2)
    builder.add_coin_span(builder.row - 4, left + 1, right - 2)
    return True


@jit_subroutine
def build_arch(builder: LevelBuilder) -> bool:
    """Build an arch whose top exceeds the jump height, so the route must pass under it."""
    if builder.row - builder.min_floor_row < 2:
        return False
    row = builder.row
    left, right = builder.add_floor(builder.rng.choice((3, 5)))
    builder.fill_cells(BRICK, left, right, row - 5, row - 3)
    for column in range(left, right, 2):
        builder.cells[row - 6, column] = BRICK
    builder.add_back_wall(left, right, row - 3, row)
    builder.add_torch((left + right) // 2, row - 2)
    builder.add_floor(2)
    return True


@jit_subroutine
def build_platform_gap(builder: LevelBuilder) -> bool:
    advance_over_gap(builder, 3, 0)
    builder.add_floor(builder.settings.landing)
    return True


_HAZARDS = (build_gap, build_spikes, build_patrol)
_OBSTACLES = (
    *_HAZARDS,
    build_step,
    build_terraces,
    build_hurdle,
    build_pyramid,
    build_overhead_platform,
    build_arch,
    build_platform_gap,
)
_HAZARD_COUNT = len(_HAZARDS)
_build_obstacle = make_dispatcher(*_OBSTACLES)


def make_obstacle_table(*weights: tuple[Callable[[LevelBuilder], bool], int]) -> NDArray[np.int64]:
    """Return a sampling table that repeats each obstacle's index according to its weight."""
    return np.array(
        [_OBSTACLES.index(obstacle) for obstacle, weight in weights for _ in range(weight)],
        np.int64,
    )


@jit_subroutine
def build_obstacle_sequence(
    builder: LevelBuilder, obstacle_table: NDArray[np.int64], end_column: int
) -> None:
    """Build obstacles sampled from `obstacle_table` until the cursor reaches `end_column`.

    Consecutive obstacles differ, and a hazard follows a non-hazard if the settings allow it.
    """
    previous_index = -1
    while (end_column - builder.x) * builder.direction > 0:
        for attempt in range(_MAX_SAMPLING_ATTEMPTS):
            prefers_hazard = builder.prefers_hazard and attempt < _MAX_SAMPLING_ATTEMPTS // 2
            obstacle_index = _sample_obstacle(builder, obstacle_table, prefers_hazard)
            if obstacle_index != previous_index and _build_obstacle(obstacle_index, builder):
                break
        else:
            builder.add_floor(1)
        previous_index = obstacle_index
        builder.prefers_hazard = obstacle_index >= _HAZARD_COUNT


@jit_subroutine
def _sample_obstacle(
    builder: LevelBuilder, obstacle_table: NDArray[np.int64], prefers_hazard: bool
) -> int:
    hazard_table = np.empty(len(obstacle_table), np.int64)
    hazard_count = 0
    for obstacle_index in obstacle_table:
        if prefers_hazard and obstacle_index < _HAZARD_COUNT:
            hazard_table[hazard_count] = obstacle_index
            hazard_count += 1
    if hazard_count:
        return hazard_table[builder.rng.randrange(hazard_count)]
    return builder.rng.choice(obstacle_table)
