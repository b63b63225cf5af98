"""Tests of name and layer classification, and of the resulting import warnings."""

import map_builders as maps
import pytest
from level_files import get_rows, write_file
from map_builders import (
    ENDPOINTS,
    EXIT,
    FLOOR_CELLS,
    GROUND,
    START,
    make_object,
    make_object_layer,
    make_polygon,
    make_tile,
    make_tile_layer,
)

from platformer_env.formats.imported.vocabulary import match_name
from platformer_env.helpers.errors import LevelError
from platformer_env.world.room_objects import Link, Track

CELL = {(3, 3): 2}
COLLISION = make_tile_layer("collision", FLOOR_CELLS)
FULL = {(column, row): 2 for column in range(maps.WIDTH) for row in range(maps.HEIGHT)}
TRIANGLE = make_polygon((0, 16), (16, 0), (16, 16))
FLIP_DIAGONALLY = 1 << 29


@pytest.fixture
def load_map(tmp_path):
    def load_layers(*layers, tiles=(), tileset=None, **options):
        tiled_map = maps.make_map(*layers, tiles=tiles, tileset=tileset)
        return maps.load_tiled(tmp_path, tiled_map, **options)

    return load_layers


@pytest.fixture
def load_objects(load_map):
    return lambda *objects, **options: load_map(
        GROUND, make_object_layer("Objects", *objects), **options
    )


def assert_level(level, expected_row, *expected_warnings):
    assert get_rows(level)[3] == expected_row
    assert len(level.doubts) == len(expected_warnings), level.doubts
    for text, warning in zip(expected_warnings, level.doubts, strict=True):
        assert text in warning


@pytest.mark.parametrize(
    ("name", "role", "is_certain"),
    [
        ("exit_gate", "exit", True),
        ("door_key", "key", True),
        ("key_block", "lock", True),
        ("key_door", "lock", True),
        ("lava_monster", "enemy", True),
        ("flying_enemy", "flyer", True),
        ("killing_floor", "hazard", True),
        ("PlayerEnd", "exit", True),
        ("enemy_start", "enemy", True),
        ("item_spawn", "coin", True),
        ("platform_end", "solid", True),
        ("background_walls", "art", True),
        ("deathzone", "hazard", True),
        ("NonSolid", "art", True),
        ("nonlethal_spikes", "hazard", False),
        ("collision_top", "solid", False),
        ("Wall Trim", "solid", False),
        ("falling_platform", "solid", False),
        ("hero_destination", "start", False),
        ("exit_sign", "exit", False),
        ("enemy_platform", "enemy", False),
        ("Spikes & Enemies", "enemy", False),
        ("shadow_monster", "art", False),
        ("background collision", "solid", False),
    ],
)
def test_head_noun_decides(name, role, is_certain):
    assert (match_name(name).role, match_name(name).is_certain) == (role, is_certain)


