"""Entry points that start and resume training runs."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

from platformer_env.agents.roster import load_algorithm
from platformer_env.agents.runs import Run, create_run_directory, lock_run_directory
from platformer_env.agents.session import Session
from platformer_env.agents.settings import LearnerSettings
from platformer_env.agents.solvability import check_solvable
from platformer_env.agents.task import Task
from platformer_env.helpers.errors import import_optional
from platformer_env.helpers.files import StrPath
from platformer_env.helpers.validation import validate_int


class _DefaultTimesteps(NamedTuple):
    cpu: int
    gpu: int


_FIXED_LEVEL_TIMESTEPS = _DefaultTimesteps(cpu=2_000_000, gpu=20_000_000)
_LIFT_LEVEL_TIMESTEPS = _DefaultTimesteps(cpu=20_000_000, gpu=100_000_000)
_TIMESTEPS_BY_ENV_NAME = {
    "Easy": _DefaultTimesteps(cpu=3_000_000, gpu=200_000_000),
    "Medium": _DefaultTimesteps(cpu=8_000_000, gpu=500_000_000),
    "Hard": _DefaultTimesteps(cpu=20_000_000, gpu=750_000_000),
    "Intro": _DefaultTimesteps(cpu=5_000_000, gpu=200_000_000),
    "Quest": _DefaultTimesteps(cpu=40_000_000, gpu=750_000_000),
}
# The default for a fixed-level env id that is given the `difficulty` option.
_FALLBACK_TIMESTEPS = _DefaultTimesteps(cpu=2_000_000, gpu=500_000_000)
_MAX_TIMESTEPS = 10**12 - 1
GPU_LEVEL_COUNT = 8192
# The default `num_levels` on a CPU. For these envs, generating a level per episode would take
# longer than the updates.
_CPU_LEVEL_COUNTS = {"Intro": 4096, "Quest": 8192}


class TrainingInterrupted(KeyboardInterrupt):
    """The exception raised after SIGINT has stopped a run and its model has been saved.

    Attributes:
        run: The interrupted run, which `resume` can continue.
    """

    def __init__(self, run: Run) -> None:
        super().__init__(f"training was interrupted; the model is saved in {run.folder}")
        self.run = run


def train(
    game: str,
    agent: str = "ppo",
    *,
    steps: int | None = None,
    seed: int = 0,
    out: StrPath | None = None,
    settings: Mapping[str, Any] | None = None,
    progress_bar: bool = True,
    device: Any = "cpu",
    **options: Any,
) -> Run:
    """Train an agent, and save the run in a new directory.

    Args:
        game: An env id or a short name, such as "classic".
        agent: The algorithm: "ppo", "fast", "dqn" or "rllib".
        steps: The maximum number of env steps, at least 2. Training performs only complete
            updates, so it may use fewer. The default depends on the env and on `device`.
        seed: The seed of the network initialization and the episodes.
        out: A new or empty output directory. The default is the first unused name in `runs/`.
        settings: Hyperparameter overrides, by the field names of the algorithm's `Settings`.
        progress_bar: Whether to show a progress bar on stderr.
        device: "cpu", or with `agent="fast"` a CUDA device such as "cuda" or "cuda:1".
        **options: The options of `gym.make`, except `level_sampler` and `sheets`. Of each term,
            the run stores only the name and the hash.

    Returns:
        The completed run.

    Raises:
        ValueError: An argument is invalid, `out` contains a run or is locked, or the planner
            proves a level unsolvable. Nothing is written.
        MemoryError: The hyperparameters require more memory than is available.
        TrainingInterrupted: SIGINT was received. The model is saved first.
    """
    requested_task = Task.from_game(game, **options)
    on_gpu = str(device) != "cpu"
    # The JSON round trip gives a new run exactly the task that a resumed run loads.
    traced_task = requested_task.replace(**requested_task.term_options)
    stored_task = apply_default_level_count(traced_task, on_gpu).to_json()
    task = Task.from_json(stored_task, **traced_task.term_options)
    _check_device(device, agent, task)
    algorithm = load_algorithm(agent)
    default_settings = algorithm.gpu_defaults(task) if on_gpu else algorithm.defaults(task)
    hyperparameters = dataclasses.asdict(default_settings.apply_overrides(settings or {}))
    steps = _get_default_timesteps(task, on_gpu) if steps is None else steps
    total_timesteps = validate_int("steps", steps, 2, _MAX_TIMESTEPS)
    seed = validate_int("seed", seed, 0, 2**63 - 1)
    check_solvable(requested_task.config)  # serialization drops the solutions of generated levels
    with create_run_directory(out, f"{task.name}-{agent}") as run_directory:
        run = Run(run_directory, task, agent, hyperparameters, seed, total_timesteps)
        run.save()
        return _run_session(run, progress_bar, device)


def resume(
    run_directory: StrPath,
    *,
    steps: int | None = None,
    progress_bar: bool = True,
    device: Any = "cpu",
    **terms: Any,
) -> Run:
    """Continue a run from its last checkpoint.

    The weights, optimizer state and learning-rate schedule are restored. Episodes and DQN's replay
    buffer are not.

    Args:
        run_directory: The directory of the run.
        steps: A new maximum for the total number of env steps, including the completed ones. The
            default is the stored maximum.
        progress_bar: Whether to show a progress bar on stderr.
        device: "cpu", or for a `fast` run a CUDA device. It may differ from the previous device.
        **terms: The term options that were passed to `train`. `info_terms` and `term_params` are
            optional.

    Returns:
        The completed run.

    Raises:
        ValueError: The run is missing, corrupt or locked, `steps` is below the completed step
            count, or the run does not support `device`.
        TermError: A term is missing, or differs from the run's in name, order or hash.
        MemoryError: The hyperparameters require more memory than is available.
        TrainingInterrupted: SIGINT was received. The model is saved first.
    """
    terms = {option: value or None for option, value in terms.items()}  # `{}` must not omit terms
    with lock_run_directory(Run.load(run_directory, **terms).folder):
        run = Run.load(run_directory, **terms)  # reloaded: another process may have saved it
        _check_device(device, run.agent, run.task)
        completed_steps = run.load_last_checkpoint().step_count
        if steps is not None:
            total_timesteps = validate_int("steps", steps, max(completed_steps, 2), _MAX_TIMESTEPS)
            run = dataclasses.replace(run, budget=total_timesteps)
            run.save()
        return _run_session(run, progress_bar, device)


def apply_default_level_count(task: Task, on_gpu: bool) -> Task:
    """Return `task` with a default `num_levels`. A GPU env requires a finite level set."""
    if task.config.level or "num_levels" in task.options:
        return task
    return task.replace(num_levels=GPU_LEVEL_COUNT if on_gpu else _CPU_LEVEL_COUNTS.get(task.name))


def load_settings(run: Run) -> LearnerSettings:
    """Return the stored hyperparameters of `run` as its algorithm's validated `Settings`."""
    return load_algorithm(run.agent).Settings().apply_overrides(run.settings)


