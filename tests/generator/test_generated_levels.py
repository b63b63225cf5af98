"""Invariants of the single-room presets. PLATFORMER_TEST_LEVELS sets the sample size per preset."""

import functools
import itertools
import os

import gymnasium as gym
import numpy as np
import pytest
from episode_runner import make_solution_policy, run_first_episodes

import platformer_env as pe
from platformer_env import Tile
from platformer_env.generator import PRESETS, structures_of
from platformer_env.generator.levels import generate_verified_levels
from platformer_env.level_data.cells import build_flag_grids
from platformer_env.level_data.distance_field import DistanceField

LEVEL_COUNT = int(os.environ.get("PLATFORMER_TEST_LEVELS", "1000"))
NOOP, LEFT, RIGHT, JUMP = 0, 1, 2, 3

parametrize_presets = pytest.mark.parametrize("difficulty", ["easy", "medium", "hard"])


@functools.cache
def generate_levels(difficulty):
    return [pe.generate(level_number, difficulty) for level_number in range(LEVEL_COUNT)]


@functools.cache
def get_vector_env(difficulty):
    return gym.make_vec(f"Platformer/{difficulty.title()}-v1", num_envs=LEVEL_COUNT)


def reset_vector_env(difficulty):
    """Reset and return the cached vector env, with one env per level."""
    envs = get_vector_env(difficulty)
    envs.reset(seed=0, options={"level": generate_levels(difficulty)})
    return envs


def assert_solutions_win_on_last_step(envs, levels):
    successes, episode_lengths = run_first_episodes(envs, make_solution_policy(levels))
    assert successes.all()
    assert episode_lengths.tolist() == [len(level.solution) for level in levels]


@parametrize_presets
def test_solutions_win_on_last_step_within_time_limit(difficulty):
    assert_solutions_win_on_last_step(reset_vector_env(difficulty), generate_levels(difficulty))


@parametrize_presets
def test_first_action_never_ends_episode(difficulty):
    for action in range(6):
        envs = reset_vector_env(difficulty)
        _, _, terminated, truncated, _ = envs.step(np.full(LEVEL_COUNT, action))
        assert not (terminated | truncated).any()


@parametrize_presets
def test_text_round_trip_preserves_solutions(difficulty):
    levels = generate_levels(difficulty)[:64]
    parsed_levels = [pe.Level.from_text(level.to_text()) for level in levels]
    envs = gym.make_vec("Platformer/Easy-v1", num_envs=len(levels), level=parsed_levels)
    envs.reset(seed=0, options={"level": parsed_levels})
    assert_solutions_win_on_last_step(envs, levels)


def compute_win_rates(jump_patterns, levels):
    """Return the win rate on `levels` of moving right with each (period, hold_steps) pattern."""
    envs = gym.make_vec("Platformer/Easy-v1", len(jump_patterns) * len(levels), level=levels)
    envs.reset(seed=0, options={"level": levels * len(jump_patterns)})
    periods, hold_steps = np.array(jump_patterns).T

    def select_actions(step_index):
        actions = np.where(step_index % periods < hold_steps, RIGHT + JUMP, RIGHT)
        return np.repeat(actions, len(levels))

    successes, _ = run_first_episodes(envs, select_actions)
    return successes.reshape(len(jump_patterns), len(levels)).mean(axis=1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("difficulty", "max_win_rate"), [("easy", 0.25), ("medium", 0.05), ("hard", 0.01)]
)
def test_periodic_policies_have_low_win_rate(difficulty, max_win_rate):
    """Rank all jump patterns on 100 levels, then evaluate the top six on all levels."""
    levels = generate_levels(difficulty)
    patterns = [(1, 0)] + [
        (period, hold_steps) for period in range(2, 14) for hold_steps in range(1, min(period, 9))
    ]
    top_indices = np.argsort(-compute_win_rates(patterns, levels[:100]), kind="stable")[:6]
    top_patterns = [patterns[index] for index in top_indices]
    assert compute_win_rates(top_patterns, levels).max() <= max_win_rate


@pytest.mark.parametrize("difficulty", ["easy", "medium"])
def test_next_waypoint_is_within_observation_range(difficulty):
    """Use the range of the `vector` observation: 5 columns ahead, 5 rows up and 2 rows down."""
    for verified_level in generate_verified_levels(range(300), PRESETS[difficulty]):
        waypoints = verified_level.candidate.waypoints.tolist()
        for (row, left, right), (next_row, next_left, next_right) in itertools.pairwise(waypoints):
            assert -5 <= next_row - row <= 2
            assert max(next_left - right, left - next_right) < 5


@parametrize_presets
def test_exit_is_reachable_from_all_floor_cells(difficulty):
    """Check that non-fatal falls are recoverable and that the dense reward is always defined."""
    for level in generate_levels(difficulty)[:200]:
        room = level.rooms[0]
        flags = build_flag_grids(room, 0, level.physics).flags
        distance_field = DistanceField(level, [flags], [0], level.physics, False)
        floor_mask = np.isin(room.tiles[1:], (Tile.SOLID, Tile.ONE_WAY))
        for row, column in np.argwhere(floor_mask & (room.tiles[:-1] == Tile.EMPTY)).tolist():
            assert distance_field.get_distance((column, row)) >= 0, (level.name, column, row)


@parametrize_presets
def test_structure_sequences_are_diverse_and_cover_preset(difficulty):
    sequences = {structures_of(level_number, difficulty) for level_number in range(200)}
    assert set(itertools.chain(*sequences)) == set(PRESETS[difficulty].structures)
    assert len(sequences) > (15 if difficulty == "easy" else 120)


def test_backtracking_frequency_increases_with_difficulty():
    def compute_backtracking_fraction(difficulty):
        left_action_counts = [
            sum(action % JUMP == LEFT for action in level.solution)
            for level in generate_levels(difficulty)
        ]
        return np.mean(np.array(left_action_counts) >= 15)

    assert compute_backtracking_fraction("easy") == 0
    assert 0.05 < compute_backtracking_fraction("medium") < 0.4
    assert compute_backtracking_fraction("hard") > 0.4


@parametrize_presets
def test_solutions_have_low_noop_fraction(difficulty):
    actions = np.frombuffer(b"".join(level.solution for level in generate_levels(difficulty)), "u1")
    assert np.mean(actions % JUMP == NOOP) < 0.1
