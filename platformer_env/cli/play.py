"""Play interactively, or watch an agent or a replay. Without a game argument, open a menu."""

import argparse
from pathlib import Path
from typing import Any

from platformer_env import catalog
from platformer_env.agents import Agent, load_agent, untrained_agent
from platformer_env.agents.roster import BASELINE_AGENTS, find_bundled_run
from platformer_env.agents.runs import SETTINGS_FILE
from platformer_env.cli.common import (
    CommandResult,
    add_game_arguments,
    get_explicit_flags,
    get_import_options,
    reject_flags,
    resolve_env_arguments,
)
from platformer_env.play import Menu, PlayScreen, PlaySession, create_session, run_screen
from platformer_env.play.file_watcher import LevelWatcher
from platformer_env.play.launch import is_replay

_BUNDLED_AGENT = ""  # the value of `--agent` without an argument
_DETERMINISTIC_AGENTS = (None, "planner", "run-and-jump")  # None selects keyboard input


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_player_arguments(parser)
    parser.add_argument("--route", action="store_true", help="show the planner's route")
    parser.add_argument("--watch", action="store_true", help="reload the level when it changes")
    parser.add_argument(
        "--full-screen", action="store_true", help="start in full-screen mode, which F11 toggles"
    )


def add_player_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that `play` and `record` share: the game, `--agent` and `--seed`."""
    add_game_arguments(parser, default=None)
    parser.add_argument(
        "--agent",
        nargs="?",
        const=_BUNDLED_AGENT,
        metavar="DIR",
        help=f"a run directory, or {', '.join(BASELINE_AGENTS)}; if empty, the bundled agent",
    )
    parser.add_argument(
        "--seed", type=int, help="seeds action sampling, and level sampling from a directory"
    )
    parser.epilog = "The game may also be a .replay file or a run directory."


def run_command(args: argparse.Namespace) -> CommandResult:
    normalize_run_argument(args)
    check_player_flags(args)
    if args.watch and not _is_level_file(args.game):
        raise ValueError("--watch needs a level's path, as in: platformer play mine.tmx --watch")
    screens: list[PlayScreen] = []

    def open_screen(target: str | None) -> PlayScreen:
        screens.append(_create_play_screen(args, target))
        return screens[-1]

    has_target = args.game or is_run_argument(args.agent)
    run_screen(open_screen(args.game) if has_target else Menu(open_screen), args.full_screen)
    replay_paths = [str(path) for screen in screens for path in screen.replay_paths]
    cause = screens[-1].session.cause.name.lower() if screens else "none"
    text = "\n".join(f"Saved {path}" for path in replay_paths)
    return CommandResult(text, {"cause": cause, "replays": replay_paths})


def _create_play_screen(args: argparse.Namespace, target: str | None) -> PlayScreen:
    watcher = LevelWatcher(args.game, **get_import_options(args)) if args.watch else None
    session = create_session_from_args(argparse.Namespace(**vars(args) | {"game": target}))
    screen = PlayScreen(session, args.route, watcher)
    if session.scene.level.doubts:
        screen.notification.show_warning("This map has import warnings. See the terminal.")
    return screen


def _is_level_file(target: str | None) -> bool:
    return target is not None and not (
        catalog.find_registration(target) or is_replay(target) or _is_level_directory(target)
    )


def _is_level_directory(target: str | None) -> bool:
    return target is not None and not catalog.find_registration(target) and Path(target).is_dir()


def check_player_flags(args: argparse.Namespace) -> None:
    """Raise ValueError if a flag of `add_player_arguments` has no effect with the other `args`."""
    if not args.game:
        reject_flags(args, "mapping", "alone", reason="is for a level's file, and none is named")
    elif is_replay(args.game):
        reason = "is not for a replay, which stores its level, physics and seed"
        reject_flags(args, "level", "physics", "mapping", "alone", "seed", reason=reason)
    agent_name = args.agent and args.agent.lower()
    if agent_name in _DETERMINISTIC_AGENTS and not _is_level_directory(args.game):
        reason = f"is for random or trained agents, not {agent_name or 'the keyboard'}"
        reject_flags(args, "seed", reason=f"{reason}; --level selects a generated level")


def normalize_run_argument(args: argparse.Namespace) -> None:
    """Move `args.game` to `args.agent` if it is a run directory and `--agent` is not set."""
    if args.game and args.agent is None and Path(args.game, SETTINGS_FILE).is_file():
        args.agent = args.game
        args.game = None


def is_run_argument(agent_name: str | None) -> bool:
    """Return whether `agent_name`, the value of `--agent`, names a training run."""
    return agent_name is not None and agent_name.lower() not in (_BUNDLED_AGENT, *BASELINE_AGENTS)


def create_session_from_args(args: argparse.Namespace) -> PlaySession:
    """Create the session that the arguments of `add_player_arguments` select.

    If `args.game` is None, the session uses the env that the agent was trained on.
    """
    if (seed := args.seed or 0) < 0:
        raise ValueError(f"--seed must be non-negative, not {seed}")
    if args.game and is_replay(args.game):
        return create_session(args.game, args.agent)
    env_id = None
    options = get_explicit_flags(args, "level", "physics")
    if args.game:
        env_id, options = resolve_env_arguments(args)
    if env_id and (args.agent is None or args.agent.lower() == "planner"):
        return create_session(env_id, args.agent and "planner", seed, **options)
    agent = _create_agent(args, env_id, seed, options)
    return create_session(agent.env_id, agent, seed, **agent.options)


def _create_agent(
    args: argparse.Namespace, env_id: str | None, seed: int, options: dict[str, Any]
) -> Agent:
    if env_id and args.agent.lower() in BASELINE_AGENTS:
        return untrained_agent(args.agent.lower(), env_id, seed, **options)
    if not args.agent and not find_bundled_run(args.game):
        raise ValueError(f"{args.game} has no bundled agent; use --agent DIR or --agent planner")
    options.pop("compass", None)  # the `compass` value from training takes precedence
    # No reward is displayed, so a run's reward terms are not needed.
    return load_agent(args.agent or args.game, env_id, seed, reward_terms={}, **options)