def _get_default_timesteps(task: Task, on_gpu: bool) -> int:
    if task.config.level:
        timesteps = _LIFT_LEVEL_TIMESTEPS if task.has_lifts else _FIXED_LEVEL_TIMESTEPS
    else:
        timesteps = _TIMESTEPS_BY_ENV_NAME.get(task.name, _FALLBACK_TIMESTEPS)
    return timesteps.gpu if on_gpu else timesteps.cpu


def _check_device(device: Any, agent: str, task: Task) -> None:
    """Raise an error if `agent` cannot train on `task` on `device`."""
    if str(device) == "cpu":
        return
    if not hasattr(load_algorithm(agent), "gpu_defaults"):
        raise ValueError(f"device {device} requires the agent fast; {agent} trains on the CPU")
    import_optional("platformer_env.batch.gpu", "gpu").open_gpu(task.config, device)


def _run_session(run: Run, progress_bar: bool, device: Any) -> Run:
    with Session(run, progress_bar, str(device)) as session:
        try:
            load_algorithm(run.agent).learn(session, load_settings(run))
        except RuntimeError as error:
            # These are the messages of torch's CPU and CUDA allocators.
            if "allocate memory" in str(error) or "out of memory" in str(error):
                raise MemoryError("these settings need more memory than is available") from error
            raise
    if session.interrupted:
        raise TrainingInterrupted(run)
    return run
