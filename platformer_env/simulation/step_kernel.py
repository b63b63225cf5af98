"""The kernel that steps, resets and observes a batch, and its output buffers."""

from typing import NamedTuple

from platformer_env.compiler.language import (
    Variable,
    Varying,
    count_active_lanes,
    when,
    when_scalarized,
    where,
)
from platformer_env.simulation import episode, termination, tick
from platformer_env.simulation.buffers import COMMANDS, LEVEL_DATA, Command, declare_buffer
from platformer_env.simulation.milestones import count_milestones
from platformer_env.simulation.observations.config import ObservationConfig
from platformer_env.simulation.observations.writer import get_visible_byte_range, write_observations
from platformer_env.simulation.reward_terms import BUILTIN_PREFIX, get_builtin_reward_terms
from platformer_env.simulation.state import Cause, EnvState, SimulationConfig
from platformer_env.simulation.term_runtime.evaluator import TermEvaluator
from platformer_env.simulation.term_runtime.outputs import get_term_outputs, write_read_only_terms
from platformer_env.simulation.term_runtime.prefetch import prefetch_term_inputs
from platformer_env.world.tiles import TILE_UNITS

# Each output buffer has shape `[num_envs]`.
REWARDS = declare_buffer("float32")
TERMINATED = declare_buffer("bool")
TRUNCATED = declare_buffer("bool")
INFO_MASK = declare_buffer("bool")
INFO_BUFFERS = {
    "x": declare_buffer("float64"),
    "y": declare_buffer("float64"),
    "is_success": declare_buffer("bool"),
    "coins": declare_buffer("int32"),
    "stomps": declare_buffer("int32"),
    "cause": declare_buffer("int32"),
    "level": declare_buffer("int32"),
    "solution_length": declare_buffer("int32"),
}
# The additional `info` keys under `tracks_milestones`, in the order of `MilestoneCounts`.
MILESTONE_BUFFERS = {key: declare_buffer("int32") for key in ("keys", "locks", "rooms")}
LEVEL_INDEX = declare_buffer("int32")  # the additional `info` key under `tracks_level_index`


class KernelConfig(NamedTuple):
    """The compile-time parameters of the step kernel."""

    simulation_config: SimulationConfig
    observation_configs: tuple[ObservationConfig, ...]
    autoreset: bool  # whether the step after the end of an episode resets the env
    use_streaming_stores: bool  # for the observations; see `Buffer.stream_rows`
    use_prefetch: bool


def step_envs(config: KernelConfig) -> None:
    """Execute each env's action or `Command` from `COMMANDS`."""
    execute_command(config, COMMANDS.per_env)


def execute_command(config: KernelConfig, command: Varying) -> None:
    """Execute `command`, an action index or a `Command`, and write the observation and `info`.

    Adds the number of envs whose episode has ended to the kernel's return value.
    """
    state = EnvState(config.simulation_config)
    with when(command != Command.SKIP):
        is_action = command >= 0
        was_done = state.cause != Cause.NONE
        with when_scalarized(
            (command == Command.RESET) | (is_action & was_done & config.autoreset)
        ):
            episode.reset_episode(state)
        with when(command == Command.REFRESH):
            episode.restore_derived_fields(state)
        if config.use_prefetch:  # the observed cells are nearly the same after the step
            LEVEL_DATA.prefetch(*get_visible_byte_range(state, config.observation_configs[0]))
        _clear_transition_info(state)
        if config.use_prefetch:
            prefetch_term_inputs(state, command)
        with when(is_action, branchless=True):
            _execute_action(state, command, was_done)
        write_observations(state, config.observation_configs, config.use_streaming_stores)
        write_read_only_terms(state)
        _write_info(state)
        with when(state.cause != Cause.NONE, branchless=True):
            count_active_lanes()


def _execute_action(state: EnvState, action: Varying, was_done: Varying) -> None:
    """Apply `action` unless `was_done`, and write the reward and the done flags."""
    reward = Variable(0.0)
    with when(~was_done):
        evaluator = TermEvaluator.start_step(state, action)
        evaluator.save_history()
        tick.apply_action(state, action, evaluator)
        for named, is_done in termination.apply_termination_terms(evaluator).items():
            get_term_outputs(evaluator.terms)[named].buffer.per_env = is_done
        reward.value = _sum_reward_terms(evaluator)
    REWARDS.per_env = reward.value
    TRUNCATED.per_env = state.cause == Cause.TIME_LIMIT
    TERMINATED.per_env = (state.cause != Cause.NONE) & (state.cause != Cause.TIME_LIMIT)


def _sum_reward_terms(evaluator: TermEvaluator) -> Varying:
    """Return the step's reward, and write each component that `info` reports."""
    outputs = get_term_outputs(evaluator.terms)
    builtin_terms = get_builtin_reward_terms(evaluator.state.config.tracks_milestones)
    components = []
    for named in dict.fromkeys([*builtin_terms, *evaluator.terms.select_kind("reward")]):
        (value,) = evaluator.evaluate_term(named)
        if named in outputs:
            outputs[named].buffer.per_env = value
        is_builtin = named.name.startswith(BUILTIN_PREFIX)
        components.append(value if is_builtin else where(value == value, value, 0.0))  # NaN to 0
    return sum(components[1:], components[0])


def _clear_transition_info(state: EnvState) -> None:
    """Zero the reward and termination terms' outputs, for the envs that simulate no tick."""
    terms = state.config.terms
    for named in terms.select_kind("termination", "reward"):
        get_term_outputs(terms)[named].buffer.per_env = False


def _write_info(state: EnvState) -> None:
    INFO_BUFFERS["x"].write_per_env(state.x, 1 / TILE_UNITS)
    INFO_BUFFERS["y"].write_per_env(state.y, 1 / TILE_UNITS)
    INFO_BUFFERS["is_success"].per_env = state.cause == Cause.WON
    INFO_MASK.per_env = True
    _write_info_values(coins=state.coins, stomps=state.stomp_count, cause=state.cause)
    _write_info_values(level=state.level_number, solution_length=state.solution_length)
    if state.config.tracks_milestones:
        counts = count_milestones(state.get_field)
        for buffer, count in zip(MILESTONE_BUFFERS.values(), counts, strict=True):
            buffer.per_env = count
    if state.config.tracks_level_index:
        LEVEL_INDEX.per_env = state.level_ordinal - 1


def _write_info_values(**values: Varying) -> None:
    for key, value in values.items():
        INFO_BUFFERS[key].per_env = value
