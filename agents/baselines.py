"""Baseline agents that require no training."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from platformer_env.agents.agent import Agent
from platformer_env.agents.task import Task
from platformer_env.evaluate import PolicyInput
from platformer_env.planner import Expert
from platformer_env.world.actions import Button

# Indices into the body features of an observation.
_VERTICAL_VELOCITY_INDEX = 1
_JUMP_READY_INDEX = 5
_PIXELS_JUMP_PROBABILITY = 0.8
_BODY_KEYS = {"features": "features", "vector": "vector", "tiles": "body"}  # by `obs_type`


class RunAndJumpAgent(Agent):
    """A scripted policy that runs right and jumps with maximum height and frequency."""

    def act(self, policy_input: PolicyInput) -> NDArray[Any]:
        run_action = self.task.action_map.get_action(Button.RIGHT | Button.RUN)
        jump_action = self.task.action_map.get_action(Button.RIGHT | Button.RUN | Button.JUMP)
        jump_mask = self._compute_jump_mask(policy_input)
        return np.array([run_action, jump_action])[jump_mask.astype(int)]

    def _compute_jump_mask(self, policy_input: PolicyInput) -> NDArray[np.bool_]:
        """Return a mask of the envs that press jump. A release while falling enables a new jump."""
        body_keys = [_BODY_KEYS[name] for name in self.task.config.obs_types if name in _BODY_KEYS]
        if not body_keys:  # images have no body features, so jump is released at random
            return policy_input.uniform_samples[:, 0] < _PIXELS_JUMP_PROBABILITY
        observations = policy_input.observations
        body = observations[body_keys[0]] if self.task.dict_observation_keys else observations
        return (body[:, _JUMP_READY_INDEX] > 0) | (body[:, _VERTICAL_VELOCITY_INDEX] < 0)


class RandomAgent(Agent):
    """A policy that samples actions uniformly."""

    def act(self, policy_input: PolicyInput) -> NDArray[Any]:
        if self.task.config.action_type == "buttons":
            return (policy_input.uniform_samples < 0.5).astype(np.int8)
        action_count = len(self.task.action_map.discrete_actions)
        return (policy_input.uniform_samples[:, 0] * action_count).astype(np.int64)


class PlannerAgent(Agent):
    """A privileged policy that searches from the simulation state and ignores observations."""

    def __init__(self, task: Task, seed: int | None = None) -> None:
        super().__init__(task, seed)
        self._experts: dict[int, Expert] = {}

    def act(self, policy_input: PolicyInput) -> NDArray[Any]:
        batch = policy_input.batch
        if batch is None:
            raise ValueError("the planner needs an env: use platformer_env.Expert(env)")
        for env_index in policy_input.env_indices:
            if env_index not in self._experts or self._experts[env_index].batch is not batch:
                self._experts[env_index] = Expert(batch, slot=env_index)
        return np.array([self._experts[env_index]() for env_index in policy_input.env_indices])
