"""Tests of GIF and MP4 encoding."""

import numpy as np
import pytest
from PIL import Image, ImageSequence
from render_scenes import make_scene, render_observation, replace_frame_fields

from platformer_env.render import View
from platformer_env.video import save_video


def read_gif(path):
    with Image.open(path) as gif:
        assert gif.info["loop"] == 0
        frames = [
            (np.array(frame.convert("RGB")), frame.info["duration"])
            for frame in ImageSequence.Iterator(gif)
        ]
    return zip(*frames, strict=True)


def generate_gray_frames(frame_count, size=(9, 11)):
    return (np.full((*size, 3), 2 * index, np.uint8) for index in range(frame_count))


@pytest.mark.parametrize("render_scene", [render_observation, View().frame])
def test_gif_round_trips_rendered_frames(tmp_path, render_scene):
    frames = [
        render_scene(replace_frame_fields(make_scene(), x=200 + 12 * index, tick=6 * index))
        for index in range(4)
    ]
    save_video(iter(frames), tmp_path / "new" / "a.GIF", 10)
    decoded_frames, delays = read_gif(tmp_path / "new" / "a.GIF")
    np.testing.assert_array_equal(decoded_frames, frames)
    assert delays == (100,) * 4


@pytest.mark.parametrize(("color_count", "max_error"), [(2, 0), (255, 0), (3000, 40)])
def test_gif_is_lossless_up_to_255_colors_with_bounded_error_above(
    tmp_path, color_count, max_error
):
    rng = np.random.default_rng(0)
    frames = rng.integers(0, 256, (color_count, 3), np.uint8)[
        rng.integers(0, color_count, (3, 50, 50))
    ]
    save_video(frames, tmp_path / "a.gif", 10)
    decoded_frames, _ = read_gif(tmp_path / "a.gif")
    assert np.abs(np.array(decoded_frames, int) - frames).max() <= max_error


@pytest.mark.parametrize("fps", [7.5, 15, 30, 60, 120])
def test_gif_duration_matches_fps(tmp_path, fps):
    save_video(generate_gray_frames(int(2 * fps) // 2), tmp_path / "a.gif", fps)
    _, delays = read_gif(tmp_path / "a.gif")
    assert min(delays) >= 20
    assert abs(sum(delays) - 1000 * int(fps) / fps) <= 10


def test_duplicate_frames_are_merged_with_reused_buffer(tmp_path):
    def generate_frames():
        frame = np.zeros((4, 4, 3), np.uint8)
        for value in (0, 0, 0, 9):
            frame[:] = value
            yield frame

    save_video(generate_frames(), tmp_path / "a.gif", 10)
    decoded_frames, delays = read_gif(tmp_path / "a.gif")
    assert ([frame.max() for frame in decoded_frames], delays) == ([0, 9], (300, 100))


def test_mp4_preserves_frame_count_and_fps(tmp_path):
    ffmpeg = pytest.importorskip("imageio_ffmpeg")
    save_video(generate_gray_frames(30, (33, 47)), tmp_path / "a.mp4", 15)
    metadata, *frames = ffmpeg.read_frames(str(tmp_path / "a.mp4"))
    assert (metadata["fps"], metadata["size"], len(frames)) == (15, (48, 34), 30)
    assert abs(frames[-1][0] - 58) < 5


@pytest.mark.parametrize("file_name", ["a.gif", "a.mp4"])
def test_failed_save_preserves_existing_file(tmp_path, file_name):
    (tmp_path / file_name).write_text("existing")
    for frames, fps, expected_message in [
        ([*generate_gray_frames(3), *generate_gray_frames(1, (5, 5))], 10, "frame 3"),
        ([np.zeros((4, 4, 3))], 10, "float64"),
        ([], 10, "no frames"),
        (generate_gray_frames(2), 0, "fps"),
    ]:
        with pytest.raises(ValueError, match=expected_message):
            save_video(frames, tmp_path / file_name, fps)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["existing"]


def test_unknown_suffix_error_lists_supported_formats(tmp_path):
    with pytest.raises(ValueError, match=r"\.gif or \.mp4"):
        save_video(generate_gray_frames(1), tmp_path / "a.avi", 10)
