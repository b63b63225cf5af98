"""Mutation fuzzing of the level readers. FUZZ_ROUNDS sets the iteration count per seed file."""

import json
import os
import random
import re
import zlib

import level_files as files
import pytest
from test_binary_levels import PIXELS, encode_png
from test_ldtk_levels import FIRST_LEVEL
from test_linked_maps import LDTK_WORLD
from test_real_maps import MAP_DIRECTORY, MAPPING, MOVING_ENTITIES_MAP
from test_tiled_levels import TILE_ELEMENTS, TILESET, make_base64_data
from test_toml_levels import DOCUMENT

from platformer_env.formats import level_from_toml, level_to_toml, load_level
from platformer_env.helpers.errors import LevelError

ITERATION_COUNT = int(os.environ.get("FUZZ_ROUNDS", "300"))
TOKEN_PATTERN = re.compile(rb'"[^"\n]*"|-?[0-9.]+|\w+|\[[^\[\]]*\]|\{[^{}]*\}|<[^<>]*>')
EDGE_CASE_VALUES = [
    "-1",
    "0",
    "1",
    "3",
    "0.5",
    "1e-320",
    "4e9",
    "-4e9",
    "1e400",
    "nan",
    "9" * 30,
    "true",
    "null",
]
EDGE_CASE_VALUES += ["[]", "{}", "[[]]", "[{}]", "[0, 0]", '"\\u0000"', '"\\ud800"', "", "."]
SHAPES = (
    files.make_tmx_object(0, 1, 'type="player" rotation="30"', "<ellipse/>"),
    files.make_tmx_object(1, 0, 'name="wall"', '<polygon points="0,0 32,0 0,16"/>'),
    files.make_tmx_object(2, 0, 'name="lava"', '<polyline points="0,0 32,9"/>'),
    files.make_tmx_object(2, 1, 'gid="3"'),
    files.make_tmx_object(3, 1, 'template="mob.tx"'),
)
CHUNK = {"x": -2, "y": 0, "width": 2, "height": 2, "data": [0, 0, 1, 2]}
POINTS = [{"x": 0, "y": 0}, {"x": 30, "y": 2}]
JSON_OBJECTS = [
    {"type": "hero", "x": 3, "y": -9, "gid": 1, "properties": [{"name": "type", "value": "a"}]},
    {"name": "wall", "x": 0, "y": 0, "polyline": POINTS, "rotation": 5},
    {"template": "mob.tx", "x": 40, "y": 0},
]
LDTK_TILE_LAYER = files.make_ldtk_layer(
    "Ground", "Tiles", grid_size=32, gridTiles=[{"px": [32, 0], "t": 7}], __tilesetDefUid=2
)
COIN_LAYER = files.make_tmx_layer("Coins", data=f"<data>{TILE_ELEMENTS}</data>")
SEED_FILES = {
    "grid.txt": ".....\n.P<oG\n##=^#\n",
    "mario.txt": "--E-o-%--\n----<>---\nXX-X[]XEX\n",
    "a.toml": DOCUMENT,
    "a.lvl": files.encode_lvl(4, 2, 1, 2, -1, 3, -2, -3, -5, -2, -4, -1, 1, 1, 2, -1, -2),
    "a.png": encode_png(PIXELS),
    "indexed.png": encode_png(PIXELS, "P"),
    "a.tmx": files.make_tmx(
        TILESET
        + files.make_tmx_layer("Ground", attributes='offsetx="3"')
        + f'<group name="g">{COIN_LAYER}</group>'
        + files.make_tmx_layer("zlib", data=make_base64_data(files.parse_ids(files.FLOOR), "zlib"))
        + files.make_tmx_layer("zstd", data=make_base64_data(files.parse_ids(files.FLOOR), "zstd"))
        + files.make_tmx_object_layer("Things", *SHAPES)
    ),
    "a.tmj": files.make_json_map(
        [
            {
                "type": "tilelayer",
                "name": "Ground",
                "chunks": [CHUNK, CHUNK | {"x": 0}],
                "offsety": 4,
            },
            {"type": "group", "layers": [{"type": "objectgroup", "objects": JSON_OBJECTS}]},
        ],
        infinite=True,
        tilesets=[
            {"firstgid": 1, "tiles": [{"id": 1, "type": "spikes"}], "objectalignment": "top"}
        ],
    ),
    "a.ldtk": files.make_ldtk_project(
        FIRST_LEVEL | {"layerInstances": [*FIRST_LEVEL["layerInstances"], LDTK_TILE_LAYER]}
    ),
    "a.ldtkl": json.dumps(FIRST_LEVEL),
    "a.csv": "-1,-1,-1\n-1,-1,7\n0,0,0\n",
    "world.ldtk": LDTK_WORLD,
    "moving.tmx": MOVING_ENTITIES_MAP,
    "doors.tmx": (MAP_DIRECTORY / "every-door-wins.tmx").read_text().replace("shop", "moving"),
    "key.tmx": (MAP_DIRECTORY / "key-and-locked-door.tmx").read_text(),
    "tracks.toml": level_to_toml(load_level(MAP_DIRECTORY / "lift-path-as-ground.tmx")),
}


