"""Frame stacking and visual randomization."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from scenes import OBS_TYPES, assert_nested_equal

import platformer_env as pe

EASY_ID = "Platformer/Easy-v1"
STACK_DEPTH = 3
SHORT_EPISODE_OPTIONS = {"num_levels": 4, "time_limit": 20}


def make_env_pair(constructor, *args, **options):
    """Return an env without frame stacking, and an equivalent env with STACK_DEPTH frames."""
    return [
        constructor(EASY_ID, *args, frame_stack=depth, **SHORT_EPISODE_OPTIONS, **options)
        for depth in (1, STACK_DEPTH)
    ]


def get_arrays(observation):
    if isinstance(observation, dict):
        return [observation["tiles"], observation["body"]]
    return [observation]


def assert_stack_matches(stack, frames):
    """Assert that `stack` holds the last of an episode's `frames`, padded with `frames[0]`."""
    latest_frames = map(get_arrays, ([frames[0]] * STACK_DEPTH + frames)[-STACK_DEPTH:])
    expected = [np.concatenate(arrays, axis=-1) for arrays in zip(*latest_frames, strict=True)]
    assert_nested_equal(get_arrays(stack), expected)


@pytest.mark.parametrize("obs_type", OBS_TYPES)
def test_single_env_stacks_frames_of_current_episode(obs_type):
    reference, env = make_env_pair(gym.make, obs_type=obs_type)
    for seed in range(2):
        frames = [reference.reset(seed=seed)[0]]
        assert_stack_matches(env.reset(seed=seed)[0], frames)
        for _ in range(5):
            frames.append(reference.step(5)[0])
            stack = env.step(5)[0]
            assert_stack_matches(stack, frames)
    assert stack in env.observation_space


def test_frame_stack_supports_odd_image_size():
    reference, env = make_env_pair(gym.make, obs_type="pixels", pixels_size=(21, 27))
    frames = [reference.reset(seed=0)[0]]
    env.reset(seed=0)
    for _ in range(STACK_DEPTH + 1):
        frames.append(reference.step(5)[0])
        assert_stack_matches(env.step(5)[0], frames)


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
def test_autoreset_restarts_frame_stack(mode):
    reference, envs = make_env_pair(gym.make_vec, 3, autoreset_mode=mode)
    frames = [reference.reset(seed=0)[0][0]]
    envs.reset(seed=0)
    was_truncated = False
    for step in range(20):
        if step == 8:
            envs = copy.deepcopy(envs)
        observations, _, _, truncated, reference_info = reference.step([5] * 3)
        stacks, *_, info = envs.step([5] * 3)
        if mode == "same_step" and truncated[0]:
            assert_stack_matches(info["final_obs"][0], [*frames, reference_info["final_obs"][0]])
        is_episode_start = truncated[0] if mode == "same_step" else was_truncated
        frames = [observations[0]] if is_episode_start else [*frames, observations[0]]
        was_truncated = truncated[0]
        assert_stack_matches(stacks[0], frames)


def test_masked_reset_preserves_other_frame_stacks():
    envs = gym.make_vec(EASY_ID, 2, frame_stack=STACK_DEPTH, num_levels=4)
    envs.reset(seed=0)
    old_stacks = [envs.step([5, 5])[0] for _ in range(2)][-1]
    new_stacks, _ = envs.reset(options={"reset_mask": np.array([True, False])})
    assert_nested_equal(new_stacks[1], old_stacks[1])
    assert_stack_matches(new_stacks[0], np.split(new_stacks[0], STACK_DEPTH)[-1:])


def test_set_state_restarts_frame_stack():
    env = gym.make(EASY_ID, frame_stack=STACK_DEPTH, num_levels=4).unwrapped
    env.reset(seed=0)
    old_stack = [env.step(5)[0] for _ in range(3)][-1]
    assert_stack_matches(env.set_state(env.get_state()), np.split(old_stack, STACK_DEPTH)[-1:])


def test_sb3_env_stacks_pixels_and_terminal_observation():
    pytest.importorskip("stable_baselines3")
    reference, envs = make_env_pair(pe.make_sb3, 2, obs_type="pixels")
    reference.seed(0)
    envs.seed(0)
    frames = [reference.reset()[0]]
    envs.reset()
    for _ in range(12):
        observations, _, dones, reference_infos = reference.step(np.full(2, 5))
        stacks, *_, infos = envs.step(np.full(2, 5))
        if dones[0]:
            final_frame = reference_infos[0]["terminal_observation"]
            assert_stack_matches(infos[0]["terminal_observation"], [*frames, final_frame])
        frames = [observations[0]] if dones[0] else [*frames, observations[0]]
        assert_stack_matches(stacks[0], frames)


def render_first_frames(visual_split, env_id=EASY_ID):
    envs = gym.make_vec(env_id, 200, obs_type="pixels", looks=visual_split)
    return envs.reset(seed=0, options={"level": list(range(200))})[0]


def count_sky_colors(frames):
    return len({frame[2, 40].tobytes() for frame in frames})


def test_visual_themes_vary_by_level_and_by_split():
    default_frames, train_frames, test_frames, unrandomized_frames = map(
        render_first_frames, (None, "train", "test", "plain")
    )
    assert np.array_equal(default_frames, train_frames)
    assert min(count_sky_colors(train_frames), count_sky_colors(test_frames)) > 50
    assert count_sky_colors(unrandomized_frames) < 20
    assert (train_frames != test_frames).any(axis=-1).mean(axis=(1, 2)).min() > 0.2
    assert np.array_equal(render_first_frames(None, "Platformer/Easy-v0"), unrandomized_frames)


def test_visual_split_does_not_affect_trajectories():
    trajectories = []
    for visual_split in ("plain", "test"):
        envs = gym.make_vec(EASY_ID, 8, obs_type="pixels", looks=visual_split)
        envs.reset(seed=0)
        trajectories.append([envs.step([5] * 8)[1:] for _ in range(60)])
    assert_nested_equal(*trajectories)
