"""Tests that adding a tile, an enemy, a state field and a structure preserves released results."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

NEW_TILE_MEMBERS = "    ICE = 40\n    HOPPER_LEFT = 41\n    HOPPER_RIGHT = 42\n"
NEW_TILE_SPECS = """\
    Tile.ICE: TileSpec("%", "#ccccff", 0.9, TileFlag.WALL),
    Tile.HOPPER_LEFT: TileSpec("y", "#010101", -0.1, _HOPPER, 0.5, -1.5),
    Tile.HOPPER_RIGHT: TileSpec("Y", "#020202", -0.15, _HOPPER, 0.5, -1.25),
"""
HOPPER_PATH_BRANCH = """\
    elif TileFlag.HOPPING in flags:
        motion_paths.build_track_path(path, [(0, -2)])
"""
# Each entry is (module path, anchor line, source to insert after that line).
INSERTIONS = [
    ("world/tiles.py", "    PASSAGE = 39\n", NEW_TILE_MEMBERS),
    ("world/tiles.py", "    CHASING = 1 << 23\n", "    HOPPING = 1 << 27\n"),
    (
        "world/tiles.py",
        "_CHASER = _WALKER | TileFlag.CHASING\n",
        "_HOPPER = _WALKER | TileFlag.ON_TRACK | TileFlag.HOPPING\n",
    ),
    ("world/tiles.py", "KINDS = {\n", NEW_TILE_SPECS),
    ("level_data/entities.py", "build_flyer_path(path, cell_flags, cell)\n", HOPPER_PATH_BRANCH),
    ("simulation/state.py", "the jump button is accepted\n", "    is_slipping = Field(_DYNAMIC)\n"),
    ("generator/constraints.py", "STRUCTURES = {\n", '    "rink": StructureRequirements(4),\n'),
    (
        "generator/design.py",
        "_BUILD_FUNCTIONS = {\n",
        '    "rink": terrain_structures.build_hills,\n',
    ),
]
CHECK_SCRIPT = """
import gymnasium as gym, numpy as np, platformer_env as pe
from release_artifacts import EXPECTED_RESULTS, compute_initial_logits, hash_trajectory
from platformer_env.agents import Task
assert pe.Tile.ICE == 40
for trajectory in EXPECTED_RESULTS["0.1.0"]["games"]:
    is_vector = trajectory["options"].get("obs_type", "vector") == "vector"
    if is_vector and trajectory["id"].endswith(("Medium-v0", "Hard-v0")):  # includes a snapshot
        assert hash_trajectory("0.1.0", trajectory) == trajectory["digest"], trajectory
expected_logits = EXPECTED_RESULTS["0.1.0"]["runs"]["runs/tiles"]["first_scores"]
assert np.allclose(compute_initial_logits("0.1.0/runs/tiles"), expected_logits, atol=1e-5)
assert Task.from_game("Platformer/Easy-v0").config.tile_kinds == 10
ice_level = pe.Level.from_text("P%G")
assert Task.from_game("Platformer/Easy-v0", level=ice_level).config.tile_kinds == 41
env = gym.make("Platformer/Easy-v1", level=pe.Level.from_text("...\\n...\\nPyG\\n###"))
env.reset()
for _ in range(20):
    env.step(0)
assert env.unwrapped.batch.build_scene().sprites.tolist() == [[pe.Tile.HOPPER_LEFT, 98304, 65536]]
"""


@pytest.mark.slow
def test_extensions_preserve_released_trajectories_snapshots_and_agents(site):
    for module_path, anchor, inserted_source in INSERTIONS:
        path = site / "platformer_env" / module_path
        source = path.read_text()
        assert anchor in source, module_path
        path.write_text(source.replace(anchor, anchor + inserted_source, 1))
    script = f"import sys; sys.path.append({str(Path(__file__).parent)!r}){CHECK_SCRIPT}"
    environment = os.environ | {"NUMBA_OPT": "0"}  # compilation dominates the run time
    subprocess.run([sys.executable, "-c", script], cwd=site, env=environment, check=True)
