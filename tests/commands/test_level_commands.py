"""Tests of the `list`, `check`, `solve` and `convert` subcommands."""

import re
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image, PngImagePlugin

import platformer_env as pe
from platformer_env.formats import list_bundled_levels

GAP_LEVEL_TEXT = "............\n............\n.P..o.....G.\n#####..#####\n"
UNSOLVABLE_LEVEL_TEXT = "#######\n#P.#.G#\n#######\n"
MARIO_LEVEL_TEXT = "------------\n---E--------\nXXXXXXXXHXXX\n"
TILED_MAP_XML = """\
<map orientation="orthogonal" width="6" height="2" tilewidth="16" tileheight="16">
<layer name="Rocks" width="6" height="2"><data encoding="csv">0,0,0,0,0,0,1,1,1,1,1,1</data></layer>
<layer name="Walls" width="6" height="2"><data encoding="csv">0,0,0,1,0,0,0,0,0,0,0,0</data></layer>
</map>"""


def write_file(name, text):
    Path(name).write_text(text)
    return name


def test_list_shows_latest_env_ids_and_bundled_levels(run_cli):
    data = run_cli("list", "--json").json
    text = run_cli("list").stdout
    env_ids = {name for name in gym.registry if re.fullmatch("Platformer/.*-v1", name)}
    assert {record["id"] for record in data["games"]} == env_ids
    assert [level["name"] for level in data["levels"]] == list_bundled_levels()
    assert all(name in text for name in (*env_ids, *list_bundled_levels()))


@pytest.mark.parametrize("frameskip", [1, 4])
def test_solve_prints_winning_actions(run_cli, frameskip):
    result = run_cli(
        "solve", write_file("gap.txt", GAP_LEVEL_TEXT), "--frameskip", frameskip, "--json"
    )
    env = gym.make("Platformer/Easy-v1", level="gap.txt", frameskip=frameskip)
    env.reset(seed=0)
    *_, info = [env.step(action) for action in result.json["actions"]][-1]
    assert result.exit_code == 0 and info["is_success"]
    assert result.json["route"][-1] == [0, pytest.approx(info["x"]), pytest.approx(info["y"])]


def test_solve_marks_continuous_route_without_hiding_tiles(run_cli):
    grid = run_cli("solve", write_file("gap.txt", GAP_LEVEL_TEXT)).stdout.split("\n\n")[0]
    assert grid.replace("*", ".") + "\n" == GAP_LEVEL_TEXT
    columns = ["".join(column) for column in zip(*grid.split(), strict=True)]
    assert all("*" in column for column in columns[5:7])


def test_solve_splits_grid_at_terminal_width(run_cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "8")
    left_grid, right_grid, _ = run_cli("solve", write_file("gap.txt", GAP_LEVEL_TEXT)).stdout.split(
        "\n\n"
    )
    assert [len(row) for row in (left_grid + "\n" + right_grid).split()] == [8] * 4 + [4] * 4


def test_solve_follows_room_links(run_cli):
    rooms_toml = "[[rooms]]\ntiles = '.P..G\n#####'\nlinks = [{cell = [4, 0], room = 1}]\n"
    rooms_toml += "[[rooms]]\ntiles = 'G....P\n######'\n"
    text = run_cli(
        "solve", write_file("two.toml", "version = 1\n" + rooms_toml.replace("'", "'''"))
    ).stdout
    assert "Room 1" in text and "Room 2" in text


def test_level_flag_selects_generated_level(run_cli):
    assert run_cli("convert", "Easy", "seven.toml", "--level", 7).exit_code == 0
    assert pe.load_level("seven.toml") == pe.generate(7, "easy")
    generated_result = run_cli("solve", "easy", "--level", 7, "--json").json
    assert generated_result == run_cli("solve", "seven.toml", "--json").json


