"""Velocity updates and tile collision response. A displacement is at most one cell per tick."""

from platformer_env.compiler.language import (
    Variable,
    Varying,
    maximum,
    minimum,
    run_adaptive_branch,
    when,
    where,
)
from platformer_env.simulation import terrain
from platformer_env.simulation.buffers import WALL_OVERLAPS
from platformer_env.simulation.mechanics import blocks, slopes
from platformer_env.simulation.mechanics.acceleration import Acceleration, add_acceleration
from platformer_env.simulation.state import EnvState
from platformer_env.world.actions import Button
from platformer_env.world.kinematics import LAUNCH_MOVES
from platformer_env.world.physics import RATIO_BITS
from platformer_env.world.tiles import TILE_UNITS, TileFlag


def move_vertically(state: EnvState, buttons: Varying) -> None:
    """Move the body by `vy`, and resolve its collisions with floors, ceilings and slopes."""
    body = terrain.get_body_box(state, state.x, state.y)
    is_falling = state.vy > 0
    target_y = state.y + state.vy
    edge = where(is_falling, body.bottom, body.top)
    target_cells = terrain.read_row_solids(state, body.left, body.right, edge + state.vy)
    crosses_row = terrain.to_cell_index(edge + state.vy) != terrain.to_cell_index(edge)
    is_landing = is_falling & crosses_row & target_cells.has_flags(TileFlag.FLOOR)
    if state.has_tile_flags(TileFlag.CLIMBABLE) or state.physics.drop_through:
        has_wall = target_cells.has_flags(TileFlag.WALL)
        is_landing &= has_wall | ~_is_dropping_through(state, buttons, target_cells, body)
    is_blocked = is_landing | target_cells.has_flags(TileFlag.WALL)
    if state.has_tile_flags(TileFlag.SLOPE):
        is_blocked |= ~is_falling & crosses_row & target_cells.has_flags(TileFlag.SLOPE)
    state.y += where(is_blocked, terrain.get_distance_to_cell_edge(edge, is_falling), state.vy)
    state.vy = where(is_blocked, 0, state.vy)
    state.grounded = is_landing.to_int()
    _apply_launch_surfaces(state, target_cells, is_landing)
    if state.has_tile_flags(TileFlag.SLOPE):
        with when(is_falling, branchless=True):
            slopes.land_on_slope(state, body, target_cells, target_y)
    blocks.hit_blocks(state, target_cells, is_blocked & ~is_falling)


def _is_dropping_through(
    state: EnvState, buttons: Varying, target_cells: terrain.CellFlags, body: terrain.Box
) -> Varying:
    """Return whether the body passes through one-way floors, on a ladder or by `drop_through`."""
    center_offset = terrain.to_cell_index(state.x) - terrain.to_cell_index(body.left)
    center_cell = target_cells.get_column(center_offset)
    is_descending_ladder = (state.climbing == 1) & center_cell.has_flags(TileFlag.CLIMBABLE)
    is_down_pressed = get_input_direction(buttons, Button.UP, Button.DOWN) > 0
    return is_descending_ladder | is_down_pressed & state.physics.drop_through


def _apply_launch_surfaces(
    state: EnvState, floor_cells: terrain.CellFlags, is_landing: Varying
) -> None:
    """Launch the body upward if it lands on a surface of `LAUNCH_MOVES`, such as a spring."""
    for move in LAUNCH_MOVES:
        if state.has_tile_flags(move.surface_flag):
            with when(is_landing & floor_cells.has_flags(move.surface_flag)):
                speed = state.get_field(move.speed_parameter) * move.speed_numerator >> 1
                state.vy = -minimum(speed, TILE_UNITS)
                state.grounded = 0


def update_horizontal_velocity(state: EnvState, buttons: Varying, ax: Varying | None) -> None:
    """Update `vx` and `facing` from the horizontal input in `buttons`, and then add `ax`."""
    max_speed = _get_max_speed(state, buttons)
    max_speed = where(
        state.grounded == 1, max_speed, multiply_by_ratio(max_speed, state.air_speed_ratio)
    )
    direction = get_input_direction(buttons, Button.LEFT, Button.RIGHT)
    vx = _apply_steering(state, state.vx, direction, max_speed)
    state.vx = add_acceleration(vx, ax, -max_speed, max_speed)
    state.facing = where(direction == 0, state.facing, direction)


