import json
import tracemalloc

import pytest
from level_files import (
    COMPRESSORS,
    FLOOR,
    encode_base64,
    format_csv,
    get_rows,
    load_content,
    make_json_layer,
    make_json_map,
    make_tmx,
    make_tmx_layer,
    make_tmx_object,
    make_tmx_object_layer,
    parse_ids,
    write_file,
)

from platformer_env.formats import list_source_files
from platformer_env.formats.imported.vocabulary import get_default_role
from platformer_env.helpers.errors import LevelError
from platformer_env.world.physics import PHYSICS_PROFILES

BASIC_ROWS = ["....", "P..G", "####"]
FLIPPED_GIDS = parse_ids(FLOOR) | [0x8000_0000, 0x4000_0000, 0x2000_0000, 0] * parse_ids(FLOOR)
TILE_ELEMENTS = "".join(
    f'\n <tile gid="{gid}"/>' if gid else "<tile/>" for gid in FLIPPED_GIDS.ravel()
)
TILESET = """<tileset name="t" tilewidth="16" tileheight="16"><image source="missing.png"/>
<tile id="0"><properties><property name="collides" type="bool" value="true"/></properties></tile>
<tile id="1"><properties><property name="isLethal" type="bool" value="true"/></properties></tile>
<tile id="2" class="Coin"/>
</tileset>"""


def make_base64_data(raw, compression):
    text = encode_base64(raw, compression)
    return f'<data encoding="base64" compression="{compression}">\n {text}\n</data>'


@pytest.fixture
def load_tmx(tmp_path):
    def load_elements(*elements, **options):
        return load_content(tmp_path / "a.tmx", make_tmx("".join(elements)), **options)

    return load_elements


@pytest.mark.parametrize(
    "data",
    [
        f'<data encoding="csv">{format_csv(FLIPPED_GIDS)}</data>',
        f"<data>{TILE_ELEMENTS}</data>",
        f"<data>{TILE_ELEMENTS.replace('<tile/>', '<tile></tile>', 3)}</data>",
        *(make_base64_data(FLIPPED_GIDS.astype("<u4"), compression) for compression in COMPRESSORS),
    ],
    ids=lambda data: data[:45],
)
def test_tmx_encodings_decode_flipped_tiles(load_tmx, data):
    level = load_tmx(make_tmx_layer("Tile Layer 1", data=data), solid=1)
    assert (get_rows(level), level.physics) == (BASIC_ROWS, PHYSICS_PROFILES["runner"])


@pytest.mark.parametrize("compression", [None, *COMPRESSORS])
def test_json_encodings_decode(tmp_path, compression):
    cells = make_json_layer("background")
    if compression is not None:
        cells |= {
            "encoding": "base64",
            "compression": compression,
            "data": encode_base64(parse_ids(FLOOR), compression),
        }
    assert (
        get_rows(load_content(tmp_path / "a.json", "\ufeff" + make_json_map([cells]))) == BASIC_ROWS
    )


def test_infinite_map_is_cropped_to_tiles_and_objects(tmp_path):
    chunks = (f'<chunk x="{x}" y="-2" width="2" height="2">0,0,1,1</chunk>' for x in (-2, 0))
    body = make_tmx_layer("Layer 1", data=f'<data encoding="csv">{"".join(chunks)}</data>')
    body += make_tmx_object_layer("Things", make_tmx_object(-2, -3, 'type="Player"'))
    level = load_content(tmp_path / "a.tmx", make_tmx(body, 99, 99, 'infinite="1"'))
    assert get_rows(level) == ["P...", "...G", "####"]


def test_single_row_infinite_map_gets_free_row_for_endpoints(tmp_path):
    data = '<data encoding="csv"><chunk x="0" y="0" width="3" height="1">1,1,1</chunk></data>'
    text = make_tmx(make_tmx_layer("Ground", data=data), attributes='infinite="1"')
    assert get_rows(load_content(tmp_path / "a.tmx", text)) == ["P.G", "###"]


def test_layers_inherit_group_names_and_offsets(load_tmx):
    child_layer = make_tmx_layer("a", ["1111"], 'offsety="16"')
    ground = f'<group name="Terrain" offsety="16">{child_layer}</group>'
    art = f'<group name="Background">{make_tmx_layer("walls", ["1111"])}</group>'
    assert get_rows(load_tmx(ground, art)) == BASIC_ROWS


def test_external_tileset_properties_assign_roles(load_tmx, tmp_path):
    write_file(tmp_path / "sets" / "t.tsx", TILESET)
    level = load_tmx(
        '<tileset firstgid="2" source="sets/t.tsx"/>',
        make_tmx_layer("World", [".45.", "....", "2232"]),
    )
    assert get_rows(level) == [".o..", "P..G", "##^#"]
    assert [path.name for path in list_source_files(tmp_path / "a.tmx")] == ["a.tmx", "t.tsx"]


