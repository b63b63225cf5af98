"""Parsing of Tiled objects, including attributes inherited from templates, tiles and classes."""

from typing import Any, NamedTuple

from platformer_env.formats.imported.fields import Node, get_field, get_integer, get_number
from platformer_env.formats.imported.geometry import Form, Points, make_rectangle
from platformer_env.formats.imported.labels import (
    Label,
    get_all_selectors,
    get_property_labels,
    make_labels,
)
from platformer_env.formats.imported.slopes import PARTIAL
from platformer_env.formats.imported.source_map import Definition
from platformer_env.formats.imported.tiled.cells import FLIP_SHIFT, GID_MASK
from platformer_env.formats.imported.tiled.loader import ResourceLoader
from platformer_env.formats.imported.tiled.outlines import read_outline
from platformer_env.formats.imported.tiled.properties import get_class_name
from platformer_env.formats.imported.tiled.tilesets import TilesetIndex
from platformer_env.world.artwork import FLIP_DIAGONAL, FLIP_HORIZONTAL, FLIP_VERTICAL


class TiledObject(NamedTuple):
    definition: Definition
    points: Points  # in pixels
    form: Form
    handles: tuple[str, ...]
    is_sprite: bool


class _ObjectTile(NamedTuple):
    definition: Definition = Definition()
    box: Points | None = None
    class_name: str = ""
    image_name: str = ""


def read_object(node: Node, tilesets: TilesetIndex, loader: ResourceLoader) -> TiledObject | None:
    """Return the object that `node` defines, or None for a text object, which has no role."""
    explicit_properties = loader.properties.read_properties(node)
    template_name = ""
    if "template" in node:
        template = loader.load_template(get_field(node, "template", str))
        tilesets = tilesets if "gid" in node else template.tilesets
        explicit_properties = loader.properties.read_properties(template.node) | explicit_properties
        # JSON may write an empty name or type, which does not override the template's.
        node = template.node | {key: value for key, value in node.items() if value != ""}
        template_name = template.name
    if "text" in node:
        return None
    tile = _read_tile(node, tilesets) if "gid" in node else _ObjectTile()
    name, class_name = get_field(node, "name", str, ""), get_class_name(node)
    tile_properties = dict(tile.definition.properties)
    if class_name and class_name != tile.class_name:
        for key, default in loader.properties.get_defaults(tile.class_name).items():
            if tile_properties.get(key) == default:
                del tile_properties[key]
    properties = loader.properties.get_defaults(class_name) | tile_properties | explicit_properties
    labels = _collect_labels(class_name, properties, explicit_properties, tile)
    labels += make_labels("name", name) + make_labels("template", template_name)
    overridden = get_all_selectors(tile.definition.properties)
    tile_selectors = [text for text in tile.definition.selectors if text not in overridden]
    definition = tile.definition._replace(
        labels=labels or make_labels("image", tile.image_name),
        selectors=[*filter(None, [name]), *get_all_selectors(properties), *tile_selectors],
        properties=properties,
        image_region=None if node.get("visible") in (False, "0") else tile.definition.image_region,
    )
    handles = tuple(filter(None, (name, str(node.get("id", "")))))
    return TiledObject(definition, *read_outline(node, tile.box), handles, "gid" in node)


def _collect_labels(
    class_name: str,
    properties: dict[str, Any],
    explicit_properties: dict[str, Any],
    tile: _ObjectTile,
) -> list[Label]:
    """Return an object's labels in order of precedence. `class_name` overrides the tile's class."""
    labels = make_labels("class", class_name)
    for label in get_property_labels(properties):
        labels.append(label._replace(is_inherited=label.key not in explicit_properties))
    for label in tile.definition.labels:
        is_replaced = class_name and label == Label(tile.class_name, "class")
        if label.source != "property" and not is_replaced:
            labels.append(label._replace(is_inherited=True))
    return sorted(labels, key=lambda label: (label.is_inherited, label.source != "class"))


def _read_tile(node: Node, tilesets: TilesetIndex) -> _ObjectTile:
    gid = get_integer(node, "gid", minimum=0)
    quarter_turns, remainder = divmod(get_number(node, "rotation", 0) % 360, 90)
    flips = gid >> FLIP_SHIFT
    for _ in range(int(quarter_turns)):
        flips = _rotate_clockwise(flips)
    definition = tilesets.define_tile(gid & GID_MASK | flips << FLIP_SHIFT)
    if remainder:  # images and slopes are axis-aligned
        definition = definition._replace(
            image_region=None, profile=PARTIAL if definition.profile else ""
        )
    size = get_number(node, "width", 0), get_number(node, "height", 0)
    tileset, tile_id = tilesets.find_tile(gid)
    if tileset is None:
        return _ObjectTile(definition, make_rectangle((0, 0), size, (0, 1)))
    names = tileset.get_class_name(tile_id), tileset.get_image_name(tile_id)
    return _ObjectTile(definition, tileset.get_object_box(tile_id, *size), *names)


def _rotate_clockwise(flips: int) -> int:
    """Return the flip bits that equal `flips` followed by a quarter turn."""
    horizontal = 0 if flips & FLIP_VERTICAL else FLIP_HORIZONTAL
    vertical = FLIP_VERTICAL if flips & FLIP_HORIZONTAL else 0
    return horizontal | vertical | (flips & FLIP_DIAGONAL ^ FLIP_DIAGONAL)
