"""Structures whose route ascends, descends, reverses direction or branches."""

from platformer_env.compiler.subroutines import jit_subroutine
from platformer_env.generator import obstacles
from platformer_env.generator.builder import (
    BLOCK,
    BRICK,
    CRATE,
    EMPTY,
    GROUND,
    ONE_WAY,
    LevelBuilder,
    TripleList,
)
from platformer_env.generator.constraints import MAX_JUMP_ROWS, MAX_STEP_ROWS

_SOLID_STORY_OBSTACLES = obstacles.make_obstacle_table(
    (obstacles.build_spikes, 2), (obstacles.build_hurdle, 1)
)
_ONE_WAY_STORY_OBSTACLES = obstacles.make_obstacle_table((obstacles.build_platform_gap, 1))
_STAIRWELL_WIDTH = 3  # the width in columns of an opening between two stories
_BARRIER_ROWS = MAX_JUMP_ROWS + 2  # exceeds the jump height, even from the top of a crate
_MIN_ZIGZAG_BACKTRACKING = 4  # the `backtracking` that ledges on alternating sides require


@jit_subroutine
def build_climb(builder: LevelBuilder) -> None:
    """Build ledges that ascend a cliff, optionally enclosed in a tower."""
    rng, settings = builder.rng, builder.settings
    bottom = builder.row
    top = bottom - rng.randint(5, min(bottom - builder.min_floor_row, 12))
    is_zigzag = settings.backtracking >= _MIN_ZIGZAG_BACKTRACKING and not rng.sample_one_in(4)
    prefers_solid = is_zigzag and settings.landing < 3 and rng.sample_one_in(2)
    ledge_rows = _sample_ledge_rows(builder, bottom, top, 3 if prefers_solid else 2)
    # The last ledge adjoins the cliff. A solid first ledge on the left would block the route.
    material = BRICK if prefers_solid and ledge_rows.length % 2 else ONE_WAY
    wall_column, _ = builder.add_floor(1)
    left, right = builder.add_floor(rng.randint(6, 7) if is_zigzag else rng.randint(4, 5))
    ledge_width = 3 if material == ONE_WAY or right - left > 6 else 2
    for ledge_index in range(ledge_rows.length):
        row = ledge_rows.get_item(ledge_index)[0]
        is_on_left = is_zigzag and (ledge_rows.length - ledge_index) % 2 == 0
        ledge_left = left if is_on_left else right - ledge_width
        builder.add_ledge(material, row, ledge_left, ledge_left + ledge_width)
        builder.add_coin_span(row - 1, ledge_left, ledge_left + ledge_width)
    if bottom - top > 5 and rng.sample_one_in(2):
        builder.fill_cells(BRICK, wall_column, left, top - 1, bottom - 3)
        builder.add_back_wall(wall_column, right, top, bottom)
        builder.add_torch(left + 1, bottom - 2)
    builder.row = top
    builder.add_landing()


@jit_subroutine
def _sample_ledge_rows(
    builder: LevelBuilder, bottom: int, top: int, min_spacing: int
) -> TripleList:
    """Return triples (row, 0, 0) from `bottom` to `top`, at most `MAX_STEP_ROWS` apart."""
    ledge_rows = TripleList(bottom - top)
    row = bottom - builder.rng.randint(min_spacing, MAX_STEP_ROWS)
    ledge_rows.append(row, 0, 0)
    while row - top > MAX_STEP_ROWS:
        row -= builder.rng.randint(min_spacing, min(MAX_STEP_ROWS, row - top - 2))
        ledge_rows.append(row, 0, 0)
    return ledge_rows


@jit_subroutine
def build_shaft(builder: LevelBuilder) -> None:
    """Build a barrier wall, and a shaft with ledges that descends to an opening below the wall."""
    rng = builder.rng
    top = builder.row
    bottom = top + rng.randint(6, min(builder.max_floor_row - top, 13))
    material = rng.choice((BRICK, BLOCK, GROUND))
    builder.add_floor(1)
    left, right = builder.x, builder.x + rng.randint(6, 7)
    has_ledges = builder.settings.backtracking >= _MIN_ZIGZAG_BACKTRACKING
    ledge_rows = range(top + 3, bottom - 2 if has_ledges else 0, rng.randint(3, 4))
    for ledge_index, row in enumerate(ledge_rows):
        ledge_left, corner_column = (left, left) if ledge_index % 2 else (right - 3, right - 1)
        builder.add_ledge(material, row, ledge_left, ledge_left + 3)
        builder.add_coin_span(row - 1, ledge_left, ledge_left + 3)
        if ledge_index and builder.can_add_spikes():
            builder.add_spikes(row, corner_column, corner_column + 1)
    builder.row = bottom
    _, _, last_ledge_right = builder.waypoints.get_item(builder.waypoints.length - 1)
    if last_ledge_right == right:  # the route drops from the left end of the last ledge
        builder.add_floor(right - left - 3)
        builder.add_base_floor(1)
    builder.add_floor(right - builder.x)
    wall_left, wall_right = builder.add_floor(2)
    builder.fill_cells(material, wall_left, wall_right, top - _BARRIER_ROWS + 1, bottom - 3)
    builder.add_back_wall(left, wall_right, top, bottom)
    builder.add_torch(left + 1, top + 1)
    builder.add_landing()


