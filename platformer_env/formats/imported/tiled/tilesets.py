"""Tile definitions in Tiled tilesets: classes, collision shapes, sizes and images."""

import bisect
import functools
import re
from contextlib import suppress
from pathlib import PureWindowsPath
from typing import Any

import numpy as np

from platformer_env.formats.imported.fields import (
    Node,
    get_field,
    get_integer,
    get_nodes,
    get_number,
)
from platformer_env.formats.imported.geometry import Points, make_rectangle
from platformer_env.formats.imported.labels import (
    Label,
    get_all_selectors,
    get_property_labels,
    make_labels,
)
from platformer_env.formats.imported.slopes import classify_profile
from platformer_env.formats.imported.source_map import HAS_SHAPES, Box, Definition
from platformer_env.formats.imported.tiled.cells import FLIP_SHIFT, GID_MASK
from platformer_env.formats.imported.tiled.documents import parse_template
from platformer_env.formats.imported.tiled.outlines import read_outline
from platformer_env.formats.imported.tiled.properties import PropertyReader, get_class_name
from platformer_env.formats.source import Source, prefix_errors
from platformer_env.helpers.errors import LevelError
from platformer_env.world.artwork import FLIP_DIAGONAL, FLIP_HORIZONTAL, FLIP_VERTICAL, ImageRegion


