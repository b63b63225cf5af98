"""Allocation and reuse of the arrays that a CPU step returns.

A returned array must never change, but allocating one costs more than the step that fills it. So
an array is reused only if the caller holds no reference to it or to a view of it, and has not
modified its shape or flags. Two sets of arrays alternate, because a training loop references one
step's results during the next step.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from platformer_env.batch.config import EnvConfig
from platformer_env.batch.output_arrays import TRANSITION_BUFFERS, assemble_observations
from platformer_env.compiler import array_headers
from platformer_env.compiler.kernel import BoundKernel, Kernel
from platformer_env.compiler.memory import Buffer
from platformer_env.helpers.interrupts import defer_interrupts
from platformer_env.simulation import step_kernel

BufferShapes = dict[Buffer, tuple[int, ...]]


def get_observation_buffers(config: EnvConfig) -> dict[str, Buffer]:
    """Return the buffer that a step returns for each observation key."""
    return {key: array.buffer for key, array in config.observation_arrays.items()}


def get_observation_shapes(config: EnvConfig) -> BufferShapes:
    """Return the shape of each observation array of one env, after frame stacking."""
    return {array.buffer: array.shape for array in config.observation_arrays.values()}


def get_output_shapes(config: EnvConfig, num_envs: int) -> BufferShapes:
    """Return the batched shape of every array that a step returns."""
    shapes = {
        buffer: (num_envs, *shape) for buffer, shape in get_observation_shapes(config).items()
    }
    scalar_buffers = (*TRANSITION_BUFFERS, step_kernel.INFO_MASK, *config.info_buffers.values())
    return shapes | dict.fromkeys(scalar_buffers, (num_envs,))


def select_observations(observations: Any, index: Any) -> Any:
    """Return a copy of `observations[index]`, applied per key if `observations` is a dict."""
    if isinstance(observations, dict):
        return {key: select_observations(values, index) for key, values in observations.items()}
    return np.asarray(observations)[index].copy()


class OutputBuffers:
    """One set of output arrays, and the bound kernel that writes them.

    Either `observation_dict` (for a Dict space) or `observations` (for a Box) is None.
    """

    alternate_buffers: "OutputBuffers"

    def __init__(
        self,
        kernel: Kernel,
        inputs: Mapping[Buffer, NDArray[Any]],
        config: EnvConfig,
        num_envs: int,
    ) -> None:
        self._shapes = get_output_shapes(config, num_envs)
        self._observation_buffers = get_observation_buffers(config)
        self._has_dict_observation = config.has_dict_observation
        self._info_buffers = config.info_buffers
        self._info_mask_keys = [f"_{key}" for key in self._info_buffers]
        self._owned_buffers = list(self._shapes)
        self.bound_kernel = BoundKernel(
            kernel, {**inputs, **{buffer: self._allocate_array(buffer) for buffer in self._shapes}}
        )
        self.kernel_handle = self.bound_kernel.handle
        self._refresh_references()

    def __getitem__(self, buffer: Buffer) -> NDArray[Any]:
        return self.bound_kernel.arrays[buffer.spec.buffer_index]

    def get_observations(self) -> Any:
        return self.observation_dict.copy() if self.observation_dict else self.observations

    def reallocate_referenced(self) -> None:
        """Replace each array that the caller still references or has modified."""
        if modified_mask := array_headers.get_modified_mask(self.array_headers):
            with defer_interrupts():
                for index, buffer in enumerate(self._owned_buffers):
                    if modified_mask >> index % array_headers.MASK_BIT_COUNT & 1:
                        self.bound_kernel.bind_buffer(buffer, self._allocate_array(buffer))
                self._refresh_references()

    def bind_external_buffers(self, arrays: Mapping[Buffer, NDArray[Any]]) -> None:
        """Bind each buffer in `arrays` to the caller's array, and all others to internal ones."""
        self.reallocate_referenced()
        for buffer in self._shapes.keys() - self._owned_buffers - arrays.keys():
            self.bound_kernel.bind_buffer(buffer, self._allocate_array(buffer))
        for buffer, array in arrays.items():
            self.bound_kernel.bind_buffer(buffer, array)
        self._owned_buffers = [buffer for buffer in self._shapes if buffer not in arrays]
        self._refresh_references()

    def _allocate_array(self, buffer: Buffer) -> NDArray[Any]:
        # The array must own its memory, because a NumPy view references only the owner.
        return np.empty(self._shapes[buffer], buffer.spec.dtype)

    def _refresh_references(self) -> None:
        """Update the array attributes, and record the arrays' reference counts as the baseline."""
        self._update_attributes()  # in a separate frame, so that no local variable is counted
        self.array_headers = array_headers.allocate_header_records(
            [self[buffer] for buffer in self._owned_buffers]
        )
        array_headers.record_headers(self.array_headers)

    def _update_attributes(self) -> None:
        is_dict = self._has_dict_observation
        observations = assemble_observations(self._observation_buffers, self, is_dict)
        self.observation_dict = observations if is_dict else None
        self.observations = None if is_dict else observations
        self.rewards = self[step_kernel.REWARDS]
        self.terminated = self[step_kernel.TERMINATED]
        self.truncated = self[step_kernel.TRUNCATED]
        self.info = {key: self[buffer] for key, buffer in self._info_buffers.items()}
        info_masks = dict.fromkeys(self._info_mask_keys, self[step_kernel.INFO_MASK])
        self.masked_info = self.info | info_masks
