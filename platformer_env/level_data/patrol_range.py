"""The horizontal range in which an entity can move before it must turn."""

from platformer_env.compiler.jit import jit_with_gil
from platformer_env.level_data.layout import MARGIN_ABOVE, MARGIN_SIDE
from platformer_env.world.room import Grid
from platformer_env.world.tiles import TILE_UNITS, TileFlag

_WALL, _FLOOR = int(TileFlag.WALL), int(TileFlag.FLOOR)


@jit_with_gil
def find_last_reachable_column(
    cell_flags: Grid,
    column: int,
    row: int,
    direction: int,
    row_count: int,
    obstacle_flags: int,
    needs_floor: bool,
) -> int:
    """Return the last column that an entity `row_count` cells tall reaches in `direction` (±1).

    `cell_flags` includes the margins; `column`, `row` and the result do not.
    """
    next_column = column + MARGIN_SIDE + direction
    feet_row = row + MARGIN_ABOVE
    head_row = feet_row - row_count + 1
    while next_column < cell_flags.shape[1]:
        if (cell_flags[feet_row, next_column] | cell_flags[head_row, next_column]) & obstacle_flags:
            break
        if needs_floor and not cell_flags[feet_row + 1, next_column] & _FLOOR:
            break
        next_column += direction
    return next_column - direction - MARGIN_SIDE


@jit_with_gil
def find_patrol_columns(
    cell_flags: Grid, column: int, row: int, size: int, turns_at_ledges: bool
) -> tuple[int, int]:
    """Return the leftmost and rightmost columns that a walking enemy of `size` units reaches."""
    is_grounded = cell_flags[row + MARGIN_ABOVE + 1, column + MARGIN_SIDE] & _FLOOR != 0
    needs_floor = turns_at_ledges and is_grounded
    row_count = 1 + (size > TILE_UNITS)
    left = find_last_reachable_column(cell_flags, column, row, -1, row_count, _WALL, needs_floor)
    right = find_last_reachable_column(cell_flags, column, row, 1, row_count, _WALL, needs_floor)
    return left, right
