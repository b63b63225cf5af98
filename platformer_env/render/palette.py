"""The color palettes, and rasterization of ASCII art in which each character is a color code."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

Pixels = NDArray[np.uint8]  # [row, column, RGB or RGBA]
Color = tuple[int, ...]

# Blue is reserved for the player, red and magenta for hazards, yellow for coins and mint for exits.
PALETTE = {
    "x": "#2b0c19",  # the pit
    "k": "#1d1a2b",  # outline
    "K": "#38354f",
    "s": "#585c78",  # slate
    "S": "#8b93af",
    "w": "#cfdae6",
    "W": "#fbf8ee",  # white
    "b": "#573733",
    "B": "#87573c",  # brown
    "a": "#a86a48",  # brick
    "t": "#c48d5a",
    "T": "#e6c088",  # sand
    "f": "#ffdcb4",  # skin
    "g": "#2f6b50",
    "G": "#55a054",  # green
    "l": "#a2d25f",
    "v": "#5f9f80",  # plants and wood in the background
    "V": "#79b88a",
    "u": "#9dcf96",
    "Z": "#8f7a6c",
    "z": "#ad967f",
    "E": "#0b8f72",
    "e": "#1fe8a4",  # mint
    "n": "#24409a",
    "N": "#2f74f0",  # blue
    "c": "#86d4ff",
    "r": "#a31f3d",
    "R": "#f2353f",  # red
    "o": "#f08a2e",
    "y": "#ffd21f",  # yellow
    "p": "#70217c",
    "P": "#d03cc0",  # magenta
    "q": "#f493dd",
}

# Digit codes depend on the theme: 0 is the background; 1 to 3 the ground and 4 to 6 its surface,
# dark to light; 7 and 8 the far and near parallax layers; 9 the back wall.
_THEME_COLORS = {
    "sky": "#a9dcf2 b B t g G l #9bd0e6 #8cc3d9 #7dadc8",
    "cave": "#221f33 K s S s S w #29263d #2f2c46 #37334f",
    "hills": "#fae3c4 b B t g G l #f0d2b6 #e0c4a8 #d2b096",
    "floor": "#e3dcc6 K s S s S w #dad2ba #cbc2a8 #bdb49c",
}
THEME_PALETTES = {
    theme: PALETTE
    | {str(digit): PALETTE.get(color, color) for digit, color in enumerate(colors.split())}
    for theme, colors in _THEME_COLORS.items()
}


class PixelArt(NamedTuple):
    """ASCII art with space-separated frames, in which "." is a transparent pixel."""

    high_resolution: str  # 16 pixels per cell
    low_resolution: str = ""  # 4 pixels per cell; if empty, `high_resolution` is downsampled


def get_color(color_code: str, theme: str = "sky") -> Color:
    """Return the RGB value of `color_code`, a key of `THEME_PALETTES[theme]`."""
    return ImageColor.getrgb(THEME_PALETTES[theme][color_code])


def parse_ascii_frames(ascii_art: str) -> list[NDArray[np.uint8]]:
    """Return each space-separated frame of `ascii_art` as a 2D array of ASCII codes."""
    rows = [line.split() for line in ascii_art.strip().splitlines()]
    frames = zip(*rows, strict=True)
    return [np.array([list(row.encode()) for row in frame], np.uint8) for frame in frames]


def _build_rgba_table(palette: dict[str, str]) -> Pixels:
    table = np.zeros((128, 4), np.uint8)
    for color_code, hex_color in palette.items():
        table[ord(color_code)] = ImageColor.getcolor(hex_color, "RGBA")
    return table


_RGBA_TABLES = {theme: _build_rgba_table(palette) for theme, palette in THEME_PALETTES.items()}


def rasterize_art(ascii_art: str, theme: str = "sky") -> list[Pixels]:
    """Return the frames of `ascii_art` as RGBA images in the palette of `theme`."""
    return [_RGBA_TABLES[theme][frame] for frame in parse_ascii_frames(ascii_art)]


def resize_image(image: Pixels, width: int, height: int) -> Pixels:
    """Resize the RGBA `image` to `width` by `height` pixels, and threshold alpha to 0 or 255.

    Uses a box filter if both dimensions decrease, and nearest-neighbor sampling otherwise.
    """
    is_downsampling = width < image.shape[1] and height < image.shape[0]
    method = Image.Resampling.BOX if is_downsampling else Image.Resampling.NEAREST
    output = np.array(Image.fromarray(image).resize((width, height), method))
    output[..., 3] = np.where(output[..., 3] >= 128, 255, 0)
    return output
