"""RLlib's PPO, with a native batch in each env runner, on a local or remote Ray cluster."""

import logging
import math
import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import gymnasium as gym
import numpy as np
import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core import DEFAULT_MODULE_ID, Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.tune import register_env
from stable_baselines3.common.torch_layers import create_mlp

from platformer_env.agents import ppo
from platformer_env.agents.features import preprocess_observations
from platformer_env.agents.networks import (
    configure_torch,
    export_dense_layers,
    get_encoder_factory,
    to_channels_first,
    to_numpy,
    to_torch,
    zero_value_head,
)
from platformer_env.agents.session import Session
from platformer_env.agents.task import Task
from platformer_env.agents.trained_agent import build_network_tensors

_ENV_NAME = "platformer"
_OBS_TYPES = ("features", "vector", "tiles", "pixels")
_CONNECT_TIMEOUT_SECONDS = 10
_LOGGED_METRICS = {"policy_loss", "vf_loss", "vf_explained_var", "entropy"}


@dataclass(frozen=True, kw_only=True)
class Settings(ppo.Settings):
    """Hyperparameters of the `rllib` algorithm."""

    runners: int = 8  # maximum env runner count; each uses one CPU, and they split `num_envs`


def defaults(task: Task) -> Settings:
    """Return the default hyperparameters, or raise ValueError if `task` is not supported."""
    if task.config.action_type != "discrete":
        raise ValueError("rllib requires action_type discrete; ppo also supports buttons")
    if task.term_options:
        raise ValueError(f"rllib does not support {next(iter(task.term_options))}; ppo does")
    if task.config.obs_type not in _OBS_TYPES:
        raise ValueError(
            f"rllib requires one obs_type of {', '.join(_OBS_TYPES)}; ppo supports all"
        )
    return Settings(**vars(ppo.defaults(task)))


def learn(session: Session, settings: Settings) -> None:
    """Train on the connected Ray cluster, or on a private local one if there is none."""
    with ExitStack() as exit_stack:
        exit_stack.enter_context(configure_torch(settings.threads))
        if not ray.is_initialized():
            exit_stack.enter_context(connect_to_ray())
        config = _build_config(session, settings)
        algorithm = config.build_algo()
        exit_stack.callback(algorithm.stop)
        with suppress(OSError):
            Path(algorithm.logdir).rmdir()  # RLlib creates this empty directory under $HOME
        # A runner may exceed its rollout length by one vector step.
        num_envs = config.num_env_runners * config.num_envs_per_env_runner
        max_steps_per_update = num_envs * (settings.rollout_steps + 1)
        while (
            session.steps + max_steps_per_update <= session.run.budget and not session.interrupted
        ):
            _run_iteration(algorithm, session)
            if session.checkpoint_due:
                _save_checkpoint(algorithm, session)
        _save_checkpoint(algorithm, session)


@contextmanager
def connect_to_ray(address: str | None = None) -> Iterator[None]:
    """Connect to the cluster at `address` (HOST:PORT or "auto"), or start a local one if None."""
    if address and address != "auto":
        _check_cluster_reachable(address)
    with nullcontext() if address else restrict_ray_to_loopback():
        try:
            logging_kwargs: dict[str, Any] = {
                "logging_level": logging.ERROR,
                "log_to_driver": False,
            }
            ray.init(address or "local", include_dashboard=False, **logging_kwargs)
            yield
        finally:
            ray.shutdown()


@contextmanager
def restrict_ray_to_loopback() -> Iterator[None]:
    """Restrict Ray nodes started in this context to loopback, with no external requests.

    With the dashboard and usage reporting disabled, Ray still starts an API server that queries
    cloud metadata services. No option disables that server, so its start method is patched out.
    """
    environment_overrides = {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    with (
        patch.dict(os.environ, environment_overrides),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        patch("ray._private.node.Node.start_api_server"),
    ):
        yield


def _check_cluster_reachable(address: str) -> None:
    """Raise ValueError if `address` is invalid, or ConnectionError if it is unreachable.

    Without this check, Ray would retry the connection for minutes.
    """
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16) or "/" in host:
        raise ValueError(f"a Ray address must be HOST:PORT or auto, not {address!r}")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_TIMEOUT_SECONDS).close()
    except OSError as error:
        raise ConnectionError(f"no Ray cluster is reachable at {address}: {error}") from None


