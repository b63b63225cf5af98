"""Warnings and error messages for common usage errors."""

import warnings

import gymnasium as gym
import numpy as np
import pytest
from scenes import RIGHT, make_env, run_actions

import platformer_env as pe
from platformer_env.helpers.json_envelope import decode_envelope

ENV_ID = "Platformer/Classic-v1"


def test_step_after_episode_end_warns_once_per_episode():
    env = make_env("P.G\n###")
    for _ in range(2):
        with warnings.catch_warnings(action="error"):
            assert run_actions(env, [RIGHT] * 50)[1]["is_success"]
        with pytest.warns(UserWarning, match="call reset") as warning_records:
            assert [env.step(RIGHT)[1] for _ in range(3)] == [0, 0, 0]
        assert len(warning_records) == 1
        final_state = env.get_state()
        env.reset()
    env.set_state(final_state)
    with pytest.warns(UserWarning, match="call reset"):
        env.step(RIGHT)


@pytest.mark.parametrize("constructor", [gym.make, gym.make_vec])
@pytest.mark.parametrize("env_id", [ENV_ID, "Platformer/Easy-v1"])
def test_unreachable_max_episode_steps_warns(constructor, env_id):
    with pytest.warns(UserWarning, match="unreachable.*time_limit=400000"):
        constructor(env_id, max_episode_steps=100_000)
    with pytest.warns(UserWarning, match="after 25 steps"):
        constructor(env_id, max_episode_steps=26, time_limit=100)
    with warnings.catch_warnings(action="error"):
        constructor(env_id, max_episode_steps=25, time_limit=100)
        constructor(env_id, max_episode_steps=200)


def test_string_action_error_lists_valid_actions():
    with pytest.raises(ValueError, match=r"2 right, .* 5 jump right; got the string 'right'"):
        make_env("P.G\n###").step("right")
    with pytest.raises(ValueError, match="integers, not strings"):
        gym.make_vec(ENV_ID, 2).step(["right", "left"])


@pytest.mark.parametrize(
    ("option", "hint"),
    [
        ("observation_type", "did you mean 'obs_type'"),
        ("frame_skip", "did you mean 'frameskip'"),
        ("seed", r"reset\(seed="),
        ("speed", "expected one of level, "),
    ],
)
def test_unknown_option_error_has_relevant_hint(option, hint):
    with pytest.raises(TypeError, match=hint):
        gym.make(ENV_ID, **{option: 1})


@pytest.mark.parametrize("depth", [5_000, 20_000, 40_000, 75_000])
def test_deeply_nested_document_raises_value_error(depth):
    content = '{"a":' * depth + "1" + "}" * depth
    with pytest.raises(ValueError, match="damaged"):
        decode_envelope(
            "k", 1, f'{{"format":"k","version":1,"checksum":0,"content":{content}}}', "file"
        )


def test_coordinate_conversion_does_not_overflow_on_numpy_integers():
    runner = pe.Physics.profile("runner")
    assert runner.to_world(np.uint8(10), np.uint8(7)) == (400, 280)
    assert runner.to_units(np.uint8(40)) == runner.to_units(40)
