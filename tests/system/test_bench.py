"""Tests of the benchmark's cases, labels and output files. They assert no timings."""

import json

import pytest

from platformer_env.bench import cases, stepping
from platformer_env.bench.operations import make_large_level
from platformer_env.bench.stepping import BenchmarkCase
from platformer_env.catalog import ENVS_BY_NAME
from platformer_env.cli import main
from platformer_env.simulation.state import Cause


def test_bench_reports_ratio_to_baseline_for_each_case(tmp_path, capsys):
    pytest.importorskip("matplotlib")
    assert main(["bench", "ledges", "--seconds", "0", "--json", "--out", str(tmp_path)]) == 0
    results = json.loads(capsys.readouterr().out)
    assert len(results["cases"]) == 12
    for case in results["cases"].values():
        assert case["ratio"] == pytest.approx(
            case["steps_per_second"] / case["peer_steps_per_second"]
        )
    assert json.loads((tmp_path / "speed.json").read_text()) == results
    assert (tmp_path / "speed.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("interface", ["vector", "sb3"])
def test_competent_policy_only_wins(interface):
    if interface == "sb3":
        pytest.importorskip("stable_baselines3")
    case = stepping.BenchmarkCase("easy", 512, interface, policy="competent", num_levels=5)
    benchmark = stepping.make_benchmark(case)
    benchmark.setup()
    info = benchmark.workload()[-1]
    causes = (
        info["cause"] if interface == "vector" else [env_info.get("cause", 0) for env_info in info]
    )
    assert set(causes) == {Cause.NONE, Cause.WON}


@pytest.mark.parametrize(
    ("case", "expected_label"),
    [
        (BenchmarkCase("classic", 1, "single"), "Classic, default options, 1 env, gym.make"),
        (BenchmarkCase("hard", 4096), "Hard, default options, endless stream, 4,096 envs"),
        (BenchmarkCase("hard", 4096, num_levels=1000), "Hard, num_levels=1000, 4,096 envs"),
        (BenchmarkCase("Classic-v0", 64), "Classic-v0, obs_type=features, 64 envs"),
        (
            BenchmarkCase("mine.txt", 64, frameskip=1),
            "mine.txt, compass=True, frameskip=1, 64 envs",
        ),
        (BenchmarkCase("classic", 64, num_threads=2), "Classic, num_threads=2, 64 envs"),
        (
            BenchmarkCase("classic", 64, "graph", device="cuda"),
            "Classic, device=cuda, 64 envs, CUDA graph",
        ),
    ],
)
def test_label_lists_non_default_options(case, expected_label):
    assert cases._format_label(case) == expected_label


def test_case_labels_are_unique():
    all_cases = {
        *cases._SUMMARY_CASES,
        *cases._iterate_cases("classic"),
        *cases._iterate_cases("hard"),
    }
    assert len({cases._format_label(case) for case in all_cases}) == len(all_cases)


def test_full_case_set_covers_every_env_interface_and_batch_size(monkeypatch):
    monkeypatch.setattr(cases, "is_installed", lambda baseline: True)
    all_cases = cases.get_all_cases().values()
    assert len({case.target for case in all_cases}) == len(ENVS_BY_NAME)
    assert {case.interface for case in all_cases} == {"single", "vector", "sb3"}
    assert {case.num_envs for case in all_cases} >= {1, 64, 4096, 262_144}
    assert make_large_level().width == 999
