"""The nodes of the distance field's graph: their flags, and their classification from cells.

A node is a body position: the bottom left cell of the body's footprint. Nodes are numbered in
row-major order, so a neighbor's index differs by 1 horizontally and by `stride` vertically.
"""

import numpy as np
from numpy.typing import NDArray

from platformer_env.compiler.jit import jit_inline, jit_with_gil
from platformer_env.level_data import layout
from platformer_env.world.kinematics import LAUNCH_MOVES
from platformer_env.world.room import Grid
from platformer_env.world.tiles import TileFlag

# Node flags.
FREE = 1  # the footprint overlaps no wall or hazard
STANDING = 2
EXIT = 4
EDGE_TARGET = 8  # the target of an explicit edge: a link, a key or a move of a solution
ON_LAUNCHER = 16
HAZARDOUS = 32  # never combined with FREE
ON_LIFT = HAZARDOUS  # combined with FREE: the only floor is a lift, which is not always present
LINKED = 64  # combined with EXIT: the exit leads to another node and does not end the episode
ON_CLIMBABLE = 128  # the body can climb or walk to the row below, and back

# Cell flags that `build_navigation_grid` adds.
CLIMBABLE, BREAKABLE = 64, 128
LIFT_SWEPT = BREAKABLE | int(TileFlag.FLOOR)  # only in a cell that is not a wall

# One blocked row above the top margin, and one below the room, terminate every vertical scan.
TOP_PADDING = layout.DISTANCE_FIELD_TOP_MARGIN + 1

_WALL, _HAZARD, _FLOOR = map(int, (TileFlag.WALL, TileFlag.HAZARD, TileFlag.FLOOR))
_TOUCH_EXIT, _DOOR_EXIT = int(TileFlag.TOUCH_EXIT), int(TileFlag.DOOR_EXIT)
_LAUNCHER_FLAGS = sum(move.surface_flag for move in LAUNCH_MOVES)


def is_standing(flags: int) -> bool:
    return bool(flags & STANDING)


@jit_with_gil
def classify_nodes(
    cell_flags: Grid,
    column_count: int,
    row_count: int,
    jump_height_count: int,
    ignore_gravity: bool,
    can_use_door_from_ledge: bool,
    node_flags: NDArray[np.uint8],
    takeoffs: NDArray[np.uint16],
) -> None:
    """Fill one room's `node_flags` and `takeoffs` bottom-up.

    `column_count` and `row_count` are the size of the body's footprint.
    """
    height_mask = (1 << jump_height_count) - 1
    for y in range(node_flags.shape[0] - 2, 0, -1):
        feet_row = y - TOP_PADDING + layout.MARGIN_ABOVE
        for x in range(node_flags.shape[1] - column_count):
            body_flags = floor_flags = feet_flags = unbreakable_flags = 0
            for column in range(x + layout.MARGIN_SIDE, x + layout.MARGIN_SIDE + column_count):
                floor_flags |= int(cell_flags[feet_row + 1, column])
                feet_flags |= int(cell_flags[feet_row, column])
                for row in range(feet_row - row_count + 1, feet_row + 1):
                    flags = int(cell_flags[row, column])
                    body_flags |= flags
                    unbreakable_flags |= 0 if flags & BREAKABLE else flags
            if body_flags & (_WALL | _HAZARD):
                node_flags[y, x] = HAZARDOUS * (body_flags & _WALL == 0)
                if not unbreakable_flags & (_WALL | _HAZARD):  # a jump passes breakable blocks
                    takeoffs[y, x] = int(takeoffs[y + 1, x]) << 1 & height_mask
                continue
            is_supported = (
                ignore_gravity
                or floor_flags & _FLOOR != 0
                or (feet_flags | floor_flags) & CLIMBABLE != 0
            )
            is_at_door = feet_flags & _DOOR_EXIT != 0 and (
                is_supported
                or (can_use_door_from_ledge and _has_adjacent_floor(cell_flags, feet_row, x))
            )
            is_exit = body_flags & _TOUCH_EXIT != 0 or is_at_door
            node_flags[y, x] = FREE | is_supported * STANDING | is_exit * EXIT
            node_flags[y, x] |= (floor_flags & _LAUNCHER_FLAGS != 0) * ON_LAUNCHER
            node_flags[y, x] |= (floor_flags & CLIMBABLE != 0) * ON_CLIMBABLE
            if floor_flags & (LIFT_SWEPT | _WALL) == LIFT_SWEPT and not ignore_gravity:
                node_flags[y, x] |= ON_LIFT
        for x in range(node_flags.shape[1] - 1):
            if node_flags[y, x] & (FREE | EXIT) == FREE:
                adjacent_flags = node_flags[y, x - 1] | node_flags[y, x] | node_flags[y, x + 1]
                can_take_off = adjacent_flags & STANDING != 0
                takeoffs[y, x] = (int(takeoffs[y + 1, x]) << 1 | can_take_off) & height_mask


@jit_inline
def _has_adjacent_floor(cell_flags: Grid, feet_row: int, x: int) -> bool:
    left = x + layout.MARGIN_SIDE - 1
    right = min(x + layout.MARGIN_SIDE + 1, cell_flags.shape[1] - 1)
    return (cell_flags[feet_row + 1, left] | cell_flags[feet_row + 1, right]) & _FLOOR != 0
