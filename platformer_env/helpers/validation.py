"""Argument validators, whose error messages name the argument and its value."""

import difflib
import math
from collections.abc import Collection, Iterable, Sequence
from numbers import Real
from typing import Any

_MIN_SIMILARITY = 0.75  # the difflib cutoff for suggestions; lower values match unrelated names


def to_builtin(value: Any) -> Any:
    """Convert a numpy or torch value to built-in numbers or lists, which cannot overflow."""
    return value.tolist() if hasattr(value, "tolist") else value


def is_integer(value: Any) -> bool:
    """Return whether `value` is a built-in, numpy or torch integer, excluding bools."""
    return isinstance(value := to_builtin(value), int) and not isinstance(value, bool)


def is_sequence(value: Any) -> bool:
    """Return whether `value` is a list, a tuple, a range or a 1-D array."""
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1


def is_pair(value: Any) -> bool:
    return is_sequence(value) and len(value) == 2


def validate_int(name: str, value: Any, minimum: int, maximum: int) -> int:
    """Return `int(value)` for an integer in [`minimum`, `maximum`], or raise `ValueError`."""
    if not is_integer(value) or not minimum <= to_builtin(value) <= maximum:
        raise ValueError(f"{name} must be an integer from {minimum} to {maximum:,}, not {value!r}")
    return int(value)


def validate_float(name: str, value: Any, minimum: float, maximum: float) -> float:
    """Return `float(value)` for a number in [`minimum`, `maximum`], or raise `ValueError`."""
    number = to_builtin(value) if isinstance(to_builtin(value), Real) else math.nan
    if isinstance(number, bool) or not minimum <= number <= maximum:
        raise ValueError(f"{name} must be a number from {minimum:g} to {maximum:g}, not {value!r}")
    return float(number)


def check_known_names(
    label: str, names: Iterable[str], known_names: Collection[str], error_type: Any = ValueError
) -> None:
    """Raise `error_type` for the first of `names` not in `known_names`, with a suggestion."""
    for name in names:
        if name in known_names:
            continue
        matches = [candidate for candidate in known_names if _is_abbreviation(name, candidate)]
        matches = matches or difflib.get_close_matches(name, known_names, 1, _MIN_SIMILARITY)
        choices = ", ".join(known_names)
        hint = f"did you mean {matches[0]!r}?" if matches else f"expected one of {choices}"
        raise error_type(f"unknown {label} {name!r}; {hint}")


def _is_abbreviation(first_name: str, second_name: str) -> bool:
    """Return whether the words of `first_name` and `second_name` match pairwise by prefix.

    For example, "obs_type" matches "observation_type".
    """
    first_words, second_words = first_name.lower().split("_"), second_name.lower().split("_")
    return len(first_words) == len(second_words) and all(
        first_word.startswith(second_word) or second_word.startswith(first_word)
        for first_word, second_word in zip(first_words, second_words, strict=True)
    )


def validate_choice(name: str, value: Any, choices: Sequence[Any]) -> Any:
    """Return the element of `choices` that equals `value`, or raise `ValueError`."""
    if to_builtin(value) not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices[choices.index(to_builtin(value))]
