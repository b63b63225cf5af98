"""A parallel loop over an index range, in chunks that bound the latency of Ctrl-C."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from platformer_env.helpers.interrupts import defer_interrupts

RangeTask = Callable[[int, int], int]  # (start, end) of a half-open range -> a count


class ParallelExecutor:
    """A pool of `thread_count` threads, including the calling thread.

    Each task processes at most `chunk_size` items.
    """

    def __init__(self, thread_count: int, chunk_size: int) -> None:
        self.thread_count = thread_count
        self.chunk_size = chunk_size
        self._pool: ThreadPoolExecutor | None = None
        self._pool_process_id = 0

    def run(self, task: RangeTask, item_count: int) -> int:
        """Call `task` on disjoint ranges that cover `range(item_count)`, and sum its results."""
        total = 0
        stride = self.thread_count * self.chunk_size
        for start in range(0, item_count, stride):
            end = min(start + stride, item_count)
            if self.thread_count == 1:
                total += task(start, end)
            else:
                total += self._run_in_parallel(task, start, end)
        return total

    def _run_in_parallel(self, task: RangeTask, start: int, end: int) -> int:
        boundaries = [
            start + (end - start) * thread_index // self.thread_count
            for thread_index in range(self.thread_count + 1)
        ]
        with defer_interrupts():  # no worker may still be running when this call exits
            worker_results = self._get_pool().map(task, boundaries[1:-1], boundaries[2:])
            try:
                caller_total = task(start, boundaries[1])
            finally:
                worker_total = sum(worker_results)
        return caller_total + worker_total

    def _get_pool(self) -> ThreadPoolExecutor:
        if self._pool is None or self._pool_process_id != os.getpid():  # a fork copies no threads
            self._pool = ThreadPoolExecutor(self.thread_count - 1)
            self._pool_process_id = os.getpid()
        return self._pool
