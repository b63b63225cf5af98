"""Gamepad input, with the buttons and the left stick mapped to key names."""

import importlib
from typing import Any

_KEYS_BY_BUTTON = {
    "DPAD_LEFT": "left",
    "DPAD_RIGHT": "right",
    "DPAD_UP": "up",
    "DPAD_DOWN": "down",
    "A": "space",
    "B": "left shift",
    "X": "left shift",
    "Y": "r",
    "START": "return",
    "BACK": "escape",
}
_KEYS_BY_AXIS = {"LEFTX": ("left", "right"), "LEFTY": ("up", "down")}
_DEAD_ZONE = 14000  # the maximum axis value is 32,767


class Gamepads:
    """The merged input of all connected gamepads, including hot-plugged ones."""

    def __init__(self, pygame: Any) -> None:
        self._pygame = pygame
        self._controller_module = importlib.import_module("pygame._sdl2.controller")
        self._controller_module.init()
        self._controllers: list[Any] = []
        self._device_count = 0

    def get_held_keys(self) -> set[str]:
        """Return the names of the held keys, as of the latest poll of pygame's event queue."""
        self._refresh_controllers()
        return {key for controller in self._controllers for key in self._read_keys(controller)}

    def close(self) -> None:
        self._controllers.clear()
        self._controller_module.quit()

    def _refresh_controllers(self) -> None:
        module = self._controller_module
        device_count = module.get_count()
        if device_count != self._device_count or not all(
            controller.attached() for controller in self._controllers
        ):
            device_indices = filter(module.is_controller, range(device_count))
            self._controllers = [module.Controller(index) for index in device_indices]
            self._device_count = device_count

    def _read_keys(self, controller: Any) -> list[str]:
        keys = [
            key
            for button, key in _KEYS_BY_BUTTON.items()
            if controller.get_button(getattr(self._pygame, f"CONTROLLER_BUTTON_{button}"))
        ]
        for axis, (negative_key, positive_key) in _KEYS_BY_AXIS.items():
            axis_value = controller.get_axis(getattr(self._pygame, f"CONTROLLER_AXIS_{axis}"))
            if abs(axis_value) > _DEAD_ZONE:
                keys.append(positive_key if axis_value > 0 else negative_key)
        return keys
