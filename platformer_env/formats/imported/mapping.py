"""A mapping file: the roles of a game's names, properties, tile ids and characters."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from platformer_env.formats.imported.fields import get_field, parse_json
from platformer_env.formats.imported.labels import normalize_key
from platformer_env.formats.imported.roles import ART, IGNORE, ROLES, UNKNOWN, to_outcome
from platformer_env.formats.imported.vocabulary import fold_name, get_default_role
from platformer_env.formats.native.toml_reader import read_physics
from platformer_env.formats.native.toml_table import TomlTable
from platformer_env.formats.source import FileLoader, prefix_errors
from platformer_env.helpers.errors import LevelError
from platformer_env.world.physics import Physics
from platformer_env.world.room_objects import Cell

_ID_RANGE = re.compile(r"(?:(.+):)?\s*([0-9]{1,10})\s*(?:-\s*([0-9]{1,10}))?")
_SPEED_UNITS = {"second": 1 / 60, "frame": 1.0}
_SETTINGS = ("physics", "ignore_properties", "accept", "speed_per", "pixel_scale", "maps")
_ACCEPT_NAMES = ("start", "exit", "links", "view", "shapes", "lifts", "locks")
_MAX_BYTES = 1 << 20
# For Video Game Level Corpus legends: the first row whose tags are all present gives the role.
_ROLE_BY_TAGS = [
    ({"door"}, UNKNOWN),  # its destination is not given
    ({"empty question block"}, "solid"),
    ({"cannon", "hazard"}, "turret"),
    ({"cannon"}, "solid"),
    ({"enemy"}, "faller"),
    ({"moving", "platform"}, "lift"),
]

Selector = tuple[str, str]  # a key of the file, and one of its values


class MappingDraft:
    """The names collected during imports, for generating an initial mapping file."""

    def __init__(self) -> None:
        self.names_by_key: dict[str, dict[str, None]] = defaultdict(dict)

    def add_names(self, key: str, names: Iterable[str]) -> None:
        for name in filter(None, names):
            self.names_by_key[IGNORE if key == ART else key][name] = None

    def format_toml(self) -> str:
        """Return the TOML text of a mapping file in which every line is commented out."""
        unknown = self.names_by_key[UNKNOWN]
        lines = ["A mapping for platformer-env. Uncomment the lines that should apply."]
        lines += ['physics = "runner"', "", "These were classified by their default terms:"]
        for role in ROLES:
            if names := [name for name in self.names_by_key[role] if name not in unknown]:
                lines.append(f"{role} = {_format_array(names)}")
        if unknown:
            lines += ["", f"Move each of these to its role, one of {', '.join(ROLES)}:"]
            lines.append(f"ignore = {_format_array(unknown)}")
        if properties := self.names_by_key["ignore_properties"]:
            lines += ["", "Keep those of these that do not affect gameplay:"]
            lines.append(f"ignore_properties = {_format_array(properties)}")
        return "".join(f"# {line}\n" if line else "\n" for line in lines)


def _format_array(names: Iterable[str]) -> str:
    encodable = (name.encode(errors="replace").decode() for name in names)
    return "[" + ", ".join(tomli_w.dumps({"k": name})[4:-1] for name in encodable) + "]"


@dataclass
class Mapping:
    selector_by_name: dict[str, Selector] = field(default_factory=dict)  # by folded name
    # By tileset, or "" for global ids: inclusive bounds and their selectors, narrowest first.
    id_ranges: dict[str, tuple[np.ndarray, list[Selector]]] = field(default_factory=dict)
    characters: dict[str, str] = field(default_factory=dict)  # the outcome of each character
    physics: Physics | None = None
    ignored_properties: dict[str, Selector] = field(default_factory=dict)  # by normalized key
    accepted: frozenset[str] = frozenset()  # names of suppressed warnings
    speed_factor: float = 0  # converts a `speed` to pixels per frame; 0 if unknown
    pixel_scale: float = 0
    endpoints: dict[str, dict[str, Cell]] = field(default_factory=dict)  # by folded map name
    selectors: list[Selector] = field(default_factory=list)
    # These two accumulate over all imports that use this mapping.
    matched: set[Selector] = field(default_factory=set)
    draft: MappingDraft = field(default_factory=MappingDraft)

    def get_role(self, name: str) -> str | None:
        selector = self.find_selector(name) if self.selectors else None
        return to_outcome(selector[0]) if selector else None

    def find_selector(self, name: str) -> Selector | None:
        if selector := self.selector_by_name.get(fold_name(name)):
            return selector
        match = _ID_RANGE.fullmatch(name)
        if not match or match[3] or (tileset := fold_name(match[1] or "")) not in self.id_ranges:
            return None
        bounds, selectors = self.id_ranges[tileset]
        contains = (bounds[:, 0] <= int(match[2])) & (int(match[2]) <= bounds[:, 1])
        return selectors[contains.argmax()] if contains.any() else None

    def mark_matches(
        self, names: Iterable[str], property_keys: Iterable[str], map_names: Iterable[str]
    ) -> list[str]:
        """Add the selectors that match one level to `matched`, and return the unmatched names."""
        matched: set[Selector | None] = set()
        for name in names if self.selectors else ():
            matched.add(self.find_selector(name))
            if name in self.characters:
                matched.add((self.characters[name].replace(ART, IGNORE), name))
        matched.update(map(self.ignored_properties.get, property_keys))
        matched.update(("maps", fold_name(name)) for name in map_names)
        self.matched.update(filter(None, matched))
        return [selector[1] for selector in self.selectors if selector not in matched]

    def get_unmatched_entries(self) -> list[str]:
        """Return the names of the selectors that no import has matched."""
        return [selector[1] for selector in self.selectors if selector not in self.matched]


def read_mapping(mapping: Any, file_loader: FileLoader) -> Mapping:
    """Return the mapping at the path `mapping`, an empty one for None, or `mapping` itself."""
    if mapping is None or isinstance(mapping, Mapping):
        return mapping or Mapping()
    if not isinstance(mapping, str | Path):
        raise LevelError(f"mapping must be a file's path, not {mapping!r}")
    source = file_loader.open(Path(mapping))
    with prefix_errors(mapping):
        if len(source.data) > _MAX_BYTES:
            raise LevelError(f"a mapping may have {_MAX_BYTES >> 20} MB")
        if source.decode_text().lstrip().startswith("{"):
            return _read_legend(get_field(parse_json(source), "tiles", dict))
        return _read_table(TomlTable.parse(source.decode_text()))


def _read_table(table: TomlTable) -> Mapping:
    table.validate_keys((*ROLES, *_SETTINGS))
    mapping = Mapping(physics=read_physics(table))
    _read_roles(table, mapping)
    _read_settings(table, mapping)
    for name in _get_names(table, "ignore_properties"):
        mapping.ignored_properties[normalize_key(name)] = "ignore_properties", name
    for name in table.get("maps", dict, default={}):
        map_table = table.get_table("maps").get_table(name)
        map_table.validate_keys(("start", "exit"))
        mapping.endpoints[fold_name(name)] = {
            key: map_table.get_cell(key) for key in map_table.values
        }
    mapping.selectors += mapping.ignored_properties.values()
    mapping.selectors += [("maps", name) for name in mapping.endpoints]
    return mapping


def _read_roles(table: TomlTable, mapping: Mapping) -> None:
    role_by_name: dict[str, str] = {}
    ranges = defaultdict(list)
    for role in ROLES:
        for name in _get_names(table, role):
            if role_by_name.setdefault(name if len(name) == 1 else fold_name(name), role) != role:
                raise table.make_error(f"{name!r} has two roles", role)
            mapping.selectors.append((role, name))
            mapping.selector_by_name.setdefault(fold_name(name), (role, name))
            if len(name) == 1:
                mapping.characters[name] = to_outcome(role)
            if match := _ID_RANGE.fullmatch(name):
                first, last = int(match[2]), int(match[3] or match[2])
                if last < first:
                    raise table.make_error(f"the range {name!r} ends before it starts", role)
                ranges[fold_name(match[1] or "")].append(((first, last), (role, name)))
    for tileset, items in ranges.items():
        items.sort(key=lambda item: item[0][1] - item[0][0])
        bounds, selectors = zip(*items, strict=True)
        mapping.id_ranges[tileset] = np.array(bounds), list(selectors)


def _read_settings(table: TomlTable, mapping: Mapping) -> None:
    mapping.accepted = frozenset(map(str.lower, _get_names(table, "accept")))
    if mapping.accepted - set(_ACCEPT_NAMES):
        raise table.make_error(f"accept can list {', '.join(_ACCEPT_NAMES)}", "accept")
    unit = table.get("speed_per", str, default="").lower()
    if unit not in ("", *_SPEED_UNITS):
        raise table.make_error('speed_per must be "second" or "frame"', "speed_per")
    mapping.speed_factor = _SPEED_UNITS.get(unit, 0)
    mapping.pixel_scale = table.get("pixel_scale", float, int, default=0)
    if "pixel_scale" in table and not 0.001 <= mapping.pixel_scale <= 1000:
        raise table.make_error("pixel_scale must be from 0.001 to 1,000", "pixel_scale")


def _get_names(table: TomlTable, key: str) -> list[str]:
    value = table.get(key, list, str, int, default=[])
    names = value if isinstance(value, list) else [value]
    if not all(type(name) in (str, int) and name != "" for name in names):
        raise table.make_error(f'{key} must list names, ids or ranges such as "26-77"', key)
    return list(map(str, names))


def _read_legend(tags_by_character: dict[str, Any]) -> Mapping:
    mapping = Mapping()
    for character in tags_by_character:
        tags = {str(tag).lower() for tag in get_field(tags_by_character, character, list)}
        if len(character) != 1:
            raise LevelError(f"a legend's keys are single characters, not {character!r:.40}")
        mapping.characters[character] = _classify_legend_tags(tags)
    return mapping


def _classify_legend_tags(tags: set[str]) -> str:
    for required_tags, role in _ROLE_BY_TAGS:
        if required_tags <= tags:
            return role
    if roles := set(filter(None, map(get_default_role, tags))) - {ART, UNKNOWN}:
        return min(roles, key=lambda role: (role == "solid", role != "hazard", role))
    return ART if tags & {"passable", "empty"} else UNKNOWN
