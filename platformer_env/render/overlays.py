"""Text, panel and route overlays, drawn in place and clipped to the frame."""

import textwrap
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw

from platformer_env.render import builtin_images
from platformer_env.render.font import GLYPH_ADVANCE, LINE_HEIGHT, rasterize_text
from platformer_env.render.layout import RGB_CHANNEL_COUNT
from platformer_env.render.palette import Pixels, get_color, resize_image
from platformer_env.render.placement import compute_body_pixel_position
from platformer_env.render.region import Region
from platformer_env.world.scene import Scene
from platformer_env.world.tiles import Tile

_TEXT_SCALE = 2
_TITLE_SCALE = 4
_PANEL_PADDING = 16


def _clip_to_frame(frame: Pixels, x: int, y: int, image: NDArray) -> tuple[Pixels, NDArray]:
    """Return views of `frame` and of `image`, placed at (`x`, `y`), over their intersection."""
    image = image[max(-y, 0) :, max(-x, 0) :]
    target = frame[max(y, 0) :, max(x, 0) :][: image.shape[0], : image.shape[1]]
    return target, image[: target.shape[0], : target.shape[1]]


def _draw_mask(frame: Pixels, x: int, y: int, mask: NDArray[np.bool_], color_code: str) -> None:
    target, mask = _clip_to_frame(frame, x, y, mask)
    target[mask] = get_color(color_code)


def fill_box(frame: Pixels, x: int, y: int, width: int, height: int, ink: str) -> None:
    """Fill a rectangle with one color.

    Args:
        frame: The `uint8[height, width, 3]` image to modify in place.
        x: The left edge, in pixels.
        y: The top edge, in pixels.
        width: The width in pixels.
        height: The height in pixels.
        ink: The color, a key of `palette.PALETTE`.
    """
    frame[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)] = get_color(ink)


def draw_box(
    frame: Pixels, x: int, y: int, width: int, height: int, ink: str, thickness: int = 2
) -> None:
    """Draw an outline along the inside of a rectangle.

    Args:
        frame: The `uint8[height, width, 3]` image to modify in place.
        x: The left edge, in pixels.
        y: The top edge, in pixels.
        width: The outer width in pixels.
        height: The outer height in pixels.
        ink: The color, a key of `palette.PALETTE`.
        thickness: The line width in pixels.
    """
    for top in (y, y + height - thickness):
        fill_box(frame, x, top, width, thickness, ink)
    for left in (x, x + width - thickness):
        fill_box(frame, left, y, thickness, height, ink)


def measure_text(text: str, scale: int = _TEXT_SCALE) -> tuple[int, int]:
    """Return the (width, height) in pixels of the multiline `text` at the font scale `scale`."""
    lines = text.split("\n")
    return max(map(len, lines)) * GLYPH_ADVANCE * scale, len(lines) * LINE_HEIGHT * scale


def draw_text(
    frame: Pixels, text: str, x: int, y: int, ink: str = "W", scale: int = _TEXT_SCALE
) -> None:
    """Draw uppercase text with a dark outline, which keeps it legible on any background.

    Args:
        frame: The `uint8[height, width, 3]` image to modify in place.
        text: One or more lines. Unsupported characters are drawn as "?".
        x: The left edge, in pixels.
        y: The top edge, in pixels.
        ink: The text color, a key of `palette.PALETTE`.
        scale: The integer magnification of the 5×7 pixel font.
    """
    radius = (scale + 1) // 2
    for line_index, line in enumerate(text.split("\n")):
        mask = np.pad(rasterize_text(line, scale), radius)
        outline = mask | np.roll(mask, radius, 1) | np.roll(mask, -radius, 1)
        outline = outline | np.roll(outline, radius, 0) | np.roll(outline, -radius, 0)
        top = y + line_index * LINE_HEIGHT * scale - radius
        _draw_mask(frame, x - radius, top, outline, "k")
        _draw_mask(frame, x - radius, top, mask, ink)


def draw_label(
    frame: Pixels, text: str, x: int, y: int, ink: str = "W", scale: int = _TEXT_SCALE
) -> None:
    """Draw uppercase text on a dark rectangle.

    Args:
        frame: The `uint8[height, width, 3]` image to modify in place.
        text: One or more lines. Unsupported characters are drawn as "?".
        x: The text's left edge, in pixels.
        y: The text's top edge, in pixels.
        ink: The text color, a key of `palette.PALETTE`.
        scale: The integer magnification of the 5×7 pixel font.
    """
    width, height = measure_text(text, scale)
    padding = 2 * scale
    fill_box(
        frame, x - padding, y - padding // 2, width + 2 * padding - scale, height + padding, "k"
    )
    draw_text(frame, text, x, y, ink, scale)


