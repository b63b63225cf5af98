"""Tests of each game mechanic on a minimal level."""

import gymnasium as gym
import numpy as np
import pytest
from mechanics import FORGIVING, MECHANIC_CASES, RUNNER, add_all_tiles_room, parse_mechanics_level
from reference_collision import TILE_UNITS
from scenes import (
    assert_nested_equal,
    encode_buttons,
    hold_buttons,
    make_env,
    make_single_tick_env,
    parse_level,
    read_state_field,
    run_actions,
    run_button_script,
)

import platformer_env as pe
from platformer_env import Cause, Tile, Track
from platformer_env.replay import Replay
from platformer_env.simulation.observations.config import TILE_ENCODINGS

UP, DOWN = 6, 7


def make_mechanics_env(text, tracks=(), physics=RUNNER, **options):
    return make_single_tick_env(parse_mechanics_level(text, tracks), physics, **options)


def get_sprite_positions(env, *tiles):
    """Return the [x, y], in tiles, of each sprite whose tile is in `tiles`."""
    sprites = env.unwrapped.batch.build_scene().sprites
    return (sprites[np.isin(sprites[:, 0], tiles), 1:] / TILE_UNITS).tolist()


def record_sprite_positions(env, left_tile, tick_count):
    """Return the sprite positions of `left_tile` and its mirror tile after each idle tick."""
    positions = []
    for _ in range(tick_count):
        hold_buttons(env, "", 1)
        positions.append(get_sprite_positions(env, left_tile, left_tile + 1))
    return positions


def make_case_env(name, is_disabled=False):
    return make_env(**MECHANIC_CASES[name].build_options(is_disabled))


@pytest.mark.parametrize("name", MECHANIC_CASES)
def test_planner_solves_mechanic_level_with_progress_reward(name):
    env = make_case_env(name)
    distance = read_state_field(env, "distance")
    reward, info = run_actions(env, pe.solve(env).actions)
    assert info["is_success"]
    if name not in ("flyer", "faller", "chaser"):  # the distance field ignores enemies
        assert distance > 0 and reward > 10 + distance / 1024 * 0.099


# The cases that override physics are omitted, because each would compile another kernel.
@pytest.mark.parametrize(
    "name", [name for name, case in MECHANIC_CASES.items() if case.glyph_replacements]
)
def test_level_is_not_solved_with_mechanic_disabled(name):
    status = pe.solve(make_case_env(name, is_disabled=True), budget=200_000).status
    assert status == ("gave_up" if name == "lift" else "unsolvable")


def test_ladder_supports_climbing_standing_and_jumping():
    env = make_mechanics_env("....\n.H..\n#H##\n.H..\nPH..\n####")
    hold_buttons(env, "right", 23)
    assert hold_buttons(env, "up", 60)[-1]["x"] == 1.5
    assert (hold_buttons(env, "", 9)[-1]["y"], read_state_field(env, "grounded")) == (1, 1)
    ys = [info["y"] for info in run_button_script(env, [("down", 30), ("", 20)])]
    assert ys[29:] == pytest.approx([4] * 21, abs=0.01)
    assert env.step(encode_buttons())[0][4] == -2  # the contact feature's value while climbing
    assert hold_buttons(env, "jump", 3)[-1]["y"] < 3 and not read_state_field(env, "climbing")
    assert run_button_script(env, [("", 60), ("down", 60)])[-1]["y"] == 5


def test_vertical_actions_require_ladders_or_drop_through():
    ladder_level = parse_level("PH\n##")
    flat_level = parse_level("P.\n##")
    assert make_env(flat_level).action_space.n == 6
    assert make_env(ladder_level).action_space.n == 8
    assert make_env(flat_level, FORGIVING).action_space.n == 8
    with pytest.raises(ValueError, match="climbing=True"):
        make_env(flat_level).reset(options={"level": ladder_level})
    with pytest.raises(ValueError, match="sees_keys=True"):
        make_env(flat_level, obs_type="vector").reset(options={"level": parse_level("Pk\n##")})
    replay = Replay.of("easy", {"level": [ladder_level, flat_level]}, flat_level, 0, [UP, DOWN])
    assert replay.make_env().action_space.n == 8


