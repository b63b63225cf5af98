"""Collisions with exits, hazards, enemies, coins, springs and doors."""

import numpy as np
import pytest
from reference_collision import TILE_UNITS
from scenes import (
    LEFT,
    NOOP,
    RIGHT,
    hold_buttons,
    make_env,
    make_single_tick_env,
    parse_level,
    read_state_field,
    run_actions,
    run_button_script,
)

import platformer_env as pe
from platformer_env import Cause, Tile
from platformer_env.world import shapes
from platformer_env.world.scene import SpriteAttribute


@pytest.mark.parametrize(
    ("level_text", "cause"),
    [
        ("P...G\n#####", Cause.WON),
        ("P..^G\n#####", Cause.HAZARD),
        ("P...<G\n######", Cause.ENEMY),
        ("P......G\n##....##", Cause.FELL),
        ("P.#.G\n#####", Cause.TIME_LIMIT),
    ],
)
def test_episode_end_reports_cause(level_text, cause):
    env = make_env(level_text, time_limit=200)
    for _ in range(50):
        *_, terminated, truncated, info = env.step(RIGHT)
        if terminated or truncated:
            break
        assert info["cause"] == Cause.NONE
    assert info["cause"] == cause
    assert info["is_success"] is (cause == Cause.WON)
    assert (terminated, truncated) == (cause != Cause.TIME_LIMIT, cause == Cause.TIME_LIMIT)
    assert (info["level"], info["solution_length"]) == (-1, -1)


def test_one_way_platform_blocks_only_from_above():
    env = make_single_tick_env("......\n......\n======\nP.=..G\n######", "ledges")
    assert run_button_script(env, [("jump", 1), ("", 60)])[-1]["y"] == 2
    env.reset()
    assert hold_buttons(env, "right", 60)[-1]["is_success"]


def test_coin_is_collected_once_and_restored_on_reset():
    env = make_env(".P.o.o...#G\n###########", obs_type="tiles")
    assert run_actions(env, [RIGHT] * 25 + [LEFT] * 25 + [RIGHT] * 10)[1]["coins"] == 2
    assert Tile.COIN not in env.step(NOOP)[0]["tiles"]
    observation, info = env.reset()
    assert (info["coins"], np.sum(observation["tiles"] == Tile.COIN)) == (0, 2)


def test_coin_count_tracks_hundreds_of_coins():
    env = make_env("P" + "o" * 300 + "G\n" + "#" * 302)
    assert run_actions(env, [RIGHT] * 600)[1]["coins"] == 300


STOMP_LEVEL = ".P.\n...\n...\n#<#\n###"


def test_stomp_removes_enemy_and_bounces_body():
    infos = hold_buttons(make_single_tick_env(STOMP_LEVEL), "", 100)
    stomp_tick = [info["stomps"] for info in infos].index(1)
    assert infos[stomp_tick + 2]["y"] < infos[stomp_tick]["y"]
    assert (len(infos), infos[-1]["y"], infos[-1]["stomps"]) == (100, 4, 1)


def test_enemy_kills_from_above_if_stomping_is_disabled():
    assert (
        hold_buttons(make_single_tick_env(STOMP_LEVEL, "patrol"), "", 100)[-1]["cause"]
        == Cause.ENEMY
    )


def test_exit_takes_precedence_over_enemy_in_same_tick():
    physics = pe.Physics.profile("runner").replace(enemy_size=40, stomping=False)
    tiles = [[0, 0, 0], [1, Tile.EXIT, 1], [1, 1, 1]]
    level = pe.Level((pe.Room(tiles, enemies=[pe.Enemy((1, 1))]),), (1, 0))
    final_info = hold_buttons(make_single_tick_env(level, physics), "", 5)[-1]
    assert final_info["cause"] == Cause.WON


def record_enemy_path(level_text, physics, tick_count):
    """Return the x, in tiles, and the sprite tile of the level's only enemy before each tick."""
    env = make_single_tick_env(level_text, physics)
    samples = []
    for _ in range(tick_count):
        samples.append(env.unwrapped.batch.build_scene().sprites[0].copy())
        hold_buttons(env, "", 1)
    sprites = np.array(samples)
    return sprites[:, SpriteAttribute.X] / TILE_UNITS, sprites[:, SpriteAttribute.TILE]


