"""The pixel layout of the editor's frame, and the camera of its map viewport."""

import math
from typing import NamedTuple

from platformer_env.editor.brushes import BRUSHES_BY_LAYER, Brush
from platformer_env.editor.mouse_tools import TOOL_CLASSES, EditorTool
from platformer_env.play.screen import BAR_HEIGHT
from platformer_env.render import Region
from platformer_env.world.room import Room
from platformer_env.world.room_objects import Cell

Point = tuple[int, int]  # (x, y) in frame pixels

# All sizes are in pixels.
EDITOR_WIDTH, EDITOR_HEIGHT = 1060, 632
SIDEBAR_WIDTH = 236
ICON_SIZE = 32
TOOL_BUTTON_SIZE = 106, 22
TILE_SIZES = (2, 4, 8, 16, 32, 48)
_DEFAULT_TILE_SIZE = 32
_ICON_STRIDE = 36
_MAX_OVERSCROLL = 64

_ICONS_PER_ROW = 6
_TOOLS_PER_COLUMN = 3


class SidebarLayout(NamedTuple):
    """The top-left corners of the sidebar's layer headings, brush icons and tool buttons."""

    heading_positions: dict[str, Point]
    icon_positions: dict[Brush, Point]
    tool_positions: dict[type[EditorTool], Point]


def find_item_at[Item](point: Point, positions: dict[Item, Point], size: Point) -> Item | None:
    """Return the key of `positions` whose rectangle of `size` contains `point`, or None."""
    for item, (x, y) in positions.items():
        if 0 <= point[0] - x < size[0] and 0 <= point[1] - y < size[1]:
            return item
    return None


def _build_sidebar_layout() -> SidebarLayout:
    layout = SidebarLayout(heading_positions={}, icon_positions={}, tool_positions={})
    left, top = 12, BAR_HEIGHT + 6
    button_width, button_height = TOOL_BUTTON_SIZE
    for index, tool_class in enumerate(TOOL_CLASSES):
        column, row = divmod(index, _TOOLS_PER_COLUMN)
        layout.tool_positions[tool_class] = left + column * button_width, top + row * button_height
    top += _TOOLS_PER_COLUMN * button_height + 8
    for layer_name, brushes in BRUSHES_BY_LAYER.items():
        layout.heading_positions[layer_name] = left, top
        for index, brush in enumerate(brushes):
            row, column = divmod(index, _ICONS_PER_ROW)
            layout.icon_positions[brush] = (
                left + column * _ICON_STRIDE,
                top + 26 + row * _ICON_STRIDE,
            )
        top += math.ceil(len(brushes) / _ICONS_PER_ROW) * _ICON_STRIDE + 36
    return layout


SIDEBAR_LAYOUT = _build_sidebar_layout()


class Camera:
    """The map viewport, of `width` by `height` pixels, centered on (`x`, `y`) in tiles."""

    def __init__(self, x: float, y: float) -> None:
        self.x, self.y = x, y
        self.tile_size = _DEFAULT_TILE_SIZE
        self.width = EDITOR_WIDTH - SIDEBAR_WIDTH
        self.height = EDITOR_HEIGHT - BAR_HEIGHT

    @property
    def region(self) -> Region:
        left = round(self.x * self.tile_size - self.width / 2)
        top = round(self.y * self.tile_size - self.height / 2)
        return Region(left, top, self.width, self.height, self.tile_size)

    def screen_to_cell(self, point: Point) -> Cell | None:
        """Return the cell at `point`, or None if `point` is outside the viewport.

        The cell may be outside the room.
        """
        x, y = point[0] - SIDEBAR_WIDTH, point[1] - BAR_HEIGHT
        if not (0 <= x < self.width and 0 <= y < self.height):
            return None
        column, row = self.region.to_tiles(x, y)
        return math.floor(column), math.floor(row)

    def cell_to_screen(self, cell: Cell) -> Point:
        """Return the center of `cell` in frame pixels."""
        x, y = self.region.to_screen(cell[0] + 0.5, cell[1] + 0.5)
        return x + SIDEBAR_WIDTH, y + BAR_HEIGHT

    def scroll(self, dx: float, dy: float) -> None:
        """Move the viewport right by `dx` pixels and down by `dy` pixels."""
        self.x += dx / self.tile_size
        self.y += dy / self.tile_size

    def zoom(self, step_count: int) -> None:
        """Advance `tile_size` by `step_count` entries of `TILE_SIZES`. Positive values zoom in."""
        index = TILE_SIZES.index(self.tile_size) + step_count
        self.tile_size = TILE_SIZES[min(max(index, 0), len(TILE_SIZES) - 1)]

    def clamp_to_room(self, room: Room) -> None:
        """Limit scrolling to `_MAX_OVERSCROLL` pixels beyond `room`, or center a smaller room."""
        self.x = self._clamp_center(self.x, room.width, self.width)
        self.y = self._clamp_center(self.y, room.height, self.height)

    def focus_cell(self, room: Room, cell: Cell) -> None:
        """Center the viewport on `room` along each axis on which it fits, otherwise on `cell`."""
        self.x = room.width / 2 if room.width * self.tile_size <= self.width else cell[0]
        self.y = room.height / 2 if room.height * self.tile_size <= self.height else cell[1]
        self.clamp_to_room(room)

    def _clamp_center(self, center: float, room_tiles: int, viewport_pixels: int) -> float:
        margin = min((viewport_pixels / 2 - _MAX_OVERSCROLL) / self.tile_size, room_tiles / 2)
        return min(max(center, margin), room_tiles - margin)
