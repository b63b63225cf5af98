"""Placement of an imported map's images, excluding those of movable or removable elements."""

import functools
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from platformer_env.formats.imported.geometry import Points, get_covered_ranges, to_index
from platformer_env.formats.imported.roles import AREA_ROLES, ART, TARGET, TERRAIN, TRIGGER, UNKNOWN
from platformer_env.formats.imported.source_map import Element, MapObject, SourceMap, TileGroup
from platformer_env.formats.imported.vocabulary import get_default_role
from platformer_env.world.artwork import Artwork, ImageRegion
from platformer_env.world.room import Grid
from platformer_env.world.tiles import Tile

_MAX_PLACEMENTS = 1 << 20
_EXIT_TILES = (Tile.EXIT, Tile.DOOR)
# The tiles that the image of each static role can replace.
_TILES_BY_ROLE = {"exit": _EXIT_TILES, TRIGGER: _EXIT_TILES} | {
    role: (TERRAIN[role],) for role in AREA_ROLES - {"breakable", "coin_block", "lock"}
}
_SHOWN_OUTCOMES = (*_TILES_BY_ROLE, ART, UNKNOWN, TARGET)


def build_artwork(source_map: SourceMap, terrain: Grid) -> Artwork | None:
    file_exists = functools.cache(os.path.isfile)
    index_by_region: dict[ImageRegion, int] = {}
    tables = []
    placement_count = 0
    for layer in source_map.layers:
        visible_elements = [
            item for item in (*layer.tiles, *layer.objects) if _is_shown(item, file_exists)
        ]
        placement_count += sum(element.count for element in visible_elements)
        if placement_count > _MAX_PLACEMENTS:
            return None
        if visible_elements:
            table = np.vstack(
                [_tabulate(element, terrain, index_by_region) for element in visible_elements]
            )
            tables.append(table[np.argsort(table[:, -1], kind="stable")])
    if not tables:
        return None
    table = np.vstack(tables)
    indices, is_tile, is_background = table[:, 4].astype(np.intp), table[:, 5] > 0, table[:, 6] > 0
    return Artwork(tuple(index_by_region), indices, table[:, :4].copy(), is_tile, is_background)


def _is_shown(element: Element, file_exists: Callable[[Path], bool]) -> bool:
    image_region = element.definition.image_region
    is_static = element.outcome in _SHOWN_OUTCOMES
    return bool(
        image_region and is_static and element.layer.is_visible and file_exists(image_region.path)
    )


def _tabulate(
    element: Element, terrain: Grid, index_by_region: dict[ImageRegion, int]
) -> NDArray[np.float64]:
    """Return a table with one row per occurrence of `element`.

    The columns are left, top, right, bottom, image index, `is_tile`, `is_background` and draw
    order.
    """
    image_region, layer = element.definition.image_region, element.layer
    assert image_region
    draw_order = None
    if isinstance(element, TileGroup):
        boxes, draw_order = element.get_boxes(), element.draw_order
    else:
        assert isinstance(element, MapObject)
        boxes = np.hstack([element.points.min(0), element.points.max(0)])[None]
    columns = np.broadcast_arrays(
        index_by_region.setdefault(image_region, len(index_by_region)),
        np.isin(_get_base_tiles(boxes, terrain), _TILES_BY_ROLE.get(element.outcome, ())),
        layer.is_parallax or ART in map(get_default_role, layer.names),
        0 if draw_order is None else draw_order,
    )
    return np.column_stack([boxes, *columns])


def _get_base_tiles(boxes: Points, terrain: Grid) -> Grid:
    first, end = get_covered_ranges(boxes)
    cells = np.column_stack([first[:, 0], end[:, 1] - 1])
    return terrain[to_index(cells.clip(0, np.subtract(terrain.shape[::-1], 1)))]
