"""The actor-critic network of the `fast` algorithm."""

from typing import Any

import gymnasium as gym
import torch
from torch import Tensor, nn

from platformer_env.agents import networks
from platformer_env.agents.fast.min_gru import MinGRU
from platformer_env.agents.fast.settings import Settings
from platformer_env.agents.task import Task
from platformer_env.agents.tensors import Tensors, add_prefix
from platformer_env.agents.trained_agent import build_network_tensors


class Network(nn.Module):
    """An actor-critic with a shared trunk. The submodule names are keys in checkpoints."""

    def __init__(
        self, task: Task, settings: Settings, envs: gym.vector.VectorEnv, compute_dtype: torch.dtype
    ) -> None:
        super().__init__()
        self.compute_dtype = compute_dtype
        self.has_button_actions = task.action_map.is_multi_binary
        self._observation_keys = task.dict_observation_keys
        observation_space = networks.to_channels_first(envs.single_observation_space)
        self.encoder = networks.get_encoder_factory(task)(observation_space)
        input_sizes = [self.encoder.features_dim, *[settings.width] * settings.depth]
        input_sizes[1] += settings.memory
        self.trunk = nn.ModuleList(nn.Linear(size, settings.width) for size in input_sizes[:-1])
        self.head = nn.Linear(input_sizes[-1], gym.spaces.flatdim(envs.single_action_space) + 1)
        self.memory = MinGRU(settings.width, settings.memory) if settings.memory else None
        layer: Any
        for layer in (*self.trunk, self.head):
            nn.init.orthogonal_(layer.weight, 0.01 if layer is self.head else 2**0.5)
            nn.init.zeros_(layer.bias)

    def forward(
        self,
        observations: list[Tensor],
        hidden_state: Tensor | None = None,
        not_done: Tensor | None = None,
    ) -> tuple[Tensor, Any]:
        """Return the outputs [logit_count + 1, batch_size] and the next hidden state.

        The last output row is the value. The batch axis is last because CPU kernels are slow when
        the innermost axis is short.
        """
        encoder_input = networks.build_encoder_input(observations, self._observation_keys)
        features = self.encoder(encoder_input).to(self.compute_dtype)
        layer: Any
        for layer in self.trunk:
            weight = layer.weight.to(self.compute_dtype)
            bias = layer.bias.to(self.compute_dtype)
            features = nn.functional.linear(features, weight, bias).relu_()
            if self.memory and layer is self.trunk[0]:
                features, hidden_state = self.memory(features, hidden_state, not_done)
        # The head always uses float32, because one step's reward is small relative to the value.
        outputs = torch.addmm(self.head.bias[:, None], self.head.weight, features.float().T)
        return outputs, hidden_state

    @property
    def muon_parameters(self) -> list[Tensor]:
        """The weight matrices that Muon updates: those of the trunk and of image encoders."""
        parameters = list(self.trunk.parameters())
        for module in self.encoder.modules():
            if isinstance(module, networks.PixelsEncoder):
                parameters += module.parameters()
        return [matrix for matrix in parameters if matrix.ndim > 1 and matrix.requires_grad]

    def compute_logits(self, outputs: Tensor) -> Tensor:
        """Return the logits in `outputs`, with shape [category_count, action_dim, batch_size].

        Discrete actions have one action dimension. Each button is a dimension with two categories.
        """
        if self.has_button_actions:
            return torch.stack([0 * outputs[:-1], outputs[:-1]])
        return outputs[:-1, None]

    def export_network(self) -> Tensors:
        """Return the policy, without the value output, in the format that `TrainedAgent` loads."""
        *hidden_layers, (weight, bias) = networks.export_dense_layers(self.trunk, self.head)
        encoder_tensors = networks.to_numpy(self.encoder.state_dict())
        gru_tensors = networks.to_numpy(self.memory.gates.state_dict()) if self.memory else {}
        tensors = build_network_tensors([*hidden_layers, (weight[:-1], bias[:-1])], encoder_tensors)
        return tensors | add_prefix("memory", gru_tensors)


def gather_log_probs(log_probs: Tensor, actions: Tensor) -> Tensor:
    """Return the joint log-probability [batch_size] of `actions` [action_dim, batch_size]."""
    return log_probs.gather(0, actions[None])[0].sum(dim=0)
