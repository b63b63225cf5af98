"""Queries for the entities near the body, and the computation of their current poses."""

from collections.abc import Iterator
from typing import NamedTuple

from platformer_env.compiler.language import (
    Variable,
    Varying,
    clamp,
    multiply_high,
    varying_range,
    when,
    where,
)
from platformer_env.level_data import layout
from platformer_env.level_data.entities import STATEFUL_ENTITY_FLAGS
from platformer_env.level_data.layout import (
    ENTITY_RECORD_SHIFT,
    GRID_CELL_BITS,
    EntityListKind,
    EntityRecord,
)
from platformer_env.simulation import entity_state
from platformer_env.simulation.buffers import LEVEL_DATA
from platformer_env.simulation.motion_paths import EntityPose, compute_path_pose
from platformer_env.simulation.state import EnvState
from platformer_env.simulation.terrain import to_cell_index
from platformer_env.world.tiles import (
    KEY_COLOR_SHIFT,
    MOVING_ENTITY_FLAGS,
    TILE_BITS,
    TILE_UNITS,
    TileFlag,
)


class EntityInstance(NamedTuple):
    """An entity's record, combined with its pose at the current tick."""

    entity_index: Varying
    x: Varying
    y: Varying
    size: Varying
    flags: Varying
    is_facing_right: Varying
    observation_code: Varying  # a signed byte in the batch's `TileEncoding`
    record: EntityRecord[Varying]
    state_word: Varying  # meaningful only with `STATEFUL_ENTITY_FLAGS`

    @property
    def color_mask(self) -> Varying:
        """The color bit of a key or a lock, and 0 for other entities."""
        return self.flags >> KEY_COLOR_SHIFT

    @property
    def removed_observation_code(self) -> Varying:
        """The observation code of a static entity's cell after its removal."""
        return self.record.observation_codes << 24 >> 24


def make_instance(
    entity_index: Varying, record: EntityRecord[Varying], pose: EntityPose, state_word: Varying
) -> EntityInstance:
    """Combine `record` and `pose`, selecting the observation code for the pose's direction."""
    codes = record.observation_codes
    return EntityInstance(
        entity_index=entity_index,
        x=pose.x,
        y=pose.y,
        size=record.size,
        flags=record.flags,
        is_facing_right=pose.is_facing_right,
        observation_code=where(pose.is_facing_right, codes << 16, codes << 24) >> 24,
        record=record,
        state_word=state_word,
    )


def compute_pose(
    tile_flags: TileFlag,
    level_offset: Varying,
    record: EntityRecord[Varying],
    tick: Varying,
    state_word: Varying,
) -> EntityPose:
    """Return the pose at `tick`. `tile_flags` must include every flag that `record` can have."""
    pose = _compute_patrol_pose(record, tick)
    if TileFlag.CHASING in tile_flags:
        chaser_pose = _compute_chaser_pose(record, state_word)
        is_chaser = record.flags.has_bits(TileFlag.CHASING)
        pose = EntityPose(
            *(where(is_chaser, *pair) for pair in zip(chaser_pose, pose, strict=True))
        )
    if TileFlag.FALLING in tile_flags:  # a faller's state word is its activation tick, or 0
        is_faller = record.flags.has_bits(TileFlag.FALLING)
        tick = where(is_faller, where(state_word > 0, tick - state_word, 0), tick)
    if TileFlag.ON_TRACK not in tile_flags:
        return pose
    variables = [Variable(component) for component in pose]
    with when(record.flags.has_bits(TileFlag.ON_TRACK)):
        path_pose = compute_path_pose(level_offset + record.span, tick)
        for variable, component in zip(variables, path_pose, strict=True):
            variable.value = component
    return EntityPose(*(variable.value for variable in variables))


def _compute_patrol_pose(record: EntityRecord[Varying], tick: Varying) -> EntityPose:
    # The phase wraps around: it is nonnegative while moving right, and negative while moving left.
    phase = record.phase + record.phase_rate * tick
    x = record.x + multiply_high(record.span, where(phase >= 0, phase, phase ^ -1) << 1)
    return EntityPose(x, record.y, phase >= 0)


def _compute_chaser_pose(record: EntityRecord[Varying], state_word: Varying) -> EntityPose:
    """Decode `state_word`: bit 0 reverses the direction, and the higher bits are the x offset."""
    is_facing_right = (record.phase_rate >= 0) ^ state_word.has_bits(1)
    return EntityPose(record.x + record.phase + (state_word >> 1), record.y, is_facing_right)


def get_state_word_index(record: EntityRecord[Varying]) -> Varying:
    """Return the index of the entity's state word in an env's row of `ENTITY_STATE`."""
    return record.observation_codes >> layout.STATE_WORD_SHIFT


