"""The immutable level: rooms of tiles, connected by links."""

import dataclasses
import hashlib
import struct
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from platformer_env.helpers.errors import LevelError
from platformer_env.helpers.validation import check_known_names, is_integer, to_builtin
from platformer_env.world.decor import CAMERA_MODES
from platformer_env.world.limits import MAX_CELLS, MAX_ENEMIES, MAX_STOPS, check_count_limit
from platformer_env.world.physics import Physics
from platformer_env.world.room import Room
from platformer_env.world.room_objects import Cell, validate_cell
from platformer_env.world.tiles import BLOCK_FLAGS, FLAGS_BY_TILE, Tile, TileFlag

MAX_ROOMS = 256
MAX_COINS = 65536
MAX_LINKS = 16384
_VISUAL_SEED_DIGITS = 7  # hexadecimal digits
MAX_VISUAL_SEED = 16**_VISUAL_SEED_DIGITS - 1
_CELL_COUNT_LIMITS = {
    "coins": (TileFlag.COIN, MAX_COINS),
    "keys": (TileFlag.KEY, 256),
    "locks, breakable blocks and coin blocks": (BLOCK_FLAGS, 65536),
    "cells of lifts and turrets": (TileFlag.LIFT | TileFlag.TURRET, 4096),
}

# The settings under which `Level.solution` wins.
SOLUTION_PHYSICS = Physics.profile("runner")
SOLUTION_FRAMESKIP = 4

_CLEARED_PROVENANCE: dict[str, Any] = {"number": -1, "notes": (), "doubts": (), "record": ()}
# The encodings that `Level.digest` hashes.
_ENEMY_STRUCT, _LINK_STRUCT = struct.Struct("<4d"), struct.Struct("<5i")


class RecordRow(NamedTuple):
    """The classification of a group of identical elements in an imported map."""

    map_name: str
    layer_name: str
    kind: str  # "cell", "object", "shape", "tag", "property", or "decision" (by the importer)
    name: str
    total: int  # the number of such elements
    outcome: str  # a role, "art", "not understood", "dropped", "setting", "target" or "trigger"
    rule: str  # the rule that produced the outcome


