"""The CPU render kernel.

Cells and sprites are drawn unclipped on a canvas with a margin, which is then cropped to the frame.
All copies therefore use SIMD chunks instead of single pixels. For the default 64×64 frame, the
same loops receive constant sizes, so that LLVM unrolls them.
"""

from typing import NamedTuple

import numpy as np

from platformer_env.compiler.blit import (
    CHUNK_BYTES,
    SQUARE_SIZE,
    ByteArray,
    blend_chunk,
    copy_bytes,
    copy_four_squares,
)
from platformer_env.compiler.jit import jit, jit_inline
from platformer_env.render.layout import (
    CACHE_LINE_BYTES,
    ENTITY_SPRITE_OFFSET,
    RGB_CHANNEL_COUNT,
    TILE_INDEX_COUNT,
    TILE_SPRITE_OFFSET,
    Int32Array,
    RenderConfig,
    SpriteField,
    compute_row_bytes,
)
from platformer_env.render.placement import (
    compute_camera_origin,
    compute_cell_offset,
    compute_sprite_origin,
    convert_to_pixels,
    get_animation_frame,
    get_entity_sprite_index,
    get_player_sprite_index,
    get_sprite_base_indices,
)
from platformer_env.world.scene import FrameField, SpriteAttribute

_DEFAULT_FRAME_WIDTH = 64
_GROUPED_COLUMN_COUNT = 16  # the columns of a default frame that are copied in groups of four


class _Canvas(NamedTuple):
    """The scratch buffer, and the position of the frame in it and in the room."""

    pixels: ByteArray
    stride: int  # bytes per row
    origin: int  # the byte offset of the frame's top left pixel
    left: int  # `left` and `top` are the room coordinates of that pixel
    top: int
    width: int  # `width` and `height` are the frame size, in pixels
    height: int


class _Viewport(NamedTuple):
    """The cells that can overlap a frame. Their count is fixed, to avoid branch mispredictions."""

    room_offset: int  # the offset of the room's first cell in `tile_indices`
    room_width: int
    room_height: int
    first_column: int
    first_row: int
    column_count: int
    row_count: int


@jit
def draw_frames(
    config_values: tuple[int, ...],
    cell_pixels: ByteArray,
    sprite_table: Int32Array,
    sprite_pixels: ByteArray,
    tile_indices: ByteArray,
    frame_fields: Int32Array,
    sprites: Int32Array,
    scratch: ByteArray,
    out: ByteArray,
) -> int:
    """Render one frame into `out` per row of `frame_fields`, and return the rendered frame count.

    Stops at the first row whose room, theme or palette is out of range.
    """
    config = RenderConfig(*config_values)
    cell_size, stride = config.cell_size, config.stride
    theme_bytes = TILE_INDEX_COUNT * cell_size * compute_row_bytes(cell_size)
    # The first cell is aligned to a cache line, so that few stores cross a line boundary.
    alignment_padding = int(-np.int64(scratch.ctypes.data) % CACHE_LINE_BYTES)
    first_cell_offset = (config.margin + 1) * stride + alignment_padding
    cell_counts = (config.width - 2) // cell_size + 2, (config.height - 2) // cell_size + 2
    for index in range(len(frame_fields)):
        fields = frame_fields[index]
        theme = int(fields[FrameField.THEME.value]) * config.uses_palettes
        room_offset = int(fields[FrameField.TILE_INDICES_OFFSET.value])
        room_size = int(fields[FrameField.WIDTH.value]), int(fields[FrameField.HEIGHT.value])
        if not (
            _is_room_in_bounds(room_offset, room_size, len(tile_indices), config.layer_count)
            and 0 <= theme < len(cell_pixels) // theme_bytes
        ):
            return index
        player_base, entity_base = get_sprite_base_indices(fields, config.uses_palettes)
        max_base = len(sprite_table) - TILE_SPRITE_OFFSET
        if min(player_base, entity_base) < 0 or max(player_base, entity_base) > max_base:
            return index
        x = convert_to_pixels(fields[FrameField.X.value], cell_size)
        y = convert_to_pixels(fields[FrameField.Y.value], cell_size)
        left, top = _get_frame_origin(config, x, y, int(sprite_table[0, SpriteField.HEIGHT.value]))
        origin = first_cell_offset + top % cell_size * stride + left % cell_size * RGB_CHANNEL_COUNT
        canvas = _Canvas(scratch, stride, origin, left, top, config.width, config.height)
        viewport = _Viewport(
            room_offset, *room_size, left // cell_size, top // cell_size, *cell_counts
        )
        _draw_cells(canvas, viewport, cell_size, cell_pixels[theme * theme_bytes :], tile_indices)
        if config.layer_count > 1:
            tile_table = sprite_table[TILE_SPRITE_OFFSET + theme * TILE_INDEX_COUNT :]
            _draw_foreground(canvas, viewport, cell_size, tile_table, sprite_pixels, tile_indices)
        entity_table = sprite_table[entity_base:]
        _draw_entities(canvas, cell_size, entity_table, sprite_pixels, sprites[index], fields)
        if config.shows_player:
            player_index = player_base + get_player_sprite_index(fields, config.top_down)
            _draw_sprite(canvas, sprite_table[player_index], sprite_pixels, x, y)
        frame_offset = index * config.height * config.width * config.channel_count
        _copy_frame(canvas, config.channel_count, out, frame_offset)
    return len(frame_fields)


