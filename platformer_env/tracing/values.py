"""`TracedValue`, and numpy's type promotion over the dtypes bool, int32 and float32."""

from collections.abc import Callable
from typing import Any

import numpy as np

from platformer_env.tracing.context import find_context, get_context
from platformer_env.tracing.graph import Handle

DTYPES = ("bool", "int32", "float32")  # in order of promotion
_DTYPE_BY_KIND = {"b": "bool", "i": "int32", "u": "int32", "f": "float32"}
_MAX_UNROLLED_EXPONENT = 64

# Implementations of numpy's ufuncs, by name. `ops` adds those that are not operators.
UFUNCS: dict[str, Callable[..., "TracedValue"]] = {}


def _make_operator(name: str) -> Callable[..., "TracedValue"]:
    return lambda *operands: UFUNCS[name](*operands)


def _make_reflected_operator(name: str) -> Callable[..., "TracedValue"]:
    return lambda right, left: UFUNCS[name](left, right)


class TracedValue:
    """One env's bool, int32 or float32 inside a term. It has numpy's operators and promotion."""

    __slots__ = ("dtype", "handle", "scope")

    def __init__(self, handle: Handle, dtype: str) -> None:
        self.handle = handle
        self.dtype = dtype
        self.scope = get_context().open_scopes[-1]

    __add__, __radd__ = _make_operator("add"), _make_reflected_operator("add")
    __sub__, __rsub__ = _make_operator("subtract"), _make_reflected_operator("subtract")
    __mul__, __rmul__ = _make_operator("multiply"), _make_reflected_operator("multiply")
    __truediv__, __rtruediv__ = _make_operator("divide"), _make_reflected_operator("divide")
    __floordiv__ = _make_operator("floor_divide")
    __rfloordiv__ = _make_reflected_operator("floor_divide")
    __mod__, __rmod__ = _make_operator("remainder"), _make_reflected_operator("remainder")
    __pow__, __rpow__ = _make_operator("power"), _make_reflected_operator("power")
    __and__, __rand__ = _make_operator("bitwise_and"), _make_reflected_operator("bitwise_and")
    __or__, __ror__ = _make_operator("bitwise_or"), _make_reflected_operator("bitwise_or")
    __xor__, __rxor__ = _make_operator("bitwise_xor"), _make_reflected_operator("bitwise_xor")
    __lshift__, __rlshift__ = _make_operator("left_shift"), _make_reflected_operator("left_shift")
    __rshift__, __rrshift__ = _make_operator("right_shift"), _make_reflected_operator("right_shift")
    __lt__, __le__ = _make_operator("less"), _make_operator("less_equal")
    __gt__, __ge__ = _make_operator("greater"), _make_operator("greater_equal")
    __eq__: Any = _make_operator("equal")
    __ne__: Any = _make_operator("not_equal")
    __neg__, __abs__ = _make_operator("negative"), _make_operator("absolute")
    __invert__ = _make_operator("invert")

    def astype(self, dtype: Any) -> "TracedValue":
        """Cast to bool, int or float. A cast to int truncates and saturates; NaN gives 0."""
        return convert_value(self, to_dtype_name(dtype))

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        if method != "__call__" or options or ufunc.__name__ not in UFUNCS:
            raise TypeError(f"numpy.{ufunc.__name__} cannot be traced; see platformer_env.ops")
        return UFUNCS[ufunc.__name__](*operands)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function.__name__ not in UFUNCS:
            raise TypeError(f"numpy.{function.__name__} cannot be traced; see platformer_env.ops")
        return UFUNCS[function.__name__](*args, **kwargs)

    def __bool__(self) -> bool:
        raise TypeError(
            "a traced value has no truth value, because it differs between envs: replace `if` "
            "with ops.where, `and`, `or` and `not` with `&`, `|` and `~`, and `min` and `max` "
            "with ops.minimum and ops.maximum"
        )

    def __index__(self) -> int:
        raise TypeError(
            "a traced value cannot become a Python number: use .astype(int) or .astype(float), "
            "the functions of ops in place of math, and ops.fori_loop in place of range"
        )

    def __repr__(self) -> str:
        return format(self)

    def __format__(self, format_spec: str) -> str:
        context = find_context()
        array = context.executor.get_concrete_value(self.handle) if context else None
        if array is None:
            return f"<traced {self.dtype}>"
        texts = [format(element, format_spec) for element in array]
        return texts[0] if len(texts) == 1 else f"[{', '.join(texts)}]"


def to_dtype_name(dtype: Any) -> str:
    if (kind := np.dtype(dtype).kind) not in _DTYPE_BY_KIND:
        raise TypeError(f"dtype must be bool, an integer or a float, not {dtype!r}")
    return _DTYPE_BY_KIND[kind]


def emit_operation(operation: str, dtype: str, *inputs: Any, attribute: Any = None) -> TracedValue:
    """Execute `operation` on the active executor, and return a `TracedValue` of `dtype`."""
    handles = [get_handle(value) for value in inputs]
    return TracedValue(get_context().executor.execute(operation, handles, attribute), dtype)


def get_handle(value: TracedValue) -> Handle:
    if value.scope not in get_context().open_scopes:
        raise RuntimeError(
            "a traced value was used outside the term or loop body that computed it; return it "
            "from the loop body, or keep it in state.get_variable"
        )
    return value.handle


