"""The verifier for quests, whose route is a sequence of typed segments.

For each segment it first moves directly to the target, then attempts jumps with successively
earlier takeoffs. It repeats these attempts after increasing delays. If all fail, it backtracks.
"""

from typing import Any

import numpy as np

from platformer_env.compiler.jit import jit, jit_inline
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
    SKIPPED,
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
from platformer_env.simulation.state import SimulationConfig
from platformer_env.world.actions import CLIMBING_ACTIONS, SIDE_VIEW_ACTIONS
from platformer_env.world.level import SOLUTION_PHYSICS
from platformer_env.world.tiles import ALL_FLAGS, TILE_UNITS

RouteSegment = tuple[int, int, int]  # (segment type, target column, target floor row)
_SEGMENT_TYPE, _COLUMN, _ROW = range(3)
# `WALK` passes the target, `STOP_AT` stops on it, and `EXIT_ROOM` ends when the room changes.
WALK, STOP_AT, CLIMB, RIDE_LIFT, EXIT_ROOM = range(5)

_SIMULATION_CONFIG = SimulationConfig(
    SOLUTION_PHYSICS.static_physics, ALL_FLAGS, tracks_distance=False
)
_X, _Y, _VX, _GROUNDED, _ROOM, _CAUSE = map(
    _SIMULATION_CONFIG.field_names.index, ("x", "y", "vx", "grounded", "room", "cause")
)
_SAVED_FIELDS = np.arange(len(_SIMULATION_CONFIG.field_names))
_UP_ACTION, _DOWN_ACTION = 6, 7
_SEGMENT_FAILED, _SEGMENT_RUNNING, _SEGMENT_COMPLETE = -1, 0, 1

_MAX_ENTITY_WORDS = 64
_MAX_SEGMENT_STEPS = 120
_MAX_STALLED_ATTEMPTS = 3000
_DELAY_COUNT = 12
_DELAY_INCREMENT_STEPS = 6
_HOLD_DURATIONS = (12, 2)  # the number of steps for which the jump button is held
_TAKEOFF_COUNT = 10
_ATTEMPTS_PER_DELAY = 1 + _TAKEOFF_COUNT * len(_HOLD_DURATIONS)


def create_quest_verifier() -> Verifier:
    """Create a verifier for routes whose rows are `RouteSegment` values."""
    actions = SIDE_VIEW_ACTIONS + CLIMBING_ACTIONS
    return Verifier(_SIMULATION_CONFIG, actions, _MAX_ENTITY_WORDS, _solve_route)


@jit_inline
def _run_next_attempt(
    buffers: VerifierBuffers, route: Int64Array, frame: Int64Array
) -> tuple[int, int]:
    """Run the next attempt of `frame`, and return the end step and the next segment index."""
    segment = route[frame[TARGET_INDEX]]
    has_single_attempt = segment[_SEGMENT_TYPE] == CLIMB or segment[_SEGMENT_TYPE] == RIDE_LIFT
    if frame[ATTEMPT_COUNT] >= (1 if has_single_attempt else _DELAY_COUNT * _ATTEMPTS_PER_DELAY):
        return 0, EXHAUSTED
    delay_index, attempt = divmod(frame[ATTEMPT_COUNT], _ATTEMPTS_PER_DELAY)
    frame[ATTEMPT_COUNT] += 1
    step = frame[START_STEP]
    departure_step = step + delay_index * _DELAY_INCREMENT_STEPS
    release_step = step
    if attempt:
        step = frame[RUN_END_STEP] - 1 - (attempt - 1) // len(_HOLD_DURATIONS)
        release_step = step + _HOLD_DURATIONS[(attempt - 1) % len(_HOLD_DURATIONS)]
        if step < departure_step or not buffers.state_history[step, _GROUNDED]:
            return step, SKIPPED

    restore_state(buffers, _SAVED_FIELDS, step)
    state = buffers.state
    room_index = state[_ROOM]
    direction = 1 if _compute_offset(state, segment) > 0 else -1
    status = _SEGMENT_RUNNING
    timeout_step = min(departure_step + _MAX_SEGMENT_STEPS, MAX_STEP_COUNT)
    while status == _SEGMENT_RUNNING and step < timeout_step:
        move_action = NOOP_ACTION if step < departure_step else _select_move_action(state, segment)
        action = move_action + JUMP_ACTION if step < release_step else move_action
        execute_action(buffers, _SAVED_FIELDS, step, action)
        step += 1
        status = _get_segment_status(
            state, segment, room_index, direction, move_action, step > departure_step
        )
    if not attempt:
        frame[RUN_END_STEP] = step
    return step, frame[TARGET_INDEX] + 1 if status == _SEGMENT_COMPLETE else FAILED


@jit_inline
def _compute_offset(state: Int32Array, segment: Int64Array) -> int:
    """Return the signed x distance from the body to the center of `segment`'s target column."""
    return segment[_COLUMN] * TILE_UNITS + TILE_UNITS // 2 - state[_X]


@jit_inline
def _select_move_action(state: Int32Array, segment: Int64Array) -> int:
    segment_type = segment[_SEGMENT_TYPE]
    target_y = segment[_ROW] * TILE_UNITS
    if segment_type == RIDE_LIFT or (segment_type == CLIMB and target_y == state[_Y]):
        return NOOP_ACTION
    if segment_type == CLIMB:
        return _UP_ACTION if target_y < state[_Y] else _DOWN_ACTION
    offset = _compute_offset(state, segment)
    must_stop = segment_type == STOP_AT or not state[_GROUNDED]
    if must_stop and should_coast(offset, predict_offset(offset, state[_VX])):
        return NOOP_ACTION
    return RIGHT_ACTION if offset > 0 else LEFT_ACTION


@jit_inline
def _get_segment_status(
    state: Int32Array,
    segment: Int64Array,
    start_room_index: int,
    direction: int,
    move_action: int,
    has_departed: bool,
) -> int:
    segment_type = segment[_SEGMENT_TYPE]
    offset = _compute_offset(state, segment)
    if state[_CAUSE]:
        return _SEGMENT_COMPLETE if state[_CAUSE] == CAUSE_WON else _SEGMENT_FAILED
    if state[_ROOM] != start_room_index:
        return _SEGMENT_COMPLETE if segment_type in (EXIT_ROOM, CLIMB) else _SEGMENT_FAILED
    if not (has_departed and state[_GROUNDED]):
        return _SEGMENT_RUNNING
    if state[_Y] == segment[_ROW] * TILE_UNITS and segment_type != EXIT_ROOM:
        has_stopped = abs(offset) < TILE_UNITS // 3 and abs(state[_VX]) < TILE_UNITS // 64
        if offset * direction < TILE_UNITS // 2 if segment_type == WALK else has_stopped:
            return _SEGMENT_COMPLETE
    is_stalled = state[_VX] == 0 or (segment_type == WALK and offset * direction < 0)
    is_walking = segment_type != CLIMB and segment_type != RIDE_LIFT and move_action != NOOP_ACTION
    return _SEGMENT_FAILED if is_stalled and is_walking else _SEGMENT_RUNNING


_search_route = make_backtracking_search(
    _run_next_attempt,
    _SAVED_FIELDS,
    cause_index=_CAUSE,
    first_target_index=0,
    max_stalled_attempts=_MAX_STALLED_ATTEMPTS,
)


@jit
def _solve_route(buffer_fields: tuple[Any, ...], route: Int64Array) -> int:
    return _search_route(VerifierBuffers(*buffer_fields), route, min(len(route), MAX_STEP_COUNT))
