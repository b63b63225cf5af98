"""Recursive loading of the levels in a directory, skipping tilesets, images and documentation."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from platformer_env.formats.imported.csv_layers import find_layer_set
from platformer_env.formats.imported.ldtk.worlds import find_project_path
from platformer_env.formats.loading import load_level
from platformer_env.formats.registry import FORMATS, select_format
from platformer_env.formats.source import FileLoader, NotALevelError, prefix_errors
from platformer_env.helpers.errors import LevelError
from platformer_env.helpers.files import StrPath
from platformer_env.world.level import Level

MAX_FILES = 10_000
_LEVEL_SUFFIXES = {suffix for level_format in FORMATS for suffix in level_format.suffixes}
_DOCUMENTATION_STEMS = ("readme", "license", "licence", "credits")


class Skipped(NamedTuple):
    """The result of `scan_directory` for a path that is not a level."""

    reason: str


def scan_directory(
    directory: StrPath, **options: Any
) -> Iterator[tuple[Path, Level | LevelError | Skipped]]:
    """Load every file under `directory`. A Tiled map loads without its linked maps.

    Args:
        directory: The directory to scan. A hidden subdirectory is reported as one skipped path.
        **options: Keywords of `load_level`.

    Yields:
        Each path, with its level, its loading error, or the reason it was skipped.

    Raises:
        LevelError: If more than MAX_FILES files have a level's extension.
    """
    paths = sorted(_list_paths(Path(directory)))
    candidate_count = sum(path.suffix.lower() in _LEVEL_SUFFIXES for path in paths)
    if candidate_count > MAX_FILES:
        raise LevelError(
            f"{directory} has {candidate_count:,} level files; the limit is {MAX_FILES:,}"
        )
    for path in paths:
        reason = _get_skip_reason(path, Path(directory), bool(options.get("alone")))
        yield path, Skipped(reason) if reason else _load_file(path, options)


def load_directory(directory: StrPath, **options: Any) -> Iterator[tuple[Path, Level | LevelError]]:
    """Yield the levels and errors of `scan_directory`. Raise LevelError if there are none."""
    is_empty = True
    for path, result in scan_directory(directory, **options):
        if not isinstance(result, Skipped):
            is_empty = False
            yield path, result
    if is_empty:
        raise LevelError(f"{directory} has no levels")


def _list_paths(directory: Path) -> Iterator[Path]:
    walk_errors: list[OSError] = []
    for parent, directory_names, file_names in directory.walk(on_error=walk_errors.append):
        hidden_names = [name for name in directory_names if name.startswith(".")]
        directory_names[:] = [name for name in directory_names if not name.startswith(".")]
        yield from (parent / name for name in (*file_names, *hidden_names))
    yield from (Path(error.filename) for error in walk_errors)


def _get_skip_reason(path: Path, directory: Path, ignores_layer_sets: bool) -> str:
    suffix = path.suffix.lower()
    if path.name.startswith("."):
        return "it is hidden"
    if not path.is_file():
        return "it is not a regular file or a readable directory"
    if suffix not in _LEVEL_SUFFIXES:
        return "no level format has its extension"
    if suffix == ".ldtkl" and path.parent != directory and (project := find_project_path(path)):
        return f"it is part of {project.name}"
    if suffix == ".csv" and not ignores_layer_sets and (layer_set := find_layer_set(path)):
        first_path = next(iter(layer_set.path_by_layer.values()))
        return "" if path == first_path else f"it is a layer, loaded with {first_path.name}"
    return ""


def _load_file(path: Path, options: dict[str, Any]) -> Level | LevelError | Skipped:
    try:
        source = FileLoader().open(path)
        with prefix_errors(path):  # tests the format, since Tiled and LDtk both use .json
            is_tiled = select_format(source, options.get("format")).name == "tiled"
        return load_level(path, **(options | {"alone": True} if is_tiled else options))
    except LevelError as error:
        if path.suffix.lower() == ".txt" and path.stem.lower() in _DOCUMENTATION_STEMS:
            return Skipped("it is documentation")
        is_not_level = isinstance(error, NotALevelError)
        return Skipped(str(error).removeprefix(f"{path}: ")) if is_not_level else error
