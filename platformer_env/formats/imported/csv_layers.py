"""Recognition of CSV files that are the layers of one map. Tiled names them `MAP_LAYER.csv`."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from platformer_env.formats.imported.vocabulary import VISUAL_TERMS, match_name, split_terms
from platformer_env.formats.source import list_directory

# A number in these positions belongs to the name of a map, as in `level_2` or `level2_ground`.
_MAP_NUMBER = re.compile(r"^\d|\d_")


class LayerSet(NamedTuple):
    name: str
    path_by_layer: dict[str, Path]


def find_layer_set(path: Path) -> LayerSet | None:
    """Return the layer files of the map that `path` belongs to, or None if it has only one file."""
    file_names = tuple(
        name for name in list_directory(path.parent) if name.lower().endswith(".csv")
    )
    prefix, file_by_layer = _group_files(file_names).get(path.name, ("", {}))
    if not file_by_layer:
        return None
    path_by_layer = {layer: path.parent / name for layer, name in file_by_layer.items()}
    return LayerSet(prefix or path.parent.name, path_by_layer)


@lru_cache(maxsize=1)
def _group_files(file_names: tuple[str, ...]) -> dict[str, tuple[str, dict[str, str]]]:
    """Return, for each layer file, its map's name and that map's files by layer."""
    files_by_prefix: dict[str, dict[str, str]] = {}
    for file_name in file_names:
        for prefix, layer_name in _split_stem(file_name[: -len(".csv")]):
            files_by_prefix.setdefault(prefix, {})[layer_name] = file_name
    groups: dict[str, tuple[str, dict[str, str]]] = {}
    for prefix in sorted(files_by_prefix, key=len):
        files = {
            layer: name for layer, name in files_by_prefix[prefix].items() if name not in groups
        }
        if _is_layer_set(list(files)):
            groups |= dict.fromkeys(files.values(), (prefix, files))
    return groups


def _split_stem(stem: str) -> Iterator[tuple[str, str]]:
    """Yield each possible split of `stem` as (map name, layer name)."""
    if _is_layer_name(stem) and not re.search(r"\d|_", stem):  # the directory names the map
        yield "", stem
    for underscore in re.finditer("(?<=.)_(?=.)", stem):
        layer_name = stem[underscore.end() :]
        if not _MAP_NUMBER.search(layer_name):
            yield stem[: underscore.start()], layer_name


def _is_layer_name(name: str) -> bool:
    match, terms = match_name(name), split_terms(name)
    return match.is_certain if match else "layer" in terms or not VISUAL_TERMS.isdisjoint(terms)


def _is_layer_set(names: list[str]) -> bool:
    """Return whether `names` are layers, like `ground` and `props`, rather than separate maps."""
    known = [name for name in names if _is_layer_name(name)]
    has_terrain = any(_is_terrain_name(name) for name in known)
    return len(names) > 1 and (has_terrain or len(known) > 1)


def _is_terrain_name(name: str) -> bool:
    match = match_name(name)
    return match.role == "solid" if match else "layer" in split_terms(name)
