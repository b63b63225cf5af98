"""Weighted A* that expands several nodes per kernel launch, with one env per (node, action)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from platformer_env.compiler.jit import jit, jit_inline
from platformer_env.compiler.kernel import launch_kernel
from platformer_env.simulation.batch_state import MIN_LANE_COUNT
from platformer_env.simulation.buffers import Command
from platformer_env.simulation.state import Cause

Int32Array = NDArray[np.int32]

# The negative results of `run_astar`.
EXHAUSTED, OUT_OF_BUDGET, PAUSED = -1, -2, -3
# A node stores these fields, then the other mutable state fields, then entity and term words.
LEADING_NODE_FIELDS = ("tick", "cause", "distance")
_TICK, _CAUSE, _DISTANCE = range(len(LEADING_NODE_FIELDS))
_NODE_COUNT, _FRONTIER_SIZE = range(2)
_CAUSE_WON = int(Cause.WON)
_SKIP_COMMAND = int(Command.SKIP)
_MAX_PRIORITY = 2**30


class SearchBuffers(NamedTuple):
    """The simulator's kernel and buffers, with the mapping from node columns to env state."""

    kernel_handle: int
    blocks: Int32Array  # [block, field, lane]
    commands: Int32Array  # [env]
    entity_state: Int32Array  # [env, word]
    term_state: Int32Array  # [env, word]
    field_indices: Int32Array  # the index in `blocks` of each node field
    entity_word_indices: Int32Array  # the columns of `entity_state` that a node stores
    action_count: int


class SearchTree(NamedTuple):
    """The preallocated nodes, visited set and priority queue of one search."""

    nodes: Int32Array  # [node, column]; node 0 is the root
    parents: Int32Array  # parent_index * action_count + action
    visited_table: Int32Array  # an open-addressing table of node_index + 1, of power-of-two size
    key_components: Int32Array  # rows of (column, shift, mask); nodes with equal keys are merged
    frontier: NDArray[np.int64]  # a binary min-heap of priority << 32 | node_index
    sizes: NDArray[np.int64]  # the used lengths of `nodes` and `frontier`


@jit
def run_astar(
    buffers: SearchBuffers,
    tree: SearchTree,
    ticks_per_distance: float,
    step_count: int,
    pause_step_count: int,
    budget: int,
) -> tuple[int, int]:
    """Expand nodes until `step_count` reaches `pause_step_count` or `budget`.

    Returns:
        The index of a winning node, or `EXHAUSTED`, `OUT_OF_BUDGET` or `PAUSED`, and the updated
        `step_count`. After `PAUSED`, another call with the same `tree` resumes the search.
    """
    num_envs = len(buffers.commands)
    sizes = tree.sizes
    parents_by_env = np.empty(num_envs, np.int64)
    _try_mark_visited(tree, 0)
    while sizes[_FRONTIER_SIZE]:
        if step_count >= budget or sizes[_NODE_COUNT] + num_envs > len(tree.nodes):
            return OUT_OF_BUDGET, step_count
        if step_count >= pause_step_count:
            return PAUSED, step_count
        active_count = _expand_nodes(buffers, tree, parents_by_env)
        step_count += active_count
        for env_index in range(active_count):
            child_index = sizes[_NODE_COUNT]
            child = tree.nodes[child_index]
            _save_node(buffers, env_index, child)
            tree.parents[child_index] = parents_by_env[env_index]
            if child[_CAUSE] == _CAUSE_WON:
                return child_index, step_count
            if child[_CAUSE] == 0 and _try_mark_visited(tree, child_index):
                priority = int(child[_TICK]) + int(ticks_per_distance * child[_DISTANCE])
                _push_entry(tree, min(max(priority, 0), _MAX_PRIORITY) << 32 | child_index)
                sizes[_NODE_COUNT] += 1
    return EXHAUSTED, step_count


