"""Builders of LDtk projects, and of Tiled maps that serialize to both TMX and JSON."""

import json
from xml.sax.saxutils import quoteattr

from level_files import write_file

from platformer_env.formats import load_level

WIDTH, HEIGHT, CELL_PIXELS = 8, 5, 16
FLOOR_CELLS = {(column, HEIGHT - 1): 1 for column in range(WIDTH)}
_TYPE_NAMES = {bool: "bool", int: "int", float: "float", str: "string", list: "list"}


def make_property(name, value):
    """Return a property node. A tuple `value` sets the type explicitly, as in ("object", 4)."""
    type_name, value = value if isinstance(value, tuple) else (_TYPE_NAMES[type(value)], value)
    if type_name == "list":
        value = [make_property("", item) for item in value]
    return {"name": name, "type": type_name, "value": value}


def make_node(properties=None, **fields):
    items = [make_property(*item) for item in (properties or {}).items()]
    return fields | ({"properties": items} if items else {})


def flatten_cells(value_by_cell, width=WIDTH, height=HEIGHT):
    return [value_by_cell.get((x, y), 0) for y in range(height) for x in range(width)]


def make_tile_layer(layer_name, gid_by_cell, **fields):
    data = flatten_cells(gid_by_cell)
    size = {"width": WIDTH, "height": HEIGHT}
    return make_node(type="tilelayer", name=layer_name, data=data, **size, **fields)


def make_object_layer(layer_name, *objects, **fields):
    return make_node(type="objectgroup", name=layer_name, objects=list(objects), **fields)


def make_object(column, row, class_name="", **fields):
    y = (row + 1 if "gid" in fields else row) * CELL_PIXELS
    box = {"x": column * CELL_PIXELS, "y": y, "width": CELL_PIXELS, "height": CELL_PIXELS}
    return make_node(**box | {"type": class_name} | fields)


def make_tile(tile_id, *shapes, **fields):
    group = {"objectgroup": {"objects": list(shapes)}} if shapes else {}
    return make_node(id=tile_id, **group, **fields)


def make_polygon(*points, key="polygon", **fields):
    return make_node(**{"x": 0, "y": 0, key: [{"x": x, "y": y} for x, y in points]} | fields)


def make_map(*layers, tiles=(), tileset=None, **fields):
    tile_size = {"tilewidth": CELL_PIXELS, "tileheight": CELL_PIXELS}
    tilesets = [
        {"firstgid": 1, "name": "sheet", **tile_size, "tiles": list(tiles)} | (tileset or {})
    ]
    size = {"width": WIDTH, "height": HEIGHT, **tile_size}
    return make_node(type="map", **size, tilesets=tilesets, layers=list(layers), **fields)


GROUND = make_tile_layer("Ground", FLOOR_CELLS)
START, EXIT = make_object(0, 3, "player"), make_object(7, 3, "exit")
ENDPOINTS = make_object_layer("Objects", START, EXIT)


def format_xml(node, tag="map"):
    children = []
    attributes = {}
    for key, value in node.items():
        if key == "properties":
            children.append(f"<properties>{_format_nodes(value, 'property')}</properties>")
        elif key == "layers":
            tags = (layer["type"].replace("tilelayer", "layer") for layer in value)
            children += map(format_xml, value, tags)
        elif key == "data":
            children.append(f'<data encoding="csv">{",".join(map(str, value))}</data>')
        elif key in ("polygon", "polyline"):
            points = " ".join(f"{point['x']},{point['y']}" for point in value)
            children.append(f'<{key} points="{points}"/>')
        elif key == "image":
            children.append(f'<image source="{value}"/>')
        elif key in ("objectgroup", "text"):
            children.append(format_xml(value, key))
        elif key == "ellipse":
            children.append("<ellipse/>")
        elif isinstance(value, list):
            children.append(_format_nodes(value, "item" if key == "value" else key[:-1]))
        elif key == "visible":
            attributes[key] = str(int(value))
        else:
            attributes[key] = str(value).lower() if isinstance(value, bool) else str(value)
    text = " ".join(f"{key}={quoteattr(value)}" for key, value in attributes.items())
    return f"<{tag} {text}>\n{''.join(children)}</{tag}>\n"


def _format_nodes(nodes, tag):
    return "".join(format_xml(node, tag) for node in nodes)


def load_tiled(directory, tiled_map, **options):
    """Load the map as TMX and as JSON, and assert that both give the same level and record."""
    from_xml = load_level(write_file(directory / "map.tmx", format_xml(tiled_map)), **options)
    from_json = load_level(write_file(directory / "map.tmj", json.dumps(tiled_map)), **options)
    assert from_xml == from_json
    assert (from_xml.record, from_xml.doubts) == (from_json.record, from_json.doubts)
    return from_xml


def make_ldtk_layer(name, layer_type, grid_size=CELL_PIXELS, **fields):
    width, height = (side * CELL_PIXELS // grid_size for side in (WIDTH, HEIGHT))
    size = {"__gridSize": grid_size, "__cWid": width, "__cHei": height}
    return {"__identifier": name, "__type": layer_type, "__tilesetDefUid": 1, **size} | fields


def make_int_grid(name, value_by_cell, **fields):
    return make_ldtk_layer(name, "IntGrid", intGridCsv=flatten_cells(value_by_cell), **fields)


def make_entity(name, column, row, iid="", tags=(), **values):
    fields = [{"__identifier": key, "__value": value} for key, value in values.items()]
    box = {"px": [column * 16, row * 16], "__pivot": [0, 0], "width": 16, "height": 16}
    return {"__identifier": name, "iid": iid, "__tags": tags, "fieldInstances": fields, **box}


def make_entity_layer(*entities):
    return make_ldtk_layer("Entities", "Entities", entityInstances=entities)


LDTK_GROUND = make_int_grid("Walls", FLOOR_CELLS)
LDTK_ENDPOINTS = make_entity_layer(make_entity("Player", 0, 3), make_entity("Exit", 7, 3))


def make_ldtk_level(name, *layers):
    size = {"pxWid": WIDTH * CELL_PIXELS, "pxHei": HEIGHT * CELL_PIXELS}
    return {"identifier": name, "iid": f"{name}-iid", "layerInstances": layers, **size}


def load_ldtk(directory, *layers, layer_definition=None, tileset=None, **options):
    """Load a one-level project. Layers refer to `layer_definition` by `layerDefUid=1`."""
    sheet = {
        "uid": 1,
        "identifier": "sheet",
        "relPath": "sheet.png",
        "tileGridSize": 16,
        "__cWid": 2,
    }
    definitions = {
        "layers": [{"uid": 1} | (layer_definition or {})],
        "tilesets": [sheet | (tileset or {})],
    }
    project = {"defs": definitions, "levels": [make_ldtk_level("map", *layers)]}
    return load_level(write_file(directory / "map.ldtk", json.dumps(project)), **options)
