"""Traces one term into a graph, and reports errors with their location in the user's code."""

import hashlib
import inspect
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from platformer_env.terms.state import ParameterShapes, TermState
from platformer_env.tracing.context import start_trace
from platformer_env.tracing.graph import GraphRecorder, Instruction, walk_instructions
from platformer_env.tracing.values import TracedValue, convert_value, get_dtype, get_handle

TermFunction = Callable[[TermState], Any]

# The term kinds, in the order in which a step evaluates them.
TERM_KINDS = ("acceleration", "termination", "reward", "observation", "info")
# Terms of these kinds also run after a reset and `set_state`, so they must have no side effects.
READ_ONLY_KINDS = ("observation", "info")
_MAX_OBSERVATION_LENGTH = 4096
_LIBRARY_DIRECTORIES = (Path(__file__).parents[1], Path(np.__file__).parent)


class TermError(ValueError):
    """A term cannot be traced. The message has the term's name and the failing source line."""


@dataclass(frozen=True, eq=False, repr=False)
class Term:
    """A traced term. It holds no Python function, so it can be pickled."""

    kind: str
    instructions: tuple[Instruction, ...]
    outputs: tuple[int, ...]
    dtype: str  # the dtype of every output

    @cached_property
    def digest(self) -> str:
        """A hash of the traced operations and constants, which names and comments do not affect."""
        text = repr(_to_tuples((self.kind, self.instructions, self.outputs)))
        return hashlib.sha256(text.encode()).hexdigest()[:32]

    def iterate_attributes(self, *operations: str) -> Iterator[Any]:
        """Yield the attribute of each instruction whose operation is in `operations`."""
        for instruction in walk_instructions(self.instructions):
            if instruction.operation in operations:
                yield instruction.attribute

    def has_operation(self, *operations: str) -> bool:
        return any(True for _ in self.iterate_attributes(*operations))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Term) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"<{self.kind} term {self.digest}>"

    def __deepcopy__(self, memo: Any) -> "Term":
        return self


def _to_tuples(value: Any) -> Any:
    """Convert named tuples in `value` to tuples, so that renames do not change stored hashes."""
    return tuple(map(_to_tuples, value)) if isinstance(value, tuple) else value


def trace_term(
    kind: str, name: str, function: TermFunction, parameter_shapes: ParameterShapes
) -> Term:
    """Call `function` once on a traced state, and return its graph.

    Raises:
        TermError: If `function` raises, or returns an invalid shape or dtype for `kind`.
    """
    recorder = GraphRecorder()
    try:
        with start_trace(recorder):
            outputs = _convert_result(kind, function(TermState(parameter_shapes)))
            handles = tuple(map(get_handle, outputs))
        term = Term(kind, tuple(recorder.instructions), handles, outputs[0].dtype)
        if kind in READ_ONLY_KINDS and term.has_operation("store"):
            raise ValueError(
                f"an {kind} term also runs after a reset or set_state, so it cannot assign to a "
                "variable or an array; assign in a reward term, which may return 0"
            )
    except Exception as error:
        location = _locate_error(error, function)
        raise TermError(
            f"{kind} term {name!r}{location}: {type(error).__name__}: {error}"
        ) from error
    return term


def list_values(result: Any) -> tuple[list[Any], bool]:
    """Return the values in a term's `result`, and whether it is a sequence."""
    if result is None or isinstance(result, str):
        raise TypeError(f"it returned {result!r:.60}")
    is_sequence = isinstance(result, Sequence | Iterator) or getattr(result, "ndim", 0) > 0
    return list(result) if is_sequence else [result], is_sequence


def _convert_result(kind: str, result: Any) -> list[TracedValue]:
    values, is_sequence = list_values(result)
    if kind == "observation":
        if not 0 < len(values) <= _MAX_OBSERVATION_LENGTH:
            raise ValueError(
                f"it must return 1 to {_MAX_OBSERVATION_LENGTH:,} values, not {len(values):,}"
            )
    elif kind == "acceleration":
        if len(values) != 2:
            raise ValueError(f"it must return the pair (ax, ay), not {len(values)} value(s)")
    elif is_sequence:
        raise ValueError(f"it must return one value, not a sequence of {len(values)}")
    if kind == "termination" and get_dtype(result) != "bool":
        raise TypeError(f"it must return a bool, such as a comparison, not {get_dtype(result)}")
    dtype = None if kind in ("termination", "info") else "float32"
    return [convert_value(value, dtype) for value in values]


def _locate_error(error: Exception, function: Any) -> str:
    """Return " at FILE:LINE" for the innermost user frame in the traceback of `error`.

    Without such a frame, it is the definition of `function`, or "" if that has no code object.
    """
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if not any(map(Path(frame.filename).is_relative_to, _LIBRARY_DIRECTORIES)):
            source = f" (`{frame.line}`)" if frame.line else ""
            return f" at {frame.filename}:{frame.lineno}{source}"
    function = inspect.unwrap(getattr(function, "func", function))  # such as a functools.partial
    code = getattr(function, "__code__", None) or getattr(function.__call__, "__code__", None)
    return f" at {code.co_filename}:{code.co_firstlineno}" if code else ""
