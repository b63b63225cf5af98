"""Compatibility with the wrappers and algorithms of Gymnasium, SB3 and sb3-contrib."""

import sys
from unittest import mock

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.vector import AutoresetMode
from scenes import OBS_TYPES, RIGHT, assert_nested_equal, parse_level, sample_actions

import platformer_env as pe

ENV_ID = "Platformer/Easy-v1"
SHORT_EPISODE_OPTIONS = {"num_levels": 3, "time_limit": 40}
PPO_OPTIONS = {"n_steps": 16, "batch_size": 32, "n_epochs": 1, "seed": 0, "device": "cpu"}


@pytest.mark.parametrize(
    ("obs_type", "wrap_env"),
    [
        ("vector", wrappers.NormalizeObservation),
        ("vector", wrappers.NormalizeReward),
        ("vector", wrappers.PassiveEnvChecker),
        ("vector", wrappers.Autoreset),
        ("vector", lambda env: wrappers.FrameStackObservation(env, 4)),
        ("vector", lambda env: wrappers.TimeAwareObservation(wrappers.TimeLimit(env, 50))),
        ("tiles", wrappers.FlattenObservation),
        ("tiles", lambda env: wrappers.FilterObservation(env, ["body"])),
        ("pixels", wrappers.GrayscaleObservation),
        ("pixels", lambda env: wrappers.MaxAndSkipObservation(env, 2)),
    ],
)
def test_single_env_supports_gymnasium_wrappers(obs_type, wrap_env):
    env = wrap_env(
        wrappers.RecordEpisodeStatistics(
            gym.make(ENV_ID, obs_type=obs_type, **SHORT_EPISODE_OPTIONS)
        )
    )
    env.reset(seed=0)
    results = [env.step(RIGHT) for _ in range(10)]
    assert all(result[0] in env.observation_space for result in results)
    assert any("episode" in result[-1] for result in results)
    assert pe.solve(env).status in ("solved", "unsolvable")


@pytest.mark.parametrize(
    "wrap_env",
    [
        wrappers.vector.NormalizeObservation,
        wrappers.vector.NormalizeReward,
        wrappers.vector.FlattenObservation,
        wrappers.vector.DictInfoToList,
        lambda envs: wrappers.vector.ClipReward(envs, 0, 0.01),
        lambda envs: wrappers.vector.RescaleObservation(envs, np.float32(0), np.float32(1)),
    ],
)
def test_vector_wrappers_match_sync_vector_env(wrap_env):
    envs, reference = (
        wrap_env(gym.make_vec(ENV_ID, 3, vectorization_mode=mode, **SHORT_EPISODE_OPTIONS))
        for mode in (None, "sync")
    )
    assert_nested_equal(envs.reset(seed=[1, 2, 3]), reference.reset(seed=[1, 2, 3]))
    for actions in sample_actions(envs.action_space, 30):
        actual, expected = envs.step(actions), reference.step(actions)
        assert_nested_equal(actual[:1] + actual[2:], expected[:1] + expected[2:])
        assert actual[1] == pytest.approx(expected[1], rel=1e-4)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_episode_statistics_match_manual_sums(mode):
    if mode is AutoresetMode.SAME_STEP and gym.__version__.startswith("1.2"):
        pytest.skip("in Gymnasium 1.2, RecordEpisodeStatistics drops a step in this mode")
    envs = wrappers.vector.RecordEpisodeStatistics(
        gym.make_vec(ENV_ID, 4, autoreset_mode=mode, **SHORT_EPISODE_OPTIONS)
    )
    envs.reset(seed=0)
    returns, lengths = np.zeros((2, 4))
    done_mask = np.zeros(4, bool)
    episode_count = 0
    for actions in sample_actions(envs.action_space, 50):
        _, rewards, terminated, truncated, info = envs.step(actions)
        returns += rewards
        # Under next-step autoreset, the step after an episode's end is only a reset.
        lengths[~done_mask | (mode is AutoresetMode.SAME_STEP)] += 1
        if (done_mask := terminated | truncated).any():
            assert info["episode"]["r"][done_mask] == pytest.approx(returns[done_mask])
            assert_nested_equal(info["episode"]["l"][done_mask], lengths[done_mask])
            returns[done_mask] = lengths[done_mask] = 0
            episode_count += done_mask.sum()
    assert episode_count >= 12


