"""The atlas layout and render configuration that the CPU and GPU kernels share."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from platformer_env.compiler.blit import CHUNK_BYTES
from platformer_env.compiler.jit import jit_polymorphic
from platformer_env.world.tiles import Tile

Int32Array = NDArray[np.int32]

RGB_CHANNEL_COUNT = 3
CACHE_LINE_BYTES = 64
TILE_INDEX_COUNT = 256  # a tile index is one byte
ANIMATION_FRAME_COUNT = 4  # the length of every animation cycle
TICKS_PER_FRAME = 6


class Pose(IntEnum):
    """The frame indices of a player sprite."""

    WALK = 0  # the first frame of the walk cycle
    IDLE = 4
    JUMP = 5
    FALL = 6


POSE_COUNT = Pose.FALL.value + 1
# The sprite table holds the player's poses facing left, then facing right; an animation cycle per
# `Tile`; and, if there are two tile layers, one sprite per theme and tile index.
ENTITY_SPRITE_OFFSET = 2 * POSE_COUNT
TILE_SPRITE_OFFSET = ENTITY_SPRITE_OFFSET + len(Tile) * ANIMATION_FRAME_COUNT


class SpriteField(IntEnum):
    """The column indices of a sprite table entry."""

    BYTE_OFFSET = 0  # the offset of the sprite in `AtlasBuffers.sprite_pixels`
    WIDTH = 1
    HEIGHT = 2


class RenderConfig(NamedTuple):
    """The parameters of the render kernels. Lengths are in pixels, and flags are 0 or 1."""

    cell_size: int
    width: int
    height: int
    margin: int  # the canvas padding for cells and sprites that extend past the frame
    stride: int  # bytes per canvas row
    top_down: int
    layer_count: int
    shows_player: int = 1
    follows_player: int = 1  # center on the body instead of using `left` and `top`
    left: int = 0
    top: int = 0
    channel_count: int = RGB_CHANNEL_COUNT  # 3 outputs RGB, and 1 only the first channel
    uses_palettes: int = 1  # 0 ignores each frame's theme and sprite palettes


@jit_polymorphic
def compute_row_bytes(width: Any) -> Any:
    """Return the size of `width` RGB pixels in bytes, rounded up to a multiple of `CHUNK_BYTES`."""
    return (width * RGB_CHANNEL_COUNT + CHUNK_BYTES - 1) // CHUNK_BYTES * CHUNK_BYTES