@pytest.mark.parametrize(
    ("layers", "expected"),
    [
        ([COLLISION, make_tile_layer("Plants", CELL)], ["P......G"]),
        ([GROUND, make_tile_layer("Plants", CELL)], ["P......G", "Not understood"]),
        ([GROUND, make_tile_layer("Foreground", CELL)], ["P......G"]),
        ([GROUND, make_tile_layer("Layer 2", FULL)], ["P......G"]),
        ([GROUND, make_tile_layer("Walls", CELL, parallaxx=0.5)], ["P......G"]),
        ([GROUND, make_tile_layer("Walls", CELL, properties={"solid": False})], ["P......G"]),
        ([COLLISION, make_tile_layer("Logic", CELL, visible=False)], ["P......G", "'Logic'"]),
        ([COLLISION, make_tile_layer("Walls", CELL)], ["P..#...G", "may be art"]),
        ([COLLISION, make_tile_layer("Walls", FLOOR_CELLS | CELL)], ["P......G"]),
        (
            [COLLISION, make_tile_layer("Walls", FLOOR_CELLS | {(x, 1): 2 for x in range(8)})],
            ["P......G", "may be solid"],
        ),
        (
            [GROUND, make_tile_layer("Collision", CELL, parallaxx=2)],
            ["P..#...G", "different", "art"],
        ),
        ([GROUND, make_tile_layer("Collision", CELL, properties={"oneway": True})], ["P..=...G"]),
        (
            [make_tile_layer("Layer", FULL)],
            ["P......G", "'Layer'", "Nothing is solid", "from above"],
        ),
        (
            [
                make_tile_layer("Layer", FLOOR_CELLS),
                make_object_layer("Ground", make_object(0, 4, width=128)),
            ],
            ["P......G"],
        ),
        (
            [
                make_tile_layer("Layer", FLOOR_CELLS),
                make_object_layer("Collision", make_object(0, 4)),
            ],
            ["P......G", "Not understood"],
        ),
        (
            [GROUND, make_object_layer("Decor", make_object(3, 3, "spike"))],
            ["P..^...G", "different"],
        ),
        (
            [GROUND, make_object_layer("Enemies", make_object(3, 3, "coin"))],
            ["P..o...G", "different"],
        ),
        ([GROUND, make_object_layer("Items", make_object(3, 3, "key"))], ["P..k...G"]),
        (
            [GROUND, make_object_layer("Items", make_object(3, 3, name="wings"))],
            ["P..o...G", "'wings'"],
        ),
        (
            [GROUND, make_object_layer("Collision", make_object(3, 3, "camera"))],
            ["P......G", "'camera'"],
        ),
        (
            [GROUND, make_object_layer("Solids", make_object(3, 3, ellipse=True))],
            ["P..#...G", "outlines"],
        ),
        (
            [GROUND, make_tile_layer("Collision", CELL, parallaxx=2, properties={"lethal": True})],
            ["P..^...G", "different"],
        ),
        ([COLLISION, make_tile_layer("Above Player", CELL)], ["P......G"]),
        ([GROUND, make_object_layer("Enemies", make_object(3, 3, "spawn"))], ["P..<...G"]),
        ([GROUND, {"type": "imagelayer", "name": "Mountains"}], ["P......G"]),
    ],
)
def test_art_requires_positive_evidence(load_map, layers, expected):
    assert_level(load_map(*layers, ENDPOINTS), *expected)


@pytest.mark.parametrize(
    ("layer_name", "tile", "expected"),
    [
        ("Collision", make_tile(1, type="wall"), ["P..#...G"]),
        ("Collision", make_tile(1, type="decoration"), ["P..#...G", "different roles"]),
        ("Collision", make_tile(1, type="ice"), ["P..#...G", "'ice'"]),
        ("Collision", make_tile(1, properties={"collides": False}), ["P......G", "Not understood"]),
        ("Ground", make_tile(1, properties={"collides": False}), ["P......G"]),
        ("Ground", make_tile(1, type="end_left"), ["P..#...G", "'end_left'"]),
        ("Collision", make_tile(1, type="trigger"), ["P..#...G", "'trigger'"]),
        ("Ground", make_tile(1, properties={"collideUp": True}), ["P..#...G", "'collideUp'"]),
        ("Ground", make_tile(1, properties={"friction": 0.1}), ["P..#...G", "'friction'"]),
        ("Ground", make_tile(1, properties={"sound": "thud"}), ["P..#...G"]),
        (
            "Ground",
            make_tile(1, TRIANGLE, make_object(0, 0, x=9, y=9, width=7, height=7)),
            ["P../...G"],
        ),
        ("Ground", make_tile(1, make_polygon((0, 16), (16, 0), key="polyline")), ["P../...G"]),
        (
            "Ground",
            make_tile(1, make_object(0, 0, height=8), make_object(0, 0.5, height=8)),
            ["P..#...G"],
        ),
        ("Ground", make_tile(1, make_object(0, 0, height=4)), ["P..#...G", "outlines"]),
        ("Ground", make_tile(1, make_object(0, 0, properties={"oneway": True})), ["P..=...G"]),
        ("Ground", make_tile(1, {"template": "hurt.tx"}), ["P..^...G"]),
    ],
)
def test_tile_role_refines_layer_role(load_map, tmp_path, layer_name, tile, expected):
    write_file(
        tmp_path / "hurt.tx", '<template><object type="hazard" width="16" height="16"/></template>'
    )
    layer = make_tile_layer(layer_name, FLOOR_CELLS | CELL)
    assert_level(load_map(layer, ENDPOINTS, tiles=[tile]), *expected)


