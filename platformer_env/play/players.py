"""Action sources for a `PlaySession`: the keyboard, a policy, a replay and the planner."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from platformer_env.play.planning import BackgroundSearch
from platformer_env.replay import Replay
from platformer_env.world.actions import Button, to_multi_binary

Policy = Callable[[Any], Any]

KEY_BINDINGS = {
    Button.LEFT: {"left", "a"},
    Button.RIGHT: {"right", "d"},
    Button.UP: {"up", "w"},
    Button.DOWN: {"down", "s"},
    Button.JUMP: {"space"},
    Button.RUN: {"left shift", "right shift"},
}


class Player:
    """The base class of action sources."""

    status_message = ""  # displayed while `get_action` returns None

    def start_episode(self, env: gym.Env[Any, Any]) -> None:
        """Initialize per-episode state. Called after each reset of `env`."""

    def wait_until_ready(self) -> None:
        """Block until any background computation that `get_action` depends on has finished."""

    def get_action(self, observation: Any, step_index: int) -> Any:
        """Return the action for step `step_index` of the episode, or None if it is unavailable."""
        raise NotImplementedError


class KeyboardPlayer(Player):
    """An action source that maps `held_keys` to a multi-binary action through `KEY_BINDINGS`."""

    held_keys: frozenset[str] = frozenset()

    def get_action(self, observation: Any, step_index: int) -> Any:
        button_mask = sum(button for button, keys in KEY_BINDINGS.items() if keys & self.held_keys)
        return to_multi_binary(Button(button_mask))


class PolicyPlayer(Player):
    """An action source that calls `policy` on each observation."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy

    def start_episode(self, env: gym.Env[Any, Any]) -> None:
        if hasattr(self._policy, "forget"):  # an `Agent`, which may have a recurrent state
            self._policy.forget()

    def get_action(self, observation: Any, step_index: int) -> Any:
        return np.array(self._policy(observation))  # copied, because the session stores it


class ReplayPlayer(Player):
    """An action source that repeats the actions and term parameter changes of `replay`."""

    status_message = "the replay ends here"

    def __init__(self, replay: Replay) -> None:
        self._replay = replay

    def start_episode(self, env: gym.Env[Any, Any]) -> None:
        self._set_term_params = env.get_wrapper_attr("set_term_params")
        self._set_term_params(self._replay.options.get("term_params", {}))

    def get_action(self, observation: Any, step_index: int) -> Any:
        self._set_term_params(self._replay.term_param_changes.get(step_index, {}))
        actions = self._replay.actions
        return actions[step_index] if step_index < len(actions) else None


class PlannerPlayer(Player):
    """An action source that executes a plan computed from the episode's initial state."""

    def __init__(self) -> None:
        self._search = BackgroundSearch()

    @property
    def status_message(self) -> str:  # type: ignore[override]
        return self._search.status_message

    def start_episode(self, env: gym.Env[Any, Any]) -> None:
        self._search.submit_env_state(env)

    def wait_until_ready(self) -> None:
        self._search.wait()

    def get_action(self, observation: Any, step_index: int) -> Any:
        plan = self._search.plan
        return plan.actions[step_index] if plan and step_index < len(plan.actions) else None
