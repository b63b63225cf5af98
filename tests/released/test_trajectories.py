"""Tests that released env ids keep their trajectories in every compilation mode.

A change to the trajectories requires a new env id.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from fingerprint import compute_fingerprint
from scenes import ALL_IDS, OBS_TYPES

from platformer_env.catalog import ENVS_BY_NAME

TESTS_DIRECTORY = Path(__file__).parents[1]
PINNED_HASHES = json.loads((TESTS_DIRECTORY / "released/trajectories.json").read_text())


def run_script(name, *arguments, **environment):
    command = [sys.executable, TESTS_DIRECTORY / name, *arguments]
    return subprocess.check_output(command, env=os.environ | environment, text=True)


@pytest.mark.parametrize("env_id", ALL_IDS)
def test_trajectories_match_pinned_hashes(env_id):
    assert {
        obs_type: compute_fingerprint(env_id, obs_type) for obs_type in OBS_TYPES
    } == PINNED_HASHES[env_id]


@pytest.mark.slow
def test_trajectories_match_on_generic_cpu():
    env_ids = [f"Platformer/{name}-v0" for name in ("Classic", "TopDown", "Hard")]
    stdout = run_script("fingerprint.py", *env_ids, NUMBA_CPU_NAME="generic")
    assert json.loads(stdout) == {env_id: PINNED_HASHES[env_id] for env_id in env_ids}


@pytest.mark.slow
@pytest.mark.parametrize("env_id", ["Platformer/Patrol-v0", "Platformer/Hills-v0"])
def test_trajectories_match_with_jit_disabled(env_id):
    """Run in the Python interpreter, which also checks every array index."""
    stdout = run_script("fingerprint.py", env_id, NUMBA_DISABLE_JIT="1")
    assert json.loads(stdout) == {env_id: PINNED_HASHES[env_id]}


@pytest.mark.slow
def test_soak_test_passes_with_bounds_checks():
    targets = [*ENVS_BY_NAME, "random maps"]
    lines = run_script(
        "soak.py", "5e5", *targets, NUMBA_BOUNDSCHECK="1", NUMBA_OPT="0"
    ).splitlines()
    assert len(lines) == len(targets)
