"""The heads-up display: the score and the end-of-episode panel."""

from collections.abc import Sequence

from platformer_env.play.session import PlaySession
from platformer_env.render import draw_panel, draw_score
from platformer_env.render.palette import Pixels
from platformer_env.simulation.state import Cause
from platformer_env.world.tiles import TICKS_PER_SECOND

COIN_POINTS = 10
STOMP_POINTS = 20
_LOSS_MESSAGES = {
    Cause.FELL: "fell out of the world",
    Cause.HAZARD: "ran into a hazard",
    Cause.ENEMY: "caught by an enemy",
    Cause.TIME_LIMIT: "out of time",
}


def draw_hud(frame: Pixels, session: PlaySession, footer_lines: Sequence[str] = ()) -> None:
    """Draw the score of `session`, if it has one, on `frame`.

    After the episode ends, also draws a result panel whose last lines are `footer_lines`.
    """
    scene = session.scene
    if session.has_score:
        draw_score(frame, scene, COIN_POINTS * scene.coin_count + STOMP_POINTS * scene.stomp_count)
    if session.cause is Cause.WON:
        seconds = session.tick_count / TICKS_PER_SECOND
        lines = [f"{session.title} in {seconds:.1f} s", *footer_lines]
        draw_panel(frame, "You win!", lines, ink="e")
    elif session.cause:
        lines = [_LOSS_MESSAGES.get(session.cause, ""), *footer_lines]
        draw_panel(frame, "Game over", lines, ink="R")
