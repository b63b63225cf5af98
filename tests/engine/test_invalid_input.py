"""Errors for invalid input, which must name the argument and leave the env unchanged."""

import contextlib

import gymnasium as gym
import numpy as np
import pytest
from scenes import assert_nested_equal

import platformer_env as pe
from platformer_env.helpers.errors import MissingExtraError, import_optional

ENV_ID = "Platformer/Classic-v1"


@pytest.mark.parametrize("action", [-1, -2, 6, 2**31, 2**70, 1.5, "2", None, [1, 2], np.nan])
def test_single_env_rejects_invalid_action(action):
    env = gym.make(ENV_ID)
    env.reset(seed=0)
    initial_state = env.get_state()
    with pytest.raises(ValueError, match="action"):
        env.step(action)
    assert env.get_state() == initial_state
    assert env.step(np.array(2))[-1]["x"] > 1.5


@pytest.mark.parametrize("num_threads", [1, 2])
@pytest.mark.parametrize(
    "actions", [[0, 0, 6], [0, -2, 0], [0, 0, 2**32], [0, 0], [[0, 0, 0]], [0.5, 0, 0], 0, "abc"]
)
def test_vector_env_rejects_invalid_actions(actions, num_threads):
    envs = gym.make_vec(ENV_ID, 3, num_threads=num_threads)
    envs.reset(seed=0)
    initial_state = envs.get_state()
    with pytest.raises(ValueError, match="action"):
        envs.step(np.array(actions))
    assert envs.get_state() == initial_state


def test_step_accepts_any_integer_array():
    envs = gym.make_vec(ENV_ID, 3)
    read_only = np.full(3, 2)
    read_only.flags.writeable = False
    strided = np.full(6, 2)[::2]
    results = []
    for actions in ([2] * 3, np.full(3, 2, "u1"), np.full(3, 2, ">i4"), strided, read_only):
        envs.reset()
        results.append(envs.step(actions))
    assert_nested_equal(results[1:], results[:-1])


@pytest.mark.parametrize("action", [[0, 0, 0, 0, 0, 2], [1, 0], 3, [0, 0, 0, 0, 0.5, 0]])
def test_step_rejects_invalid_buttons(action):
    env = gym.make(ENV_ID, action_type="buttons")
    env.reset()
    with pytest.raises(ValueError, match="action"):
        env.step(action)


@pytest.mark.parametrize(
    ("option_name", "value"),
    [
        ("obs_type", "image"),
        ("action_type", "continuous"),
        ("compass", "yes"),
        ("frameskip", 0),
        ("frameskip", 2.0),
        ("repeat_action_probability", 1.5),
        ("time_limit", -3),
        ("reward", "shaped"),
        ("physics", "moon"),
        ("physics", ["classic"] * 3),
        ("level", []),
        ("level", 3),
        ("level", 3.5),
        ("num_levels", 10),
        ("split", "dev"),
        ("pixels_size", 4),
        ("level_sampler", 3),
        ("autoreset_mode", "never"),
        ("num_threads", 0),
        ("render_mode", "ansi"),
    ],
)
def test_invalid_option_error_names_option(option_name, value):
    with pytest.raises(ValueError, match=option_name):
        gym.make_vec(ENV_ID, 2, **{option_name: value})


def test_misspelled_option_error_suggests_name():
    with pytest.raises(TypeError, match="did you mean 'frameskip'"):
        gym.make(ENV_ID, frame_skip=2)


@pytest.mark.parametrize(
    "reset_kwargs",
    [
        {"seed": -1},
        {"seed": [1]},
        {"options": {"levle": 1}},
        {"options": {"level": "nonexistent.txt"}},
        {"options": {"level": ["classic", "topdown"]}},
        {"options": {"reset_mask": [1, 0]}},
    ],
)
def test_invalid_reset_preserves_state(reset_kwargs):
    envs, reference = (gym.make_vec(ENV_ID, 2, time_limit=8) for _ in range(2))
    envs.reset(seed=0)
    reference.reset(seed=0)
    with pytest.raises(ValueError, match=r"seed|option|nonexistent|physics|reset_mask"):
        envs.reset(**{"seed": 5} | reset_kwargs)
    for _ in range(5):
        assert_nested_equal(envs.step([2, 2]), reference.step([2, 2]))


def test_step_requires_reset():
    for env, action in [(gym.make(ENV_ID), 0), (gym.make_vec(ENV_ID, 2), [0, 0])]:
        with pytest.raises(gym.error.ResetNeeded):
            env.step(action)


def test_level_tiles_are_read_only():
    with pytest.raises(ValueError, match="read-only"):
        pe.load_level("classic").rooms[0].tiles[0, 0] = 1


def test_missing_extra_error_names_install_command():
    with pytest.raises(MissingExtraError, match=r"pip install '.\[play\]'"):
        import_optional("nonexistent_module", "play")


@pytest.mark.parametrize("obs_type", ["features", "vector", "tiles"])
def test_corrupt_snapshot_causes_no_out_of_bounds_access(obs_type):
    envs = gym.make_vec("Platformer/Hills-v1", 40, obs_type=obs_type)
    expected = envs.reset(seed=0)
    snapshot = envs.get_state()
    for field_name in ("x", "y", "vx", "vy", "jump_speed", "run_speed", "tick"):
        snapshot[field_name][:] = np.random.default_rng(0).integers(-(2**31), 2**31, 40)
    envs.set_state(snapshot)
    for _ in range(20):
        envs.step(envs.action_space.sample())
    assert_nested_equal(envs.reset(seed=0), expected)


def test_failed_resets_that_grow_store_preserve_state(monkeypatch):
    monkeypatch.setattr("platformer_env.batch.level_cache._EVICTION_SLACK_BYTES", 1)
    envs, reference = (gym.make_vec("Platformer/Easy-v1", 8) for _ in range(2))
    for vector_env in (envs, reference):
        vector_env.reset(seed=0)
        vector_env.reset(options={"reset_mask": np.arange(8) < 4})
    for first_number in range(0, 40, 8):
        with pytest.raises(ValueError, match="number"):
            envs.reset(options={"level": [*range(first_number, first_number + 7), -1]})
    assert_nested_equal(envs.step([2] * 8), reference.step([2] * 8))


def test_sampler_rng_is_unaffected_by_failed_steps():
    def collect_samples(pending_errors):
        level_numbers = []

        def sample_level(rng):
            if pending_errors and len(level_numbers) == 2:
                raise pending_errors.pop()
            level_numbers.append(rng.integers(1000))
            return level_numbers[-1]

        envs = gym.make_vec("Platformer/Easy-v1", 1, level_sampler=sample_level, time_limit=1)
        envs.reset(seed=0)
        while len(level_numbers) < 5:
            with contextlib.suppress(OSError):
                envs.step([0])
            with pytest.raises(ValueError, match="action"):
                envs.step([9])
        return level_numbers

    assert collect_samples([OSError("transient I/O error")]) == collect_samples([])


@pytest.mark.parametrize(("name", "value"), [("physics", "runner"), ("game", "easy")])
def test_sb3_set_attr_rejects_constructor_option(name, value):
    pytest.importorskip("stable_baselines3")
    with pytest.raises(ValueError, match=f"{name} is fixed"):
        pe.make_sb3(ENV_ID, 2).set_attr(name, value)
