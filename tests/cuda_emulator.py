"""A CUDA device emulator, which compiles kernels for the CPU and replays graphs call by call."""

import ctypes
import functools
import hashlib
import os
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from platformer_env.compiler.backends.cuda_source import ENTRY_POINT, THREADS_PER_BLOCK, WARP_SIZE

# A ballot is the only barrier, so a thread that reaches one runs the rest of its warp recursively.
CUDA_PRELUDE = f"""
#define __global__
#define __launch_bounds__(threads)
#define __shared__ static
#define __syncwarp()
static struct {{ int x; }} threadIdx, blockIdx;
static unsigned started_count, votes;
static void (*kernel)();
static unsigned umin(unsigned a, unsigned b) {{ return a < b ? a : b; }}
static unsigned __umulhi(unsigned a, unsigned b) {{ return (unsigned long)a * b >> 32; }}
static float __int_as_float(int bits) {{ return __builtin_bit_cast(float, bits); }}
static int __float_as_int(float value) {{ return __builtin_bit_cast(int, value); }}
#define sqrtf __builtin_sqrtf
#define floorf __builtin_floorf
static unsigned __funnelshift_r(unsigned low, unsigned high, unsigned bits) {{
    return ((unsigned long)high << 32 | low) >> (bits & 31);
}}
static void finish_warp() {{
    for (int first_thread = threadIdx.x & -{WARP_SIZE}; started_count < {WARP_SIZE}; kernel())
        threadIdx.x = first_thread + started_count++;
}}
static unsigned __ballot_sync(unsigned, bool predicate) {{
    votes = (threadIdx.x % {WARP_SIZE} ? votes : 0) | predicate << threadIdx.x % {WARP_SIZE};
    finish_warp();
    return votes;
}}
"""
LAUNCHER_TEMPLATE = """
static unsigned long* kernel_arguments;
extern "C" void launch_kernel(int block_count, unsigned long* arguments) {{
    kernel_arguments = arguments, kernel = [] {{ {entry_point}({arguments}); }};
    for (blockIdx.x = 0; blockIdx.x < block_count; blockIdx.x++)
        for (int warp_start = 0; warp_start < {thread_count}; warp_start += {warp_size})
            threadIdx.x = warp_start, started_count = 0, finish_warp();
}}
"""
COMPILER_FLAGS = (
    "-std=c++17 -shared -fPIC -ffp-contract=off -fno-strict-aliasing -w -fno-gnu-unique"
)
# A GPU faults on a misaligned access, so the emulator traps too.
SANITIZER_FLAGS = "-fsanitize=alignment,bounds,shift-exponent -fsanitize-undefined-trap-on-error"
SYNCHRONIZING_OPS = ("_local_scalar_dense", "nonzero", "masked_select", "lift_fresh", "is_nonzero")


def build_launcher_source(cuda_source):
    parameters = re.search(rf"{ENTRY_POINT}\((.*)\) {{", cuda_source)[1].split(", ")
    c_types = (re.sub(r"(__restrict__ )?\w+$", "", parameter) for parameter in parameters)
    arguments = (f"({c_type})kernel_arguments[{index}]" for index, c_type in enumerate(c_types))
    return LAUNCHER_TEMPLATE.format(
        entry_point=ENTRY_POINT,
        arguments=", ".join(arguments),
        thread_count=THREADS_PER_BLOCK,
        warp_size=WARP_SIZE,
    )


@functools.cache
def compile_for_cpu(cuda_source):
    source = CUDA_PRELUDE + cuda_source + build_launcher_source(cuda_source)
    optimization_flag = os.environ.get("CUDA_EMULATOR_OPTIMIZATION", "-O0")
    flags = [*COMPILER_FLAGS.split(), *SANITIZER_FLAGS.split(), optimization_flag]
    with tempfile.TemporaryDirectory() as directory:
        library_path = Path(directory, hashlib.sha256(cuda_source.encode()).hexdigest() + ".so")
        command = ["g++", *flags, "-o", library_path, "-xc++", "-"]
        subprocess.run(command, input=source, text=True, check=True)
        return ctypes.CDLL(library_path).launch_kernel


class GraphRecorder(TorchDispatchMode):
    """A dispatch mode that records PyTorch operations, and rejects those that synchronize."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        op_name = function.__name__.split(".")[0]
        assert op_name not in SYNCHRONIZING_OPS, f"{function} cannot be captured"
        result = function(*args, **(kwargs or {}))
        is_view = function.is_view or torch.Tag.inplace_view in function.tags
        if function.namespace == "aten" and not is_view:
            operands = (args, kwargs or {}, result)
            detached = tree_map_only(torch.Tensor, torch.Tensor.detach, operands)
            self.calls.append(functools.partial(replay_operation, function, *detached))
        return result


def replay_operation(function, args, kwargs, recorded_result):
    """Call `function` again, and copy its outputs into the tensors of `recorded_result`."""
    result = function(*args, **kwargs)
    for destination, source in zip(tree_leaves(recorded_result), tree_leaves(result), strict=True):
        if destination is not None and not function._schema.is_mutable:
            destination.data.copy_(source)


class EmulatedCudaDevice:
    """A replacement for `CudaDevice`, whose tensors are on the CPU."""

    device = torch.device("cpu")
    active_recorder = None

    def __init__(self, name):
        assert str(name) in ("cuda", "cpu")
        self._library = ctypes  # a module makes this unpicklable, like `CudaDevice`

    def compile_source(self, text):
        compiled_kernel = compile_for_cpu(text)

        def launch_kernel(block_count, arguments):
            assert {type(argument) for argument in arguments} == {np.uint64, np.int32}
            words = (ctypes.c_uint64 * len(arguments))(*map(int, arguments))
            if self.is_capturing:
                self.active_recorder.calls.append(lambda: compiled_kernel(block_count, words))
            compiled_kernel(block_count, words)

        return launch_kernel

    def allocate_pinned_buffer(self, word_count):
        return torch.zeros(word_count, dtype=torch.int32, device="cpu")

    @property
    def is_capturing(self):
        return EmulatedCudaDevice.active_recorder is not None

    def synchronize(self):
        assert not self.is_capturing

    def iterate_graph_replays(self, function):
        yield function()
        with GraphRecorder() as recorder:
            EmulatedCudaDevice.active_recorder = recorder
            try:
                result = function()  # unlike a real capture, this also serves as the first replay
            finally:
                EmulatedCudaDevice.active_recorder = None
        while True:
            yield result
            with torch.no_grad():
                for call in recorder.calls:
                    call()
