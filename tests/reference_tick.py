"""An unoptimized reference implementation of one tick, for every terrain type.

It ignores enemies, and takes the motion of the lifts as an input.
"""

import math
from types import SimpleNamespace
from typing import NamedTuple

from reference_collision import TILE_UNITS, get_covered_cells, sweep_axis

from platformer_env import Button, Tile

# The height, in tiles, at the left and right sides of the cell.
SLOPE_HEIGHTS = {
    Tile.SLOPE_UP: (0, 1),
    Tile.SLOPE_DOWN: (1, 0),
    Tile.GENTLE_UP_LOW: (0, 0.5),
    Tile.GENTLE_UP_HIGH: (0.5, 1),
    Tile.GENTLE_DOWN_HIGH: (1, 0.5),
    Tile.GENTLE_DOWN_LOW: (0.5, 0),
}
LOCK_COLOR_MASKS = {Tile.GOLD_LOCK: 1, Tile.SILVER_LOCK: 2, Tile.JADE_LOCK: 4}
WALLS = {Tile.SOLID, Tile.SPRING, Tile.BREAKABLE, Tile.COIN_BLOCK, *LOCK_COLOR_MASKS}
WALLS |= {Tile.TURRET_LEFT, Tile.TURRET_RIGHT}


class LiftMotion(NamedTuple):
    """A lift's bounds before a tick, and its displacement during that tick."""

    left: int
    right: int
    top: int
    dx: int
    dy: int


