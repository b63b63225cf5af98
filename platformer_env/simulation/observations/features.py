"""The `features` observation: 20 scalars, a valence map and a support map.

The scalars describe the body, the waypoint, the nearest enemies, the remaining fraction of the
route and the inventory, in that order.
"""

from platformer_env.compiler.backend import BLEND_STEP_COUNT
from platformer_env.compiler.language import (
    Operand,
    Varying,
    clamp,
    get_env_index,
    maximum,
    minimum,
    run_adaptive_branch,
    when,
    when_scalarized,
)
from platformer_env.level_data import layout
from platformer_env.level_data.entities import STATIC_ENTITY_FLAGS
from platformer_env.simulation import entities
from platformer_env.simulation.buffers import LEVEL_DATA
from platformer_env.simulation.observations import body
from platformer_env.simulation.observations.config import (
    FEATURES_LIMIT,
    FEATURES_MAP_SCALE,
    FEATURES_SIZE,
    LOCAL_VIEW_EXTENT,
    WAYPOINT_VALUE_COUNT,
    ObservationConfig,
)
from platformer_env.simulation.observations.nearest_enemies import ENEMY_RANGE, NearestEnemies
from platformer_env.simulation.state import EnvState
from platformer_env.simulation.terrain import to_cell_index
from platformer_env.terms.attributes import DISTANCE_BITS
from platformer_env.world.tiles import BLOCK_FLAGS, TILE_BITS, TILE_UNITS, TileFlag

