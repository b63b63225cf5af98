"""The `segmentation` observation: the `pixels` renderer with an atlas of ids instead of colors."""

import numpy as np

from platformer_env.render import cells
from platformer_env.render.atlas import Atlas
from platformer_env.render.layout import RGB_CHANNEL_COUNT, TILE_INDEX_COUNT, RenderConfig
from platformer_env.render.palette import Pixels
from platformer_env.render.pixels import PixelRenderer
from platformer_env.world.tiles import Tile

PLAYER_SEGMENT_ID = 255  # every other id is a `Tile` value


def _build_id_table() -> list[int]:
    """Return the `Tile` value that each tile index depicts, which is EMPTY for scenery."""
    ids = np.full(TILE_INDEX_COUNT, Tile.EMPTY.value)
    ids[cells.SKIN_OFFSET : cells.OVERFLOW_TILE_OFFSET] = Tile.SOLID
    ids[cells.BORDER_INDEX] = Tile.SOLID
    ids[[cells.DOOR_TOP_INDEX, cells.DOOR_BOTTOM_INDEX]] = Tile.DOOR
    ids[list(cells.INDEX_BY_TILE.values())] = list(cells.INDEX_BY_TILE)
    for tile_index, first_variant in cells.FIRST_VARIANT_BY_INDEX.items():
        ids[first_variant : first_variant + cells.AUTOTILE_VARIANT_COUNT] = ids[tile_index]
    return ids.tolist()


def _fill_with_id(image: Pixels, segment_id: int) -> Pixels:
    """Return a copy of the RGBA `image` with the same alpha, and `segment_id` as its color."""
    filled = image.copy()
    filled[..., :RGB_CHANNEL_COUNT] = segment_id
    return filled


class _SegmentationAtlas(Atlas):
    """An atlas whose images contain segment ids instead of colors.

    Colors are replaced after scaling, so that silhouettes match `pixels` and no ids are blended.
    """

    def make_render_config(self, width: int, height: int, **overrides: int) -> RenderConfig:
        config = super().make_render_config(width, height, **overrides)
        return config._replace(channel_count=1, uses_palettes=0)

    def build_cell_images(self, theme: str) -> list[Pixels]:
        images = list(map(_fill_with_id, super().build_cell_images(theme), _build_id_table()))
        images[0][..., RGB_CHANNEL_COUNT] = 255  # opaque, or the sky color would replace the id
        return images

    def build_player_frames(self) -> list[Pixels]:
        return [_fill_with_id(frame, PLAYER_SEGMENT_ID) for frame in super().build_player_frames()]

    def build_entity_frames(self, tile: Tile) -> list[Pixels]:
        return [_fill_with_id(frame, tile) for frame in super().build_entity_frames(tile)]


class SegmentationRenderer(PixelRenderer):
    """A `PixelRenderer` whose frames have one channel of ids. `looks` must be "plain"."""

    _atlas_type = _SegmentationAtlas
