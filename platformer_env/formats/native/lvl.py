"""The `.lvl` format of the Patrol game.

A file is a sequence of little-endian int32 words: the width, the height, the scenery section and
the solid section. In the solid section, each enemy code is followed by that enemy's signed speed.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from platformer_env.formats.ends.endpoints import assign_endpoints
from platformer_env.formats.source import Source
from platformer_env.helpers.errors import LevelError
from platformer_env.world.decor import MAX_DECOR_ID
from platformer_env.world.level import Level
from platformer_env.world.limits import MAX_CELLS, MAX_ENEMIES, check_map_size
from platformer_env.world.physics import PHYSICS_PROFILES
from platformer_env.world.room import Room
from platformer_env.world.room_objects import Cell, Enemy
from platformer_env.world.tiles import Tile, is_facing_right

Words = NDArray[np.int32]

_END_OF_ROW = -1
_END_OF_SECTION = -2
_START = -3
_EXIT = -4
_ENEMY = -5
_HEADER_WORD_COUNT = 2
_MAX_WORD_COUNT = 4 * MAX_CELLS
_PHYSICS = PHYSICS_PROFILES["patrol"]


class _Section(NamedTuple):
    grid: NDArray[np.int8]
    enemies: list[Enemy]
    end_offset: int  # in words


def read_level(source: Source, start: Cell | None = None, exit: Cell | None = None) -> Level:
    words = _parse_words(source.data)
    shape = int(words[1]), int(words[0])
    scenery = _read_section(words, _HEADER_WORD_COUNT, shape, "scenery", min_code=_END_OF_SECTION)
    solids, enemies, end_offset = _read_section(
        words, scenery.end_offset, shape, "solid", min_code=_ENEMY
    )
    if end_offset < len(words):
        raise LevelError(f"byte {4 * end_offset}: trailing data after the solid section")
    starts = [(x, y) for y, x in np.argwhere(solids == _START)[:2].tolist()]
    if len(starts) > 1:
        raise LevelError(f"cell {starts[1]}: a second start; there can be only one")
    tiles = np.select([solids > 0, solids == _EXIT], [np.uint8(Tile.SOLID), np.uint8(Tile.EXIT)])
    room = Room(tiles, scenery.grid, np.maximum(solids - 1, 0), enemies)
    marked_start = starts[0] if starts else None
    endpoints = assign_endpoints(room, marked_start, start, exit, needs_exit=not starts)
    return endpoints.to_level(physics=_PHYSICS, camera="page")


def _parse_words(data: bytes) -> Words:
    if len(data) % 4 or len(data) < 4 * _HEADER_WORD_COUNT:
        raise LevelError(f"byte {len(data)}: the file is truncated")
    words = np.frombuffer(data, "<i4")
    check_map_size(*words[:_HEADER_WORD_COUNT].tolist())
    if len(words) > _MAX_WORD_COUNT:
        raise LevelError(f"the file has {len(words):,} integers; the limit is {_MAX_WORD_COUNT:,}")
    return words


def _read_section(
    words: Words, offset: int, shape: tuple[int, int], name: str, min_code: int
) -> _Section:
    codes, speeds = _split_speeds(words[offset:]) if min_code == _ENEMY else (words[offset:], [])
    is_terminator = codes == _END_OF_SECTION
    if not is_terminator.any():
        raise LevelError(f"byte {4 * len(words)}: the file is truncated in the {name} section")
    codes = codes[: is_terminator.argmax()]
    is_invalid = (codes < min_code) | (codes > MAX_DECOR_ID)
    if is_invalid.any():
        index = int(is_invalid.argmax())
        byte_offset = 4 * (offset + index + np.count_nonzero(codes[:index] == _ENEMY))
        raise LevelError(f"byte {byte_offset}: invalid code {codes[index]} in the {name} section")
    row_offsets = np.concatenate([[0], np.flatnonzero(codes == _END_OF_ROW) + 1, [len(codes) + 1]])
    return _Section(
        grid=_build_grid(codes, row_offsets, shape),
        enemies=_build_enemies(np.flatnonzero(codes == _ENEMY), speeds, row_offsets, shape),
        end_offset=offset + len(codes) + len(speeds) + 1,
    )


def _split_speeds(words: Words) -> tuple[Words, list[int]]:
    """Return the codes and the enemy speeds in `words`. A speed can equal any code."""
    speed_indices: list[int] = []
    for index in np.flatnonzero(words[:-1] == _ENEMY):
        if not speed_indices or speed_indices[-1] != index:
            speed_indices.append(int(index) + 1)
        if len(speed_indices) > MAX_ENEMIES:
            raise LevelError(f"byte {4 * index}: the limit is {MAX_ENEMIES:,} enemies")
    return np.delete(words, speed_indices), words[speed_indices].tolist()


def _build_grid(
    codes: Words, row_offsets: NDArray[np.intp], shape: tuple[int, int]
) -> NDArray[np.int8]:
    grid = np.zeros(shape, np.int8)
    for row, offset, next_offset in zip(grid, row_offsets, row_offsets[1:], strict=False):
        row_codes = codes[offset : next_offset - 1][: len(row)]
        row[: len(row_codes)] = row_codes
    return grid


def _build_enemies(
    offsets: NDArray[np.intp],
    speeds: list[int],
    row_offsets: NDArray[np.intp],
    shape: tuple[int, int],
) -> list[Enemy]:
    rows = np.searchsorted(row_offsets, offsets, side="right") - 1
    columns = offsets - row_offsets[rows]
    return [
        Enemy((x, y), Tile.ENEMY_LEFT if speed < 0 else Tile.ENEMY_RIGHT, abs(speed))
        for x, y, speed in zip(columns.tolist(), rows.tolist(), speeds, strict=False)
        if y < shape[0] and x < shape[1]
    ]


def encode_level(level: Level) -> bytes:
    room = level.rooms[0]
    if unsupported := set(np.unique(room.terrain).tolist()) - {Tile.EMPTY, Tile.SOLID, Tile.EXIT}:
        tile_name = Tile(min(unsupported)).name.lower().replace("_", "-")
        raise LevelError(f"this format cannot hold {tile_name} tiles; save the level as .toml")
    skin_codes = np.minimum(room.skins.astype(np.int32) + 1, MAX_DECOR_ID)
    solids = np.select(
        [room.terrain == Tile.SOLID.value, room.terrain == Tile.EXIT.value], [skin_codes, _EXIT]
    )
    default_speed = (level.physics or _PHYSICS).enemy_speed
    solids[level.start[::-1]] = _START
    speed_by_offset = {}
    for enemy in room.enemies:
        column, row = enemy.cell
        solids[row, column] = _ENEMY
        speed_by_offset[row * (room.width + 1) + column + 1] = _encode_speed(enemy, default_speed)
    solid_section = np.insert(
        _encode_section(solids), list(speed_by_offset), list(speed_by_offset.values())
    )
    words = np.concatenate(
        [[room.width, room.height], _encode_section(room.scenery), solid_section]
    )
    return words.astype("<i4").tobytes()


def _encode_speed(enemy: Enemy, default_speed: float) -> int:
    speed = int(min(default_speed if enemy.speed is None else enemy.speed, np.iinfo(np.int32).max))
    return speed if is_facing_right(enemy.tile) else -speed


def _encode_section(grid: np.ndarray) -> Words:
    terminated_rows = np.pad(grid.astype(np.int32), ((0, 0), (0, 1)), constant_values=_END_OF_ROW)
    return np.append(terminated_rows, np.int32(_END_OF_SECTION))