def test_unflagged_tile_beside_collision_flags_is_art(load_map):
    tiles = [make_tile(0, properties={"collides": True})]
    assert_level(
        load_map(make_tile_layer("World", FLOOR_CELLS | CELL), ENDPOINTS, tiles=tiles), "P......G"
    )
    level = load_map(make_tile_layer("Ground", FLOOR_CELLS | CELL), ENDPOINTS, tiles=tiles)
    assert_level(level, "P......G", "may be solid")


def test_collision_shapes_beside_named_solids_warn(load_map):
    layers = GROUND, make_tile_layer("Props", CELL), ENDPOINTS
    assert_level(
        load_map(*layers, tiles=[make_tile(1, make_object(0, 0))]), "P..#...G", "may be art"
    )


def test_deadly_tile_in_background_warns(load_map):
    layers = GROUND, make_tile_layer("Background", CELL), ENDPOINTS
    assert_level(
        load_map(*layers, tiles=[make_tile(1, type="lava")]), "P......G", "different roles"
    )


def test_rotated_large_tile_swaps_width_and_height(load_map):
    floor = make_object_layer("Solids", make_object(0, 4, width=128))
    layer = make_tile_layer("Lava", {(3, 3): 1 | FLIP_DIAGONALLY})
    level = load_map(floor, layer, ENDPOINTS, tileset={"tilewidth": 48})
    assert get_rows(level)[:4] == ["........", "...^....", "...^....", "P..^...G"]


def test_rotated_tile_object_rotates_slope(load_objects):
    ramp = make_object(3, 2, gid=2, rotation=90)
    level = load_objects(START, EXIT, ramp, tiles=[make_tile(1, TRIANGLE, type="wall")])
    assert_level(level, "P..\\...G")


def test_object_class_replaces_tile_class(load_objects):
    statue = make_object(3, 3, "Statue", gid=2)
    level = load_objects(START, EXIT, statue, tiles=[make_tile(1, type="Enemy")])
    assert_level(level, "P......G", "'Statue'")


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        ([START, make_object(2, 3, "spawn"), EXIT], ["P......G", "several starts"]),
        ([make_object(4, 3, "hero_destination"), START, EXIT], ["P......G", "part of", "several"]),
        ([make_object(7, 3, "spawn", name="end"), make_object(0, 3, "spawn")], ["P......G"]),
        ([make_object(0, 3, "start_flag"), make_object(7, 3, "flag")], ["P......G"]),
        (
            [make_object(0, 3, "entrance"), make_object(3, 3, "entrance"), EXIT],
            ["P......G", "several"],
        ),
        ([START, make_object(3, 3, "flag"), make_object(7, 3, "flag")], ["P..G...G", "wins"]),
        ([START, make_object(3, 3, "exit_sign"), EXIT], ["P......G", "part of", "left out"]),
        ([START, make_object(1, 3, "exit")], ["PG......"]),
        ([START, make_object(0, 3, "exit")], ["P......G", "No exit", "left out"]),
        (
            [START, EXIT, make_object(3, 3, "wings", properties={"solid": False})],
            ["P......G", "'wings'"],
        ),
        (
            [START, EXIT, make_object(3, 3, "spawn", properties={"kind": "rat"})],
            ["P......G", "'spawn'"],
        ),
        ([START, EXIT, make_object(3, 3, "loot", name="stone")], ["P......G", "'loot'"]),
        ([START, EXIT, make_object(3, 3, "lock")], ["P......G", "inferred key"]),
        ([START, EXIT, make_object(30, 3, "enemy")], ["P......G", "outside the map"]),
        (
            [START, EXIT, make_object(3, 3, "enemy", properties={"direction": "Right"})],
            ["P..>...G"],
        ),
        ([START, EXIT, make_object(3, 3, "cannon", properties={"reverse": False})], ["P..]...G"]),
        (
            [START, EXIT, make_object(3, 3, "enemy", properties={"enemytype": ["bat"]})],
            ["P..(...G"],
        ),
        (
            [START, EXIT, make_object(3, 3, "coin", properties={"level": "2"})],
            ["P..o...G", "'level'"],
        ),
        ([START, make_object(7, 3, "exit", properties={"key": False})], ["P......G"]),
        (
            [START, make_object(7, 3, "exit", properties={"to": ("object", 9)})],
            ["P......G", "object 9"],
        ),
    ],
)
def test_objects_produce_expected_row_and_warnings(load_objects, objects, expected):
    assert_level(load_objects(*objects), *expected)


