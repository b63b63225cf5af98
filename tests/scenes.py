"""Test helpers that build envs from ASCII levels and step them with scripted input."""

import textwrap

import gymnasium as gym
import numpy as np
import pytest

import platformer_env as pe
from platformer_env.catalog import ENV_REGISTRATIONS, ENVS_BY_NAME

LATEST_IDS = [registration.env_id for registration in ENVS_BY_NAME.values()]
ALL_IDS = [registration.env_id for registration in ENV_REGISTRATIONS]
FIXED_IDS = [registration.env_id for registration in ENVS_BY_NAME.values() if registration.level]
GENERATED_IDS = [
    registration.env_id for registration in ENV_REGISTRATIONS if registration.difficulty
]
# The kernels of these ids include every mechanic, so they are slow to compile.
_SLOW_IDS = ("Platformer/Journey-v1", "Platformer/Quest-v1")
OBS_TYPES = ["features", "vector", "tiles", "pixels"]
NOOP, LEFT, RIGHT, JUMP, JUMP_LEFT, JUMP_RIGHT = range(6)


def mark_slow_ids(env_ids):
    """Return `env_ids` as pytest parameters, with the `slow` mark on those in `_SLOW_IDS`."""
    return [
        pytest.param(env_id, marks=pytest.mark.slow if env_id in _SLOW_IDS else ())
        for env_id in env_ids
    ]


def parse_level(text):
    return pe.Level.from_text(textwrap.dedent(text))


def make_env(level, physics="runner", **options):
    """Return an env on `level`, a `Level` or its ASCII text, after a reset with seed 0."""
    level = parse_level(level) if isinstance(level, str) else level
    env = gym.make("Platformer/Classic-v1", level=level, physics=physics, **options)
    env.reset(seed=0)
    return env


def make_single_tick_env(level, physics="runner", **options):
    """Return `make_env` with button actions and one tick per step."""
    return make_env(level, physics, action_type="buttons", frameskip=1, **options)


def encode_buttons(button_names=""):
    """Return the `MultiBinary` action for the space-separated `button_names`."""
    pressed_names = button_names.upper().split()
    return np.array([button.name in pressed_names for button in pe.Button], np.int8)


def hold_buttons(env, button_names, tick_count):
    """Step `tick_count` times or until the episode ends, and return each step's `info`."""
    infos = []
    for _ in range(tick_count):
        *_, terminated, truncated, info = env.step(encode_buttons(button_names))
        infos.append(info)
        if terminated or truncated:
            break
    return infos


def run_button_script(env, script):
    """Call `hold_buttons` for each (button names, tick count) pair, and return all infos."""
    return [info for segment in script for info in hold_buttons(env, *segment)]


def run_actions(env, actions):
    """Step through `actions` until the episode ends, and return the total reward and last info."""
    total_reward = 0.0
    info = {}
    for action in actions:
        _, reward, terminated, truncated, info = env.step(action)
        total_reward += reward
        if terminated or truncated:
            break
    return total_reward, info


def read_state_field(env, name):
    """Return the `EnvState` field `name` of the single env `env`, as an int."""
    return env.unwrapped.get_state()[name].item()


def sample_actions(space, step_count, seed=0):
    space.seed(seed)
    return [space.sample() for _ in range(step_count)]


def assert_nested_equal(actual, expected):
    """Assert that two nested structures of tuples, lists, dicts and arrays are equal."""
    if isinstance(actual, dict):
        assert actual.keys() == expected.keys()
        for key in actual:
            assert_nested_equal(actual[key], expected[key])
    elif isinstance(actual, tuple | list) or getattr(actual, "dtype", None) == np.dtype(object):
        for pair in zip(actual, expected, strict=True):
            assert_nested_equal(*pair)
    else:
        assert np.array_equal(actual, expected), (actual, expected)
