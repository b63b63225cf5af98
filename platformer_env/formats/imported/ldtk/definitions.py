"""Definitions of the IntGrid values, tiles and entities of an LDtk project."""

import json
import re
from collections import defaultdict
from contextlib import suppress
from typing import Any

from platformer_env.formats.imported.fields import (
    Node,
    get_field,
    get_integer,
    get_nodes,
    get_number,
)
from platformer_env.formats.imported.labels import (
    Label,
    Point,
    Reference,
    get_all_selectors,
    get_property_labels,
    make_labels,
)
from platformer_env.formats.imported.source_map import Definition, Layer
from platformer_env.formats.imported.vocabulary import get_default_role
from platformer_env.formats.source import Source
from platformer_env.helpers.errors import LevelError
from platformer_env.world.artwork import FLIP_HORIZONTAL, FLIP_VERTICAL, ImageRegion

_FLIPS = 0, FLIP_HORIZONTAL, FLIP_VERTICAL, FLIP_HORIZONTAL | FLIP_VERTICAL  # indexed by flip bits
_ASSIGNMENT = re.compile(r"\s*([^=:]*[^=:\s])\s*[=:]\s*(.*?)\s*")


class Tileset:
    def __init__(self, node: Node, project_source: Source) -> None:
        self._node = node
        self._project_source = project_source
        self._tags_by_id: dict[str, list[str]] = defaultdict(list)
        for tag in get_nodes(node, "enumTags"):
            for tile_id in get_field(tag, "tileIds", list, []):
                self._tags_by_id[str(tile_id)].append(get_field(tag, "enumValueId", str))
        self._data_by_id = {
            get_integer(item, "tileId"): get_field(item, "data", str, "")
            for item in get_nodes(node, "customData")
        }

    def define_tile(self, tile_id: int, flip_bits: int, size: float) -> Definition:
        """Return the definition of a tile that is `size` map cells wide."""
        words, properties = _parse_custom_data(self._data_by_id.get(tile_id, ""))
        labels = make_labels("tag", *self._tags_by_id.get(str(tile_id), []), *words)
        labels += get_property_labels(properties)
        selectors = [f"{get_field(self._node, 'identifier', str, '')}:{tile_id}", str(tile_id + 1)]
        selectors += get_all_selectors(properties)
        image_region = self._get_image_region(tile_id, _FLIPS[flip_bits])
        return Definition(labels, selectors, properties, image_region, (0, 0, size, size))

    def _get_image_region(self, tile_id: int, flips: int) -> ImageRegion | None:
        with suppress(LevelError):  # an invalid image definition only omits the art
            size = get_integer(self._node, "tileGridSize")
            padding, spacing = (get_integer(self._node, key, 0) for key in ("padding", "spacing"))
            row, column = divmod(tile_id, get_integer(self._node, "__cWid", minimum=1))
            left, top = padding + column * (size + spacing), padding + row * (size + spacing)
            path = self._project_source.resolve_reference(get_field(self._node, "relPath", str))
            return ImageRegion(path, (left, top, size, size), flips)
        return None


def _parse_custom_data(text: str) -> tuple[list[str], dict[str, Any]]:
    """Return the tags and properties in free text: a JSON object, `key=value` items, or words."""
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            return [], value
    items = [item.strip() for item in re.split("[\n,;]", text) if item.strip()]
    matches = [_ASSIGNMENT.fullmatch(item[:200]) for item in items]
    words = [item for item, match in zip(items, matches, strict=True) if not match]
    return words, {match[1]: match[2] for match in matches if match}


def read_value_labels(layer_definition: Node) -> dict[int, list[Label]]:
    """Return the labels of each IntGrid value: its identifier, then its group's identifier."""
    groups = {
        str(node.get("uid")): node for node in get_nodes(layer_definition, "intGridValuesGroups")
    }
    labels_by_value = {}
    for node in get_nodes(layer_definition, "intGridValues"):
        group_name = get_field(groups.get(str(node.get("groupUid")), {}), "identifier", str, "")
        labels = make_labels("class", get_field(node, "identifier", str, ""))
        labels_by_value[get_integer(node, "value")] = labels + make_labels("tag", group_name)
    return labels_by_value


def read_fields(node: Node, layer: Layer, level_iid: str) -> dict[str, Any]:
    """Return the custom fields of a level or an entity, with points in map cells."""

    def convert_item(value: Any) -> Any:
        if isinstance(value, dict) and "cx" in value:
            center = [(get_number(value, key) + 0.5) * layer.cell_size for key in ("cx", "cy")]
            return Point(*(layer.origin + center).tolist())
        if isinstance(value, dict) and "entityIid" in value:
            target_iid = str(value.get("levelIid", level_iid))
            return Reference(str(value["entityIid"]), "" if target_iid == level_iid else target_iid)
        return value

    fields = {}
    for instance in get_nodes(node, "fieldInstances"):
        value = instance.get("__value")
        converted = (
            list(map(convert_item, value)) if isinstance(value, list) else convert_item(value)
        )
        fields[get_field(instance, "__identifier", str)] = converted
    return fields


def define_entity(node: Node, fields: dict[str, Any]) -> Definition:
    name = get_field(node, "__identifier", str)
    tags = [tag for tag in get_field(node, "__tags", list, []) if isinstance(tag, str)]
    labels = [*make_labels("class", name), *get_property_labels(fields), *make_labels("tag", *tags)]
    if get_default_role(name) == "coin":  # an enum field can mark a generic item as a key
        labels += [
            Label(value, "property", key)
            for key, value in fields.items()
            if isinstance(value, str) and get_default_role(value) == "key"
        ]
    return Definition(labels, [*get_all_selectors(fields), str(node.get("iid", ""))], fields)
