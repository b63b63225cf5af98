"""The `Screen` protocol, its main loop, and the UI elements that screens have in common."""

import textwrap
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Protocol

import numpy as np

from platformer_env.play.planning import cancel_searches
from platformer_env.render import draw_label, draw_panel, draw_text, fill_box, measure_text
from platformer_env.render.palette import Pixels
from platformer_env.window.window import Input, Window
from platformer_env.world.tiles import TICKS_PER_SECOND

BAR_HEIGHT = 28  # the height of the hint bar and of the status bar, in pixels
_MARGIN_PIXELS = 10
_MAX_UNSCALED_WIDTH, _MAX_UNSCALED_HEIGHT = 1280, 720
_MAX_FRAME_DIMENSION = 2560
_MIN_NOTIFICATION_FRAMES = 4 * TICKS_PER_SECOND


class Screen(Protocol):
    """A UI state that consumes `Input` and renders frames, independently of any display."""

    is_done: bool

    @property
    def title(self) -> str: ...

    def update(self, user_input: Input) -> None: ...

    def render_frame(self) -> Pixels: ...


def run_screen(screen: Screen, full_screen: bool = False) -> None:
    """Display `screen` in a window, with one update per tick, until `screen.is_done` is true."""
    frame = screen.render_frame()
    title = screen.title
    with (
        Window(_format_title(title), frame.shape[1::-1], close_on_quit=False) as window,
        ExitStack() as exit_stack,
    ):
        exit_stack.callback(cancel_searches)
        if full_screen:
            window.toggle_full_screen()
        while not screen.is_done:
            screen.update(window.show(frame, TICKS_PER_SECOND))
            frame = screen.render_frame()
            if screen.title != title:
                title = screen.title
                window.set_title(_format_title(title))


def compute_frame_size(user_input: Input, min_size: tuple[int, int]) -> tuple[int, int]:
    """Return the (width, height) in pixels of a frame that fills the window above the hint bar.

    The frame is upscaled in a window larger than 1280x720, and downscaled in one smaller than
    `min_size`. Returns `min_size` if `user_input.size` is unset.
    """
    if not all(user_input.size):
        return min_size
    window_width, window_height = user_input.size
    min_width, min_height = min_size
    scale = min(window_width / _MAX_UNSCALED_WIDTH, window_height / _MAX_UNSCALED_HEIGHT)
    scale = max(scale, 1, max(user_input.size) / _MAX_FRAME_DIMENSION)
    scale = min(scale, window_width / min_width, window_height / (min_height + BAR_HEIGHT))
    width = min(round(window_width / scale), _MAX_FRAME_DIMENSION)
    height = min(round(window_height / scale), _MAX_FRAME_DIMENSION)
    return width, height - BAR_HEIGHT


def _format_title(title: str) -> str:
    return f"{title} - platformer".encode(errors="replace").decode().replace("\0", "")


def append_hint_bar(frame: Pixels, hints: Mapping[str, str]) -> Pixels:
    """Return `frame` with `BAR_HEIGHT` more rows, which list the keys and actions in `hints`."""
    height, width = frame.shape[:2]
    frame = np.pad(frame, ((0, BAR_HEIGHT), (0, 0), (0, 0)))
    fill_box(frame, 0, height, width, BAR_HEIGHT, "k")
    x = _MARGIN_PIXELS
    for key, description in hints.items():
        for text, color_code in ((f"{key} ", "y"), (f"{description}  ", "S")):
            draw_text(frame, text, x, height + 5, color_code)
            x += measure_text(text)[0]
    return frame


def draw_key_help(frame: Pixels, key_help: Mapping[str, str]) -> None:
    """Draw a two-column panel of the key names and descriptions in `key_help`."""
    key_width = max(map(len, key_help)) + 2
    row_width = key_width + max(map(len, key_help.values()))
    rows = (f"{key:{key_width}}{text}".ljust(row_width) for key, text in key_help.items())
    # `draw_panel` centers and wraps its text, so only no-break spaces keep the columns aligned.
    draw_panel(frame, "Keys", [row.replace(" ", "\N{NO-BREAK SPACE}") for row in rows])


def draw_message(frame: Pixels, text: str, color_code: str = "W") -> None:
    """Draw `text` at the bottom of `frame`, wrapped to at most 10 lines."""
    column_count = (frame.shape[1] - 2 * _MARGIN_PIXELS) // measure_text(" ")[0]
    if wrapped_text := textwrap.fill(text, column_count, max_lines=10):
        y = frame.shape[0] - measure_text(wrapped_text)[1] - 8
        draw_label(frame, wrapped_text, _MARGIN_PIXELS, y, color_code)


class Notification:
    """A transient message, which expires after 4 seconds plus 2 frames per character."""

    def __init__(self) -> None:
        self.text = ""
        self._color_code = "W"
        self._remaining_frames = 0

    def show_message(self, text: str) -> None:
        self.text = text
        self._color_code = "W"
        self._remaining_frames = _MIN_NOTIFICATION_FRAMES + 2 * len(text)

    def show_warning(self, warning: object) -> None:
        self.show_message(str(warning))
        self._color_code = "o"

    def update_timer(self) -> None:
        """Advance the timer by one frame, and clear `text` on expiry."""
        self._remaining_frames -= 1
        if self._remaining_frames <= 0:
            self.text = ""

    def draw(self, frame: Pixels) -> None:
        draw_message(frame, self.text, self._color_code)
