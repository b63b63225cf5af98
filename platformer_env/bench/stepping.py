"""Benchmark cases, which replay recorded actions through an env from a warmed-up snapshot."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from platformer_env.adapters.registration import make_sb3
from platformer_env.batch import CpuBatch, Snapshot
from platformer_env.bench import baselines
from platformer_env.bench.timing import (
    Benchmark,
    get_sequence_length,
    measure_throughput,
    run_action_sequence,
    run_single_env_sequence,
)
from platformer_env.catalog import resolve_target
from platformer_env.helpers.errors import import_optional
from platformer_env.planner import solve
from platformer_env.world.level import SOLUTION_FRAMESKIP, Level

_WARMUP_ENV_COUNT = 4096
_WARMUP_STEP_COUNT = 600
_RESET_GROUP_COUNT = 251  # group i is reset at warm-up step i
_SLOW_CASE_FACTOR = 10  # shortens the action sequence for pixels and SB3, whose steps are slower
_JSON_KEYS_BY_FIELD = {
    "target": "game",
    "num_envs": "envs",
    "policy": "play",
    "num_threads": "threads",
    "baseline": "peer",
}


@dataclass(frozen=True)
class BenchmarkCase:
    """The env configuration, interface, policy and baseline of one throughput measurement."""

    target: str  # an env name or a level path
    num_envs: int
    interface: str = "vector"  # or "single", "sb3" or, on a GPU, "graph"
    obs_type: str = "features"
    frameskip: int = 4
    policy: str = "random"  # or "competent", which replays each level's solution
    num_levels: int = 0
    num_threads: int = 1
    baseline: str = baselines.CARTPOLE
    device: str = "cpu"

    def get_env_options(self) -> tuple[str, dict[str, Any]]:
        """Return the env id and the keyword arguments for `gym.make`."""
        env_id, options = resolve_target(self.target)
        overrides = {"obs_type": self.obs_type, "frameskip": self.frameskip}
        return env_id, options | overrides | {"num_levels": self.num_levels}

    def to_json(self) -> dict[str, Any]:
        """Return the dataclass fields as a dict, with the key names of speed.json."""
        return {_JSON_KEYS_BY_FIELD.get(name, name): value for name, value in vars(self).items()}


def measure_case(case: BenchmarkCase, seconds: float) -> dict[str, Any]:
    """Return the fields and steps per second of `case`, and its baseline's rate if installed."""
    benchmarks = [make_benchmark(case)]
    if baselines.is_installed(case.baseline):
        is_single_env = case.interface == "single"
        benchmarks.append(
            baselines.make_baseline_benchmark(
                case.baseline, case.num_envs, is_single_env, case.device, *case.get_env_options()
            )
        )
    rate, *baseline_rates = measure_throughput(benchmarks, seconds)
    result = case.to_json() | {"steps_per_second": rate}
    if baseline_rates:
        result |= {"peer_steps_per_second": baseline_rates[0], "ratio": rate / baseline_rates[0]}
    return result


def make_benchmark(case: BenchmarkCase) -> Benchmark:
    """Create and warm up the env of `case`, and return a benchmark that steps it."""
    env = _make_env(case)
    snapshot = create_warmup_snapshot(case.target, case.frameskip, case.policy, case.num_levels)
    initial_state = snapshot.select_envs(np.arange(case.num_envs) % len(snapshot))
    env.unwrapped.set_state(initial_state)
    if case.device != "cpu":
        gpu_module = import_optional("platformer_env.bench.gpu", "gpu")
        return gpu_module.make_gpu_benchmark(env, use_cuda_graph=case.interface == "graph")
    benchmark = _record_benchmark(env, case)
    if not (env.unwrapped.batch.config.level or case.num_levels):
        # With unlimited levels, restoring the state would replace generation with cache hits.
        return benchmark
    return benchmark._replace(setup=lambda: env.unwrapped.set_state(initial_state))


def _make_env(case: BenchmarkCase) -> Any:
    env_id, options = case.get_env_options()
    if case.interface == "single":
        return gym.make(env_id, **options)
    if case.interface == "sb3":
        return make_sb3(env_id, case.num_envs, num_threads=case.num_threads, **options)
    return gym.make_vec(
        env_id, case.num_envs, num_threads=case.num_threads, device=case.device, **options
    )


def _record_benchmark(env: Any, case: BenchmarkCase) -> Benchmark:
    """Run `case.policy` in `env`, and return a benchmark that replays the recorded actions."""
    is_single_env = case.interface == "single"
    run_sequence = run_single_env_sequence if is_single_env else run_action_sequence
    is_slow = case.obs_type == "pixels" or case.interface == "sb3"
    length = get_sequence_length(case.num_envs * (_SLOW_CASE_FACTOR if is_slow else 1))
    policy = _make_policy(env.unwrapped.batch, case.policy)
    action_sequence = []
    for _ in range(length):
        action_sequence.append(policy().item() if is_single_env else policy())
        run_sequence(env, action_sequence[-1:])
    return Benchmark(lambda: run_sequence(env, action_sequence), length * case.num_envs)


@functools.lru_cache(2)
def create_warmup_snapshot(
    target: str, frameskip: int, policy_name: str, num_levels: int
) -> Snapshot:
    """Return a snapshot of envs of `target` that are at different steps of their episodes.

    Identical env states would exclude the cost of branch divergence from the measurement.
    """
    case = BenchmarkCase(target, _WARMUP_ENV_COUNT, frameskip=frameskip, num_levels=num_levels)
    env_id, options = case.get_env_options()
    envs: Any = gym.make_vec(env_id, case.num_envs, **options)
    envs.reset(seed=0)
    policy = _make_policy(envs.batch, policy_name)
    reset_steps = np.arange(case.num_envs) % _RESET_GROUP_COUNT
    for step_index in range(_WARMUP_STEP_COUNT):
        envs.step(policy())
        if (reset_mask := reset_steps == step_index).any():
            envs.reset(options={"reset_mask": reset_mask})
    return envs.get_state()


def _make_policy(batch: CpuBatch, policy_name: str) -> Callable[[], Any]:
    if policy_name == "random":
        rng = np.random.default_rng(0)
        return functools.partial(rng.integers, len(batch.buttons_by_code), size=batch.num_envs)
    solution_table = np.zeros((0, 0), np.int64)

    def get_solution_actions() -> Any:
        nonlocal solution_table
        scenario_indices = batch.state[batch.all_env_indices, "scenario_index"]
        step_indices = batch.state[batch.all_env_indices, "tick"] // SOLUTION_FRAMESKIP
        if scenario_indices.max() >= len(solution_table):
            solution_table = _build_solution_table(batch)
        last_step_index = solution_table.shape[1] - 1
        return solution_table[scenario_indices, np.minimum(step_indices, last_step_index)]

    return get_solution_actions


def _build_solution_table(batch: CpuBatch) -> NDArray[np.int64]:
    """Return the solution actions, indexed by `[scenario_index, step_index]` and zero-padded."""
    scenarios = batch.store.scenarios
    solutions = {index: _find_solution(scenario.level) for index, scenario in scenarios.items()}
    table = np.zeros((max(solutions) + 1, max(map(len, solutions.values())) + 1), np.int64)
    for scenario_index, actions in solutions.items():
        table[scenario_index, : len(actions)] = list(actions)
    return table


def _find_solution(level: Level) -> bytes:
    return level.solution or bytes(solve(level).actions)
