"""Tests that a recurrent agent starts each episode with a zero hidden state."""

import gymnasium as gym
import numpy as np
import pytest

import platformer_env as pe

EPISODE_LENGTH = 5  # in steps
ACTIONS = np.array([2, 5])


@pytest.fixture
def agent(train_short_run):
    return train_short_run(
        "fast", settings={"memory": 8}, time_limit=4 * EPISODE_LENGTH
    ).load_agent()


def assert_episodes_equal(logits, period):
    np.testing.assert_array_equal(logits[period : period + EPISODE_LENGTH], logits[:EPISODE_LENGTH])


@pytest.mark.parametrize(
    ("mode", "arguments", "period"),
    [
        ("next_step", (), EPISODE_LENGTH + 1),
        ("same_step", ("same_step",), EPISODE_LENGTH),
        ("disabled", (gym.vector.AutoresetMode.DISABLED,), EPISODE_LENGTH),
    ],
)
def test_hidden_state_resets_in_vector_env(agent, mode, arguments, period):
    envs = gym.make_vec(agent.env_id, 2, autoreset_mode=mode, **agent.options)
    observations, _ = envs.reset(seed=0)
    logits = []
    for _ in range(2 * period):
        logits.append(agent.compute_logits(observations))
        observations, _, terminated, truncated, _ = envs.step(ACTIONS)
        done = terminated | truncated
        if mode == "disabled" and done.any():
            observations, _ = envs.reset(options={"reset_mask": done})
        agent.forget(done, *arguments)
    assert_episodes_equal(logits, period)


def test_hidden_state_resets_in_sb3_vec_env(agent):
    envs = pe.make_sb3(agent.env_id, 2, **agent.options)
    observations = envs.reset()
    logits = []
    for _ in range(2 * EPISODE_LENGTH):
        logits.append(agent.compute_logits(observations))
        observations, _, dones, _ = envs.step(ACTIONS)
        agent.forget(dones, "same_step")
    assert_episodes_equal(logits, EPISODE_LENGTH)


def test_full_reset_cancels_pending_terminal_reset(agent):
    env = gym.make(agent.env_id, **agent.options)
    logits = []
    for _ in range(2):
        observation, _ = env.reset()
        agent.forget()
        for _ in range(EPISODE_LENGTH):
            logits.append(agent.compute_logits(observation[np.newaxis]))
            observation = env.step(2)[0]
        agent.forget(np.array([True]))
    assert_episodes_equal(logits, EPISODE_LENGTH)


def test_done_mask_resets_only_selected_envs(agent):
    observations = np.ones((2, 160))
    first_logits = agent.compute_logits(observations)
    second_logits = agent.compute_logits(observations)
    agent.forget()
    agent.forget(np.array([True, False]))
    agent.compute_logits(observations)
    np.testing.assert_array_equal(
        agent.compute_logits(observations), [first_logits[0], second_logits[1]]
    )
    assert not np.array_equal(first_logits, second_logits)
