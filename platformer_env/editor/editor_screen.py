"""The editor's screen: key commands, planner status, playtesting and quit confirmation."""

from collections.abc import Callable
from functools import partial

from platformer_env.catalog import LEVEL_FILE_ENV
from platformer_env.editor import drawing, edits, room_edits
from platformer_env.editor.document import EditorDocument
from platformer_env.editor.layout import EDITOR_HEIGHT, EDITOR_WIDTH, SIDEBAR_WIDTH
from platformer_env.editor.level_file import LevelFile
from platformer_env.editor.mouse_tools import TOOL_CLASSES
from platformer_env.editor.tool_controller import ToolController, has_command_modifier
from platformer_env.helpers.errors import LevelError
from platformer_env.play import PlayScreen, create_session
from platformer_env.play.planning import BackgroundSearch
from platformer_env.play.screen import (
    BAR_HEIGHT,
    Notification,
    append_hint_bar,
    compute_frame_size,
    draw_key_help,
    draw_message,
)
from platformer_env.render import draw_panel
from platformer_env.render.palette import Pixels
from platformer_env.window.window import Input
from platformer_env.world.level import Level
from platformer_env.world.physics import PHYSICS_PROFILES

KEY_HELP = {
    "left, right button": "paint, erase",
    "1, 2, 3": "pencil, rectangle, fill",
    "4": "a path for a lift, a saw or a flyer",
    "5": "link a door",
    "Q, E": "previous and next brush",
    "I": "take the brush from the map",
    "arrows, WASD, wheel": "scroll",
    "+, -": "zoom",
    "shift+arrow": "add a row or column there",
    "ctrl+shift+arrow": "remove one",
    "B, G": "next theme, next physics",
    "tab": "next room",
    "N, ctrl+delete": "add a room, remove this one",
    "ctrl+Z, ctrl+Y": "undo, redo",
    "P, enter": "play from the mouse, or the start",
    "T": "the planner's route",
    "ctrl+S": "save",
    "esc": "quit",
}
_KEY_HINTS = {
    "click": "paint",
    "right": "erase",
    "P": "play here",
    "ctrl+S": "save",
    "H": "all keys",
}
_QUIT_DIALOG_LINES = ["S: save and quit", "D: discard the changes", "esc: keep editing"]
_MAX_TITLE_LENGTH = 22
_MAX_SEARCH_STATUS_LENGTH = 28

_CommandTable = dict[str, Callable[[], object]]


