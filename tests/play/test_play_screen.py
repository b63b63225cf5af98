"""Headless tests of the play screen, the menu and level reloading."""

import os
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from play_inputs import STEP_LEVEL, hold_keys, press_keys

import platformer_env as pe
from platformer_env.play import Menu, PlayScreen, create_session
from platformer_env.play.file_watcher import LevelWatcher
from platformer_env.replay import Replay
from platformer_env.window.window import Input
from platformer_env.world.scene import FrameField

LEVEL = pe.Level.from_text(STEP_LEVEL)


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make_play_screen(policy=None, **options):
    return PlayScreen(create_session("easy", policy, **{"level": LEVEL} | options))


def get_frame_field(screen, field):
    return int(screen.session.scene.frame_fields[field])


def run_episode(screen):
    screen.session.player.wait_until_ready()
    for _ in range(5000):
        if screen.session.cause:
            return screen.session.cause
        screen.update(Input())
    return None


def test_wasd_matches_arrows_and_shift_increases_speed():
    final_x = {}
    for keys in [("right",), ("d",), ("d", "left shift"), ("a",), ()]:
        screen = PlayScreen(create_session("classic"))
        hold_keys(screen, *keys, frame_count=70)
        final_x[keys] = get_frame_field(screen, FrameField.X)
    assert final_x["a",] < final_x[()] < final_x["right",] == final_x["d",]
    assert final_x["d",] < final_x["d", "left shift"]


def test_single_frame_key_press_triggers_jump():
    screen = make_play_screen()
    initial_y = get_frame_field(screen, FrameField.Y)
    press_keys(screen, "space")
    hold_keys(screen, frame_count=5)
    assert get_frame_field(screen, FrameField.Y) < initial_y


def test_keyboard_session_has_no_time_limit():
    screen = make_play_screen()
    hold_keys(screen, frame_count=2000)
    assert (get_frame_field(screen, FrameField.TICK), screen.session.cause) == (2000, pe.Cause.NONE)


def test_pause_single_step_and_restart():
    screen = make_play_screen()
    hold_keys(screen, frame_count=3)
    press_keys(screen, "p")
    hold_keys(screen, frame_count=3)
    assert get_frame_field(screen, FrameField.TICK) == 3
    press_keys(screen, ".")
    hold_keys(screen, frame_count=3)
    assert get_frame_field(screen, FrameField.TICK) == 4
    press_keys(screen, "r")
    assert get_frame_field(screen, FrameField.TICK) == 0
    press_keys(screen, "p")
    assert get_frame_field(screen, FrameField.TICK) == 1


@pytest.mark.parametrize("key", ["i", "c", "h", "t"])
def test_overlay_key_toggles_overlay(key):
    screen = make_play_screen()
    press_keys(screen, ".")
    baseline_frame = screen.render_frame()
    press_keys(screen, key)
    screen.path_overlay.search.wait()
    hold_keys(screen)
    assert not np.array_equal(screen.render_frame(), baseline_frame)
    press_keys(screen, key)
    assert np.array_equal(screen.render_frame(), baseline_frame)


def test_route_is_replanned_after_deviation():
    level = pe.Level.from_text("......P..G\n##########")
    screen = PlayScreen(create_session("easy", level=level), show_route=True)
    for _ in range(100):
        hold_keys(screen, "left")
        screen.path_overlay.search.wait()
    assert screen.path_overlay.route[0, 1] < 4
    assert screen.path_overlay.route[-1, 1] > 8


@pytest.mark.parametrize(("policy", "expected_pause"), [(None, True), (lambda _: 2, False)])
def test_camera_paging_pauses_only_keyboard_session(policy, expected_pause):
    level = pe.Level.from_text("P" + "." * 38 + "G\n" + "#" * 40)
    screen = make_play_screen(policy, level=pe.Level(level.rooms, level.start, camera="page"))
    for _ in range(200):
        hold_keys(screen, "right")
        screen.render_frame()
    assert (get_frame_field(screen, FrameField.TICK) < 200) == expected_pause


