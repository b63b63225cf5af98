"""Classification of a whole map: the rules that compare its layers with each other."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from platformer_env.formats.imported.ambiguities import report_ambiguities
from platformer_env.formats.imported.classification import classify_element
from platformer_env.formats.imported.context import ImportContext
from platformer_env.formats.imported.geometry import get_base_cell, paint_shape, to_index
from platformer_env.formats.imported.roles import AREA_ROLES, ART, UNKNOWN
from platformer_env.formats.imported.source_map import Element, MapObject, SourceMap, TileGroup
from platformer_env.formats.imported.vocabulary import (
    COLLISION_TERMS,
    VISUAL_TERMS,
    get_default_role,
    has_term,
    is_neutral,
    split_terms,
)
from platformer_env.helpers.errors import LevelError
from platformer_env.world.limits import check_map_size
from platformer_env.world.room import Mask
from platformer_env.world.room_objects import Cell

_FULL_COVERAGE = 0.95  # the minimum fraction of the map that a backdrop or top-down floor covers
_CERTAIN_OVERLAP, _LIKELY_OVERLAP = 0.75, 0.25  # overlap fractions of tiles and collision data


def classify_map(source_map: SourceMap, context: ImportContext) -> Cell:
    """Classify every element, move an infinite map to the origin, and return the map's size."""
    tile_layers = [layer for layer in source_map.layers if layer.tiles and not layer.is_generated]
    for element in source_map.elements:
        if element.outcome == UNKNOWN:
            classify_element(element, context, tile_layers == [element.layer])
    size = source_map.size or _crop_infinite_map(source_map, context)
    _MapClassifier(source_map, size, context).apply_rules()
    report_ambiguities(source_map, context)
    return size


def _crop_infinite_map(source_map: SourceMap, context: ImportContext) -> Cell:
    extremes = []
    for group in source_map.tiles:
        origin = np.floor(group.layer.origin + 0.5)
        extremes += [origin + group.coordinates.min(0), origin + group.coordinates.max(0) + 1]
    for map_object in source_map.objects:
        if map_object.outcome in AREA_ROLES:
            extremes += [
                *map_object.points + np.array([0, 0.5 if map_object.form == "line" else 0])
            ]
        elif map_object.outcome not in (ART, UNKNOWN):
            cell = np.array(get_base_cell(map_object.points), float)
            extremes += [cell, cell + 1]
    if not extremes:
        raise LevelError("the map is infinite, and nothing is drawn in it")
    origin = np.floor(np.min(extremes, axis=0))
    width, height = map(int, np.ceil(np.max(extremes, axis=0)) - origin)
    if height == 1 and not source_map.objects:  # a single floor needs a free row for the start
        origin[1] -= 1
        height += 1
    check_map_size(width, height)
    for layer in source_map.layers:
        layer.origin = layer.origin - origin
    for map_object in source_map.objects:
        map_object.points = map_object.points - origin
    if origin.any():
        context.add_decision("cells", f"the editor's {tuple(map(int, origin))} is (0, 0) here")
    return width, height


def _is_in_collision_layer(element: Element) -> bool:
    return not element.layer.is_generated and has_term(element.layer.names, COLLISION_TERMS)


def _is_declared_solid(element: Element) -> bool:
    """Return whether the file or the user states that `element` collides."""
    is_declared = element.is_overridden or element.term in COLLISION_TERMS
    is_collision_data = element.layer.is_logical or _is_in_collision_layer(element)
    return element.outcome == "solid" and (is_declared or is_collision_data)


def _is_implied_solid(element: Element) -> bool:
    return element.outcome == "solid" and not _is_declared_solid(element)


def _is_unclassified(element: Element) -> bool:
    return element.outcome == UNKNOWN and not element.source


def _is_platform(element: Element) -> bool:
    is_named = split_terms(element.name) == ("platform",)
    return element.outcome == "solid" and is_named and not element.is_overridden


def _has_visual_name(element: Element) -> bool:
    names = element.layer.names
    return has_term(names, VISUAL_TERMS) or ART in map(get_default_role, names)


def _set_outcomes(elements: Iterable[Element], outcome: str, rule: str, warning: str = "") -> None:
    for element in elements:
        element.set_outcome(outcome, rule)
        if warning:
            element.add_warning(warning)


