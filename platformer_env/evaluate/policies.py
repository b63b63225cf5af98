"""The policy types that `evaluate` accepts, and a uniform calling convention for them."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from platformer_env.batch import CpuBatch, EnvConfig
from platformer_env.batch.buffers import select_observations
from platformer_env.stored_terms import TermRecords
from platformer_env.world.actions import Button

UNIFORM_SAMPLE_COUNT = len(Button)  # random numbers per env per step


class PolicyInput(NamedTuple):
    """The input from which an agent selects a batch of actions."""

    observations: Any
    uniform_samples: NDArray[np.float64]  # [batch_size, UNIFORM_SAMPLE_COUNT], in [0, 1)
    batch: CpuBatch | None = None  # for agents that read the simulation state
    env_indices: Sequence[int] | NDArray[np.int64] = ()  # the index in `batch` of each row


@runtime_checkable
class Actor(Protocol):
    """A policy that samples only from `PolicyInput.uniform_samples`, for reproducible episodes."""

    def act(self, policy_input: PolicyInput) -> NDArray[Any]: ...


@runtime_checkable
class TrainedPolicy(Protocol):
    """A policy that records the env options of its training."""

    training_config: EnvConfig
    omitted_terms: TermRecords  # used in training, but not passed when the run was loaded

    def check_actions(self, config: EnvConfig) -> None:
        """Raise ValueError if the levels of `config` need an action that the policy lacks."""


class Predictor(Protocol):
    """A model with Stable-Baselines3's `predict`, which returns the actions and the next state."""

    def predict(self, observation: Any, state: Any, episode_start: Any) -> tuple[Any, Any]: ...


Policy = Actor | Predictor | Callable[..., Any]


class PolicyRunner:
    """An adapter that calls a policy and keeps its recurrent state between calls."""

    def __init__(self, policy: Policy, batch: CpuBatch) -> None:
        self._policy: Any = policy
        self._batch = batch
        self._is_actor = isinstance(policy, Actor)
        self._predict = _find_stateful_function(policy)
        self._state = None

    def get_actions(
        self,
        observations: Any,
        active_indices: NDArray[np.int64],
        uniform_samples: NDArray[np.float64],
        is_first_step: bool,
    ) -> NDArray[Any]:
        """Return the actions of the envs in `active_indices`; `observations` covers all envs."""
        if self._is_actor:  # an Actor receives env indices, so done envs are omitted
            active_observations = select_observations(observations, active_indices)
            policy_input = PolicyInput(
                active_observations, uniform_samples, self._batch, active_indices
            )
            return _validate_actions(self._policy.act(policy_input), len(active_indices))
        actions = self._call_with_all_rows(
            select_observations(observations, slice(None)), is_first_step
        )
        return _validate_actions(actions, self._batch.num_envs)[active_indices]

    def _call_with_all_rows(self, observations: Any, is_first_step: bool) -> Any:
        if self._predict is None:
            return self._policy(observations)
        episode_start = np.full(self._batch.num_envs, is_first_step)
        result = self._predict(observations, state=self._state, episode_start=episode_start)
        if not isinstance(result, tuple) or len(result) != 2:
            raise ValueError("a policy that takes episode_start must return (actions, state)")
        actions, self._state = result
        return actions


def _find_stateful_function(policy: Policy) -> Callable[..., Any] | None:
    """Return `policy.predict` or `policy` if it follows SB3's `predict` convention, else None."""
    predict = getattr(policy, "predict", None)
    if not callable(policy):
        return predict
    return next(filter(_has_episode_start_parameter, (predict, policy)), None)


def _has_episode_start_parameter(function: Any) -> bool:
    try:
        return "episode_start" in inspect.signature(function).parameters
    except (TypeError, ValueError):  # not callable, or a compiled function with no signature
        return False


def _validate_actions(actions: Any, row_count: int) -> NDArray[Any]:
    if np.shape(actions)[:1] != (row_count,):
        raise ValueError("the policy must return an action for each of a batch of observations")
    return np.asarray(actions)
