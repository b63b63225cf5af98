"""The options, shapes and tile encodings of the observation types."""

from typing import NamedTuple

from platformer_env.compiler.memory import Buffer
from platformer_env.level_data.cells import build_band_view
from platformer_env.level_data.packer import TileEncoding
from platformer_env.level_data.spatial_grid import ViewExtent
from platformer_env.simulation.buffers import (
    FLOAT_OBSERVATIONS,
    TILE_OBSERVATIONS,
    get_dynamic_buffer,
)
from platformer_env.world.scene import PIXELS_VIEW_CELLS
from platformer_env.world.tiles import KEY_COLOR_COUNT, KINDS, Tile

BODY_VALUE_COUNT = 8
WAYPOINT_VALUE_COUNT = 2
ENEMY_VALUE_COUNT = 2 * 3  # three values for the nearest enemy on each side

FEATURES_SIZE = 160
FEATURES_LIMIT = 2.0  # the maximum absolute value
FEATURES_MAP_SCALE = 1 / 4  # the value of one unit in a nibble of a cell's code
# Cells are observed at a quarter of their `vector_value`. At full scale they dominate the few body
# values, and an agent overfits to the level instead of learning to follow the waypoint.
VECTOR_CELL_SCALE = 1 / 256

LOCAL_VIEW_EXTENT = ViewExtent(left=5, right=5, above=4, below=3)
_PIXELS_VIEW_RADIUS = PIXELS_VIEW_CELLS // 2 + 2  # a sprite outside the view can overlap it

# The high nibble is the tile's signed support, and the low nibble is its signed valence.
_FEATURES_CODES = bytes(
    round(KINDS[tile].support / FEATURES_MAP_SCALE) % 16 << 4
    | round(KINDS[tile].valence / FEATURES_MAP_SCALE) % 16
    for tile in Tile
)
_VECTOR_CODES = bytes(round(KINDS[tile].vector_value * 64) % 256 for tile in Tile)

TILE_ENCODINGS = {
    "features": TileEncoding(LOCAL_VIEW_EXTENT, _FEATURES_CODES, build_band_view),
    "vector": TileEncoding(LOCAL_VIEW_EXTENT, _VECTOR_CODES),
    "tiles": TileEncoding(ViewExtent(left=7, right=8, above=7, below=4)),
    "pixels": TileEncoding(ViewExtent(*[_PIXELS_VIEW_RADIUS] * 4)),
}


class ObservationConfig(NamedTuple):
    """The compile-time options of one observation type."""

    obs_type: str
    observe_waypoint: bool
    observe_inventory: bool = False  # whether the body vector ends with one value per key color
    observe_exit: bool = True
    randomize_visuals: bool = False
    encoding_index: int = 0  # 0 for an env's primary `TileEncoding`, then its secondary ones

    @property
    def float_buffer(self) -> Buffer:
        """The buffer for `features`, for `vector`, or for the `body` of `tiles`."""
        if self.encoding_index == 0:
            return FLOAT_OBSERVATIONS
        return get_dynamic_buffer("observation", self.encoding_index, "float32")

    @property
    def view_extent(self) -> ViewExtent:
        """The number of observed cells on each side of the body's cell."""
        return TILE_ENCODINGS[self.obs_type].view_extent

    @property
    def window_shape(self) -> tuple[int, int]:
        """The number of observed cells, as (rows, columns)."""
        extent = self.view_extent
        return extent.above + 1 + extent.below, extent.left + 1 + extent.right

    @property
    def buffer_shapes(self) -> dict[Buffer, tuple[int, ...]]:
        """The per-env shape of each observation buffer that the kernel writes."""
        if self.obs_type == "tiles":
            return {TILE_OBSERVATIONS: self.window_shape, self.float_buffer: (self.body_size,)}
        sizes = {"features": FEATURES_SIZE, "vector": self.vector_size}
        return {self.float_buffer: (sizes[self.obs_type],)} if self.obs_type in sizes else {}

    @property
    def body_size(self) -> int:
        """The length of the body vector in the `tiles` and `vector` observations."""
        waypoint_size = WAYPOINT_VALUE_COUNT if self.observe_waypoint else 0
        inventory_size = KEY_COLOR_COUNT if self.observe_inventory else 0
        return BODY_VALUE_COUNT + waypoint_size + inventory_size

    @property
    def vector_size(self) -> int:
        """The length of the `vector` observation."""
        row_count, column_count = self.window_shape
        return self.body_size + ENEMY_VALUE_COUNT + row_count * column_count
