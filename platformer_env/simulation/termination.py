"""The evaluation of termination terms: built-in terms per tick, and user-defined terms per step."""

import functools
from typing import Any

from platformer_env.compiler.language import Varying, where
from platformer_env.simulation.mechanics.contact import end_episode
from platformer_env.simulation.state import Cause
from platformer_env.simulation.term_runtime.evaluator import TermEvaluator
from platformer_env.terms.state import TermState
from platformer_env.terms.term import trace_term
from platformer_env.terms.term_set import SUCCESS_TERM, NamedTerm
from platformer_env.world.tiles import TILE_BITS


def has_fallen(state: TermState) -> Any:
    top = state.read_field("y") - state.read_field("body_height")
    return top >> TILE_BITS >= state.room_height


def is_out_of_time(state: TermState) -> Any:
    return state.tick >= state.time_limit


@functools.cache
def _trace_builtin_terms() -> dict[Cause, NamedTerm]:
    functions = {Cause.FELL: has_fallen, Cause.TIME_LIMIT: is_out_of_time}
    return {
        cause: NamedTerm(cause.name, trace_term("termination", cause.name, function, {}))
        for cause, function in functions.items()
    }


def apply_builtin_terminations(evaluator: TermEvaluator) -> None:
    for cause, named in _trace_builtin_terms().items():
        end_episode(evaluator.state, evaluator.evaluate_term(named)[0], cause)


def apply_termination_terms(evaluator: TermEvaluator) -> dict[NamedTerm, Varying]:
    """Evaluate the user's termination terms, update `cause`, and return each term's value.

    A term overrides the time limit, but not a death. The term `SUCCESS_TERM` replaces the default
    success condition (reaching an exit), and overrides the other terms.
    """
    state = evaluator.state
    values = {
        named: evaluator.evaluate_term(named)[0]
        for named in evaluator.terms.select_kind("termination")
    }
    for is_done in values.values():
        is_running = (state.cause == Cause.NONE) | (state.cause == Cause.TIME_LIMIT)
        state.cause = where(is_done & is_running, Cause.TERMINATION_TERM, state.cause)
    for (name, _), is_success in values.items():
        if name == SUCCESS_TERM:
            has_survived = (state.cause == Cause.WON) | (state.cause == Cause.TERMINATION_TERM)
            cause = where(is_success, Cause.WON, Cause.TERMINATION_TERM)
            state.cause = where(has_survived, cause, state.cause)
    return values
