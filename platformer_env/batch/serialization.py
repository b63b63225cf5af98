"""Conversion of option values to JSON, and migration of the options in stored files."""

import dataclasses
import os
import pkgutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from enum import Enum
from typing import Any

from platformer_env.batch.options import AnyPhysics
from platformer_env.formats import level_to_dict
from platformer_env.generator import Difficulty
from platformer_env.helpers.validation import is_sequence, to_builtin
from platformer_env.render import Sheets
from platformer_env.simulation.reward import Rewards
from platformer_env.world.level import Level
from platformer_env.world.physics import physics_to_dict


def migrate_stored_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return a stored file's `options`, with `plan_missing_route=False` if that key is absent.

    Files without the key were written before the option existed.
    """
    migrated = dict(options)
    migrated.setdefault("plan_missing_route", False)
    return migrated


def to_json_value(value: Any) -> Any:
    """Return a JSON-compatible equivalent of an option's `value`, which the constructors accept."""
    value = to_builtin(value)
    if is_sequence(value):
        return list(map(to_json_value, value))
    if isinstance(value, Mapping):
        return {key: to_json_value(item) for key, item in value.items()}
    for value_type, encode in _ENCODERS.items():
        if isinstance(value, value_type):
            return encode(value)
    return value


def _encode_function(function: Any) -> Any:
    """Return "module:function" if that name resolves to `function`, or else `function` itself.

    In the second case, JSON serialization fails.
    """
    with suppress(ValueError, ImportError, AttributeError):
        qualified_name = f"{function.__module__}:{function.__qualname__}"
        if pkgutil.resolve_name(qualified_name) is function:
            return qualified_name
    return function


_ENCODERS: dict[Any, Callable[[Any], Any]] = {
    Level: level_to_dict,
    AnyPhysics: physics_to_dict,
    Rewards: dataclasses.asdict,
    Difficulty: Difficulty.to_dict,
    Sheets: lambda sheets: to_json_value(sheets.paths),
    Enum: lambda member: member.value,
    os.PathLike: os.fspath,
    set | frozenset: sorted,
    Callable: _encode_function,
}
