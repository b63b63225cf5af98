"""Visual randomization for `pixels`: recolored tiles, and palette swaps for player and enemies.

The hues of the "train" and "test" splits are interleaved, so the splits share no palette. Hazards,
exits and the player keep distinct saturated colors, and tiles have desaturated colors.
"""

import colorsys
import hashlib

import numpy as np

from platformer_env.render import cells
from platformer_env.render.layout import RGB_CHANNEL_COUNT, TILE_INDEX_COUNT
from platformer_env.render.palette import Pixels, get_color
from platformer_env.world.scene import SPRITE_PALETTE_COUNT, TILE_PALETTE_COUNT
from platformer_env.world.tiles import KINDS, TileFlag

VISUAL_SPLITS = ("train", "test")
# Each texture is a 4×4 bitmask of the shaded pixels.
_TEXTURES = (0x0000, 0x0F00, 0x2222, 0x1248, 0x8421, 0xCC33, 0x0401, 0x0F22, 0xA0A0, 0x0660, 0x9669)
_PLAYER_HUE_RANGE = 185, 255  # in degrees
_ENEMY_HUE_RANGE = 275, 385
_LUMA_WEIGHTS = np.array([77, 150, 29])  # in units of 1/256


def _list_indices_with_variants(start: int, stop: int) -> list[int]:
    """Return the tile indices in `range(start, stop)`, followed by their autotile variants."""
    indices = list(range(start, stop))
    for tile_index, first_variant in cells.FIRST_VARIANT_BY_INDEX.items():
        if start <= tile_index < stop:
            indices += range(first_variant, first_variant + cells.AUTOTILE_VARIANT_COUNT)
    return indices


_SCENERY_INDICES = _list_indices_with_variants(1, cells.BORDER_INDEX)
_GROUND_INDICES = _list_indices_with_variants(cells.SKIN_OFFSET, cells.OVERFLOW_TILE_OFFSET) + [
    index for tile, index in cells.INDEX_BY_TILE.items() if KINDS[tile].flags & TileFlag.SLOPE
]


def build_tile_variants(images: list[Pixels], visual_split: str) -> list[Pixels]:
    """Return one recolored copy of `images` per tile palette of `visual_split`.

    Each copy is an array indexed by [tile index, row, column, RGBA channel].
    """
    size = len(images[0])
    base_tileset = np.zeros((TILE_INDEX_COUNT, size, size, RGB_CHANNEL_COUNT + 1), np.uint8)
    for cell, image in zip(base_tileset, images, strict=True):
        cell[:] = image if image.size else 0
    return [
        _recolor_tileset(base_tileset, 2 * palette_index + VISUAL_SPLITS.index(visual_split))
        for palette_index in range(TILE_PALETTE_COUNT)
    ]


def _recolor_tileset(base_tileset: Pixels, seed: int) -> Pixels:
    samples = [byte / 256 for byte in hashlib.shake_128(b"landscape %d" % seed).digest(8)]
    sky_hue = seed / (2 * TILE_PALETTE_COUNT)
    is_night = seed % 6 < 2
    sky_lightness = 0.1 + 0.1 * samples[0] if is_night else 0.76 + 0.16 * samples[0]
    sky_color = _convert_hls_to_rgb(sky_hue, sky_lightness, 0.15 + 0.35 * samples[1])
    ground_lightness = 0.32 + 0.1 * samples[3]
    if is_night:
        ground_lightness += 0.14
    ground_color = _convert_hls_to_rgb(
        0.06 + 0.34 * samples[2], ground_lightness, 0.05 + 0.33 * samples[4]
    )
    sky_texture, ground_texture = (
        _expand_texture(_TEXTURES[int(sample * len(_TEXTURES))], len(base_tileset[0]))
        for sample in samples[5:7]
    )
    luma = (base_tileset[..., :RGB_CHANNEL_COUNT] @ _LUMA_WEIGHTS >> 8)[..., None]
    sky_pixels = sky_color + sky_texture * (9 if is_night else -9)
    ground_gain = 128 + luma[_GROUND_INDICES] * 5 // 4 - 36 * ground_texture
    scenery_pixels = sky_color + (luma[_SCENERY_INDICES] - 170) // 5
    tileset = base_tileset.copy()
    tileset[0] = np.dstack([sky_pixels, np.full_like(sky_texture, 255)])
    rgb_channels = tileset[..., :RGB_CHANNEL_COUNT]
    rgb_channels[_GROUND_INDICES] = (ground_color * ground_gain >> 8).clip(0, 255)
    rgb_channels[_SCENERY_INDICES] = scenery_pixels.clip(0, 255)
    return tileset


def recolor_sprite(image: Pixels, visual_split: str, palette_index: int, is_player: bool) -> Pixels:
    """Return a copy of `image` in sprite palette `palette_index` of `visual_split`.

    Shifts the hue of the blue pixels if `is_player`, and otherwise of the magenta pixels. Other
    colors, including red, are unchanged.
    """
    min_hue, max_hue = _PLAYER_HUE_RANGE if is_player else _ENEMY_HUE_RANGE
    hue_index = 2 * palette_index + VISUAL_SPLITS.index(visual_split)
    hue = (min_hue + (max_hue - min_hue) * hue_index / (2 * SPRITE_PALETTE_COUNT - 1)) / 360
    output = image.copy()
    for color_code in "nNc" if is_player else "pPq":
        color = get_color(color_code)
        _, lightness, _ = colorsys.rgb_to_hls(*(channel / 255 for channel in color))
        lightness += 0.05 * (palette_index % 3 - 1)
        mask = (image[..., :RGB_CHANNEL_COUNT] == color).all(axis=-1)
        output[mask, :RGB_CHANNEL_COUNT] = _convert_hls_to_rgb(hue, lightness, 0.9)
    return output


def _convert_hls_to_rgb(hue: float, lightness: float, saturation: float) -> np.ndarray:
    channels = colorsys.hls_to_rgb(hue % 1, lightness, saturation)
    return np.array([round(255 * channel) for channel in channels])


def _expand_texture(bitmask: int, size: int) -> np.ndarray:
    """Return the 4×4 `bitmask` scaled to a `[size, size, 1]` array of zeros and ones."""
    texel_indices = np.arange(size) * 4 // size
    return (bitmask >> 4 * texel_indices[:, None] + texel_indices & 1)[..., None]
