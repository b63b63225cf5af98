"""Tests of `platformer demos`: datasets load in Minari, recover their env and replay exactly."""

import json
import os
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import platformer_env as pe
from platformer_env import demos
from platformer_env.replay import Replay

pytest.importorskip("h5py")
minari = pytest.importorskip("minari")

GAP_LEVEL_TEXT = "............\n............\n.P..o.....G.\n#####..#####\n"
EASY_ENV_ID = "Platformer/Easy-v1"


def get_step_value(values, step_index):
    if isinstance(values, dict):
        return {key: array[step_index] for key, array in values.items()}
    return values[step_index]


def assert_replays_exactly(dataset):
    env = dataset.recover_environment()
    episode_metadata = dataset.storage.get_episode_metadata(dataset.episode_indices)
    for episode, metadata in zip(dataset, episode_metadata, strict=True):
        observation, info = env.reset(seed=metadata["seed"], options=metadata["options"])
        np.testing.assert_equal(observation, get_step_value(episode.observations, 0))
        np.testing.assert_equal(info, get_step_value(episode.infos, 0))
        for step_index, action in enumerate(episode.actions):
            observation, reward, terminated, truncated, info = env.step(action)
            expected_observation = get_step_value(episode.observations, step_index + 1)
            np.testing.assert_equal(observation, expected_observation)
            assert reward == episode.rewards[step_index]
            assert terminated == episode.terminations[step_index]
            assert truncated == episode.truncations[step_index]
            assert get_step_value(episode.infos, step_index + 1).items() <= info.items()


