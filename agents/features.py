"""Conversion of observations to network inputs, without torch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from platformer_env.simulation.observations.config import ObservationConfig

FloatArray = NDArray[np.float32]

_ROW_COUNT, _COLUMN_COUNT = ObservationConfig("vector", observe_waypoint=False).window_shape
_TILE_OFFSET_INDEX = 2  # index into the body features
_HAZARD_ROWS = slice(3, None)  # from the row above the player's feet to the bottom


def split_observation(observation: Any, keys: Sequence[str] | None = None) -> list[Any]:
    """Return the arrays of a Dict `observation` in `keys` order, or `[observation]` for a Box.

    Raises:
        ValueError: If `keys` is not None, and differs from the keys of `observation`.
    """
    actual_keys = list(observation) if isinstance(observation, Mapping) else []
    keys = actual_keys if keys is None else keys
    if set(actual_keys) != set(keys):
        raise make_mismatch_error("keys", actual_keys, list(keys))
    return [observation[key] for key in keys] or [observation]


def stack_values(values: list[Any]) -> Any:
    """Stack `values` along a new first axis. If they are dicts, stack each key separately."""
    if isinstance(values[0], dict):
        return {key: np.array([value[key] for value in values]) for key in values[0]}
    return np.array(values)


def make_mismatch_error(label: str, actual: Any, expected: Any) -> ValueError:
    return ValueError(
        f"the observation {label} {actual} differ from the agent's {expected}; create the env with "
        "gym.make(agent.env_id, **agent.options)"
    )


def flatten_observations(observations: Any, keys: Sequence[str], preprocess: bool) -> FloatArray:
    """Return the vectors of the batch `observations`, concatenated in the order of `keys`.

    If `preprocess` is true, `preprocess_observations` is applied to the result.
    """
    arrays = split_observation(observations, keys)
    vectors = np.concatenate(arrays, axis=1) if len(arrays) > 1 else np.asarray(arrays[0])
    return preprocess_observations(vectors) if preprocess else vectors


def preprocess_observations(observations: Any) -> FloatArray:
    """Split the tile window of `vector` `observations` into a ground map and a hazard map.

    Both maps are interpolated by the body's horizontal offset in its tile, so they change
    continuously when the body crosses a cell boundary. This speeds up learning.
    """
    observations = np.asarray(observations)
    batch_size = len(observations)
    window_start = observations.shape[1] - _ROW_COUNT * _COLUMN_COUNT
    window = 4 * observations[:, window_start:].reshape(batch_size, _ROW_COUNT, _COLUMN_COUNT)
    fraction = (observations[:, _TILE_OFFSET_INDEX, None, None] + 1) / 2
    ground_map = window * (window > 0.45)
    hazard_map = 2 * window[:, _HAZARD_ROWS].clip(max=0)
    maps = (
        _interpolate_columns(cells, fraction).reshape(batch_size, -1)
        for cells in (ground_map, hazard_map)
    )
    return np.concatenate([2 * observations[:, :window_start], *maps], axis=1)


def _interpolate_columns(cells: FloatArray, fraction: FloatArray) -> FloatArray:
    """Interpolate linearly from each column of `cells` to the next by `fraction`."""
    return cells[..., :-1] + fraction * np.diff(cells)
