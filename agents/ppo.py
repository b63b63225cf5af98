"""Stable-Baselines3's PPO, for all envs, observation types and action types."""

from dataclasses import dataclass, replace

from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv

from platformer_env.agents import sb3
from platformer_env.agents.networks import (
    configure_torch,
    export_dense_layers,
    to_numpy,
    zero_value_head,
)
from platformer_env.agents.session import Session
from platformer_env.agents.settings import RolloutSettings
from platformer_env.agents.task import Task
from platformer_env.agents.tensors import Tensors
from platformer_env.agents.trained_agent import build_network_tensors


@dataclass(frozen=True, kw_only=True)
class Settings(RolloutSettings):
    """Hyperparameters of the `ppo` algorithm."""

    num_envs: int = 128
    rollout_steps: int = 32  # steps per env between updates
    minibatches: int = 8
    epochs: int = 4
    learning_rate: float = 2e-3  # initial value; decays linearly to 0
    gamma: float = 0.99
    gae_lambda: float = 0.9
    clip_range: float = 0.2
    entropy: float = 0.01  # coefficient of the entropy bonus
    value_weight: float = 0.5  # coefficient of the value loss
    width: int = 64  # units per hidden layer
    depth: int = 2  # number of hidden layers
    threads: int = 1


def defaults(task: Task) -> Settings:
    """Return the default hyperparameters for `task`."""
    if task.has_image_observations:
        return Settings(num_envs=32, epochs=3, learning_rate=5e-4)
    if task.config.level:
        return Settings()
    # A lower gamma favors speed over safety, which causes most failures on held-out levels.
    settings = Settings(epochs=3, gamma=0.997, gae_lambda=0.85, entropy=0.002)
    if task.name == "Easy":
        return replace(settings, gamma=0.999)
    # SB3 clips the joint gradient norm, which the value gradient would otherwise dominate.
    return replace(settings, num_envs=256, width=128, value_weight=0.02)


def learn(session: Session, settings: Settings) -> None:
    """Train until `session.run.budget` env steps, or until the session is interrupted."""
    task = session.run.task
    settings = settings.clamp_to_timesteps(session.run.budget)
    steps_per_update = settings.num_envs * settings.rollout_steps
    with configure_torch(settings.threads):
        env = sb3.make_env(task, settings.num_envs)
        model = build_model(env, task, settings, session.seed)
        sb3.train_model(model, session, steps_per_update, lambda: export_network(model))


def build_model(env: VecEnv, task: Task, settings: Settings, seed: int) -> PPO:
    model = PPO(
        sb3.get_policy_name(env.observation_space),
        env,
        learning_rate=lambda progress_remaining: settings.learning_rate * progress_remaining,
        n_steps=settings.rollout_steps,
        batch_size=max(env.num_envs * settings.rollout_steps // settings.minibatches, 2),
        n_epochs=settings.epochs,
        gamma=settings.gamma,
        gae_lambda=settings.gae_lambda,
        clip_range=settings.clip_range,
        ent_coef=settings.entropy,
        vf_coef=settings.value_weight,
        policy_kwargs=sb3.build_policy_kwargs(task, settings.width, settings.depth),
        seed=seed,
        device="cpu",
    )
    zero_value_head(model.policy.value_net)
    return model


def export_network(model: PPO) -> Tensors:
    """Return the policy of `model` in the format that `TrainedAgent` loads."""
    policy = model.policy
    dense_layers = export_dense_layers(policy.mlp_extractor.policy_net, policy.action_net)
    encoder_tensors = to_numpy(policy.pi_features_extractor.state_dict())
    return build_network_tensors(
        dense_layers, encoder_tensors, needs_preprocessing=sb3.has_preprocessing(model)
    )
