"""Bounded loops over traced values."""

from collections.abc import Callable, Sequence
from typing import Any

from platformer_env.helpers.validation import validate_int
from platformer_env.tracing.context import get_context
from platformer_env.tracing.graph import Handle
from platformer_env.tracing.values import (
    DTYPES,
    TracedValue,
    convert_value,
    emit_operation,
    get_dtype,
    get_handle,
)

MAX_ITERATIONS = 65_536


def trace_loop(
    max_iterations: int,
    condition: Callable[[Any], Any],
    body: Callable[[TracedValue, Any], Any],
    initial: Any,
) -> Any:
    """Return the carry after repeating `carry = body(index, carry)` while `condition(carry)`.

    The carry is a scalar or a tuple of scalars, and keeps the dtypes of `initial`.
    """
    max_iterations = validate_int("the iteration count", max_iterations, 0, MAX_ITERATIONS)
    context = get_context()
    is_tuple = isinstance(initial, tuple | list)
    values = [convert_value(value) for value in (initial if is_tuple else [initial])]
    dtypes = [value.dtype for value in values]

    def pack_carry(carried: Sequence[TracedValue]) -> Any:
        return tuple(carried) if is_tuple else carried[0]

    def get_loop_handles(carried: Sequence[TracedValue]) -> list[Handle]:
        is_active = convert_value(condition(pack_carry(carried)), "bool")
        return [get_handle(value) for value in (is_active, *carried)]

    def run_body(index: Handle, handles: Sequence[Handle]) -> list[Handle]:
        # An eager executor calls this once per iteration, so restore `random_call_count` to use the
        # same random streams as the recorded graph.
        context.random_call_count = first_random_call
        context.open_scopes.append(object())
        context.loop_indices.append(TracedValue(index, "int32"))
        carried = [TracedValue(*pair) for pair in zip(handles[1:], dtypes, strict=True)]
        result = body(context.loop_indices[-1], pack_carry(carried))
        updated = get_loop_handles(_convert_carry(result if is_tuple else [result], dtypes))
        context.loop_indices.pop()
        context.open_scopes.pop()
        return updated

    initial_handles = get_loop_handles(values)
    first_random_call = context.random_call_count
    results = TracedValue(
        context.executor.execute_loop(max_iterations, initial_handles, run_body), "tuple"
    )
    return pack_carry(
        [
            emit_operation("item", dtype, results, attribute=position)
            for position, dtype in enumerate(dtypes, 1)
        ]
    )


def _convert_carry(values: Any, dtypes: Sequence[str]) -> list[TracedValue]:
    if not isinstance(values, tuple | list) or len(values) != len(dtypes):
        raise TypeError(f"the loop body must return {len(dtypes)} values, not {values!r:.60}")
    for value, dtype in zip(values, dtypes, strict=True):
        if DTYPES.index(get_dtype(value)) > DTYPES.index(dtype):
            raise TypeError(
                f"the loop body returns a {get_dtype(value)} where the initial value is a {dtype}; "
                "give the initial value that type, such as 0.0 in place of 0"
            )
    return [convert_value(value, dtype) for value, dtype in zip(values, dtypes, strict=True)]
