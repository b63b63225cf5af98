"""Tests of env selection, level validation and the conditions in evaluation reports."""

import argparse
from pathlib import Path

import pytest

import platformer_env as pe
from platformer_env.agents import load_agent, solvability, train
from platformer_env.batch import EnvConfig
from platformer_env.cli import eval as eval_command
from platformer_env.cli import main
from platformer_env.cli import train as train_command
from platformer_env.evaluate import evaluate
from platformer_env.generator import SPLITS

UNSOLVABLE_LEVEL_TEXT = "###########\n#P...#...G#\n###########\n"
REQUIRED_LADDER_LEVEL_TEXT = "..G\n.H#\n" + ".H#\n" * 8 + "PH#\n###\n"
OPTIONAL_LADDER_LEVEL_TEXT = ".H..\nPH.G\n####\n"


def test_explicit_game_uses_defaults_and_report_lists_overrides(
    train_short_run, run_json_command, capsys
):
    overrides = {"physics": "hills", "reward": "sparse", "time_limit": 40, "frameskip": 2}
    run = train_short_run("fast", level=None, num_levels=2, **overrides)
    assert load_agent(run.folder, "easy").task.config == EnvConfig.from_kwargs("easy", frameskip=2)
    report = run_json_command(f"eval {run.folder} easy --episodes 1 --no-planner")
    assert report["options"] == {"frameskip": 2}
    assert report["training_options"] == overrides | {"num_levels": 2}
    assert run_json_command(f"eval {run.folder} --episodes 1 --no-planner")["options"] == overrides
    main(["eval", str(run.folder), "--episodes", "1", "--no-planner"])
    *_, evaluation_line, training_line = capsys.readouterr().out.splitlines()
    assert all(f"{name}={value}" in evaluation_line for name, value in overrides.items())
    assert "num_levels=2" in training_line


@pytest.mark.parametrize(
    ("options", "expected_split", "expected_text"),
    [
        ({"split": "test", "num_levels": 5}, "train", "of 3 train levels"),
        ({"split": "test"}, "train", "of 3 train levels"),
        ({"split": "test", "num_levels": 2}, "mixed", "of 3 levels (2 of them used in training)"),
        ({"level": [SPLITS["test"][1], 7]}, "mixed", "of 3 levels (1 of them used in training)"),
        ({"split": "test", "start_level": 3}, "test", "of 3 test levels"),
        ({"split": "test", "difficulty": "medium"}, "test", "of 3 test levels"),
    ],
)
def test_reported_split_reflects_training_level_overlap(
    train_short_run, options, expected_split, expected_text
):
    run = train_short_run("fast", **{"level": None} | options)
    result = load_agent(run.folder, "easy", time_limit=8).evaluate(3)
    assert result.summary()["split"] == expected_split
    assert expected_text in eval_command.describe_evaluation(result)


def test_climbing_level_is_rejected_without_climbing_actions(run_failing_command, monkeypatch):
    monkeypatch.setitem(solvability.BUDGETS_BY_MODE, "quick", 100_000)
    Path("needed.txt").write_text(REQUIRED_LADDER_LEVEL_TEXT)
    Path("optional.txt").write_text(OPTIONAL_LADDER_LEVEL_TEXT)
    for env_name in ("needed.txt", "quest"):
        assert "climbing=False" in run_failing_command(f"eval easy {env_name}")
    with pytest.raises(ValueError, match="climbing=False"):
        evaluate(load_agent("easy"), "easy", level="needed.txt")
    assert load_agent("easy", level="optional.txt").task.name == "optional"


def test_train_rejects_unsolvable_level(working_directory, require_train_extra):
    Path("closed.txt").write_text(UNSOLVABLE_LEVEL_TEXT)
    with pytest.raises(ValueError, match="closed is unsolvable"):
        train("easy", "fast", steps=256, level=["hop.txt", "closed.txt"])
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("env_name", "options"),
    [("classic", {}), ("journey", {}), ("hard", {}), ("easy", {"level": 3})],
)
def test_levels_with_known_solution_skip_planner(monkeypatch, env_name, options):
    planner_calls = []
    monkeypatch.setattr(
        solvability, "_get_planner_statuses", lambda *args: planner_calls.append(args)
    )
    solvability.check_solvable(EnvConfig.from_kwargs(env_name, **options))
    assert not planner_calls


def test_unsolvable_physics_sample_is_inconclusive():
    physics = pe.PhysicsRange("runner", gravity=(0.9, 1.1))
    config = EnvConfig.from_kwargs(
        "easy", level=pe.Level.from_text(UNSOLVABLE_LEVEL_TEXT), physics=physics
    )
    assert solvability._get_planner_statuses(config.level[0], config) == {"gave_up"}


@pytest.mark.parametrize("command", [train_command, eval_command])
def test_all_flags_have_help_text(command):
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    assert [action.dest for action in parser._actions if not action.help] == []
