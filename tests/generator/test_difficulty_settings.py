"""Tests that `Difficulty` validates its settings and that generated levels satisfy them."""

import json
import pickle

import numpy as np
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

import platformer_env as pe
from platformer_env import Difficulty, Tile
from platformer_env.generator import PRESETS, STRUCTURES, structures_of
from platformer_env.generator.constraints import SETTING_BOUNDS

HARD = Difficulty.named("hard")


@pytest.mark.parametrize("difficulty", [*PRESETS.values(), HARD.replace(featured="cave", coins=0)])
def test_difficulty_round_trips_through_json_and_pickle(difficulty):
    json_copy = Difficulty.named(json.loads(json.dumps(difficulty.to_dict())))
    assert len({difficulty, json_copy, pickle.loads(pickle.dumps(difficulty))}) == 1


def test_names_are_case_and_order_insensitive():
    assert Difficulty.named("EASY") is PRESETS["easy"]
    assert Difficulty(structures=["Cave", "hills"]) == Difficulty(structures=("hills", "cave"))
    assert Difficulty.named({"coins": np.int64(3)}) == HARD.replace(coins=3)
    assert (Difficulty().name, Difficulty(coins=3).name) == ("hard", "custom")


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"max_gap": 6}, "max_gap must be an integer from 0 to 5"),
        ({"enemies": -1}, "enemies must be"),
        ({"coins": 1.5}, "coins must be"),
        ({"spikes": True}, "spikes must be"),
        ({"min_width": 90}, "min_width 90 exceeds max_width 80"),
        ({"structures": []}, "structures is empty"),
        ({"structures": "cave"}, "structures must be a list"),
        ({"structures": ["castle"]}, "structures has the unknown name 'castle'"),
        ({"structures": ["hills"], "featured": "cave"}, "'cave', which is not in structures"),
        ({"featured": "switchback", "backtracking": 0}, "switchback requires backtracking >= 4"),
        ({"structures": ["climb"], "height": 10}, "climb requires height >= 12"),
        ({"structures": ["bridges"], "min_width": 20, "max_width": 20, "landing": 6}, "max_width"),
        ({"gaps": 2}, "Difficulty setting 'gaps'"),
    ],
)
def test_invalid_setting_error_names_setting(overrides, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        Difficulty.named(overrides)


@pytest.mark.parametrize("difficulty", ["nightmare", 3, None])
def test_unknown_difficulty_error_lists_presets(difficulty):
    with pytest.raises(ValueError, match="easy, medium, hard"):
        pe.generate(0, difficulty)


@pytest.mark.parametrize("level_number", [-1, 2_000_000_000, 1.0, "7", True, None])
def test_generate_rejects_invalid_level_number(level_number):
    with pytest.raises(ValueError, match="level number must be an integer"):
        pe.generate(level_number)


@st.composite
def draw_boundary_difficulty(draw):
    values = {
        name: draw(st.sampled_from(bounds) | st.integers(*bounds))
        for name, bounds in SETTING_BOUNDS.items()
    }
    values["min_width"] = min(values["min_width"], values["max_width"])
    structures = draw(st.lists(st.sampled_from(list(STRUCTURES)), min_size=1, unique=True))
    featured = draw(st.sampled_from([None, *structures]))
    try:
        return Difficulty(**values, structures=structures, featured=featured)
    except ValueError:
        reject()


@settings(max_examples=200, deadline=None, derandomize=True)
@given(draw_boundary_difficulty(), st.integers(0, 1_999_999_999))
def test_levels_satisfy_boundary_settings(difficulty, level_number):
    level = pe.generate(level_number, difficulty)
    structures = structures_of(level_number, difficulty)
    room = level.rooms[0]
    assert level.solution
    assert structures, "the generator used the flat fallback level"
    assert set(structures) <= set(difficulty.structures)
    assert difficulty.featured in (None, *structures)
    assert difficulty.min_width <= level.width <= difficulty.max_width
    assert level.height <= difficulty.height
    assert len(room.enemies) <= difficulty.enemies
    assert np.count_nonzero(room.tiles == Tile.COIN) <= difficulty.coins
    assert difficulty.spikes or Tile.SPIKES not in room.tiles
    assert difficulty.max_gap or room.tiles[-1].all()


def test_generate_falls_back_to_flat_level_after_max_attempts(monkeypatch):
    monkeypatch.setattr("platformer_env.generator.candidates.MAX_BUILD_ATTEMPTS", 0)
    level = pe.generate(5)
    assert level.solution
    assert level.width == HARD.min_width


@pytest.mark.parametrize("structure", STRUCTURES)
def test_structure_can_be_excluded_or_required(structure):
    for level_number in range(25):
        assert structure not in structures_of(level_number, HARD.without(structure))
        assert structure in structures_of(level_number, HARD.replace(featured=structure))


@pytest.mark.parametrize("setting_name", SETTING_BOUNDS)
def test_setting_affects_generated_levels(setting_name):
    value = {"max_width": 68, "landing": 6}.get(setting_name, SETTING_BOUNDS[setting_name][0])
    difficulty = HARD.replace(**{setting_name: value})
    assert any(pe.generate(seed, difficulty) != pe.generate(seed, HARD) for seed in range(10))
