"""The `tiles` observation: a window of tile ids, and the body vector."""

import math

from platformer_env.compiler.language import get_env_index, when
from platformer_env.simulation import entities
from platformer_env.simulation.buffers import TILE_OBSERVATIONS
from platformer_env.simulation.observations.body import compute_body_vector
from platformer_env.simulation.observations.cell_window import CellWindow
from platformer_env.simulation.observations.config import ObservationConfig
from platformer_env.simulation.state import EnvState


def write_tiles(state: EnvState, config: ObservationConfig) -> None:
    """Write the window to `TILE_OBSERVATIONS`, and the body vector to `config.float_buffer`."""
    config.float_buffer.write(
        get_env_index() * config.body_size, compute_body_vector(state, config)
    )
    window_start = get_env_index() * math.prod(config.window_shape)
    window = CellWindow(state, config, TILE_OBSERVATIONS, window_start, scale=1)
    for entity in entities.iterate_visible_dynamic(state):
        with when(window.contains_entity(entity), branchless=True):
            window.write_entity(entity, entity.observation_code)
