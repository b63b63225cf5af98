"""Comparisons of the `features` observation with a reference model of its documented layout."""

import numpy as np
import pytest
from scenes import NOOP, RIGHT, make_env

import platformer_env as pe
from platformer_env import Tile

SUPPORT_VALUES = {Tile.SOLID: 1, Tile.ONE_WAY: 0.75, Tile.SPRING: 0.5}
VALENCE_VALUES = {Tile.SPIKES: -2, Tile.COIN: 0.25, Tile.EXIT: 1.5, Tile.DOOR: 1}


def extract_maps(features):
    """Return the valence and support maps in `features`, with row 0 at the top."""
    return features[20:80].reshape(10, 6).T[::-1], features[80:].reshape(10, 8).T[::-1]


def compute_expected_map(tiles, values, x):
    """Return `values[tile]` for `tiles`, interpolated horizontally by the fraction of `x`."""
    cells = np.vectorize(lambda tile: float(values.get(tile, 0)))(tiles)
    return cells[:, :-1] + x % 1 * np.diff(cells)


@pytest.mark.parametrize("seed", range(3))
def test_maps_match_interpolated_tile_window(seed):
    rng = np.random.default_rng(seed)
    tile_types = [
        Tile.EMPTY,
        Tile.SOLID,
        Tile.ONE_WAY,
        Tile.SPRING,
        Tile.COIN,
        Tile.SPIKES,
        Tile.DOOR,
    ]
    tiles = rng.choice(tile_types, (45, 70), p=[0.8, 0.04, 0.04, 0.02, 0.08, 0.01, 0.01])
    tiles[5, 30] = Tile.EMPTY
    level = pe.Level.from_array(tiles, (30, 5))
    env = make_env(level, obs_type="features")
    tiles_env = make_env(level, obs_type="tiles")
    for action in np.repeat(rng.integers(6, size=100), 5):
        features, _, terminated, truncated, info = env.step(action)
        window = tiles_env.step(action)[0]["tiles"][3:11, 2:13]
        valence, support = extract_maps(features)
        np.testing.assert_allclose(
            support, compute_expected_map(window, SUPPORT_VALUES, info["x"]), atol=0.07
        )
        np.testing.assert_allclose(
            valence, compute_expected_map(window[2:], VALENCE_VALUES, info["x"]), atol=0.25
        )
        if terminated or truncated:
            env.reset()
            tiles_env.reset()


def test_body_and_enemy_values_are_twice_vector_values():
    level_text = "..........\n<..P...>.G\n##########"
    env = make_env(level_text, obs_type="features")
    vector_env = make_env(level_text, obs_type="vector")
    for action in [NOOP] * 5 + [RIGHT] * 5:
        np.testing.assert_allclose(env.step(action)[0][:16], 2 * vector_env.step(action)[0][:16])


def test_enemy_valence_moves_continuously_between_columns():
    env = make_env("P.....<...\n##########", frameskip=1)
    rows = np.array([extract_maps(env.step(NOOP)[0])[0][2] for _ in range(150)])[70:]
    assert rows.sum(axis=1) == pytest.approx(-1.5)
    assert (np.diff(rows @ np.arange(10)) >= 0).all()
    assert 0 < np.abs(np.diff(rows, axis=0)).max() < 0.1


@pytest.mark.parametrize("observe_waypoint", [True, False])
def test_route_fraction_is_observed_only_with_compass(observe_waypoint):
    env = make_env("P" + "." * 19 + "G\n" + "#" * 21, compass=observe_waypoint)
    for _ in range(20):
        features, *_, info = env.step(RIGHT)
        expected = 2 * (20.5 - info["x"]) / 20 if observe_waypoint else 0
        assert features[16] == pytest.approx(expected, abs=0.01)
        assert not features[17:20].any()
