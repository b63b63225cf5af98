"""Tests of the `train` and `eval` commands."""

import shlex
from pathlib import Path

import pytest
from PIL import Image

from platformer_env.agents import Run
from platformer_env.agents.runs import lock_run_directory
from platformer_env.agents.session import Session
from platformer_env.cli import main

TRAIN_COMMAND = "train hop.txt --steps 300 --time-limit 100"


@pytest.mark.usefixtures("require_train_extra")
def test_train_and_eval_report_same_success_rate(run_json_command):
    train_report = run_json_command(f"{TRAIN_COMMAND} --seed 3 --set learning-rate=1e-4")
    run = Run.load(train_report["run"])
    assert (train_report["steps"], run.seed, run.settings["learning_rate"]) == (288, 3, 1e-4)
    assert train_report["training_options"] == {"level": "hop", "compass": True, "time_limit": 100}
    assert Image.open(run.folder / "agent.gif").n_frames > 1
    assert Image.open(run.folder / "curve.png").width > 100
    assert run_json_command(f"eval {run.folder}")["success_rate"] == train_report["success_rate"]
    assert run_json_command(f"eval {run.folder} medium --episodes 2")["split"] == "test"


def test_existing_run_is_not_overwritten(train_short_run, run_failing_command):
    first_directory = train_short_run().folder
    second_directory = train_short_run().folder
    assert first_directory != second_directory
    model_bytes = (first_directory / "model.safetensors").read_bytes()
    assert "already contains a run" in run_failing_command(
        f"{TRAIN_COMMAND} --out {first_directory}"
    )
    assert "keeps its seed" in run_failing_command(f"train --resume {first_directory} --seed 5")
    assert "keeps its game" in run_failing_command(f"train classic --resume {first_directory}")
    assert "keeps its settings" in run_failing_command(
        f"train --resume {first_directory} --set width=8"
    )
    assert "--alone" in run_failing_command(f"train --resume {first_directory} --alone")
    assert (first_directory / "model.safetensors").read_bytes() == model_bytes


@pytest.mark.parametrize(
    ("command_line", "expected_message"),
    [
        ("train nowhere.txt", "nowhere.txt"),
        ("train --set speed=3", "'speed'"),
        ("train --set gamma=2", "gamma"),
        ("train --set width=wide", "width"),
        ("train --set width=1e9", "width"),
        ("train --set depth=1e400", "depth"),
        ("train --agent dqn --set buffer_size=1e13 --out deep/er", "buffer_size"),
        ("train --seed -1", "seed"),
        ("train --num-levels 5", "num_levels"),
        ("train --agent dqn --obs-type pixels", "vector"),
        ("train --out hop.txt", "in use"),
        ("train --resume", "run directory"),
        ("train --pixels-size 32", "--obs-type pixels"),
        ("train --action-type buttons --climbing", "--action-type discrete"),
        ("eval easy --looks test", "--obs-type pixels"),
        ("eval easy --mapping hop.txt", "--mapping"),
        ("eval easy --alone", "--alone"),
        ("eval nothing", "no such run"),
        ("eval .", "not a run"),
        ("eval random", "requires a game"),
        ("eval random ledges --save-failures .", "in use"),
    ],
)
def test_invalid_arguments_report_cause_and_create_no_files(
    run_failing_command, working_directory, command_line, expected_message
):
    if command_line.startswith("train"):
        pytest.importorskip("stable_baselines3")
    assert expected_message in run_failing_command(command_line)
    assert {path.name for path in working_directory.iterdir()} == {"hop.txt", "pit.txt"}


@pytest.mark.usefixtures("require_train_extra")
def test_allocation_failure_removes_run_directory(
    run_failing_command, working_directory, monkeypatch
):
    import torch

    monkeypatch.setattr(
        "platformer_env.agents.ppo.build_model", lambda *_: torch.empty(2**60, dtype=torch.int8)
    )
    for flags in ("", "--out deep/er"):
        assert "more memory" in run_failing_command(f"{TRAIN_COMMAND} {flags}")
        assert {path.name for path in working_directory.iterdir()} == {"hop.txt", "pit.txt"}


@pytest.mark.usefixtures("require_train_extra")
def test_checkpoint_write_failure_removes_run_directory(
    run_failing_command, working_directory, monkeypatch
):
    def raise_disk_full_error(path, *_):
        path.parent.mkdir()
        raise OSError("No space left on device")

    monkeypatch.setattr("platformer_env.agents.runs.save_tensors", raise_disk_full_error)
    assert "No space" in run_failing_command(f"{TRAIN_COMMAND} --out deep/er")
    assert {path.name for path in working_directory.iterdir()} == {"hop.txt", "pit.txt"}


@pytest.mark.usefixtures("require_train_extra")
def test_resume_hint_is_shell_quoted(working_directory, monkeypatch, capsys):
    monkeypatch.setattr(Session, "report", lambda session, *_: session._handle_interrupt())
    assert main([*TRAIN_COMMAND.split(), "--agent", "fast", "--out", "my runs (2)/it's"]) == 130
    report, _, command = capsys.readouterr().out.partition("To resume:")
    assert shlex.split(command) == ["platformer", "train", "--resume", "my runs (2)/it's"]
    assert "time_limit=100" in report


def test_resume_keeps_stored_option_without_flag(train_short_run, run_json_command):
    run = train_short_run(compass=True, plan_missing_route=False)
    assert (
        run_json_command(f"{TRAIN_COMMAND} --resume {run.folder}")["options"]["plan_missing_route"]
        is False
    )


def test_locked_run_directory_is_rejected(train_short_run, run_failing_command):
    run = train_short_run()
    Path("empty").mkdir()
    with lock_run_directory(run.folder), lock_run_directory(Path("empty")):
        assert "another process" in run_failing_command(f"train --resume {run.folder} --steps 9000")
        assert "another process" in run_failing_command(f"{TRAIN_COMMAND} --out empty")
    assert Run.load(run.folder).budget == run.budget


def test_eval_supports_baselines_and_saves_failures(run_json_command):
    assert run_json_command("eval Planner pit.txt --episodes 2")["success_rate"] == 1
    result = run_json_command(
        "eval random pit.txt --episodes 9 --time-limit 50 --save-failures lost"
    )
    assert result["failures"] == {"time_limit": 9}
    assert sorted(map(str, Path("lost").iterdir())) == result["replays"]
