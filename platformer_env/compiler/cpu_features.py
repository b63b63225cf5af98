"""The instruction sets of the CPU that Numba compiles for."""

from llvmlite.binding import get_host_cpu_name
from numba import config
from numba.core.codegen import get_host_cpu_features

_OVERRIDE = vars(config)["CPU_FEATURES"]
_FEATURES = (get_host_cpu_features() if _OVERRIDE is None else _OVERRIDE).split(",")

HOST_CPU_NAME: str = get_host_cpu_name()
HAS_AVX512 = "+avx512f" in _FEATURES
HAS_ONLY_AVX2 = "+avx2" in _FEATURES and not HAS_AVX512
