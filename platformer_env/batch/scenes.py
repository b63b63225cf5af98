"""Conversion of one env's state to a `Scene`, with every entity of the current room."""

import numpy as np

from platformer_env.level_data import layout
from platformer_env.level_data.store import LevelStore
from platformer_env.simulation.batch_state import BatchState
from platformer_env.simulation.sprites import build_frame_fields, compute_room_sprites
from platformer_env.simulation.state import FIELD_GROUPS
from platformer_env.world.scene import Scene


def build_env_scene(state: BatchState, store: LevelStore, env_index: int) -> Scene:
    values = state.get_table(np.array([env_index]), tuple(FIELD_GROUPS))[0].tolist()
    fields = dict(zip(FIELD_GROUPS, values, strict=True))
    scenario = store.scenarios[fields["scenario_index"]]
    physics = scenario.physics.bounds[0]
    extension = _read_room_extension(store, fields)
    body_height = physics.to_units(physics.body_height)
    entity_state = state.entity_state[env_index]
    sprites = compute_room_sprites(store, fields, entity_state, extension, body_height)
    frame_fields = build_frame_fields(fields.__getitem__, 0, extension.theme, len(sprites))
    return Scene(
        scenario.level,
        scenario.level.rooms[fields["room"]],
        physics,
        np.array(frame_fields, np.int32),
        sprites,
        fields["coins"],
        fields["stomp_count"],
    )


def _read_room_extension(store: LevelStore, fields: dict[str, int]) -> layout.RoomExtension[int]:
    rooms_offset = store.get_record(fields["scenario_index"]).rooms_offset
    room_offset = fields["level_offset"] + rooms_offset + fields["room"] * layout.ROOM_BYTES
    extension_offset = room_offset + 4 * len(layout.RoomRecord._fields)
    words = store.read_words(extension_offset, len(layout.RoomExtension._fields))
    return layout.RoomExtension(*words.tolist())
