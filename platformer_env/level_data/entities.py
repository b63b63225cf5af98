"""Entity records of a room: pickups, blocks, enemies, projectiles and lifts."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from platformer_env.compiler.jit import jit_inline, jit_with_gil
from platformer_env.helpers.errors import LevelError
from platformer_env.level_data import motion_paths
from platformer_env.level_data.layout import STATE_WORD_SHIFT, EntityRecord
from platformer_env.level_data.motion_paths import (
    LIFT_PAUSE_TICKS,
    MotionPath,
    get_cell_bottom_center,
)
from platformer_env.level_data.patrol_range import find_last_reachable_column, find_patrol_columns
from platformer_env.world.physics import Physics
from platformer_env.world.room import Grid, Room
from platformer_env.world.room_objects import Cell, Track
from platformer_env.world.tiles import (
    BLOCK_FLAGS,
    FLAGS_BY_TILE,
    KEY_COLOR_BY_TILE,
    KINDS,
    PICKUP_FLAGS,
    TILE_UNITS,
    Tile,
    TileFlag,
    compute_flag_mask,
    is_facing_right,
)

WordArray = NDArray[np.int32]

STATIC_ENTITY_FLAGS = PICKUP_FLAGS | BLOCK_FLAGS
STATEFUL_ENTITY_FLAGS = TileFlag.FALLING | TileFlag.CHASING  # these need an entity state word
_PICKUP_SIZE = TILE_UNITS * 3 // 4
_LIFT_SPEED = TILE_UNITS // 20
_MAX_SPEED = TILE_UNITS // 2
_MAX_PATH_AREA = 1 << 26  # cells, summed over the bounding boxes of a room's motion paths

# Plain ints, for compiled code.
_FLOOR, _CHASING, _ON_TRACK = map(int, (TileFlag.FLOOR, TileFlag.CHASING, TileFlag.ON_TRACK))
_STATIC_FLAGS, _CONTAINS_COIN = int(STATIC_ENTITY_FLAGS), int(TileFlag.CONTAINS_COIN)
_SOLID_TILE = int(Tile.SOLID)
_SPAN_FIELD, _FLAGS_FIELD, _CODES_FIELD = map(
    EntityRecord._fields.index, ("span", "flags", "observation_codes")
)
_FIELD_COUNT = len(EntityRecord._fields)
_IS_FACING_RIGHT = np.array(list(map(is_facing_right, Tile)), np.int64)
_SPEED_MULTIPLIERS = [KINDS[tile].speed_multiplier for tile in Tile]


class RoomEntities(NamedTuple):
    """A room's entities: static entities in row-major order, then moving ones (drawn on top)."""

    records: WordArray  # [entity, `EntityRecord` field]
    bounding_boxes: WordArray  # [entity, 4]: inclusive (left, top, right, bottom) over all ticks
    motion_paths: dict[int, MotionPath]  # by entity index

    def find_indices(self, flags: TileFlag) -> NDArray[np.intp]:
        """Return the indices of the entities that have any of `flags`."""
        return np.flatnonzero(self.records[:, _FLAGS_FIELD] & flags.value)

    def set_path_offset(self, entity_index: int, offset: int) -> None:
        self.records[entity_index, _SPAN_FIELD] = offset

    def assign_state_words(self, first_word: int) -> int:
        """Number the entities' state words from `first_word`, and return the next unused index."""
        indices = self.find_indices(STATEFUL_ENTITY_FLAGS)
        word_indices = first_word + np.arange(len(indices))
        self.records[indices, _CODES_FIELD] |= word_indices << STATE_WORD_SHIFT
        return first_word + len(indices)


class _MovingEntity(NamedTuple):
    column: int
    row: int
    tile: int
    speed: int
    size: int


def build_room_entities(
    room: Room,
    room_flags: int,
    static_count: int,
    cell_flags: Grid,
    physics: Physics,
    observation_codes: bytes,
) -> RoomEntities:
    """Build the records, bounding boxes and motion paths of the entities in `room`.

    `room_flags` is the union of the flags of the room's tiles and enemies, `static_count` comes
    from `summarize_tiles`, and `cell_flags` is `CellFlagGrids.solid_slope_flags`.
    """
    moving_rows = _list_moving_entities(room, room_flags, physics)
    entity_count = static_count + len(moving_rows)
    records = np.empty((entity_count, _FIELD_COUNT), np.int32)
    bounding_boxes = np.empty((entity_count, 4), np.int32)
    if entity_count:
        _fill_records(
            room.terrain,
            np.array(moving_rows, np.int64).reshape(-1, len(_MovingEntity._fields)),
            cell_flags,
            observation_codes,
            physics.enemies_turn_at_ledges,
            records,
            bounding_boxes,
        )
    entities = RoomEntities(records, bounding_boxes, {})
    if room_flags & (TileFlag.ON_TRACK | TileFlag.TURRET).value:
        moving_entities = [_MovingEntity(*row) for row in moving_rows]
        _add_motion_paths(entities, room, moving_entities, cell_flags, physics)
    return entities


