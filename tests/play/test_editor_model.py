"""Tests of the editor's brushes, edit operations, undo history and file handling."""

import dataclasses
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from play_inputs import STEP_LEVEL

import platformer_env as pe
from platformer_env.editor import EditorDocument, LevelFile, cell_masks, edits
from platformer_env.editor.brushes import BRUSHES, START_BRUSH, TILE_ERASER, get_brush_at
from platformer_env.formats import level_from_toml, level_to_toml, list_bundled_levels
from platformer_env.world.decor import Scenery, Skin

BRUSHES_BY_NAME = {brush.name: brush for brush in BRUSHES}
FIRST_ROOM = pe.Room(
    pe.Level.from_text("P...D\n#####").rooms[0].tiles,
    enemies=[pe.Enemy((2, 0), speed=2.5)],
    links=[pe.Link((4, 0), 1, (1, 0))],
)
SECOND_ROOM = (
    pe.Level.from_text("P.G.D\n#####").rooms[0].replace(links=[pe.Link((4, 0), 0, (3, 0))])
)
LINKED_LEVEL = pe.Level(
    (FIRST_ROOM, SECOND_ROOM), (0, 0), pe.Physics.profile("patrol"), "page", "two", "Made here"
)


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def paint_room(level, room_index, cells, brush):
    mask = cell_masks.make_cell_mask(level.rooms[room_index], cells)
    return edits.paint_cells(level, room_index, mask, brush)


def paint_first_room(level, cells, brush):
    return paint_room(level, 0, cells, brush)


def test_brushes_cover_all_types_and_round_trip_through_get_brush_at():
    assert {brush.tile for brush in BRUSHES} == {None, *pe.Tile}
    assert {brush.scenery for brush in BRUSHES} == {None, *Scenery}
    assert {brush.skin for brush in BRUSHES} == set(Skin)
    for brush in set(BRUSHES) - {START_BRUSH, BRUSHES_BY_NAME["erase scenery"]}:
        level = paint_first_room(edits.make_default_level(), [(5, 5), (-1, 5), (99, 5)], brush)
        assert get_brush_at(level.rooms[0], (5, 5)) == brush


def test_tile_and_scenery_layers_are_independent():
    level = paint_first_room(LINKED_LEVEL, [(1, 1), (2, 0)], BRUSHES_BY_NAME["cloud"])
    assert (level.to_text(), level.rooms[0].enemies) == (LINKED_LEVEL.to_text(), FIRST_ROOM.enemies)
    assert paint_first_room(level, [(1, 1)], TILE_ERASER).rooms[0].scenery[1, 1] == Scenery.CLOUD


def test_solid_brush_skips_start_and_arrival_cells():
    level = paint_first_room(
        LINKED_LEVEL, [(column, 0) for column in range(5)], BRUSHES_BY_NAME["brick"]
    )
    assert level.to_text() == "P##.#\n#####\n"
    assert level.rooms[0].links == level.rooms[0].enemies == ()


def test_repainting_preserves_enemy_speed_and_exit_link():
    level = paint_first_room(LINKED_LEVEL, [(2, 0)], BRUSHES_BY_NAME["enemy right"])
    level = paint_first_room(level, [(4, 0)], BRUSHES_BY_NAME["exit"])
    assert level.rooms[0].enemies == (pe.Enemy((2, 0), pe.Tile.ENEMY_RIGHT, 2.5),)
    assert level.rooms[0].links == FIRST_ROOM.links


def test_resize_translates_start_entities_and_links():
    level = edits.resize_room(edits.resize_room(LINKED_LEVEL, 0, "left", 2), 0, "up", 1)
    assert level.to_text() == ".......\n..P.<.D\n..#####\n"
    assert level.rooms[0].links == (pe.Link((6, 1), 1, (1, 0)),)
    assert level.rooms[1].links == (pe.Link((4, 0), 0, (5, 1)),)
    assert edits.resize_room(edits.resize_room(level, 0, "up", -1), 0, "left", -2) == LINKED_LEVEL


@pytest.mark.parametrize(
    ("side", "size_delta", "expected_message"),
    [("left", -1, "the start"), ("right", -2, "the arrival"), ("down", 5000, "limits")],
)
def test_invalid_resize_raises_level_error(side, size_delta, expected_message):
    with pytest.raises(pe.LevelError, match=expected_message):
        edits.resize_room(LINKED_LEVEL, 0, side, size_delta)


def test_move_start_remaps_link_room_indices():
    level = edits.move_start(LINKED_LEVEL, 1, (3, 0))
    assert level.to_text() == "..GPD\n#####\n"
    assert [link.room for room in level.rooms for link in room.links] == [1, 0]