@dataclass(frozen=True, eq=False, repr=False)
class Level:
    """The immutable rooms and start position of an episode.

    Two levels are equal if their `digest` and `physics` are equal. Metadata such as `name` is not
    compared.

    Attributes:
        rooms: From 1 to 256 rooms. An episode starts in the first.
        start: The (column, row) of the cell that contains the player's feet.
        physics: The physics that the level is designed for, or None. The constructor also accepts
            a profile name.
        camera: "scroll" to follow the player, or "page" to move one screen at a time.
        name: The display name, which error messages also use.
        credit: The attribution text.
        notes: Import messages about defaults that were applied where the file specified nothing.
        number: The id that `info["level"]` reports: a generated level's number, or -1 by default.
        doubts: Import warnings, one for each assumption or omission that could affect gameplay.
        visual_seed: Selects the palettes if visuals are randomized. None derives it from `digest`.
        has_generated_ancestor: Whether the level is derived from a generated one, in which case
            its visuals are randomized by default.
        record: The classification of every element of an imported map. `notes` and `doubts`
            are derived from it.
        solution: The discrete actions that win a generated level, one per byte, under the "runner"
            physics with a frameskip of 4. It is empty for other levels.

    Raises:
        LevelError: If a size limit is exceeded, the start or a link's arrival is not a free cell,
            or `camera` or `visual_seed` is invalid.
        ValueError: If `physics` is not a known profile name.
    """

    rooms: tuple[Room, ...]
    start: Cell
    physics: Physics | None = None
    camera: str = "scroll"
    name: str = ""
    credit: str = ""
    notes: tuple[str, ...] = ()
    number: int = -1
    doubts: tuple[str, ...] = ()
    visual_seed: int | None = None
    has_generated_ancestor: bool = False
    record: tuple[RecordRow, ...] = ()
    solution: bytes = field(default=b"", init=False)

    # The package's `__init__` assigns these, because the parsers and renderer import this module.
    from_text: ClassVar[Callable[..., "Level"]]
    _repr_png_: ClassVar[Callable[["Level"], bytes]]

    def __post_init__(self) -> None:
        rooms = tuple(self.rooms)
        if not rooms or not all(isinstance(room, Room) for room in rooms):
            raise LevelError(
                "rooms must be a non-empty sequence of Rooms; "
                "see Level.from_text and Level.from_array"
            )
        _check_size_limits(rooms)
        start = validate_cell(self.start, "the start")
        rooms[0].check_free_cell(start, "the start")
        _check_link_targets(rooms)
        if self.camera not in CAMERA_MODES:
            raise LevelError(
                f"unknown camera {self.camera!r}; choose from {', '.join(CAMERA_MODES)}"
            )
        seed = to_builtin(self.visual_seed)
        if seed is not None and not (is_integer(seed) and 0 <= seed <= MAX_VISUAL_SEED):
            raise LevelError(f"visual_seed must be from 0 to {MAX_VISUAL_SEED:,}, not {seed!r}")
        vars(self).update(
            rooms=rooms, start=start, number=to_builtin(self.number), visual_seed=seed
        )
        if not isinstance(self.physics, Physics | None):
            vars(self)["physics"] = Physics.profile(self.physics)

    @classmethod
    def from_array(cls, tiles: ArrayLike, start: Cell, **kwargs: Any) -> Self:
        """Create a level with one room.

        Args:
            tiles: An integer array of `Tile` values with shape (height, width).
            start: The (column, row) of the cell that contains the player's feet.
            **kwargs: Other fields of `Level`, such as `physics` or `name`.

        Raises:
            LevelError: If `tiles`, `start` or another field is invalid.
        """
        return cls((Room(tiles),), start, **kwargs)

    @classmethod
    def create_unchecked(cls, **field_values: Any) -> Self:
        """Create a level without validation. `field_values` may include `solution`."""
        level = object.__new__(cls)
        vars(level).update(field_values)
        return level

    def replace(self, **changes: Any) -> Self:
        """Return a copy with the fields in `changes` replaced.

        Changing `rooms` or `start` clears `solution`, and resets `number`, `notes` and `doubts`
        unless `changes` includes them.

        Raises:
            ValueError: If a field name is unknown.
            LevelError: If the resulting level is invalid.
        """
        field_names = [level_field.name for level_field in fields(self) if level_field.init]
        check_known_names("part of a Level", changes, field_names)
        if changes.keys() & {"rooms", "start"}:
            return dataclasses.replace(self, **_CLEARED_PROVENANCE | changes)
        return dataclasses.replace(self, **changes).with_solution(self.solution)

    def with_solution(self, actions: bytes) -> Self:
        """Return a copy whose `solution` is `actions`, which are not verified."""
        return self.create_unchecked(**vars(self) | {"solution": actions})

    def to_text(self) -> str:
        """Return the first room and the start in the text format, with one line per row."""
        return self.rooms[0].to_text(self.start)

    @property
    def width(self) -> int:
        """The number of columns in the first room."""
        return self.rooms[0].width

    @property
    def height(self) -> int:
        """The number of rows in the first room."""
        return self.rooms[0].height

    @cached_property
    def kinds(self) -> frozenset[Tile]:
        """The set of tile types in all rooms, including enemies."""
        tiles = {tile for room in self.rooms for tile in np.unique(room.terrain).tolist()}
        tiles |= {enemy.tile for room in self.rooms for enemy in room.enemies}
        return frozenset(map(Tile, tiles))

    @cached_property
    def digest(self) -> str:
        """A platform-independent SHA-256 hex digest of the rooms, start, camera and visual seed."""
        hasher = hashlib.sha256(repr((self.start, self.camera)).encode())
        for room in self.rooms:
            hasher.update(_encode_room(room))
        if self.visual_seed is not None:
            hasher.update(repr(self.visual_seed).encode())
        return hasher.hexdigest()

    def get_visual_seed(self) -> int:
        """Return the seed that selects this level's palettes when `looks` is not "plain"."""
        if self.visual_seed is not None:
            return self.visual_seed
        return int(self.digest[:_VISUAL_SEED_DIGITS], 16)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Level):
            return NotImplemented
        return self is other or (self.digest, self.physics) == (other.digest, other.physics)

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"<Level {self.name!r}, {self.width}×{self.height}, {len(self.rooms)} room(s)>"


def _check_size_limits(rooms: tuple[Room, ...]) -> None:
    check_count_limit("rooms", len(rooms), MAX_ROOMS)
    check_count_limit("cells", sum(room.terrain.size for room in rooms), MAX_CELLS)
    check_count_limit("enemies", sum(len(room.enemies) for room in rooms), MAX_ENEMIES)
    check_count_limit("links", sum(len(room.links) for room in rooms), MAX_LINKS)
    stop_count = sum(len(track.stops) for room in rooms for track in room.tracks)
    check_count_limit("stops in its tracks", stop_count, MAX_STOPS * 64)
    tile_counts = sum(np.bincount(room.terrain.ravel(), minlength=len(Tile)) for room in rooms)
    for label, (flags, limit) in _CELL_COUNT_LIMITS.items():
        check_count_limit(label, np.sum(tile_counts, where=FLAGS_BY_TILE & flags.value != 0), limit)


def _check_link_targets(rooms: tuple[Room, ...]) -> None:
    for room in rooms:
        for link in room.links:
            if not 0 <= link.room < len(rooms):
                raise LevelError(f"the link at {link.cell} leads to a room that does not exist")
            rooms[link.room].check_free_cell(link.arrival, f"the arrival from {link.cell}")


def _encode_room(room: Room) -> bytes:
    """Return the bytes of `room` that `Level.digest` hashes."""
    header = room.terrain.shape, room.theme, len(room.enemies), len(room.links)
    chunks = [repr(header).encode()]
    for cell, tile, speed in room.enemies:
        chunks.append(_ENEMY_STRUCT.pack(*cell, tile, -1 if speed is None else speed))
    for cell, room_index, arrival in room.links:
        chunks.append(_LINK_STRUCT.pack(*cell, room_index, *arrival))
    for cell, stops, speed in room.tracks:
        chunks.append(repr((cell, stops, float(-1 if speed is None else speed))).encode())
    chunks += room.terrain.tobytes(), room.scenery.tobytes(), room.skins.tobytes()
    return b"".join(chunks)
