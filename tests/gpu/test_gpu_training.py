"""Tests of the `fast` algorithm on a GPU."""

import itertools
import json

import numpy as np
import pytest

from platformer_env.agents import train
from platformer_env.agents.runs import Run
from platformer_env.agents.training import resume
from platformer_env.cli import main

pytest.importorskip("torch")

SMALL_SETTINGS = {"num_envs": 8, "rollout_steps": 4, "minibatches": 2, "width": 16, "patience": 16}


@pytest.fixture(autouse=True)
def limit_level_count(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("platformer_env.agents.training.GPU_LEVEL_COUNT", 4)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [{}, {"obs_type": "tiles", "action_type": "buttons"}, {"obs_type": "pixels"}],
    ids=str,
)
def test_graph_replay_matches_eager_execution(gpu, monkeypatch, options):
    def train_checkpoint():
        train_kwargs = {
            "steps": 32 * 6,
            "settings": SMALL_SETTINGS,
            "progress_bar": False,
            "time_limit": 60,
        }
        return train(
            "easy", "fast", device="cuda", **train_kwargs, **options
        ).load_last_checkpoint()

    graph_checkpoint = train_checkpoint()
    monkeypatch.setattr(
        type(gpu),
        "iterate_graph_replays",
        lambda _, function: (function() for _ in itertools.count()),
    )
    eager_checkpoint = train_checkpoint()
    assert graph_checkpoint.step_count == 32 * 6
    assert graph_checkpoint.curve
    assert graph_checkpoint.state.keys() == eager_checkpoint.state.keys()
    if gpu.device.type == "cpu":  # a real GPU may choose other algorithms within a graph
        assert graph_checkpoint.curve == eager_checkpoint.curve
        assert all(
            np.array_equal(graph_checkpoint.state[name], eager_checkpoint.state[name])
            for name in eager_checkpoint.state
        )


def test_run_resumes_across_devices(gpu, capsys):
    command = ["train", "easy", "--out", "run", "--time-limit", "60", "--json"]
    command += [f"--set={name}={value}" for name, value in SMALL_SETTINGS.items()]
    head_weights = []
    for steps, extra_flags in (
        (96, "--device CUDA"),
        (192, "--resume"),
        (288, "--device cuda --resume"),
    ):
        assert main([*command, "--steps", str(steps), *extra_flags.split()]) == 0
        report = json.loads(capsys.readouterr().out)
        run = Run.load("run")
        assert (report["steps"], report["agent"], report["split"]) == (steps, "fast", "test")
        head_weights.append(run.load_last_checkpoint().state["policy.head.weight"])
    assert run.task.config.num_levels == 4
    assert all(
        (previous_weights != next_weights).any()
        for previous_weights, next_weights in itertools.pairwise(head_weights)
    )


def test_fast_learns_in_bfloat16(gpu):
    run = train("topdown", "fast", device="cuda", steps=100_000, settings={"num_envs": 128})
    assert run.load_agent().evaluate(20, against_planner=False).success_rate > 0.8


def test_cpu_only_algorithm_rejects_cuda():
    pytest.importorskip("stable_baselines3")
    with pytest.raises(ValueError, match="requires the agent fast; ppo trains on the CPU"):
        train("classic", device="cuda")


def test_rejected_resume_keeps_budget():
    run = train("easy", "fast", steps=64, settings=SMALL_SETTINGS, progress_bar=False)
    with pytest.raises(ValueError, match="fixed set of levels"):
        resume(run.folder, steps=128, device="cuda")
    assert Run.load(run.folder).budget == 64


@pytest.mark.gpu
@pytest.mark.parametrize("env_name", ["classic", "hard"])
def test_default_settings_reach_success_threshold(env_name, monkeypatch):
    monkeypatch.setattr("platformer_env.agents.training.GPU_LEVEL_COUNT", 8192)
    run = train(env_name, "fast", device="cuda")
    assert run.load_agent().evaluate(500, against_planner=False).success_rate >= 0.95


@pytest.mark.gpu
def test_training_supports_cuda_default_device():
    import torch

    with torch.device("cuda"):
        run = train(
            "easy", "fast", device="cuda", steps=96, settings=SMALL_SETTINGS, progress_bar=False
        )
    assert run.steps == 96
