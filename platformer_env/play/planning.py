"""Planner searches on a worker thread, which keep the window responsive."""

import math
import threading
from collections.abc import Callable
from concurrent import futures
from typing import Any
from weakref import WeakSet

import gymnasium as gym
import numpy as np

from platformer_env.batch import CpuBatch
from platformer_env.helpers.errors import LevelError
from platformer_env.planner import Plan, solve
from platformer_env.planner.solver import resolve_batch
from platformer_env.world.level import Level
from platformer_env.world.tiles import TICKS_PER_SECOND, TILE_UNITS

CancellationCheck = Callable[[], bool]

_EXECUTOR = futures.ThreadPoolExecutor(1, "planner")
_SEARCH_REGISTRY: "WeakSet[BackgroundSearch]" = WeakSet()
_FAILURE_MESSAGES = {"unsolvable": "it cannot be won", "gave_up": "the planner found no route"}
_REPLAN_DISTANCE_TILES = 2.5


class BackgroundSearch:
    """An asynchronous planner search. Each submission cancels the previous one."""

    def __init__(self) -> None:
        self._future: futures.Future[Plan] | None = None
        self._cancel_event = threading.Event()
        _SEARCH_REGISTRY.add(self)

    def __del__(self) -> None:
        self._cancel_event.set()

    def submit_level(self, level: Level) -> None:
        """Start a search from the start cell of `level`."""
        self._submit_task(lambda is_cancelled: solve(level, cancelled=is_cancelled))

    def submit_env_state(self, env: gym.Env[Any, Any]) -> None:
        """Start a search from a snapshot of `env`, which the caller may continue to step."""
        batch = resolve_batch(env)
        config = batch.config
        snapshot = batch.get_state()

        def solve_snapshot(is_cancelled: CancellationCheck) -> Plan:
            batch_copy = CpuBatch(config, 1)
            batch_copy.set_state(snapshot)
            return solve(batch_copy, cancelled=is_cancelled)

        self._submit_task(solve_snapshot)

    def cancel(self) -> None:
        """Cancel the current search and discard its result."""
        self._cancel_event.set()
        if self._future:
            self._future.cancel()
        self._future = None
        self._cancel_event = threading.Event()

    def wait(self) -> None:
        """Block until the current search finishes. Cancel it on `KeyboardInterrupt`."""
        try:
            futures.wait([self._future] if self._future else [])
        except KeyboardInterrupt:
            self.cancel()
            raise

    @property
    def is_running(self) -> bool:
        return self._future is not None and not self._future.done()

    @property
    def plan(self) -> Plan | None:
        """The search result, or None while it is pending or if the search raised `LevelError`."""
        result = self._get_plan_or_message()
        return result if isinstance(result, Plan) else None

    @property
    def status_message(self) -> str:
        """The user-facing description of the search's progress, result or error."""
        result = self._get_plan_or_message()
        if not isinstance(result, Plan):
            return result
        seconds = result.ticks / TICKS_PER_SECOND
        return _FAILURE_MESSAGES.get(result.status, f"it can be won in {seconds:.1f} s")

    def _submit_task(self, task: Callable[[CancellationCheck], Plan]) -> None:
        self.cancel()
        self._future = _EXECUTOR.submit(task, self._cancel_event.is_set)

    def _get_plan_or_message(self) -> Plan | str:
        if self._future is None or self.is_running:
            return "planning..."
        error = self._future.exception()
        return str(error) if isinstance(error, LevelError) else self._future.result()


def cancel_searches() -> None:
    """Cancel every `BackgroundSearch`, because a running search blocks interpreter shutdown."""
    for search in list(_SEARCH_REGISTRY):
        search.cancel()


class PathOverlay:
    """The displayed planner route, with replanning when the player deviates from it.

    `route` has the format of `Plan.route`: shape (point_count, 3), with the room index, and x and
    y in tiles.
    """

    def __init__(self) -> None:
        self.search = BackgroundSearch()
        self.reset()

    def reset(self) -> None:
        self.search.cancel()
        self.route = np.empty((0, 3))
        self._search_origin = np.array([-1, 0, 0])  # room index -1 matches no room

    def update_route(self, env: gym.Env[Any, Any]) -> None:
        """Set `route` from the finished search, and replan if the player in `env` deviates from it.

        A new search starts if the player is more than `_REPLAN_DISTANCE_TILES` from both `route`
        and the position at which the previous search started.
        """
        if self.search.is_running:
            return
        if plan := self.search.plan:
            self.route = plan.route
        state = resolve_batch(env).state
        room_index = state[0, "room"]
        position = np.array([state[0, "x"], state[0, "y"]]) / TILE_UNITS
        points = np.vstack([self.route, self._search_origin])
        distances = np.hypot(*(points[points[:, 0] == room_index, 1:] - position).T)
        if distances.min(initial=math.inf) > _REPLAN_DISTANCE_TILES:
            self._search_origin = np.array([room_index, *position])
            self.search.submit_env_state(env)
