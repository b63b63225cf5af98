"""The distance to the exit, the next waypoint, and the potential for reward shaping."""

from platformer_env.compiler.language import Varying, clamp, when, where
from platformer_env.level_data import layout
from platformer_env.level_data.distance_field import get_node_anchor, get_node_cell
from platformer_env.level_data.layout import WAYPOINT_BIAS, WAYPOINT_BITS
from platformer_env.simulation.buffers import LEVEL_DATA
from platformer_env.simulation.state import Cause, EnvState
from platformer_env.terms.attributes import DISTANCE_BITS
from platformer_env.world.tiles import TILE_BITS, TileFlag

_SETBACK_THRESHOLD = 2 << DISTANCE_BITS  # a setback is a larger increase of `distance`


def update_progress(state: EnvState) -> None:
    """Update `distance`, the waypoint and `shaping_potential`, unless the cell has no route.

    While the body is airborne, `distance` can only decrease, because a jump along the route may
    pass through cells with a greater distance.
    """
    column, row = get_node_cell(state.x, state.y, state.physics)
    row = clamp(row, -layout.DISTANCE_FIELD_TOP_MARGIN, state.height)
    word = _read_distance_word(state, column, row)
    distance, waypoint_x, waypoint_y = _decode_distance_word(state, word, column, row)
    previous_distance = state.distance
    is_supported = word.has_bits(layout.STANDABLE_BIT) & (state.grounded | state.climbing == 1)
    should_update = (word >= 0) & (
        is_supported | (distance < state.distance) | (state.distance < 0)
    )
    with when(should_update, branchless=True):
        state.distance = distance
        state.waypoint_x, state.waypoint_y = waypoint_x, waypoint_y
    state.distance = where(state.cause == Cause.WON, 0, state.distance)
    _update_shaping_potential(state, previous_distance)


def _read_distance_word(state: EnvState, column: Varying, row: Varying) -> Varying:
    """Return the distance field's word at (`column`, `row`) for `state.keys`; < 0 if invalid."""
    field_offset = (
        state.level_offset + state.distance_field_offset + state.keys * state.distance_field_stride
    )
    word = LEVEL_DATA[field_offset + 4 * (row * (state.width + 1) + column)]
    if state.has_tile_flags(TileFlag.LIFT):  # a word with its sign bit set is valid only on a lift
        word = where((state.grounded == 1) & (word != -1), word & 2**31 - 1, word)
    return word


def _decode_distance_word(
    state: EnvState, word: Varying, column: Varying, row: Varying
) -> tuple[Varying, Varying, Varying]:
    """Return the body's distance to the exit, and the x and y of the waypoint."""
    anchor_x, anchor_y = get_node_anchor(state.physics)
    column_offset, row_offset = (
        (word >> shift & (1 << WAYPOINT_BITS) - 1) - WAYPOINT_BIAS for shift in (WAYPOINT_BITS, 0)
    )
    waypoint_x = (column + column_offset << TILE_BITS) + anchor_x
    waypoint_y = (row + row_offset << TILE_BITS) + anchor_y
    # The stored distance is measured from the node, so correct it for the body's offset.
    correction = abs(waypoint_x - state.x) - (abs(column_offset) << TILE_BITS)
    vertical_correction = abs(waypoint_y - state.y) - (abs(row_offset) << TILE_BITS)
    correction += where((state.climbing == 1) | state.physics.top_down, vertical_correction, 0)
    node_distance = word >> layout.DISTANCE_SHIFT << DISTANCE_BITS
    return node_distance + (correction >> TILE_BITS - DISTANCE_BITS), waypoint_x, waypoint_y


def _update_shaping_potential(state: EnvState, previous_distance: Varying) -> None:
    """Set `shaping_potential` to `distance`, but do not increase it during a setback.

    A setback, such as a fall or an exit to a more distant room, therefore has no penalty, and the
    recovery has no reward. A penalty would favor a policy that stays idle at a difficult jump.
    """
    is_setback = (previous_distance >= 0) & (
        (previous_distance > state.shaping_potential)
        | (state.distance > previous_distance + _SETBACK_THRESHOLD)
    )
    state.shaping_potential = where(
        is_setback & (state.distance > state.shaping_potential),
        state.shaping_potential,
        state.distance,
    )