@jit_inline
def _is_room_in_bounds(
    offset: int, room_size: tuple[int, int], buffer_size: int, layer_count: int
) -> bool:
    width, height = room_size
    cell_count = (width + 2) * (height + 2)
    return (
        offset >= 0
        and width > 0
        and height > 0
        and cell_count <= (buffer_size - offset) // layer_count
    )


@jit_inline
def _get_frame_origin(
    config: RenderConfig, center_x: int, bottom: int, body_height: int
) -> tuple[int, int]:
    if config.follows_player:
        return compute_camera_origin(config.width, config.height, center_x, bottom, body_height)
    return config.left, config.top


@jit_inline
def _read_tile_index(tile_indices: ByteArray, viewport: _Viewport, column: int, row: int) -> int:
    cell_offset = compute_cell_offset(viewport.room_width, viewport.room_height, column, row)
    # An unsigned index, so that Numba emits no negative-index wraparound.
    return int(np.int64(tile_indices[np.uintp(viewport.room_offset + cell_offset)]))


@jit_inline
def _compute_canvas_offset(canvas: _Canvas, x: int, y: int) -> int:
    return canvas.origin + (y - canvas.top) * canvas.stride + (x - canvas.left) * RGB_CHANNEL_COUNT


@jit_inline
def _draw_cells(
    canvas: _Canvas,
    viewport: _Viewport,
    cell_size: int,
    cell_pixels: ByteArray,
    tile_indices: ByteArray,
) -> None:
    """Draw columns from left to right, because a cell's last chunk overwrites the next cell."""
    if cell_size == SQUARE_SIZE and viewport.column_count == _GROUPED_COLUMN_COUNT + 1:
        # The default frame, specialized with constant sizes.
        _draw_column_groups(canvas, viewport, cell_pixels, tile_indices)
        _draw_columns(
            canvas, viewport, SQUARE_SIZE, cell_pixels, tile_indices, _GROUPED_COLUMN_COUNT
        )
    else:
        _draw_columns(canvas, viewport, cell_size, cell_pixels, tile_indices, 0)


