"""The construction of a batch, and the arrays and parameters that its kernels use."""

import dataclasses
import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from platformer_env.batch import arguments
from platformer_env.batch.buffers import (
    get_observation_buffers,
    get_observation_shapes,
    get_output_shapes,
)
from platformer_env.batch.commands import MAX_ENV_COUNT
from platformer_env.batch.config import EnvConfig
from platformer_env.batch.level_cache import LevelCache
from platformer_env.batch.level_selector import EnvIndices, LevelSelector
from platformer_env.batch.observation_tables import build_observation_configs, create_renderers
from platformer_env.batch.options import LevelSampler
from platformer_env.batch.term_options import convert_parameter_rows, to_float_array
from platformer_env.compiler.memory import Buffer
from platformer_env.helpers.validation import validate_int
from platformer_env.simulation.batch_state import BatchState
from platformer_env.simulation.buffers import FRAME_FIELDS, REWARD_WEIGHTS, SPRITES
from platformer_env.simulation.simulator import build_simulation_buffers
from platformer_env.simulation.state import SimulationConfig
from platformer_env.world.scene import FrameField, SpriteAttribute
from platformer_env.world.tiles import NO_FLAGS, TileFlag

_MAX_THREAD_COUNT = 1024


class BatchCore(ABC):
    """The state, levels and output tables of `num_envs` envs with one config."""

    _array_description: str  # describes the arrays that `write_into` accepts, in error messages

    def __init__(
        self,
        config: EnvConfig,
        num_envs: int,
        thread_count: int,
        max_lane_count: int,
        preload_all_levels: bool = False,
        extra_flags: TileFlag = NO_FLAGS,
    ) -> None:
        self.config = config
        self.num_envs = validate_int("num_envs", num_envs, 1, MAX_ENV_COUNT)
        self.thread_count = validate_int("num_threads", thread_count, 1, _MAX_THREAD_COUNT)
        self._configure_outputs()
        self.state = BatchState(self.num_envs, max_lane_count, config.terms)
        self.all_env_indices = np.arange(self.num_envs)
        BatchCore.set_term_params(self, config.term_params or {})
        self.level_cache = LevelCache(config, self.state, self.thread_count)
        self.level_selector = LevelSelector(
            config, self.state, self.level_cache, preload_all_levels
        )
        self.physics = self.level_cache.static_physics
        self.store = self.level_cache.store
        self.store.flags |= extra_flags
        self.action_map = config.build_action_map(self.physics)
        self.buttons_by_code = self.action_map.buttons_by_code
        self.is_started = False
        self._renderers = create_renderers(config, self.physics)
        if config.max_episode_steps:
            self.warn_if_unreachable(config.max_episode_steps)

    def _configure_outputs(self) -> None:
        config = self.config
        self.observation_configs = build_observation_configs(config)
        self.has_dict_observation = config.has_dict_observation
        self.observation_buffers = get_observation_buffers(config)
        self.observation_shapes = get_observation_shapes(config)
        self.info_buffers = config.info_buffers
        self._output_shapes = get_output_shapes(config, self.num_envs)
        if max(map(math.prod, self._output_shapes.values())) >= 2**31:
            raise ValueError(
                f"num_envs is too large: {self.num_envs:,} observations do not fit in one array"
            )
        self._stacked_arrays = [
            array for array in config.observation_arrays.values() if array.stack_depth > 1
        ]
        self._frame_histories: list[Any] = []  # parallel to `_stacked_arrays`
        self._restored_mask: NDArray[np.bool_] | None = None  # set only during `set_state`

    @abstractmethod
    def set_level_sampler(self, sampler: LevelSampler | None) -> None: ...

    @abstractmethod
    def write_into(self, arrays: Mapping[Buffer, Any]) -> None:
        """Write outputs to `arrays`, each of which must have passed `check_external_array`."""

    @abstractmethod
    def _is_writable_array(self, array: Any) -> bool:
        """Return whether kernels can write to `array`, regardless of its shape and dtype."""

    @abstractmethod
    def _get_dtype(self, buffer: Buffer) -> Any: ...

    @abstractmethod
    def _bind_kernels(self) -> None:
        """Compile and bind the kernels, if the store has changed since the last call."""

    @property
    def simulation_config(self) -> SimulationConfig:
        has_sticky_actions = self.config.repeat_action_probability > 0
        return SimulationConfig(
            self.physics,
            self.store.flags,
            self.store.has_randomized_physics,
            has_sticky_actions,
            tracks_milestones=self.config.has_milestones,
            terms=self.config.terms,
            tracks_level_index=self.config.has_level_index,
        )

    def warn_if_unreachable(self, max_episode_steps: int) -> None:
        """Warn if the time limit truncates every episode before `max_episode_steps`."""
        tick_count = self.level_cache.get_max_time_limit()
        step_count = math.ceil(tick_count / self.config.frameskip)
        if step_count < max_episode_steps:
            warnings.warn(
                f"max_episode_steps={max_episode_steps} is unreachable: the time limit of "
                f"{tick_count:,} ticks truncates an episode after {step_count:,} steps. "
                f"Pass time_limit={max_episode_steps * self.config.frameskip} to reach it",
                stacklevel=2,
            )

    def check_external_array(self, name: str, buffer: Buffer, array: Any) -> None:
        """Raise a ValueError that mentions `name` unless `array` can hold the output `buffer`."""
        shape, dtype = self._output_shapes[buffer], self._get_dtype(buffer)
        if not (self._is_writable_array(array) and array.shape == shape and array.dtype == dtype):
            raise ValueError(
                f"{name} must be {self._array_description} with dtype {dtype} and shape {shape}"
            )

    def set_term_params(self, params: Any, env_indices: Sequence[int] | None = None) -> None:
        indices = self._validate_env_indices(env_indices)
        rows = slice(self.num_envs) if env_indices is None else indices
        terms = self.config.terms
        for columns, values in convert_parameter_rows(terms, params, len(indices), to_float_array):
            self.state.term_parameters[rows, columns] = values

    def get_term_params(self) -> dict[str, NDArray[np.float32]]:
        table, terms = self.get_parameter_table()[: self.num_envs], self.config.terms
        return {
            name: table[:, terms.parameter_slices[name]].reshape(-1, *shape).copy()
            for name, shape in terms.parameter_shapes
        }

    def get_parameter_table(self) -> NDArray[np.float32]:
        """Return the terms' current parameters on the host, with shape `[env, column]`."""
        return self.state.term_parameters

    def _build_kernel_inputs(self) -> dict[Buffer, NDArray[Any]]:
        """Return an array for every kernel buffer that a step does not return."""
        config, num_envs = self.config, self.num_envs
        inputs = build_simulation_buffers(
            self.state,
            self.store,
            self.simulation_config,
            self.buttons_by_code,
            config.frameskip,
            config.repeat_action_probability,
        )
        inputs[REWARD_WEIGHTS] = np.array(dataclasses.astuple(config.reward), np.float32)
        for array in self._stacked_arrays:
            dtype = array.frame_buffer.spec.dtype
            inputs[array.frame_buffer] = np.zeros((num_envs, *array.frame_shape), dtype)
        if self._renderers:
            fields_shape = (num_envs, len(FrameField))
            sprites_shape = (num_envs, self.store.max_visible_count + 1, len(SpriteAttribute))
            inputs[FRAME_FIELDS] = np.zeros(fields_shape, np.int32)
            inputs[SPRITES] = np.zeros(sprites_shape, np.int32)
        return inputs

    def _validate_env_indices(self, env_indices: Sequence[int] | None) -> EnvIndices:
        if env_indices is None:
            return self.all_env_indices
        return arguments.validate_env_indices(env_indices, self.num_envs)
