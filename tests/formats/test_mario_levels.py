"""Tests of the Mario-style text reader, and of automatic start and exit selection."""

import pytest
from level_files import get_rows

from platformer_env.formats import parse_text
from platformer_env.formats.ends.reachability import ReachabilityEstimator
from platformer_env.helpers.errors import LevelError
from platformer_env.world.physics import PHYSICS_PROFILES
from platformer_env.world.tiles import Tile


def parse_lines(*lines, **options):
    return parse_text("\n".join(lines), **options)


def test_default_legend_decodes():
    level = parse_lines("-%|o1?-----", "M---<>--gF-", "XX#S[]BbXXX")
    assert get_rows(level) == [".=.o.#.....", "P...##..<G.", "###########"]
    assert level.physics == PHYSICS_PROFILES["runner"]
    assert "invisible blocks" in level.notes[0]


def test_options_override_character_roles():
    level = parse_lines("M-HSE-F", "XXXXXXX", hazard="H", one_way="S", enemy="")
    assert get_rows(level)[0] == "P.^=..G"


def test_ambiguous_text_error_mentions_format_option():
    with pytest.raises(LevelError, match=r"line 1, column 3: unknown character '\.'.*format="):
        parse_lines("--.", "###")
    assert get_rows(parse_lines("M F", "XXX", format="mario")) == ["P.G", "###"]


def test_airborne_enemies_move_to_unoccupied_floor_cells():
    level = parse_lines("E---E--E-", "----E----", "M-------F", "XXXXXXX-X")
    assert get_rows(level) == ["<......<.", ".........", "P...<<..G", "#######.#"]


def test_enemy_embedded_in_ground_moves_up():
    assert get_rows(parse_lines("M---F", "XXEXX")) == ["P.<.G", "#####"]


@pytest.mark.parametrize(
    ("lines", "expected_start"),
    [
        (["----------", "--XXXXXXXX"], (2, 0)),  # no floor in the first column
        (["----------", "X---------", "X---------", "X---------", "XXXXXXXXXX"], (1, 3)),
        (["XXX-------", "--X-------", "XXXXXXXXXX"], (3, 1)),  # a sealed room
        (["-E--------", "XXXXXXXXXX"], (5, 0)),
    ],
)
def test_selected_start_is_safe_and_unenclosed(lines, expected_start):
    assert parse_lines(*lines).start == expected_start


def test_selected_exit_is_outside_enclosed_region():
    level = parse_lines("--------XXXX", "--------X---", "XXXXXXXXXXXX")
    assert get_rows(level)[1] == "P......G#..."


def test_selected_exit_is_rightmost_despite_unreachable_gap():
    level = parse_lines("-" * 90, "X" * 20 + "-" * 9 + "X" * 61)
    assert (level.start, level.rooms[0][89, 0]) == ((0, 0), Tile.EXIT)
    assert level.notes[-1].endswith("may be out of reach")


@pytest.mark.parametrize(
    ("gap_width", "ledge_height", "is_reachable"),
    [(6, 0, True), (8, 0, False), (3, 4, True), (0, 5, False)],
)
def test_reachability_matches_runner_jump_range(gap_width, ledge_height, is_reachable):
    ledge_rows = ["." * (2 + gap_width) + "#"] * ledge_height
    level = parse_text(
        "\n".join([".", *ledge_rows, "##" + "." * gap_width + "#"]), start=(0, ledge_height)
    )
    assert (
        ReachabilityEstimator(level.rooms[0].tiles).find_reachable_mask(level.start)[0, -1]
        == is_reachable
    )


def test_reachability_crosses_one_way_platform_only_upward():
    tiles = parse_text(".\n=\nP\n#").rooms[0].tiles
    assert ReachabilityEstimator(tiles).find_reachable_mask((0, 2))[0, 0]
    assert not ReachabilityEstimator(tiles).find_reachable_mask((0, 0))[2, 0]


def test_enemy_near_left_edge_does_not_reverse_direction():
    level = parse_text("------------\n------?-----\n---E--------\nXXXXXXX--XXX")
    assert level.to_text().split()[2] == "P..<.......G"
