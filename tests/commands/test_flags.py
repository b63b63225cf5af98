"""Tests that each flag either takes effect or is rejected with a reason."""

from pathlib import Path

import pytest

from platformer_env.formats import loading
from platformer_env.replay import Replay


@pytest.fixture(autouse=True)
def create_input_files(run_cli):
    Path("levels").mkdir()
    Path("levels/a.txt").write_text(".......\n" * 3 + ".P...G.\n#######\n")
    Path("names.toml").write_text('solid = ["ground"]\n')
    Replay.of("classic", {}, None, 0, [2]).save("a.replay")


@pytest.fixture
def create_csv_layers(run_cli):
    Path("a_ground.csv").write_text("0,0,0,0\n0,0,0,0\n1,1,1,1")
    Path("a_coins.csv").write_text("0,0,0,0\n0,1,0,0\n0,0,0,0")


@pytest.mark.parametrize(
    ("command", "expected_message"),
    [
        ("demos easy --looks test", "--looks is for --obs-type pixels, not features"),
        ("demos easy --pixels-size 32", "--pixels-size is for --obs-type pixels"),
        ("demos easy --obs-type pixels --compass", "--compass is for --obs-type features"),
        ("demos easy --obs-type pixels --no-exit-pointer", "--exit-pointer is for --obs-type"),
        ("demos easy --sees-keys", "--sees-keys is for --obs-type vector or tiles"),
        ("demos easy --action-type buttons --climbing", "--climbing is for --action-type discrete"),
        ("demos topdown --climbing", "--climbing is for side-view physics"),
        ("demos a.replay --looks test", "--looks is for --obs-type pixels"),
        ("demos a.replay --mapping names.toml", "--mapping is for the planner's episodes"),
        ("demos a.replay --alone", "--alone is for the planner's episodes"),
        ("demos levels --alone", "levels is a directory"),
        ("edit classic --mapping names.toml", "there is no file classic"),
        ("edit new.toml --alone", "there is no file new.toml"),
        ("edit levels/a.txt --alone", "--alone is for Tiled and LDtk maps"),
        ("play --mapping names.toml", "--mapping is for a level's file"),
        ("play --agent classic --alone", "--alone is for a level's file"),
        ("play classic --alone", "classic is a game"),
        ("play tutorial --alone", "--alone is for Tiled and LDtk maps"),
        ("play hard --seed 5", "not the keyboard; --level selects"),
        ("play hard --agent run-and-jump --seed 5", "not run-and-jump"),
        ("play levels --watch", "--watch needs a level's path"),
        ("play a.replay --seed 1", "--seed is not for a replay"),
        ("play a.replay --mapping names.toml", "--mapping is not for a replay"),
        ("record a.replay --alone", "--alone is not for a replay"),
        ("record a.replay --physics runner", "--physics is not for a replay"),
        ("record hard --seed 5", "not planner"),
        ("record classic --force", "--force needs --out"),
        ("record classic --fps 60", "--fps 60 is for MP4"),
        ("solve levels/a.txt --alone", "a.txt is in the txt format"),
        ("solve levels/a.txt --mapping names.toml", "--mapping is for imported maps"),
        ("bench --full --device cuda", "--full is for the CPU"),
    ],
)
def test_flag_without_effect_is_rejected(run_cli, command, expected_message):
    assert expected_message in run_cli(*command.split()).error_line


def test_mapping_sets_physics_of_native_level(run_cli):
    Path("physics.toml").write_text('physics = "ledges"\n')
    flag_sets = [[], ["--mapping", "physics.toml"], ["--physics", "ledges"]]
    default_route, mapped_route, expected_route = (
        run_cli("solve", "levels/a.txt", *flags, "--json").json["route"] for flags in flag_sets
    )
    assert mapped_route == expected_route != default_route


@pytest.mark.parametrize(
    "command",
    [
        "check a_ground.csv",
        "solve a_ground.csv",
        "convert a_ground.csv a.toml",
        "play a_ground.csv",
        "record a_ground.csv",
        "demos a_ground.csv",
        "train a_ground.csv",
        "eval planner a_ground.csv",
    ],
)
@pytest.mark.usefixtures("create_csv_layers")
def test_alone_omits_other_csv_layers(run_cli, monkeypatch, command):
    level_texts = []
    original_load = loading._load_file

    def load_and_interrupt(*arguments):
        level_texts.append(original_load(*arguments).to_text())
        raise KeyboardInterrupt

    monkeypatch.setattr(loading, "_load_file", load_and_interrupt)
    for flags in ([], ["--alone"]):
        assert run_cli(*command.split(), *flags).exit_code == 130
    assert [text.count("o") for text in level_texts] == [1, 0]


@pytest.mark.usefixtures("create_csv_layers")
def test_edit_alone_omits_other_csv_layers(run_cli, monkeypatch):
    editors = []
    monkeypatch.setattr("platformer_env.cli.edit.run_screen", editors.append)
    for flags in ([], ["--alone"]):
        assert run_cli("edit", "a_ground.csv", *flags).exit_code == 0
    assert [editor.file.level.to_text().count("o") for editor in editors] == [1, 0]


def test_seed_selects_level_from_directory(run_cli):
    Path("levels/b.txt").write_text("P.G\n###\n")
    paths = [
        run_cli("record", "levels", "--seed", seed, "--fps", 10, "--json").json["path"]
        for seed in range(4)
    ]
    assert {path[0] for path in paths} == {"a", "b"}
