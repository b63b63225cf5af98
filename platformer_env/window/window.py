"""A pygame window that displays frames and reads keyboard, mouse and gamepad input."""

import math
import os
import time
from dataclasses import dataclass, field
from importlib import metadata
from types import ModuleType
from typing import Any, Self
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

from platformer_env.helpers.errors import import_optional
from platformer_env.window.gamepad import Gamepads

_MOUSE_BUTTON_NAMES = {1: "left", 2: "middle", 3: "right"}
_MODIFIER_FLAGS = {
    "shift": "KMOD_SHIFT",
    "ctrl": "KMOD_CTRL",
    "alt": "KMOD_ALT",
    "meta": "KMOD_GUI",
}
_HEADLESS_DRIVERS = ("offscreen", "dummy")  # SDL's fallbacks when there is no display
_OPEN_WINDOWS: "WeakSet[Window]" = WeakSet()  # closing the last window quits pygame.display


class WindowError(RuntimeError):
    """An error in opening a window, such as a missing display."""


@dataclass(frozen=True)
class Input:
    """The keyboard, mouse and gamepad input since the previous frame.

    Key names are lowercase, such as "a", "left", "space", "return", "escape" and "left shift".
    Gamepad buttons and the left stick are reported as keys.

    Attributes:
        held: The keys that are held. Includes keys pressed and released within this frame.
        pressed: The keys that were pressed during this frame, in order.
        modifiers: The active modifiers, a subset of "shift", "ctrl", "alt" and "meta".
        mouse: The cursor's (x, y) in frame pixels, independent of the window's size.
        buttons: The held mouse buttons, a subset of "left", "middle" and "right". Includes
            buttons pressed and released within this frame.
        clicked: The mouse buttons that were pressed during this frame, in order.
        wheel: The (x, y) scroll steps. Positive is to the right and away from the user.
        quit: Whether the user requested to close the window.
        size: The window's (width, height) in pixels.
    """

    held: frozenset[str] = frozenset()
    pressed: tuple[str, ...] = ()
    modifiers: frozenset[str] = frozenset()
    mouse: tuple[int, int] = (0, 0)
    buttons: frozenset[str] = frozenset()
    clicked: tuple[str, ...] = ()
    wheel: tuple[int, int] = (0, 0)
    quit: bool = False
    size: tuple[int, int] = (0, 0)


@dataclass
class _FrameEvents:
    """An accumulator for the events of one frame."""

    pressed_keys: list[str] = field(default_factory=list)
    clicked_buttons: list[str] = field(default_factory=list)
    modifier_mask: int = 0
    wheel_x: int = 0
    wheel_y: int = 0
    is_quit_requested: bool = False


