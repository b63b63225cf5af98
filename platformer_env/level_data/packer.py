"""Serialization of a level into the binary format that `layout` defines."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from platformer_env.level_data import layout
from platformer_env.level_data.cells import (
    CellFlagGrids,
    build_flag_grids,
    build_stacked_flags,
    build_strip_view,
    build_tile_grid,
    find_spawn_position,
    summarize_tiles,
)
from platformer_env.level_data.distance_field import DistanceField
from platformer_env.level_data.entities import (
    STATEFUL_ENTITY_FLAGS,
    STATIC_ENTITY_FLAGS,
    RoomEntities,
    build_block_indices,
    build_room_entities,
)
from platformer_env.level_data.goal import NO_GOAL, find_goal_position
from platformer_env.level_data.layout import MARGIN_ABOVE, MARGIN_SIDE
from platformer_env.level_data.navigation_grid import build_navigation_grid
from platformer_env.level_data.spatial_grid import ViewExtent, build_spatial_grid
from platformer_env.world.decor import THEMES
from platformer_env.world.level import Level
from platformer_env.world.physics import Physics
from platformer_env.world.room import Grid, Room
from platformer_env.world.tiles import BLOCK_FLAGS, FLAGS_BY_TILE, KEY_COLOR_COUNT, Tile, TileFlag

# Plain ints, which are faster than enum members and numpy scalars.
_FLAGS_BY_TILE = FLAGS_BY_TILE.tolist()
_BLOCK_FLAGS, _STATIC_FLAGS = int(BLOCK_FLAGS), int(STATIC_ENTITY_FLAGS)
_PATH_OR_STATE_FLAGS = int(TileFlag.ON_TRACK | STATEFUL_ENTITY_FLAGS)
_KEY, _LIFT, _TURRET = map(int, (TileFlag.KEY, TileFlag.LIFT, TileFlag.TURRET))


class TileEncoding(NamedTuple):
    """The parameters of an observation type that affect how a level is packed."""

    view_extent: ViewExtent
    observation_codes: bytes = bytes(Tile)  # indexed by tile
    build_view: Callable[[Room, Physics, bytes], Grid] = build_strip_view
    has_tile_grid: bool = False  # whether terms can read any cell
    # The encodings of an env's other observation types. Each has a copy of the packed level.
    secondary_encodings: tuple[Any, ...] = ()


NO_OBSERVATION = TileEncoding(ViewExtent(0, 0, 0, 0))


class LevelSummary(NamedTuple):
    """The metadata of a packed level."""

    rooms_offset: int  # the byte offset of the first room's record
    start_position: tuple[int, int]
    flags: int  # the union of the flags of all tiles and enemies
    route_length: int  # in tiles from the start, or -1 if no route was found
    rewarded_route_length: int  # `route_length` if found, else the largest distance of any node
    entity_count: int
    entity_word_count: int  # per env: one bit per entity and room, then the state words
    max_visible_count: int
    lift_wait_ticks: int  # the sum of the lifts' periods
    max_period: int  # the longest period of any motion path, in ticks
    copy_offsets: tuple[int, ...] = ()  # in bytes, one per secondary encoding


class PackedLevel(NamedTuple):
    data: bytearray
    summary: LevelSummary


def pack_level(
    level: Level,
    physics: Physics,
    tile_encoding: TileEncoding | None,
    ignore_gravity: bool = False,
    solution_path: NDArray[np.void] | None = None,
) -> PackedLevel:
    """Pack `level` for simulation under `physics`.

    If `tile_encoding` is None, the views and the distance field are omitted, which is several times
    faster; distances read from the result are then meaningless. `ignore_gravity` and
    `solution_path` are passed to `DistanceField`.

    Raises:
        LevelError: If the body does not fit at the start or at a link's arrival, or an entity
            exceeds a limit.
    """
    packer = _LevelPacker(level, physics, tile_encoding)
    if not tile_encoding:
        return packer.pack()
    packer.build_distance_field(ignore_gravity, solution_path)
    packed_level = packer.pack()
    for encoding in tile_encoding.secondary_encodings:
        packed_level = _append_copy(packed_level, _LevelPacker(level, physics, encoding).pack())
    return packed_level


def _append_copy(original: PackedLevel, copy: PackedLevel) -> PackedLevel:
    summary = original.summary._replace(
        copy_offsets=(*original.summary.copy_offsets, len(original.data)),
        max_visible_count=max(original.summary.max_visible_count, copy.summary.max_visible_count),
    )
    return PackedLevel(original.data + copy.data, summary)


class _LevelPacker:
    """The intermediate tables and the output buffer of one `pack_level` call."""

    def __init__(self, level: Level, physics: Physics, tile_encoding: TileEncoding | None) -> None:
        self._level = level
        self._physics = physics
        self._tile_encoding = tile_encoding or NO_OBSERVATION
        self._has_views = tile_encoding is not None
        self._room_flags: list[int] = []
        self._flag_grids: list[CellFlagGrids] = []
        self._entities: list[RoomEntities] = []
        self._level_flags = _FLAGS_BY_TILE[Tile.SOLID]  # every map has solid boundaries
        self._entity_count = 0
        for room in level.rooms:
            self._analyze_room(room)
        self._distance_field: DistanceField | None = None
        self._data = bytearray()
        # The entity state starts with one bit per entity and one per room.
        self._entity_word_count = -(-(self._entity_count + len(level.rooms)) // 32)
        self._max_visible_count = 0
        self._lift_wait_ticks = 0
        self._max_period = 0

    def _analyze_room(self, room: Room) -> None:
        flags, static_count = _summarize_room(room)
        grids = build_flag_grids(room, flags, self._physics)
        codes = self._tile_encoding.observation_codes
        entities = build_room_entities(
            room, flags, static_count, grids.solid_slope_flags, self._physics, codes
        )
        self._room_flags.append(flags)
        self._flag_grids.append(grids)
        self._entities.append(entities)
        self._level_flags |= flags
        self._entity_count += len(entities.records)

    def build_distance_field(
        self, ignore_gravity: bool, solution_path: NDArray[np.void] | None
    ) -> None:
        """Compute the distance field. Call this before `pack`, which modifies the flag grids."""
        grids = [
            build_navigation_grid(flag_grids, entities, self._physics, ignore_gravity)
            for flag_grids, entities in zip(self._flag_grids, self._entities, strict=True)
        ]
        self._distance_field = DistanceField(
            self._level, grids, self._room_flags, self._physics, ignore_gravity, solution_path
        )

    def pack(self) -> PackedLevel:
        room_records = np.zeros((len(self._entities), layout.ROOM_BYTES // 4), np.int32)
        rooms_offset = self._entity_count << layout.ENTITY_RECORD_SHIFT
        header_size = rooms_offset + room_records.nbytes
        self._data += bytes(header_size)  # overwritten once the records' offsets are known
        if self._level_flags & _PATH_OR_STATE_FLAGS:
            for entities in self._entities:
                self._entity_word_count = entities.assign_state_words(self._entity_word_count)
                self._write_motion_paths(entities)
        first_entity_index = 0
        for room_index, entities in enumerate(self._entities):
            room_records[room_index] = self._write_room(room_index, first_entity_index)
            first_entity_index += len(entities.records)
        entity_bytes = b"".join([entities.records.tobytes() for entities in self._entities])
        self._data[:header_size] = entity_bytes + room_records.tobytes()
        return PackedLevel(self._data, self._build_summary(rooms_offset))

    def _write_array(self, array: NDArray[Any]) -> int:
        """Append `array`, padded to a multiple of the entity record size, and return its offset."""
        data = self._data
        offset = len(data)
        data += array.tobytes()
        data += bytes(-len(data) % (1 << layout.ENTITY_RECORD_SHIFT))
        return offset

    def _write_motion_paths(self, entities: RoomEntities) -> None:
        lift_indices = set(entities.find_indices(TileFlag.LIFT).tolist())
        for entity_index, path in entities.motion_paths.items():
            entities.set_path_offset(entity_index, self._write_array(path.to_words()))
            self._max_period = max(self._max_period, path.period)
            if entity_index in lift_indices:
                self._lift_wait_ticks += path.period

    def _write_room(self, room_index: int, first_entity_index: int) -> tuple[int, ...]:
        """Append a room's tables, and return its `RoomRecord` and `RoomExtension` fields."""
        room = self._level.rooms[room_index]
        spatial_grid_offset = self._write_spatial_grid(room_index, first_entity_index)
        encoding = self._tile_encoding
        if encoding.has_tile_grid:
            grid = build_tile_grid(room, self._physics)
            self._data += bytes(-grid.size % (1 << layout.ENTITY_RECORD_SHIFT)) + grid.tobytes()
        cells_offset, extended_flags_offset = self._write_cell_flags(self._flag_grids[room_index])
        view_offset = distance_offset = cells_offset
        distance_stride = 0
        goal = NO_GOAL
        if self._has_views:
            view = encoding.build_view(room, self._physics, encoding.observation_codes)
            view_offset = self._write_array(view)
        if self._distance_field:
            words = self._distance_field.get_room_words(room_index)
            distance_offset, distance_stride = self._write_distance_words(words)
            goal = find_goal_position(self._level, room_index)
        block_indices_offset = 0
        indexed_flags = _STATIC_FLAGS if encoding.has_tile_grid else _BLOCK_FLAGS
        if self._room_flags[room_index] & indexed_flags:
            block_indices_offset = self._write_array(build_block_indices(room, first_entity_index))
        record = layout.RoomRecord(
            cells_offset,
            view_offset,
            distance_offset,
            spatial_grid_offset,
            room.width,
            room.height,
            *goal,
        )
        return record + layout.RoomExtension(
            links_offset=self._write_links(room),
            link_count=len(room.links),
            first_entity_index=first_entity_index,
            entity_count=len(self._entities[room_index].records),
            theme=THEMES.index(room.theme),
            extended_flags_offset=extended_flags_offset,
            block_indices_offset=block_indices_offset,
            distance_field_stride=distance_stride,
        )

    def _write_spatial_grid(self, room_index: int, first_entity_index: int) -> int:
        """Append a room's entity lists and their index, and return the offset of the index."""
        room = self._level.rooms[room_index]
        grid = build_spatial_grid(
            room,
            self._entities[room_index],
            first_entity_index,
            self._flag_grids[room_index].flags,
            self._physics,
            self._tile_encoding.view_extent,
            len(self._data),
        )
        sprite_count = grid.max_visible_count
        if self._room_flags[room_index] & _LIFT:  # a lift is one entity, with one sprite per cell
            sprite_count += sum(width - 1 for _, width in room.find_lifts())
        self._max_visible_count = max(self._max_visible_count, sprite_count)
        self._write_array(grid.entity_offsets)
        return self._write_array(grid.list_offsets)  # adjacent, so that both share a memory page

    def _write_cell_flags(self, grids: CellFlagGrids) -> tuple[int, int]:
        """Append a room's flag tables, and return `cells_offset` and `extended_flags_offset`."""
        depth_count = self._physics.max_overlapped_cells[1]
        table = build_stacked_flags(grids.flags, depth_count)
        table_offset = extended_offset = self._write_array(table)
        if grids.extended_flags is not None:
            extended_table = build_stacked_flags(grids.extended_flags, depth_count)
            extended_offset = self._write_array(extended_table)
        origin_offset = table_offset + table[:MARGIN_ABOVE].size + MARGIN_SIDE
        return origin_offset, extended_offset - table_offset

    def _write_distance_words(self, words: NDArray[np.int32]) -> tuple[int, int]:
        """Append `words`, and return `distance_field_offset` and `distance_field_stride`."""
        offset = self._write_array(words) + words[0, : layout.DISTANCE_FIELD_TOP_MARGIN].nbytes
        return offset, words[0].nbytes if len(words) > 1 else 0

    def _write_links(self, room: Room) -> int:
        """Append one record of `layout.LINK_BYTES` per link, and return the first one's offset."""
        offset = len(self._data)
        for link in room.links:
            target_flags = self._flag_grids[link.room].solid_slope_flags
            x, y = find_spawn_position(target_flags, link.arrival, self._physics)
            exit_flags = _FLAGS_BY_TILE[room[link.cell]]
            preserves_velocity = bool(exit_flags & TileFlag.PRESERVES_VELOCITY.value)
            visited_bit = self._entity_count + link.room
            record = layout.LinkRecord(*link.cell, link.room, x, y, preserves_velocity, visited_bit)
            self._write_array(np.array(record, np.int32))
        return offset

    def _build_summary(self, rooms_offset: int) -> LevelSummary:
        start = self._level.start
        position = find_spawn_position(self._flag_grids[0].solid_slope_flags, start, self._physics)
        route_length = rewarded_length = -1
        if self._distance_field:
            route_length = rewarded_length = self._distance_field.get_distance(start)
            if route_length < 0:
                rewarded_length = self._distance_field.max_distance
        held_key_count = KEY_COLOR_COUNT if self._level_flags & _KEY else 0
        return LevelSummary(
            rooms_offset=rooms_offset,
            start_position=position,
            flags=self._level_flags,
            route_length=route_length,
            rewarded_route_length=rewarded_length,
            entity_count=self._entity_count,
            entity_word_count=self._entity_word_count,
            max_visible_count=self._max_visible_count + held_key_count,
            lift_wait_ticks=min(self._lift_wait_ticks, 2**30),
            max_period=self._max_period,
        )


def _summarize_room(room: Room) -> tuple[int, int]:
    """Return the union of all tile, enemy and projectile flags, and the static entity count."""
    flags, static_count = summarize_tiles(room.terrain)
    for enemy in room.enemies:
        flags |= _FLAGS_BY_TILE[enemy.tile]
    if flags & _TURRET:
        flags |= _FLAGS_BY_TILE[Tile.SHOT_LEFT]
    return flags, static_count
