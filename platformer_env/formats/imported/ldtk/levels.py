"""Conversion of one level of an LDtk project to a `SourceMap`."""

from functools import cache
from math import ceil

import numpy as np
from numpy.typing import NDArray

from platformer_env.formats.imported.fields import (
    Node,
    get_field,
    get_integer,
    get_nodes,
    get_number,
    get_pair,
    parse_cells,
)
from platformer_env.formats.imported.geometry import make_rectangle
from platformer_env.formats.imported.ldtk.definitions import (
    Tileset,
    define_entity,
    read_fields,
    read_value_labels,
)
from platformer_env.formats.imported.roles import ART
from platformer_env.formats.imported.source_map import (
    Budget,
    Definition,
    Layer,
    SourceMap,
    group_indices,
)
from platformer_env.formats.imported.vocabulary import get_default_role
from platformer_env.formats.source import Source, prefix_errors
from platformer_env.helpers.errors import LevelError
from platformer_env.world.limits import check_map_size

_LAYER_TYPES = ("IntGrid", "Tiles", "Entities", "AutoLayer")  # in order of `_rank_grid` precedence
_FLIP_BIT_COUNT = 2
_FLIP_MASK = (1 << _FLIP_BIT_COUNT) - 1


class LevelReader:
    """A reader of one project's levels, which share its definitions and one budget."""

    def __init__(self, definitions: Node, project_source: Source) -> None:
        self._budget = Budget()
        self._layer_by_uid = {
            str(node.get("uid")): node for node in get_nodes(definitions, "layers")
        }
        tilesets = {str(node.get("uid")): node for node in get_nodes(definitions, "tilesets")}
        self._get_tileset = cache(lambda uid: Tileset(tilesets.get(uid, {}), project_source))

    def read_map(self, level: Node) -> SourceMap:
        layers = get_nodes(level, "layerInstances")
        if not layers:
            raise LevelError("it has no layers")
        cell_pixels = min(map(self._rank_grid, layers))[-1]
        width, height = (ceil(get_integer(level, key) / cell_pixels) for key in ("pxWid", "pxHei"))
        name, level_iid = get_field(level, "identifier", str, ""), str(level.get("iid"))
        source_map = SourceMap(name, (width, height), cell_pixels, self._budget)
        source_map.add_container(Definition(properties=read_fields(level, Layer(), level_iid)))
        for node in reversed(layers):  # LDtk lists layers from front to back
            with prefix_errors(f"layer {node['__identifier']!r}"):
                self._add_layer(source_map, node, level_iid)
        return source_map

    def _get_definition(self, node: Node) -> Node:
        return self._layer_by_uid.get(str(node.get("layerDefUid")), {})

    def _has_parallax(self, node: Node) -> bool:
        """Return whether a layer has a nonzero parallax factor. LDtk's default is 0, not 1."""
        definition = self._get_definition(node)
        return any(get_number(definition, f"parallaxFactor{axis}", 0) for axis in "XY")

    def _rank_grid(self, node: Node) -> tuple[bool, int, int]:
        """Return a layer's sort key. The layer with the lowest key sets the level's grid size."""
        layer_type = get_field(node, "__type", str)
        if layer_type not in _LAYER_TYPES:
            raise LevelError(f"unknown type of layer {layer_type!r}")
        has_values = bool(str(node.get("intGridCsv") or "").strip("0, \t\n"))
        is_empty = not (has_values or node.get("gridTiles") or node.get("entityInstances"))
        is_art = get_default_role(get_field(node, "__identifier", str)) == ART
        is_unused = is_empty or is_art or self._has_parallax(node)
        return is_unused, _LAYER_TYPES.index(layer_type), get_integer(node, "__gridSize", minimum=1)

    def _append_layer(self, source_map: SourceMap, node: Node) -> Layer:
        offset = np.array([get_number(node, f"__pxTotalOffset{axis}", 0) for axis in "XY"])
        layer = Layer(
            names=(node["__identifier"],),
            is_visible=node.get("visible") is not False and node.get("__opacity") != 0,
            is_parallax=self._has_parallax(node),
            origin=offset / source_map.cell_pixels,
            scale=1 / source_map.cell_pixels,
            cell_size=get_integer(node, "__gridSize") / source_map.cell_pixels,
        )
        source_map.layers.append(layer)
        return layer

    def _add_layer(self, source_map: SourceMap, node: Node, level_iid: str) -> None:
        layer = self._append_layer(source_map, node)
        for entity in get_nodes(node, "entityInstances"):
            _add_entity(source_map, layer, entity, level_iid)
        if node["__type"] == "IntGrid":
            self._add_int_grid(source_map, layer, node)
        tileset = self._get_tileset(str(node.get("__tilesetDefUid")))
        for key in ("gridTiles", "autoLayerTiles"):
            if tiles := get_nodes(node, key):
                tile_layer = self._append_layer(source_map, node)
                tile_layer.is_generated = key == "autoLayerTiles"
                _add_tiles(source_map, tile_layer, _parse_tiles(tiles, key), tileset)

    def _add_int_grid(self, source_map: SourceMap, layer: Layer, node: Node) -> None:
        width, height = get_integer(node, "__cWid"), get_integer(node, "__cHei")
        check_map_size(width, height)
        self._budget.consume(width * height)
        values = parse_cells(node.get("intGridCsv"), width * height).reshape(height, width)
        labels = read_value_labels(self._get_definition(node))
        layer.is_logical = layer.is_visible = True
        layer.scale = layer.cell_size
        box = 0, 0, layer.cell_size, layer.cell_size
        source_map.add_grid(
            layer, values, lambda value: Definition(labels.get(value, ()), [str(value)], box=box)
        )


def _add_entity(source_map: SourceMap, layer: Layer, node: Node, level_iid: str) -> None:
    size = get_number(node, "width", 0), get_number(node, "height", 0)
    corners = make_rectangle(get_pair(node, "px"), size, get_pair(node, "__pivot"))
    source_map.add_object(
        layer,
        define_entity(node, read_fields(node, layer, level_iid)),
        points=corners / source_map.cell_pixels + layer.origin,
        handles=(str(node["iid"]),) if node.get("iid") else (),
        is_sprite=True,
    )


def _parse_tiles(tiles: list[Node], key: str) -> NDArray[np.int32]:
    """Return one row (x, y, tile id, flip bits) for each of `tiles`."""
    try:
        rows = [(*tile["px"], tile["t"], tile.get("f", 0)) for tile in tiles]
        return np.array(rows, np.int32).reshape(len(tiles), 4)
    except (KeyError, TypeError, ValueError, OverflowError):
        raise LevelError(f"each of {key} needs a position px and a tile t") from None


def _add_tiles(
    source_map: SourceMap, layer: Layer, tile_records: NDArray[np.int32], tileset: Tileset
) -> None:
    source_map.budget.consume(len(tile_records))
    variants = (
        tile_records[:, 2].astype(np.int64) << _FLIP_BIT_COUNT | tile_records[:, 3] & _FLIP_MASK
    )
    for variant, indices in group_indices(variants):
        tile_id, flip_bits = variant >> _FLIP_BIT_COUNT, variant & _FLIP_MASK
        definition = tileset.define_tile(tile_id, flip_bits, layer.cell_size)
        source_map.add_tiles(layer, definition, tile_records[indices, :2], draw_order=indices)