@pytest.mark.parametrize("command", ["check", "solve"])
def test_exit_code_matches_plan_status(run_cli, command):
    write_file("gap.txt", GAP_LEVEL_TEXT)
    write_file("sealed.txt", UNSOLVABLE_LEVEL_TEXT)
    argument_lists = [["gap.txt"], ["sealed.txt"], ["gap.txt", "--budget", 1]]
    results = [run_cli(command, *arguments, "--json") for arguments in argument_lists]
    outcomes = [(result.exit_code, result.json["status"]) for result in results]
    assert outcomes == [(0, "solved"), (1, "unsolvable"), (3, "gave_up")]


def test_check_reports_missing_exit(run_cli):
    result = run_cli("check", write_file("open.txt", ".P..\n####"))
    assert result.exit_code == 1 and "no exit" in result.stdout


def test_check_prints_import_messages(run_cli):
    result = run_cli("check", write_file("mario.txt", MARIO_LEVEL_TEXT), "--hazard", "H")
    level = pe.load_level("mario.txt", hazard="H")
    assert len(level.notes) == 2 and all(note in result.stdout for note in level.notes)
    assert "runner physics" in result.stdout and "1 enemy, 1 hazard" in result.stdout


def test_role_flags_override_import_defaults(run_cli):
    flags = "--solid", "rocks", "--one-way", "Walls", "--start", "5,0", "--exit", "(0, 0)"
    assert (
        run_cli("convert", write_file("map.tmx", TILED_MAP_XML), "map.txt", *flags).exit_code == 0
    )
    assert Path("map.txt").read_text() == "G..=.P\n######\n"
    flags = "--format", "mario", "--solid", "X", "--solid", "H", "--enemy", ""
    (room,) = run_cli("check", write_file("mario.dat", MARIO_LEVEL_TEXT), *flags, "--json").json[
        "rooms"
    ]
    assert room["enemies"] == room["hazards"] == 0


def test_physics_flag_changes_solvability(run_cli):
    level_path = write_file(
        "wall.txt", "######\n" + "......\n" * 3 + "...#..\n" * 2 + ".P.#.G\n######"
    )
    assert run_cli("check", level_path).exit_code == 0
    assert run_cli("check", level_path, "--physics", "hills").exit_code == 1


def test_draw_renders_route(run_cli):
    run_cli("check", write_file("gap.txt", GAP_LEVEL_TEXT), "--draw", "images/solved.PNG")
    run_cli("solve", "gap.txt", "--draw", "unsolved.png", "--budget", 1)
    route_image, empty_image = (
        np.asarray(Image.open(name)) for name in ("images/solved.PNG", "unsolved.png")
    )
    assert route_image.shape == empty_image.shape and (route_image != empty_image).any()


def test_draw_does_not_overwrite_level_file(run_cli):
    run_cli("convert", write_file("gap.txt", GAP_LEVEL_TEXT), "gap.png")
    assert "was not written by" in run_cli("check", "gap.png", "--draw", "./gap.png").error_line
    assert pe.load_level("gap.png").to_text() == GAP_LEVEL_TEXT


def test_draw_overwrites_only_unmodified_generated_image(run_cli):
    for _ in range(2):
        assert (
            run_cli("check", write_file("gap.txt", GAP_LEVEL_TEXT), "--draw", "route.png").exit_code
            == 0
        )
    with Image.open("route.png") as image:
        png_info = PngImagePlugin.PngInfo()
        for name, text in image.text.items():
            png_info.add_text(name, text)
        image.rotate(180).save("edited.png", pnginfo=png_info)
    Image.new("RGB", (32, 32), "brown").save("tileset.png")
    for name in ("edited.png", "tileset.png"):
        original_bytes = Path(name).read_bytes()
        assert name in run_cli("solve", "gap.txt", "--draw", name).error_line
        assert Path(name).read_bytes() == original_bytes


@pytest.mark.parametrize("name", ["speed.json", "speed.png"])
def test_bench_does_not_overwrite_unrelated_file(run_cli, name):
    assert name in run_cli("bench", "--out", Path(write_file(name, "user data")).parent).error_line
    assert Path(name).read_text() == "user data"


