"""Envs with a list as `obs_type`, whose arrays must equal those of envs with a single type."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from scenes import assert_nested_equal, parse_level, sample_actions

import platformer_env as pe

ENV_ID = "Platformer/Quest-v1"
OBS_TYPES = ["pixels", "tiles", "features", "vector"]
OPTIONS = {"num_levels": 3, "time_limit": 400, "autoreset_mode": "same_step"}
FLAT_LEVEL = parse_level("P.o..<...G\n##########")


def merge_observations(observations_by_type):
    merged = {}
    for obs_type, observations in observations_by_type.items():
        merged |= observations if obs_type == "tiles" else {obs_type: observations}
    return merged


@pytest.mark.slow
def test_arrays_equal_those_of_single_type_envs():
    options = OPTIONS | {"frame_stack": 2}
    combined = gym.make_vec(ENV_ID, 4, obs_type=OBS_TYPES, **options)
    singles = {name: gym.make_vec(ENV_ID, 4, obs_type=name, **options) for name in OBS_TYPES}
    spaces = {name: envs.single_observation_space for name, envs in singles.items()}
    assert list(combined.single_observation_space.items()) == list(
        merge_observations({**spaces, "tiles": spaces["tiles"].spaces}).items()
    )
    expected = merge_observations({name: envs.reset(seed=1)[0] for name, envs in singles.items()})
    assert_nested_equal(combined.reset(seed=1)[0], expected)
    solutions = [combined.unwrapped.batch.get_scenario(index).level.solution for index in range(4)]
    for step in range(130):
        if step == 60:
            combined = pickle.loads(pickle.dumps(combined))
        actions = [solution[step % len(solution)] for solution in solutions]
        expected = {name: envs.step(actions)[0] for name, envs in singles.items()}
        assert_nested_equal(combined.step(actions)[0], merge_observations(expected))


def test_gpu_arrays_equal_cpu_arrays(gpu):
    cpu_envs, gpu_envs = (
        gym.make_vec(ENV_ID, 4, obs_type=OBS_TYPES, device=device, **OPTIONS)
        for device in ("cpu", "cuda")
    )
    cpu_envs.reset(seed=1)
    gpu_envs.reset(seed=1)
    for actions in sample_actions(cpu_envs.action_space, 20):
        actual = {
            key: tensor.numpy(force=True) for key, tensor in gpu_envs.step(actions)[0].items()
        }
        assert_nested_equal(actual, cpu_envs.step(actions)[0])


def test_list_of_one_type_is_a_dict():
    options = {"level": FLAT_LEVEL, "obs_type": ["features"]}
    env = gym.make("Platformer/Easy-v1", **options)
    assert list(env.observation_space) == list(env.reset(seed=0)[0]) == ["features"]
    assert env.step(0)[0] in env.observation_space
    envs = gym.make_vec("Platformer/Easy-v1", 1, **options)
    target = np.zeros((1, 160), np.float32)
    envs.write_into({"features": target})
    assert envs.reset(seed=0)[0]["features"] is target
    assert_nested_equal(target[0], env.reset(seed=0)[0]["features"])


def test_sb3_terminal_observation_is_a_dict():
    pytest.importorskip("stable_baselines3")
    envs = pe.make_sb3("easy", 1, level=FLAT_LEVEL, obs_type=["features"], time_limit=4)
    envs.reset()
    assert envs.step(np.zeros(1, int))[3][0]["terminal_observation"] in envs.observation_space


def test_tile_kinds_is_checked_if_the_list_has_tiles():
    with pytest.raises(ValueError, match="beyond tile_kinds=2"):
        gym.make("Platformer/Easy-v1", obs_type=["pixels", "tiles"], tile_kinds=2)


@pytest.mark.parametrize(
    ("obs_type", "message"),
    [
        ([], "obs_type is an empty list"),
        (["tiles", "pixels", "tiles"], "obs_type lists 'tiles' more than once"),
        (["tiles", "image"], "obs_type must be one of .*, not 'image'"),
    ],
)
def test_invalid_list_is_rejected(obs_type, message):
    with pytest.raises(ValueError, match=message):
        gym.make("Platformer/Easy-v1", obs_type=obs_type)
