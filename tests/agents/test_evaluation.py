"""Tests of `evaluate` and its statistics."""

import functools

import gymnasium as gym
import numpy as np
import pytest

import platformer_env as pe
from platformer_env.agents import load_agent, untrained_agent
from platformer_env.evaluate import compute_wilson_interval, evaluate
from platformer_env.generator import SPLITS
from platformer_env.replay import Replay

LEFT = 1
RIGHT = 2
SHORT_AND_LONG_LEVELS = [pe.Level.from_text(text) for text in ("P.G\n###", "P......G\n########")]


def make_constant_policy(action):
    return lambda observations: np.full(len(observations), action)


@pytest.mark.parametrize(
    ("success_count", "trial_count", "expected_interval"),
    [(0, 10, (0, 0.2775)), (81, 263, (0.2553, 0.3662)), (20, 20, (0.8389, 1))],
)
def test_wilson_interval_matches_reference_values(success_count, trial_count, expected_interval):
    assert compute_wilson_interval(success_count, trial_count) == pytest.approx(
        expected_interval, abs=1e-4
    )


@pytest.mark.parametrize("name", ["random", "easy"])
def test_episodes_are_independent_of_num_envs(name):
    agent = untrained_agent(name, "easy") if name == "random" else load_agent(name)
    serial_result, parallel_result = (
        agent.evaluate(70, num_envs=num_envs, repeat_action_probability=0.1, time_limit=400)
        for num_envs in (1, 64)
    )
    assert serial_result.summary() == parallel_result.summary()
    for serial_episode, parallel_episode in zip(
        serial_result.episodes, parallel_result.episodes, strict=True
    ):
        np.testing.assert_array_equal(serial_episode.actions, parallel_episode.actions)


def test_evaluation_defaults_to_test_split_in_order(train_short_run):
    agent = train_short_run(level=None, num_levels=2).load_agent()
    assert [episode.level for episode in agent.evaluate(5).episodes] == list(SPLITS["test"][:5])
    train_split_result = agent.evaluate(split="train", num_levels=2)
    assert [episode.level for episode in train_split_result.episodes] == [0, 1]


def test_fixed_levels_alternate_and_failures_are_counted_by_cause(working_directory):
    result = evaluate(
        make_constant_policy(RIGHT), "easy", 5, level=["pit.txt", "hop.txt"], time_limit=300
    )
    assert result.failures == {"fell": 3, "time_limit": 2}
    assert (result.success_rate, result.time_against_planner) == (0, None)


def test_time_ratio_uses_planner_ticks(working_directory):
    planner_result = untrained_agent("planner", "easy", level="hop.txt").evaluate(3)
    assert (planner_result.success_rate, planner_result.time_against_planner) == (1, 1)
    scripted_result = untrained_agent("run-and-jump", "easy", level="hop.txt").evaluate(1)
    assert (
        scripted_result.time_against_planner
        == scripted_result.episodes[0].tick_count / pe.solve("hop.txt").ticks
    )


@pytest.mark.parametrize("action_type", ["discrete", "buttons"])
def test_failure_replays_reproduce_length_and_cause(working_directory, action_type):
    options = {"action_type": action_type, "repeat_action_probability": 0.25, "time_limit": 400}
    result = untrained_agent("random", "medium", **options).evaluate(6)
    paths = result.save_failures("failures")
    assert len(paths) == 6
    for path, episode in zip(paths, result.episodes, strict=True):
        replay = Replay.load(path)
        env = replay.make_env()
        env.reset(seed=replay.seed)
        steps = list(replay.steps(env))
        assert (len(steps), steps[-1].info["cause"]) == (len(episode.actions), episode.cause)


def test_unbatched_policy_output_is_rejected():
    with pytest.raises(ValueError, match="an action for each"):
        evaluate(lambda observations: LEFT, "ledges")


@pytest.mark.parametrize(("episodes", "expected"), [(7, [0, 1, 2, 0, 1, 2, 0]), (None, [0, 1, 2])])
def test_levels_repeat_until_episode_count(episodes, expected):
    result = evaluate(
        make_constant_policy(RIGHT), "easy", episodes, split="train", num_levels=3, time_limit=20
    )
    assert [episode.level for episode in result.episodes] == expected
    assert result.summary()["levels"] == 3


