"""Rendering of the editor's map, sidebar and status bar."""

import functools

import numpy as np

from platformer_env import render
from platformer_env.editor import cell_masks, edits, room_edits
from platformer_env.editor.brushes import SCENERY_ERASER, START_BRUSH, TILE_ERASER, Brush
from platformer_env.editor.document import EditorDocument
from platformer_env.editor.layout import (
    EDITOR_HEIGHT,
    ICON_SIZE,
    SIDEBAR_LAYOUT,
    SIDEBAR_WIDTH,
    TOOL_BUTTON_SIZE,
)
from platformer_env.editor.tool_controller import ToolController
from platformer_env.planner import Plan
from platformer_env.play.screen import BAR_HEIGHT
from platformer_env.render.palette import Pixels, get_color
from platformer_env.world.level import Level
from platformer_env.world.room_objects import Cell
from platformer_env.world.scene import Scene
from platformer_env.world.tiles import has_heading, is_facing_right

_MIN_GRID_TILE_SIZE = 16  # in pixels; smaller tile sizes omit the grid and the labels


def render_map(document: EditorDocument, controller: ToolController, plan: Plan | None) -> Pixels:
    """Return an image of the selected room, with its overlays and the route of `plan`."""
    region = controller.camera.region
    scene = _build_scene(document.level, document.room_index)
    image = render.draw_region(scene, region, player=document.room_index == 0)
    left, top = region.to_screen(0, 0)
    right, bottom = region.to_screen(document.room.width, document.room.height)
    for margin in np.s_[: max(top, 0), max(bottom, 0) :]:
        _fill_image(image[margin], "K")
    for margin in np.s_[: max(left, 0), max(right, 0) :]:
        _fill_image(image[:, margin], "K")
    render.draw_box(image, left - 2, top - 2, right - left + 4, bottom - top + 4, "S")
    if region.tile_size >= _MIN_GRID_TILE_SIZE:
        _draw_grid(image[max(top, 0) : bottom, max(left, 0) : right], region)
        _draw_labels(image, document, region)
    for track in document.room.tracks:
        points = [(0, column + 0.5, row + 1) for column, row in (track.cell, *track.stops)]
        render.draw_route(image, points, region, ink="c")
    if plan:
        render.draw_route(image, plan.route, region, document.room_index)
    selection = controller.tool.selection
    if selection and selection.room_index == document.room_index:
        _draw_cell_outline(image, region, selection.cell, "y")
    if controller.cursor:
        _draw_cell_outline(image, region, controller.cursor, "W")
    return image


def render_editor(
    map_image: Pixels,
    controller: ToolController,
    document_status: str,
    search_status: str,
    search_color_code: str,
) -> Pixels:
    """Return `map_image` with the sidebar on its left and the status bar above it."""
    map_height, map_width = map_image.shape[:2]
    frame = np.empty((BAR_HEIGHT + map_height, SIDEBAR_WIDTH + map_width, 3), np.uint8)
    _fill_image(frame[:BAR_HEIGHT], "k")
    _fill_image(frame[EDITOR_HEIGHT:, :SIDEBAR_WIDTH], "k")
    frame[:EDITOR_HEIGHT, :SIDEBAR_WIDTH] = _render_sidebar()
    frame[BAR_HEIGHT:, SIDEBAR_WIDTH:] = map_image
    tool_position = SIDEBAR_LAYOUT.tool_positions[type(controller.tool)]
    render.draw_box(frame, *tool_position, *TOOL_BUTTON_SIZE, "y")
    if controller.brush in SIDEBAR_LAYOUT.icon_positions:
        x, y = SIDEBAR_LAYOUT.icon_positions[controller.brush]
        render.draw_box(frame, x - 3, y - 3, ICON_SIZE + 6, ICON_SIZE + 6, "y", 3)
    render.draw_text(frame, controller.brush.name, 12, EDITOR_HEIGHT - BAR_HEIGHT, "y")
    render.draw_text(frame, document_status, 12, 5)
    search_status_x = frame.shape[1] - render.measure_text(search_status)[0] - 12
    render.draw_text(frame, search_status, search_status_x, 5, search_color_code)
    return frame


