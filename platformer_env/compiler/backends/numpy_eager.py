"""The eager backend: slow, but bounds-checked, and usable with `print` and a debugger."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from platformer_env.compiler.backend import (
    BLEND_STEP_COUNT,
    STATE_SPEC,
    Backend,
    BackendValue,
    BlendParameters,
    BufferSpec,
    Rectangle,
)

_DTYPE_NAMES = {np.dtype(name): name for name in ("bool", "int32", "float32", "float64")}


class NumpyBackend(Backend):
    """Executes each operation immediately on numpy arrays of shape `[lane_count]`.

    `arrays` maps each buffer's index to its array.
    """

    def __init__(
        self, lane_count: int, arrays: Mapping[int, NDArray[Any]], block_index: int = 0
    ) -> None:
        self.lane_count = lane_count
        self.arrays = arrays
        self.block_index = block_index
        self.result = 0

    def make_constant(self, value: bool | int | float) -> BackendValue:
        if isinstance(value, bool):
            return np.full(self.lane_count, value)
        if isinstance(value, float):
            return np.full(self.lane_count, value, np.float32)
        return np.full(self.lane_count, int(value) % 2**32, np.uint32).view(np.int32)

    def get_dtype(self, value: BackendValue) -> str:
        return _DTYPE_NAMES[value.dtype]

    def apply_operation(
        self, operation: str, left: BackendValue, right: BackendValue
    ) -> BackendValue:
        if operation == "multiply_high":
            product = left.view(np.uint32).astype(np.uint64) * right.view(np.uint32)
            return (product >> 32).astype(np.int32)
        if operation == "truncate_divide":
            return (left - np.fmod(left, right)) // right
        with np.errstate(all="ignore") if left.dtype == np.float32 else nullcontext():
            return getattr(np, operation)(left, right)

    def apply_unary_operation(self, operation: str, value: BackendValue) -> BackendValue:
        if operation == "bitcast":
            return np.array(value).view(np.int32 if value.dtype == np.float32 else np.float32)
        with np.errstate(all="ignore"):
            return getattr(np, operation)(value)

    def select_value(
        self, mask: BackendValue, if_true: BackendValue, if_false: BackendValue
    ) -> BackendValue:
        return np.where(mask, if_true, if_false)

    def cast_value(self, value: BackendValue, dtype: str) -> BackendValue:
        if (value.dtype, dtype) == (np.float32, "int32"):
            value = np.nan_to_num(value.astype(np.float64)).clip(-(2**31), 2**31 - 1)
        return value.astype(dtype)

    def get_env_index(self) -> BackendValue:
        return np.arange(self.lane_count, dtype=np.int32) + self.block_index * self.lane_count

    def allocate_variable(self, initial: BackendValue) -> Any:
        return initial.copy()

    def get_field_lvalue(self, field_index: int) -> Any:
        return self.arrays[STATE_SPEC.buffer_index][self.block_index, field_index]

    def load_value(self, lvalue: Any) -> BackendValue:
        return lvalue.copy()

    def store_value(self, lvalue: Any, value: BackendValue) -> None:
        lvalue[:] = value

    def branch_if_any(self, mask: BackendValue) -> AbstractContextManager[Any]:
        return nullcontext()

    def scalarize_block(self, mask: BackendValue) -> AbstractContextManager[BackendValue]:
        return nullcontext(mask)

    def loop_while_any(self, condition: Callable[[], BackendValue]) -> Iterator[BackendValue]:
        while (mask := condition()).any():
            yield mask

    def count_active_lanes(self) -> None:
        self.result += int(self.scope.mask.sum())

    def read(
        self, spec: BufferSpec, index: BackendValue | int, word_count: int
    ) -> list[BackendValue]:
        array = self._get_flat_array(spec)
        byte_offsets = np.broadcast_to(index, self.lane_count).astype(np.int64) * array.itemsize
        byte_indices = self._expand_indices(byte_offsets, 4 * word_count)
        loaded = np.zeros((self.lane_count, 4 * word_count), np.uint8)
        loaded[self.scope.mask] = array.view(np.uint8)[byte_indices]
        return list(loaded.view(np.float32 if spec.dtype == "float32" else np.int32).T)

    def write(self, spec: BufferSpec, index: BackendValue, values: Sequence[BackendValue]) -> None:
        rows = np.stack(values, axis=1)
        self._get_flat_array(spec)[self._expand_indices(index, len(values))] = rows[self.scope.mask]

    def read_per_env(self, spec: BufferSpec) -> BackendValue:
        return self._get_flat_array(spec)[self.get_env_index()]

    def write_per_env(self, spec: BufferSpec, value: BackendValue) -> None:
        self.write(spec, self.get_env_index(), [value])

    def copy_rectangle(
        self, source: Rectangle, spec: BufferSpec, index: BackendValue, scale: float
    ) -> None:
        self._write_flattened(spec, index, [self._read_rectangle(source) * scale])

    def blend_rectangle(
        self,
        source: Rectangle,
        parameters: BlendParameters,
        spec: BufferSpec,
        index: BackendValue,
        scale: float,
    ) -> None:
        cells = self._read_rectangle(source)
        weights = parameters.weight[self.scope.mask][:, None, None]
        low_nibbles = cells[..., : source.column_count - parameters.skipped_column_count] << 4 >> 4
        channels = [
            nibbles[:, :-1] * np.int32(BLEND_STEP_COUNT) + np.diff(nibbles, axis=1) * weights
            for nibbles in (low_nibbles, cells >> 4)
        ]
        factor = scale / BLEND_STEP_COUNT
        self._write_flattened(spec, index, [channel * factor for channel in channels])

    def _read_rectangle(self, source: Rectangle) -> NDArray[np.int8]:
        """Return the bytes of `source`, with shape `[active lane, row, column]`."""
        row_starts = (source.start + row * source.stride for row in range(source.row_count))
        indices = [self._expand_indices(start, source.column_count) for start in row_starts]
        return self._get_flat_array(source.buffer_spec).view(np.int8)[np.stack(indices, axis=1)]

    def _write_flattened(
        self, spec: BufferSpec, index: BackendValue, arrays: Sequence[NDArray[Any]]
    ) -> None:
        rows = np.hstack([part.reshape(len(part), math.prod(part.shape[1:])) for part in arrays])
        self._get_flat_array(spec)[self._expand_indices(index, rows.shape[1])] = rows

    def _get_flat_array(self, spec: BufferSpec) -> NDArray[Any]:
        return self.arrays[spec.buffer_index].reshape(-1)

    def _expand_indices(self, starts: BackendValue, length: int) -> NDArray[np.int64]:
        """Return `length` consecutive indices from each active lane's element of `starts`."""
        starts = starts[self.scope.mask]
        if (starts < 0).any():
            raise IndexError(f"buffer index {starts.min()} is negative")
        return starts[:, None] + np.arange(length)
