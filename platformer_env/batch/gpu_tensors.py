"""Conversions between NumPy arrays and the tensors of a GPU batch."""

import functools
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from platformer_env.compiler.memory import Buffer


@functools.cache
def get_torch_dtype(buffer: Buffer) -> torch.dtype:
    return getattr(torch, buffer.spec.dtype)


def is_device_tensor(value: Any, device: torch.device, shape: tuple[int, ...]) -> bool:
    return isinstance(value, Tensor) and value.device == device and value.shape == shape


def copy_to_device(array: NDArray[Any], device: torch.device) -> Tensor:
    return torch.from_numpy(np.require(array, requirements=["C", "W"])).to(device, copy=True)


def to_host(value: Any) -> Any:
    """Return `value` as a NumPy array if it is a tensor, and otherwise unchanged."""
    return value.numpy(force=True) if isinstance(value, Tensor) else value
