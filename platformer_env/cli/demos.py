"""Write planner episodes or saved replays as a Minari dataset."""

import argparse
import re
from pathlib import Path
from typing import Any

from tqdm import tqdm

from platformer_env import demos
from platformer_env.agents import Task
from platformer_env.cli.common import (
    CommandResult,
    add_game_arguments,
    check_env_flags,
    parse_positive_int,
    reject_flags,
    resolve_env_arguments,
)
from platformer_env.cli.eval import add_env_arguments, get_env_options
from platformer_env.cli.formatting import format_count
from platformer_env.replay import REPLAY_SUFFIX, Replay

_DEFAULT_EPISODE_COUNT = 100
_MAX_SLUG_LENGTH = 60
_PLANNER_FLAGS = ("episodes", "seed", "thorough", "level", "physics", "mapping", "alone")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_game_arguments(parser)
    parser.add_argument(
        "replays", nargs="*", help=f"instead of a game: {REPLAY_SUFFIX} files or their directories"
    )
    parser.add_argument(
        "--episodes",
        type=parse_positive_int,
        help=f"the episode count; default: {_DEFAULT_EPISODE_COUNT}, or fewer to avoid duplicates",
    )
    parser.add_argument("--seed", type=int, help="the first episode's seed; default: 0")
    parser.add_argument("--thorough", action="store_true", default=None, help="plan faster routes")
    parser.add_argument("--name", help="the dataset id; without -vN, the next version is appended")
    add_env_arguments(parser)


def run_command(args: argparse.Namespace) -> CommandResult:
    if args.replays or _is_replay_source(Path(args.game)):
        dataset = _write_replay_dataset(args)
        failure_count = 0
    else:
        dataset, failure_count = _write_planner_dataset(args)
    data = {
        "dataset": dataset.id,
        "path": str(dataset.storage.data_path.parent),
        "episodes": dataset.total_episodes,
        "steps": dataset.total_steps,
        "left_out": failure_count,
    }
    episodes_text = format_count(dataset.total_episodes, "episode")
    lines = [f"Wrote {episodes_text} ({dataset.total_steps:,} steps) to {data['path']}"]
    if failure_count:
        lines.append(f"Omitted {failure_count:,} that the planner did not win.")
    lines.append(f'In Python: minari.load_dataset("{dataset.id}")')
    return CommandResult("\n".join(lines), data)


def _write_planner_dataset(args: argparse.Namespace) -> tuple[Any, int]:
    """Return the new `MinariDataset`, and the number of failed episodes that it omits."""
    env_id, options = resolve_env_arguments(args)
    task = Task.from_game(env_id, **options | get_env_options(args))
    check_env_flags(args, task.config)
    slug = re.sub(r"\W+", "-", task.name.lower())[:_MAX_SLUG_LENGTH]
    dataset_name = args.name or f"platformer/{slug}-planner"
    demos.find_unused_dataset_id(dataset_name)  # validates the name before the slow planning
    episode_count = args.episodes or _get_default_episode_count(task)
    mode = "thorough" if args.thorough else "quick"
    results = demos.planner_replays(
        env_id, episode_count, seed=args.seed or 0, mode=mode, **task.options
    )
    progress_bar = tqdm(results, total=episode_count, unit="episode", leave=False, disable=None)
    replays = [replay for replay in progress_bar if replay]
    if not replays:
        raise ValueError("the planner won no episode; run `platformer check` to test solvability")
    observation_options = {name: getattr(task.config, name) for name in demos.OBSERVATION_OPTIONS}
    dataset = demos.write_dataset(dataset_name, replays, "the planner", **observation_options)
    return dataset, episode_count - len(replays)


def _get_default_episode_count(task: Task) -> int:
    """Return `_DEFAULT_EPISODE_COUNT`, capped at the level count if `task` has no sticky actions.

    Without sticky actions, the planner's episodes on one level are identical.
    """
    if task.config.repeat_action_probability:
        return _DEFAULT_EPISODE_COUNT
    level_count = len(task.config.level or task.config.level_numbers)
    return min(level_count, _DEFAULT_EPISODE_COUNT)


def _write_replay_dataset(args: argparse.Namespace) -> Any:
    reject_flags(args, *_PLANNER_FLAGS, reason="is for the planner's episodes, not for replays")
    paths = [path for name in (args.game, *args.replays) for path in _list_replay_paths(Path(name))]
    replays = [Replay.load(path) for path in paths]
    if replays:
        check_env_flags(args, Task.from_game(replays[0].env_id, obs_type=args.obs_type).config)
    return demos.write_dataset(args.name or "platformer/replays", replays, **get_env_options(args))


def _is_replay_source(path: Path) -> bool:
    if path.suffix.lower() == REPLAY_SUFFIX:
        return True
    return path.is_dir() and bool(_list_replay_paths(path))


def _list_replay_paths(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(child for child in path.iterdir() if child.suffix.lower() == REPLAY_SUFFIX)
