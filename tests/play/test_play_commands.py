"""Tests of video recording, and of error reporting in the play, record and edit commands."""

import dataclasses
import json
import shutil
from pathlib import Path

import pytest
from PIL import Image, ImageSequence
from play_inputs import STEP_LEVEL

import platformer_env as pe
from platformer_env.agents import Run
from platformer_env.cli import main
from platformer_env.play import record
from platformer_env.replay import Replay


@pytest.fixture(autouse=True)
def use_directory_with_level(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("step.txt").write_text(STEP_LEVEL)


def run_record_command(capsys, *arguments):
    assert main(["record", *arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def read_gif_duration(path):
    with Image.open(path) as gif:
        return sum(frame.info["duration"] for frame in ImageSequence.Iterator(gif)) / 1000


def test_record_planner_writes_real_time_gif_to_unused_path(capsys):
    Path("step.gif").write_text("existing")
    report = run_record_command(capsys, "step.txt", "--fps", "10")
    tick_count = pe.solve(pe.load_level("step.txt")).ticks
    assert report == {
        "path": "step-2.gif",
        "seconds": tick_count / 60,
        "cause": "won",
        "episodes": 1,
    }
    assert read_gif_duration("step-2.gif") == pytest.approx(tick_count / 60 + 1, abs=0.11)
    assert Path("step.gif").read_text() == "existing"


def test_record_replay_with_frameskip_renders_every_tick(capsys):
    imageio_ffmpeg = pytest.importorskip("imageio_ffmpeg")
    Replay.of("classic", {"frameskip": 4}, None, 0, [2] * 6).save("a.replay")
    assert run_record_command(capsys, "a.replay", "-o", "a.mp4")["seconds"] == 24 / 60
    assert imageio_ffmpeg.count_frames_and_secs("a.mp4")[0] == 24 + 60


def test_record_stops_after_seconds_limit(capsys):
    report = run_record_command(
        capsys, "classic", "--agent", "random", "--seconds", "1", "--fps", "10"
    )
    assert report == {"path": "classic.gif", "seconds": 1.0, "cause": "none", "episodes": 1}


def test_record_retries_trained_agent_until_win(capsys):
    pytest.importorskip("safetensors")
    run_directory = Path(__file__).parents[1] / "released/0.1.0/runs/vector"
    run = Run.load(shutil.copytree(run_directory, "run"))
    dataclasses.replace(run, task=run.task.replace(time_limit=215)).save()
    flags = ["run", "--fps", "10", "--seconds", "60"]
    assert run_record_command(capsys, *flags, "--seed", "0")["cause"] == "time_limit"
    report = run_record_command(capsys, *flags)
    assert report["cause"] == "won"
    assert report["episodes"] > 1


def test_record_overwrites_only_with_force(capsys):
    Path("existing.gif").write_text("existing")
    assert main(["record", "step.txt", "-o", "existing.gif"]) == 2
    assert "--force" in capsys.readouterr().err
    assert Path("existing.gif").read_text() == "existing"
    assert run_record_command(capsys, "step.txt", "-o", "existing.gif", "--force")["cause"] == "won"
    assert read_gif_duration("existing.gif") > 1


def test_record_accepts_callable_policy():
    record("a.gif", "step.txt", lambda observation: 2, time_limit=30)
    assert read_gif_duration("a.gif") == pytest.approx(1.5, abs=0.04)


@pytest.mark.parametrize(
    ("command_line", "expected_message"),
    [
        ("play missing.txt", "missing.txt"),
        ("play classic --watch", "--watch needs a level's path"),
        ("play classic --level 3", "not generated"),
        ("play step.txt --agent", "no bundled agent"),
        ("play classic --agent missing", "missing: no such run"),
        ("play truncated.replay", "truncated.replay is damaged"),
        ("play truncated.replay --agent planner", "a replay has its own actions"),
        ("record", "name a replay, a game or a run"),
        ("record step.txt -o a.avi", ".gif or .mp4"),
        ("record enclosed.txt", "enclosed: it cannot be won"),
        ("edit new.tmx", "levels can be saved as .toml"),
        ("edit truncated.toml", "truncated.toml"),
    ],
)
def test_invalid_command_prints_one_error_line_and_writes_no_files(
    capsys, command_line, expected_message
):
    Path("truncated.replay").write_text('{"format": ')
    Path("truncated.toml").write_text("version = ")
    Path("enclosed.txt").write_text("#####\n#P#G#\n#####")
    initial_paths = set(Path().iterdir())
    assert main(command_line.split()) == 2
    stderr_lines = capsys.readouterr().err.splitlines()
    (error_line,) = (line for line in stderr_lines if "compiling" not in line)
    assert expected_message in error_line
    assert set(Path().iterdir()) == initial_paths
