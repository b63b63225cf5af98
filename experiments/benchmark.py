"""Train and evaluate every benchmark agent, and write the result tables and learning curves.

Completed runs and results are cached, so repeating the command resumes an interrupted benchmark.
"""

import argparse
import itertools
import multiprocessing
import os
import shutil
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from experiments import configs
from experiments.configs import ExperimentConfig
from experiments.report import RESULTS_SECTION_PATTERN, write_report
from experiments.store import TRAINING_RESULT_NAME, ResultStore
from platformer_env.agents import Agent, Run, train, untrained_agent
from platformer_env.agents.roster import BASELINE_AGENTS, BUNDLED_DIRECTORY, load_algorithm
from platformer_env.agents.runs import MODEL_FILE, SETTINGS_FILE
from platformer_env.helpers.files import write_file_atomically

_GENERATED_EPISODE_COUNT = 500
_DETERMINISTIC_AGENTS = ("planner", "run-and-jump")


def run_experiment(
    experiment: ExperimentConfig, seed: int, test_names: Sequence[str], store: ResultStore
) -> None:
    """Train `experiment` with `seed` and evaluate it, skipping the results already in `store`."""
    missing_tests = [name for name in test_names if not store.has_result(experiment, seed, name)]
    if not missing_tests:
        return
    agent = _load_or_train_agent(experiment, seed, store)
    for test_name in missing_tests:
        options = configs.TEST_CONDITIONS[test_name]
        if agent.task.config.level:
            # On a fixed level, all episodes of a deterministic agent are identical.
            episode_count = 1 if experiment.agent in _DETERMINISTIC_AGENTS else None
            difficulty = None
        else:
            episode_count = options.get("num_levels", _GENERATED_EPISODE_COUNT)
            difficulty = experiment.env_name
        evaluation = agent.evaluate(
            episode_count,
            seed=seed,
            against_planner=seed == 0 and experiment.agent != "planner",
            **{"difficulty": difficulty} | options,
        )
        store.save_result(experiment, seed, test_name, evaluation.summary())
        label = f"{experiment.name}, seed {seed}, {test_name}"
        print(f"{label}: {evaluation.success_rate:.1%}", flush=True)


def _load_or_train_agent(experiment: ExperimentConfig, seed: int, store: ResultStore) -> Agent:
    if experiment.agent in BASELINE_AGENTS:
        return untrained_agent(experiment.agent, experiment.env_name)
    run_directory = store.get_run_directory(experiment, seed)
    if not store.has_result(experiment, seed, TRAINING_RESULT_NAME):
        shutil.rmtree(run_directory, ignore_errors=True)  # an interrupted run has no wall time
        load_algorithm(experiment.agent)  # excludes the import from the wall time
        start_time = time.perf_counter()
        train(
            experiment.env_name,
            experiment.agent,
            steps=experiment.total_timesteps,
            seed=seed,
            out=run_directory,
            settings=experiment.settings,
            progress_bar=False,
            **experiment.options,
        )
        timing = {"seconds": time.perf_counter() - start_time}
        store.save_result(experiment, seed, TRAINING_RESULT_NAME, timing)
    return Run.load(run_directory).load_agent()


def run_all_experiments(store: ResultStore, process_count: int) -> None:
    """Run every experiment in the result tables, longest first, on `process_count` processes."""
    experiments: dict[str, ExperimentConfig] = {}
    test_names: defaultdict[str, list[str]] = defaultdict(list)
    for row in itertools.chain(*configs.RESULT_TABLES.values()):
        experiments[row.experiment.name] = row.experiment
        test_names[row.experiment.name].append(row.test_name)
    jobs = [
        (experiment, seed, test_names[experiment.name], store)
        for experiment in sorted(experiments.values(), key=lambda config: -config.total_timesteps)
        for seed in experiment.seeds
    ]
    if process_count == 1:
        for arguments in jobs:
            run_experiment(*arguments)
        return
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # limits NumPy's threads in the workers
    with multiprocessing.get_context("spawn").Pool(process_count) as pool:
        pool.starmap(run_experiment, jobs, chunksize=1)


def update_bundled_agents(store: ResultStore) -> None:
    """Copy the seed-0 run of each bundled experiment from `store` into the package."""
    for name, experiment in configs.BUNDLED_EXPERIMENTS.items():
        for file_name in (SETTINGS_FILE, MODEL_FILE):
            content = (store.get_run_directory(experiment, 0) / file_name).read_bytes()
            write_file_atomically(BUNDLED_DIRECTORY / name / file_name, content)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--store", type=Path, default="runs/benchmark", help="the cache of runs and results"
    )
    parser.add_argument(
        "--page", type=Path, default="docs/benchmark.md", help="the Markdown file to update"
    )
    parser.add_argument("--jobs", type=int, default=2, help="the number of single-core processes")
    parser.add_argument("--ship", action="store_true", help="also replace the bundled agents")
    args = parser.parse_args(argv)
    if not args.page.is_file() or not RESULTS_SECTION_PATTERN.search(args.page.read_text("utf-8")):
        parser.error(f"{args.page} has no results section; run this from the repository root")
    store = ResultStore(args.store)
    run_all_experiments(store, args.jobs)
    write_report(args.page, store)
    if args.ship:
        update_bundled_agents(store)


if __name__ == "__main__":
    main()
