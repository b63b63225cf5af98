"""The reward terms, and the distance field on which the progress reward is based."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from reference_collision import TILE_UNITS
from scenes import (
    FIXED_IDS,
    JUMP_RIGHT,
    LEFT,
    NOOP,
    RIGHT,
    make_env,
    mark_slow_ids,
    parse_level,
    read_state_field,
    run_actions,
    sample_actions,
)

import platformer_env as pe
from platformer_env.batch import EnvConfig

CORRIDOR_LEVEL = "P" + "." * 19 + "G\n" + "#" * 21
SWITCHBACK_LEVEL = """
    ....................
    ....................
    .................G..
    .....###############
    ...................#
    ##.................#
    ##..........P......#
    ####################
"""


def test_progress_reward_is_continuous_within_tile():
    env = make_env(CORRIDOR_LEVEL, frameskip=1)
    x = 0.5
    for _ in range(100):
        _, reward, *_, info = env.step(RIGHT)
        assert reward == pytest.approx(0.1 * (info["x"] - x), abs=1e-4)
        x = info["x"]


@pytest.mark.parametrize("frameskip", [1, 3, 4, 16])
def test_win_reward_is_given_once_at_any_frameskip(frameskip):
    dense_env = make_env(CORRIDOR_LEVEL, frameskip=frameskip, reward="dense")
    sparse_env = make_env(CORRIDOR_LEVEL, frameskip=frameskip, reward="sparse")
    assert sum(dense_env.step(RIGHT)[1] for _ in range(200)) == pytest.approx(12, abs=1e-4)
    assert sum(sparse_env.step(RIGHT)[1] for _ in range(200)) == 1


@pytest.mark.parametrize(("route_length", "progress_return"), [(5, 0.5), (100, 10), (1000, 10)])
def test_progress_return_is_capped_at_win_reward(route_length, progress_return):
    env = make_env("P" + "." * (route_length - 1) + "G\n" + "#" * (route_length + 1))
    assert run_actions(env, [RIGHT] * 2000)[0] == pytest.approx(10 + progress_return, rel=1e-3)


def test_win_return_exceeds_death_return_with_many_coins():
    env = make_env("^" + "o" * 900 + "P.G\n" + "#" * 904, time_limit=10**5)
    win_return = run_actions(env, [RIGHT] * 50)[0]
    env.reset(seed=0)
    death_return, info = run_actions(env, [LEFT] * 5000)
    assert (info["cause"], info["coins"]) == (pe.Cause.HAZARD, 900)
    assert win_return == pytest.approx(10.2, abs=1e-3)
    assert death_return <= 1


def test_coin_reward_stops_at_bonus_limit():
    env = make_env("P" + "o" * 9 + "^\n" + "#" * 11, reward=pe.Rewards(coin=0.3, bonus_limit=1))
    rewards = [env.step(RIGHT)[1] for _ in range(40)]
    assert [reward for reward in rewards if reward] == pytest.approx([0.3, 0.3, 0.3, 0.1], abs=1e-6)


@pytest.mark.parametrize(("version", "win_reward"), [(0, 1), (1, 10)])
def test_omitted_weight_uses_env_id_default(version, win_reward):
    options = {"level": parse_level(CORRIDOR_LEVEL), "reward": pe.Rewards(progress=0)}
    env = gym.make(f"Platformer/Easy-v{version}", **options)
    env.reset()
    assert run_actions(env, [RIGHT] * 99)[0] == win_reward


def test_reward_is_weighted_sum_of_events():
    weights = pe.Rewards(
        progress=0, win=0, coin=100, stomp=1000, death=-10_000, tick=1, bonus_limit=1e6
    )
    env = make_env(".P....\n.o....\n......\n#<#^^^\n######", reward=weights, frameskip=1)
    episode_return, info = run_actions(env, [NOOP] * 12 + [JUMP_RIGHT] * 200)
    assert info["cause"] == pe.Cause.HAZARD
    assert episode_return == 100 + 1000 - 10_000 + read_state_field(env, "tick")


@pytest.mark.parametrize("env_id", mark_slow_ids(FIXED_IDS))
def test_return_is_function_of_state(env_id):
    """Check that the return depends only on the potential, the counters and the cause."""
    envs = gym.make_vec(env_id, 64, autoreset_mode="disabled", time_limit=10**6)
    envs.reset(seed=0)
    initial_potential = envs.get_state()["shaping_potential"]
    returns = np.zeros(64)
    progress_weight = min(0.1 / 1024, 10 / initial_potential[0])
    for actions in sample_actions(envs.action_space, 400):
        _, rewards, terminated, _, _ = envs.step(actions)
        returns += rewards
        snapshot = envs.get_state()
        expected = progress_weight * (initial_potential - snapshot["shaping_potential"])
        expected += 0.02 * (snapshot["coins"] + snapshot["stomp_count"])
        expected += np.where(snapshot["cause"] == pe.Cause.WON, 10, 0)
        assert returns == pytest.approx(expected, rel=0.01, abs=1e-3)
        if terminated.any():
            envs.reset(options={"reset_mask": terminated})
            returns[terminated] = 0


def test_progress_reward_follows_route_away_from_exit():
    env = make_env(SWITCHBACK_LEVEL)
    returns = {}
    action_sequences = {"plan": pe.solve(env).actions}
    action_sequences |= {action: [action] * 15 for action in (NOOP, LEFT, RIGHT)}
    for name, actions in action_sequences.items():
        env.reset()
        returns[name] = run_actions(env, actions)[0]
    assert returns["plan"] > returns[LEFT] > returns[NOOP] == 0 > returns[RIGHT]
    assert env.reset()[0][8] < 0  # the horizontal offset of the waypoint


def test_distance_is_kept_in_cell_without_route():
    env = make_env("\n".join(["P.....G", "##...##", *["##...##"] * 6, "#######"]))
    run_actions(env, [RIGHT] * 10 + [NOOP] * 10)
    assert run_actions(env, [RIGHT] * 10 + [LEFT] * 15)[0] == 0
    assert env.get_state()["distance"] > 0


@pytest.mark.slow
@pytest.mark.parametrize("profile", ["runner", "classic", "hills", "ledges"])
@pytest.mark.parametrize("floor_row", ["###.##", "###...", "###^##"])
def test_door_without_floor_has_route(profile, floor_row):
    env = make_env(f"......\n......\nP..D..\n{floor_row}", profile, frameskip=1)
    assert env.get_state()["distance"] == 3 * 1024
    assert run_actions(env, pe.solve(env).actions)[0] == pytest.approx(10.3, abs=1e-3)


def test_unreachable_exit_gives_no_progress_reward():
    env = make_env("\n".join([".......G", ".......#", *["." * 8] * 5, "P.......", "#" * 8]))
    assert run_actions(env, [RIGHT] * 30)[0] == 0


def test_time_limit_scales_with_route_length_and_speed():
    def compute_time_limit(width, **overrides):
        level_text = "P" + "." * (width - 2) + "G\n" + "#" * width
        env = make_env(level_text, pe.Physics.profile("runner").replace(**overrides))
        return read_state_field(env, "time_limit")

    assert compute_time_limit(10) == 1800
    assert compute_time_limit(700) == pytest.approx(6 * 700 * 40 / 7, rel=0.02)
    assert compute_time_limit(700, run_speed=3.5) == pytest.approx(
        2 * compute_time_limit(700), rel=0.02
    )


@pytest.mark.parametrize(
    ("profile", "max_spike_count"), [("patrol", 2), ("ledges", 3), ("hills", 4)]
)
def test_route_crosses_only_jumpable_spikes(profile, max_spike_count):
    for spike_count, expected_status in [
        (max_spike_count, "solved"),
        (max_spike_count + 1, "unsolvable"),
    ]:
        row = "P...." + "^" * spike_count + "..G"
        env = make_env(
            "\n".join(["." * len(row)] * 5 + [row, "#" * len(row)]),
            profile,
            plan_missing_route=False,
        )
        assert pe.solve(env).status == expected_status
        assert (env.get_state()["distance"] >= 0) == (expected_status == "solved")


def test_distance_increase_has_no_penalty_and_repeated_progress_has_no_reward():
    upper_rows = "\n".join(["." * 22] * 4 + ["...P...............G..", "...########....#######"])
    env = make_env(
        upper_rows + "\n" + "\n".join(["." * 22] * 3 + ["#" + "." * 21, "#" + "." * 21, "#" * 22])
    )
    initial_distance = read_state_field(env, "distance")
    rewards = [env.step(action)[1] for action in [RIGHT] * 21 + [NOOP] * 15]
    assert env.get_state()["y"] == 11 * TILE_UNITS
    assert env.get_state()["distance"] > env.get_state()["shaping_potential"] + 2 * 1024
    assert min(rewards) >= 0
    episode_return = sum(rewards) + run_actions(env, pe.solve(env).actions)[0]
    assert episode_return == pytest.approx(10 + 0.1 * initial_distance / 1024, abs=1e-3)


FIVE_COIN_LEVEL = "P.o.o.o.o.o.G\n#############"


def compute_solution_return(env):
    env.reset(seed=0)
    return run_actions(env, pe.solve(env).actions)[0]


@pytest.mark.parametrize(
    ("env_name", "reward", "expected"),
    [
        ("Intro", pe.Rewards(death=-1), 1),
        ("Intro", {"death": -1}, 1),
        ("Intro", "dense", 11.3),
        ("Easy", pe.Rewards(death=-1), 11.3),
        ("Easy", pe.Rewards(coin=5, progress=0, win=0), 25),
        ("Easy", pe.Rewards(coin=5, progress=0, win=0, bonus_limit=7), 7),
        ("Easy", pe.Rewards(progress=10, coin=0, win=0), 120),
        ("Easy", pe.Rewards(progress=10, coin=0, win=0, progress_limit=6), 6),
    ],
)
def test_partial_rewards_inherit_defaults_without_implicit_limits(env_name, reward, expected):
    env = gym.make(f"Platformer/{env_name}-v1", level=parse_level(FIVE_COIN_LEVEL), reward=reward)
    assert compute_solution_return(env) == pytest.approx(expected, rel=0.01)


def test_partial_rewards_keep_quest_milestone_weights():
    default_reward = EnvConfig.from_kwargs("quest").reward
    config = EnvConfig.from_kwargs("quest", reward=pe.Rewards(death=-1))
    assert config.reward == replace(default_reward, death=-1)
