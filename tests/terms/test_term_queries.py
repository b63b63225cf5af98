"""Tiles, rays and nearest entities, against references that are computed from the level."""

import gymnasium as gym
import numpy as np
import pytest

import platformer_env as pe
from platformer_env import Tile, terms

EASY, HARD = "Platformer/Easy-v1", "Platformer/Hard-v1"
RIGHT, JUMP = 2, 3


def get_reference_tile(room, column, row):
    if not 0 <= column < room.width:
        return Tile.SOLID
    return room[column, row] if 0 <= row < room.height else Tile.EMPTY


def march_ray(room, x, y, angle, max_distance):
    distances = np.arange(0, max_distance, 0.002)
    columns, rows = np.floor([x + distances * np.cos(angle), y + distances * np.sin(angle)])
    cells = zip(columns.astype(int).tolist(), rows.astype(int).tolist(), strict=True)
    first_distances = dict(reversed(list(zip(cells, distances, strict=True))))
    hits = (
        distance
        for cell, distance in first_distances.items()
        if get_reference_tile(room, *cell) == Tile.SOLID
    )
    return min(hits, default=max_distance)


def test_tiles_and_rays_match_the_level():
    offsets = [(dx, dy) for dx in (-900, -2, 0, 1, 7) for dy in (-900, -3, 1, 2, 900)]
    env = gym.make(
        HARD,
        num_levels=8,
        observation_terms={
            "tiles_nearby": lambda state: [state.get_tile(*offset) for offset in offsets],
            "rays": terms.make_ray_cast(7, 6),
        },
    )
    ray_errors = []
    for seed in range(3):
        env.reset(seed=seed)
        room, physics = env.unwrapped.level.rooms[0], env.unwrapped.physics
        for step, action in enumerate(env.unwrapped.level.solution[:-1]):
            observation, *_, info = env.step(action)
            if step % 5:
                continue
            column, row = int(info["x"]), int(np.ceil(info["y"])) - 1
            for (dx, dy), tile in zip(offsets, observation["tiles_nearby"], strict=True):
                expected = get_reference_tile(room, column + dx, row + dy)
                assert tile == expected or (expected, tile) == (Tile.COIN, Tile.EMPTY)
            center_y = info["y"] - physics.body_height / physics.tile_size / 2
            angles = np.arange(7) * 2 * np.pi / 7
            expected = [march_ray(room, info["x"], center_y, angle, 6) for angle in angles]
            ray_errors += list(np.abs(6 * observation["rays"] - expected))
    assert np.mean(np.array(ray_errors) < 0.003) > 0.995  # the reference can skip a corner


@pytest.mark.parametrize(
    ("tile", "cell", "action", "before", "after"),
    [
        (Tile.COIN, (2, 3), RIGHT, (Tile.COIN, False), (Tile.EMPTY, False)),
        (Tile.GOLD_KEY, (2, 3), RIGHT, (Tile.GOLD_KEY, False), (Tile.EMPTY, False)),
        (Tile.GOLD_LOCK, (2, 3), RIGHT, (Tile.GOLD_LOCK, True), (Tile.EMPTY, False)),
        (Tile.SILVER_LOCK, (2, 3), RIGHT, (Tile.SILVER_LOCK, True), (Tile.SILVER_LOCK, True)),
        (Tile.BREAKABLE, (0, 1), JUMP, (Tile.BREAKABLE, True), (Tile.EMPTY, False)),
        (Tile.COIN_BLOCK, (0, 1), JUMP, (Tile.COIN_BLOCK, True), (Tile.SOLID, True)),
    ],
)
def test_a_removed_entity_leaves_its_cell(tile, cell, action, before, after):
    def read_cell(state):
        dx, dy = state.params["cell"][0] - state.column, state.params["cell"][1] - state.row
        offset = dx.astype(int), dy.astype(int)
        return [state.get_tile(*offset), state.is_solid(*offset)]

    grid = np.zeros((5, 30), np.uint8)
    grid[4] = Tile.SOLID
    grid[3, 1] = Tile.GOLD_KEY
    # Every case has the same kinds of tiles, so that all share one kernel.
    grid[0, 20:26] = [*map(Tile.__getitem__, ["COIN", "BREAKABLE", "COIN_BLOCK", "EXIT"]), 20, 22]
    grid[cell[::-1]] = tile
    env = gym.make(
        EASY,
        level=pe.Level.from_array(grid, (0, 3)),
        plan_missing_route=False,
        observation_terms={"cell": read_cell},
        term_params={"cell": cell},
    )
    assert tuple(env.reset(seed=0)[0]["cell"]) == before
    observations = [env.step(action)[0]["cell"] for _ in range(12)]
    assert tuple(observations[-1]) == after


def test_nearest_entities_are_sorted_and_exclude_removed_ones():
    def list_entities(state):
        kinds = {"coin": 3, "enemy": 1, "key": 1}
        entities = (state.get_nearest_entities(*item) for item in kinds.items())
        return [value for group in entities for entity in group for value in entity]

    level = pe.Level.from_text("o...............\n..P.o.......<..G\n################")
    env = gym.make(EASY, level=level, observation_terms={"entities": list_entities})
    entities = env.reset(seed=0)[0]["entities"].reshape(5, 4)
    np.testing.assert_allclose(entities[:2, :3], [[1, 2, 0], [1, -2, -1]])
    np.testing.assert_allclose(entities[3], [1, 10, 0, -1], atol=1e-3)
    assert not entities[[2, 4]].any()
    while not (step := env.step(RIGHT))[4]["coins"]:
        pass
    entities = step[0]["entities"].reshape(5, 4)
    np.testing.assert_allclose(entities[:2, :3], [[1, 0.5 - step[4]["x"], -1], [0, 0, 0]])
    assert entities[3, 1] + step[4]["x"] < 12.5
