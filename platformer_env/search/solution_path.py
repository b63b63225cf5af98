"""A winning trajectory for a level whose distance field does not reach the start."""

import functools

import numpy as np
from numpy.typing import NDArray

from platformer_env.level_data.store import Scenario
from platformer_env.search.problem import RootState, SearchProblem, get_store
from platformer_env.search.strategy import BUDGETS_BY_MODE, SearchSequence
from platformer_env.simulation.buffers import Command
from platformer_env.simulation.simulator import Simulator
from platformer_env.simulation.state import SNAPSHOT_FIELDS, SimulationConfig
from platformer_env.world.actions import (
    CLIMBING_ACTIONS,
    SIDE_VIEW_ACTIONS,
    TOP_DOWN_ACTIONS,
    ActionMap,
)
from platformer_env.world.level import SOLUTION_FRAMESKIP, Level
from platformer_env.world.physics import Physics
from platformer_env.world.tiles import (
    ALL_FLAGS,
    EXIT_FLAGS,
    NO_FLAGS,
    Tile,
    TileFlag,
    combine_tile_flags,
)


def get_shared_kernel_flags(level: Level) -> TileFlag:
    """Return `ALL_FLAGS` if `level` has optional mechanics, so such levels share one kernel."""
    return ALL_FLAGS if max(level.kinds) > Tile.SPRING else NO_FLAGS


@functools.lru_cache(256)
def find_solution_path(level: Level, physics: Physics) -> NDArray[np.void] | None:
    """Return the state fields at each step of a solution, or None if the search finds none.

    The search is the same as in `solve(level)`. It is independent of the env options, so every env
    derives the same distance field from the result.
    """
    if not combine_tile_flags(level.kinds) & EXIT_FLAGS:
        return None
    scenario = Scenario(level, physics)
    flags = get_store(scenario, False).flags | get_shared_kernel_flags(level)
    config = SimulationConfig(physics.static_physics, flags)
    actions = TOP_DOWN_ACTIONS if physics.top_down else SIDE_VIEW_ACTIONS + CLIMBING_ACTIONS
    root = _compute_initial_state(scenario, config)
    problem = SearchProblem(root, config, ActionMap(actions), SOLUTION_FRAMESKIP)
    sequence = SearchSequence(problem, BUDGETS_BY_MODE["quick"])
    if sequence.find_solution(is_deterministic=True) != "solved":
        return None
    return problem.simulate_actions(sequence.best_solution)


def _compute_initial_state(scenario: Scenario, config: SimulationConfig) -> RootState:
    simulator = Simulator(get_store(scenario, False), config, [0], SOLUTION_FRAMESKIP, 1)
    simulator.broadcast_command(Command.RESET)
    fields = simulator.state.get_table(np.array([0]), SNAPSHOT_FIELDS)
    return RootState(scenario, fields[0], simulator.state.entity_state[0])
