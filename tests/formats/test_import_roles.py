"""Tests of every role in every type of map element that can specify it."""

import map_builders as maps
import pytest
from level_files import load_content, write_file

from platformer_env.formats.imported.roles import ROLES, SLOPES
from platformer_env.world.tiles import KINDS

CELL, KEY_CELL = (3, 3), (5, 3)
GLYPH_BY_ROLE = {role: KINDS[tile].glyph for role, tile in SLOPES.items()} | {
    "coin": "o",
    "one_way": "=",
    "solid": "#",
    "breakable": "B",
    "coin_block": "?",
    "turret": "[",
    "spring": "S",
    "ladder": "H",
    "hazard": "^",
    "saw": "^",  # without a path or a speed
    "flyer": "(",
    "chaser": "c",
    "faller": "{",
    "enemy": "<",
    "lift": "_",
    "key": "k",
    "lock": "L",
    "exit": "G",
    "start": "P",
    "ignore": ".",
}
ROLES_WITHOUT_TERMS = (*SLOPES, "faller", "ignore")


def get_companions(role):
    """Return the other objects that a level with `role` needs."""
    companions = {"start": (0, 3), "exit": (7, 3)} | ({"key": KEY_CELL} if role == "lock" else {})
    return {name: cell for name, cell in companions.items() if name != role}


def load_tiled(directory, role, layer, tiles=(), **options):
    objects = [maps.make_object(*cell, name) for name, cell in get_companions(role).items()]
    layers = maps.GROUND, layer, maps.make_object_layer("Objects", *objects)
    return maps.load_tiled(directory, maps.make_map(*layers, tiles=tiles), **options)


def load_ldtk(directory, role, layer, **options):
    entities = [maps.make_entity(name, *cell) for name, cell in get_companions(role).items()]
    layers = maps.make_entity_layer(*entities), layer, maps.LDTK_GROUND
    return maps.load_ldtk(directory, *layers, **options)


def load_tile_layer(directory, role, name, **options):
    return load_tiled(directory, role, maps.make_tile_layer(name, {CELL: 2}), **options)


def load_tile_property(directory, role, name, **options):
    tile = maps.make_tile(1, properties={name: True})
    return load_tiled(directory, role, maps.make_tile_layer("Layer", {CELL: 2}), [tile], **options)


def load_tile_shape(directory, role, name, **options):
    tile = maps.make_tile(1, maps.make_object(0, 0, name))
    return load_tiled(directory, role, maps.make_tile_layer("Layer", {CELL: 2}), [tile], **options)


def load_tile_object(directory, role, name, **options):
    layer = maps.make_object_layer("Layer", maps.make_object(*CELL, gid=2))
    return load_tiled(directory, role, layer, [maps.make_tile(1, type=name)], **options)


def load_rectangle(directory, role, name, **options):
    layer = maps.make_object_layer("Layer", maps.make_object(*CELL, name))
    return load_tiled(directory, role, layer, **options)


def load_int_grid(directory, role, name, **options):
    layer = maps.make_int_grid("Layer", {CELL: 2}, layerDefUid=1)
    definition = {"intGridValues": [{"value": 2, "identifier": name}]}
    return load_ldtk(directory, role, layer, layer_definition=definition, **options)


def load_tile_tag(directory, role, name, **options):
    layer = maps.make_ldtk_layer("Layer", "Tiles", gridTiles=[{"px": [48, 48], "t": 2}])
    tileset = {"enumTags": [{"enumValueId": name, "tileIds": [2]}]}
    return load_ldtk(directory, role, layer, tileset=tileset, **options)


def load_entity(directory, role, name, **options):
    return load_ldtk(
        directory, role, maps.make_entity_layer(maps.make_entity(name, *CELL)), **options
    )


def load_csv_layers(directory, role, name, **options):
    layers = {other: {cell: 1} for other, cell in get_companions(role).items()}
    for layer_name, cells in (layers | {name: {CELL: 1}, "ground": maps.FLOOR_CELLS}).items():
        path = write_file(directory / f"map_{layer_name}.csv", format_grid(cells, ","))
    return load_content(path, path.read_text(), **options)


def format_grid(value_by_cell, separator):
    values = list(map(str, maps.flatten_cells(value_by_cell)))
    rows = (values[start : start + maps.WIDTH] for start in range(0, len(values), maps.WIDTH))
    return "\n".join(map(separator.join, rows))


def assert_role(level, role, expected_glyph):
    assert level.to_text().split()[CELL[1]][CELL[0]] == expected_glyph
    outcomes = {row.outcome for row in level.record}
    assert "not understood" not in outcomes
    assert outcomes & {role, {"ignore": "art", "saw": "hazard"}.get(role)}


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize(
    "load_carrier",
    [
        load_tile_layer,
        load_tile_property,
        load_tile_shape,
        load_tile_object,
        load_rectangle,
        load_int_grid,
        load_tile_tag,
        load_entity,
        load_csv_layers,
    ],
)
def test_named_carrier_gives_role(tmp_path, load_carrier, role):
    mapping = write_file(tmp_path / "mapping.toml", f'{role} = "widget"')
    assert_role(
        load_carrier(tmp_path / "a", role, "widget", mapping=mapping), role, GLYPH_BY_ROLE[role]
    )
    if role not in ROLES_WITHOUT_TERMS:
        level = load_carrier(tmp_path / "b", role, role)
        assert_role(level, role, GLYPH_BY_ROLE[role])
        assert not level.doubts or role in ("lift", "breakable", "solid")


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize(("file_name", "separator"), [("map.csv", ","), ("map.txt", "")])
def test_grid_value_gives_role(tmp_path, file_name, separator, role):
    cell_by_role = get_companions(role) | {role: CELL}
    values_by_role = {"solid": [1], "ignore": [0]}
    value_by_cell = dict(maps.FLOOR_CELLS)
    for value, (name, cell) in enumerate(cell_by_role.items(), 2):
        values_by_role.setdefault(name, []).append(value)
        value_by_cell[cell] = value
    text = "\n".join(f"{name} = {values}" for name, values in values_by_role.items())
    mapping = write_file(tmp_path / "mapping.toml", text)
    level = load_content(
        tmp_path / file_name, format_grid(value_by_cell, separator), mapping=mapping
    )
    is_text_saw = (file_name, role) == ("map.txt", "saw")
    assert_role(level, role, "@" if is_text_saw else GLYPH_BY_ROLE[role])
