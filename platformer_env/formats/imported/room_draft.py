"""A partially built room, without the exits, keys and locks that depend on other rooms."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from platformer_env.formats.imported.geometry import Cells, get_base_cell
from platformer_env.formats.imported.roles import DROPPED
from platformer_env.formats.imported.source_map import Element, MapObject, SourceMap
from platformer_env.formats.imported.vocabulary import fold_name
from platformer_env.world.room import Grid
from platformer_env.world.room_objects import Cell, Enemy, Track
from platformer_env.world.tiles import FLAGS_BY_TILE, SOLID_FLAGS

OBSTRUCTED = "inside a solid or outside the map"
MAX_DISPLACEMENT = 2  # in cells; objects are often placed slightly in the ground


@dataclass(eq=False)
class Marker:
    """An exit, a trigger, a key or a lock: an object, or a cluster of tiles."""

    counts: Counter[Element]  # the number of its cells or objects, by element
    cells: Cells  # the last one is `base_cell`

    @property
    def element(self) -> Element:
        return next(iter(self.counts))

    @property
    def base_cell(self) -> Cell:
        return int(self.cells[-1, 0]), int(self.cells[-1, 1])

    def reassign(self, outcome: str, rule: str) -> None:
        for element, count in self.counts.items():
            element.reassign(count, outcome, rule)


@dataclass(eq=False)
class RoomDraft:
    source_map: SourceMap
    tiles: Grid
    enemies: list[Enemy] = field(default_factory=list)
    tracks: dict[Cell, Track] = field(default_factory=dict)
    start: Cell | None = None
    markers: list[Marker] = field(default_factory=list)
    objects_by_handle: dict[str, MapObject] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.source_map.name

    @property
    def size(self) -> Cell:
        return self.tiles.shape[1], self.tiles.shape[0]

    def find_object(self, handle: str) -> MapObject | None:
        return self.objects_by_handle.get(fold_name(handle))

    def is_solid(self, cell: Cell) -> bool:
        return bool(FLAGS_BY_TILE[self.tiles[cell[::-1]]] & SOLID_FLAGS.value)

    def find_free_cell(
        self, map_object: MapObject, max_displacement: int = MAX_DISPLACEMENT
    ) -> Cell | None:
        """Return the base cell of `map_object`, or a non-solid cell near it, or None.

        The cell is clipped to the map, then moved up, each by at most `max_displacement` cells.
        """
        base = get_base_cell(map_object.points)
        column, row = np.clip(base, 0, np.subtract(self.size, 1)).tolist()
        if max(abs(column - base[0]), abs(row - base[1])) > max_displacement:
            return None
        rows = range(row, max(row - max_displacement, 0) - 1, -1)
        return next(((column, y) for y in rows if not self.is_solid((column, y))), None)


def drop_obstructed(element: Element, count: int = 1, rule: str = OBSTRUCTED) -> None:
    """Mark `count` occurrences of `element` as DROPPED, with a warning unless it is a coin."""
    element.reassign(count, DROPPED, rule)
    if count and element.outcome != "coin":
        element.add_warning("obstructed")
