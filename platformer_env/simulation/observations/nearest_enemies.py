"""The observed values of the nearest enemy on each side of the body."""

from collections.abc import Iterator
from typing import NamedTuple

from platformer_env.compiler.language import Variable, Varying, where
from platformer_env.simulation.entities import EntityInstance
from platformer_env.simulation.observations.body import normalize_value
from platformer_env.simulation.state import EnvState
from platformer_env.world.tiles import TILE_UNITS, TileFlag

ENEMY_RANGE = 6 * TILE_UNITS
_INFINITE_DISTANCE = 2**30


class _EnemyValues[T](NamedTuple):
    distance: T  # the Manhattan distance from the body
    proximity: T  # `ENEMY_RANGE` minus the horizontal distance
    dy: T
    direction: T


class NearestEnemies:
    """A running minimum, by distance, over the enemies to the left and those to the right."""

    def __init__(self, state: EnvState) -> None:
        self.state = state
        initial_values = _EnemyValues(_INFINITE_DISTANCE, 0, 0, 0)
        self.sides = [_EnemyValues(*map(Variable, initial_values)) for _ in range(2)]

    def add_candidate(self, entity: EntityInstance) -> None:
        """Record `entity` if it is nearer than the current minimum on its side. Ignores lifts."""
        dx, dy = entity.x - self.state.x, entity.y - self.state.y
        distance = abs(dx) + abs(dy)
        if self.state.has_tile_flags(TileFlag.LIFT):
            distance = where(entity.flags.has_bits(TileFlag.LIFT), _INFINITE_DISTANCE, distance)
        candidate = _EnemyValues(
            distance, ENEMY_RANGE - abs(dx), dy, where(entity.is_facing_right, 1, -1)
        )
        for nearest, is_on_side in zip(self.sides, (dx < 0, dx >= 0), strict=True):
            is_nearer = is_on_side & (distance < nearest.distance.value)
            for variable, value in zip(nearest, candidate, strict=True):
                variable.value = where(is_nearer, value, variable.value)

    def iterate_values(self) -> Iterator[Varying]:
        """Yield the proximity, vertical offset and direction for the left side, then the right.

        Each is multiplied by the proximity, which is 0 at `ENEMY_RANGE`, so that the values of a
        distant enemy approach the zeros of an absent one.
        """
        for nearest in self.sides:
            proximity = normalize_value(nearest.proximity.value, ENEMY_RANGE)
            yield proximity * proximity
            yield proximity * normalize_value(nearest.dy.value, ENEMY_RANGE // 2)
            yield proximity * nearest.direction.value.to_float()
