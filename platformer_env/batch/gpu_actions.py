"""Encoding of a GPU batch's actions, and deferred reporting of the errors that kernels detect."""

from typing import Any

import torch
from gymnasium.error import ResetNeeded
from torch import Tensor

from platformer_env.batch.commands import BUTTON_VALUES, encode_actions, make_invalid_action_error
from platformer_env.batch.gpu_kernels import ERROR_FLAGS, INVALID_ACTIONS, DeviceError
from platformer_env.batch.gpu_tensors import copy_to_device, is_device_tensor, to_host
from platformer_env.compiler.cuda_runtime import CudaDevice
from platformer_env.world.actions import ActionMap, Button


class GpuActionValidator:
    """A validator that checks host actions immediately, and device actions after the kernel runs.

    Attributes:
        error_tensors: The buffers in which the step kernel records errors.
    """

    def __init__(self, gpu: CudaDevice, num_envs: int, action_map: ActionMap) -> None:
        self._gpu = gpu
        self._num_envs = num_envs
        self._is_multi_binary = action_map.is_multi_binary
        self._action_count = len(action_map.buttons_by_code)
        self._button_values = copy_to_device(BUTTON_VALUES, gpu.device)
        self._invalid_actions = torch.zeros(num_envs, dtype=torch.int64, device=gpu.device)
        pinned_flags = gpu.allocate_pinned_buffer(len(DeviceError))
        self._error_flags = pinned_flags.numpy()
        self.error_tensors = {INVALID_ACTIONS: self._invalid_actions, ERROR_FLAGS: pinned_flags}

    def encode_actions(self, actions: Any) -> Tensor:
        """Return one int64 code per env on the device. Device tensors cause no synchronization."""
        device, num_envs = self._gpu.device, self._num_envs
        if self._is_multi_binary:
            if is_device_tensor(actions, device, (num_envs, len(Button))):
                is_valid = ((actions == 0) | (actions == 1)).all(dim=1)
                return torch.where(is_valid, ((actions == 1) * self._button_values).sum(dim=1), -1)
        elif is_device_tensor(actions, device, (num_envs,)) and _is_integer_dtype(actions.dtype):
            return actions.long().contiguous()
        codes = encode_actions(to_host(actions), (num_envs,), self._is_multi_binary)
        if codes.min() < 0 or codes.max() >= self._action_count:
            raise make_invalid_action_error(codes, self._action_count)
        return copy_to_device(codes, device)

    def raise_deferred_errors(self) -> None:
        """Raise and clear an error that an earlier step recorded, except during graph capture."""
        if not self._error_flags.any() or self._gpu.is_capturing:
            return
        self._gpu.synchronize()
        env_indices = (self._error_flags - 1).tolist()  # -1 where there is no error
        invalid_actions = self._invalid_actions.cpu().numpy().copy()
        self._error_flags[:] = 0
        self._invalid_actions.zero_()
        env_index = env_indices[DeviceError.INVALID_ACTION]
        if env_index < 0:
            raise ResetNeeded(
                f"an earlier step included env {env_indices[DeviceError.RESET_NEEDED]}, which had "
                "ended; reset such envs with options={'reset_mask': ...}"
            )
        if self._is_multi_binary:
            cause = f"a button for env {env_index} is neither 0 nor 1"
        else:
            cause = str(make_invalid_action_error(invalid_actions, self._action_count))
        raise ValueError(f"in an earlier step, {cause}; that env took action 0")


def _is_integer_dtype(dtype: torch.dtype) -> bool:
    return not (dtype.is_floating_point or dtype.is_complex or dtype == torch.bool)
