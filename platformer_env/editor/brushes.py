"""The editor's brushes, derived from `KINDS`, `Skin` and `Scenery` so that none is omitted."""

from enum import Enum
from typing import NamedTuple

from platformer_env.world.decor import Scenery, Skin
from platformer_env.world.room import Room
from platformer_env.world.room_objects import Cell
from platformer_env.world.tiles import KINDS, Tile


class Brush(NamedTuple):
    """A paintable value: a `tile` with a `skin`, or a `scenery` id.

    A brush whose `tile` and `scenery` are both None sets the level's start cell.
    """

    name: str
    tile: Tile | None = None
    skin: int = 0
    scenery: int | None = None


def _format_name(member: Enum) -> str:
    return member.name.lower().replace("_", " ")


START_BRUSH = Brush("start")
TILE_ERASER = Brush("erase", Tile.EMPTY)
SCENERY_ERASER = Brush("erase scenery", scenery=Scenery.NONE)
BRUSHES_BY_LAYER = {
    "tiles": (
        *(Brush(_format_name(skin), Tile.SOLID, skin) for skin in Skin),
        *(
            Brush(_format_name(tile), tile)
            for tile in KINDS
            if tile not in (Tile.EMPTY, Tile.SOLID)
        ),
        START_BRUSH,
        TILE_ERASER,
    ),
    "scenery": (
        *(Brush(_format_name(scenery), scenery=scenery) for scenery in Scenery if scenery),
        SCENERY_ERASER,
    ),
}
BRUSHES = tuple(brush for brushes in BRUSHES_BY_LAYER.values() for brush in brushes)


def get_eraser(brush: Brush) -> Brush:
    """Return the eraser for the layer that `brush` paints."""
    return TILE_ERASER if brush.scenery is None else SCENERY_ERASER


def get_brush_at(room: Room, cell: Cell) -> Brush:
    """Return the brush for the topmost layer of `cell` in `room`.

    For a skin id or scenery id that is not in `BRUSHES`, returns a new `Brush`.
    """
    tile = next((enemy.tile for enemy in room.enemies if enemy.cell == cell), room[cell])
    column, row = cell
    skin = int(room.skins[row, column])
    scenery = int(room.scenery[row, column])
    if tile is Tile.EMPTY and scenery:
        fallback = Brush(f"scenery {scenery}", scenery=scenery)
    else:
        fallback = Brush(f"skin {skin}", tile, skin if tile is Tile.SOLID else 0)
    matches = (brush for brush in BRUSHES if brush._replace(name=fallback.name) == fallback)
    return next(matches, fallback)
