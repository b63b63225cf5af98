"""Evaluates the arithmetic and the loops of a graph on the compiler's active backend."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from platformer_env.compiler.backend import get_active_backend
from platformer_env.compiler.language import (
    Variable,
    Varying,
    apply_binary,
    apply_unary,
    make_varying,
    varying_while,
    where,
)
from platformer_env.tracing import math_functions
from platformer_env.tracing.graph import Executor, Handle, LoopBody


def get_varying_dtype(value: Varying) -> str:
    return get_active_backend().get_dtype(value.backend_value)


def _make_constant(value: bool | int | float) -> Varying:
    if isinstance(value, float) and not math.isfinite(value):  # CUDA has no inf or NaN literal
        return apply_unary("bitcast", np.float32(value).view(np.int32).item())
    return make_varying(value)


def _compute_absolute(value: Varying) -> Varying:
    if get_varying_dtype(value) == "int32":
        return abs(value)
    return apply_unary("bitcast", apply_unary("bitcast", value) & 0x7FFFFFFF)


def _divide_with_remainder(dividend: Varying, divisor: Varying) -> tuple[Varying, Varying]:
    if get_varying_dtype(dividend) == "int32":
        return math_functions.divide_integers(dividend, divisor)
    quotient = apply_unary("floor", apply_binary("divide", dividend, divisor))
    return quotient, dividend - quotient * divisor


def _is_valid_shift(count: Varying) -> Varying:
    return (count & -32) == 0


_COMPOSITE_OPERATIONS: dict[str, Callable[..., Varying]] = {
    "where": where,
    "absolute": _compute_absolute,
    "floor_divide": lambda left, right: _divide_with_remainder(left, right)[0],
    "remainder": lambda left, right: _divide_with_remainder(left, right)[1],
    "left_shift": lambda value, count: where(_is_valid_shift(count), value << count, 0),
    "right_shift": lambda value, count: value >> where(_is_valid_shift(count), count, 31),
    "sqrt": functools.partial(apply_unary, "sqrt"),
    "floor": functools.partial(apply_unary, "floor"),
    "exp": math_functions.compute_exp,
    "log": math_functions.compute_log,
    "sin": math_functions.compute_sin,
    "cos": functools.partial(math_functions.compute_sin, quadrant_offset=1),
}


class ArithmeticEvaluator(Executor):
    """An executor whose handles are `Varying` values, or tuples of them."""

    def execute(self, operation: str, inputs: Sequence[Handle], attribute: Any) -> Handle:
        match operation:
            case "constant":
                return _make_constant(attribute)
            case "cast":
                return inputs[0].to_int() if attribute == "int32" else inputs[0].to_float()
            case "item":
                return inputs[0][attribute]
            case _ if operation in _COMPOSITE_OPERATIONS:
                return _COMPOSITE_OPERATIONS[operation](*inputs)
        return apply_binary(operation, *inputs)

    def execute_loop(
        self, max_iterations: int, initial: Sequence[Handle], body: LoopBody
    ) -> Handle:
        index = Variable(0)
        carried = [Variable(value) for value in initial]
        for _ in varying_while(lambda: carried[0].value & (index.value < max_iterations)):
            updated = body(index.value, [variable.value for variable in carried])
            for variable, value in zip(carried, updated, strict=True):
                variable.value = value
            index.value += 1
        return tuple(variable.value for variable in carried)

    def get_concrete_value(self, handle: Handle) -> Any:
        return handle.backend_value if isinstance(handle.backend_value, np.ndarray) else None
