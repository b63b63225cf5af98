"""The mutable state of a level under construction: its grids, waypoints and cursor."""

import numpy as np

from platformer_env.compiler.jit import jit_class, make_jittable
from platformer_env.generator.constraints import (
    BOTTOM_MARGIN_ROWS,
    TOP_MARGIN_ROWS,
    GeneratorSettings,
)
from platformer_env.generator.rng import Rng
from platformer_env.world.decor import Scenery, Skin
from platformer_env.world.room import Grid
from platformer_env.world.tiles import Tile

# A material packs a tile and its skin into one byte, so that one write sets both.
SKIN_SHIFT = 4
TILE_MASK = (1 << SKIN_SHIFT) - 1
EMPTY, ONE_WAY, SPIKES, COIN, EXIT = map(
    int, (Tile.EMPTY, Tile.ONE_WAY, Tile.SPIKES, Tile.COIN, Tile.EXIT)
)
GROUND, BLOCK, BRICK, CRATE, POST = (
    int(Tile.SOLID | skin << SKIN_SHIFT)
    for skin in (Skin.GROUND, Skin.BLOCK, Skin.BRICK, Skin.CRATE, Skin.POST)
)
_BACK_WALL, _TORCH = int(Scenery.BACK_WALL), int(Scenery.TORCH)
_ENEMY_TILES = (int(Tile.ENEMY_LEFT), int(Tile.ENEMY_RIGHT))
_OVERFLOW_COLUMNS = 48  # lets a layout that exceeds `max_width` complete before it is rejected
_LIST_CAPACITY_PER_COLUMN = 4  # a column has at most three floors

Span = tuple[int, int]  # a half-open column range


@jit_class(table=np.empty((2, 2), np.int64))
class TripleList:
    """A fixed-capacity list of integer triples. It compiles much faster than Numba's lists."""

    length: int

    def __init__(self, capacity: int) -> None:
        self.table = np.empty((capacity, 3), np.int64)
        self.length = 0

    def get_item(self, index: int) -> tuple[int, int, int]:
        return self.table[index, 0], self.table[index, 1], self.table[index, 2]

    def append(self, first: int, second: int, third: int) -> None:
        assert self.length < len(self.table)
        self.table[self.length, 0] = first
        self.table[self.length, 1] = second
        self.table[self.length, 2] = third
        self.length += 1

    def pop(self, index: int) -> tuple[int, int, int]:
        item = self.get_item(index)
        old_length = self.length
        self.length = index
        for source_index in range(index + 1, old_length):
            self.append(*self.get_item(source_index))
        return item