@jit_subroutine
def build_switchback(builder: LevelBuilder) -> None:
    """Build three stacked platforms, linked at alternating ends. The middle one leads left."""
    rng, settings = builder.rng, builder.settings
    rows_above = builder.row - builder.min_floor_row
    rows_below = builder.max_floor_row - builder.row
    can_descend = rows_below >= 8 and settings.max_drop >= 4
    is_descending = can_descend and (rows_above < 8 or rng.sample_one_in(2))
    has_extra_rows = (
        rows_below >= 10 and settings.max_drop >= 5 if is_descending else rows_above >= 10
    )
    story_height = 5 if has_extra_rows and settings.backtracking > 6 else 4
    free_columns = builder.end_column - builder.x - 2 * _STAIRWELL_WIDTH - 1
    max_width = min(settings.backtracking, free_columns)
    width = rng.randint(max(max_width * 2 // 3, 4), max(max_width, 4)) + _STAIRWELL_WIDTH
    # A jump passes through one-way tiles, so their stories must be taller than the jump height.
    is_one_way = (
        story_height == 5 and not is_descending and settings.max_gap >= 2 and rng.sample_one_in(2)
    )
    material = ONE_WAY if is_one_way else rng.choice((BRICK, BRICK, BLOCK, GROUND))
    if is_descending:
        _build_descending_stories(builder, material, width, story_height)
    else:
        _build_ascending_stories(builder, material, width, story_height)
    builder.add_landing()


@jit_subroutine
def _build_ascending_stories(
    builder: LevelBuilder, material: int, width: int, story_height: int
) -> None:
    bottom, top = builder.row, builder.row - 2 * story_height
    wall_column, left = builder.add_floor(1)
    right = left + width
    _build_story(builder, right - _STAIRWELL_WIDTH, EMPTY)
    builder.add_floor(_STAIRWELL_WIDTH)
    _build_stairwell(builder, right - 2, story_height)
    builder.x = right - _STAIRWELL_WIDTH
    builder.direction = -1
    _build_story(builder, left + _STAIRWELL_WIDTH, material)
    builder.add_ledge(material, builder.row, left, left + _STAIRWELL_WIDTH)
    _build_stairwell(builder, left, story_height)
    builder.x = left + _STAIRWELL_WIDTH
    builder.direction = 1
    _build_story(builder, right, material)
    if material != ONE_WAY:
        builder.fill_cells(material, wall_column, left, top - 1, bottom - story_height + 1)
        _add_interior_scenery(builder, wall_column, right, top, story_height)


@jit_subroutine
def _build_stairwell(builder: LevelBuilder, left: int, story_height: int) -> None:
    """Add a step two rows above the floor, and move the cursor up to the next story."""
    if builder.rng.sample_one_in(2):
        builder.fill_cells(CRATE, left, left + 2, builder.row - 2, builder.row)
        builder.add_waypoint(builder.row - 2, left, left + 2)
    else:
        builder.add_ledge(ONE_WAY, builder.row - 2, left, left + 2)
    builder.row -= story_height


@jit_subroutine
def _build_descending_stories(
    builder: LevelBuilder, material: int, width: int, story_height: int
) -> None:
    top = builder.row
    _, left = builder.add_floor(1)
    right = left + width
    _build_story(builder, right - _STAIRWELL_WIDTH, material)
    builder.row += story_height
    builder.fill_cells(material, right - _STAIRWELL_WIDTH, right, builder.row, builder.row + 1)
    builder.add_waypoint(builder.row, right - 2, right)
    builder.x = right - _STAIRWELL_WIDTH
    builder.direction = -1
    _build_story(builder, left + _STAIRWELL_WIDTH, material)
    builder.row += story_height
    builder.add_waypoint(builder.row, left, left + 2)
    builder.x = left
    builder.direction = 1
    builder.add_base_floor(_STAIRWELL_WIDTH)
    _build_story(builder, right + 1, EMPTY)
    builder.fill_cells(material, right, right + 1, top - _BARRIER_ROWS, top + story_height + 1)
    _add_interior_scenery(builder, left, right + 1, top, story_height)


@jit_subroutine
def _add_interior_scenery(
    builder: LevelBuilder, left: int, right: int, top: int, story_height: int
) -> None:
    builder.add_back_wall(left, right, top, top + 2 * story_height)
    for column in range(left + 4, right - 2, 5):
        builder.add_torch(column, top + 2)
        builder.add_torch(column, top + story_height + 2)


@jit_subroutine
def _build_story(builder: LevelBuilder, end_column: int, material: int) -> None:
    """Build a flat floor with obstacles up to `end_column`.

    The floor is one row of `material`, or full-depth ground if `material` is `EMPTY`.
    """
    saved_bounds = builder.min_floor_row, builder.max_floor_row, builder.base_row
    saved_material = builder.material
    builder.min_floor_row = builder.max_floor_row = builder.row
    if material != EMPTY:
        builder.base_row = builder.row + 1
        builder.material = material
    landing_width = builder.settings.landing
    builder.add_floor(min(2, abs(end_column - builder.x)))
    has_patrol_space = abs(end_column - builder.x) >= 2 * landing_width + 5
    if material != ONE_WAY and has_patrol_space and builder.rng.sample_one_in(3):
        obstacles.build_patrol(builder)
    obstacle_table = _ONE_WAY_STORY_OBSTACLES if material == ONE_WAY else _SOLID_STORY_OBSTACLES
    obstacle_end_column = end_column - builder.direction * (landing_width + 3)
    obstacles.build_obstacle_sequence(builder, obstacle_table, obstacle_end_column)
    span = builder.add_floor((end_column - builder.x) * builder.direction)
    builder.add_coin_span(builder.row - 1, *span)
    builder.min_floor_row, builder.max_floor_row, builder.base_row = saved_bounds
    builder.material = saved_material


@jit_subroutine
def build_dead_end(builder: LevelBuilder) -> None:
    """Build a branch off the route that ends in bonus coins."""
    allows_cellar = builder.max_floor_row - builder.row >= 4 and builder.settings.max_gap >= 2
    variant_index = builder.rng.randrange(5 if allows_cellar else 3)
    width = builder.rng.randint(6, 9)
    if variant_index < 2:
        _build_tunnel(builder, width)
    elif variant_index == 2:
        _build_loft(builder, width)
    else:
        _build_cellar(builder, width)
    builder.add_floor(builder.settings.landing)


@jit_subroutine
def _build_tunnel(builder: LevelBuilder, width: int) -> None:
    """Build a dead-end tunnel at floor height in a cliff. The route passes over the cliff."""
    bottom = builder.row
    top = bottom - builder.rng.randint(4, min(bottom - builder.min_floor_row, 5))
    _, entrance_column = builder.add_floor(4)
    builder.add_ledge(ONE_WAY, top + 2, entrance_column - 2, entrance_column)
    builder.row = top
    _build_story(builder, entrance_column + width, EMPTY)
    builder.fill_cells(EMPTY, entrance_column, builder.x, top + 2, bottom)
    _add_bonus_area(builder, entrance_column, builder.x, top + 2, bottom)


@jit_subroutine
def _build_loft(builder: LevelBuilder, width: int) -> None:
    """Build a dead-end corridor above the route."""
    row = builder.row
    _, left = builder.add_floor(3)
    _, right = builder.add_floor(width)
    builder.fill_cells(ONE_WAY, left - 2, left, row - 3, row - 2)
    builder.fill_cells(BRICK, left, right, row - 7, row - 3)
    builder.fill_cells(EMPTY, left, right - 1, row - 6, row - 4)
    builder.add_back_wall(left, right, row - 3, row)
    _add_bonus_area(builder, left, right - 1, row - 6, row - 4)


@jit_subroutine
def _build_cellar(builder: LevelBuilder, width: int) -> None:
    """Build a dead-end corridor below the route, with a crate as a step back to the surface."""
    row = builder.row
    builder.add_floor(1)
    left, _ = builder.add_base_floor(2)
    _, right = builder.add_floor(width)
    builder.fill_cells(EMPTY, left, left + 2, row, row + 2)
    builder.fill_cells(EMPTY, left, right, row + 2, row + 4)
    builder.fill_cells(CRATE, left, left + 1, row + 2, row + 4)
    builder.add_back_wall(left, left + 2, row, row + 2)
    _add_bonus_area(builder, left, right, row + 2, row + 4)
    builder.max_used_row = max(builder.max_used_row, row + 4)


@jit_subroutine
def _add_bonus_area(builder: LevelBuilder, left: int, right: int, top: int, bottom: int) -> None:
    builder.add_back_wall(left, right, top, bottom)
    builder.add_torch(right - 2, top)
    builder.bonus_coin_spans.append(bottom - 1, right - 3, right)
