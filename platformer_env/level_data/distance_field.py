"""The distance from every cell to the winning exit, over all moves, links and keys."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from platformer_env.level_data import bucket_queue, distance_search, graph_nodes
from platformer_env.level_data.layout import (
    DISTANCE_FIELD_TOP_MARGIN,
    DISTANCE_SHIFT,
    WAYPOINT_BITS,
)
from platformer_env.level_data.navigation_grid import remove_opened_locks
from platformer_env.level_data.path_edges import (
    Edge,
    PathPoint,
    find_exit_point,
    generate_path_edges,
)
from platformer_env.world.kinematics import (
    JUMP_MOVE,
    LAUNCH_MOVES,
    build_reach_table,
    can_climb_walls,
)
from platformer_env.world.level import Level
from platformer_env.world.physics import Physics
from platformer_env.world.room import Grid
from platformer_env.world.room_objects import Cell
from platformer_env.world.tiles import (
    DOOR_TOLERANCE,
    FLAGS_BY_TILE,
    KEY_COLOR_BY_TILE,
    TILE_BITS,
    TILE_UNITS,
    TileFlag,
    compute_flag_mask,
)

_WAYPOINT_DY_MASK = (1 << WAYPOINT_BITS) - 1


@functools.lru_cache(256)
def compute_physics_signature(physics: Physics) -> bytes:
    """Return a cache key for the distance field under `physics`.

    Two physics with equal keys and equal `static_physics` produce equal distance fields.
    """
    launch_row_counts = [move.compute_row_count(physics) for move in LAUNCH_MOVES]
    abilities = _can_use_door_from_ledge(physics), can_climb_walls(physics)
    return build_reach_table(physics).tobytes() + bytes([*launch_row_counts, *abilities])


@functools.lru_cache(256)
def _count_jump_heights(physics: Physics, room_flags: int) -> int:
    """Return 1 plus the maximum jump or launch height, in rows, in a room with `room_flags`."""
    moves = [JUMP_MOVE, *(move for move in LAUNCH_MOVES if move.surface_flag & room_flags)]
    return max(move.compute_row_count(physics) for move in moves) + 1


def _can_use_door_from_ledge(physics: Physics) -> bool:
    """Return whether a body that runs off a ledge can trigger a door in the next column."""
    reach = physics.to_units(physics.body_width / 2 + physics.run_speed) + DOOR_TOLERANCE
    return physics.footprint[0] == 1 and reach > TILE_UNITS // 2


def get_node_anchor(physics: Physics) -> tuple[int, int]:
    """Return the body position, within a node's cell, at which the node's distance is exact.

    This is the center of the footprint in top-down physics, and its bottom center otherwise.
    """
    column_count, row_count = physics.footprint
    y_margin = 0
    if physics.top_down:
        y_margin = (row_count * TILE_UNITS - physics.to_units(physics.body_height)) // 2
    return column_count * TILE_UNITS // 2, TILE_UNITS - y_margin


def get_node_cell(x: Any, y: Any, physics: Physics) -> tuple[Any, Any]:
    """Return the node's column and row for a body at fixed-point `x` and `y`, int or `Varying`."""
    anchor_x, anchor_y = get_node_anchor(physics)
    column = x - anchor_x + TILE_UNITS // 2 >> TILE_BITS
    row = (y - anchor_y + TILE_UNITS // 2 if physics.top_down else y - 1) >> TILE_BITS
    return column, row


class DistanceField:
    """Shortest-path distances and waypoints for a level.

    The graph has one node grid per room and key mask. Collecting a key is an edge between grids.
    """

    def __init__(
        self,
        level: Level,
        navigation_grids: Sequence[Grid],
        room_flags: Sequence[int],
        physics: Physics,
        ignore_gravity: bool,
        solution_path: NDArray[np.void] | None = None,
    ) -> None:
        """Build the graph of `level` and compute the distance of every node.

        Args:
            level: The level to search.
            navigation_grids: The result of `build_navigation_grid` for each room.
            room_flags: The union of the tile flags of each room.
            physics: Determines the body's footprint and jump range.
            ignore_gravity: Whether the body can move in all eight directions.
            solution_path: The state fields along a solution, whose moves are added as edges.
        """
        self._footprint_columns, self._footprint_rows = physics.footprint
        self._level = level
        self._room_flags = room_flags
        self._key_colors = self._compute_color_mask(TileFlag.KEY)
        self._usable_key_colors = self._key_colors & self._compute_color_mask(TileFlag.LOCK)
        self._node_grids: dict[tuple[int, int], range] = {}  # by key mask and room index
        node_count = self._assign_node_grids()
        self._graph_arrays: Any = tuple(
            np.zeros(node_count, dtype) for dtype in distance_search.GRAPH_DTYPES
        )
        node_flags, _, _, self._words, _ = self._graph_arrays
        ignore_gravity = ignore_gravity or physics.top_down
        self._classify_nodes(navigation_grids, physics, ignore_gravity)
        edges = self._add_link_edges(node_flags.data)
        if self._usable_key_colors:
            edges += self._add_key_edges(node_flags.data)
        if solution_path is not None:
            edges += self._add_solution_path(solution_path, physics, node_flags.data)
        self._run_search(edges, physics, ignore_gravity)

    def get_room_words(self, room_index: int) -> NDArray[np.int32]:
        """Return a room's distance words, indexed [key mask, row, column].

        The first axis has length 1 if no key opens a lock.
        """
        if usable_colors := self._usable_key_colors:
            key_masks = range(self._key_colors + 1)
            grids = [self._node_grids[mask & usable_colors, room_index] for mask in key_masks]
            words = np.stack([_get_grid_view(self._words, grid)[1:] for grid in grids])
        else:
            words = _get_grid_view(self._words, self._node_grids[0, room_index])[None, 1:]
        # On a slope, the body's feet are inside the slope's cell, so it copies the word above.
        if self._room_flags[room_index] & TileFlag.SLOPE.value:
            terrain = self._level.rooms[room_index].terrain
            rows, columns = np.nonzero(compute_flag_mask(terrain, TileFlag.SLOPE))
            words_above = words[:, rows + DISTANCE_FIELD_TOP_MARGIN - 1, columns]
            can_decrement_dy = (words_above >= 0) & (words_above & _WAYPOINT_DY_MASK > 0)
            words[:, rows + DISTANCE_FIELD_TOP_MARGIN, columns] = words_above - can_decrement_dy
        return words

    @property
    def max_distance(self) -> int:
        """The largest finite distance of any node, in tiles."""
        return int(self._words.max()) >> DISTANCE_SHIFT

    def get_distance(self, start: Cell) -> int:
        """Return the distance in tiles from `start` in the first room, or -1 if unreachable."""
        nodes = self._find_overlapping_nodes(self._node_grids[0, 0], start, 1)
        words = [word & 2**31 - 1 for word in map(self._words.item, nodes) if word != -1]
        return min(words, default=-1) >> DISTANCE_SHIFT

    def _compute_color_mask(self, flag: TileFlag) -> int:
        """Return the union of the color bits of the level's tiles that have `flag`."""
        if not any(flags & flag.value for flags in self._room_flags):
            return 0
        tiles = [tile for tile in self._level.kinds if FLAGS_BY_TILE[tile] & flag.value]
        return int(np.bitwise_or.reduce(KEY_COLOR_BY_TILE[tiles]))

    def _assign_node_grids(self) -> int:
        """Assign a node range to each pair of key mask and room, and return the node count."""
        node_count = 0
        for key_mask in range(self._key_colors + 1):
            if key_mask & ~self._usable_key_colors:
                continue
            for room_index, room in enumerate(self._level.rooms):
                first_node = node_count
                stride = room.width + 1
                node_count += stride * (graph_nodes.TOP_PADDING + room.height + 1)
                self._node_grids[key_mask, room_index] = range(first_node, node_count, stride)
        return node_count

    def _classify_nodes(
        self, navigation_grids: Sequence[Grid], physics: Physics, ignore_gravity: bool
    ) -> None:
        node_flags, takeoffs, *_ = self._graph_arrays
        for (key_mask, room_index), grid in self._node_grids.items():
            cell_flags = navigation_grids[room_index]
            if key_mask:
                cell_flags = remove_opened_locks(
                    cell_flags, self._level.rooms[room_index], key_mask
                )
            graph_nodes.classify_nodes(
                cell_flags,
                *physics.footprint,
                _count_jump_heights(physics, self._room_flags[room_index]),
                ignore_gravity,
                _can_use_door_from_ledge(physics),
                _get_grid_view(node_flags, grid),
                _get_grid_view(takeoffs, grid),
            )

    def _run_search(self, edges: list[Edge], physics: Physics, ignore_gravity: bool) -> None:
        queue = bucket_queue.allocate_queue(len(self._words))
        grid_rows = [(grid.start, grid.step) for grid in self._node_grids.values()]
        grid_table = np.array(grid_rows, np.int64).T.copy()
        edge_table = np.array(sorted(edges), np.int64).reshape(-1, len(Edge._fields)).T.copy()
        reach_table = build_reach_table(physics)
        distance = distance_search.SEARCH_START
        while True:  # Python handles SIGINT between the compiled calls
            distance = distance_search.compute_distances(
                self._graph_arrays,
                queue,
                grid_table,
                edge_table,
                reach_table,
                ignore_gravity,
                physics.drop_through,
                distance,
            )
            if distance < 0:
                return

    def _find_overlapping_nodes(self, grid: range, cell: Cell, row_count: int) -> list[int]:
        """Return the nodes of `grid` whose lowest `row_count` footprint rows contain `cell`."""
        cell_node = grid.start + (cell[1] + graph_nodes.TOP_PADDING) * grid.step + cell[0]
        nodes = (
            cell_node + dy * grid.step - dx
            for dy in range(row_count)
            for dx in range(self._footprint_columns)
        )
        return [node for node in nodes if node < grid.stop]

    def _add_link_edges(self, node_flags: memoryview) -> list[Edge]:
        """Flag the source and target nodes of every link, and return the edges between them."""
        edges = []
        for (key_mask, room_index), grid in self._node_grids.items():
            for link in self._level.rooms[room_index].links:
                target_grid = self._node_grids[key_mask, link.room]
                targets = self._find_overlapping_nodes(target_grid, link.arrival, 1)
                # A body that arrives on an exit must leave it before the exit can trigger.
                if node_flags[targets[0]] & graph_nodes.EXIT:
                    targets = [targets[0] - 1, targets[0] + 1]
                for target in targets:
                    node_flags[target] |= graph_nodes.EDGE_TARGET
                sources = self._find_overlapping_nodes(grid, link.cell, self._footprint_rows)
                sources = [node for node in sources if node_flags[node] & graph_nodes.EXIT]
                for source in sources:
                    node_flags[source] |= graph_nodes.LINKED
                edges += [Edge(target, source) for target in targets for source in sources]
        return edges

    def _add_key_edges(self, node_flags: memoryview) -> list[Edge]:
        """Flag the nodes that collect a new key, and return their edges to the next key mask."""
        edges = []
        rooms = self._level.rooms
        key_cells = [
            np.argwhere(compute_flag_mask(room.terrain, TileFlag.KEY)).tolist() for room in rooms
        ]
        for (key_mask, room_index), grid in self._node_grids.items():
            for row, column in key_cells[room_index]:
                color = int(KEY_COLOR_BY_TILE[rooms[room_index].terrain[row, column]])
                if color & self._usable_key_colors & ~key_mask:
                    node_offset = self._node_grids[key_mask | color, room_index].start - grid.start
                    nodes = self._find_overlapping_nodes(grid, (column, row), self._footprint_rows)
                    sources = [node for node in nodes if _is_passable(node_flags[node])]
                    edges += [Edge(source + node_offset, source) for source in sources]
        for edge in edges:
            node_flags[edge.target] |= graph_nodes.EDGE_TARGET
            node_flags[edge.source] |= graph_nodes.EXIT | graph_nodes.LINKED
        return edges

    def _add_solution_path(
        self, states: NDArray[np.void], physics: Physics, node_flags: memoryview
    ) -> list[Edge]:
        """Flag the target nodes of the edges along `states`, and return the edges."""
        path = [self._locate_state(state, physics, node_flags) for state in states]
        path.append(find_exit_point(path[-1], node_flags))
        edges = list(generate_path_edges(path, node_flags))
        for edge in edges:
            node_flags[edge.target] |= graph_nodes.EDGE_TARGET
        if not node_flags[path[-1].node] & graph_nodes.LINKED:
            node_flags[path[-1].node] |= graph_nodes.EXIT
        return edges

    def _locate_state(self, state: np.void, physics: Physics, node_flags: memoryview) -> PathPoint:
        room = self._level.rooms[state["room"]]
        grid = self._node_grids[state["keys"] & self._usable_key_colors, state["room"]]
        column, row = get_node_cell(int(state["x"]), int(state["y"]), physics)
        column = min(max(column, 0), room.width - self._footprint_columns)
        row = min(max(row, -DISTANCE_FIELD_TOP_MARGIN), room.height - 1)
        node = grid.start + (row + graph_nodes.TOP_PADDING) * grid.step + column
        is_supported = physics.top_down or bool(state["grounded"] or state["climbing"])
        is_supported &= graph_nodes.is_standing(node_flags[node])
        return PathPoint(node, grid, column, row, is_supported)


def _is_passable(flags: int) -> bool:
    """Return whether a node with `flags` is free and is not an exit."""
    return flags & (graph_nodes.FREE | graph_nodes.EXIT) == graph_nodes.FREE


def _get_grid_view(node_array: NDArray[Any], grid: range) -> NDArray[Any]:
    """Return the elements of `node_array` that belong to `grid`, indexed [row, column]."""
    return node_array[grid.start : grid.stop].reshape(-1, grid.step)
