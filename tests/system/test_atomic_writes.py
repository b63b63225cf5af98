"""Tests that file writes are atomic and preserve permissions."""

import os
import stat
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

import platformer_env as pe
from platformer_env.helpers.files import stage_atomic_write, write_file_atomically
from platformer_env.replay import Replay
from platformer_env.video import save_video

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and limits")


def skip_if_encoder_missing(file_name):
    if file_name.endswith(".mp4"):
        pytest.importorskip("imageio_ffmpeg")


def save_snapshot(path):
    env = gym.make("Platformer/Ledges-v1")
    env.reset()
    env.get_state().save(path)


WRITERS = {
    "a.toml": lambda path: pe.save_level(pe.load_level("tutorial"), path),
    "a.json": save_snapshot,
    "a.replay": lambda path: Replay.of("ledges", {}, None, 0, [1]).save(path),
    "a.gif": lambda path: save_video([np.zeros((4, 4, 3), np.uint8)], path, 10),
    "a.mp4": lambda path: save_video([np.zeros((4, 4, 3), np.uint8)], path, 10),
}


@posix_only
@pytest.mark.parametrize("mode", [0o600, 0o664])
@pytest.mark.parametrize("file_name", WRITERS)
def test_overwrite_preserves_permissions_and_symlink(tmp_path, file_name, mode):
    skip_if_encoder_missing(file_name)
    target = tmp_path / f"target-{file_name}"
    target.write_text("old")
    target.chmod(mode)
    (tmp_path / file_name).symlink_to(target)
    WRITERS[file_name](tmp_path / file_name)
    assert stat.S_IMODE(target.stat().st_mode) == mode
    assert (tmp_path / file_name).is_symlink() and target.read_bytes() != b"old"
    assert len(list(tmp_path.iterdir())) == 2


@posix_only
def test_temporary_file_has_target_permissions(tmp_path):
    (path := tmp_path / "a").touch(0o600)
    with stage_atomic_write(path) as temporary_path:
        assert stat.S_IMODE(temporary_path.stat().st_mode) == 0o600


@posix_only
def test_write_rejects_fifo_and_read_only_file(tmp_path, monkeypatch):
    os.mkfifo(fifo := tmp_path / "fifo")
    with pytest.raises(OSError, match="not a regular file"):
        write_file_atomically(fifo, "new")
    read_only_path = tmp_path / "read-only"
    read_only_path.write_text("old")
    monkeypatch.setattr(os, "access", lambda *_: False)  # root bypasses file permissions
    with pytest.raises(PermissionError, match="read-only"):
        write_file_atomically(read_only_path, "new")
    assert fifo.is_fifo() and read_only_path.read_text() == "old"


def test_concurrently_created_file_is_not_replaced(tmp_path):
    with pytest.raises(FileExistsError), stage_atomic_write(tmp_path / "a", replace=False):
        (tmp_path / "a").write_text("concurrent")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["concurrent"]


@posix_only
@pytest.mark.parametrize("file_name", ["a.mp4", "a.gif"])
def test_failed_video_write_raises_and_preserves_existing_file(tmp_path, file_name):
    skip_if_encoder_missing(file_name)
    (tmp_path / file_name).write_text("old")
    script = f"""
import resource, numpy as np
from platformer_env.video import save_video
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))  # simulates a full disk
frames = np.random.default_rng(0).integers(255, size=(10, 96, 96, 3), dtype="u1")
save_video(frames, "{file_name}", 15)
"""
    process = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert process.stderr.splitlines()[-1].startswith(b"OSError")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
