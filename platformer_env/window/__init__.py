"""The pygame window, with keyboard, mouse and gamepad input."""

from platformer_env.window.window import Input, Window, WindowError

__all__ = ["Input", "Window", "WindowError"]
