"""Interactive play, playback of policies and replays, and video recording."""

from platformer_env.play.launch import create_session, play
from platformer_env.play.menu import Menu
from platformer_env.play.play_screen import PlayScreen
from platformer_env.play.screen import run_screen
from platformer_env.play.session import PlaySession
from platformer_env.play.video_recording import record

__all__ = ["Menu", "PlayScreen", "PlaySession", "create_session", "play", "record", "run_screen"]