def move_horizontally(state: EnvState, dx: Varying) -> terrain.CellFlags:
    """Move the body by `dx`, stopping at walls and following slopes.

    Returns the flags of the swept cells, which later phases use as a broad-phase test.
    """
    body = terrain.get_body_box(state, state.x, state.y)
    is_rightward = dx > 0
    left, right = body.left + minimum(dx, 0), body.right + maximum(dx, 0)
    swept_cells = terrain.read_box_solids(state, body._replace(left=left, right=right))
    is_blocked = swept_cells.has_flags(TileFlag.WALL)
    edge = where(is_rightward, body.right, body.left)
    gap = terrain.get_distance_to_cell_edge(edge, is_rightward)
    x, vx = state.x + where(is_blocked, gap, dx), where(is_blocked, 0, state.vx)
    if not state.has_tile_flags(TileFlag.SLOPE):
        state.x, state.vx = x, vx
        return swept_cells
    floor_cells = terrain.read_row_flags(state, left, right, state.y)
    has_slope = swept_cells.has_flags(TileFlag.SLOPE) | floor_cells.has_flags(TileFlag.SLOPE)
    follows_slope = has_slope & (dx != 0)
    state.x, state.vx = where(follows_slope, state.x, x), where(follows_slope, state.vx, vx)
    return _resolve_slope_movement(state, dx, follows_slope, swept_cells)


def _resolve_slope_movement(
    state: EnvState, dx: Varying, follows_slope: Varying, swept_cells: terrain.CellFlags
) -> terrain.CellFlags:
    """Move the lanes with `follows_slope`, and return `swept_cells` updated for those lanes."""
    variables = [Variable(word) for word in swept_cells]

    def move_body() -> None:
        slopes.move_along_slope(state, dx)
        cells = terrain.read_box_flags(state, terrain.get_body_box(state, state.x, state.y))
        for variable, word in zip(variables, cells, strict=True):
            variable.value = word

    run_adaptive_branch(follows_slope, move_body)
    return terrain.CellFlags(*(variable.value for variable in variables))


def move_top_down(
    state: EnvState, buttons: Varying, acceleration: Acceleration
) -> terrain.CellFlags:
    """Move the body without gravity, and return the flags of the cells that it then overlaps.

    Each axis is blocked independently, so the body slides along walls.
    """
    max_speed = _get_max_speed(state, buttons)
    direction_x = get_input_direction(buttons, Button.LEFT, Button.RIGHT)
    direction_y = get_input_direction(buttons, Button.UP, Button.DOWN)
    vy = _apply_steering(state, state.vy, direction_y, max_speed)
    vy = add_acceleration(vy, acceleration.y, -max_speed, max_speed)
    state.vy = where(_has_wall_collision(state, state.x, state.y + vy), 0, vy)
    state.y += state.vy
    vx = _apply_steering(state, state.vx, direction_x, max_speed)
    vx = add_acceleration(vx, acceleration.x, -max_speed, max_speed)
    state.vx = where(_has_wall_collision(state, state.x + vx, state.y), 0, vx)
    state.x += state.vx
    state.facing = where(direction_x == 0, state.facing, direction_x)
    return terrain.read_box_flags(state, terrain.get_body_box(state, state.x, state.y))


def _has_wall_collision(state: EnvState, x: Varying, y: Varying) -> Varying:
    body = terrain.get_body_box(state, x, y)
    is_colliding = Variable(terrain.read_box_solids(state, body).has_flags(TileFlag.WALL))
    if state.physics.body_shape != "box":
        with when(is_colliding.value):
            contact = terrain.find_cell_contact(state, body, TileFlag.WALL, WALL_OVERLAPS)
            is_colliding.value = contact.is_touching
    return is_colliding.value


def get_input_direction(buttons: Varying, negative: Button, positive: Button) -> Varying:
    """Return -1 if only `negative` is pressed, 1 if only `positive` is, and else 0."""
    return buttons.has_bits(positive).to_int() - buttons.has_bits(negative).to_int()


def _get_max_speed(state: EnvState, buttons: Varying) -> Varying:
    return where(buttons.has_bits(Button.RUN), state.run_speed, state.walk_speed)


def _apply_steering(
    state: EnvState, velocity: Varying, direction: Varying, max_speed: Varying
) -> Varying:
    """Return `velocity` after one tick. It decays by `slide` unless it is along `direction`."""
    decayed_speed = multiply_by_ratio(abs(velocity), state.slide)
    velocity = where(
        velocity * direction > 0, velocity, where(velocity < 0, -decayed_speed, decayed_speed)
    )
    speed = velocity * direction
    speed = maximum(minimum(speed + state.acceleration, max_speed), speed - state.acceleration)
    return where(direction == 0, velocity, speed * direction)


def multiply_by_ratio(value: Varying, ratio: Varying) -> Varying:
    """Multiply `value` by the fixed-point `ratio`, which has `RATIO_BITS` fractional bits."""
    return value * ratio >> RATIO_BITS
