"""Rasterization of rectangles, polygons and polylines. Coordinates are in cells."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from platformer_env.world.room import Mask
from platformer_env.world.room_objects import Cell

Points = NDArray[np.float64]  # shape (point count, 2): x and y
Cells = NDArray[np.integer]  # shape (cell count, 2): column and row
Form = Literal["box", "polygon", "round", "line"]

_UNIT_SQUARE = np.array([(0.0, 0.0), (1, 0), (1, 1), (0, 1)])
_SEGMENT_COST, _CELL_LIST_COST = 256, 16  # budget costs, in grid cells


def make_rectangle(
    origin: tuple[float, float], size: tuple[float, float], pivot: tuple[float, float] = (0, 0)
) -> Points:
    """Return the corners of a rectangle whose `origin` lies at the fractions `pivot` of `size`."""
    return (_UNIT_SQUARE - pivot) * size + origin


def get_base_cell(points: Points) -> Cell:
    """Return the cell at the bottom center of the bounding box of `points`."""
    (left, top), (right, bottom) = points.min(0), points.max(0)
    return math.floor((left + right) / 2), math.floor(bottom - min(bottom - top, 1) / 2)


def get_covered_ranges(boxes: Points) -> tuple[Cells, Cells]:
    """Return each box's first and past-the-end cell. A thin box covers the cell at its center."""
    low, high = boxes[:, :2], boxes[:, 2:]
    first, end = np.floor(low + 0.5), np.floor(high + 0.5)
    is_thin = end <= first
    first = np.where(is_thin, np.floor((low + high) / 2), first)
    end = np.where(is_thin, first + 1, end)
    return first.clip(-1, 2**30).astype(np.int64), end.clip(-1, 2**30).astype(np.int64)


def paint_shape(
    grid: NDArray, value: int, points: Points, form: Form, consume_budget: Callable[[int], None]
) -> bool:
    """Set the cells whose centers the shape covers to `value`, and return whether there are any.

    A shape that covers no center sets the cells along its outline.
    """
    size = grid.shape[1], grid.shape[0]
    if form == "line":  # a polyline marks the top surface of the ground
        return _paint_line(grid, value, points + np.array([0, 0.5]), consume_budget)
    box = np.hstack([points.min(0), points.max(0)])
    (left, top), (right, bottom) = (
        bound[0].clip(0, size) for bound in get_covered_ranges(box[None])
    )
    window = grid[top:bottom, left:right]
    consume_budget(window.size + len(points) * (_SEGMENT_COST + len(window)))
    if form == "box":
        window[:] = value
        return window.size > 0
    inside = fill_polygon(points - (left, top), (window.shape[0], window.shape[1]))
    window[inside] = value
    return bool(inside.any()) or _paint_line(grid, value, close_polygon(points), consume_budget)


def get_shape_cells(
    points: Points, form: Form, size: Cell, consume_budget: Callable[[int], None]
) -> Cells:
    """Return the cells that `paint_shape` would set in a map of `size`."""
    first = np.floor(points.min(0)).clip(0, size).astype(int)
    end = (np.ceil(points.max(0)) + 1).clip(0, size).astype(int)
    consume_budget(int(np.prod(end - first)) * _CELL_LIST_COST)
    mask = np.zeros((end - first)[::-1], bool)
    paint_shape(mask, True, points - first, form, consume_budget)
    return np.argwhere(mask)[:, ::-1] + first


def close_polygon(points: Points) -> Points:
    return np.vstack([points, points[:1]])


def fill_polygon(points: Points, shape: tuple[int, int]) -> Mask:
    """Return a mask of `shape` of the cell centers inside `points`, by the even-odd rule."""
    height, width = shape
    crossings = np.zeros((height, width + 1), bool)
    centers = np.arange(height) + 0.5
    for (x0, y0), (x1, y1) in pairwise(close_polygon(points)):
        rows = np.flatnonzero((y0 <= centers) != (y1 <= centers))
        xs = x0 + (centers[rows] - y0) / (y1 - y0) * (x1 - x0)
        crossings[rows, np.clip(xs + 0.5, 0, width).astype(int)] ^= True
    return np.logical_xor.accumulate(crossings, axis=1)[:, :-1]


def _paint_line(
    grid: NDArray, value: int, points: Points, consume_budget: Callable[[int], None]
) -> bool:
    painted_count = 0
    for start, end in pairwise(points):
        sample_count = math.ceil(2 * abs(end - start).max()) + 1
        consume_budget(_SEGMENT_COST + _CELL_LIST_COST * sample_count)
        fractions = (np.arange(sample_count)[:, None] + 0.5) / sample_count
        cells = np.floor(start + fractions * (end - start)).astype(int)
        cells = cells[((cells >= 0) & (cells < grid.shape[::-1])).all(axis=1)]
        grid[to_index(cells)] = value
        painted_count += len(cells)
    return painted_count > 0


def to_index(cells: Cells) -> tuple[Cells, Cells]:
    """Return `cells` as an index into a [row, column] array."""
    return cells[:, 1], cells[:, 0]


def to_cell_list(cells: Cells) -> list[Cell]:
    return [(column, row) for column, row in cells.tolist()]


def find_clusters(cells: Cells) -> Iterator[NDArray[np.intp]]:
    """Yield the indices into `cells` of each cluster. Empty columns or rows separate clusters."""
    for band in _split_at_gaps(np.lexsort(cells.T[::-1]), cells[:, 0]):
        yield from _split_at_gaps(band[np.argsort(cells[band, 1], kind="stable")], cells[:, 1])


def _split_at_gaps(indices: NDArray[np.intp], values: Cells) -> list[NDArray[np.intp]]:
    gaps = np.flatnonzero(np.diff(values[indices]) > 1) + 1
    return np.split(indices, gaps) if len(indices) else []
