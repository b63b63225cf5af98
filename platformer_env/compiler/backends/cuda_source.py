"""Wraps the statements that the CUDA backend emits in a kernel's prologue and epilogue."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from platformer_env.compiler.backend import BufferSpec

WARP_SIZE = 32
THREADS_PER_BLOCK = 64
ENTRY_POINT = "run"
C_TYPES = {
    "bool": "bool",
    "uint8": "unsigned char",
    "int32": "int",
    "float32": "float",
    "float64": "double",
}


class CudaSource(NamedTuple):
    """A kernel whose parameters are an address and a length per buffer, and then `num_envs`."""

    text: str
    buffer_specs: tuple[BufferSpec, ...]


class KernelParts(NamedTuple):
    statements: Sequence[str]
    field_storage: Mapping[str, str]  # the global memory element of each field's local variable
    is_written: Mapping[BufferSpec, bool]  # has an entry for each buffer that the kernel uses
    staged_row_lengths: Mapping[BufferSpec, int]  # for the buffers staged in shared memory


def assemble_source(parts: KernelParts) -> CudaSource:
    specs = tuple(sorted(parts.is_written))
    parameters = "".join(_format_parameters(spec, parts.is_written[spec]) for spec in specs)
    staging = [_format_staging(*item) for item in parts.staged_row_lengths.items()]
    fields = parts.field_storage.items()
    lines = [
        f'extern "C" __global__ void __launch_bounds__({THREADS_PER_BLOCK})',
        f"{ENTRY_POINT}({parameters}int num_envs) {{",
        f"const int thread = threadIdx.x, env = blockIdx.x * {THREADS_PER_BLOCK} + thread;",
        "bool filled = false;",
        *(prologue for prologue, _ in staging),
        "if (env < num_envs) {",
        *(f"int {name} = {storage}; bool changed_{name} = false;" for name, storage in fields),
        *parts.statements,
        *(f"if (changed_{name}) {storage} = {name};" for name, storage in fields),
        "}",
    ]
    if staging:
        lines += ["const unsigned filled_lanes = __ballot_sync(~0u, filled);", "__syncwarp();"]
        lines += [epilogue for _, epilogue in staging]
    return CudaSource("\n".join([*lines, "}"]), specs)


def _format_parameters(spec: BufferSpec, is_written: bool) -> str:
    pointer_type = f"{'' if is_written else 'const '}{C_TYPES[spec.dtype]}* __restrict__"
    return f"{pointer_type} array{spec.buffer_index}, int length{spec.buffer_index}, "


def _format_staging(spec: BufferSpec, row_length: int) -> tuple[str, str]:
    """Return the code that declares a buffer's shared memory, and the code that flushes it."""
    suffix = spec.buffer_index
    row_bytes = row_length * np.dtype(spec.dtype).itemsize
    unit, count = ("unsigned char", row_bytes) if row_bytes % 4 else ("int", row_bytes // 4)
    pitch = count | 1  # odd, to avoid bank conflicts
    prologue = f"""
        __shared__ {unit} shared{suffix}[{THREADS_PER_BLOCK * pitch}];
        auto row{suffix} = ({C_TYPES[spec.dtype]}*)(shared{suffix} + thread * {pitch});"""
    epilogue = f"""
        auto to{suffix} = ({unit}*)array{suffix} + (long long)(env & -{WARP_SIZE}) * {count};
        auto from{suffix} = shared{suffix} + (thread & -{WARP_SIZE}) * {pitch};
        #pragma unroll 8
        for (unsigned step = 0; step < {count}; step++) {{
            const unsigned i = step * {WARP_SIZE} + (thread & {WARP_SIZE - 1}), lane = i / {count};
            if (filled_lanes >> lane & 1) to{suffix}[i] = from{suffix}[i + lane * {pitch - count}];
        }}"""
    return prologue, epilogue