class ReferenceSimulator:
    """One room's tiles, with the blocks that are broken and the keys that are collected."""

    def __init__(self, tiles, physics):
        self.tiles = tiles.tolist()
        self.physics = physics
        self.broken_cells = set()
        self.key_mask = 0
        self.half_width = physics.to_units(physics.body_width / 2)

    def get_tile(self, column, row):
        if not 0 <= column < len(self.tiles[0]) or (row < 0 and not self.physics.open_sky):
            return Tile.SOLID
        tile = self.tiles[row][column] if 0 <= row < len(self.tiles) else Tile.EMPTY
        is_unlocked = LOCK_COLOR_MASKS.get(tile, 0) & self.key_mask
        return Tile.EMPTY if is_unlocked or (column, row) in self.broken_cells else tile

    def compute_surface_y(self, column, row, x):
        """Return the minimum y of a cell's solid region within the width of a body at `x`."""
        tile = self.get_tile(column, row)
        if tile not in SLOPE_HEIGHTS:
            return row * TILE_UNITS if tile in WALLS else math.inf
        left_height, right_height = SLOPE_HEIGHTS[tile]
        offsets = (
            min(max(side_x - column * TILE_UNITS, 0), TILE_UNITS)
            for side_x in (x - self.half_width, x + self.half_width)
        )
        gradient = right_height - left_height
        height = max(left_height * TILE_UNITS + gradient * offset for offset in offsets)
        return (row + 1) * TILE_UNITS - math.ceil(height)

    def overlaps_solid(self, x, y):
        cells = get_covered_cells(self.physics, x, y)
        return any(self.compute_surface_y(*cell, x) < y for cell in cells)

    def get_floor_cells(self, x, y):
        """Return the cells under a body at `x` whose top edge is exactly `y`."""
        columns = {column for column, _ in get_covered_cells(self.physics, x, y)}
        return [(column, y // TILE_UNITS) for column in columns if y % TILE_UNITS == 0]

    def is_one_way_floor(self, column, row):
        is_ladder_top = self.get_tile(column, row) == Tile.LADDER != self.get_tile(column, row - 1)
        return is_ladder_top or self.get_tile(column, row) == Tile.ONE_WAY

    def is_on_ladder(self, x, y):
        rows = {row for _, row in get_covered_cells(self.physics, x, y)}
        return any(self.get_tile(x // TILE_UNITS, row) == Tile.LADDER for row in rows)

    def sweep_vertical(self, x, y, dy, can_drop_through=lambda row: False):
        def is_blocked(start_y, end_y):
            edge = (end_y - 1) // TILE_UNITS * TILE_UNITS
            has_floor = any(self.is_one_way_floor(*cell) for cell in self.get_floor_cells(x, edge))
            if start_y <= edge < end_y and has_floor and not can_drop_through(edge // TILE_UNITS):
                return True
            return self.overlaps_solid(x, end_y)

        return sweep_axis(is_blocked, y, dy)

    def simulate_tick(self, fields, buttons, lifts):
        """Return the state `fields` after one tick, as a namespace. `lifts` are `LiftMotion`s."""
        body = SimpleNamespace(**fields)
        self.key_mask = body.keys
        pressed = {button for button in Button if buttons[button.bit_length() - 1]}
        direction_x = get_input_direction(pressed, Button.LEFT, Button.RIGHT)
        direction_y = get_input_direction(pressed, Button.UP, Button.DOWN)
        self.update_vertical_velocity(body, direction_y, Button.JUMP in pressed)
        lift_dx = self.move_vertically(body, direction_y, lifts)
        body.vx = direction_x * body.run_speed
        if body.climbing:
            should_center = pressed & {Button.UP, Button.DOWN}
            center_offset = TILE_UNITS // 2 - body.x % TILE_UNITS if should_center else 0
            body.vx = direction_x * body.walk_speed or clamp(center_offset, body.walk_speed)
            body.climbing = not body.grounded
        self.move_horizontally(body, clamp(body.vx + lift_dx, TILE_UNITS // 2))
        return body

    def update_vertical_velocity(self, body, direction_y, is_jump_pressed):
        tile_below = self.get_tile(body.x // TILE_UNITS, body.y // TILE_UNITS)
        is_attached = self.is_on_ladder(body.x, body.y) and (body.climbing or direction_y < 0)
        is_attached |= direction_y > 0 and tile_below == Tile.LADDER
        is_jumping = is_jump_pressed and body.vy < 0 and not body.climbing
        body.climbing = is_attached and not is_jumping
        if is_jump_pressed and (body.grounded or body.climbing):
            body.vy = -body.jump_speed
            body.climbing = False
        body.vy = min(body.vy + body.gravity, body.max_fall_speed)
        if body.climbing:
            body.vy = direction_y * body.walk_speed
            if direction_y < 0 and not self.is_on_ladder(body.x, body.y + body.vy):
                body.vy = (body.y - 1) // TILE_UNITS * TILE_UNITS - body.y

    def find_supporting_lift(self, body, lifts):
        """Return the next top and the dx of the highest lift that supports `body`, or (None, 0)."""
        contacts = [
            (lift.top + lift.dy, lift.dx)
            for lift in lifts
            if not body.climbing
            if lift.left - self.half_width < body.x < lift.right + self.half_width
            if (body.y == lift.top and body.vy > 0)
            or (body.y <= lift.top and body.y + body.vy > lift.top + lift.dy)
        ]
        return min(contacts, key=lambda contact: contact[0], default=(None, 0))

    def move_vertically(self, body, direction_y, lifts):
        """Update `body`, and return the horizontal displacement that a lift adds."""
        lift_top, lift_dx = self.find_supporting_lift(body, lifts)
        vy = body.vy if lift_top is None else lift_top - body.y

        def can_drop_through(row):
            is_ladder = self.get_tile(body.x // TILE_UNITS, row) == Tile.LADDER
            return (body.climbing and is_ladder) or (direction_y > 0 and self.physics.drop_through)

        y = self.sweep_vertical(body.x, body.y, vy, can_drop_through)
        is_blocked = y != body.y + vy
        body.y = y
        body.vy = 0 if is_blocked else vy
        body.grounded = is_blocked and vy > 0
        floor_tiles = [self.get_tile(*cell) for cell in self.get_floor_cells(body.x, y)]
        if body.grounded and Tile.SPRING in floor_tiles:
            body.vy = -min(body.jump_speed * 3 // 2, TILE_UNITS)
            body.grounded = False
        if is_blocked and vy < 0:
            cells = get_covered_cells(self.physics, body.x, y - 1)
            self.broken_cells |= {cell for cell in cells if self.get_tile(*cell) == Tile.BREAKABLE}
        if y == lift_top:
            body.vy = 0
            body.grounded = True
        if body.climbing and body.vy < 0 and not self.is_on_ladder(body.x, y):
            body.vy = 0
        return lift_dx if y == lift_top else 0

    def move_horizontally(self, body, dx):
        cells = {
            cell
            for x in (body.x, body.x + dx)
            for y in (body.y, body.y + 1)
            for cell in get_covered_cells(self.physics, x, y)
        }
        if not any(self.get_tile(*cell) in SLOPE_HEIGHTS for cell in cells):
            body.x = sweep_axis(lambda _, x: self.overlaps_solid(x, body.y), body.x, dx)
            return
        leading_edge = body.x + self.half_width if dx > 0 else self.half_width - body.x
        boundary_distance = min(-leading_edge % TILE_UNITS, abs(dx))
        for distance in (abs(dx), boundary_distance):
            x = body.x + int(math.copysign(distance, dx))
            if (y := self.find_step_y(x, body.y, distance, body.grounded)) is not None:
                body.x, body.y = x, y
                return

    def find_step_y(self, x, y, max_step, is_grounded):
        """Return the nearest free y at most `max_step` above `y`, or None if there is none.

        If `y` is free and `is_grounded`, return the y of any floor at most `max_step` below it.
        """
        if self.overlaps_solid(x, y):
            rows = range((y - max_step) // TILE_UNITS, (y - 1) // TILE_UNITS + 1)
            columns = {column for column, _ in get_covered_cells(self.physics, x, y)}
            top = min(self.compute_surface_y(column, row, x) for column in columns for row in rows)
            return top if y - max_step <= top < y and not self.overlaps_solid(x, top) else None
        floor_y = self.sweep_vertical(x, y, max_step + 1)
        return floor_y if is_grounded and floor_y <= y + max_step else y


def get_input_direction(pressed, negative, positive):
    return int(positive in pressed) - int(negative in pressed)


def clamp(value, limit):
    return min(max(value, -limit), limit)
