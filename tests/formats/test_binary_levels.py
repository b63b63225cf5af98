import io

import numpy as np
import pytest
from level_files import encode_lvl, get_rows, load_content
from PIL import Image

from platformer_env.helpers.errors import LevelError
from platformer_env.world.physics import PHYSICS_PROFILES

WHITE, BLACK, BLUE, GREEN = (255, 255, 255), (0, 0, 0), (0, 0, 255), (0, 255, 0)
PIXELS = [[BLUE, WHITE, GREEN], [BLACK, BLACK, BLACK]]


def encode_png(pixels, mode=None):
    image = Image.fromarray(np.array(pixels, np.uint8))
    buffer = io.BytesIO()
    image.convert(mode).save(buffer, "PNG")
    return buffer.getvalue()


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P"])
def test_png_loads_in_every_color_mode(tmp_path, mode):
    level = load_content(tmp_path / "a.png", encode_png(PIXELS, mode))
    assert (get_rows(level), level.physics) == (["P.G", "###"], None)


def test_transparent_pixels_are_empty_and_endpoints_are_selected(tmp_path):
    level = load_content(tmp_path / "a.png", encode_png([[(9, 9, 9, 0)] * 3, [(*BLACK, 255)] * 3]))
    assert get_rows(level) == ["P.G", "###"]
    assert len(level.notes) == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (encode_png([[BLUE, (1, 2, 3)]]), r"pixel \(1, 0\): #010203 is not in the palette"),
        (encode_png([[BLUE, BLUE]]), r"pixel \(1, 0\): a second start"),
        (encode_png(PIXELS)[:-20], "not a whole PNG"),
        (b"GIF89a", "not a whole PNG"),
        (encode_png(np.zeros((2100, 2100))), "2100×2100 cells; the limits"),
        (encode_png([[0, 255]], "I;16"), "16-bit"),
        (encode_png([[BLACK]]), "every cell is solid"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_png_is_rejected(tmp_path, content, message):
    with pytest.raises(LevelError, match=message):
        load_content(tmp_path / "a.png", content)


def test_lvl_speeds_are_not_parsed_as_codes(tmp_path):
    enemies = [-5, -1, -5, -2, -5, -5, -5, 3]
    level = load_content(
        tmp_path / "a.lvl", encode_lvl(6, 2, 0, 50, -2, -3, *enemies, -4, -1, 1, 3, -1, -2)
    )
    room = level.rooms[0]
    assert get_rows(level) == ["P<<<>G", "##...."]
    assert [enemy.speed for enemy in room.enemies] == [1, 2, 5, 3]
    assert (room.scenery[0, 1], room.skins[1, 1]) == (50, 2)
    assert (level.physics, level.camera) == (PHYSICS_PROFILES["patrol"], "page")


def test_lvl_out_of_bounds_cells_are_ignored(tmp_path):
    words = encode_lvl(2, 1, -2, -3, -4, -5, -1, -3, -1, 1, -5, 2, -2)
    assert get_rows(load_content(tmp_path / "a.lvl", words)) == ["PG"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (encode_lvl(1, 1, -2, -3, -2)[:-1], "byte 19: the file is truncated"),
        (encode_lvl(2, 1, -2, -3, -5, -2), "truncated in the solid section"),
        (encode_lvl(1, 1, 0), "truncated in the scenery section"),
        (encode_lvl(1, 1, -3, -2, -3, -2), "byte 8: invalid code -3 in the scenery"),
        (encode_lvl(3, 1, -2, -3, -5, 1, 51, -2), "byte 24: invalid code 51 in the solid"),
        (encode_lvl(1, 1, -2, -3, -2, 0), "byte 20: trailing data"),
        (encode_lvl(2, 1, -2, -3, -3, -2), "a second start"),
        (encode_lvl(2**31 - 1, 2**31 - 1, -2, -2), "the limits"),
        (encode_lvl(-1, 1, -2, -2), "at least one"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_lvl_is_rejected(tmp_path, content, message):
    with pytest.raises(LevelError, match=message):
        load_content(tmp_path / "a.lvl", content)
