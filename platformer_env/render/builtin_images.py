"""The built-in RGBA images for every tile index and sprite."""

import functools

import numpy as np
from PIL import ImageColor

from platformer_env.render import cells
from platformer_env.render.art import player
from platformer_env.render.art.scenery import BACKGROUND_ART, FLOOR_ART, SCENERY_ART
from platformer_env.render.art.solids import BORDER_ART, PIT_ART, SKIN_ART
from platformer_env.render.art.tiles import CUBE_ART, TILE_ART
from platformer_env.render.cells import SCENERY_OFFSET, SKIN_OFFSET
from platformer_env.render.palette import PixelArt, Pixels, rasterize_art, resize_image
from platformer_env.world.decor import MAX_DECOR_ID, Scenery, Skin
from platformer_env.world.tiles import ENTITY_FLAGS, KINDS, Tile, has_heading, is_facing_right

ART_SIZE = 16  # the side length of a cell in the built-in art, in pixels
# The tiles that have sprites. A left-facing tile mirrors the sprite of its right-facing variant.
ENTITY_TILES = tuple(
    tile
    for tile in Tile
    if KINDS[tile].flags & ENTITY_FLAGS and (not has_heading(tile) or is_facing_right(tile))
)
_CHARACTER_ART = {
    "tall": player.TALL_PLAYER_ART,
    "short": player.SHORT_PLAYER_ART,
    "round": player.ROUND_PLAYER_ART,
    "cube": CUBE_ART,
}
SPRITE_NAMES = (*_CHARACTER_ART, *(tile.name for tile in ENTITY_TILES))


def _rasterize_frames(art: PixelArt, theme: str, is_low_resolution: bool) -> list[Pixels]:
    if is_low_resolution and art.low_resolution:
        return rasterize_art(art.low_resolution, theme)
    return rasterize_art(art.high_resolution, theme)


def _rasterize_tile(tile: Tile, theme: str, is_low_resolution: bool) -> list[Pixels]:
    if has_heading(tile) and not is_facing_right(tile):
        frames = _rasterize_tile(Tile(tile + 1), theme, is_low_resolution)
        return [frame[:, ::-1] for frame in frames]
    if tile in TILE_ART:
        return _rasterize_frames(TILE_ART[tile], theme, is_low_resolution)
    return [np.array([[ImageColor.getcolor(KINDS[tile].color, "RGBA")]], np.uint8)]


def get_sprite_frames(sprite_name: str, is_low_resolution: bool) -> list[Pixels]:
    """Return the unscaled animation frames of `sprite_name`, a member of `SPRITE_NAMES`."""
    if sprite_name in _CHARACTER_ART:
        return _rasterize_frames(_CHARACTER_ART[sprite_name], "sky", is_low_resolution)
    return _rasterize_tile(Tile[sprite_name], "sky", is_low_resolution)


@functools.lru_cache(maxsize=8)
def get_cell_images(theme: str, is_low_resolution: bool) -> dict[int, Pixels]:
    """Return the unscaled image for each tile index in use, in the palette of `theme`."""
    art_by_index = {
        **{SCENERY_OFFSET + scenery_id: art for scenery_id, art in SCENERY_ART.items()},
        **{SKIN_OFFSET + skin_id: art for skin_id, art in SKIN_ART.items()},
        0: FLOOR_ART if theme == "floor" else BACKGROUND_ART,
        cells.BORDER_INDEX: BORDER_ART,
        cells.PIT_INDEX: PIT_ART,
    }
    frames_by_index = {
        tile_index: _rasterize_frames(art, theme, is_low_resolution)
        for tile_index, art in art_by_index.items()
    }
    for tile, tile_index in cells.INDEX_BY_TILE.items():
        frames_by_index[tile_index] = _rasterize_tile(tile, theme, is_low_resolution)
    images = {tile_index: frames[0] for tile_index, frames in frames_by_index.items()}
    for decor_id in range(MAX_DECOR_ID + 1):
        images.setdefault(SCENERY_OFFSET + decor_id, images[SCENERY_OFFSET + Scenery.BACK_WALL])
        images.setdefault(SKIN_OFFSET + decor_id, images[SKIN_OFFSET + Skin.BLOCK])
    return add_derived_images(images, frames_by_index)


def add_wall_torch(images: dict[int, Pixels]) -> dict[int, Pixels]:
    """Return `images` plus `WALL_TORCH_INDEX`, the torch composited over the back wall."""
    torch = images[SCENERY_OFFSET + Scenery.TORCH]
    wall = resize_image(images[SCENERY_OFFSET + Scenery.BACK_WALL], len(torch), len(torch))
    return images | {cells.WALL_TORCH_INDEX: np.where(torch[..., 3:], torch, wall)}


def add_derived_images(
    images: dict[int, Pixels], frames_by_index: dict[int, list[Pixels]]
) -> dict[int, Pixels]:
    """Return `images` plus missing autotile variants and door halves from `frames_by_index`."""
    derived_images = {
        first_variant + neighbor_mask: _build_autotile_variant(
            frames_by_index[tile_index], neighbor_mask
        )
        for tile_index, first_variant in cells.FIRST_VARIANT_BY_INDEX.items()
        if tile_index in frames_by_index
        for neighbor_mask in range(cells.AUTOTILE_VARIANT_COUNT)
    }
    if door_frames := frames_by_index.get(cells.TILE_OFFSET + Tile.DOOR):
        door = door_frames[0]
        repeat_counts = np.ones(len(door), int)
        repeat_counts[len(door) // 2] += len(door)
        top_half, bottom_half = np.split(door.repeat(repeat_counts, axis=0), 2)
        derived_images[cells.DOOR_TOP_INDEX] = top_half
        derived_images[cells.DOOR_BOTTOM_INDEX] = bottom_half
    return derived_images | images


def _build_autotile_variant(frames: list[Pixels], neighbor_mask: int) -> Pixels:
    """Return the autotile variant for `neighbor_mask`, composed of quadrants of `frames`.

    The bits of a quadrant's horizontal and vertical neighbors select its source frame.
    """
    variant = frames[0].copy()
    midpoint = len(variant) // 2
    first_half, second_half = np.s_[:midpoint], np.s_[midpoint:]
    for horizontal_bit, columns in ((cells.LEFT, first_half), (cells.RIGHT, second_half)):
        for vertical_bit, rows in ((cells.UP, first_half), (cells.DOWN, second_half)):
            frame_index = 1 if neighbor_mask & horizontal_bit else 0
            if neighbor_mask & vertical_bit:
                frame_index += 2
            variant[rows, columns] = frames[frame_index % len(frames)][rows, columns]
    return variant
