"""The level number range of each split, and the checksum that makes their layouts disjoint."""

import zlib

from platformer_env.world.room import Grid
from platformer_env.world.tiles import Tile

SPLITS = {
    "train": range(1_000_000_000),
    "validation": range(1_000_000_000, 1_500_000_000),
    "test": range(1_500_000_000, 2_000_000_000),
}
MAX_LEVEL_NUMBER = SPLITS["test"][-1]
_SOLID_TRANSLATION_TABLE = bytes(tile == Tile.SOLID for tile in range(256))


def compute_checksum(hashed_tiles: bytes, counted_tiles: bytes) -> int:
    """Return a checksum of the solid cells in `hashed_tiles`, modulo the number of splits.

    Each solid cell in `counted_tiles` adds 1, so adding blocks there can produce any checksum.
    """
    crc = zlib.crc32(hashed_tiles.translate(_SOLID_TRANSLATION_TABLE))
    return (crc + counted_tiles.count(Tile.SOLID)) % len(SPLITS)


def compute_split_checksum(tiles: Grid) -> int:
    """Return the checksum of a single room. For a generated level, it equals the split index."""
    return compute_checksum(tiles[:, 1:].tobytes(), tiles[:, 0].tobytes())


def count_checksum_blocks(checksum: int, level_number: int) -> int:
    """Return the number of solid cells that change `checksum` to the level's split index."""
    return (get_split_index(level_number) - checksum) % len(SPLITS)


def get_split_index(level_number: int) -> int:
    return next(index for index, numbers in enumerate(SPLITS.values()) if level_number in numbers)