class Editor:
    """A `Screen` that edits the level of `file`, and reruns the planner after each change."""

    def __init__(self, file: LevelFile) -> None:
        self.file = file
        self.document = EditorDocument(file.level)
        self.tool_controller = ToolController(self.document)
        self.search = BackgroundSearch()
        self.notification = Notification()
        self.playtest_screen: PlayScreen | None = None
        self.is_done = False
        self.is_confirming_quit = False
        self.is_help_visible = False
        self.is_route_visible = True
        self.save_messages: list[str] = []  # one per successful save
        self._submitted_level: Level | None = None

    @property
    def has_unsaved_changes(self) -> bool:
        return self.document.level != self.file.level

    @property
    def title(self) -> str:
        file_name = self.file.path.name
        return f"{file_name}*" if self.has_unsaved_changes else file_name

    def update(self, user_input: Input) -> None:
        width, height = compute_frame_size(user_input, (EDITOR_WIDTH, EDITOR_HEIGHT))
        self.tool_controller.camera.width = width - SIDEBAR_WIDTH
        self.tool_controller.camera.height = height - BAR_HEIGHT
        if self.playtest_screen:
            self.playtest_screen.update(user_input)
            if self.playtest_screen.is_done:
                self.playtest_screen = None
        elif self.is_confirming_quit:
            self._handle_quit_dialog(user_input.pressed)
        else:
            self._handle_editing_input(user_input)
        if user_input.quit:
            self._request_quit()
        if self.playtest_screen:
            self.playtest_screen.view.resize(width, height)
        self.notification.update_timer()
        if not self._is_search_current and not self.document.has_pending_changes:
            self._submitted_level = self.document.level
            self.search.submit_level(self.document.level)

    def render_frame(self) -> Pixels:
        if self.playtest_screen:
            return self.playtest_screen.render_frame()
        plan = self.search.plan if self._is_search_current else None
        search_status = self.search.status_message if self._is_search_current else ""
        visible_plan = plan if self.is_route_visible else None
        map_image = drawing.render_map(self.document, self.tool_controller, visible_plan)
        if len(search_status) > _MAX_SEARCH_STATUS_LENGTH:
            draw_message(map_image, "" if self.notification.text else search_status, "o")
            search_status = "it cannot be played"
        elif not self.notification.text:
            draw_message(map_image, self.tool_controller.tool.hint, "c")
        self._draw_panels(map_image)
        if self.search.is_running:
            color_code = "S"
        else:
            color_code = "e" if plan and plan.status == "solved" else "o"
        frame = drawing.render_editor(
            map_image, self.tool_controller, self._format_status(), search_status, color_code
        )
        return append_hint_bar(frame, _KEY_HINTS)

    @property
    def _is_search_current(self) -> bool:
        return self._submitted_level is self.document.level

    def _handle_editing_input(self, user_input: Input) -> None:
        try:
            if not self.is_help_visible:
                self.tool_controller.update(user_input)
            if has_command_modifier(user_input):
                commands = self._build_modifier_commands(user_input)
            else:
                commands = self._build_key_commands()
            for key in user_input.pressed:
                if key in commands:
                    commands[key]()
        except LevelError as error:
            self.notification.show_warning(f"cannot do that: {error}")
        self.tool_controller.camera.clamp_to_room(self.document.room)

    def _build_modifier_commands(self, user_input: Input) -> _CommandTable:
        return {
            "z": self.document.redo if "shift" in user_input.modifiers else self.document.undo,
            "y": self.document.redo,
            "s": self._save_level,
            "q": self._request_quit,
            **dict.fromkeys(("delete", "backspace"), self._remove_room),
        }

    def _build_key_commands(self) -> _CommandTable:
        controller = self.tool_controller
        tool_commands = {
            str(tool_number): partial(controller.select_tool, tool_class)
            for tool_number, tool_class in enumerate(TOOL_CLASSES, 1)
        }
        return {
            "q": lambda: controller.cycle_brush(-1),
            "e": lambda: controller.cycle_brush(1),
            "i": controller.pick_brush,
            **dict.fromkeys(("+", "=", "[+]"), lambda: controller.camera.zoom(1)),
            **dict.fromkeys(("-", "[-]"), lambda: controller.camera.zoom(-1)),
            **tool_commands,
            "b": self._cycle_theme,
            "g": self._cycle_physics,
            "n": self._add_room,
            "tab": self._select_next_room,
            "p": self._start_playtest_at_cursor,
            "return": lambda: self._start_playtest(self.document.level),
            "t": self._toggle_route,
            **dict.fromkeys(("h", "f1"), self._toggle_help),
            "escape": self._toggle_help if self.is_help_visible else self._request_quit,
        }

    def _toggle_route(self) -> None:
        self.is_route_visible = not self.is_route_visible

    def _toggle_help(self) -> None:
        self.is_help_visible = not self.is_help_visible

    def _commit_level(self, level: Level) -> None:
        self.document.apply_change(level)
        self.document.commit_changes()

    def _cycle_theme(self) -> None:
        self._commit_level(edits.cycle_theme(self.document.level, self.document.room_index))

    def _cycle_physics(self) -> None:
        self._commit_level(edits.cycle_physics(self.document.level))
        physics = self.document.level.physics
        [profile_name] = [name for name, profile in PHYSICS_PROFILES.items() if profile == physics]
        self.notification.show_message(f"{profile_name} physics")

    def _add_room(self) -> None:
        self._commit_level(room_edits.add_room(self.document.level))
        self.document.room_index = len(self.document.level.rooms) - 1
        self.tool_controller.camera.focus_cell(self.document.room, (0, 0))

    def _remove_room(self) -> None:
        self._commit_level(room_edits.remove_room(self.document.level, self.document.room_index))
        # Clears the tool's selection, whose room index may be stale.
        self.tool_controller.select_tool(type(self.tool_controller.tool))

    def _select_next_room(self) -> None:
        document = self.document
        document.select_next_room()
        if document.room_index == 0:
            cell = document.level.start
        else:
            links = room_edits.get_incoming_links(document.level, document.room_index)
            cell = links[0].arrival if links else (0, 0)
        self.tool_controller.camera.focus_cell(document.room, cell)

    def _start_playtest_at_cursor(self) -> None:
        level = self.document.level
        if cell := self.tool_controller.cursor:
            level = edits.move_start(level, self.document.room_index, cell)
        self._start_playtest(level)

    def _start_playtest(self, level: Level) -> None:
        self.playtest_screen = PlayScreen(create_session(LEVEL_FILE_ENV.env_id, level=level))
        self.playtest_screen.notification.show_message("esc: back to the editor")

    def _save_level(self) -> bool:
        """Save the level, show the result as a notification, and return whether it succeeded."""
        try:
            self.save_messages.append(self.file.save(self.document.level))
        except (OSError, LevelError) as error:
            reason = getattr(error, "strerror", None) or error
            self.notification.show_warning(f"not saved: {reason}")
            return False
        self.notification.show_message(self.save_messages[-1])
        return True

    def _request_quit(self) -> None:
        self.playtest_screen = None
        self.is_help_visible = False
        self.is_confirming_quit = self.has_unsaved_changes
        self.is_done = not self.is_confirming_quit

    def _handle_quit_dialog(self, pressed_keys: tuple[str, ...]) -> None:
        for key in pressed_keys:
            if key in ("s", "d", "escape"):
                self.is_done = key == "d" or (key == "s" and self._save_level())
                self.is_confirming_quit = False
                return

    def _draw_panels(self, map_image: Pixels) -> None:
        self.notification.draw(map_image)
        if self.is_help_visible:
            draw_key_help(map_image, KEY_HELP)
        if self.is_confirming_quit:
            draw_panel(map_image, "Save first?", _QUIT_DIALOG_LINES)

    def _format_status(self) -> str:
        title = self.title
        if len(title) > _MAX_TITLE_LENGTH:
            title = f"..{title[2 - _MAX_TITLE_LENGTH :]}"
        status = f"{title}  {self.document.room.width}×{self.document.room.height}"
        room_count = len(self.document.level.rooms)
        if room_count > 1:
            status += f"  room {self.document.room_index + 1}/{room_count}"
        return status