def test_convert_lists_omitted_features(run_cli):
    assert "physics, scenery" in run_cli("convert", "hills", "hills.txt").stdout
    assert run_cli("convert", "classic", "classic.toml", "--json").json["left_out"] == []
    assert pe.load_level("classic.toml") == pe.load_level("classic")


def test_convert_overwrites_only_with_force(run_cli):
    assert (
        "--force"
        in run_cli("convert", "hills", write_file("existing.txt", GAP_LEVEL_TEXT)).error_line
    )
    assert "cannot hold" in run_cli("convert", "classic", "existing.txt", "--force").error_line
    assert Path("existing.txt").read_text() == GAP_LEVEL_TEXT
    assert run_cli("convert", "hills", "--force", "existing.txt").exit_code == 0
    assert Path("existing.txt").read_text() == pe.load_level("hills").to_text()


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("check missing.txt", "missing.txt"),
        ("check clasic", "classic"),
        ("check bad.txt", "line 1"),
        ("check gap.txt --solid X", "no option 'solid'"),
        ("check gap.txt --start 0,3", "inside a solid"),
        ("check gap.txt --alone", "--alone"),
        ("convert gap.txt gap.toml --alone", "--alone"),
        ("check gap.txt --start here", "must be a cell"),
        ("check gap.txt --start 1,1 --start 2,1", "one cell"),
        ("check gap.txt --draw gap.jpg", ".png"),
        ("solve classic --level 3", "no option 'level'"),
        ("solve hard --level first", "number"),
        ("solve hard --start 1,1", "generated"),
        ("solve hills --frameskip 5000", "frameskip"),
        ("convert gap.txt gap.tmx", ".toml"),
        ("convert gap.txt gap.txt/inside.txt", "gap.txt"),
    ],
)
def test_invalid_arguments_print_one_error_line(run_cli, arguments, expected_message):
    write_file("gap.txt", GAP_LEVEL_TEXT)
    write_file("bad.txt", ".P.%.G\n######")
    assert expected_message in run_cli(*arguments.split()).error_line
    assert sorted(path.name for path in Path().iterdir()) == ["bad.txt", "gap.txt"]


def test_check_counts_each_tile_type(run_cli):
    output = run_cli("check", write_file("all.txt", ".PHk.G\n##=B##")).stdout
    assert "tiles: 3 empty, 4 solid, 1 one_way, 1 exit, 1 ladder, 1 breakable, 1 gold_key" in output


def test_check_alone_omits_other_csv_layers(run_cli):
    write_file("a_ground.csv", "0,0,0,0\n0,0,0,0\n1,1,1,1")
    write_file("a_coins.csv", "0,0,0,0\n0,1,0,0\n0,0,0,0")
    assert run_cli("check", "a_ground.csv", "--json").json["tiles"]["coin"] == 1
    assert "coin" not in run_cli("check", "a_ground.csv", "--alone", "--json").json["tiles"]


def test_explain_prints_import_record(run_cli):
    output = run_cli("check", write_file("map.tmx", TILED_MAP_XML), "--explain").stdout
    assert re.search(r"map +Rocks +cell +Rocks +6 +not understood", output)
    record = run_cli("check", ".", "--explain", "--json").json["levels"][0]["record"]
    assert sum(row["total"] for row in record if row["kind"] == "cell") == 7
    assert (
        "no import record"
        in run_cli("check", write_file("gap.txt", GAP_LEVEL_TEXT), "--explain").stdout
    )


def test_directory_report_lists_every_file_and_unmatched_mapping_entries(run_cli):
    write_file("map.tmx", TILED_MAP_XML)
    write_file("bad.txt", ".P.%.G")
    write_file("game.toml", "solid = ['rocks', 'rox']")
    result = run_cli("check", ".", "--mapping", "game.toml")
    error_line, mapping_line, level_line, unmatched_line, _ = result.stdout.splitlines()
    assert result.exit_code == 2
    assert error_line.startswith("bad.txt    refused: line 1, column 4")
    assert mapping_line.startswith("game.toml  skipped: ") and "can be won" in level_line
    assert unmatched_line == "These entries of the mapping match nothing: 'rox'."