@jit_inline
def _draw_column_groups(
    canvas: _Canvas, viewport: _Viewport, cell_pixels: ByteArray, tile_indices: ByteArray
) -> None:
    for row in range(viewport.first_row, viewport.first_row + viewport.row_count):
        for group_index in range(_GROUPED_COLUMN_COUNT // 4):
            column = viewport.first_column + 4 * group_index
            group_tiles = (
                _read_tile_index(tile_indices, viewport, column, row),
                _read_tile_index(tile_indices, viewport, column + 1, row),
                _read_tile_index(tile_indices, viewport, column + 2, row),
                _read_tile_index(tile_indices, viewport, column + 3, row),
            )
            target_offset = _compute_canvas_offset(canvas, column * SQUARE_SIZE, row * SQUARE_SIZE)
            copy_four_squares(canvas.pixels, target_offset, cell_pixels, group_tiles, canvas.stride)


@jit_inline
def _draw_columns(
    canvas: _Canvas,
    viewport: _Viewport,
    cell_size: int,
    cell_pixels: ByteArray,
    tile_indices: ByteArray,
    skip_count: int,
) -> None:
    pitch = compute_row_bytes(cell_size)
    first_column, first_row = viewport.first_column, viewport.first_row
    for column in range(first_column + skip_count, first_column + viewport.column_count):
        for chunk_offset in range(0, pitch, CHUNK_BYTES):
            target_offset = chunk_offset + _compute_canvas_offset(
                canvas, column * cell_size, first_row * cell_size
            )
            for row in range(first_row, first_row + viewport.row_count):
                tile_index = _read_tile_index(tile_indices, viewport, column, row)
                tile_offset = tile_index * cell_size * pitch + chunk_offset
                for scanline in range(cell_size):
                    source_offset = tile_offset + scanline * pitch
                    copy_bytes(
                        canvas.pixels, target_offset, cell_pixels, source_offset, CHUNK_BYTES
                    )
                    target_offset += canvas.stride


@jit_inline
def _draw_foreground(
    canvas: _Canvas,
    viewport: _Viewport,
    cell_size: int,
    sprite_table: Int32Array,
    sprite_pixels: ByteArray,
    tile_indices: ByteArray,
) -> None:
    foreground = tile_indices[(viewport.room_width + 2) * (viewport.room_height + 2) :]
    for row in range(viewport.first_row, viewport.first_row + viewport.row_count):
        for column in range(viewport.first_column, viewport.first_column + viewport.column_count):
            entry = sprite_table[_read_tile_index(foreground, viewport, column, row)]
            center_x = column * cell_size + cell_size // 2
            _draw_sprite(canvas, entry, sprite_pixels, center_x, (row + 1) * cell_size)


@jit_inline
def _draw_entities(
    canvas: _Canvas,
    cell_size: int,
    sprite_table: Int32Array,
    sprite_pixels: ByteArray,
    sprites: Int32Array,
    fields: Int32Array,
) -> None:
    animation_frame = get_animation_frame(fields)
    for index in range(min(fields[FrameField.SPRITE_COUNT.value], len(sprites))):
        tile = int(sprites[index, SpriteAttribute.TILE.value])
        sprite_index = get_entity_sprite_index(tile, animation_frame)
        if ENTITY_SPRITE_OFFSET <= sprite_index < TILE_SPRITE_OFFSET:
            x = convert_to_pixels(sprites[index, SpriteAttribute.X.value], cell_size)
            y = convert_to_pixels(sprites[index, SpriteAttribute.Y.value], cell_size)
            _draw_sprite(canvas, sprite_table[sprite_index], sprite_pixels, x, y)


@jit_inline
def _draw_sprite(
    canvas: _Canvas, entry: Int32Array, sprite_pixels: ByteArray, center_x: int, bottom: int
) -> None:
    width, height = int(entry[SpriteField.WIDTH.value]), int(entry[SpriteField.HEIGHT.value])
    x, y = compute_sprite_origin(center_x, bottom, width, height)
    if -width < x - canvas.left < canvas.width and -height < y - canvas.top < canvas.height:
        target_offset = _compute_canvas_offset(canvas, x, y)
        source_offset = int(entry[SpriteField.BYTE_OFFSET.value])
        pitch = compute_row_bytes(width)
        if height == SQUARE_SIZE and pitch == CHUNK_BYTES:  # specialized with constant sizes
            _blend_rows(
                canvas, target_offset, sprite_pixels, source_offset, SQUARE_SIZE, CHUNK_BYTES
            )
        else:
            _blend_rows(canvas, target_offset, sprite_pixels, source_offset, height, pitch)


@jit_inline
def _blend_rows(
    canvas: _Canvas,
    target_offset: int,
    sprite_pixels: ByteArray,
    source_offset: int,
    row_count: int,
    pitch: int,
) -> None:
    for chunk_offset in range(0, pitch, CHUNK_BYTES):
        for row in range(row_count):
            source = source_offset + 2 * row * pitch + chunk_offset
            target = target_offset + row * canvas.stride + chunk_offset
            blend_chunk(canvas.pixels, target, sprite_pixels, source, pitch)


@jit_inline
def _copy_frame(canvas: _Canvas, channel_count: int, out: ByteArray, target_offset: int) -> None:
    if channel_count == 1:
        _copy_first_channel(canvas, out, target_offset)
    elif canvas.width == _DEFAULT_FRAME_WIDTH:  # specialized with a constant size
        _copy_rows(canvas, _DEFAULT_FRAME_WIDTH * RGB_CHANNEL_COUNT, out, target_offset)
    else:
        _copy_rows(canvas, canvas.width * RGB_CHANNEL_COUNT, out, target_offset)


@jit_inline
def _copy_rows(canvas: _Canvas, row_bytes: int, out: ByteArray, target_offset: int) -> None:
    for row in range(canvas.height):
        source_offset = canvas.origin + row * canvas.stride
        copy_bytes(out, target_offset + row * row_bytes, canvas.pixels, source_offset, row_bytes)


@jit_inline
def _copy_first_channel(canvas: _Canvas, out: ByteArray, target_offset: int) -> None:
    for row in range(canvas.height):
        source = canvas.pixels[canvas.origin + row * canvas.stride :]
        target = out[target_offset + row * canvas.width :]
        for column in range(canvas.width):
            target[np.uintp(column)] = source[np.uintp(column * RGB_CHANNEL_COUNT)]
