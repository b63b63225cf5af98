"""Extra edges for the distance field, from a solution's moves that the reach table omits."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from platformer_env.level_data.graph_nodes import EXIT, LINKED, is_standing
from platformer_env.level_data.layout import WAYPOINT_BIAS

_MAX_TAKEOFF_SHIFT = 2  # columns; the solution is sampled once per step, and may jump early
_MAX_OFFSET = WAYPOINT_BIAS - _MAX_TAKEOFF_SHIFT


class Edge(NamedTuple):
    """A move from node `source` to node `target`. `dx` and `dy` are the waypoint offset."""

    target: int
    source: int
    cost: int = 1
    dx: int = 0
    dy: int = 0


class PathPoint(NamedTuple):
    """The graph node that contains the body after one step of a solution."""

    node: int
    grid: range  # the nodes of its room and key mask
    column: int
    row: int
    is_supported: bool  # whether it is on a floor or a ladder in both the simulation and the graph


def find_exit_point(last_point: PathPoint, node_flags: memoryview) -> PathPoint:
    """Return the winning exit adjacent to `last_point`, or `last_point` if there is none.

    The body triggers an exit on contact, before it enters the exit's node.
    """
    for dy, dx in itertools.product((0, -1, 1), repeat=2):
        node = last_point.node + dy * last_point.grid.step + dx
        if node_flags[node] & (EXIT | LINKED) == EXIT:
            return last_point._replace(
                node=node, column=last_point.column + dx, row=last_point.row + dy
            )
    return last_point


def generate_path_edges(path: Sequence[PathPoint], node_flags: memoryview) -> Iterator[Edge]:
    """Yield an edge from each point of `path` to the next supported point.

    If that point is out of waypoint range, the edge ends at an intermediate point instead.
    """
    target = next_point = path[-1]
    for point in reversed(path[:-1]):
        if not _is_in_range(point, target):
            target = next_point
        if not _is_in_range(point, target):
            yield Edge(target.node, point.node)  # through a door, or to another key mask
            target = point
        elif point.node != target.node:
            yield from _generate_move_edges(point, target, node_flags, next_point.is_supported)
        if point.is_supported:
            target = point
        next_point = point


def _is_in_range(point: PathPoint, target: PathPoint) -> bool:
    offset = max(abs(target.column - point.column), abs(target.row - point.row))
    return point.grid == target.grid and offset <= _MAX_OFFSET


def _generate_move_edges(
    point: PathPoint, target: PathPoint, node_flags: memoryview, stays_supported: bool
) -> Iterator[Edge]:
    """Yield the edge from `point` to `target`, and for a jump also edges from later takeoffs.

    Those edges make the distance decrease, and thus reward the agent, as it runs toward the ledge.
    """
    dx = target.column - point.column
    dy = target.row - point.row
    is_takeoff = point.is_supported and not stays_supported
    vertical_cost = max(-dy, 0) + int(is_takeoff)
    direction = 1 if dx > 0 else -1
    max_shift = min(_MAX_TAKEOFF_SHIFT, abs(dx)) if is_takeoff else 0
    for shift in range(max_shift + 1):
        source = point.node + direction * shift
        if shift and not is_standing(node_flags[source]):
            return
        cost = max(abs(dx) - shift + vertical_cost, 1)
        yield Edge(target.node, source, cost, dx - direction * shift, dy)
