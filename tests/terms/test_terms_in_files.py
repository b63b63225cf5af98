"""Replays and datasets of episodes with terms, parameter changes and a start cell."""

import json

import gymnasium as gym
import numpy as np
import pytest
from shared_terms import EASY, LEVEL, OPTIONS, TERMS, omit_options, penalize_step

from platformer_env import demos
from platformer_env.cli import main
from platformer_env.evaluate import evaluate
from platformer_env.helpers.json_envelope import decode_envelope, encode_envelope
from platformer_env.play import create_session
from platformer_env.replay import Replay
from platformer_env.terms import TermError

ACTIONS = [0, 0, 3, 3, 0, 0, 0, 0, 0, 0]
START = (8, 1)
CHANGES = {0: {"wind": 2.0**-8}, 4: {"wind": -(2.0**-7)}}
READ_ONLY_TERMS = {name: TERMS[name] for name in ("observation_terms", "info_terms")}


def make_replay(**overrides):
    options = OPTIONS | TERMS | overrides
    return Replay.of(EASY, options, None, 5, ACTIONS, start=START, term_param_changes=CHANGES)


def run_original_episode():
    """Return the reward, x and y after each step of the episode that `make_replay` describes."""
    env = gym.make(EASY, **OPTIONS, **TERMS)
    env.unwrapped.set_term_params(CHANGES[0])
    env.reset(seed=5, options={"start": START})
    rows = []
    for step_index, action in enumerate(ACTIONS):
        if step_index == 4:
            env.unwrapped.set_term_params(CHANGES[4])
        _, reward, terminated, _, info = env.step(action)
        rows.append((reward, info["x"], info["y"]))
        if terminated:
            break
    assert len(rows) > 5
    return rows


def run_replay(replay, env):
    env.reset(seed=replay.seed)
    return list(replay.steps(env))


@pytest.fixture
def replay_path(tmp_path):
    make_replay().save(tmp_path / "episode.replay")
    return tmp_path / "episode.replay"


def test_a_loaded_replay_reproduces_its_start_and_parameter_changes_on_every_reset(replay_path):
    replay = Replay.load(replay_path, **omit_options(TERMS, *READ_ONLY_TERMS, "term_params"))
    env = replay.make_env(**READ_ONLY_TERMS)
    for _ in range(2):
        steps = run_replay(replay, env)
        rows = [(step.reward, step.info["x"], step.info["y"]) for step in steps]
        assert rows == run_original_episode()


def test_a_replay_stores_names_and_hashes_in_a_version_that_older_releases_refuse(replay_path):
    options = json.loads(replay_path.read_text())["content"]["options"]
    (term,) = make_replay().options["acceleration_terms"].values()
    assert options["acceleration_terms"] == [
        {"name": "wind", "hash": term.digest, "shares_state": False}
    ]
    assert options.keys().isdisjoint(READ_ONLY_TERMS)
    with pytest.raises(ValueError, match="of version 2"):
        decode_envelope("platformer-env replay", 1, replay_path.read_bytes(), replay_path)


@pytest.mark.parametrize(("start", "version"), [(None, 1), (START, 2)])
def test_a_replay_without_terms_has_no_term_keys(tmp_path, start, version):
    path = tmp_path / "episode.replay"
    Replay.of(EASY, {"info_terms": TERMS["info_terms"]}, LEVEL, 0, [0], start=start).save(path)
    assert "term" not in path.read_text()
    assert json.loads(path.read_text())["version"] == version
    assert Replay.load(path).start == start


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"termination_terms": None}, r"needs termination_terms \['success', 'fence'\]"),
        ({"reward_terms": None}, r"needs reward_terms \['speed', 'height'\]"),
        ({"reward_terms": {"speed": penalize_step}}, "needs the term 'height'"),
        ({"acceleration_terms": {"gust": lambda state: (0, 0)}}, "has no term 'gust'"),
        ({"acceleration_terms": {"wind": lambda state: (0, 0)}}, r"\['wind'\] has the hash"),
        ({"termination_terms": dict(reversed(TERMS["termination_terms"].items()))}, "the order"),
    ],
)
def test_loading_a_replay_refuses_missing_and_changed_terms(replay_path, overrides, message):
    with pytest.raises(TermError, match=message):
        Replay.load(replay_path, **TERMS | overrides)


