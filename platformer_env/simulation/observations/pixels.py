"""The `pixels` observation. The kernel writes a scene description, which the renderer draws."""

from collections.abc import Iterator

from platformer_env.compiler.language import Variable, Varying, get_env_index, when
from platformer_env.level_data.entities import STATIC_ENTITY_FLAGS
from platformer_env.level_data.layout import EntityListKind
from platformer_env.simulation import entities, episode, sprites
from platformer_env.simulation.buffers import FRAME_FIELDS, SPRITES, read_step_setting
from platformer_env.simulation.observations.config import ObservationConfig
from platformer_env.simulation.state import EnvState
from platformer_env.world.scene import (
    PALETTE_FIELDS,
    FrameField,
    SpriteAttribute,
    compute_palette_indices,
)
from platformer_env.world.tiles import KEY_COLOR_COUNT, TileFlag


def write_scene(state: EnvState, config: ObservationConfig) -> None:
    """Write each env's visible sprites to `SPRITES`, and its row of `FRAME_FIELDS`."""
    capacity = read_step_setting("sprite_capacity")
    sprite_count = Variable(0)
    for sprite in _iterate_visible_sprites(state):
        row = get_env_index() * capacity + sprite_count.value
        SPRITES.write(row * len(SpriteAttribute), sprite)
        sprite_count.value += 1
    frame_fields = sprites.build_frame_fields(
        state.get_field,
        tile_indices_offset=state.level_offset + state.view_offset,
        theme=episode.read_room_extension(state).theme,
        sprite_count=sprite_count.value,
        overrides=_compute_random_palettes(state) if config.randomize_visuals else None,
    )
    FRAME_FIELDS.write(get_env_index() * len(FrameField), frame_fields)


def _iterate_visible_sprites(state: EnvState) -> Iterator[sprites.Sprite]:
    """Yield the sprites in drawing order, each masked to the lanes in which it is visible."""
    if state.has_tile_flags(STATIC_ENTITY_FLAGS):
        for entity in entities.iterate_entities(state, EntityListKind.VISIBLE_STATIC):
            with when(entities.is_present(state, entity), branchless=True):
                yield sprites.get_entity_sprite(entity)
    for entity in entities.iterate_visible_dynamic(state):
        yield sprites.get_entity_sprite(entity)
    if state.has_tile_flags(TileFlag.KEY):
        for color in range(KEY_COLOR_COUNT):
            with when(state.keys.has_bits(1 << color)):
                yield sprites.get_key_sprite(color, state.x, state.y - state.body_height)


def _compute_random_palettes(state: EnvState) -> dict[FrameField, Varying]:
    palette_indices = compute_palette_indices(episode.read_visual_seed(state))
    return dict(zip(PALETTE_FIELDS, palette_indices, strict=True))
