"""Conversion of a room to tile indices: one byte per cell, which indexes the tile sheet."""

import itertools

import numpy as np

from platformer_env.render.layout import TILE_INDEX_COUNT
from platformer_env.world.decor import Scenery, Skin
from platformer_env.world.physics import Physics
from platformer_env.world.room import Grid, Room
from platformer_env.world.tiles import ENTITY_FLAGS, KINDS, SOLID_FLAGS, Tile, TileFlag

SCENERY_OFFSET = 0  # added to a scenery id; id 0 is the background
WALL_TORCH_INDEX = 59
BORDER_INDEX = 60
PIT_INDEX = 61
DOOR_TOP_INDEX = 62
DOOR_BOTTOM_INDEX = 63
SKIN_OFFSET = 64  # added to a skin id
OVERFLOW_TILE_OFFSET = 115  # for tiles with TILE_OFFSET + tile >= AUTOTILE_OFFSET
TILE_OFFSET = 128  # added to a `Tile` value
AUTOTILE_OFFSET = 160

# Each autotiled index has 16 variants, numbered by the bitmask of its connected neighbors.
AUTOTILED_INDICES = (
    SKIN_OFFSET + Skin.GROUND,
    SKIN_OFFSET + Skin.POST,
    TILE_OFFSET + Tile.ONE_WAY,
    SCENERY_OFFSET + Scenery.CLOUD,
    SCENERY_OFFSET + Scenery.BUSH,
    SCENERY_OFFSET + Scenery.LEAVES,
)
LEFT, RIGHT, UP, DOWN = 1, 2, 4, 8
AUTOTILE_VARIANT_COUNT = 16
FIRST_VARIANT_BY_INDEX = {
    tile_index: AUTOTILE_OFFSET + group_index * AUTOTILE_VARIANT_COUNT
    for group_index, tile_index in enumerate(AUTOTILED_INDICES)
}

_overflow_indices = itertools.count(OVERFLOW_TILE_OFFSET)
INDEX_BY_TILE = {
    tile: TILE_OFFSET + tile if TILE_OFFSET + tile < AUTOTILE_OFFSET else next(_overflow_indices)
    for tile in Tile
    if tile > Tile.SOLID and not KINDS[tile].flags & ENTITY_FLAGS
}


def _get_tile_index(tile: Tile) -> int:
    """Return the tile sheet index of `tile`, before skins and autotiling are applied.

    An entity is drawn as a sprite, so its index is 0, except that a coin block has `Skin.BLOCK`.
    """
    if TileFlag.CONTAINS_COIN in KINDS[tile].flags:
        return SKIN_OFFSET + Skin.BLOCK
    return SKIN_OFFSET if tile is Tile.SOLID else INDEX_BY_TILE.get(tile, 0)


def _build_autotile_tables() -> tuple[bytes, bytes, bytes]:
    """Return three lookup tables for autotiling, each indexed by tile index.

    They give the index of the first variant, the bit of the autotile group (or 0), and the bitmask
    of the groups that treat the tile index as a connected neighbor.
    """
    first_variants = np.arange(TILE_INDEX_COUNT, dtype=np.uint8)
    group_bits = np.zeros(TILE_INDEX_COUNT, np.uint8)
    for group_index, tile_index in enumerate(AUTOTILED_INDICES):
        first_variants[tile_index] = FIRST_VARIANT_BY_INDEX[tile_index]
        group_bits[tile_index] = 1 << group_index
    solid_indices = [BORDER_INDEX, PIT_INDEX, *range(SKIN_OFFSET, TILE_OFFSET)]
    solid_indices += [
        tile_index for tile, tile_index in INDEX_BY_TILE.items() if KINDS[tile].flags & SOLID_FLAGS
    ]
    connection_masks = group_bits.copy()
    connection_masks[solid_indices] |= group_bits[SKIN_OFFSET + Skin.GROUND]
    return first_variants.tobytes(), group_bits.tobytes(), connection_masks.tobytes()