def build_block_indices(room: Room, first_entity_index: int) -> WordArray:
    """Return a [row, column] grid with each static entity's index, or a lock's negated color."""
    is_static = compute_flag_mask(room.terrain, STATIC_ENTITY_FLAGS)
    running_counts = is_static.cumsum(dtype=np.int32).reshape(room.terrain.shape)
    indices = running_counts + np.int32(first_entity_index - 1)
    is_lock = compute_flag_mask(room.terrain, TileFlag.LOCK)
    return np.where(is_lock, -KEY_COLOR_BY_TILE[room.terrain], indices)


def _list_moving_entities(room: Room, room_flags: int, physics: Physics) -> list[Any]:
    """Return each moving entity's `_MovingEntity` fields as a built-in tuple, for speed."""
    size = physics.to_units(physics.enemy_size)
    base_speed = physics.to_units(physics.enemy_speed)
    rows: list[Any] = []
    for cell, tile, pixel_speed in room.enemies:
        default_speed = int(base_speed * _SPEED_MULTIPLIERS[tile])
        speed = _resolve_speed(cell, pixel_speed, default_speed, physics)
        rows.append((*cell, int(tile), speed, size))
    if room_flags & TileFlag.TURRET.value:
        for row, column in np.argwhere(compute_flag_mask(room.terrain, TileFlag.TURRET)).tolist():
            tile = Tile.SHOT_RIGHT if is_facing_right(room[column, row]) else Tile.SHOT_LEFT
            speed = min(int(base_speed * _SPEED_MULTIPLIERS[tile]), _MAX_SPEED)
            rows.append((column, row, int(tile), speed, size))
    if room_flags & TileFlag.LIFT.value:
        for cell, width in room.find_lifts():
            rows.append((*cell, room[cell], _LIFT_SPEED, width * TILE_UNITS))
    return rows


def _resolve_speed(
    cell: Cell, pixel_speed: float | None, default_speed: int, physics: Physics
) -> int:
    """Return `pixel_speed` in fixed point, or the clamped `default_speed` if it is None."""
    if pixel_speed is None:
        return min(default_speed, _MAX_SPEED)
    if pixel_speed > physics.tile_size / 2:
        raise LevelError(
            f"the enemy or lift at {cell} has speed {pixel_speed:g}; "
            f"the limit is half a tile ({physics.tile_size / 2:g} pixels) per tick"
        )
    return physics.to_units(pixel_speed)


def _add_motion_paths(
    entities: RoomEntities,
    room: Room,
    moving_entities: list[_MovingEntity],
    cell_flags: Grid,
    physics: Physics,
) -> None:
    track_starts = room.find_track_starts() if room.tracks else {}
    tracks = {track_starts[track.cell]: track for track in room.tracks}
    total_area = 0
    for index, entity in enumerate(moving_entities, len(entities.records) - len(moving_entities)):
        if not FLAGS_BY_TILE[entity.tile] & _ON_TRACK:
            continue
        track = tracks.get((entity.column, entity.row))
        path = _build_motion_path(entity, track, room, cell_flags, physics)
        xs, ys = zip(*path.points, strict=True)
        height = TILE_UNITS if FLAGS_BY_TILE[entity.tile] & TileFlag.LIFT.value else entity.size
        left, right = min(xs) - entity.size // 2, max(xs) + entity.size // 2 - 1
        top, bottom = min(ys) - height, max(ys) - 1
        entities.motion_paths[index] = path
        entities.bounding_boxes[index] = left, top, right, bottom
        total_area += (right - left) * (bottom - top) // TILE_UNITS**2
        if total_area > _MAX_PATH_AREA:
            raise LevelError(
                f"the paths of a room's lifts and enemies cover more than {_MAX_PATH_AREA:,} cells"
            )


