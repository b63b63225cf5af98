"""A soak test of invariants under random actions and physics: `python tests/soak.py 1e9`."""

import resource
import sys

import gymnasium as gym
import mechanics
import numpy as np
import reference_tick
from reference_collision import TILE_UNITS

import platformer_env as pe
from platformer_env import catalog

STEP_FRACTIONS = {"features": 0.33, "vector": 0.33, "tiles": 0.33, "pixels": 0.01}
REGISTRATIONS = {**catalog.ENVS_BY_NAME, "random maps": catalog.ENVS_BY_NAME["journey"]}
BUTTON_PROBABILITIES = [0.3, 0.7, 0.5, 0.5, 0.5, 0.7]
MAX_MEMORY_GROWTH_MB = 20
LOCK_MASKS = np.array([reference_tick.LOCK_COLOR_MASKS.get(tile, 0) for tile in pe.Tile])
# [tile, side]: the solid height, in tiles, at the left and right sides of the cell.
SOLID_HEIGHTS = np.array(
    [
        reference_tick.SLOPE_HEIGHTS.get(tile, (1, 1) if tile in reference_tick.WALLS else (0, 0))
        for tile in pe.Tile
    ]
)


def make_wide_physics_range(profile):
    """Return ranges from 1/3 to 3 times the values of `profile`, capped at the engine's limits."""
    base = pe.Physics.profile(profile)
    tile_size = base.tile_size
    limits = dict.fromkeys(["walk_speed", "run_speed"], tile_size / 2)
    limits |= dict.fromkeys(["acceleration", "jump_speed", "gravity", "max_fall_speed"], tile_size)
    ranges = {
        name: (getattr(base, name) / 3, min(getattr(base, name) * 3, limit))
        for name, limit in limits.items()
    }
    return pe.PhysicsRange(base, slide=(0, 1), bounce_speed=(0, tile_size), **ranges)