def _measure_overlap(drawn: Mask, collision: Mask) -> float:
    """Return the fraction of the top cells of `drawn` that are in or directly above `collision`.

    It is 0 if the masks share under `_LIKELY_OVERLAP` of the smaller one's cells, as when `drawn`
    is only adjacent to `collision`.
    """
    smaller_count = min(int(drawn.sum()), int(collision.sum()))
    if (drawn & collision).sum() < _LIKELY_OVERLAP * max(smaller_count, 1):
        return 0
    surface, supported = drawn.copy(), collision.copy()
    surface[1:] &= ~drawn[:-1]
    supported[:-1] |= collision[1:]
    return float((surface & supported).sum() / surface.sum())


class _MapClassifier:
    def __init__(self, source_map: SourceMap, size: Cell, context: ImportContext) -> None:
        self._map = source_map
        self._size = size
        self._context = context
        self._elements = source_map.elements
        self._layers = [layer.tiles for layer in source_map.layers if layer.tiles]
        self._named_solid_count = sum(element.outcome == "solid" for element in self._elements)

    def apply_rules(self) -> None:
        self._classify_platforms_in_collision_layers()
        for groups in self._layers:
            self._classify_top_down_floor(groups)
            self._classify_by_tile_collision(groups)
        if not self._has_solids():
            self._guess_solids()
        for groups in self._layers:
            self._compare_with_collision(groups)
            self._warn_of_distinct_tiles(groups)
        self._classify_remaining_art()
        solids = [element for element in self._elements if element.outcome == "solid"]
        if not all(map(_is_platform, solids)):
            for element in filter(_is_platform, solids):
                element.add_warning("one way")

    def _rasterize(self, elements: Iterable[Element]) -> Mask:
        mask, budget = np.zeros(self._size[::-1], bool), self._map.budget
        budget.consume(mask.size // 8)
        for element in elements:
            if isinstance(element, TileGroup):
                mask[to_index(element.get_cells(self._size, budget)[0])] = True
            elif isinstance(element, MapObject):
                paint_shape(mask, True, element.points, element.form, budget.consume)
        return mask

    def _get_coverage(self, groups: list[TileGroup]) -> float:
        area = sum(group.count * group.layer.cell_size**2 for group in groups)
        return area / (self._size[0] * self._size[1])

    def _has_solids(self) -> bool:
        return "solid" in self._context.replaced_roles or any(
            element.outcome == "solid"
            or (element.is_overridden and get_default_role(element.name) == "solid")
            for element in self._elements
        )

    @cached_property
    def _collision_elements(self) -> list[Element]:
        return [
            element
            for element in self._elements
            if _is_declared_solid(element)
            or (element.outcome in AREA_ROLES and _is_in_collision_layer(element))
        ]

    @cached_property
    def _collision_mask(self) -> Mask:
        return self._rasterize(self._collision_elements)

    @cached_property
    def _has_collision_layer(self) -> bool:
        layered = [item for item in self._collision_elements if _is_in_collision_layer(item)]
        if any(item.kind == "cell" and item.outcome == "solid" for item in layered):
            return True
        return bool(layered) and self._are_shapes_drawn()

    def _classify_platforms_in_collision_layers(self) -> None:
        platforms = filter(_is_in_collision_layer, filter(_is_platform, self._map.objects))
        _set_outcomes(platforms, "one_way", "a platform among collision shapes")

    def _classify_top_down_floor(self, groups: list[TileGroup]) -> None:
        implied = [group for group in groups if _is_implied_solid(group)]
        if self._get_coverage(implied) >= _FULL_COVERAGE and self._named_solid_count > 1:
            _set_outcomes(implied, ART, "its layer covers the map, like a top-down floor")
            if not self._context.mapping.physics:
                implied[0].add_warning(
                    "view", f"the layer {implied[0].layer_name!r} covers the map"
                )

    def _classify_by_tile_collision(self, groups: list[TileGroup]) -> None:
        """Classify the tile `groups` of one layer by their collision shapes and flags.

        If some tiles of the layer have shapes or flags, those without them are assumed to be art.
        """
        if "solid" not in self._context.replaced_roles:
            unclassified = filter(_is_unclassified, groups)
            shaped = [group for group in unclassified if group.definition.shape_count]
            if shaped and not (_has_visual_name(shaped[0]) and self._named_solid_count):
                # If the map has named solids, the shapes may be only hitboxes.
                warning = "maybe art" if self._named_solid_count else ""
                _set_outcomes(shaped, "solid", "it has collision shapes", warning)
                self._classify_unnamed_tiles(groups, "other tiles of its layer have shapes")
        if any(group.source == "property" and _is_declared_solid(group) for group in groups):
            implied = [group for group in groups if group.source == "layer"]
            rule = "other tiles of its layer have a collision flag"
            _set_outcomes(filter(_is_implied_solid, implied), ART, rule, "maybe solid")

    def _classify_unnamed_tiles(self, elements: Iterable[Element], rule: str) -> None:
        """Classify the visible, unlabeled and unclassified members of `elements` as art."""
        for element in filter(_is_unclassified, elements):
            layer = element.layer
            is_drawn = layer.is_visible and not layer.is_logical
            if is_drawn and all(map(is_neutral, element.label_texts)):
                element.set_outcome(ART, rule)

    def _guess_solids(self) -> None:
        for groups in self._layers:
            layer = groups[0].layer
            if layer.is_visible and not layer.is_generated and self._get_coverage(groups) < 1:
                rule = "nothing is named as solid, and its layer has gaps"
                _set_outcomes(filter(_is_unclassified, groups), "solid", rule, "guessed solid")
        if not any(element.outcome in AREA_ROLES - {"hazard"} for element in self._elements):
            self._context.add_decision("solid", "nothing", "no solid", self._map.name)

    def _compare_with_collision(self, groups: list[TileGroup]) -> None:
        """Reclassify the implied solids in `groups` as art if they overlap collision data."""
        implied = [group for group in groups if _is_implied_solid(group)]
        if not implied or not self._collision_elements or any(map(_is_declared_solid, groups)):
            return
        overlap = _measure_overlap(self._rasterize(implied), self._collision_mask)
        if overlap >= _LIKELY_OVERLAP:
            warning = "" if overlap >= _CERTAIN_OVERLAP else "maybe solid"
            _set_outcomes(implied, ART, "it is drawn over collision data", warning)
        elif overlap or self._has_collision_layer:
            for group in implied:
                group.add_warning("maybe art")

    def _warn_of_distinct_tiles(self, groups: list[TileGroup]) -> None:
        """Warn of distinct unnamed collision tiles, which may be slopes or one-way platforms."""
        if len(self._layers) == 1 and not groups[0].layer.is_logical:
            return
        unnamed = [
            group
            for group in groups
            if group.source == "layer" and _is_declared_solid(group)
            if all(map(is_neutral, group.label_texts)) and not group.definition.shape_count
        ]
        if len({group.definition.selectors[0] for group in unnamed}) > 1:
            for group in unnamed:
                group.add_warning("distinct tiles", group.definition.selectors[0])

    def _classify_remaining_art(self) -> None:
        generated = [group for group in self._map.tiles if group.layer.is_generated]
        for group in generated:
            if _is_unclassified(group) and all(map(is_neutral, group.label_texts)):
                group.set_outcome(ART, "auto-layer rules generate it")
        if not self._has_solids():
            return
        drawn = [*self._map.tiles, *(item for item in self._map.objects if item.is_sprite)]
        self._classify_unnamed_tiles(filter(_has_visual_name, drawn), "its layer has a visual name")
        for groups in self._layers:
            if self._get_coverage(groups) >= _FULL_COVERAGE and all(map(_is_unclassified, groups)):
                self._classify_unnamed_tiles(groups, "its layer covers the map, like a backdrop")
        if any(map(_is_unclassified, self._map.tiles)) and (
            any(map(_is_declared_solid, self._map.tiles)) or self._are_shapes_drawn()
        ):
            self._classify_unnamed_tiles(self._map.tiles, "the map has collision data elsewhere")

    def _are_shapes_drawn(self) -> bool:
        """Return whether solid shape objects overlap the unclassified tiles, as their outlines."""
        shapes = [item for item in self._map.objects if item.outcome == "solid"]
        mask = self._rasterize(item for item in shapes if not item.is_sprite)
        tiles = self._rasterize(filter(_is_unclassified, self._map.tiles))
        larger_count = max(int(mask.sum()), int(tiles.sum()), 1)
        return bool((mask & tiles).sum() >= _LIKELY_OVERLAP * larger_count)
