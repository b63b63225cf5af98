"""Lifts: moving one-way platforms.

A lift cannot crush the body. If a wall or a ceiling blocks the body, only the lift moves.
"""

from typing import NamedTuple

from platformer_env.compiler.language import (
    Variable,
    Varying,
    clamp,
    run_adaptive_branch,
    when,
    where,
)
from platformer_env.level_data.layout import HIDDEN_Y, EntityListKind
from platformer_env.simulation import entities, terrain
from platformer_env.simulation.motion_paths import compute_path_pose
from platformer_env.simulation.state import EnvState
from platformer_env.world.tiles import TILE_UNITS, TileFlag


class LiftContact(NamedTuple):
    """The motion of the lift that supports the body during a tick."""

    top: Varying  # the y of its surface after the tick, or `HIDDEN_Y` if there is no such lift
    dx: Varying  # its horizontal displacement during the tick


def resolve_lift_contact(state: EnvState) -> LiftContact | None:
    """Set `vy` to end the tick on the highest lift that the body stands on or would cross.

    Returns None if the levels have no lifts.
    """
    if not state.has_tile_flags(TileFlag.LIFT):
        return None
    top = Variable(HIDDEN_Y)
    dx = Variable(0)
    bottom_cell = terrain.read_row_flags(state, state.x, state.x, state.y - 1)
    run_adaptive_branch(
        bottom_cell.has_flags(TileFlag.NEAR_LIFT) & (state.climbing == 0),
        lambda: _find_supporting_lift(state, top, dx),
    )
    state.vy = where(top.value < HIDDEN_Y, top.value - state.y, state.vy)
    return LiftContact(top.value, dx.value)


def _find_supporting_lift(state: EnvState, top: Variable, dx: Variable) -> None:
    """Store the `LiftContact` values of the highest supporting lift in `top` and `dx`."""
    for _, lift in entities.iterate_records(state, EntityListKind.LIFT_CANDIDATES):
        pose = compute_path_pose(state.level_offset + lift.span, state.tick)
        overlaps_x = abs(pose.x - state.x) < state.half_width + (lift.size >> 1)
        gap = pose.y - TILE_UNITS - state.y
        with when(overlaps_x & (gap >= 0) & (gap < state.vy + TILE_UNITS // 2 + 1)):
            next_pose = compute_path_pose(state.level_offset + lift.span, state.tick + 1)
            is_riding = (gap == 0) & (state.vy > 0)
            is_supporting = is_riding | (state.y + state.vy > next_pose.y - TILE_UNITS)
            with when(is_supporting & (next_pose.y - TILE_UNITS < top.value), branchless=True):
                top.value, dx.value = next_pose.y - TILE_UNITS, next_pose.x - pose.x


def land_on_lift(state: EnvState, contact: LiftContact | None) -> None:
    """Ground the body if it reached `contact.top`, which a floor or a ceiling can prevent."""
    if contact:
        state.grounded |= (state.y == contact.top).to_int()
        state.vy = where(state.y == contact.top, 0, state.vy)


def compute_horizontal_displacement(state: EnvState, contact: LiftContact | None) -> Varying:
    """Return `vx` plus the displacement of a supporting lift, before wall collisions."""
    if not contact:
        return state.vx
    dx = state.vx + where(state.y == contact.top, contact.dx, 0)
    return clamp(dx, -TILE_UNITS // 2, TILE_UNITS // 2)
