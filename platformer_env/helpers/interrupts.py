"""Deferral and redirection of SIGINT, SIGTERM and SIGHUP around critical sections."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_TERMINATION_SIGNALS = [member for member in signal.Signals if member.name in ("SIGTERM", "SIGHUP")]
_DEBOUNCE_SECONDS = 2  # `timeout` and job schedulers signal both a process and its group


class TerminationInterrupt(KeyboardInterrupt):
    """The exception for SIGTERM or SIGHUP inside `handle_termination_signals`."""


class _ThreadState(threading.local):
    is_deferring = False  # true inside `defer_interrupts`
    handler: Callable[[], object] | None = None  # the argument of the innermost `handle_sigint`
    is_terminating = False


_thread_state = _ThreadState()


@contextmanager
def handle_sigint(handler: Callable[[], object]) -> Iterator[None]:
    """Call `handler` on SIGINT within this block, instead of raising `KeyboardInterrupt`."""
    if threading.current_thread() is not threading.main_thread():
        yield  # only the main thread receives signals
        return
    previous_handler = signal.getsignal(signal.SIGINT)
    outer_handler = _thread_state.handler
    try:
        if callable(previous_handler):  # a shell's background job ignores SIGINT
            signal.signal(signal.SIGINT, lambda *_: handler())
        _thread_state.handler = handler
        yield
    finally:
        _thread_state.handler = outer_handler
        if callable(previous_handler):
            signal.signal(signal.SIGINT, previous_handler)


@contextmanager
def defer_interrupts() -> Iterator[None]:
    """Defer SIGINT and handled termination signals until this block ends. Keep the block short."""
    if _thread_state.is_deferring:  # a nested call skips the slow `signal.signal` calls
        yield
        return
    pending_interrupts: list[bool] = []
    try:
        with handle_sigint(lambda: pending_interrupts.append(True)):
            try:
                _thread_state.is_deferring = True
                yield
            finally:
                _thread_state.is_deferring = False
    finally:
        if pending_interrupts and _thread_state.is_terminating:
            _deliver_termination()
        elif pending_interrupts:
            signal.raise_signal(signal.SIGINT)


@contextmanager
def handle_termination_signals() -> Iterator[list[int]]:
    """Treat SIGTERM and SIGHUP like SIGINT within this block, so that cleanup code runs.

    Each signal calls the handler of the innermost `handle_sigint`, or else raises
    `TerminationInterrupt`. A signal that is ignored, as under `nohup`, or that already has a
    handler is not affected.

    Yields:
        A list to which the number of each delivered signal is appended.
    """
    received_signals: list[int] = []
    last_signal_time = -math.inf

    def handle_signal(signal_number: int, _frame: object) -> None:
        nonlocal last_signal_time
        if time.monotonic() - last_signal_time >= _DEBOUNCE_SECONDS:
            last_signal_time = time.monotonic()
            received_signals.append(signal_number)
            _thread_state.is_terminating = True
            _deliver_termination()

    is_main_thread = threading.current_thread() is threading.main_thread()
    with ExitStack() as cleanup:
        cleanup.callback(setattr, _thread_state, "is_terminating", False)
        for signal_number in _TERMINATION_SIGNALS:
            if is_main_thread and signal.getsignal(signal_number) is signal.SIG_DFL:
                cleanup.callback(signal.signal, signal_number, signal.SIG_DFL)
                signal.signal(signal_number, handle_signal)
        yield received_signals


def _deliver_termination() -> None:
    if _thread_state.handler is None:
        raise TerminationInterrupt
    _thread_state.handler()
