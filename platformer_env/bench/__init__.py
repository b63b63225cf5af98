"""Throughput benchmarks against installed baseline envs. See docs/performance.md for the method."""
