"""The GPU kernel for image observations, in which each thread computes 1 to 4 pixels."""

import math
from typing import NamedTuple

from platformer_env.compiler.language import Variable, Varying, get_env_index, varying_range, when
from platformer_env.compiler.memory import Buffer
from platformer_env.render import placement
from platformer_env.render.layout import (
    RGB_CHANNEL_COUNT,
    TILE_INDEX_COUNT,
    RenderConfig,
    SpriteField,
    compute_row_bytes,
)
from platformer_env.world.scene import FrameField, SpriteAttribute

# The fields of `AtlasBuffers`.
CELL_PIXELS = Buffer(1, "uint8")
SPRITE_TABLE = Buffer(2, "int32")
SPRITE_PIXELS = Buffer(3, "uint8")
# The arguments of `PixelRenderer.draw`.
TILE_INDICES = Buffer(4, "uint8")
FRAME_FIELDS = Buffer(5, "int32")
SPRITES = Buffer(6, "int32")
FRAMES = Buffer(7, "uint8")


class GpuRenderConfig(NamedTuple):
    """The compile-time parameters of `draw_pixels`."""

    render_config: RenderConfig
    sprite_capacity: int

    @property
    def pixels_per_thread(self) -> int:
        """The number of horizontally adjacent pixels that one thread computes."""
        return math.gcd(self.render_config.width, 4)

    @property
    def threads_per_frame(self) -> int:
        return self.render_config.width * self.render_config.height // self.pixels_per_thread


def draw_pixels(config: GpuRenderConfig) -> None:
    """Write one thread's pixels to `FRAMES`. Here, `get_env_index()` is the thread index."""
    render_config = config.render_config
    width, cell_size = render_config.width, render_config.cell_size
    env_index = get_env_index() // config.threads_per_frame
    pixel_index = get_env_index() % config.threads_per_frame * config.pixels_per_thread
    fields = FRAME_FIELDS.read(env_index * len(FrameField), len(FrameField))
    x = placement.convert_to_pixels(fields[FrameField.X], cell_size)
    y = placement.convert_to_pixels(fields[FrameField.Y], cell_size)
    left, top = placement.compute_camera_origin(
        width, render_config.height, x, y, SPRITE_TABLE[SpriteField.HEIGHT.value]
    )
    span = _PixelSpan(config, fields, left + pixel_index % width, top + pixel_index // width)
    animation_frame = placement.get_animation_frame(fields)
    player_base, entity_base = placement.get_sprite_base_indices(
        fields, render_config.uses_palettes
    )
    for index in varying_range(fields[FrameField.SPRITE_COUNT]):
        record_offset = (env_index * config.sprite_capacity + index) * len(SpriteAttribute)
        sprite = SPRITES.read(record_offset, len(SpriteAttribute))
        tile = sprite[SpriteAttribute.TILE]
        span.blend_sprite(
            entity_base + placement.get_entity_sprite_index(tile, animation_frame),
            placement.convert_to_pixels(sprite[SpriteAttribute.X], cell_size),
            placement.convert_to_pixels(sprite[SpriteAttribute.Y], cell_size),
        )
    player_index = player_base + placement.get_player_sprite_index(fields, render_config.top_down)
    span.blend_sprite(player_index, x, y)
    span.write_pixels(render_config.channel_count)


class _PixelSpan:
    """One thread's horizontal run of pixels, which starts at room pixel (`x`, `y`).

    Each element of `colors` holds the RGB channels in the low 3 bytes of an integer.
    """

    def __init__(
        self, config: GpuRenderConfig, fields: list[Varying], x: Varying, y: Varying
    ) -> None:
        self.x, self.y = x, y
        self.colors = [
            Variable(_read_cell_color(fields, config.render_config, x + dx, y))
            for dx in range(config.pixels_per_thread)
        ]

    def blend_sprite(self, sprite_index: Varying, center_x: Varying, bottom: Varying) -> None:
        entry = SPRITE_TABLE.read(sprite_index * len(SpriteField), len(SpriteField))
        width, height = entry[SpriteField.WIDTH], entry[SpriteField.HEIGHT]
        left, top = placement.compute_sprite_origin(center_x, bottom, width, height)
        with when((self.y >= top) & (self.y < top + height)):
            pitch = compute_row_bytes(width)
            row_offset = entry[SpriteField.BYTE_OFFSET] + 2 * (self.y - top) * pitch
            for dx, color in enumerate(self.colors):
                column = self.x + dx - left
                with when((column >= 0) & (column < width)):
                    offset = row_offset + column * RGB_CHANNEL_COUNT
                    masked_color = color.value & SPRITE_PIXELS[offset + pitch]
                    color.value = masked_color | SPRITE_PIXELS[offset]

    def write_pixels(self, channel_count: int) -> None:
        channels = [
            color.value >> 8 * channel for color in self.colors for channel in range(channel_count)
        ]
        with FRAMES.stream_rows(len(channels)):
            FRAMES.write(get_env_index() * len(channels), channels)


def _read_cell_color(
    fields: list[Varying], config: RenderConfig, x: Varying, y: Varying
) -> Varying:
    cell_size = config.cell_size
    cell_offset = placement.compute_cell_offset(
        fields[FrameField.WIDTH], fields[FrameField.HEIGHT], x // cell_size, y // cell_size
    )
    atlas_index = fields[FrameField.THEME] * (TILE_INDEX_COUNT * config.uses_palettes) + (
        TILE_INDICES[fields[FrameField.TILE_INDICES_OFFSET] + cell_offset] & 0xFF
    )
    row_offset = (atlas_index * cell_size + y % cell_size) * compute_row_bytes(cell_size)
    return CELL_PIXELS[row_offset + x % cell_size * RGB_CHANNEL_COUNT]
