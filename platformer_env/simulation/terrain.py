"""Collision queries against the tile grid of the current room."""

from collections.abc import Iterator
from typing import NamedTuple

from platformer_env.compiler.language import (
    Operand,
    Variable,
    Varying,
    clamp,
    maximum,
    minimum,
    varying_range,
    when,
    when_scalarized,
    where,
)
from platformer_env.compiler.memory import Buffer
from platformer_env.level_data.layout import MARGIN_ABOVE, MARGIN_SIDE
from platformer_env.simulation import entity_state
from platformer_env.simulation.buffers import LEVEL_DATA
from platformer_env.simulation.state import EnvState
from platformer_env.world.tiles import EXTENDED_FLAGS, TILE_BITS, TILE_UNITS, Tile, TileFlag

_BYTE_BROADCAST = 0x01010101  # multiplying by it copies a byte to all four bytes of a word
_REMOVABLE_FLAGS = TileFlag.BREAKABLE | TileFlag.LOCK
_SOLID_BITS = (TileFlag.WALL | TileFlag.FLOOR).value


class Box(NamedTuple):
    """An axis-aligned box with inclusive bounds in length units. It spans at most four columns."""

    left: Varying
    top: Varying
    right: Varying
    bottom: Varying


class CellFlags(NamedTuple):
    """The low and high `TileFlag` bytes of up to four columns, packed with one byte per column."""

    flags: Varying
    extended_flags: Varying

    def has_flags(self, mask: TileFlag) -> Varying:
        """Return whether any column has a flag of `mask`, whose flags must share one byte."""
        if mask & EXTENDED_FLAGS:
            return self.extended_flags.has_bits((mask.value >> 8) * _BYTE_BROADCAST)
        return self.flags.has_bits(mask.value * _BYTE_BROADCAST)

    def get_column(self, column_offset: Operand) -> "CellFlags":
        """Return the flags of the single column at `column_offset` from the left."""
        return CellFlags(*(word >> column_offset * 8 & 0xFF for word in self))


class GridCell(NamedTuple):
    """The coordinates and flags of one cell."""

    column: Varying
    row: Varying
    cell_flags: CellFlags


class CellContact(NamedTuple):
    """The result of a contact query. `column` and `row` are valid only if `is_touching`."""

    is_touching: Varying
    column: Varying
    row: Varying


def to_cell_index(position: Varying) -> Varying:
    """Convert `position`, in length units, to a column or row index."""
    return position >> TILE_BITS


def get_body_box(state: EnvState, x: Varying, y: Varying) -> Box:
    """Return the bounding box of a body whose bottom center is at (`x`, `y`)."""
    return Box(x - state.half_width, y - state.body_height, x + state.half_width - 1, y - 1)


def get_distance_to_cell_edge(position: Varying, is_positive: Varying) -> Varying:
    """Return the signed offset from `position` to an edge of its cell.

    The edge is the cell's last length unit if `is_positive`, and otherwise its first.
    """
    return where(is_positive, position | TILE_UNITS - 1, position & -TILE_UNITS) - position


def read_box_flags(state: EnvState, box: Box) -> CellFlags:
    """Return the union of the flags in each column of `box`, which is no taller than the body."""
    row = to_cell_index(box.top)
    stride = state.width + MARGIN_SIDE
    depth = to_cell_index(box.bottom) - row
    if state.physics.get_boundary_tile("above") is Tile.EMPTY:  # all higher rows are also empty
        row = maximum(row, -MARGIN_ABOVE)
    table_row = row * state.physics.max_overlapped_cells[1] + depth
    offset = state.level_offset + state.cells_offset + table_row * stride + to_cell_index(box.left)
    column_mask = (0x100 << (to_cell_index(box.right) - to_cell_index(box.left) << 3)) - 1
    flags = LEVEL_DATA[offset] & column_mask
    if not state.has_tile_flags(EXTENDED_FLAGS):
        return CellFlags(flags, flags & 0)
    # The two loads are independent, so the compiler eliminates whichever is unused.
    extended_flags = LEVEL_DATA[offset + state.extended_flags_offset]
    extended_flags &= where(state.extended_flags_offset == 0, 0, column_mask)
    return CellFlags(flags, extended_flags)


def read_row_flags(state: EnvState, left: Varying, right: Varying, y: Varying) -> CellFlags:
    """Return `read_box_flags` for the horizontal segment from `left` to `right` at `y`."""
    return read_box_flags(state, Box(left, y, right, y))


def read_box_solids(state: EnvState, box: Box) -> CellFlags:
    """Return `read_box_flags`, without `WALL` and `FLOOR` for broken blocks and passable locks."""
    cells = read_box_flags(state, box)
    if not state.has_tile_flags(_REMOVABLE_FLAGS):
        return cells
    flags = Variable(cells.flags)
    may_be_broken = cells.has_flags(TileFlag.BREAKABLE) & (state.broken_block_count > 0)
    may_be_unlocked = cells.has_flags(TileFlag.LOCK) & (state.keys > 0)
    with when_scalarized(may_be_broken | may_be_unlocked):
        flags.value &= ~(_SOLID_BITS * _BYTE_BROADCAST)
        for cell in iterate_cells(state, box):
            solid_bits = _compute_solid_bits(state, cell)
            flags.value |= solid_bits.value << (cell.column - to_cell_index(box.left)) * 8
    return CellFlags(flags.value, cells.extended_flags)


