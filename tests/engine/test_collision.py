"""Comparisons with `reference_collision` on random levels, physics and buttons."""

from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference_collision import TILE_UNITS, overlaps_solid, sweep_horizontal, sweep_vertical

import platformer_env as pe
from platformer_env.world.physics import PHYSICS_PROFILES

NUM_ENVS = 6
PHYSICS_BY_NAME = {
    **{name: physics for name, physics in PHYSICS_PROFILES.items() if not physics.drop_through},
    "large": pe.Physics(body_width=80, body_height=120),
    "small": pe.Physics(body_width=20, body_height=20, open_sky=True),
}


class Transition(NamedTuple):
    """One env's state fields before and after a tick, with its tiles and physics."""

    tiles: np.ndarray
    physics: pe.Physics
    previous: dict
    current: dict


def make_random_level(rng, density):
    tiles = rng.choice(3, (10, 12), p=[1 - density, density * 0.7, density * 0.3])
    tiles[2:5, 4:7] = pe.Tile.EMPTY
    tiles[-1, 0] = pe.Tile.ONE_WAY
    return pe.Level.from_array(tiles, (5, 4))


def randomize_physics(rng, physics):
    if physics.top_down:
        return physics.replace(walk_speed=rng.integers(1, 5), run_speed=rng.integers(1, 17))
    return physics.replace(
        run_speed=rng.uniform(0.5, physics.tile_size / 2),
        jump_speed=rng.uniform(1, physics.tile_size),
        gravity=rng.uniform(0.05, 3),
        max_fall_speed=rng.uniform(1, physics.tile_size),
        release_gravity_ratio=1,
    )


def read_motion_fields(snapshot, env_index):
    return {name: int(snapshot[name][env_index]) for name in ("x", "y", "vx", "vy", "grounded")}


def generate_transitions(seed, density, physics):
    """Yield a `Transition` for each tick of each running env under random buttons."""
    rng = np.random.default_rng(seed)
    level = make_random_level(rng, density)
    env_physics = [physics, *(randomize_physics(rng, physics) for _ in range(NUM_ENVS - 1))]
    options = {"action_type": "buttons", "frameskip": 1, "plan_missing_route": False}
    envs = gym.make_vec(
        "Platformer/Classic-v1", NUM_ENVS, level=level, physics=env_physics, **options
    )
    envs.reset(seed=seed)
    current = envs.get_state()
    for buttons in rng.integers(0, 2, (12, NUM_ENVS, 6)).repeat(7, axis=0):
        envs.step(buttons)
        previous, current = current, envs.get_state()
        for env_index in np.flatnonzero(previous["cause"] == pe.Cause.NONE):
            yield Transition(
                level.rooms[0].tiles,
                env_physics[env_index],
                read_motion_fields(previous, env_index),
                read_motion_fields(current, env_index),
            )


@pytest.mark.slow
@pytest.mark.parametrize("physics_name", [name for name in PHYSICS_BY_NAME if name != "topdown"])
@settings(max_examples=6, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 2**32), density=st.floats(0.1, 0.45))
def test_side_view_collisions_match_reference(physics_name, seed, density):
    transitions = generate_transitions(seed, density, PHYSICS_BY_NAME[physics_name])
    for tiles, physics, previous, current in transitions:
        assert not overlaps_solid(tiles, physics, current["x"], current["y"])
        # A collision zeroes the velocity, so sweep one unit further to check for exact contact.
        dx, dy = current["x"] - previous["x"], current["y"] - previous["y"]
        vy = current["vy"] or (dy + 1 if current["grounded"] else dy)
        assert current["y"] == sweep_vertical(tiles, physics, previous["x"], previous["y"], vy)
        vx = current["vx"] or dx + int(np.sign(dx))
        assert current["x"] == sweep_horizontal(tiles, physics, previous["x"], current["y"], vx)


@settings(max_examples=8, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 2**32), density=st.floats(0.1, 0.45))
def test_circular_body_mask_never_overlaps_wall(seed, density):
    for tiles, physics, _, current in generate_transitions(
        seed, density, PHYSICS_BY_NAME["topdown"]
    ):
        assert not overlaps_solid(tiles, physics, current["x"], current["y"])


def test_circular_body_stops_within_one_pixel_of_corner():
    tiles = np.zeros((8, 8), int)
    tiles[4, 5] = pe.Tile.SOLID
    physics = PHYSICS_PROFILES["topdown"]
    down_action, right_action = 6, 2
    env = gym.make("Platformer/TopDown-v1", level=pe.Level.from_array(tiles, (2, 3)), frameskip=1)
    for down_step_count in range(9, 40, 3):
        env.reset()
        for action in [down_action] * down_step_count + [right_action] * 120:
            info = env.step(action)[-1]
        x, y = round(info["x"] * TILE_UNITS), round(info["y"] * TILE_UNITS)
        assert not overlaps_solid(tiles, physics, x, y)
        assert overlaps_solid(tiles, physics, x + TILE_UNITS // 32, y)
