"""Access to an env's row of `ENTITY_STATE`.

The row has one removed bit per entity, and one int32 state word per stateful entity.
"""

from platformer_env.compiler.language import Varying, get_env_index, varying_range
from platformer_env.simulation.buffers import ENTITY_STATE, read_step_setting


def is_removed(entity_index: Varying) -> Varying:
    """Return whether the removed bit of `entity_index` is set."""
    return (read_entity_word(entity_index >> 5) >> (entity_index & 31)).has_bits(1)


def mark_removed(entity_index: Varying) -> None:
    """Set the removed bit of `entity_index`."""
    ENTITY_STATE[_compute_flat_index(entity_index >> 5)] |= 1 << (entity_index & 31)


def read_entity_word(word_index: Varying) -> Varying:
    """Load element `word_index` of the env's row."""
    return ENTITY_STATE[_compute_flat_index(word_index)]


def write_entity_word(word_index: Varying, value: Varying) -> None:
    """Store `value` in element `word_index` of the env's row."""
    ENTITY_STATE[_compute_flat_index(word_index)] = value


def clear_entity_state() -> None:
    """Set every word of the env's row to 0."""
    for word_index in varying_range(read_step_setting("entity_word_count")):
        ENTITY_STATE[_compute_flat_index(word_index)] = 0


def _compute_flat_index(word_index: Varying) -> Varying:
    return get_env_index() * read_step_setting("entity_word_count") + word_index
