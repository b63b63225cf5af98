"""The `.txt` format: a text grid of glyphs, without metadata."""

from platformer_env.formats.ends.endpoints import assign_endpoints
from platformer_env.formats.glyphs import GlyphGrid
from platformer_env.formats.source import Source
from platformer_env.helpers.errors import LevelError
from platformer_env.world.level import Level
from platformer_env.world.room import Room
from platformer_env.world.room_objects import Cell
from platformer_env.world.tiles import KINDS, START_GLYPH, Tile

LEGEND = {tile_spec.glyph: tile for tile, tile_spec in KINDS.items()} | {START_GLYPH: Tile.EMPTY}
_ERROR_HINT = '. For a Mario-style level, pass format="mario"; for others, a mapping'


def read_level(source: Source, start: Cell | None = None, exit: Cell | None = None) -> Level:
    glyphs = GlyphGrid(source.decode_text())
    room = Room(glyphs.decode(LEGEND, _ERROR_HINT))
    marked_start = glyphs.find_unique_cell(START_GLYPH)
    if marked_start is None and start is None:
        raise LevelError(f"no {START_GLYPH} marks the start{_ERROR_HINT}")
    return assign_endpoints(room, marked_start, start, exit, needs_exit=False).to_level()


def encode_level(level: Level) -> bytes:
    return level.to_text().encode()
