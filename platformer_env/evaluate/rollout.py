"""The `evaluate` function, which selects levels and runs their episodes in batches."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from platformer_env.batch import CpuBatch, EnvConfig
from platformer_env.catalog import get_registration
from platformer_env.evaluate import conditions
from platformer_env.evaluate.policies import (
    UNIFORM_SAMPLE_COUNT,
    Policy,
    PolicyRunner,
    TrainedPolicy,
)
from platformer_env.evaluate.results import Episode, Evaluation
from platformer_env.helpers.validation import validate_int
from platformer_env.parameter_log import ParameterLog
from platformer_env.planner import solve
from platformer_env.simulation.milestones import count_milestones
from platformer_env.simulation.state import Cause
from platformer_env.stored_terms import get_terms
from platformer_env.world.level import Level

GENERATED_EPISODE_COUNT = 1000
_FIXED_EPISODE_COUNT = 200
_MAX_EPISODE_COUNT = 1_000_000
_SAMPLE_BLOCK_STEPS = 64  # steps of uniform samples generated per RNG call


def evaluate(
    policy: Policy,
    game: str,
    episodes: int | None = None,
    *,
    seed: int = 0,
    num_envs: int = 256,
    against_planner: bool = True,
    **options: Any,
) -> Evaluation:
    """Run episodes with `policy`, and return their results.

    Generated levels are played in order from the start of the test split, unless `split` names
    another. If there are fewer levels than episodes, the levels repeat in order.

    Args:
        policy: An agent; a function from a batch of observations to a batch of actions; or a
            Stable-Baselines3 model, or a function with the signature of its `predict`, which is
            also given `state` and `episode_start`. Row i is env i on every call. An env whose
            episode has ended keeps its last observation, and its action is ignored, until all
            envs start their next episodes together.
        game: An env id or a short name.
        episodes: The number of episodes, up to 1,000,000. The default is 200 for fixed levels,
            and one per level, up to 1,000, for generated ones.
        seed: The seed of the episodes, and of an agent's sampled actions.
        num_envs: The maximum number of rows in a batch.
        against_planner: Whether to run the planner on each won level, to compare the durations.
        **options: The options of `gym.make`. A trained agent needs the observation terms of its
            training. If it was trained with acceleration or termination terms, those options must
            be passed too; they may contain other terms, or `{}`.

    Returns:
        The episodes, with their statistics.

    Raises:
        ValueError: An argument is invalid, or a level needs an action that a trained agent lacks.
        TermError: A trained agent needs a term that is missing or differs.
    """
    env_id = get_registration(game).env_id
    config = EnvConfig.from_kwargs(env_id, **options)
    options = options | get_terms(config)  # so that replays use this trace of each function
    if not config.level:
        options = options | {"split": options.get("split") or "test"}
        config = EnvConfig.from_kwargs(env_id, **options)
    _check_config(config, options, policy)
    levels = _select_levels(config, episodes)
    seed_sequence = np.random.SeedSequence(validate_int("seed", seed, 0, 2**63 - 1))
    seeds = seed_sequence.generate_state(len(levels)).tolist()
    batch_size = min(validate_int("num_envs", num_envs, 1, 2**16), len(levels))
    runner = _EpisodeRunner(CpuBatch(config, batch_size), policy, against_planner)
    results: list[Episode] = []
    for start in range(0, len(levels), batch_size):
        end = start + batch_size
        results += runner.run_episodes(seeds[start:end], levels[start:end])
    if not isinstance(policy, TrainedPolicy):
        return Evaluation(env_id, options, results, config)
    training_config = policy.training_config
    training_level_count = conditions.count_training_levels(training_config, config, len(results))
    return Evaluation(
        env_id,
        options,
        results,
        config,
        training_config,
        training_level_count,
        policy.omitted_terms,
    )


def _check_config(config: EnvConfig, options: dict[str, Any], policy: Policy) -> None:
    if len(config.physics) > 1:
        raise ValueError("physics must be the same for every episode, or a PhysicsRange")
    if config.level_sampler:
        raise ValueError("evaluate plays levels in order; pass level=[...], not level_sampler")
    if isinstance(policy, TrainedPolicy):
        conditions.check_observation_terms(policy.training_config, config)
        conditions.check_dynamics_terms(policy.training_config, options)
        policy.check_actions(config)


def _select_levels(config: EnvConfig, episode_count: int | None) -> list[Level | int]:
    """Return the level of each episode, cycling through the levels of `config` in order."""
    levels = config.level or config.level_numbers
    if episode_count is None:
        episode_count = (
            _FIXED_EPISODE_COUNT if config.level else min(GENERATED_EPISODE_COUNT, len(levels))
        )
    episode_count = validate_int("episodes", episode_count, 1, _MAX_EPISODE_COUNT)
    return [levels[index % len(levels)] for index in range(episode_count)]


class _Trajectories(NamedTuple):
    actions: NDArray[np.int8]  # indexed by [step, env]
    step_counts: NDArray[np.int64]
    returns: NDArray[np.float64]
    terminations: dict[str, NDArray[np.bool_]]  # by term name, the value in each env's last step
    parameter_log: ParameterLog


class _EpisodeRunner:
    """A runner of up to `batch.num_envs` episodes in parallel, each to completion."""

    def __init__(self, batch: CpuBatch, policy: Policy, compare_with_planner: bool) -> None:
        self._batch = batch
        self._compare_with_planner = compare_with_planner
        self._policy_runner = PolicyRunner(policy, batch)
        self._planner_ticks_by_level: dict[Level | int, int | None] = {}
        self._has_random_terms = batch.config.terms.select_dynamics().has_operation("random_bits")

    def run_episodes(self, seeds: list[int], levels: list[Level | int]) -> Iterator[Episode]:
        """Yield one episode for each pair of `seeds` and `levels`."""
        batch = self._batch
        padding_count = batch.num_envs - len(seeds)
        padded_seeds = [*seeds, *seeds[:1] * padding_count]
        padded_levels = [*levels, *levels[:1] * padding_count]
        observations = batch.reset(padded_seeds, padded_levels).get_observations()
        trajectories = self._collect_trajectories(observations, seeds)
        causes = batch.state[batch.all_env_indices, "cause"].tolist()
        tick_counts = batch.state[batch.all_env_indices, "tick"].tolist()
        milestone_counts = self._count_milestones()
        batch.reset(padded_seeds, padded_levels)  # the planner solves from the initial state
        for env_index, (seed, level) in enumerate(zip(seeds, levels, strict=True)):
            cause = Cause(causes[env_index])
            step_count = trajectories.step_counts.item(env_index)
            term_params = trajectories.parameter_log.get_initial_values(env_index)
            changes = trajectories.parameter_log.get_changes(env_index, step_count)
            batch.set_term_params(term_params or {}, [env_index])  # undoes the policy's changes
            # The planner keeps the parameters constant.
            needs_plan = self._compare_with_planner and cause is Cause.WON and not changes
            yield Episode(
                seed=seed,
                level=level,
                actions=trajectories.actions[:step_count, env_index].copy(),
                cause=cause,
                tick_count=tick_counts[env_index],
                episode_return=trajectories.returns.item(env_index),
                planner_ticks=self._get_planner_ticks(env_index, level) if needs_plan else None,
                milestone_count=milestone_counts[env_index],
                terminations=tuple(
                    name for name, values in trajectories.terminations.items() if values[env_index]
                ),
                term_params=term_params,
                term_param_changes=changes,
            )

    def _count_milestones(self) -> list[Any]:
        if not self._batch.config.has_milestones:
            return [None] * self._batch.num_envs
        state = self._batch.state
        env_indices = self._batch.all_env_indices
        counts = count_milestones(lambda name: state[env_indices, name])
        is_success = state[env_indices, "cause"] == Cause.WON
        return (sum(counts) + is_success).tolist()

    def _collect_trajectories(self, observations: Any, seeds: list[int]) -> _Trajectories:
        """Step the first `len(seeds)` envs from `observations` until their episodes end."""
        batch = self._batch
        rngs = [np.random.default_rng(seed) for seed in seeds]
        active_indices = np.arange(len(seeds))
        step_counts = np.zeros(len(seeds), np.int64)
        returns = np.zeros(len(seeds))
        uniform_samples = np.empty((len(seeds), _SAMPLE_BLOCK_STEPS, UNIFORM_SAMPLE_COUNT))
        action_history: list[NDArray[np.int8]] = []
        term_names = batch.config.termination_terms or ()
        terminations = {name: np.zeros(len(seeds), bool) for name in term_names}
        parameter_log = ParameterLog(batch)
        while len(active_indices):
            block_offset = len(action_history) % _SAMPLE_BLOCK_STEPS
            if block_offset == 0:
                for env_index in active_indices:
                    rngs[env_index].random(out=uniform_samples[env_index])
            active_actions = self._policy_runner.get_actions(
                observations,
                active_indices,
                uniform_samples[active_indices, block_offset],
                is_first_step=not action_history,
            )
            actions = np.zeros((batch.num_envs, *active_actions.shape[1:]), active_actions.dtype)
            actions[active_indices] = active_actions
            parameter_log.record_step(len(action_history))
            outputs = batch.step(actions)
            for name, values in terminations.items():
                values[active_indices] = outputs.info[f"termination/{name}"][active_indices]
            action_history.append(actions.astype(np.int8))
            step_counts[active_indices] += 1
            returns[active_indices] += outputs.rewards[active_indices]
            observations = outputs.get_observations()
            active_indices = active_indices[batch.state[active_indices, "cause"] == 0]
        return _Trajectories(
            np.array(action_history), step_counts, returns, terminations, parameter_log
        )

    def _get_planner_ticks(self, env_index: int, level: Level | int) -> int | None:
        """Return the tick count of the planner's solution in env `env_index`, or None if unsolved.

        The result is cached by `level`, unless the physics or the dynamics terms are random.
        """
        is_random = self._batch.store.has_randomized_physics or self._has_random_terms
        if level not in self._planner_ticks_by_level or is_random:
            self._planner_ticks_by_level[level] = solve(self._batch, slot=env_index).ticks or None
        return self._planner_ticks_by_level[level]
