"""A batch of envs whose state resides on a GPU.

Steps, and resets without a seed, level or start, run entirely on the device. Every other operation
downloads the state, runs the host code of `BaseBatch`, and uploads the result.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray
from torch import Tensor

from platformer_env.batch import gpu_kernels
from platformer_env.batch.base import BaseBatch
from platformer_env.batch.config import EnvConfig
from platformer_env.batch.frame_stack import compute_fill_mask
from platformer_env.batch.gpu_actions import GpuActionValidator
from platformer_env.batch.gpu_kernels import ACTIONS, RESET_MASK
from platformer_env.batch.gpu_rendering import bind_render_kernel
from platformer_env.batch.gpu_tensors import (
    copy_to_device,
    get_torch_dtype,
    is_device_tensor,
    to_host,
)
from platformer_env.batch.level_selector import EnvIndices
from platformer_env.batch.options import LevelSampler
from platformer_env.batch.output_arrays import TRANSITION_BUFFERS
from platformer_env.batch.snapshot import Snapshot
from platformer_env.batch.term_options import convert_parameter_rows, to_float_array
from platformer_env.compiler.backends.cuda_source import WARP_SIZE
from platformer_env.compiler.cuda_runtime import (
    BoundCudaKernel,
    CudaDevice,
    translate_out_of_memory,
)
from platformer_env.compiler.kernel import Kernel
from platformer_env.compiler.memory import Buffer
from platformer_env.helpers.interrupts import defer_interrupts
from platformer_env.render import gpu_kernel
from platformer_env.simulation import step_kernel
from platformer_env.simulation.buffers import (
    ENTITY_STATE,
    LEVEL_DATA,
    SCENARIO_POOL,
    STATE,
    TERM_PARAMETERS,
    TERM_STATE,
    Command,
)
from platformer_env.world.scene import Scene

OutputTensors = dict[Buffer, Tensor]

MAX_SCENARIO_COUNT = 1 << 18
_FIXED_SET_MESSAGE = (
    "a GPU env requires a fixed set of levels, because a CPU cannot supply levels fast enough"
)
_SAMPLER_MESSAGE = f"{_FIXED_SET_MESSAGE}: replace level_sampler by num_levels or a list of levels"
_OUT_OF_MEMORY_ADVICE = "lower num_envs or num_levels"


class GpuBatch(BaseBatch[OutputTensors]):
    """A batch that takes and returns tensors on one CUDA device.

    Internal tensors are allocated outside inference mode, so that any later call can update them.
    """

    @torch.inference_mode(False)
    def __init__(
        self,
        config: EnvConfig,
        num_envs: int,
        autoreset_mode: AutoresetMode,
        thread_count: int,
        device: Any,
    ) -> None:
        self.gpu = open_gpu(config, device)
        self._device = self.gpu.device
        self.autoreset_mode = autoreset_mode
        super().__init__(config, num_envs, thread_count, WARP_SIZE, preload_all_levels=True)
        self._init_arguments = (num_envs, autoreset_mode, thread_count, str(self._device))
        self._array_description = f"a contiguous tensor on {self._device}"
        self._transition_info_buffers = list(config.transition_info_buffers.values())
        self._external_tensors: Mapping[Buffer, Tensor] = {}
        self._bound_content_version = -1
        with translate_out_of_memory(_OUT_OF_MEMORY_ADVICE):
            self._validator = GpuActionValidator(self.gpu, self.num_envs, self.action_map)
            # Allocated once, because the device holds the current values.
            self._term_parameters = copy_to_device(self.state.term_parameters, self._device)
            self._all_envs_mask = torch.ones(self.num_envs, dtype=torch.bool, device=self._device)
            self._frame_histories = [
                self._allocate_output(array.buffer).zero_() for array in self._stacked_arrays
            ]
        self._bind_kernels()

    def step(self, actions: Any) -> tuple[OutputTensors, OutputTensors | None]:
        """Return the outputs and, under same-step autoreset, the outputs from before the reset."""
        inputs = {ACTIONS: self._validator.encode_actions(actions)}
        if not self.is_started:
            raise ResetNeeded("call reset() before step()")
        self._validator.raise_deferred_errors()
        external = self._external_tensors
        if self.autoreset_mode is not AutoresetMode.SAME_STEP:
            return self._launch_kernel(self._step_kernel, inputs, external), None
        transition = {
            buffer: external[buffer] for buffer in TRANSITION_BUFFERS if buffer in external
        }
        with defer_interrupts():
            final_outputs = self._launch_kernel(self._step_kernel, inputs, transition)
            transition = {buffer: final_outputs[buffer] for buffer in TRANSITION_BUFFERS}
            done_mask = transition[step_kernel.TERMINATED] | transition[step_kernel.TRUNCATED]
            outputs = self._launch_reset(done_mask, {**external, **transition})
        for buffer in self._transition_info_buffers:
            outputs[buffer] = final_outputs[buffer].masked_fill(done_mask, 0)
        return outputs, final_outputs

    def reset(
        self, seed: Any = None, level: Any = None, mask: Any = None, start: Any = None
    ) -> OutputTensors:
        """Reset the envs in `mask` (all if None), and return the outputs of all envs.

        A `mask` on the device may be all False, because validating it would synchronize.
        """
        is_device_mask = (
            is_device_tensor(mask, self._device, (self.num_envs,)) and mask.dtype == torch.bool
        )
        needs_host = not (seed is None and level is None and start is None and self.is_started)
        if not needs_host and (mask is None or is_device_mask):
            self._validator.raise_deferred_errors()
            reset_mask = self._all_envs_mask if mask is None else mask.contiguous()
            return self._launch_reset(reset_mask, self._external_tensors)
        with self._use_host_state():
            return super().reset(seed, level, to_host(mask), start)

    def get_state(self, env_indices: Sequence[int] | None = None) -> Snapshot:
        with self._use_host_state():
            return super().get_state(to_host(env_indices))

    def set_state(
        self, snapshot: Snapshot, env_indices: Sequence[int] | None = None
    ) -> OutputTensors:
        with self._use_host_state():
            return super().set_state(snapshot, to_host(env_indices))

    def _get_state_blocks(self) -> Tensor:
        return self._bound_tensors[STATE]

    def set_term_params(self, params: Any, env_indices: Sequence[int] | None = None) -> None:
        """Write `params` in place to the rows `env_indices` of the device's parameter table.

        No synchronization occurs if the values are device tensors and `env_indices` is None.
        """
        rows: Any = slice(self.num_envs)
        row_count = self.num_envs
        if env_indices is not None:
            indices = self._validate_env_indices(to_host(env_indices)).astype(np.int64)
            rows, row_count = copy_to_device(indices, self._device), len(indices)

        def convert_value(label: str, value: Any) -> Tensor:
            if isinstance(value, Tensor):
                return value.detach().to(self._device, torch.float32)
            return torch.asarray(to_float_array(label, value), device=self._device)

        terms = self.config.terms
        for columns, values in convert_parameter_rows(terms, params, row_count, convert_value):
            self._term_parameters[rows, columns] = values

    def get_parameter_table(self) -> NDArray[np.float32]:
        return to_host(self._term_parameters)

    def build_scene(self, env_index: int = 0) -> Scene:
        with self._use_host_state():
            return super().build_scene(env_index)

    def set_level_sampler(self, sampler: LevelSampler | None) -> None:
        if sampler is not None:
            raise ValueError(_SAMPLER_MESSAGE)

    def set_level_weights(self, weights: Any) -> None:
        super().set_level_weights(to_host(weights))
        self._upload_pool()

    def replace_levels(self, level_indices: Any, levels: Sequence[Any]) -> None:
        with self._use_host_state():
            super().replace_levels(to_host(level_indices), levels)
            self._upload_state()
        self._upload_pool()

    def check_external_array(self, name: str, buffer: Buffer, array: Any) -> None:
        super().check_external_array(name, buffer, array)
        if array.nbytes // self.num_envs % 4 == 0 and array.data_ptr() % 4:
            raise ValueError(f"{name} must start at an address that is a multiple of 4")

    def write_into(self, arrays: Mapping[Buffer, Tensor]) -> None:
        self._external_tensors = arrays

    def _is_writable_array(self, array: Any) -> bool:
        return isinstance(array, Tensor) and array.device == self._device and array.is_contiguous()

    def _get_dtype(self, buffer: Buffer) -> torch.dtype:
        return get_torch_dtype(buffer)

    @contextmanager
    def _use_host_state(self) -> Iterator[None]:
        if self.gpu.is_capturing:
            raise RuntimeError(
                "a graph can hold only steps, and resets with no seed, level or start"
            )
        self.gpu.synchronize()
        self._validator.raise_deferred_errors()
        self._download_state()
        try:
            yield
        finally:
            self._bind_kernels()  # a failed call may still have added levels
            self.gpu.synchronize()  # the next call may use another stream

    def _download_state(self) -> None:
        self.state.field_names = self._field_names
        self.state.blocks, self.state.entity_state, self.state.term_state = (
            self._bound_tensors[buffer].to("cpu", copy=True).numpy()
            for buffer in (STATE, ENTITY_STATE, TERM_STATE)
        )

    def _upload_state(self) -> None:
        self._bound_tensors[STATE].copy_(torch.from_numpy(self.state.blocks))
        self._bound_tensors[ENTITY_STATE].copy_(torch.from_numpy(self.state.entity_state))
        self._bound_tensors[TERM_STATE].copy_(torch.from_numpy(self.state.term_state))

    def _upload_pool(self) -> None:
        """Copy `store.pool` to the device in place, so that a captured CUDA graph reads it."""
        self._bound_tensors[SCENARIO_POOL].copy_(torch.from_numpy(self.store.pool))

    @torch.inference_mode(False)
    def _bind_kernels(self) -> None:
        if self._bound_content_version == self.store.content_version:
            return
        with translate_out_of_memory(_OUT_OF_MEMORY_ADVICE):
            arrays = self._build_kernel_inputs() | {LEVEL_DATA: self.store.used_data}
            tensors = {
                buffer: copy_to_device(array, self._device) for buffer, array in arrays.items()
            }
            tensors |= self._validator.error_tensors | {TERM_PARAMETERS: self._term_parameters}
            kernels = [
                BoundCudaKernel(self.gpu, self._build_kernel(program), self.num_envs, tensors)
                for program in (gpu_kernels.step_envs, gpu_kernels.reset_envs)
            ]
            render_kernels = {
                buffer: bind_render_kernel(self.gpu, renderer, tensors)
                for buffer, renderer in self._renderers.items()
            }
        with defer_interrupts():
            self._step_kernel, self._reset_kernel = kernels
            self._render_kernels = render_kernels
            self._bound_tensors = tensors
            self._field_names = self.simulation_config.field_names
            self._bound_content_version = self.store.content_version

    def _build_kernel(self, program: Any) -> Kernel:
        step_config = step_kernel.KernelConfig(
            self.simulation_config,
            self.observation_configs,
            autoreset=self.autoreset_mode is AutoresetMode.NEXT_STEP,
            use_streaming_stores=True,
            use_prefetch=False,
        )
        kernel_config = gpu_kernels.GpuKernelConfig(
            step_config,
            action_count=len(self.buttons_by_code),
            requires_manual_reset=self.autoreset_mode is AutoresetMode.DISABLED,
        )
        field_count = len(self.simulation_config.field_names)
        return Kernel(program, kernel_config, self.state.lane_count, field_count)

    def _execute_command(self, env_indices: EnvIndices, command: Command) -> OutputTensors:
        self._bind_kernels()
        reset_mask = np.zeros(self.num_envs, bool)
        reset_mask[env_indices] = command == Command.RESET
        self._upload_state()
        return self._launch_reset(copy_to_device(reset_mask, self._device), self._external_tensors)

    def _enable_pool_sampling(self, env_indices: EnvIndices) -> None:
        self._download_state()
        super()._enable_pool_sampling(env_indices)
        self._upload_state()

    def _launch_reset(self, mask: Tensor, preallocated: Mapping[Buffer, Tensor]) -> OutputTensors:
        return self._launch_kernel(self._reset_kernel, {RESET_MASK: mask}, preallocated)

    def _launch_kernel(
        self,
        kernel: BoundCudaKernel,
        inputs: dict[Buffer, Tensor],
        preallocated: Mapping[Buffer, Tensor],
    ) -> OutputTensors:
        """Run `kernel` on `inputs`, then render and stack the frames, and return the outputs.

        A tensor is allocated for each output buffer that is not in `preallocated`.
        """
        if self.gpu.is_capturing:  # the graph records the addresses of the level data
            self.level_cache.freeze_store("a CUDA graph references this env's levels")
        with translate_out_of_memory("lower num_envs, or keep fewer of the results"):
            outputs = {
                buffer: self._allocate_output(buffer)
                for buffer in self._output_shapes
                if buffer not in preallocated
            }
        outputs |= preallocated
        kernel(outputs | inputs)
        for buffer, render_kernel in self._render_kernels.items():
            render_kernel({gpu_kernel.FRAMES: (self._bound_tensors | outputs)[buffer]})
        if self._stacked_arrays:
            self._update_frame_stacks(outputs, has_stepped=ACTIONS in inputs)
        return outputs

    def _allocate_output(self, buffer: Buffer) -> Tensor:
        shape = self._output_shapes[buffer]
        return torch.empty(shape, dtype=get_torch_dtype(buffer), device=self._device)

    def _update_frame_stacks(self, outputs: OutputTensors, has_stepped: bool) -> None:
        ticks = self._bound_tensors[STATE][:, self._field_names.index("tick")].flatten()
        restored_mask = None
        if self._restored_mask is not None:
            restored_mask = copy_to_device(self._restored_mask, self._device)
        fill_mask = compute_fill_mask(ticks[: self.num_envs], restored_mask)
        for array, history in zip(self._stacked_arrays, self._frame_histories, strict=True):
            frames = self._bound_tensors[array.frame_buffer]
            stacks = history
            if has_stepped:
                stacks = torch.cat([history[..., frames.shape[-1] :], frames], -1)
            filled_stacks = frames.tile(array.stack_depth)
            row_mask = fill_mask.view(-1, *[1] * (frames.ndim - 1))
            history.copy_(torch.where(row_mask, filled_stacks, stacks, out=outputs[array.buffer]))


def open_gpu(config: EnvConfig, device: Any) -> CudaDevice:
    """Open the CUDA `device`, after rejecting any `config` that a GPU batch does not support."""
    if config.level_sampler:
        raise ValueError(_SAMPLER_MESSAGE)
    if not config.has_finite_level_set:
        raise ValueError(f"{_FIXED_SET_MESSAGE}: pass num_levels, such as 8192")
    level_count = len(config.level_set)
    physics_count = len(set(config.physics)) or 1
    if level_count * physics_count > MAX_SCENARIO_COUNT:
        raise ValueError(
            f"{level_count:,} levels under {physics_count:,} physics exceed the GPU limit of "
            f"{MAX_SCENARIO_COUNT:,} combinations: lower num_levels, or use one PhysicsRange"
        )
    return CudaDevice(device)
