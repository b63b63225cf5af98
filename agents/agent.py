"""The base class of agents."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from platformer_env.agents.features import split_observation
from platformer_env.agents.task import Task
from platformer_env.batch.buffers import select_observations
from platformer_env.evaluate import UNIFORM_SAMPLE_COUNT, Evaluation, PolicyInput, evaluate


class Agent(ABC):
    """A callable policy, together with the id and options of the env that it expects.

    `gym.make(agent.env_id, **agent.options)` creates that env.

    Args:
        task: The env id and options.
        seed: The seed of the actions that `agent(observation)` samples. None uses OS entropy.
    """

    def __init__(self, task: Task, seed: int | None = None) -> None:
        self.task = task
        self._rng = np.random.default_rng(seed)

    @property
    def env_id(self) -> str:
        """The Gymnasium id of the env."""
        return self.task.env_id

    @property
    def options(self) -> dict[str, Any]:
        """A copy of the keyword arguments for `gym.make`."""
        return dict(self.task.options)

    @abstractmethod
    def act(self, policy_input: PolicyInput) -> NDArray[Any]:
        """Return one action for each row of `policy_input.observations`."""

    def forget(self, ended: Any = True, autoreset_mode: Any = "next_step") -> None:  # noqa: B027
        """Reset the hidden state of a recurrent agent. Other agents ignore the call.

        Args:
            ended: True after a `reset`, or the bool mask `terminated | truncated`, of shape
                [num_envs], after each `step` of a vector env.
            autoreset_mode: The autoreset mode of the vector env. With "next_step", the default of
                `make_vec`, the next observation is the terminal one, so the hidden state is reset
                again after it. Pass "same_step" for Stable-Baselines3's `VecEnv`.

        Raises:
            ValueError: The agent is recurrent, and `autoreset_mode` is not a Gymnasium mode.
        """

    def __call__(self, observation: Any) -> Any:
        """Select an action for one observation, or for each observation of a batch.

        Args:
            observation: An observation of the agent's env, or a batch with a leading env axis.

        Returns:
            For one observation, an int, or with `action_type="buttons"` an int8 array with one
            element per button. For a batch, an array of such actions with a leading env axis.

        Raises:
            ValueError: `observation` is the tuple that `reset` or `step` returns, its shape differs
                from the training shape, or the agent is the planner, which needs the env state.
        """
        if isinstance(observation, tuple) and observation and isinstance(observation[-1], dict):
            raise ValueError(
                "the agent takes an observation, not the tuple that env.reset() or env.step() "
                "returns; unpack it first: observation, info = env.reset()"
            )
        array = split_observation(observation, self.task.dict_observation_keys)[0]
        if np.ndim(array) > len(next(iter(self.task.observation_shapes.values()))):
            uniform_samples = self._rng.random((len(array), UNIFORM_SAMPLE_COUNT))
            return self.act(PolicyInput(observation, uniform_samples))
        action = self(select_observations(observation, np.newaxis))[0]
        return action if action.ndim else int(action)

    def evaluate(self, episodes: int | None = None, **overrides: Any) -> Evaluation:
        """Evaluate the agent on `env_id` with `options`.

        Args:
            episodes: The number of episodes. The default is 200 for fixed levels, and one per
                level, up to 1,000, for generated levels.
            **overrides: Env options that replace those in `options`, or keyword arguments of
                `platformer_env.evaluate.evaluate`. A term option of `{}` removes those terms.

        Returns:
            The episodes and their statistics.

        Raises:
            ValueError: An argument is invalid, or a level needs an action that the agent lacks.
        """
        return evaluate(self, self.env_id, episodes, **self.options | overrides)
