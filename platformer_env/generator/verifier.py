"""The verifier for single-room levels, whose route is a sequence of floor waypoints.

For each waypoint it first attempts a run. If that fails, it restores the state and attempts jumps
with successively earlier takeoffs and longer hold durations. If all fail, it backtracks.
"""

from typing import Any

import numpy as np

from platformer_env.compiler.jit import jit, jit_inline
from platformer_env.generator.constraints import SETTING_BOUNDS, SIDE_SCROLLER_TILES
from platformer_env.generator.verifier_base import (
    ATTEMPT_COUNT,
    CAUSE_WON,
    EXHAUSTED,
    FAILED,
    JUMP_ACTION,
    LEFT_ACTION,
    MAX_STEP_COUNT,
    NOOP_ACTION,
    RIGHT_ACTION,
    RUN_END_STEP,
    RUN_HIT_ENEMY,
    START_STEP,
    TARGET_INDEX,
    Int32Array,
    Int64Array,
    Verifier,
    VerifierBuffers,
    execute_action,
    make_backtracking_search,
    predict_offset,
    restore_state,
    should_coast,
)
from platformer_env.simulation.state import FIELD_GROUPS, Cause, SimulationConfig
from platformer_env.world.actions import SIDE_VIEW_ACTIONS
from platformer_env.world.level import SOLUTION_PHYSICS
from platformer_env.world.tiles import TILE_UNITS, combine_tile_flags

_SIMULATION_CONFIG = SimulationConfig(
    SOLUTION_PHYSICS.static_physics, combine_tile_flags(SIDE_SCROLLER_TILES), tracks_distance=False
)
_X, _Y, _VX, _GROUNDED, _CAUSE = map(
    _SIMULATION_CONFIG.field_names.index, ("x", "y", "vx", "grounded", "cause")
)
# The level has one room, so the cached room fields are constant and are excluded.
_SAVED_FIELDS = np.flatnonzero(
    [
        FIELD_GROUPS[name].is_mutable and FIELD_GROUPS[name].is_saved
        for name in _SIMULATION_CONFIG.field_names
    ]
)
_CAUSE_ENEMY = int(Cause.ENEMY)
_ROW, _LEFT_COLUMN, _RIGHT_COLUMN = range(3)  # waypoint fields; the right column is exclusive

_MAX_STALLED_ATTEMPTS = 400
_HOLD_DURATIONS = (1, 3, 12)  # the number of steps for which the jump button is held
_TAKEOFF_COUNT = 12  # takeoffs are attempted at this many steps, backward from the run's end
_MAX_FULL_SPEED_TAKEOFF_OFFSET = 7
_JUMP_ATTEMPT_COUNT = _TAKEOFF_COUNT * len(_HOLD_DURATIONS)
_MAX_SKIPPED_WAYPOINTS = 3


