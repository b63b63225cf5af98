"""Reader of the native `.toml` format, which stores a complete level and links to other files."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from platformer_env.formats.native.toml_room import ROOM_KEYS, read_room
from platformer_env.formats.native.toml_table import TomlTable
from platformer_env.formats.source import NotALevelError, Source, prefix_errors
from platformer_env.helpers.errors import LevelError
from platformer_env.world.decor import CAMERA_MODES
from platformer_env.world.level import MAX_ROOMS, Level, RecordRow
from platformer_env.world.limits import MAX_CELLS
from platformer_env.world.physics import Physics
from platformer_env.world.room import Room
from platformer_env.world.room_objects import Cell, Link
from platformer_env.world.tiles import EXIT_FLAGS, KINDS, START_GLYPH

VERSION = 1
_LEVEL_KEYS = ("version", "name", "credit", "number", "physics", "camera", "visual_seed")

LinkedFileReader = Callable[[Source], Level | None]


@dataclass(eq=False)
class _UnlinkedRoom:
    """A parsed room whose `link_tables` have not been resolved."""

    room: Room
    start: Cell | None
    link_tables: list[TomlTable]
    source: Source


def read_level(source: Source, read_linked_file: LinkedFileReader) -> Level:
    """Read the level in `source`, including the rooms of all linked files.

    `read_linked_file` must return the level in a linked file, or None if that file is TOML.
    """
    graph = _RoomGraph(read_linked_file)
    metadata = graph.add_document(source)
    start = graph.nodes[0].start
    if start is None:
        raise LevelError(f"no {START_GLYPH} marks the start in the first room's tiles")
    # Resolving a link can append to `graph.nodes` during this iteration.
    rooms = [graph.resolve_links(node, source) for node in graph.nodes]
    metadata |= {"notes": tuple(graph.notes), "doubts": tuple(graph.warnings)}
    return Level(tuple(rooms), start, record=tuple(graph.record), **metadata)


class _RoomGraph:
    """The rooms of a file and of all transitively linked files, each of which is read once."""

    def __init__(self, read_linked_file: LinkedFileReader) -> None:
        self._read_linked_file = read_linked_file
        self.nodes: list[_UnlinkedRoom] = []
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.record: list[RecordRow] = []
        self._room_indices_by_path: dict[Path | None, list[int]] = {}
        self._path_by_reference: dict[tuple[Path | None, str], Path | None] = {}

    def add_document(self, source: Source) -> dict[str, Any]:
        """Add the rooms of a TOML file, and return its metadata as keywords of `Level`."""
        root = TomlTable.parse(source.decode_text())
        _validate_version(root)
        for table in _get_room_tables(root):
            name = "" if table is root else table.get("name", str, default="")
            room, start = read_room(table, name)
            self._add_node(_UnlinkedRoom(room, start, table.get_tables("links"), source))
        return _read_metadata(root)

    def _add_node(self, node: _UnlinkedRoom) -> None:
        self._room_indices_by_path.setdefault(node.source.path, []).append(len(self.nodes))
        self.nodes.append(node)
        cell_count = sum(node.room.terrain.size for node in self.nodes)
        if len(self.nodes) > MAX_ROOMS or cell_count > MAX_CELLS:
            raise LevelError(f"a level may have {MAX_ROOMS} rooms and {MAX_CELLS:,} cells in all")

    def resolve_links(self, node: _UnlinkedRoom, root_source: Source) -> Room:
        """Return `node.room` with its links. Errors outside `root_source` name their file."""
        if node.source is not root_source:
            with prefix_errors(node.source.path):
                return self.resolve_links(node, node.source)
        links: dict[Cell, Link] = {}
        for table in node.link_tables:
            link = self._read_link(table, node)
            if links.setdefault(link.cell, link) is not link:
                raise table.make_error(f"a second link starts at {link.cell}")
        return node.room.replace(links=list(links.values())) if links else node.room

    def _read_link(self, table: TomlTable, node: _UnlinkedRoom) -> Link:
        table.validate_keys(("cell", "room", "file", "arrival"))
        cell = table.get_cell("cell")
        target_index = self._find_target_index(table, node)
        target = self.nodes[target_index]
        arrival = table.get_cell("arrival") if "arrival" in table else target.start
        if arrival is None:
            raise table.make_error(
                f"the link needs an arrival, or a {START_GLYPH} in its target room"
            )
        with table.annotate_errors():
            node.room.check_free_cell(cell, "the link")
            if not KINDS[node.room[cell]].flags & EXIT_FLAGS:
                raise LevelError(f"the link at {cell} is not on an exit or a door")
            target.room.check_free_cell(arrival, "the arrival")
        return Link(cell, target_index, arrival)

    def _find_target_index(self, table: TomlTable, node: _UnlinkedRoom) -> int:
        path = node.source.path
        if "file" in table:
            reference = table.get("file", str)
            with table.annotate_errors("file"):
                path = self._load_reference(node.source, reference)
        room_indices = self._room_indices_by_path[path]
        if "room" not in table:
            return room_indices[0] if "file" in table else self.nodes.index(node)
        room_id = table.get("room", str, int)
        names = [self.nodes[index].room.name for index in room_indices]
        if isinstance(room_id, str):
            matches = [i for i, name in enumerate(names) if name.casefold() == room_id.casefold()]
            room_id = matches[0] if len(matches) == 1 else room_id
        if isinstance(room_id, int) and 0 <= room_id < len(room_indices):
            return room_indices[room_id]
        choices = ", ".join(repr(name or index) for index, name in enumerate(names))
        raise table.make_error(f"room must name exactly one of {choices}, not {room_id!r}", "room")

    def _load_reference(self, origin: Source, reference: str) -> Path | None:
        if (origin.path, reference) not in self._path_by_reference:
            source = origin.open_reference(reference)
            self._path_by_reference[origin.path, reference] = source.path
            if source.path not in self._room_indices_by_path:
                with prefix_errors(reference):
                    self._add_file(source, reference)
        return self._path_by_reference[origin.path, reference]

    def _add_file(self, source: Source, reference: str) -> None:
        if (level := self._read_linked_file(source)) is None:
            self.add_document(source)
            return
        self._add_node(_UnlinkedRoom(level.rooms[0], level.start, [], source))
        self.notes += [f"{reference}: {note}" for note in level.notes]
        self.warnings += [f"{reference}: {warning}" for warning in level.doubts]
        self.record += level.record


def _validate_version(root: TomlTable) -> None:
    if "version" not in root:
        error = root.make_error(f"the file must begin with: version = {VERSION}")
        raise error if "tiles" in root or "rooms" in root else NotALevelError(str(error))
    version = root.get("version", int)
    if version != VERSION:
        raise root.make_error(f"this release reads version {VERSION}, not {version}", "version")


def _get_room_tables(root: TomlTable) -> list[TomlTable]:
    """Return one table per room. Without a `rooms` key, `root` itself defines the only room."""
    rooms = root.get_tables("rooms")
    root.validate_keys((*_LEVEL_KEYS, "rooms", *(() if rooms else ROOM_KEYS)))
    for room in rooms:
        room.validate_keys(("name", *ROOM_KEYS))
    return rooms or [root]


def _read_metadata(root: TomlTable) -> dict[str, Any]:
    type_by_key = {"name": str, "credit": str, "number": int, "visual_seed": int}
    metadata = {
        key: root.get(key, value_type) for key, value_type in type_by_key.items() if key in root
    }
    camera = root.get("camera", str, default=CAMERA_MODES[0]).lower()
    if camera not in CAMERA_MODES:
        raise root.make_error(f"camera must be one of {', '.join(CAMERA_MODES)}", "camera")
    return metadata | {"camera": camera, "physics": read_physics(root)}


def read_physics(root: TomlTable) -> Physics | None:
    """Parse the optional key `physics`: a profile name, or a table of a profile and overrides."""
    setting = root.get("physics", str, dict, default=None)
    if not isinstance(setting, dict):
        with root.annotate_errors("physics"):
            return None if setting is None else Physics.profile(setting)
    table = root.get_table("physics")
    table.validate_keys(("profile", *(field.name for field in fields(Physics))))
    profile = table.get("profile", str)
    overrides = {key: value for key, value in setting.items() if key != "profile"}
    try:
        return Physics.profile(profile).replace(**overrides)
    except ValueError as error:
        invalid_keys = [key for key in overrides if str(error).startswith(f"{key} ")]
        raise table.make_error(error, *invalid_keys) from None
