"""Random terrain mutation, for evolutionary curricula."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from platformer_env.helpers.errors import LevelError
from platformer_env.helpers.validation import is_integer, validate_int
from platformer_env.world.level import Level
from platformer_env.world.tiles import Tile

Grid = NDArray[np.uint8]

_TERRAIN_TILES = (Tile.EMPTY, Tile.SOLID, Tile.ONE_WAY, Tile.SPIKES, Tile.COIN)
_IS_MUTABLE_TILE = np.isin(
    np.arange(len(Tile)), (*_TERRAIN_TILES, Tile.ENEMY_LEFT, Tile.ENEMY_RIGHT)
)
_MAX_EDIT_COUNT = 1000
_MAX_ATTEMPTS = 1000


def mutate(level: Level, rng: np.random.Generator | int, edits: int = 3, number: int = -1) -> Level:
    """Return a copy of a level with random edits to the terrain of one room.

    Each edit raises, lowers or widens a floor, adds a pit, a platform, spikes or an enemy, or
    clears up to three cells. Exits, keys, ladders and the cells around spawn points are unchanged.

    Args:
        level: The parent level, which is not modified.
        rng: A random number generator, or a non-negative seed.
        edits: The number of edits, from 1 to 1000.
        number: A caller-defined id for the result, reported as `info["level"]`.

    Returns:
        A level that differs from `level` and has the same visual seed. It has no stored solution
        and may be unsolvable.

    Raises:
        TypeError: If `rng` is neither a generator nor a non-negative integer.
        ValueError: If `edits` is out of range.
        LevelError: If `level` has no mutable floor cell.
    """
    edit_count = validate_int("edits", edits, 1, _MAX_EDIT_COUNT)
    if not isinstance(rng, np.random.Generator):
        if not is_integer(rng) or int(rng) < 0:
            raise TypeError(f"rng must be a numpy.random.Generator or a seed, got {rng!r}")
        rng = np.random.default_rng(int(rng))
    for _ in range(_MAX_ATTEMPTS):
        room_index = int(rng.integers(len(level.rooms)))
        original_tiles = level.rooms[room_index].tiles
        mutable_mask = _compute_mutable_mask(level, room_index)
        tiles = _apply_edits(original_tiles, mutable_mask, edit_count, rng)
        if (tiles != original_tiles).any():
            return _make_child(level, room_index, tiles, number)
    raise LevelError(f"level {level.name!r} has no floor cell that is mutable")


def _apply_edits(
    original_tiles: Grid, mutable_mask: NDArray[np.bool_], edit_count: int, rng: np.random.Generator
) -> Grid:
    floor_cells = np.argwhere(_compute_floor_mask(original_tiles))
    if not (mutable_mask.any() and len(floor_cells)):
        return original_tiles
    tiles = original_tiles.copy()
    for row, column in rng.choice(floor_cells, edit_count):
        _EDIT_FUNCTIONS[rng.integers(len(_EDIT_FUNCTIONS))](tiles, row, column, rng)
    return np.where(mutable_mask, tiles, original_tiles)


def _make_child(parent: Level, room_index: int, tiles: Grid, level_number: int) -> Level:
    rooms = list(parent.rooms)
    rooms[room_index] = rooms[room_index].replace(tiles=tiles)
    child = parent.replace(
        rooms=rooms,
        number=level_number,
        visual_seed=parent.get_visual_seed(),
        has_generated_ancestor=parent.has_generated_ancestor or bool(parent.solution),
    )
    return child.replace(name=f"{parent.name.partition('~')[0]}~{child.digest[:8]}")


def _compute_floor_mask(tiles: Grid) -> NDArray[np.bool_]:
    tiles_above = np.pad(tiles, ((1, 0), (0, 0)), constant_values=Tile.SOLID)[:-1]
    return ((tiles == Tile.SOLID) | (tiles == Tile.ONE_WAY)) & (tiles_above != Tile.SOLID)


def _compute_mutable_mask(level: Level, room_index: int) -> NDArray[np.bool_]:
    """Return a mask of the cells that have a mutable tile and are not around a spawn point."""
    room = level.rooms[room_index]
    mask = _IS_MUTABLE_TILE[room.tiles] & _IS_MUTABLE_TILE[room.terrain]
    links = (link for source_room in level.rooms for link in source_room.links)
    spawn_cells = [link.arrival for link in links if link.room == room_index]
    if room_index == 0:
        spawn_cells.append(level.start)
    for column, row in spawn_cells:
        mask[max(row - 2, 0) : row + 2, max(column - 1, 0) : column + 2] = False
    return mask


def _raise_floor(tiles: Grid, row: int, column: int, rng: np.random.Generator) -> None:
    tiles[row - 1, column : column + rng.integers(1, 4)] = Tile.SOLID


def _lower_floor(tiles: Grid, row: int, column: int, rng: np.random.Generator) -> None:
    tiles[row, column : column + rng.integers(1, 4)] = Tile.EMPTY


def _add_pit(tiles: Grid, row: int, column: int, rng: np.random.Generator) -> None:
    tiles[row - 1 :, column] = Tile.EMPTY


def _extend_floor(tiles: Grid, row: int, column: int, rng: np.random.Generator) -> None:
    tiles[row, max(column - 1, 0) : column + 2] = tiles[row, column]


def _add_platform(tiles: Grid, row: int, column: int, rng: np.random.Generator) -> None:
    tiles[max(row - 3, 0), column : column + rng.integers(2, 5)] = Tile.ONE_WAY


def _add_hazard(tiles: Grid, row: int, column: int, rng: np.random.Generator) -> None:
    tiles[row - 1, column] = rng.choice([Tile.SPIKES, Tile.ENEMY_LEFT])


def _clear_cells(tiles: Grid, row: int, column: int, rng: np.random.Generator) -> None:
    tiles[row - 1, max(column - 1, 0) : column + 2] = Tile.EMPTY


_EDIT_FUNCTIONS: list[Callable[[Grid, int, int, np.random.Generator], None]] = [
    _raise_floor,
    _lower_floor,
    _add_pit,
    _extend_floor,
    _add_platform,
    _add_hazard,
    _clear_cells,
]
