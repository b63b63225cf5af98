"""Prefetches the memory that terms will read, by evaluating their addresses before the step.

The body moves little in one step, so the addresses are nearly the same afterward. The compiler
removes every operation that does not contribute to an address.
"""

from collections.abc import Sequence
from typing import Any

from platformer_env.compiler.language import Varying, make_varying
from platformer_env.simulation.buffers import LEVEL_DATA
from platformer_env.simulation.state import EnvState
from platformer_env.simulation.term_runtime.evaluator import TermEvaluator
from platformer_env.simulation.term_runtime.queries import compute_grid_offset
from platformer_env.tracing.graph import Handle, LoopBody

_MIN_ARRAY_WORD_COUNT = 64  # the hardware prefetches shorter rows, which are read in sequence
_ZEROS_BY_DTYPE = {"bool": False, "int32": 0, "float32": 0.0}


def prefetch_term_inputs(state: EnvState, action: Varying) -> None:
    """Prefetch the first cell that a term reads, and the first element of each large array."""
    evaluator = _PrefetchEvaluator(state, action)
    for named in state.config.terms.terms:
        if named.term.has_operation("tile", "is_solid", "load"):
            evaluator.evaluate_term(named)


class _PrefetchEvaluator(TermEvaluator):
    """Skips stores, loops and entity queries. A prefetched read returns 0."""

    def __init__(self, state: EnvState, action: Varying) -> None:
        super().__init__(state, state.get_field, lambda: action)
        self._prefetched: set[object] = set()

    def execute(self, operation: str, inputs: Sequence[Handle], attribute: Any) -> Handle:
        match operation:
            case "store":
                return None
            case "nearest_entities":
                return (make_varying(0),) * 3 * attribute[1]
            case "tile" | "is_solid":
                if self._is_first_read(LEVEL_DATA):
                    LEVEL_DATA.prefetch(compute_grid_offset(self.state, *inputs))
                return make_varying(0 if operation == "tile" else False)
            case "load" if attribute.word_count >= _MIN_ARRAY_WORD_COUNT:
                if self._is_first_read(attribute):
                    self.storage.prefetch_element(attribute, inputs[0])
                return make_varying(_ZEROS_BY_DTYPE[attribute.value_dtype])
        return super().execute(operation, inputs, attribute)

    def execute_loop(
        self, max_iterations: int, initial: Sequence[Handle], body: LoopBody
    ) -> Handle:
        return tuple(initial)

    def _is_first_read(self, source: object) -> bool:
        is_first = source not in self._prefetched
        self._prefetched.add(source)
        return is_first
