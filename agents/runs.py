"""Run directories, which are self-contained and relocatable."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from platformer_env.agents.task import Task, split_recorded_terms
from platformer_env.agents.tensors import Tensors, load_tensors, save_tensors
from platformer_env.agents.trained_agent import TrainedAgent
from platformer_env.batch.term_options import validate_parameters
from platformer_env.helpers.errors import import_optional
from platformer_env.helpers.files import (
    StrPath,
    check_empty_directory,
    find_unused_path,
    write_file_atomically,
)
from platformer_env.helpers.json_envelope import decode_envelope, encode_envelope
from platformer_env.stored_terms import check_term_options

SETTINGS_FILE = "run.json"
MODEL_FILE = "model.safetensors"
_LOCK_FILE = ".lock"
_FORMAT_NAME = "platformer-env run"
_BASE_FORMAT_VERSION = 1
_FORMAT_VERSION = 2  # used for a run with terms or `term_params`
_MAX_CHECKPOINT_COUNT = 3


class CurvePoint(NamedTuple):
    """A learning-curve sample, covering the episodes that ended since the previous sample.

    Attributes:
        steps: The number of env steps since the start of the run.
        episodes: The number of episodes.
        wins: The number of episodes won.
        reward: The sum of the episode returns.
    """

    steps: int
    episodes: int
    wins: int
    reward: float


class Checkpoint(NamedTuple):
    """The training state from which a run resumes."""

    step_count: int
    curve: list[CurvePoint]
    state: Tensors  # algorithm-specific


@dataclass(frozen=True)
class Run:
    """A training run, stored in a directory. `train`, `resume` and `Run.load` return one.

    Attributes:
        folder: The run directory.
        task: The env id and options used in training.
        agent: The algorithm name: "ppo", "fast", "dqn" or "rllib".
        settings: The hyperparameters, by the field names of the algorithm's `Settings`.
        seed: The seed of the network initialization and the episodes.
        budget: The maximum total number of env steps.
    """

    folder: Path
    task: Task
    agent: str
    settings: dict[str, Any]
    seed: int
    budget: int

    @staticmethod
    def load(run_directory: StrPath, **terms: Any) -> "Run":
        """Load a run's configuration.

        Args:
            run_directory: A directory that contains `run.json`.
            **terms: The term options that were passed to `train`. `info_terms` and `term_params`
                are optional. `reward_terms={}` omits reward terms on which no other term depends.

        Returns:
            The run. Its model is read on demand.

        Raises:
            ValueError: `run.json` is missing, is corrupt or has an unsupported version, or
                `term_params` differs from the stored values.
            TermError: A term is missing, or differs from the run's in name, order or hash.
        """
        check_term_options(terms)
        content = _read_settings_file(run_directory)
        task = Task.from_json(content.pop("task"), run_directory, **terms)
        parameters = validate_parameters("term_params", terms.get("term_params") or {})
        if parameters not in (None, task.config.term_params):
            raise ValueError(
                f"{run_directory} has term_params={task.config.term_params}, not {parameters}"
            )
        return Run(Path(run_directory), task, **content)

    def save(self) -> None:
        """Write `run.json` atomically."""
        content = {name: getattr(self, name) for name in ("agent", "settings", "seed", "budget")}
        content["task"] = self.task.to_json()
        has_terms = self.task.term_options or self.task.omitted_terms
        version = _FORMAT_VERSION if has_terms else _BASE_FORMAT_VERSION
        envelope = json.loads(encode_envelope(_FORMAT_NAME, version, content))
        write_file_atomically(self.folder / SETTINGS_FILE, json.dumps(envelope, indent=2) + "\n")

    def save_checkpoint(self, checkpoint: Checkpoint, network_tensors: Tensors) -> None:
        """Write `checkpoint` and the model `network_tensors`, and keep the last 3 checkpoints."""
        metadata = {"steps": checkpoint.step_count, "curve": checkpoint.curve}
        path = self.folder / "checkpoints" / f"{checkpoint.step_count:012}.safetensors"
        save_tensors(path, checkpoint.state, metadata)
        save_tensors(self.folder / MODEL_FILE, network_tensors, metadata)
        for stale_path in _list_checkpoints(self.folder)[:-_MAX_CHECKPOINT_COUNT]:
            stale_path.unlink()

    def load_last_checkpoint(self) -> Checkpoint:
        """Load the checkpoint with the highest step count.

        Returns:
            The checkpoint, or an empty checkpoint at step 0 if the run has saved none.

        Raises:
            ValueError: The checkpoint is corrupt, or the run has a model but no checkpoint.
        """
        if paths := _list_checkpoints(self.folder):
            state, metadata = load_tensors(paths[-1])
            return Checkpoint(metadata["steps"], _parse_curve(metadata), state)
        if (self.folder / MODEL_FILE).exists():
            raise ValueError(f"{self.folder} has a model, but no checkpoint to resume from")
        return Checkpoint(0, [], {})

    def load_agent(self, task: Task | None = None, seed: int | None = None) -> TrainedAgent:
        """Load the saved model as an agent.

        Args:
            task: The agent's env. The default is the training env without its `split`,
                `num_levels` and `start_level` options.
            seed: The seed of the agent's sampled actions. None uses OS entropy.

        Returns:
            The agent.

        Raises:
            ValueError: The model is missing or corrupt, or lacks an action that `task` needs.
        """
        tensors, _ = self._load_model()
        return TrainedAgent(task or self.task.evaluation_task, tensors, seed, self.task)

    @property
    def steps(self) -> int:
        """The number of env steps on which the saved model was trained."""
        _, metadata = self._load_model()
        return metadata["steps"]

    @property
    def curve(self) -> list[CurvePoint]:
        """The learning curve of the saved model, in increasing step order."""
        _, metadata = self._load_model()
        return _parse_curve(metadata)

    def _load_model(self) -> tuple[Tensors, dict[str, Any]]:
        if not (path := self.folder / MODEL_FILE).is_file():
            raise ValueError(f"{self.folder} has no {MODEL_FILE}; `train --resume` creates it")
        return load_tensors(path)


def split_run_terms(
    run_directory: StrPath, options: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split `options` into the term options that the run records, and all others."""
    return split_recorded_terms(_read_settings_file(run_directory)["task"], options)


