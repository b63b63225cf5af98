"""PNG decoding, and PNG output that never overwrites an image from another source."""

import io
import struct
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, PngImagePlugin

from platformer_env.helpers.files import StrPath, stage_atomic_write

_PILLOW_ERRORS = (OSError, SyntaxError, TypeError, ValueError, EOFError, IndexError, struct.error)
# The key of a text chunk with a pixel checksum, which an image editor would not update.
_CHECKSUM_KEY = "platformer-env"


def read_png(data: bytes, check_size: Callable[[int, int], None]) -> NDArray[np.uint8]:
    """Decode `data` to an RGBA array with shape (height, width, 4).

    `check_size` is called with the width and height before the pixels are decoded.

    Raises:
        ValueError: If `data` is not a valid PNG image, or is 16-bit grayscale.
    """
    try:
        image = PngImagePlugin.PngImageFile(io.BytesIO(data))
    except _PILLOW_ERRORS as error:
        raise ValueError(f"not a whole PNG image: {error}") from None
    check_size(*image.size)
    if image.mode.startswith("I"):  # Pillow would clip the values
        raise ValueError("16-bit grayscale is not supported; save the image as RGB")
    try:
        image.verify()  # loading alone does not verify the checksums
        return np.array(PngImagePlugin.PngImageFile(io.BytesIO(data)).convert("RGBA"))
    except _PILLOW_ERRORS as error:
        raise ValueError(f"not a whole PNG image: {error}") from None


def save_image(pixels: NDArray[np.uint8], path: StrPath) -> None:
    """Write `pixels` to `path` as a PNG image, atomically.

    Raises:
        FileExistsError: If `path` exists and is not an unmodified output of this function.
    """
    image = Image.fromarray(pixels)
    metadata = PngImagePlugin.PngInfo()
    metadata.add_text(_CHECKSUM_KEY, _compute_checksum(image))
    with stage_atomic_write(path, replace=check_image_replaceable(path)) as temporary_path:
        image.save(temporary_path, "PNG", pnginfo=metadata)


def check_image_replaceable(path: StrPath) -> bool:
    """Return True if `path` is an image that `save_image` may overwrite, or False if it is absent.

    Raises:
        FileExistsError: If `path` exists and is not an unmodified output of `save_image`.
    """
    if not Path(path).exists():
        return False
    with suppress(*_PILLOW_ERRORS), PngImagePlugin.PngImageFile(path) as image:
        if _CHECKSUM_KEY in image.info and image.info[_CHECKSUM_KEY] == _compute_checksum(image):
            return True
    raise FileExistsError(f"{path} exists, and was not written by platformer-env; use a new path")


def rasterize_figure(figure: Any) -> NDArray[np.uint8]:
    """Render a matplotlib `figure` to an RGB array with shape (height, width, 3)."""
    figure.savefig(file := io.BytesIO(), format="png", dpi=110)
    return np.asarray(Image.open(file).convert("RGB"))


def _compute_checksum(image: Image.Image) -> str:
    return str(zlib.crc32(image.tobytes()))
