"""Construction of one `info` dict per env and step, which dominates a `VecEnv` step's cost."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from platformer_env.batch.buffers import OutputBuffers

Info = dict[str, Any]

_MAX_UNCACHED_ENV_COUNT = 48  # up to this count, building dicts is faster than detecting changes


class InfoBuilder:
    """A cache of each env's last `info`, because copying a dict is faster than building it.

    In most steps only the float values change. The first two keys, "x" and "y", are floats.
    """

    def __init__(self, num_envs: int, info_keys: Iterable[str]) -> None:
        self._keys = (*info_keys, "TimeLimit.truncated")
        assert self._keys[:2] == ("x", "y")
        self._cached_infos: list[Info] = [{}] * num_envs
        self._cached_values: Any = np.inf  # [non-float key, env], or inf if the cache is invalid

    def build_infos(self, outputs: OutputBuffers) -> list[Info]:
        columns = (*outputs.info.values(), outputs.truncated)
        x_values, y_values, *other_columns = columns
        if len(x_values) <= _MAX_UNCACHED_ENV_COUNT:
            return build_info_dicts(self._keys, columns)
        values = np.array([column for column in other_columns if column.dtype.kind != "f"])
        changed_indices = np.flatnonzero((values != self._cached_values).any(axis=0))
        if len(changed_indices):
            self._cached_values = np.inf  # in case Ctrl-C interrupts the update
            new_infos = build_info_dicts(
                self._keys, [column[changed_indices] for column in columns]
            )
            for env_index, info in zip(changed_indices.tolist(), new_infos, strict=True):
                self._cached_infos[env_index] = info
            self._cached_values = values
        infos = list(map(dict.copy, self._cached_infos))
        for info, x, y in zip(infos, x_values.tolist(), y_values.tolist(), strict=True):
            info["x"], info["y"] = x, y
        for key, column in zip(self._keys[2:], other_columns, strict=True):
            if column.dtype.kind == "f":
                for info, value in zip(infos, column.tolist(), strict=True):
                    info[key] = value
        return infos


def build_info_dicts(keys: tuple[str, ...], columns: Sequence[NDArray[Any]]) -> list[Info]:
    """Return one dict of Python scalars per row of `columns`, which has one array per key."""
    rows = zip(*[column.tolist() for column in columns], strict=True)
    return _compile_dict_builder(keys)(rows)


@functools.cache
def _compile_dict_builder(keys: tuple[str, ...]) -> Callable[[Iterable[Any]], list[Info]]:
    """Generate a function with a dict literal, which is several times faster than `dict(zip())`."""
    variables = "".join(f"value_{index}, " for index in range(len(keys)))
    items = ", ".join(f"{key!r}: value_{index}" for index, key in enumerate(keys))
    return eval(f"lambda rows: [{{{items}}} for {variables} in rows]", {})
