"""Throughput measurement that tolerates noise by interleaving benchmarks and taking medians."""

import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

_MIN_ROUND_COUNT = 2
_MAX_ROUND_COUNT = 7


class Benchmark(NamedTuple):
    """A timed `workload` of `step_count` steps, and an untimed `setup` that precedes each call."""

    workload: Callable[[], object]
    step_count: int = 1
    setup: Callable[[], object] = lambda: None


def measure_throughput(benchmarks: Sequence[Benchmark], seconds: float) -> list[float]:
    """Return each benchmark's median steps per second, measured for about `seconds` each."""
    for benchmark in benchmarks:  # a warm-up call excludes compilation and cold caches
        _measure_round(benchmark, 0)
    rounds: list[list[float]] = []
    # The deadline limits the round count if one call of a workload exceeds a round's duration.
    deadline = time.perf_counter() + 2 * seconds * len(benchmarks)
    round_seconds = seconds / _MAX_ROUND_COUNT
    while len(rounds) < _MAX_ROUND_COUNT:
        if len(rounds) >= _MIN_ROUND_COUNT and time.perf_counter() >= deadline:
            break
        rounds.append([_measure_round(benchmark, round_seconds) for benchmark in benchmarks])
    return [statistics.median(rates) for rates in zip(*rounds, strict=True)]


def _measure_round(benchmark: Benchmark, seconds: float) -> float:
    """Call `benchmark.workload` for `seconds`, at least once, and return its steps per second."""
    elapsed_seconds = 0.0
    step_count = 0
    deadline = time.perf_counter() + seconds
    while not step_count or time.perf_counter() < deadline:
        benchmark.setup()
        start_time = time.perf_counter()
        benchmark.workload()
        elapsed_seconds += time.perf_counter() - start_time
        step_count += benchmark.step_count
    return step_count / elapsed_seconds


def run_action_sequence(env: Any, action_sequence: Sequence[Any]) -> Any:
    """Step the vector env `env` through `action_sequence`, and return the last result.

    Each result stays referenced until the next step returns, as in a training loop.
    """
    result = None
    for actions in action_sequence:
        result = env.step(actions)
    return result


def run_single_env_sequence(env: Any, action_sequence: Sequence[Any]) -> None:
    """Step the single env `env` through `action_sequence`, and reset it after each episode."""
    for action in action_sequence:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()


def get_sequence_length(num_envs: int) -> int:
    """Return the number of batch steps, from 3 to 2,000, that gives about 500,000 env steps."""
    return min(max(500_000 // num_envs, 3), 2000)
