import json

import pytest
from level_files import (
    get_rows,
    load_content,
    make_ldtk_entity,
    make_ldtk_layer,
    make_ldtk_level,
    make_ldtk_project,
    write_file,
)

from platformer_env.formats import list_source_files, load_level
from platformer_env.helpers.errors import LevelError

ENTITIES = [
    make_ldtk_entity("Player", 0, 1),
    make_ldtk_entity("Mob", 2, 1),
    make_ldtk_entity("Door", 3, 1),
]
FIRST_LEVEL = make_ldtk_level(
    "First",
    make_ldtk_layer("Entities", "Entities", entityInstances=ENTITIES),
    make_ldtk_layer("Wall_shadows", "AutoLayer"),
    make_ldtk_layer("Collisions", "IntGrid", [".2..", ".2..", "1131"]),
)
SECOND_LEVEL = make_ldtk_level("Second", make_ldtk_layer("IntGrid", "IntGrid"))
FIRST_ROWS = [".H..", "PH<G", "##^#"]
SECOND_ROWS = ["....", "P..G", "####"]


@pytest.mark.parametrize("name", ["a.ldtk", "a.json"])
def test_int_grid_values_and_entities_are_classified_by_name(tmp_path, name):
    level = load_content(tmp_path / name, make_ldtk_project(FIRST_LEVEL, SECOND_LEVEL))
    assert (get_rows(level), level.name) == (FIRST_ROWS, "First")
    assert "level: 'First' of 'First', 'Second'" in level.notes
    assert level.doubts == ("Nothing leads to these levels: 'Second'. Choose one with `level`.",)


@pytest.mark.parametrize("level_id", ["second", 1])
def test_level_option_selects_by_name_or_index_in_any_world(tmp_path, level_id):
    project = make_ldtk_project(worlds=[{"levels": [FIRST_LEVEL]}, {"levels": [SECOND_LEVEL]}])
    assert get_rows(load_content(tmp_path / "a.ldtk", project, level=level_id)) == SECOND_ROWS


def test_external_level_loads_through_project_or_directly(tmp_path):
    stub = {"identifier": "First", "layerInstances": None, "externalRelPath": "a/First.ldtkl"}
    project = write_file(tmp_path / "a.ldtk", make_ldtk_project(stub))
    level_path = write_file(tmp_path / "a" / "First.ldtkl", json.dumps(FIRST_LEVEL))
    assert get_rows(load_level(project)) == get_rows(load_level(level_path)) == FIRST_ROWS
    assert (
        set(list_source_files(project))
        == set(list_source_files(level_path))
        == {project.resolve(), level_path.resolve()}
    )


def test_option_overrides_int_grid_value_role(tmp_path):
    assert (
        get_rows(
            load_content(tmp_path / "a.ldtk", make_ldtk_project(FIRST_LEVEL), one_way="ladder")
        )[0]
        == ".=.."
    )


def test_lockable_door_is_exit_only_with_option(tmp_path):
    doors = make_ldtk_layer(
        "Entities", "Entities", entityInstances=[make_ldtk_entity("Door", 3, 0, locked=False)]
    )
    project = make_ldtk_project(
        make_ldtk_level("A", doors, make_ldtk_layer("Collisions", "IntGrid"))
    )
    assert get_rows(load_content(tmp_path / "a.ldtk", project)) == SECOND_ROWS
    assert get_rows(load_content(tmp_path / "a.ldtk", project, exit="Door"))[0] == "...G"


def test_tagged_tile_on_coarser_grid_is_resampled(tmp_path):
    tiles = [{"px": [32, 32], "t": 7}]
    lava = make_ldtk_layer("Tiles", "Tiles", ["..", ".."], 32, gridTiles=tiles, __tilesetDefUid=2)
    level = make_ldtk_level(
        "A", lava, make_ldtk_layer("Collisions", "IntGrid", ["....", "....", "11.."])
    )
    assert get_rows(load_content(tmp_path / "a.ldtk", make_ldtk_project(level)))[2] == "##^^"


@pytest.mark.parametrize(
    ("level", "options", "message"),
    [
        (FIRST_LEVEL, {"level": "Third"}, "option level is 'Third'.*'First'"),
        (FIRST_LEVEL | {"pxWid": 10**6}, {}, "level 'First': .*the limits"),
        (
            make_ldtk_level("A", make_ldtk_layer("B", "IntGrid", intGridCsv=[1])),
            {},
            "layer 'B': there are 1 cells",
        ),
        (make_ldtk_level("A", make_ldtk_layer("B", "Voxels")), {}, "unknown type of layer"),
        ({"externalRelPath": "gone.ldtkl"}, {}, "gone.ldtkl: No such file"),
        ({"externalRelPath": "bad.ldtk"}, {}, "it has no layers"),
    ],
)
def test_invalid_project_is_rejected(tmp_path, level, options, message):
    with pytest.raises(LevelError, match=rf"bad\.ldtk: .*{message}"):
        load_content(tmp_path / "bad.ldtk", make_ldtk_project(level), **options)
