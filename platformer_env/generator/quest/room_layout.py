"""The tile layout of one quest room: its connections, its items and its central obstacle.

##################      Passages are in the outer columns and rows, with locks one cell inward.
##  D     H     ##      Ladders are in columns 3 and 14.
##===     H     ##      Doors, keys and the exit are on a side that has no passage,
:L         <     :      on the floor or on a ledge.
##########H#######
"""

from typing import NamedTuple

import numpy as np

from platformer_env.generator.quest.room_graph import (
    DOWN,
    LEFT,
    RIGHT,
    THROUGH_DOOR,
    UP,
    GridVector,
    RoomNode,
)
from platformer_env.generator.quest.verifier import (
    CLIMB,
    EXIT_ROOM,
    RIDE_LIFT,
    STOP_AT,
    WALK,
    RouteSegment,
)
from platformer_env.generator.rng import PythonRng
from platformer_env.world.decor import Scenery, Skin
from platformer_env.world.room_objects import Cell, Enemy, Track
from platformer_env.world.tiles import KEY_TILES, Tile

ROOM_WIDTH, ROOM_HEIGHT = 18, 13
FLOOR_ROW = 10
SUBGOAL = "subgoal"  # the key of `RoomLayout.targets` for a key item or the exit
_LEDGE_ROW = 4
_OBSTACLE_LEFT, _OBSTACLE_RIGHT = 5, 12  # inclusive columns
_EMPTY_ROOM = np.full((ROOM_HEIGHT, ROOM_WIDTH), Tile.SOLID, np.uint8)
_EMPTY_ROOM[1:FLOOR_ROW, 2:-2] = Tile.EMPTY
_GROUND_ENEMY_TILES = {
    "walkers": Tile.ENEMY_LEFT,
    "chasers": Tile.CHASER_LEFT,
    "saws": Tile.SAW_LEFT,
}
_SLOPE_PATTERNS = [
    [Tile.SLOPE_UP, Tile.SOLID, Tile.SOLID, Tile.SLOPE_DOWN],
    [Tile.GENTLE_UP_LOW, Tile.GENTLE_UP_HIGH, Tile.GENTLE_DOWN_HIGH, Tile.GENTLE_DOWN_LOW],
    [Tile.GENTLE_UP_LOW, Tile.GENTLE_UP_HIGH, Tile.SOLID, Tile.SLOPE_DOWN],
]
_BLOCK_PATTERN = (Tile.BREAKABLE, Tile.COIN_BLOCK, Tile.BREAKABLE)
OBSTACLES = (
    "slopes",
    "lifts",
    "spikes",
    "blocks",
    "fallers",
    "flyers",
    "turrets",
    *_GROUND_ENEMY_TILES,
)


class RoomTarget(NamedTuple):
    """A route destination within a room: a connection, a key or the exit."""

    side: int  # -1 if the target is left of the obstacle, or 1 if it is right of the obstacle
    approach_segments: list[RouteSegment]  # from the floor on that side to the target
    return_segments: list[RouteSegment]  # from the target to that floor
    link_cells: tuple[Cell, ...] = ()
    arrival_cell: Cell = (0, 0)


def get_column(side: int, inset: int) -> int:
    """Return the column `inset` cells from the left edge (`side < 0`) or from the right edge."""
    return inset if side < 0 else ROOM_WIDTH - 1 - inset


