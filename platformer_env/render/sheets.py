"""Custom art from a tile sheet and a sprite sheet; docs/rendering.md gives their layouts."""

from pathlib import Path

import numpy as np
from PIL import Image

from platformer_env.helpers.files import StrPath, stage_atomic_write
from platformer_env.helpers.png_files import read_png
from platformer_env.render import builtin_images
from platformer_env.render.builtin_images import ART_SIZE, SPRITE_NAMES
from platformer_env.render.layout import POSE_COUNT, TILE_INDEX_COUNT
from platformer_env.render.palette import THEME_PALETTES, Pixels, resize_image

TILE_COLUMN_COUNT = 16
SPRITE_COLUMN_COUNT = 8
MAX_SHEET_SIZE = 4096


class Sheets:
    """Custom art, loaded from PNG files. A fully transparent cell keeps its built-in image.

    Args:
        tiles: The path of a tile sheet, with 16 columns and up to 16 rows of square cells.
        sprites: The path of a sprite sheet, with 8 columns of square cells.

    Raises:
        OSError: If a file cannot be opened.
        ValueError: If a file is not a supported PNG, exceeds 4,096 pixels in width or height, or
            does not have the required grid of cells.
    """

    def __init__(self, tiles: StrPath | None = None, sprites: StrPath | None = None) -> None:
        self.paths = {"tiles": tiles, "sprites": sprites}
        self._cell_images = {} if tiles is None else _read_tile_sheet(tiles)
        self._sprite_frames = {} if sprites is None else _read_sprite_sheet(sprites)

    def get_cell_images(self, theme: str, is_low_resolution: bool) -> dict[int, Pixels]:
        """Return the RGBA image per tile index, with the built-in art of `theme` as fallback."""
        default_images = builtin_images.get_cell_images(theme, is_low_resolution)
        return builtin_images.add_wall_torch(default_images | self._cell_images)

    def get_sprite_frames(self, sprite_name: str, is_low_resolution: bool) -> list[Pixels]:
        """Return the RGBA frames of `sprite_name`, with the built-in art as fallback."""
        custom_frames = self._sprite_frames.get(sprite_name)
        return custom_frames or builtin_images.get_sprite_frames(sprite_name, is_low_resolution)

    @staticmethod
    def export(output_directory: StrPath, theme: str = "sky") -> tuple[Path, Path]:
        """Write the built-in art as a tile sheet and a sprite sheet with 16-pixel cells.

        Args:
            output_directory: The directory to write to. It is created if missing.
            theme: The palette of the tile sheet: "sky", "cave", "hills" or "floor".

        Returns:
            The paths of `tiles.png` and `sprites.png`.

        Raises:
            FileExistsError: If either file exists. Nothing is written.
            ValueError: If `theme` is unknown.
        """
        if theme not in THEME_PALETTES:
            raise ValueError(f"unknown theme {theme!r}; choose from {', '.join(THEME_PALETTES)}")
        paths = Path(output_directory, "tiles.png"), Path(output_directory, "sprites.png")
        for path in filter(Path.exists, paths):
            raise FileExistsError(
                f"{path} exists and may contain custom art; choose another output_directory"
            )
        sheets = _build_tile_sheet(theme), _build_sprite_sheet()
        for path, sheet in zip(paths, sheets, strict=True):
            with stage_atomic_write(path, replace=False) as temporary_path:
                sheet.save(temporary_path)
        return paths


def _read_sheet(path: StrPath, column_count: int) -> tuple[Pixels, int]:
    """Return the RGBA pixels of the sheet at `path`, and its cell size in pixels."""
    try:
        pixels = read_png(Path(path).read_bytes(), _validate_size)
    except ValueError as error:
        raise ValueError(f"{path} cannot be read as a PNG sheet: {error}") from None
    height, width = pixels.shape[:2]
    if width % column_count or height % (width // column_count):
        raise ValueError(
            f"{path} is {width}×{height} pixels; "
            f"this sheet must consist of complete rows of {column_count} square cells"
        )
    return pixels, width // column_count


def _validate_size(width: int, height: int) -> None:
    if max(width, height) > MAX_SHEET_SIZE:
        raise ValueError(f"its size, {width}×{height}, is over {MAX_SHEET_SIZE} pixels per side")


def _extract_nonempty_cells(strip: Pixels, column_count: int) -> dict[int, Pixels]:
    cells = np.split(strip, column_count, axis=1)
    return {column: cell for column, cell in enumerate(cells) if cell[..., 3].any()}


def _read_tile_sheet(path: StrPath) -> dict[int, Pixels]:
    sheet, cell_size = _read_sheet(path, TILE_COLUMN_COUNT)
    row_count = len(sheet) // cell_size
    if len(sheet) > sheet.shape[1]:
        raise ValueError(f"{path} has {row_count} rows; a tile sheet has at most 16")
    images = {
        row * TILE_COLUMN_COUNT + column: cell
        for row, strip in enumerate(np.split(sheet, row_count))
        for column, cell in _extract_nonempty_cells(strip, TILE_COLUMN_COUNT).items()
    }
    frames_by_index = {tile_index: [image] for tile_index, image in images.items()}
    return builtin_images.add_derived_images(images, frames_by_index)


def _get_sprite_rows(sprite_name: str) -> range:
    """Return the sheet rows of `sprite_name`. Only the first sprite, the tall player, has two."""
    index = SPRITE_NAMES.index(sprite_name)
    return range(index + 1, index + 2) if index else range(2)


def _read_sprite_sheet(path: StrPath) -> dict[str, list[Pixels]]:
    sheet, cell_size = _read_sheet(path, SPRITE_COLUMN_COUNT)
    frames_by_name = {}
    for sprite_name in SPRITE_NAMES:
        rows = _get_sprite_rows(sprite_name)
        strip = sheet[rows.start * cell_size : rows.stop * cell_size]
        frames_by_name[sprite_name] = [
            *_extract_nonempty_cells(strip, SPRITE_COLUMN_COUNT).values()
        ]
    return frames_by_name


def _build_tile_sheet(theme: str) -> Image.Image:
    row_count = TILE_INDEX_COUNT // TILE_COLUMN_COUNT
    sheet = Image.new("RGBA", (TILE_COLUMN_COUNT * ART_SIZE, row_count * ART_SIZE))
    for tile_index, image in builtin_images.get_cell_images(theme, False).items():
        row, column = divmod(tile_index, TILE_COLUMN_COUNT)
        _paste_cell(sheet, image, column, range(row, row + 1))
    return sheet


def _build_sprite_sheet() -> Image.Image:
    row_count = _get_sprite_rows(SPRITE_NAMES[-1]).stop
    sheet = Image.new("RGBA", (SPRITE_COLUMN_COUNT * ART_SIZE, row_count * ART_SIZE))
    for sprite_name in SPRITE_NAMES:
        frames = builtin_images.get_sprite_frames(sprite_name, False)[:POSE_COUNT]
        for column, frame in enumerate(frames):
            _paste_cell(sheet, frame, column, _get_sprite_rows(sprite_name))
    return sheet


def _paste_cell(sheet: Image.Image, image: Pixels, column: int, rows: range) -> None:
    cell = Image.fromarray(resize_image(image, ART_SIZE, len(rows) * ART_SIZE))
    sheet.paste(cell, (column * ART_SIZE, rows.start * ART_SIZE))
