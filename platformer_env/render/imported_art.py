"""Rendering of the images that an imported map references. Unreadable image files are skipped."""

import functools
import itertools
import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from platformer_env.render.palette import Pixels
from platformer_env.world import artwork
from platformer_env.world.artwork import Artwork, ImageRegion
from platformer_env.world.room import Mask, Room
from platformer_env.world.tiles import ENTITY_FLAGS, SOLID_FLAGS, TileFlag, compute_flag_mask

MAX_IMAGE_PIXELS = 1 << 26  # summed over the image files of a room
_MAX_COVERED_CELLS = 1 << 22
_MIN_GROUND_FRACTION = 0.9
_MIN_OPACITY = 0.05
_MIN_OCCLUDING_OPACITY = 0.95
_GROUND_FLAGS = SOLID_FLAGS | TileFlag.FLOOR | TileFlag.CLIMBABLE
_IMAGE_FORMATS = "PNG", "JPEG", "GIF", "BMP"
_PATCH_SIZE = 256  # the side length of a cached square patch, in pixels
_TRANSPOSE_BY_FLIP_FLAG = {
    artwork.FLIP_DIAGONAL: Image.Transpose.TRANSPOSE,
    artwork.FLIP_HORIZONTAL: Image.Transpose.FLIP_LEFT_RIGHT,
    artwork.FLIP_VERTICAL: Image.Transpose.FLIP_TOP_BOTTOM,
}