def test_tiles_with_collision_shapes_are_solid(load_tmx):
    tileset = (
        '<tileset firstgid="1"><tile id="0"><objectgroup><object/></objectgroup></tile></tileset>'
    )
    assert (
        get_rows(load_tmx(tileset, make_tmx_layer("World", ["2222", "2222", "1111"]))) == BASIC_ROWS
    )


def test_legacy_json_tile_properties_assign_roles(tmp_path):
    tilesets = [{"firstgid": 1, "tileproperties": {"1": {"isLethal": "true"}}}]
    text = make_json_map(
        [make_json_layer("Ground", ["....", "....", "1121"], properties={})], tilesets=tilesets
    )
    assert get_rows(load_content(tmp_path / "a.tmj", text))[2] == "##^#"


def test_templates_supply_names_shapes_and_tilesets(load_tmx, tmp_path):
    write_file(tmp_path / "t.tsx", TILESET)
    write_file(
        tmp_path / "x" / "a.tx",
        '<template><tileset firstgid="9" source="../t.tsx"/><object gid="11"/></template>',
    )
    write_file(
        tmp_path / "b.tj",
        json.dumps({"type": "template", "object": {"name": "Mob", "width": 16, "height": 16}}),
    )
    write_file(tmp_path / "hero.tx", "<template><object/></template>")
    instances = [("x/a.tx", 16, 16), ("b.tj", 32, 16), ("hero.tx", 56, 24)]
    elements = (
        f'<object template="{template_path}" x="{x}" y="{y}"/>' for template_path, x, y in instances
    )
    assert get_rows(
        load_tmx(make_tmx_layer("Ground"), make_tmx_object_layer("Things", *elements))
    ) == [".o..", "G.<P", "####"]


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ('<object x="1" y="15" width="47" height="33"/>', ["###.", "###."]),
        ('<object x="16" y="32" width="32" height="3"/>', ["....", ".##."]),
        ('<object x="32" y="16" width="32" height="16" rotation="90"/>', [".#..", ".#.."]),
        ('<object x="0" y="48"><polygon points="0,0 64,0 64,-32"/></object>', ["..uU", "uU##"]),
        ('<object x="0" y="32"><polyline points="0,0 48,0"/></object>', ["....", "###."]),
        ('<object x="0" y="16" width="64" height="64"><ellipse/></object>', [".##.", "####"]),
        ('<object gid="1" x="16" y="48" width="32" height="16"/>', ["....", ".##."]),
        ('<object x="-900" y="32" width="9000" height="900"/>', ["....", "####"]),
    ],
)
def test_collision_objects_rasterize_as_solids(load_tmx, shape, expected):
    level = load_tmx(
        make_tmx_layer("Art", ["1111"] * 3),
        make_tmx_object_layer("collision", shape),
        start=(0, 0),
        exit=(1, 0),
    )
    assert get_rows(level) == ["PG..", *expected]


def test_objects_are_classified_by_name_type_class_property_or_layer(load_tmx):
    direction_property = '<properties><property name="right" value="true"/></properties>'
    elements = (
        make_tmx_object(0, 2, 'name="mainPlayer"'),
        make_tmx_object(3, 1, 'class="Door"'),
        make_tmx_object(1, 0, 'type="coin"'),
    )
    text_object = make_tmx_object(0, 0, 'name="exit"', "<text>This way</text>")
    level = load_tmx(
        make_tmx_layer("Ground"),
        make_tmx_object_layer("A", *elements, text_object),
        make_tmx_object_layer("Enemies", make_tmx_object(2, 0, children=direction_property)),
    )
    assert get_rows(level) == [".o..", "P.>G", "####"]
    assert "start: 'mainPlayer'" in level.notes


def test_door_at_start_is_not_exit(load_tmx):
    elements = (
        make_tmx_object(0, 1, 'type="Player"'),
        make_tmx_object(0, 1, 'type="Door"'),
        make_tmx_object(3, 1, 'type="Door"'),
    )
    level = load_tmx(make_tmx_layer("Ground"), make_tmx_object_layer("A", *elements))
    assert (get_rows(level), level.rooms[0][level.start]) == (BASIC_ROWS, 0)


@pytest.mark.parametrize(
    ("role", "names"),
    [
        ("solid", ["Platforms", "TERRAIN", "walls", "Collision Layer", "ground2"]),
        ("start", ["mainPlayer", "MAINPLAYER", "Spawn Point", "playerstart", "hero"]),
        ("exit", ["flag_end", "Door", "End"]),
        ("enemy", ["EnemyEntity", "Enemies", "Mob", "EnemySpawn"]),
        ("coin", ["coinentity", "Items", "treasure"]),
        ("hazard", ["Don't Touch", "Bombs", "isLethal", "Player Death Zones"]),
        ("one_way", ["OneWayPlatforms", "one-way"]),
        ("art", ["walls_background", "Enemy Paths"]),
        ("ladder", ["Ladders", "climbable"]),
        (None, ["ForeGround", "Indoors", "wallpaper", "grass_end", "Tile Layer 1"]),
    ],
)
def test_default_terms_map_to_roles(role, names):
    assert {name: get_default_role(name) for name in names} == dict.fromkeys(names, role)


