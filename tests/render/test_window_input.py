"""Tests of `Window` on an X server, with input injected by xdotool."""

import ctypes
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import ImageGrab

from platformer_env.window import window as window_module
from platformer_env.window.window import Window, WindowError

FRAME = np.full((120, 160, 3), (10, 200, 30), np.uint8)
TIMEOUT_SECONDS = 10


@pytest.fixture
def window(display, monkeypatch):
    if shutil.which("xdotool") is None:
        pytest.skip("needs xdotool")
    monkeypatch.setenv("DISPLAY", display)
    monkeypatch.setenv("SDL_VIDEODRIVER", "x11")
    with Window("window under test", (160, 120)) as test_window:
        test_window.show(FRAME)
        run_window_command("windowmove", "%1", 0, 0, "windowfocus", "--sync", "%1")
        yield test_window


def run_xdotool(*arguments):
    subprocess.run(["xdotool", *map(str, arguments)], check=True, timeout=TIMEOUT_SECONDS)


def run_window_command(*arguments):
    run_xdotool("search", "--sync", "--onlyvisible", "--class", ".", *arguments)


def wait_for_input(window, predicate):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not predicate(window.show(FRAME, 200)):
        assert time.monotonic() < deadline, window.input
    return window.input


def test_input_reports_key_press_hold_and_release(window):
    run_xdotool("keydown", "ctrl", "keydown", "Left")
    user_input = wait_for_input(window, lambda user_input: "left" in user_input.pressed)
    assert (user_input.held, user_input.modifiers) == ({"left", "left ctrl"}, {"ctrl"})
    assert "left" in wait_for_input(window, lambda user_input: not user_input.pressed).held
    run_xdotool("keyup", "Left", "keyup", "ctrl")
    assert not wait_for_input(window, lambda user_input: not user_input.held).modifiers
    run_xdotool("key", "space")
    assert (
        "space" in wait_for_input(window, lambda user_input: user_input.pressed == ("space",)).held
    )


def test_frame_and_mouse_position_scale_with_window(window, display):
    run_window_command("windowsize", "--sync", "%1", 400, 240)  # scale 2, with 40 px margins

    def is_frame_scaled(_):
        screenshot = ImageGrab.grab(xdisplay=display)
        return [screenshot.getpixel((x, 230)) for x in (30, 350)] == [(0, 0, 0), (10, 200, 30)]

    wait_for_input(window, is_frame_scaled)
    run_xdotool("mousemove", 140, 60, "mousedown", 3)
    user_input = wait_for_input(window, lambda user_input: user_input.clicked)
    assert (user_input.mouse, user_input.clicked, user_input.buttons) == (
        (50, 30),
        ("right",),
        {"right"},
    )
    run_xdotool("mouseup", 3, "click", 4)
    assert wait_for_input(window, lambda user_input: user_input.wheel != (0, 0)).wheel == (0, 1)
    assert not window.show(FRAME).buttons


def test_show_drains_event_queue_and_quit_closes_window(window):
    pygame = sys.modules["pygame"]
    for _ in range(500):
        pygame.event.post(pygame.Event(pygame.USEREVENT))
    assert not window.show(FRAME).quit
    assert not pygame.event.peek(pygame.USEREVENT)
    pygame.event.post(pygame.Event(pygame.QUIT))
    assert window.show(FRAME).quit
    assert window.closed
    assert window.show(FRAME).quit


def test_close_event_affects_only_target_window(window):
    pygame = sys.modules["pygame"]
    with Window("second window", close_on_quit=False) as other_window:
        pygame.event.post(pygame.Event(pygame.WINDOWCLOSE, window=other_window._window))
        assert not window.show(FRAME).quit
        assert other_window.show(FRAME).quit
        assert not other_window.closed
    assert not window.show(FRAME).quit


def test_show_limits_frame_rate(window, monkeypatch):
    class FakeClock:
        current_time = time.perf_counter() + 1

        def perf_counter(self):
            return self.current_time

        def sleep(self, seconds):
            self.current_time += seconds

    clock = FakeClock()
    monkeypatch.setattr(window_module, "time", clock)
    start_time = clock.current_time
    for _ in range(61):
        window.show(FRAME, 60)
        clock.current_time += 0.005
    assert clock.current_time - start_time == pytest.approx(1, abs=0.01)


def test_missing_display_raises_window_error_without_pygame_banner():
    script = "from platformer_env.window import Window; Window('none')"
    unset_variables = (
        "DISPLAY",
        "WAYLAND_DISPLAY",
        "SDL_VIDEODRIVER",
        "PYGAME_HIDE_SUPPORT_PROMPT",
    )
    environment = {name: value for name, value in os.environ.items() if name not in unset_variables}
    if sys.platform != "linux":
        pytest.skip("a display is always available on this platform")
    result = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert b"WindowError" in result.stderr
    assert b"rgb_array" in result.stderr
    assert not result.stdout


def test_conflicting_pygame_distribution_raises_window_error(tmp_path, monkeypatch):
    (tmp_path / "pygame-2.6.1.dist-info").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(WindowError, match="pip uninstall"):
        Window("conflict")


def test_gamepad_reports_keys_until_disconnected(window):
    memory_maps = Path("/proc/self/maps").read_text()
    sdl = ctypes.CDLL(re.search(r"/\S*pygame\S*/libSDL2-\S*", memory_maps)[0])
    sdl.SDL_JoystickOpen.restype = ctypes.c_void_p
    device_index = sdl.SDL_JoystickAttachVirtual(
        1, 6, 15, 0
    )  # type 1 (controller), 6 axes, 15 buttons
    joystick = ctypes.c_void_p(sdl.SDL_JoystickOpen(device_index))
    sdl.SDL_JoystickSetVirtualButton(joystick, 0, 1)
    assert wait_for_input(window, lambda user_input: user_input.pressed).pressed == ("space",)
    sdl.SDL_JoystickSetVirtualAxis(joystick, 0, -30000)
    sdl.SDL_JoystickSetVirtualAxis(joystick, 1, 3000)
    assert wait_for_input(window, lambda user_input: user_input.pressed).held == {"space", "left"}
    sdl.SDL_JoystickDetachVirtual(device_index)
    wait_for_input(window, lambda user_input: not user_input.held)
