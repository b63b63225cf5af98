"""Invariants of the Quest and Intro presets. PLATFORMER_TEST_LEVELS sets the sample size."""

import functools
import itertools
import os

import gymnasium as gym
import numpy as np
import pytest
from episode_runner import make_solution_policy, run_first_episodes

import platformer_env as pe
from platformer_env import Tile
from platformer_env.generator import MECHANICS, SPLITS, structures_of
from platformer_env.generator.quest.levels import compute_quest_checksum, generate_quest_candidates

LEVEL_COUNT = int(os.environ.get("PLATFORMER_TEST_LEVELS", "200"))
QUEST_ENV_ID = "Platformer/Quest-v1"
QUEST_DIFFICULTY = pe.Difficulty.named("quest")
LEFT, RIGHT, JUMP, UP, DOWN = 1, 2, 3, 6, 7
TILE_SUBSTRINGS_BY_MECHANIC = {
    "keys": "KEY", "doors": "DOOR", "ladders": "LADDER", "lifts": "LIFT", "slopes": "_UP",
    "blocks": "BREAKABLE", "walkers": "ENEMY", "fallers": "FALLER", "flyers": "FLYER",
    "chasers": "CHASER", "turrets": "TURRET", "saws": "SAW",
}  # fmt: skip


@functools.cache
def generate_quests():
    return [pe.generate(seed, "quest") for seed in range(LEVEL_COUNT)]


@functools.cache
def get_vector_env():
    return gym.make_vec(QUEST_ENV_ID, LEVEL_COUNT, num_levels=LEVEL_COUNT)


def reset_vector_env():
    """Reset and return the cached vector env, with one env per quest."""
    envs = get_vector_env()
    envs.reset(seed=0, options={"level": generate_quests()})
    return envs


def test_solutions_win_on_last_step_within_time_limit():
    levels = generate_quests()
    policy = make_solution_policy(levels)
    successes, episode_lengths = run_first_episodes(reset_vector_env(), policy)
    assert successes.all()
    assert episode_lengths.tolist() == [len(level.solution) for level in levels]


def make_periodic_policy(action_cycle):
    return lambda step_index: np.full(LEVEL_COUNT, action_cycle[step_index % len(action_cycle)])


@pytest.mark.slow
@pytest.mark.parametrize("move_action", [LEFT, RIGHT], ids=["left", "right"])
def test_periodic_policies_never_win(move_action):
    for period, first_action in itertools.product((2, 3, 5, 8, 13), (move_action + JUMP, UP, DOWN)):
        policy = make_periodic_policy([first_action] + [move_action] * (period - 1))
        successes, _ = run_first_episodes(reset_vector_env(), policy)
        assert not successes.any()


def test_exit_offsets_cover_all_directions():
    def compute_exit_offset(level):
        [room] = [room for room in level.rooms if Tile.EXIT in room.terrain]
        room_origin = np.array(room.name.split(", "), int) * (room.width, room.height)
        return room_origin + np.argwhere(room.terrain == Tile.EXIT)[0, ::-1] - level.start

    dx, dy = np.transpose([compute_exit_offset(level) for level in generate_quests()])
    assert min(np.mean(dx < 0), np.mean(dx > 0)) > 0.3
    assert min(np.mean(dy < -6), np.mean(dy > 6)) > 0.1


def test_quest_checksum_equals_split_index():
    for split_index, split in enumerate(SPLITS):
        seeds = gym.make(QUEST_ENV_ID, split=split).unwrapped.batch.config.level_numbers[:15]
        checksums = {
            compute_quest_checksum([room.terrain for room in pe.generate(seed, "quest").rooms])
            for seed in seeds
        }
        assert checksums == {split_index}


@pytest.mark.parametrize("mechanic", MECHANICS)
def test_mechanic_can_be_excluded_or_required(mechanic):
    def has_mechanic(seed, difficulty):
        tile_names = " ".join(tile.name for tile in pe.generate(seed, difficulty).kinds)
        is_reported = mechanic in structures_of(seed, difficulty)
        if mechanic in TILE_SUBSTRINGS_BY_MECHANIC:
            assert (TILE_SUBSTRINGS_BY_MECHANIC[mechanic] in tile_names) == is_reported
        return is_reported

    assert not any(has_mechanic(seed, QUEST_DIFFICULTY.without(mechanic)) for seed in range(8))
    assert all(has_mechanic(seed, QUEST_DIFFICULTY.replace(featured=mechanic)) for seed in range(8))


def test_excluding_mechanics_preserves_spaces():
    default_env = gym.make(QUEST_ENV_ID, difficulty=None)
    reduced_env = gym.make(QUEST_ENV_ID, difficulty=QUEST_DIFFICULTY.without("keys", "ladders"))
    assert reduced_env.observation_space == default_env.observation_space
    assert reduced_env.action_space == default_env.action_space


def test_reward_equals_weighted_milestone_increments():
    env = gym.make(QUEST_ENV_ID)
    level = max(generate_quests()[:20], key=lambda level: len(level.solution))
    rewards = env.unwrapped.batch.config.reward
    weights = rewards.key, rewards.lock, rewards.room, rewards.win
    previous_counts = np.zeros(4)
    env.reset(seed=0, options={"level": level})
    for action in level.solution:
        _, reward, _, _, info = env.step(action)
        counts = np.array([info[name] for name in ("keys", "locks", "rooms", "is_success")], float)
        assert reward == pytest.approx((counts - previous_counts) @ weights)
        previous_counts = counts
    assert info["keys"] == info["locks"] > 0
    assert 2 <= info["rooms"] < len(level.rooms)


def test_default_observation_omits_exit_offset():
    rows = "G" + "." * 29 + "P" + "." * 30, "." * 30 + "P" + "." * 29 + "G"
    levels = [pe.Level.from_text(f"{row}\n{'#' * 61}") for row in rows]
    for exit_pointer, expects_equal in ((None, True), (True, False)):
        env = gym.make(QUEST_ENV_ID, exit_pointer=exit_pointer)
        observations = [env.reset(seed=0, options={"level": level})[0] for level in levels]
        assert np.array_equal(*observations) == expects_equal


def test_intro_has_short_solutions_and_sparse_reward():
    levels = [pe.generate(seed, "intro") for seed in range(LEVEL_COUNT)]
    envs = gym.make_vec("Platformer/Intro-v1", LEVEL_COUNT)
    envs.reset(seed=0, options={"level": levels})
    assert run_first_episodes(envs, make_solution_policy(levels))[0].all()
    env = gym.make("Platformer/Intro-v1")
    longest_level = max(levels, key=lambda level: len(level.solution))
    env.reset(seed=0, options={"level": longest_level})
    *step_rewards, final_reward = (env.step(action)[1] for action in longest_level.solution)
    assert not any(step_rewards)
    assert final_reward > 0
    assert len(step_rewards) < 100


@pytest.mark.parametrize("max_rooms", [5, 8, 16])
@pytest.mark.parametrize("excluded_names", [["ladders"], ["ladders", "doors"], ["ladders", "keys"]])
def test_room_count_is_between_half_and_full_maximum(max_rooms, excluded_names):
    difficulty = QUEST_DIFFICULTY.replace(rooms=max_rooms).without(*excluded_names)
    room_counts = [
        len(next(generate_quest_candidates(seed, difficulty)).level.rooms) for seed in range(20)
    ]
    assert max_rooms / 2 <= min(room_counts) <= max(room_counts) <= max_rooms
