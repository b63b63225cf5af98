"""Every file in examples/ runs."""

import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))
EXPECTED_OUTPUTS = {
    "exploration_bonus": "mean bonus at step 1: 0.1000",
    "goal_conditioning": "mean reward after relabelling: 0.",
    "ray_casts": "observation keys: ['features', 'rays', 'floor_depths']",
    "safety_cost": "mean reward/jump per step: -0.01",
    "train_goal": "success rate: ",
    "wind": "wind +0.000: drifted +0.00 tiles",
}


@pytest.mark.slow
@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_example_prints_its_result(path, capsys, monkeypatch, tmp_path):
    if "stable_baselines3" in path.read_text() or "platformer_env.agents" in path.read_text():
        pytest.importorskip("stable_baselines3")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(path)])
    runpy.run_path(str(path), run_name="__main__")
    assert EXPECTED_OUTPUTS[path.stem] in capsys.readouterr().out
