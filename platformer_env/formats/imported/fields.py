"""Parsing of JSON, and validated access to the fields of JSON and XML nodes."""

import json
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from platformer_env.formats.source import NotALevelError, Source
from platformer_env.helpers.errors import LevelError

Node = dict[str, Any]

_TYPE_NAMES: dict[type, str] = {str: "a string", list: "a list", dict: "an object"}
_MAX_MAGNITUDE = 2**32
_CELL_LIST = re.compile(r'("(?:data|intGridCsv)"\s*:\s*)\[([0-9, \t\n]*+)\]')
_CSV = re.compile(r"(?:\s*+[0-9]{1,10}+\s*+(?:,|\Z))*+\s*+", re.ASCII)


def parse_json(source: Source) -> Node:
    """Parse `source`, leaving cell lists as text so that `parse_cells` can check their size."""
    try:
        root = json.loads(_CELL_LIST.sub(r'\1"\2"', source.decode_text()), strict=False)
    except json.JSONDecodeError as error:
        raise LevelError(
            f"line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}"
        ) from None
    except RecursionError:
        raise LevelError("the JSON is nested too deeply") from None
    except ValueError as error:
        raise LevelError(str(error)) from None
    if not isinstance(root, dict):
        raise NotALevelError("line 1: the JSON is not an object")
    return root


def parse_cells(text: Any, expected_count: int) -> NDArray[np.uint32]:
    """Parse exactly `expected_count` comma-separated integers."""
    if not isinstance(text, str) or not _CSV.fullmatch(text):
        raise LevelError("the cells are not a list of non-negative integers")
    text = text.strip().removesuffix(",")
    count = text.count(",") + 1 if text else 0
    if count != expected_count:
        raise LevelError(f"there are {count:,} cells where the size requires {expected_count:,}")
    cells = np.fromstring(text, np.int64, count, sep=",")
    if cells.max() >= _MAX_MAGNITUDE:
        raise LevelError(f"cell {cells.argmax()} holds {cells.max()}, which is too large")
    return cells.astype(np.uint32)


def get_field[T](node: Node, key: str, expected_type: type[T], default: T | None = None) -> T:
    value = _get_required(node, key, default)
    if not isinstance(value, expected_type):
        raise LevelError(f"{key} must be {_TYPE_NAMES[expected_type]}, not {value!r:.40}")
    return value


def get_nodes(node: Node, key: str) -> list[Node]:
    children = get_field(node, key, list, [])
    if not all(isinstance(child, dict) for child in children):
        raise LevelError(f"{key} must be a list of objects")
    return children


def get_number(node: Node, key: str, default: float | None = None) -> float:
    """Return `node[key]`, or `default` if absent, as a float. XML stores numbers as strings."""
    value = _get_required(node, key, default)
    try:
        if abs(float(value)) < _MAX_MAGNITUDE:
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise LevelError(f"{key} must be a number of magnitude below 2**32, not {value!r:.40}")


def get_integer(
    node: Node, key: str, default: int | None = None, minimum: int = -_MAX_MAGNITUDE
) -> int:
    value = get_number(node, key, default)
    if not value.is_integer():
        raise LevelError(f"{key} must be an integer, not {value}")
    if value < minimum:
        raise LevelError(f"{key} must be at least {minimum}, not {value:g}")
    return int(value)


def get_pair(node: Node, key: str) -> tuple[float, float]:
    values = get_field(node, key, list)
    if len(values) != 2:
        raise LevelError(f"{key} must be two numbers")
    return get_number({key: values[0]}, key), get_number({key: values[1]}, key)


def is_true(value: Any) -> bool:
    return value is True or (isinstance(value, str) and value.lower() == "true")


def is_false(value: Any) -> bool:
    return value is False or (isinstance(value, str) and value.lower() == "false")


def _get_required(node: Node, key: str, default: Any) -> Any:
    value = default if node.get(key) is None else node[key]
    if value is None:
        raise LevelError(f"{key} is missing")
    return value
