"""Pure edit operations on rooms, links and tracks, which raise `LevelError` for invalid edits."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from platformer_env.helpers.errors import LevelError
from platformer_env.world.level import Level
from platformer_env.world.room import Room
from platformer_env.world.room_objects import Cell, Link, Track
from platformer_env.world.tiles import EXIT_FLAGS, KINDS, Tile

DEFAULT_ROOM_WIDTH, DEFAULT_ROOM_HEIGHT = 24, 16


class RoomCell(NamedTuple):
    """A cell of the room `Level.rooms[room_index]`."""

    room_index: int
    cell: Cell


def make_empty_room() -> Room:
    """Return a room of the default size whose bottom two rows are solid."""
    tiles = np.zeros((DEFAULT_ROOM_HEIGHT, DEFAULT_ROOM_WIDTH), np.uint8)
    tiles[-2:] = Tile.SOLID
    return Room(tiles)


def add_room(level: Level) -> Level:
    return level.replace(rooms=[*level.rooms, make_empty_room()])


def remove_room(level: Level, room_index: int) -> Level:
    """Return `level` without room `room_index` and the exits that link to it.

    Those exits are removed because entering an unlinked exit ends the episode with success.
    """
    if room_index == 0:
        raise LevelError("the first room has the start")
    rooms = []
    for room in (*level.rooms[:room_index], *level.rooms[room_index + 1 :]):
        tiles = room.terrain.copy()
        for link in room.links:
            if link.room == room_index:
                tiles[link.cell[::-1]] = Tile.EMPTY
        links = [link for link in room.links if link.room != room_index]
        rooms.append(room.replace(tiles=tiles, enemies=room.enemies, links=links))
    rooms = transform_links(
        rooms, lambda link: link._replace(room=link.room - 1) if link.room > room_index else link
    )
    return level.replace(rooms=rooms)


def is_exit(room: Room, cell: Cell) -> bool:
    return bool(KINDS[room[cell]].flags & EXIT_FLAGS)


def set_link(level: Level, door: RoomCell, arrival: RoomCell | None) -> Level:
    """Return `level` with `door` linked to `arrival`, and the reverse if that is an unlinked door.

    If `arrival` is None, removes the link, so that entering `door` ends the episode with success.
    """
    links = [link for link in level.rooms[door.room_index].links if link.cell != door.cell]
    if arrival:
        links.append(Link(door.cell, arrival.room_index, arrival.cell))
    level = update_room(level, door.room_index, links=links)
    if arrival and _is_unlinked_door(level.rooms[arrival.room_index], arrival.cell):
        return set_link(level, arrival, door)
    return level


def _is_unlinked_door(room: Room, cell: Cell) -> bool:
    return room[cell] is Tile.DOOR and all(link.cell != cell for link in room.links)


def find_track(room: Room, cell: Cell) -> Track | None:
    """Return the track of the lift, saw or flyer that occupies `cell`, or None."""
    track_starts = room.find_track_starts()
    start_cell = track_starts.get(cell)
    return next((track for track in room.tracks if track_starts[track.cell] == start_cell), None)


def set_motion_path(level: Level, room_index: int, cell: Cell, stops: Sequence[Cell]) -> Level:
    """Return `level` with `stops` as the track of the entity at `cell` in room `room_index`.

    If `stops` is empty, the entity has its default motion.
    """
    room = level.rooms[room_index]
    previous_track = find_track(room, cell)
    tracks = [track for track in room.tracks if track != previous_track]
    if stops:
        tracks.append(Track(cell, tuple(stops), previous_track.speed if previous_track else None))
    return update_room(level, room_index, tracks=tracks)


def get_incoming_links(level: Level, room_index: int) -> list[Link]:
    return [link for room in level.rooms for link in room.links if link.room == room_index]


def update_room(level: Level, room_index: int, **changes: object) -> Level:
    """Return `level` with `Room.replace(**changes)` applied to room `room_index`."""
    rooms = list(level.rooms)
    rooms[room_index] = rooms[room_index].replace(**changes)
    return level.replace(rooms=rooms)


def transform_links(rooms: Sequence[Room], transform: Callable[[Link], Link]) -> list[Room]:
    """Return `rooms` with `transform` applied to every link."""
    return [
        room.replace(links=[*map(transform, room.links)]) if room.links else room for room in rooms
    ]
