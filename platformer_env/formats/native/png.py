"""The PNG format: one pixel per cell, in the colors that `tiles.KINDS` defines."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from platformer_env.formats.ends.endpoints import assign_endpoints
from platformer_env.formats.source import NotALevelError, Source
from platformer_env.helpers.errors import LevelError
from platformer_env.helpers.png_files import read_png
from platformer_env.world.level import Level
from platformer_env.world.limits import check_map_size
from platformer_env.world.room import Grid, Room
from platformer_env.world.room_objects import Cell
from platformer_env.world.tiles import KINDS, START_COLOR, Tile

_COLORS = [*(KINDS[tile].color for tile in Tile), START_COLOR]
_PALETTE = np.array([[*bytes.fromhex(color[1:]), 255] for color in _COLORS], np.uint8)
_START = len(Tile)
_UNKNOWN = 255


def read_level(source: Source, start: Cell | None = None, exit: Cell | None = None) -> Level:
    grid = _to_palette_indices(_decode_pixels(source.data))
    starts = [_index_to_cell(index, grid) for index in np.flatnonzero(grid == _START)[:2]]
    if len(starts) > 1:
        raise LevelError(f"pixel {starts[1]}: a second start; each cell must be a single pixel")
    room = Room(np.where(grid == _START, np.uint8(Tile.EMPTY), grid))
    marked_start = starts[0] if starts else None
    return assign_endpoints(room, marked_start, start, exit, needs_exit=not starts).to_level()


def encode_level(level: Level) -> bytes:
    grid = level.rooms[0].tiles.copy()
    grid[level.start[::-1]] = _START
    buffer = io.BytesIO()
    # The image is RGB, because editors restrict an indexed image to its existing colors.
    Image.fromarray(_PALETTE[:, :3][grid]).save(buffer, "PNG")
    return buffer.getvalue()


def _decode_pixels(data: bytes) -> NDArray[np.uint8]:
    """Return the RGBA pixels of the PNG file `data`, with shape (height, width, 4)."""
    try:
        return read_png(data, check_map_size)
    except ValueError as error:
        raise NotALevelError(str(error)) from None


def _to_palette_indices(pixels: NDArray[np.uint8]) -> Grid:
    """Return the palette index of each pixel. A fully transparent pixel maps to `Tile.EMPTY`."""
    grid = np.full(pixels.shape[:2], _UNKNOWN, np.uint8)
    packed_pixels = pixels.view(np.uint32)[..., 0]
    for index, color in enumerate(_PALETTE.view(np.uint32)[:, 0]):
        grid[packed_pixels == color] = index
    grid[pixels[..., 3] == 0] = Tile.EMPTY
    if grid.max() == _UNKNOWN:
        cell = _index_to_cell(grid.argmax(), grid)
        color = pixels[cell[::-1]].tobytes().removesuffix(b"\xff").hex()
        error_type = LevelError if _is_probable_level(grid) else NotALevelError
        raise error_type(f"pixel {cell}: #{color} is not in the palette, {' '.join(_COLORS)}")
    return grid


def _is_probable_level(grid: Grid) -> bool:
    """Return whether `grid` is a level with invalid pixels, rather than an unrelated image."""
    unknown_count = np.count_nonzero(grid == _UNKNOWN)
    has_endpoint = 0 < np.count_nonzero(grid == _START) <= 2 or (grid == Tile.EXIT).any()
    return bool(has_endpoint and unknown_count < np.count_nonzero(grid) / 2)


def _index_to_cell(index: np.intp, grid: Grid) -> Cell:
    return divmod(int(index), grid.shape[1])[::-1]
