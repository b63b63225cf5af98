"""Tests of replay serialization, validation and deterministic playback."""

import json
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

import platformer_env as pe
from platformer_env.helpers import json_envelope
from platformer_env.replay import Replay

CLASSIC_ENV_ID = "Platformer/Classic-v1"
STOCHASTIC_OPTIONS = {
    "physics": pe.PhysicsRange("classic", gravity=(0.8, 1.2)),
    "repeat_action_probability": 0.25,
    "frameskip": 3,
    "reward": pe.Rewards(tick=-0.01),
}


def record_random_episode(env_id, options, level=None, seed=5):
    env = gym.make(env_id, **options)
    env.reset(seed=seed, options={"level": level})
    env.action_space.seed(0)
    actions = []
    trajectory = []
    while len(actions) < 150:
        actions.append(env.action_space.sample())
        _, reward, terminated, truncated, info = env.step(actions[-1])
        trajectory.append([info["x"], info["y"], reward])
        if terminated or truncated:
            break
    return Replay.of(env_id, options, level, seed, actions), trajectory


def replay_trajectory(replay, **options):
    env = replay.make_env(**options)
    env.reset(seed=replay.seed)
    return [[step.info["x"], step.info["y"], step.reward] for step in replay.steps(env)]


@pytest.mark.parametrize("obs_type", ["features", "tiles", "pixels"])
def test_saved_replay_reproduces_trajectory_for_obs_type(tmp_path, obs_type):
    replay, trajectory = record_random_episode(CLASSIC_ENV_ID, {"action_type": "buttons"})
    replay.save(tmp_path / "a.replay")
    assert replay_trajectory(Replay.load(tmp_path / "a.replay"), obs_type=obs_type) == trajectory


def test_stochastic_replay_is_reproduced_in_subprocess_without_level_file(tmp_path):
    level_path = tmp_path / "level.toml"
    pe.save_level(pe.load_level("classic"), level_path)
    replay, trajectory = record_random_episode(
        CLASSIC_ENV_ID, STOCHASTIC_OPTIONS | {"level": level_path}
    )
    replay.save(tmp_path / "a.replay")
    level_path.unlink()
    script = (
        "import sys; from platformer_env.replay import Replay\n"
        "replay = Replay.load(sys.argv[1]); env = replay.make_env(); env.reset(seed=replay.seed)\n"
        "print([[step.info['x'], step.info['y'], step.reward] for step in replay.steps(env)])"
    )
    stdout = subprocess.check_output([sys.executable, "-c", script, tmp_path / "a.replay"])
    assert json.loads(stdout) == trajectory


def test_generated_level_retains_number_and_solution(tmp_path):
    replay, trajectory = record_random_episode("Platformer/Easy-v1", {"num_levels": 3}, level=7)
    replay.save(tmp_path / "a.replay")
    loaded_replay = Replay.load(tmp_path / "a.replay")
    assert (loaded_replay.level.number, loaded_replay.level.solution) == (
        7,
        pe.generate(7, "easy").solution,
    )
    assert replay_trajectory(loaded_replay) == trajectory


@pytest.mark.parametrize("action_type", ["discrete", "buttons"])
def test_empty_replay_round_trips(tmp_path, action_type):
    Replay.of(CLASSIC_ENV_ID, {"action_type": action_type}, None, 0, []).save(tmp_path / "a.replay")
    assert replay_trajectory(Replay.load(tmp_path / "a.replay")) == []


def modify_envelope(text, **changes):
    envelope = json.loads(text)
    content = envelope["content"] | changes
    content = {key: value for key, value in content.items() if value is not None}
    return json_envelope.encode_envelope(envelope["format"], envelope["version"], content)


@pytest.mark.parametrize(
    ("corrupt_text", "expected_message"),
    [
        (lambda text: text[: len(text) // 2], "is damaged"),
        (lambda text: text.replace('"seed": 0', '"seed": 1'), "checksum"),
        (lambda text: text.replace('"version": 1', '"version": 9'), "version 9"),
        (lambda text: "{}", "is not a platformer-env replay"),
        (lambda text: modify_envelope(text, actions=[0, 6]), "action 6 of step 1"),
        (lambda text: modify_envelope(text, seed=-1), "seed must be"),
        (lambda text: modify_envelope(text, level=None), "has no 'level'"),
        (lambda text: modify_envelope(text, level="version = ["), "is damaged"),
        (lambda text: modify_envelope(text, id="os:Other-v0"), "game must be an id"),
    ],
)
def test_corrupt_replay_error_names_file_and_cause(tmp_path, corrupt_text, expected_message):
    path = tmp_path / "a.replay"
    Replay.of(CLASSIC_ENV_ID, {}, None, 0, np.array([2, 5])).save(path)
    path.write_text(corrupt_text(path.read_text()))
    with pytest.raises(ValueError, match=rf"a\.replay.*{expected_message}"):
        Replay.load(path)


def test_make_env_rejects_trajectory_options():
    with pytest.raises(ValueError, match="its own frameskip"):
        Replay.of(CLASSIC_ENV_ID, {}, None, 0, [2]).make_env(frameskip=1)
