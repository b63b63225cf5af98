"""The labels (names) of a tile or an object, and the values of its properties."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from platformer_env.formats.imported.fields import is_false, is_true
from platformer_env.formats.imported.roles import ART
from platformer_env.formats.imported.vocabulary import (
    COLLISION_TERMS,
    get_default_role,
    is_fully_known,
    match_name,
)

Properties = Mapping[str, Any]

# Normalized names of properties.
MAP_KEYS = ("level", "nextlevel", "map", "nextmap", "targetmap", "targetlevel", "destination", "to")
PATH_KEYS = ("line", "path", "patrol", "target", "waypoints")
_CLASS_KEY = re.compile(".*type|class|kind|actor")
_NEGATABLE_ROLES = ("hazard", "one_way", "ladder", "breakable")


class Label(NamedTuple):
    text: str
    source: str  # "class", "tag", "property", "name", "template" or "image"
    key: str = ""  # the name of the property that it comes from
    is_inherited: bool = False  # from an object's tile, or from the defaults of its class


@dataclass(frozen=True)
class Reference:
    """The value of a property that refers to an object."""

    object_id: str
    map_id: str = ""  # empty for the same map


@dataclass(frozen=True)
class Point:
    """The value of a property that is a position, in map cells."""

    x: float
    y: float


@lru_cache(maxsize=4096)
def normalize_key(name: str) -> str:
    return re.sub("[_ -]", "", name).lower()


def to_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def is_set(value: Any) -> bool:
    return value not in (None, "", [], 0, "0") and not is_false(value)


def make_labels(source: str, *texts: str) -> list[Label]:
    return [Label(text, source) for text in texts if text]


def get_property_labels(properties: Properties) -> Iterator[Label]:
    """Yield the names of true flags that have a role, and the values of keys like `enemytype`."""
    for name, value in properties.items():
        key = normalize_key(name)
        if _CLASS_KEY.fullmatch(key):
            texts = [text for text in to_list(value) if isinstance(text, str) and text]
            if texts and get_default_role(key.removesuffix("type")) == "enemy":
                texts.append("enemy")
            yield from (Label(text, "property", name) for text in texts)
        elif _is_role_flag(name, value):
            yield Label(name, "property", name)


def _is_role_flag(name: str, value: Any) -> bool:
    role = get_default_role(name)
    if role in (None, ART) or not is_fully_known(name):
        return False
    is_positive = re.fullmatch(r"[\d.]*[1-9][\d.]*", str(value)[:30])
    is_numeric_flag = role == "hazard" or (str(value) == "1" and get_denied_role(name, False))
    return is_true(value) or bool(is_positive and is_numeric_flag)


def get_denied_role(name: str, value: Any) -> str | None:
    """Return the role that the property `name` = `value` disables, or None.

    For example, `collides = false` and `passable = true` both disable "solid".
    """
    match = match_name(name)
    if match is None or not is_fully_known(name):
        return None
    if match.term in ("passable", "nocollision"):
        return "solid" if is_true(value) else None
    is_negatable = match.role in _NEGATABLE_ROLES or match.term in COLLISION_TERMS
    return match.role if is_negatable and is_false(value) else None


def get_property_selectors(name: str, value: Any) -> Iterator[str]:
    """Yield the mapping selectors of a property: `name=value`, and `name` if `value` is true."""
    for item in to_list(value):
        if isinstance(item, str | int | float):
            yield f"{name}={item}"
        if is_true(item):
            yield name


def get_all_selectors(properties: Properties) -> list[str]:
    return [selector for item in properties.items() for selector in get_property_selectors(*item)]
