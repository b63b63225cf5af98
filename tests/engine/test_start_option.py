"""The reset option "start"."""

import gymnasium as gym
import numpy as np
import pytest
from scenes import assert_nested_equal, parse_level, sample_actions

import platformer_env as pe

ENV_ID = "Platformer/Easy-v1"
LEVEL = parse_level(
    """
    ............
    ......=.....
    P.o./#..<..G
    ############
    """
)
DEFAULT_X = 0.5


def get_positions(info):
    return list(zip(info["x"].tolist(), info["y"].tolist(), strict=True))


@pytest.mark.parametrize("cell", [(3, 2), (6, 0), (9, 0), (4, 1)])
def test_state_equals_that_of_a_level_with_the_same_start(cell):
    options = {"obs_type": "vector", "compass": True, "frame_stack": 2, "time_limit": 500}
    env = gym.make(ENV_ID, level=LEVEL, **options).unwrapped
    reference = gym.make(ENV_ID, level=LEVEL.replace(start=cell), **options).unwrapped
    assert_nested_equal(env.reset(seed=0, options={"start": cell}), reference.reset(seed=0))
    for action in sample_actions(env.action_space, 3):
        for name in ("grounded", "distance", "shaping_potential"):
            assert env.get_state()[name] == reference.get_state()[name]
        assert_nested_equal(env.step(action)[0], reference.step(action)[0])
    assert env.reset()[1]["x"] == DEFAULT_X


def check_per_env_starts(envs):
    envs.reset(seed=0, options={"start": (3, 2)})
    mask = np.array([True, True, False])
    envs.reset(options={"start": [(6, 0), None, (7, 2)], "reset_mask": mask})
    noops = np.zeros(3, int)
    assert get_positions(envs.step(noops)[-1]) == [(6.5, 1), (DEFAULT_X, 3), (3.5, 3)]
    assert get_positions(envs.step(noops)[-1]) == [(DEFAULT_X, 3)] * 3  # after the time limit
    info = envs.reset(options={"start": np.array([[1, 2], [3, 2], [7, 1]])})[1]
    assert get_positions(info) == [(1.5, 3), (3.5, 3), (7.5, 2)]


def test_starts_are_per_env_and_last_one_episode():
    check_per_env_starts(gym.make_vec(ENV_ID, 3, level=LEVEL, time_limit=4))


def test_gpu_starts_work_with_a_frozen_store(gpu):
    envs = gym.make_vec(ENV_ID, 3, level=LEVEL, time_limit=4, device="cuda")
    envs.batch.level_cache.freeze_store("a test froze the store")
    check_per_env_starts(envs)


def test_solution_length_is_not_claimed_even_after_a_restore(tmp_path):
    level = pe.generate(3, "easy")
    cell = (level.start[0], level.start[1] - 1)
    envs, restored = gym.make_vec(ENV_ID, 3), gym.make_vec(ENV_ID, 3)
    expected = [-1, len(level.solution), len(level.solution)]
    info = envs.reset(options={"level": level, "start": [cell, None, level.start]})[1]
    assert info["solution_length"].tolist() == expected
    envs.get_state().save(tmp_path / "state.json")
    restored.set_state(pe.Snapshot.load(tmp_path / "state.json"))
    result = restored.step([2] * 3)
    assert_nested_equal(result, envs.step([2] * 3))
    assert result[-1]["solution_length"].tolist() == expected
    assert (envs.reset(options={"level": level})[1]["solution_length"] > 0).all()


def test_start_changes_neither_level_sampling_nor_the_store():
    envs = gym.make_vec(ENV_ID, 4096, level=[LEVEL, LEVEL.replace(start=(1, 2))] * 2)
    envs.set_level_weights([1, 2, 3, 4])
    expected = envs.reset(seed=0)[1]["level_index"]
    content_version = envs.batch.store.content_version
    cells = np.stack([np.arange(4096) % 12, np.arange(4096) // 12 % 2], axis=1)
    info = envs.reset(seed=0, options={"start": cells})[1]
    assert_nested_equal((info["level_index"], info["x"]), (expected, cells[:, 0] + 0.5))
    assert envs.batch.store.content_version == content_version


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ((12, 0), r"start at \(12, 0\) is outside the 12×4 map"),
        ([None, (-1, 0), None], "outside"),
        ([(1, 1), (1, 1), (5, 2)], r"start at \(5, 2\) is inside a solid"),
        ((1.5, 2), "start needs a cell"),
        ("left", "start needs a cell"),
        ([(1, 1)], "start has 1 entries for 3 envs"),
    ],
)
def test_invalid_start_changes_no_env(start, message):
    envs = gym.make_vec(ENV_ID, 3, level=LEVEL)
    envs.reset(seed=0)
    snapshot = envs.get_state()
    with pytest.raises(ValueError, match=message):
        envs.reset(seed=1, options={"start": start})
    assert envs.get_state() == snapshot


def test_cell_in_which_the_body_does_not_fit_is_rejected():
    tall_physics = pe.Physics.profile("runner").replace(body_height=70)
    env = gym.make(ENV_ID, level=parse_level("..#.\nP..G\n####"), physics=tall_physics)
    with pytest.raises(ValueError, match=r"does not fit at \(2, 1\)"):
        env.reset(options={"start": (2, 1)})


def test_sb3_takes_starts_from_set_options_and_from_a_proxy():
    pytest.importorskip("stable_baselines3")
    envs = pe.make_sb3("easy", 3, level=LEVEL)
    envs.set_options([{"start": (3, 2)}, {}, {}])
    envs.reset()
    envs.env_method("reset", options={"start": (7, 2)}, indices=2)
    assert [info["x"] for info in envs.reset_infos] == [3.5, DEFAULT_X, 7.5]
