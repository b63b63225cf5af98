"""A GPU env benchmark whose timing includes device synchronization."""

from typing import Any

import torch

from platformer_env.bench.timing import Benchmark, run_action_sequence

_STEPS_PER_SYNCHRONIZATION = 64


def make_gpu_benchmark(envs: Any, use_cuda_graph: bool) -> Benchmark:
    """Return a benchmark that steps `envs` with random actions that are already on the device."""
    gpu = envs.gpu
    shape = (_STEPS_PER_SYNCHRONIZATION, envs.num_envs)
    action_sequence = list(torch.randint(envs.single_action_space.n, shape, device=gpu.device))
    graph_replays = gpu.iterate_graph_replays(lambda: run_action_sequence(envs, action_sequence))

    def run_workload() -> None:
        if use_cuda_graph:
            next(graph_replays)
        else:
            run_action_sequence(envs, action_sequence)
        gpu.synchronize()

    run_workload()  # so that graph capture, in the second call, occurs in the untimed warm-up
    return Benchmark(run_workload, _STEPS_PER_SYNCHRONIZATION * envs.num_envs)
