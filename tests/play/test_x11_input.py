"""End-to-end tests of the play and edit commands on an X server, synchronized by polling."""

import json
import os
import shutil
import subprocess
import sys
import time

import gymnasium as gym
import numpy as np
import pytest
from PIL import ImageGrab
from play_inputs import STEP_LEVEL

import platformer_env as pe
from platformer_env.editor import Editor, LevelFile
from platformer_env.editor.layout import SIDEBAR_LAYOUT
from platformer_env.render.palette import get_color
from platformer_env.replay import Replay

TIMEOUT_SECONDS = 200  # allows for JIT compilation with a cold cache under CPU load
LEFT_BUTTON, RIGHT_BUTTON = 1, 3


class X11Driver:
    """A driver that runs a CLI subprocess on `display`, injects input and captures the screen."""

    def __init__(self, display, working_directory):
        self.display = display
        self.working_directory = working_directory
        self.process = None
        self.environment = os.environ | {"DISPLAY": display, "SDL_VIDEODRIVER": "x11"}

    def launch_command(self, *arguments):
        """Start the CLI with `arguments`, focus its window and wait for the first frame."""
        command = [sys.executable, "-m", "platformer_env", *arguments, "--json"]
        self.process = subprocess.Popen(
            command, cwd=self.working_directory, env=self.environment, stdout=subprocess.PIPE
        )
        search_arguments = ["search", "--onlyvisible", "--pid", self.process.pid]
        window_id = self.wait_until(lambda: self.run_xdotool(*search_arguments, check=False))
        self.run_xdotool("windowmove", window_id, 0, 0, "windowfocus", "--sync", window_id)
        # This pixel is in the play screen's hint bar and in the editor's sidebar.
        self.wait_until(lambda: (self.capture_screen()[500, 1] == get_color("k")).all())

    def run_xdotool(self, *arguments, check=True):
        command = ["xdotool", *map(str, arguments)]
        result = subprocess.run(command, env=self.environment, check=check, capture_output=True)
        return result.stdout.decode().strip()

    def capture_screen(self):
        return np.asarray(ImageGrab.grab((0, 0, 1060, 660), xdisplay=self.display))

    def capture_patch(self, x, y):
        return self.capture_screen()[y - 8 : y + 8, x - 8 : x + 8].tobytes()

    def wait_until(self, predicate):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not (result := predicate()):
            assert self.process.poll() is None, f"process exited with {self.process.returncode}"
            assert time.monotonic() < deadline, f"predicate still false after {TIMEOUT_SECONDS} s"
            time.sleep(0.02)
        return result

    def send_input_and_wait(self, point, *arguments):
        """Run xdotool with `arguments`, and wait until the pixels around `point` change."""
        initial_patch = self.capture_patch(*point)
        self.run_xdotool(*arguments)
        self.wait_until(lambda: self.capture_patch(*point) != initial_patch)

    def read_json_output(self):
        stdout, _ = self.process.communicate(timeout=TIMEOUT_SECONDS)
        assert self.process.returncode == 0
        return json.loads(stdout)


@pytest.fixture
def driver(display, tmp_path):
    pytest.importorskip("pygame")
    if shutil.which("xdotool") is None:
        pytest.skip("needs xdotool")
    driver = X11Driver(display, tmp_path)
    yield driver
    driver.run_xdotool("keyup", "Right", "mouseup", LEFT_BUTTON, "mouseup", RIGHT_BUTTON)
    if driver.process:
        with driver.process:
            driver.process.kill()


def test_native_window_id_is_stable_after_first_frame(driver):
    script = """
import os, subprocess, numpy
from platformer_env.window import Window
command = ["xdotool", "search", "--onlyvisible", "--pid", str(os.getpid())]
with Window("") as window:
    window_id = subprocess.check_output(command)
    window.show(numpy.zeros((4, 4, 3), "uint8"))
    assert subprocess.check_output(command) == window_id
"""
    subprocess.run([sys.executable, "-c", script], env=driver.environment, check=True)


def test_key_events_move_player_and_trigger_jump(driver, tmp_path):
    def locate_player():
        rows, columns = np.nonzero((driver.capture_screen() == get_color("N")).all(axis=2))
        return (columns.mean(), rows.mean()) if len(rows) else (np.nan, np.nan)

    def press_jump_and_detect_panel():
        driver.run_xdotool("key", "--delay", 0, "space")
        panel_mask = (driver.capture_screen()[200:280] == get_color("k")).all(axis=2)
        return panel_mask.sum() > 10_000

    (tmp_path / "step.txt").write_text(STEP_LEVEL)
    driver.launch_command("play", "step.txt")
    initial_x, initial_y = locate_player()
    driver.run_xdotool("keydown", "Right")
    driver.wait_until(lambda: locate_player()[0] > initial_x + 200)
    assert locate_player()[1] == pytest.approx(initial_y, abs=8)
    driver.wait_until(press_jump_and_detect_panel)
    driver.run_xdotool("keyup", "Right", "key", "v", "key", "Escape")
    assert driver.read_json_output() == {"cause": "won", "replays": ["step.replay"]}

    replay = Replay.load(tmp_path / "step.replay")
    env = replay.make_env()
    _, initial_info = env.reset(seed=replay.seed)
    final_info = [step.info for step in replay.steps(env)][-1]
    assert final_info["is_success"]
    assert final_info["y"] <= initial_info["y"] - 2


def test_mouse_edits_produce_saved_solvable_level(driver, tmp_path):
    camera = Editor(LevelFile.open(tmp_path / "new.toml")).tool_controller.camera

    def drag_over_cells(button, start_cell, end_cell):
        start_point = camera.cell_to_screen(start_cell)
        driver.send_input_and_wait(start_point, "mousemove", *start_point, "mousedown", button)
        if end_cell != start_cell:
            end_point = camera.cell_to_screen(end_cell)
            driver.send_input_and_wait(end_point, "mousemove", *end_point)
        driver.run_xdotool("mouseup", button)

    def select_brush(name):
        positions = SIDEBAR_LAYOUT.icon_positions
        x, y = next(position for brush, position in positions.items() if brush.name == name)
        driver.send_input_and_wait(
            (x - 3, y - 3), "mousemove", x + 16, y + 16, "click", LEFT_BUTTON
        )

    driver.launch_command("edit", "new.toml")
    driver.run_xdotool("key", "t")  # hides the route overlay, which would also change pixels
    drag_over_cells(RIGHT_BUTTON, (8, 15), (10, 15))
    drag_over_cells(RIGHT_BUTTON, (8, 14), (10, 14))
    select_brush("brick")
    drag_over_cells(LEFT_BUTTON, (14, 11), (17, 11))
    select_brush("exit")
    drag_over_cells(LEFT_BUTTON, (16, 10), (16, 10))
    drag_over_cells(RIGHT_BUTTON, (21, 13), (21, 13))
    driver.run_xdotool("key", "ctrl+s")
    driver.wait_until((tmp_path / "new.toml").exists)
    driver.run_xdotool("key", "Escape")
    assert driver.read_json_output() == {"saved": "new.toml"}

    level = pe.load_level(tmp_path / "new.toml")
    assert level.to_text().split()[10:] == [
        "................G.......",
        "..............####......",
        "........................",
        "..P.....................",
        "########...#############",
        "########...#############",
    ]
    env = gym.make("Platformer/Easy-v1", level=level)
    env.reset(seed=0)
    assert [env.step(action)[4]["is_success"] for action in pe.solve(env).actions][-1]
