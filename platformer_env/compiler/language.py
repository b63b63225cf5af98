"""The embedded language of the simulation: scalars that have one value per env in a block.

`where` selects between values, `with when(...)` replaces `if`, and `varying_range` replaces
`range`. Python's own `if` and `for` run at trace time, so they cost nothing in the kernel. The
active backend either executes each operation on numpy arrays or emits code for it.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Union

from numba.extending import overload

from platformer_env.compiler.backend import BackendValue, Scope, get_active_backend

Operand = Union["Varying", int, float]
BinaryOperator = Callable[["Varying", Operand], "Varying"]

_BITWISE = {"bitwise_and", "bitwise_or", "bitwise_xor"}
_EQUALITY = {"equal", "not_equal"}
_NUMERIC = {"add", "subtract", "multiply", "less", "less_equal", "greater", "greater_equal"}
# "truncate_divide" is undefined for the divisors 0 and -1.
_INTEGER_ONLY = {"left_shift", "right_shift", "multiply_high", "truncate_divide"}
# Every backend must give bit-identical results for all of these.
OPERATIONS_BY_DTYPE = {
    "bool": _BITWISE | _EQUALITY,
    "int32": _BITWISE | _EQUALITY | _NUMERIC | _INTEGER_ONLY,
    "float32": _EQUALITY | _NUMERIC | {"divide"},
}


def to_backend_value(value: Operand) -> BackendValue:
    """Return `value` in the active backend's representation.

    Raises:
        RuntimeError: If `value` was created in a masked block that has ended.
    """
    if not isinstance(value, Varying):
        return get_active_backend().make_constant(value)
    if not value.scope.is_open:
        raise RuntimeError(
            "a Varying created inside `when` or `varying_range` was used after that block ended; "
            "store it in a Variable"
        )
    return get_active_backend().extract_lane(value.backend_value)


def make_varying(value: bool | int | float) -> "Varying":
    """Return the constant `value` in every lane."""
    return Varying(to_backend_value(value))


def _unify_dtypes(left: Operand, right: Operand) -> tuple[BackendValue, BackendValue]:
    """Return both operands as backend values. A Python int is promoted if the other is a float."""
    backend = get_active_backend()
    left_value, right_value = to_backend_value(left), to_backend_value(right)
    dtypes = backend.get_dtype(left_value), backend.get_dtype(right_value)
    if dtypes[0] == dtypes[1]:
        return left_value, right_value
    if "float32" in dtypes and int in (type(left), type(right)):
        promoted = (float(value) if type(value) is int else value for value in (left, right))
        return _unify_dtypes(*promoted)
    raise TypeError(
        f"operands have dtypes {dtypes[0]} and {dtypes[1]}; convert one with `to_int` or `to_float`"
    )


def apply_binary(operation: str, left: Operand, right: Operand) -> "Varying":
    """Apply `operation`, from `OPERATIONS_BY_DTYPE`, to `left` and `right` of equal dtype."""
    backend = get_active_backend()
    left_value, right_value = _unify_dtypes(left, right)
    dtype = backend.get_dtype(left_value)
    if operation not in OPERATIONS_BY_DTYPE[dtype]:
        raise TypeError(f"dtype {dtype} does not support the operation {operation}")
    if operation.endswith("shift"):  # shift counts above 31 are processor-dependent
        right_value = backend.apply_operation("bitwise_and", right_value, backend.make_constant(31))
    return Varying(backend.apply_operation(operation, left_value, right_value))


def apply_unary(operation: str, value: Operand) -> "Varying":
    """Apply "sqrt" or "floor" to a float32, or "bitcast" between int32 and float32."""
    return Varying(get_active_backend().apply_unary_operation(operation, to_backend_value(value)))


def _make_operator(operation: str) -> BinaryOperator:
    return lambda left, right: apply_binary(operation, left, right)


def _make_reflected_operator(operation: str) -> BinaryOperator:
    return lambda right, left: apply_binary(operation, left, right)


class Varying:
    """A traced bool, int32 or float32 with one element per lane.

    Dtypes are never promoted implicitly. Integer arithmetic wraps, and shift counts are taken
    modulo 32.
    """

    __slots__ = ("backend_value", "scope")

    def __init__(self, backend_value: BackendValue) -> None:
        self.backend_value = backend_value
        self.scope = get_active_backend().scope

    __add__ = __radd__ = _make_operator("add")
    __sub__ = _make_operator("subtract")
    __rsub__ = _make_reflected_operator("subtract")
    __mul__ = __rmul__ = _make_operator("multiply")
    __and__ = __rand__ = _make_operator("bitwise_and")
    __or__ = __ror__ = _make_operator("bitwise_or")
    __xor__ = _make_operator("bitwise_xor")
    __lshift__ = _make_operator("left_shift")
    __rlshift__ = _make_reflected_operator("left_shift")
    __rshift__ = _make_operator("right_shift")
    __rrshift__ = _make_reflected_operator("right_shift")
    __lt__ = _make_operator("less")
    __le__ = _make_operator("less_equal")
    __gt__ = _make_operator("greater")
    __ge__ = _make_operator("greater_equal")

    def __eq__(self, other: Operand) -> "Varying":  # type: ignore[override]
        return apply_binary("equal", self, other)

    def __ne__(self, other: Operand) -> "Varying":  # type: ignore[override]
        return apply_binary("not_equal", self, other)

    def __floordiv__(self, divisor: int) -> "Varying":
        """Multiply by the reciprocal of the constant `divisor` > 0: SIMD lacks integer division."""
        bit_count = (divisor - 1).bit_length()
        if divisor == 1 << bit_count:
            return self >> bit_count
        sign = self >> 31
        reciprocal = (1 << 31 + bit_count) // divisor + 1
        return multiply_high(self ^ sign, reciprocal) >> bit_count - 1 ^ sign

    def __mod__(self, divisor: int) -> "Varying":
        return self - self // divisor * divisor

    def __neg__(self) -> "Varying":
        return 0 - self

    def __abs__(self) -> "Varying":
        return maximum(self, -self)

    def __invert__(self) -> "Varying":
        """Return the logical negation of a bool."""
        return self ^ True

    def __bool__(self) -> bool:
        raise TypeError(
            "cannot convert a Varying to bool during tracing: replace `if` with `when` or `where`, "
            "and `and`, `or`, `not` with `&`, `|`, `~`"
        )

    def has_bits(self, bits: int) -> "Varying":
        """Return whether any bit of the mask `bits` is set."""
        return (self & bits) != 0

    def to_int(self) -> "Varying":
        """Cast to int32. A float is truncated toward zero and saturates; NaN gives 0."""
        return Varying(get_active_backend().cast_value(to_backend_value(self), "int32"))

    def to_float(self) -> "Varying":
        """Cast to float32."""
        return Varying(get_active_backend().cast_value(to_backend_value(self), "float32"))


def where(condition: Varying, if_true: Operand, if_false: Operand) -> Varying:
    """Return `if_true` in the lanes where `condition` holds, and `if_false` in the others.

    Within a `jit_polymorphic` function, it also accepts scalars.
    """
    if not isinstance(condition, Varying):
        return if_true if condition else if_false
    mask = to_backend_value(condition)
    return Varying(get_active_backend().select_value(mask, *_unify_dtypes(if_true, if_false)))


@overload(where, strict=False)
def _overload_where(condition: Any, if_true: Any, if_false: Any) -> Any:
    return lambda condition, if_true, if_false: if_true if condition else if_false


def minimum(left: Operand, right: Operand) -> Varying:
    return where(apply_binary("less", left, right), left, right)


def maximum(left: Operand, right: Operand) -> Varying:
    return where(apply_binary("greater", left, right), left, right)


def clamp(value: Operand, low: Operand, high: Operand) -> Varying:
    return minimum(maximum(value, low), high)


def multiply_high(left: Operand, right: Operand) -> Varying:
    """Return the high 32 bits of the unsigned 64-bit product."""
    return apply_binary("multiply_high", left, right)


def get_env_index() -> Varying:
    """Return each lane's env index within the batch."""
    return Varying(get_active_backend().get_env_index())


