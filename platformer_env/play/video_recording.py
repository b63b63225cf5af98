"""Video recording of an episode, with the play window's camera and heads-up display."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from platformer_env.helpers.files import StrPath
from platformer_env.play.launch import PlayerSpec, create_session
from platformer_env.play.panels import draw_hud
from platformer_env.play.players import KeyboardPlayer, PlannerPlayer
from platformer_env.play.session import PlaySession
from platformer_env.render import View
from platformer_env.render.palette import Pixels
from platformer_env.replay import Replay
from platformer_env.video import save_video
from platformer_env.world.tiles import TICKS_PER_SECOND

FRAME_RATES = (10, 12, 15, 20, 30, 60)  # divisors of TICKS_PER_SECOND
_DEFAULT_GIF_FPS = 30


def record(
    path: StrPath, game: StrPath | Replay, policy: PlayerSpec = None, seed: int = 0, **options: Any
) -> None:
    """Save one episode as a real-time video of 640x480 pixels. Requires no display.

    Args:
        path: The output file: a `.gif` (30 frames per second) or an `.mp4` (60 frames per second).
            An existing file is replaced.
        game: An env name, an env id, a level path, a `.replay` path or a `Replay`.
        policy: A callable that maps an observation to an action, or "planner". Must be None if
            and only if `game` is a replay.
        seed: The seed for `env.reset`. A replay uses its stored seed.
        **options: Keyword arguments for `gym.make`. A `.replay` path accepts only terms, as for
            `Replay.load`, and a `Replay` accepts no options.

    Raises:
        ValueError: If an argument is invalid, or the planner finds no solution.
        OSError: If `path` cannot be written.
    """
    record_video(create_session(game, policy, seed, **options), path)


def record_video(
    session: PlaySession,
    path: StrPath,
    fps: int | None = None,
    seconds: float | None = None,
    replace: bool = True,
) -> None:
    """Run `session` until the episode ends or `seconds` of simulated time pass, and save a video.

    `fps` must be in `FRAME_RATES`, and defaults to 30 for a GIF and 60 for an MP4.
    """
    if isinstance(session.player, KeyboardPlayer):
        raise ValueError(
            'policy must be a callable or "planner", not None, unless game is a replay'
        )
    fps = fps or (_DEFAULT_GIF_FPS if Path(path).suffix.lower() == ".gif" else TICKS_PER_SECOND)
    if fps not in FRAME_RATES:
        raise ValueError(f"fps must be one of {FRAME_RATES}, not {fps!r}")
    save_video(_generate_frames(session, fps, seconds), path, fps, replace)


def _generate_frames(session: PlaySession, fps: int, seconds: float | None) -> Iterator[Pixels]:
    view = View(session.config.sheets)
    ticks_per_frame = TICKS_PER_SECOND // fps
    max_tick_count = math.inf if seconds is None else seconds * TICKS_PER_SECOND

    def render_frame() -> Pixels:
        frame = view.frame(session.scene)
        draw_hud(frame, session)
        return frame

    session.player.wait_until_ready()
    while session.tick_count < max_tick_count and session.advance_tick():
        if (session.tick_count - 1) % ticks_per_frame == 0 and not session.cause:
            yield render_frame()
    if not session.tick_count and isinstance(session.player, PlannerPlayer):
        raise ValueError(f"{session.title}: {session.player.status_message}")
    yield from [render_frame()] * fps  # shows the final frame for 1 s before a GIF loops
