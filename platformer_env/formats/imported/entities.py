"""Placement of enemies, lifts, coins, markers and the start in a room's painted terrain."""

from collections import Counter, defaultdict

import numpy as np

from platformer_env.formats.imported.context import ImportContext
from platformer_env.formats.imported.fields import is_true
from platformer_env.formats.imported.geometry import (
    Cells,
    Points,
    find_clusters,
    get_shape_cells,
    to_cell_list,
    to_index,
)
from platformer_env.formats.imported.movement import Movement
from platformer_env.formats.imported.roles import DROPPED, ENEMIES
from platformer_env.formats.imported.room_draft import Marker, RoomDraft, drop_obstructed
from platformer_env.formats.imported.source_map import OPERATION_COST, Element, MapObject, TileGroup
from platformer_env.world.limits import MAX_ENEMIES, check_count_limit
from platformer_env.world.room_objects import Cell, Enemy, Track
from platformer_env.world.tiles import FLAGS_BY_TILE, SOLID_FLAGS, Tile

_DEFAULT_LIFT_WIDTH = 2
_PLATFORM_ROLES = ("lift", "one_way", "solid")


class EntityPlacer:
    def __init__(self, draft: RoomDraft, context: ImportContext) -> None:
        self._draft = draft
        self._context = context
        self._budget = draft.source_map.budget

    def place_entities(self, elements: list[Element], movements: dict[Element, Movement]) -> None:
        objects = [element for element in elements if isinstance(element, MapObject)]
        # Turrets are solid, so they are placed first.
        for turret in (item for item in objects if item.outcome == "turret"):
            self._place_object(turret)
        self._place_tiles([element for element in elements if isinstance(element, TileGroup)])
        for map_object in (item for item in objects if item.outcome != "turret"):
            movement = movements.get(map_object)
            if map_object.outcome in _PLATFORM_ROLES:
                self._place_lift(map_object, movement)
            elif movement:
                self._place_on_path(map_object, movement)
            else:
                self._place_object(map_object)
        self._select_start()

    def _get_free_cells(self, cells: Cells) -> Cells:
        return cells[FLAGS_BY_TILE[self._draft.tiles[to_index(cells)]] & SOLID_FLAGS.value == 0]

    def _place_tiles(self, groups: list[TileGroup]) -> None:
        placements_by_marker_type = defaultdict(list)
        for group in groups:
            role = group.outcome
            cells, outside_count = group.get_cells(self._draft.size, self._budget, role == "lock")
            free_cells = cells if role == "lock" else self._get_free_cells(cells)
            drop_obstructed(group, outside_count + len(cells) - len(free_cells))
            if role == "lift":
                self._draft.tiles[to_index(free_cells)] = Tile.LIFT_LEFT
                group.add_warning("lifts")
            elif role in ENEMIES:
                check_count_limit(
                    "enemies", len(self._draft.enemies) + len(free_cells), MAX_ENEMIES
                )
                tile = Tile(ENEMIES[role] + int(_is_facing_right(group)))
                self._draft.enemies += [Enemy(cell, tile) for cell in to_cell_list(free_cells)]
            else:
                marker_type = role, *group.label_texts, repr(group.properties)
                placements_by_marker_type[marker_type].append((group, free_cells))
        for placements in placements_by_marker_type.values():
            self._add_tile_markers(placements)

    def _add_tile_markers(self, placements: list[tuple[TileGroup, Cells]]) -> None:
        """Add a marker per cell cluster in `placements`, since a door may span several tiles."""
        cells = np.vstack([group_cells for _, group_cells in placements])
        owners = np.repeat(
            np.arange(len(placements)), [len(group_cells) for _, group_cells in placements]
        )
        for indices in find_clusters(cells):
            self._budget.consume(OPERATION_COST, object_count=1)
            owner_indices, counts = np.unique(owners[indices], return_counts=True)
            groups: list[Element] = [placements[index][0] for index in owner_indices]
            count_by_group = Counter(dict(zip(groups, counts.tolist(), strict=True)))
            self._draft.markers.append(Marker(count_by_group, cells[indices]))

    def _place_object(self, map_object: MapObject) -> None:
        draft, role = self._draft, map_object.outcome
        # A coin inside a block is hidden there, so it is not displaced.
        cell = (
            draft.find_free_cell(map_object, 0)
            if role == "coin"
            else draft.find_free_cell(map_object)
        )
        if cell is None or (
            role == "coin" and draft.tiles[cell[::-1]] not in (Tile.EMPTY, Tile.COIN)
        ):
            drop_obstructed(map_object)
        elif role == "coin":
            draft.tiles[cell[::-1]] = Tile.COIN
        elif role == "turret":
            draft.tiles[cell[::-1]] = Tile.TURRET_LEFT + int(_is_facing_right(map_object))
        elif role in ENEMIES:
            enemy = Enemy(cell, Tile(ENEMIES[role] + int(_is_facing_right(map_object))))
            if role == "saw":
                map_object.read_property("speed")
                self._add_tracked_enemy(map_object, enemy, Track(cell, ()))
            else:
                draft.enemies.append(enemy)
        else:
            self._add_object_marker(map_object, cell)

    def _add_object_marker(self, map_object: MapObject, base_cell: Cell) -> None:
        size = self._draft.size
        area = get_shape_cells(map_object.points, map_object.form, size, self._budget.consume)
        cells = area if map_object.outcome == "lock" else self._get_free_cells(area)
        self._draft.markers.append(Marker(Counter([map_object]), np.vstack([cells, base_cell])))

    def _place_on_path(self, map_object: MapObject, movement: Movement) -> None:
        stops = self._clip_to_map(np.floor(movement.centers))
        index = next((i for i, stop in enumerate(stops) if not self._draft.is_solid(stop)), None)
        if index is None:
            drop_obstructed(map_object)
            return
        role = "saw" if map_object.outcome in ("saw", "hazard") else "flyer"
        map_object.set_outcome(role, f"{map_object.rule}; it follows a path")
        track = Track(stops[index], tuple(stops[index + 1 :]), movement.speed)
        self._add_tracked_enemy(map_object, Enemy(track.cell, ENEMIES[role]), track)

    def _add_tracked_enemy(self, map_object: MapObject, enemy: Enemy, track: Track) -> None:
        if track.cell in self._draft.tracks:
            drop_obstructed(map_object, rule="in the cell of another track")
        else:
            self._draft.enemies.append(enemy)
            self._draft.tracks[track.cell] = track

    def _place_lift(self, lift: MapObject, movement: Movement | None) -> None:
        if lift.outcome != "lift":
            lift.set_outcome("lift", f"{lift.rule}; it follows a path")
            lift.warnings = [warning for warning in lift.warnings if warning[0] != "one way"]
        width, height = np.ptp(lift.points, axis=0)
        if movement and not movement.has_explicit_size:
            width, height = _DEFAULT_LIFT_WIDTH, 0
        if not (movement and movement.has_explicit_size):
            lift.add_warning("lifts")
        width = min(max(round(width), 1), self._draft.size[0])
        centers = movement.centers if movement else lift.points.mean(0)[None]
        stops = self._clip_to_map(np.floor(centers - (width / 2, height / 2) + 0.5), width)
        if (cell := self._find_lift_cell(stops, width)) is None:
            drop_obstructed(lift)
            return
        self._draft.tiles[cell[1], cell[0] : cell[0] + width] = Tile.LIFT_LEFT
        if movement:
            self._draft.tracks[cell] = Track(cell, tuple(stops[1:]), movement.speed)

    def _find_lift_cell(self, stops: list[Cell], width: int) -> Cell | None:
        """Return the first cell from `stops[0]` to `stops[1]` where a lift of `width` fits.

        Its cells must be empty and not adjacent to another lift. Return None if there is no such
        cell.
        """
        start, end = stops[0], stops[:2][-1]
        step_count = int(np.abs(np.subtract(end, start)).max()) + 1
        for column, row in to_cell_list(np.linspace(start, end, step_count).round().astype(int)):
            self._budget.consume(OPERATION_COST)
            row_tiles = self._draft.tiles[row]
            is_isolated = Tile.LIFT_LEFT not in row_tiles[max(column - 1, 0) : column + width + 1]
            is_empty = not row_tiles[column : column + width].any()
            if is_isolated and is_empty and (column, row) not in self._draft.tracks:
                return column, row
        return None

    def _clip_to_map(self, points: Points, width: int = 1) -> list[Cell]:
        return to_cell_list(points.clip(0, np.subtract(self._draft.size, (width, 1))).astype(int))

    def _select_start(self) -> None:
        draft = self._draft
        starts = [marker for marker in draft.markers if marker.element.outcome == "start"]
        starts.sort(key=_get_start_rank)
        draft.markers = [marker for marker in draft.markers if marker.element.outcome != "start"]
        draft.start = starts[0].base_cell if starts else None
        for marker in starts[1:]:
            marker.reassign(DROPPED, "as an additional start")
        if (
            len({marker.base_cell for marker in starts}) > 1
            and "start" not in self._context.endpoints
        ):
            for marker in starts:
                starts[0].element.add_warning("starts", marker.element.name)


def _get_start_rank(marker: Marker) -> tuple[bool, ...]:
    """Return a sort key that orders start markers from the most to the least explicit."""
    element = marker.element
    is_implied = element.source == "layer"
    return not element.is_overridden, not element.is_certain, is_implied, element.term == "spawn"


def _is_facing_right(element: Element) -> bool:
    directions = {text.lower() for text in element.label_texts}
    directions |= {key for key in ("left", "right") if is_true(element.read_property(key))}
    for key in ("direction", "facing"):
        if (value := str(element.properties.get(key)).lower()) in ("left", "right"):
            element.read_property(key)
            directions.add(value)
    if element.outcome == "turret" and "reverse" in element.properties:
        directions.add("left" if is_true(element.read_property("reverse")) else "right")
    return "right" in directions and "left" not in directions
