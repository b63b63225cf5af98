"""Range sensors: the built-in ray cast, and a custom sensor that is written as a bounded loop."""

from typing import Any

import gymnasium as gym

import platformer_env as pe
from platformer_env import ops
from platformer_env.terms import TermState, TracedValue, make_ray_cast

MAX_DEPTH = 8  # in tiles


def measure_floor_depths(state: TermState) -> list[TracedValue]:
    """Return the depth of the floor in the next four columns, where 1 is a pit."""

    def measure_depth(dx: TracedValue) -> TracedValue:
        def is_open(dy: TracedValue) -> TracedValue:
            return ~state.is_solid(dx, dy + 1) & (state.get_tile(dx, dy + 1) != pe.Tile.ONE_WAY)

        return ops.while_loop(is_open, lambda dy: dy + 1, 0, max_iterations=MAX_DEPTH)

    return [measure_depth(state.facing * distance) / MAX_DEPTH for distance in range(1, 5)]


TERMS: dict[str, Any] = {
    "observation_terms": {
        "rays": make_ray_cast(ray_count=16, max_distance=8),
        "floor_depths": measure_floor_depths,
    }
}

if __name__ == "__main__":
    env = gym.make("Platformer/Hard-v1", **TERMS)
    observation, _ = env.reset(seed=0)
    print("observation keys:", list(observation))
    print("rays, clockwise from the right:", observation["rays"].round(2))
    print("floor depths:", observation["floor_depths"])
