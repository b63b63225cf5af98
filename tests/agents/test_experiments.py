"""Tests of the benchmark scripts in `experiments/`."""

import re

from experiments import benchmark, configs
from experiments.configs import ExperimentConfig, ResultRow


def test_benchmark_writes_report_and_reuses_cached_results(
    working_directory, require_train_extra, monkeypatch
):
    experiment = ExperimentConfig("tiny", "ledges", "ppo", 512, {"time_limit": 40}, seeds=(0, 1))
    rows = [
        ResultRow("tiny", experiment),
        ResultRow("ceiling", ExperimentConfig("top", "ledges", "planner", seeds=(0,))),
    ]
    monkeypatch.setattr(configs, "RESULT_TABLES", {"Trial": rows})
    monkeypatch.setattr(configs, "FIGURES", {"trial.png": {"Ledges": {"PPO": experiment}}})
    page_path = working_directory / "page.md"
    page_path.write_text("Above\n<!-- results -->\nstale\n<!-- end of results -->\nBelow\n")
    benchmark.main(["--page", "page.md", "--jobs", "1"])
    text = page_path.read_text()
    modification_times = {
        path: path.stat().st_mtime_ns for path in working_directory.glob("runs/**/*.*")
    }
    assert "| ceiling | planner | on |  |  |  | **100.0%** | 100.0 |" in text
    assert re.search(r"\| tiny \| ppo \| on \| 0.000512M \| \d+ s \|", text)
    assert "| **0.0%** | 0.0, 0.0 | time limit |" in text
    assert text.startswith("Above") and text.endswith("Below\n") and "stale" not in text
    assert (working_directory / "images/trial.png").exists()
    benchmark.main(["--page", "page.md", "--jobs", "1"])
    assert page_path.read_text() == text
    assert modification_times == {path: path.stat().st_mtime_ns for path in modification_times}
