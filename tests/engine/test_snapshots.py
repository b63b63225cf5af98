"""Snapshots, copies and pickles of envs."""

import copy
import json
import multiprocessing
import pickle

import gymnasium as gym
import numpy as np
import pytest
from scenes import assert_nested_equal, sample_actions

import platformer_env as pe
from platformer_env.helpers.json_envelope import encode_envelope

ENV_ID = "Platformer/Medium-v1"
OPTIONS = {
    "time_limit": 200,
    "repeat_action_probability": 0.2,
    "physics": pe.PhysicsRange("runner", gravity=(0.9, 1.1)),
}


def make_stepped_envs(num_envs, seed=0, **options):
    """Return a vector env that has taken 37 random steps."""
    envs = gym.make_vec(ENV_ID, num_envs, **OPTIONS | options)
    envs.reset(seed=seed)
    for actions in sample_actions(envs.action_space, 37):
        envs.step(actions)
    return envs


def collect_rollout(envs, step_count=1000):
    return [envs.step(actions) for actions in sample_actions(envs.action_space, step_count, seed=1)]


def test_snapshot_deepcopy_and_pickle_reproduce_rollout_across_resets(tmp_path):
    envs = make_stepped_envs(3)
    restored_envs = gym.make_vec(ENV_ID, 3, **OPTIONS)
    envs.get_state().save(tmp_path / "snapshot.json")
    restored_envs.set_state(pe.Snapshot.load(tmp_path / "snapshot.json"))
    assert restored_envs.get_state() == envs.get_state()
    clones = [restored_envs, copy.deepcopy(envs), pickle.loads(pickle.dumps(envs))]
    expected = collect_rollout(envs)
    for clone in clones:
        assert_nested_equal(collect_rollout(clone), expected)


def test_selected_envs_transfer_between_vector_and_single_envs():
    source, target = make_stepped_envs(4), make_stepped_envs(40, seed=1)
    single_env = gym.make(ENV_ID, **OPTIONS)
    unmodified_state = target.get_state([0])
    target.set_state(source.get_state([2, 1]), [35, 3])
    target.set_state(source.get_state([2]), [7, 8])
    single_env.set_state(source.get_state([2]))
    assert target.get_state([0]) == unmodified_state
    for action in sample_actions(single_env.action_space, 5):
        expected = source.step([action] * 4)[0]
        assert_nested_equal(target.step([action] * 40)[0][[35, 3, 7, 8]], expected[[2, 1, 2, 2]])
        assert_nested_equal(single_env.step(action)[0], expected[2])


def test_snapshot_is_independent_of_observation_type():
    envs = make_stepped_envs(2)
    tile_envs = gym.make_vec(ENV_ID, 2, obs_type="tiles", **OPTIONS)
    tile_envs.set_state(envs.get_state())
    assert_nested_equal(
        [result[1:] for result in collect_rollout(tile_envs, 80)],
        [result[1:] for result in collect_rollout(envs, 80)],
    )


def continue_from_envs(envs, result_queue):
    result_queue.put(collect_rollout(envs, 30))


def continue_from_snapshot(snapshot, result_queue):
    envs = gym.make_vec(ENV_ID, 40, num_threads=2, **OPTIONS)
    envs.set_state(snapshot)
    continue_from_envs(envs, result_queue)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("start_method", ["fork", "forkserver", "spawn"])
def test_rollout_continues_in_child_process(start_method):
    envs = make_stepped_envs(40, num_threads=2)
    context = multiprocessing.get_context(start_method)
    result_queue = context.Queue()
    for target, source in [(continue_from_envs, envs), (continue_from_snapshot, envs.get_state())]:
        context.Process(target=target, args=(source, result_queue), daemon=True).start()
    expected = collect_rollout(copy.deepcopy(envs), 30)
    assert_nested_equal([result_queue.get(timeout=200) for _ in range(2)], [expected] * 2)


def test_incompatible_snapshot_and_invalid_indices_raise():
    env = gym.make("Platformer/Classic-v1")
    env.reset()
    with pytest.raises(ValueError, match="body_height"):
        env.set_state(make_stepped_envs(1).get_state())
    with pytest.raises(ValueError, match="3 states for 1"):
        env.set_state(make_stepped_envs(3).get_state())
    with pytest.raises(ValueError, match="env_indices"):
        env.get_state([1])
    assert env.step(0)[-1]["x"] == 1.5


def add_field(snapshot_json, field_name):
    envelope = json.loads(snapshot_json)
    envelope["content"]["fields"][field_name] = [1]
    return encode_envelope(envelope["format"], envelope["version"], envelope["content"])


@pytest.mark.parametrize(
    ("corrupt_text", "message"),
    [
        (lambda text: text[:-40], "damaged"),
        (lambda text: text.replace('"tick": [', '"tick": [1'), "checksum"),
        (lambda text: json.dumps(json.loads(text) | {"version": 2}), "version 2"),
        (lambda text: add_field(text, "new_field"), "later release: it has new_field"),
        (lambda text: "[]", "not a platformer-env snapshot"),
    ],
)
def test_corrupt_file_error_names_cause(tmp_path, corrupt_text, message):
    path = tmp_path / "snapshot.json"
    make_stepped_envs(1).get_state().save(path)
    path.write_text(corrupt_text(path.read_text()))
    with pytest.raises(ValueError, match=message):
        pe.Snapshot.load(path)


def test_sb3_env_method_gets_and_sets_state():
    pytest.importorskip("stable_baselines3")
    envs = pe.make_sb3(ENV_ID, 2, seed=0)
    observations = envs.reset()
    (snapshot,) = envs.env_method("get_state", indices=[1])
    envs.step(np.array([2, 2]))
    assert_nested_equal(envs.env_method("set_state", snapshot, indices=[0]), [observations[1]])
