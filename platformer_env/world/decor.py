"""Identifiers of visual properties, none of which affects a trajectory."""

from enum import IntEnum

MAX_DECOR_ID = 50
THEMES = ("sky", "cave", "hills")
CAMERA_MODES = ("scroll", "page")


class Scenery(IntEnum):
    """The background sprite of a cell. Unnamed ids are reserved for custom sprite sheets."""

    NONE = 0
    CLOUD = 1
    BACK_WALL = 2
    BUSH = 3
    FLOWERS = 4
    TRUNK = 5
    LEAVES = 6
    TORCH = 7
    PAVING = 8


class Skin(IntEnum):
    """The sprite of a solid cell. Unnamed ids are reserved for custom sprite sheets."""

    GROUND = 0  # the theme's default, with a surface variant below an empty cell
    BLOCK = 1
    BRICK = 2
    CRATE = 3
    POST = 4
