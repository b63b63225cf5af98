"""The contents and shapes of the observation types."""

import numpy as np
import pytest
from reference_collision import TILE_UNITS
from scenes import NOOP, OBS_TYPES, RIGHT, make_env, parse_level

import platformer_env as pe
from platformer_env import Tile

CORRIDOR_LEVEL = "P" + "." * 19 + "G\n" + "#" * 21


def test_tiles_window_is_positioned_on_body_cell():
    observation = make_env("..o..\n=P^>G\n##S##", obs_type="tiles").reset()[0]
    assert observation["tiles"][6:10, 5:12].tolist() == [
        [1, 0, 0, Tile.COIN, 0, 0, 1],
        [1, Tile.ONE_WAY, 0, Tile.SPIKES, Tile.ENEMY_RIGHT, Tile.EXIT, 1],
        [1, 1, 1, Tile.SPRING, 1, 1, 1],
        [1, 0, 0, 0, 0, 0, 1],
    ]


@pytest.mark.parametrize("obs_type", OBS_TYPES)
def test_observation_distinguishes_tiles_and_directions(obs_type):
    env = make_env("......\nP.o^<S\n######", obs_type=obs_type)
    unique_observations = set()
    for glyph in ".#=^oGD<>S":
        level = pe.Level.from_text(f"......\nP.{glyph}..G\n######")
        observation = env.reset(options={"level": level})[0]
        unique_observations.add(
            (observation["tiles"] if obs_type == "tiles" else observation).tobytes()
        )
    assert len(unique_observations) == 10


def test_entities_are_observed_in_entire_window():
    rng = np.random.default_rng(0)
    tiles = rng.choice([Tile.EMPTY, Tile.COIN], (30, 40), p=[0.9, 0.1])
    tiles[15, 20] = Tile.EMPTY
    env = make_env(
        pe.Level.from_array(tiles, (20, 15)),
        pe.Physics(body_height=36, top_down=True),
        obs_type="tiles",
    )
    for action in np.repeat(rng.integers(0, 9, 40), 10):
        observation, *_, info = env.step(action)
        window_origin = int(info["x"]) - 7, np.ceil(info["y"]) - 7
        coin_cells = env.batch.build_scene().sprites[:, 1:] // TILE_UNITS - window_origin
        expected = coin_cells[((coin_cells >= 0) & (coin_cells < (16, 12))).all(axis=1)]
        actual = np.argwhere(observation["tiles"] == Tile.COIN)[:, ::-1]
        assert sorted(actual.tolist()) == sorted(expected.tolist())


@pytest.mark.parametrize("obs_type", ["features", "vector"])
def test_observation_depends_on_route_only_with_compass(obs_type):
    # The two levels differ only outside the window, where a wall determines the route's direction.
    level_texts = [
        f"{left}......P......{right}\n..#############..\n.........G.......\n{'#' * 17}"
        for left, right in (("..", "##"), ("##", ".."))
    ]
    with_compass, without_compass = (
        [make_env(text, compass=compass, obs_type=obs_type).reset()[0] for text in level_texts]
        for compass in (True, False)
    )
    assert np.array_equal(*without_compass)
    assert not np.array_equal(*with_compass)
    expected_size_difference = 2 if obs_type == "vector" else 0
    assert len(with_compass[0]) - len(without_compass[0]) == expected_size_difference


def test_top_down_view_ignores_open_sky():
    def render_initial_frame(open_sky):
        physics = pe.Physics(body_height=36, top_down=True, open_sky=open_sky)
        return make_env(CORRIDOR_LEVEL, physics, obs_type="pixels").reset()[0]

    assert np.array_equal(render_initial_frame(False), render_initial_frame(True))


def test_pixels_size_sets_observation_shape():
    env = make_env(CORRIDOR_LEVEL, obs_type="pixels", pixels_size=(48, 84))
    assert env.step(NOOP)[0].shape == (48, 84, 3)


def test_exit_offset_is_independent_of_door_destinations():
    def get_initial_observation(exit_door, loop_door):
        start_room = parse_level("D..P..D\n#######").rooms[0]
        start_room = start_room.replace(
            links=[pe.Link(exit_door, 1, (0, 0)), pe.Link(loop_door, 0, (3, 0))]
        )
        level = pe.Level((start_room, parse_level("P.G\n###").rooms[0]), (3, 0))
        return make_env(level, compass=False).reset()[0]

    assert np.array_equal(
        get_initial_observation((0, 0), (6, 0)), get_initial_observation((6, 0), (0, 0))
    )
    assert make_env("G.......P..G\n############").reset()[0][6] > 0
    assert not make_env("P..\n###").step(RIGHT)[0][6:10].any()