def iterate_records(
    state: EnvState, list_kind: EntityListKind
) -> Iterator[tuple[Varying, EntityRecord[Varying]]]:
    """Yield (entity index, record) for each entry in list `list_kind` of the body's grid cell.

    Removed entities are included.
    """
    column = to_cell_index(state.x) >> GRID_CELL_BITS
    row = clamp(to_cell_index(state.y - 1), 0, state.height - 1) >> GRID_CELL_BITS
    grid_index = row * ((state.width - 1 >> GRID_CELL_BITS) + 1) + column
    grid_offset = state.level_offset + state.spatial_grid_offset
    start, end = LEVEL_DATA.read(
        grid_offset + 4 * (grid_index * len(EntityListKind) + list_kind), 2
    )
    for index in varying_range(end - start >> 2):
        record_offset = LEVEL_DATA[state.level_offset + start + 4 * index]
        entity_index = record_offset >> ENTITY_RECORD_SHIFT
        words = LEVEL_DATA.read(state.level_offset + record_offset, len(EntityRecord._fields))
        yield entity_index, EntityRecord(*words)


def iterate_entities(state: EnvState, list_kind: EntityListKind) -> Iterator[EntityInstance]:
    """Yield an instance for each record of `iterate_records`, including removed entities."""
    is_static = list_kind is EntityListKind.VISIBLE_STATIC
    tile_flags = TileFlag(0) if is_static else state.config.tile_flags
    for entity_index, record in iterate_records(state, list_kind):
        yield load_instance(state, tile_flags, entity_index, record)


def load_instance(
    state: EnvState, tile_flags: TileFlag, entity_index: Varying, record: EntityRecord[Varying]
) -> EntityInstance:
    """Return the instance of `record` at the current tick. `tile_flags` is as in `compute_pose`."""
    if tile_flags & STATEFUL_ENTITY_FLAGS:
        state_word = entity_state.read_entity_word(get_state_word_index(record))
    else:
        state_word = entity_index  # a placeholder, which is never read
    pose = compute_pose(tile_flags, state.level_offset, record, state.tick, state_word)
    return make_instance(entity_index, record, pose, state_word)


def iterate_visible_dynamic(state: EnvState) -> Iterator[EntityInstance]:
    """Yield the segments of each visible moving entity that has not been removed."""
    if not state.has_tile_flags(MOVING_ENTITY_FLAGS):
        return
    for entity in iterate_entities(state, EntityListKind.VISIBLE_DYNAMIC):
        is_alive = Variable(True)
        with when(state.stomp_count > 0):
            is_alive.value = ~entity_state.is_removed(entity.entity_index)
        with when(is_alive.value, branchless=True):
            yield from iterate_segments(entity, state.config.tile_flags)


def iterate_segments(entity: EntityInstance, tile_flags: TileFlag) -> Iterator[EntityInstance]:
    """Yield one instance per cell of a lift's width, or any other `entity` once."""
    if TileFlag.LIFT not in tile_flags:
        yield entity
        return
    for index in varying_range(_count_segments(entity)):
        x = entity.x + (2 * index + 1 - _count_segments(entity)) * (TILE_UNITS // 2)
        yield entity._replace(x=x)


def _count_segments(entity: EntityInstance) -> Varying:
    return where(entity.flags.has_bits(TileFlag.LIFT), entity.size >> TILE_BITS, 1)


def is_present(state: EnvState, entity: EntityInstance) -> Varying:
    """Return whether `entity` is neither removed nor an opened lock."""
    is_retained = ~entity_state.is_removed(entity.entity_index)
    if not state.has_tile_flags(TileFlag.LOCK):
        return is_retained
    return is_retained & ~is_open_lock(entity, state.opened_lock_mask)


def is_open_lock(entity: EntityInstance, opened_lock_mask: Varying) -> Varying:
    """Return whether `entity` is a lock whose color is in `opened_lock_mask`."""
    return entity.flags.has_bits(TileFlag.LOCK) & (entity.color_mask & opened_lock_mask != 0)


def has_removed_static_entities(state: EnvState) -> Varying:
    """Return whether this episode has collected a coin or a key, or broken a block."""
    return state.coins + state.keys + state.broken_block_count > 0


def reset_entities(state: EnvState) -> None:
    """Clear the entity state, unless the episode's counters imply that it is already zero."""
    with when(
        has_removed_static_entities(state)
        | (state.stomp_count + state.visited_room_count > 0)
        | state.has_tile_flags(STATEFUL_ENTITY_FLAGS)
    ):
        entity_state.clear_entity_state()


def update_enemy_ai(state: EnvState, enemy: EntityInstance) -> None:
    """Activate a faller, or move a chaser toward the body, if the body is in detection range."""
    record = enemy.record
    dx = state.x - enemy.x
    is_in_range = (abs(dx) < layout.DETECTION_RANGE_X) & (
        abs(state.y - enemy.y) < layout.DETECTION_RANGE_Y
    )
    is_chaser = enemy.flags.has_bits(TileFlag.CHASING)
    is_idle_faller = enemy.flags.has_bits(TileFlag.FALLING) & (enemy.state_word == 0)
    with when(is_in_range & (is_chaser | is_idle_faller)):
        speed = where(record.phase_rate >= 0, record.phase_rate, record.phase_rate ^ -1)
        starts_facing_right = record.phase_rate >= 0
        x = clamp(enemy.x + clamp(dx, -speed, speed), record.x, record.x + record.span)
        chaser_word = x - record.x - record.phase << 1 | ((dx > 0) ^ starts_facing_right).to_int()
        with when(is_idle_faller | (chaser_word != enemy.state_word)):
            word_index = get_state_word_index(record)
            entity_state.write_entity_word(word_index, where(is_chaser, chaser_word, state.tick))
