"""The planner API: `solve`, `solve_all` and their result type `Plan`."""

import dataclasses
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import NDArray

from platformer_env.batch import CpuBatch, EnvConfig
from platformer_env.batch.base import BaseBatch
from platformer_env.catalog import LEVEL_FILE_ENV
from platformer_env.helpers.validation import validate_choice, validate_int
from platformer_env.search.problem import EMPTY_STATES, RootState, SearchProblem
from platformer_env.search.solution_path import get_shared_kernel_flags
from platformer_env.search.strategy import BUDGETS_BY_MODE, SearchSequence, SearchStatus
from platformer_env.simulation.state import SimulationConfig
from platformer_env.world.tiles import TILE_UNITS


@dataclass(frozen=True, eq=False)
class Plan:
    """The result of `solve`.

    Attributes:
        status: `"solved"`; `"unsolvable"` if no winning action sequence exists; or `"gave_up"` if
            the search ended without a solution or a proof.
        actions: The winning actions, in the format of the env's `step`. Empty unless solved.
        ticks: The duration of `actions`, in simulation ticks.
        steps_tried: The number of simulated steps that were deducted from the budget.
        states: A structured array of shape `(len(actions) + 1,)` with the int32 state fields before
            the first action and after each action. Empty unless solved.
    """

    status: SearchStatus
    actions: list[Any] = field(default_factory=list)
    ticks: int = 0
    steps_tried: int = 0
    states: NDArray[np.void] = field(default_factory=EMPTY_STATES.copy, repr=False)

    @property
    def route(self) -> NDArray[np.float64]:
        """The trajectory, of shape `(len(states), 3)`: the room index, and x and y in tiles."""
        return np.transpose(
            [self.states["room"], self.states["x"] / TILE_UNITS, self.states["y"] / TILE_UNITS]
        )


def solve(
    game: Any,
    mode: str = "quick",
    budget: int | None = None,
    slot: int = 0,
    cancelled: Callable[[], bool] = lambda: False,
) -> Plan:
    """Search for actions that win from an env's current state, or from the start of a level.

    The env is not modified. The search ignores sticky actions. It simulates the env's acceleration
    and termination terms, with their current parameters.

    Args:
        game: An env or vector env that has been reset, or a `Level`, level name or level file path.
        mode: `"quick"` returns the first solution. `"thorough"` then searches for shorter ones.
        budget: The maximum number of simulated steps. The default is 10 million for `"quick"` and
            100 million for `"thorough"`.
        slot: The env index within a vector env.
        cancelled: A callback that is polled during the search, which stops when it returns True.
            It lets another thread cancel the search.

    Returns:
        The search status and, if it is `"solved"`, the actions and their trajectory.

    Raises:
        ValueError: If `mode` is unknown, or `budget` or `slot` is out of range.
    """
    validate_choice("mode", mode, list(BUDGETS_BY_MODE))
    budget = validate_int("budget", BUDGETS_BY_MODE[mode] if budget is None else budget, 1, 2**40)
    batch = resolve_batch(game)
    sequence = SearchSequence(make_problem(batch, slot, cancelled), budget)
    status = sequence.find_solution(is_deterministic=batch.config.repeat_action_probability == 0)
    if status != "solved":
        return Plan(status, steps_tried=budget - sequence.remaining_budget)
    if mode == "thorough" and sequence.best_solution:
        sequence.improve_solution()
    states = sequence.problem.simulate_actions(sequence.best_solution)
    button_sequence = sequence.best_solution[: len(states) - 1]
    actions = [batch.action_map.get_action(buttons) for buttons in button_sequence]
    start_tick, end_tick = states["tick"][[0, -1]].tolist()
    return Plan(status, actions, end_tick - start_tick, budget - sequence.remaining_budget, states)


def solve_all(
    levels: Iterable[Any],
    mode: str = "quick",
    budget: int | None = None,
    threads: int | None = None,
) -> list[Plan]:
    """Solve several levels in parallel.

    Args:
        levels: `Level` objects, level names or level file paths.
        mode: `"quick"` or `"thorough"`, as in `solve`.
        budget: The maximum number of simulated steps per level. The default is that of `solve`.
        threads: The number of worker threads, from 1 to 1024. The default is the CPU count.

    Returns:
        One plan per level, in the order of `levels`.

    Raises:
        TypeError: If `levels` is a string.
        ValueError: If `mode` is unknown, or `budget` or `threads` is out of range.
    """
    if isinstance(levels, str):
        raise TypeError(
            f"levels must be a list of levels, got the string {levels!r}; use solve for one level"
        )
    cpu_count = os.cpu_count() or 1
    thread_count = validate_int("threads", cpu_count if threads is None else threads, 1, 1024)
    cancel_event = Event()

    def solve_level(level: Any) -> Plan:
        return solve(level, mode, budget, cancelled=cancel_event.is_set)

    with ThreadPoolExecutor(thread_count) as executor:
        try:
            return list(executor.map(solve_level, levels))
        finally:
            cancel_event.set()  # stops the running searches after an exception or Ctrl-C


def make_problem(
    batch: BaseBatch[Any], env_index: int, is_cancelled: Callable[[], bool]
) -> SearchProblem:
    """Return the search problem whose root is the current state of env `env_index`."""
    snapshot = batch.get_state([env_index])
    terms = batch.config.terms.select_dynamics()
    parameters = batch.get_parameter_table()[env_index, : terms.parameter_count].copy()
    root = RootState(
        snapshot.scenarios[0],
        snapshot.fields[0],
        snapshot.entity_state[0],
        snapshot.term_state,
        parameters,
    )
    # With the store's flags, all levels of the batch share one kernel.
    config = SimulationConfig(batch.physics, batch.store.flags, terms=terms)
    find_path = batch.store.find_path if terms.uses_route else None
    return SearchProblem(
        root, config, batch.action_map, batch.config.frameskip, is_cancelled, find_path
    )


def resolve_batch(env_or_level: Any) -> BaseBatch[Any]:
    """Return the batch of an env, or a new one-env batch in the initial state of a level."""
    if hasattr(env_or_level, "unwrapped"):
        env_or_level = getattr(env_or_level.unwrapped, "batch", env_or_level)
    if isinstance(env_or_level, BaseBatch):
        return env_or_level
    return create_reset_batch(EnvConfig.from_kwargs(LEVEL_FILE_ENV.env_id, level=env_or_level))


def create_reset_batch(config: EnvConfig) -> CpuBatch:
    """Create and reset a one-env batch for a `config` that has exactly one level."""
    config = dataclasses.replace(config, plan_missing_route=False)  # the caller runs the planner
    batch = CpuBatch(config, 1, extra_flags=get_shared_kernel_flags(config.level[0]))
    batch.reset(0)
    return batch
