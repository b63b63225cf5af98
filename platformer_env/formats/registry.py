"""The registry of level formats, and format detection."""

import re
from collections.abc import Callable
from typing import NamedTuple

from platformer_env.formats.imported import csv_grid, mario
from platformer_env.formats.imported.ldtk import worlds as ldtk
from platformer_env.formats.imported.mapping import Mapping
from platformer_env.formats.imported.roles import ROLES
from platformer_env.formats.imported.tiled import maps as tiled
from platformer_env.formats.native import lvl, png, text, toml_reader, toml_writer
from platformer_env.formats.source import NotALevelError, Source
from platformer_env.helpers.errors import LevelError
from platformer_env.world.level import Level

_STORED_DOCUMENT = re.compile(rb'\s*\{\s*"format":\s*"platformer-env ([a-z]+)"')
_DOCUMENT_USAGE = {
    "replay": "; to watch it, pass it to `platformer play`",
    "run": "; to evaluate it, pass its directory to `platformer eval`",
}


class Format(NamedTuple):
    """A level format's reader, its optional writer, and the names of the reader's options."""

    name: str
    suffixes: tuple[str, ...]
    read: Callable[..., Level]  # takes a `Source`, and the options as keywords
    options: tuple[str, ...]
    write: Callable[[Level], bytes] | None = None
    matches_source: Callable[[Source], bool] = lambda source: True  # resolves a shared suffix


def _read_toml(source: Source, mapping: Mapping) -> Level:
    return toml_reader.read_level(
        source, lambda linked_source: _read_linked_file(linked_source, mapping)
    )


_ENDPOINT_OPTIONS = ("start", "exit")
_IMPORT_OPTIONS = (*ROLES, "mapping", "alone")
FORMATS = (
    Format("toml", (".toml",), _read_toml, ("mapping",), toml_writer.encode_level),
    Format(
        "mario", (".txt",), mario.read_level, _IMPORT_OPTIONS, matches_source=mario.matches_format
    ),
    Format("txt", (".txt",), text.read_level, _ENDPOINT_OPTIONS, text.encode_level),
    Format("png", (".png",), png.read_level, _ENDPOINT_OPTIONS, png.encode_level),
    Format("lvl", (".lvl",), lvl.read_level, _ENDPOINT_OPTIONS, lvl.encode_level),
    Format(
        "ldtk",
        (".ldtk", ".ldtkl", ".json"),
        ldtk.read_level,
        (*_IMPORT_OPTIONS, "level"),
        matches_source=ldtk.matches_format,
    ),
    Format("tiled", tiled.SUFFIXES, tiled.read_level, _IMPORT_OPTIONS),
    Format("csv", (".csv",), csv_grid.read_level, _IMPORT_OPTIONS),
)


def _read_linked_file(source: Source, mapping: Mapping) -> Level | None:
    format = select_format(source, mapping=mapping)
    if format.name == "toml":
        return None
    if "alone" in format.options:
        return format.read(source, mapping=mapping, alone=True)
    return format.read(source)


def _reject_stored_document(source: Source) -> None:
    if match := _STORED_DOCUMENT.match(source.data):
        document_type = match[1].decode()
        usage = _DOCUMENT_USAGE.get(document_type, "")
        raise NotALevelError(f"this is not a level, but a saved {document_type}{usage}")


def select_format(
    source: Source, name: str | None = None, mapping: Mapping | None = None
) -> Format:
    """Return the format called `name` or, if it is None, the format that matches `source`.

    A `mapping` that defines characters selects the "mario" format for every `.txt` file.
    """
    _reject_stored_document(source)
    suffix = ".txt" if source.path is None else source.path.suffix.lower()
    if name is None and suffix == ".txt" and mapping and mapping.characters:
        name = "mario"
    if name is None:
        candidates = [
            format
            for format in FORMATS
            if suffix in format.suffixes and format.matches_source(source)
        ]
    else:
        candidates = [format for format in FORMATS if format.name == str(name).lower()]
    if candidates:
        return candidates[0]
    reason = f"unknown extension {suffix!r}" if name is None else f"unknown format {name!r}"
    valid_formats = ", ".join(f"{format.name} ({' '.join(format.suffixes)})" for format in FORMATS)
    raise LevelError(f"{reason}; pass format= one of {valid_formats}")
