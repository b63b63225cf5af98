"""Import of a Tiled map, as TMX or JSON, with the maps that its doors link to."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from platformer_env.formats.imported.assembly import assemble_level
from platformer_env.formats.imported.context import ImportContext
from platformer_env.formats.imported.fields import (
    Node,
    get_field,
    get_integer,
    get_nodes,
    get_number,
)
from platformer_env.formats.imported.geometry import Points
from platformer_env.formats.imported.labels import (
    Properties,
    get_all_selectors,
    get_denied_role,
    get_property_labels,
    make_labels,
    normalize_key,
)
from platformer_env.formats.imported.rasterizer import rasterize_map
from platformer_env.formats.imported.room_draft import RoomDraft
from platformer_env.formats.imported.source_map import Budget, Definition, Layer, SourceMap
from platformer_env.formats.imported.tiled.cells import read_layer_cells
from platformer_env.formats.imported.tiled.documents import parse_map
from platformer_env.formats.imported.tiled.loader import ResourceLoader
from platformer_env.formats.imported.tiled.objects import read_object
from platformer_env.formats.imported.tiled.properties import PropertyReader
from platformer_env.formats.imported.vocabulary import fold_name
from platformer_env.formats.source import MAX_BYTES, Source, prefix_errors
from platformer_env.helpers.errors import LevelError
from platformer_env.world.level import Level

SUFFIXES = ".tmx", ".tmj", ".json"
_MAX_GROUP_DEPTH = 64


def read_level(source: Source, **options: Any) -> Level:
    context = ImportContext(**options)
    context.set_first_map(source.stem)
    maps = _MapCache(source, context)
    return assemble_level(maps.read_map(source), context, maps.find_map)


class _MapCache:
    """A cache of the room drafts of linked maps, which share one budget."""

    def __init__(self, first: Source, context: ImportContext) -> None:
        self._context = context
        self._budget = Budget()
        self._properties = PropertyReader(first)
        self._draft_by_path: dict[Path | None, RoomDraft | None] = {}
        self._source_by_draft: dict[RoomDraft, Source] = {}

    def read_map(self, source: Source) -> RoomDraft:
        root = parse_map(source)
        reader = _MapReader(root, source, self._properties, self._budget)
        reader.add_layers(root, _GroupState())
        draft = rasterize_map(reader.source_map, self._context)
        self._draft_by_path[source.path] = draft
        self._source_by_draft[draft] = source
        return draft

    def find_map(self, origin: RoomDraft, name: str) -> RoomDraft | None:
        source = self._source_by_draft[origin]
        try:
            path = _find_map_path(source, name)
            if path and path not in self._draft_by_path:
                self._draft_by_path[path] = None
                self.read_map(source.file_loader.open(path))
        except LevelError as error:
            if self._budget.is_exhausted or source.file_loader.total_bytes > MAX_BYTES:
                raise LevelError(f"{name}: {error}") from None
            return None
        return self._draft_by_path[path] if path else None


def _find_map_path(source: Source, name: str) -> Path | None:
    """Return the path of the map `name`, ignoring letter case and allowing a missing extension."""
    path = source.resolve_reference(name)
    candidates = [path.name] if path.suffix.lower() in SUFFIXES else []
    candidates += [path.name + suffix for suffix in SUFFIXES]
    files = source.file_loader.index_directory(path.parent, fold_name)
    return next((files[key].resolve() for key in map(fold_name, candidates) if key in files), None)


class _GroupState(NamedTuple):
    """The attributes that a layer inherits from its parent groups."""

    names: tuple[str, ...] = ()
    offset: Points = np.zeros(2)  # in pixels
    is_visible: bool = True
    is_parallax: bool = False
    depth: int = 0

    def enter_layer(self, node: Node, definition: Definition) -> "_GroupState":
        if self.depth >= _MAX_GROUP_DEPTH:
            raise LevelError(f"groups may be nested {_MAX_GROUP_DEPTH} deep")
        properties = definition.properties
        names = [get_field(node, "name", str, ""), *(label.text for label in definition.labels)]
        if any(get_denied_role(*item) == "solid" for item in properties.items()):
            names.append("no collision")
        is_hidden = node.get("visible") in (False, "0") or node.get("opacity") in (0, "0")
        return _GroupState(
            (*filter(None, names), *self.names),
            self.offset + np.array([get_number(node, f"offset{axis}", 0) for axis in "xy"]),
            self.is_visible and not is_hidden,
            self.is_parallax or _has_parallax(node, properties),
            self.depth + 1,
        )


def _has_parallax(node: Node, properties: Properties) -> bool:
    factors = [node.get(key, 1) for key in ("parallaxx", "parallaxy")]
    factors += [value for name, value in properties.items() if normalize_key(name) == "parallax"]
    return any(str(factor).lower() not in ("1", "1.0", "false") for factor in factors)


class _MapReader:
    def __init__(self, root: Node, source: Source, reader: PropertyReader, budget: Budget) -> None:
        is_infinite = root.get("infinite") in (True, "1")
        size = None if is_infinite else (get_integer(root, "width"), get_integer(root, "height"))
        tile_size = [get_integer(root, key, minimum=1) for key in ("tilewidth", "tileheight")]
        self.source_map = SourceMap(source.stem, size, tile_size[0], budget)
        self._tile_size = np.array(tile_size, float)
        self._loader = ResourceLoader(source, reader, self._tile_size)
        self._tilesets = self._loader.load_tilesets(get_nodes(root, "tilesets"), source)
        self.source_map.add_container(Definition(properties=self._read_properties(root)))
        for tileset in self._tilesets.tileset_by_first_gid.values():
            self.source_map.add_container(Definition(properties=tileset.properties))

    def _read_properties(self, node: Node) -> Properties:
        reader = self._loader.properties
        return reader.get_defaults(get_field(node, "class", str, "")) | reader.read_properties(node)

    def add_layers(self, group: Node, state: _GroupState) -> None:
        for node in get_nodes(group, "layers"):
            with prefix_errors(f"layer {node.get('name', '')!r:.60}"):
                self._add_layer(node, state)

    def _add_layer(self, node: Node, parent_state: _GroupState) -> None:
        properties = self._read_properties(node)
        labels = make_labels("class", get_field(node, "class", str, ""))
        labels += get_property_labels(properties)
        definition = Definition(labels, get_all_selectors(properties), properties)
        state = parent_state.enter_layer(node, definition)
        layer = Layer(state.names, state.is_visible, state.is_parallax)
        self.source_map.layers.append(layer)
        self.source_map.add_container(definition, layer)
        match get_field(node, "type", str):
            case "group":
                self.add_layers(node, state)
            case "tilelayer":
                origin, gids = read_layer_cells(node, self.source_map.size, self.source_map.budget)
                layer.origin = origin + np.round(state.offset / self._tile_size)
                self.source_map.add_grid(layer, gids, self._tilesets.define_tile)
            case "objectgroup":
                self._add_objects(node, layer, state.offset)
            case "imagelayer":
                self.source_map.add_annotation(layer, "it is an image layer")
            case layer_type:
                raise LevelError(f"unknown type of layer {layer_type!r}")

    def _add_objects(self, group: Node, layer: Layer, offset: Points) -> None:
        for number, node in enumerate(get_nodes(group, "objects"), 1):
            with prefix_errors(f"object {node.get('id', number)!s:.20}"):
                if tiled_object := read_object(node, self._tilesets, self._loader):
                    points = (tiled_object.points + offset) / self._tile_size
                    self.source_map.add_object(
                        layer, **tiled_object._replace(points=points)._asdict()
                    )
                else:
                    self.source_map.add_annotation(layer, "it is a text object")
