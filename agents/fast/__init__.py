"""The `fast` algorithm: single-epoch PPO in PyTorch on the native batch, for a CPU or a GPU.

Simulating a sample costs far less than backpropagating it, so each sample is used once. The Muon
optimizer, which orthogonalizes the update of each weight matrix, compensates for the single epoch.

On a GPU, one iteration (a rollout and its update) is captured as a CUDA graph and replayed. An
iteration therefore never reads a tensor on the host, and modifies persistent state only in place.
"""

from platformer_env.agents.fast.settings import Settings, defaults, gpu_defaults
from platformer_env.agents.fast.trainer import learn

__all__ = ["Settings", "defaults", "gpu_defaults", "learn"]
