"""Integer division and elementary functions that give identical results on all backends.

The native `exp`, `log`, `sin` and `cos` differ between platforms in their last bits. These
functions evaluate Taylor polynomials in float32 after a range reduction, without fused
multiply-adds.
"""

import math
from collections.abc import Sequence

from platformer_env.compiler.language import Varying, apply_binary, apply_unary, clamp, where

_MANTISSA_BITS = 23
_EXPONENT_BIAS = 127
_SMALLEST_NORMAL = 2.0**-126
_INFINITY_BITS = 0x7F800000
_NAN_BITS = 0x7FC00000
_MIN_EXP_ARGUMENT = -87.33  # below this the result would be subnormal, and is 0
_MAX_EXP_ARGUMENT = 89.0  # above 88.72 the result overflows

_EXP_COEFFICIENTS = [1 / math.factorial(power) for power in range(8)]
_ATANH_COEFFICIENTS = [1 / power for power in range(1, 10, 2)]
_SIN_COEFFICIENTS = [(-1) ** index / math.factorial(2 * index + 1) for index in range(5)]
_COS_COEFFICIENTS = [(-1) ** index / math.factorial(2 * index) for index in range(6)]


def _split_constant(value: float, part_count: int) -> list[float]:
    """Split `value` into `part_count` addends.

    All but the last have 8 significant bits, so that their multiples in `_reduce_range` are exact.
    """
    parts = []
    for _ in range(part_count - 1):
        mantissa, exponent = math.frexp(value)
        parts.append(math.ldexp(round(mantissa * 256), exponent - 8))
        value -= parts[-1]
    return [*parts, value]


_LN2_PARTS = _split_constant(math.log(2), 2)
_HALF_PI_PARTS = _split_constant(math.pi / 2, 4)


def _evaluate_polynomial(coefficients: Sequence[float], value: Varying) -> Varying:
    result = value * coefficients[-1] + coefficients[-2]
    for coefficient in reversed(coefficients[:-2]):
        result = result * value + coefficient
    return result


def _reduce_range(value: Varying, period_parts: Sequence[float]) -> tuple[Varying, Varying]:
    """Return (n, `value` - n * period), for the int32 n that is nearest to `value` / period.

    The period is the sum of `period_parts`.
    """
    multiple = apply_unary("floor", value * (1 / sum(period_parts)) + 0.5)
    for part in period_parts:
        value -= multiple * part
    return multiple.to_int(), value


def _make_power_of_two(exponent: Varying) -> Varying:
    return apply_unary("bitcast", exponent + _EXPONENT_BIAS << _MANTISSA_BITS)


def compute_exp(value: Varying) -> Varying:
    bounded = clamp(value, _MIN_EXP_ARGUMENT, _MAX_EXP_ARGUMENT)
    exponent, remainder = _reduce_range(bounded, _LN2_PARTS)
    half_exponent = exponent >> 1  # 2**128 overflows float32, so scale in two steps
    result = _evaluate_polynomial(_EXP_COEFFICIENTS, remainder) * _make_power_of_two(half_exponent)
    result *= _make_power_of_two(exponent - half_exponent)
    return where(value != value, value, where(value < _MIN_EXP_ARGUMENT, 0.0, result))


def compute_log(value: Varying) -> Varying:
    bits = apply_unary("bitcast", value)
    exponent = bits - 0x3F3504F3 >> _MANTISSA_BITS  # leaves a mantissa from √½ to √2
    mantissa = apply_unary("bitcast", bits - (exponent << _MANTISSA_BITS))
    ratio = apply_binary("divide", mantissa - 1.0, mantissa + 1.0)
    result = 2.0 * ratio * _evaluate_polynomial(_ATANH_COEFFICIENTS, ratio * ratio)
    for part in reversed(_LN2_PARTS):
        result += exponent.to_float() * part
    infinity = apply_unary("bitcast", _INFINITY_BITS)
    result = where(value == infinity, infinity, result)
    result = where(value < _SMALLEST_NORMAL, -infinity, result)
    return where(value >= 0.0, result, apply_unary("bitcast", _NAN_BITS))


def compute_sin(value: Varying, quadrant_offset: int = 0) -> Varying:
    """Return `sin(value + quadrant_offset * π / 2)`."""
    quadrant, remainder = _reduce_range(value, _HALF_PI_PARTS)
    quadrant += quadrant_offset
    remainder = clamp(remainder, -1.0, 1.0)  # keeps the result bounded where reduction is inexact
    square = remainder * remainder
    sine = remainder * _evaluate_polynomial(_SIN_COEFFICIENTS, square)
    result = where(quadrant.has_bits(1), _evaluate_polynomial(_COS_COEFFICIENTS, square), sine)
    return result * where(quadrant.has_bits(2), -1.0, 1.0) + value * 0.0  # NaN if not finite


def divide_integers(dividend: Varying, divisor: Varying) -> tuple[Varying, Varying]:
    """Return numpy's floor quotient and remainder, which are both 0 for a divisor of 0."""
    is_special = (divisor == 0) | (divisor == -1)
    quotient = apply_binary("truncate_divide", dividend, where(is_special, 1, divisor))
    quotient = where(is_special, dividend * divisor, quotient)
    remainder = where(is_special, 0, dividend - quotient * divisor)
    needs_rounding = (remainder != 0) & (remainder ^ divisor < 0)
    return quotient - needs_rounding.to_int(), remainder + where(needs_rounding, divisor, 0)
