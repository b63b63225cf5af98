"""Tests of the `ppo`, `fast` and `dqn` algorithms, and of their exported networks."""

import pytest

pytest.importorskip("stable_baselines3")

import gymnasium as gym
import numpy as np
import torch
from scenes import OBS_TYPES

from platformer_env.agents import Task, fast, load_agent, networks, ppo, resume, sb3
from platformer_env.agents.fast.network import Network
from platformer_env.agents.fast.rollout_buffer import RolloutBuffer
from platformer_env.agents.features import preprocess_observations
from platformer_env.agents.trained_agent import TrainedAgent


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "settings"),
    [
        ("ppo", {"num_envs": 32}),
        ("fast", {"num_envs": 32}),
        ("fast", {"num_envs": 32, "memory": 8}),
        ("dqn", {"num_envs": 32, "target_interval": 1000}),
    ],
)
def test_algorithm_learns_wall_jump(train_short_run, agent, settings):
    run = train_short_run(agent, 30_000, time_limit=160, settings=settings)
    assert run.curve[0].wins / run.curve[0].episodes < 0.3
    assert run.load_agent().evaluate(50).success_rate > 0.8


@pytest.mark.parametrize("action_type", ["discrete", "buttons"])
@pytest.mark.parametrize("obs_type", OBS_TYPES)
@pytest.mark.parametrize("algorithm", ["ppo", "fast"])
def test_all_observation_and_action_types_support_training_and_inference(
    train_short_run, algorithm, obs_type, action_type
):
    run = train_short_run(
        algorithm, obs_type=obs_type, action_type=action_type, pixels_size=(24, 32)
    )
    agent = load_agent(run.folder)
    env = gym.make(agent.env_id, **agent.options)
    assert agent(env.reset(seed=0)[0]) in env.action_space
    envs = gym.make_vec(agent.env_id, 3, **agent.options)
    assert agent(envs.reset(seed=0)[0]) in envs.action_space


@pytest.mark.parametrize("obs_type", OBS_TYPES)
def test_exported_ppo_network_matches_action_probabilities(working_directory, obs_type):
    task = Task.from_game("easy", level="pit.txt", obs_type=obs_type, pixels_size=(24, 32))
    model = ppo.build_model(sb3.make_env(task, 8), task, ppo.Settings(), seed=0)
    for parameter in model.policy.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter) * parameter.requires_grad
    observations = gym.make_vec(task.env_id, 2, **task.options).reset(seed=0)[0]
    policy_inputs, _ = model.policy.obs_to_tensor(
        preprocess_observations(observations) if obs_type == "vector" else observations
    )
    expected = model.policy.get_distribution(policy_inputs).distribution.probs.detach()
    logits = TrainedAgent(task, ppo.export_network(model)).compute_logits(observations)
    np.testing.assert_allclose(torch.tensor(logits).softmax(1), expected, atol=1e-5)