class RoomLayout:
    """The grids, entities and route targets that are generated for one `RoomNode`."""

    def __init__(
        self, node: RoomNode, allowed_mechanics: list[str], obstacle: str | None, rng: PythonRng
    ) -> None:
        self.tiles = _EMPTY_ROOM.copy()
        self.scenery = np.zeros((ROOM_HEIGHT, ROOM_WIDTH), np.uint8)
        self.skins = np.zeros((ROOM_HEIGHT, ROOM_WIDTH), np.uint8)
        self.enemies: list[Enemy] = []
        self.tracks: list[Track] = []
        self.targets: dict[GridVector | str, RoomTarget] = {}
        self.used_mechanics = {obstacle} if obstacle else set()
        self._allowed_mechanics = allowed_mechanics
        self._obstacle = obstacle
        self._rng = rng
        self._ladder_sides: set[int] = set()
        self._crossing_segments: list[RouteSegment] = []  # from left to right
        self._add_targets(node)
        self._add_obstacle(obstacle)
        torch_row = rng.randint(3, 6)
        self.scenery[torch_row, [rng.randint(5, 7), rng.randint(10, 12)]] = Scenery.TORCH

    def get_crossing_segments(self, target_side: int) -> list[RouteSegment]:
        """Return the segments that cross the obstacle toward `target_side`."""
        final_segment = (WALK, get_column(target_side, 4), FLOOR_ROW)
        if self._obstacle != "lifts":
            return [*self._crossing_segments[::target_side], final_segment]
        return [
            (STOP_AT, get_column(-target_side, _OBSTACLE_LEFT + 1), FLOOR_ROW),
            (RIDE_LIFT, get_column(target_side, _OBSTACLE_LEFT + 1), FLOOR_ROW),
            final_segment,
        ]

    def _add_targets(self, node: RoomNode) -> None:
        free_sides = []
        for direction in (LEFT, RIGHT):
            if direction in node.neighbors:
                self._add_passage(direction, node.lock_colors.get(direction))
            else:
                free_sides.append(direction[0])
        # The two ladders are on opposite sides, so one climb cannot traverse the entire room.
        up_ladder_side = 1 if sum(node.position) % 2 else -1
        if UP in node.neighbors:
            self._add_ladder(UP, up_ladder_side)
        if DOWN in node.neighbors:
            self._add_ladder(DOWN, -up_ladder_side)
        free_sides = self._rng.shuffle_copy(free_sides)
        if THROUGH_DOOR in node.neighbors:
            self._add_item(THROUGH_DOOR, Tile.DOOR, free_sides.pop())
            self.used_mechanics.add("doors")
        if node.key_color is not None:
            self._add_item(SUBGOAL, KEY_TILES[node.key_color], free_sides.pop())
        elif node.has_exit:
            self._add_item(SUBGOAL, Tile.EXIT, free_sides.pop())

    def _add_passage(self, direction: GridVector, lock_color: int | None) -> None:
        side = direction[0]
        edge_column = get_column(side, 0)
        rows = slice(FLOOR_ROW - 2, FLOOR_ROW)
        self.tiles[rows, edge_column] = Tile.PASSAGE
        if lock_color is None:
            self.tiles[rows, get_column(side, 1)] = Tile.EMPTY
        else:
            self.tiles[rows, get_column(side, 1)] = KEY_TILES[lock_color] + 1  # the matching lock
            self.used_mechanics.add("keys")
        self.targets[direction] = RoomTarget(
            side,
            approach_segments=[(EXIT_ROOM, edge_column, FLOOR_ROW)],
            return_segments=[],
            link_cells=((edge_column, FLOOR_ROW - 2), (edge_column, FLOOR_ROW - 1)),
            arrival_cell=(get_column(side, 2), FLOOR_ROW - 1),
        )

    def _add_ladder(self, direction: GridVector, side: int) -> None:
        column = get_column(side, 3)
        edge_row = 0 if direction == UP else ROOM_HEIGHT - 1
        rows = slice(1, FLOOR_ROW) if direction == UP else slice(FLOOR_ROW, ROOM_HEIGHT - 1)
        self.tiles[rows, column] = Tile.LADDER
        self.tiles[edge_row, column] = Tile.PASSAGE
        self._ladder_sides.add(side)
        self.used_mechanics.add("ladders")
        self.targets[direction] = RoomTarget(
            side,
            approach_segments=[(STOP_AT, column, FLOOR_ROW), (CLIMB, column, edge_row)],
            return_segments=[(CLIMB, column, FLOOR_ROW)],
            link_cells=((column, edge_row),),
            arrival_cell=(column, edge_row - direction[1]),
        )

    def _add_item(self, target_key: GridVector | str, tile: Tile, side: int) -> None:
        """Add `tile` (a door, key or exit) on `side`, on the floor or on an accessible ledge."""
        access_options = [name for name in ("ladders", "lifts") if name in self._allowed_mechanics]
        access_mechanic = self._rng.choice([*access_options, None, None])
        row = FLOOR_ROW
        approach_segments: list[RouteSegment] = []
        return_segments: list[RouteSegment] = []
        if access_mechanic and side not in self._ladder_sides:
            row = _LEDGE_ROW
            approach_segments, return_segments = self._add_ledge_access(access_mechanic, side)
        column = get_column(side, 2)
        self.tiles[row - 1 : row + 1, column] = tile, Tile.SOLID
        approach_segments.append((EXIT_ROOM if tile is Tile.DOOR else STOP_AT, column, row))
        cell = column, row - 1
        self.targets[target_key] = RoomTarget(
            side, approach_segments, return_segments, (cell,), cell
        )

    def _add_ledge_access(
        self, mechanic: str, side: int
    ) -> tuple[list[RouteSegment], list[RouteSegment]]:
        """Add a ladder or a lift next to the ledge, and return its approach and return segments."""
        self.used_mechanics.add(mechanic)
        column = get_column(side, 3)
        if mechanic == "ladders":
            self.tiles[_LEDGE_ROW:FLOOR_ROW, column] = Tile.LADDER
            return (
                [(STOP_AT, column, FLOOR_ROW), (CLIMB, column, _LEDGE_ROW)],
                [(STOP_AT, column, _LEDGE_ROW), (CLIMB, column, FLOOR_ROW)],
            )
        # The track ends flush with the floor, so the body can enter the lift without a jump.
        self.tiles[_LEDGE_ROW, column] = Tile.LIFT_LEFT
        self.tracks.append(Track((column, _LEDGE_ROW), ((column, FLOOR_ROW),), 3))
        return (
            [(STOP_AT, column, FLOOR_ROW), (RIDE_LIFT, column, _LEDGE_ROW)],
            [(WALK, get_column(side, 4), FLOOR_ROW)],
        )

    def _add_obstacle(self, obstacle: str | None) -> None:
        tiles, rng = self.tiles, self._rng
        row = FLOOR_ROW - 1
        column = rng.randint(7, 9)
        facing_offset = rng.randrange(2)  # added to a `_LEFT` tile; 1 gives the `_RIGHT` variant
        if obstacle == "slopes":
            tiles[row, column - 1 : column + 3] = rng.choice(_SLOPE_PATTERNS)
            tiles[row - 2, column : column + 2] = Tile.COIN
        elif obstacle == "lifts":
            tiles[FLOOR_ROW, _OBSTACLE_LEFT : _OBSTACLE_RIGHT + 1] = Tile.EMPTY
            tiles[FLOOR_ROW + 1, _OBSTACLE_LEFT : _OBSTACLE_RIGHT + 1] = Tile.SPIKES
            tiles[FLOOR_ROW, column - 1 : column + 2] = Tile.LIFT_LEFT + facing_offset
        elif obstacle == "spikes":
            tiles[row + rng.randrange(2), column : column + rng.randint(1, 2)] = Tile.SPIKES
        elif obstacle == "blocks":
            tiles[row - 3, column - 1 : column + 2] = _BLOCK_PATTERN
            self._add_barrier(column + rng.randrange(2) * 5 - 2, rng.randint(1, 2))
        elif obstacle == "turrets":
            self._add_enclosure()
            turret_column = _OBSTACLE_LEFT if facing_offset else _OBSTACLE_RIGHT
            tiles[row, turret_column] = Tile.TURRET_LEFT + facing_offset
        elif obstacle == "flyers":
            cell = column, row - rng.randrange(2)
            self.enemies.append(Enemy(cell, Tile(Tile.FLYER_LEFT + facing_offset)))
        elif obstacle == "fallers":
            self._add_enclosure()
            tiles[row - 3, column - 1 : column + 2] = Tile.ONE_WAY
            self.enemies.append(Enemy((column, row - 4), Tile(Tile.FALLER_LEFT + facing_offset)))
        elif obstacle in _GROUND_ENEMY_TILES:
            self._add_enclosure()
            enemy_tile = Tile(_GROUND_ENEMY_TILES[obstacle] + facing_offset)
            self.enemies.append(Enemy((column, row), enemy_tile))

    def _add_enclosure(self) -> None:
        """Add two barriers that confine an enemy, so that the arrival cells are safe."""
        for column in (_OBSTACLE_LEFT, _OBSTACLE_RIGHT):
            self._add_barrier(column, 1)
            self._crossing_segments.append((WALK, column, FLOOR_ROW - 1))

    def _add_barrier(self, column: int, height: int) -> None:
        self.tiles[FLOOR_ROW - height : FLOOR_ROW, column] = Tile.SOLID
        self.skins[FLOOR_ROW - height : FLOOR_ROW, column] = Skin.BLOCK
