"""Pure edit operations, which return a new `Level`, or raise `LevelError` for an invalid result."""

from typing import Any

import numpy as np

from platformer_env.editor import cell_masks
from platformer_env.editor.brushes import START_BRUSH, Brush
from platformer_env.editor.room_edits import (
    DEFAULT_ROOM_HEIGHT,
    get_incoming_links,
    make_empty_room,
    transform_links,
    update_room,
)
from platformer_env.helpers.errors import LevelError
from platformer_env.world.decor import THEMES
from platformer_env.world.level import Level
from platformer_env.world.limits import check_map_size
from platformer_env.world.physics import PHYSICS_PROFILES
from platformer_env.world.room import Grid, Mask, Room
from platformer_env.world.room_objects import Cell, Track
from platformer_env.world.tiles import ENEMY_TILES, EXIT_FLAGS, KINDS, SOLID_FLAGS, Tile

ROOM_SIDES = ("left", "up", "right", "down")  # named after the arrow keys


def make_default_level() -> Level:
    """Return a solvable level with a floor, a start and an exit."""
    tiles = make_empty_room().terrain.copy()
    tiles[-3, -3] = Tile.EXIT
    return Level.from_array(tiles, (2, DEFAULT_ROOM_HEIGHT - 3))


def paint_cells(level: Level, room_index: int, mask: Mask, brush: Brush) -> Level:
    """Return `level` with `brush` applied to room `room_index` where `mask` is true.

    A solid tile is not written to the start cell or to link arrival cells.
    """
    room = level.rooms[room_index]
    if brush.tile is not None and KINDS[brush.tile].flags & SOLID_FLAGS:
        spawn_cells = [link.arrival for link in get_incoming_links(level, room_index)]
        if room_index == 0:
            spawn_cells.append(level.start)
        mask = mask & ~cell_masks.make_cell_mask(room, spawn_cells)
    if not mask.any():
        return level
    if brush == START_BRUSH:
        if room_index != 0:
            raise LevelError("the start must be in the first room")
        return level.replace(start=np.argwhere(mask)[-1, ::-1])
    if brush.tile is None:
        scenery = np.where(mask, brush.scenery or 0, room.scenery)
        return update_room(level, room_index, scenery=scenery)
    return update_room(
        level, room_index, **_compute_tile_changes(room, mask, brush.tile, brush.skin)
    )


def resize_room(level: Level, room_index: int, side: str, size_delta: int) -> Level:
    """Return `level` with `size_delta` empty rows or columns added at `side` of room `room_index`.

    A negative `size_delta` removes rows or columns.
    """
    room = level.rooms[room_index]
    left, top, right, bottom = (size_delta if name == side else 0 for name in ROOM_SIDES)
    rooms = list(level.rooms)
    rooms[room_index] = _pad_room(room, left, top, right, bottom)

    def translate_cell(cell: Cell) -> Cell:
        return cell[0] + left, cell[1] + top

    rooms = transform_links(
        rooms,
        lambda link: (
            link._replace(arrival=translate_cell(link.arrival)) if link.room == room_index else link
        ),
    )
    start = translate_cell(level.start) if room_index == 0 else level.start
    return level.replace(rooms=rooms, start=start)


def cycle_theme(level: Level, room_index: int) -> Level:
    """Return `level` with the theme of room `room_index` set to the next element of `THEMES`."""
    next_index = THEMES.index(level.rooms[room_index].theme) + 1
    return update_room(level, room_index, theme=THEMES[next_index % len(THEMES)])


def cycle_physics(level: Level) -> Level:
    """Return `level` with the next of `PHYSICS_PROFILES`, or the first if its physics is custom."""
    profiles = list(PHYSICS_PROFILES.values())
    physics = level.physics or PHYSICS_PROFILES["runner"]
    next_index = profiles.index(physics) + 1 if physics in profiles else 0
    return level.replace(physics=profiles[next_index % len(profiles)])


def move_start(level: Level, room_index: int, cell: Cell) -> Level:
    """Return `level` with its start at `cell` of room `room_index`.

    Swaps that room with room 0, because the start is always in room 0.
    """
    rooms = list(level.rooms)
    rooms[0], rooms[room_index] = rooms[room_index], rooms[0]
    index_map = {0: room_index, room_index: 0}
    rooms = transform_links(
        rooms, lambda link: link._replace(room=index_map.get(link.room, link.room))
    )
    return level.replace(rooms=rooms, start=cell)


def _pad_room(room: Room, left: int, top: int, right: int, bottom: int) -> Room:
    """Return `room` padded by `left`, `top`, `right` and `bottom` cells.

    A negative count crops the room, and removes the entities in the cropped cells.
    """
    width = room.width + left + right
    height = room.height + top + bottom
    check_map_size(width, height)

    def translate_cell(cell: Cell) -> Cell:
        return cell[0] + left, cell[1] + top

    def is_retained(cell: Cell) -> bool:
        column, row = translate_cell(cell)
        return 0 <= column < width and 0 <= row < height

    def pad_grid(grid: Grid) -> Grid:
        padded_grid = np.pad(grid, np.maximum([(top, bottom), (left, right)], 0))
        return padded_grid[max(-top, 0) :, max(-left, 0) :][:height, :width]

    enemies = [enemy for enemy in room.enemies if is_retained(enemy.cell)]
    links = [link for link in room.links if is_retained(link.cell)]
    return room.replace(
        tiles=pad_grid(room.terrain),
        scenery=pad_grid(room.scenery),
        skins=pad_grid(room.skins),
        enemies=[enemy._replace(cell=translate_cell(enemy.cell)) for enemy in enemies],
        links=[link._replace(cell=translate_cell(link.cell)) for link in links],
        tracks=[
            Track(
                translate_cell(cell), tuple(map(translate_cell, filter(is_retained, stops))), speed
            )
            for cell, stops, speed in room.tracks
            if is_retained(cell)
        ],
    )


def _compute_tile_changes(room: Room, mask: Mask, tile: Tile, skin: int) -> dict[str, Any]:
    """Return the `Room.replace` arguments that write `tile` and `skin` where `mask` is true.

    An enemy that overwrites an enemy inherits its speed, and an exit that overwrites an exit
    inherits its link.
    """
    enemies = [
        enemy._replace(tile=tile) if mask[enemy.cell[::-1]] else enemy
        for enemy in room.enemies
        if tile in ENEMY_TILES or not mask[enemy.cell[::-1]]
    ]
    is_exit_tile = KINDS[tile].flags & EXIT_FLAGS
    return {
        "tiles": np.where(mask, tile, room.terrain),
        "skins": np.where(mask, skin, room.skins),
        "enemies": enemies,
        "links": [link for link in room.links if is_exit_tile or not mask[link.cell[::-1]]],
    }
