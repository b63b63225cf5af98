"""The screen that displays a `PlaySession` and handles its key commands."""

from collections.abc import Callable
from pathlib import Path

from platformer_env import replay
from platformer_env.helpers.files import find_unused_path
from platformer_env.play.file_watcher import LevelWatcher
from platformer_env.play.panels import draw_hud
from platformer_env.play.planning import PathOverlay
from platformer_env.play.players import KeyboardPlayer
from platformer_env.play.screen import (
    Notification,
    append_hint_bar,
    compute_frame_size,
    draw_key_help,
    draw_message,
)
from platformer_env.play.session import PlaySession
from platformer_env.render import View, draw_collisions, draw_route, draw_stats
from platformer_env.render.palette import Pixels
from platformer_env.render.view import VIEW_HEIGHT, VIEW_WIDTH
from platformer_env.simulation.state import Cause
from platformer_env.window.window import Input
from platformer_env.world.room import Room

KEY_HELP = {
    "arrows, WASD": "move and climb",
    "space": "jump; hold to go higher",
    "shift": "run",
    "P": "pause",
    ".": "step one tick",
    "R": "restart",
    "N": "next generated level",
    "T": "the planner's route",
    "I": "stats",
    "C": "collisions",
    "V": "save a replay",
    "F11": "full screen",
    "esc": "leave",
}
_TOGGLES_BY_KEY = {
    "p": "pause",
    "h": "help",
    "f1": "help",
    "t": "route",
    "i": "stats",
    "c": "collisions",
}


class PlayScreen:
    """A `Screen` that advances `session` by one tick per update.

    `show_route` enables the route overlay initially. `watcher`, if set, reloads the level when its
    files change. `active_toggles` holds the enabled values of `_TOGGLES_BY_KEY`.
    """

    def __init__(
        self, session: PlaySession, show_route: bool = False, watcher: LevelWatcher | None = None
    ) -> None:
        self.session = session
        self.watcher = watcher
        self.active_toggles = {"route"} if show_route else set[str]()
        self.is_done = False
        self.notification = Notification()
        self.replay_paths: list[Path] = []
        self.view = View(session.config.sheets)
        self.path_overlay = PathOverlay()
        self._reset_display()

    @property
    def title(self) -> str:
        return self.session.title

    def update(self, user_input: Input) -> None:
        self.is_done = user_input.quit
        self.notification.update_timer()
        self.view.resize(*compute_frame_size(user_input, (VIEW_WIDTH, VIEW_HEIGHT)))
        if isinstance(self.session.player, KeyboardPlayer):
            self.session.player.held_keys = user_input.held
        for key in user_input.pressed:
            self._handle_key(key)
        if self.watcher and (reloaded_session := self.watcher.reload_if_changed(self.session)):
            self.session = reloaded_session
            self._reset_display()
            self.notification.show_message("reloaded")
        if self.active_toggles.isdisjoint({"pause", "help"}):
            self._advance_frame()
        self._show_room_name()
        if "route" in self.active_toggles and not self.session.cause:
            self.path_overlay.update_route(self.session.env)

    def render_frame(self) -> Pixels:
        scene = self.session.scene
        frame = self.view.frame(scene)
        region = self.view.region
        if "route" in self.active_toggles:
            draw_route(frame, self.path_overlay.route, region, scene.level.rooms.index(scene.room))
        if "collisions" in self.active_toggles:
            draw_collisions(frame, scene, region)
        if "stats" in self.active_toggles:
            draw_stats(frame, scene, region)
        self._draw_panels(frame)
        self._draw_message(frame)
        return append_hint_bar(frame, self._get_key_hints())

    def _handle_key(self, key: str) -> None:
        commands: dict[str, Callable[[], None]] = {
            ".": self._step_single_tick,
            "r": self._restart_episode,
            "n": self._start_next_level,
            "return": self._handle_enter,
            "v": self._save_replay,
            "escape": self._handle_escape,
        }
        if key in _TOGGLES_BY_KEY:
            self.active_toggles ^= {_TOGGLES_BY_KEY[key]}
        elif key in commands:
            commands[key]()

    def _reset_display(self) -> None:
        self.view.reset()
        self.path_overlay.reset()
        self._is_stalled = False
        self._previous_room: Room | None = None

    def _show_room_name(self) -> None:
        """On entering a room, show its name if that has 3 or more words, as an instruction does."""
        room = self.session.scene.room
        if room is not self._previous_room and len(room.name.split()) > 2:
            self.notification.show_message(room.name)
        self._previous_room = room

    def _advance_frame(self) -> None:
        if self.view.gliding and isinstance(self.session.player, KeyboardPlayer):
            self.view.glide()
        else:
            self._is_stalled = not self.session.advance_tick() and not self.session.cause

    def _step_single_tick(self) -> None:
        self.active_toggles.add("pause")
        self.session.advance_tick()

    def _restart_episode(self) -> None:
        self.session.restart()
        self._reset_display()

    def _start_next_level(self) -> None:
        if not self.session.is_generated:
            self.notification.show_message("this game has no next level")
            return
        self.session.start_next_level()
        self._reset_display()
        self.notification.show_message(self.title)

    @property
    def _has_won_generated_level(self) -> bool:
        return self.session.is_generated and self.session.cause is Cause.WON

    def _handle_enter(self) -> None:
        if self._has_won_generated_level:
            self._start_next_level()
        elif self.session.cause:
            self._restart_episode()
        else:
            self.active_toggles ^= {"pause"}

    def _handle_escape(self) -> None:
        self.is_done = "help" not in self.active_toggles
        self.active_toggles.discard("help")

    def _save_replay(self) -> None:
        try:
            path = find_unused_path(Path(), self.title, replay.REPLAY_SUFFIX)
            self.session.make_replay().save(path, replace=False)
        except OSError as error:
            self.notification.show_warning(f"cannot save a replay: {error.strerror}")
            return
        self.replay_paths.append(path)
        self.notification.show_message(f"saved {path}")

    def _draw_panels(self, frame: Pixels) -> None:
        if "help" in self.active_toggles:
            draw_key_help(frame, KEY_HELP)
            return
        enter_hint = "next level" if self._has_won_generated_level else "play again"
        draw_hud(frame, self.session, ["", f"enter: {enter_hint}", "V: save a replay"])

    def _draw_message(self, frame: Pixels) -> None:
        is_route_missing = "route" in self.active_toggles and not len(self.path_overlay.route)
        if self.watcher and self.watcher.error_message:
            draw_message(frame, self.watcher.error_message, "o")
        elif self.notification.text:
            self.notification.draw(frame)
        elif "pause" in self.active_toggles:
            draw_message(frame, f"paused at tick {self.session.tick_count}", "y")
        elif self._is_stalled:
            draw_message(frame, self.session.player.status_message)
        elif is_route_missing and not self.session.cause:
            draw_message(frame, f"from here: {self.path_overlay.search.status_message}")

    def _get_key_hints(self) -> dict[str, str]:
        if "pause" in self.active_toggles:
            return {"P": "go on", ".": "step one tick", "H": "all keys"}
        if not isinstance(self.session.player, KeyboardPlayer):
            return {"P": "pause", "R": "restart", "T": "route", "H": "all keys"}
        physics = self.session.scene.physics
        hints = {"←↑↓→": "move"} if physics.top_down else {"←→": "move", "space": "jump"}
        if physics.run_speed > physics.walk_speed:
            hints["shift"] = "run"
        return hints | {"H": "all keys"}
