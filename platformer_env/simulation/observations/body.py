"""The observed values of the player's body, each in [-1, 1]."""

from platformer_env.compiler.language import Varying, clamp, where
from platformer_env.simulation.observations.config import ObservationConfig
from platformer_env.simulation.state import EnvState
from platformer_env.world.tiles import KEY_COLOR_COUNT, TILE_UNITS

_WAYPOINT_RANGE = 2 * TILE_UNITS
_GOAL_RANGE = 16 * TILE_UNITS


def compute_body_vector(state: EnvState, config: ObservationConfig) -> list[Varying]:
    """Return the `config.body_size` values that the `tiles` and `vector` observations share."""
    values = compute_body_values(state, config)
    inventory = compute_inventory_values(state)
    return values + inventory if config.observe_inventory else values


def compute_body_values(state: EnvState, config: ObservationConfig) -> list[Varying]:
    """Return the velocity, position in the cell, contact state, jump flag and target offsets."""
    center_y = state.y - state.body_height // 2
    can_jump = state.can_jump
    has_goal = (state.goal_x >= 0) & config.observe_exit
    if state.physics.air_jumps:
        can_air_jump = (state.air_jump_count < state.physics.air_jumps) & (state.jump_was_held == 0)
        can_jump = where(state.grounded | state.climbing == 1, can_jump, can_air_jump.to_int())
    values = [
        normalize_value(state.vx, TILE_UNITS // 4),
        normalize_value(state.vy, TILE_UNITS // 2),
        normalize_value((state.x & TILE_UNITS - 1) - TILE_UNITS // 2, TILE_UNITS // 2),
        normalize_value((state.y - 1 & TILE_UNITS - 1) - TILE_UNITS // 2, TILE_UNITS // 2),
        (state.grounded - state.climbing).to_float(),
        can_jump.to_float(),
        *_encode_offset(has_goal, state.goal_x - state.x, state.goal_y - center_y, _GOAL_RANGE),
    ]
    if config.observe_waypoint:
        dx, dy = state.waypoint_x - state.x, state.waypoint_y - state.y
        values += _encode_offset(state.distance >= 0, dx, dy, _WAYPOINT_RANGE)
    return values


def compute_inventory_values(state: EnvState) -> list[Varying]:
    """Return one value per key color: 1.0 if that key is collected, and otherwise 0.0."""
    return [(state.keys >> color & 1).to_float() for color in range(KEY_COLOR_COUNT)]


def normalize_value(value: Varying, limit: int) -> Varying:
    """Return `value / limit` as a float, clamped to [-1, 1]."""
    return clamp(value, -limit, limit).to_float() * (1 / limit)


def _encode_offset(is_valid: Varying, dx: Varying, dy: Varying, limit: int) -> list[Varying]:
    return [normalize_value(where(is_valid, offset, 0), limit) for offset in (dx, dy)]
