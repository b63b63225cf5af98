"""Loading of the tilesets and templates that a Tiled map refers to."""

from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from platformer_env.formats.imported.fields import Node, get_field, get_integer
from platformer_env.formats.imported.geometry import Points
from platformer_env.formats.imported.tiled.documents import parse_document, parse_template
from platformer_env.formats.imported.tiled.properties import PropertyReader
from platformer_env.formats.imported.tiled.tilesets import Tileset, TilesetIndex
from platformer_env.formats.source import Source, prefix_errors
from platformer_env.helpers.errors import LevelError


class Template(NamedTuple):
    node: Node
    tilesets: TilesetIndex
    name: str


class ResourceLoader:
    """A cache of parsed tilesets and templates, keyed by file reference."""

    def __init__(self, source: Source, properties: PropertyReader, cell_pixels: Points) -> None:
        self.properties = properties
        self._source = source
        self._cell_pixels = cell_pixels
        self._tilesets: dict[tuple[Path | None, str], Tileset] = {}
        self._templates: dict[str, Template] = {}

    def load_tilesets(self, nodes: list[Node], origin: Source) -> TilesetIndex:
        tilesets = {
            get_integer(node, "firstgid", 1): self._load_tileset(node, origin) for node in nodes
        }
        return TilesetIndex(tilesets, self._cell_pixels)

    def _load_tileset(self, node: Node, origin: Source) -> Tileset:
        reference = get_field(node, "source", str, "")
        if not reference:
            return Tileset(node, origin, self.properties)
        if (origin.path, reference) not in self._tilesets:
            with prefix_errors(f"tileset {reference}"):
                source = origin.open_reference(reference)
                root = parse_document(source, "tileset")
                if "source" in root:
                    raise LevelError("a tileset's file cannot refer to another")
                self._tilesets[origin.path, reference] = Tileset(root, source, self.properties)
        return self._tilesets[origin.path, reference]

    def load_template(self, reference: str) -> Template:
        if reference not in self._templates:
            with prefix_errors(f"template {reference}"):
                source = self._source.open_reference(reference)
                node, tileset_nodes = parse_template(source)
                tilesets = self.load_tilesets(tileset_nodes, source)
            self._templates[reference] = Template(node, tilesets, PureWindowsPath(reference).stem)
        return self._templates[reference]
