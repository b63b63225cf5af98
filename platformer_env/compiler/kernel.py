"""Compiles a traced program for the CPU, binds its buffers, and runs it over blocks of envs."""

import functools
import weakref
from collections.abc import Callable, Hashable, Mapping, Sequence
from types import FunctionType
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.core.ccallback import CFunc
from numba.extending import intrinsic
from numpy.typing import DTypeLike, NDArray

from platformer_env.compiler.backend import STATE_SPEC
from platformer_env.compiler.backends.cuda import CudaBackend
from platformer_env.compiler.backends.cuda_source import CudaSource
from platformer_env.compiler.backends.llvm import LlvmBackend
from platformer_env.compiler.backends.llvm_pointers import (
    CACHE_LINE_BYTES,
    I64,
    POINTER,
    call_pointer,
    offset_pointer,
)
from platformer_env.compiler.backends.numpy_eager import NumpyBackend
from platformer_env.compiler.cache import enable_disk_cache
from platformer_env.compiler.jit import IS_JIT_ENABLED, jit
from platformer_env.compiler.memory import Buffer

_SIGNATURE = numba.int64(numba.int64, numba.int64, numba.int64)  # handle, first block, end block


class Kernel(NamedTuple):
    """`program(config)`, specialized for blocks of `lane_count` envs with `field_count` fields.

    `repr(config)` is part of the disk cache's key, so it must identify the generated code.
    """

    program: Callable[[Any], None]
    config: Hashable
    lane_count: int
    field_count: int

    def compile(self) -> int:
        """Return the address of the machine code, or 0 with the JIT disabled.

        Compilation may take seconds.
        """
        return _compile_kernel(self).address if IS_JIT_ENABLED else 0


def generate_source(kernel: Kernel) -> CudaSource:
    """Trace `kernel` into CUDA source."""
    backend = CudaBackend(kernel.lane_count, kernel.field_count)
    with backend.make_active():
        kernel.program(kernel.config)
    return backend.build_source()


class BoundKernel:
    """A kernel with an array for each of its buffers.

    Each array must be C-contiguous, and at least as long as the kernel's longest access to it.
    `handle`, for `launch_kernel`, is the address of a table: the code's address, and then each
    buffer's address and length.
    """

    def __init__(self, kernel: Kernel, arrays: Mapping[Buffer, NDArray[Any]]) -> None:
        self.kernel = kernel
        self.arrays: dict[int, NDArray[Any]] = {}
        buffer_count = 1 + max(buffer.spec.buffer_index for buffer in arrays)
        self._table = np.zeros(1 + 2 * buffer_count, np.int64)
        self._table[0] = kernel.compile()
        for buffer, array in arrays.items():
            self.bind_buffer(buffer, array)
        self.handle: int = self._table.ctypes.data
        _bound_kernels[self.handle] = self

    def bind_buffer(self, buffer: Buffer, array: NDArray[Any]) -> None:
        """Bind `array` to `buffer` for all subsequent launches."""
        buffer_index, dtype = buffer.spec
        if array.dtype != dtype or not array.flags.c_contiguous or array.size >= 2**31:
            raise ValueError(f"expected a C-contiguous {dtype} array of under 2**31 elements")
        self.arrays[buffer_index] = array
        self._table[1 + 2 * buffer_index] = array.ctypes.data
        self._table[2 + 2 * buffer_index] = array.size

    def __call__(self) -> int:
        """Run every block, and return the total of `count_active_lanes`."""
        return run_kernel(self.handle, 0, len(self.arrays[STATE_SPEC.buffer_index]))


_bound_kernels: weakref.WeakValueDictionary[int, BoundKernel] = weakref.WeakValueDictionary()


def allocate_aligned(shape: Sequence[int], dtype: DTypeLike) -> NDArray[Any]:
    """Return a zeroed, cache-line-aligned array, so that no vector load spans two cache lines."""
    byte_count = int(np.prod(shape)) * np.dtype(dtype).itemsize
    storage = np.zeros(byte_count + CACHE_LINE_BYTES, np.uint8)
    start = -storage.ctypes.data % CACHE_LINE_BYTES
    return storage[start : start + byte_count].view(dtype).reshape(shape)


def _launch_eagerly(handle: int, first_block: int, end_block: int) -> int:
    bound_kernel = _bound_kernels[handle]
    kernel = bound_kernel.kernel
    total = 0
    for block_index in range(first_block, end_block):
        backend = NumpyBackend(kernel.lane_count, bound_kernel.arrays, block_index)
        with backend.make_active():
            kernel.program(kernel.config)
        total += backend.result
    return total


def _define_launch(typing_context: Any, handle: Any, first_block: Any, end_block: Any) -> Any:
    def emit_code(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        code_pointer = builder.load(builder.inttoptr(arguments[0], POINTER), typ=POINTER)
        return call_pointer(builder, code_pointer, I64, arguments)

    return _SIGNATURE, emit_code


# The form of `run_kernel` that compiled code calls.
launch_kernel: Any = intrinsic(_define_launch) if IS_JIT_ENABLED else _launch_eagerly


@jit
def run_kernel(handle: int, first_block: int, end_block: int) -> int:
    """Run blocks [`first_block`, `end_block`) of the `BoundKernel` that `handle` identifies.

    Returns the total of `count_active_lanes` over those blocks.
    """
    return launch_kernel(handle, first_block, end_block)


@functools.cache
def get_kernel_runner() -> Callable[[int, int, int], int]:
    """Return `run_kernel` without Numba's type dispatch, which measurably slows a one-env step."""
    return run_kernel.compile(_SIGNATURE.args) if IS_JIT_ENABLED else run_kernel  # type: ignore[attr-defined]


@functools.cache
def _compile_kernel(kernel: Kernel) -> Any:
    def emit_code(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        handle, first_block, end_block = arguments
        buffer_table = offset_pointer(builder, builder.inttoptr(handle, POINTER), I64, I64(1))
        backend = LlvmBackend(builder, buffer_table, kernel.lane_count, kernel.field_count)
        with backend.loop_over_blocks(first_block, end_block):
            kernel.program(kernel.config)
        return backend.load_value(backend.result)

    # The intrinsic is passed as a global, because Numba would hash a closure's contents.
    traced = intrinsic(
        lambda typing_context, handle, first_block, end_block: (_SIGNATURE, emit_code)
    )
    namespace = {"__name__": __name__, "_run_traced_code": traced}
    entry_point = FunctionType(_enter_kernel.__code__, namespace)
    compiled = CFunc(entry_point, (_SIGNATURE.args, _SIGNATURE.return_type), {}, {})
    variant = repr((kernel.program.__qualname__, *kernel[1:]))
    enable_disk_cache(compiled, entry_point, kernel.program.__module__, variant)
    compiled.compile()
    return compiled


_run_traced_code: Any


def _enter_kernel(handle: int, first_block: int, end_block: int) -> int:
    return _run_traced_code(handle, first_block, end_block)  # noqa: F821
