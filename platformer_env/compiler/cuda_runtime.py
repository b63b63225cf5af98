"""The interface to a CUDA device. PyTorch allocates memory; CuPy compiles and launches kernels."""

import functools
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor

from platformer_env.compiler.backends.cuda_source import ENTRY_POINT, THREADS_PER_BLOCK
from platformer_env.compiler.kernel import Kernel, generate_source
from platformer_env.compiler.memory import Buffer
from platformer_env.helpers.errors import import_optional

LaunchFunction = Callable[[int, tuple[Any, ...]], None]  # takes a block count and the arguments

NVRTC_OPTIONS = "--fmad=false", "--std=c++17"  # FMA would round differently from the CPU kernel
_get_cached_source = functools.cache(generate_source)


class _StreamHandle:
    """A `cudaStream_t` in the CUDA stream protocol, which older PyTorch streams lack."""

    def __init__(self, handle: int) -> None:
        self._handle = handle

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self._handle


class CudaDevice:
    """One GPU, given as "cuda", "cuda:N" or a `torch.device`.

    Raises:
        ValueError: If `name` is not a CUDA device, or that device is unavailable.
    """

    def __init__(self, name: Any) -> None:
        device = None
        with suppress(RuntimeError, TypeError):
            device = torch.device(name)
        if device is None or device.type != "cuda":
            raise ValueError(f"device must be 'cpu', 'cuda' or like 'cuda:1', not {name!r}")
        self._cupy = import_optional("cupy", "gpu")
        if not torch.cuda.is_available():
            reason = "finds no GPU or driver" if torch.version.cuda else "was built without CUDA"
            raise ValueError(f"device {device} needs an NVIDIA GPU, and this PyTorch {reason}")
        index = torch.cuda.current_device() if device.index is None else device.index
        if index >= (device_count := torch.cuda.device_count()):
            raise ValueError(f"there is no device {device}: the last is cuda:{device_count - 1}")
        self.device = torch.device("cuda", index)

    def compile_source(self, text: str) -> LaunchFunction:
        """Compile `text`, and return an asynchronous launcher on PyTorch's current stream."""
        cuda = self._cupy.cuda
        kernel = self._cupy.RawKernel(text, ENTRY_POINT, options=NVRTC_OPTIONS)
        with cuda.Device(self.device.index):
            kernel.compile()

        @functools.lru_cache(64)
        def wrap_stream(handle: int) -> Any:
            return cuda.Stream.from_external(_StreamHandle(handle))

        def launch_kernel(block_count: int, arguments: tuple[Any, ...]) -> None:
            stream = torch.cuda.current_stream(self.device).cuda_stream
            with cuda.Device(self.device.index), wrap_stream(stream):
                kernel((block_count,), (THREADS_PER_BLOCK,), arguments)

        return launch_kernel

    def allocate_pinned_buffer(self, word_count: int) -> Tensor:
        """Return `word_count` int32 zeros in pinned host memory.

        Kernels can write this memory, and the host can read it without synchronizing.
        """
        return torch.zeros(word_count, dtype=torch.int32, device="cpu", pin_memory=True)

    @property
    def is_capturing(self) -> bool:
        """Whether a CUDA graph is being captured.

        Raises:
            RuntimeError: If the capture is on another device, so it would omit this env's kernels.
        """
        if not torch.cuda.is_current_stream_capturing():
            return False
        if (index := torch.cuda.current_device()) != self.device.index:
            raise RuntimeError(
                f"a CUDA graph is being captured on cuda:{index}, but this env is on {self.device}"
                "; pass stream=torch.cuda.Stream(envs.device) to torch.cuda.graph"
            )
        return True

    def synchronize(self) -> None:
        torch.cuda.synchronize(self.device)

    def iterate_graph_replays[Result](self, function: Callable[[], Result]) -> Iterator[Result]:
        """Yield the results of `function`: first from a direct call, then from graph replays.

        `function` must update tensors in place, and must not read Python values that change.
        """
        with torch.cuda.device(self.device):
            side_stream = torch.cuda.Stream()  # PyTorch requires a warm-up on a side stream
            side_stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side_stream):
                result = function()
            self.synchronize()
        yield result
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.device(self.device), torch.cuda.graph(graph, stream=side_stream):
            result = function()
        while True:
            graph.replay()
            yield result


class BoundCudaKernel:
    """A CUDA kernel that is bound to `static_tensors`. Each call passes the remaining tensors.

    A tensor must be contiguous, and is reinterpreted as its buffer's dtype.
    """

    def __init__(
        self,
        device: CudaDevice,
        kernel: Kernel,
        thread_count: int,
        static_tensors: Mapping[Buffer, Tensor],
    ) -> None:
        source = _get_cached_source(kernel)
        self._launch = device.compile_source(source.text)
        self._block_count = -(-thread_count // THREADS_PER_BLOCK)
        self._parameters = {
            spec: (2 * index, np.dtype(spec.dtype).itemsize)
            for index, spec in enumerate(source.buffer_specs)
        }
        self._static_tensors = static_tensors  # keeps their memory allocated
        self._arguments: list[Any] = [None, None] * len(source.buffer_specs)
        self._arguments.append(np.int32(thread_count))
        self._set_arguments(self._arguments, static_tensors)

    def __call__(self, tensors: Mapping[Buffer, Tensor]) -> None:
        arguments = self._arguments.copy()
        self._set_arguments(arguments, tensors)
        self._launch(self._block_count, tuple(arguments))

    def _set_arguments(self, arguments: list[Any], tensors: Mapping[Buffer, Tensor]) -> None:
        for buffer, tensor in tensors.items():
            if parameter := self._parameters.get(buffer.spec):
                index, item_bytes = parameter
                arguments[index] = np.uint64(tensor.data_ptr())
                arguments[index + 1] = np.int32(tensor.nbytes // item_bytes)


@contextmanager
def translate_out_of_memory(advice: str) -> Iterator[None]:
    """Convert PyTorch's out-of-memory error to a `MemoryError` that includes `advice`."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise MemoryError(f"the GPU has too little free memory; {advice}") from error
