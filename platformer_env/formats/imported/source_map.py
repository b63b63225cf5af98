"""A map as its editor stores it: layers of tiles and objects, which have no roles yet."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from platformer_env.formats.imported.geometry import Cells, Form, Points, get_covered_ranges
from platformer_env.formats.imported.labels import Label, Properties, normalize_key
from platformer_env.formats.imported.record import Entry
from platformer_env.formats.imported.roles import ART
from platformer_env.helpers.errors import LevelError
from platformer_env.world.artwork import ImageRegion
from platformer_env.world.limits import MAX_CELLS, check_map_size
from platformer_env.world.room_objects import Cell

MAX_PROCESSED_CELLS = 16 * MAX_CELLS  # total over the layers and shapes of a level's maps
MAX_OBJECTS = 1 << 17
HAS_SHAPES = "shaped"  # the selector of every tile that has collision shapes
OPERATION_COST = 256  # the fixed budget cost of one array operation, in cells

Box = tuple[float, float, float, float]  # left, top, right and bottom, in cells
_UNIT_BOX: Box = 0, 0, 1, 1


class Budget:
    """The cell and object limits of one import, since a small file can define many large layers."""

    def __init__(self) -> None:
        self.remaining_cells = MAX_PROCESSED_CELLS
        self.remaining_objects = MAX_OBJECTS

    @property
    def is_exhausted(self) -> bool:
        return min(self.remaining_cells, self.remaining_objects) < 0

    def consume(self, cell_count: int, object_count: int = 0) -> None:
        self.remaining_cells -= cell_count
        self.remaining_objects -= object_count
        if self.remaining_cells < 0:
            raise LevelError(
                f"the layers and shapes exceed the limit of {MAX_PROCESSED_CELLS:,} cells"
            )
        if self.remaining_objects < 0:
            raise LevelError(f"a level's maps may have {MAX_OBJECTS:,} objects")


class Definition(NamedTuple):
    """The position-independent attributes of a tile or an object in the source file."""

    labels: Sequence[Label] = ()  # in order of precedence
    selectors: Sequence[str] = ()  # identifiers that only options and mappings match
    properties: Properties = MappingProxyType({})
    image_region: ImageRegion | None = None
    box: Box = _UNIT_BOX  # a tile's bounding box, relative to its cell
    shape_count: int = 0  # the number of a tile's collision shapes
    profile: str = ""  # the union of those shapes: a slope's role, "partial", or "" (full cell)
    asset_names: Sequence[str] = ()  # a tile's image and tileset names, used only for warnings


@dataclass(eq=False)
class Layer:
    names: tuple[str, ...] = ()  # the layer's own names, then those of its parent groups
    is_visible: bool = True
    is_parallax: bool = False
    is_logical: bool = False  # its values encode gameplay, as an IntGrid's do
    is_generated: bool = False  # whether auto-layer rules generate its tiles
    origin: Points = field(default_factory=lambda: np.zeros(2))  # in map cells
    scale: float = 1  # map cells per unit of its tiles' coordinates
    cell_size: float = 1  # the size of one cell of its grid, in map cells
    tiles: list["TileGroup"] = field(default_factory=list)
    objects: list["MapObject"] = field(default_factory=list)


@dataclass(eq=False, kw_only=True)
class Element(Entry):
    """An entry that can own properties, tags and collision shapes."""

    definition: Definition
    layer: Layer
    source: str = ""  # the origin of its role: a `Label.source`, "layer", "mapping" or "option"
    term: str = ""  # the default term that matched, if any
    is_certain: bool = True
    read_keys: set[str] = field(default_factory=set)

    @cached_property
    def properties(self) -> dict[str, Any]:
        """The properties by normalized key."""
        return {normalize_key(name): value for name, value in self.definition.properties.items()}

    @property
    def label_texts(self) -> list[str]:
        return [label.text for label in self.definition.labels]

    @property
    def is_overridden(self) -> bool:
        return self.source in ("option", "mapping")

    def read_property(self, key: str) -> Any:
        """Return the value of property `key`, or None if absent, and add `key` to `read_keys`."""
        self.read_keys.add(key)
        return self.properties.get(key)


@dataclass(eq=False, kw_only=True)
class TileGroup(Element):
    """All occurrences of one tile in one layer."""

    coordinates: NDArray[np.integer]  # shape (count, 2): x and y in the layer's units
    draw_order: NDArray[np.intp] | None = None  # set if the layer's tiles can overlap

    def get_boxes(self) -> Points:
        positions = self.coordinates * self.layer.scale + self.layer.origin
        return np.tile(positions, 2) + self.definition.box

    def get_cells(self, size: Cell, budget: Budget, fills_box: bool = True) -> tuple[Cells, int]:
        """Return the cells covered within a map of `size`, and the count of tiles outside it.

        Without `fills_box`, a tile covers only its bottom left cell.
        """
        if self.definition.box == _UNIT_BOX and self.layer.scale == 1:
            shift = np.floor(self.layer.origin + 0.5).clip(-(2**30), 2**30).astype(np.int32)
            cells = self.coordinates + shift
            is_inside = ((cells >= 0) & (cells < size)).all(axis=1)
            return cells[is_inside], len(cells) - int(is_inside.sum())
        first, end = get_covered_ranges(self.get_boxes())
        if not fills_box:
            first[:, 1] = end[:, 1] - 1
            end[:, 0] = first[:, 0] + 1
        first, end = (bound.clip(0, size).astype(np.int16) for bound in (first, end))
        width, height = (end - first).max(axis=0).tolist()
        budget.consume(len(first) * width * height)
        cells = first[:, None] + np.indices((width, height), np.int16).reshape(2, -1).T
        return cells[(cells < end[:, None]).all(axis=2)], int((first == end).any(axis=1).sum())


@dataclass(eq=False, kw_only=True)
class MapObject(Element):
    points: Points  # in map cells
    form: Form = "box"
    handles: tuple[str, ...] = ()  # its name and its id, by which other objects refer to it
    is_sprite: bool = False  # a sprite's outline is never read as a path


class SourceMap:
    def __init__(self, name: str, size: Cell | None, cell_pixels: float, budget: Budget) -> None:
        """Create an empty map. With `size` None it is infinite."""
        if size is not None:
            check_map_size(*size)
        self.name = name
        self.size = size
        self.cell_pixels = cell_pixels
        self.budget = budget
        self.layers: list[Layer] = []  # from back to front
        self.containers: list[Element] = []  # the map, its layers and its tilesets

    @property
    def tiles(self) -> list[TileGroup]:
        return [group for layer in self.layers for group in layer.tiles]

    @property
    def objects(self) -> list[MapObject]:
        return [map_object for layer in self.layers for map_object in layer.objects]

    @property
    def elements(self) -> list[Element]:
        return [*self.tiles, *self.objects]

    def add_container(self, definition: Definition, layer: Layer | None = None) -> None:
        """Add the properties of `layer` or, without one, of the map or a tileset."""
        fields = self._get_common_fields(layer or Layer(), definition)
        self.containers.append(Element(kind="layer" if layer else "map", count=0, **fields))

    def add_grid(
        self, layer: Layer, ids: NDArray[np.uint32], define: Callable[[int], Definition]
    ) -> None:
        """Add the dense tile grid `ids` (0 is empty) to `layer`. `define` gives each definition."""
        indices = np.flatnonzero(ids)
        for tile_id, members in group_indices(ids.ravel()[indices]):
            rows, columns = np.divmod(indices[members], ids.shape[1])
            coordinates = np.stack([columns, rows], axis=1, dtype=np.int16, casting="unsafe")
            self.add_tiles(layer, define(tile_id), coordinates)

    def add_tiles(
        self, layer: Layer, definition: Definition, coordinates: NDArray[np.integer], **fields: Any
    ) -> None:
        self.budget.consume(OPERATION_COST)
        fields |= self._get_common_fields(layer, definition)
        group = TileGroup(kind="cell", count=len(coordinates), coordinates=coordinates, **fields)
        layer.tiles.append(group)

    def add_object(self, layer: Layer, definition: Definition, **fields: Any) -> MapObject:
        self.budget.consume(0, object_count=1)
        fields |= self._get_common_fields(layer, definition)
        layer.objects.append(MapObject(kind="object", **fields))
        return layer.objects[-1]

    def add_annotation(self, layer: Layer, rule: str) -> None:
        """Add an object that the format defines as purely visual, such as a text."""
        self.add_object(layer, Definition(), points=np.zeros((1, 2)), outcome=ART, rule=rule)

    def _get_common_fields(self, layer: Layer, definition: Definition) -> dict[str, Any]:
        layer_name = layer.names[0] if layer.names else ""
        label_names = [label.text for label in definition.labels if not label.text.isdecimal()]
        identifiers = definition.selectors[:1]
        fallbacks = [*identifiers, layer_name] if layer.is_logical else [layer_name, *identifiers]
        name = next(filter(None, [*label_names, *fallbacks]), "unnamed")
        location = {"map_name": self.name, "layer_name": layer_name, "layer": layer}
        return location | {"name": name, "definition": definition}


def group_indices(values: ArrayLike) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """Yield each distinct value with the ascending indices at which it occurs."""
    order = np.argsort(values, kind="stable")
    ordered = np.asarray(values)[order]
    boundaries = [0, *(np.flatnonzero(ordered[1:] != ordered[:-1]) + 1).tolist(), len(order)]
    for start, end in pairwise(boundaries):
        if start < end:
            yield int(ordered[start]), order[start:end]
