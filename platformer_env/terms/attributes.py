"""The public state attributes, as functions of the engine's fixed-point fields.

The functions use only operators, so they accept traced values, numpy arrays and torch tensors.
"""

from collections.abc import Callable
from typing import Any

from platformer_env.world.tiles import TILE_BITS, TILE_UNITS

FieldReader = Callable[[str], Any]
DISTANCE_BITS = 10  # the fractional bits of a distance in tiles


def count_key_colors(mask: Any) -> Any:
    """Return the number of set bits in the 3-bit `mask`."""
    return mask - (mask >> 1) - (mask >> 2)


def _read_length(name: str) -> Callable[[FieldReader], Any]:
    return lambda read_field: read_field(name) * (1 / TILE_UNITS)


def _read_flag(name: str) -> Callable[[FieldReader], Any]:
    return lambda read_field: read_field(name) != 0


def _read_integer(name: str) -> Callable[[FieldReader], Any]:
    return lambda read_field: read_field(name)


def _read_route_distance(read_field: FieldReader) -> Any:
    """Return the distance to the winning exit in tiles, or -1 until a route is found."""
    distance = read_field("distance")
    return (distance * (distance >= 0) - (distance < 0) * 2**DISTANCE_BITS) * 2.0**-DISTANCE_BITS


STATE_ATTRIBUTES: dict[str, Callable[[FieldReader], Any]] = {
    "x": _read_length("x"),
    "y": _read_length("y"),
    "vx": _read_length("vx"),
    "vy": _read_length("vy"),
    "column": lambda read_field: read_field("x") >> TILE_BITS,
    "row": lambda read_field: read_field("y") - 1 >> TILE_BITS,
    "grounded": _read_flag("grounded"),
    "climbing": _read_flag("climbing"),
    "can_jump": _read_flag("can_jump"),
    "facing": _read_integer("facing"),
    "tick": _read_integer("tick"),
    "time_limit": _read_integer("time_limit"),
    "cause": _read_integer("cause"),
    "level": _read_integer("level_number"),
    "room": _read_integer("room"),
    "room_width": _read_integer("width"),
    "room_height": _read_integer("height"),
    "coins": _read_integer("coins"),
    "stomps": _read_integer("stomp_count"),
    "keys": lambda read_field: count_key_colors(read_field("keys")),
    "route_distance": _read_route_distance,
}
