"""The debug overlay that classifies the cells around the body as free, solid or in contact."""

import numpy as np
from numpy.typing import NDArray

from platformer_env.render.overlays import draw_box
from platformer_env.render.palette import Pixels
from platformer_env.render.placement import compute_body_pixel_position
from platformer_env.render.region import Region
from platformer_env.world import shapes
from platformer_env.world.physics import Physics
from platformer_env.world.room_objects import Cell
from platformer_env.world.scene import FrameField, Scene
from platformer_env.world.tiles import BLOCK_FLAGS, KINDS, SOLID_FLAGS, TILE_UNITS, TileFlag

FREE_COLOR, SOLID_COLOR, HIT_COLOR = "G", "o", "R"  # keys of `PALETTE`


def draw_collisions(frame: Pixels, scene: Scene, region: Region) -> None:
    """Outline the cells around the body: green if free, orange if solid, red if in contact.

    Args:
        frame: The `uint8[height, width, 3]` image to modify in place.
        scene: The state that `frame` shows.
        region: The rectangle of the room that `frame` shows, such as `View.region`.
    """
    size = region.tile_size
    for cell, color_code in compute_contact_colors(scene).items():
        x, y = region.to_screen(*cell)
        draw_box(frame, x + 1, y + 1, size - 2, size - 2, color_code)


def compute_contact_colors(scene: Scene) -> dict[Cell, str]:
    """Return the overlay's color code for each cell within half a tile of the body."""
    size = scene.physics.tile_size
    contact_mask = _build_contact_mask(scene.physics)
    height, width = contact_mask.shape
    center_x, bottom = compute_body_pixel_position(scene)
    left = center_x - width // 2
    top = bottom + 1 - height
    rows, columns = np.nonzero(contact_mask)
    contact_cells = set(zip((columns + left) // size, (rows + top) // size, strict=True))
    margin = size // 2 - 1
    return {
        (column, row): _get_cell_color(scene, (column, row), (column, row) in contact_cells, bottom)
        for row in range((top - margin) // size, (bottom + margin) // size + 1)
        for column in range((left - margin) // size, (left + width - 1 + margin) // size + 1)
    }


def _build_contact_mask(physics: Physics) -> NDArray[np.bool_]:
    """Return the body's terrain collision mask, dilated by one pixel along each axis."""
    shape = physics.body_shape if physics.top_down else "box"
    mask = shapes.build_shape_mask(shape, round(physics.body_width), round(physics.body_height))
    mask = np.pad(mask, 1)
    return np.any([np.roll(mask, shift, axis) for shift in (-1, 1) for axis in (0, 1)], axis=0)


def _get_cell_color(scene: Scene, cell: Cell, is_in_contact: bool, body_bottom: int) -> str:
    flags = _get_cell_flags(scene, cell)
    if flags & SOLID_FLAGS:
        return HIT_COLOR if is_in_contact else SOLID_COLOR
    if flags & TileFlag.FLOOR and not scene.physics.top_down:
        cell_top = cell[1] * scene.physics.tile_size
        is_supporting = scene.frame_fields[FrameField.GROUNDED] and body_bottom == cell_top
        return HIT_COLOR if is_in_contact and is_supporting else SOLID_COLOR
    return HIT_COLOR if is_in_contact and flags & TileFlag.HAZARD else FREE_COLOR


def _get_cell_flags(scene: Scene, cell: Cell) -> TileFlag:
    column, row = cell
    if not 0 <= column < scene.room.width:
        return KINDS[scene.physics.get_boundary_tile("beside")].flags
    if not 0 <= row < scene.room.height:
        return KINDS[scene.physics.get_boundary_tile("above" if row < 0 else "below")].flags
    tile = scene.room[cell]
    flags = KINDS[tile].flags
    sprite = tile, column * TILE_UNITS + TILE_UNITS // 2, (row + 1) * TILE_UNITS
    is_removable = flags & BLOCK_FLAGS & ~TileFlag.CONTAINS_COIN
    if is_removable and not (scene.sprites == sprite).all(axis=1).any():
        return TileFlag(0)
    return flags
