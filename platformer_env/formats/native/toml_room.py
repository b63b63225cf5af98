"""Reader of one room of a `.toml` level, excluding its links."""

import string
import sys

import numpy as np

from platformer_env.formats.glyphs import GlyphGrid
from platformer_env.formats.native.text import LEGEND
from platformer_env.formats.native.toml_table import TomlTable
from platformer_env.helpers.errors import LevelError
from platformer_env.world.decor import MAX_DECOR_ID
from platformer_env.world.room import Grid, Room
from platformer_env.world.room_objects import Cell, Enemy, Track
from platformer_env.world.tiles import ENEMY_TILES, KINDS, START_GLYPH

ROOM_KEYS = ("theme", "tiles", "scenery", "skins", "start", "enemies", "tracks", "links")
DECOR_GLYPHS = ("." + string.digits[1:] + string.ascii_letters)[: MAX_DECOR_ID + 1]

_DECOR_LEGEND = {glyph: value for value, glyph in enumerate(DECOR_GLYPHS)} | {"0": 0}
_ENEMY_LEGEND = {KINDS[tile].glyph: tile for tile in ENEMY_TILES}


def read_room(table: TomlTable, name: str) -> tuple[Room, Cell | None]:
    """Return the room that `table` defines, and its start cell or None."""
    grid_text = table.get("tiles", str)
    with table.annotate_errors("tiles"):
        glyphs = GlyphGrid(grid_text)
        base_room = Room(glyphs.decode(LEGEND))
        start = glyphs.find_unique_cell(START_GLYPH)
    if "start" in table:
        start = _read_start(table, base_room, start)
    scenery, skins = (_read_decor(table, key, base_room) for key in ("scenery", "skins"))
    enemies = _read_enemies(table, base_room)
    theme = table.get("theme", str, default=base_room.theme).lower()
    with table.annotate_errors("theme"):
        room = Room(base_room.terrain, scenery, skins, enemies, theme=theme, name=name)
    return _attach_tracks(table, room), start


def _attach_tracks(table: TomlTable, room: Room) -> Room:
    tracks: dict[Cell, Track] = {}
    track_starts = room.find_track_starts() if "tracks" in table else {}
    for entry in table.get_tables("tracks"):
        entry.validate_keys(("cell", "stops", "speed"))
        track = Track(entry.get_cell("cell"), entry.get_cells("stops"), _read_speed(entry))
        with entry.annotate_errors():
            room.check_track(track, track_starts)
        if tracks.setdefault(track_starts[track.cell], track) is not track:
            raise entry.make_error(f"the entity at {track.cell} has a track already")
    return room.replace(tracks=list(tracks.values())) if tracks else room


def _read_speed(entry: TomlTable) -> float | None:
    speed = entry.get("speed", float, int, default=None)
    if speed is not None and not 0 <= speed < sys.float_info.max:
        raise entry.make_error("speed must be 0 or more; the tile sets the direction", "speed")
    return speed


def _read_start(table: TomlTable, room: Room, marked_start: Cell | None) -> Cell:
    start = table.get_cell("start")
    with table.annotate_errors("start"):
        if marked_start not in (None, start):
            raise LevelError(f"the start is also marked by the {START_GLYPH} at {marked_start}")
        room.check_free_cell(start, "the start")
    return start


def _read_decor(table: TomlTable, key: str, room: Room) -> Grid | None:
    if key not in table:
        return None
    grid_text = table.get(key, str)
    with table.annotate_errors(key):
        grid = GlyphGrid(grid_text).decode(_DECOR_LEGEND)
        height, width = grid.shape
        if height != room.height or width > room.width:
            raise LevelError(f"{key} is {width}×{height}, but tiles is {room.width}×{room.height}")
    return np.pad(grid, ((0, 0), (0, room.width - width)))


def _read_enemies(table: TomlTable, room: Room) -> list[Enemy]:
    """Return the enemies of `room`, modified by the entries of the key `enemies`.

    An entry with a `tile` adds an enemy. Any other sets the speed of the enemy in its `cell`.
    """
    enemy_by_cell = {enemy.cell: enemy for enemy in room.enemies}
    extra_enemies = []
    for entry in table.get_tables("enemies"):
        entry.validate_keys(("cell", "speed", "tile"))
        cell = entry.get_cell("cell")
        speed = _read_speed(entry)
        if "tile" in entry:
            extra_enemies.append(_read_extra_enemy(entry, room, cell)._replace(speed=speed))
        elif cell in enemy_by_cell:
            enemy_by_cell[cell] = enemy_by_cell[cell]._replace(speed=speed)
        else:
            raise entry.make_error(
                f"no enemy is drawn at {cell}; draw one, or give this entry a tile"
            )
    return [*enemy_by_cell.values(), *extra_enemies]


def _read_extra_enemy(entry: TomlTable, room: Room, cell: Cell) -> Enemy:
    glyph = entry.get("tile", str)
    if glyph not in _ENEMY_LEGEND:
        raise entry.make_error(f"an enemy's tile is one of {' '.join(_ENEMY_LEGEND)}", "tile")
    with entry.annotate_errors("cell"):
        room.check_free_cell(cell, "an enemy")
    return Enemy(cell, _ENEMY_LEGEND[glyph])