@functools.lru_cache(maxsize=1)
def _build_scene(level: Level, room_index: int) -> Scene:
    """Return a static scene with the built-in art, which identifies each cell's tile type."""
    scene = render.still_scene(level, room_index)
    return scene._replace(room=scene.room.with_art(None))


def _fill_image(image: Pixels, color_code: str) -> None:
    # Broadcasting a full row is faster than broadcasting a single pixel.
    image[:] = np.tile(np.array(get_color(color_code), np.uint8), (image.shape[1], 1))


def _draw_grid(room_image: Pixels, region: render.Region) -> None:
    tile_size = region.tile_size
    horizontal_lines = room_image[-max(region.top, 0) % tile_size :: tile_size]
    vertical_lines = room_image[:, -max(region.left, 0) % tile_size :: tile_size]
    for lines in (horizontal_lines, vertical_lines):
        lines += 16 - (lines >> 3)  # blends toward gray, which is visible on light and dark pixels


def _draw_labels(image: Pixels, document: EditorDocument, region: render.Region) -> None:
    for link in room_edits.get_incoming_links(document.level, document.room_index):
        _draw_cell_outline(image, region, link.arrival, "c", "in")
    for track in document.room.tracks:
        for stop_number, stop in enumerate(track.stops, 1):
            _draw_cell_outline(image, region, stop, "c", str(stop_number))
    for link in document.room.links:
        _draw_cell_outline(image, region, link.cell, "o", f"to {link.room + 1}")


def _draw_cell_outline(
    image: Pixels, region: render.Region, cell: Cell, color_code: str, label: str = ""
) -> None:
    x, y = region.to_screen(*cell)
    tile_size = region.tile_size
    if -tile_size < x < region.width and -tile_size < y < region.height:
        render.draw_box(image, x - 2, y - 2, tile_size + 4, tile_size + 4, "k", 1)
        render.draw_box(image, x - 1, y - 1, tile_size + 2, tile_size + 2, color_code)
        if label:
            label_x = x + (tile_size - render.measure_text(label, 1)[0]) // 2
            render.draw_label(image, label, label_x, y - 12, color_code, 1)


@functools.cache
def _render_sidebar() -> Pixels:
    image = np.empty((EDITOR_HEIGHT, SIDEBAR_WIDTH, 3), np.uint8)
    _fill_image(image, "k")
    for tool_number, (tool_class, (x, y)) in enumerate(SIDEBAR_LAYOUT.tool_positions.items(), 1):
        render.draw_text(image, f"{tool_number} {tool_class.name}", x + 4, y + 8, scale=1)
    for layer_name, (x, y) in SIDEBAR_LAYOUT.heading_positions.items():
        render.draw_text(image, layer_name, x, y, "S")
    for brush, (x, y) in SIDEBAR_LAYOUT.icon_positions.items():
        image[y : y + ICON_SIZE, x : x + ICON_SIZE] = _render_icon(brush)
    return image


def _render_icon(brush: Brush) -> Pixels:
    """Render the center cell of a 3x3 level after painting that cell with `brush`."""
    level = Level.from_array(np.zeros((3, 3), int), (0, 0))
    level = edits.paint_cells(level, 0, cell_masks.make_cell_mask(level.rooms[0], [(1, 1)]), brush)
    region = render.Region(ICON_SIZE, ICON_SIZE, ICON_SIZE, ICON_SIZE, ICON_SIZE)
    icon = render.draw_region(render.still_scene(level), region, player=brush == START_BRUSH)
    if brush in (TILE_ERASER, SCENERY_ERASER):
        render.draw_text(icon, "×", 9, 2, "R", 3)
    if brush.tile and has_heading(brush.tile):
        if is_facing_right(brush.tile):
            render.draw_label(icon, "→", ICON_SIZE - 7, 1, scale=1)
        else:
            render.draw_label(icon, "←", 2, 1, scale=1)
    return icon
