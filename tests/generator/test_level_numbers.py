"""Tests that generation is deterministic per level number and that the splits are disjoint."""

import gc
import hashlib
import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import platformer_env as pe
from platformer_env.generator import PRESETS, SPLITS
from platformer_env.generator.splits import compute_split_checksum

# Changing a hash invalidates all published results, and requires new env ids.
EXPECTED_HASHES = {
    "easy": "98f4c06ba5797185",
    "medium": "39bc44b6c5816332",
    "hard": "0739be2bf5c2cd3a",
    "intro": "bc3cd120c15a1958",
    "quest": "67450ea4b1cd74ea",
}
PINNED_SEEDS = [seed for seeds in SPLITS.values() for seed in (*seeds[:40], seeds[-1])]


def get_fingerprint(level):
    return level.digest + level.solution.hex()


@pytest.mark.parametrize("difficulty", PRESETS)
def test_levels_and_solutions_match_pinned_hashes(difficulty):
    fingerprints = "".join(get_fingerprint(pe.generate(seed, difficulty)) for seed in PINNED_SEEDS)
    assert hashlib.sha256(fingerprints.encode()).hexdigest()[:16] == EXPECTED_HASHES[difficulty]


def test_generate_sets_name_number_and_physics():
    level = pe.generate(np.int64(7), "Medium")
    assert (level.name, level.number, type(level.number)) == ("medium-7", 7, int)
    assert level.physics == pe.Physics.profile("runner")


@pytest.mark.slow
def test_subprocess_without_jit_generates_identical_level():
    script = "import platformer_env as pe; level = pe.generate(3, 'easy')\n"
    script += "print(level.digest + level.solution.hex())"
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "PYTHONHASHSEED": "1"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert output.strip() == get_fingerprint(pe.generate(3, "easy"))


def test_generate_is_thread_safe():
    expected = [get_fingerprint(pe.generate(seed)) for seed in range(200)]
    with ThreadPoolExecutor(4) as executor:
        assert list(map(get_fingerprint, executor.map(pe.generate, range(200)))) == expected


@pytest.mark.parametrize("difficulty", ["easy", "medium", "hard"])
def test_solid_cell_checksum_equals_split_index(difficulty):
    for split_index, seeds in enumerate(SPLITS.values()):
        levels = [pe.generate(seed, difficulty) for seed in (*seeds[:100], seeds[-1])]
        assert {compute_split_checksum(level.rooms[0].tiles) for level in levels} == {split_index}
        assert len({level.to_text() for level in levels}) == len(levels)


def test_splits_are_disjoint_for_small_layout_space():
    difficulty = pe.Difficulty(
        min_width=20, max_width=20, height=10, max_gap=0, max_step=1, max_drop=1, landing=6,
        enemies=0, spikes=0, coins=0, structures=["hills"],
    )  # fmt: skip
    layouts_by_split = [
        {pe.generate(seed, difficulty).to_text() for seed in seeds[:200]}
        for seeds in SPLITS.values()
    ]
    assert max(map(len, layouts_by_split)) < 100
    assert len(set.union(*layouts_by_split)) == sum(map(len, layouts_by_split))


def test_level_memory_is_bounded_and_released():
    pe.generate(0)
    tracemalloc.start()
    try:
        levels = [pe.generate(seed) for seed in range(200)]
        allocated_bytes = tracemalloc.get_traced_memory()[0]
        del levels
        gc.collect()
        retained_bytes = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert allocated_bytes / 200 * 100_000 < 0.8e9
    assert retained_bytes < allocated_bytes / 20
