"""The cell-aligned window that the `tiles` and `vector` observations share."""

from platformer_env.compiler.language import Varying, maximum, run_adaptive_branch, when
from platformer_env.compiler.memory import Buffer
from platformer_env.level_data import layout
from platformer_env.level_data.entities import STATIC_ENTITY_FLAGS
from platformer_env.level_data.spatial_grid import ViewExtent
from platformer_env.simulation import entities
from platformer_env.simulation.buffers import LEVEL_DATA
from platformer_env.simulation.observations.config import ObservationConfig
from platformer_env.simulation.state import EnvState
from platformer_env.simulation.terrain import to_cell_index


class CellWindow:
    """The cells around the bottom of the body, in row-major order from `output[start]`.

    The constructor copies the cells, multiplied by `scale`, and erases removed static entities.
    """

    def __init__(
        self,
        state: EnvState,
        config: ObservationConfig,
        output: Buffer,
        start: Varying,
        scale: float,
    ) -> None:
        self.state = state
        self.output = output
        self.start = start
        self.scale = scale
        self.row_count, self.column_count = config.window_shape
        self.first_column = to_cell_index(state.x) - config.view_extent.left
        self.first_row = to_cell_index(state.y - 1) - config.view_extent.above
        offset = compute_strip_offset(state, config.view_extent)
        cells = LEVEL_DATA.get_rectangle(offset, layout.STRIP_WIDTH, config.window_shape)
        output.copy_rectangle(start, cells, scale)
        if state.has_tile_flags(STATIC_ENTITY_FLAGS):
            run_adaptive_branch(
                entities.has_removed_static_entities(state), self._erase_removed_entities
            )

    def contains_entity(self, entity: entities.EntityInstance) -> Varying:
        """Return whether the cell of `entity` is inside the window."""
        row, column = self._locate_entity(entity)
        return (column >= 0) & (column < self.column_count) & (row >= 0) & (row < self.row_count)

    def write_entity(self, entity: entities.EntityInstance, observation_code: Varying) -> None:
        """Store `observation_code` in the cell of `entity`, which must be inside the window."""
        row, column = self._locate_entity(entity)
        value = observation_code if self.scale == 1 else observation_code.to_float() * self.scale
        self.output[self.start + row * self.column_count + column] = value

    def _erase_removed_entities(self) -> None:
        for entity in entities.iterate_entities(self.state, layout.EntityListKind.VISIBLE_STATIC):
            with when(~entities.is_present(self.state, entity) & self.contains_entity(entity)):
                self.write_entity(entity, entity.removed_observation_code)

    def _locate_entity(self, entity: entities.EntityInstance) -> tuple[Varying, Varying]:
        row = to_cell_index(entity.y - 1) - self.first_row
        return row, to_cell_index(entity.x) - self.first_column


def compute_strip_offset(state: EnvState, extent: ViewExtent) -> Varying:
    """Return the `LEVEL_DATA` offset of the top left observed cell.

    The cells must have the strip layout from `build_strip_view`.
    """
    row = maximum(to_cell_index(state.y - 1) + (layout.MARGIN_ABOVE - extent.above), 0)
    column = to_cell_index(state.x) + (layout.MARGIN_SIDE - extent.left)
    strip_index = column >> layout.STRIP_STEP_BITS
    column &= (1 << layout.STRIP_STEP_BITS) - 1
    row += strip_index * (layout.MARGIN_ABOVE + state.height + layout.MARGIN_BELOW)
    return state.level_offset + state.view_offset + row * layout.STRIP_WIDTH + column
