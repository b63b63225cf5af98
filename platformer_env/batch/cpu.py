"""A batch of envs that is stepped on the CPU."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from numpy import ndarray
from numpy.typing import NDArray

from platformer_env.batch import frame_stack
from platformer_env.batch.base import BaseBatch
from platformer_env.batch.buffers import OutputBuffers, select_observations
from platformer_env.batch.commands import (
    BUFFERS_MODIFIED,
    INT64,
    INVALID_ACTION,
    encode_actions,
    make_invalid_action_error,
    write_commands,
    write_commands_and_launch,
)
from platformer_env.batch.config import EnvConfig
from platformer_env.batch.executor import ParallelExecutor
from platformer_env.batch.frame_stack import STACK_FILL, STACK_KEEP, STACK_PUSH
from platformer_env.batch.level_selector import EnvIndices
from platformer_env.batch.options import LevelSampler, validate_sampler
from platformer_env.batch.output_arrays import TRANSITION_BUFFERS
from platformer_env.compiler.kernel import Kernel, run_kernel
from platformer_env.compiler.memory import Buffer
from platformer_env.helpers.interrupts import defer_interrupts
from platformer_env.level_data.store import Scenario
from platformer_env.simulation import step_kernel
from platformer_env.simulation.batch_state import MAX_LANE_COUNT, MIN_LANE_COUNT
from platformer_env.simulation.buffers import FRAME_FIELDS, SPRITES, Command
from platformer_env.world.tiles import NO_FLAGS, TileFlag

_MAX_TICKS_PER_CHUNK = 1 << 22  # Ctrl-C is handled between chunks
_MIN_TICKS_PER_THREAD = 1 << 14  # fewer ticks take less time than waking a worker thread
_PIXELS_PER_TICK = 64  # rendering this many pixels costs about as much as one tick
_MIN_STREAMING_ENV_COUNT = 1 << 16  # at or above this count, observations use streaming stores
_MAX_CACHE_RESIDENT_LEVELS = 16  # up to this many levels stay in the CPU cache without prefetching


class CpuBatch(BaseBatch[OutputBuffers]):
    """A batch whose `step`, `reset` and `set_state` return the `OutputBuffers` that they wrote.

    With `autoreset`, the step after an episode's last one resets that env. The kernel supports
    `extra_flags` in addition to the levels' tile flags, so that batches can share one kernel.
    """

    _array_description = "a writable C-contiguous array"
    outputs: OutputBuffers  # the most recently written output arrays

    def __init__(
        self,
        config: EnvConfig,
        num_envs: int,
        autoreset: bool = False,
        thread_count: int = 1,
        extra_flags: TileFlag = NO_FLAGS,
    ) -> None:
        super().__init__(config, num_envs, thread_count, MAX_LANE_COUNT, extra_flags=extra_flags)
        self._init_arguments = (num_envs, autoreset, thread_count)
        self.autoreset = autoreset
        self.done_count = 0  # 0 only if no env is done
        self._frame_histories = [
            frame_stack.allocate_frame_history(self.num_envs, array)
            for array in self._stacked_arrays
        ]
        # Whether rendering or frame stacking follows the step kernel.
        self.has_postprocessing = bool(self._renderers or self._stacked_arrays)
        self._external_arrays: Mapping[Buffer, NDArray[Any]] = {}
        self._executor = self._create_executor()
        self._commands = self.state.commands
        self._action_count = len(self.buttons_by_code)
        self._is_multi_binary = self.action_map.is_multi_binary
        self._inline_block_count = self._count_inline_blocks()
        self._bound_layout_version = -1
        self._bind_kernels()

    def _create_executor(self) -> ParallelExecutor:
        pixel_count = len(self._renderers) * math.prod(self.config.pixels_size)
        ticks_per_env = self.config.frameskip + pixel_count // _PIXELS_PER_TICK
        max_thread_count = math.ceil(ticks_per_env * self.num_envs / _MIN_TICKS_PER_THREAD)
        blocks_per_chunk = max(_MAX_TICKS_PER_CHUNK // (ticks_per_env * self.state.lane_count), 1)
        return ParallelExecutor(min(self.thread_count, max_thread_count), blocks_per_chunk)

    def _count_inline_blocks(self) -> int:
        """Return the `block_count` for `write_commands_and_launch`: the total block count, or 0.

        It is 0 if a step needs several threads, several chunks or postprocessing.
        """
        block_count = len(self.state.blocks)
        is_one_task = self._executor.thread_count == 1 and block_count <= self._executor.chunk_size
        return block_count if is_one_task and not self.has_postprocessing else 0

    def step(self, actions: Any) -> OutputBuffers:
        """Step every env. Raises ValueError, and changes no env, if an action is invalid."""
        if (
            type(actions) is not ndarray
            or actions.dtype is not INT64
            or actions.shape != (self.num_envs,)
            or self._is_multi_binary
        ):
            actions = encode_actions(actions, (self.num_envs,), self._is_multi_binary)
        if not self.is_started:
            raise ResetNeeded("call reset() before step()")
        if self.done_count and self.autoreset and self.level_selector.requires_host_selection:
            if not write_commands(actions, self._action_count, self._commands):
                raise make_invalid_action_error(actions, self._action_count)
            self._assign_levels(self.get_done_indices())
        outputs = self.outputs.alternate_buffers
        block_count = self._inline_block_count
        self.done_count = 1  # conservative, in case Ctrl-C arrives before the count is stored
        result = write_commands_and_launch(
            actions,
            self._action_count,
            self._commands,
            outputs.array_headers,
            outputs.kernel_handle,
            block_count,
        )
        if result == INVALID_ACTION:
            raise make_invalid_action_error(actions, self._action_count)
        if result == BUFFERS_MODIFIED:
            outputs.reallocate_referenced()
        self.outputs = outputs
        self.done_count = result if block_count and result >= 0 else self.run_commands()
        return outputs

    def reset_done_envs(self, env_indices: EnvIndices) -> list[Any]:
        """Apply same-step autoreset to `env_indices`, and return their final observations.

        Afterward `self.outputs` has the new episodes' observations and info, with the rewards and
        done flags of the last step.
        """
        outputs = self.outputs
        observations = outputs.get_observations()
        final_observations = [
            select_observations(observations, env_index) for env_index in env_indices.tolist()
        ]
        if self.level_selector.requires_host_selection:
            self._assign_levels(env_indices)
        if self.outputs is outputs:
            self._reset_in_place(env_indices)
        else:  # the store grew, so the kernel was bound to new output arrays
            for buffer in (*self.observation_shapes, *TRANSITION_BUFFERS):
                self.outputs[buffer][:] = outputs[buffer]
            self._run_command_and_refresh(env_indices, Command.RESET)
            for buffer in self.config.transition_info_buffers.values():
                self.outputs[buffer][:] = outputs[buffer]
                self.outputs[buffer][env_indices] = 0
        return final_observations

    def run_commands(self) -> int:
        """Execute `state.commands`, write to `self.outputs`, and return the number of done envs."""
        return self._executor.run(self._run_blocks, len(self.state.blocks))

    def refresh_outputs(self) -> None:
        """Write the current observations and `info` to `self.outputs`, and change no env."""
        self._execute_command(self.all_env_indices, Command.REFRESH)

    def get_done_indices(self) -> EnvIndices:
        """Return the indices of the envs whose episode has terminated or been truncated."""
        return np.flatnonzero(self.state.blocks[:, self.state.field_names.index("cause")])

    def get_scenario(self, env_index: int) -> Scenario:
        if not self.is_started:
            raise ResetNeeded("call reset() first: no level has been selected yet")
        return self.store.scenarios[int(self.state[env_index, "scenario_index"])]

    def write_into(self, arrays: Mapping[Buffer, NDArray[Any]]) -> None:
        with defer_interrupts():
            self._external_arrays = arrays
            for outputs in (self.outputs, self.outputs.alternate_buffers):
                outputs.bind_external_buffers(arrays)

    def set_level_sampler(self, sampler: LevelSampler | None) -> None:
        sampler = None if sampler is None else validate_sampler("level_sampler", sampler)
        with defer_interrupts():
            self.config = dataclasses.replace(self.config, level_sampler=sampler)
            self.level_selector.sampler = sampler
            self.level_selector.enable_pool_sampling(self.all_env_indices)

    def _is_writable_array(self, array: Any) -> bool:
        return isinstance(array, np.ndarray) and array.flags.carray

    def _get_dtype(self, buffer: Buffer) -> np.dtype[Any]:
        return np.dtype(buffer.spec.dtype)

    def _bind_kernels(self) -> None:
        if self._bound_layout_version == self.store.layout_version:
            return
        kernel = self._build_kernel()
        kernel.compile()  # before interrupts are deferred, because it may take seconds
        with defer_interrupts():
            inputs = self._build_kernel_inputs()
            self.outputs = OutputBuffers(kernel, inputs, self.config, self.num_envs)
            alternate = OutputBuffers(kernel, inputs, self.config, self.num_envs)
            self.outputs.alternate_buffers = alternate
            alternate.alternate_buffers = self.outputs
            self.write_into(self._external_arrays)
            self._bound_layout_version = self.store.layout_version

    def _build_kernel(self) -> Kernel:
        use_prefetch = (
            self.state.lane_count == MIN_LANE_COUNT  # wider blocks overlap their cache misses
            and not self._renderers
            and len(self.config.level_set) > _MAX_CACHE_RESIDENT_LEVELS
        )
        kernel_config = step_kernel.KernelConfig(
            self.simulation_config,
            self.observation_configs,
            self.autoreset,
            use_streaming_stores=self.num_envs >= _MIN_STREAMING_ENV_COUNT,
            use_prefetch=use_prefetch,
        )
        field_count = len(self.simulation_config.field_names)
        return Kernel(step_kernel.step_envs, kernel_config, self.state.lane_count, field_count)

    def _assign_levels(self, env_indices: EnvIndices) -> None:
        samples = self.state[env_indices, "level_sample"]
        selection = self.level_selector.select_scenarios(env_indices, samples, ())
        self._bind_kernels()
        self.level_selector.assign_scenarios(env_indices, selection)

    def _execute_command(self, env_indices: EnvIndices, command: Command) -> OutputBuffers:
        self._bind_kernels()
        self.outputs = self.outputs.alternate_buffers
        self.outputs.reallocate_referenced()
        self._run_command_and_refresh(env_indices, command)
        return self.outputs

    def _run_command_and_refresh(self, env_indices: EnvIndices, command: Command) -> None:
        self.state.commands[: self.num_envs] = Command.REFRESH
        self.state.commands[env_indices] = command
        self.done_count = self.run_commands()

    def _reset_in_place(self, env_indices: EnvIndices) -> None:
        """Reset `env_indices`, and leave the other envs' rows of `self.outputs` unchanged."""
        self.state.commands[:] = Command.SKIP
        self.state.commands[env_indices] = Command.RESET
        self.done_count = self.outputs.bound_kernel()
        for buffer in self._renderers:
            images = self.outputs[buffer]
            frames = np.empty((len(env_indices), *images.shape[1:]), np.uint8)
            self._render_frames(buffer, env_indices, frames)
            images[env_indices] = frames
        if self._stacked_arrays:
            self._update_frame_stacks(slice(None))

    def _run_blocks(self, first_block: int, end_block: int) -> int:
        done_count = run_kernel(self.outputs.kernel_handle, first_block, end_block)
        if self.has_postprocessing:
            lane_count = self.state.lane_count
            env_slice = slice(first_block * lane_count, end_block * lane_count)
            for buffer in self._renderers:
                self._render_frames(buffer, env_slice, self.outputs[buffer][env_slice])
            if self._stacked_arrays:
                self._update_frame_stacks(env_slice)
        return done_count

    def _update_frame_stacks(self, env_slice: slice) -> None:
        env_indices = self.all_env_indices[env_slice]
        if not len(env_indices):
            return
        restored_mask = None if self._restored_mask is None else self._restored_mask[env_slice]
        fill_mask = frame_stack.compute_fill_mask(self.state[env_indices, "tick"], restored_mask)
        has_stepped = self.state.commands[env_indices] >= 0
        operations = np.where(fill_mask, STACK_FILL, np.where(has_stepped, STACK_PUSH, STACK_KEEP))
        for array, history in zip(self._stacked_arrays, self._frame_histories, strict=True):
            frames = self.outputs[array.frame_buffer][env_slice]
            stacks = self.outputs[array.buffer][env_slice]
            frame_stack.update_frame_stacks(history[env_slice], frames, operations, stacks)

    def _render_frames(
        self, buffer: Buffer, env_indices: EnvIndices | slice, out: NDArray[np.uint8]
    ) -> None:
        frame_fields = self.outputs[FRAME_FIELDS][env_indices]
        sprites = self.outputs[SPRITES][env_indices]
        self._renderers[buffer].draw(self.store.data, frame_fields, sprites, out)
