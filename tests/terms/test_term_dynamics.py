"""Acceleration terms obey collisions and speed limits, and the planner simulates terms."""

import gymnasium as gym
import numpy as np
import pytest

import platformer_env as pe
from platformer_env import ops

EASY = "Platformer/Easy-v1"
CORRIDOR = pe.Level.from_text("o....P......G\n#############")
HIGH_EXIT = pe.Level.from_text("\n".join([".G.", *["..."] * 12, "P..", "###"]))


def execute_plan(env, **options):
    env.reset(seed=0)
    plan = pe.solve(env, **options)
    assert plan.status == "solved"
    return [env.step(action)[4] for action in plan.actions]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["hills", "topdown", "journey"])
def test_extreme_forces_never_move_the_body_into_a_wall_or_past_a_speed_limit(name):
    def push_body(state):
        scale = state.params["scale"]
        direction = ops.sin(state.tick / 40 + scale), ops.cos(state.tick / 23 + scale)
        return [scale * (component + ops.random_normal()) for component in direction]

    def is_in_wall(state):
        center_row = ops.floor(state.y - state.body_height / 2).astype(int)
        return state.get_tile(0, center_row - state.row) == pe.Tile.SOLID

    level = pe.load_level(name)
    envs = gym.make_vec(
        EASY,
        16,
        level=level,
        acceleration_terms={"push": push_body},
        info_terms={"in_wall": is_in_wall},
        term_params={"scale": 0},
    )
    envs.unwrapped.set_term_params({"scale": [*np.logspace(-3, 30, 15), np.inf]})
    envs.reset(seed=0)
    envs.action_space.seed(0)
    physics = level.physics or pe.Physics.profile("runner")
    max_vx = physics.run_speed * max(physics.air_speed_ratio, 1) / physics.tile_size
    for _ in range(600):
        observations, *_, info = envs.step(envs.action_space.sample())
        state = envs.unwrapped.get_state_arrays()
        assert not info["in_wall"].any()
        assert np.abs(state["vx"]).max() <= max_vx + 1e-4
        assert np.abs(state["vy"]).max() <= 1
        assert state["y"].min() > -20
        assert observations in envs.observation_space


def test_a_constant_force_adds_to_gravity():
    level = pe.Level.from_text("\n".join(["P.G", *["..."] * 9, "###"]))
    envs = gym.make_vec(
        EASY,
        2,
        level=level,
        frameskip=3,
        acceleration_terms={"lift": lambda state: (0, state.params["ay"])},
        term_params={"ay": 0},
    )
    envs.unwrapped.set_term_params({"ay": -(2.0**-8)}, env_indices=[1])
    envs.reset(seed=0)
    envs.step(np.zeros(2, int))
    free, lifted = envs.unwrapped.get_state_arrays()["vy"]
    assert free - lifted == 3 * 2.0**-8


def test_the_planner_uses_a_force_that_makes_a_level_solvable():
    assert pe.solve(HIGH_EXIT).status == "unsolvable"
    thrust = {"thrust": lambda state: (0, ops.where(state.action == 3, state.params["ay"], 0))}
    env = gym.make(EASY, level=HIGH_EXIT, acceleration_terms=thrust, term_params={"ay": 0})
    env.reset(seed=0)
    assert pe.solve(env, budget=200_000).status == "gave_up"
    env.unwrapped.set_term_params({"ay": -0.1})
    assert execute_plan(env)[-1]["is_success"]


@pytest.mark.parametrize("frameskip", [1, 4])
def test_the_planner_meets_a_success_term_that_depends_on_a_reward_terms_variable(frameskip):
    def count_coins(state):
        state.get_variable("total", 0).value += state.coins - state.previous.coins
        return 0

    def is_success(state):
        return (state.cause == pe.Cause.WON) & (state.get_variable("total", 0).value == 1)

    env = gym.make(
        EASY,
        level=CORRIDOR,
        frameskip=frameskip,
        reward_terms={"count": count_coins},
        termination_terms={"success": is_success},
    )
    final_info = execute_plan(env)[-1]
    assert (final_info["is_success"], final_info["coins"]) == (True, 1)


def test_a_termination_term_keeps_only_the_proofs_that_it_cannot_invalidate():
    terminations = {"fence": lambda state: state.x > 9}
    statuses = []
    for level in (CORRIDOR, HIGH_EXIT):
        env = gym.make(EASY, level=level, termination_terms=terminations, time_limit=60)
        env.reset(seed=0)
        statuses.append(pe.solve(env, budget=200_000).status)
    assert statuses == ["gave_up", "unsolvable"]
