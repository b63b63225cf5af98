"""Base classes for the hyperparameters of the algorithms, with parsing and validation."""

import dataclasses
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

from platformer_env.helpers.validation import validate_choice, validate_float, validate_int

# Larger values would exhaust the memory or threads of a machine.
_MAX_VALUES = {
    "width": 8192,
    "depth": 32,
    "threads": 256,
    "num_envs": 1 << 20,
    "buffer_size": 10**8,
    "memory": 8192,
}
_DEFAULT_MAX_VALUE = 10**9


@dataclasses.dataclass(frozen=True, kw_only=True)
class LearnerSettings:
    """Hyperparameters. Integers must be positive (`memory` may be 0), and floats in [0, 1]."""

    def apply_overrides(self, overrides: Mapping[str, Any]) -> Self:
        """Return a copy with `overrides` applied. Values may be strings, as given to `--set`.

        Raises:
            ValueError: A name is not a field, or a value is out of range.
        """
        field_types = {field.name: field.type for field in dataclasses.fields(self)}
        values = {}
        for name, value in overrides.items():
            field_type = field_types[validate_choice("a setting", name, list(field_types))]
            values[name] = _parse_setting(name, field_type, value)
        return dataclasses.replace(self, **values)


@dataclasses.dataclass(frozen=True, kw_only=True)
class RolloutSettings(LearnerSettings):
    """Hyperparameters of an on-policy algorithm."""

    num_envs: int
    rollout_steps: int

    def clamp_to_timesteps(self, total_timesteps: int) -> Self:
        """Return a copy whose rollout has at most `total_timesteps` steps, to allow one update."""
        rollout_steps = min(max(self.rollout_steps, 2), total_timesteps)
        num_envs = min(self.num_envs, total_timesteps // rollout_steps)
        return dataclasses.replace(self, num_envs=num_envs, rollout_steps=rollout_steps)


def _parse_setting(name: str, field_type: Any, value: Any) -> Any:
    with suppress(TypeError, ValueError, OverflowError):
        number = float(value)
        value = int(number) if number.is_integer() and number < 1e15 else number
    if field_type is int:
        minimum = 0 if name == "memory" else 1
        return validate_int(name, value, minimum, _MAX_VALUES.get(name, _DEFAULT_MAX_VALUE))
    return validate_float(name, value, 0, 1)