class Tileset:
    def __init__(self, root: Node, source: Source, reader: PropertyReader) -> None:
        self._root = root
        self._source = source
        self._reader = reader
        self._tiles = {get_integer(tile, "id"): tile for tile in _get_tile_nodes(root)}
        offset = get_field(root, "tileoffset", dict, {})
        self._offset = np.array([get_number(offset, "x", 0), get_number(offset, "y", 0)])
        self._load_template = functools.cache(self._read_template)
        self.properties = reader.read_properties(root)

    def get_size(self, tile_id: int) -> Points:
        """Return a tile's size in pixels, or zeros if the tileset does not state it."""
        tile = self._tiles.get(tile_id, {})
        image = tile if "image" in tile else {}
        return np.array(
            [
                get_number(image, side, 0)
                or get_number(image, f"image{side}", 0)
                or get_number(self._root, f"tile{side}", 0)
                for side in ("width", "height")
            ]
        )

    def get_image_name(self, tile_id: int) -> str:
        return PureWindowsPath(get_field(self._tiles.get(tile_id, {}), "image", str, "")).stem

    def get_class_name(self, tile_id: int) -> str:
        return get_class_name(self._tiles.get(tile_id, {}))

    def get_object_box(self, tile_id: int, width: float, height: float) -> Points:
        """Return the corners of a tile object, relative to its origin."""
        alignment = get_field(self._root, "objectalignment", str, "unspecified")
        alignment = alignment.replace("unspecified", "bottomleft")
        pivot_x = 0 if "left" in alignment else 1 if "right" in alignment else 0.5
        pivot_y = 0 if "top" in alignment else 1 if "bottom" in alignment else 0.5
        size = self.get_size(tile_id)
        corners = make_rectangle((0, 0), (width or size[0], height or size[1]), (pivot_x, pivot_y))
        return corners + self._offset

    def define_tile(self, tile_id: int, gid: int, cell_pixels: Points) -> Definition:
        tile = self._tiles.get(tile_id, {})
        flips = gid >> FLIP_SHIFT
        merged = [self._merge_template(node) for node in (*_get_shape_nodes(tile), tile)]
        shapes = [shape for shape, _ in merged[:-1]]
        properties = {name: value for _, values in merged for name, value in values.items()}
        labels = [*make_labels("class", get_class_name(tile)), *get_property_labels(properties)]
        labels += dict.fromkeys(label for shape in shapes for label in _get_shape_labels(shape))
        selectors = [f"{get_field(self._root, 'name', str, '')}:{tile_id}", str(gid & GID_MASK)]
        selectors += filter(None, [self.get_image_name(tile_id), HAS_SHAPES if shapes else ""])
        selectors += get_all_selectors(properties)
        size = np.where(self.get_size(tile_id) > 0, self.get_size(tile_id), cell_pixels)
        outlines = [
            (_flip_points(points / size, flips), form) for points, form in map(read_outline, shapes)
        ]
        profile = classify_profile(outlines) if shapes else ""
        image_region = self._get_image_region(tile_id, flips)
        box = self._get_box(size, flips, cell_pixels)
        tileset_names = (get_field(self._root, key, str, "") for key in ("class", "name"))
        asset_names = self.get_image_name(tile_id), *tileset_names
        return Definition(
            labels, selectors, properties, image_region, box, len(shapes), profile, asset_names
        )

    def _merge_template(self, node: Node) -> tuple[Node, dict[str, Any]]:
        """Return the tile or shape `node` merged with its template, and the merged properties."""
        reference = get_field(node, "template", str, "")
        template = self._load_template(reference) if reference else {}
        defaults = self._reader.get_defaults(get_class_name(template | node))
        template_properties, properties = map(self._reader.read_properties, (template, node))
        return template | node, defaults | template_properties | properties

    def _read_template(self, reference: str) -> Node:
        with prefix_errors(f"template {reference}"):
            return parse_template(self._source.open_reference(reference))[0]

    def _get_box(self, size: Points, flips: int, cell_pixels: Points) -> Box:
        """Return a tile's bounding box, aligned to the bottom left of its cell after rotation."""
        if self._root.get("tilerendersize") == "grid":
            size = cell_pixels
        width, height = (size[::-1] if flips & FLIP_DIAGONAL else size) / cell_pixels
        dx, dy = self._offset / cell_pixels
        return dx, 1 + dy - height, dx + width, 1 + dy

    def _get_image_region(self, tile_id: int, flips: int) -> ImageRegion | None:
        root, tile = self._root, self._tiles.get(tile_id, {})
        with suppress(LevelError):  # an invalid image definition only omits the art
            width, height = map(int, self.get_size(tile_id))
            if "image" in tile:
                region = get_integer(tile, "x", 0), get_integer(tile, "y", 0), width, height
                return ImageRegion(
                    self._source.resolve_reference(get_field(tile, "image", str)), region, flips
                )
            margin, spacing = get_integer(root, "margin", 0), get_integer(root, "spacing", 0, 0)
            usable_width = get_integer(root, "imagewidth", 0) - 2 * margin + spacing
            default_columns = max(usable_width // max(width + spacing, 1), 1)
            row, column = divmod(tile_id, get_integer(root, "columns", 0) or default_columns)
            left, top = margin + column * (width + spacing), margin + row * (height + spacing)
            color_key = re.fullmatch("#?([0-9a-fA-F]{6})", str(root.get("transparentcolor")))
            path = self._source.resolve_reference(get_field(root, "image", str))
            return ImageRegion(
                path, (left, top, width, height), flips, color_key[1] if color_key else ""
            )
        return None


class TilesetIndex:
    """The tilesets of one map or template, which share one sequence of global ids."""

    def __init__(self, tileset_by_first_gid: dict[int, Tileset], cell_pixels: Points) -> None:
        self.tileset_by_first_gid = tileset_by_first_gid
        self._first_gids = sorted(tileset_by_first_gid)
        self._cell_pixels = cell_pixels
        self.define_tile = functools.cache(self._define_tile)

    def find_tile(self, gid: int) -> tuple[Tileset | None, int]:
        """Return the tileset of `gid`, and the tile's id within it."""
        index = bisect.bisect_right(self._first_gids, gid & GID_MASK) - 1
        if index < 0:
            return None, 0
        first_gid = self._first_gids[index]
        return self.tileset_by_first_gid[first_gid], (gid & GID_MASK) - first_gid

    def _define_tile(self, gid: int) -> Definition:
        tileset, tile_id = self.find_tile(gid)
        if tileset is None:
            return Definition(selectors=[str(gid & GID_MASK)])
        return tileset.define_tile(tile_id, gid, self._cell_pixels)


def _get_shape_labels(shape: Node) -> list[Label]:
    name = get_field(shape, "name", str, "")
    return make_labels("class", get_class_name(shape)) + make_labels("name", name)


def _flip_points(points: Points, flips: int) -> Points:
    points = points[:, ::-1] if flips & FLIP_DIAGONAL else points
    return np.where([flips & FLIP_HORIZONTAL, flips & FLIP_VERTICAL], 1 - points, points)


def _get_shape_nodes(tile: Node) -> list[Node]:
    groups = (
        [get_field(tile, "objectgroup", dict)]
        if "objectgroup" in tile
        else get_nodes(tile, "layers")
    )
    return [shape for group in groups for shape in get_nodes(group, "objects")]


def _get_tile_nodes(root: Node) -> list[Node]:
    if not isinstance(root.get("tiles"), dict) and "tileproperties" not in root:
        return get_nodes(root, "tiles")
    # Before Tiled 1.2, JSON stored tiles and their properties in two objects, by id.
    tiles, properties = (get_field(root, key, dict, {}) for key in ("tiles", "tileproperties"))
    return [
        get_field(tiles, tile_id, dict, {}) | {"id": tile_id, "properties": properties.get(tile_id)}
        for tile_id in tiles | properties
    ]
