"""The logic that both verifiers share: a one-env simulator and a backtracking search over it.

The search keeps one stack frame per route segment. A verifier supplies the function that runs a
frame's next attempt. A success pushes a frame, and a frame without remaining attempts is popped.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from platformer_env.compiler.jit import jit_inline
from platformer_env.compiler.kernel import launch_kernel
from platformer_env.level_data.layout import PARAMETER_MINIMA_OFFSET, ScenarioRecord
from platformer_env.level_data.packer import NO_OBSERVATION, PackedLevel
from platformer_env.level_data.store import MAX_TIME_LIMIT, LevelStore
from platformer_env.simulation.buffers import LEVEL_DATA, Command
from platformer_env.simulation.simulator import Simulator
from platformer_env.simulation.state import Cause, SimulationConfig
from platformer_env.world.actions import SIDE_VIEW_ACTIONS, Button
from platformer_env.world.level import SOLUTION_FRAMESKIP, SOLUTION_PHYSICS
from platformer_env.world.tiles import TILE_UNITS

Int32Array = NDArray[np.int32]
Int64Array = NDArray[np.int64]

MAX_STEP_COUNT = 4096
CAUSE_WON = int(Cause.WON)
# Adding `JUMP_ACTION` to one of the other three combines it with a jump.
NOOP_ACTION, LEFT_ACTION, RIGHT_ACTION, JUMP_ACTION = (
    SIDE_VIEW_ACTIONS.index(Button.RUN | button)
    for button in (Button(0), Button.LEFT, Button.RIGHT, Button.JUMP)
)
# The columns of a stack frame. The `RUN_` columns describe the end of the attempt without a jump.
START_STEP, TARGET_INDEX, ATTEMPT_COUNT, RUN_END_STEP, RUN_HIT_ENEMY = range(5)
# Attempt results other than the next target index. Only `FAILED` counts as a stalled attempt.
FAILED, SKIPPED, EXHAUSTED = -1, -2, -3
_RESET_COMMAND = int(Command.RESET)
_COASTING_TICKS = 4  # the coasting distance is approximately `vx` times this


class VerifierBuffers(NamedTuple):
    """The kernel, env state and search memory of a verifier."""

    kernel_handle: int
    state: Int32Array  # [field]
    entity_state: Int32Array  # [word]
    commands: Int32Array  # of length 1
    state_history: Int32Array  # [step, field or word], saved before each step
    actions: NDArray[np.uint8]  # [step]
    stack: Int64Array  # [depth, frame column]
    entity_word_count: int  # the number of words that the current level uses


# (buffers, route, frame) -> (end step, next target index or a negative result)
AttemptFunction = Callable[[VerifierBuffers, Int64Array, Int64Array], tuple[int, int]]


class Verifier:
    """A one-env simulator that solves successive levels by following their routes.

    It is not thread-safe. `solve_route` takes the fields of `VerifierBuffers` as a built-in tuple,
    on which Numba dispatches faster, and returns the solution length.
    """

    def __init__(
        self,
        config: SimulationConfig,
        actions: Sequence[int],
        max_entity_words: int,
        solve_route: Callable[[tuple[Any, ...], Int64Array], int],
    ) -> None:
        store = LevelStore(NO_OBSERVATION)
        store.entity_word_count = max_entity_words
        self._simulator = Simulator(store, config, actions, SOLUTION_FRAMESKIP, num_envs=1)
        parameters = SOLUTION_PHYSICS.dynamic_parameters
        store.records[0, PARAMETER_MINIMA_OFFSET:][: len(parameters)] = parameters
        self._scenario_record = store.records[0, : len(ScenarioRecord._fields)]
        self._solve_route = solve_route
        state = self._simulator.state
        history_shape = MAX_STEP_COUNT + 1, len(config.field_names) + max_entity_words
        self._buffers = VerifierBuffers(
            kernel_handle=self._simulator.bound_kernel.handle,
            state=state.blocks.reshape(-1),
            entity_state=state.entity_state.reshape(-1),
            commands=state.commands,
            state_history=np.zeros(history_shape, np.int32),
            actions=np.zeros(MAX_STEP_COUNT, np.uint8),
            stack=np.zeros((MAX_STEP_COUNT + 1, RUN_HIT_ENEMY + 1), np.int64),
            entity_word_count=max_entity_words,
        )

    def find_solution(self, packed_level: PackedLevel, route: Int64Array) -> bytes:
        """Return actions that follow `route` and win the level, or b"" if the search fails."""
        data, summary = packed_level
        self._simulator.bound_kernel.bind_buffer(LEVEL_DATA, np.frombuffer(data, np.uint8))
        self._scenario_record[:] = ScenarioRecord(
            0, summary.rooms_offset, *summary.start_position, MAX_TIME_LIMIT, -1, -1, 0, 0
        )
        buffers = self._buffers
        entity_word_count = min(summary.entity_word_count, buffers.entity_word_count)
        step_count = self._solve_route((*buffers[:-1], entity_word_count), route)
        return buffers.actions[:step_count].tobytes()


def make_backtracking_search(
    run_next_attempt: AttemptFunction,
    saved_fields: Int64Array,
    cause_index: int,
    first_target_index: int,
    max_stalled_attempts: int,
) -> Callable[[VerifierBuffers, Int64Array, int], int]:
    """Return a compiled function `(buffers, route, max_depth)` that returns a solution's length.

    That function returns 0 if it exhausts its attempts, reaches `max_depth`, or makes
    `max_stalled_attempts` attempts without reaching a new target.
    """

    @jit_inline
    def search_route(buffers: VerifierBuffers, route: Int64Array, max_depth: int) -> int:
        buffers.commands[0] = _RESET_COMMAND
        launch_kernel(buffers.kernel_handle, 0, 1)
        stack = buffers.stack
        stack[0, START_STEP] = stack[0, ATTEMPT_COUNT] = 0
        _save_state(buffers, saved_fields, stack[0, START_STEP])
        stack[0, TARGET_INDEX] = first_target_index
        depth = max_target_index = stalled_count = 0
        while 0 <= depth < max_depth and stalled_count < max_stalled_attempts:
            step, target_index = run_next_attempt(buffers, route, stack[depth])
            if target_index == EXHAUSTED:
                depth -= 1
            elif target_index == FAILED:
                stalled_count += 1
            elif target_index != SKIPPED:
                if buffers.state[cause_index] == CAUSE_WON:
                    return step if _verify_by_replay(buffers, cause_index, step) else 0
                stalled_count = 0 if target_index > max_target_index else stalled_count + 1
                max_target_index = max(max_target_index, target_index)
                depth += 1
                stack[depth, START_STEP] = step
                stack[depth, TARGET_INDEX] = target_index
                stack[depth, ATTEMPT_COUNT] = 0
        return 0

    return search_route


@jit_inline
def execute_action(
    buffers: VerifierBuffers, saved_fields: Int64Array, step: int, action: int
) -> None:
    """Record and simulate `action` at `step`, and save the resulting state at `step + 1`."""
    buffers.actions[step] = buffers.commands[0] = action
    launch_kernel(buffers.kernel_handle, 0, 1)
    _save_state(buffers, saved_fields, step + 1)


@jit_inline
def restore_state(buffers: VerifierBuffers, saved_fields: Int64Array, step: int) -> None:
    """Restore the entity state and the fields at the indices `saved_fields` from `step`."""
    for field_index in saved_fields:
        buffers.state[field_index] = buffers.state_history[step, field_index]
    field_count = len(buffers.state)
    for word_index in range(buffers.entity_word_count):
        buffers.entity_state[word_index] = buffers.state_history[step, field_count + word_index]


@jit_inline
def predict_offset(offset: int, vx: int) -> int:
    """Return the horizontal `offset` to a target that remains after the body coasts to a stop."""
    return offset - _COASTING_TICKS * vx


@jit_inline
def should_coast(offset: int, predicted_offset: int) -> bool:
    """Return whether coasting from `offset` to `predicted_offset` reaches or passes the target."""
    return abs(predicted_offset) < TILE_UNITS // 8 or predicted_offset * offset < 0


@jit_inline
def _save_state(buffers: VerifierBuffers, saved_fields: Int64Array, step: int) -> None:
    for field_index in saved_fields:
        buffers.state_history[step, field_index] = buffers.state[field_index]
    field_count = len(buffers.state)
    for word_index in range(buffers.entity_word_count):
        buffers.state_history[step, field_count + word_index] = buffers.entity_state[word_index]


@jit_inline
def _verify_by_replay(buffers: VerifierBuffers, cause_index: int, step_count: int) -> bool:
    """Return whether the first `step_count` actions win after a reset, without state restores."""
    buffers.commands[0] = _RESET_COMMAND
    launch_kernel(buffers.kernel_handle, 0, 1)
    for step in range(step_count):
        buffers.commands[0] = buffers.actions[step]
        launch_kernel(buffers.kernel_handle, 0, 1)
    return buffers.state[cause_index] == CAUSE_WON