_TILE_INDEX_TABLE = bytes(map(_get_tile_index, Tile)).ljust(TILE_INDEX_COUNT, b"\0")
_FIRST_VARIANT_TABLE, _GROUP_BIT_TABLE, _CONNECTION_MASK_TABLE = _build_autotile_tables()


def looks(room: Room, physics: Physics) -> Grid:
    """Return the tile sheet index of every cell of `room`, as `PixelRenderer.draw` expects.

    A tile replaces the scenery in its cell, so gameplay elements have a uniform background.

    Args:
        room: The room to convert.
        physics: Determines the border tiles and the height of doors.

    Returns:
        A `uint8[room.height + 2, room.width + 2]` array. Its one-cell border represents
        everything outside the room.
    """
    background, foreground = compute_tile_layers(room, physics)
    return foreground + background * (foreground == 0)


def compute_tile_layers(room: Room, physics: Physics) -> Grid:
    """Return the tile indices of the scenery and the terrain: `uint8[2, height + 2, width + 2]`."""
    layers = np.zeros((2, room.height + 2, room.width + 2), np.uint8)
    background, foreground = layers
    terrain_indices = _apply_lookup_table(_TILE_INDEX_TABLE, room.terrain)
    background[1:-1, 1:-1] = room.scenery
    foreground[1:-1, 1:-1] = terrain_indices + room.skins * (terrain_indices == SKIN_OFFSET)
    _replace_wall_torches(background.ravel())
    if physics.footprint[1] > 1 and not physics.top_down:
        _extend_doors(foreground[1:])
    foreground[0] = 0 if physics.get_boundary_tile("above") is Tile.EMPTY else BORDER_INDEX
    foreground[-1] = PIT_INDEX if physics.get_boundary_tile("below") is Tile.EMPTY else BORDER_INDEX
    foreground[:, 0] = foreground[:, -1] = BORDER_INDEX
    return _apply_autotiling(layers)


def _apply_lookup_table(table: bytes, indices: Grid) -> Grid:
    # Several times faster than NumPy indexing, which first widens every index to 8 bytes.
    return np.frombuffer(indices.tobytes().translate(table), np.uint8).reshape(indices.shape)


def _replace_wall_torches(tile_indices: Grid) -> None:
    """Replace each torch between two back wall cells with `WALL_TORCH_INDEX`, in place."""
    is_wall = tile_indices == Scenery.BACK_WALL.value
    interior = tile_indices[1:-1]
    interior[(interior == Scenery.TORCH.value) & is_wall[:-2] & is_wall[2:]] = WALL_TORCH_INDEX


def _extend_doors(tile_indices: Grid) -> None:
    """Extend each door below an empty cell to a height of two cells, in place."""
    is_extensible = (tile_indices[1:] == TILE_OFFSET + Tile.DOOR) & (tile_indices[:-1] == 0)
    tile_indices[:-1][is_extensible] = DOOR_TOP_INDEX
    tile_indices[1:][is_extensible] = DOOR_BOTTOM_INDEX


def _apply_autotiling(layers: Grid) -> Grid:
    flat_indices = layers.ravel()
    stride = layers.shape[-1]
    variants = _apply_lookup_table(_FIRST_VARIANT_TABLE, flat_indices).copy()
    group_bits = _apply_lookup_table(_GROUP_BIT_TABLE, flat_indices[stride:-stride])
    connection_masks = _apply_lookup_table(_CONNECTION_MASK_TABLE, flat_indices)
    for neighbor_bit, offset in ((LEFT, -1), (RIGHT, 1), (UP, -stride), (DOWN, stride)):
        connections = connection_masks[stride + offset :][: len(group_bits)] & group_bits
        variants[stride:-stride] += (connections != 0) * np.uint8(neighbor_bit)
    return variants.reshape(layers.shape)
