"""Consistency of an env after Ctrl-C on any line, and chunking of long compiled calls."""

import contextlib
import copy
import itertools
import signal
import sys

import gymnasium as gym
import numpy as np
import pytest
from scenes import assert_nested_equal, parse_level

import platformer_env as pe

ENV_ID = "Platformer/Easy-v1"
NUM_ENVS = 3
STATEFUL_PATHS = ("/adapters/", "/batch/", "store.py", "kernel.py", "state.py", "interrupts.py")
COIN_LEVEL = parse_level("P" + "o" * 40 + "G\n" + "#" * 42)


@pytest.fixture(autouse=True)
def install_default_sigint_handler():
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous_handler)


@contextlib.contextmanager
def trace_lines(callback):
    """Call `callback((filename, line_number))` before each line that runs in STATEFUL_PATHS."""

    def handle_event(frame, event, _):
        filename = frame.f_code.co_filename
        if "platformer_env" in filename and any(path in filename for path in STATEFUL_PATHS):
            if event == "line":
                callback((filename, frame.f_lineno))
            return handle_event
        return None

    sys.settrace(handle_event)
    try:
        yield
    finally:
        sys.settrace(None)


def interrupt_at_line_event(event_index):
    """Return a context manager that raises SIGINT at the traced line event `event_index`."""
    counter = itertools.count()

    def handle_line(_location):
        if next(counter) == event_index:
            signal.raise_signal(signal.SIGINT)

    return trace_lines(handle_line)


def run_workload(envs):
    """Sample, evict and restore levels, while holding references to the outputs."""
    results = [envs.step([2] * NUM_ENVS) for _ in range(3)]
    envs.set_state(envs.get_state([0]), [1])
    envs.reset(seed=5, options={"level": [COIN_LEVEL, None, 77]})
    return results, [envs.step([2] * NUM_ENVS) for _ in range(3)]


def collect_rollout(envs):
    return copy.deepcopy([envs.step([2] * NUM_ENVS) for _ in range(4)])


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{}, {"num_levels": 2, "num_threads": 2, "autoreset_mode": "same_step"}], ids=str
)
def test_env_is_consistent_after_interrupt_on_any_line(options, monkeypatch):
    monkeypatch.setattr("platformer_env.batch.level_cache._EVICTION_SLACK_BYTES", 1)

    def make_envs():
        envs = gym.make_vec(ENV_ID, NUM_ENVS, time_limit=8, **options)
        envs.reset(seed=0)
        return envs

    reference = make_envs()
    run_workload(reference)
    envs = make_envs()
    locations = []
    with trace_lines(locations.append):
        run_workload(envs)
    expected = copy.deepcopy(reference.reset(seed=1)), collect_rollout(reference)
    last_event_indices = {location: index for index, location in enumerate(locations)}
    assert len(last_event_indices) > 150
    for location, event_index in last_event_indices.items():
        envs = make_envs()
        with pytest.raises(KeyboardInterrupt), interrupt_at_line_event(event_index):
            run_workload(envs)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler, location
        reference.set_state(envs.get_state())
        assert_nested_equal(collect_rollout(envs), collect_rollout(reference))
        assert_nested_equal((envs.reset(seed=1), collect_rollout(envs)), expected)


def test_long_search_polls_for_cancellation():
    rows = [*["." * 60] * 5, "P" + "....<" * 4 + "." * 38 + "G", "#" * 30 + "." * 25 + "#" * 5]
    poll_counter = itertools.count()
    plan = pe.solve(
        parse_level("\n".join(rows)), "thorough", cancelled=lambda: next(poll_counter) > 5
    )
    assert plan.status == "gave_up"
    assert 0 < plan.steps_tried < 400_000


def test_search_chunk_size_does_not_affect_plan(monkeypatch):
    expected = pe.solve("patrol")
    monkeypatch.setattr("platformer_env.search.problem._POLL_INTERVAL_TICKS", 4)
    actual = pe.solve("patrol")
    assert (actual.actions, actual.steps_tried) == (expected.actions, expected.steps_tried)


@pytest.mark.parametrize("num_threads", [1, 2])
def test_step_chunk_size_does_not_affect_results(monkeypatch, num_threads):
    reference = gym.make_vec(ENV_ID, 300, num_levels=3, time_limit=20)
    monkeypatch.setattr("platformer_env.batch.cpu._MAX_TICKS_PER_CHUNK", 1)
    envs = gym.make_vec(ENV_ID, 300, num_levels=3, time_limit=20, num_threads=num_threads)
    assert_nested_equal(reference.reset(seed=0), envs.reset(seed=0))
    for actions in np.random.default_rng(0).integers(6, size=(12, 300)):
        assert_nested_equal(reference.step(actions), envs.step(actions))
