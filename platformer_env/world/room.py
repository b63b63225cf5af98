"""One tile map of a level, with its enemies, links and tracks."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from platformer_env.helpers.errors import LevelError
from platformer_env.helpers.validation import check_known_names
from platformer_env.world.artwork import Artwork
from platformer_env.world.decor import MAX_DECOR_ID, THEMES
from platformer_env.world.limits import MAX_ENEMIES, MAX_STOPS, check_count_limit, check_map_size
from platformer_env.world.room_objects import (
    Cell,
    Enemy,
    Link,
    Track,
    is_valid_speed,
    normalize_enemy,
    normalize_link,
    normalize_track,
    supports_track,
)
from platformer_env.world.tiles import (
    ENEMY_TILES,
    EXIT_FLAGS,
    FLAGS_BY_TILE,
    KINDS,
    SOLID_FLAGS,
    START_GLYPH,
    Tile,
    TileFlag,
    compute_flag_mask,
)

_MAX_TILE = len(Tile) - 1

Grid = NDArray[np.uint8]  # indexed [row, column]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False, init=False)
class Room:
    """An immutable tile map with its enemies, links and tracks.

    `room[column, row]` is the terrain `Tile` of a cell. Arrays are indexed [row, column].

    Args:
        tiles: An integer array of `Tile` values with shape (height, width). It may include enemies.
        scenery: Background sprite ids from 0 to 50, with the shape of `tiles`. None means all 0.
        skins: Sprite ids of solid cells from 0 to 50, with the shape of `tiles`. None means all 0.
        enemies: Additional enemies. Each overrides an enemy in the same cell of `tiles`.
        links: The destinations of exits, at most one per cell.
        theme: The visual theme: "sky", "cave" or "hills".
        name: The display name.
        tracks: The paths of lifts, saws and flyers, at most one per entity.

    Attributes:
        terrain: A read-only uint8 copy of `tiles` without the enemies.
        enemies: All enemies, including those in `tiles`, sorted by cell.
        art: The images of the imported map, or None. Saving and `replace` discard them.

    Raises:
        LevelError: If an array has an invalid shape or value, `theme` is unknown, or an enemy, link
            or track is invalid.
    """

    terrain: Grid
    scenery: Grid
    skins: Grid
    enemies: tuple[Enemy, ...]
    links: tuple[Link, ...]
    theme: str
    name: str
    tracks: tuple[Track, ...]
    art: Artwork | None

    def __init__(
        self,
        tiles: ArrayLike,
        scenery: ArrayLike | None = None,
        skins: ArrayLike | None = None,
        enemies: Sequence[Enemy] = (),
        links: Sequence[Link] = (),
        theme: str = "sky",
        name: str = "",
        tracks: Sequence[Track] = (),
    ) -> None:
        terrain, grid_enemies = _extract_enemies(_validate_grid(tiles, "tiles", _MAX_TILE))
        all_enemies = list(map(normalize_enemy, enemies))
        occupied_cells = {enemy.cell for enemy in all_enemies}
        all_enemies += [enemy for enemy in grid_enemies if enemy.cell not in occupied_cells]
        zeros = np.broadcast_to(np.uint8(0), terrain.shape)
        vars(self).update(
            terrain=terrain,
            scenery=zeros if scenery is None else _validate_grid(scenery, "scenery", MAX_DECOR_ID),
            skins=zeros if skins is None else _validate_grid(skins, "skins", MAX_DECOR_ID),
            enemies=tuple(sorted(all_enemies, key=lambda enemy: enemy.cell)),
            links=tuple(sorted(map(normalize_link, links))),
            theme=theme,
            name=name,
            tracks=tuple(sorted(map(normalize_track, tracks), key=lambda track: track.cell)),
            art=None,
        )
        self._validate_contents()

    @classmethod
    def create_unchecked(
        cls, terrain: Grid, scenery: Grid, skins: Grid, *other_fields: Any
    ) -> Self:
        """Create a room from all its fields, in order, without validating or sorting them."""
        room = object.__new__(cls)
        grids = map(_copy_read_only, (terrain, scenery, skins))
        vars(room).update(zip(cls.__dataclass_fields__, (*grids, *other_fields), strict=True))
        return room

    @property
    def tiles(self) -> Grid:
        """A read-only (height, width) array of the terrain, plus the enemies in empty cells."""
        grid = self.terrain.copy()
        for (column, row), tile, _ in self.enemies:
            grid[row, column] = grid[row, column] or tile
        grid.flags.writeable = False
        return grid

    @property
    def width(self) -> int:
        """The number of columns."""
        return self.terrain.shape[1]

    @property
    def height(self) -> int:
        """The number of rows."""
        return self.terrain.shape[0]

    def __getitem__(self, cell: Cell) -> Tile:
        return Tile(self.terrain[cell[1], cell[0]])

    def __reduce__(self) -> tuple[Any, ...]:
        # Default pickling would make the copy's arrays writable.
        field_values = tuple(getattr(self, name) for name in self.__dataclass_fields__)
        return Room.create_unchecked, field_values

    def replace(self, **changes: Any) -> "Room":
        """Return a copy with the constructor arguments in `changes` replaced.

        New `tiles` also determine the enemies, and an enemy that remains in its cell keeps its
        speed. The track of a removed entity is removed.

        Raises:
            ValueError: If an argument name is unknown.
            LevelError: If the resulting room is invalid.
        """
        kwargs = {
            "tiles" if name == "terrain" else name: value for name, value in vars(self).items()
        }
        del kwargs["art"]
        check_known_names("part of a Room", changes, kwargs)
        if "tiles" in changes:
            new_tiles = _validate_grid(changes["tiles"], "tiles", _MAX_TILE)
            kwargs["enemies"] = self._find_retained_enemies(new_tiles)
        if "tracks" in changes or not self.tracks:
            return Room(**(kwargs | changes))
        kwargs["tracks"] = ()
        room = Room(**(kwargs | changes))
        starts = room.find_track_starts()
        tracks = {starts[track.cell]: track for track in self.tracks if track.cell in starts}
        return room.replace(tracks=list(tracks.values()))

    def with_art(self, art: Artwork | None) -> "Room":
        """Return a copy with the `art` field replaced."""
        field_values: dict[str, Any] = vars(self) | {"art": art}
        return Room.create_unchecked(*field_values.values())

    def to_text(self, start: Cell | None = None) -> str:
        """Return the room in the text format, with the start glyph at the cell `start` if given."""
        glyphs = np.array([ord(KINDS[tile].glyph) for tile in Tile], np.uint8)
        rows = np.pad(glyphs[self.terrain], ((0, 0), (0, 1)), constant_values=ord("\n"))
        for (column, row), tile, _ in self.enemies:
            rows[row, column] = glyphs[tile]
        if start is not None:
            rows[start[1], start[0]] = ord(START_GLYPH)
        return rows.tobytes().decode()

    def find_track_starts(self) -> dict[Cell, Cell]:
        """Return a map from each valid track start cell to the leftmost cell of its entity."""
        starts = {(x + dx, y): (x, y) for (x, y), width in self.find_lifts() for dx in range(width)}
        return starts | {cell: cell for cell, tile, _ in self.enemies if supports_track(tile)}

    def find_lifts(self) -> list[tuple[Cell, int]]:
        """Return the leftmost cell and the width of each horizontal run of equal lift tiles."""
        lift_tiles = self.terrain * compute_flag_mask(self.terrain, TileFlag.LIFT)
        lift_tiles = np.pad(lift_tiles, ((0, 0), (1, 1)))
        is_boundary = lift_tiles[:, 1:] != lift_tiles[:, :-1]
        starts = np.argwhere(is_boundary & (lift_tiles[:, 1:] > 0)).tolist()
        ends = np.nonzero(is_boundary & (lift_tiles[:, :-1] > 0))[1].tolist()
        return [((x, y), end - x) for (y, x), end in zip(starts, ends, strict=True)]

    def check_in_bounds(self, cell: Cell, label: str) -> None:
        """Raise a `LevelError` that names `label` if `cell` is outside the room."""
        if not (0 <= cell[0] < self.width and 0 <= cell[1] < self.height):
            raise LevelError(f"{label} at {cell} is outside the {self.width}×{self.height} map")

    def check_free_cell(self, cell: Cell, label: str) -> None:
        """Raise a `LevelError` that names `label` if `cell` is outside the room or solid."""
        self.check_in_bounds(cell, label)
        if FLAGS_BY_TILE[self.terrain[cell[1], cell[0]]] & SOLID_FLAGS.value:
            raise LevelError(f"{label} at {cell} is inside a solid")

    def check_track(self, track: Track, track_starts: Container[Cell]) -> None:
        """Raise `LevelError` if `track` is invalid. `track_starts` is from `find_track_starts`."""
        cell, stops, speed = track
        if cell not in track_starts:
            raise LevelError(f"the track at {cell} is not on a lift, a saw or a flyer")
        if not is_valid_speed(speed):
            raise LevelError(f"the track at {cell} needs a speed of 0 or more")
        if len(stops) > MAX_STOPS:
            raise LevelError(f"the track at {cell} has more than {MAX_STOPS} stops")
        for stop in stops:
            self.check_in_bounds(stop, "a track's stop")

    def _validate_contents(self) -> None:
        if not self.terrain.shape == self.scenery.shape == self.skins.shape:
            raise LevelError(
                f"scenery and skins must have the shape of tiles, {self.terrain.shape}"
            )
        if self.theme not in THEMES:
            raise LevelError(f"unknown theme {self.theme!r}; choose from {', '.join(THEMES)}")
        for cell, tile, speed in self.enemies:
            self.check_free_cell(cell, "an enemy")
            if tile not in ENEMY_TILES or not is_valid_speed(speed):
                raise LevelError(
                    f"the enemy at {cell} needs an enemy tile and a speed of 0 or more"
                )
        for link in self.links:
            self.check_free_cell(link.cell, "a link")
            if not KINDS[self[link.cell]].flags & EXIT_FLAGS:
                raise LevelError(f"the link at {link.cell} is not on an exit or a door")
        if len({link.cell for link in self.links}) < len(self.links):
            raise LevelError("two links start in the same cell")
        if self.tracks:
            self._check_tracks()

    def _check_tracks(self) -> None:
        starts = self.find_track_starts()
        for track in self.tracks:
            self.check_track(track, starts)
        if len({starts[track.cell] for track in self.tracks}) < len(self.tracks):
            raise LevelError("two tracks start on the same lift or in the same cell")

    def _find_retained_enemies(self, new_tiles: Grid) -> list[Enemy]:
        """Return the enemies whose cell in `new_tiles` is unchanged or has another enemy tile."""
        enemies = []
        old_tiles = self.tiles
        for enemy in self.enemies:
            column, row = enemy.cell
            if row < new_tiles.shape[0] and column < new_tiles.shape[1]:
                tile = new_tiles[row, column]
                if tile == old_tiles[row, column]:
                    enemies.append(enemy)
                elif tile in ENEMY_TILES:
                    enemies.append(enemy._replace(tile=Tile(tile)))
        return enemies


def _validate_grid(values: ArrayLike, layer_name: str, maximum: int) -> Grid:
    """Return a read-only uint8 copy of `values`, a 2-D integer array from 0 to `maximum`."""
    array = np.asarray(values)
    if array.ndim != 2 or array.dtype.kind not in "biu":
        raise LevelError(
            f"{layer_name} must be a 2-D array of integers, not {array.dtype}{array.shape}"
        )
    check_map_size(array.shape[1], array.shape[0])
    if array.min() < 0 or array.max() > maximum:
        row, column = np.argwhere((array < 0) | (array > maximum))[0]
        raise LevelError(
            f"{layer_name} has {array[row, column]} at column {column}, row {row}; "
            f"values must be from 0 to {maximum}"
        )
    return _copy_read_only(array.astype(np.uint8))


def _copy_read_only(grid: Grid) -> Grid:
    return np.ndarray(grid.shape, np.uint8, grid.tobytes())


def _extract_enemies(grid: Grid) -> tuple[Grid, list[Enemy]]:
    """Split `grid` into its terrain and its enemies."""
    if grid.max() < ENEMY_TILES[0]:
        return grid, []
    is_enemy = (FLAGS_BY_TILE.take(grid) & TileFlag.ENEMY.value) != 0
    check_count_limit("enemies", np.count_nonzero(is_enemy), MAX_ENEMIES)
    enemies = [Enemy((x, y), Tile(grid[y, x])) for y, x in np.argwhere(is_enemy).tolist()]
    return _validate_grid(grid * ~is_enemy, "tiles", _MAX_TILE), enemies
