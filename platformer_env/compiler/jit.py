"""The JIT decorators, which set Numba's options for every compiled function."""

import sys
from collections.abc import Callable
from typing import Any, cast

import numba
from numba.core import event
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.experimental import jitclass
from numba.extending import intrinsic, register_jitable

from platformer_env.compiler.cache import enable_disk_cache

IS_JIT_ENABLED = not numba.config.DISABLE_JIT  # type: ignore[attr-defined]


def jit[Function: Callable[..., Any]](function: Function, nogil: bool = True) -> Function:
    """Compile and cache a function that Python calls, always with the same argument types."""
    compiled = numba.njit(nogil=nogil, error_model="numpy")(function)
    if IS_JIT_ENABLED:
        enable_disk_cache(compiled, function, function.__module__)
    return cast(Function, compiled)


def jit_with_gil[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `jit`, but hold the GIL, for a function too short to benefit from releasing it."""
    return jit(function, nogil=False)


def jit_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only compiled code calls, and that allocates nothing.

    It is inlined and does no reference counting, which would cost more than most such functions.
    """
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(error_model="numpy", forceinline=True, **options)(function))  # type: ignore[call-overload]


def jit_polymorphic[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `jit_inline`, but Python can also call it, with scalars or with `Varying` values."""
    return register_jitable(error_model="numpy", forceinline=True, _nrt=False)(function)


def make_jittable[Function: Callable[..., Any]](function: Function) -> Function:
    """Make `function` callable from compiled code, with Numba's default options."""
    return register_jitable(function)


def jit_class[Class: type](**example_values: Any) -> Callable[[Class], Class]:
    """Return a `jitclass` decorator. An unannotated field has its type from `example_values`."""
    return jitclass({name: numba.typeof(value) for name, value in example_values.items()})


def _define_data_pointer(typing_context: Any, array_type: Any) -> Any:
    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(array_type)(context, builder, arguments[0]).data

    return numba.types.CPointer(array_type.dtype)(array_type), emit_code


# Indexing a pointer is faster than indexing a 1-D array, because it has no negative-index check.
get_data_pointer: Any = (
    intrinsic(_define_data_pointer)
    if IS_JIT_ENABLED and not vars(numba.config)["BOUNDSCHECK"]
    else numba.njit(lambda array: array)
)

count_trailing_zeros: Any = (
    trailing_zeros if IS_JIT_ENABLED else lambda bits: int(bits & -bits).bit_length() - 1
)


class _CompilationListener(event.Listener):
    """Prints one notice at the first compilation. Loading from the cache emits no event."""

    has_printed = False

    def on_start(self, compiler_event: Any) -> None:
        if compiler_event.data["module"].startswith("platformer_env") and not self.has_printed:
            self.has_printed = True
            print("platformer-env: compiling; later runs will use the cache", file=sys.stderr)

    def on_end(self, compiler_event: Any) -> None:
        pass


event.register("numba:run_pass", _CompilationListener())
