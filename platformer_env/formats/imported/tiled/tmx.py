"""Conversion of Tiled XML files to the node structure of Tiled JSON files."""

import re
from typing import Any
from xml.parsers import expat

from platformer_env.formats.imported.fields import Node
from platformer_env.formats.source import Source, prefix_errors
from platformer_env.helpers.errors import LevelError

MAX_ELEMENTS = 1 << 20
MAX_DEPTH = 100

_LAYER_TYPES = {
    "layer": "tilelayer",
    **{tag: tag for tag in ("objectgroup", "imagelayer", "group")},
}
_LIST_KEYS = {"object": "objects", "tileset": "tilesets", "tile": "tiles", "chunk": "chunks"}
_TILE_ELEMENTS = re.compile(r'(?:<tile(?: gid="[0-9]++")? ?/>\s*+)++')
_STRIP_MARKUP = str.maketrans({">": ",", **dict.fromkeys('<tilegd="/')})


def parse_xml(source: Source) -> Node:
    builder = _TreeBuilder()
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = builder.open_element
    parser.EndElementHandler = builder.close_element
    parser.CharacterDataHandler = builder.add_text
    parser.EntityDeclHandler = parser.AttlistDeclHandler = _reject_declaration
    text = source.decode_text()
    blank_line_count = text.count("\n", 0, len(text) - len(text.lstrip()))
    try:
        parser.Parse(_TILE_ELEMENTS.sub(_convert_tiles_to_csv, text.lstrip()), True)
    except (expat.ExpatError, LevelError) as error:
        cause = (
            error
            if isinstance(error, LevelError)
            else f"not valid XML: {expat.ErrorString(error.code)}"
        )
        raise LevelError(f"line {blank_line_count + parser.CurrentLineNumber}: {cause}") from None
    return builder.root


def _convert_tiles_to_csv(tiles: re.Match[str]) -> str:
    """Convert a run of per-cell `<tile>` elements to CSV, which is faster to parse."""
    return tiles[0].replace("<tile/", "0").replace("<tile /", "0").translate(_STRIP_MARKUP)


def _reject_declaration(*_: Any) -> None:
    raise LevelError("XML declarations that expand, such as entities, are not allowed")


class _TreeBuilder:
    def __init__(self) -> None:
        self.root: Node = {}
        self._stack: list[tuple[str, Node, list[str]]] = []  # tag, node and text
        self._element_count = 0

    def open_element(self, tag: str, attributes: Node) -> None:
        self._element_count += 1
        if self._element_count > MAX_ELEMENTS or len(self._stack) >= MAX_DEPTH:
            raise LevelError(f"the limits are {MAX_ELEMENTS:,} elements, {MAX_DEPTH} deep")
        self._stack.append((tag, attributes, []))

    def add_text(self, text: str) -> None:
        self._stack[-1][2].append(text)

    def close_element(self, _: str) -> None:
        tag, node, text = self._stack.pop()
        if tag in ("data", "chunk", "property", "item"):
            node["data"] = "".join(text)
        if not self._stack:
            self.root = node | {"type": tag}
        elif tag == "tile" and self._stack[-1][0] in ("data", "chunk"):
            self.add_text(f"{node.get('gid', 0)},")
        else:
            with prefix_errors(f"<{tag}>"):
                _attach_child(tag, node, self._stack[-1][1])


def _attach_child(tag: str, node: Node, parent: Node) -> None:
    if tag in _LAYER_TYPES:
        _append_child(parent, "layers", node | {"type": _LAYER_TYPES[tag]})
    elif tag in _LIST_KEYS:
        _append_child(parent, _LIST_KEYS[tag], node)
    elif tag in ("property", "item"):
        # A value is an attribute, a list of items, or multi-line text.
        value = {"value": node.get("items", node["data"])}
        _append_child(parent, "properties" if tag == "property" else "items", value | node)
    elif tag in ("data", "properties"):
        parent.update(node)
    elif tag in ("polygon", "polyline"):
        points = node.get("points", "").split()
        parent[tag] = [dict(zip("xy", point.split(",", 1), strict=False)) for point in points]
    elif tag in ("ellipse", "capsule", "text"):
        parent[tag] = True
    elif tag == "tileoffset":
        parent[tag] = node
    elif tag == "image":
        names = {"source": "image", "width": "imagewidth", "height": "imageheight"}
        names["trans"] = "transparentcolor"
        parent.update({new: node[old] for old, new in names.items() if old in node})


def _append_child(parent: Node, key: str, node: Node) -> None:
    items = parent.setdefault(key, [])
    if not isinstance(items, list):
        raise LevelError(f"its parent cannot have the attribute {key}")
    items.append(node)