class CollisionGrid:
    """The padded tiles of a batch's rooms, with shape `[scenario, room, row, column]`."""

    def __init__(self, batch):
        self.batch = batch
        self.physics = batch.physics
        rooms = {
            (scenario_index, room_index): room
            for scenario_index, scenario in batch.store.scenarios.items()
            for room_index, room in enumerate(scenario.level.rooms)
        }
        room_count = 1 + max(room_index for _, room_index in rooms)
        height, width = np.max([room.tiles.shape for room in rooms.values()], axis=0)
        shape = len(batch.store.scenarios), room_count, height + 2, width + 2
        self.tiles = np.full(shape, pe.Tile.SOLID, np.uint8)
        for (scenario_index, room_index), room in rooms.items():
            grid = self.tiles[scenario_index, room_index, :, 1 : room.width + 1]
            grid[0] = pe.Tile.EMPTY if self.physics.open_sky else pe.Tile.SOLID
            grid[1:] = pe.Tile.SOLID if self.physics.top_down else pe.Tile.EMPTY
            grid[1 : room.height + 1] = room.terrain

    def has_overlap(self):
        """Return whether any env's body has a sample point inside solid terrain."""
        xs, ys = self._compute_sample_points()
        rows = np.clip(ys // TILE_UNITS + 1, 0, self.tiles.shape[2] - 1).astype(int)
        columns = (xs // TILE_UNITS + 1).astype(int)
        tiles = self.tiles[
            self._read_field("scenario_index"), self._read_field("room"), rows, columns
        ]
        is_unlocked = LOCK_MASKS[tiles] & self._read_field("opened_lock_mask") != 0
        may_be_broken = (tiles == pe.Tile.BREAKABLE) & (self._read_field("broken_block_count") > 0)
        left_height, right_height = np.moveaxis(SOLID_HEIGHTS[tiles], -1, 0)
        gradient = right_height - left_height
        surface_y = TILE_UNITS * (1 - left_height) - gradient * (xs % TILE_UNITS + 0.5)
        return ((ys % TILE_UNITS // 1 > surface_y - 0.5) & ~(is_unlocked | may_be_broken)).any()

    def _compute_sample_points(self):
        """Return the x and y of points on each body's outline, with shape `[point, env]`."""
        physics = self.physics
        x, y = self._read_field("x"), self._read_field("y")
        half_width = physics.to_units(physics.body_width / 2)
        height = physics.to_units(physics.body_height)
        if physics.top_down:
            angles = np.linspace(0, 2 * np.pi, 24)[:, None]
            radius = half_width - physics.to_units(1.5)  # the mask's maximum rasterization error
            return x + radius * np.cos(angles), y - height // 2 + radius * np.sin(angles)
        x_offsets = np.array([-half_width, half_width - 1] * 3)[:, None]
        y_offsets = np.repeat([-height, -height // 2, -1], 2)[:, None]
        return x + x_offsets, y + y_offsets

    def _read_field(self, name):
        return self.batch.state[self.batch.all_env_indices, name]


def is_within_bounds(space, observations):
    if isinstance(space, gym.spaces.Dict):
        return all(is_within_bounds(space[key], observations[key]) for key in space)
    return space.low.min() <= observations.min() and observations.max() <= space.high.max()


def get_peak_memory_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def make_soak_envs(env_name, obs_type, num_envs, rng):
    registration = REGISTRATIONS[env_name]
    options = {
        "physics": make_wide_physics_range(registration.physics),
        "num_levels": 0 if registration.level else num_envs,
        "obs_type": obs_type,
        "action_type": "buttons",
        "time_limit": 2000,
        "repeat_action_probability": 0.1,
        "plan_missing_route": False,
    }
    if env_name == "random maps":
        options["level"] = [
            mechanics.make_random_level(rng, rng.uniform(0.1, 0.5)) for _ in range(num_envs)
        ]
    return gym.make_vec(registration.env_id, num_envs, **options)


def run_soak(env_name, obs_type, step_count, num_envs):
    """Return the episode count, and the growth of peak memory in MB after a warm-up."""
    rng = np.random.default_rng(0)
    envs = make_soak_envs(env_name, obs_type, num_envs, rng)
    envs.reset(seed=0)
    grid = CollisionGrid(envs.batch)
    episode_count = 0
    batch_step_count = -(-step_count // num_envs)
    for step in range(batch_step_count):
        if step % 4 == 0:
            actions = rng.random((num_envs, 6)) < BUTTON_PROBABILITIES
        observations, rewards, terminated, truncated, _ = envs.step(actions)
        assert not grid.has_overlap(), (env_name, step)
        assert is_within_bounds(envs.single_observation_space, observations), (env_name, step)
        assert np.isfinite(rewards).all()
        episode_count += np.count_nonzero(terminated | truncated)
        if step == batch_step_count // 10:
            baseline_mb = get_peak_memory_mb()
    return episode_count, get_peak_memory_mb() - baseline_mb


def main():
    total_step_count = int(float(sys.argv[1]))
    env_names = sys.argv[2:] or REGISTRATIONS
    for index, env_name in enumerate(env_names):
        obs_types = list(STEP_FRACTIONS)
        if total_step_count <= 1e6:  # compilation dominates a short run, so use one type per env
            obs_types = [obs_types[index % len(obs_types)]]
        for obs_type in obs_types:
            step_count = int(total_step_count / len(env_names) * STEP_FRACTIONS[obs_type]) + 1
            num_envs = min(4096, step_count // 500 + 2)
            episode_count, growth_mb = run_soak(env_name, obs_type, step_count, num_envs)
            print(
                f"{env_name}, {obs_type}: {step_count:,} steps, {episode_count:,} episodes, "
                f"+{growth_mb:.1f} MB"
            )
            assert growth_mb < MAX_MEMORY_GROWTH_MB


if __name__ == "__main__":
    main()
