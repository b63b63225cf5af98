"""Boolean masks of shape (room height, room width) for lines, rectangles and flood fills."""

from collections.abc import Sequence

import numpy as np

from platformer_env.world.room import Mask, Room
from platformer_env.world.room_objects import Cell


def is_in_bounds(room: Room, cell: Cell) -> bool:
    return 0 <= cell[0] < room.width and 0 <= cell[1] < room.height


def make_cell_mask(room: Room, cells: Sequence[Cell]) -> Mask:
    """Return a mask that is true at `cells`, ignoring cells outside `room`."""
    mask = np.zeros(room.terrain.shape, bool)
    for column, row in (cell for cell in cells if is_in_bounds(room, cell)):
        mask[row, column] = True
    return mask


def make_line_mask(room: Room, start: Cell, end: Cell) -> Mask:
    """Return the mask of the line from `start` to `end`, clipped to `room`.

    Drags are interpolated, because the cursor can move several cells per frame.
    """
    points = np.linspace(start, end, np.abs(np.subtract(end, start)).max() + 1)
    return make_cell_mask(room, points.round().astype(int).tolist())


def make_rectangle_mask(room: Room, corner: Cell, opposite_corner: Cell) -> Mask:
    """Return the mask of the filled rectangle that includes both corners, clipped to `room`."""
    mask = np.zeros(room.terrain.shape, bool)
    (left, right), (top, bottom) = map(sorted, zip(corner, opposite_corner, strict=True))
    mask[max(top, 0) : max(bottom + 1, 0), max(left, 0) : max(right + 1, 0)] = True
    return mask


def flood_fill(mask: Mask, start: Cell) -> Mask:
    """Return the 4-connected component of `mask` that contains `start`, using a scanline fill."""
    padded_mask = np.pad(mask, 1)
    unvisited = bytearray(padded_mask.tobytes())
    stride = padded_mask.shape[1]
    stack = [(start[1] + 1) * stride + start[0] + 1]
    while stack:
        index = stack.pop()
        if not unvisited[index]:
            continue
        span_start = unvisited.rfind(0, 0, index) + 1
        span_end = unvisited.find(0, index)
        unvisited[span_start:span_end] = bytes(span_end - span_start)
        for row_offset in (-stride, stride):
            index = span_start + row_offset
            while (index := unvisited.find(1, index, span_end + row_offset)) >= 0:
                stack.append(index)
                index = unvisited.find(0, index)
    return mask & ~np.frombuffer(unvisited, bool).reshape(padded_mask.shape)[1:-1, 1:-1]
