"""The effect of acceleration terms on the velocity, which precedes collision response."""

from collections.abc import Sequence
from typing import NamedTuple

from platformer_env.compiler.language import Varying, clamp, maximum, minimum, where
from platformer_env.simulation.state import EnvState
from platformer_env.world.tiles import TILE_UNITS


class Acceleration(NamedTuple):
    """The acceleration terms' sum, in length units per tick squared; None if there are no terms."""

    x: Varying | None = None
    y: Varying | None = None


def sum_accelerations(state: EnvState, results: Sequence[Sequence[Varying]]) -> Acceleration:
    """Return the sum of the terms' `results`, each an (ax, ay) in tiles per tick squared."""
    if not results:
        return Acceleration()
    first, *others = ([_to_units(component) for component in result] for result in results)
    ax, ay = (sum(rest, start) for start, *rest in zip(first, *others, strict=True))
    # Ignore upward acceleration above the room, where `y` could otherwise overflow.
    return Acceleration(ax, where(state.y < 0, maximum(ay, 0), ay))


def _to_units(tiles: Varying) -> Varying:
    """Convert `tiles` to length units. NaN becomes 0.

    The result is clamped to ±2 tiles, which exceeds every speed limit.
    """
    return clamp((tiles * TILE_UNITS).to_int(), -2 * TILE_UNITS, 2 * TILE_UNITS)


def add_acceleration(
    velocity: Varying, acceleration: Varying | None, low: Varying, high: Varying
) -> Varying:
    """Return `velocity + acceleration`, clamped to [`low`, `high`].

    The range is first extended to include `velocity`.
    """
    if acceleration is None:
        return velocity
    return clamp(velocity + acceleration, minimum(low, velocity), maximum(high, velocity))
