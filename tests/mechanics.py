"""Levels for the mechanics tests. Each contains every tile type, so that they share one kernel."""

import textwrap
from typing import NamedTuple

import numpy as np

import platformer_env as pe
from platformer_env import Tile
from platformer_env.world.tiles import KINDS

TILES_BY_GLYPH = {properties.glyph: tile for tile, properties in KINDS.items()}
RUNNER = pe.Physics.profile("runner")
FORGIVING = pe.Physics.profile("forgiving")
_ALL_TILES_ROOM = pe.Room([list(Tile), [Tile.SOLID] * len(Tile)])


def add_all_tiles_room(level):
    """Return `level` with an additional, unreachable room that contains every tile type."""
    return level.replace(rooms=[*level.rooms, _ALL_TILES_ROOM])


def parse_mechanics_level(text, tracks=()):
    """Parse the one-room level `text`, and add `tracks` and the all-tiles room."""
    level = pe.Level.from_text(textwrap.dedent(text))
    return add_all_tiles_room(level.replace(rooms=[level.rooms[0].replace(tracks=tracks)]))


def make_random_level(
    rng, density, glyphs=r"####==HHH//\\uUNnBB?kLwWjJ_~S^o<{(cC[]@", shape=(10, 12)
):
    """Return a level whose cells are sampled from `glyphs` with probability `density`.

    The start has clearance for the largest body. Each eligible entity may get a random track.
    """
    tiles = rng.choice([TILES_BY_GLYPH[glyph] for glyph in glyphs], shape)
    tiles = np.where(rng.random(shape) < density, tiles, Tile.EMPTY)
    tiles[-1] = np.where(rng.random(shape[1]) < 0.8, Tile.SOLID, tiles[-1])
    tiles[2:5, 4:7] = Tile.EMPTY
    room = pe.Room(tiles)
    tracks = [
        pe.Track(cell, rng.integers(0, shape[::-1], (rng.integers(4), 2)), rng.uniform(0, 12))
        for cell in sorted(set(room.find_track_starts().values()))
        if rng.random() < 0.6
    ]
    return add_all_tiles_room(pe.Level((room.replace(tracks=tracks),), (5, 4)))


class MechanicCase(NamedTuple):
    """A level that requires one mechanic, with the glyph or physics changes that disable it."""

    text: str
    glyph_replacements: dict = {}  # noqa: RUF012
    physics: pe.Physics = RUNNER
    physics_overrides: dict = {}  # noqa: RUF012

    def build_options(self, is_disabled=False):
        """Return the `level` and `physics` options, without the mechanic if `is_disabled`."""
        if not is_disabled:
            return {"level": parse_mechanics_level(self.text), "physics": self.physics}
        return {
            "level": parse_mechanics_level(
                self.text.translate(str.maketrans(self.glyph_replacements))
            ),
            "physics": self.physics.replace(**self.physics_overrides),
        }


def _build_ledge_text(wall_row_count, bottom_rows):
    return "......G\n" + ".....##\n" * wall_row_count + bottom_rows + "\n#######"


_HIGH_BOUNCE_PHYSICS = RUNNER.replace(bounce_speed=34)
_NO_JUMP_PHYSICS = RUNNER.replace(jump_speed=0)
MECHANIC_CASES = {
    "ladder": MechanicCase("......G\n" + "..H####\n" * 5 + "P.H####\n#######", {"H": "."}),
    "slopes": MechanicCase(
        r"""
        ........uU###\.G
        ....../#########
        P..uU###########
        ################
        """,
        dict.fromkeys("/uU", "#"),
        _NO_JUMP_PHYSICS,
    ),
    "lift": MechanicCase(
        """
        ####################
        P..................G
        ##___.............##
        ##^^^^^^^^^^^^^^^^##
        """,
        {"_": "."},
    ),
    "keys": MechanicCase("############\nw.L.P.k.W..G\n############", {"k": "."}),
    "breakable": MechanicCase("G......\n###BB##\n###..##\nP.....#\n#######", {"B": "#"}),
    "coin block": MechanicCase(_build_ledge_text(2, "...?.##\n.....##\nP....##"), {"?": "."}),
    "turret": MechanicCase(
        _build_ledge_text(3, "P...[##"), {"[": "."}, RUNNER.replace(jump_speed=17)
    ),
    **{
        name: MechanicCase(
            "...G\n" + "..##\n" * 5 + f"P.##\n#{glyph}##\n####", {glyph: "."}, _HIGH_BOUNCE_PHYSICS
        )
        for name, glyph in {"flyer": "(", "faller": "{", "chaser": "c"}.items()
    },
    "drop": MechanicCase("P..\n===\n..G\n###", {}, FORGIVING, {"drop_through": False}),
    "air jump": MechanicCase(
        "..G\n..=\n" + "...\n" * 3 + "P..\n###", {}, FORGIVING, {"air_jumps": 0}
    ),
    "wall jump": MechanicCase(
        "G...\n" + "#..#\n" * 9 + "#P.#\n####", {}, FORGIVING, {"wall_jumps": False}
    ),
}