def test_record_video_encodes_one_clip_per_episode(tmp_path, monkeypatch):
    # MoviePy requires an outdated Pillow, so a mock receives the frames.
    moviepy = mock.Mock()
    for module_name in ("moviepy", "moviepy.video.io.ImageSequenceClip"):
        monkeypatch.setitem(sys.modules, module_name, moviepy)
    env = gym.make(ENV_ID, render_mode="rgb_array", **SHORT_EPISODE_OPTIONS)
    with wrappers.RecordVideo(
        env, str(tmp_path / "new"), lambda _: True, disable_logger=True
    ) as env:
        for _ in range(3):
            env.reset()
            assert [env.step(0)[3] for _ in range(10)][-1]
    clips = moviepy.ImageSequenceClip.call_args_list
    assert [(len(clip.args[0]), clip.kwargs["fps"]) for clip in clips] == [(11, 15)] * 3
    frames = np.array([clip.args[0] for clip in clips])
    assert (frames.dtype, frames.shape[-1]) == (np.uint8, 3)


def test_vector_env_renders_one_frame_per_env():
    envs = gym.make_vec(ENV_ID, 3, render_mode="rgb_array")
    envs.reset(seed=0)
    assert len({frame.tobytes() for frame in envs.render()}) == 3


def test_sb3_env_renders_tiled_frames():
    pytest.importorskip("stable_baselines3")
    envs = pe.make_sb3(ENV_ID, 4, render_mode="rgb_array")
    envs.reset()
    assert envs.render().shape == (960, 1280, 3)


def test_gymnasium_play_utility_maps_keys(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    import pygame
    from gymnasium.utils.play import play

    def press_right_until_done(
        observation, next_observation, action, reward, terminated, truncated, info
    ):
        infos.append(info)
        if len(infos) == 1:
            pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=pygame.K_d))
        if terminated or truncated:
            pygame.event.post(pygame.event.Event(pygame.QUIT))

    infos = []
    env = gym.make(ENV_ID, level=parse_level("P..G\n####"), render_mode="rgb_array")
    play(env, fps=1000, callback=press_right_until_done)
    assert any(info["is_success"] for info in infos)


@pytest.mark.parametrize("obs_type", OBS_TYPES)
def test_sb3_ppo_trains_saves_and_loads(obs_type, tmp_path):
    sb3 = pytest.importorskip("stable_baselines3")
    from platformer_env.agents.sb3 import get_policy_name

    envs = pe.make_sb3(ENV_ID, 4, obs_type=obs_type, **SHORT_EPISODE_OPTIONS)
    model = sb3.PPO(get_policy_name(envs.observation_space), envs, **PPO_OPTIONS).learn(128)
    assert len(model.ep_info_buffer) >= 8
    model.save(tmp_path / "model")
    loaded_model = sb3.PPO.load(tmp_path / "model")
    observations = envs.reset()
    assert_nested_equal(
        loaded_model.predict(observations, deterministic=True)[0],
        model.predict(observations, deterministic=True)[0],
    )


@pytest.mark.filterwarnings("error:Evaluation environment is not wrapped")
def test_sb3_env_supports_wrappers_and_callbacks():
    sb3 = pytest.importorskip("stable_baselines3")
    from stable_baselines3.common import vec_env
    from stable_baselines3.common.callbacks import EvalCallback
    from stable_baselines3.common.evaluation import evaluate_policy

    def make_wrapped_envs():
        envs = pe.make_sb3(ENV_ID, 4, seed=0, action_type="buttons", **SHORT_EPISODE_OPTIONS)
        return vec_env.VecNormalize(vec_env.VecFrameStack(vec_env.VecCheckNan(envs), 2))

    callback = EvalCallback(make_wrapped_envs(), n_eval_episodes=4, eval_freq=16, verbose=0)
    model = sb3.PPO("MlpPolicy", make_wrapped_envs(), **PPO_OPTIONS).learn(128, callback)
    assert np.isfinite(callback.last_mean_reward)
    assert (
        evaluate_policy(model, make_wrapped_envs(), 4, return_episode_rewards=True)[1] == [10] * 4
    )


def test_recurrent_ppo_trains():
    sb3_contrib = pytest.importorskip("sb3_contrib")
    envs = pe.make_sb3(ENV_ID, 4, **SHORT_EPISODE_OPTIONS)
    model = sb3_contrib.RecurrentPPO("MlpLstmPolicy", envs, **PPO_OPTIONS).learn(128)
    assert len(model.ep_info_buffer) >= 8
