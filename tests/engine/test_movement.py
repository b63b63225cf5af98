"""Comparisons of each physics profile with measurements of the game that it reproduces."""

import dataclasses

import numpy as np
import pytest
from reference_collision import TILE_UNITS
from scenes import (
    encode_buttons,
    hold_buttons,
    make_single_tick_env,
    read_state_field,
    run_button_script,
)

import platformer_env as pe
from platformer_env.world.physics import DYNAMIC_PARAMETERS

FLAT_LEVEL = "\n".join(["." * 60] * 7 + ["..P" + "." * 56 + "G", "#" * 60])
FLOOR_Y = 8


def measure_jump(profile, hold_ticks):
    """Return the apex, in pixels, and the duration, in ticks, of a jump held for `hold_ticks`."""
    env = make_single_tick_env(FLAT_LEVEL, profile)
    infos = run_button_script(env, [("jump", hold_ticks), ("", 100)])
    heights = [FLOOR_Y - info["y"] for info in infos]
    return max(heights) * pe.Physics.profile(profile).tile_size, heights.index(0) + 1


def measure_displacement(env, button_names, tick_count):
    """Return the horizontal displacement, in pixels, over `tick_count` ticks."""
    start_x = read_state_field(env, "x") / TILE_UNITS
    end_x = hold_buttons(env, button_names, tick_count)[-1]["x"]
    return (end_x - start_x) * env.unwrapped.physics.tile_size


@pytest.mark.parametrize(
    ("profile", "hold_ticks", "apex", "tick_count"),
    [
        ("classic", 1, 90, 19),
        ("classic", 2, 99, 20),
        ("classic", 4, 115, 22),
        ("classic", 8, 141, 26),
        ("classic", 12, 159, 29),
        ("classic", 20, 171, 33),
        ("classic", 40, 171, 37),
        ("runner", 40, 171, 37),
        ("ledges", 1, 93, 48),
        ("patrol", 1, 93, 61),
        ("hills", 1, 39, 79),
    ],
)
def test_jump_apex_and_duration_match_reference(profile, hold_ticks, apex, tick_count):
    assert measure_jump(profile, hold_ticks) == pytest.approx((apex, tick_count), abs=2)


def test_hills_jump_apex_is_below_two_tiles():
    assert measure_jump("hills", 100)[0] < 40


@pytest.mark.parametrize(
    ("profile", "button_names", "tick_count", "expected_pixels"),
    [
        *[("classic", "right", *pair) for pair in [(20, 21), (40, 82), (60, 162), (120, 402)]],
        *[("classic", "right run", *pair) for pair in [(20, 21), (40, 82), (60, 183), (120, 600)]],
        ("classic", "left right", 20, 0),
        ("ledges", "right", 40, 160),
        ("ledges", "right jump", 40, 120),
        ("patrol", "right run", 100, 200),
        ("hills", "right", 100, 150),
        ("topdown", "right", 100, 100),
    ],
)
def test_horizontal_displacement_matches_reference(
    profile, button_names, tick_count, expected_pixels
):
    displacement = measure_displacement(
        make_single_tick_env(FLAT_LEVEL, profile), button_names, tick_count
    )
    assert displacement == pytest.approx(expected_pixels, rel=0.02, abs=2)


@pytest.mark.parametrize(("button_names", "expected_pixels"), [("right", 15), ("right run", 27)])
def test_classic_stopping_distance_matches_reference(button_names, expected_pixels):
    env = make_single_tick_env(FLAT_LEVEL, "classic")
    hold_buttons(env, button_names, 100)
    assert measure_displacement(env, "", 100) == pytest.approx(expected_pixels, abs=2)
    assert measure_displacement(env, "", 1) == 0


def test_releasing_run_decelerates_gradually_to_walk_speed():
    env = make_single_tick_env(FLAT_LEVEL, "classic")
    hold_buttons(env, "right run", 100)
    speeds = [measure_displacement(env, "right", 1) for _ in range(40)]
    assert speeds[:3] + speeds[-1:] == pytest.approx([6.9, 6.8, 6.7, 4], abs=0.01)


def count_jumps(infos):
    is_airborne = np.array([False] + [info["y"] < FLOOR_Y for info in infos])
    return int((is_airborne[1:] & ~is_airborne[:-1]).sum())