class Window:
    """A resizable window, usable as a context manager. F11 and Alt+Enter toggle full screen.

    Args:
        title: The text of the title bar.
        size: The initial (width, height) in pixels.
        close_on_quit: Whether a quit request closes the window. If False, it only sets
            `Input.quit`.

    Raises:
        WindowError: If there is no display, or the `pygame` distribution is installed instead of
            or in addition to `pygame-ce`.
    """

    def __init__(
        self, title: str, size: tuple[int, int] = (640, 480), close_on_quit: bool = True
    ) -> None:
        self._pygame = _import_pygame()
        self._window = _open_window(self._pygame, title, size)
        self._close_on_quit = close_on_quit
        self._next_frame_time = 0.0
        self._held_keys: set[str] = set()
        self._held_buttons: set[str] = set()
        self._mouse_position = 0, 0
        self._gamepads = Gamepads(self._pygame)
        self._gamepad_keys: set[str] = set()
        self.is_full_screen = False
        _OPEN_WINDOWS.add(self)
        self.closed = False
        self.input = Input()

    def show(self, frame: NDArray[np.uint8], fps: float = 60) -> Input:
        """Sleep until the next frame time, display `frame` scaled to fit, and poll the input.

        Args:
            frame: An RGB image of shape (height, width, 3).
            fps: The maximum frame rate, in frames per second. 0 disables the limit.

        Returns:
            The input since the previous call, or `Input(quit=True)` if the window is closed.
        """
        if self.closed:
            return self.input
        self._limit_frame_rate(fps)
        viewport = self._present_frame(frame)
        self.input = self._read_input(viewport, frame.shape[1] / viewport.width)
        if self.input.quit and self._close_on_quit:
            self.close()
        return self.input

    def toggle_full_screen(self) -> None:
        self.is_full_screen = not self.is_full_screen
        if self.is_full_screen:
            self._window.set_fullscreen(desktop=True)
        else:
            self._window.set_windowed()

    def set_title(self, title: str) -> None:
        if not self.closed:
            self._window.title = title

    def close(self) -> None:
        """Destroy the window. Repeated calls have no effect."""
        if self.closed:
            return
        self.closed = True
        self.input = Input(quit=True)
        self._window.destroy()
        _OPEN_WINDOWS.discard(self)
        if not _OPEN_WINDOWS and self._pygame.display.get_surface() is None:
            self._gamepads.close()
            self._pygame.display.quit()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _limit_frame_rate(self, fps: float) -> None:
        # `pygame.Clock` truncates to integer milliseconds, so it runs at 62.5 fps instead of 60.
        current_time = time.perf_counter()
        time.sleep(max(self._next_frame_time - current_time, 0))
        period = 1 / fps if fps > 0 else 0
        self._next_frame_time = max(self._next_frame_time + period, current_time + period / 2)

    def _present_frame(self, frame: NDArray[np.uint8]) -> Any:
        """Display `frame` letterboxed, and return its `pygame.Rect` in window pixels."""
        pygame = self._pygame
        surface = self._window.get_surface()
        image = pygame.image.frombuffer(frame.tobytes(), frame.shape[1::-1], "RGB")
        viewport = image.get_rect().fit(surface.get_rect())
        viewport.size = max(viewport.width, 1), max(viewport.height, 1)
        surface.fill("black")
        surface.blit(pygame.transform.scale(image, viewport.size), viewport)
        self._window.flip()
        return viewport

    def _read_input(self, viewport: Any, frame_scale: float) -> Input:
        """Poll and return the input. `frame_scale` is in frame pixels per window pixel."""
        pygame = self._pygame
        frame_events = _FrameEvents()
        for event in _poll_events(pygame, self._window):
            self._handle_event(event, frame_events)
        modifier_mask = frame_events.modifier_mask | pygame.key.get_mods()
        previous_gamepad_keys = self._gamepad_keys
        self._gamepad_keys = self._gamepads.get_held_keys()
        frame_events.pressed_keys += sorted(self._gamepad_keys - previous_gamepad_keys)
        mouse_x = math.floor((self._mouse_position[0] - viewport.x) * frame_scale)
        mouse_y = math.floor((self._mouse_position[1] - viewport.y) * frame_scale)
        return Input(
            held=frozenset(self._held_keys.union(frame_events.pressed_keys, self._gamepad_keys)),
            pressed=tuple(frame_events.pressed_keys),
            modifiers=frozenset(
                name
                for name, flag in _MODIFIER_FLAGS.items()
                if modifier_mask & getattr(pygame, flag)
            ),
            mouse=(mouse_x, mouse_y),
            buttons=frozenset(self._held_buttons.union(frame_events.clicked_buttons)),
            clicked=tuple(frame_events.clicked_buttons),
            wheel=(frame_events.wheel_x, frame_events.wheel_y),
            quit=frame_events.is_quit_requested,
            size=self._window.size,
        )

    def _handle_event(self, event: Any, frame_events: _FrameEvents) -> None:
        pygame = self._pygame
        if event.type == pygame.KEYDOWN and _is_full_screen_shortcut(pygame, event):
            self.toggle_full_screen()
        elif event.type == pygame.KEYDOWN:
            key = pygame.key.name(event.key)
            self._held_keys.add(key)
            frame_events.pressed_keys.append(key)
            frame_events.modifier_mask |= event.mod
        elif event.type == pygame.KEYUP:
            self._held_keys.discard(pygame.key.name(event.key))
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button in _MOUSE_BUTTON_NAMES:
            button = _MOUSE_BUTTON_NAMES[event.button]
            self._held_buttons.add(button)
            frame_events.clicked_buttons.append(button)
        elif event.type == pygame.MOUSEBUTTONUP:
            self._held_buttons.discard(_MOUSE_BUTTON_NAMES.get(event.button, ""))
        elif event.type == pygame.MOUSEWHEEL:
            frame_events.wheel_x += event.x
            frame_events.wheel_y += event.y
        elif event.type in (pygame.QUIT, pygame.WINDOWCLOSE):
            frame_events.is_quit_requested = True
        self._mouse_position = getattr(event, "pos", self._mouse_position)


def _is_full_screen_shortcut(pygame: ModuleType, key_event: Any) -> bool:
    is_alt_held = bool(key_event.mod & pygame.KMOD_ALT)
    return key_event.key == pygame.K_F11 or (is_alt_held and key_event.key == pygame.K_RETURN)


def _poll_events(pygame: ModuleType, window: Any) -> list[Any]:
    """Drain the process-wide event queue, and return the events for `window` or for no window.

    Close events for other windows are posted to the queue again.
    """
    events = []
    for event in pygame.event.get():
        target_window = getattr(event, "window", None)
        if target_window is None or target_window is window:
            events.append(event)
        elif event.type == pygame.WINDOWCLOSE:
            pygame.event.post(event)
    return events


def _import_pygame() -> ModuleType:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    # SDL's signal handler converts SIGTERM into a quit event, which would only close the window.
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
    if any(metadata.distributions(name="pygame")):
        raise WindowError(
            "the window requires pygame-ce, but the conflicting distribution pygame is installed; "
            "run: pip uninstall -y pygame pygame-ce && pip install pygame-ce"
        )
    return import_optional("pygame", "play")


def _open_window(pygame: ModuleType, title: str, size: tuple[int, int]) -> Any:
    hint = 'without a display, use render_mode="rgb_array" or record a video'
    try:
        pygame.display.init()
        driver = pygame.display.get_driver()
        if driver in _HEADLESS_DRIVERS and os.environ.get("SDL_VIDEODRIVER") != driver:
            pygame.display.quit()
            raise WindowError(f"there is no display to open a window on; {hint}")
        # SDL may recreate the native window in `get_surface`, so it is shown only after that call.
        window = pygame.Window(title, size, resizable=True, hidden=True)
        window.get_surface()
        window.show()
        return window
    except pygame.error as error:
        raise WindowError(f"cannot open a window ({error}); {hint}") from error
