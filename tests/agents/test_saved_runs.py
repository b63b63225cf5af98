"""Tests of run storage, resumption and the bundled agents."""

import functools
import json
import pickle
import signal
import subprocess
import sys
import time

import gymnasium as gym
import numpy as np
import pytest

import platformer_env as pe
from platformer_env.agents import Run, Task, list_bundled_agents, load_agent, resume
from platformer_env.agents.roster import BUNDLED_DIRECTORY


def test_run_directory_is_self_contained(train_short_run, working_directory):
    level = pe.load_level("hop.txt")
    train_short_run().folder.rename("moved")
    (working_directory / "hop.txt").unlink()
    assert load_agent("moved").options["level"] == level
    assert str(working_directory) not in (working_directory / "moved/run.json").read_text()


def test_task_survives_json_round_trip():
    task = Task.from_game(
        "medium",
        physics=pe.PhysicsRange("runner", gravity=(0.9, 1.1)),
        difficulty=pe.Difficulty.named("medium").without("cave"),
        reward=pe.Rewards(coin=0.5),
        num_levels=3,
        frameskip=2,
    )
    assert Task.from_json(json.loads(json.dumps(task.to_json()))).config == task.config


def test_stored_task_rejects_import_path():
    with pytest.raises(ValueError, match="cannot store the option level_sampler"):
        Task.from_json({"env_id": "easy", "options": {"level_sampler": "os:getcwd"}})


@pytest.mark.parametrize(
    ("file_name", "corrupt_bytes", "expected_message"),
    [
        ("run.json", lambda content: content[:50], "damaged"),
        ("run.json", lambda content: content.replace(b'"seed": 0', b'"seed": 1'), "checksum"),
        (
            "run.json",
            lambda content: content.replace(b'"version": 1', b'"version": 9'),
            "version 9",
        ),
        ("model.safetensors", lambda content: content[:-9], "damaged"),
        (
            "model.safetensors",
            lambda content: content[:-9] + bytes([content[-9] ^ 1]) + content[-8:],
            "weights",
        ),
        ("model.safetensors", lambda content: pickle.dumps({}), "damaged"),
    ],
)
def test_corrupt_file_error_names_cause(
    train_short_run, file_name, corrupt_bytes, expected_message
):
    path = train_short_run().folder / file_name
    path.write_bytes(corrupt_bytes(path.read_bytes()))
    with pytest.raises(ValueError, match=f"{file_name}.*{expected_message}"):
        load_agent(path.parent)


@pytest.mark.parametrize("agent", ["ppo", "fast"])
def test_resume_restores_weights_and_optimizer(train_short_run, agent):
    run = train_short_run(agent, steps=4096)
    initial_checkpoint = run.load_last_checkpoint()
    restored_checkpoint = resume(run.folder, progress_bar=False).load_last_checkpoint()
    np.testing.assert_equal(restored_checkpoint.state, initial_checkpoint.state)
    final_checkpoint = resume(run.folder, steps=8192, progress_bar=False).load_last_checkpoint()
    assert final_checkpoint.step_count == Run.load(run.folder).budget == 8192
    assert (
        final_checkpoint.state["optimiser.0.step"]
        == 2 * initial_checkpoint.state["optimiser.0.step"]
    )
    assert final_checkpoint.curve[: len(initial_checkpoint.curve)] == initial_checkpoint.curve


def test_run_logs_to_tensorboard_and_keeps_three_checkpoints(train_short_run):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    run = train_short_run(steps=3000, settings={"num_envs": 8})
    events = EventAccumulator(str(run.folder / "tensorboard")).Reload()
    assert {"rollout/success_rate", "train/value_loss"} <= set(events.Tags()["scalars"])
    assert len(list(run.folder.glob("checkpoints/*"))) == 3


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGKILL"])
def test_run_resumes_after_signal(
    working_directory, require_train_extra, run_json_command, signal_name
):
    command_line = "train pit.txt --steps 163840 --time-limit 200 --out run"
    command = [sys.executable, "-m", "platformer_env", *command_line.split()]
    # A background job inherits an ignored SIGINT.
    enable_sigint = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, preexec_fn=enable_sigint
    ) as process:
        while not (working_directory / "run/model.safetensors").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(getattr(signal, signal_name))
        stdout = process.communicate()[0]
    if signal_name == "SIGINT":
        assert (process.returncode, b"--resume run" in stdout) == (130, True)
    interrupted_run = Run.load("run")
    curve = interrupted_run.curve
    assert 0 < interrupted_run.steps < 163840
    result = run_json_command(f"{command_line} --resume")
    assert 163840 - 4096 < result["steps"] <= 163840
    assert result["success_rate"] > 0.8
    assert interrupted_run.curve[: len(curve)] == curve


@pytest.mark.parametrize("env_name", ["classic", "ledges", "patrol", "hills", "topdown", "easy"])
def test_bundled_agent_reaches_success_threshold(env_name):
    assert load_agent(env_name).evaluate(60, against_planner=False).success_rate >= 0.9


def test_bundled_agents_load_and_fit_size_limit():
    assert sum(path.stat().st_size for path in BUNDLED_DIRECTORY.glob("*/*")) < 5e6
    env_names = [load_agent(name).task.name.lower() for name in list_bundled_agents()]
    assert env_names == list_bundled_agents() != []


def test_bundled_agent_runs_without_torch():
    script = (
        "import sys, platformer_env.cli as cli; cli.main(['eval', 'ledges', '--no-planner']);"
        "assert not {'torch', 'pygame'} & set(sys.modules)"
    )
    assert b"Won" in subprocess.check_output([sys.executable, "-c", script])


def test_agent_rejects_incompatible_env():
    with pytest.raises(ValueError, match="compass=True"):
        load_agent("classic", compass=False)
    with pytest.raises(ValueError, match="top-down"):
        load_agent("classic", "topdown")
    with pytest.raises(ValueError, match="observation shapes"):
        load_agent("classic")(gym.make("Platformer/Easy-v1", obs_type="vector").reset()[0])
