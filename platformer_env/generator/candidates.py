"""The deterministic sequence of unverified single-room levels for a level number."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from platformer_env.compiler.jit import jit_with_gil
from platformer_env.generator import design, splits
from platformer_env.generator.builder import BLOCK, SKIN_SHIFT, TILE_MASK, LevelBuilder
from platformer_env.generator.constraints import STRUCTURES, GeneratorSettings
from platformer_env.generator.decoration import decorate_level
from platformer_env.generator.difficulty import Difficulty
from platformer_env.generator.rng import PythonRng, Rng, generate_random_bytes
from platformer_env.world.decor import THEMES
from platformer_env.world.level import SOLUTION_PHYSICS, Level
from platformer_env.world.room import Grid, Room
from platformer_env.world.room_objects import Cell, Enemy
from platformer_env.world.tiles import Tile

MAX_BUILD_ATTEMPTS = 1000
_TILES_BY_VALUE = list(Tile)
_STRUCTURE_NAMES = list(STRUCTURES)
# Distances in columns from a sampled start cell.
_MIN_EXIT_DISTANCE = 2
_ENEMY_MARGIN = 4


class Candidate(NamedTuple):
    """An unverified level, with the route for its verifier and the names of its structures."""

    level: Level
    waypoints: NDArray[np.int64]
    structures: tuple[str, ...]


class _BuildResult(NamedTuple):
    rng_offset: int
    remaining_attempts: int
    theme_index: int
    top_row: int  # the number of rows cropped from the top
    layers: NDArray[np.uint8]  # the cropped tiles, scenery and skins
    waypoints: NDArray[np.int64]  # in cropped coordinates
    enemies: NDArray[np.int64]  # rows of (column, uncropped row, tile)
    structure_indices: NDArray[np.int64]


def generate_candidates(level_number: int, difficulty: Difficulty) -> Iterator[Candidate]:
    """Yield the candidates for `level_number`. The last is flat, which guarantees termination."""
    block_count = 1
    rng_offset = 0
    remaining_attempts = MAX_BUILD_ATTEMPTS
    while remaining_attempts >= 0:
        random_bytes = generate_random_bytes(level_number, block_count)
        result = _BuildResult._make(
            _build_layout(difficulty.settings_tuple, random_bytes, rng_offset, remaining_attempts)
        )
        if result.rng_offset > len(random_bytes):
            block_count *= 2
        else:
            rng_offset = result.rng_offset
            remaining_attempts = result.remaining_attempts
            yield _make_candidate(level_number, difficulty, result)


@jit_with_gil
def _build_layout(
    settings_tuple: tuple[int, ...], random_bytes: bytes, rng_offset: int, remaining_attempts: int
) -> tuple[Any, ...]:
    """Build layouts until one satisfies the settings, and return the fields of `_BuildResult`."""
    settings = GeneratorSettings(*settings_tuple)
    rng = Rng(random_bytes, rng_offset)
    while True:
        builder = LevelBuilder(settings, rng)
        remaining_attempts -= 1
        if remaining_attempts < 0:
            design.build_flat_level(builder)
        if remaining_attempts < 0 or design.build_level(builder) or rng.offset > len(random_bytes):
            break
    theme_index, top, bottom = decorate_level(builder)
    layers = np.empty((3, bottom - top, builder.x), np.uint8)
    for row in range(top, bottom):
        for column in range(builder.x):
            layers[0, row - top, column] = builder.cells[row, column] & TILE_MASK
            layers[1, row - top, column] = builder.scenery[row, column]
            layers[2, row - top, column] = builder.cells[row, column] >> SKIN_SHIFT
    waypoints, enemies, structures = builder.waypoints, builder.enemies, builder.structures
    for waypoint_index in range(waypoints.length):
        waypoints.table[waypoint_index, 0] -= top
    return (
        rng.offset,
        remaining_attempts,
        theme_index,
        top,
        layers,
        waypoints.table[: waypoints.length],
        enemies.table[: enemies.length],
        structures.table[: structures.length, 0],
    )


def _make_candidate(level_number: int, difficulty: Difficulty, result: _BuildResult) -> Candidate:
    tiles, scenery, skins = result.layers
    waypoints = result.waypoints
    floor_row = waypoints.item(0)
    block_count = splits.count_checksum_blocks(splits.compute_split_checksum(tiles), level_number)
    for row in range(floor_row - block_count, floor_row):
        skins[row, 0], tiles[row, 0] = divmod(BLOCK, 1 << SKIN_SHIFT)
    enemies = tuple(
        [
            Enemy((column, row - result.top_row), _TILES_BY_VALUE[tile])
            for column, row, tile in sorted(result.enemies.tolist())
        ]
    )
    start_cell = design.START_COLUMN, floor_row - 1
    if difficulty.starts_anywhere:
        waypoints, start_cell = _sample_start(level_number, waypoints, tiles, enemies)
    theme = THEMES[result.theme_index]
    room = Room.create_unchecked(tiles, scenery, skins, enemies, (), theme, "", (), None)
    level = Level.create_unchecked(
        rooms=(room,),
        start=start_cell,
        physics=SOLUTION_PHYSICS,
        name=f"{difficulty.name}-{level_number}",
        number=level_number,
    )
    structure_names = tuple(map(_STRUCTURE_NAMES.__getitem__, result.structure_indices.tolist()))
    return Candidate(level, waypoints, structure_names)


def _sample_start(
    level_number: int, waypoints: NDArray[np.int64], tiles: Grid, enemies: tuple[Enemy, ...]
) -> tuple[NDArray[np.int64], Cell]:
    """Return the remaining waypoints and a random start cell away from enemies and the exit."""
    max_column = int((tiles == Tile.EXIT).any(axis=0).argmax()) - _MIN_EXIT_DISTANCE
    valid_starts = [
        (waypoint_index, (column, row - 1))
        for waypoint_index, (row, left, right) in enumerate(waypoints[:-1].tolist())
        for column in range(max(left, design.START_COLUMN), min(right, max_column + 1))
        if not tiles[row - 1, column]
        and all(abs(enemy.cell[0] - column) > _ENEMY_MARGIN for enemy in enemies)
    ]
    default_start = 0, (design.START_COLUMN, waypoints.item(0) - 1)
    waypoint_index, start_cell = PythonRng(level_number).choice(valid_starts or [default_start])
    return waypoints[waypoint_index:], start_cell
