"""The options that define terms and their parameters."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from platformer_env.helpers.validation import check_known_names
from platformer_env.terms.state import ParameterShapes
from platformer_env.terms.term import TERM_KINDS, Term, TermError
from platformer_env.terms.term_set import TermSet, trace_terms

TermsByName = Mapping[str, Term]
ParameterValues = Mapping[str, Any]  # a float or a tuple of floats, by name

TERM_OPTIONS = {f"{kind}_terms": kind for kind in TERM_KINDS}
_MAX_PARAMETER_COUNT = 1024  # per env
# Gymnasium and Stable-Baselines3 add these to `info`.
RESERVED_INFO_KEYS = ("episode", "final_obs", "final_info", "terminal_observation")


def validate_mapping(name: str, value: Any) -> Mapping[str, Any] | None:
    if not isinstance(value, Mapping):
        raise TermError(f"{name} must be a dict with names as keys, not {value!r:.60}")
    return dict(value) or None


def validate_parameters(name: str, value: Any) -> ParameterValues | None:
    """Return the initial float or tuple of floats of each parameter in `value`, or None if empty.

    The initial value also declares the parameter's shape.
    """
    values = {}
    for key, item in (validate_mapping(name, value) or {}).items():
        array = to_float_array(f"{name}[{key!r}]", item)
        if not isinstance(key, str) or array.ndim > 1 or not array.size:
            raise ValueError(
                f"{name}[{key!r}] must have a string as its name, and one env's value: a number or "
                "a sequence of numbers. Assign one row per env with set_term_params"
            )
        values[key] = tuple(array.tolist()) if array.ndim else array.item()
    if (count := sum(map(np.size, values.values()))) > _MAX_PARAMETER_COUNT:
        raise ValueError(f"{name} has {count:,} numbers; the limit is {_MAX_PARAMETER_COUNT:,}")
    return values or None


def get_parameter_shapes(values: ParameterValues | None) -> ParameterShapes:
    return {name: np.shape(value) for name, value in (values or {}).items()}


def trace_term_options(options: Mapping[str, Any]) -> dict[str, TermsByName]:
    """Return the non-empty term options in `options`, with each term function traced."""
    shapes = get_parameter_shapes(options.get("term_params"))
    return {
        option: trace_terms(kind, options[option], shapes)
        for option, kind in TERM_OPTIONS.items()
        if options.get(option)
    }


def check_term_names(option: str, names: Iterable[str], used_names: Iterable[str]) -> None:
    if conflicts := sorted(set(names).intersection(used_names)):
        raise TermError(f"{option} has the name {conflicts[0]!r}, which is a built-in key")


def convert_parameter_rows(
    terms: TermSet, values: Any, row_count: int, convert: Callable[[str, Any], Any]
) -> list[tuple[slice, Any]]:
    """Return (column slice of the parameter table, array) for each parameter in `values`.

    Each array has shape `[1 or row_count, column_count]`. `convert(label, value)` converts a value
    to a NumPy array or a tensor.
    """
    values = validate_mapping("params", values) or {}
    check_known_names("term parameter", values, terms.parameter_slices, ValueError)
    assignments = []
    for name, value in values.items():
        array = convert(f"params[{name!r}]", value)
        shape, columns = dict(terms.parameter_shapes)[name], terms.parameter_slices[name]
        if array.shape not in (shape, (row_count, *shape)):
            raise ValueError(
                f"params[{name!r}] must have shape {shape}, or {(row_count, *shape)} with one row "
                f"per env, not {tuple(array.shape)}"
            )
        assignments.append((columns, array.reshape(-1, columns.stop - columns.start)))
    return assignments


def to_float_array(name: str, value: Any) -> NDArray[np.float32]:
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be numeric, not {value!r:.60}")
    return array.astype(np.float32)
