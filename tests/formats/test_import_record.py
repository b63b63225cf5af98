"""Property tests of the import record's completeness, on seeded random maps."""

import random
from collections import Counter

import map_builders as maps
import pytest

from platformer_env.formats.imported.roles import ROLES
from platformer_env.helpers.errors import LevelError

NAMES = [*ROLES, "", "", "", "collision", "Platforms", "background", "water", "door", "spawn"]
NAMES += ["widget", "Wall Trim", "exit_gate", "Tile Layer 1", "foreground", "entrance"]
PROPERTIES = {
    "collides": [True, False],
    "lethal": [True, False],
    "speed": [0, 2.5],
    "radius": [20],
    "hp": [3],
    "color": ["red"],
    "locked": [True, False],
    "key": ["red", ("object", 2)],
    "target": [("object", 0), ("object", 1), ("object", 3)],
    "to": ["door", "elsewhere"],
    "enemytype": ["crab", ["flyer", "bat"]],
}
TILE_COUNT, MAPS_PER_SEED = 5, 20
OUTCOMES = {*ROLES, "art", "not understood", "dropped", "setting", "target", "trigger"} - {"ignore"}


def draw_properties(rng):
    names = rng.sample(sorted(PROPERTIES), rng.choice([0, 0, 1, 2]))
    return {name: rng.choice(PROPERTIES[name]) for name in names}


def draw_cell(rng, margin=0):
    return rng.randrange(-margin, maps.WIDTH + margin), rng.randrange(-margin, maps.HEIGHT + margin)


def draw_cells(rng):
    return {draw_cell(rng): rng.randint(1, TILE_COUNT) for _ in range(rng.choice([1, 5, 15]))}


def draw_tile(rng, tile_id):
    shapes = [
        maps.make_polygon(*((rng.randint(0, 16), rng.randint(0, 16)) for _ in range(3)))
        for _ in range(rng.choice([0, 0, 1, 2]))
    ]
    return maps.make_tile(tile_id, *shapes, type=rng.choice(NAMES), properties=draw_properties(rng))


def draw_object(rng, object_id):
    line = {"polyline": [{"x": 0, "y": 0}, {"x": 40, "y": rng.choice([0, 20])}]}
    fields = rng.choice([{}, {}, {"gid": 9}, {"ellipse": True}, {"rotation": 45}, line])
    fields = fields | {
        "id": object_id,
        "name": rng.choice(NAMES),
        "properties": draw_properties(rng),
    }
    return maps.make_object(*draw_cell(rng, 2), rng.choice(NAMES), **fields)


def draw_tiled_map(rng):
    layers = [
        maps.make_tile_layer(
            rng.choice(NAMES),
            draw_cells(rng),
            offsetx=rng.choice([0, 0, 32]),
            parallaxx=rng.choice([1, 1, 1, 0.5]),
            visible=rng.random() < 0.9,
            properties=draw_properties(rng),
        )
        for _ in range(rng.randint(0, 4))
    ]
    objects = [draw_object(rng, object_id) for object_id in range(1, rng.randint(1, 9))]
    layers.append(maps.make_object_layer(rng.choice(NAMES), *objects))
    tiles = [draw_tile(rng, tile_id) for tile_id in range(TILE_COUNT)]
    return maps.make_map(*layers, tiles=tiles, properties=draw_properties(rng))


def count_tiled_elements(tiled_map):
    """Count a map's elements. A tile's attributes count once per cell that contains the tile."""
    tiles = tiled_map["tilesets"][0]["tiles"]
    counts, owners = Counter(), [tiled_map, *tiled_map["layers"]]
    for layer in tiled_map["layers"]:
        cells = [tiles[gid - 1] for gid in layer.get("data", []) if gid]
        objects = layer.get("objects", [])
        counts.update(cell=len(cells), object=len(objects))
        counts["tag"] += sum(bool(node["type"]) for node in cells + objects)
        owners += cells + objects
    for node in owners:
        counts["property"] += len(node.get("properties", []))
        counts["shape"] += len(node.get("objectgroup", {}).get("objects", []))
    return counts


def assert_record_is_complete(level, expected_counts):
    rows = [row for row in level.record if row.kind != "decision"]
    counts = Counter()
    for row in rows:
        counts[row.kind] += row.total
    assert counts == expected_counts
    assert all(row.total > 0 and row.rule and row.outcome in OUTCOMES for row in rows)
    for row in rows:
        if row.outcome == "not understood" and row.kind in ("cell", "object"):
            assert any(repr(row.name) in warning for warning in level.doubts)
        if row.layer_name == "collision" and row.kind == "cell" and "auto-layer" not in row.rule:
            assert row.outcome != "art" or any("collision" in warning for warning in level.doubts)


@pytest.mark.parametrize("seed", range(10))
def test_random_tiled_maps_are_fully_recorded_in_both_encodings(tmp_path, seed):
    rng, loaded_count = random.Random(seed), 0
    for _ in range(MAPS_PER_SEED):
        tiled_map = draw_tiled_map(rng)
        try:
            level = maps.load_tiled(tmp_path, tiled_map)
        except LevelError:
            continue
        assert_record_is_complete(level, count_tiled_elements(tiled_map))
        loaded_count += 1
    assert loaded_count > MAPS_PER_SEED * 0.8


@pytest.mark.parametrize("seed", range(5))
def test_random_ldtk_projects_are_fully_recorded(tmp_path, seed):
    rng = random.Random(seed)
    for _ in range(MAPS_PER_SEED):
        values = draw_cells(rng)
        tiles = [
            {"px": [8 * side for side in draw_cell(rng, 3)], "t": rng.randrange(3)}
            for _ in range(9)
        ]
        entities = [
            maps.make_entity(rng.choice(NAMES) or "item", *draw_cell(rng, 1), hp=rng.randrange(2))
            for _ in range(4)
        ]
        key = rng.choice(["gridTiles", "autoLayerTiles"])
        level = maps.load_ldtk(
            tmp_path,
            maps.make_entity_layer(*entities),
            maps.make_ldtk_layer(
                rng.choice(NAMES[:-1]), "Tiles", rng.choice([8, 16, 32]), **{key: tiles}
            ),
            maps.make_int_grid(rng.choice(NAMES), values),
            tileset={"enumTags": [{"enumValueId": rng.choice(ROLES), "tileIds": [0]}]},
        )
        tag_count = len(entities) + sum(tile["t"] == 0 for tile in tiles)
        expected = Counter(cell=len(values) + len(tiles), object=4, property=4, tag=tag_count)
        assert_record_is_complete(level, expected)
