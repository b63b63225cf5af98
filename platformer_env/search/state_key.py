"""The state key: the quantized node columns by which a search detects duplicate states."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from platformer_env.level_data.layout import EntityRecord
from platformer_env.level_data.store import LevelStore
from platformer_env.world.tiles import TILE_UNITS, TileFlag

_KEY_FIELDS = (
    "x",
    "y",
    "vx",
    "vy",
    "grounded",
    "can_jump",
    "exit_suppressed",
    "room",
    "keys",
    "broken_block_count",
    "climbing",
    "air_jump_count",
    "jump_was_held",
)
_EXACT_KEY_FIELDS = (*_KEY_FIELDS, "coyote_timer", "jump_buffer_timer")
_TICK_SHIFT = 4  # a time-dependent key quantizes the tick to intervals of 16


class KeyComponent(NamedTuple):
    """One element of a state key, with the value `node[column] >> shift & mask`."""

    column: int
    shift: int = 0
    mask: int = -1


def build_exact_key(
    field_names: list[str], entity_masks: NDArray[np.int32], includes_tick: bool
) -> list[KeyComponent]:
    """Return a lossless key for nodes that store `field_names`, then one word per entity mask."""
    key = [
        KeyComponent(field_names.index(name)) for name in _EXACT_KEY_FIELDS if name in field_names
    ]
    if includes_tick:
        key.append(KeyComponent(field_names.index("tick")))
    for column, mask in enumerate(entity_masks.tolist(), len(field_names)):
        key.append(KeyComponent(column, mask=mask))
    return key


def build_quantized_key(
    field_names: list[str], quantization_steps: dict[str, int], resolution_level: int
) -> list[KeyComponent]:
    """Return a lossy key whose `quantization_steps` are halved `resolution_level` times."""
    steps = {name: 1 for name in _KEY_FIELDS if name in field_names}
    steps |= {name: max(step >> resolution_level, 1) for name, step in quantization_steps.items()}
    return [
        KeyComponent(field_names.index(name), step.bit_length() - 1) for name, step in steps.items()
    ]


def build_counter_components(field_names: list[str]) -> list[KeyComponent]:
    """Return key components for the coin and stomp counts, which only terms may depend on."""
    names = (name for name in ("coins", "stomp_count") if name in field_names)
    return [KeyComponent(field_names.index(name)) for name in names]


def build_tick_component(field_names: list[str], max_period: int) -> KeyComponent:
    """Return a key component: the quantized tick, modulo a power of two above `max_period`."""
    interval_count = max(max_period >> _TICK_SHIFT, 15)
    mask = (1 << interval_count.bit_length()) - 1
    return KeyComponent(field_names.index("tick"), _TICK_SHIFT, mask)


def compute_quantization_steps(
    root_fields: dict[str, int], tick_count: int, can_climb: bool, is_top_down: bool
) -> dict[str, int]:
    """Return the quantization step of each position and velocity field, in fixed-point units.

    An edge of `tick_count` ticks must be able to change the key. Otherwise every child would be
    merged with the root.
    """
    x_step = min(root_fields["run_speed"] * tick_count, TILE_UNITS // 2)
    y_step = min(root_fields["walk_speed"] * tick_count, x_step) if can_climb else x_step
    vx_step = min(root_fields["acceleration"] * tick_count, TILE_UNITS)
    vy_step = vx_step if is_top_down else 2 * root_fields["gravity"] * tick_count
    return {"x": x_step, "y": y_step, "vx": vx_step, "vy": vy_step}


def compute_entity_masks(store: LevelStore) -> NDArray[np.int32]:
    """Return, per entity state word, the bits that affect movement. Coins are excluded."""
    record_size = len(EntityRecord._fields)
    entity_count = store.get_summary(0).entity_count
    records = store.read_words(0, record_size * entity_count)
    flags = records[EntityRecord._fields.index("flags") :: record_size]
    affects_movement = flags & (TileFlag.STOMPABLE | TileFlag.BREAKABLE).value != 0
    bit_count = -(-(entity_count + len(store.scenarios[0].level.rooms)) // 32) * 32
    padded_bits = np.pad(affects_movement, (0, bit_count - entity_count))
    masks = np.packbits(padded_bits, bitorder="little").view("<i4")
    return np.pad(masks, (0, store.entity_word_count - len(masks)), constant_values=-1)