def draw_panel(
    frame: Pixels,
    title: str,
    lines: Sequence[str] = (),
    selected: int | None = None,
    ink: str = "y",
) -> None:
    """Draw a centered message box or menu. Text that does not fit the frame is truncated.

    Args:
        frame: The `uint8[height, width, 3]` image to modify in place.
        title: The heading.
        lines: The message's lines, which are word-wrapped, or the menu's items.
        selected: The index of the highlighted menu item, which is scrolled into view, or None for
            a message box.
        ink: The title color, a key of `palette.PALETTE`.
    """
    frame_height, frame_width = frame.shape[:2]
    column_count = max((frame_width - 4 * _PANEL_PADDING) // (GLYPH_ADVANCE * _TEXT_SCALE), 1)
    is_title_short = len(title) * _TITLE_SCALE <= column_count * _TEXT_SCALE
    title_scale = _TITLE_SCALE if is_title_short else _TEXT_SCALE
    title = title[:column_count]
    title_width = measure_text(title, title_scale)[0]
    header_height = LINE_HEIGHT * title_scale + (_PANEL_PADDING // 2 if lines else 0)
    row_height = (LINE_HEIGHT + 2) * _TEXT_SCALE
    max_row_count = max((frame_height - header_height - 3 * _PANEL_PADDING) // row_height, 1)
    rows = _build_panel_rows(lines, selected, column_count, max_row_count)
    content_width = max([title_width, *(measure_text(text)[0] for text, _ in rows)])
    width = content_width + 3 * _PANEL_PADDING
    height = header_height + len(rows) * row_height + 2 * _PANEL_PADDING
    left, top = (frame_width - width) // 2, (frame_height - height) // 2
    fill_box(frame, left, top, width, height, "k")
    draw_box(frame, left + 4, top + 4, width - 8, height - 8, "S")
    title_y = top + _PANEL_PADDING
    draw_text(frame, title, (frame_width - title_width) // 2, title_y, ink, title_scale)
    for row_index, (text, color_code) in enumerate(rows):
        row_width = measure_text(text)[0] if selected is None else content_width
        y = title_y + header_height + row_index * row_height
        draw_text(frame, text, (frame_width - row_width) // 2, y, color_code)


def _build_panel_rows(
    lines: Sequence[str], selected_index: int | None, column_count: int, max_row_count: int
) -> list[tuple[str, str]]:
    """Return the text and color code of each visible row."""
    if selected_index is None:
        rows = [row for line in lines for row in textwrap.wrap(line, column_count) or [""]]
        return [(row, "W") for row in rows[:max_row_count]]
    start = max(min(selected_index - max_row_count // 2, len(lines) - max_row_count), 0)
    return [
        (f"> {line}"[:column_count], "e")
        if index == selected_index
        else (f"  {line}"[:column_count], "w")
        for index, line in enumerate(lines[start : start + max_row_count], start)
    ]


def draw_score(frame: Pixels, scene: Scene, score: int | None = None) -> None:
    """Draw the coin count, and optionally a score, in the top right corner.

    Args:
        frame: The `uint8[height, width, 3]` image to modify in place.
        scene: The state that provides the coin count.
        score: The score to show after the coin count, or None to omit it.
    """
    text = f"×{scene.coin_count}"
    if score is not None:
        text += f"  score {score}"
    x = frame.shape[1] - measure_text(text)[0] - 10
    icon = resize_image(builtin_images.get_sprite_frames(Tile.COIN.name, False)[0], 24, 24)
    draw_label(frame, f"  {text}", x - 24, 9)
    target, icon = _clip_to_frame(frame, x - 27, 6, icon)
    np.copyto(target, icon[..., :RGB_CHANNEL_COUNT], where=icon[..., RGB_CHANNEL_COUNT:] > 0)


def draw_stats(frame: Pixels, scene: Scene, region: Region) -> None:
    """Draw the body's position, the camera origin, the body's cell and its offset in that cell.

    The position is the body's bottom center. Lengths are in world pixels.

    Args:
        frame: The `uint8[height, width, 3]` image to modify in place.
        scene: The state that `frame` shows.
        region: The rectangle of the room that `frame` shows, such as `View.region`.
    """
    tile_size = scene.physics.tile_size
    x, y = compute_body_pixel_position(scene)
    # A grounded body's bottom edge is on a row boundary, and belongs to the upper row.
    column, row = scene.physics.to_cell(x, y - 1)
    coordinates = {
        "position": (x, y),
        "camera": (region.left, region.top),
        "tile": (column, row),
        "offset": (x - column * tile_size, y - row * tile_size),
    }
    text = "\n".join(f"{label:9}{point[0]}, {point[1]}" for label, point in coordinates.items())
    draw_label(frame, text, 10, 9)


def draw_route(
    frame: Pixels, route: ArrayLike, region: Region, room: int = 0, ink: str = "o"
) -> None:
    """Draw the segments of a route that lie in one room, as polylines.

    Args:
        frame: The `uint8[height, width, 3]` image to modify in place.
        route: An array of shape `[N, 3]`, such as `Plan.route`: the room index, and the x and y
            of the body's bottom center in tiles.
        region: The rectangle of the room that `frame` shows, such as `View.region`.
        room: The index of the room that `frame` shows.
        ink: The line color, a key of `palette.PALETTE`.

    Raises:
        ValueError: If `route` is not rows of 3 finite numbers.
    """
    points = np.asarray(route, float)
    if points.size == 0:
        return
    if points.ndim != 2 or points.shape[1] != 3 or not np.isfinite(points).all():
        raise ValueError(
            "route must be rows of three numbers (room index, x, y in tiles), all finite; "
            f"got an array of shape {points.shape}"
        )
    # Raised by half a tile, so that the line does not overlap the floor.
    pixels = (points[:, 1:] - (0, 0.5)) * region.tile_size - (region.left, region.top)
    start_indices = np.flatnonzero(np.diff(points[:, 0], prepend=np.nan))
    segments = zip(points[start_indices, 0], np.split(pixels, start_indices[1:]), strict=True)
    image = Image.fromarray(frame)
    drawing_context = ImageDraw.Draw(image)
    thickness = max(region.tile_size // 12, 1)
    for room_index, segment in segments:
        if room_index == room:
            coordinates = segment.ravel().tolist()
            drawing_context.line(coordinates, get_color("k"), thickness + 2)
            drawing_context.line(coordinates, get_color(ink), thickness)
    frame[:] = np.asarray(image)
