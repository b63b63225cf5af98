"""An unoptimized reference implementation of tile collisions. Lengths are in 1/65536 tile."""

import numpy as np

from platformer_env import Tile
from platformer_env.world import shapes

TILE_UNITS = 65536
SOLID_TILES = (Tile.SOLID, Tile.SPRING)


def is_solid(tiles, physics, column, row):
    height, width = tiles.shape
    if not 0 <= column < width:
        return True
    if row < 0:
        return physics.top_down or not physics.open_sky
    return tiles[row, column] in SOLID_TILES if row < height else physics.top_down


def get_covered_cells(physics, x, y):
    """Return the (column, row) of each cell that the box of a body at (`x`, `y`) overlaps."""
    half_width = physics.to_units(physics.body_width / 2)
    height = physics.to_units(physics.body_height)
    columns = range((x - half_width) // TILE_UNITS, (x + half_width - 1) // TILE_UNITS + 1)
    rows = range((y - height) // TILE_UNITS, (y - 1) // TILE_UNITS + 1)
    return [(column, row) for column in columns for row in rows]


def compute_mask_cells(physics, x, y):
    """Return the (column, row) of each cell that contains a pixel of the body's mask."""
    tile_size = physics.tile_size
    width, height = round(physics.body_width), round(physics.body_height)
    pixel_rows, pixel_columns = np.nonzero(
        shapes.build_shape_mask(physics.body_shape, width, height)
    )
    # The engine rounds a wall's offset half up, which rounds the body's position half down.
    left = int(np.ceil(x * tile_size / TILE_UNITS - width / 2 - 0.5))
    top = int(np.ceil(y * tile_size / TILE_UNITS - height - 0.5))
    columns, rows = (left + pixel_columns) // tile_size, (top + pixel_rows) // tile_size
    return set(zip(columns.tolist(), rows.tolist(), strict=True))


def overlaps_solid(tiles, physics, x, y):
    covered_cells = get_covered_cells(physics, x, y)
    solid_cells = [cell for cell in covered_cells if is_solid(tiles, physics, *cell)]
    if not solid_cells or not physics.top_down or physics.body_shape == "box":
        return bool(solid_cells)
    return not compute_mask_cells(physics, x, y).isdisjoint(solid_cells)


def is_on_one_way_platform(tiles, physics, x, y):
    """Return whether `y` is exactly the top edge of a one-way cell under the body."""
    height, width = tiles.shape
    row = y // TILE_UNITS
    if y % TILE_UNITS != 0 or not 0 <= row < height:
        return False
    columns = {column for column, _ in get_covered_cells(physics, x, y) if 0 <= column < width}
    return any(tiles[row, column] == Tile.ONE_WAY for column in columns)


def sweep_axis(is_blocked, position, displacement):
    """Return `position` advanced by `displacement`, or until `is_blocked(start, end)` holds.

    The step size is halved at each obstacle, down to one unit.
    """
    step_size = TILE_UNITS // 16
    direction = 1 if displacement > 0 else -1
    remaining_distance = abs(displacement)
    while step_size:
        target = position + direction * step_size
        if step_size <= remaining_distance and not is_blocked(position, target):
            position = target
            remaining_distance -= step_size
        else:
            step_size //= 2
    return position


def sweep_vertical(tiles, physics, x, y, vy):
    def is_blocked(start_y, end_y):
        edge = (end_y - 1) // TILE_UNITS * TILE_UNITS
        if start_y <= edge < end_y and is_on_one_way_platform(tiles, physics, x, edge):
            return True
        return overlaps_solid(tiles, physics, x, end_y)

    return sweep_axis(is_blocked, y, vy)


def sweep_horizontal(tiles, physics, x, y, vx):
    return sweep_axis(lambda _, end_x: overlaps_solid(tiles, physics, end_x, y), x, vx)
