"""The texture atlas: all cell and sprite images at one scale, packed for the render kernels."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from platformer_env.compiler.blit import CHUNK_BYTES
from platformer_env.compiler.kernel import allocate_aligned
from platformer_env.render import layout, randomization
from platformer_env.render.builtin_images import ENTITY_TILES
from platformer_env.render.kernel import draw_frames
from platformer_env.render.layout import (
    CACHE_LINE_BYTES,
    RGB_CHANNEL_COUNT,
    Int32Array,
    Pose,
    RenderConfig,
    SpriteField,
    compute_row_bytes,
)
from platformer_env.render.palette import Pixels, get_color, resize_image
from platformer_env.render.sheets import Sheets
from platformer_env.world.decor import THEMES
from platformer_env.world.physics import Physics
from platformer_env.world.scene import SPRITE_PALETTE_COUNT
from platformer_env.world.tiles import ENEMY_TILES, ENTITY_FLAGS, KINDS, Tile

_MIN_HIGH_RESOLUTION_CELL_SIZE = 8  # in pixels; smaller cells use `PixelArt.low_resolution`
_BUILTIN_SHEETS = Sheets()
_EMPTY_IMAGE = np.zeros((0, 0, 4), np.uint8)


class BodyGeometry(NamedTuple):
    """The `Physics` fields that affect rendering. Envs with equal values share an atlas."""

    tile_size: int
    body_width: float
    body_height: float
    body_shape: str
    enemy_size: float
    enemy_shape: str
    top_down: bool


class AtlasBuffers(NamedTuple):
    """The packed arrays that the render kernels read."""

    cell_pixels: Pixels  # opaque RGB rows, ordered by theme and then by tile index
    sprite_table: Int32Array  # [sprite, SpriteField]
    sprite_pixels: Pixels  # for each row of a sprite, its colors and then its transparency mask


class Atlas:
    """The packed images for cells of `cell_size` pixels and rooms with `layer_count` tile layers.

    A `visual_split` other than "plain" requires `layer_count == 1`.
    """

    def __init__(
        self,
        geometry: BodyGeometry,
        cell_size: int,
        layer_count: int,
        sheets: Sheets | None,
        visual_split: str,
    ) -> None:
        self._geometry = geometry
        self._cell_size = cell_size
        self._layer_count = layer_count
        self._sheets = sheets or _BUILTIN_SHEETS
        self._is_low_resolution = cell_size < _MIN_HIGH_RESOLUTION_CELL_SIZE
        themes = [get_palette_name(theme, geometry) for theme in THEMES]
        images_by_theme = {theme: self.build_cell_images(theme) for theme in themes}
        tilesets: list[Any] = [(images_by_theme[theme], theme) for theme in themes]
        if visual_split != "plain":
            variants = randomization.build_tile_variants(images_by_theme[themes[0]], visual_split)
            tilesets = [(variant, themes[0]) for variant in variants]
        packed_cells = np.hstack([_pack_cells(images, theme) for images, theme in tilesets])
        # Aligned, because a cell of the default size fills exactly one cache line.
        cell_pixels = allocate_aligned(packed_cells.shape, np.uint8)
        cell_pixels[:] = packed_cells
        sprite_images = self._build_sprite_images(visual_split)
        if layer_count > 1:
            for theme in themes:
                sprite_images += [_EMPTY_IMAGE, *images_by_theme[theme][1:]]
        self.buffers = AtlasBuffers(cell_pixels, *_pack_sprites(sprite_images))

    def make_render_config(self, width: int, height: int, **overrides: int) -> RenderConfig:
        """Return the config for frames of `width` by `height` pixels, with `overrides` applied."""
        sprite_sizes = self.buffers.sprite_table[:, [SpriteField.WIDTH, SpriteField.HEIGHT]]
        margin = max(2 * self._cell_size, int(sprite_sizes.max()))
        # Margins are never output, so a row's right margin is also the next row's left margin.
        row_bytes = (width + margin) * RGB_CHANNEL_COUNT + CHUNK_BYTES
        stride = math.ceil(row_bytes / CACHE_LINE_BYTES) * CACHE_LINE_BYTES
        top_down = int(self._geometry.top_down)
        return RenderConfig(
            self._cell_size, width, height, margin, stride, top_down, self._layer_count, **overrides
        )

    def draw_frames(
        self,
        config: RenderConfig,
        tile_indices: Pixels,
        frame_fields: Int32Array,
        sprites: Int32Array,
        out: Pixels,
    ) -> None:
        """Render one frame into `out` per row of `frame_fields`.

        The caller must validate the dtypes, shapes and C-contiguity of the arrays.
        """
        # Allocated per call, so that threads share no mutable state.
        canvas = np.empty((config.height + 3 * config.margin + 3) * config.stride, np.uint8)
        drawn_count = draw_frames(
            tuple(config), *self.buffers, tile_indices, frame_fields, sprites, canvas, out.ravel()
        )
        if drawn_count < len(frame_fields):
            raise ValueError(
                f"frame_fields[{drawn_count}] has an invalid theme or palette index, or a room "
                f"outside the {len(tile_indices)} bytes of tile_indices"
            )

    def build_cell_images(self, theme: str) -> list[Pixels]:
        """Return a scaled RGBA image per tile index; an unused index gets an empty image."""
        images = self._sheets.get_cell_images(theme, self._is_low_resolution)
        size = self._cell_size
        return [
            resize_image(images[tile_index], size, size) if tile_index in images else _EMPTY_IMAGE
            for tile_index in range(layout.TILE_INDEX_COUNT)
        ]

    def build_player_frames(self) -> list[Pixels]:
        """Return `POSE_COUNT` RGBA images facing left, then the same poses facing right."""
        geometry = self._geometry
        width, height = geometry.body_width, geometry.body_height
        if geometry.top_down or geometry.body_shape == "round":
            sprite_name = "round"
        else:
            sprite_name = "tall" if height > 1.6 * width else "short"
        frames = self._scale_to_hitbox(sprite_name, geometry.body_shape, width, height)
        idle_frame = frames[Pose.IDLE if len(frames) > Pose.IDLE else 0]
        poses = [
            *_build_animation_cycle(frames),
            *frames[layout.ANIMATION_FRAME_COUNT :],
            *[idle_frame] * layout.POSE_COUNT,
        ][: layout.POSE_COUNT]
        return [pose[:, ::-1] for pose in poses] + poses

    def build_entity_frames(self, tile: Tile) -> list[Pixels]:
        """Return `ANIMATION_FRAME_COUNT` RGBA images, empty if `tile` is not an entity."""
        geometry = self._geometry
        if not KINDS[tile].flags & ENTITY_FLAGS:
            return _build_animation_cycle([_EMPTY_IMAGE])
        if tile not in ENTITY_TILES:
            return [frame[:, ::-1] for frame in self.build_entity_frames(Tile(tile + 1))]
        if tile not in ENEMY_TILES:
            frames = self._sheets.get_sprite_frames(tile.name, self._is_low_resolution)
            return _build_animation_cycle(
                [resize_image(frame, self._cell_size, self._cell_size) for frame in frames]
            )
        is_cube = tile is Tile.ENEMY_RIGHT and geometry.top_down and geometry.enemy_shape == "box"
        sprite_name = "cube" if is_cube else tile.name
        size = geometry.enemy_size
        frames = self._scale_to_hitbox(sprite_name, geometry.enemy_shape, size, size)
        return _build_animation_cycle(frames)

    def _build_sprite_images(self, visual_split: str) -> list[Pixels]:
        images = self.build_player_frames()
        images += [frame for tile in Tile for frame in self.build_entity_frames(tile)]
        if visual_split == "plain":
            return images
        return [
            randomization.recolor_sprite(
                image, visual_split, palette_index, is_player=index < layout.ENTITY_SPRITE_OFFSET
            )
            for palette_index in range(SPRITE_PALETTE_COUNT)
            for index, image in enumerate(images)
        ]

    def _scale_to_hitbox(
        self, sprite_name: str, shape: str, width: float, height: float
    ) -> list[Pixels]:
        """Return the frames of `sprite_name`, scaled to fill `width` by `height` world pixels.

        The visible extent then matches the collision shape.
        """
        frames = self._sheets.get_sprite_frames(sprite_name, self._is_low_resolution)
        if shape in ("box", "round"):
            frames = _crop_transparent_border(frames)
        round_length = math.ceil if self._is_low_resolution else round
        size = [
            round_length(length * self._cell_size / self._geometry.tile_size)
            for length in (width, height)
        ]
        return [resize_image(frame, *size) for frame in frames]


@functools.lru_cache(maxsize=6)
def _build_cached_atlas(atlas_type: type[Atlas], *arguments: Any) -> Atlas:
    return atlas_type(*arguments)


def get_cached_atlas(
    physics: Physics,
    cell_size: int,
    layer_count: int,
    sheets: Sheets | None,
    visual_split: str = "plain",
    atlas_type: type[Atlas] = Atlas,
) -> Atlas:
    """Return the atlas for these arguments from a process-wide LRU cache, building it on a miss."""
    if not isinstance(sheets, Sheets | None):
        raise ValueError(f"sheets must be like Sheets(tiles=path, sprites=path), not {sheets!r}")
    geometry = BodyGeometry(*(getattr(physics, name) for name in BodyGeometry._fields))
    arguments = geometry, cell_size, layer_count, sheets, visual_split
    return _build_cached_atlas(atlas_type, *arguments)  # type: ignore[arg-type]


def get_palette_name(theme: str, physics: Physics | BodyGeometry) -> str:
    """Return the `THEME_PALETTES` key: "floor" if `physics.top_down`, otherwise `theme`."""
    return "floor" if physics.top_down else theme


def _build_animation_cycle(frames: list[Pixels]) -> list[Pixels]:
    return [frames[index % len(frames)] for index in range(layout.ANIMATION_FRAME_COUNT)]


def _crop_transparent_border(frames: list[Pixels]) -> list[Pixels]:
    rows, columns = np.nonzero(np.any([frame[..., 3] for frame in frames], axis=0))
    return [
        frame[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1] for frame in frames
    ]


def _pad_rows(images: Pixels, fill_value: int) -> Pixels:
    """Flatten each RGB row of `images` and pad it to a multiple of `CHUNK_BYTES`."""
    *leading_shape, width, _ = images.shape
    byte_count = width * RGB_CHANNEL_COUNT
    padded_rows = np.full((*leading_shape, compute_row_bytes(width)), fill_value, np.uint8)
    padded_rows[..., :byte_count] = images.reshape(*leading_shape, byte_count)
    return padded_rows


def _pack_cells(images: list[Pixels], theme: str) -> Pixels:
    """Composite each of `images` over the background, `images[0]`, and return the padded bytes."""
    background = np.where(
        images[0][..., RGB_CHANNEL_COUNT:],
        images[0][..., :RGB_CHANNEL_COUNT],
        get_color("0", theme),
    )
    opaque_cells = np.tile(background.astype(np.uint8), (layout.TILE_INDEX_COUNT, 1, 1, 1))
    for cell, image in zip(opaque_cells, images, strict=True):
        if image.size:
            is_opaque = image[..., RGB_CHANNEL_COUNT:] > 0
            np.copyto(cell, image[..., :RGB_CHANNEL_COUNT], where=is_opaque)
    return _pad_rows(opaque_cells, 0).ravel()


def _pack_sprites(images: list[Pixels]) -> tuple[Int32Array, Pixels]:
    """Return the sprite table and the sprite pixels for `images`."""
    encoded_sprites = [_encode_sprite(image) for image in images]
    table = np.empty((len(images), len(SpriteField)), np.int32)
    table[:, SpriteField.BYTE_OFFSET] = np.cumsum([0, *map(len, encoded_sprites[:-1])])
    table[:, [SpriteField.HEIGHT, SpriteField.WIDTH]] = [image.shape[:2] for image in images]
    return table, np.concatenate(encoded_sprites)


def _encode_sprite(image: Pixels) -> Pixels:
    """Encode `image` for `blend_chunk`: each row's colors, followed by its transparency mask."""
    opacity_mask = image[..., RGB_CHANNEL_COUNT:].repeat(RGB_CHANNEL_COUNT, axis=2)
    colors = _pad_rows(image[..., :RGB_CHANNEL_COUNT] & opacity_mask, 0)
    transparency_mask = _pad_rows(~opacity_mask, 255)
    return np.hstack([colors, transparency_mask]).ravel()
