"""Breakable blocks, coin blocks and locks."""

from platformer_env.compiler.language import Varying, when, when_scalarized
from platformer_env.simulation import entity_state, terrain
from platformer_env.simulation.state import EnvState
from platformer_env.world.tiles import TileFlag

_HITTABLE_FLAGS = TileFlag.BREAKABLE | TileFlag.CONTAINS_COIN


def hit_blocks(state: EnvState, cells_above: terrain.CellFlags, hit_ceiling: Varying) -> None:
    """If `hit_ceiling`, break each block directly above the body, or collect its coin."""
    if not state.has_tile_flags(_HITTABLE_FLAGS):
        return
    with when_scalarized(hit_ceiling & cells_above.has_flags(_HITTABLE_FLAGS)):
        left, top, right, _ = terrain.get_body_box(state, state.x, state.y)
        for cell in terrain.iterate_cells(state, terrain.Box(left, top - 1, right, top - 1)):
            flags = cell.cell_flags
            with when(flags.has_flags(_HITTABLE_FLAGS)):
                block_index = terrain.read_block_index(state, cell)
                with when(~entity_state.is_removed(block_index)):
                    entity_state.mark_removed(block_index)
                    state.broken_block_count += flags.has_flags(TileFlag.BREAKABLE).to_int()
                    state.coins += flags.has_flags(TileFlag.CONTAINS_COIN).to_int()


def open_locks(state: EnvState, swept_cells: terrain.CellFlags) -> None:
    """Open all locks of a color once the body, with that color's key, overlaps one of them."""
    if not state.has_tile_flags(TileFlag.LOCK):
        return
    with when_scalarized(
        swept_cells.has_flags(TileFlag.LOCK) & (state.keys != state.opened_lock_mask)
    ):
        for cell in terrain.iterate_cells(state, terrain.get_body_box(state, state.x, state.y)):
            with when(cell.cell_flags.has_flags(TileFlag.LOCK)):
                state.opened_lock_mask |= -terrain.read_block_index(state, cell) & state.keys