def create_dataset(run_cli, *arguments):
    result = run_cli("demos", *arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return minari.load_dataset(result.json["dataset"])


def read_directory_tree(directory):
    return {path: path.is_file() and path.read_bytes() for path in Path(directory).rglob("*")}


def save_replay(path, level, actions=None, **options):
    env = gym.make(EASY_ENV_ID, level=level, **options)
    env.reset(seed=5)
    if actions is None:
        actions = pe.solve(env).actions
    Replay.of(EASY_ENV_ID, options, level, 5, actions).save(path)
    return path


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("obs_type", ["features", "tiles", "pixels"])
def test_planner_episodes_replay_exactly(run_cli, obs_type):
    dataset = create_dataset(run_cli, "easy", "--episodes", 3, "--obs-type", obs_type)
    assert [episode.infos["is_success"][-1] for episode in dataset] == [True] * 3
    assert_replays_exactly(dataset)


@pytest.mark.parametrize("source", ["easy --level 4", "a.replay"])
def test_dataset_and_recovered_env_use_requested_looks(run_cli, source):
    save_replay("a.replay", 4)
    first_frames = set()
    for looks in ("plain", "train", "test"):
        dataset = create_dataset(run_cli, *source.split(), "--obs-type", "pixels", "--looks", looks)
        expected_frame, _ = gym.make(EASY_ENV_ID, level=4, obs_type="pixels", looks=looks).reset()
        np.testing.assert_array_equal(dataset[0].observations[0], expected_frame)
        assert_replays_exactly(dataset)
        first_frames.add(expected_frame.tobytes())
    assert len(first_frames) == 3


def test_sticky_actions_replay_exactly(run_cli):
    Path("walls.txt").write_text(".P..#...#..G\n############")
    flags = "--action-type buttons --repeat-action-probability 0.3 --seed 9 --episodes 4"
    dataset = create_dataset(run_cli, "walls.txt", *flags.split())
    assert len({episode.infos["y"].tobytes() for episode in dataset}) > 1
    assert_replays_exactly(dataset)


def test_generated_levels_are_unique_and_recovered_env_accepts_other_split(run_cli):
    dataset = create_dataset(run_cli, "easy", "--split", "test", "--num-levels", 3)
    episode_metadata = dataset.storage.get_episode_metadata(dataset.episode_indices)
    level_numbers = [metadata["options"]["level"] for metadata in episode_metadata]
    assert level_numbers == [1_500_000_000, 1_500_000_001, 1_500_000_002]
    env = dataset.recover_environment(split="validation")
    env.reset(seed=0)
    assert 1_000_000_000 <= env.unwrapped.level.number < 1_500_000_000
    mean_return = np.mean([episode.rewards.sum() for episode in dataset])
    assert minari.get_normalized_score(dataset, mean_return) == pytest.approx(1)


def test_dataset_embeds_level_file(run_cli, tmp_path):
    Path("my level.txt").write_text(GAP_LEVEL_TEXT)
    dataset = create_dataset(run_cli, "my level.txt")
    Path("my level.txt").unlink()
    assert (dataset.id, dataset.total_episodes) == ("platformer/my-level-planner-v0", 1)
    assert_replays_exactly(dataset)
    # Recovery works in a process that has not imported platformer_env.
    script = f"import minari; env = minari.load_dataset({dataset.id!r}).recover_environment()\n"
    script += "env.reset(); print(env.unwrapped.level.to_text(), end='')"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == GAP_LEVEL_TEXT
    assert str(tmp_path) not in json.dumps(dataset.env_spec.kwargs)


def test_replays_of_several_levels_form_one_dataset(run_cli):
    level = pe.Level.from_text(GAP_LEVEL_TEXT)
    save_replay("games/a.replay", level)
    save_replay("games/b.REPLAY", level, [2] * 99)
    dataset = create_dataset(run_cli, "games", save_replay("c.replay", 4))
    assert [episode.infos["is_success"][-1] for episode in dataset] == [True, False, True]
    assert_replays_exactly(dataset)


def test_unfinished_episode_is_truncated(run_cli):
    (episode,) = create_dataset(run_cli, save_replay("short.replay", 4, [0, 0, 0]))
    assert episode.truncations.tolist() == [False, False, True] and not episode.terminations.any()


def test_planner_replays_yields_none_for_failed_episode():
    levels = [pe.Level.from_text(text) for text in (GAP_LEVEL_TEXT, "#####\n#P#G#\n#####")]
    replay, failed_replay = demos.planner_replays("easy", 2, level=levels)
    assert replay.level == levels[0] and failed_replay is None


def test_existing_dataset_is_not_overwritten(run_cli):
    first_dataset = create_dataset(run_cli, "easy", "--episodes", 1)
    initial_files = read_directory_tree("datasets")
    assert "exists" in run_cli("demos", "easy", "--name", first_dataset.id).error_line
    assert create_dataset(run_cli, "easy", "--episodes", 1).id == "platformer/easy-planner-v1"
    assert initial_files.items() <= read_directory_tree("datasets").items()
    assert len(minari.list_local_datasets()) == 2


@pytest.mark.parametrize("error", [OSError("the disk is full"), KeyboardInterrupt()])
def test_failed_write_leaves_no_files(run_cli, monkeypatch, error):
    episodes = []
    build_episode = demos._build_episode

    def fail_on_second_call(*arguments):
        if episodes:
            raise error
        episodes.append(build_episode(*arguments))
        return episodes[0]

    monkeypatch.setattr(demos, "_build_episode", fail_on_second_call)
    assert run_cli("demos", "easy", "--episodes", 2).exit_code in (2, 130)
    assert episodes and not read_directory_tree("datasets")


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX resource limits")
def test_file_size_limit_prints_one_error_line_and_leaves_no_files(run_cli):
    """Run in a subprocess, because a failed write can crash the HDF5 library."""
    size_limits = [100, 5000, 20_000, 100_000, 300_000]  # bytes
    script = f"""
import resource
from platformer_env.cli import main
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
for size_limit in {size_limits}:
    resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit, max({size_limits})))
    assert main("demos easy --episodes 10".split()) == 2
"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    lines = [line for line in process.stderr.splitlines() if "compiling" not in line]
    assert len(lines) == len(size_limits)
    assert all("File too large" in line and "easy-planner-v0" in line for line in lines)
    assert not read_directory_tree("datasets")


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("sealed.txt", "won no episode"),
        ("easy --name ../outside", "Malformed"),
        ("easy --seed -1", "seed"),
        ("classic --split test", "generated"),
        ("missing.replay", "missing.replay"),
        ("a.replay sealed.txt", "sealed.txt"),
        ("a.replay slow.replay", "differ in frameskip"),
        ("a.replay empty.replay", "no steps"),
        ("a.replay --frameskip 2", "cannot override frameskip"),
        ("a.replay --episodes 2", "--episodes"),
    ],
)
def test_invalid_arguments_print_one_error_line_and_write_no_files(
    run_cli, arguments, expected_message
):
    Path("sealed.txt").write_text("#####\n#P#G#\n#####")
    save_replay("a.replay", 1, [2])
    save_replay("empty.replay", 1, [])
    save_replay("slow.replay", 1, [2], frameskip=2)
    assert expected_message in run_cli("demos", *arguments.split()).error_line
    assert not read_directory_tree("datasets")
