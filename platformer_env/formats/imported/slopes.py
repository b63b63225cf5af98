"""Slope tiles for the slanted top edges of polygons, and for the collision shapes of tiles."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from platformer_env.formats.imported.geometry import Form, Points, close_polygon, fill_polygon
from platformer_env.formats.imported.roles import SLOPES
from platformer_env.world.room import Grid
from platformer_env.world.tiles import KINDS, Tile, compute_slope_height

PARTIAL = "partial"  # the profile of shapes that are neither a full cell nor a slope

_MAX_GRADIENT, _MAX_GENTLE_GRADIENT, _EPSILON = 1.3, 0.75, 0.02
_SAMPLE_COUNT = 16  # per side of a tile
_SLOPE_TOLERANCE, _MIN_SLOPE_RISE, _MIN_FULL_COVERAGE = 0.13, 0.3, 0.7  # fractions of a tile
_RISING = Tile.SLOPE_UP, Tile.GENTLE_UP_LOW, Tile.GENTLE_UP_HIGH
_FALLING = Tile.SLOPE_DOWN, Tile.GENTLE_DOWN_LOW, Tile.GENTLE_DOWN_HIGH
_HEIGHTS_BY_ROLE = {
    role: np.array(
        [compute_slope_height(KINDS[tile].flags, x, _SAMPLE_COUNT) for x in range(_SAMPLE_COUNT)]
    )
    for role, tile in SLOPES.items()
}


def place_slopes(tiles: Grid, points: Points, form: Form) -> bool:
    """Replace the steps of the outline `points` in `tiles` by slopes.

    Return whether every top edge is flat or has a slope tile's gradient (0.5 or 1).
    """
    is_exact = True
    for (x0, y0), (x1, y1) in _get_top_edges(points, form):
        gradient = abs(y1 - y0) / (x1 - x0)
        if gradient < _EPSILON:
            continue
        is_exact &= min(abs(gradient - 1), abs(gradient - 0.5)) < _EPSILON
        if gradient > _MAX_GRADIENT:
            continue
        for row in range(max(round(min(y0, y1)), 0), min(round(max(y0, y1)), len(tiles))):
            crossing = x0 + (row + 0.5 - y0) / (y1 - y0) * (x1 - x0)
            _replace_step(tiles[row], crossing, y1 < y0, gradient < _MAX_GENTLE_GRADIENT)
    return is_exact


def _replace_step(row_tiles: Grid, crossing: float, is_rising: bool, is_gentle: bool) -> None:
    steep, low, high = _RISING if is_rising else _FALLING
    tile_by_column = {int(np.floor(crossing)): steep}
    if is_gentle:
        left, right = (low, high) if is_rising else (high, low)
        tile_by_column = {round(crossing) - 1: left, round(crossing): right}
    for column, tile in tile_by_column.items():
        if 0 <= column < len(row_tiles) and row_tiles[column] in (Tile.EMPTY, Tile.SOLID):
            row_tiles[column] = tile


def _get_top_edges(points: Points, form: Form) -> Iterator[tuple[Points, Points]]:
    """Yield the (left, right) endpoints of each upward-facing edge of `points`."""
    ring = points if form == "line" else close_polygon(points)
    is_clockwise = np.sum(ring[:-1, 0] * ring[1:, 1] - ring[1:, 0] * ring[:-1, 1]) > 0
    for start, end in pairwise(ring):
        is_rightward = end[0] > start[0]
        if abs(end[0] - start[0]) > _EPSILON and (form == "line" or is_rightward == is_clockwise):
            yield (start, end) if is_rightward else (end, start)


def classify_profile(outlines: Sequence[tuple[Points, Form]]) -> str:
    """Return a slope's role, PARTIAL, or "" for a full cell, for the union of a tile's shapes.

    The `outlines` are scaled so that the tile is the unit square.
    """
    mask = np.zeros((_SAMPLE_COUNT, _SAMPLE_COUNT), bool)
    for points, form in outlines:
        if form == "line":
            points = np.vstack([points, (points[-1, 0], 1), (points[0, 0], 1)])
        mask |= fill_polygon(points * _SAMPLE_COUNT, (_SAMPLE_COUNT, _SAMPLE_COUNT))
    heights = np.logical_or.accumulate(mask, axis=0).sum(axis=0)
    if np.ptp(heights) > _MIN_SLOPE_RISE * _SAMPLE_COUNT:
        for role, expected in _HEIGHTS_BY_ROLE.items():
            if np.abs(heights - expected).mean() < _SLOPE_TOLERANCE * _SAMPLE_COUNT:
                return role
    return "" if mask.mean() > _MIN_FULL_COVERAGE else PARTIAL
