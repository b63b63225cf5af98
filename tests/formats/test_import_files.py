"""Tests of LDtk layers, CSV dialects and layer files, directory scans and imported art."""

import json
import unicodedata

import map_builders as maps
import numpy as np
import pytest
from level_files import get_rows, load_content, write_file
from map_builders import LDTK_ENDPOINTS, LDTK_GROUND, make_ldtk_layer
from PIL import Image

from platformer_env import render
from platformer_env.formats import load_level, parse_text, save_level
from platformer_env.formats.directories import Skipped, scan_directory
from platformer_env.helpers.errors import LevelError
from platformer_env.world.room_objects import Link

TILE = [{"px": [48, 48], "t": 1}]
GRID = "-1,-1,-1\n-1,-1,-1\n1,1,1\n"


@pytest.mark.parametrize(
    ("layer", "options", "expected_row", "warning_count"),
    [
        (
            make_ldtk_layer("Walls", "Tiles", gridTiles=TILE, layerDefUid=1),
            {"layer_definition": {"parallaxFactorX": 0.5}},
            "P......G",
            0,
        ),
        (make_ldtk_layer("Lava", "AutoLayer", autoLayerTiles=TILE), {}, "P......G", 0),
        (
            make_ldtk_layer("Rules", "AutoLayer", autoLayerTiles=TILE),
            {"tileset": {"enumTags": [{"enumValueId": "Lava", "tileIds": [1]}]}},
            "P..^...G",
            0,
        ),
        (make_ldtk_layer("OneWay", "Tiles", 8, gridTiles=TILE), {}, "P..=...G", 1),
        (
            make_ldtk_layer("Lava", "Tiles", gridTiles=[*TILE, {"px": [-16, 48], "t": 1}]),
            {},
            "P..^...G",
            0,
        ),
        (maps.make_int_grid("Collisions", {(2, 3): 1, (3, 3): 2}), {}, "P.##...G", 1),
        (maps.make_int_grid("Layer", {(3, 3): 2}), {}, "P......G", 1),
    ],
)
def test_ldtk_layer_is_classified(tmp_path, layer, options, expected_row, warning_count):
    level = maps.load_ldtk(tmp_path, LDTK_ENDPOINTS, layer, LDTK_GROUND, **options)
    assert (get_rows(level)[3], len(level.doubts)) == (expected_row, warning_count)


@pytest.mark.parametrize("data", ["lethal", "lethal: true", "a=0\ndamage=2", '{"type": "spike"}'])
def test_ldtk_custom_data_gives_role(tmp_path, data):
    layers = LDTK_ENDPOINTS, make_ldtk_layer("Tiles", "Tiles", gridTiles=TILE), LDTK_GROUND
    level = maps.load_ldtk(tmp_path, *layers, tileset={"customData": [{"tileId": 1, "data": data}]})
    assert (get_rows(level)[3], level.doubts) == ("P..^...G", ())


def test_ldtk_fields_give_links_paths_and_keys(tmp_path):
    entities = maps.make_entity_layer(
        maps.make_entity("Portal", 1, 0, to={"entityIid": "pad", "levelIid": "map-iid"}),
        maps.make_entity("Pad", 2, 0, "pad", icon={"tilesetUid": 1}),
        maps.make_entity("Mob", 3, 1, tags=["actor"], patrol=[{"cx": 5, "cy": 1}]),
        maps.make_entity("Item", 3, 3, content="RedKey"),
        maps.make_entity("Door", 5, 3, locked=True, lockedWith="RedKey"),
    )
    level = maps.load_ldtk(tmp_path, LDTK_ENDPOINTS, entities, LDTK_GROUND)
    assert (get_rows(level)[3], level.doubts) == ("P..k.L.G", ())
    assert level.rooms[0].links == (Link((1, 0), 0, (2, 0)),)
    assert level.rooms[0].tracks[0].stops == ((5, 1),)