class ArtworkRenderer:
    """A renderer for one room's `Artwork`, with caches of decoded files and rendered patches."""

    def __init__(self, art: Artwork) -> None:
        self._art = art
        self._remaining_pixel_count = MAX_IMAGE_PIXELS
        self._images_by_path: dict[Path, Image.Image | None] = {}
        is_readable = np.array([self._load_image(region.path) is not None for region in art.images])
        self._visible_placements = np.flatnonzero(is_readable[art.image_indices])
        self._get_patch = functools.lru_cache(128)(self._render_patch)

    def compute_replaced_cells(self, room: Room) -> Mask:
        """Return the mask of cells in which the map's images replace the built-in tile images.

        An image represents a tile if the importer derived the tile from it, and represents ground
        if it is placed almost only on ground. It must be visible, and not behind an opaque image.
        """
        art = self._art
        placements, cells = _get_covered_cells(
            art.destination_boxes[self._visible_placements], room
        )
        placements = self._visible_placements[placements]
        image_indices = art.image_indices[placements]

        def has_flags(flags: TileFlag) -> Mask:
            return compute_flag_mask(room.terrain, flags).ravel()[cells]

        is_on_ground = has_flags(_GROUND_FLAGS) & ~art.is_background[placements]
        ground_counts = np.bincount(image_indices, is_on_ground)[image_indices]
        ground_fraction = ground_counts / np.bincount(image_indices)[image_indices]
        is_inert = ~has_flags(TileFlag.SPRING | TileFlag.TURRET)
        shows_ground = is_on_ground & is_inert & (ground_fraction >= _MIN_GROUND_FRACTION)
        # A large image is classified at one cell, so it may cover hazards that it does not show.
        is_hazard = has_flags(TileFlag.HAZARD)
        is_mixed = np.isin(placements, placements[is_hazard])
        is_mixed &= np.isin(placements, placements[~is_hazard])
        shows_tile = art.is_tile[placements] & ~(is_mixed & is_hazard)
        opacity = self._measure_opacity(image_indices)
        shows_terrain = (shows_tile | shows_ground) & (opacity >= _MIN_OPACITY)
        is_occluder = ~shows_terrain & (opacity >= _MIN_OCCLUDING_OPACITY)
        top_terrain, top_occluder = np.full((2, room.terrain.size), -1)
        np.maximum.at(top_terrain, cells[shows_terrain], placements[shows_terrain])
        np.maximum.at(top_occluder, cells[is_occluder], placements[is_occluder])
        is_replaced = (top_terrain > top_occluder).reshape(room.terrain.shape)
        return is_replaced & ~compute_flag_mask(room.terrain, ENTITY_FLAGS)

    def _measure_opacity(self, image_indices: NDArray[np.intp]) -> NDArray[np.float64]:
        opacity = np.zeros(len(self._art.images))
        for index in np.unique(image_indices).tolist():
            pixels = np.asarray(self._extract_region(self._art.images[index]))
            opacity[index] = pixels[..., 3].mean() / 255
        return opacity[image_indices]

    def draw_artwork(
        self, frame: Pixels, background_mask: Mask, left: int, top: int, cell_size: int
    ) -> None:
        """Draw the artwork on `frame` where `background_mask` is true.

        (`left`, `top`) is the frame's origin in the room, in pixels at `cell_size` pixels per cell.
        """
        composite = Image.fromarray(frame)
        height, width = background_mask.shape
        x_range = range(left - left % _PATCH_SIZE, left + width, _PATCH_SIZE)
        y_range = range(top - top % _PATCH_SIZE, top + height, _PATCH_SIZE)
        for x, y in itertools.product(x_range, y_range):
            patch = self._get_patch(x, y, cell_size)
            composite.paste(patch, (x - left, y - top), patch)
        output = Image.fromarray(frame)
        output.paste(composite, mask=Image.fromarray(background_mask))
        frame[:] = np.asarray(output)

    def _render_patch(self, x: int, y: int, cell_size: int) -> Image.Image:
        art = self._art
        patch = Image.new("RGBA", (_PATCH_SIZE, _PATCH_SIZE))
        boxes = np.floor(art.destination_boxes[self._visible_placements] * cell_size + 0.5)
        boxes = boxes - (x, y, x, y)
        clipped_boxes = boxes.clip(0, _PATCH_SIZE).astype(int)
        for index in np.flatnonzero((clipped_boxes[:, 2:] > clipped_boxes[:, :2]).all(axis=1)):
            image_index = art.image_indices[self._visible_placements[index]]
            image = self._extract_region(art.images[image_index])
            origin = boxes[index, :2]
            size = boxes[index, 2:] - origin
            source_box = (clipped_boxes[index].reshape(2, 2) - origin) * image.size / size
            method = Image.Resampling.BOX if size[0] < image.width else Image.Resampling.NEAREST
            left, top, right, bottom = clipped_boxes[index].tolist()
            image = image.resize((right - left, bottom - top), method, tuple(source_box.ravel()))
            patch.alpha_composite(image, (left, top))
        return patch

    def _extract_region(self, region: ImageRegion) -> Image.Image:
        """Return the image of `region` with its crop, color key and flips applied."""
        image = self._images_by_path[region.path]
        assert image
        if region.source_rect:
            left, top = np.clip(region.source_rect[:2], 0, np.subtract(image.size, 1)).tolist()
            width, height = np.clip(region.source_rect[2:], 1, image.size).tolist()
            image = image.crop((left, top, left + width, top + height))
        if region.transparent_color:
            pixels = np.array(image)
            color_key = ImageColor.getrgb(f"#{region.transparent_color}")
            pixels[(pixels[..., :3] == color_key).all(axis=2)] = 0
            image = Image.fromarray(pixels)
        for flip_flag, method in _TRANSPOSE_BY_FLIP_FLAG.items():
            if region.flip_flags & flip_flag:
                image = image.transpose(method)
        return image

    def _load_image(self, path: Path) -> Image.Image | None:
        if path not in self._images_by_path:
            try:
                self._images_by_path[path] = self._decode_image(path)
            except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError):
                self._images_by_path[path] = None
        return self._images_by_path[path]

    def _decode_image(self, path: Path) -> Image.Image | None:
        if not path.is_file():  # reading a pipe or a device could block indefinitely
            return None
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(path, formats=_IMAGE_FORMATS) as image,
        ):
            if image.width * image.height > self._remaining_pixel_count:
                return None
            self._remaining_pixel_count -= image.width * image.height
            return image.convert("RGBA")


def _get_covered_cells(boxes: NDArray[np.float64], room: Room) -> tuple[NDArray, NDArray]:
    """Return a box index and a flat cell index for each cell whose center is in one of `boxes`."""
    bounds = (boxes + 0.5).clip(0, (room.width, room.height) * 2).astype(np.int64)
    widths, heights = (bounds[:, 2:] - bounds[:, :2]).clip(0).T
    areas = widths * heights
    if areas.sum() > _MAX_COVERED_CELLS:
        areas[:] = 0  # no cell is replaced, so all built-in tile images are drawn
    box_indices = np.repeat(np.arange(len(boxes)), areas)
    offsets = np.arange(len(box_indices)) - (areas.cumsum() - areas)[box_indices]
    row_offsets, column_offsets = np.divmod(offsets, widths[box_indices])
    rows = bounds[box_indices, 1] + row_offsets
    columns = bounds[box_indices, 0] + column_offsets
    return box_indices, rows * room.width + columns


get_artwork_renderer = functools.lru_cache(2)(ArtworkRenderer)
