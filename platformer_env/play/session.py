"""Tick-by-tick execution of an episode, independent of the env's `frameskip`."""

from typing import Any

import gymnasium as gym

from platformer_env.batch.options import LevelSpec
from platformer_env.generator import SPLITS
from platformer_env.helpers.validation import is_integer
from platformer_env.parameter_log import ParameterLog
from platformer_env.planner.solver import resolve_batch
from platformer_env.play.players import Player, ReplayPlayer
from platformer_env.replay import Replay
from platformer_env.simulation.state import Cause
from platformer_env.stored_terms import get_terms
from platformer_env.world.room_objects import Cell
from platformer_env.world.scene import FrameField

_DISPLAY_ENV_OPTIONS: dict[str, Any] = {
    "frameskip": 1,
    "obs_type": "vector",
    "max_episode_steps": None,
}


class PlaySession:
    """The env `gym.make(env_id, **options)`, stepped with the actions of `player`.

    If `frameskip` exceeds 1, a second env with `frameskip=1` repeats each action tick by tick, so
    that `scene` is available for every tick. Terms depend on the step length, so with terms that
    affect the dynamics, the second env is synchronized before each step.
    """

    cause: Cause  # NONE until `scene` reaches the episode's final tick
    _pending_tick_count: int  # ticks of the latest step that `_display_env` has not executed

    def __init__(
        self,
        env_id: str,
        options: dict[str, Any],
        player: Player,
        seed: int = 0,
        start: Cell | None = None,
    ) -> None:
        self.env_id = env_id
        self.options = options
        self.player = player
        self.seed = seed
        self.start = start
        level_number = None
        if is_integer(options.get("level")):
            # The number is passed to `reset` instead, so that the env can generate other levels.
            level_number = int(options["level"])
            options = options | {"level": None}
        self.env = self._display_env = gym.make(env_id, **options)
        self.config = resolve_batch(self.env).config
        self.options = self.options | get_terms(self.config)  # so that each term is traced once
        if self.config.frameskip > 1:
            options = options | get_terms(self.config) | _DISPLAY_ENV_OPTIONS
            if self.config.observation_terms:  # term names must not collide with built-in keys
                options["obs_type"] = self.config.obs_type
            self._display_env = gym.make(env_id, **options)
        self.is_generated = not self.config.level
        if self.is_generated and level_number is None:
            level_number = self.config.level_numbers[0]
        self._start_episode(level_number)

    def restart(self) -> None:
        """Start a new episode on the current level."""
        self._start_episode(self.scene.level)

    def start_next_level(self) -> None:
        """Start an episode on the next level number. Has no effect unless `is_generated`."""
        if self.is_generated:
            self._start_episode((self.scene.level.number + 1) % SPLITS["test"].stop)

    def copy_with_level(self, level: LevelSpec) -> "PlaySession":
        """Return a new session on `level`, with the same env id, options, player and seed."""
        return PlaySession(self.env_id, self.options | {"level": level}, self.player, self.seed)

    def to_replay_session(self) -> "PlaySession":
        """Return a new session that replays the current episode's actions from the first step."""
        level = self.scene.level.number if self.is_generated else self.scene.level
        player = ReplayPlayer(self.make_replay())
        return PlaySession(
            self.env_id, self.options | {"level": level}, player, self.seed, self.start
        )

    @property
    def title(self) -> str:
        level = self.scene.level
        if self.is_generated:
            return f"{self.config.registration.name.lower()} {level.number}"
        return level.name or "level"

    @property
    def tick_count(self) -> int:
        return int(self.scene.frame_fields[FrameField.TICK])

    def advance_tick(self) -> bool:
        """Advance `scene` by 1/60 s. Return False if the episode is over or no action is ready."""
        if self.cause or not (self._pending_tick_count or self._step_env()):
            return False
        self._pending_tick_count -= 1
        if self._display_env is not self.env:
            *_, info = self._display_env.step(self._actions[-1])
            if info["cause"]:
                self._pending_tick_count = 0
        scene_env = self._display_env
        if not self._pending_tick_count:
            self.cause = self._cause_after_step
            if self.config.terms.affects_dynamics:
                scene_env = self.env
        self.scene = resolve_batch(scene_env).build_scene()
        return True

    def run_headless(self) -> Cause:
        """Step to the end of the episode and return `cause`. For speed, `scene` is not updated."""
        while not self.cause and self._step_env():
            self.cause = self._cause_after_step
        return self.cause

    def make_replay(self) -> Replay:
        """Return a replay of the current episode up to the latest step."""
        return Replay.of(
            self.env_id,
            self.options | {"term_params": self._parameter_log.get_initial_values(0)},
            self.scene.level,
            self.seed,
            self._actions,
            start=self.start,
            term_param_changes=self._parameter_log.get_changes(0, len(self._actions)),
        )

    def _start_episode(self, level: LevelSpec | None) -> None:
        options = {"level": level, "start": self.start}
        self._observation, _ = self.env.reset(seed=self.seed, options=options)
        self._parameter_log = ParameterLog(resolve_batch(self.env))
        self.scene = resolve_batch(self.env).build_scene()
        if self._display_env is not self.env:
            self._display_env.reset(seed=self.seed, options=options | {"level": self.scene.level})
        simulation_config = resolve_batch(self.env).simulation_config
        self.has_score = "coins" in simulation_config.field_names or simulation_config.has_stomps
        self.cause = Cause.NONE
        self._pending_tick_count = 0
        self._actions: list[Any] = []
        self.player.start_episode(self.env)

    def _step_env(self) -> bool:
        """Step `env` with the next action of `player`. Return False if there is no action."""
        action = self.player.get_action(self._observation, len(self._actions))
        if action is None:
            return False
        self._parameter_log.record_step(len(self._actions))
        if self._display_env is not self.env and self.config.terms.affects_dynamics:
            self._synchronize_display_env()
        self._observation, _, _, truncated, info = self.env.step(action)
        self._cause_after_step = Cause(info["cause"])
        if truncated and not self._cause_after_step:
            self._cause_after_step = Cause.TIME_LIMIT
        self._actions.append(action)
        self._pending_tick_count = self.config.frameskip
        return True

    def _synchronize_display_env(self) -> None:
        source: Any = self.env.unwrapped
        target: Any = self._display_env.unwrapped
        target.set_term_params(source.get_term_params())
        target.set_state(source.get_state())