def test_role_options_replace_default_terms(load_tmx):
    body = (
        make_tmx_layer("Platforms"),
        make_tmx_layer("Walls", [".1"]),
        make_tmx_layer("Stuff", ["..1"]),
        make_tmx_object_layer("A", make_tmx_object(3, 1, 'name="x"')),
    )
    level = load_tmx(*body, one_way="platforms", solid=["Stuff"], start="X")
    assert get_rows(level) == ["..#.", "G..P", "===="]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solid": "Grund"}, "option solid names 'grund', but the map has only 'Ground'"),
        ({"coin": 1.5}, "option coin must be a name"),
        ({"coin": "Ground", "solid": "Ground"}, "coin and solid both name"),
        ({"level": 0}, "no option 'level'"),
    ],
)
def test_invalid_option_is_reported(load_tmx, options, message):
    with pytest.raises(LevelError, match=message):
        load_tmx(make_tmx_layer("Ground"), **options)


DISTANT_CHUNKS = "".join(f'<chunk x="{x}" y="0" width="1" height="1">1</chunk>' for x in (0, 10**9))
INVALID_MAP_BY_MESSAGE = {
    "isometric; only orthogonal": make_tmx(
        make_tmx_layer("a"), attributes='orientation="isometric"'
    ),
    "line 5: not valid XML": make_tmx(make_tmx_layer("a"))[:-20],
    "layer 'a': there are 2 cells where the size requires 12": make_tmx(
        make_tmx_layer("a", data="<data>1,1</data>")
    ),
    "not a list of non-negative integers": make_tmx(make_tmx_layer("a", data="<data>1,-1</data>")),
    "layer 'a': there are more cells": make_tmx(
        make_tmx_layer("a", data=make_base64_data(bytes(30 << 20), "zlib"))
    ),
    "there are more cells than the 12": make_tmx(
        make_tmx_layer("a", data=make_base64_data(bytes(30 << 20), "zstd"))
    ),
    "there are fewer cells": make_tmx(
        make_tmx_layer("a", data=make_base64_data(bytes(44), "gzip"))
    ),
    "damaged": make_tmx(
        make_tmx_layer("a", data='<data encoding="base64" compression="zlib">AAAA</data>')
    ),
    "unknown compression 'lzma'": make_tmx(
        make_tmx_layer("a", data='<data encoding="base64" compression="lzma"/>')
    ),
    "5000×3 cells; the limits": make_tmx(make_tmx_layer("a"), width=5000),
    "1000000001×1 cells; the limits": make_tmx(
        make_tmx_layer("a", data=f"<data>{DISTANT_CHUNKS}</data>")
    ),
    "object 7: x must be a number": make_tmx(
        make_tmx_object_layer("a", '<object id="7" x="nan"/>')
    ),
    "exceed the limit": make_tmx(
        make_tmx_object_layer("walls", '<object width="1e6" height="1e6"/>' * 20), 2048, 2048
    ),
    "entities": '<!DOCTYPE map [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]><map>&b;</map>',
    "custom property: name is missing": make_tmx(
        "<properties><property/></properties>" + make_tmx_layer("a")
    ),
    "100 deep": make_tmx("<group>" * 5000),
    "nested too deeply": '{"layers": ' + "[" * 100_000,
    "line 1, column 11: not valid JSON": '{"layers":',
    "not a Tiled map, but a 'tileset'": TILESET,
    "gone.tsx: No such file": make_tmx(
        '<tileset firstgid="1" source="gone.tsx"/>' + make_tmx_layer("a")
    ),
    "not a regular file": make_tmx('<tileset firstgid="1" source="."/>' + make_tmx_layer("a")),
    "not a Tiled tileset": make_tmx(
        '<tileset firstgid="1" source="bad.tmx"/>' + make_tmx_layer("a")
    ),
    "cannot use another": make_tmx(make_tmx_object_layer("a", '<object template="loop.tx"/>')),
}


@pytest.mark.parametrize("message", INVALID_MAP_BY_MESSAGE)
def test_invalid_map_is_rejected_with_bounded_memory(tmp_path, message):
    write_file(tmp_path / "loop.tx", '<template><object template="loop.tx"/></template>')
    tracemalloc.start()
    try:
        with pytest.raises(LevelError, match=rf"bad\.tmx: .*{message}"):
            load_content(tmp_path / "bad.tmx", INVALID_MAP_BY_MESSAGE[message])
        assert tracemalloc.get_traced_memory()[1] < 10 << 20
    finally:
        tracemalloc.stop()