def get_dtype(value: Any) -> str:
    """Return the name in `DTYPES` for `value`, a `TracedValue` or a Python or numpy scalar."""
    if isinstance(value, TracedValue):
        return value.dtype
    if isinstance(value, int) and not isinstance(value, bool):
        return "int32"
    is_scalar = isinstance(value, bool | float | np.generic | np.ndarray) and np.ndim(value) == 0
    if not is_scalar or np.asarray(value).dtype.kind not in _DTYPE_BY_KIND:
        raise TypeError(f"expected a number or a traced value, not {value!r:.60}")
    return to_dtype_name(np.asarray(value).dtype)


def convert_value(value: Any, dtype: str | None = None) -> TracedValue:
    """Return `value` as a `TracedValue` of `dtype`, which defaults to `get_dtype(value)`."""
    source_dtype = get_dtype(value)
    dtype = dtype or source_dtype
    if not isinstance(value, TracedValue):
        with np.errstate(over="ignore"):
            constant = np.array(np.asarray(value).item(), dtype).item()
        return emit_operation("constant", dtype, attribute=constant)
    if dtype == source_dtype:
        return value
    return value != 0 if dtype == "bool" else emit_operation("cast", dtype, value, attribute=dtype)


def promote_values(*values: Any, minimum_dtype: str = "bool") -> list[TracedValue]:
    """Convert `values` to their common dtype."""
    dtype = max(minimum_dtype, *map(get_dtype, values), key=DTYPES.index)
    return [convert_value(value, dtype) for value in values]


def require_integer(value: Any, name: str) -> TracedValue:
    if get_dtype(value) == "float32":
        raise TypeError(f"{name} must be an integer; use ops.floor(...).astype(int)")
    return convert_value(value, "int32")


def _register_binary(
    name: str, minimum_dtype: str = "bool", bool_name: str | None = None, has_floats: bool = True
) -> None:
    """Add the binary ufunc `name` to `UFUNCS`.

    `bool_name` is the operation that numpy applies instead of `name` to two bools.
    """

    def apply_operation(left: Any, right: Any) -> TracedValue:
        left, right = promote_values(left, right, minimum_dtype=minimum_dtype)
        if left.dtype == "float32" and not has_floats:
            raise TypeError(
                f"{name} is not defined for floats; put parentheses around each comparison, as in "
                "(a < b) & (c < d)"
            )
        if left.dtype == "bool" and bool_name is None:
            raise TypeError(f"{name} is not defined for two bools; use .astype(int)")
        operation = bool_name if left.dtype == "bool" and bool_name else name
        return emit_operation(operation, left.dtype, left, right)

    UFUNCS[name] = apply_operation


def _register_comparison(name: str) -> None:
    UFUNCS[name] = lambda left, right: emit_operation(
        name, "bool", *promote_values(left, right, minimum_dtype="int32")
    )


def _register_logical(name: str) -> None:
    UFUNCS[f"logical_{name}"] = lambda left, right: UFUNCS[f"bitwise_{name}"](
        convert_value(left, "bool"), convert_value(right, "bool")
    )


def _negate_value(value: TracedValue) -> TracedValue:
    if value.dtype == "bool":
        raise TypeError("a bool cannot be negated; use `~`, or .astype(int)")
    return value * -1


def _compute_absolute(value: Any) -> TracedValue:
    value = convert_value(value)
    return value if value.dtype == "bool" else emit_operation("absolute", value.dtype, value)


def _compute_power(base: Any, exponent: Any) -> TracedValue:
    """Return `base ** exponent`.

    A constant integer `exponent` of magnitude up to `_MAX_UNROLLED_EXPONENT` is unrolled into
    multiplications. Any other `exponent` requires `base` >= 0.
    """
    is_constant = not isinstance(exponent, TracedValue)
    if is_constant and exponent == 0.5:
        return UFUNCS["sqrt"](base)
    if not (
        is_constant and float(exponent).is_integer() and abs(exponent) <= _MAX_UNROLLED_EXPONENT
    ):
        result = UFUNCS["exp"](UFUNCS["log"](base) * exponent)
        return UFUNCS["where"](exponent == 0, 1.0, result)
    base, _ = promote_values(base, exponent, minimum_dtype="int32")
    result = convert_value(1, base.dtype)
    for _ in range(abs(int(exponent))):
        result *= base
    return 1 / result if exponent < 0 else result


_register_binary("add", bool_name="bitwise_or")
_register_binary("multiply", bool_name="bitwise_and")
_register_binary("subtract")
_register_binary("divide", "float32")
for _name in ("floor_divide", "remainder"):
    _register_binary(_name, "int32")
for _name in ("bitwise_and", "bitwise_or", "bitwise_xor"):
    _register_binary(_name, bool_name=_name, has_floats=False)
for _name in ("left_shift", "right_shift"):
    _register_binary(_name, "int32", has_floats=False)
for _name in ("less", "less_equal", "greater", "greater_equal", "equal", "not_equal"):
    _register_comparison(_name)
for _name in ("and", "or", "xor"):
    _register_logical(_name)
UFUNCS["logical_not"] = lambda value: ~convert_value(value, "bool")
UFUNCS["square"] = lambda value: _compute_power(value, 2)
UFUNCS["negative"] = _negate_value
UFUNCS["absolute"] = _compute_absolute
UFUNCS["power"] = _compute_power
UFUNCS["invert"] = lambda value: value ^ (True if value.dtype == "bool" else -1)