def test_mean_return_matches_single_env():
    result = untrained_agent("run-and-jump", "easy").evaluate(5, num_envs=3, against_planner=False)
    env = gym.make(result.env_id)
    returns = []
    for episode in result.episodes:
        env.reset(seed=episode.seed, options={"level": episode.level})
        returns.append(sum(env.step(action)[1] for action in episode.actions))
    assert [episode.episode_return for episode in result.episodes] == pytest.approx(returns)
    assert result.summary()["mean_return"] == pytest.approx(np.mean(returns))


def test_finished_env_keeps_row_and_last_observation():
    batches = []

    def record_batch(observations):
        batches.append(observations)
        return make_constant_policy(RIGHT)(observations)

    result = evaluate(record_batch, "easy", 2, level=SHORT_AND_LONG_LEVELS, against_planner=False)
    for row, episode in enumerate(result.episodes):
        env = gym.make(result.env_id, level=episode.level)
        expected = [
            env.reset(seed=episode.seed)[0],
            *(env.step(action)[0] for action in episode.actions),
        ]
        expected += expected[-1:] * len(batches)
        np.testing.assert_array_equal(np.array(batches)[:, row], expected[: len(batches)])


class StepCountingPolicy:
    """A stateful policy that moves right for the first 8 steps of an episode, and then left."""

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        step_counts = np.where(episode_start, 0, 99 if state is None else state)
        return np.where(step_counts < 8, RIGHT, LEFT), step_counts + 1


@pytest.mark.parametrize(
    "policy",
    [
        StepCountingPolicy(),
        StepCountingPolicy().predict,
        functools.partial(StepCountingPolicy().predict, deterministic=True),
    ],
)
def test_stateful_policy_receives_state_and_episode_start(policy):
    result = evaluate(policy, "easy", 5, level=SHORT_AND_LONG_LEVELS, num_envs=2, time_limit=48)
    assert [episode.won for episode in result.episodes] == [True, False, True, False, True]
    for episode in result.episodes[1::2]:
        assert episode.actions.tolist() == [RIGHT] * 8 + [LEFT] * 4


def test_stateful_policy_must_return_state():
    with pytest.raises(ValueError, match=r"\(actions, state\)"):
        evaluate(lambda observations, state, episode_start: np.zeros(2, int), "ledges", 2)


def test_recurrent_ppo_actions_match_single_env():
    sb3_contrib = pytest.importorskip("sb3_contrib")
    options = {"level": SHORT_AND_LONG_LEVELS[1], "time_limit": 80}
    env = gym.make("Platformer/Easy-v1", **options)
    model = sb3_contrib.RecurrentPPO("MlpLstmPolicy", env, seed=0, device="cpu")
    predict = functools.partial(model.predict, deterministic=True)
    observation, _ = env.reset(seed=0)
    state = None
    expected = []
    result = evaluate(predict, "easy", 3, num_envs=2, against_planner=False, **options)
    for _ in result.episodes[0].actions:
        action, state = predict(observation, state)
        expected.append(int(action))
        observation = env.step(action)[0]
    assert len(set(expected)) > 1
    assert [episode.actions.tolist() for episode in result.episodes] == [expected] * 3


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"frameskip": 4, "reward": "dense"}, {}),
        ({"physics": "hills", "reward": "sparse"}, {"physics": "hills", "reward": "sparse"}),
        ({"reward": pe.Rewards(death=-1)}, {"reward": {"death": -1}}),
        (
            {"physics": pe.Physics.profile("runner").replace(enemy_speed=0)},
            {"physics": {"enemy_speed": 0}},
        ),
        ({"difficulty": "medium", "start_level": 3}, {"difficulty": "medium", "start_level": 3}),
        ({"level": "pit.txt", "compass": True}, {"level": "pit", "compass": True}),
    ],
)
def test_summary_lists_non_default_options(working_directory, options, expected):
    result = evaluate(make_constant_policy(RIGHT), "easy", 1, time_limit=8, **options)
    assert result.summary()["options"] == expected | {"time_limit": 8}


def test_agent_evaluates_on_loaded_split():
    assert load_agent("easy", split="validation", time_limit=8).evaluate(1).split == "validation"


def test_agent_rejects_reset_and_step_tuples():
    agent = load_agent("easy")
    env = gym.make("Platformer/Easy-v1")
    for result in (env.reset(), env.step(0)):
        with pytest.raises(ValueError, match=r"observation, info = env.reset\(\)"):
            agent(result)
