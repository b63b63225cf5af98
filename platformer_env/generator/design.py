"""Level layout: a start floor, a random sequence of structures, and an exit floor.

A structure index refers to `STRUCTURES`, and a structure mask has one bit per structure index.
"""

import numpy as np

from platformer_env.compiler.subroutines import jit_subroutine, make_dispatcher
from platformer_env.generator import terrain_structures, vertical_structures
from platformer_env.generator.builder import (
    EMPTY,
    EXIT,
    GROUND,
    SPIKES,
    TILE_MASK,
    LevelBuilder,
    is_rectangle_empty,
)
from platformer_env.generator.constraints import (
    ENDPOINT_COLUMN_COUNT,
    STRUCTURES,
    StructureRequirements,
)

START_COLUMN = 2
_START_FLOOR_WIDTH = 6
_EXIT_FLOOR_WIDTH = 4
_CEILING_ROWS = 2  # the additional top margin of an underground level

_BUILD_FUNCTIONS = {
    "hills": terrain_structures.build_hills,
    "ruins": terrain_structures.build_ruins,
    "bridges": terrain_structures.build_bridges,
    "islands": terrain_structures.build_islands,
    "pillars": terrain_structures.build_pillars,
    "cave": terrain_structures.build_cave,
    "climb": vertical_structures.build_climb,
    "shaft": vertical_structures.build_shaft,
    "dead_end": vertical_structures.build_dead_end,
    "switchback": vertical_structures.build_switchback,
}
# Higher sampling weights compensate for structures that rarely fit.
_WEIGHTS_BY_NAME = (
    dict.fromkeys(STRUCTURES, 2)
    | dict.fromkeys(("ruins", "shaft", "dead_end"), 3)
    | dict.fromkeys(("hills", "climb", "switchback"), 4)
)

_build_structure = make_dispatcher(*(_BUILD_FUNCTIONS[name] for name in STRUCTURES))
_REQUIREMENTS = np.array(list(STRUCTURES.values()))
_WEIGHTS = np.array([_WEIGHTS_BY_NAME[name] for name in STRUCTURES])
_COLUMN_COUNT, _ROWS_ABOVE, _ROWS_BELOW = map(
    StructureRequirements._fields.index, ("column_count", "rows_above", "rows_below")
)
_CAVE_INDEX, _SWITCHBACK_INDEX = map(list(STRUCTURES).index, ("cave", "switchback"))
_STRUCTURE_COUNT = len(STRUCTURES)
_TALL_STRUCTURE_MASK = sum(
    1 << index for index, requirements in enumerate(STRUCTURES.values()) if requirements.rows_above
)


@jit_subroutine
def build_level(builder: LevelBuilder) -> bool:
    """Build a random layout, and return whether it satisfies the settings."""
    settings = builder.settings
    width = builder.rng.randint(settings.min_width, settings.max_width)
    required_index = settings.required_structure_index
    reserved_index = required_index  # the width and the start row must accommodate this structure
    if reserved_index < 0:
        reserved_index = _sample_structure(builder, settings.buildable_mask, False)
    min_width = _REQUIREMENTS[reserved_index, _COLUMN_COUNT] + ENDPOINT_COLUMN_COUNT
    builder.end_column = max(width, min_width) - _EXIT_FLOOR_WIDTH
    _build_start_floor(builder, reserved_index)
    candidate_mask = _prepare_next_structure(builder)
    while candidate_mask:
        structure_index = _sample_structure(builder, candidate_mask, True)
        builder.structures.append(structure_index, 0, 0)
        _build_structure(structure_index, builder)
        candidate_mask = _prepare_next_structure(builder)
    _build_exit_floor(builder)
    _add_remaining_enemies(builder)
    if builder.is_underground:
        builder.structures.append(_CAVE_INDEX, 0, 0)
    built_mask = _get_recent_structure_mask(builder, builder.structures.length)
    has_required_structure = required_index < 0 or built_mask >> required_index & 1 == 1
    return builder.x <= settings.max_width and has_required_structure and built_mask != 0


@jit_subroutine
def build_flat_level(builder: LevelBuilder) -> None:
    """Build a flat layout, which satisfies all settings and is solvable without a jump."""
    builder.add_floor(_START_FLOOR_WIDTH)
    _build_exit_floor(builder)


@jit_subroutine
def _build_start_floor(builder: LevelBuilder, structure_index: int) -> None:
    """Add the first floor at a row with enough vertical space for structure `structure_index`."""
    rng = builder.rng
    buildable_mask = builder.settings.buildable_mask
    rows_above = _REQUIREMENTS[structure_index, _ROWS_ABOVE]
    max_row = builder.max_floor_row - _REQUIREMENTS[structure_index, _ROWS_BELOW]
    free_row_count = max_row - builder.min_floor_row - max(rows_above, 4)
    if (
        buildable_mask >> _CAVE_INDEX & 1
        and buildable_mask != 1 << _CAVE_INDEX
        and free_row_count >= _CEILING_ROWS
        and rng.sample_one_in(5)
    ):
        builder.is_underground = True
        builder.min_floor_row += _CEILING_ROWS
    min_row = builder.min_floor_row + rows_above
    builder.row = max(rng.randint(min_row, max_row), rng.randint(min_row, max_row))
    builder.add_floor(rng.randint(_START_FLOOR_WIDTH - 1, _START_FLOOR_WIDTH))