@pytest.mark.parametrize("speed", [1, 7, 20])
def test_slope_traversal_keeps_speed_and_ground_contact(speed):
    level_text = r"""
    ......uU#Nn...............
    ...../#####\....../\......
    P.../#######\uU==###Nn....
    ##########################
    """
    env = make_mechanics_env(level_text, physics=RUNNER.replace(run_speed=speed, acceleration=40))
    for button_name, sign in (("right", 1), ("left", -1)):
        x = read_state_field(env, "x")
        for _ in range(24 * 40 // speed):
            hold_buttons(env, f"{button_name} run", 1)
            x += sign * RUNNER.to_units(speed)
            assert (read_state_field(env, "x"), read_state_field(env, "grounded")) == (x, 1)


def test_lift_carries_body_without_changing_velocity():
    track = Track((1, 4), ((6, 4), (6, 1), (1, 4)), 4)
    env = make_mechanics_env("........\n........\n........\n.P......\n.__.....\n........", [track])
    hold_buttons(env, "", 2)
    for _ in range(300):
        [info] = hold_buttons(env, "", 1)
        (x, y), _ = get_sprite_positions(env, Tile.LIFT_LEFT, Tile.LIFT_RIGHT)
        assert (info["x"] - x, info["y"] - y) == (0, -1)
        assert (read_state_field(env, "vx"), read_state_field(env, "grounded")) == (0, 1)


@pytest.mark.parametrize(("waypoint", "expected_x"), [((5, 2), 3 - 17 / 40), ((1, 0), 1.5)])
def test_lift_does_not_crush_blocked_body(waypoint, expected_x):
    env = make_mechanics_env("######\n.P.#..\n._....\n......\n######", [Track((1, 2), (waypoint,))])
    final_info = hold_buttons(env, "", 100)[-1]
    assert final_info["x"] == pytest.approx(expected_x, abs=1e-4)
    assert (final_info["y"], final_info["cause"]) == (4, Cause.NONE)


def test_key_persists_across_rooms_and_opens_matching_locks():
    key_room = parse_level("PwG\n###").rooms[0]
    lock_room = parse_level("#####\nPW.LG\n#####").rooms[0]
    rooms = key_room.replace(links=[pe.Link((2, 0), 1, (0, 1))]), lock_room
    env = make_single_tick_env(add_all_tiles_room(pe.Level(rooms, (0, 0))))
    assert hold_buttons(env, "right", 200)[-1]["x"] == pytest.approx(3 - 17 / 40, abs=1e-4)
    assert env.step(encode_buttons())[0][17:20].tolist() == [0, 2, 0]
    assert not get_sprite_positions(env, Tile.SILVER_LOCK)
    assert get_sprite_positions(env, Tile.GOLD_LOCK, Tile.SILVER_KEY)[1]
    env.reset()
    assert read_state_field(env, "keys") == 0
    assert get_sprite_positions(env, Tile.SILVER_KEY) == [[1.5, 1]]


def test_block_breaks_or_yields_one_coin_only_from_below():
    env = make_mechanics_env("...\n.?B\n...\n.P.\n###", obs_type="tiles")
    for _ in range(2):
        run_button_script(env, [("jump", 30), ("", 5)])
    window = env.step(encode_buttons())[0]["tiles"]
    assert read_state_field(env, "coins") == 1
    assert window[5, 7:9].tolist() == [Tile.SOLID, Tile.BREAKABLE]
    run_button_script(env, [("right", 40), ("jump", 30), ("", 5)])
    assert env.step(encode_buttons())[0]["tiles"][5, 7] == Tile.EMPTY
    assert min(info["y"] for info in hold_buttons(env, "jump", 30)) < 1.5
    assert hold_buttons(make_mechanics_env(".P.\n#B#\n...\n###"), "", 30)[-1]["y"] == 1


def test_faller_activates_in_range_falls_and_reverses_at_walls():
    env = make_mechanics_env(
        "..........}...\n.........##...\n..............\nP.......#.....\n" + "#" * 14
    )
    assert record_sprite_positions(env, Tile.FALLER_LEFT, 30)[-1] == [[10.5, 1]]
    run_button_script(env, [("right", 70), ("jump", 12)])
    positions = np.array(record_sprite_positions(env, Tile.FALLER_LEFT, 400))[:, 0]
    assert set(positions[100:, 1]) == {4}
    assert (positions[100:, 0].min(), positions[100:, 0].max()) == pytest.approx(
        (9.5, 13.5), abs=0.05
    )
    pit_env = make_mechanics_env("P#.}.\n####.")
    assert record_sprite_positions(pit_env, Tile.FALLER_LEFT, 100)[-1] == []


def test_flyer_oscillates_and_saw_follows_track():
    env = make_mechanics_env("P#.......\n##...(...\n@........", [Track((0, 2), ((4, 2),), 8)])
    positions = np.array(record_sprite_positions(env, Tile.FLYER_LEFT, 400))[:, 0]
    assert [*positions.min(0), *positions.max(0)] == pytest.approx([2.5, 1, 8.5, 2], abs=0.05)
    env.reset()
    xs = [x for [(x, _)] in record_sprite_positions(env, Tile.SAW_LEFT, 40)]
    assert (xs[9], xs[19], xs[39]) == pytest.approx((2.5, 4.5, 0.5), abs=0.01)


@pytest.mark.parametrize(("glyph", "stomp_count"), [("c", 1), ("{", 1), ("(", 1), ("@", 0)])
def test_all_enemies_except_saw_are_stompable(glyph, stomp_count):
    final_info = hold_buttons(make_mechanics_env(f"#P#\n#.#\n#{glyph}#\n###"), "", 20)[-1]
    assert final_info["stomps"] == stomp_count
    assert final_info["cause"] == (Cause.NONE if stomp_count else Cause.ENEMY)


def test_chaser_follows_body_in_range_and_stops_at_ledge():
    env = make_mechanics_env("P.......c...\n####.#######")
    assert record_sprite_positions(env, Tile.CHASER_LEFT, 30)[-1] == [[8.5, 1]]
    hold_buttons(env, "right", 45)
    [(x, _)] = record_sprite_positions(env, Tile.CHASER_LEFT, 90)[-1]
    assert x == pytest.approx(5.4, abs=0.01)


def test_turret_fires_periodically_up_to_wall_and_has_safe_top():
    env = make_mechanics_env("......P\n.#....[\n#######")
    shot_history = record_sprite_positions(env, Tile.SHOT_LEFT, 300)
    assert min(x for positions in shot_history for x, _ in positions) == pytest.approx(
        2.5, abs=0.11
    )
    assert np.count_nonzero(np.diff([len(positions) for positions in shot_history]) == 1) == 3
    assert read_state_field(env, "cause") == Cause.NONE
    assert hold_buttons(make_mechanics_env("P...[\n#####"), "", 200)[-1]["cause"] == Cause.ENEMY


def measure_min_y(env, script):
    return min(info["y"] for info in run_button_script(env, script))


def test_one_air_jump_doubles_apex():
    def measure_apex(press_count):
        env = make_mechanics_env("P\n#", physics=FORGIVING)
        return 1 - measure_min_y(env, [("jump", 18), ("", 1)] * press_count)

    assert measure_apex(2) == measure_apex(3) == pytest.approx(2 * measure_apex(1), rel=0.01)


def test_wall_jumps_ascend_shaft():
    env = make_mechanics_env("#.#\n" * 20 + "#P#\n###", physics=FORGIVING)
    assert measure_min_y(env, [("jump right", 9), ("", 1), ("jump left", 9), ("", 1)] * 5) < 2


def test_down_button_drops_through_one_way_platform():
    env = make_mechanics_env("P\n=\n.\n#", physics=FORGIVING)
    assert hold_buttons(env, "", 5)[-1]["y"] == 1
    assert hold_buttons(env, "down", 30)[-1]["y"] == 3


@pytest.mark.parametrize(("delay_ticks", "is_accepted"), [(6, True), (7, False)])
def test_coyote_time_and_jump_buffer_expire_after_configured_ticks(delay_ticks, is_accepted):
    env = make_mechanics_env("P....\n#....\n.....\n.....", physics=FORGIVING)
    while read_state_field(env, "grounded"):
        hold_buttons(env, "right", 1)
    run_button_script(env, [("", delay_ticks - 1), ("jump", 1)])
    assert read_state_field(env, "vy") < 0
    assert read_state_field(env, "air_jump_count") == (0 if is_accepted else 1)
    env = make_mechanics_env("P\n#", physics=FORGIVING)
    double_jump_script = [("jump", 2), ("", 1), ("jump", 2)]
    run_button_script(env, double_jump_script)
    landing_tick = 1 + [info["y"] for info in hold_buttons(env, "", 99)].index(1)
    env.reset()
    run_button_script(env, [*double_jump_script, ("", landing_tick - delay_ticks - 1), ("jump", 1)])
    while not read_state_field(env, "grounded"):
        hold_buttons(env, "", 1)
    assert (hold_buttons(env, "", 1)[-1]["y"] < 1) == is_accepted


def test_observation_codes_are_unique_per_tile():
    assert all(
        len(set(encoding.observation_codes)) == len(Tile) for encoding in TILE_ENCODINGS.values()
    )


def test_trajectory_is_independent_of_other_levels_in_batch():
    level = pe.generate(4, "hard")
    reference_env = make_env([level])
    all_mechanics_env = make_env([level, add_all_tiles_room(level)])
    all_mechanics_env.reset(options={"level": level})
    for action in level.solution:
        assert_nested_equal(all_mechanics_env.step(action), reference_env.step(action))


def test_snapshot_file_restores_all_mechanics(tmp_path):
    env = make_env(pe.load_level("journey"), None)
    restored_env = gym.make("Platformer/Journey-v1")
    for step, action in enumerate(pe.solve("journey").actions):
        if step % 60 == 0:
            env.unwrapped.get_state().save(tmp_path / "snapshot.json")
            restored_env.reset()
            restored_env.unwrapped.set_state(pe.Snapshot.load(tmp_path / "snapshot.json"))
        step_result = env.step(action)
        assert_nested_equal(restored_env.step(action), step_result)
    assert step_result[-1]["is_success"]


@pytest.mark.parametrize(
    "height", [38, pytest.param(60, marks=pytest.mark.slow)], ids=["default", "tall"]
)
def test_body_stays_in_bounds_after_passage_arrival(height):
    physics = pe.Physics.profile("runner").replace(body_height=height)
    envs = gym.make_vec("Platformer/Quest-v1", 256, num_levels=30, physics=physics)
    envs.reset(seed=0)
    rng = np.random.default_rng(0)
    actions = np.zeros(256, int)
    batch = envs.unwrapped.batch
    for _ in range(1500):
        actions = np.where(rng.random(256) < 0.3, rng.integers(8, size=256), actions)
        assert pe.Cause.FELL not in envs.step(actions)[-1]["cause"]
        assert batch.state[batch.all_env_indices, "y"].min() > 0