def count_active_lanes() -> None:
    """Add the number of active lanes to the kernel's return value."""
    get_active_backend().count_active_lanes()


@contextmanager
def _enter_scope(mask: BackendValue) -> Iterator[None]:
    backend = get_active_backend()
    outer_scope = backend.scope
    backend.scope = Scope(mask)
    yield
    backend.scope.is_open = False
    backend.scope = outer_scope


def _intersect_with_scope(condition: Varying) -> BackendValue:
    backend = get_active_backend()
    return backend.apply_operation("bitwise_and", backend.scope.mask, to_backend_value(condition))


@contextmanager
def when(condition: Varying, *, branchless: bool = False) -> Iterator[None]:
    """Mask the block's writes to fields, variables and buffers by `condition`.

    A branch skips the block if no lane is active. `branchless` omits that branch, which is faster
    where the condition usually holds in some lane.
    """
    mask = _intersect_with_scope(condition)
    if branchless:
        with _enter_scope(mask):
            yield
    else:
        with get_active_backend().branch_if_any(mask), _enter_scope(mask):
            yield


@contextmanager
def when_scalarized(condition: Varying) -> Iterator[None]:
    """Like `when`, but run the block once per active lane.

    This is faster for a long block whose `condition` rarely holds.
    """
    backend = get_active_backend()
    with backend.scalarize_block(_intersect_with_scope(condition)) as mask, _enter_scope(mask):
        yield


def run_adaptive_branch(condition: Varying, block: Callable[[], None]) -> None:
    """Run `block` under `when` if many lanes are active, and else under `when_scalarized`."""
    dense_mask = get_active_backend().get_dense_mask(_intersect_with_scope(condition))
    if dense_mask is not None:
        with when(Varying(dense_mask)):
            block()
        condition &= ~Varying(dense_mask)
    with when_scalarized(condition):
        block()


def varying_range(trip_count: Operand) -> Iterator[Varying]:
    """Like `range`, with a trip count that may differ between lanes."""
    index = Variable(0)
    backend = get_active_backend()
    for mask in backend.loop_while_any(lambda: _intersect_with_scope(index.value < trip_count)):
        with _enter_scope(mask):
            yield index.value
        index.value += 1


def varying_while(condition: Callable[[], Varying]) -> Iterator[None]:
    """Repeat the caller's loop body while `condition()` holds in any lane, masked to such lanes."""
    for mask in get_active_backend().loop_while_any(lambda: _intersect_with_scope(condition())):
        with _enter_scope(mask):
            yield


def store_masked(lvalue: Any, value: Operand) -> None:
    """Assign `value` to a backend's `lvalue` in the active lanes."""
    backend = get_active_backend()
    new_value, old_value = _unify_dtypes(value, Varying(backend.load_value(lvalue)))
    backend.store_value(lvalue, backend.select_value(backend.scope.mask, new_value, old_value))


class Variable:
    """A local variable whose `value` can be assigned inside masked blocks and read after them."""

    def __init__(self, initial: Operand) -> None:
        self._lvalue = get_active_backend().allocate_variable(to_backend_value(initial))

    @property
    def value(self) -> Varying:
        return Varying(get_active_backend().load_value(self._lvalue))

    @value.setter
    def value(self, value: Operand) -> None:
        store_masked(self._lvalue, value)
