"""Resolution of door destinations between room drafts, and selection of the winning exits."""

from collections.abc import Callable, Iterable
from pathlib import PureWindowsPath

import numpy as np

from platformer_env.formats.ends.selector import EndpointSelector
from platformer_env.formats.imported.context import ImportContext
from platformer_env.formats.imported.doors import Door, find_doors
from platformer_env.formats.imported.fields import is_true
from platformer_env.formats.imported.geometry import Cells, to_cell_list, to_index
from platformer_env.formats.imported.locks import place_keys_and_locks
from platformer_env.formats.imported.roles import ART, DROPPED, TARGET
from platformer_env.formats.imported.room_draft import RoomDraft, drop_obstructed
from platformer_env.formats.imported.vocabulary import DOOR_TERMS, fold_name
from platformer_env.world.level import MAX_LINKS, MAX_ROOMS
from platformer_env.world.limits import MAX_CELLS, check_count_limit
from platformer_env.world.room import Room
from platformer_env.world.room_objects import Cell
from platformer_env.world.tiles import FLAGS_BY_TILE, SOLID_FLAGS, Tile, TileFlag

# Takes a door's draft and destination name. Returns that map's draft, or None if it is unreadable.
MapFinder = Callable[[RoomDraft, str], RoomDraft | None]
Passage = tuple[Cell, RoomDraft, Cell]  # an edge cell, the target draft and the arrival cell
PassageFinder = Callable[[RoomDraft], Iterable[Passage]]

_PROTECTED_FLAGS = (
    SOLID_FLAGS | TileFlag.HAZARD | TileFlag.KEY | TileFlag.LIFT
)  # an exit never replaces these


