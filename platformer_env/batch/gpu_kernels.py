"""The step and reset kernels of a GPU batch. They record usage errors for the host to raise."""

from enum import IntEnum
from typing import NamedTuple

from platformer_env.compiler.language import get_env_index, when, where
from platformer_env.simulation import step_kernel
from platformer_env.simulation.buffers import Command, declare_buffer
from platformer_env.simulation.state import Cause, EnvState

# ACTIONS and INVALID_ACTIONS store one int64 per env, accessed as its low and high int32 words.
ACTIONS = declare_buffer("int32")
INVALID_ACTIONS = declare_buffer("int32")
RESET_MASK = declare_buffer("bool")
ERROR_FLAGS = declare_buffer("int32")  # [DeviceError]: 0, or 1 + the index of an affected env


class DeviceError(IntEnum):
    INVALID_ACTION = 0
    RESET_NEEDED = 1


class GpuKernelConfig(NamedTuple):
    kernel_config: step_kernel.KernelConfig
    action_count: int
    requires_manual_reset: bool


def step_envs(config: GpuKernelConfig) -> None:
    """Step every env, substituting action 0 for an invalid action."""
    low_word, high_word = ACTIONS.read(2 * get_env_index(), 2)
    is_invalid = (high_word != 0) | (low_word < 0) | (low_word >= config.action_count)
    with when(is_invalid):
        INVALID_ACTIONS.write(2 * get_env_index(), [low_word, high_word])
        _record_error(DeviceError.INVALID_ACTION)
    if config.requires_manual_reset:
        with when(EnvState(config.kernel_config.simulation_config).cause != Cause.NONE):
            _record_error(DeviceError.RESET_NEEDED)
    step_kernel.execute_command(config.kernel_config, where(is_invalid, 0, low_word))


def reset_envs(config: GpuKernelConfig) -> None:
    """Reset the envs in RESET_MASK, and write the observations of all envs."""
    command = where(RESET_MASK.per_env, Command.RESET, Command.REFRESH)
    step_kernel.execute_command(config.kernel_config, command)


def _record_error(error: DeviceError) -> None:
    ERROR_FLAGS[error] = get_env_index() + 1
