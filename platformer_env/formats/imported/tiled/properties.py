"""Conversion of custom properties to Python values, with a Tiled project's classes and enums."""

from contextlib import suppress
from typing import Any

from platformer_env.formats.imported.fields import Node, get_field, get_nodes, is_true, parse_json
from platformer_env.formats.imported.labels import Reference
from platformer_env.formats.source import Source, prefix_errors

_MAX_PROJECT_DISTANCE = 4  # the number of ancestor directories that are searched
_MAX_DEPTH = 8


class PropertyReader:
    """A property parser with the custom types of the nearest `.tiled-project` file."""

    def __init__(self, source: Source) -> None:
        self._types: dict[str, Node] = {}
        self._defaults: dict[str, dict[str, Any]] = {}
        for directory in source.path.parents[:_MAX_PROJECT_DISTANCE] if source.path else ():
            with suppress(OSError):
                if path := min(directory.glob("*.tiled-project"), default=None):
                    with prefix_errors(path.name):
                        types = get_nodes(
                            parse_json(source.file_loader.open(path)), "propertyTypes"
                        )
                        self._types = {get_field(node, "name", str, ""): node for node in types}
                    break

    def read_properties(self, node: Node) -> dict[str, Any]:
        """Return the properties that `node` itself sets."""
        if isinstance(node.get("properties"), dict):  # before Tiled 1.2
            return self._flatten(_to_property_nodes(node["properties"], node.get("propertytypes")))
        return self._flatten(get_nodes(node, "properties"))

    def get_defaults(self, class_name: str) -> dict[str, Any]:
        if class_name not in self._defaults:
            self._defaults[class_name] = {}  # in case a class contains itself
            members = get_nodes(self._types.get(class_name, {}), "members")
            self._defaults[class_name] = self._flatten(members, _MAX_DEPTH - 1)
        return self._defaults[class_name]

    def _flatten(self, nodes: list[Node], depth: int = 0) -> dict[str, Any]:
        """Return the values of `nodes` by name, with class properties replaced by their members."""
        properties: dict[str, Any] = {}
        for node in nodes:
            value = self._convert_value(node, depth)
            if isinstance(value, dict):
                properties |= value
            else:
                with prefix_errors("custom property"):
                    properties[get_field(node, "name", str)] = value
        return properties

    def _convert_value(self, node: Node, depth: int) -> Any:
        type_name, value = node.get("type"), node.get("value")
        custom_type = str(node.get("propertytype") or node.get("propertyType") or "")
        if depth > _MAX_DEPTH:
            return "nested too deeply"
        if type_name == "class" or isinstance(value, dict):
            return self._convert_class(node, custom_type, depth) or custom_type
        if type_name == "list" or isinstance(value, list):
            items = value if isinstance(value, list) else []
            nodes = [item if isinstance(item, dict) else {"value": item} for item in items]
            return [self._convert_value(item, depth + 1) for item in nodes]
        value = _convert_scalar(value, type_name)
        return _convert_enum(value, self._types.get(custom_type, {}))

    def _convert_class(self, node: Node, class_name: str, depth: int) -> dict[str, Any]:
        value = node.get("value")
        if isinstance(value, dict):  # JSON gives the types of members only in the project
            declared = get_nodes(self._types.get(class_name, {}), "members")
            declarations = {str(member.get("name")): member for member in declared}
            members = [
                declarations.get(name, {}) | {"name": name, "value": value[name]} for name in value
            ]
        else:
            members = get_nodes(node, "properties")
        return self.get_defaults(class_name) | self._flatten(members, depth + 1)


def _to_property_nodes(values: dict[str, Any], types: Any) -> list[Node]:
    types = types if isinstance(types, dict) else {}
    return [{"name": name, "value": values[name], "type": types.get(name)} for name in values]


def _convert_scalar(value: Any, type_name: Any) -> Any:
    """Return `value` converted to the Tiled type `type_name`, since TMX stores only strings."""
    if type_name == "bool":
        return is_true(value) or value in (1, "1")
    if type_name in ("int", "float", "object"):
        with suppress(TypeError, ValueError, OverflowError):
            number = float(value)
            value = int(number) if number.is_integer() else number
    if type_name == "object":
        return Reference(str(value)) if value else None
    return value


def _convert_enum(value: Any, definition: Node) -> Any:
    names = get_field(definition, "values", list, [])
    if names and definition.get("valuesAsFlags"):
        if isinstance(value, int):
            return [name for bit, name in enumerate(names) if value >> bit & 1]
        return [name for name in str(value).split(",") if name]
    return names[value] if isinstance(value, int) and 0 <= value < len(names) else value


def get_class_name(node: Node) -> str:
    return get_field(node, "class", str, "") or get_field(node, "type", str, "")
