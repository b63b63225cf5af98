"""Stable-Baselines3's DQN, for observations that consist of vectors, and discrete actions."""

from dataclasses import dataclass

from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import VecEnv

from platformer_env.agents import sb3
from platformer_env.agents.networks import configure_torch, export_dense_layers
from platformer_env.agents.session import Session
from platformer_env.agents.settings import LearnerSettings
from platformer_env.agents.task import Task
from platformer_env.agents.tensors import Tensors
from platformer_env.agents.trained_agent import build_network_tensors


@dataclass(frozen=True, kw_only=True)
class Settings(LearnerSettings):
    """Hyperparameters of the `dqn` algorithm."""

    num_envs: int = 128  # one gradient step follows each vector step
    batch_size: int = 256
    buffer_size: int = 200_000  # the replay buffer is not saved in checkpoints
    learning_rate: float = 1e-3  # initial value; decays linearly to 0
    gamma: float = 0.97
    return_steps: int = 3  # n of the n-step return
    target_interval: int = 10_000  # env steps between target network updates
    exploring_share: float = 0.2  # fraction of the run over which epsilon decays to `exploration`
    exploration: float = 0.02  # final epsilon; also used at inference, to break action loops
    width: int = 128  # units per hidden layer
    depth: int = 2  # number of hidden layers
    threads: int = 1


def defaults(task: Task) -> Settings:
    """Return the default hyperparameters, or raise ValueError if DQN does not support `task`."""
    if not task.has_flat_observations or task.action_map.is_multi_binary:
        raise ValueError(
            "dqn requires obs_type features or vector, and action_type discrete; ppo supports all"
        )
    return Settings()


def learn(session: Session, settings: Settings) -> None:
    """Train until `session.run.budget` env steps, or until the session is interrupted."""
    task = session.run.task
    num_envs = min(settings.num_envs, session.run.budget)
    with configure_torch(settings.threads):
        model = build_model(sb3.make_env(task, num_envs), task, settings, session.seed)
        sb3.train_model(model, session, num_envs, lambda: export_network(model, settings))


def build_model(env: VecEnv, task: Task, settings: Settings, seed: int) -> DQN:
    return DQN(
        "MlpPolicy",
        env,
        learning_rate=lambda progress_remaining: settings.learning_rate * progress_remaining,
        buffer_size=settings.buffer_size,
        learning_starts=settings.batch_size * 4,
        batch_size=settings.batch_size,
        gamma=settings.gamma,
        n_steps=settings.return_steps,
        train_freq=1,
        target_update_interval=settings.target_interval,
        exploration_fraction=settings.exploring_share,
        exploration_final_eps=settings.exploration,
        policy_kwargs=sb3.build_policy_kwargs(task, settings.width, settings.depth),
        seed=seed,
        device="cpu",
    )


def export_network(model: DQN, settings: Settings) -> Tensors:
    """Return the Q-network in the format that `TrainedAgent` loads."""
    return build_network_tensors(
        export_dense_layers(model.q_net),
        epsilon=settings.exploration,
        needs_preprocessing=sb3.has_preprocessing(model),
    )
