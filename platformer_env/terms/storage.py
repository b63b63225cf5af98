"""Per-env variables and arrays, which persist between the steps of an episode."""

import math
from typing import Any, NamedTuple

import numpy as np

from platformer_env.helpers.validation import validate_int
from platformer_env.ops import where
from platformer_env.tracing.values import (
    DTYPES,
    TracedValue,
    convert_value,
    emit_operation,
    get_dtype,
    require_integer,
    to_dtype_name,
)

MAX_STORAGE_BYTES = 65_536  # per env
_BITS_BY_DTYPE = {"bool": 1, "uint8": 8, "int32": 32, "float32": 32}


class StorageSpec(NamedTuple):
    """The declaration of a per-env variable or array.

    Elements are stored XORed with `initial_bits`, so zeroing the storage restores the initial
    value.
    """

    name: str
    shape: tuple[int, ...]
    dtype: str
    initial_bits: int = 0

    @property
    def element_bits(self) -> int:
        return _BITS_BY_DTYPE[self.dtype]

    @property
    def word_count(self) -> int:
        return math.ceil(math.prod(self.shape) * self.element_bits / 32)

    @property
    def value_dtype(self) -> str:
        """The dtype of a loaded element, which is int32 for uint8 storage."""
        return to_dtype_name(self.dtype)

    @property
    def key(self) -> str:
        """The key of this variable or array in a snapshot."""
        return f"{self.name}: {self.dtype}{list(self.shape)} ^ {self.initial_bits}"


class TermArray:
    """A per-env array, indexed by one integer per axis.

    An index outside the shape, including a negative one, reads as 0 and ignores writes.
    """

    def __init__(self, spec: StorageSpec) -> None:
        self._spec = spec

    @property
    def shape(self) -> tuple[int, ...]:
        return self._spec.shape

    def __getitem__(self, index: Any) -> Any:
        spec = self._spec
        return emit_operation("load", spec.value_dtype, *self._flatten_index(index), attribute=spec)

    def __setitem__(self, index: Any, value: Any) -> None:
        spec = self._spec
        if DTYPES.index(get_dtype(value)) > DTYPES.index(spec.value_dtype):
            raise TypeError(
                f"{spec.name!r} has dtype {spec.dtype} and cannot store a {get_dtype(value)}; "
                "declare it with that type, or convert the value with .astype"
            )
        value = convert_value(value, spec.value_dtype)
        emit_operation("store", "none", *self._flatten_index(index), value, attribute=spec)

    def __iter__(self) -> Any:
        raise TypeError("a per-env array is not iterable; index it, in ops.fori_loop if it is long")

    def _flatten_index(self, index: Any) -> tuple[TracedValue, TracedValue]:
        """Return the row-major flat index (0 if invalid), and whether `index` is in bounds."""
        indices = index if isinstance(index, tuple) else (index,)
        if len(indices) != len(self.shape):
            raise IndexError(
                f"{self._spec.name!r} has shape {self.shape}, so it takes {len(self.shape)} "
                f"indices, not {len(indices)}"
            )
        flat_index, is_valid = convert_value(0), convert_value(True)
        for axis_index, length in zip(indices, self.shape, strict=True):
            axis_index = require_integer(axis_index, "an array index")
            flat_index = flat_index * length + axis_index
            is_valid &= (axis_index >= 0) & (axis_index < length)
        return where(is_valid, flat_index, 0), is_valid


class TermVariable:
    """A per-env scalar. Read and assign its `value`."""

    __slots__ = ("_array",)

    def __init__(self, spec: StorageSpec) -> None:
        self._array = TermArray(spec)

    @property
    def value(self) -> Any:
        return self._array[()]

    @value.setter
    def value(self, value: Any) -> None:
        self._array[()] = value


def declare_variable(name: str, initial: bool | int | float) -> StorageSpec:
    if isinstance(initial, TracedValue):
        raise TypeError(
            f"the initial value of {name!r} must be a constant; for one that varies, use "
            "ops.where(state.previous.tick == 0, initial, variable.value)"
        )
    dtype = get_dtype(initial)
    bits = int(initial) if dtype == "bool" else np.array(initial, dtype).view(np.int32).item()
    return StorageSpec(str(name), (), dtype, bits)


def declare_array(name: str, shape: Any, dtype: Any) -> StorageSpec:
    lengths = shape if isinstance(shape, tuple | list) else (shape,)
    lengths = tuple(validate_int("shape", length, 1, 8 * MAX_STORAGE_BYTES) for length in lengths)
    dtype_name = "uint8" if np.dtype(dtype) == np.uint8 else to_dtype_name(dtype)
    spec = StorageSpec(str(name), lengths, dtype_name)
    if 4 * spec.word_count > MAX_STORAGE_BYTES:
        raise ValueError(
            f"{name!r} takes {4 * spec.word_count:,} bytes; the limit per env is "
            f"{MAX_STORAGE_BYTES:,}"
        )
    return spec
