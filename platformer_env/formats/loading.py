"""Loading of a level from a path, a bundled name or a string."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

from platformer_env.formats.imported.mapping import read_mapping
from platformer_env.formats.registry import Format, select_format
from platformer_env.formats.source import FileLoader, Source, prefix_errors
from platformer_env.helpers.errors import LevelError
from platformer_env.helpers.files import StrPath
from platformer_env.helpers.validation import to_builtin
from platformer_env.world.level import Level
from platformer_env.world.physics import Physics

_COMMON_OPTIONS = ("physics", "mapping", "alone")


def load_level(source: StrPath, *, format: str | None = None, **options: Any) -> Level:
    """Load a level from a file, or a bundled level by name.

    Args:
        source: A path, or the case-insensitive name of a bundled level such as "classic". An
            existing file takes precedence over a bundled level of the same name.
        format: "toml", "txt", "png", "lvl", "mario", "tiled", "ldtk" or "csv". None selects the
            format by the file's extension and content.
        **options: Reader options. A value of None is the same as omitting the option.

            - `physics`: A `Physics` or a profile name, which overrides the file's physics.
            - `mapping`: The path of a mapping file, which assigns roles in imported maps.
            - `alone`: If true, an imported map loads without its linked maps and layer files.
            - `start`, `exit`: A cell (column, row) that overrides the file's start or replaces
              all its exits. TOML files do not accept these.
            - `level`: The name or index of the only level to load from an LDtk project.
            - A role, such as `solid` or `hazard`: The name or names that have that role in an
              imported map, in place of the role's default terms.

    Returns:
        The level, named after the file unless the file specifies a name. Its `notes` and `doubts`
        list the assumptions that an import made.

    Raises:
        LevelError: If a file is missing, malformed or over a size limit, or if an option is
            invalid for the format. The message names the file and the cause.
    """
    return _load_file(source, FileLoader(), format, options)


def list_source_files(source: StrPath, *, format: str | None = None, **options: Any) -> list[Path]:
    """Return every path that `load_level` opens or tries to open, up to the first error."""
    file_loader = FileLoader()
    with suppress(LevelError):
        _load_file(source, file_loader, format, options)
    return file_loader.paths


def parse_text(text: str, *, format: str | None = None, **options: Any) -> Level:
    """Parse a level from a string. No file is opened, except that of the option `mapping`.

    Args:
        text: The content of a level file. By default it is a grid with one character per cell.
        format: The name of a text-based format, as for `load_level`. None parses `text` as the
            content of a `.txt` file.
        **options: The reader options of `load_level`.

    Returns:
        The parsed level.

    Raises:
        LevelError: If `text` is malformed or refers to a file, or if an option is invalid.
    """
    return _read_source(Source.from_text(text), format, options)


def parse_bytes(content: bytes, format: str) -> Level:
    return _read_source(Source(content), format, {})


def level_from_toml(text: str) -> Level:
    """Parse the output of `level_to_toml`. A link to another file raises LevelError."""
    return parse_text(text, format="toml")


def level_from_dict(serialized: dict[str, Any]) -> Level:
    """Deserialize the output of `level_to_dict`, including the level's solution."""
    level = level_from_toml(serialized["level"])
    if serialized.get("generated_ancestor"):
        level = level.replace(has_generated_ancestor=True)
    return level.with_solution(bytes.fromhex(serialized.get("solution", "")))


def list_bundled_levels() -> list[str]:
    """Return the sorted names of the levels that are installed with the package."""
    return list(_index_bundled_levels())


def get_bundled_path(name: str) -> Path:
    """Return the path of the bundled level `name`, ignoring files in the working directory."""
    path_by_name = _index_bundled_levels()
    if name.lower() not in path_by_name:
        raise LevelError(f"{name}: no such file or bundled level ({', '.join(path_by_name)})")
    return path_by_name[name.lower()]


@cache
def _index_bundled_levels() -> dict[str, Path]:
    paths = sorted(Path(str(resources.files("platformer_env.levels"))).iterdir())
    return {path.stem: path for path in paths if path.suffix in (".toml", ".txt")}


def _resolve_path(source: StrPath) -> Path:
    if not isinstance(source, str | os.PathLike):
        raise LevelError(f"a level is a path or a bundled name, not {source!r}")
    if isinstance(source, str) and "\n" in source:
        raise LevelError("source is a level's text, not its path; use Level.from_text")
    path = Path(source)
    is_stem = isinstance(source, str) and source == path.stem
    # Path.is_file raises for a name that is too long.
    if is_stem and not os.path.isfile(path):  # noqa: PTH113
        return get_bundled_path(str(source))
    return path


def _load_file(
    source: StrPath, file_loader: FileLoader, format_name: str | None, options: dict[str, Any]
) -> Level:
    path = _resolve_path(source)
    file_source = file_loader.open(path)
    with prefix_errors(path):
        level = _read_source(file_source, format_name, options)
    return level if level.name else level.replace(name=path.stem)


def _read_source(source: Source, format_name: str | None, options: dict[str, Any]) -> Level:
    mapping = read_mapping(options.get("mapping"), source.file_loader)
    level_format = select_format(source, format_name, mapping)
    if not source.data:
        raise LevelError("it is empty")
    _validate_option_names(level_format, options)
    options = {name: to_builtin(value) for name, value in options.items() if value is not None}
    physics = _resolve_physics(options.pop("physics", None))
    options["mapping"] = replace(mapping, physics=physics or mapping.physics)
    reader_options = {name: options[name] for name in options if name in level_format.options}
    level = level_format.read(source, **reader_options)
    physics = physics or level.physics or mapping.physics
    return level if physics is None else level.replace(physics=physics)


def _validate_option_names(level_format: Format, options: dict[str, Any]) -> None:
    valid_names = dict.fromkeys([*level_format.options, *_COMMON_OPTIONS])
    for name in options:
        if name not in valid_names:
            raise LevelError(
                f"the {level_format.name} format has no option {name!r}; "
                f"it has {', '.join(valid_names)}"
            )


def _resolve_physics(physics: Physics | str | None) -> Physics | None:
    if physics is None or isinstance(physics, Physics):
        return physics
    try:
        return Physics.profile(physics)
    except ValueError as error:
        raise LevelError(str(error)) from None
