"""The tracing compiler. All use of Numba's and llvmlite's internals is confined to this package."""
