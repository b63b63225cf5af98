"""Images of entire rooms and levels in their initial state, rendered without the simulation."""

import io
import math

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from platformer_env.render.font import GLYPH_ADVANCE, LINE_HEIGHT
from platformer_env.render.layout import RGB_CHANNEL_COUNT
from platformer_env.render.overlays import draw_box, draw_label, draw_route
from platformer_env.render.palette import Pixels, get_color
from platformer_env.render.region import Region, draw_region, still_scene
from platformer_env.render.sheets import Sheets
from platformer_env.world.level import MAX_LINKS, Level
from platformer_env.world.physics import Physics
from platformer_env.world.room import Room
from platformer_env.world.room_objects import Cell
from platformer_env.world.tiles import EXIT_FLAGS, FLAGS_BY_TILE, Tile

MAX_IMAGE_SIZE = 4096  # in pixels; exceeded only at one pixel per cell
_DEFAULT_TILE_SIZES = (32, 16, 8, 4, 2, 1)
# The alpha (0 to 255) of the built-in rendering in occupied cells and in empty cells.
_OVERLAY_ALPHAS = 170, 130
_MIN_OUTLINED_TILE_SIZE = 4
_PREFERRED_IMAGE_SIZE = 640  # in pixels; limits the image only for default tile sizes above 16


def room_picture(
    level: Level,
    room: int = 0,
    *,
    physics: Physics | None = None,
    tile_size: int | None = None,
    sheets: Sheets | None = None,
    marks: bool = False,
    route: ArrayLike | None = None,
) -> Pixels:
    """Render one room in its initial state. The player is drawn only in room 0.

    Args:
        level: The level that contains the room.
        room: An index into `level.rooms`.
        physics: Determines sprite sizes. Defaults to `level.physics`, or else the "runner" profile.
        tile_size: Pixels per cell, up to 128; by default chosen from the room's size. It is
            reduced, to a minimum of 1, to keep the width and height within 4,096 pixels.
        sheets: Custom art. None selects an imported map's own images, or else the built-in art.
        marks: Whether to outline and label the start and the exits, and to overlay the simulated
            tiles on an imported map's own images.
        route: A path to draw, with shape `[N, 3]`: the room index, and the x and y of the body's
            bottom center in tiles.

    Returns:
        A new `uint8[height, width, 3]` RGB array.

    Raises:
        IndexError: If `room` is out of range.
        ValueError: If `tile_size` is out of range, or `route` is not rows of 3 finite numbers.
    """
    scene = still_scene(level, room, physics)
    width, height = scene.room.width, scene.room.height
    tile_size = _select_tile_size(width, height, tile_size)
    region = Region(0, 0, width * tile_size, height * tile_size, tile_size)
    image = draw_region(scene, region, sheets, player=room == 0)
    if marks and scene.room.art and not sheets:
        builtin_scene = scene._replace(room=scene.room.with_art(None))
        builtin_image = draw_region(builtin_scene, region, player=room == 0)
        _overlay_tiles(image, builtin_image, scene.room, tile_size)
    if route is not None:
        draw_route(image, route, region, room)
    if marks:
        _mark_start_and_exits(image, level, room, region)
    return image


def level_picture(
    level: Level,
    *,
    physics: Physics | None = None,
    tile_size: int | None = None,
    sheets: Sheets | None = None,
    marks: bool = False,
    route: ArrayLike | None = None,
) -> Pixels:
    """Render all rooms of a level in their initial state, stacked in one or more columns.

    Args:
        level: The level to render.
        physics: Determines sprite sizes. Defaults to `level.physics`, or else the "runner" profile.
        tile_size: Pixels per cell, up to 128; by default chosen from the level's size. It is
            reduced, to a minimum of 1, to keep the width and height within 4,096 pixels.
        sheets: Custom art. None selects an imported map's own images, or else the built-in art.
        marks: Whether to outline and label the start and the exits, and to overlay the simulated
            tiles on an imported map's own images.
        route: A path to draw, with shape `[N, 3]`: the room index, and the x and y of the body's
            bottom center in tiles.

    Returns:
        A new `uint8[height, width, 3]` RGB array.

    Raises:
        ValueError: If `tile_size` is out of range, or `route` is not rows of 3 finite numbers.
    """
    origins, width, height = _pack_rooms(level)
    tile_size = _select_tile_size(width, height, tile_size)
    image = np.empty((height * tile_size, width * tile_size, RGB_CHANNEL_COUNT), np.uint8)
    image[:] = get_color("k")
    for room_index, (column, row) in origins.items():
        room_image = room_picture(
            level,
            room_index,
            physics=physics,
            tile_size=tile_size,
            sheets=sheets,
            marks=marks,
            route=route,
        )
        target = image[row * tile_size :, column * tile_size :]
        target[: room_image.shape[0], : room_image.shape[1]] = room_image
    return image


