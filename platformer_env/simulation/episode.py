"""Episode resets, room transitions, and the loading of scenario and room records."""

from typing import Any

from platformer_env.compiler.language import Operand, Varying, multiply_high, when, where
from platformer_env.level_data import layout
from platformer_env.level_data.alias_sampling import resolve_alias, sample_entry_index
from platformer_env.level_data.layout import PoolEntry, RoomExtension, RoomRecord, ScenarioRecord
from platformer_env.simulation import entities, progress, rng, terrain
from platformer_env.simulation.buffers import LEVEL_DATA, SCENARIO_POOL, SCENARIOS
from platformer_env.simulation.state import Cause, EnvState
from platformer_env.simulation.term_storage import TermStorage
from platformer_env.terms.term_set import get_previous_storage
from platformer_env.world.physics import DYNAMIC_PARAMETERS
from platformer_env.world.tiles import ENTITY_FLAGS


def reset_episode(state: EnvState, start: tuple[Varying, Varying] | None = None) -> None:
    """Select the next scenario, sample its physics, and initialize the state in room 0.

    `start` is the body's x and y. If it is None or its x is negative, the scenario's start is used.
    """
    _select_scenario(state)
    state.level_sample = rng.sample_episode_bits(state)
    scenario = _load_scenario_fields(state)
    state.time_limit = scenario.time_limit
    _sample_dynamic_parameters(state)
    if state.has_tile_flags(ENTITY_FLAGS) or state.config.tracks_milestones:
        entities.reset_entities(state)  # reads the episode counters, so must precede their reset
    _reset_episode_fields(state)
    x, y = scenario.start_x, scenario.start_y
    if start is not None:
        is_custom = (start[0] >= 0) & ((start[0] != x) | (start[1] != y))
        state.has_custom_start = is_custom.to_int()
        x, y = where(is_custom, start[0], x), where(is_custom, start[1], y)
    enter_room(state, 0, x, y)
    state.distance = state.shaping_potential = -1
    state.waypoint_x, state.waypoint_y = state.x, state.y
    progress.update_progress(state)
    _reset_term_storage(state)


def restore_derived_fields(state: EnvState) -> None:
    """Load the scenario and room fields, which a snapshot omits."""
    _load_scenario_fields(state)
    state.solution_length = where(state.has_custom_start == 0, state.solution_length, -1)
    _load_room_fields(state)


def enter_room(state: EnvState, room_index: Operand, x: Varying, y: Varying) -> None:
    """Move the body to (`x`, `y`) in room `room_index`, with zero velocity."""
    state.room = room_index
    state.x, state.y = x, y
    state.vx = state.vy = 0
    state.climbing = 0
    state.air_jump_count = 0
    state.coyote_timer = state.jump_buffer_timer = 0
    _load_room_fields(state)
    state.grounded = terrain.is_on_floor(state).to_int()


def read_visual_seed(state: EnvState) -> Varying:
    """Load the random bits that select the scenario's palettes."""
    return _read_scenario_word(state, "visual_seed")


def read_room_extension(state: EnvState) -> RoomExtension[Varying]:
    """Load the `RoomExtension` of the current room."""
    offset = _compute_room_offset(state) + 4 * len(RoomRecord._fields)
    return RoomExtension(*LEVEL_DATA.read(offset, len(RoomExtension._fields)))


class LevelCopyState(EnvState):
    """A read-only view of `state` that addresses a secondary encoding's copy of the level."""

    # Plain attributes, which shadow the fields of the same names.
    level_offset: Any = None
    view_offset: Any = None
    spatial_grid_offset: Any = None

    def __init__(self, state: EnvState, copy_index: int) -> None:
        super().__init__(state.config)
        row_offset = state.scenario_index * layout.SCENARIO_WORD_COUNT
        copy_offset = SCENARIOS[row_offset + layout.COPY_OFFSETS_OFFSET + copy_index]
        self.level_offset = state.level_offset + copy_offset
        room = RoomRecord(*LEVEL_DATA.read(_compute_room_offset(self), len(RoomRecord._fields)))
        self.view_offset = room.view_offset
        self.spatial_grid_offset = room.spatial_grid_offset


