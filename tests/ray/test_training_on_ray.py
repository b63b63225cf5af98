"""Tests of RLlib on real Ray processes. `make test-ray` runs them in a network namespace."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from platformer_env.agents import Run, Task, resume, train, untrained_agent
from platformer_env.agents.session import Session

pytestmark = [pytest.mark.ray, pytest.mark.timeout(900)]

TOTAL_TIMESTEPS = 400_000
NO_RAY_OR_TORCH_SCRIPT = """
import sys
sys.modules["ray"] = sys.modules["torch"] = None
from platformer_env.cli import main
main(sys.argv[1:])
"""


@pytest.fixture(scope="module", autouse=True)
def isolate_ray():
    """Require a loopback-only network before Ray is imported, and use a temporary `HOME`."""
    interfaces = json.loads(subprocess.check_output(["ip", "-json", "link", "show", "up"]))
    if [interface["ifname"] for interface in interfaces] != ["lo"]:
        pytest.fail(
            "these tests require a network namespace with only loopback: run `make test-ray`"
        )
    # The path of tmp_path exceeds the length limit of Ray's Unix sockets.
    with (
        tempfile.TemporaryDirectory() as home_directory,
        pytest.MonkeyPatch.context() as monkeypatch,
    ):
        monkeypatch.setenv("HOME", home_directory)
        monkeypatch.setenv("RAY_TMPDIR", home_directory)
        monkeypatch.delenv("RAY_ADDRESS", raising=False)
        yield


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="class")
def cluster_address():
    """Start and connect to a cluster of two single-CPU nodes, and yield its address."""
    from ray.cluster_utils import Cluster

    from platformer_env.agents import rllib

    with rllib.restrict_ray_to_loopback():
        cluster = Cluster(initialize_head=True, head_node_args={"include_dashboard": False})
        try:
            cluster.add_node()
            with rllib.connect_to_ray(cluster.address):
                yield cluster.address
        finally:
            cluster.shutdown()


def start_command(*arguments):
    command = [sys.executable, "-m", "platformer_env", *map(str, arguments), "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def wait_for_checkpoint(process, run_directory):
    while not list(Path(run_directory).glob("checkpoints/[0-9]*")):
        assert process.poll() is None
        time.sleep(0.2)


def list_live_runners():
    import ray

    actors = ray._private.state.actors(actor_state_name="ALIVE").values()
    return [actor for actor in actors if actor["ActorClassName"] == "SingleAgentEnvRunner"]


def test_local_ray_binds_to_loopback_and_sigint_saves_model():
    with start_command(
        "train", "easy", "--agent", "rllib", "--steps", 200_000, "--out", "run"
    ) as process:
        wait_for_checkpoint(process, "run")
        socket_lines = subprocess.check_output(["ss", "-Hltn"], text=True).splitlines()
        process_list = subprocess.check_output(["ps", "-eww", "-o", "args"], text=True)
        process.send_signal(signal.SIGINT)
        assert json.load(process.stdout)["interrupted"]
    hosts = {line.split()[3].rpartition(":")[0] for line in socket_lines}
    assert hosts and hosts <= {"127.0.0.1", "[::1]", "[::ffff:127.0.0.1]"}
    assert "gcs_server" in process_list and "dashboard.py" not in process_list
    assert 0 < Run.load("run").steps < 200_000


@pytest.mark.parametrize(
    ("flags", "expected_message"),
    [
        ("--address 127.0.0.1:1", "no Ray cluster is reachable"),
        ("--address 127.0.0.1", "HOST:PORT"),
        ("--address 127.0.0.1:1 --agent dqn", "rllib"),
        ("--agent rllib --action-type buttons", "discrete"),
    ],
)
def test_invalid_flags_print_one_line_and_create_no_run(capsys, flags, expected_message):
    from platformer_env.cli import main

    assert main(["train", "easy", *flags.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert expected_message in line and not list(Path().iterdir())


class TestTwoNodeCluster:
    def test_training_learns_and_survives_runner_failure(self, cluster_address):
        flags = "--address", cluster_address, "--steps", TOTAL_TIMESTEPS, "--out", "run"
        with start_command("train", "easy", *flags) as process:
            wait_for_checkpoint(process, "run")
            killed_runner, surviving_runner = list_live_runners()
            assert killed_runner["Address"]["NodeID"] != surviving_runner["Address"]["NodeID"]
            os.kill(killed_runner["Pid"], signal.SIGKILL)
            while sorted(runner["NumRestarts"] for runner in list_live_runners()) != [0, 1]:
                assert process.poll() is None
                time.sleep(0.2)
            result = json.load(process.stdout)
        assert 0.98 * TOTAL_TIMESTEPS < result["steps"] <= TOTAL_TIMESTEPS
        healthy_runner_counts = load_logged_scalars("run", "ray/runners")
        assert min(healthy_runner_counts) >= 1 and healthy_runner_counts[-1] == 2

        command = [sys.executable, "-c", NO_RAY_OR_TORCH_SCRIPT, "eval", "run", "--json"]
        report = json.loads(subprocess.check_output([*command, "--no-planner"]))
        trained_success_rate = report["success_rate"]
        random_success_rate = (
            untrained_agent("random", "easy").evaluate(against_planner=False).success_rate
        )
        print(f"success rate: trained {trained_success_rate:.1%}, random {random_success_rate:.1%}")
        assert random_success_rate < 0.1 and trained_success_rate > 0.6

    def test_runners_have_native_batches_with_distinct_levels(self, cluster_address):
        from platformer_env.agents import rllib

        session = Session(
            Run(Path(), Task.from_game("easy", obs_type="pixels"), "rllib", {}, 0, 10**6)
        )
        algorithm = rllib._build_config(session, rllib.Settings(num_envs=16)).build_algo()

        def get_level_numbers(runner):
            batch = runner.env.unwrapped.batch
            return [
                batch.build_scene(env_index).level.number for env_index in range(batch.num_envs)
            ]

        try:
            algorithm.train()
            first_level_numbers, second_level_numbers = (
                algorithm.env_runner_group.foreach_env_runner(
                    get_level_numbers, local_env_runner=False
                )
            )
        finally:
            algorithm.stop()
        assert len({*first_level_numbers, *second_level_numbers}) == 16

    def test_run_resumes_without_level_file(self, cluster_address):
        level_path = Path("hall.txt")
        level_path.write_text(".P.G.\n#####\n")
        run = train("easy", "rllib", level=level_path, obs_type="tiles", steps=20_000, out="run")
        level_path.unlink()
        initial_checkpoint = run.load_last_checkpoint()
        resumed_checkpoint = resume("run", steps=22_000).load_last_checkpoint()
        assert initial_checkpoint.step_count < resumed_checkpoint.step_count <= 22_000
        assert resumed_checkpoint.curve[-1].wins > 0.9 * resumed_checkpoint.curve[-1].episodes
        # A small delta after one update shows that training resumed from the saved weights.
        weight_deltas = [
            abs(resumed_checkpoint.state[name] - initial_checkpoint.state[name]).max()
            for name in initial_checkpoint.state
        ]
        assert 0 < max(weight_deltas) < 0.02
        assert run.load_agent().evaluate(20).success_rate > 0.9


def load_logged_scalars(run_directory, tag):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    return [
        event.value
        for event in EventAccumulator(f"{run_directory}/tensorboard").Reload().Scalars(tag)
    ]
