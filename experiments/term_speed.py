"""Measure the throughput of Hard-v1 with each example's terms, relative to that without terms.

Run it from the repository's root: `python -m experiments.term_speed`.
"""

import functools
from typing import Any

import gymnasium as gym
import numpy as np

from examples import exploration_bonus, ray_casts, safety_cost, wind
from platformer_env import Tile
from platformer_env.bench.cases import LEVEL_COUNT
from platformer_env.bench.stepping import create_warmup_snapshot
from platformer_env.bench.timing import (
    Benchmark,
    get_sequence_length,
    measure_throughput,
    run_action_sequence,
)

ENV_COUNT = 4096
ROUND_COUNT = 15
_SPIKE_COST = {"cost": lambda state: state.get_tile(1, 0) == Tile.SPIKES}
# The example's termination would end most episodes early, and so change the states that are timed.
_RARE_TERMINATION = {"too_slow": lambda state: state.tick > 6000 * state.x}
_SAFETY_TERMS = safety_cost.TERMS | {"termination_terms": _RARE_TERMINATION}
OPTIONS_BY_LABEL: dict[str, dict[str, Any]] = {
    "no terms": {},
    "a reward, a termination and a tile cost": _SAFETY_TERMS | {"info_terms": _SPIKE_COST},
    "the same with the nearest enemy in the cost": _SAFETY_TERMS,
    "exploration bonus": exploration_bonus.TERMS,
    "16 rays": {"observation_terms": {"rays": ray_casts.TERMS["observation_terms"]["rays"]}},
    "wind": wind.TERMS | {"term_params": {"wind": 0.001}},
    "log_builtin_rewards": {"log_builtin_rewards": True},
}


def make_benchmark(options: dict[str, Any]) -> Benchmark:
    """Return a benchmark of random actions in a vector env that is created with `options`.

    The envs start from a warmup snapshot, which is the same for all `options`.
    """
    envs: Any = gym.make_vec("Platformer/Hard-v1", ENV_COUNT, num_levels=LEVEL_COUNT, **options)
    shape = get_sequence_length(ENV_COUNT), ENV_COUNT
    actions = list(np.random.default_rng(0).integers(envs.single_action_space.n, size=shape))
    envs.set_state(create_warmup_snapshot("hard", 4, "random", LEVEL_COUNT))
    restore_state = functools.partial(envs.set_state, envs.get_state())
    return Benchmark(lambda: run_action_sequence(envs, actions), np.size(actions), restore_state)


if __name__ == "__main__":
    benchmarks = list(map(make_benchmark, OPTIONS_BY_LABEL.values()))
    rates = np.array([measure_throughput(benchmarks, seconds=0) for _ in range(ROUND_COUNT)])
    shares = np.median(rates / rates[:, :1], axis=0)
    for label, rate, share in zip(OPTIONS_BY_LABEL, np.median(rates, axis=0), shares, strict=True):
        print(f"{label:45} {rate / 1e6:5.1f}M steps/s  {share:.2f}")
