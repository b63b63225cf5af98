"""Binding of the GPU render kernel to a renderer's atlas and to the step kernel's scene."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from torch import Tensor

from platformer_env.batch.gpu_tensors import copy_to_device
from platformer_env.compiler.cuda_runtime import BoundCudaKernel, CudaDevice
from platformer_env.compiler.kernel import Kernel
from platformer_env.compiler.memory import Buffer
from platformer_env.render import PixelRenderer, gpu_kernel
from platformer_env.simulation.buffers import FRAME_FIELDS, LEVEL_DATA, SPRITES


def bind_render_kernel(
    gpu: CudaDevice, renderer: PixelRenderer, step_tensors: Mapping[Buffer, Tensor]
) -> BoundCudaKernel:
    """Return a kernel that draws every env. Each call must supply `gpu_kernel.FRAMES`."""
    atlas_buffers = (gpu_kernel.CELL_PIXELS, gpu_kernel.SPRITE_TABLE, gpu_kernel.SPRITE_PIXELS)
    atlas_arrays: Sequence[Any] = renderer.atlas_buffers
    tensors = {  # padded, because the kernel reads four bytes at a time
        buffer: copy_to_device(np.pad(np.ravel(array), (0, 4)), gpu.device)
        for buffer, array in zip(atlas_buffers, atlas_arrays, strict=True)
    }
    tensors[gpu_kernel.TILE_INDICES] = step_tensors[LEVEL_DATA]
    tensors[gpu_kernel.FRAME_FIELDS] = step_tensors[FRAME_FIELDS]
    tensors[gpu_kernel.SPRITES] = step_tensors[SPRITES]
    num_envs, sprite_capacity, _ = step_tensors[SPRITES].shape
    config = gpu_kernel.GpuRenderConfig(renderer.render_config, sprite_capacity)
    kernel = Kernel(gpu_kernel.draw_pixels, config, lane_count=1, field_count=0)
    return BoundCudaKernel(gpu, kernel, num_envs * config.threads_per_frame, tensors)
