"""Assignment of a level's start and exit from options, file markers or automatic selection."""

from typing import Any, NamedTuple

from platformer_env.formats.ends.selector import EndpointSelector
from platformer_env.helpers.errors import LevelError
from platformer_env.helpers.validation import is_integer, is_pair
from platformer_env.world.level import Level
from platformer_env.world.room import Room
from platformer_env.world.room_objects import Cell
from platformer_env.world.tiles import EXIT_FLAGS, Tile, compute_flag_mask

ENDPOINT_NOTE = "none is marked; chose {}"
ENDPOINT_WARNING = (
    "No {role} is marked, so we chose {position}. Name it, or give its cell, as `{role}`."
)


class Endpoints(NamedTuple):
    room: Room
    start: Cell
    descriptions: dict[str, str]  # the position of each automatically selected endpoint, by role

    def to_level(self, **level_fields: Any) -> Level:
        """Return a one-room level with a note and an import warning for each selected endpoint."""
        items = self.descriptions.items()
        notes = tuple(f"{role}: {ENDPOINT_NOTE.format(text)}" for role, text in items)
        warnings = tuple(ENDPOINT_WARNING.format(role=role, position=text) for role, text in items)
        return Level((self.room,), self.start, notes=notes, doubts=warnings, **level_fields)


def is_cell(value: Any) -> bool:
    return is_pair(value) and all(map(is_integer, value))


def assign_endpoints(
    room: Room,
    marked_start: Cell | None,
    start: Any = None,
    exit: Any = None,
    *,
    needs_exit: bool = True,
    is_left_to_right: bool = False,
) -> Endpoints:
    """Apply the options `start` and `exit` to `room`, and select any missing endpoint."""
    if exit is not None:
        room = add_exit(room, _validate_option(room, "exit", exit), replaces_others=True)
    start = marked_start if start is None else _validate_option(room, "start", start)
    selector = EndpointSelector(room, is_left_to_right)
    descriptions = {}
    if start is None:
        start = selector.select_start()
        descriptions["start"] = f"{start}"
    if needs_exit and not selector.exits.any() and (exit := selector.select_exit(start)):
        room = add_exit(room, exit)
        is_reachable = selector.get_reachable_mask(start)[exit[::-1]]
        descriptions["exit"] = f"{exit}" if is_reachable else f"{exit}, which may be out of reach"
    return Endpoints(room, start, descriptions)


def _validate_option(room: Room, name: str, value: Any) -> Cell:
    if not is_cell(value):
        raise LevelError(f"the option {name} must be a cell (column, row), not {value!r}")
    cell = int(value[0]), int(value[1])
    room.check_free_cell(cell, f"the option {name}")
    return cell


def add_exit(room: Room, cell: Cell, replaces_others: bool = False) -> Room:
    tiles = room.terrain.copy()
    if replaces_others:
        tiles[compute_flag_mask(tiles, EXIT_FLAGS)] = Tile.EMPTY
    tiles[cell[::-1]] = Tile.EXIT
    return room.replace(tiles=tiles, enemies=room.enemies)
