"""Export of planner episodes and saved replays as Minari datasets."""

import importlib.metadata
import itertools
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from platformer_env.agents.features import stack_values
from platformer_env.agents.task import Task
from platformer_env.batch.config import get_option_names
from platformer_env.batch.options import OptionCategory
from platformer_env.batch.term_options import get_parameter_shapes
from platformer_env.dataset_env import MAX_EPISODE_STEPS, DatasetEnv, get_reset_arguments
from platformer_env.helpers.errors import import_optional
from platformer_env.helpers.hdf5_files import open_hdf5_stream
from platformer_env.helpers.interrupts import defer_interrupts
from platformer_env.helpers.validation import validate_int
from platformer_env.planner import Expert
from platformer_env.replay import Replay, ReplayStep
from platformer_env.world.level import Level

OBSERVATION_OPTIONS = get_option_names(OptionCategory.OBSERVATION | OptionCategory.VISUAL)
_READ_ONLY_TERM_OPTIONS = ("observation_terms", "info_terms")
MAX_EPISODE_COUNT = 1_000_000
_MAX_SEED = 2**63 - 1  # HDF5 stores the seed as int64
_MAX_REFERENCE_EPISODE_COUNT = 20
_HDF5_FILE_NAME = "main_data.hdf5"  # defined by Minari's dataset format


def planner_replays(
    game: str, episodes: int, *, seed: int = 0, mode: str = "quick", **options: Any
) -> Iterator[Replay | None]:
    """Run the planner for `episodes` episodes, cycling through the env's levels in order.

    Args:
        game: An env name, an env id or a level path.
        episodes: The number of episodes, from 1 to 1,000,000.
        seed: The seed of the first episode. Episode `i` uses `seed + i`.
        mode: The planner's search mode, "quick" or "thorough".
        **options: Env options, as for `gym.make`.

    Yields:
        One `Replay` per episode, or None if the planner did not win that episode.

    Raises:
        ValueError: If `episodes`, `seed` or an option is invalid.
    """
    task = Task.from_game(game, **options)
    episode_count = validate_int("episodes", episodes, 1, MAX_EPISODE_COUNT)
    first_seed = validate_int("seed", seed, 0, _MAX_SEED - episode_count)
    levels: Sequence[Level | int] = task.config.level or task.config.level_numbers
    task = task.replace(**task.term_options | dict.fromkeys(_READ_ONLY_TERM_OPTIONS))
    env: Any = gym.make(task.env_id, **task.replace(obs_type="vector").options)
    for episode_index in range(episode_count):
        episode_seed = first_seed + episode_index
        env.reset(seed=episode_seed, options={"level": levels[episode_index % len(levels)]})
        steps = list(_run_episode(env, Expert(env, mode)))
        if steps[-1].info["is_success"]:
            actions = [step.action for step in steps]
            yield Replay.of(task.env_id, task.options, env.unwrapped.level, episode_seed, actions)
        else:
            yield None


def find_unused_dataset_id(name: str) -> str:
    """Return `name`, with the first unused `-vN` suffix appended if it has no version.

    Raises:
        FileExistsError: If `name` has a version and that dataset exists.
        ValueError: If `name` is not a valid Minari dataset id.
    """
    minari = import_optional("minari", "data")
    has_version = re.search(r"-v\d+$", name)
    candidates = [name] if has_version else (f"{name}-v{version}" for version in itertools.count())
    for dataset_id in candidates:
        minari.dataset.minari_dataset.parse_dataset_id(dataset_id)
        if not minari.storage.get_dataset_path(dataset_id).exists():
            return dataset_id
    raise FileExistsError(f"dataset {name} exists; omit the version suffix to use the next version")


def write_dataset(
    name: str, replays: Sequence[Replay], algorithm: str = "replays", **observation_options: Any
) -> Any:
    """Write `replays` as a new dataset in Minari's local storage.

    The write is atomic: the dataset is built in a temporary directory and then renamed.

    Args:
        name: The dataset id. Without a `-vN` suffix, the first unused version is appended.
        replays: The episodes, which must have equal env options, except for the values of
            `term_params`. The dataset stores only the name and the hash of each term.
        algorithm: The value of the `algorithm_name` metadata field.
        **observation_options: Env options in `OBSERVATION_OPTIONS`, such as `obs_type`, or
            `observation_terms` or `info_terms`.

    Returns:
        The new `minari.MinariDataset`.

    Raises:
        FileExistsError: If `name` has a version and that dataset exists.
        ValueError: If `replays` is empty, a replay has no steps, the replays' options differ, or
            a keyword argument is an option that a replay stores.
        MissingExtraError: If the `data` extra is not installed.
    """
    minari = import_optional("minari", "data")
    dataset_id = find_unused_dataset_id(name)
    task = _build_dataset_task(replays, observation_options)
    entry_point = f"{__name__}:{DatasetEnv.__name__}"  # stored datasets import this module
    spec = EnvSpec(task.env_id, entry_point, kwargs={"task": task.to_json()})
    spec.max_episode_steps = MAX_EPISODE_STEPS
    spec.order_enforce = False
    dataset_path = minari.storage.get_dataset_path(dataset_id)
    storage_root = minari.storage.get_dataset_path()
    with tempfile.TemporaryDirectory(prefix=".", dir=storage_root) as temporary_directory:
        # Minari cannot write to a relative path.
        staging_directory = Path(temporary_directory, "dataset").resolve()
        staging_directory.mkdir()
        metadata = _build_metadata(dataset_id, task, algorithm)
        try:
            _write_episodes(staging_directory / "data", spec, task, replays, metadata)
        except OSError as error:
            error.filename = str(dataset_path)
            raise
        _publish_dataset(staging_directory, dataset_id)
    return minari.load_dataset(dataset_id)


