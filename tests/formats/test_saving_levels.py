import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from platformer_env.formats import (
    left_out,
    level_from_toml,
    level_to_toml,
    list_bundled_levels,
    load_level,
    parse_text,
    save_level,
)
from platformer_env.helpers.errors import LevelError
from platformer_env.world.decor import CAMERA_MODES, MAX_DECOR_ID, THEMES
from platformer_env.world.level import Level
from platformer_env.world.physics import PHYSICS_PROFILES
from platformer_env.world.room import Room
from platformer_env.world.room_objects import Enemy, Link, Track
from platformer_env.world.tiles import ENEMY_TILES, SOLID_FLAGS, Tile, compute_flag_mask

SEEDED_SETTINGS = settings(max_examples=40, derandomize=True, deadline=None, database=None)
SHAPES = st.tuples(st.integers(1, 6), st.integers(1, 6))
NAMES = st.sampled_from(["", "same"]) | st.text(max_size=5)
SPEEDS = st.none() | st.floats(0, 9)
PHYSICS = st.none() | st.sampled_from(
    [*PHYSICS_PROFILES.values(), PHYSICS_PROFILES["hills"].replace(slide=1 / 3)]
)


def make_grid_strategy(shape, values):
    return arrays(np.uint8, shape, elements=st.sampled_from(list(values)), fill=st.nothing())


def list_cells(mask):
    return [(column, row) for row, column in np.argwhere(mask).tolist()]


@st.composite
def draw_grid_level(draw, tile_types=Tile):
    tiles = draw(make_grid_strategy(draw(SHAPES), tile_types))
    start = draw(st.sampled_from(list_cells(tiles >= 0)))
    tiles[start[::-1]] = Tile.EMPTY
    return Level.from_array(tiles, start)


@st.composite
def draw_multi_room_level(draw):
    base_rooms = [
        level.rooms[0] for level in draw(st.lists(draw_grid_level(), min_size=1, max_size=3))
    ]
    cell_strategies = [
        st.sampled_from(list_cells(~compute_flag_mask(room.tiles, SOLID_FLAGS)))
        for room in base_rooms
    ]
    rooms = []
    for room, cell_strategy in zip(base_rooms, cell_strategies, strict=True):
        enemies = st.builds(Enemy, cell_strategy, st.sampled_from(ENEMY_TILES), SPEEDS)
        doors = list_cells(room.tiles == Tile.DOOR)
        targets = [draw(st.integers(0, len(base_rooms) - 1)) for _ in doors]
        links = [
            Link(door, target, draw(cell_strategies[target]))
            for door, target in zip(doors, targets, strict=True)
        ]
        decor = [
            draw(make_grid_strategy(room.tiles.shape, range(MAX_DECOR_ID + 1))) for _ in range(2)
        ]
        room_enemies = [*room.enemies, *draw(st.lists(enemies, max_size=4))]
        room = Room(
            room.tiles, *decor, room_enemies, links, draw(st.sampled_from(THEMES)), draw(NAMES)
        )
        stop_lists = st.lists(cell_strategy, max_size=3)
        starts = sorted(set(room.find_track_starts().values()))[:2]
        tracks = [Track(cell, draw(stop_lists), draw(SPEEDS)) for cell in starts]
        rooms.append(room.replace(tracks=tracks))
    return Level(
        tuple(rooms),
        start=draw(cell_strategies[0]),
        physics=draw(PHYSICS),
        camera=draw(st.sampled_from(CAMERA_MODES)),
        name=draw(NAMES),
        credit=draw(NAMES),
        number=draw(st.integers(-1, 2**62)),
    )


@st.composite
def draw_patrol_level(draw):
    level = draw(draw_grid_level([Tile.EMPTY, Tile.SOLID, Tile.EXIT, *ENEMY_TILES[:2]]))
    room = level.rooms[0]
    room = room.replace(
        scenery=draw(make_grid_strategy(room.tiles.shape, range(MAX_DECOR_ID + 1))),
        skins=draw(make_grid_strategy(room.tiles.shape, range(MAX_DECOR_ID)))
        * (room.tiles == Tile.SOLID),
        enemies=[enemy._replace(speed=draw(st.integers(1, 6))) for enemy in room.enemies],
    )
    return Level((room,), level.start, PHYSICS_PROFILES["patrol"], "page")


def get_metadata(level):
    return level.name, level.credit, level.number, [room.name for room in level.rooms]


@SEEDED_SETTINGS
@given(draw_multi_room_level())
def test_toml_round_trip_preserves_level_and_metadata(level):
    loaded = level_from_toml(level_to_toml(level))
    assert (loaded, get_metadata(loaded)) == (level, get_metadata(level))


@pytest.mark.parametrize(
    ("suffix", "levels"),
    [(".txt", draw_grid_level()), (".PNG", draw_grid_level()), (".lvl", draw_patrol_level())],
)
@SEEDED_SETTINGS
@given(data=st.data())
def test_save_and_load_round_trip(tmp_path_factory, suffix, levels, data):
    level = data.draw(levels)
    path = tmp_path_factory.getbasetemp() / f"saved{suffix}"
    assert save_level(level, path) == []
    assert load_level(path) == level


@pytest.mark.parametrize("name", list_bundled_levels())
def test_bundled_level_toml_round_trip(name):
    assert level_from_toml(level_to_toml(load_level(name))) == load_level(name)


def test_physics_with_cached_parameters_serializes_as_profile_overrides():
    level = parse_text("PG", physics=PHYSICS_PROFILES["runner"].replace(gravity=0.8))
    assert level.physics.dynamic_parameters
    assert 'physics = { profile = "runner", gravity = 0.8 }' in level_to_toml(level)


def test_toml_omits_solution():
    level = parse_text("PG").with_solution(b"\1")
    assert level_from_toml(level_to_toml(level)).solution == b""


def test_omitted_attributes_are_reported(tmp_path):
    level = load_level("hills")
    expected = ["physics", "scenery", "theme", "credit"]
    assert left_out(level, tmp_path / "a.txt") == expected
    assert not list(tmp_path.iterdir())
    assert save_level(level, tmp_path / "a.txt") == expected


def make_level_with_enemy(text, *enemy_fields):
    level = parse_text(text)
    return Level((level.rooms[0].replace(enemies=[Enemy(*enemy_fields)]),), level.start)


@pytest.mark.parametrize(
    ("level", "name", "message"),
    [
        (load_level("classic"), "a.txt", "several rooms"),
        (load_level("patrol"), "a.lvl", "several rooms"),
        (load_level("cube"), "a.tmx", "can be saved as .toml, .txt, .png, .lvl"),
        (parse_text("Po"), "a.lvl", "coin tiles"),
        (Level.from_array([[Tile.COIN]], (0, 0)), "a.txt", "two objects in one cell"),
        (make_level_with_enemy("Po", (1, 0)), "a.png", "two objects in one cell"),
        (make_level_with_enemy("P.", (0, 0)), "a.lvl", "two objects in one cell"),
        (make_level_with_enemy("P.", (1, 0), Tile.ENEMY_LEFT, 2), "a.png", "enemies' speeds"),
        (make_level_with_enemy("P.", (1, 0), Tile.ENEMY_LEFT, 0.5), "a.lvl", "enemies' speeds"),
    ],
)
def test_save_rejects_lossy_format_and_preserves_existing_file(tmp_path, level, name, message):
    path = tmp_path / name
    path.write_text("before")
    with pytest.raises(LevelError, match=message):
        save_level(level, path)
    assert path.read_text() == "before"
