"""Tests of the notes and warnings for ambiguous Tiled content."""

import map_builders as maps
import pytest
from level_files import get_rows, write_file
from map_builders import ENDPOINTS, FLOOR_CELLS, GROUND, make_object, make_tile_layer

CELL = {(3, 3): 2}
COLLISION = make_tile_layer("Collision", FLOOR_CELLS)
SPIKE_IMAGE = {"tiles": [maps.make_tile(1, image="images/spikes.png")]}


def load_layers(directory, *layers, map_fields=None, **options):
    tiled_map = maps.make_map(*layers, ENDPOINTS, **map_fields or {})
    return maps.load_tiled(directory, tiled_map, **options)


@pytest.mark.parametrize(
    "layer",
    [
        make_tile_layer("Thorns", CELL),
        make_tile_layer("Layer 2", CELL, **{"class": "Thorns"}),
        {"type": "group", "name": "Thorns", "layers": [make_tile_layer("Layer 2", CELL)]},
    ],
    ids=["name", "class", "group"],
)
def test_unknown_layer_name_is_noted_when_classified_as_art(tmp_path, layer):
    decorations = [make_tile_layer(f"Foreground {index}", CELL) for index in range(31)]
    level = load_layers(tmp_path, COLLISION, *decorations, layer)
    assert (get_rows(level)[3], level.doubts) == ("P......G", ())
    assert "assumed art: layers with unknown names, 'Thorns'" in level.notes


@pytest.mark.parametrize(
    ("layers", "map_fields", "expected_row"),
    [
        ([make_tile_layer("Ground", FLOOR_CELLS | CELL)], SPIKE_IMAGE, "P..#...G"),
        ([COLLISION, make_tile_layer("Tiles", CELL)], SPIKE_IMAGE, "P......G"),
        ([GROUND], {"tileset": {"name": "spikes"}}, "P......G"),
        ([GROUND], {"tileset": {"class": "spikes"}}, "P......G"),
    ],
)
def test_conflicting_asset_name_warns(tmp_path, layers, map_fields, expected_row):
    level = load_layers(tmp_path, *layers, map_fields=map_fields)
    (warning,) = level.doubts
    assert get_rows(level)[3] == expected_row
    assert "or spikes" in warning


@pytest.mark.parametrize(("role", "expected_row"), [("hazard", "P..^...G"), ("solid", "P..#...G")])
def test_mapping_resolves_asset_conflict(tmp_path, role, expected_row):
    mapping = write_file(tmp_path / "game.toml", f'{role} = ["sheet:1"]')
    layer = make_tile_layer("Ground", FLOOR_CELLS | CELL)
    level = load_layers(tmp_path, layer, map_fields=SPIKE_IMAGE, mapping=mapping)
    assert (get_rows(level)[3], level.doubts) == (expected_row, ())


def test_asset_name_in_background_layer_does_not_warn(tmp_path):
    background = make_tile_layer("Background", CELL)
    assert load_layers(tmp_path, GROUND, background, map_fields=SPIKE_IMAGE).doubts == ()


@pytest.mark.parametrize(("class_name", "expected_row"), [("", "P......G"), ("block", "P..#...G")])
def test_zero_size_collision_object_is_dropped_unless_named(tmp_path, class_name, expected_row):
    floor = make_object(0, 4, width=128)
    point = make_object(3.5, 3.5, class_name, width=0, height=0)
    level = load_layers(tmp_path, maps.make_object_layer("Collision", floor, point))
    assert (get_rows(level)[3], level.doubts) == (expected_row, ())
    assert ("dropped: 1 with zero size" in level.notes) == (not class_name)


def test_empty_list_property_is_unset_and_nested_list_warns(tmp_path):
    properties = {"drops": [], "waves": [[1, 2], ["a", True]]}
    (warning,) = load_layers(tmp_path, GROUND, map_fields={"properties": properties}).doubts
    assert "not understood: 'waves'." in warning
