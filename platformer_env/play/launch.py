"""Construction of a `PlaySession` from an env name and a policy, and the `play` entry point."""

from pathlib import Path
from typing import Any, Literal

from platformer_env import catalog
from platformer_env.batch.term_options import TERM_OPTIONS
from platformer_env.helpers.files import StrPath
from platformer_env.level_data.store import MAX_TIME_LIMIT
from platformer_env.play import players
from platformer_env.play.play_screen import PlayScreen
from platformer_env.play.screen import run_screen
from platformer_env.play.session import PlaySession
from platformer_env.replay import REPLAY_SUFFIX, Replay

PlayerSpec = players.Policy | Literal["planner"] | None

_KEYBOARD_OPTIONS = {"action_type": "buttons", "frameskip": 1}


def play(
    game: StrPath | Replay = "classic", policy: PlayerSpec = None, seed: int = 0, **options: Any
) -> None:
    """Run an env in a window at 60 ticks per second, and return when the user closes the window.

    Args:
        game: An env name, an env id, a level path, a `.replay` path or a `Replay`.
        policy: A callable that maps an observation to an action, "planner", or None for keyboard
            and gamepad input. Must be None for a replay.
        seed: The seed for `env.reset`. A replay uses its stored seed.
        **options: Keyword arguments for `gym.make`. A `.replay` path accepts only terms, as for
            `Replay.load`, and a `Replay` accepts no options.

    Raises:
        ValueError: If `game`, `policy` or an option is invalid.
        WindowError: If no window can be opened.
    """
    run_screen(PlayScreen(create_session(game, policy, seed, **options)))


def create_session(
    game: StrPath | Replay, policy: PlayerSpec = None, seed: int = 0, **options: Any
) -> PlaySession:
    """Return a session at the start of its first episode. The parameters are those of `play`."""
    if isinstance(game, Replay) or is_replay(game):
        term_options = () if isinstance(game, Replay) else (*TERM_OPTIONS, "term_params")
        if policy is not None or options.keys() - term_options:
            raise ValueError(
                "a replay has its own actions, level and options; omit policy and options"
            )
        terms: dict[str, Any] = {"reward_terms": {}} | options  # no reward is displayed
        replay = game if isinstance(game, Replay) else Replay.load(game, **terms)
        return _create_replay_session(replay)
    env_id, default_options = catalog.resolve_target(game)
    options = default_options | options
    if policy is None:
        options = {"time_limit": MAX_TIME_LIMIT} | options | _KEYBOARD_OPTIONS
        return PlaySession(env_id, options, players.KeyboardPlayer(), seed)
    if callable(policy):
        return PlaySession(env_id, options, players.PolicyPlayer(policy), seed)
    if policy != "planner":
        raise ValueError(f'policy must be a callable, "planner" or None, not {policy!r}')
    return PlaySession(env_id, options, players.PlannerPlayer(), seed)


def is_replay(path: StrPath) -> bool:
    """Return whether `path` has the suffix `.replay`, ignoring case."""
    return Path(path).suffix.lower() == REPLAY_SUFFIX


def _create_replay_session(replay: Replay) -> PlaySession:
    options = replay.options | {"level": replay.level}
    player = players.ReplayPlayer(replay)
    return PlaySession(replay.env_id, options, player, replay.seed, replay.start)
