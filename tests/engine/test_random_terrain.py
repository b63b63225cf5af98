"""Random levels with every mechanic, checked against `reference_tick` and random policies."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mechanics import make_random_level
from reference_collision import TILE_UNITS
from reference_tick import LiftMotion, ReferenceSimulator

import platformer_env as pe
from platformer_env.planner.solver import make_problem, resolve_batch
from platformer_env.search.reachability import is_exit_unreachable
from platformer_env.simulation.state import SNAPSHOT_FIELDS

# The reference implements no inertia, variable jump height or jump rearming.
REFERENCE_PHYSICS = pe.Physics(
    acceleration=40, slide=0, release_gravity_ratio=1, jump_rearm="always"
)
PHYSICS_BY_NAME = {
    "small": REFERENCE_PHYSICS.replace(
        body_width=20, body_height=22, open_sky=True, drop_through=True
    ),
    "large": REFERENCE_PHYSICS.replace(body_width=50, body_height=75),
}
BUTTON_PROBABILITIES = [0.4, 0.5, 0.4, 0.3, 0.3, 1]
TICK_COUNT = 120
ROLLOUT_ENV_COUNT = 15
ROLLOUT_STEP_COUNT = 150


def randomize_physics(rng, physics):
    speeds = {name: rng.uniform(2, 20) for name in ("walk_speed", "run_speed")}
    speeds |= {name: rng.uniform(8, 40) for name in ("jump_speed", "max_fall_speed")}
    return physics.replace(gravity=rng.uniform(0.3, 3), **speeds)


def read_fields(env):
    return dict(zip(SNAPSHOT_FIELDS, env.get_state().fields[0].tolist(), strict=True))


def read_lift_positions(env):
    """Return the center x and the top y of each lift segment, with shape `[segment, 2]`."""
    sprites = env.batch.build_scene().sprites
    is_lift = np.isin(sprites[:, 0], (pe.Tile.LIFT_LEFT, pe.Tile.LIFT_RIGHT))
    return sprites[is_lift, 1:].astype(int) - (0, TILE_UNITS)


def compute_lift_motions(previous_positions, positions):
    displacements = (positions - previous_positions).tolist()
    return [
        LiftMotion(x - TILE_UNITS // 2, x + TILE_UNITS // 2, top, dx, dy)
        for (x, top), (dx, dy) in zip(previous_positions.tolist(), displacements, strict=True)
    ]


def assert_tick_matches_reference(reference, previous_fields, fields, buttons, lifts):
    expected = vars(reference.simulate_tick(previous_fields, buttons, lifts))
    expected["broken_block_count"] = len(reference.broken_cells)
    names = ["x", "y", "climbing", "broken_block_count"]
    if fields["stomp_count"] == previous_fields["stomp_count"]:  # the reference has no enemies
        names += ["vy", "grounded"]
    assert [fields[name] for name in names] == [expected[name] for name in names], previous_fields
    reference.key_mask = fields["opened_lock_mask"]
    assert not reference.overlaps_solid(fields["x"], fields["y"])


@pytest.mark.parametrize("physics_name", PHYSICS_BY_NAME)
@settings(max_examples=12, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 2**32), density=st.floats(0.15, 0.5))
def test_tick_matches_reference(physics_name, seed, density):
    rng = np.random.default_rng(seed)
    level = make_random_level(rng, density)
    physics = randomize_physics(rng, PHYSICS_BY_NAME[physics_name])
    options = {"level": level, "physics": physics, "action_type": "buttons", "frameskip": 1}
    env = gym.make("Platformer/Easy-v1", plan_missing_route=False, **options).unwrapped
    needs_reset = True
    for buttons in (rng.random((TICK_COUNT // 5, 6)) < BUTTON_PROBABILITIES).repeat(5, axis=0):
        if needs_reset:
            env.reset()
            reference = ReferenceSimulator(level.rooms[0].terrain, physics)
            fields = read_fields(env)
            lift_positions = read_lift_positions(env)
        env.step(buttons)
        previous_fields, fields = fields, read_fields(env)
        previous_positions, lift_positions = lift_positions, read_lift_positions(env)
        lifts = compute_lift_motions(previous_positions, lift_positions)
        assert_tick_matches_reference(reference, previous_fields, fields, buttons, lifts)
        needs_reset = fields["cause"] != pe.Cause.NONE


def make_vertical_level(rng):
    """Return a random level with the start at the bottom and an exit in the upper half."""
    glyphs = "#" * rng.integers(8, 60) + r"==HH/\uNBB?kLLwWW_~S<{(c@"
    level = make_random_level(rng, rng.uniform(0.1, 0.7), glyphs, (14, 9))
    tiles = level.rooms[0].tiles.copy()
    tiles[:5] = np.where(rng.random((5, 9)) < 0.5, tiles[4::-1], pe.Tile.EMPTY)
    tiles[-3:-1, 4] = pe.Tile.EMPTY
    tiles[rng.integers(7), rng.integers(9)] = pe.Tile.EXIT
    tiles[-1, 4] = pe.Tile.SOLID
    room = level.rooms[0].replace(tiles=tiles)
    return level.replace(rooms=[room, *level.rooms[1:]], start=(4, 12))


def test_random_policy_never_wins_level_proved_unsolvable():
    unsolvable_count = 0
    for seed in range(120):
        rng = np.random.default_rng(seed)
        options = {"level": make_vertical_level(rng), "physics": "runner", "reward": "sparse"}
        envs = gym.make_vec("Platformer/Easy-v1", ROLLOUT_ENV_COUNT, **options)
        envs.reset(seed=0)
        if is_exit_unreachable(make_problem(resolve_batch(envs), 0, lambda: False)):
            unsolvable_count += 1
            shape = ROLLOUT_STEP_COUNT // 3, ROLLOUT_ENV_COUNT
            for actions in rng.integers(8, size=shape).repeat(3, axis=0):
                assert not envs.step(actions)[-1]["is_success"].any(), seed
    assert 15 < unsolvable_count < 100
