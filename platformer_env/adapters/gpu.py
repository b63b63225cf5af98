"""The `gymnasium.vector.VectorEnv` adapter of a GPU batch."""

from typing import Any

import torch

from platformer_env.adapters.vector import Info, PlatformerVectorEnv
from platformer_env.batch import EnvConfig
from platformer_env.batch.gpu import GpuBatch, OutputTensors
from platformer_env.batch.output_arrays import TRANSITION_BUFFERS, assemble_observations
from platformer_env.compiler.cuda_runtime import CudaDevice
from platformer_env.simulation import step_kernel


class PlatformerGpuEnv(PlatformerVectorEnv):
    """A `PlatformerVectorEnv` that runs on a GPU, and takes and returns PyTorch tensors.

    Args:
        game: An env id, or a short name such as "classic" for the newest version.
        num_envs: The number of envs, from 1 to 4,194,304.
        device: A CUDA device, as a string such as "cuda:0" or as a `torch.device`.
        **options: The other arguments of `PlatformerVectorEnv`. Generated levels require
            `num_levels`, and `level_sampler` is not supported.

    Raises:
        TypeError: If an option is unknown.
        ValueError: If an argument is invalid, or is not supported on a GPU.
    """

    batch: Any

    def __init__(self, game: str, num_envs: int, device: Any, **options: Any) -> None:
        self.device = device
        super().__init__(game, num_envs, **options)
        self.device = self.gpu.device

    @property
    def gpu(self) -> CudaDevice:
        """The `CudaDevice` on which the kernels run."""
        return self.batch.gpu

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Info]:
        """Advance every env, without synchronizing if `actions` is a tensor on the device.

        Args:
            actions: A tensor or an array of integers with shape (num_envs,), or of 0 and 1 with
                shape (num_envs, 6) with `action_type="buttons"`.

        Returns:
            The results of `PlatformerVectorEnv.step`, as tensors on the device. Under same-step
            autoreset, `info["final_obs"]` is always present, and is valid in the rows that
            `info["_final_obs"]` selects.

        Raises:
            ResetNeeded: If called before the first `reset`, or if an earlier step included a done
                env while autoreset is disabled.
            ValueError: If `actions` is invalid. An out-of-range value in a device tensor is
                replaced by action 0, and is reported by a later call.
        """
        outputs, final_outputs = self.batch.step(actions)
        rewards, terminated, truncated = (outputs[buffer] for buffer in TRANSITION_BUFFERS)
        info = self._build_info(outputs, None)
        if final_outputs:
            info |= self._build_final_info(
                self._get_observations(final_outputs),
                self._get_info_tensors(final_outputs),
                terminated | truncated,
            )
        self._render_if_human()
        return self._get_observations(outputs), rewards, terminated, truncated, info

    def _create_batch(self, config: EnvConfig, num_envs: int, thread_count: int) -> GpuBatch:
        return GpuBatch(config, num_envs, self.autoreset_mode, thread_count, self.device)

    def _get_observations(self, outputs: OutputTensors) -> Any:
        batch = self.batch
        return assemble_observations(batch.observation_buffers, outputs, batch.has_dict_observation)

    def _get_info_tensors(self, outputs: OutputTensors) -> Info:
        return {key: outputs[buffer] for key, buffer in self.batch.info_buffers.items()}

    def _build_info(self, outputs: OutputTensors, mask: Any) -> Info:
        info = self._get_info_tensors(outputs)
        if mask is None:
            return info | self._build_key_masks(info, outputs[step_kernel.INFO_MASK])
        return self._mask_info(info, torch.asarray(mask, device=self.device, copy=True))

    def _mask_values(self, values: Any, mask: Any) -> Any:
        return torch.where(mask, values, False)

    def _build_key_masks(self, info: Info, mask: Any) -> Info:
        return {f"_{key}": mask for key in info}  # shared, since each copy would launch a kernel
