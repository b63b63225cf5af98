"""A policy that executes plans and replans after a deviation."""

from typing import Any

from platformer_env.helpers.validation import to_builtin
from platformer_env.planner.solver import resolve_batch, solve
from platformer_env.world.actions import Button

# The env matches a planned state if all of these fields are equal. The tick must be first.
_STATE_KEY_FIELDS = (
    "tick",
    "room",
    "x",
    "y",
    "vx",
    "vy",
    "can_jump",
    "cause",
    "keys",
    "climbing",
    "broken_block_count",
)


class Expert:
    """A privileged policy that executes a plan, and replans when the env's state deviates from it.

    It reads the env's state directly. If a search finds no solution, the policy returns the no-op
    action for the remainder of the episode.

    Args:
        env: The env or vector env to control.
        mode: The search mode, `"quick"` or `"thorough"`, as in `solve`.
        slot: The env index within a vector env.
    """

    def __init__(self, env: Any, mode: str = "quick", slot: int = 0) -> None:
        self.batch = resolve_batch(env)
        self.mode = mode
        self.env_index = to_builtin(slot)
        self._episode_key: object = None
        self._actions_by_state: dict[tuple[int, ...], Any] = {}
        self._tick_after_failure: int | None = None

    def __call__(self, observation: Any = None) -> Any:
        """Return the action for the env's current state.

        Args:
            observation: Ignored. It is accepted so that the signature matches other policies.

        Returns:
            One action, in the format of a single env's `step`.

        Raises:
            ValueError: If `mode` is unknown or `slot` is out of range.
        """
        snapshot = self.batch.get_state([self.env_index])
        state_key = tuple(snapshot[name].item() for name in _STATE_KEY_FIELDS)
        tick = state_key[0]
        episode_key = snapshot.scenarios, snapshot["level_sample"].item()
        if episode_key != self._episode_key or tick < (self._tick_after_failure or 0):
            self._episode_key = episode_key
            self._actions_by_state = {}
            self._tick_after_failure = None
        if state_key not in self._actions_by_state and self._tick_after_failure is None:
            self._update_plan(tick)
        noop_action = self.batch.action_map.get_action(Button(0))
        return self._actions_by_state.get(state_key, noop_action)

    def _update_plan(self, tick: int) -> None:
        plan = solve(self.batch, self.mode, slot=self.env_index)
        state_keys = plan.states[list(_STATE_KEY_FIELDS)][:-1].tolist()
        self._actions_by_state = dict(zip(state_keys, plan.actions, strict=True))
        self._tick_after_failure = None if plan.actions else tick + 1
