"""Hot reloading of a level when one of its source files changes."""

from pathlib import Path
from typing import Any, NamedTuple

from platformer_env.formats import list_source_files, load_level
from platformer_env.helpers.files import StrPath
from platformer_env.play.session import PlaySession

_POLL_INTERVAL_FRAMES = 10


class _FileSignature(NamedTuple):
    modification_time_ns: int
    byte_count: int
    inode: int


class LevelWatcher:
    """A polling watcher for the files that `load_level(source, **load_options)` reads.

    `error_message` is the error of the latest reload, or "" if that reload succeeded.
    """

    def __init__(self, source: StrPath, **load_options: Any) -> None:
        self.source = source
        self.error_message = ""
        self._load_options = load_options
        self._frame_count = 0
        self._record_signatures()

    def reload_if_changed(self, session: PlaySession) -> PlaySession | None:
        """Return a copy of `session` on the reloaded level, or None if no valid change was found.

        Must be called once per frame. Polls the files every `_POLL_INTERVAL_FRAMES` calls.
        """
        self._frame_count += 1
        if self._frame_count % _POLL_INTERVAL_FRAMES or self._signatures == self._read_signatures():
            return None
        self._record_signatures()  # before loading, so the next poll detects a concurrent write
        try:
            reloaded_session = session.copy_with_level(
                load_level(self.source, **self._load_options)
            )
        except ValueError as error:
            self.error_message = str(error)
            return None
        self.error_message = ""
        return reloaded_session

    def _record_signatures(self) -> None:
        # Includes the unresolved `source`: a symlink can be retargeted, or a deleted file restored.
        self._paths = [Path(self.source), *list_source_files(self.source, **self._load_options)]
        self._signatures = self._read_signatures()

    def _read_signatures(self) -> list[_FileSignature | None]:
        return [_read_signature(path) for path in self._paths]


def _read_signature(path: Path) -> _FileSignature | None:
    try:
        stat_result = path.stat()
    except OSError:
        return None
    return _FileSignature(stat_result.st_mtime_ns, stat_result.st_size, stat_result.st_ino)
