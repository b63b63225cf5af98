"""The recurrent layer of the `fast` algorithm."""

import torch
from torch import Tensor, nn


class MinGRU(nn.Module):
    """A minimal GRU, whose update gate and candidate state depend only on the input."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.gates = nn.Linear(input_size, 2 * hidden_size)
        # The initial time constants of the units range from 2 to about 400 steps.
        self.gates.bias.data[:hidden_size] = torch.linspace(0, -6, hidden_size)

    def forward(
        self, features: Tensor, hidden_state: Tensor, not_done: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return `features` concatenated with each step's hidden state, and the final state.

        Args:
            features: The inputs, with shape [step_count * num_envs, input_size].
            hidden_state: The initial state, with shape [num_envs, hidden_size].
            not_done: A mask of shape [step_count, num_envs]. A 0 resets the state after that step.
        """
        projections = self.gates(features.float()).unflatten(0, not_done.shape)
        gate_inputs, candidate_inputs = projections.chunk(2, dim=-1)
        hidden_states = []
        for update_gate, candidate, mask in zip(
            gate_inputs.sigmoid(), candidate_inputs.tanh(), not_done, strict=True
        ):
            hidden_states.append(hidden_state.lerp(candidate, update_gate))
            hidden_state = hidden_states[-1] * mask[:, None]
        outputs = torch.cat([features, torch.cat(hidden_states).to(features.dtype)], dim=1)
        return outputs, hidden_state
