import json

import pytest

from platformer_env.agents import train
from platformer_env.cli import main

WALL_LEVEL_TEXT = "........\n........\n........\nP..#...G\n########\n"
PIT_LEVEL_TEXT = "..........\n..........\n..........\nP........G\n####..####\n"


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    """Change to a temporary directory that contains the levels `hop.txt` and `pit.txt`."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hop.txt").write_text(WALL_LEVEL_TEXT)
    (tmp_path / "pit.txt").write_text(PIT_LEVEL_TEXT)
    return tmp_path


@pytest.fixture
def require_train_extra():
    """Skip the test unless the `train` extra is installed."""
    pytest.importorskip("stable_baselines3")


@pytest.fixture
def train_short_run(working_directory, require_train_extra):
    """Return a function that trains a run, by default for 256 steps on `hop.txt`."""

    def train_run(agent="ppo", steps=256, **options):
        options = {"level": "hop.txt", "time_limit": 100} | options
        return train("easy", agent, steps=steps, progress_bar=False, **options)

    return train_run


@pytest.fixture
def run_json_command(working_directory, capsys):
    """Return a function that runs a command with `--json` and returns the parsed output."""

    def run_command(command_line):
        assert main([*command_line.split(), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run_command


@pytest.fixture
def run_failing_command(working_directory, capsys):
    """Return a function that runs a command, asserts exit code 2 and returns stderr."""

    def run_command(command_line):
        assert main(command_line.split()) == 2
        return capsys.readouterr().err

    return run_command
