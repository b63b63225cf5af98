import gymnasium as gym
import numpy as np
import pytest
from scenes import LEFT, make_env, run_actions

import platformer_env as pe

# The room index, start cell, exit cell and optimal tick count, from a breadth-first search.
CLASSIC_ROUTES = [
    (0, (1, 8), (76, 10), 464),
    (0, (1, 8), (36, 9), 241),
    (0, (37, 7), (76, 10), 257),
    (1, (56, 8), (55, 8), 28),
    (1, (56, 8), (27, 7), 200),
    (1, (56, 8), (22, 14), 244),
    (2, (1, 2), (17, 2), 260),
    (2, (17, 12), (17, 2), 336),
]


@pytest.mark.parametrize(("room_index", "start_cell", "exit_cell", "optimal_ticks"), CLASSIC_ROUTES)
def test_thorough_mode_is_near_optimal(room_index, start_cell, exit_cell, optimal_ticks):
    tiles = pe.load_level("classic").rooms[room_index].tiles
    tiles = np.where(tiles == pe.Tile.DOOR, 0, tiles)
    tiles[exit_cell[::-1]] = pe.Tile.DOOR
    env = make_env(pe.Level.from_array(tiles, start_cell), "classic")
    assert env.get_state()["distance"] >= 0
    plan = pe.solve(env, "thorough")
    assert plan.ticks == pytest.approx(optimal_ticks, rel=0.05)
    assert run_actions(env, plan.actions)[1]["is_success"]


@pytest.mark.parametrize("action_type", ["discrete", "buttons"])
@pytest.mark.parametrize("frameskip", [1, 3, 6])
def test_solve_uses_current_state_frameskip_and_action_type(frameskip, action_type):
    env = gym.make("Platformer/Patrol-v1", frameskip=frameskip, action_type=action_type)
    env.reset(seed=0)
    env.action_space.seed(0)
    run_actions(env, [env.action_space.sample() for _ in range(7)])
    initial_state = env.get_state()
    plan = pe.solve(env)
    assert env.get_state() == initial_state
    assert not run_actions(env, plan.actions[:-1])[1]["is_success"]
    assert env.step(plan.actions[-1])[-1]["is_success"]
    assert env.get_state()["tick"] == initial_state["tick"] + plan.ticks
    assert (pe.solve(env).status, pe.solve(env).actions) == ("solved", [])


def test_solve_waits_for_moving_enemy():
    level_text = """
        ##################
        ####.P...#########
        ########.#########
        #..........<.....#
        ##.###############
        ##G###############
        ##################
    """
    env = make_env(
        level_text,
        pe.Physics.profile("runner").replace(stomping=False, enemies_turn_at_ledges=False),
    )
    assert run_actions(env, pe.solve(env).actions)[1]["is_success"]


def test_solve_wins_hard_levels():
    env = gym.make("Platformer/Hard-v1")
    for level_number in range(30):
        env.reset(options={"level": level_number})
        assert run_actions(env, pe.solve(env).actions)[1]["is_success"]


def test_solve_selects_env_by_index():
    envs = gym.make_vec("Platformer/Easy-v1", 40)
    envs.reset(seed=0)
    *_, last_result = (envs.step([action] * 40) for action in pe.solve(envs, slot=37).actions)
    assert last_result[-1]["is_success"][37]


@pytest.mark.parametrize(
    ("level_text", "profile_name"),
    [
        ("P..\n###", "runner"),
        ("#####\nP.#.G\n#####", "runner"),
        ("..#.\n" * 5 + "P.#G\n####", "classic"),
        ("P" + "." * 12 + "G\n##" + "." * 10 + "##", "ledges"),
        ("...#..\n.P...G\n...#..", "topdown"),
    ],
)
def test_solve_proves_unsolvability(level_text, profile_name):
    physics = pe.Physics.profile(profile_name).replace(open_sky=False)
    assert pe.solve(make_env(level_text, physics)).status == "unsolvable"


def test_exhausted_budget_returns_gave_up_status():
    plan = pe.solve("classic", budget=500)
    assert (plan.status, plan.actions) == ("gave_up", [])
    assert plan.steps_tried < 1000


@pytest.mark.slow
def test_levels_won_by_random_policy_are_not_reported_unsolvable():
    rng = np.random.default_rng(0)
    win_count = 0
    tile_types = [0, pe.Tile.SOLID, pe.Tile.ONE_WAY, pe.Tile.SPRING, pe.Tile.ENEMY_LEFT]
    low_jump_physics = pe.Physics.profile("runner").replace(jump_speed=15)
    for _ in range(24):
        tiles = rng.choice(tile_types, (9, 8), p=[0.7, 0.2, 0.04, 0.02, 0.04])
        tiles[-1] = pe.Tile.SOLID
        tiles[-2, 0] = pe.Tile.EMPTY
        tiles[4, 5] = pe.Tile.EXIT
        level = pe.Level.from_array(tiles, (0, 7), physics=low_jump_physics)
        envs = gym.make_vec("Platformer/Easy-v1", 256, level=level)
        envs.reset(seed=0)
        status = pe.solve(envs, budget=20_000).status
        action_batches = rng.integers(0, 6, (50, 256)).repeat(3, axis=0)
        infos = [envs.step(actions)[-1] for actions in action_batches]
        if any(info["is_success"].any() for info in infos):
            win_count += 1
            assert status != "unsolvable"
    assert win_count >= 5


def test_expert_replans_after_deviation():
    env = gym.make("Platformer/Classic-v1")
    expert = pe.Expert(env)
    for _ in range(2):
        observation, info = env.reset()
        for step_index in range(1000):
            observation, _, terminated, _, info = env.step(
                LEFT if 10 < step_index < 16 else expert(observation)
            )
            if terminated:
                break
        assert info["is_success"]
