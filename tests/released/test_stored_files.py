"""Tests that files stored by earlier releases load and give their recorded results."""

import hashlib
import shutil

import pytest
from release_artifacts import (
    EXPECTED_RESULTS,
    RELEASES_DIRECTORY,
    compute_initial_logits,
    hash_trajectory,
)

import platformer_env as pe
from platformer_env.agents import Run, load_agent, resume
from platformer_env.replay import Replay


def list_file_params(category):
    return [
        pytest.param(f"{release}/{name}", expected, id=f"{release}/{name}")
        for release, results in EXPECTED_RESULTS.items()
        for name, expected in results[category].items()
    ]


def iterate_trajectory_params():
    """Yield one parameter set per trajectory.

    Journey and Quest with non-default options are marked slow, because each compiles a kernel with
    every mechanic.
    """
    for release, results in EXPECTED_RESULTS.items():
        for trajectory in results["games"]:
            is_slow = (
                trajectory["id"].endswith(("Journey-v1", "Quest-v1")) and trajectory["options"]
            )
            name = (
                f"{release} {trajectory.get('snapshot', trajectory['id'])} {trajectory['options']}"
            )
            yield pytest.param(
                release, trajectory, id=name, marks=[pytest.mark.slow] if is_slow else []
            )


@pytest.mark.parametrize(("release", "trajectory"), list(iterate_trajectory_params()))
def test_trajectory_matches_stored_hash(release, trajectory):
    assert hash_trajectory(release, trajectory) == trajectory["digest"]


@pytest.mark.parametrize(("name", "expected"), list_file_params("replays"))
def test_stored_replay_gives_recorded_result(name, expected):
    replay = Replay.load(RELEASES_DIRECTORY / name)
    env = replay.make_env()
    env.reset(seed=replay.seed)
    steps = list(replay.steps(env))
    actual = {
        "steps": len(steps),
        "reward": sum(step.reward for step in steps),
        "x": steps[-1].info["x"],
    }
    assert actual == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("name", "expected"), list_file_params("levels"))
def test_stored_level_matches_recorded_hash(name, expected):
    mapping_path = (RELEASES_DIRECTORY / name).with_suffix(".mapping.toml")
    options = {"mapping": mapping_path} if mapping_path.exists() else {}
    text = pe.load_level(RELEASES_DIRECTORY / name, **options).to_text()
    assert hashlib.sha256(text.encode()).hexdigest().startswith(expected)


@pytest.mark.parametrize(("name", "expected"), list_file_params("runs"))
def test_stored_run_gives_recorded_logits_and_wins(name, expected):
    assert compute_initial_logits(name) == pytest.approx(expected["first_scores"], abs=1e-5)
    assert (
        load_agent(RELEASES_DIRECTORY / name).evaluate(20, against_planner=False).wins
        == expected["wins"]
    )


@pytest.mark.parametrize(
    "name",
    [
        "0.1.0/runs/vector",
        "0.1.0/runs/dqn",
        "0.2.0/runs/fast",
        "0.2.0/runs/fast-recurrent",
        "0.2.0/runs/fast-pixels",
    ],
)
def test_stored_run_resumes(name, tmp_path):
    pytest.importorskip("torch")
    run = Run.load(shutil.copytree(RELEASES_DIRECTORY / name, tmp_path / "run"))
    total_steps = run.steps + 8192
    assert resume(run.folder, steps=total_steps, progress_bar=False).steps == total_steps


@pytest.mark.parametrize(("release", "name"), [("0.1.0", "easy-v0"), ("0.2.0", "intro-v0")])
def test_stored_dataset_replays_in_recovered_env(release, name, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(RELEASES_DIRECTORY / release / "datasets"))
    dataset = minari.load_dataset(f"released/{name}")
    env = dataset.recover_environment()
    (metadata,) = dataset.storage.get_episode_metadata([0])
    assert env.spec.max_episode_steps > 1800  # d3rlpy requires a step limit
    env.reset(seed=metadata["seed"], options=metadata["options"])
    assert [env.step(action)[1] for action in dataset[0].actions] == dataset[0].rewards.tolist()
