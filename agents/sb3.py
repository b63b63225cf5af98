"""The adapter between Stable-Baselines3 algorithms and a training `Session`."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvStepReturn, VecEnvWrapper

from platformer_env.adapters.registration import make_sb3
from platformer_env.agents.features import flatten_observations, stack_values
from platformer_env.agents.networks import (
    export_training_state,
    get_encoder_factory,
    restore_training_state,
)
from platformer_env.agents.session import Session
from platformer_env.agents.task import Task
from platformer_env.agents.tensors import Tensors
from platformer_env.batch.buffers import select_observations


class VecFlattenObservation(VecEnvWrapper):
    """A wrapper that applies `flatten_observations`. SB3's n-step DQN accepts no Dict space."""

    def __init__(self, env: VecEnv, task: Task) -> None:
        self.needs_preprocessing = task.needs_preprocessing
        self._flatten = functools.partial(
            flatten_observations,
            keys=task.dict_observation_keys,
            preprocess=self.needs_preprocessing,
        )
        sample = self._flatten(select_observations(env.observation_space.sample(), np.newaxis))[0]
        super().__init__(env, spaces.Box(-np.inf, np.inf, sample.shape))

    def reset(self) -> Any:
        return self._flatten(self.venv.reset())

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        if done_infos := [infos[env_index] for env_index in np.flatnonzero(dones).tolist()]:
            batch = stack_values([info["terminal_observation"] for info in done_infos])
            for info, observation in zip(done_infos, self._flatten(batch), strict=True):
                info["terminal_observation"] = observation
        return self._flatten(observations), rewards, dones, infos


def make_env(task: Task, num_envs: int) -> VecEnv:
    """Create an SB3 `VecEnv` for `task`. Vector-only observations are flattened into one Box."""
    env = make_sb3(task.env_id, num_envs, **task.options)
    is_dict_of_vectors = task.dict_observation_keys and task.has_flat_observations
    needs_wrapper = task.needs_preprocessing or is_dict_of_vectors
    return VecFlattenObservation(env, task) if needs_wrapper else env


def has_preprocessing(model: BaseAlgorithm) -> bool:
    """Return whether the inputs of `model` are results of `preprocess_observations`."""
    return isinstance(model.env, VecFlattenObservation) and model.env.needs_preprocessing


def get_policy_name(space: Any) -> str:
    if isinstance(space, spaces.Dict):
        return "MultiInputPolicy"
    return "CnnPolicy" if len(space.shape) == 3 else "MlpPolicy"


def build_policy_kwargs(task: Task, hidden_size: int, layer_count: int) -> dict[str, Any]:
    return {
        "features_extractor_class": get_encoder_factory(task),
        "net_arch": [hidden_size] * layer_count,
        "activation_fn": torch.nn.ReLU,
        "optimizer_kwargs": {"eps": 1e-5, "fused": True},
    }


def train_model(
    model: BaseAlgorithm,
    session: Session,
    steps_per_update: int,
    export_network: Callable[[], Tensors],
) -> None:
    """Train `model` from the session's checkpoint, in multiples of `steps_per_update` env steps."""
    if session.state:
        restore_training_state(model.policy, model.policy.optimizer, session.state)
    model.num_timesteps = session.steps
    model.set_logger(Logger(None, []))
    export_state = functools.partial(export_training_state, model.policy, model.policy.optimizer)
    callback = _SessionCallback(session, lambda: session.save(export_network(), export_state()))
    model.policy.optimizer.register_step_post_hook(
        lambda *_: _raise_if_interrupted(session.interrupted)
    )
    remaining_steps = (session.run.budget - session.steps) // steps_per_update * steps_per_update
    _shift_learning_rate_schedule(model, steps_per_update / (session.steps + remaining_steps))
    try:
        model.learn(remaining_steps, callback, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]
    except _UpdateInterrupted:
        callback.on_training_end()


def _shift_learning_rate_schedule(model: BaseAlgorithm, rollout_fraction: float) -> None:
    """Delay the learning-rate schedule of `model` by `rollout_fraction` of the run.

    SB3 evaluates the schedule after each rollout, so the last update would have learning rate 0.
    """
    schedule = model.lr_schedule
    model.lr_schedule = lambda progress_remaining: schedule(progress_remaining + rollout_fraction)


class _UpdateInterrupted(Exception):
    """An exception that aborts an update between minibatches, since updates can take seconds."""


def _raise_if_interrupted(interrupted: bool) -> None:
    if interrupted:
        raise _UpdateInterrupted


class _SessionCallback(BaseCallback):
    def __init__(self, session: Session, save_checkpoint: Callable[[], None]) -> None:
        super().__init__()
        self._session = session
        self._save_checkpoint = save_checkpoint

    def _on_step(self) -> bool:
        done_infos = (
            self.locals["infos"][env_index] for env_index in np.flatnonzero(self.locals["dones"])
        )
        self._session.count_episodes(
            (info["is_success"], info["episode"]["r"]) for info in done_infos
        )
        return not self._session.interrupted

    def _on_rollout_start(self) -> None:
        self._session.report(self.model.num_timesteps, self.logger.name_to_value)
        if self._session.checkpoint_due:
            self._save_checkpoint()

    def _on_training_end(self) -> None:
        self._session.report(self.model.num_timesteps, self.logger.name_to_value)
        self._save_checkpoint()
