"""Tests of custom tile sheets and sprite sheets."""

import pickle

import numpy as np
import pytest
from PIL import Image
from render_scenes import make_scene, render_observation

from platformer_env.render import PixelRenderer, Sheets, View, room_picture

CUSTOM_COLOR = (1, 2, 3)


def write_sheet(path, column_count, row_count, cells, cell_size=10):
    image = Image.new("RGBA", (column_count * cell_size, row_count * cell_size))
    for row, column in cells:
        image.paste(
            CUSTOM_COLOR,
            (column * cell_size, row * cell_size, (column + 1) * cell_size, (row + 1) * cell_size),
        )
    image.save(path)
    return path


def find_custom_cells(image, tile_size):
    return {tuple(cell) for cell in np.argwhere((image == CUSTOM_COLOR).all(axis=-1)) // tile_size}


@pytest.mark.parametrize(
    ("profile", "theme"), [("classic", "sky"), ("patrol", "cave"), ("topdown", "floor")]
)
def test_exported_sheets_reproduce_builtin_rendering(tmp_path, profile, theme):
    scene = make_scene(profile=profile, theme="sky" if theme == "floor" else theme)
    sheets = pickle.loads(pickle.dumps(Sheets(*Sheets.export(tmp_path / "new", theme))))
    np.testing.assert_array_equal(View(sheets).frame(scene), View().frame(scene))


def test_export_rejects_existing_file(tmp_path):
    (tmp_path / "sprites.png").write_text("existing")
    with pytest.raises(FileExistsError, match=r"sprites\.png"):
        Sheets.export(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["existing"]


def test_tile_sheet_overrides_only_nonempty_cells(tmp_path):
    # The cells are scenery 50, the ground (and so its autotile variants), skin 50 and spikes.
    sheets = Sheets(tiles=write_sheet(tmp_path / "t.png", 16, 9, [(3, 2), (4, 0), (7, 2), (8, 3)]))
    decor = {"scenery": [[0, 50, 49, 0, 0], [0] * 5], "skins": [[0] * 5, [0, 0, 50, 1, 0]]}
    scene = make_scene("P..^=\n####.", **decor)
    image = room_picture(scene.level, tile_size=16, sheets=sheets)
    assert find_custom_cells(image, 16) == {(0, 1), (0, 3), (1, 0), (1, 1), (1, 2)}
    assert (render_observation(scene, sheets=sheets) == CUSTOM_COLOR).all(axis=-1).sum() == 5 * 16


@pytest.mark.parametrize(("row", "column"), [(2, 0), (5, 2), (6, 4)])
def test_sprite_sheet_row_selects_sprite(tmp_path, row, column):
    sheets = Sheets(sprites=write_sheet(tmp_path / "s.png", 8, row + 1, [(row, 0)]))
    image = room_picture(make_scene("P.o.<\n#####").level, tile_size=16, sheets=sheets)
    assert find_custom_cells(image, 16) == {(0, column)}


def test_invalid_sheet_error_names_cause(tmp_path):
    path = tmp_path / "sheet.png"
    for size, expected_message in [
        ((100, 100), "16 square"),
        ((8, 8), "16 square"),
        ((32, 5), "16 square"),
    ]:
        Image.new("RGB", size).save(path)
        with pytest.raises(ValueError, match=expected_message):
            Sheets(path)
    for size, expected_message in [((16, 17), "at most 16"), ((8192, 1), "over 4096")]:
        Image.new("RGB", size).save(path)
        with pytest.raises(ValueError, match=expected_message):
            Sheets(path)
    png_bytes = Sheets.export(tmp_path)[0].read_bytes()
    for content in (b"", b"text", png_bytes[: len(png_bytes) // 2]):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"sheet\.png cannot be read"):
            Sheets(path)
    with pytest.raises(FileNotFoundError):
        Sheets(sprites=tmp_path / "missing.png")
    with pytest.raises(ValueError, match="sheets must be"):
        PixelRenderer(make_scene().physics, sheets="tiles.png")


def test_sheet_rejects_16_bit_grayscale(tmp_path):
    Image.fromarray(np.full((16, 256), 0x4000, np.uint16)).save(tmp_path / "gray.png")
    with pytest.raises(ValueError, match="16-bit"):
        Sheets(tiles=tmp_path / "gray.png")
