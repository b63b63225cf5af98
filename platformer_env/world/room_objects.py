"""The enemies, links and tracks of a room, and the normalization of their fields."""

from typing import Any, NamedTuple

import numpy as np

from platformer_env.helpers.errors import LevelError
from platformer_env.helpers.validation import is_integer, is_pair, is_sequence, to_builtin
from platformer_env.world.tiles import KINDS, Tile, TileFlag

Cell = tuple[int, int]  # column and row, from the top left


class Enemy(NamedTuple):
    """The initial placement of an enemy in a room.

    Attributes:
        cell: The (column, row) of the cell that contains its feet.
        tile: Its type and initial direction, such as `Tile.FLYER_RIGHT`.
        speed: Its speed in pixels per tick, at most half a tile. None selects the type's default
            multiple of `Physics.enemy_speed`.
    """

    cell: Cell
    tile: Tile = Tile.ENEMY_LEFT
    speed: float | None = None


class Link(NamedTuple):
    """The destination of an exit, door or passage. An exit without a link wins the episode.

    Attributes:
        cell: The (column, row) of the exit.
        room: The index of the destination in `Level.rooms`.
        arrival: The (column, row) in the destination at which the player's feet are placed.
    """

    cell: Cell
    room: int
    arrival: Cell


class Track(NamedTuple):
    """The path of a lift, saw or flyer.

    The entity visits the stops in order, and then returns through them in reverse order. If the
    last stop is `cell`, the path is a closed loop instead. With no stops, the entity is stationary.

    Attributes:
        cell: The (column, row) of the entity, or of any cell of a lift.
        stops: The (column, row) of each stop, at most 256.
        speed: The speed in pixels per tick, at most half a tile. None keeps the entity's speed.
    """

    cell: Cell
    stops: tuple[Cell, ...]
    speed: float | None = None


def supports_track(tile: Tile) -> bool:
    """Return whether `tile` is a lift, saw or flyer, which can follow a `Track`."""
    path_flags = TileFlag.ON_TRACK | TileFlag.FALLING | TileFlag.PROJECTILE
    return KINDS[tile].flags & path_flags == TileFlag.ON_TRACK


def validate_cell(value: Any, label: str) -> Cell:
    """Return `value` as a pair of built-in ints, or raise a `LevelError` that names `label`."""
    if not is_pair(value) or not all(map(is_integer, value)):
        raise LevelError(f"{label} needs a cell (column, row), not {value!r}")
    return int(value[0]), int(value[1])


def normalize_enemy(enemy: Enemy) -> Enemy:
    cell, tile, speed = enemy
    return Enemy(validate_cell(cell, "an enemy"), to_builtin(tile), to_builtin(speed))


def normalize_link(link: Link) -> Link:
    cell, room_index, arrival = link
    cell = validate_cell(cell, "a link")
    return Link(cell, to_builtin(room_index), validate_cell(arrival, "a link"))


def normalize_track(track: Track) -> Track:
    cell, stops, speed = Track(*track)
    if not (is_sequence(stops) or isinstance(stops, np.ndarray)):
        raise LevelError(f"the track at {cell} needs a list of stops")
    cell = validate_cell(cell, "a track")
    return Track(cell, tuple(validate_cell(stop, "a stop") for stop in stops), to_builtin(speed))


def is_valid_speed(speed: float | None) -> bool:
    return speed is None or 0 <= speed < np.inf
