"""Horizontal structures: ground terrain, platforms over a pit, and caves."""

import numpy as np
from numpy.typing import NDArray

from platformer_env.compiler.subroutines import jit_subroutine
from platformer_env.generator import obstacles
from platformer_env.generator.builder import (
    BLOCK,
    BRICK,
    EMPTY,
    GROUND,
    ONE_WAY,
    POST,
    SPIKES,
    LevelBuilder,
    fill_rectangle,
)
from platformer_env.world.decor import Scenery

_HILLS_OBSTACLES = obstacles.make_obstacle_table(
    (obstacles.build_gap, 3),
    (obstacles.build_step, 2),
    (obstacles.build_terraces, 1),
    (obstacles.build_spikes, 2),
    (obstacles.build_patrol, 2),
)
_RUINS_OBSTACLES = obstacles.make_obstacle_table(
    (obstacles.build_hurdle, 2),
    (obstacles.build_pyramid, 2),
    (obstacles.build_overhead_platform, 1),
    (obstacles.build_arch, 1),
    (obstacles.build_gap, 2),
    (obstacles.build_spikes, 1),
    (obstacles.build_patrol, 2),
)
_CAVE_OBSTACLES = obstacles.make_obstacle_table(
    (obstacles.build_gap, 2),
    (obstacles.build_step, 2),
    (obstacles.build_spikes, 2),
    (obstacles.build_patrol, 2),
    (obstacles.build_terraces, 1),
)
_NO_SCENERY = int(Scenery.NONE)
_CAVE_CEILING_ROWS = 3
_WALK_CLEARANCE_ROWS = 3
_JUMP_CLEARANCE_ROWS = 5
_CLEARANCE_RADIUS = 3  # a floor cell's clearance also applies to this many columns on each side


@jit_subroutine
def _sample_end_column(builder: LevelBuilder, min_width: int, max_width: int) -> int:
    return min(builder.x + builder.rng.randint(min_width, max_width), builder.end_column - 3)


@jit_subroutine
def build_hills(builder: LevelBuilder) -> None:
    obstacles.build_obstacle_sequence(builder, _HILLS_OBSTACLES, _sample_end_column(builder, 7, 13))


@jit_subroutine
def build_ruins(builder: LevelBuilder) -> None:
    obstacles.build_obstacle_sequence(builder, _RUINS_OBSTACLES, _sample_end_column(builder, 7, 13))


@jit_subroutine
def build_bridges(builder: LevelBuilder) -> None:
    _build_platforms(builder, ONE_WAY, 1, builder.settings.landing + 3)


@jit_subroutine
def build_islands(builder: LevelBuilder) -> None:
    material = builder.rng.choice((GROUND, GROUND, BRICK, BLOCK))
    thickness = 2 if material == GROUND else 1
    _build_platforms(builder, material, thickness, builder.settings.landing + 3)


@jit_subroutine
def build_pillars(builder: LevelBuilder) -> None:
    material = builder.rng.choice((POST, POST, GROUND, BLOCK))
    _build_platforms(builder, material, builder.base_row, builder.settings.landing)


@jit_subroutine
def _build_platforms(builder: LevelBuilder, material: int, thickness: int, max_width: int) -> None:
    """Build a sequence of platforms over a pit. Wide platforms can have an enemy."""
    start_column = builder.x
    max_row = builder.row
    end_column = _sample_end_column(builder, 4, 13) - 2
    min_width = min(builder.settings.landing, max_width - 1)
    while True:
        obstacles.advance_over_gap(builder, 4, 2)
        row = builder.row
        max_row = max(max_row, row)
        left, right = builder.advance_cursor(builder.rng.randint(min_width, max_width))
        builder.add_ledge(material, row, left, right)
        inset = 1 if thickness == 2 and right - left > 2 else 0  # tapers an island's bottom row
        builder.fill_cells(material, left + inset, right - inset, row, row + thickness)
        if right - left >= builder.settings.landing + 2 and builder.can_add_enemy():
            builder.add_enemy(row, left, right)
        if builder.x >= end_column:
            break
    obstacles.advance_over_gap(builder, 4, 2)
    obstacles.add_pit_spikes(builder, start_column, builder.x, max(max_row, builder.row) + 1)
    builder.add_landing()


@jit_subroutine
def build_cave(builder: LevelBuilder) -> None:
    """Build an obstacle sequence and cover it with a sloped ceiling."""
    left = builder.x
    saved_min_floor_row = builder.min_floor_row
    builder.min_floor_row = max(saved_min_floor_row + _CAVE_CEILING_ROWS, builder.row - 2)
    builder.is_underground = True
    builder.add_floor(2)
    obstacles.build_obstacle_sequence(builder, _CAVE_OBSTACLES, _sample_end_column(builder, 8, 14))
    builder.min_floor_row = saved_min_floor_row
    builder.is_underground = False
    right = builder.x
    ceiling_rows = _sample_ceiling_rows(builder, left, right)
    top = min(ceiling_rows) - _CAVE_CEILING_ROWS
    for column in range(left, right):
        slope_rows = max(2 - (min(column - left, right - 1 - column) >> 1), 0)
        builder.fill_cells(
            GROUND, column, column + 1, top + slope_rows, ceiling_rows[column - left]
        )
    builder.add_back_wall(left, right, top + _CAVE_CEILING_ROWS - 1, builder.base_row)
    for column in range(left + 2, right - 1, 5):
        builder.add_torch(column, ceiling_rows[column - left] + 1)
    builder.add_floor(2)


@jit_subroutine
def build_ceiling(builder: LevelBuilder, top: int) -> None:
    """Cover the entire level with a ceiling that extends at least through row `top`."""
    ceiling_rows = _sample_ceiling_rows(builder, 0, builder.x)
    for column in range(builder.x):
        bottom = max(ceiling_rows[column], top + 1)
        builder.fill_cells(GROUND, column, column + 1, 0, bottom)
        fill_rectangle(builder.scenery, _NO_SCENERY, column, column + 1, 0, bottom)


@jit_subroutine
def _sample_ceiling_rows(builder: LevelBuilder, left: int, right: int) -> NDArray[np.int64]:
    """Return the first free row below a random ceiling, for each column in `[left, right)`."""
    ceiling_rows = np.empty(right - left, np.int64)
    start = left
    while start < right:
        end = start + builder.rng.randint(2, 3)
        floor_row = builder.base_row
        clearance = _WALK_CLEARANCE_ROWS
        for column in range(
            max(start - _CLEARANCE_RADIUS, left), min(end + _CLEARANCE_RADIUS, right)
        ):
            row = 0
            while row < builder.base_row and builder.cells[row, column] == EMPTY:
                row += 1
            floor_row = min(floor_row, row)
            if row == builder.base_row or builder.cells[row, column] == SPIKES:
                clearance = _JUMP_CLEARANCE_ROWS
        ceiling_row = floor_row - clearance - builder.rng.randint(0, 1)
        for column in range(start, min(end, right)):
            ceiling_rows[column - left] = ceiling_row
        start = end
    return ceiling_rows