def mutate_bytes(data, rng):
    """Replace a token with an edge-case value, which usually preserves syntax, or corrupt bytes."""
    tokens = list(TOKEN_PATTERN.finditer(data))
    if tokens and rng.random() < 0.7:
        token = rng.choice(tokens)
        value = rng.choice(EDGE_CASE_VALUES).encode()
        replacement = rng.choice([value, b'"%s"' % value, rng.choice(tokens)[0]])
        return data[: token.start()] + replacement + data[token.end() :]
    offset = rng.randrange(len(data) + 1)
    length = rng.choice([1, 1, 4, 4, 20])
    word = files.encode_lvl(rng.randint(-6, 3))
    replacement = rng.choice([b"", rng.randbytes(length), word, data[offset : offset + length] * 2])
    return (
        data[:offset]
        if rng.random() < 0.1
        else data[:offset] + replacement + data[offset + length :]
    )


def recompute_checksums(image):
    """Recompute the PNG chunk CRCs, so that mutations reach the decoder."""
    image = bytearray(image)
    offset = 8
    while (end := offset + 8 + int.from_bytes(image[offset : offset + 4])) + 4 <= len(image):
        image[end : end + 4] = zlib.crc32(image[offset + 4 : end]).to_bytes(4)
        offset = end + 4
    return bytes(image)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SEED_FILES)
def test_mutated_level_file_raises_only_level_error(tmp_path, name):
    files.write_file(tmp_path / "mob.tx", '<template><object name="mob"/></template>')
    files.write_file(tmp_path / "moving.tmx", MOVING_ENTITIES_MAP)
    path = files.write_file(tmp_path / name, SEED_FILES[name])
    rng = random.Random(name)
    error_count = 0
    seed = path.read_bytes()
    assert load_level(path).width > 1
    for _ in range(ITERATION_COUNT):
        data = seed
        for _ in range(rng.choice([1, 1, 2, 3])):
            data = mutate_bytes(data, rng)
        path.write_bytes(recompute_checksums(data) if name.endswith(".png") else data)
        try:
            level = load_level(path)
        except LevelError as error:
            assert str(error).startswith(str(path))
            error_count += 1
        else:
            assert level_from_toml(level_to_toml(level)) == level
    assert error_count > 0


@pytest.mark.parametrize("seed", [MAPPING, '{"tiles": {"#": ["solid"], "-": ["passable"]}}'])
def test_mutated_mapping_raises_only_level_error(tmp_path, seed):
    rng = random.Random(0)
    error_count = 0
    if seed.startswith("{"):
        level_path = files.write_file(tmp_path / "a.txt", "--\n##")
    else:
        level_path = files.write_file(tmp_path / "a.tmx", MOVING_ENTITIES_MAP)
    for _ in range(ITERATION_COUNT):
        mapping = files.write_file(tmp_path / "game", mutate_bytes(seed.encode(), rng))
        try:
            load_level(level_path, mapping=mapping)
        except LevelError:
            error_count += 1
    assert 0 < error_count < ITERATION_COUNT
