"""Conformance of seeding with the Gymnasium and Stable-Baselines3 conventions."""

import gymnasium as gym
import numpy as np
import pytest
from scenes import assert_nested_equal

import platformer_env as pe

ENV_ID = "Platformer/Easy-v1"
parametrize_env_factory = pytest.mark.parametrize(
    "make_env",
    [lambda: gym.make(ENV_ID), lambda: gym.make_vec(ENV_ID, 3)],
    ids=["single", "vector"],
)


def sample_two_levels(env, **reset_kwargs):
    """Return the level numbers of a reset with `reset_kwargs`, and of the next unseeded reset."""
    return np.array([env.reset(**reset_kwargs)[1]["level"], env.reset()[1]["level"]]).tolist()


def test_seed_alone_determines_levels_and_physics():
    def collect_scenarios(step_count, repeat_probability):
        physics = pe.PhysicsRange("runner", gravity=(0.8, 1.2))
        env = gym.make(ENV_ID, repeat_action_probability=repeat_probability, physics=physics)
        scenarios = []
        for seed in [3, None, None, None]:
            scenarios.append((env.reset(seed=seed)[1]["level"], env.get_state()["gravity"].item()))
            for _ in range(step_count):
                env.step(0)
        return scenarios

    assert collect_scenarios(1, 0.25) == collect_scenarios(5, 0.25) == collect_scenarios(2, 0)


@parametrize_env_factory
def test_np_random_seed_reproduces_unseeded_env(make_env):
    env = make_env()
    expected = sample_two_levels(env)
    assert sample_two_levels(make_env(), seed=env.np_random_seed) == expected
    assert sample_two_levels(make_env()) != expected


def test_np_random_seed_reproduces_seed_list():
    envs = gym.make_vec(ENV_ID, 2)
    expected = sample_two_levels(envs, seed=np.array([4, 9]))
    assert sample_two_levels(envs, seed=envs.np_random_seed) == expected


@parametrize_env_factory
def test_assigned_np_random_seeds_next_reset(make_env):
    def sample_levels(rng, is_started):
        env = make_env()
        if is_started:
            env.reset()
        env.np_random = rng
        with pytest.raises(ValueError, match="nonexistent"):
            env.reset(options={"level": "nonexistent"})
        return sample_two_levels(env)

    shared_rng = np.random.default_rng(3)
    expected = sample_levels(shared_rng, is_started=True)
    assert sample_levels(np.random.default_rng(3), is_started=False) == expected
    assert sample_levels(shared_rng, is_started=False) != expected


@parametrize_env_factory
def test_consuming_np_random_does_not_affect_levels(make_env):
    env = make_env()
    expected = sample_two_levels(env, seed=1)[1]
    env.reset(seed=1)
    assert env.np_random.random() == np.random.default_rng(1).random()
    assert_nested_equal(env.reset()[1]["level"], expected)


def test_sb3_seed_uses_global_numpy_rng_and_returns_per_env_seeds():
    pytest.importorskip("stable_baselines3")
    envs = pe.make_sb3(ENV_ID, 3)
    np.random.seed(0)
    seeds = envs.seed()
    observations = envs.reset()
    np.random.seed(0)
    assert envs.seed() == seeds
    assert_nested_equal([gym.make(ENV_ID).reset(seed=seed)[0] for seed in seeds], observations)
    assert_nested_equal(gym.make_vec(ENV_ID, 3).reset(seed=seeds[::-1])[0][::-1], observations)


def test_failed_sb3_reset_preserves_pending_seed():
    pytest.importorskip("stable_baselines3")
    envs = pe.make_sb3(ENV_ID, 2, seed=0)
    with pytest.raises(ValueError, match="seed"):
        envs.seed(-1)
    envs.set_options({"level": "nonexistent"})
    with pytest.raises(ValueError, match="nonexistent"):
        envs.reset()
    envs.set_options({})
    assert_nested_equal(envs.reset(), pe.make_sb3(ENV_ID, 2, seed=0).reset())
