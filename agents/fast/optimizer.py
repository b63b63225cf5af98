"""The optimizer of the `fast` algorithm. All updates are in place, for CUDA graph capture."""

from typing import Any

import torch
from torch import Tensor

from platformer_env.agents import networks
from platformer_env.agents.fast.network import Network
from platformer_env.agents.tensors import Tensors, add_prefix, extract_prefixed


class MuonAdam:
    """An optimizer that applies Muon to `network.muon_parameters` and Adam to the others."""

    def __init__(
        self, network: Network, adam_learning_rate: float, muon_learning_rate: float
    ) -> None:
        self.network = network
        self._initial_adam_learning_rate = adam_learning_rate
        self._initial_muon_learning_rate = muon_learning_rate
        self._muon_parameters: list[Any] = network.muon_parameters
        self._momentum_buffers = [torch.zeros_like(matrix) for matrix in self._muon_parameters]
        self._parameters = [tensor for tensor in network.parameters() if tensor.requires_grad]
        muon_ids = set(map(id, self._muon_parameters))
        adam_parameters = [tensor for tensor in self._parameters if id(tensor) not in muon_ids]
        # The learning rates are tensors, because a CUDA graph captures a Python float by value.
        self._muon_learning_rate = self._parameters[0].new_zeros(())
        learning_rate = self._parameters[0].new_zeros(())
        self._adam = torch.optim.Adam(
            adam_parameters, learning_rate, eps=1e-5, fused=True, capturable=learning_rate.is_cuda
        )

    def set_learning_rates(self, fraction: float) -> None:
        """Set both learning rates to `fraction` of their initial values."""
        self._adam.param_groups[0]["lr"].fill_(self._initial_adam_learning_rate * fraction)
        self._muon_learning_rate.fill_(self._initial_muon_learning_rate * fraction)

    def step(self, loss: Tensor) -> None:
        """Backpropagate `loss`, update the parameters and clear their gradients."""
        loss.backward()
        with torch.no_grad():
            self._adam.step()
            for matrix, momentum in zip(self._muon_parameters, self._momentum_buffers, strict=True):
                momentum.lerp_(matrix.grad, 0.1)
                direction = matrix.grad.lerp(momentum, 0.9).to(self.network.compute_dtype)
                direction = _orthogonalize_matrix(direction.flatten(1)).reshape(matrix.shape)
                matrix.addcmul_(direction.float(), self._muon_learning_rate, value=-1)
        for parameter in self._parameters:
            parameter.grad = None

    def export_state(self) -> Tensors:
        """Return the network parameters, Adam moments and Muon momentum for a checkpoint."""
        buffers = {str(index): buffer for index, buffer in enumerate(self._momentum_buffers)}
        state = networks.export_training_state(self.network, self._adam)
        return state | add_prefix("muon", networks.to_numpy(buffers))

    def restore_state(self, state: Tensors) -> None:
        """Load a `state` returned by `export_state`."""
        networks.restore_training_state(self.network, self._adam, state)
        for index, momentum in networks.to_torch(extract_prefixed("muon", state)).items():
            self._momentum_buffers[int(index)].copy_(momentum)


def _orthogonalize_matrix(matrix: Tensor) -> Tensor:
    """Return `matrix` with its singular values mapped close to 1 by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalize_matrix(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram_matrix = matrix @ matrix.T
        polynomial = torch.addmm(gram_matrix, gram_matrix, gram_matrix, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=3.4445)
    return matrix
