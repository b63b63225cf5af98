"""Benchmark execution, and output of the results as text, JSON and a bar chart."""

import json
import os
import platform
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tqdm import tqdm

from platformer_env.bench import baselines
from platformer_env.bench.cases import get_summary_cases
from platformer_env.bench.operations import measure_operations
from platformer_env.bench.stepping import BenchmarkCase, measure_case
from platformer_env.compiler.cpu_features import HOST_CPU_NAME
from platformer_env.helpers.errors import import_optional
from platformer_env.helpers.files import write_file_atomically
from platformer_env.helpers.png_files import check_image_replaceable, rasterize_figure, save_image

BenchmarkResults = dict[str, Any]

_FORMAT_NAME = "platformer-env benchmark"
_BAR_HEIGHT = 0.38


def run_cases(
    cases: Mapping[str, BenchmarkCase], seconds: float, include_operations: bool
) -> BenchmarkResults:
    """Measure each of `cases` for about `seconds`, and return the contents of speed.json."""
    progress_bar = tqdm(cases.items(), unit="case", leave=False, disable=None)
    case_results = {label: measure_case(case, seconds) for label, case in progress_bar}
    return {
        "format": _FORMAT_NAME,
        "version": 1,
        "machine": _describe_host(),
        "peers": {
            baseline: description
            for baseline, description in baselines.STEP_DESCRIPTIONS.items()
            if baselines.is_installed(baseline)
        },
        "cases": case_results,
        "seconds": dict(measure_operations(seconds)) if include_operations else {},
    }


def _describe_host() -> dict[str, Any]:
    host = {"cpu": HOST_CPU_NAME, "cores": os.cpu_count(), "python": platform.python_version()}
    return host | {package: version(package) for package in ("numba", "numpy", "gymnasium")}


def format_results(results: BenchmarkResults) -> str:
    """Return the result of `run_cases` as a text table, with a footnote per baseline."""
    label_width = max(map(len, [*results["cases"], *results["seconds"]]))
    lines = [f"{'':{label_width}}  {'steps a second':>14}  {'peer':>12}"]
    for label, result in results["cases"].items():
        rate = result["steps_per_second"]
        lines.append(f"{label:{label_width}}  {rate:14,.0f}  {_format_baseline_columns(result)}")
    for label, seconds in results["seconds"].items():
        lines.append(f"{label:{label_width}}  {1000 * seconds:11,.3f} ms")
    used_baselines = {result["peer"] for result in results["cases"].values()}
    footnotes = [
        f"A step of {baseline} is {description}."
        for baseline, description in results["peers"].items()
        if baseline in used_baselines
    ]
    return "\n".join([*lines, "", *footnotes])


def _format_baseline_columns(result: dict[str, Any]) -> str:
    if "ratio" not in result:
        return f"{'':12}  {result['peer']} is not installed"
    return f"{result['peer_steps_per_second']:12,.0f}  {result['ratio']:.3g}× {result['peer']}"


def check_output_directory(directory: Path) -> None:
    """Check that `save_results` can be called with `directory`.

    Raises:
        MissingExtraError: If Matplotlib is not installed.
        FileExistsError: If speed.json or speed.png exists and was not written by this package.
    """
    import_optional("matplotlib.figure", "train")
    check_image_replaceable(directory / "speed.png")
    json_path = directory / "speed.json"
    if json_path.exists() and _FORMAT_NAME.encode() not in json_path.read_bytes()[:100]:
        raise FileExistsError(
            f"{json_path} exists and is not a benchmark result; choose another directory"
        )


def save_results(results: BenchmarkResults, directory: Path) -> None:
    """Write `results` to speed.json and speed.png in `directory`.

    If `results` contains all summary cases, the chart omits the other cases.
    """
    write_file_atomically(directory / "speed.json", json.dumps(results, indent=1) + "\n")
    case_results = results["cases"]
    summary_labels = get_summary_cases().keys()
    if summary_labels <= case_results.keys():
        case_results = {label: case_results[label] for label in summary_labels}
    save_chart(case_results, directory / "speed.png")


def save_chart(case_results: BenchmarkResults, path: Path) -> None:
    """Save a bar chart of `case_results`, which maps labels to results of `measure_case`."""
    figure_size = (10, 0.9 + 0.42 * len(case_results))
    figure = import_optional("matplotlib.figure", "train").Figure(figure_size, layout="constrained")
    axes = figure.subplots()
    for row, result in enumerate(case_results.values()):
        _draw_bar_pair(axes, row, result)
    axes.set_yticks(range(len(case_results)), case_results, size=9, parse_math=False)
    device_name, max_rate = ("core", 1e9) if result["device"] == "cpu" else ("GPU", 1e11)
    axes.set(
        xscale="log", xlabel=f"agent steps a second, on one {device_name}", xlim=(1e4, max_rate)
    )
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    save_image(rasterize_figure(figure), path)


def _draw_bar_pair(axes: Any, row: int, result: dict[str, Any]) -> None:
    rate = result["steps_per_second"]
    bar = axes.barh(row - _BAR_HEIGHT / 2, rate, _BAR_HEIGHT, color="#2f6fb3")
    ratio_text = f", {result['ratio']:.3g}×" if "ratio" in result else ""
    axes.bar_label(bar, [f"{rate / 1e6:.3g}M{ratio_text}"], padding=3, size=9)
    if "ratio" in result:
        baseline_rate = result["peer_steps_per_second"]
        baseline_bar = axes.barh(row + _BAR_HEIGHT / 2, baseline_rate, _BAR_HEIGHT, color="#c3c9d1")
        axes.bar_label(baseline_bar, [result["peer"]], padding=3, size=8, color="#666666")
