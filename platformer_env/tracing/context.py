"""The state of the trace that is running on this thread."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from platformer_env.tracing.graph import Executor


@dataclass
class TraceContext:
    executor: Executor
    # One token for the function, and one per enclosing loop body. A `TracedValue` is valid only
    # while the token of its scope is in this list.
    open_scopes: list[object] = field(default_factory=lambda: [object()])
    loop_indices: list[Any] = field(default_factory=list)
    random_call_count: int = 0


_thread_state = threading.local()


@contextmanager
def start_trace(executor: Executor) -> Iterator[None]:
    """Send the operations on `TracedValue`s in this block to `executor`."""
    outer_context = find_context()
    _thread_state.context = TraceContext(executor)
    try:
        yield
    finally:
        _thread_state.context = outer_context


def find_context() -> TraceContext | None:
    return getattr(_thread_state, "context", None)


def get_context() -> TraceContext:
    if (context := find_context()) is None:
        raise RuntimeError("this operation is valid only inside a term, while the term is traced")
    return context
