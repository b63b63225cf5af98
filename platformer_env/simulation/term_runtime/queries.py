"""The terms' queries of the current room: the tile in any cell, and the nearest entities."""

from collections.abc import Iterator

from platformer_env.compiler.language import Variable, Varying, clamp, varying_while, when, where
from platformer_env.level_data import layout
from platformer_env.level_data.entities import STATIC_ENTITY_FLAGS
from platformer_env.level_data.layout import EntityRecord
from platformer_env.simulation import entities, entity_state, episode
from platformer_env.simulation.buffers import LEVEL_DATA
from platformer_env.simulation.state import EnvState
from platformer_env.world.tiles import MOVING_ENTITY_FLAGS, Tile, TileFlag

_ABSENT_DISTANCE = 1e30


def read_tile(state: EnvState, column: Varying, row: Varying) -> Varying:
    """Return the `Tile` at (`column`, `row`), accounting for entities removed in this episode."""
    cell = LEVEL_DATA[compute_grid_offset(state, column, row)]
    tile = Variable(cell & layout.GRID_TILE_MASK)
    if state.has_tile_flags(STATIC_ENTITY_FLAGS):
        is_mutable = cell.has_bits(layout.GRID_MUTABLE_BIT)
        with when(is_mutable & entities.has_removed_static_entities(state)):
            remainder = where(tile.value == Tile.COIN_BLOCK, Tile.SOLID, Tile.EMPTY)
            is_removed = _is_removed(state, column, row, state.opened_lock_mask)
            tile.value = where(is_removed, remainder, tile.value)
    return tile.value


def is_cell_solid(state: EnvState, column: Varying, row: Varying) -> Varying:
    """Return whether cell (`column`, `row`) blocks the body. A lock whose key is held does not."""
    cell = LEVEL_DATA[compute_grid_offset(state, column, row)]
    if not state.has_tile_flags(TileFlag.BREAKABLE | TileFlag.LOCK):
        return cell.has_bits(layout.GRID_SOLID_BIT)
    is_solid = Variable(cell.has_bits(layout.GRID_SOLID_BIT))
    is_removable = cell.has_bits(layout.GRID_MUTABLE_BIT) & (
        cell & layout.GRID_TILE_MASK != Tile.COIN_BLOCK
    )
    with when(is_solid.value & is_removable & (state.broken_block_count + state.keys > 0)):
        is_solid.value = ~_is_removed(state, column, row, state.keys)
    return is_solid.value


def compute_grid_offset(state: EnvState, column: Varying, row: Varying) -> Varying:
    """Return the offset of cell (`column`, `row`) in `LEVEL_DATA`.

    Coordinates outside the room are clamped to its one-cell border.
    """
    depth_count = state.physics.max_overlapped_cells[1]
    flag_row_bytes = depth_count * (state.width + layout.MARGIN_SIDE)
    grid_end = state.cells_offset - layout.MARGIN_ABOVE * flag_row_bytes - layout.MARGIN_SIDE
    stride = state.width + 2
    origin = state.level_offset + grid_end - (state.height + 1) * stride + 1
    row_offset = clamp(row, -1, state.height) * stride
    return origin + row_offset + clamp(column, -1, state.width)


def _is_removed(
    state: EnvState, column: Varying, row: Varying, lock_color_mask: Varying
) -> Varying:
    """Return whether the cell's entity is removed, or is a lock in `lock_color_mask`."""
    table_offset = state.level_offset + episode.read_room_extension(state).block_indices_offset
    index = LEVEL_DATA[table_offset + 4 * (row * state.width + column)]
    is_lock = index < 0
    is_removed = entity_state.is_removed(where(is_lock, 0, index))
    return where(is_lock, -index & lock_color_mask != 0, is_removed)


def find_nearest_entities(state: EnvState, flags: TileFlag, count: int) -> tuple[Varying, ...]:
    """Return (dx, dy, direction) for each of the `count` nearest entities with `flags`.

    The triples are concatenated, nearest first. The direction is 1 (right) or -1 (left); unused
    entries are 0.
    """
    nearest = [[Variable(value) for value in (_ABSENT_DISTANCE, 0, 0, 0)] for _ in range(count)]
    for entity in _iterate_room_entities(state, flags) if state.has_tile_flags(flags) else ():
        dx, dy = entity.x - state.x, entity.y - state.y
        distance = dx.to_float() * dx.to_float() + dy.to_float() * dy.to_float()
        candidate = [distance, dx, dy, where(entity.is_facing_right, 1, -1)]
        for variables in nearest:  # insertion sort; the displaced entry becomes the candidate
            is_nearer = distance < variables[0].value
            entry = [variable.value for variable in variables]
            for variable, new, old in zip(variables, candidate, entry, strict=True):
                variable.value = where(is_nearer, new, old)
            candidate = [where(is_nearer, *pair) for pair in zip(entry, candidate, strict=True)]
    return tuple(variable.value for variables in nearest for variable in variables[1:])


def _iterate_room_entities(state: EnvState, flags: TileFlag) -> Iterator[entities.EntityInstance]:
    """Yield each entity of the room that has any of `flags`, and is neither removed nor hidden."""
    room = episode.read_room_extension(state)
    # A room's static entities precede its moving ones, so scan static entities forward or moving
    # entities backward, and stop at the first entity of the other group.
    is_static = bool(flags & STATIC_ENTITY_FLAGS)
    group_flags = STATIC_ENTITY_FLAGS if is_static else MOVING_ENTITY_FLAGS
    tile_flags = TileFlag(0) if is_static else state.config.tile_flags
    has_removals = (
        entities.has_removed_static_entities(state) if is_static else state.stomp_count > 0
    )
    remaining_count = Variable(room.entity_count)
    for _ in varying_while(lambda: remaining_count.value > 0):
        index = (
            room.entity_count - remaining_count.value if is_static else remaining_count.value - 1
        )
        entity_index = room.first_entity_index + index
        offset = state.level_offset + (entity_index << layout.ENTITY_RECORD_SHIFT)
        record = EntityRecord(*LEVEL_DATA.read(offset, len(EntityRecord._fields)))
        is_in_group = record.flags.has_bits(group_flags.value)
        remaining_count.value = where(is_in_group, remaining_count.value - 1, 0)
        entity = entities.load_instance(state, tile_flags, entity_index, record)
        is_present = Variable(record.flags.has_bits(flags.value) & (entity.y < layout.HIDDEN_Y))
        with when(is_present.value & has_removals):
            is_present.value = ~entity_state.is_removed(entity_index)
        with when(is_present.value, branchless=True):
            yield entity
