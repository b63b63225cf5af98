"""Validation of the arguments that select a subset of a batch's envs, or have one value per env."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from platformer_env.batch.level_selector import EnvIndices
from platformer_env.helpers.validation import is_sequence
from platformer_env.world.level import Level


def parse_requested_levels(
    level: Any, env_indices: EnvIndices, num_envs: int, resolve_level: Callable[[Any], Level]
) -> list[Any]:
    """Return a level spec or None for each of `env_indices`, or [] if `level` is None."""
    if level is None:
        return []
    if not is_sequence(level):
        return [resolve_level(level)] * len(env_indices)
    if len(level) != num_envs:
        raise ValueError(f"level has {len(level)} entries for {num_envs} envs")
    return [level[env_index] for env_index in env_indices]


def parse_reset_mask(mask: Any, num_envs: int) -> EnvIndices:
    mask = np.asarray(mask)
    if mask.dtype != bool or mask.shape != (num_envs,) or not mask.any():
        raise ValueError(f"reset_mask must be {num_envs} booleans with at least one True")
    return np.flatnonzero(mask)


def validate_env_indices(env_indices: Sequence[int], num_envs: int) -> EnvIndices:
    indices = np.atleast_1d(env_indices)
    is_integer_list = indices.ndim == 1 and indices.dtype.kind in "iu" and len(indices) > 0
    if not is_integer_list or indices.min() < 0 or indices.max() >= num_envs:
        raise ValueError(
            f"env_indices must be integers from 0 to {num_envs - 1}, not {env_indices!r}"
        )
    return indices.astype(np.int64)
