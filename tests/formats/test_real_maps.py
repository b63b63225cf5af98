"""End-to-end import tests on maps in the styles of third-party games."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from level_files import (
    get_rows,
    load_content,
    make_ldtk_layer,
    make_ldtk_level,
    make_ldtk_project,
    make_tmx,
    make_tmx_layer,
    make_tmx_object,
    make_tmx_object_layer,
    write_file,
)
from PIL import Image
from small_maps import format_properties, make_small_map

import platformer_env as pe
from platformer_env import Track, render
from platformer_env.agents.runs import Run
from platformer_env.cli import main

MAP_DIRECTORY = Path(__file__).parent / "maps"


MOVING_ENTITIES_MAP = make_small_map(
    '<object name="raft" x="16" y="32" width="64" height="4">'
    + format_properties(platform="true", speed=120)
    + "</object>",
    make_tmx_object(5, 1, 'name="spike"', format_properties(radius=16, end_angle=90, speed=60)),
    make_tmx_object(3, 4, 'name="saw"', format_properties(speed=0)),
    make_tmx_object(5, 4, 'type="enemy"', format_properties(enemytype="crab", hp=3)),
)
MAPPING = """
physics = "forgiving"
chaser = ["crab"]
ignore_properties = ["HP"]
speed_per = "second"
accept = ["lifts"]
[maps.A]
start = [1, 4]
"""


@pytest.mark.parametrize(
    ("name", "last_rows", "warning_fragments", "status"),
    [
        ("collides-and-lethal.tmx", ".P................G. ####^^^^^^^^^^^^####", [], None),
        ("killing-floor.tmx", ".P..^^^^^^^^^^^^^.G. *", [], None),
        ("enemy-spawner-as-start.tmx", ".P..............<.G. *", ["rat"], "solved"),
        ("every-door-wins.tmx", "P..................G *", ["shop", "next"], "solved"),
        ("key-and-locked-door.tmx", "....LLL............. ...PLGL...........k. *", [], "solved"),
        ("layer-name-eats-objects.tmx", ".P......^..........G *", ["exit", "Chicken"], None),
        ("exit-buried-by-art.tmx", ".P........G......... *", [], "solved"),
        ("lift-path-as-ground.tmx", "###__............###", [], "solved"),
        ("pipes-turtles-saws-dropped.tmx", ".P....##..<..^....G. *", [], "solved"),
        ("platform-type-solid.tmx", "....====............ * * *", [], "solved"),
        ("ladder-unsolvable.tmx", ".P.......H########## *", [], "solved"),
        ("spring-dropped.tmx", ".P......S.########## *", [], "solved"),
        ("slope.tmx", "........uU########## .P..uU############## *", ["slopes"], "solved"),
        ("mario-lift-gap.txt", "P............................G *", ["start", "out of reach"], None),
        ("grid.csv", "P..G ####", ["start", "exit", "solid"], "solved"),
    ],
)
def test_regression_map_has_expected_tiles_and_warnings(name, last_rows, warning_fragments, status):
    level = pe.load_level(MAP_DIRECTORY / name)
    expected = last_rows.split()
    actual = get_rows(level)[-len(expected) :]
    assert [
        row if expected_row != "*" else expected_row
        for row, expected_row in zip(actual, expected, strict=True)
    ] == expected
    assert len(level.doubts) == len(warning_fragments)
    assert all(
        fragment in warning
        for fragment, warning in zip(warning_fragments, level.doubts, strict=True)
    )
    assert status is None or pe.solve(level).status == status


@pytest.mark.parametrize(
    ("name", "message"),
    [("ogmo.json", "an Ogmo Editor level"), ("own-legend.txt", r"'\.'.*'1', '-', 'X'.*mapping")],
)
def test_unsupported_file_error_identifies_format(name, message):
    with pytest.raises(pe.LevelError, match=message):
        pe.load_level(MAP_DIRECTORY / name)


LETHAL_TILE = f'<tile id="0">{format_properties(lethal="true")}</tile>'
NESTED_PROPERTY = f"""<properties><property name="body" type="class">
{format_properties(lethal="true")}</property></properties>"""
SLOPE_TILE = """<tile id="0"><objectgroup><object x="0" y="16">
<polygon points="0,0 16,-16 16,0"/></object></objectgroup></tile>"""
TILE_OBJECT = '<object gid="{}" x="48" y="80" width="16" height="16">{}</object>'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (make_small_map(cells=["..1....."], size='tilewidth="48" tileheight="16"'), "P.###..G"),
        (
            make_small_map(cells=["...1...."], tileset=f'<tile id="0">{NESTED_PROPERTY}</tile>'),
            "P..^...G",
        ),
        (make_small_map(cells=["...1...."], tileset='<tile id="0" type="Blade"/>'), "P..^...G"),
        (make_small_map(cells=["...1....", "." * 8], tileset='<tileoffset y="16"/>'), "P..#...G"),
        (make_small_map(TILE_OBJECT.format(1, ""), tileset=LETHAL_TILE), "P..^...G"),
        (
            make_small_map(
                TILE_OBJECT.format(1, format_properties(lethal="false")), tileset=LETHAL_TILE
            ),
            "P......G",
        ),
        (make_small_map(cells=["...1...."], tileset=SLOPE_TILE), "P../...G"),
        (
            make_small_map(cells=["...1...."], tileset=SLOPE_TILE).replace(",1,", f",{2**31 + 1},"),
            "P..\\...G",
        ),
        (
            make_small_map(
                '<object type="wall" x="16" y="16" width="96" height="64"><capsule/></object>'
            ),
            "P.####.G",
        ),
    ],
    ids=[
        "large",
        "class",
        "project",
        "offset",
        "inherited",
        "overridden",
        "ramp",
        "flipped",
        "capsule",
    ],
)
def test_tiled_features_follow_specification(tmp_path, text, expected):
    blade = {"name": "Blade", "type": "class", "members": [{"name": "lethal", "value": True}]}
    write_file(tmp_path / "game.tiled-project", json.dumps({"propertyTypes": [blade]}))
    assert get_rows(load_content(tmp_path / "maps/a.tmx", text))[4] == expected


def test_ldtk_features_follow_specification(tmp_path):
    tiles = [{"px": [16, 16], "t": 7}, {"px": [16, 16], "t": 1}]
    project = json.loads(
        make_ldtk_project(
            make_ldtk_level(
                "A",
                make_ldtk_layer("Decor", "IntGrid", ["." * 8] * 6, grid_size=8),
                make_ldtk_layer("Tiles", "Tiles", gridTiles=tiles, __tilesetDefUid=2),
                make_ldtk_layer("Collisions", "IntGrid", ["....", "..4.", "1111"]),
            )
        )
    )
    project["defs"]["layers"][0]["intGridValues"].append(
        {"value": 4, "identifier": "b", "groupUid": 1}
    )
    project["defs"]["layers"][0]["intGridValuesGroups"] = [{"uid": 1, "identifier": "Hazards"}]
    assert (
        get_rows(load_content(tmp_path / "a.ldtk", json.dumps(project), start=(0, 1)))[1][:3]
        == "P^^"
    )


def test_mapping_resolves_import_warnings(tmp_path):
    assert len(load_content(tmp_path / "a.tmx", MOVING_ENTITIES_MAP).doubts) == 4
    level = load_content(
        tmp_path / "a.tmx", MOVING_ENTITIES_MAP, mapping=write_file(tmp_path / "game.toml", MAPPING)
    )
    assert (level.doubts, level.start, level.physics) == (
        (),
        (1, 4),
        pe.Physics.profile("forgiving"),
    )
    assert get_rows(level)[1:5] == ["......@.", "__......", "........", ".P.@.c.G"]
    lift, saw, arc_track = level.rooms[0].tracks
    assert (lift, saw) == (Track((0, 2), ((4, 2),), 5), Track((3, 4), ()))
    assert (arc_track.stops[-1], arc_track.speed) == ((5, 2), pytest.approx(np.pi / 180 * 40))


def test_mapping_selects_ids_ranges_properties_and_characters(tmp_path):
    text = (
        'one_way = "t:0-2"\nladder = [2, "t:1"]\nspring = ["size=big"]\nsolid = "X"\nignore = "."'
    )
    mapping = write_file(tmp_path / "game.toml", f"\ufeff{text}\n".replace("\n", "\r\n"))
    tmx_text = make_small_map(
        make_tmx_object(5, 4, children=format_properties(size="big")), cells=[".123...."]
    )
    assert get_rows(load_content(tmp_path / "a.tmx", tmx_text, mapping=mapping))[4] == "P=H=.S.G"
    assert get_rows(load_content(tmp_path / "a.txt", "..2.\nXXXX", mapping=mapping))[0] == "P.HG"
    assert (
        get_rows(load_content(tmp_path / "a.csv", "0;0;2;0\r\n\r\n1;1;1;1;", mapping=mapping))[0]
        == "P.HG"
    )
    with pytest.raises(pe.LevelError, match=r"game\.toml: line 2: 'X' has two roles"):
        load_content(
            tmp_path / "a.txt", "X", mapping=write_file(mapping, 'solid = "X"\nhazard = "X"')
        )


def test_csv_separator_only_rows_are_empty_unless_trailing(tmp_path):
    clean = load_content(tmp_path / "a.csv", "0,0,0\n0,0,0\n1,1,1")
    assert load_content(tmp_path / "a.csv", "0,0,0\n,,\n1,1,1\n,,\n,,\n") == clean


def test_vglc_legend_is_valid_mapping(tmp_path):
    tags = {"-": ["passable", "empty"], "X": ["solid", "ground"], "S": ["solid", "breakable"]}
    tags |= {"H": ["solid", "damaging", "hazard"], "T": ["solidtop", "passable", "platform"]}
    tags |= {"?": ["solid", "question block"], "B": ["cannon", "solid", "hazard"]}
    legend = write_file(tmp_path / "legend.json", json.dumps({"tiles": tags}))
    assert (
        get_rows(load_content(tmp_path / "a.txt", "SHT?B\n-----\nXXXXX", mapping=legend))[0]
        == "B^=?["
    )


def test_top_down_map_warns_unless_physics_is_set(tmp_path):
    body = make_tmx_layer("Floor", ["1" * 9] * 9) + make_tmx_layer("Walls", ["1" * 9])
    text = make_tmx(
        body
        + make_tmx_object_layer(
            "A", make_tmx_object(2, 2, 'type="player"'), make_tmx_object(6, 3, 'type="exit"')
        ),
        9,
        9,
    )
    assert "from above" in load_content(tmp_path / "a.tmx", text).doubts[0]
    assert not load_content(tmp_path / "a.tmx", text, physics="topdown").doubts


def test_imported_art_is_rendered_but_excluded_from_observations(tmp_path, monkeypatch):
    image = '<image source="t.png" width="32" height="16"/>'
    text = make_small_map(cells=["..12...."], tileset=image)
    pixels = np.full((16, 32, 3), 200, np.uint8)
    level_without_art = load_content(tmp_path / "a.tmx", text)
    pixels[:, 16:] = 9, 8, 7
    Image.fromarray(pixels).save(tmp_path / "t.png")
    level = pe.load_level(tmp_path / "a.tmx")
    frame = render.level_picture(level, tile_size=8)
    assert frame[36, [20, 28]].tolist() == [[200] * 3, [9, 8, 7]]
    assert (frame[40:] == render.level_picture(level_without_art, tile_size=8)[40:]).all()
    observations = [
        gym.make("Platformer/Easy-v1", level=env_level, obs_type="pixels").reset()[0]
        for env_level in (level, level_without_art)
    ]
    assert level == level_without_art and (observations[0] == observations[1]).all()
    monkeypatch.setattr("platformer_env.render.imported_art.MAX_IMAGE_PIXELS", 100)
    for content in ((tmp_path / "t.png").read_bytes(), b"not an image"):
        write_file(tmp_path / "t.png", content)
        assert (
            render.level_picture(pe.load_level(tmp_path / "a.tmx"))
            == render.level_picture(level_without_art)
        ).all()


def test_check_qualifies_result_writes_mapping_and_accepts_directory(tmp_path, capsys):
    path = write_file(tmp_path / "maps/a.tmx", MOVING_ENTITIES_MAP)
    draft = tmp_path / "maps/game.toml"
    assert main(["check", str(path), "--write-mapping", str(draft)]) == 0
    assert "If the import is correct, it can be won" in capsys.readouterr().out
    assert '# ignore = ["crab"]' in draft.read_text()
    assert pe.load_level(path, mapping=draft).doubts == pe.load_level(path).doubts
    write_file(tmp_path / "maps/more/b.txt", "P#G\n###\n")
    write_file(tmp_path / "maps/readme.txt", "Hello")
    write_file(tmp_path / "maps/set.json", '{"type": "tileset"}')
    main(["check", str(path.parent), "--mapping", str(write_file(draft, MAPPING)), "--json"])
    table = json.loads(capsys.readouterr().out)["levels"]
    assert [(row["file"], row["status"], row["doubts"]) for row in table] == [
        ("a.tmx", "solved", []),
        ("more/b.txt", "solved", []),
    ]


def test_train_accepts_directory_and_prints_warnings_once(tmp_path, capsys):
    write_file(tmp_path / "maps/a.csv", "0,0,0\n1,1,1")
    write_file(tmp_path / "maps/b.txt", "P.G\n###")
    arguments = [
        "--agent",
        "fast",
        "--steps",
        "512",
        "--out",
        str(tmp_path / "run"),
        "--time-limit",
        "20",
    ]
    assert main(["train", str(tmp_path / "maps"), *arguments]) == 0
    assert capsys.readouterr().err.count("No exit is marked") == 1
    assert len(Run.load(tmp_path / "run").task.config.level) == 2
