"""On-disk storage of the benchmark's runs and results."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from experiments.configs import ExperimentConfig
from platformer_env.agents.runs import CurvePoint, Run
from platformer_env.helpers.files import write_file_atomically
from platformer_env.helpers.json_envelope import decode_envelope, encode_envelope

Result = dict[str, Any]

TRAINING_RESULT_NAME = "training"  # the result that stores the training wall time
_FORMAT_NAME = "platformer-env result"
_FORMAT_VERSION = 1


@dataclass(frozen=True)
class ResultStore:
    """A directory with one run and its named JSON results for each (experiment, seed) pair."""

    directory: Path

    def get_run_directory(self, experiment: ExperimentConfig, seed: int) -> Path:
        return self.directory / experiment.name / f"seed-{seed}"

    def has_result(self, experiment: ExperimentConfig, seed: int, name: str) -> bool:
        return self._get_result_path(experiment, seed, name).exists()

    def save_result(
        self, experiment: ExperimentConfig, seed: int, name: str, result: Result
    ) -> None:
        envelope = encode_envelope(_FORMAT_NAME, _FORMAT_VERSION, result)
        write_file_atomically(self._get_result_path(experiment, seed, name), envelope)

    def load_results(self, experiment: ExperimentConfig, name: str) -> list[Result]:
        """Return the result `name` for each seed of `experiment`."""
        paths = (self._get_result_path(experiment, seed, name) for seed in experiment.seeds)
        return [
            decode_envelope(_FORMAT_NAME, _FORMAT_VERSION, path.read_bytes(), path)
            for path in paths
        ]

    def load_curves(self, experiment: ExperimentConfig) -> list[list[CurvePoint]]:
        """Return the learning curve for each seed of `experiment`."""
        return [
            Run.load(self.get_run_directory(experiment, seed)).curve for seed in experiment.seeds
        ]

    def _get_result_path(self, experiment: ExperimentConfig, seed: int, name: str) -> Path:
        return self.directory / experiment.name / f"{name}-{seed}.json"
