"""Declaration, categories and validators of the constructors' options.

Every validator takes the option's name and the caller's value, and returns the normalized value.
"""

import dataclasses
import pkgutil
from collections.abc import Callable
from contextlib import suppress
from enum import Flag, auto
from functools import partial
from typing import Any

import numpy as np

from platformer_env.generator import Difficulty
from platformer_env.helpers.files import StrPath
from platformer_env.helpers.validation import (
    is_pair,
    is_sequence,
    to_builtin,
    validate_choice,
    validate_int,
)
from platformer_env.level_data.store import MAX_TIME_LIMIT
from platformer_env.render import Sheets
from platformer_env.simulation.reward import Rewards
from platformer_env.world.level import Level
from platformer_env.world.physics import Physics, PhysicsRange, physics_from_dict

LevelSpec = Level | StrPath | int
LevelSampler = Callable[[np.random.Generator], LevelSpec]
AnyPhysics = Physics | PhysicsRange

_MIN_IMAGE_SIDE, _MAX_IMAGE_SIDE = 16, 512  # in pixels


class OptionCategory(Flag):
    """The effect of an option. Replays, datasets, runs and commands filter options by category."""

    OBSERVATION = auto()  # affects observations, but not trajectories
    VISUAL = auto()  # like OBSERVATION, but may differ between training and evaluation
    INFO = auto()  # adds keys to `info`, and has no other effect
    ACTION = auto()  # the mapping from actions to buttons and ticks
    DYNAMICS = auto()  # any other effect on trajectories and rewards
    LEVELS = auto()
    LEVEL_RANGE = auto()  # the range of generated level numbers
    TERMS = auto()  # traced functions, of which a file stores only the names and hashes
    NON_SERIALIZABLE = auto()  # refers to code or external files, which a run cannot store


def declare_option(
    default: Any,
    category: OptionCategory,
    validator: Callable[..., Any],
    flag_type: type | None = None,
    **constraints: Any,
) -> Any:
    """Return a dataclass field that is validated by `validator(name, value, **constraints)`.

    `flag_type` is the type of the option's command-line flag, or None if it has no flag.
    """
    validate = partial(validator, **constraints)
    metadata = {"category": category, "validate": validate, "flag": flag_type} | constraints
    return dataclasses.field(default=default, metadata=metadata)


def declare_bool_option(
    default: bool, category: OptionCategory, flag_type: type | None = bool
) -> Any:
    return declare_option(default, category, validate_choice, flag_type, choices=[False, True])


def declare_str_option(default: str, category: OptionCategory, choices: list[str]) -> Any:
    return declare_option(default, category, validate_choice, str, choices=choices)


def declare_int_option(default: int, category: OptionCategory, minimum: int, maximum: int) -> Any:
    return declare_option(default, category, validate_int, int, minimum=minimum, maximum=maximum)


def validate_items(name: str, value: Any) -> tuple[Any, ...]:
    """Return `value` as a tuple if it is a sequence, which must be non-empty, else `(value,)`."""
    items = tuple(value) if is_sequence(value) else (value,)
    if not items:
        raise ValueError(f"{name} is an empty list")
    return items


def validate_obs_type(name: str, value: Any, choices: list[str]) -> str | tuple[str, ...]:
    """Return `value` if it is one of `choices`, or a tuple if it lists distinct `choices`."""
    obs_types = tuple(validate_choice(name, item, choices) for item in validate_items(name, value))
    for obs_type in obs_types:
        if obs_types.count(obs_type) > 1:
            raise ValueError(f"{name} lists {obs_type!r} more than once")
    return obs_types if is_sequence(value) else obs_types[0]


def validate_physics(name: str, value: Any) -> tuple[AnyPhysics, ...]:
    return tuple(map(_parse_physics, validate_items(name, value)))


def _parse_physics(value: Any) -> AnyPhysics:
    if isinstance(value, dict):
        return physics_from_dict(value)
    return value if isinstance(value, AnyPhysics) else Physics.profile(value)


def validate_image_size(name: str, value: Any) -> tuple[int, ...]:
    """Return (height, width) in pixels. `value` is that pair, or the side length of a square."""
    sides = value if is_pair(value) else (value, value)
    return tuple(validate_int(name, side, _MIN_IMAGE_SIDE, _MAX_IMAGE_SIDE) for side in sides)


def validate_step_limit(name: str, value: Any) -> int | None:
    """Return the step limit `value`, or None if it is -1, Gymnasium's value for no limit."""
    return None if to_builtin(value) == -1 else validate_int(name, value, 1, MAX_TIME_LIMIT)


def validate_sheets(name: str, value: Any) -> Sheets:
    if not isinstance(value, Sheets | dict):
        raise ValueError(f"{name} must be a Sheets, not {value!r}")
    return Sheets(**value) if isinstance(value, dict) else value


def validate_reward(name: str, value: Any, choices: list[str]) -> Rewards | str:
    if isinstance(value, dict):
        return Rewards(**value)
    return value if isinstance(value, Rewards) else validate_choice(name, value, choices)


def validate_difficulty(name: str, value: Any) -> Difficulty:
    return Difficulty.named(value)


def validate_sampler(name: str, value: Any) -> LevelSampler:
    """Return the callable `value`, or import it if `value` has the form "module:function"."""
    if isinstance(value, str):
        with suppress(ValueError, ImportError, AttributeError):
            value = pkgutil.resolve_name(value)
    if not callable(value):
        raise ValueError(f"{name} must be callable, not {value!r}")
    return value
