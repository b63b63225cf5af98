"""Headless tests of the editor screen with synthetic keyboard and mouse input."""

from pathlib import Path

import numpy as np
import pytest
from play_inputs import STEP_LEVEL, drag_mouse, hold_keys, press_keys

import platformer_env as pe
from platformer_env.editor import Editor, LevelFile
from platformer_env.editor.layout import SIDEBAR_LAYOUT
from platformer_env.editor.mouse_tools import FillTool
from platformer_env.window.window import Input


@pytest.fixture
def editor(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("step.txt").write_text(STEP_LEVEL)
    return Editor(LevelFile.open("step.txt"))


def select_brush(editor, name):
    positions = {brush.name: position for brush, position in SIDEBAR_LAYOUT.icon_positions.items()}
    drag_mouse(editor, positions[name])


def drag_over_cells(editor, *cells, button="left"):
    drag_mouse(editor, *map(editor.tool_controller.camera.cell_to_screen, cells), button=button)


def get_row_text(editor, row_index):
    return editor.document.level.to_text().split()[row_index]


def wait_for_search_status(editor):
    editor.search.wait()
    return editor.search.status_message


def test_drag_interpolates_cells_and_forms_one_undo_step(editor):
    select_brush(editor, "coin")
    drag_over_cells(editor, (1, 1), (5, 1), (8, 1))
    drag_over_cells(editor, (3, 1), button="right")
    assert get_row_text(editor, 1) == ".oo.ooooo..."
    press_keys(editor, "z", modifiers=["ctrl"])
    assert (get_row_text(editor, 1), editor.title) == (".oooooooo...", "step.txt*")
    press_keys(editor, "z", modifiers=["ctrl"])
    assert (get_row_text(editor, 1), editor.title) == ("............", "step.txt")
    press_keys(editor, "y", modifiers=["ctrl"])
    assert get_row_text(editor, 1) == ".oooooooo..."


def test_drag_from_sidebar_does_not_paint(editor):
    drag_mouse(
        editor,
        next(iter(SIDEBAR_LAYOUT.icon_positions.values())),
        editor.tool_controller.camera.cell_to_screen((3, 3)),
    )
    assert not editor.has_unsaved_changes


def test_start_brush_rejects_solid_cell(editor):
    select_brush(editor, "start")
    drag_over_cells(editor, (4, 2))
    drag_over_cells(editor, (4, 7))
    assert editor.document.level.start == (4, 2)
    assert "inside a solid" in editor.notification.text


def test_shift_arrow_resizes_room_and_arrow_scrolls(editor):
    press_keys(editor, "right", modifiers=["shift"])
    hold_keys(editor, "right", frame_count=120, modifiers=["shift"])
    hold_keys(editor)
    initial_cell = editor.tool_controller.camera.screen_to_cell((500, 300))
    hold_keys(editor, "right", frame_count=10)
    assert editor.tool_controller.camera.screen_to_cell((500, 300))[0] > initial_cell[0]
    assert editor.document.room.width > 40
    press_keys(editor, "z", modifiers=["ctrl"])
    press_keys(editor, "up", modifiers=["ctrl", "shift"])
    assert editor.document.room.tiles.shape == (7, 12)


def test_rendering_and_painting_work_at_every_zoom_level(editor):
    press_keys(editor, *"-" * 9)
    for column in range(6):
        drag_over_cells(editor, (column, 0))
        assert editor.render_frame().shape == (660, 1060, 3)
        press_keys(editor, "=")
    assert get_row_text(editor, 0) == "######......"


def test_search_status_and_route_update_after_edit(editor):
    hold_keys(editor)
    assert wait_for_search_status(editor).startswith("it can be won in")
    frame_with_route = editor.render_frame()
    press_keys(editor, "t")
    assert not np.array_equal(editor.render_frame(), frame_with_route)
    drag_over_cells(editor, (11, 4), button="right")
    assert wait_for_search_status(editor) == "it cannot be won"


def test_blocked_start_reports_error_without_raising():
    level = pe.Level.from_text("###\nP.G\n###", physics="classic")
    editor = Editor(LevelFile(Path("tight.toml"), level))
    press_keys(editor, "return")
    assert "does not fit" in wait_for_search_status(editor)
    assert "does not fit" in editor.notification.text
    assert (editor.playtest_screen, editor.render_frame().shape) == (None, (660, 1060, 3))


def test_playtest_starts_at_cursor_and_preserves_level(editor):
    expected_shape = editor.render_frame().shape
    press_keys(editor, "p", mouse=editor.tool_controller.camera.cell_to_screen((9, 4)))
    hold_keys(editor, "right", frame_count=60)
    assert (editor.playtest_screen.session.cause, editor.render_frame().shape) == (
        pe.Cause.WON,
        expected_shape,
    )
    press_keys(editor, "escape")
    assert editor.playtest_screen is None
    assert (editor.is_done, editor.has_unsaved_changes) == (False, False)


def test_quit_without_changes_skips_confirmation(editor):
    press_keys(editor, "escape")
    assert editor.is_done


@pytest.mark.parametrize(
    ("dialog_key", "expected_done", "expected_saved"),
    [("s", True, True), ("d", True, False), ("escape", False, False)],
)
@pytest.mark.parametrize("quit_input", [Input(quit=True), Input(pressed=("escape",))])
def test_quit_with_unsaved_changes_requires_confirmation(
    editor, quit_input, dialog_key, expected_done, expected_saved
):
    drag_over_cells(editor, (0, 0))
    editor.update(quit_input)
    assert (editor.is_confirming_quit, editor.is_done) == (True, False)
    press_keys(editor, dialog_key)
    assert (editor.is_done, Path("step.txt").read_text().startswith("#")) == (
        expected_done,
        expected_saved,
    )


def test_failed_save_cancels_quit(editor):
    editor.file.path = Path("step.txt", "inside-a-file.toml")
    drag_over_cells(editor, (0, 0))
    press_keys(editor, "escape")
    press_keys(editor, "s")
    assert (editor.is_done, editor.has_unsaved_changes) == (False, True)
    assert editor.notification.text.startswith("not saved")


def test_rectangle_tracks_cursor_and_fill_stops_at_boundary(editor):
    press_keys(editor, "2")
    drag_over_cells(editor, (2, 0), (9, 4), (4, 2))
    drag_over_cells(editor, (3, 1), button="right")
    drag_mouse(editor, SIDEBAR_LAYOUT.tool_positions[FillTool])
    select_brush(editor, "coin")
    drag_over_cells(editor, (3, 1))
    expected_rows = ["..###..", "..#o#..", "..###..", "......."]
    assert [get_row_text(editor, row_index)[:7] for row_index in range(4)] == expected_rows
    drag_over_cells(editor, (0, 0))
    assert get_row_text(editor, 5) == "ooooooo#####"
    for _ in range(4):
        press_keys(editor, "z", modifiers=["ctrl"])
    assert not editor.has_unsaved_changes


def test_path_tool_edits_track_and_erasing_lift_removes_track(editor):
    select_brush(editor, "lift left")
    drag_over_cells(editor, (2, 3), (3, 3))
    press_keys(editor, "4")
    for cell in ((3, 3), (6, 3), (6, 1), (9, 1)):
        drag_over_cells(editor, cell)
    drag_over_cells(editor, (0, 0), button="right")
    press_keys(editor, "left", modifiers=["shift"])
    assert editor.document.room.tracks == (pe.Track((4, 3), ((7, 3), (7, 1))),)
    assert editor.render_frame().shape == (660, 1060, 3)
    select_brush(editor, "erase")
    drag_over_cells(editor, (4, 3))
    assert not editor.document.room.tracks


def test_room_addition_bidirectional_link_and_removal(editor):
    select_brush(editor, "door")
    drag_over_cells(editor, (4, 6))
    press_keys(editor, "n")
    drag_over_cells(editor, (2, 13))
    press_keys(editor, "5")
    drag_over_cells(editor, (2, 13))
    press_keys(editor, "tab")
    drag_over_cells(editor, (4, 6))
    links = [room.links for room in editor.document.level.rooms]
    assert links == [(pe.Link((4, 6), 1, (2, 13)),), (pe.Link((2, 13), 0, (4, 6)),)]
    press_keys(editor, "tab")
    press_keys(editor, "delete", modifiers=["ctrl"])
    assert not editor.has_unsaved_changes
    press_keys(editor, "z", modifiers=["ctrl"])
    assert [room.links for room in editor.document.level.rooms] == links


@pytest.mark.parametrize("keys", [(), ("return",)])
def test_frame_size_depends_on_window_size(editor, keys):
    press_keys(editor, *keys)
    expected_frame_sizes = {
        (1270, 700): (1270, 700),
        (3840, 2160): (1280, 720),
        (5000, 9): (2560, 660),
    }
    for window_size, expected_size in expected_frame_sizes.items():
        editor.update(Input(size=window_size))
        assert editor.render_frame().shape[1::-1] == expected_size
