"""Conversion of a source map to a room draft. This module paints the terrain."""

from collections import defaultdict

import numpy as np

from platformer_env.formats.imported.context import ImportContext
from platformer_env.formats.imported.entities import EntityPlacer
from platformer_env.formats.imported.geometry import paint_shape, to_index
from platformer_env.formats.imported.map_classifier import classify_map
from platformer_env.formats.imported.movement import Movement, MovementReader
from platformer_env.formats.imported.roles import AREA_ROLES, ART, DROPPED, TARGET, TERRAIN, UNKNOWN
from platformer_env.formats.imported.room_draft import RoomDraft
from platformer_env.formats.imported.slopes import PARTIAL, place_slopes
from platformer_env.formats.imported.source_map import Element, MapObject, SourceMap, TileGroup
from platformer_env.formats.imported.vocabulary import fold_name, is_neutral
from platformer_env.world.tiles import Tile

_OUTSIDE = "outside the map"


def rasterize_map(source_map: SourceMap, context: ImportContext) -> RoomDraft:
    width, height = classify_map(source_map, context)
    draft = RoomDraft(source_map, np.zeros((height, width), np.uint8))
    for map_object in source_map.objects:
        draft.objects_by_handle |= dict.fromkeys(map(fold_name, map_object.handles), map_object)
    movements = MovementReader(draft, context).read_movements()
    terrain, entities = _partition_elements(draft, movements)
    _paint_terrain(draft, terrain)
    EntityPlacer(draft, context).place_entities(entities, movements)
    return draft


def _partition_elements(
    draft: RoomDraft, movements: dict[Element, Movement]
) -> tuple[list[Element], list[Element]]:
    """Return the elements that are terrain, and those that are placed in it afterwards."""
    terrain: list[Element] = []
    entities: list[Element] = []
    for element in draft.source_map.elements:
        if element.outcome == UNKNOWN and _is_outside(element, draft):
            element.reassign(1, DROPPED, _OUTSIDE)
        if element.outcome in (ART, UNKNOWN, TARGET):
            continue
        if _is_degenerate_solid(element):
            element.reassign(1, DROPPED, "with zero size")
            continue
        if element in movements:
            entities.append(element)
            continue
        _refine_static_role(element)
        is_terrain = element.kind == "cell" or element.outcome in AREA_ROLES
        (terrain if is_terrain and element.outcome in TERRAIN else entities).append(element)
    return terrain, entities


def _is_outside(element: Element, draft: RoomDraft) -> bool:
    if not isinstance(element, MapObject):
        return False
    return bool((element.points.max(0) < 0).any() or (element.points.min(0) > draft.size).any())


def _is_degenerate_solid(element: Element) -> bool:
    """Return whether `element` is an unnamed solid of zero size, which a click in Tiled creates."""
    if not isinstance(element, MapObject) or element.is_sprite:
        return False
    is_unnamed = element.source == "layer" and all(map(is_neutral, element.label_texts))
    return element.outcome == "solid" and is_unnamed and not np.ptp(element.points, axis=0).any()


def _refine_static_role(element: Element) -> None:
    role, definition = element.outcome, element.definition
    if role == "saw" and (element.kind == "cell" or "speed" not in element.properties):
        element.set_outcome("hazard", f"{element.rule}; it has no path or speed")
    elif role in ("solid", "one_way") and definition.profile:
        is_slope = definition.profile != PARTIAL and _get_extent(element) < 1.5
        if is_slope:
            element.set_outcome(definition.profile, f"{element.rule}; its shapes form a slope")
        elif role == "solid" or definition.profile != PARTIAL:
            element.add_warning("shapes", definition.selectors[0])
    if element.kind == "cell" and element.outcome in AREA_ROLES and element.layer.cell_size < 1:
        element.add_warning("shapes")
    if role == "breakable" and element.kind == "object":
        element.add_warning("breakable")


def _get_extent(element: Element) -> float:
    """Return the longer side of a tile or an object, in cells."""
    if isinstance(element, MapObject):
        return float(np.ptp(element.points, axis=0).max())
    left, top, right, bottom = element.definition.box
    return max(right - left, bottom - top)


def _paint_terrain(draft: RoomDraft, elements: list[Element]) -> None:
    elements_by_role = defaultdict(list)
    for element in elements:
        elements_by_role[element.outcome].append(element)
    for role, tile in TERRAIN.items():
        for element in elements_by_role[role]:
            element.reassign(_paint_element(draft, element, tile), DROPPED, _OUTSIDE)
    for element in elements_by_role["solid"]:
        if isinstance(element, MapObject) and element.form != "box":
            _place_slopes(draft, element)
    for element in elements_by_role["coin"]:
        assert isinstance(element, TileGroup)
        cells, _ = element.get_cells(draft.size, draft.source_map.budget, fills_box=False)
        covered_count = np.count_nonzero(draft.tiles[to_index(cells)] != Tile.COIN)
        element.reassign(int(covered_count), DROPPED, "under another tile")


def _paint_element(draft: RoomDraft, element: Element, tile: Tile) -> int:
    """Paint `element` as `tile`, and return how many of its occurrences are outside the map."""
    budget = draft.source_map.budget
    if isinstance(element, TileGroup):
        cells, outside_count = element.get_cells(draft.size, budget, element.outcome in AREA_ROLES)
        draft.tiles[to_index(cells)] = tile
        return outside_count
    assert isinstance(element, MapObject)
    points = element.points
    if element.outcome == "one_way" and element.form == "box":  # only its top is a surface
        points = np.minimum(points, (np.inf, points[:, 1].min() + 1))
    return 0 if paint_shape(draft.tiles, tile, points, element.form, budget.consume) else 1


def _place_slopes(draft: RoomDraft, outline: MapObject) -> None:
    draft.source_map.budget.consume(len(outline.points) * len(draft.tiles) * 8)
    if outline.form == "round" or not place_slopes(draft.tiles, outline.points, outline.form):
        outline.add_warning("shapes")
