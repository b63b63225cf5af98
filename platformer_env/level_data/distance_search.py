"""The compiled search behind `DistanceField`: Dijkstra's algorithm, backward from the exits.

A jump is modeled as a vertical rise, a horizontal move and a vertical fall, within the limits of
the reach table:

        apex > > > > fall_start
         ^                v      fall_rows
         ^ rise_rows      v
      takeoff          landing
      #######          #######

An airborne node gets the minimum distance over the landings within its horizontal range.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from platformer_env.compiler.jit import count_trailing_zeros, get_data_pointer, jit, jit_inline
from platformer_env.level_data import bucket_queue, layout
from platformer_env.level_data.graph_nodes import (
    EDGE_TARGET,
    EXIT,
    FREE,
    HAZARDOUS,
    LINKED,
    ON_CLIMBABLE,
    ON_LAUNCHER,
    ON_LIFT,
    STANDING,
)
from platformer_env.world.kinematics import CONSERVATIVE_REACH, MAX_REACH_ROWS, MAXIMUM_REACH

WordArray = NDArray[np.int32]

SEARCH_START = -1
_EXCESS_COLUMN_COST = 3  # per column beyond the conservative reach
_ITERATIONS_PER_CALL = 5000  # bounds the latency of SIGINT


class Graph(NamedTuple):
    """Per-node arrays, with the rooms concatenated and one blocked column after each row."""

    node_flags: NDArray[np.uint8]
    takeoffs: NDArray[np.uint16]  # bit r: a body can rise to this node from a floor r rows below
    distance: WordArray
    waypoint_words: WordArray  # the low bits of the distance word
    visited_falls: NDArray[np.uint16]  # per long fall: one bit per column offset and hazard mask


GRAPH_DTYPES = np.uint8, np.uint16, np.int32, np.int32, np.uint16


class _Jump(NamedTuple):
    landing: int
    apex: int  # the node at which the rise ends
    dx: int  # columns from `apex` to `landing`
    column_count: int  # the horizontal distance traveled
    fall_rows: int


@jit
def compute_distances(
    graph_arrays: tuple[Any, ...],
    queue: WordArray,
    grid_table: NDArray[np.int64],
    edge_table: NDArray[np.int64],
    reach_table: WordArray,
    ignore_gravity: bool,
    can_drop_through: bool,
    distance: int,
) -> int:
    """Run a bounded number of search iterations, starting at `distance` or `SEARCH_START`.

    `grid_table` has two rows: each node grid's first node, and its stride. `edge_table` has one
    column per `path_edges.Edge`, sorted by target.

    Returns:
        The `distance` for the next call, or -1 when the search is complete.
        `Graph.waypoint_words` then holds the full distance words.
    """
    # A plain tuple, because Numba's dispatch on a named tuple is slow.
    node_flags, takeoffs, distances, waypoint_words, visited_falls = graph_arrays
    graph = Graph(
        get_data_pointer(node_flags),
        get_data_pointer(takeoffs),
        get_data_pointer(distances),
        get_data_pointer(waypoint_words),
        get_data_pointer(visited_falls),
    )
    if distance == SEARCH_START:
        _initialize_search(graph, queue, len(node_flags))
        distance = 0
    empty_bucket_count = 0
    remaining_iterations = _ITERATIONS_PER_CALL
    while empty_bucket_count < bucket_queue.BUCKET_COUNT and distance < layout.MAX_DISTANCE:
        remaining_iterations -= 1
        if remaining_iterations == 0:
            return distance
        node = bucket_queue.pop_node(queue, distance)
        if node < 0:
            distance += 1
            empty_bucket_count += 1
            continue
        empty_bucket_count = 0
        stride = grid_table[1, _bisect_left(grid_table[0], node + 1) - 1]
        if graph.node_flags[node] & EDGE_TARGET:
            _relax_explicit_edges(graph, queue, edge_table, node, distance)
        if ignore_gravity:
            _relax_neighbors(graph, queue, node, stride)
        elif graph.node_flags[node] & (STANDING | EXIT):
            _relax_climbs(graph, queue, node, stride)
            if can_drop_through:
                _relax_drop_through(graph, queue, node, stride)
            _relax_jumps(graph, queue, node, stride, reach_table)
    _encode_distance_words(graph, len(node_flags))
    return -1


@jit_inline
def _initialize_search(graph: Graph, queue: WordArray, node_count: int) -> None:
    bucket_queue.clear_queue(queue)
    for node in range(node_count):
        graph.distance[node] = layout.MAX_DISTANCE
        if graph.node_flags[node] & (EXIT | LINKED) == EXIT:
            _relax_node(graph, queue, node, 0, 0, 0)


@jit_inline
def _encode_distance_words(graph: Graph, node_count: int) -> None:
    for node in range(node_count):
        standable_bit = layout.STANDABLE_BIT if graph.node_flags[node] & STANDING else 0
        word = int(graph.distance[node]) << layout.DISTANCE_SHIFT
        word |= standable_bit | int(graph.waypoint_words[node])
        if graph.node_flags[node] & ON_LIFT:
            word -= 2**31
        graph.waypoint_words[node] = word if graph.distance[node] < layout.MAX_DISTANCE else -1


@jit_inline
def _relax_explicit_edges(
    graph: Graph, queue: WordArray, edge_table: NDArray[np.int64], target: int, distance: int
) -> None:
    targets = edge_table[0]
    for edge_index in range(_bisect_left(targets, target), _bisect_left(targets, target + 1)):
        source = edge_table[1, edge_index]
        cost = edge_table[2, edge_index]
        dx, dy = edge_table[3, edge_index], edge_table[4, edge_index]
        _relax_node(graph, queue, source, distance + cost, dx, dy)


@jit_inline
def _relax_neighbors(graph: Graph, queue: WordArray, node: int, stride: int) -> None:
    """Relax the eight neighbors of `node`. Ties resolve to diagonal moves, for straight paths."""
    for dy in range(-1, 2):
        for dx in range(-1, 2):
            source = node - dy * stride - dx
            is_clear = graph.node_flags[node - dx] & graph.node_flags[node - dy * stride] & FREE
            if is_clear and graph.node_flags[source] & (FREE | EXIT) == FREE:
                distance = graph.distance[node] + abs(dx) + abs(dy)
                _relax_node(graph, queue, source, distance, dx, dy)


@jit_inline
def _relax_climbs(graph: Graph, queue: WordArray, node: int, stride: int) -> None:
    """Relax the vertical neighbors of `node` on a ladder, and the diagonal ones on a slope."""
    for dx in range(-1, 2):
        for dy in range(-1, 2, 2):
            source = node - dy * stride - dx
            upper_node = source if dy > 0 else node
            if source >= 0 and graph.node_flags[upper_node] & ON_CLIMBABLE:
                is_ladder = graph.node_flags[upper_node + stride] & FREE != 0
                is_supported = graph.node_flags[source] & (STANDING | EXIT) == STANDING
                if is_supported and is_ladder == (dx == 0):
                    _relax_node(graph, queue, source, graph.distance[node] + 1, dx, dy)


@jit_inline
def _relax_drop_through(graph: Graph, queue: WordArray, landing: int, stride: int) -> None:
    """Relax the node on the one-way platform directly above `landing`."""
    source = landing - stride
    fall_rows = 1
    while _is_airborne(graph, source):
        source -= stride
        fall_rows += 1
    if graph.node_flags[source] & (STANDING | EXIT) == STANDING:
        dy = min(fall_rows, MAX_REACH_ROWS)
        _relax_node(graph, queue, source, graph.distance[landing] + 1, 0, dy)


@jit_inline
def _relax_jumps(
    graph: Graph, queue: WordArray, landing: int, stride: int, reach_table: WordArray
) -> None:
    """Relax every node from which a jump or a fall can end at `landing`."""
    has_hazard_left = graph.node_flags[landing - 1] == HAZARDOUS
    has_hazard_right = graph.node_flags[landing + 1] == HAZARDOUS
    hazard_bits = has_hazard_left + 2 * has_hazard_right
    # An adjacent floor node that is closer to the exit has already relaxed its side with lower
    # distances, up to the first obstacle above it.
    is_right_closer = _is_closer_floor(graph, landing + 1, landing)
    closer_side = int(is_right_closer) - _is_closer_floor(graph, landing - 1, landing)
    # The body can fall in the landing's column, or in an adjacent one and land on the edge.
    for column_offset in range(-1, 2):
        fall_start = landing + column_offset
        fall_rows = 0
        landing_bit = 1 << 4 * (column_offset + 1) + hazard_bits
        skipped_side = 0 if column_offset else closer_side
        while fall_start == landing or _is_airborne(graph, fall_start):
            # All long falls have equal reach, so an earlier landing dominates from here upward.
            is_long_fall = fall_rows >= MAX_REACH_ROWS
            if is_long_fall and graph.visited_falls[fall_start] & landing_bit:
                break
            graph.visited_falls[fall_start] |= landing_bit * is_long_fall
            if is_long_fall or (fall_rows and not _is_airborne(graph, fall_start + skipped_side)):
                skipped_side = 0
            dy = min(fall_rows, MAX_REACH_ROWS)
            max_drift = reach_table[CONSERVATIVE_REACH, 0, dy] if fall_rows else -1
            max_drift = -1 if graph.node_flags[landing] & ON_LIFT else max_drift
            max_columns = reach_table[MAXIMUM_REACH, -1, dy]
            for side in range(-1, 2, 2):
                for span in range(int(side > 0), 1 if side == -skipped_side else max_columns + 1):
                    apex = fall_start - side * span
                    if apex != landing and graph.node_flags[apex] & (FREE | EXIT) != FREE:
                        break
                    column_count = span + abs(column_offset)
                    jump = _Jump(
                        landing, apex, side * span - column_offset, column_count, fall_rows
                    )
                    if column_count <= max_drift and not graph.node_flags[apex] & STANDING:
                        distance = graph.distance[landing] + column_count
                        _relax_node(graph, queue, apex, distance, jump.dx, dy)
                    if graph.takeoffs[apex] or apex == landing:
                        _relax_takeoffs(graph, queue, jump, stride, reach_table)
            fall_start -= stride
            fall_rows += 1


@jit_inline
def _is_closer_floor(graph: Graph, node: int, reference_node: int) -> bool:
    is_supported = graph.node_flags[node] & (STANDING | EXIT) == STANDING
    return is_supported and graph.distance[node] < graph.distance[reference_node]


@jit_inline
def _is_airborne(graph: Graph, node: int) -> bool:
    return graph.node_flags[node] | EDGE_TARGET == FREE | EDGE_TARGET


@jit_inline
def _relax_takeoffs(
    graph: Graph, queue: WordArray, jump: _Jump, stride: int, reach_table: WordArray
) -> None:
    """Relax each takeoff node below `jump.apex`."""
    landing, apex, dx, column_count, fall_rows = jump
    distance = graph.distance[landing] + column_count
    fall_index = min(fall_rows, MAX_REACH_ROWS)
    max_jump_rows = reach_table.shape[1] - 1
    takeoffs = np.int64(graph.takeoffs[apex + stride * (apex == landing)]) << (apex == landing)
    while takeoffs:
        rise_rows = count_trailing_zeros(takeoffs)
        takeoffs &= takeoffs - 1
        takeoff = apex + rise_rows * stride
        if rise_rows > MAX_REACH_ROWS or (
            rise_rows > max_jump_rows and not graph.node_flags[takeoff] & ON_LAUNCHER
        ):
            continue
        # A takeoff node without a floor is one column past the edge of an adjacent floor.
        overhang = int(graph.node_flags[takeoff] & STANDING == 0)
        total_columns = column_count + overhang
        rise_index = min(rise_rows, max_jump_rows)
        max_columns = reach_table[MAXIMUM_REACH, rise_index, fall_index]
        if total_columns > max_columns:
            continue
        # The body can overhang a gap at either end, but not a hazard.
        direction = int(dx > 0) - int(dx < 0)
        hazard_count = int(graph.node_flags[takeoff + direction] == HAZARDOUS)
        hazard_count += int(graph.node_flags[landing - direction] == HAZARDOUS)
        if total_columns > max_columns - hazard_count:
            continue
        safe_columns = reach_table[CONSERVATIVE_REACH, rise_index, fall_index]
        excess_columns = max(total_columns - safe_columns, 0) + overhang
        rise_cost = max(rise_rows - fall_rows, 0) + (rise_rows > 0)
        total_distance = distance + _EXCESS_COLUMN_COST * excess_columns + rise_cost
        dy = min(fall_rows - rise_rows, MAX_REACH_ROWS)
        for side in range(-overhang, overhang + 1):
            if graph.node_flags[takeoff + side] & (STANDING | EXIT) == STANDING:
                _relax_node(graph, queue, takeoff + side, total_distance, dx - side, dy)


@jit_inline
def _relax_node(graph: Graph, queue: WordArray, node: int, distance: int, dx: int, dy: int) -> None:
    """Store `distance` and waypoint offset (`dx`, `dy`) for `node` if its distance decreases."""
    if distance < graph.distance[node]:
        graph.distance[node] = distance
        biased_dx, biased_dy = dx + layout.WAYPOINT_BIAS, dy + layout.WAYPOINT_BIAS
        graph.waypoint_words[node] = biased_dx << layout.WAYPOINT_BITS | biased_dy
        if graph.node_flags[node] != FREE:
            bucket_queue.push_node(queue, node, distance)


@jit_inline
def _bisect_left(sorted_values: NDArray[np.int64], value: int) -> int:
    low, high = 0, len(sorted_values)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if sorted_values[middle] < value else (low, middle)
    return low
