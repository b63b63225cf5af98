"""A bucket priority queue of nodes whose integer keys differ by less than `BUCKET_COUNT`.

Each bucket is a circular doubly linked list, so decreasing a node's key takes constant time.
"""

import numpy as np
from numpy.typing import NDArray

from platformer_env.compiler.jit import jit_inline

BUCKET_COUNT = 128
_PREVIOUS, _NEXT = 0, 1


def allocate_queue(node_count: int) -> NDArray[np.int32]:
    """Return `node_count` node rows and one row per bucket head, for `clear_queue` to fill."""
    return np.empty((node_count + BUCKET_COUNT, 2), np.int32)


@jit_inline
def clear_queue(queue: NDArray[np.int32]) -> None:
    for node in range(len(queue)):
        queue[node, _PREVIOUS] = queue[node, _NEXT] = node


@jit_inline
def push_node(queue: NDArray[np.int32], node: int, key: int) -> None:
    """Insert `node` with priority `key`, removing any earlier entry for it."""
    _unlink_node(queue, node)
    head = len(queue) - BUCKET_COUNT + key % BUCKET_COUNT
    queue[node, _PREVIOUS], queue[node, _NEXT] = head, queue[head, _NEXT]
    queue[queue[head, _NEXT], _PREVIOUS] = node
    queue[head, _NEXT] = node


@jit_inline
def pop_node(queue: NDArray[np.int32], key: int) -> int:
    """Remove and return a node with priority `key`, or return -1 if the bucket is empty."""
    head = len(queue) - BUCKET_COUNT + key % BUCKET_COUNT
    node = int(queue[head, _NEXT])
    _unlink_node(queue, node)
    return -1 if node == head else node


@jit_inline
def _unlink_node(queue: NDArray[np.int32], node: int) -> None:
    previous_node, next_node = queue[node, _PREVIOUS], queue[node, _NEXT]
    queue[previous_node, _NEXT], queue[next_node, _PREVIOUS] = next_node, previous_node
    queue[node, _PREVIOUS] = queue[node, _NEXT] = node
