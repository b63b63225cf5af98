"""Slope collisions. A corner of the body's box rests on the surface, so the two never overlap.

From below and from its high side, a slope is a wall.
"""

from platformer_env.compiler.language import Variable, Varying, minimum, varying_range, when, where
from platformer_env.simulation import terrain
from platformer_env.simulation.state import EnvState
from platformer_env.simulation.terrain import CellFlags, to_cell_index
from platformer_env.world.tiles import TILE_BITS, TILE_UNITS, TileFlag

_NO_SURFACE = 1 << 30  # greater than the y of any surface


def land_on_slope(
    state: EnvState, body: terrain.Box, target_cells: CellFlags, target_y: Varying
) -> None:
    """Ground the body on a slope whose surface it passed while falling toward `target_y`.

    `body` is its box before the fall, and `target_cells` is the row of cells at `target_y`.
    """
    surface = Variable(_NO_SURFACE)
    bottom_cells = terrain.read_row_flags(state, body.left, body.right, body.bottom)
    for cells, y in ((bottom_cells, body.bottom), (target_cells, target_y - 1)):
        with when(cells.has_flags(TileFlag.SLOPE)):
            surface.value = minimum(
                surface.value, _compute_surface_y(state, cells, body, to_cell_index(y))
            )
    surface_y = surface.value
    with when(surface_y < state.y):
        state.y = surface_y
        state.vy = 0
        state.grounded = 1


def move_along_slope(state: EnvState, dx: Varying) -> None:
    """Move the body by `dx`, following a surface that rises or drops by at most `abs(dx)`.

    If that move is blocked, move only to the next cell boundary.
    """
    body = terrain.get_body_box(state, state.x, state.y)
    pending_dx = Variable(dx)
    gap = terrain.get_distance_to_cell_edge(where(dx > 0, body.right, body.left), dx > 0)
    for _ in varying_range(2):
        with when(pending_dx.value != 0):
            is_free, y = _probe_move(state, pending_dx.value)
            x = state.x + where(is_free, pending_dx.value, 0)
            state.x, state.y = x, where(is_free, y, state.y)
            state.vx = where(is_free, state.vx, 0)
            pending_dx.value = where(~is_free & (abs(gap) < abs(pending_dx.value)), gap, 0)


def _probe_move(state: EnvState, dx: Varying) -> tuple[Varying, Varying]:
    """Return whether a move by `dx` is free of collisions, and the body's y after it."""
    body = terrain.get_body_box(state, state.x + dx, state.y)
    min_y = state.y - abs(dx)
    ground_y = Variable(_NO_SURFACE)
    for row_offset in varying_range(2):
        row = to_cell_index(min_y) + row_offset
        row_top = row << TILE_BITS
        cells = terrain.read_row_solids(state, body.left, body.right, row_top)
        has_wall = cells.has_flags(TileFlag.WALL)
        is_flat = has_wall | cells.has_flags(TileFlag.FLOOR) & (row_top >= state.y)
        ground_y.value = minimum(
            ground_y.value, where(is_flat, row_top, _compute_surface_y(state, cells, body, row))
        )
    y = where(ground_y.value <= state.y + abs(dx) * state.grounded, ground_y.value, state.y)
    # The loop tested the row of `min_y` and the row below. Test the body against the higher rows.
    body_top = y - state.body_height
    upper_bottom = (min_y & -TILE_UNITS) - 1
    upper_box = body._replace(top=minimum(body_top, upper_bottom), bottom=upper_bottom)
    upper_cells = terrain.read_box_solids(state, upper_box)
    is_blocked = (body_top <= upper_bottom) & (
        upper_cells.has_flags(TileFlag.WALL) | upper_cells.has_flags(TileFlag.SLOPE)
    )
    return (y >= min_y) & ~is_blocked, y


def _compute_surface_y(
    state: EnvState, cells: CellFlags, body: terrain.Box, row: Varying
) -> Varying:
    """Return the minimum y of the slopes in `row` between the sides of `body`, or `_NO_SURFACE`."""
    surface_y = row & 0 | _NO_SURFACE
    for column_offset in range(state.physics.max_overlapped_cells[0]):
        cell = cells.get_column(column_offset)
        cell_left = to_cell_index(body.left) + column_offset << TILE_BITS
        distance_from_low_end = where(
            cell.has_flags(TileFlag.DESCENDING),
            cell_left + TILE_UNITS - body.left,
            body.right + 1 - cell_left,
        )
        steep_height = minimum(distance_from_low_end, TILE_UNITS)
        is_high = cell.has_flags(TileFlag.SLOPE_HIGH)
        shallow_height = (steep_height + 1 >> 1) + where(is_high, TILE_UNITS // 2, 0)
        height = where(is_high & cell.has_flags(TileFlag.SLOPE_LOW), steep_height, shallow_height)
        surface_y = where(
            cell.has_flags(TileFlag.SLOPE),
            minimum(surface_y, (row + 1 << TILE_BITS) - height),
            surface_y,
        )
    return surface_y