def test_edit_clears_level_number_and_solution():
    level = dataclasses.replace(LINKED_LEVEL, number=5).with_solution(b"\2")
    edited_level = paint_first_room(level, [(1, 0)], BRUSHES_BY_NAME["coin"])
    assert (edited_level.number, edited_level.solution) == (-1, b"")


CELLS_STRATEGY = st.lists(st.tuples(st.integers(-1, 6), st.integers(-1, 3)), min_size=1, max_size=3)
EDIT_STRATEGY = st.one_of(
    st.tuples(st.just(paint_room), CELLS_STRATEGY, st.sampled_from(BRUSHES)),
    st.tuples(st.just(edits.resize_room), st.sampled_from(edits.ROOM_SIDES), st.integers(-2, 2)),
)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.tuples(st.booleans(), EDIT_STRATEGY), max_size=8))
def test_random_edits_support_serialization_undo_and_redo(steps):
    document = EditorDocument(LINKED_LEVEL)
    versions = [LINKED_LEVEL]
    for should_switch_room, (apply_edit, *arguments) in steps:
        if should_switch_room:
            document.select_next_room()
        try:
            document.apply_change(apply_edit(document.level, document.room_index, *arguments))
        except pe.LevelError:
            continue
        if document.has_pending_changes:
            versions.append(document.level)
        document.commit_changes()
    assert level_from_toml(level_to_toml(document.level)) == document.level
    for restore_revision, expected_versions in (
        (document.undo, versions[::-1]),
        (document.redo, versions),
    ):
        for version in expected_versions:
            assert document.level is version
            restore_revision()


@pytest.mark.parametrize("name", [*list_bundled_levels(), "two.toml"])
def test_open_and_save_round_trip_is_lossless(name):
    pe.save_level(LINKED_LEVEL, "two.toml")
    level_file = LevelFile.open(name)
    level_file.save(level_file.level)
    assert level_file.path == Path(name).with_suffix(".toml")
    assert level_to_toml(pe.load_level(level_file.path)) == level_to_toml(pe.load_level(name))


def test_registered_level_is_copied_to_unused_path():
    Path("classic.toml").write_text("existing")
    assert LevelFile.open("Classic").path == Path("classic-2.toml")
    level_file = LevelFile.open("easy", 7)
    assert (level_file.path, level_file.level) == (Path("easy-7.toml"), pe.generate(7, "easy"))


@pytest.mark.parametrize("name", ["a.txt", "a.png", "a.toml", "A.TOML"])
def test_lossless_save_overwrites_original_file(name):
    level_file = LevelFile.open(name)
    for column in (3, 4):
        level = paint_first_room(level_file.level, [(column, 3)], BRUSHES_BY_NAME["coin"])
        assert level_file.save(level) == f"Saved {name}"
        assert pe.load_level(name) == level
    assert list(Path().iterdir()) == [Path(name)]


TMX_SOURCE = """<map orientation="orthogonal" width="3" height="2" tilewidth="8" tileheight="8">
<tileset firstgid="1" name="t" tilewidth="8" tileheight="8" tilecount="1" columns="1"/>
<layer name="solid" width="3" height="2"><data encoding="csv">0,0,0,1,1,1</data></layer></map>"""
TOML_TEMPLATE = "version = 1\n{}\ntiles = '''\nP.G\n###\n'''"


@pytest.mark.parametrize(
    ("name", "text", "brush_name", "expected_reason"),
    [
        ("a.txt", STEP_LEVEL, "cloud", "cannot hold its scenery"),
        ("a.txt", "-----\n-----\nXXXXX", "coin", "another program's format"),
        ("a.tmx", TMX_SOURCE, "coin", "another program's format"),
        ("a.toml", TOML_TEMPLATE.format("# it's a comment"), "coin", "has comments"),
        (
            "a.toml",
            TOML_TEMPLATE.format('links = [{cell = [2, 0], file = "b.txt"}]'),
            "coin",
            "links to",
        ),
    ],
)
def test_lossy_save_preserves_original_file(name, text, brush_name, expected_reason):
    Path("b.txt").write_text(STEP_LEVEL)
    Path(name).write_text(text)
    level_file = LevelFile.open(name)
    level = paint_first_room(level_file.level, [(1, 0)], BRUSHES_BY_NAME[brush_name])
    assert expected_reason in level_file.save(level)
    assert Path(name).read_text() == text
    assert pe.load_level(level_file.path) == level
    assert level_file.save(level) == f"Saved {level_file.path}"


def test_save_preserves_externally_modified_file():
    level_file = LevelFile.open("a.toml")
    Path("a.toml").write_text("external")
    assert "changed by another program" in level_file.save(level_file.level)
    assert (Path("a.toml").read_text(), level_file.path) == ("external", Path("a-2.toml"))