def test_ldtk_start_is_found_in_separate_level_files(tmp_path):
    stubs = []
    for name, layers in {"a": [], "b": [LDTK_ENDPOINTS], "c": [LDTK_ENDPOINTS]}.items():
        write_file(
            tmp_path / f"game/{name}.ldtkl",
            json.dumps(maps.make_ldtk_level(name, *layers, LDTK_GROUND)),
        )
        stubs.append({"identifier": name, "externalRelPath": f"game/{name}.ldtkl"})
    level = load_content(tmp_path / "game.ldtk", json.dumps({"levels": stubs}))
    assert level.name == "b"
    assert "several starts, and the first of 'b', 'c'" in level.doubts[0]
    assert dict(scan_directory(tmp_path))[tmp_path / "game/a.ldtkl"] == Skipped(
        "it is part of game.ldtk"
    )


@pytest.mark.parametrize(
    "text",
    [
        "\t\t\n\t\t\n1\t1\t1\n\t\t\n",
        "-1,0;-1,0;-1,0\n;;\n1,0;1,0;1,0",
        '"-1,0",,\n,,\n"1,0","1,0","1,0"',
        "sep=;\n;;\n;;\n1;1;1",
        "-1,-1,-1\n-1,-1,-1\n1,-2147483647,1073741825",
    ],
)
def test_csv_dialects_give_the_same_level(text):
    assert parse_text(text, format="csv") == parse_text(GRID, format="csv")


@pytest.mark.parametrize("field", ["-2", "1.5", "x", "9999999999"])
def test_invalid_tile_id_is_named(field):
    with pytest.raises(LevelError, match=f"line 1, cell 2: '{field}' is not a tile id"):
        parse_text(f"1,{field}", format="csv")


@pytest.mark.parametrize(
    ("stems", "expected_names"),
    [
        (["a_ground", "a_props"], ["a"]),
        (
            ["level_0_bg_palms", "level_0_terrain", "level_1_coins", "level_1_terrain"],
            ["level_0", "level_1"],
        ),
        (["a_Tile Layer 1", "a_Tile Layer 2"], ["a"]),
        (["coins", "forest", "ground"], ["maps", "forest"]),
        (["level_1", "level_2"], ["level_1", "level_2"]),
        (["level_ice", "level_lava"], ["level_ice", "level_lava"]),
    ],
)
def test_csv_layer_files_are_one_level(tmp_path, stems, expected_names):
    for stem in stems:
        write_file(tmp_path / "maps" / f"{stem}.csv", GRID)
    results = [result for _, result in scan_directory(tmp_path)]
    assert [result.name for result in results if not isinstance(result, Skipped)] == expected_names
    assert [result.name for _, result in scan_directory(tmp_path, alone=True)] == stems


def test_csv_layer_of_another_size_warns(tmp_path):
    write_file(tmp_path / "a_lava.csv", "-1,-1\n-1,0")
    level = load_content(tmp_path / "a_ground.csv", GRID, start=(0, 1), exit=(2, 1))
    assert get_rows(level)[1] == "P^G"
    assert "differ in size from the others: 'lava'" in level.doubts[0]


