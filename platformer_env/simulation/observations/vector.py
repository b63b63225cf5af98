"""The `vector` observation: the body vector, the nearest enemies, and a flattened cell window."""

import math

from platformer_env.compiler.language import get_env_index, when
from platformer_env.simulation import entities
from platformer_env.simulation.observations.body import compute_body_vector
from platformer_env.simulation.observations.cell_window import CellWindow
from platformer_env.simulation.observations.config import VECTOR_CELL_SCALE, ObservationConfig
from platformer_env.simulation.observations.nearest_enemies import NearestEnemies
from platformer_env.simulation.state import EnvState


def write_vector(state: EnvState, config: ObservationConfig) -> None:
    """Write `config.vector_size` values per env to `config.float_buffer`."""
    start = get_env_index() * config.vector_size
    window_start = start + config.vector_size - math.prod(config.window_shape)
    window = CellWindow(state, config, config.float_buffer, window_start, VECTOR_CELL_SCALE)
    enemies = NearestEnemies(state)
    for entity in entities.iterate_visible_dynamic(state):
        with when(window.contains_entity(entity)):
            window.write_entity(entity, entity.observation_code)
            enemies.add_candidate(entity)
    values = [*compute_body_vector(state, config), *enemies.iterate_values()]
    config.float_buffer.write(start, values)
