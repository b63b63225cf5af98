"""Parsing of Tiled's maps, tilesets and templates, in XML or JSON."""

from platformer_env.formats.imported.fields import Node, get_field, get_nodes, parse_json
from platformer_env.formats.imported.tiled.tmx import parse_xml
from platformer_env.formats.source import NotALevelError, Source
from platformer_env.helpers.errors import LevelError

# Keys that only another editor's files have, at the top level or in a layer.
_EDITOR_BY_KEY = {
    "ogmoVersion": "an Ogmo Editor level",
    "gridCellWidth": "an Ogmo Editor level",
    "mapWidth": "a Sprite Fusion map",
}


def parse_document(source: Source, expected_type: str) -> Node:
    """Return the root node of `source`, whose `expected_type` is "map", "tileset" or "template".

    Old JSON files have no `type` field, so a missing one is accepted.
    """
    is_xml = source.data[:1024].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")
    root = parse_xml(source) if is_xml else parse_json(source)
    if root.get("type", expected_type) != expected_type:
        error_type = NotALevelError if expected_type == "map" else LevelError
        raise error_type(f"this is not a Tiled {expected_type}, but a {root['type']!r:.40}")
    return root


def parse_map(source: Source) -> Node:
    root = parse_document(source, "map")
    layers = root["layers"] if isinstance(root.get("layers"), list) else []
    for node in (root, *(layer for layer in layers if isinstance(layer, dict))):
        for key in node.keys() & _EDITOR_BY_KEY:
            raise LevelError(f"this is {_EDITOR_BY_KEY[key]}, which is not read; export it as CSV")
    if "layers" not in root or not root.keys() & {"type", "tilewidth", "orientation"}:
        error_type = LevelError if "type" in root or layers else NotALevelError
        raise error_type("this is not a Tiled map, or it has no layers")
    orientation = get_field(root, "orientation", str, "orthogonal")
    if orientation.lower() != "orthogonal":
        raise LevelError(f"the map is {orientation}; only orthogonal maps are supported")
    return root


def parse_template(source: Source) -> tuple[Node, list[Node]]:
    """Return a template's object and its tileset references."""
    root = parse_document(source, "template")
    objects = get_nodes(root, "objects") or [get_field(root, "object", dict)]
    if "template" in objects[0]:
        raise LevelError("a template cannot use another")
    tilesets = (
        [get_field(root, "tileset", dict)] if "tileset" in root else get_nodes(root, "tilesets")
    )
    return objects[0], tilesets
