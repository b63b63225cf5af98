"""The level selection menu, drawn over a preview of the selected level."""

import functools
from collections.abc import Callable

from platformer_env.catalog import ENVS_BY_NAME, load_named_level
from platformer_env.formats import list_bundled_levels
from platformer_env.play.play_screen import PlayScreen
from platformer_env.play.screen import Notification, append_hint_bar, draw_message
from platformer_env.render import View, draw_panel, still_scene
from platformer_env.render.palette import Pixels
from platformer_env.window.window import Input

_SELECTION_OFFSETS = {"up": -1, "w": -1, "down": 1, "s": 1}
_KEY_HINTS = {"↑↓": "choose", "enter": "play", "esc": "quit"}


class Menu:
    """A `Screen` that lists the registered envs and the bundled levels.

    `screen_factory` maps the selected name to a `PlayScreen`, which replaces the menu until its
    `is_done` is true.
    """

    def __init__(self, screen_factory: Callable[[str], PlayScreen]) -> None:
        self.descriptions = {
            name: registration.description for name, registration in ENVS_BY_NAME.items()
        }
        for name in list_bundled_levels():
            self.descriptions.setdefault(name, "a bundled level")
        self.names = list(self.descriptions)
        self.selected_index = 0
        self.play_screen: PlayScreen | None = None
        self.is_done = False
        self.notification = Notification()
        self._screen_factory = screen_factory
        self._is_loading = False

    @property
    def title(self) -> str:
        return self.play_screen.title if self.play_screen else "menu"

    def update(self, user_input: Input) -> None:
        self.is_done = user_input.quit
        if self.play_screen:
            self.play_screen.update(user_input)
            if self.play_screen.is_done:
                self.play_screen = None
        elif self._is_loading:
            # Deferred by one frame, so that "loading..." is visible during JIT compilation.
            self._load_selection()
        else:
            self.notification.update_timer()
            for key in user_input.pressed:
                self._handle_key(key)

    def render_frame(self) -> Pixels:
        if self.play_screen:
            return self.play_screen.render_frame()
        name = self.names[self.selected_index]
        frame = _render_preview(name).copy()
        draw_panel(frame, "Platformer", self.names, self.selected_index)
        if self.notification.text:
            self.notification.draw(frame)
        else:
            draw_message(frame, "loading..." if self._is_loading else self.descriptions[name])
        return append_hint_bar(frame, _KEY_HINTS)

    def _handle_key(self, key: str) -> None:
        self.notification = Notification()
        if key in _SELECTION_OFFSETS:
            self.selected_index = (self.selected_index + _SELECTION_OFFSETS[key]) % len(self.names)
        elif key in ("return", "enter", "space"):
            self._is_loading = True
        elif key == "escape":
            self.is_done = True

    def _load_selection(self) -> None:
        self._is_loading = False
        try:
            self.play_screen = self._screen_factory(self.names[self.selected_index])
        except ValueError as error:
            self.notification.show_warning(error)


@functools.cache
def _render_preview(name: str) -> Pixels:
    return View().frame(still_scene(load_named_level(name)))
