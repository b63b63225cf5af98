"""A fixture that runs the command-line interface in an empty working directory."""

import json
from typing import NamedTuple

import pytest

from platformer_env.cli import main


class ProcessResult(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def error_line(self):
        """Return the only stderr line, after asserting exit code 2 and an empty stdout."""
        (line,) = (line for line in self.stderr.splitlines() if "compiling" not in line)
        assert (self.exit_code, self.stdout) == (2, "")
        return line


@pytest.fixture
def run_cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.setenv("MINARI_DATASETS_PATH", "datasets")

    def run_command(*arguments):
        capsys.readouterr()
        exit_code = main([str(argument) for argument in arguments])
        return ProcessResult(exit_code, *capsys.readouterr())

    return run_command