@jit_subroutine
def _add_remaining_enemies(builder: LevelBuilder) -> None:
    """Add enemies, up to `settings.enemies`, on wide empty floors that end in walls or ledges."""
    settings = builder.settings
    initial_enemy_count = builder.enemies.length
    for waypoint_index in range(1, builder.waypoints.length - 2):
        row, left, right = builder.waypoints.get_item(waypoint_index)
        if right - left < settings.landing + 2 or builder.enemies.length == settings.enemies:
            continue
        is_empty = is_rectangle_empty(builder.cells, left, right, row - 1, row)
        for enemy_index in range(initial_enemy_count):
            enemy_column, enemy_row, _ = builder.enemies.get_item(enemy_index)
            is_empty &= not (enemy_row == row - 1 and left <= enemy_column < right)
        if (
            is_empty
            and _is_patrol_boundary(builder, row, left - 1)
            and _is_patrol_boundary(builder, row, right)
        ):
            builder.add_enemy(row, left, right)


@jit_subroutine
def _is_patrol_boundary(builder: LevelBuilder, row: int, column: int) -> bool:
    is_ledge = builder.cells[row, column] == EMPTY or builder.cells[row, column] == SPIKES
    return is_ledge or builder.cells[row - 1, column] & TILE_MASK == GROUND


@jit_subroutine
def _prepare_next_structure(builder: LevelBuilder) -> int:
    """Add steps until a structure fits; return the candidate structure mask, or 0 if none fits."""
    fitting_mask = _compute_fitting_mask(builder)
    while not fitting_mask and builder.end_column - builder.x > _EXIT_FLOOR_WIDTH + 6:
        _add_transition_step(builder)
        fitting_mask = _compute_fitting_mask(builder)
    unbuilt_mask = fitting_mask & ~_get_recent_structure_mask(builder, builder.structures.length)
    required_index = builder.settings.required_structure_index
    if required_index >= 0 and unbuilt_mask >> required_index & 1 and builder.rng.sample_one_in(2):
        return 1 << required_index
    return fitting_mask & ~_get_recent_structure_mask(builder, 2) or fitting_mask


@jit_subroutine
def _sample_structure(builder: LevelBuilder, candidate_mask: int, is_weighted: bool) -> int:
    cumulative_weights = np.empty(_STRUCTURE_COUNT + 1, np.int64)
    cumulative_weights[0] = 0
    for index in range(_STRUCTURE_COUNT):
        weight = (candidate_mask >> index & 1) * (_WEIGHTS[index] if is_weighted else 1)
        cumulative_weights[index + 1] = cumulative_weights[index] + weight
    sample = builder.rng.randrange(cumulative_weights[_STRUCTURE_COUNT])
    structure_index = 0
    while cumulative_weights[structure_index + 1] <= sample:
        structure_index += 1
    return structure_index


@jit_subroutine
def _get_recent_structure_mask(builder: LevelBuilder, count: int) -> int:
    """Return the mask of the last `count` structures that were built."""
    mask = 0
    for index in range(max(builder.structures.length - count, 0), builder.structures.length):
        mask |= 1 << builder.structures.get_item(index)[0]
    return mask


@jit_subroutine
def _add_transition_step(builder: LevelBuilder) -> None:
    """Add a step that increases the vertical space which the buildable structures require."""
    if builder.settings.buildable_mask & _TALL_STRUCTURE_MASK:
        builder.row = min(builder.row + min(builder.settings.max_drop, 2), builder.max_floor_row)
    else:
        builder.row = max(builder.row - min(builder.settings.max_step, 2), builder.min_floor_row)
    builder.add_floor(3)


@jit_subroutine
def _compute_fitting_mask(builder: LevelBuilder) -> int:
    """Return the mask of buildable structures that fit at the cursor."""
    mask = 0
    rows_below = builder.max_floor_row - builder.row
    for index in range(_STRUCTURE_COUNT):
        rows_above = builder.row - builder.min_floor_row
        if index == _SWITCHBACK_INDEX and builder.settings.max_drop >= 4:  # it can also descend
            rows_above = max(rows_above, rows_below)
        if (
            rows_above >= _REQUIREMENTS[index, _ROWS_ABOVE]
            and rows_below >= _REQUIREMENTS[index, _ROWS_BELOW]
            and builder.end_column - builder.x >= _REQUIREMENTS[index, _COLUMN_COUNT]
            and not (index == _CAVE_INDEX and builder.is_underground)
        ):
            mask |= 1 << index
    return mask & builder.settings.buildable_mask


@jit_subroutine
def _build_exit_floor(builder: LevelBuilder) -> None:
    """Add the last floor. The exit is inset from the edge, so an open-loop policy can miss it."""
    builder.add_floor(max(_EXIT_FLOOR_WIDTH, builder.settings.min_width - builder.x))
    column = builder.x - 3
    builder.cells[builder.row - 1, column] = EXIT
    builder.waypoints.append(builder.row, column, column + 1)
