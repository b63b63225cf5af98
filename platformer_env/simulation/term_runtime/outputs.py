"""The output buffers of the terms, and the evaluation of observation and info terms."""

import functools
from typing import NamedTuple

from platformer_env.compiler.language import get_env_index
from platformer_env.compiler.memory import Buffer
from platformer_env.simulation.buffers import get_dynamic_buffer
from platformer_env.simulation.state import EnvState
from platformer_env.simulation.term_runtime.evaluator import TermEvaluator
from platformer_env.terms.term import READ_ONLY_KINDS
from platformer_env.terms.term_set import NamedTerm, TermSet


class TermOutput(NamedTuple):
    key: str  # the output's key in the observation or in `info`
    buffer: Buffer


@functools.cache
def get_term_outputs(terms: TermSet) -> dict[NamedTerm, TermOutput]:
    """Return the `TermOutput` of each term except acceleration terms, in evaluation order."""
    outputs: dict[NamedTerm, TermOutput] = {}
    for named in terms.select_kind("termination", "reward", *READ_ONLY_KINDS):
        name, term = named
        key = name if term.kind in READ_ONLY_KINDS else f"{term.kind}/{name}"
        outputs[named] = TermOutput(key, get_dynamic_buffer("term", len(outputs), term.dtype))
    return outputs


def write_read_only_terms(state: EnvState) -> None:
    """Evaluate the observation and info terms, and write their outputs."""
    evaluator = TermEvaluator.from_storage(state)
    outputs = get_term_outputs(state.config.terms)
    for named in state.config.terms.select_kind(*READ_ONLY_KINDS):
        values = evaluator.evaluate_term(named)
        if len(values) == 1:
            outputs[named].buffer.per_env = values[0]
        else:
            outputs[named].buffer.write(get_env_index() * len(values), values)
