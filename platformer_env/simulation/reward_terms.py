"""The built-in reward terms. Their weights are run-time values, so they need no recompilation."""

import dataclasses
import functools
from typing import Any

from platformer_env.level_data.layout import ROUTE_FRACTION_ONE
from platformer_env.ops import where
from platformer_env.simulation.milestones import count_milestones
from platformer_env.simulation.reward import Rewards
from platformer_env.simulation.state import Cause
from platformer_env.terms.attributes import DISTANCE_BITS
from platformer_env.terms.state import TermState
from platformer_env.terms.term import TermFunction, trace_term
from platformer_env.terms.term_set import NamedTerm
from platformer_env.tracing.values import emit_operation

BUILTIN_PREFIX = "builtin/"
_WEIGHT_NAMES = [field.name for field in dataclasses.fields(Rewards)]


def _read_weight(name: str) -> Any:
    return emit_operation("reward_weight", "float32", attribute=_WEIGHT_NAMES.index(name))


def _limit_value(value: Any, limit: Any) -> Any:
    """Return `ops.minimum(value, limit)` without its test for NaN, which no weight can produce."""
    return where(value < limit, value, limit)


def reward_progress(state: TermState) -> Any:
    previous = state.previous.read_field("shaping_potential")
    decrease = where(previous < 0, 0, previous - state.read_field("shaping_potential"))
    route_fraction_per_tile = state.read_field("inverse_route_length") * (1 / ROUTE_FRACTION_ONE)
    max_weight = _read_weight("progress_limit") * route_fraction_per_tile
    return _limit_value(_read_weight("progress"), max_weight) * (decrease * 2.0**-DISTANCE_BITS)


def _compute_bonuses(state: TermState) -> list[Any]:
    """Return the coin and stomp rewards, whose sum is capped at the remaining `bonus_limit`."""
    coin_weight, stomp_weight = _read_weight("coin"), _read_weight("stomp")
    previous = state.previous
    previous_total = coin_weight * previous.coins + stomp_weight * previous.stomps
    remaining = _read_weight("bonus_limit") - previous_total
    bonuses = []
    for bonus in (
        coin_weight * (state.coins - previous.coins),
        stomp_weight * (state.stomps - previous.stomps),
    ):
        bonuses.append(_limit_value(bonus, where(remaining > 0, remaining, 0)))
        remaining -= bonuses[-1]
    return bonuses


def _reward_milestone(state: TermState, weight_name: str, count_name: str) -> Any:
    current, previous = (
        getattr(count_milestones(view.read_field), count_name) for view in (state, state.previous)
    )
    return _read_weight(weight_name) * (current - previous)


def reward_death(state: TermState) -> Any:
    is_dead = (state.cause >= Cause.FELL) & (state.cause <= Cause.ENEMY)
    return where(is_dead, _read_weight("death"), 0)


# In the order of summation, which must not change for released env ids.
_FUNCTIONS: dict[str, TermFunction] = {
    "progress": reward_progress,
    "coin": lambda state: _compute_bonuses(state)[0],
    "stomp": lambda state: _compute_bonuses(state)[1],
    "key": lambda state: _reward_milestone(state, "key", "key_count"),
    "lock": lambda state: _reward_milestone(state, "lock", "lock_count"),
    "room": lambda state: _reward_milestone(state, "room", "room_count"),
    "tick": lambda state: _read_weight("tick") * (state.tick - state.previous.tick),
    "win": lambda state: where(state.cause == Cause.WON, _read_weight("win"), 0),
    "death": reward_death,
}
_MILESTONE_NAMES = ("key", "lock", "room")


@functools.cache
def get_builtin_reward_terms(tracks_milestones: bool) -> tuple[NamedTerm, ...]:
    return tuple(
        NamedTerm(BUILTIN_PREFIX + name, trace_term("reward", name, function, {}))
        for name, function in _FUNCTIONS.items()
        if tracks_milestones or name not in _MILESTONE_NAMES
    )