@pytest.mark.parametrize(("stored_form", "referenced_form"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_file_names_match_in_either_normal_form(tmp_path, stored_form, referenced_form):
    name = "décor/forêt.tsx"
    write_file(
        tmp_path / unicodedata.normalize(stored_form, name),
        '<tileset><tile id="0" type="lava"/></tileset>',
    )
    tileset = {"source": unicodedata.normalize(referenced_form, name)}
    level = maps.load_tiled(tmp_path, maps.make_map(maps.GROUND, maps.ENDPOINTS, tileset=tileset))
    assert get_rows(level)[4] == "^" * 8


def test_scan_reports_every_file(tmp_path):
    level = parse_text("P....G\n######")
    for name in ("credits.toml", "damaged.png"):
        save_level(level, tmp_path / name)
    with Image.open(tmp_path / "damaged.png") as image:
        image.putpixel((1, 1), (1, 1, 1))
        image.save(tmp_path / "damaged.png")
    Image.new("RGB", (16, 16), "brown").save(tmp_path / "sheet.png")
    contents = {"old.toml": "tiles = 'P'", "mapping.toml": "solid = 1", "readme.txt": "Hello"}
    contents |= {"list.json": "[]", "data.json": "{}", "sheet.tsx": "", ".git/a.txt": "P"}
    contents["ogmo.json"] = '{"layers": [{"gridCellWidth": 8}]}'
    for name, content in contents.items():
        write_file(tmp_path / name, content)
    results = {path.name: type(result).__name__ for path, result in scan_directory(tmp_path)}
    expected = {path.name: "Skipped" for path in tmp_path.iterdir()} | {"credits.toml": "Level"}
    assert results == expected | dict.fromkeys(
        ["damaged.png", "old.toml", "ogmo.json"], "LevelError"
    )


def load_with_art(directory, *layers):
    """Load a map with a tileset in which tile 1 is brown, 2 is white and 3 is transparent."""
    pixels = np.repeat([[(120, 60, 0, 255), (255,) * 4, (0,) * 4]], 16, axis=0).repeat(16, axis=1)
    Image.fromarray(pixels.astype(np.uint8)).save(directory / "sheet.png")
    tileset = {"image": "sheet.png", "columns": 3}
    return maps.load_tiled(directory, maps.make_map(*layers, maps.ENDPOINTS, tileset=tileset))


def get_cell_pixels(level, column, row, **options):
    return render.level_picture(level, tile_size=8, **options)[8 * row :, 8 * column :][:8, :8]


SKY = {(column, row): 2 for column in range(maps.WIDTH) for row in range(maps.HEIGHT)}


@pytest.mark.parametrize(
    "layers",
    [
        [
            maps.make_tile_layer("Layer", SKY),
            maps.make_object_layer("A", maps.make_object(3, 3, "crate")),
        ],
        [maps.make_tile_layer("Layer", SKY), maps.make_tile_layer("Walls", {(3, 3): 3})],
        [maps.make_tile_layer("Lava", {(3, 3): 1}), maps.make_tile_layer("Foreground", SKY)],
        [
            maps.make_tile_layer("Walls", {(3, 3): 2}),
            maps.make_object_layer("A", maps.make_object(3, 3, "lava")),
        ],
    ],
    ids=["object", "transparent", "occluded", "hazard over solid"],
)
def test_solid_or_deadly_cell_is_visible(tmp_path, layers):
    assert (get_cell_pixels(load_with_art(tmp_path, maps.GROUND, *layers), 3, 3) != 255).any()


def test_marks_overlay_the_collision_grid_on_art(tmp_path):
    collision = maps.make_tile_layer("Collision", maps.FLOOR_CELLS, visible=False)
    level = load_with_art(
        tmp_path, maps.make_tile_layer("Layer", SKY | maps.FLOOR_CELLS), collision
    )
    assert (get_cell_pixels(level, 3, 4) == (120, 60, 0)).all()
    assert (get_cell_pixels(level, 3, 4, marks=True) != (120, 60, 0)).any(axis=2).all()


def test_rotated_tile_object_rotates_its_image(tmp_path):
    objects = [maps.make_object(3, 1, gid=1, rotation=degrees) for degrees in (90, 180, 45)]
    art = load_with_art(tmp_path, maps.make_object_layer("Decor", *objects)).rooms[0].art
    assert [image.flip_flags for image in art.images] == [0b101, 0b110]
    assert art.destination_boxes.tolist() == [[3, 2, 4, 3], [2, 2, 3, 3]]


def test_json_class_property_takes_member_types_from_the_project(tmp_path):
    link = {"name": "Link", "members": [{"name": "target", "type": "object", "value": 0}]}
    write_file(tmp_path / "game.tiled-project", json.dumps({"propertyTypes": [link]}))
    value = {"name": "link", "type": "class", "propertytype": "Link", "value": {"target": 4}}
    door = maps.make_object(2, 3, "door") | {"properties": [value]}
    layer = maps.make_object_layer("Doors", door, maps.make_object(5, 3, id=4))
    level = load_content(
        tmp_path / "a.tmj", json.dumps(maps.make_map(maps.GROUND, maps.ENDPOINTS, layer))
    )
    assert level.rooms[0].links == (Link((2, 3), 0, (5, 3)),)


def test_linked_map_adds_its_record(tmp_path):
    write_file(tmp_path / "grid.csv", GRID)
    text = "version = 1\ntiles = 'PG'\nlinks = [{cell = [1, 0], file = 'grid.csv'}]"
    assert (
        load_content(tmp_path / "a.toml", text).record == load_level(tmp_path / "grid.csv").record
    )
