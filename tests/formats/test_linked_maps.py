"""Doors, passages and teleporters that link imported maps into one level."""

import pytest
from level_files import (
    get_rows,
    load_content,
    make_ldtk_entity,
    make_ldtk_layer,
    make_ldtk_level,
    make_ldtk_project,
    make_tmx,
    make_tmx_layer,
    make_tmx_object,
    make_tmx_object_layer,
    write_file,
)
from small_maps import format_properties

import platformer_env as pe
from platformer_env import Tile
from platformer_env.formats import load_directory


def make_door(column, name, **values):
    return make_tmx_object(column, 1, f'type="door" name="{name}"', format_properties(**values))


def test_doors_link_maps_in_both_directions(tmp_path):
    floor = make_tmx_layer("Ground", ["." * 8, "." * 8, "1" * 8])
    first_layer = make_tmx_object_layer(
        "A",
        make_door(0, "main"),
        make_door(3, "shop", level="Shop", to="main"),
        make_door(7, "exit"),
    )
    write_file(
        tmp_path / "shop.tmx",
        make_tmx(floor + make_tmx_object_layer("A", make_door(1, "main", level="a", to="shop")), 8),
    )
    level = load_content(tmp_path / "a.tmx", make_tmx(floor + first_layer, 8))
    assert (get_rows(level)[1], level.doubts) == ("P..D...G", ())
    assert [room.links for room in level.rooms] == [(((3, 1), 1, (1, 1)),), (((1, 1), 0, (3, 1)),)]
    assert get_rows(pe.load_level(tmp_path / "a.tmx", alone=True))[1] == "P......G"


@pytest.mark.parametrize("name", ["a", "A.TMX", "./a.tmx"])
def test_entrance_links_back_for_any_map_name_spelling(tmp_path, name):
    floor = make_tmx_layer("Ground", ["." * 8, "." * 8, "1" * 8])
    return_layer = make_tmx_object_layer(
        "A", make_door(1, "entrance", level=name), make_door(7, "exit")
    )
    write_file(tmp_path / "shop.tmx", make_tmx(floor + return_layer, 8))
    first_layer = make_tmx_object_layer(
        "A", make_tmx_object(0, 1, 'type="player"'), make_door(3, "shop", level="shop")
    )
    level = load_content(tmp_path / "a.tmx", make_tmx(floor + first_layer, 8))
    assert [link.room for link in level.rooms[1].links] == [0]


def test_linked_maps_share_room_limit(tmp_path):
    for index in range(258):
        doors = make_tmx_object_layer(
            "A", make_tmx_object(0, 1, 'type="player"'), make_door(3, "on", level=f"m{index + 1}")
        )
        write_file(tmp_path / f"m{index}.tmx", make_tmx(make_tmx_layer("Ground") + doors))
    with pytest.raises(pe.LevelError, match="257 rooms; the limit is 256"):
        pe.load_level(tmp_path / "m0.tmx")
    assert len(pe.load_level(tmp_path / "m250.tmx").rooms) == 8


def make_world_level(name, position, grid, neighbors, *elements):
    layers = (
        make_ldtk_layer("E", "Entities", grid, entityInstances=elements),
        make_ldtk_layer("C", "IntGrid", grid),
    )
    world_fields = {"iid": name, "worldX": 16 * position[0], "worldY": 16 * position[1]}
    world_fields["__neighbours"] = [
        {"levelIid": iid, "dir": side} for iid, side in neighbors.items()
    ]
    return make_ldtk_level(name, *layers, width=len(grid[0]), height=len(grid)) | world_fields


TELEPORTER = make_ldtk_entity(
    "Teleporter", 0, 0, destination={"levelIid": "far", "entityIid": "pad"}
)
LDTK_WORLD = make_ldtk_project(
    make_world_level("up", (4, -4), ["....", "11.1", "11.1", "11.1"], {"east": "s"}, TELEPORTER),
    make_world_level(
        "west", (0, 0), ["1111", "....", "1111"], {"east": "e"}, make_ldtk_entity("Player", 0, 1)
    ),
    make_world_level("east", (4, 0), ["11.1", "....", "1111"], {"west": "w", "up": "n"}),
    make_world_level(
        "far",
        (99, 0),
        ["....", "1111"],
        {},
        make_ldtk_entity("Decor", 0, 0) | {"iid": "pad"},
        make_ldtk_entity("Goal", 3, 0),
    ),
)


def test_ldtk_world_links_rooms_by_passages_and_teleporters(tmp_path):
    level = load_content(tmp_path / "a.ldtk", LDTK_WORLD)
    assert ([room.name for room in level.rooms], level.doubts) == (
        ["west", "east", "up", "far"],
        (),
    )
    assert level.rooms[1][2, 0] == Tile.PASSAGE
    assert list(dict.fromkeys(pe.solve(level).states["room"])) == [0, 1, 2, 3]
    assert len(pe.load_level(tmp_path / "a.ldtk", level="far").rooms) == 1


@pytest.mark.parametrize("name", ["a.ldtk", "A.LDTK", "a.json"])
def test_directory_loading_preserves_ldtk_world_rooms(tmp_path, name):
    expected = load_content(tmp_path / name, LDTK_WORLD)
    assert len(expected.rooms) == 4 and [level for _, level in load_directory(tmp_path)] == [
        expected
    ]
