"""The batched renderer for the `pixels` observation."""

import numpy as np

from platformer_env.helpers.validation import validate_int
from platformer_env.render.atlas import Atlas, get_cached_atlas
from platformer_env.render.layout import Int32Array
from platformer_env.render.palette import Pixels
from platformer_env.render.sheets import Sheets
from platformer_env.world.physics import Physics
from platformer_env.world.scene import PIXELS_VIEW_CELLS, FrameField, SpriteAttribute

MIN_FRAME_SIZE, MAX_FRAME_SIZE = 16, 512
_FIELD_COUNT = len(FrameField)
_ATTRIBUTE_COUNT = len(SpriteAttribute)
_ARGUMENT_DTYPES = tuple(map(np.dtype, (np.uint8, np.int32, np.int32, np.uint8)))


class PixelRenderer:
    """A thread-safe renderer for batches of frames, each centered on its env's body.

    Args:
        physics: Determines the sizes and shapes of the player and enemy sprites.
        size: The frame's (height, width) in pixels, each from 16 to 512.
        sheets: Custom art, or None for the built-in art.
        looks: "plain", or the visual randomization split, "train" or "test".

    Attributes:
        shape: The shape of one frame, (height, width, 3).
        cell_size: The side length of a cell, in pixels.

    Raises:
        ValueError: If `size` is out of range, or `sheets` is neither a `Sheets` nor None.
    """

    _atlas_type = Atlas

    def __init__(
        self,
        physics: Physics,
        size: tuple[int, int] = (64, 64),
        sheets: Sheets | None = None,
        looks: str = "plain",
    ) -> None:
        height, width = (
            validate_int("size", length, MIN_FRAME_SIZE, MAX_FRAME_SIZE) for length in size
        )
        self.cell_size = -(-max(height, width) // PIXELS_VIEW_CELLS)
        self._atlas = get_cached_atlas(physics, self.cell_size, 1, sheets, looks, self._atlas_type)
        self.render_config = self._atlas.make_render_config(width, height)
        self.shape = height, width, self.render_config.channel_count
        self.atlas_buffers = self._atlas.buffers

    def draw(
        self, tile_indices: Pixels, frame_fields: Int32Array, sprites: Int32Array, out: Pixels
    ) -> None:
        """Render `frame_fields[i]` and `sprites[i]` into `out[i]`, with the GIL released.

        Args:
            tile_indices: `uint8[:]`, the rooms' `render.looks` arrays, flattened and joined.
            frame_fields: `int32[N, len(FrameField)]`, the parameters of each frame.
            sprites: `int32[N, :, 3]`, each entity's tile and fixed-point x and y.
            out: `uint8[N, height, width, 3]`, the writable output array.

        Raises:
            ValueError: If an array has the wrong dtype or shape or is not C-contiguous, or if a
                row of `frame_fields` has an out-of-range room, theme or palette.
        """
        frame_count = len(out)
        if not (
            (tile_indices.dtype, frame_fields.dtype, sprites.dtype, out.dtype) == _ARGUMENT_DTYPES
            and tile_indices.ndim == 1
            and frame_fields.shape == (frame_count, _FIELD_COUNT)
            and sprites.ndim == 3
            and sprites.shape[::2] == (frame_count, _ATTRIBUTE_COUNT)
            and out.shape[1:] == self.shape
            and tile_indices.flags.c_contiguous
            and frame_fields.flags.c_contiguous
            and sprites.flags.c_contiguous
            and out.flags.carray
        ):
            raise ValueError(
                "draw requires C-contiguous arrays: tile_indices uint8[:], frame_fields "
                f"int32[N, {_FIELD_COUNT}], sprites int32[N, :, {_ATTRIBUTE_COUNT}] and a "
                f"writable out uint8[N, {str(self.shape)[1:-1]}]"
            )
        self._atlas.draw_frames(self.render_config, tile_indices, frame_fields, sprites, out)
