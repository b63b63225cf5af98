"""Dispatch of mouse input and held keys to the active tool, the document and the camera."""

import numpy as np

from platformer_env.editor import cell_masks, edits
from platformer_env.editor.brushes import BRUSHES, Brush, get_brush_at
from platformer_env.editor.document import EditorDocument
from platformer_env.editor.layout import (
    ICON_SIZE,
    SIDEBAR_LAYOUT,
    TOOL_BUTTON_SIZE,
    Camera,
    Point,
    find_item_at,
)
from platformer_env.editor.mouse_tools import EditorTool, PencilTool
from platformer_env.window.window import Input
from platformer_env.world.room_objects import Cell

_SCROLL_DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
_SCROLL_DIRECTIONS |= {"a": (-1, 0), "d": (1, 0), "w": (0, -1), "s": (0, 1)}
_KEY_SCROLL_PIXELS = 12
_WHEEL_SCROLL_PIXELS = 48
_REPEAT_DELAY_FRAMES = 24
_REPEAT_INTERVAL_FRAMES = 3


def has_command_modifier(user_input: Input) -> bool:
    """Return whether Ctrl or Meta is held."""
    return bool(user_input.modifiers & {"ctrl", "meta"})


class ToolController:
    """The active tool, brush, camera and cursor cell for editing `document`."""

    def __init__(self, document: EditorDocument) -> None:
        self.document = document
        self.brush = BRUSHES[0]
        self.tool: EditorTool = PencilTool(document)
        self.cursor: Cell | None = None
        self.camera = Camera(0, 0)
        self.camera.focus_cell(document.room, document.level.start)
        self._previous_input = Input()
        # Keys that were held with a modifier, such as S in Ctrl+S, do not scroll until released.
        self._shortcut_keys: frozenset[str] = frozenset()
        self._is_dragging = False  # true only if the press was inside the map viewport
        self._resize_frame_count = 0  # frames since a resize key was pressed; 0 if none is held

    def update(self, user_input: Input) -> None:
        """Apply one frame of input. Commit the changes unless a drag or resize is in progress."""
        try:
            self._handle_scrolling(user_input)
            self.camera.clamp_to_room(self.document.room)
            self._handle_resize_keys(user_input)
            self._handle_mouse(user_input)
        finally:
            self._previous_input = user_input
            if not (self._is_dragging or self._resize_frame_count):
                self.document.commit_changes()

    def cycle_brush(self, offset: int) -> None:
        """Select the brush `offset` entries after the current one in `BRUSHES`, wrapping around."""
        index = BRUSHES.index(self.brush) if self.brush in BRUSHES else 0
        self._select_brush(BRUSHES[(index + offset) % len(BRUSHES)])

    def pick_brush(self) -> None:
        """Select the brush that matches the cell at `cursor`."""
        if self.cursor and cell_masks.is_in_bounds(self.document.room, self.cursor):
            self._select_brush(get_brush_at(self.document.room, self.cursor))

    def select_tool(self, tool_class: type[EditorTool]) -> None:
        self.tool = tool_class(self.document)
        self._is_dragging = False

    def _select_brush(self, brush: Brush) -> None:
        self.brush = brush
        if self.tool.hint:  # only the tools that ignore the brush have a hint
            self.select_tool(PencilTool)

    def _handle_scrolling(self, user_input: Input) -> None:
        wheel_x, wheel_y = user_input.wheel
        if has_command_modifier(user_input):
            self.camera.zoom(wheel_y)
        elif "shift" in user_input.modifiers:
            self.camera.scroll((wheel_x - wheel_y) * _WHEEL_SCROLL_PIXELS, 0)
        else:
            self.camera.scroll(wheel_x * _WHEEL_SCROLL_PIXELS, -wheel_y * _WHEEL_SCROLL_PIXELS)
        if user_input.modifiers:
            self._shortcut_keys = user_input.held
        else:
            self._shortcut_keys &= user_input.held
        for key in user_input.held - self._shortcut_keys:
            dx, dy = _SCROLL_DIRECTIONS.get(key, (0, 0))
            self.camera.scroll(dx * _KEY_SCROLL_PIXELS, dy * _KEY_SCROLL_PIXELS)
        if "middle" in user_input.buttons & self._previous_input.buttons:
            self.camera.scroll(*np.subtract(self._previous_input.mouse, user_input.mouse))

    def _handle_resize_keys(self, user_input: Input) -> None:
        held_sides = [side for side in edits.ROOM_SIDES if side in user_input.held]
        if not held_sides or "shift" not in user_input.modifiers:
            self._resize_frame_count = 0
            return
        pressed_sides = [key for key in user_input.pressed if key in held_sides]
        self._resize_frame_count = 1 if pressed_sides else self._resize_frame_count + 1
        is_key_repeat = (
            self._resize_frame_count > _REPEAT_DELAY_FRAMES
            and self._resize_frame_count % _REPEAT_INTERVAL_FRAMES == 0
        )
        for side in held_sides if is_key_repeat else pressed_sides:
            self._resize_room(side, -1 if has_command_modifier(user_input) else 1)

    def _resize_room(self, side: str, size_delta: int) -> None:
        level = edits.resize_room(self.document.level, self.document.room_index, side, size_delta)
        self.document.apply_change(level)
        if side == "left":
            self.camera.x += size_delta
        elif side == "up":
            self.camera.y += size_delta

    def _handle_mouse(self, user_input: Input) -> None:
        previous_cell = self.cursor
        self.cursor = self.camera.screen_to_cell(user_input.mouse)
        is_erasing = "right" in user_input.buttons
        if {"left", "right"}.intersection(user_input.clicked):
            self._handle_click(user_input.mouse, is_erasing)
        elif user_input.buttons.isdisjoint({"left", "right"}):
            self._is_dragging = False
        elif self._is_dragging and self.cursor and self.cursor != previous_cell:
            self.tool.handle_drag(previous_cell or self.cursor, self.cursor, self.brush, is_erasing)

    def _handle_click(self, point: Point, is_erasing: bool) -> None:
        self.document.commit_changes()
        self._is_dragging = self.cursor is not None
        if tool_class := find_item_at(point, SIDEBAR_LAYOUT.tool_positions, TOOL_BUTTON_SIZE):
            self.select_tool(tool_class)
        elif brush := find_item_at(point, SIDEBAR_LAYOUT.icon_positions, (ICON_SIZE, ICON_SIZE)):
            self._select_brush(brush)
        elif self.cursor:
            self.tool.handle_press(self.cursor, self.brush, is_erasing)
