"""Image placements of an imported map. The files are opened only for full-size rendering."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

FLIP_HORIZONTAL, FLIP_VERTICAL, FLIP_DIAGONAL = 4, 2, 1


class ImageRegion(NamedTuple):
    """A rectangle of an image file, with its flips and color key."""

    path: Path
    source_rect: tuple[int, int, int, int] | None = None  # left, top, width and height, in pixels
    flip_flags: int = 0
    transparent_color: str = ""  # the color key, as six hexadecimal digits


@dataclass(frozen=True, eq=False)
class Artwork:
    """A room's draw list. Each array has one row per draw, in back-to-front order."""

    images: tuple[ImageRegion, ...]
    image_indices: NDArray[np.intp]  # indices into `images`
    destination_boxes: NDArray[np.float64]  # left, top, right and bottom, in cells
    is_tile: NDArray[np.bool_]  # whether the image depicts a gameplay tile instead of scenery
    is_background: NDArray[np.bool_]  # whether its layer is a background, which shows no terrain
