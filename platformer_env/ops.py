"""The math, loop and random functions for terms, with numpy's names and type promotion.

Values are bool, int32 or float32. Every function here gives bit-identical results on the CPU and
on CUDA, apart from subnormal floats and the payload of NaN. Outside a term, the elementwise
functions call numpy, so both a term and host code can call the same helper function.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from platformer_env.tracing.context import find_context, get_context
from platformer_env.tracing.loops import trace_loop
from platformer_env.tracing.values import (
    UFUNCS,
    convert_value,
    emit_operation,
    promote_values,
    require_integer,
)

_RANDOM_BIT_COUNT = 24  # the precision of a float32 significand


def _define_ufunc[Function: Callable[..., Any]](function: Function) -> Function:
    """Register `function` as the traced implementation of the numpy function of the same name."""
    numpy_function = getattr(np, function.__name__)
    UFUNCS.setdefault(numpy_function.__name__, function)

    @functools.wraps(function)
    def dispatch_call(*operands: Any) -> Any:
        return function(*operands) if find_context() else numpy_function(*operands)

    return dispatch_call  # type: ignore[return-value]


def _apply_float_operation(operation: str, value: Any) -> Any:
    return emit_operation(operation, "float32", convert_value(value, "float32"))


@_define_ufunc
def where(condition: Any, if_true: Any, if_false: Any, /) -> Any:
    """Return `if_true` where `condition` is nonzero, and else `if_false`. Both are evaluated."""
    if_true, if_false = promote_values(if_true, if_false)
    mask = convert_value(condition, "bool")
    return emit_operation("where", if_true.dtype, mask, if_true, if_false)


@_define_ufunc
def isnan(value: Any, /) -> Any:
    """Return whether `value` is NaN."""
    value = convert_value(value)
    return value != value


@_define_ufunc
def minimum(left: Any, right: Any, /) -> Any:
    """Return the smaller operand, or NaN if either is NaN."""
    left, right = promote_values(left, right)
    return where((left < right) | isnan(left), left, right)


@_define_ufunc
def maximum(left: Any, right: Any, /) -> Any:
    """Return the larger operand, or NaN if either is NaN."""
    left, right = promote_values(left, right)
    return where((left > right) | isnan(left), left, right)


@_define_ufunc
def clip(value: Any, low: Any, high: Any, /) -> Any:
    """Return `value` clamped to [`low`, `high`]. A bound of None is ignored."""
    value = value if low is None else maximum(value, low)
    return value if high is None else minimum(value, high)


@_define_ufunc
def abs(value: Any, /) -> Any:
    """Return the absolute value of `value`."""
    return UFUNCS["absolute"](value)


@_define_ufunc
def sign(value: Any, /) -> Any:
    """Return the sign of `value` as -1, 0 or 1, or NaN if `value` is NaN."""
    value = convert_value(value)
    return where(value > 0, 1, where(value < 0, -1, value))


@_define_ufunc
def floor(value: Any, /) -> Any:
    """Return `value` rounded down, in the same dtype. `.astype(int)` converts it to an index."""
    value = convert_value(value)
    return _apply_float_operation("floor", value) if value.dtype == "float32" else value


@_define_ufunc
def ceil(value: Any, /) -> Any:
    """Return `value` rounded up, in the same dtype."""
    value = convert_value(value)
    return -floor(-value) if value.dtype == "float32" else value


@_define_ufunc
def sqrt(value: Any, /) -> Any:
    """Return the correctly rounded square root of `value`."""
    return _apply_float_operation("sqrt", value)


@_define_ufunc
def hypot(dx: Any, dy: Any, /) -> Any:
    """Return `sqrt(dx * dx + dy * dy)`, computed in float32."""
    dx, dy = promote_values(dx, dy, minimum_dtype="float32")
    return sqrt(dx * dx + dy * dy)


@_define_ufunc
def exp(value: Any, /) -> Any:
    """Return e to the power of `value`, with a relative error below 3e-7."""
    return _apply_float_operation("exp", value)


@_define_ufunc
def log(value: Any, /) -> Any:
    """Return the natural logarithm of `value`, with a relative error below 3e-7."""
    return _apply_float_operation("log", value)


@_define_ufunc
def sin(value: Any, /) -> Any:
    """Return the sine of `value` radians, with an error below 3e-7 if `abs(value)` < 100,000."""
    return _apply_float_operation("sin", value)


@_define_ufunc
def cos(value: Any, /) -> Any:
    """Return the cosine of `value` radians, with an error below 3e-7 if `abs(value)` < 100,000."""
    return _apply_float_operation("cos", value)


@_define_ufunc
def tanh(value: Any, /) -> Any:
    """Return the hyperbolic tangent of `value`, with an absolute error below 3e-7."""
    return 1 - 2 / (exp(2 * convert_value(value, "float32")) + 1)


def fori_loop(start: int, stop: int, body: Callable[[Any, Any], Any], initial: Any) -> Any:
    """Compile `for index in range(start, stop): carry = body(index, carry)` without unrolling it.

    Args:
        start: The first index, as a Python int.
        stop: The exclusive end index, as a Python int at most 65,536 above `start`.
        body: Takes the traced index and the carry, and returns the next carry.
        initial: The initial carry, a scalar or a tuple of scalars. It determines the dtypes.

    Returns:
        The final carry.
    """
    iteration_count = len(range(start, stop))
    return trace_loop(
        iteration_count, lambda _: True, lambda index, carry: body(index + start, carry), initial
    )


def while_loop(
    condition: Callable[[Any], Any], body: Callable[[Any], Any], initial: Any, max_iterations: int
) -> Any:
    """Compile `while condition(carry): carry = body(carry)`, with a bound on the iterations.

    Args:
        condition: Takes the carry, and returns whether the loop continues in this env.
        body: Takes the carry, and returns the next carry.
        initial: The initial carry, a scalar or a tuple of scalars. It determines the dtypes.
        max_iterations: The iteration limit, as a Python int of at most 65,536.

    Returns:
        The final carry.
    """
    return trace_loop(max_iterations, condition, lambda _, carry: body(carry), initial)


def _sample_bits(stream: str | None, per_episode: bool, word_index: int = 0) -> Any:
    context = get_context()
    if not isinstance(stream, str | None):
        raise TypeError(f"stream must be a string, not {stream!r}")
    call_index = word_index
    if stream is None:
        call_index = context.random_call_count
        context.random_call_count += 1
    attribute = stream, call_index, bool(per_episode)
    return emit_operation("random_bits", "int32", *context.loop_indices, attribute=attribute)


def _to_unit_interval(bits: Any) -> Any:
    return (bits & (1 << _RANDOM_BIT_COUNT) - 1) * 2.0**-_RANDOM_BIT_COUNT


def random_uniform(
    low: Any = 0.0, high: Any = 1.0, *, stream: str | None = None, per_episode: bool = False
) -> Any:
    """Return a uniform float from `low` to `high`.

    The sample is a hash of the env's seed, the episode and the tick. It is therefore reproduced
    after a snapshot is restored, and does not affect level sampling or sticky actions.

    Args:
        low: The lower bound, inclusive.
        high: The upper bound.
        stream: The name of the random stream. Calls with the same `stream` return the same sample,
            in any term. By default each call has an independent stream.
        per_episode: Whether the sample is constant during an episode.
    """
    return low + (high - low) * _to_unit_interval(_sample_bits(stream, per_episode))


def random_integer(
    low: Any, high: Any, *, stream: str | None = None, per_episode: bool = False
) -> Any:
    """Return a uniform integer from `low` to `high - 1`.

    `stream` and `per_episode` are as in `random_uniform`.
    """
    low, high = require_integer(low, "low"), require_integer(high, "high")
    bits = _sample_bits(stream, per_episode)
    return low + emit_operation("multiply_high", "int32", maximum(high - low, 0), bits)


def random_normal(
    mean: Any = 0.0, std: Any = 1.0, *, stream: str | None = None, per_episode: bool = False
) -> Any:
    """Return a normally distributed float with mean `mean` and standard deviation `std`.

    `stream` and `per_episode` are as in `random_uniform`.
    """
    first, second = (_to_unit_interval(_sample_bits(stream, per_episode, word)) for word in (0, 1))
    return mean + std * sqrt(-2 * log(1 - first)) * cos(math.tau * second)
