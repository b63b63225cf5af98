"""Rendering of an arbitrary rectangle of a room at any tile size."""

import functools
from typing import NamedTuple

import numpy as np

from platformer_env.render.atlas import get_cached_atlas, get_palette_name
from platformer_env.render.backdrop import draw_backdrop
from platformer_env.render.cells import compute_tile_layers
from platformer_env.render.imported_art import get_artwork_renderer
from platformer_env.render.layout import RGB_CHANNEL_COUNT
from platformer_env.render.palette import Pixels, get_color
from platformer_env.render.sheets import Sheets
from platformer_env.world.artwork import Artwork
from platformer_env.world.decor import THEMES
from platformer_env.world.level import Level
from platformer_env.world.physics import Physics
from platformer_env.world.room import Grid, Mask, Room
from platformer_env.world.room_objects import Cell
from platformer_env.world.scene import FrameField, Scene, SpriteAttribute
from platformer_env.world.tiles import ENTITY_FLAGS, FLAGS_BY_TILE, TILE_UNITS

MAX_TILE_SIZE = 128
MAX_REGION_SIZE = 16384


class Region(NamedTuple):
    """A rectangle of a room, in output pixels.

    Attributes:
        left: The x of the left edge, relative to the room's left edge.
        top: The y of the top edge, relative to the room's top edge.
        width: The width in pixels.
        height: The height in pixels.
        tile_size: The side length of a cell, in pixels.
    """

    left: int
    top: int
    width: int
    height: int
    tile_size: int

    def to_screen(self, x: float, y: float) -> tuple[int, int]:
        """Convert room coordinates (`x`, `y`), in tiles, to the nearest pixel of the image."""
        return round(x * self.tile_size) - self.left, round(y * self.tile_size) - self.top

    def to_tiles(self, x: float, y: float) -> tuple[float, float]:
        """Convert image coordinates (`x`, `y`), in pixels, to room coordinates in tiles."""
        return (x + self.left) / self.tile_size, (y + self.top) / self.tile_size


def draw_region(
    scene: Scene, region: Region, sheets: Sheets | None = None, player: bool = True
) -> Pixels:
    """Render a rectangle of a scene's room.

    Args:
        scene: The state to render, for example from `still_scene`.
        region: The rectangle and its scale. It may extend outside the room.
        sheets: Custom art. None selects an imported map's own images, or else the built-in art.
        player: Whether to draw the player.

    Returns:
        A new `uint8[region.height, region.width, 3]` RGB array.

    Raises:
        ValueError: If `region.tile_size` is outside 1 to 128, or the width or height is outside
            1 to 16,384.
    """
    left, top, width, height, tile_size = map(int, region)
    if not 1 <= tile_size <= MAX_TILE_SIZE:
        raise ValueError(f"tile_size must be from 1 to {MAX_TILE_SIZE}, not {tile_size}")
    if not (1 <= width <= MAX_REGION_SIZE and 1 <= height <= MAX_REGION_SIZE):
        raise ValueError(
            f"width and height must be from 1 to {MAX_REGION_SIZE:,} pixels, not {width}×{height}"
        )
    room, physics = scene.room, scene.physics
    atlas = get_cached_atlas(physics, tile_size, 2, sheets)
    config = atlas.make_render_config(
        width, height, shows_player=int(player), follows_player=0, left=left, top=top
    )
    art = None if sheets else room.art
    tile_indices = _compute_visible_layers(room, physics, art).ravel()
    frame = np.empty((height, width, RGB_CHANNEL_COUNT), np.uint8)
    atlas.draw_frames(config, tile_indices, *_build_batch_of_one(scene), frame)
    theme = get_palette_name(room.theme, physics)
    background_mask = _compute_background_mask(frame, theme) if art else None
    draw_backdrop(frame, theme, left, room.height * tile_size - top, tile_size)
    if art and background_mask is not None:
        get_artwork_renderer(art).draw_artwork(frame, background_mask, left, top, tile_size)
    return frame


def still_scene(
    level: Level, room: int = 0, physics: Physics | None = None, start: Cell | None = None
) -> Scene:
    """Build the initial scene of a room without running the simulation.

    Args:
        level: The level that contains the room.
        room: An index into `level.rooms`.
        physics: Determines sprite sizes. Defaults to `level.physics`, or else the "runner" profile.
        start: The player's (column, row). Defaults to `level.start`.

    Returns:
        A `Scene` for `draw_region`, `View.frame` and the overlays.

    Raises:
        IndexError: If `room` is out of range.
    """
    selected_room = level.rooms[room]
    column, row = start or level.start
    sprites = _build_initial_sprites(selected_room)
    fields = np.zeros(len(FrameField), np.int32)
    _write_room_fields(fields, selected_room, len(sprites))
    fields[FrameField.X] = column * TILE_UNITS + TILE_UNITS // 2
    fields[FrameField.Y] = (row + 1) * TILE_UNITS
    fields[FrameField.FACING] = 1
    fields[FrameField.GROUNDED] = 1
    physics = physics or level.physics or Physics.profile("runner")
    return Scene(level, selected_room, physics, fields, sprites)


@functools.lru_cache(maxsize=4)
def _compute_visible_layers(room: Room, physics: Physics, art: Artwork | None) -> Grid:
    """Return the tile layers of `room`, without the tiles that `art` replaces."""
    layers = compute_tile_layers(room, physics)
    if art:
        layers[1, 1:-1, 1:-1][get_artwork_renderer(art).compute_replaced_cells(room)] = 0
    return layers


def _build_batch_of_one(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """Return the kernel's `frame_fields` and `sprites` arguments for `scene`."""
    frame_fields = np.array(scene.frame_fields, np.int32).reshape(1, len(FrameField))
    sprites = np.array(scene.sprites, np.int32).reshape(1, -1, len(SpriteAttribute))
    _write_room_fields(frame_fields[0], scene.room, sprites.shape[1])
    return frame_fields, sprites


def _write_room_fields(fields: np.ndarray, room: Room, sprite_count: int) -> None:
    fields[FrameField.TILE_INDICES_OFFSET] = 0
    fields[FrameField.WIDTH] = room.width
    fields[FrameField.HEIGHT] = room.height
    fields[FrameField.THEME] = THEMES.index(room.theme)
    fields[FrameField.SPRITE_COUNT] = sprite_count


def _compute_background_mask(frame: Pixels, theme: str) -> Mask:
    return np.logical_and.reduce(
        [frame[..., channel] == value for channel, value in enumerate(get_color("0", theme))]
    )


def _build_initial_sprites(room: Room) -> np.ndarray:
    rows, columns = np.nonzero(FLAGS_BY_TILE[room.terrain] & ENTITY_FLAGS.value)
    grid_entities = np.column_stack([room.terrain[rows, columns], columns, rows])
    enemies = np.array([(tile, *cell) for cell, tile, _ in room.enemies], int).reshape(-1, 3)
    entities = np.vstack([grid_entities, enemies])
    sprites = entities * (1, TILE_UNITS, TILE_UNITS) + (0, TILE_UNITS // 2, TILE_UNITS)
    return sprites.astype(np.int32)