def _build_config(session: Session, settings: Settings) -> PPOConfig:
    remaining_steps = max(session.run.budget - session.steps, 1)
    learning_rate = settings.learning_rate * remaining_steps / session.run.budget
    task = session.run.task
    runner_count = max(min(settings.runners, int(ray.cluster_resources().get("CPU", 0))), 1)
    # The env count is reduced so that a small budget still allows one update.
    num_envs = min(settings.num_envs, remaining_steps // (settings.rollout_steps + 1))
    envs_per_runner = max(num_envs // runner_count, 1)
    batch_size = runner_count * envs_per_runner * settings.rollout_steps
    model_config = {
        "obs_type": task.config.obs_type,
        "initial_state": session.state,
        "needs_preprocessing": task.needs_preprocessing,
        "hidden_sizes": [settings.width] * settings.depth,
        "encoder_factory": get_encoder_factory(task),
    }
    register_env(_ENV_NAME, RunnerEnv)
    return (
        PPOConfig()
        .environment(_ENV_NAME, env_config={"task": task.to_json()})
        .env_runners(
            num_env_runners=runner_count,
            num_envs_per_env_runner=envs_per_runner,
            gym_env_vectorize_mode="vector_entry_point",
            rollout_fragment_length=settings.rollout_steps,
        )
        .rl_module(rl_module_spec=RLModuleSpec(Network, model_config=model_config))
        .training(
            train_batch_size_per_learner=batch_size,
            minibatch_size=max(batch_size // settings.minibatches, 1),
            num_epochs=settings.epochs,
            lr=[[0, learning_rate], [remaining_steps, 0.0]],
            gamma=settings.gamma,
            lambda_=settings.gae_lambda,
            clip_param=settings.clip_range,
            entropy_coeff=settings.entropy,
            vf_loss_coeff=settings.value_weight,
            vf_clip_param=math.inf,  # clipping would zero the value gradient of large errors
            grad_clip=0.5,
            use_kl_loss=False,
        )
        # Training continues on the healthy runners while a failed runner restarts.
        .fault_tolerance(delay_between_env_runner_restarts_s=0, env_runner_health_probe_timeout_s=1)
        # Runner i uses seed + i, which its batch hashes into one RNG stream per env.
        .debugging(seed=session.seed, log_sys_usage=False, log_level="ERROR")
    )


def _run_iteration(algorithm: Any, session: Session) -> None:
    result = algorithm.train()
    runner_group = algorithm.env_runner_group
    for episodes in runner_group.foreach_env_runner(
        lambda runner: runner.env.env.pop_episodes(), local_env_runner=False
    ):
        session.count_episodes(episodes)
    learner_metrics = result.get("learners", {}).get(DEFAULT_MODULE_ID, {})
    scalars = {
        f"train/{name}": learner_metrics[name] for name in learner_metrics.keys() & _LOGGED_METRICS
    }
    sampled_steps = int(result.get("env_runners", {}).get("num_env_steps_sampled", 0))
    scalars["ray/runners"] = runner_group.num_healthy_remote_workers()
    session.report(session.steps + sampled_steps, scalars)


def _save_checkpoint(algorithm: Any, session: Session) -> None:
    network = algorithm.get_module()  # the local runner's copy, synchronized after each update
    encoder_tensors = to_numpy(network.encoder.state_dict())
    tensors = build_network_tensors(
        export_dense_layers(network.pi),
        encoder_tensors,
        needs_preprocessing=network.needs_preprocessing,
    )
    session.save(tensors, to_numpy(network.state_dict()))


class RunnerEnv(gym.vector.VectorWrapper):
    """A native batch that accumulates episode results, because RLlib transfers `info` slowly."""

    def __init__(self, config: dict[str, Any]) -> None:
        task = Task.from_json(config["task"])  # levels are embedded, so a runner reads no file
        super().__init__(gym.make_vec(task.env_id, config["num_envs"], **task.options))
        self._returns = np.zeros(self.num_envs)
        self._episodes: list[tuple[bool, float]] = []

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        # A restarted runner that reused its seed would repeat its first levels.
        is_restarted = ray.get_runtime_context().was_current_actor_reconstructed
        self._returns[:] = 0
        return self.env.reset(seed=None if is_restarted else seed, options=options)[0], {}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.env.step(np.asarray(actions))
        done = terminated | truncated
        self._returns += rewards
        self._episodes += zip(info["is_success"][done].tolist(), self._returns[done], strict=True)
        self._returns[done] = 0
        return observations, rewards, terminated, truncated, {}

    def pop_episodes(self) -> list[tuple[bool, float]]:
        """Return and clear the (is_success, episode_return) pairs of the completed episodes."""
        episodes, self._episodes = self._episodes, []
        return episodes


class Network(TorchRLModule, ValueFunctionAPI):
    """An RLModule with the architecture that `TrainedAgent` loads, so inference needs no Ray."""

    def setup(self) -> None:
        model_config = self.model_config
        space = self.observation_space
        self.needs_preprocessing = model_config["needs_preprocessing"]
        self.has_pixel_observations = model_config["obs_type"] == "pixels"
        if self.needs_preprocessing:
            space = gym.spaces.Box(
                -np.inf, np.inf, preprocess_observations([space.sample()]).shape[1:]
            )
        self.encoder = model_config["encoder_factory"](to_channels_first(space))
        self.pi, self.vf = (
            torch.nn.Sequential(
                *create_mlp(self.encoder.features_dim, output_size, model_config["hidden_sizes"])
            )
            for output_size in (int(self.action_space.n), 1)
        )
        zero_value_head(self.vf[-1])
        if model_config["initial_state"]:
            self.load_state_dict(to_torch(model_config["initial_state"]))

    def _forward(self, batch: dict[str, Any], **_: Any) -> dict[str, Any]:
        return {Columns.ACTION_DIST_INPUTS: self.pi(self._encode_observations(batch))}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> torch.Tensor:
        return self.vf(self._encode_observations(batch)).squeeze(-1)

    def _encode_observations(self, batch: dict[str, Any]) -> torch.Tensor:
        observations = batch[Columns.OBS]
        if self.needs_preprocessing:
            return torch.as_tensor(preprocess_observations(observations.numpy()))
        return self.encoder(
            observations.permute(0, 3, 1, 2) / 255 if self.has_pixel_observations else observations
        )
