"""Tests of distance fields built from a planner solution when the reach table finds no route."""

import json

import gymnasium as gym
import numpy as np
import pytest
from scenes import RIGHT, parse_level, run_actions

import platformer_env as pe
from platformer_env.agents import Task
from platformer_env.helpers.json_envelope import encode_envelope
from platformer_env.replay import Replay

ENV_ID = "Platformer/Easy-v1"
WAYPOINT_DX_INDEX = 8


def make_gap_level(gap_width):
    rows = ["." * (20 + gap_width)] * 5
    rows += [".P" + "." * (16 + gap_width) + "G.", "#" * 14 + "." * gap_width + "#" * 6]
    return parse_level("\n".join(rows))


def make_env(level, **options):
    env = gym.make(ENV_ID, level=level, compass=True, **options)
    env.reset(seed=0)
    return env


def test_reward_and_waypoint_point_toward_seven_cell_gap():
    env = make_env(make_gap_level(7))
    while True:
        observation, reward, _, _, info = env.step(RIGHT)
        if info["x"] >= 13.5:
            break
        assert reward > 0
        assert observation[WAYPOINT_DX_INDEX] > 0


def test_solution_return_equals_progress_plus_win_reward():
    env = make_env(make_gap_level(7))
    assert run_actions(env, pe.solve(env).actions)[0] == pytest.approx(12.5, abs=1e-3)


def test_route_continues_through_link():
    first_room = make_gap_level(7).rooms[0].replace(links=[pe.Link((25, 5), 1, (1, 5))])
    env = make_env(pe.Level((first_room, make_gap_level(7).rooms[0]), (1, 5)))
    assert run_actions(env, pe.solve(env).actions)[0] == pytest.approx(15, abs=0.3)


def test_unsolvable_level_has_no_route():
    assert make_env(make_gap_level(12)).get_state()["distance"] == -1


def test_planning_preserves_time_limit_and_trajectory():
    states = []
    for is_planned in (False, True):
        env = make_env(make_gap_level(7), plan_missing_route=is_planned)
        run_actions(env, [RIGHT] * 10)
        states.append([env.get_state()[name] for name in ("time_limit", "x", "vx")])
    assert np.array_equal(*states)


def test_replay_preserves_recorded_reward_options(tmp_path):
    def compute_return(path):
        replay = Replay.load(path)
        env = replay.make_env()
        env.reset(seed=replay.seed)
        return sum(step.reward for step in replay.steps(env))

    path = tmp_path / "gap.replay"
    Replay.of(ENV_ID, {}, make_gap_level(7), 0, [RIGHT] * 10).save(path)
    assert compute_return(path) > 0
    envelope = json.loads(path.read_text())
    del envelope["content"]["options"]["plan_missing_route"]  # the format of release 0.2.0
    path.write_text(encode_envelope(envelope["format"], envelope["version"], envelope["content"]))
    assert compute_return(path) == 0


def test_stored_task_preserves_recorded_reward_options():
    task_json = Task.from_game(ENV_ID, level=make_gap_level(7), reward=pe.Rewards(coin=5)).to_json()
    assert Task.from_json(task_json).config.plan_missing_route
    del task_json["options"]["plan_missing_route"]  # these two lines restore the 0.2.0 format
    task_json["options"]["reward"]["bonus_limit"] = 1
    config = Task.from_json(task_json).config
    assert not config.plan_missing_route
    assert (config.reward.coin, config.reward.bonus_limit) == (5, 1)