def test_object_reference_links_teleporters(load_objects):
    source = make_object(2, 3, "teleporter", properties={"destination": ("object", 4)})
    for target_class in ("", "teleporter"):
        level = load_objects(START, EXIT, source, make_object(5, 3, target_class, id=4))
        assert_level(level, "P.D....G")
        assert level.rooms[0].links == (Link((2, 3), 0, (5, 3)),)


def test_object_reference_selects_key(load_objects):
    keys = make_object(1, 3, "key", name="a", id=1), make_object(2, 3, "key", name="b", id=2)
    gate = make_object(4, 3, "gate", properties={"key": ("object", 2)})
    assert_level(load_objects(START, EXIT, *keys, gate), "Pkw.W..G")


def test_every_key_tile_is_placed(load_map):
    assert_level(
        load_map(GROUND, make_tile_layer("Keys", {(2, 3): 2, (5, 3): 2}), ENDPOINTS), "P.k..k.G"
    )


def test_reference_list_defines_path(load_objects):
    bat = make_object(2, 1, "bat", properties={"waypoints": [("object", 5), ("object", 6)]})
    level = load_objects(START, EXIT, bat, make_object(4, 1, id=5), make_object(4, 2, id=6))
    assert (level.rooms[0].tracks, level.doubts) == ((Track((2, 1), ((4, 1), (4, 2))),), ())


@pytest.mark.parametrize(
    ("properties", "expected_stops"),
    [
        ({"boundary_left": 16, "boundary_right": 96, "change_x": 1}, ((5, 1), (1, 1), (2, 1))),
        ({"boundary_top": 80, "boundary_bottom": 32, "change_y": -1}, ((2, 2), (2, 0), (2, 1))),
    ],
)
def test_boundary_properties_define_path(load_objects, properties, expected_stops):
    level = load_objects(START, EXIT, make_object(2, 1, "platform", properties=properties))
    assert level.rooms[0].tracks[0].stops == expected_stops
    assert_level(level, "P......G", "pixel_scale")


def test_exit_is_selected_when_all_doors_are_links(load_objects):
    door = make_object(2, 3, "door", properties={"to": "pad"})
    assert_level(load_objects(START, door, make_object(5, 3, name="pad")), "P.D....G", "No exit")


def test_last_door_is_exit_in_map_cycle(load_objects, tmp_path):
    back = make_object_layer("Objects", make_object(7, 3, "door", properties={"level": "map"}))
    write_file(tmp_path / "2.tmx", maps.format_xml(maps.make_map(GROUND, back)))
    first = make_object_layer("Objects", START, make_object(7, 3, "door", properties={"level": 2}))
    path = write_file(tmp_path / "map.tmx", maps.format_xml(maps.make_map(GROUND, first)))
    assert_level(maps.load_level(path), "P......D", "leads back", "arrival cell")


def test_project_enums_are_decoded(load_objects, tmp_path):
    types = '{"name": "Kind", "values": ["coin", "spike"]}, '
    types += '{"name": "Flags", "values": ["solid", "ladder"], "valuesAsFlags": true}'
    write_file(tmp_path / "game.tiled-project", f'{{"propertyTypes": [{types}]}}')
    values = [("Kind", 1), ("Flags", 2), ("Flags", "solid,ladder")]
    objects = [
        make_object(column, 3)
        | {"properties": [{"name": "kind", "propertytype": name, "type": "int", "value": value}]}
        for column, (name, value) in enumerate(values, 2)
    ]
    assert_level(load_objects(START, EXIT, *objects), "P.^HH..G")


def test_unmatched_and_malformed_mapping_entries_are_reported(load_map, tmp_path):
    mapping = write_file(tmp_path / "game.toml", 'solid = ["ground", "grund", "7..9", "40-50"]')
    level = load_map(GROUND, ENDPOINTS, mapping=mapping)
    assert level.notes[-1] == "mapping: nothing here matches 'grund', '7..9', '40-50'"
    with pytest.raises(LevelError, match="line 1: the range '9-7' ends before it starts"):
        load_map(GROUND, ENDPOINTS, mapping=write_file(mapping, 'solid = "9-7"'))
