"""Size-limited reading of level files, resolution of their references, and error context."""

import os
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from platformer_env.helpers.errors import LevelError

MAX_BYTES = 128 << 20  # total over all files of one level


class NotALevelError(LevelError):
    """An error for a file of another type, such as a tileset, which a directory scan skips."""


def list_directory(directory: Path) -> list[str]:
    """Return the sorted names in `directory`, or an empty list if it cannot be read."""
    with suppress(OSError, ValueError):
        return sorted(path.name for path in directory.iterdir())
    return []


def _normalize_name(name: str) -> str:
    return unicodedata.normalize("NFC", name)


@contextmanager
def prefix_errors(prefix: object) -> Iterator[None]:
    """Prepend `prefix` to the message of any `LevelError` that the block raises."""
    try:
        yield
    except LevelError as error:
        error_type = NotALevelError if isinstance(error, NotALevelError) else LevelError
        raise error_type(f"{prefix}: {error}") from error.__cause__


@dataclass
class FileLoader:
    """A reader of one level's files, which records their paths and limits their total size."""

    paths: list[Path] = field(default_factory=list)
    total_bytes: int = 0
    _directory_indices: dict[tuple[Path, object], dict[str, Path]] = field(default_factory=dict)

    def index_directory(self, directory: Path, get_key: Callable[[str], str]) -> dict[str, Path]:
        """Return the paths in `directory`, keyed by `get_key(name)`. The result is cached."""
        if (directory, get_key) not in self._directory_indices:
            paths = {get_key(name): directory / name for name in list_directory(directory)}
            self._directory_indices[directory, get_key] = paths
        return self._directory_indices[directory, get_key]

    def match_path(self, path: Path) -> Path:
        """Return `path` as it is spelled on disk, in either Unicode normal form."""
        if str(path).isascii() or os.path.lexists(path):
            return path
        matched_path = Path(path.anchor)
        for name in path.parts[1:] if path.anchor else path.parts:
            paths = self.index_directory(matched_path, _normalize_name)
            matched_path = paths.get(_normalize_name(name), matched_path / name)
        return matched_path

    def open(self, path: Path) -> "Source":
        """Read the file at `path`. The path is appended to `paths` even if reading fails."""
        try:
            resolved_path = self.match_path(path).resolve()
            if resolved_path not in self.paths:
                self.paths.append(resolved_path)
            return Source(self._read_bytes(resolved_path), resolved_path, self)
        except (OSError, ValueError, RuntimeError) as error:
            raise LevelError(f"{path}: {getattr(error, 'strerror', None) or error}") from None

    def _read_bytes(self, path: Path) -> bytes:
        size = path.stat().st_size
        if not path.is_file():  # reading a pipe or a device could block indefinitely
            raise LevelError("not a regular file")
        self.total_bytes += size
        if self.total_bytes > MAX_BYTES:
            raise LevelError(f"a level's files may total at most {MAX_BYTES >> 20} MB")
        with path.open("rb") as file:
            return file.read(size)


@dataclass(frozen=True)
class Source:
    """The content of a level file, with the loader for the files that it references."""

    data: bytes
    path: Path | None = None  # None for a string, which may not refer to files
    file_loader: FileLoader = field(default_factory=FileLoader)

    @classmethod
    def from_text(cls, text: str) -> Self:
        if not isinstance(text, str):
            raise LevelError(f"a level's text must be a str, not {type(text).__name__}")
        return cls(text.encode(errors="surrogatepass"))

    @property
    def stem(self) -> str:
        return self.path.stem if self.path else ""

    def decode_text(self) -> str:
        """Decode `data` as UTF-8, removing any BOM and normalizing line endings to LF."""
        try:
            text = self.data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise LevelError(f"line {line}: not UTF-8 text; save the file as UTF-8") from None
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def open_reference(self, reference: str) -> "Source":
        """Read the file at `reference`, a path relative to the directory of `self.path`."""
        return self.file_loader.open(self.resolve_reference(reference))

    def resolve_reference(self, reference: str) -> Path:
        if self.path is None:
            raise LevelError(f"a level given as text cannot refer to the file {reference!r}")
        reference = reference.replace("\\", "/")
        if reference.startswith("//"):  # on Windows, opening it would access the network
            raise LevelError(f"{reference} is a network path")
        return self.file_loader.match_path(self.path.parent / reference)