@jit_inline
def _expand_nodes(
    buffers: SearchBuffers, tree: SearchTree, parents_by_env: NDArray[np.int64]
) -> int:
    """Simulate every action from the minimum-cost frontier nodes; return the active env count."""
    num_envs = len(buffers.commands)
    active_count = 0
    while tree.sizes[_FRONTIER_SIZE] and active_count + buffers.action_count <= num_envs:
        node_index = _pop_entry(tree) & 0xFFFFFFFF
        for action in range(buffers.action_count):
            _load_node(buffers, active_count, tree.nodes[node_index])
            buffers.commands[active_count] = action
            parents_by_env[active_count] = node_index * buffers.action_count + action
            active_count += 1
    for env_index in range(active_count, num_envs):
        buffers.commands[env_index] = _SKIP_COMMAND
    launch_kernel(buffers.kernel_handle, 0, (active_count + MIN_LANE_COUNT - 1) // MIN_LANE_COUNT)
    return active_count


@jit_inline
def _push_entry(tree: SearchTree, entry: int) -> None:
    heap = tree.frontier
    index = tree.sizes[_FRONTIER_SIZE]
    tree.sizes[_FRONTIER_SIZE] += 1
    while index and heap[index - 1 >> 1] > entry:
        heap[index] = heap[index - 1 >> 1]
        index = index - 1 >> 1
    heap[index] = entry


@jit_inline
def _pop_entry(tree: SearchTree) -> int:
    tree.sizes[_FRONTIER_SIZE] -= 1
    heap = tree.frontier
    size = tree.sizes[_FRONTIER_SIZE]
    min_entry, last_entry = heap[0], heap[size]
    index = 0
    while 2 * index + 1 < size:
        child_index = 2 * index + 1 + int(heap[2 * index + 2] < heap[2 * index + 1])
        if heap[child_index] >= last_entry:
            break
        heap[index] = heap[child_index]
        index = child_index
    heap[index] = last_entry
    return min_entry


@jit_inline
def _load_node(buffers: SearchBuffers, env_index: int, node: Int32Array) -> None:
    block_index, lane = env_index // MIN_LANE_COUNT, env_index % MIN_LANE_COUNT
    field_count = len(buffers.field_indices)
    for column in range(field_count):
        buffers.blocks[block_index, buffers.field_indices[column], lane] = node[column]
    for offset in range(len(buffers.entity_word_indices)):
        word_index = buffers.entity_word_indices[offset]
        buffers.entity_state[env_index, word_index] = node[field_count + offset]
    term_word_count = buffers.term_state.shape[1]
    for offset in range(term_word_count):
        buffers.term_state[env_index, offset] = node[len(node) - term_word_count + offset]


@jit_inline
def _save_node(buffers: SearchBuffers, env_index: int, node: Int32Array) -> None:
    block_index, lane = env_index // MIN_LANE_COUNT, env_index % MIN_LANE_COUNT
    field_count = len(buffers.field_indices)
    for column in range(field_count):
        node[column] = buffers.blocks[block_index, buffers.field_indices[column], lane]
    for offset in range(len(buffers.entity_word_indices)):
        word_index = buffers.entity_word_indices[offset]
        node[field_count + offset] = buffers.entity_state[env_index, word_index]
    term_word_count = buffers.term_state.shape[1]
    for offset in range(term_word_count):
        node[len(node) - term_word_count + offset] = buffers.term_state[env_index, offset]


@jit_inline
def _try_mark_visited(tree: SearchTree, node_index: int) -> bool:
    """Insert `node_index` into `tree.visited_table` and return True.

    Return False instead if the node's key was visited at an equal or earlier tick.
    """
    bucket = 0
    for component_index in range(len(tree.key_components)):
        component = _get_key_component(tree, node_index, component_index)
        bucket = (bucket ^ component) * 0x2545F491 & 0xFFFFFFFF
        bucket ^= bucket >> 15
    while True:
        bucket &= len(tree.visited_table) - 1
        visited_index = tree.visited_table[bucket] - 1
        if visited_index < 0 or _have_equal_keys(tree, node_index, visited_index):
            break
        bucket += 1
    if visited_index >= 0 and tree.nodes[visited_index, _TICK] <= tree.nodes[node_index, _TICK]:
        return False
    tree.visited_table[bucket] = node_index + 1
    return True


@jit_inline
def _have_equal_keys(tree: SearchTree, left_index: int, right_index: int) -> bool:
    component_count = len(tree.key_components)
    index = 0
    while index < component_count and (
        _get_key_component(tree, left_index, index) == _get_key_component(tree, right_index, index)
    ):
        index += 1
    return index == component_count


@jit_inline
def _get_key_component(tree: SearchTree, node_index: int, component_index: int) -> int:
    column = tree.key_components[component_index, 0]
    shift = tree.key_components[component_index, 1]
    mask = tree.key_components[component_index, 2]
    return int(tree.nodes[node_index, column] >> shift & mask) & 0xFFFFFFFF