def level_png(level: Level) -> bytes:
    """Return `level_picture(level)` encoded as PNG."""
    buffer = io.BytesIO()
    Image.fromarray(level_picture(level)).save(buffer, "PNG")
    return buffer.getvalue()


def _pack_rooms(level: Level) -> tuple[dict[int, Cell], int, int]:
    """Return each room's origin and the total width and height, in cells, with one-cell gaps."""
    indexed_rooms = list(enumerate(level.rooms))
    max_height = max(4 * math.isqrt(sum(room.terrain.size for room in level.rooms)), 128)
    if sum(room.height + 1 for room in level.rooms) > max_height:
        indexed_rooms.sort(key=lambda item: -item[1].width)  # reduces unused space in each column
    origins = {}
    left = top = width = height = 0
    for room_index, room in indexed_rooms:
        if top and top + room.height > max_height:
            left, top = width + 1, 0
        origins[room_index] = left, top
        width = max(width, left + room.width)
        height = max(height, top + room.height)
        top += room.height + 1
    return origins, width, height


def _select_tile_size(width: int, height: int, requested_size: int | None) -> int:
    """Return `requested_size` or a default, reduced so that the image fits `MAX_IMAGE_SIZE`."""
    cell_count = max(width, height)
    max_tile_size = max(MAX_IMAGE_SIZE // cell_count, 1)
    if requested_size is not None:
        return min(requested_size, max_tile_size)
    max_tile_size = min(max_tile_size, max(_PREFERRED_IMAGE_SIZE // cell_count, 16))
    return next(size for size in _DEFAULT_TILE_SIZES if size <= max_tile_size)


def _overlay_tiles(image: Pixels, builtin_image: Pixels, room: Room, tile_size: int) -> None:
    """Alpha-blend `builtin_image` over `image` in place, and outline the tiles of `room`."""
    tiles = room.tiles.repeat(tile_size, 0).repeat(tile_size, 1)
    alphas = np.where(tiles != Tile.EMPTY.value, *_OVERLAY_ALPHAS).astype(np.uint8)
    image[:] = np.asarray(Image.composite(*map(Image.fromarray, (builtin_image, image, alphas))))
    if tile_size >= _MIN_OUTLINED_TILE_SIZE:
        is_edge = np.diff(tiles, axis=0, prepend=tiles[:1]) != 0
        is_edge |= np.diff(tiles, axis=1, prepend=tiles[:, :1]) != 0
        image[is_edge] = get_color("W")


def _mark_start_and_exits(image: Pixels, level: Level, room_index: int, region: Region) -> None:
    room = level.rooms[room_index]
    link_labels = {link.cell: f"to {link.room + 1}" for link in room.links}
    rows, columns = np.argwhere(FLAGS_BY_TILE[room.terrain] & EXIT_FLAGS.value)[:MAX_LINKS].T
    exit_cells = set(zip(columns.tolist(), rows.tolist(), strict=True))
    for column, row in sorted(exit_cells):
        # Contiguous exits, such as an entire edge of the map, share one label.
        is_continuation = (column - 1, row) in exit_cells or (column, row - 1) in exit_cells
        label = link_labels.get((column, row), "" if is_continuation else "win")
        color_code = "o" if (column, row) in link_labels else "e"
        _mark_cell(image, region, (column, row), label, color_code)
    if room_index == 0:
        _mark_cell(image, region, level.start, "start", "c")


def _mark_cell(image: Pixels, region: Region, cell: Cell, label: str, color_code: str) -> None:
    x, y = region.to_screen(*cell)
    size = region.tile_size
    draw_box(image, x - 3, y - 3, size + 6, size + 6, color_code)
    if label:
        width = GLYPH_ADVANCE * len(label)
        left = max(min(x + (size - width) // 2, region.width - width - 1), 2)
        top = y + size + 4
        if top + LINE_HEIGHT > region.height:
            top = y - 4 - LINE_HEIGHT
        draw_label(image, label, left, top, color_code, scale=1)
