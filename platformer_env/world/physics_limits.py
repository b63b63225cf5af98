"""The valid values of each `Physics` parameter."""

from collections.abc import Mapping
from typing import Any

from platformer_env.helpers.validation import validate_choice, validate_float, validate_int
from platformer_env.world.shapes import SHAPE_NAMES
from platformer_env.world.tiles import TILE_UNITS

_RESOLUTION = 1 / TILE_UNITS
# The minimum and maximum in tiles, chosen so that no move skips a cell, an enemy or a coin.
_LIMITS_IN_TILES = {
    "body_width": (0.5, 2),
    "body_height": (0.5, 3),
    "acceleration": (_RESOLUTION, 1),
    "walk_speed": (_RESOLUTION, 0.5),
    "run_speed": (_RESOLUTION, 0.5),
    "jump_speed": (0, 1),
    "gravity": (_RESOLUTION, 1),
    "max_fall_speed": (_RESOLUTION, 1),
    "bounce_speed": (0, 1),
    "enemy_speed": (0, 0.5),
    "enemy_size": (0.5, 2),
}
RATIO_LIMITS = {"slide": (0, 1), "air_speed_ratio": (0, 1), "release_gravity_ratio": (1, 7)}
_INTEGER_MAXIMA = {"air_jumps": 8, "coyote_ticks": 60, "jump_buffer_ticks": 60}
_BOOLEAN_PARAMETERS = (
    "top_down",
    "open_sky",
    "stomping",
    "enemies_turn_at_ledges",
    "up_jumps",
    "wall_jumps",
    "drop_through",
)
_CHOICES = {
    "jump_rearm": ("on_ground", "on_release", "always"),
    "body_shape": SHAPE_NAMES,
    "enemy_shape": SHAPE_NAMES,
    "exit_shape": SHAPE_NAMES,
    **dict.fromkeys(_BOOLEAN_PARAMETERS, (False, True)),
}


def validate_physics_parameters(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Return `parameters` converted to built-in types.

    Raises:
        ValueError: If a parameter has the wrong type or is out of range.
    """
    tile_size = validate_int("tile_size", parameters["tile_size"], 4, 128)
    values: dict[str, Any] = {"tile_size": tile_size}
    for name, (minimum, maximum) in _LIMITS_IN_TILES.items():
        values[name] = validate_float(
            name, parameters[name], minimum * tile_size, maximum * tile_size
        )
    for name, (minimum, maximum) in RATIO_LIMITS.items():
        values[name] = validate_float(name, parameters[name], minimum, maximum)
    for name, maximum in _INTEGER_MAXIMA.items():
        values[name] = validate_int(name, parameters[name], 0, maximum)
    for name, choices in _CHOICES.items():
        values[name] = validate_choice(name, parameters[name], choices)
    return values
