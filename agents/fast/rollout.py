"""Rollout collection and advantage estimation for the `fast` algorithm."""

from typing import NamedTuple

import torch
from torch import Tensor

from platformer_env.agents.fast.network import Network, gather_log_probs
from platformer_env.agents.fast.rollout_buffer import RolloutBuffer
from platformer_env.agents.fast.settings import Settings


class Samples(NamedTuple):
    """The training samples of one rollout. The last two axes of each tensor are [step, env]."""

    actions: Tensor  # [action_dim, step, env]
    log_probs: Tensor  # the log-probabilities of `actions` under the policy that sampled them
    advantages: Tensor
    value_targets: Tensor
    valid_mask: Tensor  # 0 for an autoreset step, otherwise 1


@torch.no_grad()
def collect_rollout(buffer: RolloutBuffer, network: Network, settings: Settings) -> Samples:
    """Run the policy for `settings.rollout_steps` steps, and return the training samples."""
    outputs = [buffer.evaluate_policy(network, 0)]
    step_actions = []
    # The Gumbel-max trick samples from the softmax with the fewest tensor operations.
    noise_shape = settings.rollout_steps, *network.compute_logits(outputs[0]).shape
    gumbel_noise = -(-torch.rand(noise_shape, device=buffer.device).log()).log()
    for step in range(settings.rollout_steps):
        actions = (network.compute_logits(outputs[step]) + gumbel_noise[step]).max(dim=0).indices
        step_actions.append(actions)
        buffer.step(step + 1, actions.T if network.has_button_actions else actions[0])
        outputs.append(buffer.evaluate_policy(network, step + 1))
    buffer.terminate_stalled_episodes()

    actions = torch.stack(step_actions, dim=1)
    values = torch.stack([step_outputs[-1] for step_outputs in outputs])
    log_probs = network.compute_logits(torch.cat(outputs[:-1], dim=1)).log_softmax(dim=0)
    log_probs = gather_log_probs(log_probs, actions.flatten(1)).view(actions.shape[1:])
    not_done = torch.as_tensor(~(buffer.terminated | buffer.truncated)).float()
    advantages = _compute_advantages(buffer, values, not_done, settings)
    value_targets = advantages + values[:-1]
    valid_mask = not_done[:-1]
    advantages = advantages * valid_mask
    advantages = (advantages - advantages.mean()) / (advantages.std() + settings.noise_floor)
    return Samples(actions, log_probs, advantages, value_targets, valid_mask)


def _compute_advantages(
    buffer: RolloutBuffer, values: Tensor, not_done: Tensor, settings: Settings
) -> Tensor:
    """Return the generalized advantage estimates, with shape [rollout_steps, num_envs]."""
    rewards = torch.as_tensor(buffer.rewards)
    terminated = torch.as_tensor(buffer.terminated)
    # Next-step autoreset returns the final observation, so a truncated episode bootstraps from it.
    td_targets = rewards[1:] + settings.gamma * values[1:] * ~terminated[1:]
    advantages = td_targets - values[:-1]
    decay = settings.gamma * settings.gae_lambda * not_done[1:]
    for step in reversed(range(settings.rollout_steps - 1)):
        advantages[step].addcmul_(decay[step], advantages[step + 1])
    return advantages
