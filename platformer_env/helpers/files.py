"""Atomic file writes: after a crash, a file has either its old or its new contents."""

import errno
import itertools
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformer_env.helpers.interrupts import defer_interrupts

StrPath = str | os.PathLike[str]


@contextmanager
def stage_atomic_write(path: StrPath, replace: bool = True) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, and rename it to `path` if the block succeeds.

    A replaced file keeps its permissions.

    Raises:
        FileExistsError: If `path` exists and `replace` is false.
        OSError: If `path` is not a writable regular file, or the write fails.
    """
    target = Path(path).resolve()
    _check_target(path, replace)
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        _create_temporary_file(temporary_path, target)
        yield temporary_path
        with temporary_path.open("rb+") as file:
            os.fsync(file.fileno())
        with defer_interrupts():
            if not replace:
                target.touch(exist_ok=False)  # another process may have created it meanwhile
            temporary_path.replace(target)
    except OSError as error:
        if error.filename in (None, str(temporary_path)) and error.errno:
            error.filename = os.fspath(path)
        raise
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def write_file_atomically(path: StrPath, content: bytes | str, replace: bool = True) -> None:
    """Write `content` to `path` through `stage_atomic_write`, encoding text as UTF-8."""
    with stage_atomic_write(path, replace) as temporary_path:
        temporary_path.write_bytes(content.encode() if isinstance(content, str) else content)


def check_empty_directory(directory: StrPath, ignored_name: str = "") -> None:
    """Raise `ValueError` if `directory` is a file, or has any entry other than `ignored_name`."""
    path = Path(directory)
    entry_names = {entry.name for entry in path.iterdir()} if path.is_dir() else set()
    if (path.exists() and not path.is_dir()) or entry_names - {ignored_name}:
        raise ValueError(f"{directory} is in use; choose a new or empty directory")


def find_unused_path(directory: Path, name: str, suffix: str) -> Path:
    """Return a nonexistent path in `directory`, formed from the sanitized `name` and `suffix`.

    The stem is the first unused one of NAME, NAME-2, NAME-3 and so on.
    """
    base_stem = re.sub(r"\W+", "-", name)[:60].strip("-") or "level"
    stems = itertools.chain([base_stem], (f"{base_stem}-{number}" for number in itertools.count(2)))
    paths = (directory / f"{stem}{suffix}" for stem in stems)
    return next(path for path in paths if not os.path.lexists(path))


def _check_target(path: StrPath, replace: bool) -> None:
    """Raise the errors that an in-place write would raise, because a rename bypasses them."""
    target = Path(path)
    if not target.exists():
        return
    if not replace:
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), os.fspath(path))
    if not target.is_file():
        raise OSError(f"{path} is not a regular file")
    if not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(path))


def _create_temporary_file(temporary_path: Path, target: Path) -> None:
    """Create `temporary_path` with the owner and mode of `target`, to avoid exposing its data."""
    temporary_path.touch(0o600 if target.exists() else 0o666, exist_ok=False)
    if not target.exists():
        return
    if os.name == "posix":
        target_stat = target.stat()
        for user_id, group_id in ((-1, target_stat.st_gid), (target_stat.st_uid, -1)):
            with suppress(OSError):  # only root can change a file's owner
                os.chown(temporary_path, user_id, group_id)
    shutil.copymode(target, temporary_path)
