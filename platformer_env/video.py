"""Streaming GIF and MP4 encoders, whose memory use is independent of the video's length."""

import itertools
import math
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image

from platformer_env.helpers.errors import import_optional
from platformer_env.helpers.files import StrPath, stage_atomic_write

Frame = NDArray[np.uint8]

# GIF delays are integer centiseconds, and viewers replace a delay below 2 with 10.
_MIN_GIF_DELAY, _MAX_GIF_DELAY = 2, 65535
MAX_GIF_FPS = 100 // _MIN_GIF_DELAY
_GIF_DISPOSAL_NONE = 1  # the disposal method that draws each frame over the previous one


def save_video(frames: Iterable[Frame], path: StrPath, fps: float, replace: bool = True) -> None:
    """Encode `frames` incrementally, and write them atomically to a GIF or MP4 file.

    Args:
        frames: RGB images of dtype uint8, all of the same shape (height, width, 3). A GIF
            preserves the colors of every frame that has at most 255.
        path: The output file, with the suffix `.gif` or `.mp4`. MP4 requires the `play` extra.
        fps: The frame rate, in frames per second. Above 50, a GIF drops frames to preserve the
            duration.
        replace: Whether to replace an existing file.

    Raises:
        ValueError: If the suffix, `fps` or a frame is invalid, or `frames` is empty.
        FileExistsError: If `path` exists and `replace` is False.
        OSError: If encoding or writing fails. An existing file is then unchanged.
    """
    writers = {".gif": _write_gif, ".mp4": _write_mp4}
    writer = writers.get(Path(path).suffix.lower())
    if writer is None:
        raise ValueError(f"{path}: the video path must end in .gif or .mp4")
    if not 0 < fps < math.inf:
        raise ValueError(f"fps must be a positive number, not {fps!r}")
    valid_frames = _validate_frames(frames)
    first_frame = next(valid_frames, None)
    if first_frame is None:
        raise ValueError(f"{path}: there are no frames to save")
    height, width = first_frame.shape[:2]
    with stage_atomic_write(path, replace) as temporary_path:
        writer(itertools.chain([first_frame], valid_frames), (width, height), temporary_path, fps)


def _validate_frames(frames: Iterable[Frame]) -> Iterator[Frame]:
    expected_shape = None
    for index, input_frame in enumerate(frames):
        frame = np.array(input_frame, order="C")  # copied, because the caller may reuse its buffer
        expected_shape = expected_shape or frame.shape
        if frame.dtype != np.uint8 or frame.shape[2:] != (3,) or frame.shape != expected_shape:
            raise ValueError(
                f"frame {index} is {frame.dtype}{list(frame.shape)}; "
                "all frames must be uint8[height, width, 3] with the same shape"
            )
        yield frame


def _write_mp4(frames: Iterator[Frame], size: tuple[int, int], path: Path, fps: float) -> None:
    """Pipe `frames` to an ffmpeg subprocess, because imageio's writer ignores its exit status."""
    command = _build_ffmpeg_command(size, path, fps)
    with tempfile.TemporaryFile() as log_file:
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log_file)
        assert process.stdin
        try:
            with suppress(BrokenPipeError):
                process.stdin.writelines(frame.tobytes() for frame in frames)
            process.communicate()
        except BaseException:
            process.kill()  # otherwise ffmpeg could recreate `path` after the caller removes it
            process.communicate()
            raise
        if process.returncode:
            log_file.seek(0)
            log = log_file.read().decode(errors="replace").strip() or f"status {process.returncode}"
            raise OSError(f"ffmpeg could not write the video: {log.splitlines()[-1]}")


def _build_ffmpeg_command(size: tuple[int, int], path: Path, fps: float) -> list[str]:
    width, height = size
    executable = import_optional("imageio_ffmpeg", "play").get_ffmpeg_exe()
    command = [executable, "-y", "-loglevel", "error"]
    command += f"-f rawvideo -pix_fmt rgb24 -s {width}x{height} -r {fps} -i -".split()
    command += ["-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2"]  # H.264 players require even dimensions
    command += ["-vcodec", "libx264", "-pix_fmt", "yuv420p", "-crf", "15", f"file:{path}"]
    return command


def _write_gif(frames: Iterator[Frame], size: tuple[int, int], path: Path, fps: float) -> None:
    header, _ = GifImagePlugin.getheader(Image.new("P", size), info={"loop": 0})
    with path.open("wb") as file:
        file.writelines(header)
        previous_frame = None
        for frame, delay in _assign_delays(frames, fps):
            file.writelines(_encode_gif_frame(frame, previous_frame, min(delay, _MAX_GIF_DELAY)))
            previous_frame = frame
        file.write(b";")


def _assign_delays(frames: Iterator[Frame], fps: float) -> Iterator[tuple[Frame, int]]:
    """Yield (frame, delay in centiseconds) pairs whose delays sum to the video's duration.

    Drops a frame that equals the previous one or starts less than `_MIN_GIF_DELAY` after it.
    """
    pending_frame = next(frames)
    start_time = 0
    frame_count = 1
    for frame in frames:
        timestamp = round(frame_count * 100 / fps)
        frame_count += 1
        if timestamp - start_time >= _MIN_GIF_DELAY and not np.array_equal(frame, pending_frame):
            yield pending_frame, timestamp - start_time
            pending_frame = frame
            start_time = timestamp
    yield pending_frame, max(round(frame_count * 100 / fps) - start_time, _MIN_GIF_DELAY)


def _encode_gif_frame(frame: Frame, previous_frame: Frame | None, delay: int) -> list[bytes]:
    """Encode the bounding box of the pixels that differ from `previous_frame`.

    Unchanged pixels inside the box are transparent if that makes the encoding shorter.
    """
    change_mask = _compute_change_mask(frame, previous_frame)
    rows = np.flatnonzero(change_mask.any(axis=1))
    columns = np.flatnonzero(change_mask.any(axis=0))
    bounding_box = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    indices, palette = _quantize_frame(frame[bounding_box])
    transparent_index = len(palette) // 3
    options = {"duration": delay * 10, "disposal": _GIF_DISPOSAL_NONE, "include_color_table": True}

    def encode_indices(color_indices: Frame) -> list[bytes]:
        image = Image.fromarray(color_indices)
        image.putpalette(palette + bytes(3))
        offset = int(columns[0]), int(rows[0])
        return GifImagePlugin.getdata(image, offset, transparency=transparent_index, **options)

    masked_indices = np.where(change_mask[bounding_box], indices, np.uint8(transparent_index))
    encodings = encode_indices(indices), encode_indices(masked_indices)
    return min(encodings, key=lambda chunks: sum(map(len, chunks)))


def _compute_change_mask(frame: Frame, previous_frame: Frame | None) -> NDArray[np.bool_]:
    if previous_frame is None:
        return np.ones(frame.shape[:2], bool)
    channel_mask = frame != previous_frame
    return channel_mask[..., 0] | channel_mask[..., 1] | channel_mask[..., 2]


def _quantize_frame(frame: Frame) -> tuple[Frame, bytes]:
    """Return the color indices of `frame`, and an RGB palette of at most 255 entries.

    The result is lossless for up to 255 colors. The limit reserves one index for transparency.
    """
    image = Image.fromarray(frame).quantize(255, Image.Quantize.MAXCOVERAGE)
    indices = np.asarray(image)
    return indices, bytes(image.getpalette() or ())[: 3 * (int(indices.max()) + 1)]
