"""Tests that memory use is bounded and that packing work is linear in the level size."""

import os
import subprocess
import sys

import gymnasium as gym
import pytest
from scenes import parse_level

import platformer_env as pe

RUNNER_PHYSICS = pe.Physics.profile("runner")


@pytest.mark.parametrize(
    "sample_changes",
    [
        lambda rng: {"physics": RUNNER_PHYSICS.replace(gravity=rng.uniform(0.99, 1.01))},
        lambda rng: {"number": rng.integers(10**9)},
    ],
)
def test_sampled_level_variants_are_evicted(monkeypatch, sample_changes):
    monkeypatch.setattr("platformer_env.batch.level_cache._EVICTION_SLACK_BYTES", 100_000)
    level = parse_level("P.o<^GD\n##=S###")
    options = {"level_sampler": lambda rng: level.replace(**sample_changes(rng)), "time_limit": 4}
    envs = gym.make_vec("Platformer/Easy-v1", 8, level=level, **options)
    envs.reset(seed=0)
    for _ in range(200):
        envs.step([0] * 8)
    assert len(envs.batch.store.scenarios) < 100


@pytest.mark.parametrize(("bytes_per_env", "retains_all_levels"), [(1, False), (2 << 20, True)])
def test_unpooled_level_cache_capacity_scales_with_bytes_per_env(
    monkeypatch, bytes_per_env, retains_all_levels
):
    overrides = {
        "level_selector._MAX_POOL_SIZE": 1,
        "level_cache._EVICTION_SLACK_BYTES": 1,
        "level_cache._MIN_RETAINED_BYTES": 1,
        "level_cache._RETAINED_BYTES_PER_ENV": bytes_per_env,
    }
    for name, value in overrides.items():
        monkeypatch.setattr(f"platformer_env.batch.{name}", value)
    envs = gym.make_vec("Platformer/Easy-v1", 8, num_levels=60, time_limit=4)
    envs.reset(seed=0)
    for _ in range(200):
        envs.step([0] * 8)
    assert (len(envs.batch.store.scenarios) == 60) == retains_all_levels


COUNT_RELAXATIONS_SCRIPT = """
import numpy as np
import platformer_env as pe
from platformer_env.level_data import distance_search
from platformer_env.level_data.packer import NO_OBSERVATION, pack_level

relax_takeoffs = distance_search._relax_takeoffs
calls = []
distance_search._relax_takeoffs = lambda *args: calls.append(relax_takeoffs(*args))
for height in (50, 200):
    tiles = np.zeros((height, 8), np.uint8)
    tiles[-1] = pe.Tile.SOLID
    tiles[-2, -1] = pe.Tile.EXIT
    tiles[-4:2:-3, 2:5] = pe.Tile.ONE_WAY
    level = pe.Level.from_array(tiles, (0, height - 2))
    pack_level(level, pe.Physics.profile("runner"), NO_OBSERVATION)
    print(len(calls))
    calls.clear()
"""


def test_distance_search_is_linear_in_height_with_aligned_platforms():
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    command = [sys.executable, "-c", COUNT_RELAXATIONS_SCRIPT]
    output = subprocess.check_output(command, env=environment)
    short_level_calls, tall_level_calls = map(int, output.split())
    assert tall_level_calls < 6 * short_level_calls  # the height ratio is 4
