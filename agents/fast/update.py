"""The PPO update of the `fast` algorithm."""

import torch
from torch import Tensor

from platformer_env.agents.fast.network import gather_log_probs
from platformer_env.agents.fast.optimizer import MuonAdam
from platformer_env.agents.fast.rollout import Samples
from platformer_env.agents.fast.rollout_buffer import RolloutBuffer
from platformer_env.agents.fast.settings import Settings


def update_network(
    buffer: RolloutBuffer, samples: Samples, optimizer: MuonAdam, settings: Settings
) -> dict[str, Tensor]:
    """Run one epoch over `samples`, and return the mean losses of the last minibatch.

    Minibatches partition the step axis. For a recurrent network they partition the env axis, which
    keeps each sequence contiguous.
    """
    network = optimizer.network
    observations = list(map(torch.as_tensor, buffer.observations))
    axis = 1 if network.memory else 0
    permutation = torch.rand(samples.valid_mask.shape[axis], device=buffer.device).argsort()
    for indices in permutation.chunk(settings.minibatches):
        sequences = Samples(*(tensor.index_select(axis - 2, indices) for tensor in samples))
        minibatch = Samples(*(tensor.flatten(-2) for tensor in sequences))
        inputs = [tensor[:-1].index_select(axis, indices).flatten(0, 1) for tensor in observations]
        hidden_state = buffer.hidden_states[0, indices] if network.memory else None
        outputs, _ = network(inputs, hidden_state, sequences.valid_mask)
        log_probs = network.compute_logits(outputs).log_softmax(dim=0)
        policy_loss = _compute_policy_loss(log_probs, minibatch, settings.clip_range)
        value_loss = (outputs[-1] - minibatch.value_targets).square()
        uniform_kl = -log_probs.mean(dim=0).sum(dim=0)  # KL(uniform || policy), up to a constant
        loss = policy_loss + settings.value_weight * value_loss + settings.exploration * uniform_kl
        optimizer.step((loss * minibatch.valid_mask).mean())
    entropy = -(log_probs.exp() * log_probs).sum(dim=(0, 1))
    metrics = {"policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropy}
    return {f"train/{name}": metric.detach().mean() for name, metric in metrics.items()}


def _compute_policy_loss(log_probs: Tensor, minibatch: Samples, clip_range: float) -> Tensor:
    """Return the clipped surrogate loss of each sample in `minibatch`."""
    ratio = (gather_log_probs(log_probs, minibatch.actions) - minibatch.log_probs).exp()
    clipped_ratio = ratio.clamp(1 - clip_range, 1 + clip_range)
    return -torch.minimum(ratio * minibatch.advantages, clipped_ratio * minibatch.advantages)
