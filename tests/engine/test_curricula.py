"""Level weights, level replacement, mutation and batch solving."""

import copy
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from scenes import parse_level

import platformer_env as pe
from platformer_env.formats import level_from_dict, level_to_dict
from platformer_env.replay import Replay

EASY_ID = "Platformer/Easy-v1"
UNSOLVABLE_LEVEL = parse_level("#####\nP.#.G\n#####")


def count_episode_levels(envs, step_count=60):
    """Return the number of episodes per level number that are truncated in `step_count` steps."""
    counts = Counter()
    for _ in range(step_count):
        *_, truncated, info = envs.step(np.zeros(envs.num_envs, int))
        counts.update(info["level"][truncated].tolist())
    return counts


@pytest.mark.parametrize(
    ("level_count", "num_envs", "step_count"),
    [(4, 100, 60), (300, 2, 1000)],
    ids=["pooled", "generated on demand"],
)
def test_level_frequencies_match_weights(level_count, num_envs, step_count):
    envs = gym.make_vec(EASY_ID, num_envs, num_levels=level_count, time_limit=4)
    envs.unwrapped.set_level_weights([0, 1, 0, 3] + [0] * (level_count - 4))
    envs.reset(seed=0)
    counts = count_episode_levels(envs, step_count)
    assert counts.keys() == {1, 3}
    assert counts[3] / counts.total() == pytest.approx(0.75, abs=0.05)
    assert count_episode_levels(copy.deepcopy(envs)) == count_episode_levels(envs)
    envs.unwrapped.set_level_weights(None)
    assert len(count_episode_levels(envs)) >= 4


@pytest.mark.parametrize("weights", [None, [1, 2, 3, 4, 5], [0, 1, 0, 1, 0], [9, 0, 0, 0, 1]])
def test_kernel_and_host_sample_each_level_with_its_probability(weights):
    envs = gym.make_vec(EASY_ID, 3000, num_levels=5)
    envs.unwrapped.set_level_weights(weights)
    probabilities = np.divide(weights or [1] * 5, sum(weights or [5]))
    kernel_levels = envs.reset(seed=0)[1]["level"]
    frequencies = np.bincount(kernel_levels, minlength=5) / 3000
    np.testing.assert_allclose(frequencies, probabilities, rtol=0.2)
    host_levels = envs.reset(seed=0, options={"level": [None] * 3000})[1]["level"]
    np.testing.assert_array_equal(host_levels, kernel_levels)


@pytest.mark.parametrize("weights", [[1, 1], [0, 0, 0], [1, -1, 1], [1, np.nan, 1], "abc", 3])
def test_invalid_weights_raise_and_preserve_distribution(weights):
    envs = gym.make_vec(EASY_ID, 8, num_levels=3, time_limit=4)
    envs.unwrapped.set_level_weights([0, 1, 0])
    with pytest.raises(ValueError, match="weight"):
        envs.unwrapped.set_level_weights(weights)
    envs.reset(seed=0)
    assert count_episode_levels(envs).keys() == {1}


def test_unbounded_level_set_rejects_weights():
    with pytest.raises(ValueError, match="fixed set"):
        gym.make(EASY_ID).unwrapped.set_level_weights([1])


def test_replace_levels_preserves_weights_and_running_episodes():
    envs = gym.make_vec(EASY_ID, 20, num_levels=3, time_limit=12)
    envs.unwrapped.set_level_weights([0, 1, 0])
    envs.reset(seed=0)
    child = pe.mutate(pe.generate(1, "easy"), np.random.default_rng(0), number=900)
    envs.unwrapped.replace_levels([1], [child])
    assert count_episode_levels(envs, 3) == {1: 20}
    assert count_episode_levels(envs).keys() == {900}
    assert count_episode_levels(copy.deepcopy(envs)).keys() == {900}


