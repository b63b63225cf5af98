"""`info["level_index"]`, the index of an episode's level in a fixed set."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from scenes import parse_level

import platformer_env as pe

ENV_ID = "Platformer/Easy-v1"
FIRST, SECOND, OTHER = (parse_level(f"P{'.' * gap}G\n#{'#' * gap}#") for gap in (5, 6, 7))
LEVELS = [FIRST, SECOND, FIRST]
NOOPS = np.zeros(8, int)


def get_indices(result):
    return result[-1]["level_index"].tolist()


def check_weights_and_replacement(device):
    runner = pe.Physics.profile("runner")
    physics = [runner, runner.replace(gravity=0.9)] * 4
    envs = gym.make_vec(ENV_ID, 8, level=LEVELS, physics=physics, device=device)
    envs.set_level_weights([0, 0, 1])
    assert get_indices(envs.reset(seed=0)) == [2] * 8
    snapshot = envs.get_state()
    envs.set_level_weights([0, 1, 0])
    assert get_indices(envs.reset()) == [1] * 8
    envs.replace_levels([1], [OTHER])
    assert get_indices(envs.step(NOOPS)) == [-1] * 8
    assert get_indices(envs.reset()) == [1] * 8
    envs.set_state(snapshot)
    assert get_indices(pickle.loads(pickle.dumps(envs)).step(NOOPS)) == [2] * 8


def test_index_follows_weights_replacements_and_snapshots():
    check_weights_and_replacement("cpu")


def test_gpu_index_follows_weights_replacements_and_snapshots(gpu):
    check_weights_and_replacement("cuda")


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
@pytest.mark.parametrize("num_levels", [5, 100_000], ids=["pooled", "selected on the host"])
def test_index_of_generated_level_is_its_offset(num_levels, mode, monkeypatch):
    monkeypatch.setattr("platformer_env.batch.level_cache.LevelCache.is_eviction_due", True)
    options = {"num_levels": num_levels, "start_level": 100, "time_limit": 8}
    envs = gym.make_vec(ENV_ID, 8, autoreset_mode=mode, **options)
    for info in [envs.reset(seed=0)[1], *(envs.step(NOOPS)[-1] for _ in range(7))]:
        assert info["level_index"].tolist() == (info["level"] - 100).tolist()


def test_requested_level_has_an_index_only_if_it_is_in_the_set():
    envs = gym.make_vec(ENV_ID, 8, num_levels=5, start_level=100)
    levels = [102, 99, 105, OTHER, pe.generate(103, "easy"), pe.generate(103, "intro"), 100, 104]
    assert get_indices(envs.reset(options={"level": levels})) == [2, -1, -1, -1, 3, -1, 0, 4]


def test_snapshot_gets_its_index_in_the_restoring_set():
    source = gym.make_vec(ENV_ID, 8, level=LEVELS)
    source.reset(options={"level": [FIRST, SECOND] * 4})
    envs = gym.make_vec(ENV_ID, 8, level=[SECOND, OTHER])
    envs.set_state(source.get_state())
    assert get_indices(envs.step(NOOPS)) == [-1, 0] * 4


def test_single_env_reports_a_replacement_in_its_next_step():
    env = gym.make(ENV_ID, level=LEVELS).unwrapped
    assert env.reset(options={"level": SECOND})[1]["level_index"] == 1
    info = env.step(0)[-1]
    assert info["level_index"] == 1
    env.replace_levels([1], [OTHER])
    assert env.step(0)[-1] == info | {"level_index": -1}


@pytest.mark.parametrize("options", [{}, {"level": FIRST}])
def test_env_without_a_fixed_set_has_no_index(options):
    assert "level_index" not in gym.make(ENV_ID, **options).reset(seed=0)[1]
