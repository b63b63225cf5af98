"""Detects a change to a numpy array's reference count, shape, dtype or flags.

A check in Python would take longer than stepping a small batch, so compiled code reads each array's
object header from memory, at the offsets that numpy's C API defines.
"""

import ctypes
from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from platformer_env.compiler.backends.llvm_pointers import I64, POINTER, load_element
from platformer_env.compiler.jit import IS_JIT_ENABLED, jit, jit_inline

HeaderRecords = NDArray[np.int64]  # [array, word]: each array's address, header, shape and strides

# Offsets in 64-bit words. PyObject's header, which has the reference count, is followed by: data,
# ndim, shape, strides, base, dtype, flags and weak references.
_NDIM_OFFSET = object.__basicsize__ // 8 + 1
_SHAPE_OFFSET = _NDIM_OFFSET + 1
_HEADER_WORD_COUNT = _NDIM_OFFSET + 7
_MAX_NDIM = 4
MASK_BIT_COUNT = 63


def allocate_header_records(arrays: Sequence[NDArray[Any]]) -> HeaderRecords:
    """Return one header record for each of `arrays`, which the caller must keep alive.

    Call `record_headers` once all temporary references to the arrays are released.
    """
    records = np.zeros((len(arrays), 1 + _HEADER_WORD_COUNT + 2 * _MAX_NDIM), np.int64)
    records[:, 0] = [id(array) for array in arrays]
    return records


@jit
def record_headers(records: HeaderRecords) -> None:
    """Copy each array's current header, shape and strides into its record."""
    for record in records:
        for index in range(_HEADER_WORD_COUNT):
            record[1 + index] = _load_word(record[0], index)
        for index in range(2 * (record[1 + _NDIM_OFFSET] & 0xFF)):
            record[1 + _HEADER_WORD_COUNT + index] = _load_word(record[1 + _SHAPE_OFFSET], index)


@jit
def get_modified_mask(records: HeaderRecords) -> int:
    """Return a mask with bit `i % MASK_BIT_COUNT` set for each modified array `i`."""
    mask = 0
    for index in range(len(records)):
        mask |= int(_is_modified(records[index])) << index % MASK_BIT_COUNT
    return mask


@jit_inline
def _is_modified(record: HeaderRecords) -> bool:
    difference = 0
    for index in range(_HEADER_WORD_COUNT):
        difference |= record[1 + index] ^ _load_word(record[0], index)
    # The recorded shape pointer is valid only if the header is unchanged.
    for index in range(0 if difference else 2 * (record[1 + _NDIM_OFFSET] & 0xFF)):
        current = _load_word(record[1 + _SHAPE_OFFSET], index)
        difference |= record[1 + _HEADER_WORD_COUNT + index] ^ current
    return difference != 0


def _load_word_with_ctypes(address: int, index: int) -> int:
    return ctypes.c_int64.from_address(int(address) + 8 * index).value


def _define_load_word(typing_context: Any, address: Any, index: Any) -> Any:
    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return load_element(builder, builder.inttoptr(arguments[0], POINTER), I64, arguments[1])

    return numba.int64(numba.int64, numba.int64), emit_code


_load_word: Any = intrinsic(_define_load_word) if IS_JIT_ENABLED else _load_word_with_ctypes
