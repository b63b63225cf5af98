"""Tests that SIGTERM interrupts a subcommand like SIGINT and leaves no temporary file."""

import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from platformer_env.helpers import hdf5_files, interrupts
from platformer_env.video import save_video

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


def send_signal(signal_number=signal.SIGTERM):
    assert callable(signal.getsignal(signal_number)), "the signal would kill pytest"
    signal.raise_signal(signal_number)


@pytest.fixture(params=[signal.default_int_handler, signal.SIG_IGN], ids=["shell", "background"])
def sigint_handler(request):
    previous_handler = signal.signal(signal.SIGINT, request.param)
    yield
    signal.signal(signal.SIGINT, previous_handler)


@pytest.mark.parametrize(
    "command",
    [
        "convert tutorial a.toml",
        "solve tutorial --draw a.png",
        "record classic --agent random --seconds 1 --fps 10",
    ],
)
def test_sigterm_during_write_leaves_no_file(run_cli, monkeypatch, command):
    def terminate_during_output(descriptor):
        if any(Path().iterdir()):  # ignores fsync calls for the compilation cache
            send_signal()

    monkeypatch.setattr(os, "fsync", terminate_during_output)
    assert run_cli(*command.split()).exit_code == 143
    assert list(Path().iterdir()) == []
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


@pytest.mark.usefixtures("sigint_handler")
def test_sigterm_inside_hdf5_leaves_no_staging_directory(run_cli, monkeypatch):
    pytest.importorskip("h5py")
    pytest.importorskip("minari")
    monkeypatch.setattr(hdf5_files._DeferredErrorFile, "flush", lambda _: send_signal())
    assert run_cli("demos", "classic", "--episodes", 2).exit_code == 143
    assert list(Path("datasets").iterdir()) == []


def test_interrupted_mp4_write_stops_encoder(tmp_path, monkeypatch):
    pytest.importorskip("imageio_ffmpeg")
    processes = []
    original_popen = subprocess.Popen

    def record_process(*args, **kwargs):
        processes.append(original_popen(*args, **kwargs))
        return processes[-1]

    def generate_frames():
        yield np.zeros((4, 4, 3), np.uint8)
        raise KeyboardInterrupt

    monkeypatch.setattr(subprocess, "Popen", record_process)
    with pytest.raises(KeyboardInterrupt):
        save_video(generate_frames(), tmp_path / "a.mp4", 10)
    assert processes[-1].returncode is not None
    assert list(tmp_path.iterdir()) == []


@pytest.mark.usefixtures("sigint_handler")
def test_repeated_sigterm_calls_sigint_handler_once():
    """Guard against a second handler call, which would abort training before it saves."""
    calls = []
    with (
        interrupts.handle_termination_signals(),
        interrupts.handle_sigint(lambda: calls.append(True)),
    ):
        with interrupts.defer_interrupts():
            send_signal()
            assert calls == []
        send_signal()
    assert calls == [True]


def test_sighup_interrupts_unless_ignored():
    previous_handler = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with interrupts.handle_termination_signals():
            assert signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        with (
            pytest.raises(interrupts.TerminationInterrupt),
            interrupts.handle_termination_signals(),
        ):
            send_signal(signal.SIGHUP)
    finally:
        signal.signal(signal.SIGHUP, previous_handler)