def create_level_verifier() -> Verifier:
    """Create a verifier for routes whose rows are (floor row, left column, right column)."""
    max_entity_count = SETTING_BOUNDS["enemies"][1] + SETTING_BOUNDS["coins"][1]
    return Verifier(_SIMULATION_CONFIG, SIDE_VIEW_ACTIONS, -(-max_entity_count // 32), _solve_route)


@jit_inline
def _run_next_attempt(
    buffers: VerifierBuffers, route: Int64Array, frame: Int64Array
) -> tuple[int, int]:
    """Run the next attempt of `frame`, and return the end step and the next target index.

    The attempts form two passes, each a run followed by jumps. The first pass accepts only jumps
    without braking.
    """
    if frame[ATTEMPT_COUNT] > 2 * _JUMP_ATTEMPT_COUNT + 1:
        return 0, EXHAUSTED
    requires_full_speed = frame[ATTEMPT_COUNT] <= _JUMP_ATTEMPT_COUNT
    attempt = frame[ATTEMPT_COUNT] % (_JUMP_ATTEMPT_COUNT + 1)
    frame[ATTEMPT_COUNT] += 1
    target_index = frame[TARGET_INDEX]
    start_step = frame[START_STEP]
    hold_steps = 0
    if attempt:
        takeoff_offset = (attempt - 1) // len(_HOLD_DURATIONS)
        hold_steps = _HOLD_DURATIONS[(attempt - 1) % len(_HOLD_DURATIONS)]
        start_step = frame[RUN_END_STEP] - takeoff_offset
        is_too_early = requires_full_speed and takeoff_offset > _MAX_FULL_SPEED_TAKEOFF_OFFSET
        if start_step < frame[START_STEP] or is_too_early:
            frame[ATTEMPT_COUNT] += _JUMP_ATTEMPT_COUNT - attempt
            return start_step, FAILED
        history = buffers.state_history
        if history[start_step, _CAUSE] or not history[start_step, _GROUNDED]:
            frame[ATTEMPT_COUNT] += len(_HOLD_DURATIONS) - 1
            return start_step, FAILED

    end_step = _simulate_move(
        buffers, route, target_index, start_step, hold_steps, requires_full_speed
    )
    reached_index = _find_current_waypoint(buffers.state, route, target_index)
    if not attempt:
        frame[RUN_END_STEP] = end_step
        frame[RUN_HIT_ENEMY] = buffers.state[_CAUSE] == _CAUSE_ENEMY
    has_passed_enemy = (
        reached_index == target_index - 1
        and frame[RUN_HIT_ENEMY]
        and end_step >= frame[RUN_END_STEP]
    )
    if buffers.state[_CAUSE] == CAUSE_WON or reached_index >= target_index or has_passed_enemy:
        return end_step, min(reached_index + 1, len(route) - 1)
    if attempt and end_step - start_step <= hold_steps:  # a longer hold would fail identically
        frame[ATTEMPT_COUNT] += -attempt % len(_HOLD_DURATIONS)
    return end_step, FAILED


@jit_inline
def _simulate_move(
    buffers: VerifierBuffers,
    route: Int64Array,
    target_index: int,
    step: int,
    hold_steps: int,
    requires_full_speed: bool,
) -> int:
    """Simulate a run from `step`, or a jump if `hold_steps > 0`, and return the end step."""
    state = buffers.state
    release_step = step + hold_steps
    target_x = _compute_target_x(route, target_index)
    restore_state(buffers, _SAVED_FIELDS, step)
    max_y = max(int(state[_Y]), route[target_index, _ROW] * TILE_UNITS)
    while step < MAX_STEP_COUNT:
        move_action = _select_move_action(state, target_x)
        action = move_action + JUMP_ACTION if step < release_step else move_action
        execute_action(buffers, _SAVED_FIELDS, step, action)
        step += 1
        is_braking = move_action == NOOP_ACTION or state[_VX] == 0
        if state[_CAUSE] or state[_Y] > max_y:
            break
        if is_braking and hold_steps and requires_full_speed:
            break
        if state[_GROUNDED] and (
            hold_steps
            or is_braking
            or _find_current_waypoint(state, route, target_index) >= target_index
        ):
            break
    return step


@jit_inline
def _compute_target_x(route: Int64Array, target_index: int) -> int:
    """Return the x on waypoint `target_index` nearest to the next waypoint, inset from edges."""
    left = route[target_index, _LEFT_COLUMN] * TILE_UNITS
    right = route[target_index, _RIGHT_COLUMN] * TILE_UNITS
    next_index = min(target_index + 1, len(route) - 1)
    next_x = (route[next_index, _LEFT_COLUMN] + route[next_index, _RIGHT_COLUMN]) * TILE_UNITS // 2
    margin = min(TILE_UNITS * 3 // 4, (right - left) // 2)
    return min(max(next_x, left + margin), right - margin)


@jit_inline
def _select_move_action(state: Int32Array, target_x: int) -> int:
    offset = target_x - int(state[_X])
    predicted_offset = predict_offset(offset, state[_VX])
    if should_coast(offset, predicted_offset):
        return NOOP_ACTION
    return RIGHT_ACTION if predicted_offset > 0 else LEFT_ACTION


@jit_inline
def _find_current_waypoint(state: Int32Array, route: Int64Array, target_index: int) -> int:
    """Return the highest waypoint index near `target_index` under the body's center, or -1."""
    if state[_GROUNDED] and not state[_CAUSE]:
        last_index = min(target_index + _MAX_SKIPPED_WAYPOINTS, len(route) - 1)
        column = state[_X] // TILE_UNITS
        for index in range(last_index, target_index - 2, -1):
            if (
                state[_Y] == route[index, _ROW] * TILE_UNITS
                and route[index, _LEFT_COLUMN] <= column < route[index, _RIGHT_COLUMN]
            ):
                return index
    return -1


_search_route = make_backtracking_search(
    _run_next_attempt,
    _SAVED_FIELDS,
    cause_index=_CAUSE,
    first_target_index=1,  # the body starts on waypoint 0
    max_stalled_attempts=_MAX_STALLED_ATTEMPTS,
)


@jit
def _solve_route(buffer_fields: tuple[Any, ...], route: Int64Array) -> int:
    return _search_route(VerifierBuffers(*buffer_fields), route, MAX_STEP_COUNT)
