"""The vector env and rollout storage of the `fast` algorithm."""

from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor

from platformer_env.agents.fast.network import Network
from platformer_env.agents.fast.settings import Settings
from platformer_env.agents.features import split_observation
from platformer_env.agents.task import Task


class EpisodeTotals(NamedTuple):
    """Sums over the episodes that ended in a rollout, as NumPy or torch scalars."""

    episode_count: Any
    win_count: Any
    return_sum: Any


class RolloutBuffer:
    """A vector env and the storage for one rollout, with arrays indexed by [step, env].

    Row 0 holds the values from before the first step. The arrays are tensors on a GPU, and NumPy
    arrays on a CPU, where NumPy has less overhead per operation.
    """

    def __init__(self, task: Task, settings: Settings, seed: int, device: str) -> None:
        row_count = settings.rollout_steps + 1
        num_envs = settings.num_envs
        self.envs = gym.make_vec(task.env_id, num_envs, device=device, **task.options)
        self.gpu: Any = getattr(self.envs, "gpu", None)
        self.device = self.gpu.device if self.gpu else "cpu"
        self.compute_dtype = torch.bfloat16 if self.gpu else torch.float32  # for hidden layers
        self.array_module: Any = torch if self.gpu else np

        self.observations = []
        for component in map(torch.as_tensor, split_observation(self.envs.reset(seed=seed)[0])):
            dtype = self.compute_dtype if component.is_floating_point() else component.dtype
            rows = torch.stack([component.to(dtype)] * row_count)
            self.observations.append(self._to_array(rows, dtype))
        self.terminated = self._to_array(np.zeros((row_count, num_envs)), torch.bool)
        self.truncated = self._to_array(np.zeros((row_count, num_envs)), torch.bool)
        self.is_success = self._to_array(np.zeros((row_count, num_envs)), torch.bool)
        self.rewards = self._to_array(np.zeros((row_count, num_envs)))
        self.returns = self._to_array(np.zeros((row_count, num_envs)))
        self.best_returns = self._to_array(np.zeros(num_envs))
        self.stalled_steps = self._to_array(np.zeros(num_envs))
        # Equal timeouts would reset all envs on the same step, and correlate their states.
        timeouts = np.linspace(0.5, 1.5, num_envs) * settings.patience / task.config.frameskip
        self.stall_timeout_steps = self._to_array(timeouts)
        self.hidden_states = torch.zeros(
            row_count + 1, num_envs, settings.memory, device=self.device
        )

    def _to_array(self, values: Any, dtype: torch.dtype = torch.float32) -> Any:
        tensor = torch.as_tensor(values, dtype=dtype, device=self.device)
        return tensor if self.gpu else tensor.numpy()

    def evaluate_policy(self, network: Network, row: int) -> Tensor:
        """Return the network outputs for `row`, and store the hidden state for `row + 1`."""
        observations = [torch.as_tensor(component[row]) for component in self.observations]
        if not network.memory:
            return network(observations)[0]
        not_done = torch.as_tensor(~(self.terminated[row] | self.truncated[row]))
        outputs, hidden_state = network(observations, self.hidden_states[row], not_done[None])
        self.hidden_states[row + 1] = hidden_state
        return outputs

    def step(self, row: int, actions: Tensor) -> None:
        """Step the envs with `actions`, and store the transition in `row`."""
        observations, rewards, terminated, truncated, info = self.envs.step(
            actions if self.gpu else actions.numpy()
        )
        self.rewards[row] = rewards
        self.terminated[row] = terminated
        self.truncated[row] = truncated
        self.is_success[row] = info["is_success"]
        for array, component in zip(
            self.observations, split_observation(observations), strict=True
        ):
            array[row] = component
        not_done = ~(self.terminated[row - 1] | self.truncated[row - 1])
        self.returns[row] = self.returns[row - 1] * not_done + self.rewards[row]

    def terminate_stalled_episodes(self) -> None:
        """Terminate and reset each episode whose return has not increased within its timeout.

        Stalled episodes give little learning signal, and without termination their bootstrapped
        value could drift above the value of a win.
        """
        done = self.terminated | self.truncated
        has_improved = done.any(axis=0) | (self.returns[-1] > self.best_returns)
        self.best_returns[:] = self.array_module.where(
            has_improved, self.returns[-1], self.best_returns
        )
        self.stalled_steps[:] = (self.stalled_steps + len(done) - 1) * ~has_improved
        # A return of 0, as under a sparse reward, gives no information about progress.
        is_stalled = (self.stalled_steps >= self.stall_timeout_steps) & (self.returns[-1] != 0)
        if self.gpu or is_stalled.any():
            self.envs.reset(options={"reset_mask": is_stalled})
            self.terminated[-1] |= is_stalled

    def start_next_rollout(self) -> EpisodeTotals:
        """Copy the last row to row 0, and return the totals of the completed rollout."""
        done = (self.terminated | self.truncated)[1:]
        totals = EpisodeTotals(
            episode_count=done.sum(),
            win_count=(self.is_success[1:] & done).sum(),
            return_sum=(self.returns[1:] * done).sum(),
        )
        for array in (*self.observations, self.terminated, self.truncated, self.returns):
            array[0] = array[-1]
        # The last row is evaluated again as row 0, so row 0 gets that row's input hidden state.
        self.hidden_states[0] = self.hidden_states[-2]
        return totals
