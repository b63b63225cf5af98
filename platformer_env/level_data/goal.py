"""Selection of each room's goal: the exit whose position observations report."""

import numpy as np

from platformer_env.world.level import Level
from platformer_env.world.tiles import EXIT_FLAGS, FLAGS_BY_TILE, TILE_UNITS

NO_GOAL = (-1, -1)
_IS_EXIT = bytes((FLAGS_BY_TILE & EXIT_FLAGS.value != 0).tolist()).ljust(256, b"\0")


def find_goal_position(level: Level, room_index: int) -> tuple[int, int]:
    """Return the fixed-point center of the goal cell of room `room_index`, or `NO_GOAL`.

    The goal is the room's only exit, or else the winning exit nearest to its entrance. Among
    several exits, a linked exit is never selected, because that would reveal the route.
    """
    room = level.rooms[room_index]
    is_exit = bytearray(room.terrain.tobytes().translate(_IS_EXIT))
    if is_exit.count(True) > 1:
        for (column, row), *_ in room.links:
            is_exit[row * room.width + column] = False
    if (goal_index := is_exit.find(True)) < 0:
        return NO_GOAL
    if is_exit.count(True) > 1:
        links = (link for source_room in level.rooms for link in source_room.links)
        arrivals = (link.arrival for link in links if link.room == room_index)
        x, y = next(arrivals, level.start) if room_index else level.start
        indices = np.flatnonzero(is_exit)
        squared_distances = (indices % room.width - x) ** 2 + (indices // room.width - y) ** 2
        goal_index = int(indices[np.argmin(squared_distances)])
    row, column = divmod(goal_index, room.width)
    return column * TILE_UNITS + TILE_UNITS // 2, row * TILE_UNITS + TILE_UNITS // 2