def _read_settings_file(run_directory: StrPath) -> dict[str, Any]:
    path = Path(run_directory, SETTINGS_FILE)
    if not path.is_file():
        raise ValueError(f"{run_directory} is not a run directory: it has no {SETTINGS_FILE}")
    return decode_envelope(_FORMAT_NAME, _FORMAT_VERSION, path.read_bytes(), path)


def _list_checkpoints(run_directory: Path) -> list[Path]:
    return sorted(run_directory.glob("checkpoints/[0-9]*.safetensors"))


def _parse_curve(metadata: dict[str, Any]) -> list[CurvePoint]:
    return [CurvePoint(*point) for point in metadata["curve"]]


@contextmanager
def lock_run_directory(run_directory: Path) -> Iterator[None]:
    """Hold an exclusive lock on `run_directory`. The OS releases it if the process is killed."""
    filelock = import_optional("filelock", "train")
    try:
        lock = filelock.FileLock(run_directory / _LOCK_FILE).acquire(blocking=False)
    except filelock.Timeout:
        raise ValueError(f"{run_directory} is locked by another process") from None
    with lock:
        yield


@contextmanager
def create_run_directory(output_directory: StrPath | None, name: str) -> Iterator[Path]:
    """Create and lock `output_directory`, or if it is None the first unused `runs/NAME[-N]`.

    An exception before the first checkpoint removes the created files and directories.
    """
    if output_directory is not None:
        _check_run_directory_empty(Path(output_directory))
    base_directory = Path(output_directory or "runs")
    new_directories = [path for path in (base_directory / "run").parents if not path.exists()]
    base_directory.mkdir(parents=True, exist_ok=True)
    if output_directory is None:
        run_directory = _create_numbered_directory(name)
        new_directories.insert(0, run_directory)
    else:
        run_directory = Path(output_directory)
    try:
        with lock_run_directory(run_directory):
            _check_run_directory_empty(run_directory)  # repeated under the lock, to avoid a race
            try:
                yield run_directory
            except Exception:
                if not _list_checkpoints(run_directory):
                    _remove_run_files(run_directory)
                raise
    finally:
        for path in new_directories:
            with suppress(OSError):
                path.rmdir()  # fails unless the directory is empty


def _remove_run_files(run_directory: Path) -> None:
    for name in ("tensorboard", "checkpoints"):
        shutil.rmtree(run_directory / name, ignore_errors=True)
    for name in (SETTINGS_FILE, _LOCK_FILE):
        with suppress(OSError):
            (run_directory / name).unlink()


def _check_run_directory_empty(directory: Path) -> None:
    if (directory / SETTINGS_FILE).exists():
        raise ValueError(
            f"{directory} already contains a run; choose another directory, or pass --resume"
        )
    check_empty_directory(directory, ignored_name=_LOCK_FILE)


def _create_numbered_directory(name: str) -> Path:
    while True:
        directory = find_unused_path(Path("runs"), name.lower(), "")
        with suppress(FileExistsError):  # another process created it concurrently
            directory.mkdir()
            return directory
