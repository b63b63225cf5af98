"""The final construction stage, which adds the theme, coins and scenery to a layout."""

from platformer_env.compiler.subroutines import jit_subroutine
from platformer_env.generator import terrain_structures
from platformer_env.generator.builder import (
    COIN,
    EMPTY,
    GROUND,
    LevelBuilder,
    fill_rectangle,
    is_rectangle_empty,
)
from platformer_env.generator.constraints import BOTTOM_MARGIN_ROWS, TOP_MARGIN_ROWS
from platformer_env.world.decor import THEMES, Scenery

_MIN_ROW_COUNT = 10
_CLOUD, _BUSH, _FLOWERS, _TRUNK, _LEAVES = map(
    int, (Scenery.CLOUD, Scenery.BUSH, Scenery.FLOWERS, Scenery.TRUNK, Scenery.LEAVES)
)
_SKY_THEME, _HILLS_THEME, _CAVE_THEME = map(THEMES.index, ("sky", "hills", "cave"))


@jit_subroutine
def decorate_level(builder: LevelBuilder) -> tuple[int, int, int]:
    """Add scenery and coins, and return the theme index and the crop range `[top, bottom)`."""
    top, bottom = _compute_crop_rows(builder)
    if builder.is_underground:
        theme_index = _CAVE_THEME
        terrain_structures.build_ceiling(builder, top)
    else:
        theme_index = builder.rng.choice((_SKY_THEME, _HILLS_THEME))
        _add_plants(builder)
        _add_clouds(builder, top)
    _add_coins(builder)
    return theme_index, top, bottom


@jit_subroutine
def _compute_crop_rows(builder: LevelBuilder) -> tuple[int, int]:
    bottom = min(builder.max_used_row + BOTTOM_MARGIN_ROWS + 1, builder.settings.height)
    first_row = 0
    while is_rectangle_empty(builder.cells, 0, builder.cells.shape[1], first_row, first_row + 1):
        first_row += 1
    top = min(first_row - 2, bottom - _MIN_ROW_COUNT)
    margin_rows = TOP_MARGIN_ROWS + 2 if builder.is_underground else TOP_MARGIN_ROWS
    for waypoint_index in range(builder.waypoints.length):
        top = min(top, builder.waypoints.get_item(waypoint_index)[0] - margin_rows)
    return max(top, 0), bottom


@jit_subroutine
def _add_coins(builder: LevelBuilder) -> None:
    """Fill the bonus coin spans, then random whole spans, with at most `settings.coins` coins."""
    remaining_count = builder.settings.coins
    for span_index in range(builder.bonus_coin_spans.length):
        row, left, right = builder.bonus_coin_spans.get_item(span_index)
        remaining_count -= _fill_coin_span(builder, row, left, min(right, left + remaining_count))
    spans = builder.coin_spans
    while spans.length and remaining_count > 1:
        row, left, right = spans.pop(builder.rng.randint(0, spans.length - 1))
        if right - left <= remaining_count:
            remaining_count -= _fill_coin_span(builder, row, left, right)


@jit_subroutine
def _fill_coin_span(builder: LevelBuilder, row: int, left: int, right: int) -> int:
    """Add coins to the unoccupied cells of `[left, right)` in `row`, and return `right - left`."""
    for column in range(left, right):
        is_empty = builder.cells[row, column] == EMPTY
        for enemy_index in range(builder.enemies.length):
            enemy_column, enemy_row, _ = builder.enemies.get_item(enemy_index)
            is_empty &= enemy_column != column or enemy_row != row
        if is_empty:
            builder.cells[row, column] = COIN
    return right - left


@jit_subroutine
def _add_plants(builder: LevelBuilder) -> None:
    """Add flowers, bushes and trees on ground waypoints that have no other scenery."""
    cells, scenery, rng = builder.cells, builder.scenery, builder.rng
    for waypoint_index in range(builder.waypoints.length - 1):
        row, left, right = builder.waypoints.get_item(waypoint_index)
        column = rng.randint(left, right - 1)
        if cells[row, column] != GROUND or cells[row - 1, column] or scenery[row - 1, column]:
            continue
        plant = rng.choice((_FLOWERS, _FLOWERS, _BUSH, _BUSH, _TRUNK))
        if plant != _TRUNK:
            width = 2 if plant == _BUSH else 1
            fill_rectangle(scenery, plant, column, min(column + width, right), row - 1, row)
        elif left < column < right - 1 and is_rectangle_empty(
            cells, column - 1, column + 2, row - 4, row
        ):
            fill_rectangle(scenery, _TRUNK, column, column + 1, row - 2, row)
            fill_rectangle(scenery, _LEAVES, column - 1, column + 2, row - 4, row - 2)


@jit_subroutine
def _add_clouds(builder: LevelBuilder, top: int) -> None:
    cells, scenery, rng = builder.cells, builder.scenery, builder.rng
    for interval_start in range(1, builder.x - 6, 9):
        column = interval_start + rng.randint(0, 4)
        row = top + rng.randint(1, 3)
        bounds = column - 1, column + 4, row, row + 3
        if is_rectangle_empty(cells, *bounds) and is_rectangle_empty(scenery, *bounds):
            fill_rectangle(scenery, _CLOUD, column, column + rng.randint(2, 3), row, row + 1)