def test_policy_session_renders_every_tick_and_matches_reference_env():
    options = {"level": LEVEL, "repeat_action_probability": 0.3, "time_limit": 202}
    env = gym.make("Platformer/Easy-v1", **options)
    observations = []

    def select_action(observation):
        observations.append(observation)
        return [2, 5, 1, 2][len(observations) % 4]

    screen = make_play_screen(select_action, **options)
    observation, _ = env.reset(seed=0)
    tick_counts = []
    while not screen.session.cause:
        hold_keys(screen)
        tick_counts.append(get_frame_field(screen, FrameField.TICK))
    for step_number, policy_observation in enumerate(observations, 1):
        assert np.array_equal(policy_observation, observation)
        observation, *_, info = env.step([2, 5, 1, 2][step_number % 4])
    assert tick_counts == list(range(1, len(tick_counts) + 1))
    assert screen.session.cause == info["cause"]
    assert np.array_equal(
        screen.session.scene.frame_fields, env.unwrapped.batch.build_scene().frame_fields
    )


def test_enter_after_planner_win_starts_next_generated_level():
    screen = make_play_screen("planner", level=41)
    assert run_episode(screen) is pe.Cause.WON
    press_keys(screen, "return")
    assert screen.session.scene.level == pe.generate(42, "easy")
    press_keys(screen, "n")
    assert screen.title == "easy 43"


def test_loss_shows_panel_and_enter_restarts():
    screen = make_play_screen(level=pe.Level.from_text("P..G\n...#"))
    initial_frame = screen.render_frame()
    assert run_episode(screen) is pe.Cause.FELL
    assert not np.array_equal(screen.render_frame()[200:280], initial_frame[200:280])
    press_keys(screen, "return")
    assert (screen.session.cause, get_frame_field(screen, FrameField.TICK)) == (pe.Cause.NONE, 1)


def test_saved_replay_uses_unused_path_and_reproduces_state():
    Path("level.replay").write_text("existing")
    screen = make_play_screen()
    hold_keys(screen, "right", "space", frame_count=40)
    expected_fields = screen.session.scene.frame_fields
    press_keys(screen, "v", "v")
    assert screen.replay_paths == [Path("level-2.replay"), Path("level-3.replay")]
    assert Path("level.replay").read_text() == "existing"
    replay_screen = PlayScreen(create_session("level-2.replay"))
    hold_keys(replay_screen, frame_count=60)
    assert np.array_equal(replay_screen.session.scene.frame_fields, expected_fields)
    assert len(Replay.load("level-3.replay").actions) == 40


def test_watcher_reloads_valid_level_and_reports_invalid_level():
    path = Path("level.txt")
    path.write_text(STEP_LEVEL)
    screen = PlayScreen(create_session(path), watcher=LevelWatcher(path))

    def rewrite_level(text, timestamp):
        path.write_text(text)
        os.utime(path, (timestamp, timestamp))
        hold_keys(screen, frame_count=10)
        return screen.session.scene.level, screen.watcher.error_message

    level, error_message = rewrite_level(STEP_LEVEL.replace("G", "%"), 1)
    assert level == LEVEL
    assert "level.txt: line 6" in error_message
    path.unlink()
    hold_keys(screen, frame_count=10)
    assert "No such file" in screen.watcher.error_message
    modified_text = STEP_LEVEL.replace(".P.", "..P")
    assert rewrite_level(modified_text, 2) == (pe.Level.from_text(modified_text), "")


def test_watcher_reloads_linked_files():
    link = 'links = [{ cell = [2, 0], file = "b.txt" }]'
    Path("a.toml").write_text(f"version = 1\n{link}\ntiles = '''\nP.G\n###\n'''")
    Path("b.txt").write_text("P.G\n###")
    screen = PlayScreen(create_session("a.toml"), watcher=LevelWatcher("a.toml"))
    Path("b.txt").write_text("P..G\n####")
    hold_keys(screen, frame_count=10)
    assert screen.session.scene.level.rooms[1].width == 4


def test_menu_opens_play_screen_and_resumes_on_escape():
    def create_screen(name):
        if name != "classic":
            raise ValueError(f"cannot load {name}")
        return PlayScreen(create_session(name))

    menu = Menu(create_screen)
    assert {"classic", "topdown", "hard", "cube"} <= set(menu.names)
    expected_shape = menu.render_frame().shape
    press_keys(menu, "down", "return")
    hold_keys(menu)
    assert (menu.title, menu.notification.text) == ("menu", "cannot load ledges")
    press_keys(menu, "up", "return")
    hold_keys(menu)
    assert (menu.title, menu.render_frame().shape) == ("classic", expected_shape)
    press_keys(menu, "escape")
    assert (menu.title, menu.is_done) == ("menu", False)
    press_keys(menu, "escape")
    assert menu.is_done
