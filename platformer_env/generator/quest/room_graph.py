"""The room graph of a quest: a tree of rooms with locks, keys and an exit."""

from dataclasses import dataclass, field
from typing import NamedTuple

from platformer_env.generator.difficulty import Difficulty
from platformer_env.generator.rng import PythonRng

GridVector = tuple[int, int]  # (x, y) on the room grid; y increases downward
LEFT, RIGHT, UP, DOWN, THROUGH_DOOR = (-1, 0), (1, 0), (0, -1), (0, 1), (0, 0)
_MAX_LOCK_COUNT = 3


@dataclass(eq=False)
class RoomNode:
    """A room in the graph. `neighbors` and `lock_colors` are keyed by direction."""

    position: GridVector
    parent: "RoomNode | None" = None
    neighbors: dict[GridVector, "RoomNode"] = field(default_factory=dict)
    lock_colors: dict[GridVector, int] = field(default_factory=dict)
    key_color: int | None = None
    has_exit: bool = False

    @property
    def free_side_count(self) -> int:
        """The number of the room's two sides that have no passage, door, key or exit."""
        neighbors = self.neighbors
        has_key = self.key_color is not None
        uses = LEFT in neighbors, RIGHT in neighbors, THROUGH_DOOR in neighbors, has_key
        return 2 - (*uses, self.has_exit).count(True)

    def get_direction_to(self, neighbor: "RoomNode") -> GridVector:
        return next(direction for direction, node in self.neighbors.items() if node is neighbor)

    def get_path_from_root(self) -> list["RoomNode"]:
        """Return the nodes from the start room to this node, inclusive."""
        return [*self.parent.get_path_from_root(), self] if self.parent else [self]


class RoomGraph(NamedTuple):
    """The nodes of a quest, starting with the root, and the order in which to visit them."""

    nodes: list[RoomNode]
    subgoals: list[RoomNode]  # the key rooms in collection order, then the exit room


def generate_room_graph(difficulty: Difficulty, rng: PythonRng) -> RoomGraph | None:
    """Return a random tree with locks on the exit path and keys on branches, or None if invalid."""
    builder = _GraphBuilder(difficulty, rng)
    room_count = rng.randint(difficulty.rooms // 2, difficulty.rooms)
    lock_count = min(rng.randint(1, (room_count + 1) // 3), _MAX_LOCK_COUNT)
    if "keys" not in difficulty.structures:
        lock_count = 0
    edge_count = max(rng.randint(room_count // 2, room_count - lock_count) - 1, 1)
    if (main_path := builder.add_main_path(edge_count)) is None:
        return None
    if (key_nodes := builder.add_locks_and_keys(main_path, lock_count)) is None:
        return None
    nodes = builder.nodes
    while len(nodes) < room_count and builder.add_child(rng.choice(nodes)):
        pass  # these dead ends are visually indistinguishable from the other rooms
    if any(node.free_side_count < 0 for node in nodes) or 2 * len(nodes) < difficulty.rooms:
        return None
    return RoomGraph(nodes, [*key_nodes, main_path[-1]])


class _GraphBuilder:
    """A room graph under construction. Its methods return None if they cannot add a room."""

    def __init__(self, difficulty: Difficulty, rng: PythonRng) -> None:
        self.nodes = [RoomNode((0, 0))]
        self._rng = rng
        self._direction_table = [LEFT, RIGHT] * 3  # repetition sets the sampling weights
        if "ladders" in difficulty.structures:
            self._direction_table += [UP, DOWN] * 2
        if "doors" in difficulty.structures:
            self._direction_table.append(THROUGH_DOOR)

    def add_main_path(self, edge_count: int) -> list[RoomNode] | None:
        """Add and return a path of `edge_count` edges from the root to the exit room."""
        path = self.nodes[:1]
        for _ in range(edge_count):
            if not (child := self.add_child(path[-1])):
                return None
            path.append(child)
        path[-1].has_exit = True
        return path

    def add_locks_and_keys(self, path: list[RoomNode], lock_count: int) -> list[RoomNode] | None:
        """Lock `lock_count` horizontal edges of `path`; return one new key room before each."""
        rng = self._rng
        horizontal_edges = [
            (index, direction)
            for index in range(len(path) - 1)
            if (direction := path[index].get_direction_to(path[index + 1])) in (LEFT, RIGHT)
        ]
        if len(horizontal_edges) < lock_count:
            return None
        locked_edges = sorted(rng.shuffle_copy(horizontal_edges)[:lock_count])
        colors = rng.shuffle_copy(list(range(lock_count)))
        key_nodes: list[RoomNode] = []
        for (index, direction), color in zip(locked_edges, colors, strict=True):
            path[index].lock_colors[direction] = color
            if not (key_node := self.add_child(rng.choice(path[: index + 1] + key_nodes))):
                return None
            key_node.key_color = color
            key_nodes.append(key_node)
        return key_nodes

    def add_child(self, parent: RoomNode) -> RoomNode | None:
        """Add and return a room that is adjacent to `parent`, or connected to it by a door."""
        x, y = parent.position
        occupied_positions = {node.position for node in self.nodes}
        has_free_side = parent.free_side_count > 0
        directions = [
            direction
            for direction in self._direction_table
            if direction not in parent.neighbors and (direction[1] or has_free_side)
            if direction == THROUGH_DOOR
            or (x + direction[0], y + direction[1]) not in occupied_positions
        ]
        if not directions:
            return None
        dx, dy = direction = self._rng.choice(directions)
        x, y = x + dx, y + dy
        while (x, y) in occupied_positions:
            x += self._rng.choice((-1, 1))
            y += self._rng.choice((-1, 1))
        child = RoomNode((x, y), parent, {(-dx, -dy): parent})
        parent.neighbors[direction] = child
        self.nodes.append(child)
        return child