@pytest.mark.parametrize(
    ("profile", "expected_jump_count"), [("classic", 1), ("hills", 1), ("ledges", 3), ("patrol", 2)]
)
def test_held_jump_repetition_depends_on_profile(profile, expected_jump_count):
    assert (
        count_jumps(hold_buttons(make_single_tick_env(FLAT_LEVEL, profile), "jump", 120))
        == expected_jump_count
    )


def test_classic_jump_rearms_only_on_grounded_release():
    env = make_single_tick_env(FLAT_LEVEL, "classic")
    assert count_jumps(run_button_script(env, [("jump", 5), ("", 5), ("jump", 80)])) == 1
    assert count_jumps(run_button_script(env, [("", 1), ("jump", 5)])) == 1


@pytest.mark.parametrize(("profile", "expected_jump_count"), [("patrol", 1), ("ledges", 0)])
def test_up_button_jumps_only_with_up_jumps(profile, expected_jump_count):
    assert (
        count_jumps(hold_buttons(make_single_tick_env(FLAT_LEVEL, profile), "up", 10))
        == expected_jump_count
    )


def test_top_down_moves_one_pixel_per_axis_and_slides_along_walls():
    env = make_single_tick_env(FLAT_LEVEL, "topdown")
    first_info, *_, last_info = hold_buttons(env, "up right", 11)
    assert (last_info["x"] - first_info["x"], first_info["y"] - last_info["y"]) == (
        10 / 32,
        10 / 32,
    )
    *_, first_info, last_info = hold_buttons(env, "down right", 40)
    assert (last_info["x"] - first_info["x"], last_info["y"]) == (1 / 32, FLOOR_Y)


@pytest.mark.parametrize(
    ("profile", "expected_min_y"), [("classic", 75 / 40), ("runner", 3 - 171 / 40)]
)
def test_top_boundary_blocks_body_unless_open_sky(profile, expected_min_y):
    env = make_single_tick_env("...\n...\nP..\n###", profile)
    assert min(info["y"] for info in hold_buttons(env, "jump", 30)) == pytest.approx(
        expected_min_y, abs=0.01
    )


def test_side_boundary_blocks_body_and_allows_jumps():
    env = make_single_tick_env(FLAT_LEVEL, "classic")
    assert hold_buttons(env, "left run", 80)[-1]["x"] == pytest.approx(18 / 40, abs=1e-4)
    heights = [info["y"] for info in hold_buttons(env, "left jump", 60)]
    assert (min(heights), heights[-1]) == pytest.approx((FLOOR_Y - 171 / 40, FLOOR_Y), abs=0.01)


TALL_LEVEL = """
    ....................
    ....................
    ....................
    ....................
    ....................
    ....................
    P..................G
    ####################
"""


def record_trajectory(physics):
    """Return the body's positions under a script that depends on every dynamic parameter."""
    env = make_single_tick_env(TALL_LEVEL, physics)
    script = [("right", 50), ("right run", 40), ("right run jump", 6), ("left run", 30), ("", 20)]
    infos = run_button_script(env, [*script, ("jump", 60)])
    env = make_single_tick_env("..P..\n.....\n.....\n..<..\n#####", physics.replace(enemy_speed=0))
    return [(info["x"], info["y"]) for info in infos + hold_buttons(env, "", 30)]


@pytest.mark.parametrize("parameter", DYNAMIC_PARAMETERS)
def test_dynamic_parameter_affects_trajectory(parameter):
    base_physics = pe.Physics.profile("runner")
    scaled_physics = base_physics.replace(**{parameter: getattr(base_physics, parameter) * 0.7})
    assert record_trajectory(scaled_physics) != record_trajectory(base_physics)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("gravity", 0),
        ("gravity", float("nan")),
        ("run_speed", 21),
        ("jump_speed", 41),
        ("max_fall_speed", -1),
        ("body_width", 81),
        ("body_height", "tall"),
        ("tile_size", 2.5),
        ("slide", 1.1),
        ("jump_rearm", "never"),
        ("top_down", "yes"),
    ],
)
def test_invalid_physics_error_names_parameter(name, value):
    with pytest.raises(ValueError, match=name):
        pe.Physics(**{name: value})


def test_physics_is_frozen_and_converts_coordinates():
    physics = pe.Physics.profile("TopDown")
    with pytest.raises(dataclasses.FrozenInstanceError):
        physics.gravity = 2
    assert physics.to_cell(160, -1) == (5, -1)
    assert physics.to_world(5, 2.5) == (160, 80)
    assert encode_buttons("left run").tolist() == [1, 0, 0, 0, 0, 1]