def _build_motion_path(
    entity: _MovingEntity, track: Track | None, room: Room, cell_flags: Grid, physics: Physics
) -> MotionPath:
    cell = column, row = entity.column, entity.row
    tile = Tile(entity.tile)
    flags = KINDS[tile].flags
    is_lift = TileFlag.LIFT in flags
    x, y = get_cell_bottom_center(cell)
    if is_lift:
        x += (entity.size - TILE_UNITS) // 2
    elif TileFlag.TURRET in KINDS[room[cell]].flags:  # a projectile starts at the turret's edge
        x += TILE_UNITS // 2 if is_facing_right(tile) else -TILE_UNITS // 2
    speed = _resolve_speed(cell, track and track.speed, entity.speed, physics)
    path = MotionPath((x, y), speed, is_facing_right(tile))
    if TileFlag.PROJECTILE in flags:
        motion_paths.build_projectile_path(path, cell_flags, cell)
    elif TileFlag.FALLING in flags and not physics.top_down:
        motion_paths.build_faller_path(path, cell_flags, cell, 2 if entity.size > TILE_UNITS else 1)
    elif track and TileFlag.FALLING not in flags:
        stop_offsets = [(stop[0] - track.cell[0], stop[1] - track.cell[1]) for stop in track.stops]
        motion_paths.build_track_path(path, stop_offsets, LIFT_PAUSE_TICKS if is_lift else 0)
    elif TileFlag.FLYING in flags:
        motion_paths.build_flyer_path(path, cell_flags, cell)
    elif is_lift:
        last_column = column + entity.size // TILE_UNITS - 1
        left = find_last_reachable_column(cell_flags, column, row, -1, 1, _FLOOR, False)
        right = find_last_reachable_column(cell_flags, last_column, row, 1, 1, _FLOOR, False)
        motion_paths.build_patrol_path(path, left - column, right - last_column, LIFT_PAUSE_TICKS)
    else:
        left, right = find_patrol_columns(cell_flags, *cell, entity.size, not physics.top_down)
        motion_paths.build_patrol_path(path, left - column, right - column)
    return path


@jit_with_gil
def _fill_records(
    terrain: Grid,
    moving_entities: NDArray[np.int64],
    cell_flags: Grid,
    codes: bytes,
    turns_at_ledges: bool,
    records: WordArray,
    bounding_boxes: WordArray,
) -> None:
    entity_count = 0
    for row in range(terrain.shape[0]):
        for column in range(terrain.shape[1]):
            tile = np.int64(terrain[row, column])
            if FLAGS_BY_TILE[tile] & _STATIC_FLAGS:
                x, y = column * TILE_UNITS + TILE_UNITS // 2, (row + 1) * TILE_UNITS
                flags = np.int64(FLAGS_BY_TILE[tile])
                removed_code = codes[_SOLID_TILE] if flags & _CONTAINS_COIN else 0
                record = x, y, 0, 0, 0, _PICKUP_SIZE, flags, removed_code + codes[tile] * 0x100
                entity_count = _append_record(records, bounding_boxes, entity_count, record)
    for index in range(len(moving_entities)):
        column, row, tile, speed, size = moving_entities[index]
        is_right = _IS_FACING_RIGHT[tile]
        flags = FLAGS_BY_TILE[tile] & 2**31 - 1
        x, span, phase_rate, phase = 0, 0, 0, 0
        if not flags & _ON_TRACK:
            avoids_ledges = turns_at_ledges or flags & _CHASING != 0
            left, right = find_patrol_columns(cell_flags, column, row, size, avoids_ledges)
            min_x, max_x = left * TILE_UNITS + size // 2, (right + 1) * TILE_UNITS - size // 2
            x, span, phase_rate, phase = _compute_patrol(min_x, max_x, column, speed, is_right)
            if flags & _CHASING:
                phase_rate = speed if is_right else ~speed
                phase = min(max(column * TILE_UNITS + TILE_UNITS // 2 - x, 0), span)
        code_pair = codes[tile - is_right] + codes[tile - is_right + 1] * 0x100
        record = x, (row + 1) * TILE_UNITS, span, phase_rate, phase, size, flags, code_pair
        entity_count = _append_record(records, bounding_boxes, entity_count, record)


@jit_inline
def _append_record(
    records: WordArray, bounding_boxes: WordArray, entity_count: int, record: tuple[Any, ...]
) -> int:
    """Store `record` and its bounding box at index `entity_count`, and return the new count."""
    for field in range(_FIELD_COUNT):
        records[entity_count, field] = record[field]
    x, y, span, _, _, size, _, _ = record
    for side, edge in enumerate((x - size // 2, y - size, x + span + size // 2 - 1, y - 1)):
        bounding_boxes[entity_count, side] = edge
    return entity_count + 1


@jit_inline
def _compute_patrol(
    min_x: int, max_x: int, column: int, speed: int, is_right: int
) -> tuple[int, ...]:
    """Return the `x`, `span`, `phase_rate` and `phase` of a patrol from `min_x` to `max_x`."""
    span = max_x - min_x
    if span <= speed:
        return (min_x + max_x) // 2, 0, 0, 0 if is_right else -1
    start_offset = min(max(column * TILE_UNITS + TILE_UNITS // 2 - min_x, 0), span)
    phase = min(-((-start_offset << 31) // span), 2**31 - 1)
    return min_x, span, ((speed << 31) + span // 2) // span, phase if is_right else ~phase