def _compute_solid_bits(state: EnvState, cell: GridCell) -> Variable:
    """Return the `WALL` and `FLOOR` bits of `cell`, or 0 if it is broken or its key is held."""
    solid_bits = Variable(cell.cell_flags.flags & _SOLID_BITS)
    with when(cell.cell_flags.has_flags(_REMOVABLE_FLAGS)):
        block_index = read_block_index(state, cell)
        with when(block_index >= 0):
            solid_bits.value = where(entity_state.is_removed(block_index), 0, solid_bits.value)
        is_unlocked = (block_index < 0) & (-block_index & state.keys != 0)
        solid_bits.value = where(is_unlocked, 0, solid_bits.value)
    return solid_bits


def read_row_solids(state: EnvState, left: Varying, right: Varying, y: Varying) -> CellFlags:
    """Return `read_box_solids` for the horizontal segment from `left` to `right` at `y`."""
    return read_box_solids(state, Box(left, y, right, y))


def is_on_floor(state: EnvState) -> Varying:
    """Return whether a floor supports the body, whose y must be on a cell boundary."""
    body = get_body_box(state, state.x, state.y)
    floor_cells = read_row_solids(state, body.left, body.right, state.y)
    return floor_cells.has_flags(TileFlag.FLOOR) | state.physics.top_down


def iterate_cells(state: EnvState, box: Box) -> Iterator[GridCell]:
    """Yield each cell that `box` overlaps. The loop is slow, so use it only in rare branches."""
    for row_offset in varying_range(to_cell_index(box.bottom) - to_cell_index(box.top) + 1):
        row = to_cell_index(box.top) + row_offset
        cells = read_row_flags(state, box.left, box.right, row << TILE_BITS)
        for column_offset in varying_range(to_cell_index(box.right) - to_cell_index(box.left) + 1):
            column = to_cell_index(box.left) + column_offset
            yield GridCell(column, row, cells.get_column(column_offset))


def read_block_index(state: EnvState, cell: GridCell) -> Varying:
    """Return the entity index of the block in `cell` or, for a lock, its negated color bit."""
    table_offset = state.level_offset + state.block_indices_offset
    return LEVEL_DATA[table_offset + 4 * (cell.row * state.width + cell.column)]


def find_cell_contact(
    state: EnvState, body: Box, flag: TileFlag, overlap_table: Buffer | None
) -> CellContact:
    """Return the contact of `body` with the last overlapped cell (row-major) that has `flag`.

    The overlap test is per pixel if `overlap_table` is set.
    """
    read_row = read_row_solids if flag is TileFlag.WALL else read_row_flags
    column_count, row_count = state.physics.max_overlapped_cells
    first_column, first_row = to_cell_index(body.left), to_cell_index(body.top)
    contact = CellContact(body.left > body.right, first_column, first_row)  # false in every lane
    for row_offset in range(row_count):
        top = minimum(first_row + row_offset, to_cell_index(body.bottom)) << TILE_BITS
        cells = read_row(state, body.left, body.right, top)
        for column_offset in range(column_count):
            left = first_column + column_offset << TILE_BITS
            is_match = (cells.flags >> 8 * column_offset).has_bits(flag.value)
            if overlap_table:
                size = state.physics.tile_size
                is_match &= has_pixel_overlap(state, body, left, top, size, overlap_table)
            column = where(is_match, to_cell_index(left), contact.column)
            row = where(is_match, to_cell_index(top), contact.row)
            contact = CellContact(is_match | contact.is_touching, column, row)
    return contact


def has_pixel_overlap(
    state: EnvState, body: Box, left: Varying, top: Varying, size: int, overlap_table: Buffer
) -> Varying:
    """Return whether `body` overlaps a shape of `size` × `size` pixels at (`left`, `top`)."""
    column_count = round(state.physics.body_width) + size - 1
    row_count = round(state.physics.body_height) + size - 1
    column = _to_pixels(state, left - body.left) + size - 1
    row = _to_pixels(state, top - body.top) + size - 1
    is_in_table = (column >= 0) & (column < column_count) & (row >= 0) & (row < row_count)
    index = where(is_in_table, row * column_count + column, 0)
    return is_in_table & overlap_table[index].has_bits(1)


def _to_pixels(state: EnvState, length: Operand) -> Varying:
    """Round `length` to pixels, after clamping it to 8 tiles to prevent an overflow."""
    length = clamp(length, -8 * TILE_UNITS, 8 * TILE_UNITS)
    return length * state.physics.tile_size + TILE_UNITS // 2 >> TILE_BITS
