import sys

import pytest
from level_files import load_content, write_file

from platformer_env.formats import level_from_toml, list_source_files, load_level
from platformer_env.formats.native.toml_table import find_closing_delimiters
from platformer_env.helpers.errors import LevelError
from platformer_env.world.physics import PHYSICS_PROFILES
from platformer_env.world.room_objects import Enemy, Link
from platformer_env.world.tiles import Tile

DOCUMENT = """\
version = 1
camera = "page"

[physics]
profile = "runner"
gravity = 0.8

[[rooms]]
name = "yard"
tiles = '''
P.<D
####
'''
scenery = '''
1.O
.
'''
enemies = [{ cell = [2, 0], speed = 2 }]
links = [
    { cell = [3, 0], room = "hall" },
]

[[rooms]]
name = "hall"
theme = "cave"
tiles = '''
GP.G
####
'''
links = [{ cell = [0, 0], room = 0, arrival = [1, 0] }]
"""


def make_linking_document(target_path):
    return f"version = 1\ntiles = 'P.D'\nlinks = [{{ cell = [2, 0], file = '{target_path}' }}]\n"


def test_document_defines_all_level_attributes():
    level = level_from_toml(DOCUMENT)
    yard, hall = level.rooms
    assert (level.physics, level.camera) == (
        PHYSICS_PROFILES["runner"].replace(gravity=0.8),
        "page",
    )
    assert yard.enemies == (Enemy((2, 0), Tile.ENEMY_LEFT, 2),)
    assert yard.scenery.tolist() == [[1, 0, 50, 0], [0, 0, 0, 0]]
    assert (yard.links, hall.links) == ((Link((3, 0), 1, (1, 0)),), (Link((0, 0), 0, (1, 0)),))
    assert hall.theme == "cave"


def test_line_endings_and_name_case_are_ignored(tmp_path):
    text = "\ufeff" + DOCUMENT.replace("\n", " \r\n")
    for name in ('"page"', '"runner"', '"cave"', '"hall" }'):
        text = text.replace(name, name.upper())
    assert load_content(tmp_path / "a.TOML", text) == level_from_toml(DOCUMENT)


@pytest.mark.parametrize(
    ("original", "replacement", "message"),
    [
        ("version = 1", "version = 2", "line 1: this release reads version 1, not 2"),
        ("version = 1", "", "must begin with: version = 1"),
        ('"page"', '"zoom"', "line 2: camera must be one of"),
        ('"page"', "page", "not valid TOML.*line 2"),
        ("camera", "kamera", "line 2: unknown key 'kamera'"),
        ("0.8", "-1", "line 6: gravity must be"),
        ("gravity", "gravty", "line 6: unknown key 'gravty'"),
        ("####\n'''\nscenery", "##x#\n'''\nscenery", "line 12, column 3: unknown character 'x'"),
        ("1.O", "1.Z", "line 15, column 3: unknown character 'Z'"),
        ("1.O\n.", "1.O", "line 14: scenery is 3×1, but tiles is 4×2"),
        ("[2, 0], speed", "[1, 0], speed", r"line 18: no enemy is drawn at \(1, 0\)"),
        ("speed = 2", "speed = nan", "line 18: speed must be"),
        ('room = "hall"', 'room = "hal"', "line 20: room must name exactly one of 'yard', 'hall'"),
        ("[3, 0], room", "[1, 0], room", "line 20: .* not on an exit or a door"),
        ("GP.G", "G..G", "line 20: the link needs an arrival"),
        ('"cave"', '"space"', "line 25: unknown theme"),
        ('"cave"', "3", "line 25: theme must be a string"),
        ("arrival = [1, 0]", "arrival = [1, 1]", "line 30: the arrival .* inside a solid"),
        ("arrival = [1, 0]", "arrival = [1]", r"line 30: arrival must be \[column, row\]"),
        ("P.<D", "..<D", "no P marks the start"),
        ('"page"', "[" * 5000, "not valid TOML"),
        ("camera", "a." * 10**5 + "a", "line 2: a row or a key exceeds the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_parse_error_reports_file_and_line(tmp_path, original, replacement, message):
    with pytest.raises(LevelError, match=rf"bad\.toml: .*{message}"):
        load_content(tmp_path / "bad.toml", DOCUMENT.replace(original, replacement))


def test_cyclic_file_links_resolve(tmp_path):
    first_path = write_file(tmp_path / "a.toml", make_linking_document("more/b.toml"))
    second_path = write_file(tmp_path / "more" / "b.toml", make_linking_document("../a.toml"))
    assert [room.links[0].room for room in load_level(first_path).rooms] == [1, 0]
    assert list_source_files(first_path) == [first_path.resolve(), second_path.resolve()]


def test_link_to_other_format_arrives_at_its_start(tmp_path):
    write_file(tmp_path / "b.txt", ".PG")
    level = load_content(tmp_path / "a.toml", make_linking_document("b.txt"))
    assert level.rooms[0].links == (Link((2, 0), 1, (1, 0)),)


def test_missing_linked_file_is_reported_and_listed(tmp_path):
    path = write_file(tmp_path / "a.toml", make_linking_document("b.toml"))
    with pytest.raises(LevelError, match=r"a\.toml: line 3: .*b\.toml: No such file"):
        load_level(path)
    assert [source_path.name for source_path in list_source_files(path)] == ["a.toml", "b.toml"]


def test_string_document_rejects_file_links(tmp_path):
    with pytest.raises(LevelError, match="cannot refer to the file"):
        level_from_toml(make_linking_document(write_file(tmp_path / "b.txt", "PG")))


@pytest.mark.parametrize(
    ("prefix", "expected"),
    [
        ('physics = {\n  gravity = "high",', "}"),
        ('rooms = [\n  { links = [  # ]\n  {a = \'}\', b = "\\"]"},', "]}]"),
        ("[[rooms]]\nname = '''['''\nx = [{ tiles = '''\n[#", "'''}]"),
    ],
)
def test_find_closing_delimiters_completes_toml_prefix(prefix, expected):
    assert find_closing_delimiters(prefix) == expected


@pytest.mark.skipif(sys.version_info < (3, 15), reason="tomllib reads TOML 1.1 from Python 3.15")
def test_multiline_inline_table_error_reports_line():
    text = 'version = 1\ntiles = "P"\nphysics = {\ngravity = "high",\nprofile = "runner",\n}'
    with pytest.raises(LevelError, match=r"^line 4"):
        level_from_toml(text)
