"""A simulation kernel without observations or rewards, for search and level verification."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from platformer_env.compiler.kernel import BoundKernel, Kernel
from platformer_env.compiler.language import Varying, varying_range, when
from platformer_env.compiler.memory import Buffer
from platformer_env.level_data.store import LevelStore
from platformer_env.simulation import buffers, episode, termination, tick
from platformer_env.simulation.batch_state import MIN_LANE_COUNT, BatchState
from platformer_env.simulation.buffers import Command
from platformer_env.simulation.state import Cause, EnvState, SimulationConfig
from platformer_env.simulation.term_runtime.evaluator import TermEvaluator
from platformer_env.world import shapes
from platformer_env.world.physics import Physics


def simulate_step(config: SimulationConfig) -> None:
    """Execute each env's action or `Command` from `COMMANDS`."""
    state = EnvState(config)
    command = buffers.COMMANDS.per_env
    with when(command == Command.RESET):
        episode.reset_episode(state)
    with when(command == Command.REFRESH):
        episode.restore_derived_fields(state)
    with when(command >= 0):
        if not config.terms:
            _simulate_action(state, command)
            return
        for _ in varying_range(buffers.REPEAT_COUNT[0]):
            with when(state.cause == Cause.NONE):
                _simulate_action(state, command)


def _simulate_action(state: EnvState, action: Varying) -> None:
    """Simulate one step. Reward terms run only for their writes to variables and arrays."""
    evaluator = TermEvaluator.start_step(state, buffers.ACTION_CODES[action])
    tick.apply_action(state, action, evaluator)
    termination.apply_termination_terms(evaluator)
    for named in evaluator.terms.select_kind("reward"):
        evaluator.evaluate_term(named)


class Simulator:
    """A `BatchState` that is bound to the `simulate_step` kernel.

    Write `state.commands`, and then call `bound_kernel()` or, in compiled code, `launch_kernel`
    with `bound_kernel.handle`. A reset starts the scenario whose index is the env's `pool_start`.
    The store's arrays are bound once, so create a new simulator after the store reallocates them.
    """

    def __init__(
        self,
        store: LevelStore,
        config: SimulationConfig,
        action_buttons: Sequence[int],
        frameskip: int,
        num_envs: int,
        repeat_count: int = 1,
    ) -> None:
        """Each command repeats its action for `repeat_count` steps of `frameskip` ticks."""
        if not config.terms:  # repeated steps then equal one step with a larger `frameskip`
            frameskip *= repeat_count
        self.state = BatchState(num_envs, MIN_LANE_COUNT, config.terms)
        kernel = Kernel(simulate_step, config, self.state.lane_count, len(config.field_names))
        arrays = build_simulation_buffers(self.state, store, config, action_buttons, frameskip)
        arrays[buffers.REPEAT_COUNT] = np.array([repeat_count], np.int32)
        self.action_codes = arrays[buffers.ACTION_CODES]
        self.bound_kernel = BoundKernel(kernel, arrays)

    def broadcast_command(self, command: int) -> None:
        """Execute `command`, an action index or a `Command`, in every env."""
        self.state.commands[: self.state.num_envs] = np.int32(command)
        self.bound_kernel()


def build_simulation_buffers(
    batch_state: BatchState,
    store: LevelStore,
    config: SimulationConfig,
    action_buttons: Sequence[int],
    frameskip: int,
    repeat_action_probability: float = 0,
) -> dict[Buffer, NDArray[Any]]:
    """Resize `batch_state` for `config`, and return the arrays that every simulation kernel reads.

    `action_buttons` has one button mask per action index.
    """
    batch_state.resize_storage(config.field_names, store.entity_word_count)
    physics = config.physics
    settings = buffers.StepSettings(
        frameskip=frameskip,
        sticky_threshold=round(repeat_action_probability * buffers.STICKY_PROBABILITY_ONE),
        entity_word_count=batch_state.entity_state.shape[1],
        sprite_capacity=store.max_visible_count + 1,
    )
    enemy_size = round(physics.enemy_size)
    return {
        buffers.STATE: batch_state.blocks,
        buffers.ENTITY_STATE: batch_state.entity_state,
        buffers.TERM_STATE: batch_state.term_state,
        buffers.TERM_PARAMETERS: batch_state.term_parameters,
        buffers.COMMANDS: batch_state.commands,
        buffers.LEVEL_DATA: store.data,
        buffers.SCENARIOS: store.records,
        buffers.SCENARIO_POOL: store.pool,
        buffers.STEP_SETTINGS: np.array(settings, np.int32),
        buffers.ACTION_BUTTONS: np.array(action_buttons, np.int32),
        buffers.ACTION_CODES: np.arange(len(action_buttons), dtype=np.int32),
        buffers.WALL_OVERLAPS: _build_overlap_table(physics, "box", physics.tile_size),
        buffers.EXIT_OVERLAPS: _build_overlap_table(physics, physics.exit_shape, physics.tile_size),
        buffers.ENEMY_OVERLAPS: _build_overlap_table(physics, physics.enemy_shape, enemy_size),
    }


@functools.lru_cache(64)
def _build_overlap_table(physics: Physics, shape: str, size: int) -> NDArray[np.uint8]:
    body_mask = shapes.build_shape_mask(
        physics.body_shape, round(physics.body_width), round(physics.body_height)
    )
    table = shapes.compute_overlap_table(body_mask, shapes.build_shape_mask(shape, size, size))
    return np.pad(table.reshape(-1).view(np.uint8), (0, 3))  # each load reads four bytes
