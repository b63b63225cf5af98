"""Tests of observation preprocessing and default level counts, which do not require torch."""

import gymnasium as gym
import numpy as np
import pytest

from platformer_env.agents import Task
from platformer_env.agents.features import preprocess_observations
from platformer_env.agents.training import apply_default_level_count


def test_preprocessed_maps_are_continuous_across_cells(working_directory):
    env = gym.make("Platformer/Easy-v1", level="pit.txt", obs_type="vector", frameskip=1)
    env.reset(seed=0)
    transitions = [env.step(2) for _ in range(45)]
    maps = preprocess_observations([transition[0] for transition in transitions])[:, 14:]
    assert int(transitions[-1][4]["x"]) >= 2
    assert 0 < np.abs(np.diff(maps, axis=0)).max() < 0.2


@pytest.mark.parametrize(
    ("env_name", "num_levels", "expected_level_count"),
    [("quest", None, 8192), ("quest", 0, 0), ("hard", None, 0)],
)
def test_default_level_count_applies_only_to_expensive_generators(
    env_name, num_levels, expected_level_count
):
    task = apply_default_level_count(Task.from_game(env_name, num_levels=num_levels), on_gpu=False)
    assert task.config.num_levels == expected_level_count
