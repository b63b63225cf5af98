import json
import os
from pathlib import Path

import pytest
from level_files import get_rows, load_content, write_file

from platformer_env.formats import (
    get_bundled_path,
    list_bundled_levels,
    load_level,
    parse_text,
    source,
)
from platformer_env.helpers.errors import LevelError
from platformer_env.world.level import Level
from platformer_env.world.limits import MAX_SIDE_LENGTH
from platformer_env.world.physics import PHYSICS_PROFILES
from platformer_env.world.tiles import EXIT_FLAGS, KINDS, Tile

GRID = ".....\n.P<oG\n##=^#\n"


@pytest.mark.parametrize("name", list_bundled_levels())
def test_bundled_level_loads_by_uppercase_name_and_has_winning_exit(name):
    level = load_level(name.upper())
    exit_tiles = [tile for tile in Tile if KINDS[tile].flags & EXIT_FLAGS]
    exit_count = sum((room.tiles == tile).sum() for room in level.rooms for tile in exit_tiles)
    assert level.name == name
    assert exit_count > sum(len(room.links) for room in level.rooms)


def test_bundled_levels_use_matching_physics_profiles():
    level_names = ("classic", "ledges", "patrol", "hills", "topdown")
    assert [load_level(name).physics for name in level_names] == [
        PHYSICS_PROFILES[name] for name in level_names
    ]


def test_tutorial_contains_basic_glyphs():
    assert set(load_level("tutorial").to_text()) >= set(".#=^o<>PGD")


def test_file_shadows_bundled_name_but_directory_does_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_file(Path("classic"), GRID)
    Path("hills").mkdir()
    assert load_level("classic", format="txt").width == 5
    assert load_level(get_bundled_path("classic")).width == 80
    assert load_level("hills").width == 32


@pytest.mark.parametrize(
    "text",
    [
        GRID.replace("\n", "\r\n"),
        GRID.replace("\n", "\r"),
        "\ufeff" + GRID,
        "\n  \n" + GRID + "\t\n\n",
        GRID.replace("\n", "  \n"),
        ".\n P<oG\n##=^#",
    ],
)
def test_grid_parsing_ignores_bom_line_endings_and_padding(tmp_path, text):
    assert load_content(tmp_path / "A.TXT", text) == Level.from_text(GRID)


def test_grid_loads_without_exit_or_physics():
    level = parse_text("P\n\n#")
    assert (get_rows(level), level.physics, level.notes) == (["P", ".", "#"], None, ())


def test_options_override_start_exit_and_physics():
    level = parse_text(GRID, start=(0, 0), exit=[4, 0], physics="hills")
    assert (get_rows(level), level.physics) == (
        ["P...G", "..<o.", "##=^#"],
        PHYSICS_PROFILES["hills"],
    )


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("\n\nP.\n#x", {}, r"line 4, column 2: unknown character 'x'"),
        ("P.\n#é☃", {}, r"line 2, column 2: unknown characters 'é', '☃'"),
        ("P-\n##", {}, r"unknown character '-'.*format="),
        ("..\n##", {}, r"no P marks the start.*format="),
        ("P.\n.P", {}, r"line 2, column 2: a second P"),
        (" \n", {}, "the grid is empty"),
        (b"P\n\xff", {}, "line 2: not UTF-8"),
        ("P" + "." * MAX_SIDE_LENGTH, {}, "4097×1 cells; the limits"),
        ("P" + "\n#" * MAX_SIDE_LENGTH, {}, "1×4097 cells; the limits"),
        (GRID, {"solid": "X"}, "txt format has no option 'solid'"),
        (GRID, {"start": "here"}, "option start must be a cell"),
        (GRID, {"start": (0, 2)}, r"option start at \(0, 2\) is inside a solid"),
        (GRID, {"exit": (-1, 0)}, "option exit .* outside"),
        (GRID, {"physics": "moon"}, "unknown physics profile 'moon'"),
        (GRID, {"format": "doc"}, "unknown format 'doc'"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_load_error_reports_file_and_cause(tmp_path, content, options, message):
    with pytest.raises(LevelError, match=rf"bad\.txt: .*{message}"):
        load_content(tmp_path / "bad.txt", content, **options)


@pytest.mark.parametrize(
    ("invalid_source", "message"),
    [
        ("clasic", "no such file or bundled level.*classic"),
        ("missing/a.txt", "No such file"),
        ("x" * 5000, "no such file"),
        ("a\0.txt", "null"),
        (GRID, "Level.from_text"),
        (7, "a path or a bundled name"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_invalid_source_raises_level_error(invalid_source, message):
    with pytest.raises(LevelError, match=message):
        load_level(invalid_source)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_named_pipe_is_rejected_without_blocking(tmp_path):
    os.mkfifo(tmp_path / "pipe.txt")
    with pytest.raises(LevelError, match="not a regular file"):
        load_level(tmp_path / "pipe.txt")


def test_oversized_file_is_rejected(tmp_path):
    os.truncate(write_file(tmp_path / "big.txt", GRID), source.MAX_BYTES + 1)
    with pytest.raises(LevelError, match="128 MB"):
        load_level(tmp_path / "big.txt")


@pytest.mark.parametrize(
    ("file_name", "document_type"),
    [("x.replay", "replay"), ("x.json", "snapshot"), ("run.json", "run")],
)
def test_stored_document_error_reports_document_type(tmp_path, file_name, document_type):
    envelope = json.dumps({"format": f"platformer-env {document_type}", "version": 1}, indent=2)
    with pytest.raises(LevelError, match=f"not a level, but a saved {document_type}"):
        load_content(tmp_path / file_name, envelope)


def test_exit_and_key_tiles_load():
    level = parse_text("0,3,0,2\n1,1,1,1", format="csv", solid=[1], exit="2", key="3")
    assert get_rows(level) == ["Pk.G", "####"]