@jit_class(
    settings=GeneratorSettings(*[0] * len(GeneratorSettings._fields)),
    cells=np.empty((2, 2), np.uint8),
    scenery=np.empty((2, 2), np.uint8),
)
class LevelBuilder:
    """A level under construction, with a cursor at the end of its route.

    The cursor is at the column boundary `x`, on top of the floor in `row`, and advances in
    `direction`. Floor surfaces are within `[min_floor_row, max_floor_row]`, and floors are filled
    with `material` down to `base_row`.
    """

    rng: Rng
    waypoints: TripleList  # (floor row, left, right)
    enemies: TripleList  # (column, row, tile)
    bonus_coin_spans: TripleList  # (row, left, right) of coins in dead ends
    coin_spans: TripleList  # (row, left, right) of candidate positions for the other coins
    structures: TripleList  # (index in `STRUCTURES`, 0, 0)
    spike_patch_count: int
    is_underground: bool
    prefers_hazard: bool  # whether the previous obstacle was not a hazard
    min_floor_row: int
    max_floor_row: int
    base_row: int
    material: int
    x: int
    row: int
    direction: int
    max_used_row: int  # the lowest row in use, which determines the bottom crop row
    end_column: int  # the column at which the last structure should end

    def __init__(self, settings: GeneratorSettings, rng: Rng) -> None:
        self.settings = settings
        self.rng = rng
        shape = settings.height, settings.max_width + _OVERFLOW_COLUMNS
        self.cells = np.zeros(shape, np.uint8)
        self.scenery = np.zeros(shape, np.uint8)
        capacity = _LIST_CAPACITY_PER_COLUMN * shape[1]
        self.waypoints = TripleList(capacity)
        self.enemies = TripleList(capacity)
        self.structures = TripleList(capacity)
        self.bonus_coin_spans = TripleList(capacity)
        self.coin_spans = TripleList(capacity)
        self.spike_patch_count = 0
        self.is_underground = False
        self.prefers_hazard = False
        self.min_floor_row = TOP_MARGIN_ROWS
        self.max_floor_row = settings.height - BOTTOM_MARGIN_ROWS
        self.base_row = settings.height
        self.material = GROUND
        self.x = 0
        self.row = self.max_floor_row
        self.direction = 1
        self.max_used_row = 0
        self.end_column = settings.max_width

    @property
    def has_fixed_floor_row(self) -> bool:
        """Whether `min_floor_row == max_floor_row`, as in one story of a switchback."""
        return self.min_floor_row == self.max_floor_row

    def fill_cells(self, material: int, left: int, right: int, top: int, bottom: int) -> None:
        fill_rectangle(self.cells, material, left, right, top, bottom)

    def advance_cursor(self, width: int) -> Span:
        start_x = self.x
        self.x += width * self.direction
        return (start_x, self.x) if self.direction > 0 else (self.x, start_x)

    def add_waypoint(self, row: int, left: int, right: int) -> None:
        """Append waypoint `[left, right)` in `row`, merging it with an adjacent last waypoint."""
        self.max_used_row = max(self.max_used_row, row)
        if self.waypoints.length:
            last_row, last_left, last_right = self.waypoints.get_item(self.waypoints.length - 1)
            if last_row == row and (last_right == left or last_left == right):
                self.waypoints.length -= 1
                left, right = min(left, last_left), max(right, last_right)
        self.waypoints.append(row, left, right)

    def add_base_floor(self, width: int) -> Span:
        """Add `width` floor columns without a waypoint, as an obstacle's base; return the span."""
        left, right = self.advance_cursor(width)
        self.fill_cells(self.material, left, right, self.row, self.base_row)
        return left, right

    def add_floor(self, width: int) -> Span:
        left, right = self.add_base_floor(width)
        if width > 0:
            self.add_waypoint(self.row, left, right)
        return left, right

    def add_landing(self) -> Span:
        max_extra_width = 0 if self.has_fixed_floor_row else 2
        return self.add_floor(self.settings.landing + self.rng.randint(0, max_extra_width))

    def add_ledge(self, material: int, row: int, left: int, right: int) -> None:
        self.fill_cells(material, left, right, row, row + 1)
        self.add_waypoint(row, left, right)

    def add_block_stack(self, material: int, width: int, height: int) -> Span:
        """Add floor, `width`×`height` blocks on it and a waypoint on top; return the span."""
        left, right = self.add_base_floor(width)
        self.fill_cells(material, left, right, self.row - height, self.row)
        self.add_waypoint(self.row - height, left, right)
        return left, right

    def shift_row(self, max_ascent: int, max_descent: int) -> None:
        """Move the cursor randomly, by at most `max_ascent` rows up or `max_descent` rows down.

        The move is also limited by the settings and the floor bounds.
        """
        max_ascent = min(max_ascent, self.settings.max_step, self.row - self.min_floor_row)
        max_descent = min(max_descent, self.settings.max_drop, self.max_floor_row - self.row)
        self.row += self.rng.randint(-max_ascent, max_descent)

    def can_add_enemy(self) -> bool:
        return self._is_below_quota(self.enemies.length, self.settings.enemies)

    def can_add_spikes(self) -> bool:
        return self._is_below_quota(self.spike_patch_count, self.settings.spikes)

    def _is_below_quota(self, count: int, max_count: int) -> bool:
        """Return whether `count` is below a quota that grows with `x`, to space hazards evenly."""
        return count < max_count and count * self.end_column < max_count * (self.x + 12)

    def add_enemy(self, row: int, left: int, right: int) -> None:
        """Add an enemy on floor `[left, right)` in `row`, which must end in walls or ledges."""
        column = self.rng.randint(left, right - 1)
        self.enemies.append(column, row - 1, self.rng.choice(_ENEMY_TILES))

    def add_spikes(self, row: int, left: int, right: int) -> None:
        self.fill_cells(SPIKES, left, right, row - 1, row)
        self.spike_patch_count += 1

    def add_coin_span(self, row: int, left: int, right: int) -> None:
        """Register up to three candidate coin cells at the center of `[left, right)`."""
        inset = max(right - left - 2, 0) // 2
        self.coin_spans.append(row, left + inset, right - inset)

    def add_back_wall(self, left: int, right: int, top: int, bottom: int) -> None:
        fill_rectangle(self.scenery, _BACK_WALL, left, right, top, bottom)

    def add_torch(self, column: int, row: int) -> None:
        self.scenery[row, column] = _TORCH


@make_jittable
def fill_rectangle(grid: Grid, value: int, left: int, right: int, top: int, bottom: int) -> None:
    for row in range(max(top, 0), min(bottom, grid.shape[0])):
        for column in range(left, min(right, grid.shape[1])):
            grid[row, column] = value


@make_jittable
def is_rectangle_empty(grid: Grid, left: int, right: int, top: int, bottom: int) -> bool:
    combined_bits = 0
    for row in range(top, min(bottom, grid.shape[0])):
        for column in range(left, right):
            combined_bits |= grid[row, column]
    return combined_bits == 0