class RoomLinker:
    """A breadth-first traversal from the first map that adds doors and passages to the drafts."""

    def __init__(self, first: RoomDraft, context: ImportContext) -> None:
        self.drafts = [first]
        self.links: dict[RoomDraft, dict[Cell, tuple[RoomDraft, Cell]]] = {first: {}}
        self._context = context
        self._doors: list[Door] = []

    def discover_rooms(self, find_map: MapFinder, find_passages: PassageFinder) -> None:
        for draft in self.drafts:  # `_add_draft` appends to this list during the loop
            doors = find_doors(draft)
            self._doors += doors
            self._start_at_entrance(draft, doors)
            for door in doors:
                door.target = self._follow_door(door, find_map)
            for cell, target, arrival in (
                find_passages(draft) if self._context.follows_links else ()
            ):
                self._add_draft(target)
                cells = _paint_cells(draft, np.array([cell]), Tile.PASSAGE)
                self._add_links(draft, cells, (target, arrival))
        self._link_entrances_back()

    def place_doors(self) -> bool:
        """Paint all keys, locks and doors, and return whether any door is a winning exit."""
        first = self.drafts[0]
        first.start = self._context.endpoints.get("start", first.start)
        place_keys_and_locks(self.drafts)
        self._remove_doors_at_start()
        has_winner = self._place_winning_doors() or self._break_loop()
        for door in self._doors:
            door.element.read_property("instant")
            if door.target:
                self._place_linked_door(door, door.target)
        return has_winner

    def _add_draft(self, draft: RoomDraft) -> None:
        if draft not in self.links:
            self.drafts.append(draft)
            self.links[draft] = {}
            check_count_limit("rooms", len(self.drafts), MAX_ROOMS)
            check_count_limit("cells", sum(linked.tiles.size for linked in self.drafts), MAX_CELLS)

    def _start_at_entrance(self, draft: RoomDraft, doors: list[Door]) -> None:
        entrances = [door for door in doors if door.is_entrance]
        if draft.start is None and entrances:
            draft.start = entrances[0].marker.base_cell
            is_used = draft is self.drafts[0] and "start" not in self._context.endpoints
            for door in entrances if is_used and len(entrances) > 1 else ():
                door.element.add_warning("starts", door.name)

    def _follow_door(self, door: Door, find_map: MapFinder) -> RoomDraft | None:
        if door.is_entrance or "exit" in self._context.endpoints:
            return None
        if not door.map_name:
            if door.arrival_handle and not door.draft.find_object(door.arrival_handle):
                door.element.add_warning("missing", f"object {door.arrival_handle}")
                return None
            return door.draft if door.arrival_handle else None
        if not self._context.follows_links:
            return None
        if target := find_map(door.draft, door.map_name):
            self._add_draft(target)
        else:
            door.element.add_warning("missing", door.map_name)
        return target

    def _link_entrances_back(self) -> None:
        """Link each entrance to its destination, if that map is already a room of the level."""
        drafts = {fold_name(draft.name): draft for draft in self.drafts}
        for door in self._doors:
            if door.is_entrance and door.map_name:
                path = PureWindowsPath(fold_name(door.map_name))  # accepts both path separators
                door.target = drafts.get(path.name) or drafts.get(path.stem)

    def _remove_doors_at_start(self) -> None:
        kept = []
        for door in self._doors:
            if self._is_at_start(door) or (door.is_entrance and not door.target):
                door.marker.reassign("start", "the player enters by this door")
                if door.is_declared_exit and not (door.map_name or door.is_entrance):
                    door.element.add_warning("unused doors", door.name)
            else:
                kept.append(door)
        self._doors = kept

    def _is_at_start(self, door: Door) -> bool:
        """Return whether `door` overlaps the start, or is adjacent to it and not the only exit."""
        if door.draft is not self.drafts[0] or door.draft.start is None:
            return False
        is_only_exit = len(self._doors) == 1 and door.is_likely_exit
        distance = np.abs(door.marker.cells - door.draft.start).max(axis=1).min()
        return bool(distance <= (0 if is_only_exit else 1))

    def _place_winning_doors(self) -> bool:
        arrivals = {
            door.target.find_object(door.arrival_handle) for door in self._doors if door.target
        }
        unlinked = [door for door in self._doors if not door.target]
        for door in unlinked:
            if door.element in arrivals and not door.map_name:
                door.marker.reassign(TARGET, "another door leads to it")
        candidates = [door for door in unlinked if door.map_name or door.element not in arrivals]
        winners = [door for door in candidates if door.is_likely_exit] or candidates
        if "exit" in self._context.endpoints:
            winners = []
        winner_set = set(winners)
        self._drop_losing_doors([door for door in candidates if door not in winner_set])
        is_ambiguous = sum(not door.is_declared_exit for door in winners) > 1
        for door in winners if is_ambiguous else ():
            door.element.add_warning("winning doors", door.name)
        return sum(map(self._paint_winning_door, winners)) > 0

    def _paint_winning_door(self, door: Door) -> int:
        """Paint `door` as an exit, remove any links in its cells, and return the cell count."""
        cells = self._paint_door(door, door.marker.cells, Tile.EXIT)
        links = self.links[door.draft]
        for cell in to_cell_list(cells) if links else ():
            links.pop(cell, None)
        return len(cells)

    def _drop_losing_doors(self, doors: list[Door]) -> None:
        for door in doors:
            door.marker.reassign(DROPPED, "as a door that is not the exit")
            is_excluded = door.map_name and not self._context.follows_links
            if not (is_excluded or "exit" in self._context.endpoints):
                door.element.add_warning("unused doors", door.name)

    def _break_loop(self) -> bool:
        """Make the last door to the first map a winning exit, and return whether one was painted.

        A game's final map often links back to its first map.
        """
        first = self.drafts[0]
        for door in reversed(self._doors):
            leads_back = door.target is first and door.draft is not first
            if leads_back and not (door.arrival_handle or door.is_entrance):
                door.target = None
                door.element.add_warning("loop", door.draft.name)
                return self._paint_winning_door(door) > 0
        return False

    def _find_arrival(self, door: Door, target: RoomDraft) -> Cell:
        anchor = target.find_object(door.arrival_handle)
        if anchor and (cell := target.find_free_cell(anchor)):
            if not anchor.source or anchor.outcome == ART:
                anchor.set_outcome(TARGET, f"{door.name!r} leads to it")
            return cell
        if door.arrival_handle or target.start is None:
            door.element.add_warning("arrival", target.name)
        if target.start is None:
            target.start = EndpointSelector(
                Room(target.tiles), is_left_to_right=False
            ).select_start()
        return target.start

    def _place_linked_door(self, door: Door, target: RoomDraft) -> None:
        draft, (column, row) = door.draft, door.marker.base_cell
        is_on_floor = (
            row + 1 < draft.size[1]
            and FLAGS_BY_TILE[draft.tiles[row + 1, column]] & TileFlag.FLOOR.value
        )
        is_instant = is_true(door.element.properties.get("instant"))
        cells, tile = door.marker.cells, Tile.EXIT
        if door.has_term(DOOR_TERMS) and is_on_floor and not is_instant:
            cells, tile = cells[-1:], Tile.DOOR
        cells = self._paint_door(door, cells, tile)
        self._add_links(draft, cells, (target, self._find_arrival(door, target)))

    def _paint_door(self, door: Door, cells: Cells, tile: Tile) -> Cells:
        painted = _paint_cells(door.draft, cells, tile)
        if not len(painted):
            for element, count in door.marker.counts.items():
                drop_obstructed(element, count)
        return painted

    def _add_links(
        self, draft: RoomDraft, cells: Cells, destination: tuple[RoomDraft, Cell]
    ) -> None:
        check_count_limit("links", len(cells), MAX_LINKS)
        self.links[draft] |= dict.fromkeys(to_cell_list(cells), destination)


def _paint_cells(draft: RoomDraft, cells: Cells, tile: Tile) -> Cells:
    """Set those of `cells` that are not protected to `tile`, and return them."""
    cells = cells[FLAGS_BY_TILE[draft.tiles[to_index(cells)]] & _PROTECTED_FLAGS.value == 0]
    draft.tiles[to_index(cells)] = tile
    return cells
