"""Ladder climbing, at `walk_speed`, while the body's vertical center line overlaps a ladder."""

from platformer_env.compiler.language import Varying, clamp, when, when_scalarized, where
from platformer_env.simulation import terrain
from platformer_env.simulation.mechanics.motion import get_input_direction
from platformer_env.simulation.state import EnvState
from platformer_env.world.actions import Button
from platformer_env.world.tiles import TILE_UNITS, TileFlag


def update_climbing_state(state: EnvState, buttons: Varying) -> None:
    """Set `climbing` on vertical input at a ladder, and clear it when the body leaves one."""
    if not state.has_tile_flags(TileFlag.CLIMBABLE):
        return
    direction = get_input_direction(buttons, Button.UP, Button.DOWN)
    with when((direction != 0) | (state.climbing == 1)):
        is_on_ladder = _is_on_ladder(state, state.y)
        cell_below = terrain.read_row_flags(state, state.x, state.x, state.y)
        is_above_ladder = cell_below.has_flags(TileFlag.CLIMBABLE)
        is_jumping = buttons.has_bits(Button.JUMP) & (state.vy < 0) & (state.climbing == 0)
        should_attach = (state.climbing == 1) | (direction < 0)
        is_attached = is_on_ladder & should_attach | (direction > 0) & is_above_ladder
        state.climbing = (is_attached & ~is_jumping).to_int()


def update_vertical_velocity(state: EnvState, buttons: Varying) -> None:
    """Override `vy` while climbing, limited so that the body stops at the top of the ladder."""
    if not state.has_tile_flags(TileFlag.CLIMBABLE):
        return
    with when_scalarized(state.climbing == 1):
        vy = get_input_direction(buttons, Button.UP, Button.DOWN) * state.walk_speed
        overshoots_top = (vy < 0) & ~_is_on_ladder(state, state.y + vy)
        state.vy = where(overshoots_top, (state.y - 1 & -TILE_UNITS) - state.y, vy)


def update_horizontal_velocity(state: EnvState, buttons: Varying) -> None:
    """Override `vx` while climbing, and end the climb if the body is grounded.

    Vertical input centers the body on the ladder, so that it fits through a one-cell gap.
    """
    if not state.has_tile_flags(TileFlag.CLIMBABLE):
        return
    with when_scalarized(state.climbing == 1):
        direction = get_input_direction(buttons, Button.LEFT, Button.RIGHT)
        center_offset = TILE_UNITS // 2 - (state.x & TILE_UNITS - 1)
        centering_vx = clamp(center_offset, -state.walk_speed, state.walk_speed)
        should_center = (direction == 0) & buttons.has_bits(Button.UP | Button.DOWN)
        state.vx = where(should_center, centering_vx, direction * state.walk_speed)
        is_at_top = ~_is_on_ladder(state, state.y)
        state.vy = where(is_at_top & (state.vy < 0), 0, state.vy)
        state.climbing = 1 - state.grounded


def _is_on_ladder(state: EnvState, y: Varying) -> Varying:
    center_line = terrain.Box(state.x, y - state.body_height, state.x, y - 1)
    return terrain.read_box_flags(state, center_line).has_flags(TileFlag.CLIMBABLE)