def _select_scenario(state: EnvState) -> None:
    state.scenario_index = state.pool_start
    with when(state.pool_size > 0):
        entry_index = state.pool_start + sample_entry_index(state.pool_size, state.level_sample)
        word_count = len(PoolEntry._fields)
        entry = PoolEntry(*SCENARIO_POOL.read(entry_index * word_count, word_count))
        state.scenario_index = resolve_alias(entry, state.pool_size, state.level_sample)
        if state.config.tracks_level_index:
            level_entry = entry._replace(
                scenario_index=entry_index - state.pool_start, alias_index=entry.alias_level_index
            )
            state.level_ordinal = 1 + resolve_alias(
                level_entry, state.pool_size, state.level_sample
            )


def _reset_episode_fields(state: EnvState) -> None:
    state.tick = 0
    state.coins = 0
    state.stomp_count = 0
    state.previous_buttons = 0
    state.exit_suppressed = 0
    state.keys = 0
    state.visited_room_count = 0
    state.opened_lock_mask = 0
    state.broken_block_count = 0
    state.jump_was_held = 0
    state.has_custom_start = 0
    state.cause = Cause.NONE
    state.can_jump = 1
    state.facing = 1


def _reset_term_storage(state: EnvState) -> None:
    terms = state.config.terms
    storage = TermStorage(terms.storage_offsets, terms.storage_word_count)
    storage.clear_rows()
    for name in terms.stored_previous_fields:
        storage.store_element(get_previous_storage(name), 0, state.get_field(name))


def _load_room_fields(state: EnvState) -> None:
    words = LEVEL_DATA.read(_compute_room_offset(state), len(RoomRecord._fields))
    for name, value in zip(RoomRecord._fields, words, strict=True):
        setattr(state, name, value)
    if stored_names := [name for name in RoomExtension._fields if name in state.field_names]:
        extension = read_room_extension(state)
        for name in stored_names:
            setattr(state, name, getattr(extension, name))


def _load_scenario_fields(state: EnvState) -> ScenarioRecord[Varying]:
    offset = state.scenario_index * layout.SCENARIO_WORD_COUNT
    scenario = ScenarioRecord(*SCENARIOS.read(offset, len(ScenarioRecord._fields)))
    state.level_offset = scenario.level_offset
    state.inverse_route_length = scenario.inverse_route_length
    state.level_number = scenario.level_number
    state.solution_length = scenario.solution_length
    return scenario


def _read_scenario_word(state: EnvState, name: str) -> Varying:
    offset = state.scenario_index * layout.SCENARIO_WORD_COUNT
    return SCENARIOS[offset + ScenarioRecord._fields.index(name)]


def _compute_room_offset(state: EnvState) -> Varying:
    rooms_offset = _read_scenario_word(state, "rooms_offset")
    return state.level_offset + rooms_offset + state.room * layout.ROOM_BYTES


def _sample_dynamic_parameters(state: EnvState) -> None:
    offset = state.scenario_index * layout.SCENARIO_WORD_COUNT
    values = SCENARIOS.read(offset + layout.PARAMETER_MINIMA_OFFSET, len(DYNAMIC_PARAMETERS))
    if state.config.has_randomized_physics:
        # These samples advance no RNG counter, so that enabling randomization for other envs of
        # the batch does not change this env's episodes.
        spans = SCENARIOS.read(offset + layout.PARAMETER_RANGES_OFFSET, len(DYNAMIC_PARAMETERS))
        values = [
            minimum + multiply_high(span, rng.mix_bits(state.level_sample + index + 1))
            for index, (minimum, span) in enumerate(zip(values, spans, strict=True))
        ]
    for name, value in zip(DYNAMIC_PARAMETERS, values, strict=True):
        setattr(state, name, value)