def test_exported_gru_matches_torch_outputs_across_resets(working_directory):
    task = Task.from_game("easy", level="pit.txt")
    settings = fast.Settings(num_envs=2, memory=8)
    buffer = RolloutBuffer(task, settings, 0, "cpu")
    network = Network(task, settings, buffer.envs, buffer.compute_dtype)
    policy_inputs = np.array([buffer.envs.step([5, 2])[0] for _ in range(6)])
    not_done = torch.ones(6, 2)
    not_done[2, 1] = 0
    outputs, _ = network([torch.tensor(policy_inputs).flatten(0, 1)], torch.zeros(2, 8), not_done)
    agent = TrainedAgent(task, network.export_network())
    logits = []
    for step_inputs, step_not_done in zip(policy_inputs, not_done.numpy(), strict=True):
        logits.append(agent.compute_logits(step_inputs))
        agent.forget(step_not_done == 0, "same_step")
    np.testing.assert_allclose(np.vstack(logits), outputs.detach()[:-1].T, rtol=1e-3, atol=1e-6)
    assert not np.allclose(agent.compute_logits(policy_inputs[0]), logits[0], rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize("algorithm", ["ppo", "fast"])
@pytest.mark.parametrize("obs_type", ["vector", "tiles", "pixels"])
def test_frame_stack_supports_training_and_evaluation(train_short_run, algorithm, obs_type):
    run = train_short_run(algorithm, obs_type=obs_type, frame_stack=2, pixels_size=(24, 32))
    assert len(run.load_agent().evaluate(2, time_limit=20).episodes) == 2


@pytest.mark.parametrize("obs_type", OBS_TYPES)
def test_exported_fast_network_matches_logits(working_directory, obs_type):
    task = Task.from_game("easy", level="pit.txt", obs_type=obs_type, pixels_size=(24, 32))
    buffer = RolloutBuffer(task, fast.Settings(num_envs=2), 0, "cpu")
    network = Network(task, fast.Settings(), buffer.envs, buffer.compute_dtype)
    observations = buffer.envs.reset(seed=0)[0]
    expected = (
        network(list(map(torch.tensor, networks.split_observation(observations))))[0]
        .detach()[:-1]
        .T
    )
    logits = TrainedAgent(task, network.export_network()).compute_logits(observations)
    np.testing.assert_allclose(logits, expected, rtol=1e-3, atol=1e-7)


def test_fast_learns_with_button_actions(train_short_run):
    run = train_short_run(
        "fast", 40_000, time_limit=160, action_type="buttons", settings={"num_envs": 32}
    )
    assert run.load_agent().evaluate(50).success_rate > 0.8


@pytest.mark.parametrize(("reward", "expects_termination"), [("dense", True), ("sparse", False)])
def test_stall_timeout_requires_nonzero_return(working_directory, reward, expects_termination):
    task = Task.from_game("easy", level="hop.txt", reward=reward)
    buffer = RolloutBuffer(task, fast.Settings(num_envs=4), 0, "cpu")
    episode_counts = []
    for _ in range(20):
        for row in range(1, 17):
            buffer.step(row, torch.full((4,), 2))  # move right, against the wall
        buffer.terminate_stalled_episodes()
        episode_counts.append(buffer.start_next_rollout().episode_count)
    assert sum(episode_counts) >= 4 if expects_termination else not any(episode_counts)
    assert max(episode_counts) <= 1


@pytest.mark.parametrize("agent", ["ppo", "fast", "dqn"])
@pytest.mark.parametrize("steps", [2, 100, 5000])
def test_step_count_does_not_exceed_budget(train_short_run, agent, steps):
    assert steps / 2 < train_short_run(agent, steps).steps <= steps


@pytest.mark.parametrize("agent", ["ppo", "fast"])
def test_seed_determines_model(train_short_run, agent):
    runs = [train_short_run(agent, seed=seed) for seed in (1, 1, 2)]
    first_model, repeated_model, other_seed_model = (
        (run.folder / "model.safetensors").read_bytes() for run in runs
    )
    assert first_model == repeated_model != other_seed_model


def test_training_restores_torch_global_state(train_short_run):
    initial_state = torch.get_num_threads(), torch.distributions.Distribution._validate_args
    train_short_run()
    assert (
        torch.get_num_threads(),
        torch.distributions.Distribution._validate_args,
    ) == initial_state


@pytest.mark.parametrize("obs_type", OBS_TYPES)
def test_initial_critic_predicts_zero(working_directory, obs_type):
    task = Task.from_game("easy", level="pit.txt", obs_type=obs_type, pixels_size=(24, 32))
    model = ppo.build_model(sb3.make_env(task, 2), task, ppo.Settings(), seed=73)
    observations, _ = model.policy.obs_to_tensor(model.env.reset())
    assert not model.policy.predict_values(observations).any()


@pytest.mark.parametrize("agent", ["ppo", "fast", "dqn"])
def test_last_update_changes_weights(train_short_run, agent):
    # DQN updates after every step of its envs, once it has 4 * batch_size steps.
    settings = {"batch_size": 8} if agent == "dqn" else {"rollout_steps": 16, "num_envs": 8}
    run = train_short_run(agent, 256, settings=settings)
    observations = np.ones((1, 160))
    initial_logits = run.load_agent().compute_logits(observations)
    assert resume(run.folder, steps=384, progress_bar=False).steps == 384
    assert not np.array_equal(initial_logits, run.load_agent().compute_logits(observations))
