"""Tests of level images and overlays."""

import io

import numpy as np
import pytest
from PIL import Image
from render_scenes import get_color_mask, make_scene, replace_frame_fields

from platformer_env import render
from platformer_env.formats import load_level
from platformer_env.render.collision_overlay import (
    FREE_COLOR,
    HIT_COLOR,
    SOLID_COLOR,
    compute_contact_colors,
)
from platformer_env.render.font import rasterize_text
from platformer_env.world.level import Level
from platformer_env.world.room import Room


@pytest.mark.parametrize("level_name", ["classic", "ledges", "patrol", "hills", "topdown", "cube"])
def test_notebook_image_includes_every_room(level_name):
    level = load_level(level_name)
    image = np.asarray(Image.open(io.BytesIO(level._repr_png_())))
    tile_size = image.shape[1] // max(room.width for room in level.rooms)
    last_room_image = render.room_picture(level, len(level.rooms) - 1, tile_size=tile_size)
    np.testing.assert_array_equal(
        image[-len(last_room_image) :, : last_room_image.shape[1]], last_room_image
    )
    assert get_color_mask(image, "N").any()


def test_room_image_places_entities_in_their_cells():
    image = render.room_picture(make_scene("P.o.<\n#####").level, tile_size=16)
    for color_code, column in (("N", 0), ("y", 2), ("P", 4)):
        assert {tuple(cell) for cell in np.argwhere(get_color_mask(image, color_code)) // 16} == {
            (0, column)
        }


def test_large_level_image_size_is_bounded():
    wide_room, tall_room = (Room(np.zeros(shape, int)) for shape in [(1, 1000), (1000, 1)])
    assert render.room_picture(Level((wide_room,), (0, 0)), tile_size=64).shape == (4, 4000, 3)
    assert max(render.level_picture(Level((wide_room, tall_room) * 16, (0, 0))).shape) <= 4096


def test_marks_and_routes_render_in_matching_rooms():
    room = Room(np.zeros((4, 8), int))
    level = Level((room, room), (0, 3))
    route = [(0, 1, 1), (0, 3, 1), (1, 5, 3), (1, 7, 3)]
    base_image = render.level_picture(level, tile_size=16)
    diff_mask = (render.level_picture(level, tile_size=16, route=route) != base_image).any(axis=-1)
    assert diff_mask[8, 16:48].all()
    assert diff_mask[5 * 16 + 40, 80:112].all()
    assert not diff_mask[16:112].any()
    assert (
        get_color_mask(render.level_picture(level, marks=True), "c").sum()
        > get_color_mask(base_image, "c").sum() + 100
    )
    with pytest.raises(ValueError, match="three numbers"):
        render.level_picture(level, route=[(1, 2)])


@pytest.mark.parametrize("region", [(0, 0, 0, 9, 8), (0, 0, 9, 10**6, 8), (0, 0, 9, 9, 0)])
def test_draw_region_rejects_invalid_size(region):
    with pytest.raises(ValueError, match=r"1 to"):
        render.draw_region(make_scene(), render.Region(*region))


def test_glyphs_are_distinct_with_unknown_fallback():
    characters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.,:-?"
    assert len({rasterize_text(character).tobytes() for character in characters}) == len(characters)
    np.testing.assert_array_equal(rasterize_text("é語"), rasterize_text("E?"))


@pytest.mark.parametrize("shift", [-500, -13, 7, 45, 500])
def test_text_is_clipped_to_frame(shift):
    full_frame, clipped_frame = np.zeros((1200, 1200, 3), np.uint8), np.zeros((50, 50, 3), np.uint8)
    render.draw_label(full_frame, "cut\noff", 550 + shift, 550 + shift)
    render.draw_label(clipped_frame, "cut\noff", shift, shift)
    np.testing.assert_array_equal(clipped_frame, full_frame[550:600, 550:600])


@pytest.mark.parametrize("selected", [None, 0, 50, 99])
def test_panel_is_centered_and_fits_long_content(selected):
    frame = np.zeros((480, 640, 3), np.uint8)
    render.draw_panel(frame, "title " * 20, ["a long line " * 9] * 100, selected)
    rows, columns = np.nonzero(frame.any(axis=-1))
    assert (rows.min(), columns.min()) == (479 - rows.max(), 639 - columns.max())
    assert min(rows.min(), columns.min()) > 0
    assert get_color_mask(frame, "e").any() == (selected is not None)


def test_stats_and_score_match_scene():
    scene = replace_frame_fields(make_scene(), x=130, y=200)
    region = render.Region(5, 6, 640, 480, 40)
    actual, expected = np.zeros((2, 480, 640, 3), np.uint8)
    render.draw_stats(actual, scene, region)
    text = "position 130, 200\ncamera   5, 6\ntile     3, 4\noffset   10, 40"
    render.draw_label(expected, text, 10, 9)
    np.testing.assert_array_equal(actual, expected)
    render.draw_score(actual, scene._replace(coin_count=1))
    render.draw_score(expected, scene._replace(coin_count=2))
    assert get_color_mask(actual, "y").any()
    assert (actual != expected).any()


def test_collision_overlay_classifies_free_solid_and_contact():
    scene = make_scene("...\n#P.\n#=#", "ledges")
    contact_colors = [
        [compute_contact_colors(scene)[column, row] for column in range(3)] for row in range(3)
    ]
    assert contact_colors == [
        [FREE_COLOR, FREE_COLOR, FREE_COLOR],
        [HIT_COLOR, FREE_COLOR, FREE_COLOR],
        [SOLID_COLOR, HIT_COLOR, SOLID_COLOR],
    ]
    frame = np.zeros((96, 96, 3), np.uint8)
    render.draw_collisions(frame, scene, render.Region(0, 0, 96, 96, 32))
    assert {tuple(cell) for cell in np.argwhere(get_color_mask(frame, HIT_COLOR)) // 32} == {
        (1, 0),
        (2, 1),
    }


def test_round_body_has_no_contact_at_bounding_box_corner():
    scene = make_scene("#...\n....\n..P.\n....", "topdown")
    assert compute_contact_colors(replace_frame_fields(scene, x=52, y=76))[0, 0] == SOLID_COLOR
    assert compute_contact_colors(replace_frame_fields(scene, x=48, y=73))[0, 0] == HIT_COLOR