def _publish_dataset(staging_directory: Path, dataset_id: str) -> None:
    minari = import_optional("minari", "data")
    namespace = dataset_id.rpartition("/")[0]
    with defer_interrupts():
        if namespace and namespace not in minari.namespace.list_local_namespaces():
            minari.namespace.create_namespace(namespace)
        # The rename fails if another process created the dataset concurrently.
        staging_directory.rename(minari.storage.get_dataset_path(dataset_id))


def _build_dataset_task(replays: Sequence[Replay], observation_options: dict[str, Any]) -> Task:
    """Return a task that reproduces `replays`. It embeds the levels unless all are generated."""
    if not replays:
        raise ValueError("replays is empty: there are no episodes to write")
    if invalid_names := observation_options.keys() - {
        *OBSERVATION_OPTIONS,
        *_READ_ONLY_TERM_OPTIONS,
    }:
        names = ", ".join(sorted(invalid_names))
        raise ValueError(f"cannot override {names}, which each replay stores")
    _validate_replays(replays)
    task = Task.from_game(replays[0].env_id, **replays[0].options)
    if not all(_is_generated_level(replay.level, task) for replay in replays):
        levels = list(dict.fromkeys(replay.level for replay in replays))
        task = task.replace(level=levels, compass=True)
    return task.replace(**observation_options)


def _validate_replays(replays: Sequence[Replay]) -> None:
    for episode_number, replay in enumerate(replays, 1):
        validate_int(f"the seed of episode {episode_number}", replay.seed, 0, _MAX_SEED)
        if not len(replay.actions):
            raise ValueError(f"episode {episode_number} has no steps")
        for name in {**replays[0].options, **replay.options}:
            if _get_comparison_key(replay, name) != _get_comparison_key(replays[0], name):
                raise ValueError(
                    f"episodes 1 and {episode_number} differ in {name}; "
                    "all episodes of a dataset must have equal env options"
                )


def _get_comparison_key(replay: Replay, option: str) -> Any:
    value = replay.options.get(option)
    if option == "term_params":
        return get_parameter_shapes(value)
    return list(value.items()) if isinstance(value, dict) else value  # the order of terms matters


def _is_generated_level(level: Level, task: Task) -> bool:
    has_level_number = level.number >= 0 and not task.config.level
    return has_level_number and task.config.resolve_level(level.number) == level


def _write_episodes(
    directory: Path, spec: EnvSpec, task: Task, replays: Sequence[Replay], metadata: dict[str, Any]
) -> None:
    minari = import_optional("minari", "data")
    env = gym.make(spec, disable_env_checker=True, **task.term_options)
    # Minari's default JPEG encoding is lossy, so stored frames would differ from replayed ones.
    storage = minari.dataset.minari_storage.MinariStorage.new(
        directory, env.observation_space, env.action_space, spec, jpeg_encoding=False
    )
    storage.update_metadata(metadata | _compute_reference_scores(env, replays))
    for replay in replays:
        episode = minari.data_collector.EpisodeBuffer(**_build_episode(env, replay))
        with open_hdf5_stream(directory / _HDF5_FILE_NAME) as file:
            storage._file_path = file  # Minari passes it to `h5py.File`, and has no setter
            storage.update_episodes([episode])


def _build_episode(env: Any, replay: Replay) -> dict[str, Any]:
    reset_arguments = get_reset_arguments(env, replay)
    observation, info = env.reset(**reset_arguments)
    actions, observations, rewards, terminations, truncations, infos = zip(
        *replay.steps(env), strict=True
    )
    return reset_arguments | {
        "observations": stack_values([observation, *observations]),
        "infos": stack_values([info, *infos]),
        "actions": np.array(actions),
        "rewards": np.array(rewards),
        "terminations": np.array(terminations),
        # Minari requires a done flag at the last step, so an unfinished episode is truncated.
        "truncations": np.array([*truncations[:-1], truncations[-1] or not terminations[-1]]),
    }


def _build_metadata(dataset_id: str, task: Task, algorithm: str) -> dict[str, Any]:
    compass = "on" if task.config.compass else "off"
    return {
        "dataset_id": dataset_id,
        "minari_version": importlib.metadata.version("minari"),
        "algorithm_name": algorithm,
        "description": f"Episodes of {task.name} from {algorithm}, with the compass {compass}.",
        "requirements": [f"platformer-env>={importlib.metadata.version('platformer-env')}"],
    }


def _compute_reference_scores(env: Any, replays: Sequence[Replay]) -> dict[str, Any]:
    """Return the mean returns of a random policy and the planner, for score normalization.

    Uses the distinct levels of the first `_MAX_REFERENCE_EPISODE_COUNT` of `replays`. The result is
    empty unless the planner's mean return exceeds the random policy's.
    """
    replays_by_level = {replay.level: replay for replay in replays[:_MAX_REFERENCE_EPISODE_COUNT]}
    env.action_space.seed(0)

    def compute_mean_return(policy: Callable[[], Any]) -> float:
        returns = []
        for replay in replays_by_level.values():
            env.reset(**get_reset_arguments(env, replay))
            returns.append(sum(step.reward for step in _run_episode(env, policy)))
        return fmean(returns)

    random_return = compute_mean_return(env.action_space.sample)
    planner_return = compute_mean_return(Expert(env))
    if random_return >= planner_return:
        return {}
    return {
        "ref_min_score": random_return,
        "ref_max_score": planner_return,
        "num_episodes_average_score": len(replays_by_level),
    }


def _run_episode(env: Any, policy: Callable[[], Any]) -> Iterator[ReplayStep]:
    is_done = False
    while not is_done:
        action = policy()
        step = ReplayStep(action, *env.step(action))
        yield step
        is_done = step.terminated or step.truncated
