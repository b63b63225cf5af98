"""Gravity and jumps, including coyote time, jump buffering, wall jumps and air jumps."""

from platformer_env.compiler.language import Varying, maximum, minimum, when, where
from platformer_env.simulation import terrain
from platformer_env.simulation.mechanics.motion import multiply_by_ratio
from platformer_env.simulation.state import EnvState
from platformer_env.world.actions import Button
from platformer_env.world.tiles import TileFlag


def apply_jump_and_gravity(state: EnvState, buttons: Varying) -> None:
    """Start a jump if `buttons` or the jump buffer requests a valid one, and then apply gravity."""
    is_pressed = buttons.has_bits(Button.JUMP)
    if state.physics.up_jumps:
        is_pressed |= buttons.has_bits(Button.UP) & (state.climbing == 0)
    is_supported = state.grounded | state.climbing == 1
    is_new_press = is_pressed & (state.jump_was_held == 0)
    starts_jump = _resolve_jump(state, is_pressed, is_new_press, is_supported)
    _update_jump_state(state, is_pressed, is_supported, starts_jump)
    state.jump_buffer_timer = _update_timer(
        state.jump_buffer_timer, state.physics.jump_buffer_ticks, is_new_press, starts_jump
    )
    gravity = where(
        is_pressed, state.gravity, multiply_by_ratio(state.gravity, state.release_gravity_ratio)
    )
    vy = where(starts_jump, -state.jump_speed, state.vy) + gravity
    state.vy = minimum(vy, state.max_fall_speed)


def _resolve_jump(
    state: EnvState, is_pressed: Varying, is_new_press: Varying, is_supported: Varying
) -> Varying:
    """Return whether a jump starts. A wall jump sets `vx`; an air jump adds to `air_jump_count`."""
    physics = state.physics
    can_ground_jump = is_supported | (state.coyote_timer > 0)
    is_requested = is_pressed & (state.can_jump == 1) | (state.jump_buffer_timer > 0)
    starts_jump = can_ground_jump & is_requested
    if physics.jump_buffer_ticks:
        starts_jump |= can_ground_jump & is_new_press
    if physics.wall_jumps:
        starts_jump |= _resolve_wall_jump(
            state, ~can_ground_jump & (is_new_press | (state.jump_buffer_timer > 0))
        )
    if physics.air_jumps:
        is_air_request = is_new_press & ~can_ground_jump & ~starts_jump
        starts_air_jump = is_air_request & (state.air_jump_count < physics.air_jumps)
        state.air_jump_count = where(
            is_supported, 0, state.air_jump_count + starts_air_jump.to_int()
        )
        starts_jump |= starts_air_jump
    return starts_jump


def _update_jump_state(
    state: EnvState, is_pressed: Varying, is_supported: Varying, starts_jump: Varying
) -> None:
    if state.physics.jump_rearm == "on_ground":
        state.can_jump = where(is_supported | starts_jump, (~is_pressed).to_int(), state.can_jump)
    elif state.physics.jump_rearm == "on_release":
        state.can_jump = (~is_pressed).to_int()
    jump_was_held = is_pressed.to_int()
    climbing = where(starts_jump, 0, state.climbing)
    state.jump_was_held = jump_was_held
    state.climbing = climbing
    is_launched = starts_jump | (state.vy < 0) & ~is_supported  # includes springs and stomps
    state.coyote_timer = _update_timer(
        state.coyote_timer, state.physics.coyote_ticks, is_supported, is_launched
    )


def _update_timer(
    timer: Varying, duration: int, should_restart: Varying, should_clear: Varying
) -> Varying:
    """Return the next value of the countdown `timer`. `should_clear` takes precedence."""
    return where(should_clear, 0, where(should_restart, duration, maximum(timer - 1, 0)))


def _resolve_wall_jump(state: EnvState, is_requested: Varying) -> Varying:
    """Return whether a wall jump starts, and if so set `vx` away from the wall.

    The room's side boundaries are excluded, because without a ceiling they would allow an
    unbounded climb.
    """
    body = terrain.get_body_box(state, state.x, state.y)
    has_left_wall, has_right_wall = (
        terrain.read_box_solids(state, body._replace(left=x, right=x)).has_flags(TileFlag.WALL)
        & (x >= 0)
        & (terrain.to_cell_index(x) < state.width)
        for x in (body.left - 1, body.right + 1)
    )
    starts_jump = is_requested & (has_left_wall | has_right_wall)
    with when(starts_jump):
        state.vx = (has_left_wall.to_int() - has_right_wall.to_int()) * state.run_speed
    return starts_jump
