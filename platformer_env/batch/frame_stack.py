"""Frame stacks: the latest frames of each env's episode, ordered from oldest to newest.

On the CPU, an env's history is a ring buffer, so a step writes one frame and moves none.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from platformer_env.batch.output_arrays import ObservationArray
from platformer_env.compiler import blit
from platformer_env.compiler.blit import CHUNK_BYTES, INTERLEAVE_PIXEL_COUNT, ByteArray
from platformer_env.compiler.jit import jit, jit_inline

STACK_KEEP, STACK_PUSH, STACK_FILL = range(3)  # the operations on a stack
_HEAD_OFFSET = 0  # the offset in a history of the byte that stores the oldest frame's index
_FRAMES_OFFSET = 64
_PIXEL_BYTES = 3


def compute_fill_mask(ticks: Any, restored_mask: Any) -> Any:
    """Return a mask of the envs whose stack is filled with copies of the current frame.

    These are the envs whose `ticks` entry is 0, and those in `restored_mask`, because a snapshot
    stores no frames. The arguments are both arrays or both tensors; `restored_mask` may be None.
    """
    is_episode_start = ticks == 0
    return is_episode_start if restored_mask is None else is_episode_start | restored_mask


def allocate_frame_history(num_envs: int, array: ObservationArray) -> ByteArray:
    frame_bytes = math.prod(array.frame_shape) * np.dtype(array.frame_buffer.spec.dtype).itemsize
    return np.zeros((num_envs, _FRAMES_OFFSET + array.stack_depth * frame_bytes), np.uint8)


def update_frame_stacks(
    histories: ByteArray, frames: NDArray[Any], operations: NDArray[Any], out: NDArray[Any]
) -> None:
    """Apply `operations[i]` with `frames[i]` to `histories[i]`, and write the stacks to `out`.

    Each operation is STACK_KEEP, STACK_PUSH or STACK_FILL.
    """
    frame_data, stack_data = (
        array.reshape(len(array), -1).view(np.uint8) for array in (frames, out)
    )
    frame_offsets = tuple(range(_FRAMES_OFFSET, histories.shape[1], frame_data.shape[1]))
    segment_bytes = frames.shape[-1] * frames.itemsize
    _update_ring_buffers(
        histories, frame_data, stack_data, operations.astype(np.int8), frame_offsets, segment_bytes
    )


@jit
def _update_ring_buffers(
    histories: ByteArray,
    frames: ByteArray,
    out: ByteArray,
    operations: NDArray[np.int8],
    frame_offsets: Any,  # a tuple, so that its length is a compile-time constant
    segment_bytes: int,
) -> None:
    frame_bytes = frames.shape[1]
    for env_index in range(len(histories)):
        history = histories[env_index]
        if operations[env_index] == STACK_PUSH:
            oldest_offset = frame_offsets[history[_HEAD_OFFSET]]
            blit.copy_bytes(history, oldest_offset, frames[env_index], 0, frame_bytes)
            history[_HEAD_OFFSET] = (history[_HEAD_OFFSET] + 1) % len(frame_offsets)
        elif operations[env_index] == STACK_FILL:
            for frame_offset in frame_offsets:
                blit.copy_bytes(history, frame_offset, frames[env_index], 0, frame_bytes)
        ordered_offsets = frame_offsets
        for _ in range(history[_HEAD_OFFSET]):
            ordered_offsets = ordered_offsets[1:] + ordered_offsets[:1]
        _interleave_frames(out[env_index], history, ordered_offsets, frame_bytes, segment_bytes)


@jit_inline
def _interleave_frames(
    out: ByteArray, history: ByteArray, frame_offsets: Any, frame_bytes: int, segment_bytes: int
) -> None:
    """Write to `out` the frames at `frame_offsets` in `history`, concatenated on their last axis.

    That axis is `segment_bytes` long in each frame.
    """
    vector_bytes = INTERLEAVE_PIXEL_COUNT * _PIXEL_BYTES
    vectorized_bytes = 0
    if segment_bytes == _PIXEL_BYTES:
        vector_count = max(frame_bytes - INTERLEAVE_PIXEL_COUNT, 0) // vector_bytes
        vectorized_bytes = vector_count * vector_bytes
    for offset in range(0, vectorized_bytes, vector_bytes):
        blit.interleave_pixels(out, offset * len(frame_offsets), history, frame_offsets, offset)
    out_offset = vectorized_bytes * len(frame_offsets)
    for offset in range(vectorized_bytes, frame_bytes, segment_bytes):
        for frame_offset in frame_offsets:
            if segment_bytes == CHUNK_BYTES:  # a copy of constant length is inlined
                blit.copy_bytes(out, out_offset, history, frame_offset + offset, CHUNK_BYTES)
            elif segment_bytes == 1:
                out[out_offset] = history[frame_offset + offset]
            else:
                blit.copy_bytes(out, out_offset, history, frame_offset + offset, segment_bytes)
            out_offset += segment_bytes
