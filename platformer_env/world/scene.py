"""The per-frame data that the simulation passes to the renderer."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from platformer_env.world.level import Level
from platformer_env.world.physics import Physics
from platformer_env.world.room import Room
from platformer_env.world.tiles import TILE_UNITS

# The maximum side length of a `pixels` observation's window, which is centered on the body.
PIXELS_VIEW_CELLS = 16


class FrameField(IntEnum):
    """The column indices of a frame's int32 record. Lengths have `TILE_UNITS` per tile."""

    TILE_INDICES_OFFSET = 0  # the byte offset of the room's tile indices in the renderer's input
    WIDTH = 1  # the room's width, in cells
    HEIGHT = 2
    THEME = 3  # an index into `decor.THEMES`, or the tile palette if visuals are randomized
    X = 4  # the body's horizontal center
    Y = 5  # the body's bottom edge
    VX = 6
    VY = 7
    FACING = 8  # -1 or 1: the direction of the last horizontal movement
    GROUNDED = 9
    TICK = 10
    SPRITE_COUNT = 11  # the number of valid sprite rows
    CLIMBING = 12
    PLAYER_PALETTE = 13  # only if visuals are randomized
    ENEMY_PALETTE = 14


TILE_PALETTE_COUNT, SPRITE_PALETTE_COUNT = 64, 8  # per visual randomization split
PALETTE_FIELDS = FrameField.THEME, FrameField.PLAYER_PALETTE, FrameField.ENEMY_PALETTE


def compute_palette_indices(visual_seed: Any) -> tuple[Any, Any, Any]:
    """Return the values of `PALETTE_FIELDS` for `visual_seed`, an int or a `Varying`."""
    return (
        visual_seed % TILE_PALETTE_COUNT,
        visual_seed // TILE_PALETTE_COUNT % SPRITE_PALETTE_COUNT,
        visual_seed // (TILE_PALETTE_COUNT * SPRITE_PALETTE_COUNT) % SPRITE_PALETTE_COUNT,
    )


class SpriteAttribute(IntEnum):
    """The column indices of the int32 record of an entity that has not been removed."""

    TILE = 0  # a `Tile`; for an enemy, the variant for its current direction
    X = 1  # the horizontal center
    Y = 2  # the bottom edge


def get_held_key_position(color_index: int, body_x: Any, body_top: Any) -> tuple[Any, Any]:
    """Return the fixed-point position of a held key's sprite, in a row above the body."""
    return body_x + (color_index - 1) * TILE_UNITS * 3 // 4, body_top


class Scene(NamedTuple):
    """One env's render state, with all sprites of its room, for frames of any size."""

    level: Level
    room: Room
    physics: Physics
    frame_fields: NDArray[np.int32]  # [FrameField]; TILE_INDICES_OFFSET is unused
    sprites: NDArray[np.int32]  # [sprite, SpriteAttribute]
    coin_count: int = 0
    stomp_count: int = 0
