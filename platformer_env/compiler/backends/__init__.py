"""Implementations of `backend.Backend`: LLVM SIMD code, CUDA source, and eager numpy."""