@pytest.mark.parametrize("value", ["this:s", {"wind": "this:s"}, [{"name": "wind"}], 5, None])
def test_malformed_term_records_are_refused(replay_path, value):
    envelope = json.loads(replay_path.read_text())
    envelope["content"]["options"]["acceleration_terms"] = value
    replay_path.write_text(encode_envelope(envelope["format"], 2, envelope["content"]))
    with pytest.raises(ValueError, match="is damaged: a stored term must be"):
        Replay.load(replay_path, **TERMS)


@pytest.mark.parametrize("changes", [{10: {"wind": 0}}, {0: {"gust": 0}}, {0: {"wind": [0, 1]}}])
def test_invalid_parameter_changes_are_refused(changes):
    with pytest.raises(ValueError, match="term_param_changes"):
        Replay.of(EASY, OPTIONS | TERMS, None, 0, ACTIONS, term_param_changes=changes)


def test_saved_failures_reproduce_a_policys_parameter_changes(tmp_path):
    class WindActor:
        def act(self, policy_input):
            winds = -0.05 * policy_input.uniform_samples[:, 0]
            policy_input.batch.set_term_params({"wind": winds}, policy_input.env_indices)
            return np.zeros(len(winds), int)

    evaluation = evaluate(WindActor(), EASY, 12, num_envs=8, **OPTIONS, **TERMS)
    paths = evaluation.save_failures(tmp_path)
    assert len({episode.episode_return for episode in evaluation.episodes}) == 12
    for episode, path in zip(evaluation.episodes, paths, strict=True):
        replay = Replay.load(path, **TERMS)
        steps = run_replay(replay, replay.make_env(**READ_ONLY_TERMS))
        assert steps[-1].info["termination/fence"]
        assert sum(step.reward for step in steps) == episode.episode_return


def test_playback_displays_the_episode_and_records_it_again(replay_path):
    session = create_session(replay_path, **TERMS)
    expected_rows = run_original_episode()
    for _ in range(2):
        session.restart()
        positions = []
        while session.advance_tick():
            if session.tick_count % 4 == 0 or session.cause:
                state = session.env.unwrapped.get_state_arrays()
                scene = session.env.unwrapped.batch.build_scene()
                np.testing.assert_array_equal(session.scene.frame_fields, scene.frame_fields)
                positions.append((state["x"].item(), state["y"].item()))
        assert positions == [row[1:] for row in expected_rows]
    replay = session.make_replay()
    steps = run_replay(replay, replay.make_env(**READ_ONLY_TERMS))
    assert [(step.reward, step.info["x"], step.info["y"]) for step in steps] == expected_rows


def test_the_command_line_plays_a_replay_unless_terms_affect_its_trajectory(replay_path, capsys):
    command = ["record", str(replay_path), "-o", str(replay_path.with_suffix(".gif"))]
    assert main(command) == 2
    assert "the command line cannot pass terms" in capsys.readouterr().err
    Replay.of(EASY, {"reward_terms": TERMS["reward_terms"]}, LEVEL, 0, [0]).save(replay_path)
    assert main(command) == 0


@pytest.fixture
def minari(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    return pytest.importorskip("minari")


def test_a_dataset_needs_its_terms_only_to_recover_the_env(minari):
    options = OPTIONS | TERMS | {"term_params": {"wind": 2.0**-9}}
    replays = [make_replay(), *demos.planner_replays(EASY, 1, **options)]
    demos.write_dataset("terms-v0", replays, **READ_ONLY_TERMS)
    dataset = minari.load_dataset("terms-v0")
    assert dataset[0].rewards.tolist() == [row[0] for row in run_original_episode()]
    np.testing.assert_array_equal(dataset[0].infos["cost"], 2 * dataset[0].infos["x"])
    with pytest.raises(TermError, match=r"the dataset needs acceleration_terms \['wind'\]"):
        dataset.recover_environment()
    with pytest.raises(TermError, match=r"\['goal'\] has the hash"):
        dataset.recover_environment(**TERMS | {"observation_terms": {"goal": lambda state: 0}})

    env = dataset.recover_environment(**TERMS)
    for episode, metadata in zip(
        dataset, dataset.storage.get_episode_metadata([0, 1]), strict=True
    ):
        observations = [env.reset(seed=int(metadata["seed"]), options=metadata["options"])[0]]
        observations += [env.step(action)[0] for action in episode.actions]
        goals = [observation["goal"] for observation in observations]
        np.testing.assert_array_equal(goals, episode.observations["goal"])


def test_a_dataset_refuses_replays_with_different_terms(minari):
    replays = [make_replay(reward_terms=None), make_replay()]
    with pytest.raises(ValueError, match="differ in reward_terms"):
        demos.write_dataset("terms-v0", replays)
