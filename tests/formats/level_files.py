"""Builders of small Tiled, LDtk and `.lvl` test fixtures."""

import base64
import gzip
import json
import zlib

import numpy as np
from compression import zstd

from platformer_env.formats import load_level

COMPRESSORS = {
    "": bytes,
    "zlib": zlib.compress,
    "gzip": lambda raw: gzip.compress(raw, mtime=0),
    "zstd": zstd.compress,
}
FLOOR = ["....", "....", "1111"]


def parse_ids(rows):
    return np.array([[0 if cell == "." else int(cell) for cell in row] for row in rows], "<u4")


def format_csv(cells):
    return ",".join(map(str, cells.ravel().tolist()))


def encode_base64(raw, compression):
    return base64.b64encode(COMPRESSORS[compression](bytes(raw))).decode()


def make_tmx(body, width=4, height=3, attributes='orientation="orthogonal"'):
    size = f'width="{width}" height="{height}" tilewidth="16" tileheight="16"'
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<map {attributes} {size}>\n{body}\n</map>\n'


def make_tmx_layer(name, rows=FLOOR, attributes="", data=None):
    data = data or f'<data encoding="csv">\n{format_csv(parse_ids(rows))}\n</data>'
    size = f'width="{len(rows[0])}" height="{len(rows)}"'
    return f'<layer name="{name}" {size} {attributes}>{data}</layer>\n'


def make_tmx_object_layer(name, *elements):
    return f'<objectgroup name="{name}">\n{"".join(elements)}</objectgroup>\n'


def make_tmx_object(column, row, attributes="", children=""):
    geometry = f'x="{16 * column}" y="{16 * row}" width="16" height="16"'
    return f"<object {geometry} {attributes}>{children}</object>\n"


def make_json_map(layers, width=4, height=3, **fields):
    size = {"width": width, "height": height, "tilewidth": 16, "tileheight": 16}
    return json.dumps({"orientation": "orthogonal", **size, "layers": layers, **fields}, indent=1)


def make_json_layer(name, rows=FLOOR, **fields):
    size = {"width": len(rows[0]), "height": len(rows)}
    return {
        "type": "tilelayer",
        "name": name,
        **size,
        "data": parse_ids(rows).ravel().tolist(),
        **fields,
    }


def make_ldtk_layer(name, layer_type, rows=FLOOR, grid_size=16, **fields):
    size = {"__cWid": len(rows[0]), "__cHei": len(rows), "__gridSize": grid_size}
    cells = parse_ids(rows).ravel().tolist() if layer_type == "IntGrid" else []
    return {
        "__identifier": name,
        "__type": layer_type,
        **size,
        "layerDefUid": 1,
        "intGridCsv": cells,
    } | fields


def make_ldtk_entity(name, column, row, **fields):
    geometry = {
        "px": [16 * column + 8, 16 * row + 16],
        "__pivot": [0.5, 1],
        "width": 16,
        "height": 24,
    }
    field_instances = [{"__identifier": key, "__value": value} for key, value in fields.items()]
    return {"__identifier": name, **geometry, "fieldInstances": field_instances}


def make_ldtk_level(name, *layers, width=4, height=3):
    return {"identifier": name, "pxWid": 16 * width, "pxHei": 16 * height, "layerInstances": layers}


def make_ldtk_project(*levels, **fields):
    names = ["stone", "ladder", "spikes"]
    values = [{"value": value, "identifier": name} for value, name in enumerate(names, 1)]
    tags = [{"enumValueId": "Lava", "tileIds": [7]}]
    definitions = {
        "layers": [{"uid": 1, "intGridValues": values}],
        "tilesets": [{"uid": 2, "enumTags": tags}],
    }
    return json.dumps(
        {"jsonVersion": "1.5.3", "defs": definitions, "levels": levels, **fields}, indent=1
    )


def encode_lvl(*words):
    return np.array(words, "<i4").tobytes()


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def load_content(path, content, **options):
    return load_level(write_file(path, content), **options)


def get_rows(level):
    return level.to_text().split()
