"""Render a replay, an agent's episode or the planner's episode to a GIF or MP4 file."""

import argparse
from pathlib import Path

from platformer_env.agents.roster import BASELINE_AGENTS
from platformer_env.cli.common import (
    CommandResult,
    add_force_argument,
    check_output_path,
    parse_positive_int,
)
from platformer_env.cli.play import (
    add_player_arguments,
    check_player_flags,
    create_session_from_args,
    is_run_argument,
    normalize_run_argument,
)
from platformer_env.helpers.files import find_unused_path
from platformer_env.play import PlaySession
from platformer_env.play.launch import is_replay
from platformer_env.play.video_recording import FRAME_RATES, record_video
from platformer_env.simulation.state import Cause
from platformer_env.video import MAX_GIF_FPS
from platformer_env.world.tiles import TICKS_PER_SECOND

_MAX_EPISODE_COUNT = 50


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_player_arguments(parser)
    parser.add_argument("-o", "--out", metavar="FILE", help="a .gif or .mp4; default: a new GIF")
    parser.add_argument(
        "--fps", type=int, choices=FRAME_RATES, help="frames per second; default: 30, or 60 for MP4"
    )
    parser.add_argument(
        "--seconds", type=parse_positive_int, help="the maximum duration, in simulated seconds"
    )
    add_force_argument(parser)
    parser.epilog = f"{parser.epilog} Otherwise, --agent defaults to the planner."


def run_command(args: argparse.Namespace) -> CommandResult:
    normalize_run_argument(args)
    if not args.game and not is_run_argument(args.agent):
        raise ValueError("name a replay, a game or a run, as in: platformer record classic")
    if args.agent is None and not is_replay(args.game):
        args.agent = "planner"
    check_player_flags(args)
    _check_output_flags(args)
    session, episode_count = _select_episode(args)
    path = args.out or find_unused_path(Path(), session.title, ".gif")
    record_video(session, path, args.fps, args.seconds, args.force)
    seconds = session.tick_count / TICKS_PER_SECOND
    cause = session.cause.name.lower()
    outcome = {Cause.NONE: "unfinished", Cause.WON: "won"}.get(session.cause, f"lost ({cause})")
    text = f"Saved {path}: {seconds:.1f} s of {session.title}, {outcome}."
    if episode_count > 1:
        text += f" The agent played {episode_count} episodes."
    data = {"path": str(path), "seconds": seconds, "cause": cause, "episodes": episode_count}
    return CommandResult(text, data)


def _check_output_flags(args: argparse.Namespace) -> None:
    if args.out:
        check_output_path(args.out, args.force)
    elif args.force:
        raise ValueError("--force needs --out; the default output path is always unused")
    is_gif = not args.out or Path(args.out).suffix.lower() == ".gif"
    if is_gif and args.fps and args.fps > MAX_GIF_FPS:
        raise ValueError(f"--fps {args.fps} is for MP4; the maximum for a GIF is {MAX_GIF_FPS}")


def _select_episode(args: argparse.Namespace) -> tuple[PlaySession, int]:
    """Return the session to record, and the number of episodes run to select it.

    For a trained agent without `--seed`, selects the first successful episode, or the last one
    if all `_MAX_EPISODE_COUNT` episodes fail.
    """
    session = create_session_from_args(args)
    episode_count = 1
    is_trained = args.agent is not None and args.agent.lower() not in BASELINE_AGENTS
    if not is_trained or args.seed is not None:
        return session, episode_count
    while session.run_headless() is not Cause.WON and episode_count < _MAX_EPISODE_COUNT:
        session.seed = episode_count
        episode_count += 1
        if session.is_generated and args.level is None:
            session.start_next_level()
        else:
            session.restart()
    return session.to_replay_session(), episode_count
