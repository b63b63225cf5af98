"""Tests of reconstructing a `Level` or a `Room` from its attributes."""

import numpy as np
import pytest

import platformer_env as pe
from platformer_env import Enemy, Tile

ENEMIES = [Enemy((2, 0), Tile.ENEMY_LEFT, 2), Enemy((3, 0), Tile.ENEMY_RIGHT, 3)]
ROOM = pe.Room([[0, 0, 0, Tile.COIN, Tile.EXIT], [1] * 5], enemies=ENEMIES)


def test_room_tiles_include_enemies_and_terrain_excludes_them():
    level = pe.Level.from_text("P.<.>G\n######")
    assert pe.Level.from_array(level.rooms[0].tiles, level.start) == level
    assert not np.isin(level.rooms[0].terrain, [Tile.ENEMY_LEFT, Tile.ENEMY_RIGHT]).any()


def test_enemy_in_tiles_and_list_is_not_duplicated():
    assert list(pe.Room(ROOM.tiles, enemies=ROOM.enemies).enemies) == ENEMIES


@pytest.mark.parametrize(
    ("column", "tile", "expected"),
    [
        (1, Tile.SPIKES, ENEMIES),
        (1, Tile.ENEMY_RIGHT, [Enemy((1, 0), Tile.ENEMY_RIGHT), *ENEMIES]),
        (2, Tile.ENEMY_RIGHT, [Enemy((2, 0), Tile.ENEMY_RIGHT, 2), ENEMIES[1]]),
        (2, Tile.EMPTY, ENEMIES[1:]),
        (3, Tile.SOLID, ENEMIES[:1]),
    ],
)
def test_replacing_tiles_updates_enemies(column, tile, expected):
    tiles = ROOM.tiles.copy()
    tiles[0, column] = tile
    assert list(ROOM.replace(tiles=tiles).enemies) == expected


def test_room_replace_preserves_unspecified_fields():
    assert list(ROOM.replace(theme="cave").enemies) == ENEMIES
    assert ROOM.replace(enemies=[]).enemies == ()


def test_level_replace_resets_number_and_solution_on_gameplay_change():
    level = pe.generate(3, "easy")
    renamed = level.replace(name="mine")
    moved = level.replace(start=(3, 0))
    assert (renamed.name, renamed.number, renamed.solution) == ("mine", 3, level.solution)
    assert (moved.rooms, moved.number, moved.solution) == (level.rooms, -1, b"")
    assert level.replace(physics="hills").physics == pe.Physics.profile("hills")
    with pytest.raises(ValueError, match="unknown part of a Level 'tiles'"):
        level.replace(tiles=ROOM.tiles)
