"""The reset option "start": its validation, and a kernel that resets envs to given positions.

The kernel is separate from the step kernel, and runs on the host for both devices. It adds nothing
to the level store.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from platformer_env.batch.level_selector import EnvIndices
from platformer_env.compiler.kernel import BoundKernel, Kernel
from platformer_env.compiler.language import get_env_index, when
from platformer_env.helpers.errors import LevelError
from platformer_env.helpers.validation import is_sequence, to_builtin
from platformer_env.level_data.cells import build_flag_grids, find_spawn_position
from platformer_env.level_data.store import LevelStore
from platformer_env.simulation import episode
from platformer_env.simulation.batch_state import BatchState
from platformer_env.simulation.buffers import COMMANDS, START_POSITIONS, Command
from platformer_env.simulation.simulator import build_simulation_buffers
from platformer_env.simulation.state import EnvState, SimulationConfig
from platformer_env.world.room import Grid
from platformer_env.world.room_objects import Cell, validate_cell

_LEVEL_START = (-1, -1)  # the `START_POSITIONS` entry that selects the level's own start


def parse_start_cells(start: Any, env_indices: EnvIndices, num_envs: int) -> list[Cell | None]:
    """Return a cell or None for each of `env_indices`, or an empty list if no env has a cell."""
    start = to_builtin(start)
    if start is None:
        return []
    if not is_sequence(start) or not any(item is None or is_sequence(item) for item in start):
        return [validate_cell(start, "start")] * len(env_indices)
    if len(start) != num_envs:
        raise ValueError(f"start has {len(start)} entries for {num_envs} envs")
    entries = (start[env_index] for env_index in env_indices.tolist())
    cells = [None if entry is None else validate_cell(entry, "start") for entry in entries]
    return cells if any(cells) else []


def compute_start_positions(
    store: LevelStore, scenario_indices: Sequence[int], cells: Sequence[Cell | None]
) -> list[tuple[int, int]]:
    """Return the body's fixed-point (x, y) in each `cells[i]` of scenario `scenario_indices[i]`.

    A cell of None gives `_LEVEL_START`.

    Raises:
        LevelError: If a cell is outside room 0, or the body does not fit in it.
    """

    @functools.cache
    def build_wall_flags(scenario_index: int) -> Grid:
        level, physics = store.scenarios[scenario_index]
        flags = store.get_summary(scenario_index).flags
        return build_flag_grids(level.rooms[0], flags, physics.bounds[2]).solid_slope_flags

    @functools.cache
    def find_position(scenario_index: int, cell: Cell | None) -> tuple[int, int]:
        if cell is None:
            return _LEVEL_START
        level, physics = store.scenarios[scenario_index]
        try:
            level.rooms[0].check_free_cell(cell, "start")
            return find_spawn_position(build_wall_flags(scenario_index), cell, physics.bounds[2])
        except LevelError as error:
            raise LevelError(f"{level.name or 'level'}: {error}") from None

    return list(map(find_position, scenario_indices, cells))


def reset_to_start_positions(config: SimulationConfig) -> None:
    """Reset the envs whose command is RESET to their entries of `START_POSITIONS`.

    The caller must then run `Command.REFRESH` to write the observations.
    """
    with when(COMMANDS.per_env == Command.RESET):
        x, y = START_POSITIONS.read(2 * get_env_index(), 2)
        episode.reset_episode(EnvState(config), (x, y))


def bind_start_kernel(
    state: BatchState,
    store: LevelStore,
    config: SimulationConfig,
    env_indices: EnvIndices,
    positions: Sequence[tuple[int, int]],
) -> BoundKernel:
    """Return a kernel that resets each of `env_indices` to its entry of `positions`."""
    arrays: dict[Any, NDArray[Any]] = build_simulation_buffers(state, store, config, [0], 1)
    arrays[COMMANDS] = np.full_like(state.commands, Command.SKIP)
    arrays[COMMANDS][env_indices] = Command.RESET
    arrays[START_POSITIONS] = np.zeros((len(state.commands), 2), np.int32)
    arrays[START_POSITIONS][env_indices] = positions
    kernel = Kernel(reset_to_start_positions, config, state.lane_count, len(config.field_names))
    return BoundKernel(kernel, arrays)