_SCALAR_COUNT = 20
_SUPPORT_ONLY_ROW_COUNT = 2  # the top rows, which the valence map omits
_BLEND_SCALE = FEATURES_MAP_SCALE / BLEND_STEP_COUNT
_BLEND_SHIFT = (TILE_UNITS // BLEND_STEP_COUNT).bit_length() - 1  # length units to blend steps
# Only an entity with one of these flags can have nonzero support.
_SUPPORT_ENTITY_FLAGS = BLOCK_FLAGS | TileFlag.ON_TRACK | TileFlag.CHASING


def write_features(state: EnvState, config: ObservationConfig) -> None:
    """Write `FEATURES_SIZE` values per env to `config.float_buffer`."""
    start = get_env_index() * FEATURES_SIZE
    enemies = NearestEnemies(state)
    maps = _EgocentricMaps(state, config, start + _SCALAR_COUNT)
    for entity in entities.iterate_visible_dynamic(state):
        with when(_is_in_view(state, entity)):
            maps.add_entity(entity, *_decode_channels(entity.observation_code))
            enemies.add_candidate(entity)
    values: list[Operand] = [*body.compute_body_values(state, config)]
    if not config.observe_waypoint:
        values += [0.0] * WAYPOINT_VALUE_COUNT
    values += enemies.iterate_values()
    values.append(_compute_route_fraction(state) if config.observe_waypoint else 0.0)
    values += body.compute_inventory_values(state)
    config.float_buffer.write(start, [value * FEATURES_LIMIT for value in values])


def compute_band_offset(state: EnvState) -> Varying:
    """Return the `LEVEL_DATA` offset of the bottom left observed cell.

    The cells must have the banded layout from `build_band_view`.
    """
    extent = LOCAL_VIEW_EXTENT
    body_row = maximum(to_cell_index(state.y - 1), extent.above - layout.MARGIN_ABOVE)
    bottom_row = body_row + extent.below
    row_from_bottom = state.height + (layout.MARGIN_BELOW - 1) - bottom_row
    band_index = row_from_bottom >> layout.BAND_STEP_BITS
    row_in_band = row_from_bottom & (1 << layout.BAND_STEP_BITS) - 1
    column = to_cell_index(state.x) + (layout.MARGIN_SIDE - extent.left)
    column += band_index * (state.width + 2 * layout.MARGIN_SIDE)
    return state.level_offset + state.view_offset + column * layout.BAND_HEIGHT + row_in_band


def _is_in_view(state: EnvState, entity: entities.EntityInstance) -> Varying:
    row_offset = to_cell_index(entity.y - 1) - to_cell_index(state.y - 1)
    return (
        (abs(entity.x - state.x) < ENEMY_RANGE)
        & (row_offset >= -LOCAL_VIEW_EXTENT.above)
        & (row_offset <= LOCAL_VIEW_EXTENT.below)
    )


def _compute_route_fraction(state: EnvState) -> Varying:
    """Return the remaining fraction of the route, which determines the future progress reward."""
    scale = state.inverse_route_length.to_float() * (
        2.0**-DISTANCE_BITS / layout.ROUTE_FRACTION_ONE
    )
    return minimum(maximum(state.distance, 0).to_float() * scale, 1)


def _decode_channels(observation_code: Varying) -> tuple[Varying, Varying]:
    """Return the signed valence and support in `observation_code`."""
    return observation_code << 28 >> 28, observation_code >> 4


class _EgocentricMaps:
    """The valence and support maps, interpolated horizontally to the body's position.

    Each is stored in column-major order from the bottom row, so that a column is one SIMD vector.
    The constructor writes the cells, and erases removed static entities.
    """

    def __init__(self, state: EnvState, config: ObservationConfig, start: Varying) -> None:
        self.state = state
        self.output = config.float_buffer
        self.start = start
        row_count, source_column_count = config.window_shape
        self.column_count = source_column_count - 1
        self.support_row_count = row_count
        self.valence_row_count = row_count - _SUPPORT_ONLY_ROW_COUNT
        cells = LEVEL_DATA.get_rectangle(
            compute_band_offset(state), layout.BAND_HEIGHT, (source_column_count, row_count)
        )
        weight = (state.x & TILE_UNITS - 1) >> _BLEND_SHIFT
        self.output.blend_rectangle(
            start, cells, weight, _SUPPORT_ONLY_ROW_COUNT, FEATURES_MAP_SCALE
        )
        if state.has_tile_flags(STATIC_ENTITY_FLAGS):
            run_adaptive_branch(
                entities.has_removed_static_entities(state), self._erase_removed_entities
            )

    def _erase_removed_entities(self) -> None:
        for entity in entities.iterate_entities(self.state, layout.EntityListKind.VISIBLE_STATIC):
            with when(~entities.is_present(self.state, entity)):
                new_valence, new_support = _decode_channels(entity.removed_observation_code)
                old_valence, old_support = _decode_channels(entity.observation_code)
                self.add_entity(entity, new_valence - old_valence, new_support - old_support)

    def add_entity(
        self, entity: entities.EntityInstance, valence: Varying, support: Varying
    ) -> None:
        """Add `valence` and `support` to the two columns nearest to `entity`, weighted linearly."""
        state = self.state
        row = to_cell_index(state.y - 1) + LOCAL_VIEW_EXTENT.below - to_cell_index(entity.y - 1)
        step_offset = (entity.x >> _BLEND_SHIFT) - (state.x >> _BLEND_SHIFT)
        step_offset += (self.column_count - 1) * BLEND_STEP_COUNT // 2  # from the first column
        left_column = step_offset >> TILE_BITS - _BLEND_SHIFT
        right_weight = step_offset & BLEND_STEP_COUNT - 1
        channels = [(self.start, self.valence_row_count, valence)]
        if state.has_tile_flags(_SUPPORT_ENTITY_FLAGS):
            support_start = self.start + self.column_count * self.valence_row_count
            channels.append((support_start, self.support_row_count, support))
        for start, row_count, value in channels:
            with when_scalarized((row >= 0) & (row < row_count) & (value != 0)):
                left_weight = BLEND_STEP_COUNT - right_weight
                for column, weight in ((left_column, left_weight), (left_column + 1, right_weight)):
                    with when((column >= 0) & (column < self.column_count)):
                        self._accumulate_value(start + column * row_count + row, weight, value)

    def _accumulate_value(self, index: Varying, weight: Varying, value: Varying) -> None:
        total = self.output[index] + (weight * value).to_float() * _BLEND_SCALE
        self.output[index] = clamp(total, -FEATURES_LIMIT, FEATURES_LIMIT)
