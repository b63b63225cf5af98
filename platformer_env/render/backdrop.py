"""The parallax background: two low-contrast ridge layers that scroll slower than the room."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from platformer_env.compiler.jit import jit
from platformer_env.render.builtin_images import ART_SIZE
from platformer_env.render.palette import Pixels, get_color


class _Ridge(NamedTuple):
    """A height profile that is a sum of sinusoids. All lengths are in cells."""

    mean_height: float
    amplitudes: tuple[float, ...]
    wavelengths: tuple[float, ...]


# Each value is (far layer, near layer).
_RIDGES_BY_THEME = {
    "sky": (
        _Ridge(5.2, (1.5, 0.6, 0.1), (11, 4.3, 1.3)),
        _Ridge(3.2, (0.8, 0.4, 0.05), (8, 3.7, 0.9)),
    ),
    "hills": (_Ridge(7, (2.2, 1), (17, 7.3)), _Ridge(4.2, (1.3, 0.6), (13, 5.1))),
    "cave": (_Ridge(3.6, (1.2, 1, 0.3), (5, 1.9, 0.7)), _Ridge(2, (0.8, 0.8, 0.3), (7, 2.3, 0.9))),
}
_PARALLAX_FACTORS = (0.25, 0.5)


def draw_backdrop(frame: Pixels, theme: str, left: int, room_bottom: int, cell_size: int) -> None:
    """Draw the ridges of `theme` over the pixels of `frame` that have the background color.

    `left` is the x of the frame's left edge in the room, and `room_bottom` is the y of the room's
    bottom edge in the frame. Both are in pixels.
    """
    if theme not in _RIDGES_BY_THEME:
        return
    height, width = frame.shape[:2]
    floor_y, ceiling_y = np.zeros((2, 2, width), np.int64)
    layers = zip(_RIDGES_BY_THEME[theme], _PARALLAX_FACTORS, strict=True)
    for layer_index, (ridge, parallax_factor) in enumerate(layers):
        x = np.arange(width) + round(left * parallax_factor)
        baseline = height + round((room_bottom - height) * parallax_factor / 2)
        floor_y[layer_index] = baseline - _compute_heights(ridge, x, cell_size)
        if theme == "cave":
            ceiling_y[layer_index] = _compute_heights(ridge, x + 99 * cell_size, cell_size) * 2 // 3
    colors = np.array([get_color(color_code, theme) for color_code in "078"], np.uint8)
    _fill_ridges(frame, colors, floor_y, ceiling_y)


def _compute_heights(ridge: _Ridge, x: NDArray[np.int64], cell_size: int) -> NDArray[np.int64]:
    """Return the height in pixels at each `x`, quantized to the resolution of the pixel art."""
    x_in_cells = x * ART_SIZE // cell_size / ART_SIZE
    height = ridge.mean_height + sum(
        amplitude * np.sin(2 * np.pi * x_in_cells / wavelength)
        for amplitude, wavelength in zip(ridge.amplitudes, ridge.wavelengths, strict=True)
    )
    return np.asarray(height * ART_SIZE).astype(np.int64) * cell_size // ART_SIZE


@jit
def _fill_ridges(
    frame: Pixels, colors: Pixels, floor_y: NDArray[np.int64], ceiling_y: NDArray[np.int64]
) -> None:
    red, green, blue = colors[0, 0], colors[0, 1], colors[0, 2]
    for y in range(frame.shape[0]):
        for x in range(frame.shape[1]):
            if frame[y, x, 0] == red and frame[y, x, 1] == green and frame[y, x, 2] == blue:
                is_near_layer = not ceiling_y[1, x] <= y < floor_y[1, x]
                color_index = 2 if is_near_layer else int(not ceiling_y[0, x] <= y < floor_y[0, x])
                for channel in range(3):
                    frame[y, x, channel] = colors[color_index, channel]