def test_sb3_env_accepts_weights():
    pytest.importorskip("stable_baselines3")
    envs = pe.make_sb3(EASY_ID, 8, num_levels=3, time_limit=4)
    envs.set_level_weights([0, 0, 1])
    envs.reset()
    assert {info["level"] for info in envs.step(np.zeros(8, int))[3]} == {2}


@pytest.mark.parametrize("difficulty", ["intro", "hard", "quest"])
def test_mutation_preserves_exits_and_drops_name_and_solution(difficulty):
    ancestor = pe.generate(5, difficulty)
    rng = np.random.default_rng(0)
    child = ancestor
    for _ in range(60):
        parent, child = child, pe.mutate(child, rng)
        assert child != parent and child.name != parent.name
        assert (child.number, child.solution, child.start) == (-1, b"", ancestor.start)
    for old_room, new_room in zip(ancestor.rooms, child.rooms, strict=True):
        assert old_room.links == new_room.links
        assert np.array_equal(old_room.terrain == pe.Tile.EXIT, new_room.terrain == pe.Tile.EXIT)
    assert len({pe.mutate(ancestor, np.random.default_rng(1)) for _ in range(2)}) == 1


def test_mutate_rejects_level_without_mutable_floor():
    with pytest.raises(pe.LevelError, match="no floor"):
        pe.mutate(parse_level("PG\n##"), np.random.default_rng(0))


def test_levels_with_equal_numbers_remain_distinct(tmp_path):
    parent = pe.generate(5, "easy")
    child = pe.mutate(parent, np.random.default_rng(0), edits=20, number=5)
    env = gym.make(EASY_ID)
    for level_spec, expected in ((5, parent), (child, child), (5, parent)):
        assert env.reset(seed=0, options={"level": level_spec})[1]["level"] == 5
        env.unwrapped.get_state().save(tmp_path / "snapshot.json")
        restored_env = gym.make(EASY_ID).unwrapped
        restored_env.set_state(pe.Snapshot.load(tmp_path / "snapshot.json"))
        assert restored_env.batch.build_scene().level == expected
    Replay.of(EASY_ID, {}, child, 0, np.zeros(3, int)).save(tmp_path / "child.replay")
    assert Replay.load(tmp_path / "child.replay").level == child


def test_solve_all_matches_solve_in_order_with_per_level_budget():
    levels = [*(pe.generate(number, "easy") for number in range(6)), UNSOLVABLE_LEVEL]
    plans = pe.solve_all(iter(levels), threads=3)
    assert [plan.status for plan in plans] == ["solved"] * 6 + ["unsolvable"]
    assert [plan.actions for plan in plans] == [pe.solve(level).actions for level in levels]
    assert {plan.status for plan in pe.solve_all(levels[:2], budget=10)} == {"gave_up"}
    assert pe.solve_all([]) == []


def test_descendants_inherit_visual_theme():
    parent = pe.generate(3, "easy")
    descendant = pe.mutate(pe.mutate(parent, 0, edits=1), 1, edits=1)
    deserialized = level_from_dict(level_to_dict(descendant))
    assert deserialized == descendant

    def render_first_frame(level):
        return gym.make(EASY_ID, level=[level], obs_type="pixels").reset(seed=0)[0]

    expected = render_first_frame(parent)
    for child in (descendant, deserialized, level_to_dict(descendant)):
        assert (render_first_frame(child) != expected).any(axis=-1).mean() < 0.1


def test_mutated_user_level_has_no_visual_randomization_by_default():
    child = pe.mutate(pe.load_level("tutorial"), 0)
    assert gym.make(EASY_ID, level=child).unwrapped.batch.config.looks == "plain"


def test_mutate_accepts_seed_or_generator():
    parent = pe.generate(0, "easy")
    assert pe.mutate(parent, 7) == pe.mutate(parent, np.random.default_rng(7))
    with pytest.raises(TypeError, match="rng must be"):
        pe.mutate(parent, "7")
