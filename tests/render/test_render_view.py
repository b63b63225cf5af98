"""Tests of the scrolling and paging cameras."""

import numpy as np
import pytest
from render_scenes import get_color_mask, make_scene, replace_frame_fields

from platformer_env.render import View


def make_empty_scene(profile, camera="scroll", column_count=60, row_count=30):
    text = "\n".join(["P" + "." * (column_count - 1)] + ["." * column_count] * (row_count - 1))
    return make_scene(text, profile, camera=camera)


def track_body(view, scene, positions, tick_interval=1):
    """Update `view` for each of `positions`, and yield the body's screen coordinates."""
    for frame_index, (x, y) in enumerate(positions):
        view.update_camera(replace_frame_fields(scene, x=x, y=y, tick=frame_index * tick_interval))
        yield x - view.left, y - view.top


def test_frames_are_new_arrays_and_track_movement():
    view = View()
    scene = make_scene()
    first_frame = view.frame(scene)
    first_frame_copy = first_frame.copy()
    second_frame = view.frame(replace_frame_fields(scene, x=305, tick=1))
    assert (first_frame.shape, first_frame.dtype) == ((480, 640, 3), np.uint8)
    np.testing.assert_array_equal(first_frame, first_frame_copy)
    assert (
        np.nonzero(get_color_mask(second_frame, "N"))[1].min()
        == np.nonzero(get_color_mask(first_frame, "N"))[1].min() + 5
    )


def test_scroll_camera_keeps_dead_zone_and_clamps_to_room():
    view = View()
    scene = make_empty_scene("classic")
    outbound_path = [(20 + 4 * step, 80 + 2 * step) for step in range(561)]
    screen_positions = np.array(list(track_body(view, scene, outbound_path + outbound_path[::-1])))
    assert screen_positions[0].tolist() == screen_positions[-1].tolist() == [20, 80]
    assert screen_positions[300].tolist() == [400, 400]
    assert screen_positions[560].tolist() == [500, 480]
    assert screen_positions[900].tolist() == [200, 160]


def test_small_room_is_centered():
    view = View()
    view.update_camera(make_empty_scene("topdown", column_count=10, row_count=10))
    assert view.region.to_tiles(320, 240) == (5, 5)
    assert view.region.to_screen(5, 5) == (320, 240)


def test_page_camera_pans_while_simulation_is_paused():
    view = View()
    scene = make_empty_scene("patrol", "page", row_count=15)
    for _ in track_body(view, scene, [(x, 64) for x in range(16, 594, 2)]):
        assert (view.left, view.gliding) == (0, False)
    # The body's right edge is 30 pixels from the view's.
    edge_scene = replace_frame_fields(scene, x=594, y=64, tick=289)
    view.update_camera(edge_scene)
    left_offsets = []
    while view.gliding:
        view.glide()
        view.update_camera(edge_scene)
        left_offsets.append(view.left)
    assert left_offsets == list(range(2, 101, 2))


@pytest.mark.parametrize("camera", ["scroll", "page"])
@pytest.mark.parametrize("tick_interval", [1, 4, 60])
def test_body_stays_visible_at_any_frame_interval(camera, tick_interval):
    outbound_path = [(x, 30 + x // 3) for x in range(20, 2380, 7 * tick_interval)]
    for x, y in track_body(
        View(),
        make_empty_scene("runner", camera),
        outbound_path + outbound_path[::-1],
        tick_interval,
    ):
        assert 15 <= x <= 625
        assert 38 <= y <= 480


def test_camera_follows_into_open_sky():
    [(_, y)] = track_body(View(), make_empty_scene("runner"), [(100, -300)])
    assert 38 <= y <= 480


@pytest.mark.parametrize("discontinuity", ["rewind", "teleport", "room", "reset"])
def test_camera_recenters_after_discontinuity(discontinuity):
    view, reference_view = View(), View()
    scene = make_empty_scene("classic")
    list(track_body(view, scene, [(x, 600) for x in range(800, 1200, 4)]))
    next_scene = {
        "rewind": replace_frame_fields(scene, x=1196, y=600, tick=0),
        "teleport": replace_frame_fields(scene, x=1100, y=600, tick=100),
        "room": replace_frame_fields(make_empty_scene("classic"), x=1196, y=600, tick=100),
        "reset": replace_frame_fields(scene, x=1196, y=600, tick=100),
    }[discontinuity]
    if discontinuity == "reset":
        view.reset()
    view.update_camera(next_scene)
    reference_view.update_camera(next_scene)
    assert view.region == reference_view.region
