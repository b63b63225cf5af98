"""Generation of the benchmark's Markdown tables, figures and CSV file from stored results."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from experiments import configs
from experiments.configs import ResultRow
from experiments.store import TRAINING_RESULT_NAME, Result, ResultStore
from platformer_env.agents.runs import CurvePoint
from platformer_env.agents.visualization import save_curves
from platformer_env.helpers.files import write_file_atomically

RESULTS_SECTION_PATTERN = re.compile(
    r"(?<=<!-- results -->\n).*(?=<!-- end of results -->)", re.DOTALL
)
_COLUMN_HEADINGS = [
    "",
    "Agent",
    "Compass",
    "Steps",
    "Wall time",
    "Levels",
    "Won",
    "By seed",
    "Most failures",
    "Time / planner's",
    "Milestones",  # only for envs that count milestones
]


def write_report(page_path: Path, store: ResultStore) -> None:
    """Replace the tables in `page_path`, and write `images/` and `curves.csv` in its directory."""
    tables = "\n".join(
        f"### {title}\n\n{_format_table(rows, store)}"
        for title, rows in configs.RESULT_TABLES.items()
    )
    text = RESULTS_SECTION_PATTERN.sub(lambda _: tables, page_path.read_text("utf-8"))
    write_file_atomically(page_path, text)
    for file_name, panels in configs.FIGURES.items():
        curves = {
            title: {label: store.load_curves(experiment) for label, experiment in panel.items()}
            for title, panel in panels.items()
        }
        save_curves(curves, page_path.parent / "images" / file_name)
    write_file_atomically(page_path.with_name("curves.csv"), _format_curves_csv(store))


def _format_table(rows: Sequence[ResultRow], store: ResultStore) -> str:
    body = [_format_cells(row, store) for row in rows]
    headings = _COLUMN_HEADINGS[: len(body[0])]
    lines = [headings, ["---"] * len(headings), *body]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def _format_cells(row: ResultRow, store: ResultStore) -> list[str]:
    results = store.load_results(row.experiment, row.test_name)
    first_result = results[0]
    win_percentages = [100 * result["success_rate"] for result in results]
    time_ratio = first_result["time_against_planner"]
    cells = [
        row.label,
        row.experiment.agent,
        "on" if first_result["compass"] else "off",
        *_format_training_cells(row, store, has_generated_levels=bool(first_result["split"])),
        f"**{fmean(win_percentages):.1f}%**",
        ", ".join(f"{percentage:.1f}" for percentage in win_percentages),
        _find_most_common_failure(results),
        f"{time_ratio:.2f}" if time_ratio else "",
    ]
    if "milestones" in first_result:
        cells.append(f"{fmean(result['milestones'] for result in results):.2f}")
    return cells


def _format_training_cells(
    row: ResultRow, store: ResultStore, has_generated_levels: bool
) -> list[str]:
    """Return the Steps, Wall time and Levels cells, which are empty for a baseline agent."""
    experiment = row.experiment
    if not experiment.total_timesteps:
        return ["", "", ""]
    timings = store.load_results(experiment, TRAINING_RESULT_NAME)
    level_count = experiment.options.get("num_levels")
    level_cell = f"{level_count:,}" if level_count else "unlimited"
    return [
        f"{experiment.total_timesteps / 1e6:g}M",
        f"{fmean(timing['seconds'] for timing in timings):.0f} s",
        level_cell if has_generated_levels else "",
    ]


def _find_most_common_failure(results: Sequence[Result]) -> str:
    causes = sum((Counter(result["failures"]) for result in results), Counter[str]())
    return causes.most_common(1)[0][0].replace("_", " ") if causes else ""


def _format_curves_csv(store: ResultStore) -> str:
    rows = itertools.chain(*configs.RESULT_TABLES.values())
    experiments = {
        row.experiment.name: row.experiment for row in rows if row.experiment.total_timesteps
    }
    lines = [",".join(("run", "seed", *CurvePoint._fields))]
    for name, experiment in experiments.items():
        for seed, curve in zip(experiment.seeds, store.load_curves(experiment), strict=True):
            for point in curve:
                values = (str(round(value, 2)) for value in point)
                lines.append(",".join((name, str(seed), *values)))
    return "\n".join(lines) + "\n"
