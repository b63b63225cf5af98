"""The memory that traced code can access: per-env state fields, and buffers."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from platformer_env.compiler.backend import (
    BackendValue,
    BlendParameters,
    BufferSpec,
    Rectangle,
    get_active_backend,
)
from platformer_env.compiler.language import Operand, Varying, store_masked, to_backend_value

# For the numpy dtype kind of a buffer, the kinds of the values that it can store.
_STORABLE_KINDS = {"b": "b", "u": "bi", "i": "bi", "f": "bif"}


class Field:
    """A descriptor for a per-env int32 that persists between steps.

    The owner's `field_names` lists the rows of the state. A field that is not listed reads as 0,
    ignores writes, and generates no code.
    """

    def __init__(self, group: Any = None) -> None:
        self.group = group

    def __set_name__(self, owner: Any, name: str) -> None:
        self.name = name

    def __get__(self, state: Any, owner: object = None) -> Varying:
        backend = get_active_backend()
        if self.name not in state.field_names:
            return Varying(backend.make_constant(0))
        return Varying(backend.load_value(self._get_lvalue(state)))

    def __set__(self, state: Any, value: Operand) -> None:
        if self.name in state.field_names:
            store_masked(self._get_lvalue(state), value)

    def _get_lvalue(self, state: Any) -> Any:
        return get_active_backend().get_field_lvalue(state.field_names.index(self.name))


class Buffer:
    """A kernel parameter: a contiguous array, indexed as if flattened.

    Compiled code clamps every index to the array's bounds. Writes affect only the active lanes.
    """

    def __init__(self, buffer_index: int, dtype: str) -> None:
        self.spec = BufferSpec(buffer_index, dtype)

    def __getitem__(self, index: Varying | int) -> Varying:
        """Load the four bytes that start at element `index`."""
        return self.read(index, 1)[0]

    def __setitem__(self, index: Varying | int, value: Operand) -> None:
        self.write(index, [value])

    def read(self, index: Varying | int, word_count: int) -> list[Varying]:
        """Load `word_count` consecutive 32-bit words, starting at element `index`.

        The words are float32 if the buffer is float32, and otherwise int32.
        """
        start = to_backend_value(index) if isinstance(index, Varying) else index
        return [Varying(word) for word in get_active_backend().read(self.spec, start, word_count)]

    def write(self, index: Varying | int, values: Sequence[Operand]) -> None:
        """Store `values` in consecutive elements from `index`."""
        start = to_backend_value(index)
        get_active_backend().write(self.spec, start, [self._cast_value(value) for value in values])

    @property
    def per_env(self) -> Varying:
        """The lane's element of a buffer with shape `[num_envs]`."""
        return Varying(get_active_backend().read_per_env(self.spec))

    @per_env.setter
    def per_env(self, value: Operand) -> None:
        self.write_per_env(value)

    def write_per_env(self, value: Operand, scale: float = 1) -> None:
        """Store `value * scale`, multiplying after the cast so that no precision is lost."""
        backend = get_active_backend()
        stored = self._cast_value(value)
        if scale != 1:
            stored = backend.apply_operation("multiply", stored, self._cast_value(scale))
        backend.write_per_env(self.spec, stored)

    def prefetch(self, index: Varying, length: int = 1) -> None:
        """Hint that `length` elements from `index` will be read soon."""
        get_active_backend().prefetch(self.spec, to_backend_value(index), length)

    def stream_rows(self, row_length: int) -> AbstractContextManager[None]:
        """Hint that the block writes all `row_length` elements of each active env's row."""
        return get_active_backend().stream_rows(self.spec, row_length)

    def get_rectangle(self, start: Varying, stride: int, shape: tuple[int, int]) -> Rectangle:
        """Return the `shape` (rows, columns) region at `start`, with `stride` bytes per row."""
        return Rectangle(self.spec, to_backend_value(start), stride, *shape)

    def copy_rectangle(self, index: Varying, source: Rectangle, scale: float) -> None:
        """Store `source` in row-major order from `index`, times `scale` in a float buffer."""
        get_active_backend().copy_rectangle(source, self.spec, to_backend_value(index), scale)

    def blend_rectangle(
        self,
        index: Varying,
        source: Rectangle,
        weight: Varying,
        skipped_column_count: int,
        scale: float,
    ) -> None:
        """Store from `index` the two interpolated channels that `BlendParameters` describes."""
        parameters = BlendParameters(to_backend_value(weight), skipped_column_count)
        start = to_backend_value(index)
        get_active_backend().blend_rectangle(source, parameters, self.spec, start, scale)

    def _cast_value(self, value: Operand) -> BackendValue:
        backend = get_active_backend()
        backend_value = to_backend_value(value)
        value_dtype = backend.get_dtype(backend_value)
        if np.dtype(value_dtype).kind not in _STORABLE_KINDS[np.dtype(self.spec.dtype).kind]:
            raise TypeError(
                f"a buffer of dtype {self.spec.dtype} cannot store {value_dtype} values"
            )
        return backend.cast_value(backend_value, self.spec.dtype)