@pytest.mark.parametrize(
    ("profile", "expected_range"), [("ledges", (3.5, 5.5)), ("patrol", (2.5, 6.5))]
)
def test_enemy_reverses_at_walls_and_optionally_at_ledges(profile, expected_range):
    xs, tiles = record_enemy_path("P#..>..#\n##.###.#", profile, 300)
    assert (xs[0], xs.min(), xs.max()) == pytest.approx((4.5, *expected_range), abs=1e-3)
    assert np.abs(np.diff(xs)) * 32 == pytest.approx(1, abs=0.01)
    is_moving_right = np.diff(xs) > 0
    assert np.mean((tiles[:-1] == Tile.ENEMY_RIGHT) == is_moving_right) > 0.98


def test_excessive_enemy_speed_is_rejected():
    room = pe.Room([[0, 0, 0]], enemies=[pe.Enemy((2, 0), speed=21)])
    with pytest.raises(pe.LevelError, match="speed 21"):
        make_env(pe.Level((room,), (0, 0)))


def find_contact_depth(left_mask, right_mask):
    """Return the minimum horizontal box overlap, in pixels, at which the two masks intersect."""
    return next(
        depth for depth in range(1, 33) if (left_mask[:, -depth:] & right_mask[:, :depth]).any()
    )


def test_patrol_profile_uses_pixel_mask_collisions():
    body_mask = shapes.build_shape_mask("figure", 32, 32)
    physics = pe.Physics.profile("patrol").replace(walk_speed=1, enemy_speed=0)
    for glyph, shape in [("<", "dome"), ("G", "flag")]:
        infos = hold_buttons(make_single_tick_env(f"P.{glyph}.\n####", physics), "right", 100)
        depth = find_contact_depth(body_mask, shapes.build_shape_mask(shape, 32, 32))
        assert depth > 1
        assert len(infos) == 32 + depth


def test_spring_exceeds_jump_height_and_is_in_distance_field():
    rows = [".....G", "....##", *["......"] * 6, "P.....", "##S###"]
    env = make_env("\n".join(rows))
    assert pe.solve(env).status == "solved"
    assert run_actions(env, pe.solve(env).actions)[0] > 1.5
    assert pe.solve(make_env("\n".join(rows).replace("S", "#"))).status == "unsolvable"


def make_two_room_level(arrival_cell):
    first_room = (
        parse_level("P.D...\n######").rooms[0].replace(links=[pe.Link((2, 0), 1, arrival_cell)])
    )
    second_room = parse_level("oD.P.G\n######").rooms[0].replace(links=[pe.Link((1, 0), 0, (2, 0))])
    return pe.Level((first_room, second_room), (0, 0))


def test_door_triggers_only_for_grounded_centered_body():
    env = make_single_tick_env(make_two_room_level((3, 0)))
    xs = [info["x"] for info in hold_buttons(env, "right", 42)]
    x_before_link, _, x_after_link = xs[xs.index(3.5) - 1 :][:3]
    assert x_before_link == pytest.approx(2.5 - 5 / 40, abs=0.1)
    assert x_after_link == pytest.approx(3.5 + 0.1 / 40, abs=1e-4)  # the link reset the velocity
    env.reset()
    hold_buttons(env, "right run", 20)
    assert hold_buttons(env, "right run jump", 35)[-1]["x"] > 4
    assert read_state_field(env, "room") == 0


def test_arrival_door_is_suppressed_and_coins_stay_removed():
    env = make_env(make_two_room_level((1, 0)))
    room_indices = []
    for action in [RIGHT] * 10 + [NOOP] * 10 + [LEFT] * 12 + [RIGHT] * 8:
        info = env.step(action)[-1]
        room_indices.append(read_state_field(env, "room"))
    assert room_indices[10:32] == [1] * 22
    assert (room_indices[-1], info["coins"]) == (0, 1)
    run_actions(env, pe.solve(env).actions[:-1])
    assert len(env.unwrapped.batch.build_scene().sprites) == 0


def test_start_without_body_clearance_is_rejected():
    with pytest.raises(pe.LevelError, match="does not fit"):
        make_env("###\nP.G\n###", "classic")
