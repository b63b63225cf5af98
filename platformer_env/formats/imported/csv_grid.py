"""Grids of tile ids, as Tiled and spreadsheets export them: one file, or one file per layer."""

import csv
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from platformer_env.formats.imported.assembly import assemble_level
from platformer_env.formats.imported.context import ImportContext
from platformer_env.formats.imported.csv_layers import find_layer_set
from platformer_env.formats.imported.rasterizer import rasterize_map
from platformer_env.formats.imported.source_map import Budget, Definition, Layer, SourceMap
from platformer_env.formats.imported.tiled.cells import GID_MASK
from platformer_env.formats.imported.vocabulary import fold_name
from platformer_env.formats.source import Source, prefix_errors
from platformer_env.helpers.errors import LevelError
from platformer_env.world.level import Level
from platformer_env.world.limits import MAX_SIDE_LENGTH, check_map_size

_EMPTY, _BLANK = -1, -2
_SEPARATORS = "\t;,"  # in order of precedence, since a comma may be a decimal mark
_SEPARATOR_HINT = re.compile(r"\Asep=.(?=\n)", re.IGNORECASE)  # Excel's separator header
_TILE_ID = re.compile(r'\s*"?\s*([-+]?[0-9]{1,10})?(?:[.,]0*)?\s*"?\s*')
_MAX_FIELD_LENGTH = 40


def read_level(source: Source, **options: Any) -> Level:
    context = ImportContext(**options)
    budget = Budget()
    name = source.stem
    grids = {"": _parse_grid(source.decode_text())}
    if source.path and not options.get("alone") and (layer_set := find_layer_set(source.path)):
        grids = {}
        for layer_name, path in layer_set.path_by_layer.items():
            with prefix_errors(path.name):
                grids[layer_name] = _parse_grid(source.file_loader.open(path).decode_text())
            budget.consume(grids[layer_name].size)
        names = ", ".join(path.name for path in layer_set.path_by_layer.values())
        context.add_decision("layers", names)
        name = (
            source.stem if fold_name(source.stem) in context.mapping.endpoints else layer_set.name
        )
    context.set_first_map(name)
    source_map = _build_source_map(name, grids, budget, context)
    return assemble_level(rasterize_map(source_map, context), context, name=name)


def _build_source_map(
    name: str, grids: dict[str, NDArray[np.int32]], budget: Budget, context: ImportContext
) -> SourceMap:
    height, width = np.max([grid.shape for grid in grids.values()], axis=0).tolist()
    source_map = SourceMap(name, (width, height), 1, budget)
    # Tiled writes -1 for an empty cell. Other tools write 0.
    first_id = 0 if any((grid == _EMPTY).any() for grid in grids.values()) else 1
    for layer_name, grid in grids.items():
        layer = Layer((layer_name,)) if layer_name else Layer(is_logical=True)
        source_map.layers.append(layer)
        ids = np.where(grid >= first_id, grid + 1, 0).astype(np.uint32)
        source_map.add_grid(layer, ids, lambda value: Definition(selectors=[str(value - 1)]))
        if grid.shape != (height, width):
            context.add_decision("layers", f"padded {layer_name!r}", "layer size", layer_name)
    return source_map


def _parse_grid(text: str) -> NDArray[np.int32]:
    lines = _SEPARATOR_HINT.sub("", text).split("\n", 4 * MAX_SIDE_LENGTH)
    separator = _detect_separator(lines)
    # A row of separators is a row of empty cells, unless it follows the last tile.
    rows = [
        (line_number, line.rstrip(_SEPARATORS + " "))
        for line_number, line in enumerate(lines, 1)
        if line.strip() or separator in line
    ]
    while rows and not rows[-1][1]:
        rows.pop()
    # Quoted decimal commas can double the count of separators.
    max_width = max((line.count(separator) + 1 for _, line in rows), default=0)
    check_map_size((max_width + 1) // 2 if '"' in text else max_width, len(rows))
    parsed = [_parse_row(line, separator, line_number) for line_number, line in rows]
    grid = np.full((len(parsed), max(map(len, parsed))), _BLANK, np.int32)
    for row, ids in zip(grid, parsed, strict=True):
        row[: len(ids)] = ids
    return grid


def _detect_separator(lines: list[str]) -> str:
    for samples in ([line.strip(_SEPARATORS + " ") for line in lines], lines):
        for separator in _SEPARATORS:
            if any(separator in line for line in samples):
                return separator
    return ","


def _parse_row(line: str, separator: str, line_number: int) -> NDArray[np.int32]:
    try:
        fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise LevelError(f"line {line_number}: {error}") from None
    id_by_text = {text: _parse_tile_id(text) for text in dict.fromkeys(fields)}
    for text, tile_id in id_by_text.items():
        if tile_id is None:
            position = f"line {line_number}, cell {fields.index(text) + 1}"
            raise LevelError(f"{position}: {text!r:.40} is not a tile id")
    return np.fromiter(map(id_by_text.__getitem__, fields), np.int32, len(fields))


def _parse_tile_id(text: str) -> int | None:
    """Return the tile id in `text` without its flip bits, `_EMPTY`, `_BLANK`, or None if invalid.

    Tiled writes an id with flip bits as a signed 32-bit integer.
    """
    match = _TILE_ID.fullmatch(text) if len(text) <= _MAX_FIELD_LENGTH else None
    if match is None:
        return None
    value = int(match[1] or _BLANK)
    if not match[1] or value == _EMPTY:
        return value
    is_valid = 0 <= value < 2**32 or -(2**31) <= value < -GID_MASK - 1
    return value & GID_MASK if is_valid else None
