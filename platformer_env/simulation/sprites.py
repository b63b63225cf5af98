"""The renderer's input: sprite lists and frame fields, from traced or from host-side state."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from platformer_env.compiler.backends.numpy_eager import NumpyBackend
from platformer_env.compiler.language import Varying, when
from platformer_env.level_data import layout
from platformer_env.level_data.store import LevelStore
from platformer_env.simulation import entities
from platformer_env.simulation.buffers import LEVEL_DATA
from platformer_env.world.scene import FrameField, SpriteAttribute, get_held_key_position
from platformer_env.world.tiles import KEY_COLOR_COUNT, KEY_TILES, Tile


class Sprite(NamedTuple):
    """One row of a sprite list, in the order of `SpriteAttribute`."""

    tile: Any
    x: Any
    y: Any


def get_entity_sprite(entity: entities.EntityInstance) -> Sprite:
    """Return the sprite of `entity`, with its observation code as the tile."""
    return Sprite(entity.observation_code, entity.x, entity.y)


def get_key_sprite(color: int, x: Any, head_y: Any) -> Sprite:
    """Return the sprite of the collected key `color`, above a body whose top is at `head_y`."""
    return Sprite(KEY_TILES[color], *get_held_key_position(color, x, head_y))


def build_frame_fields(
    get_field: Callable[[str], Any],
    tile_indices_offset: Any,
    theme: Any,
    sprite_count: Any,
    overrides: Mapping[FrameField, Any] | None = None,
) -> list[Any]:
    """Return one value per `FrameField`.

    A field without a matching argument has the state value `get_field(name)`. The sprite palettes
    are 0 unless `overrides` sets them.
    """
    values = {
        FrameField.TILE_INDICES_OFFSET: tile_indices_offset,
        FrameField.THEME: theme,
        FrameField.SPRITE_COUNT: sprite_count,
        FrameField.PLAYER_PALETTE: 0,
        FrameField.ENEMY_PALETTE: 0,
        **(overrides or {}),
    }
    return [
        values[field] if field in values else get_field(field.name.lower()) for field in FrameField
    ]


def compute_room_sprites(
    store: LevelStore,
    fields: Mapping[str, int],
    entity_words: NDArray[np.int32],
    room: layout.RoomExtension[int],
    body_height: int,
) -> NDArray[np.int32]:
    """Return all sprites in one env's `room`, with shape `[count, len(SpriteAttribute)]`.

    `fields` is the env's state, and `entity_words` is its row of `BatchState.entity_state`.
    """
    indices = np.arange(room.entity_count, dtype=np.int32) + room.first_entity_index
    indices = indices[entity_words[indices >> 5] >> (indices & 31) & 1 == 0]  # not removed
    no_sprites = np.empty((0, len(SpriteAttribute)), np.int32)
    sprites = np.vstack([no_sprites, *_iterate_sprite_rows(store, fields, entity_words, indices)])
    tiles_by_code = np.zeros(256, np.int32)
    tiles_by_code[list(store.tile_encoding.observation_codes)] = list(Tile)
    sprites[:, SpriteAttribute.TILE] = tiles_by_code[sprites[:, SpriteAttribute.TILE]]
    key_sprites = [
        get_key_sprite(color, fields["x"], fields["y"] - body_height)
        for color in range(KEY_COLOR_COUNT)
        if fields["keys"] >> color & 1
    ]
    return np.vstack([sprites, *key_sprites], dtype=np.int32)


def _iterate_sprite_rows(
    store: LevelStore,
    fields: Mapping[str, int],
    entity_words: NDArray[np.int32],
    entity_indices: NDArray[np.int32],
) -> Iterator[NDArray[np.int32]]:
    """Yield arrays of sprite rows for `entity_indices`, without hidden entities or opened locks.

    It runs the kernel's entity code on the numpy backend, with one entity per lane.
    """
    record_size = len(layout.EntityRecord._fields)
    word_count = record_size * (int(entity_indices.max(initial=0)) + 1)
    records = store.read_words(fields["level_offset"], word_count).reshape(-1, record_size)
    backend = NumpyBackend(len(entity_indices), {LEVEL_DATA.spec.buffer_index: store.data})
    with backend.make_active():
        record = layout.EntityRecord(*map(Varying, records[entity_indices].T))
        level_offset, tick, opened_lock_mask = (
            Varying(backend.make_constant(fields[name]))
            for name in ("level_offset", "tick", "opened_lock_mask")
        )
        state_word = Varying(entity_words[entities.get_state_word_index(record).backend_value])
        pose = entities.compute_pose(store.flags, level_offset, record, tick, state_word)
        entity = entities.make_instance(Varying(entity_indices), record, pose, state_word)
        with when((entity.y < layout.HIDDEN_Y) & ~entities.is_open_lock(entity, opened_lock_mask)):
            for segment in entities.iterate_segments(entity, store.flags):
                columns = [column.backend_value for column in get_entity_sprite(segment)]
                yield np.transpose(columns)[backend.scope.mask]
