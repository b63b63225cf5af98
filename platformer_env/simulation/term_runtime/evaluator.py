"""Executes a term's instructions on the state of a block of envs."""

import zlib
from collections.abc import Callable, Sequence
from typing import Any

from platformer_env.compiler.language import Varying, get_env_index, make_varying
from platformer_env.simulation import rng
from platformer_env.simulation.buffers import REWARD_WEIGHTS, TERM_PARAMETERS
from platformer_env.simulation.state import EnvState
from platformer_env.simulation.term_runtime import queries
from platformer_env.simulation.term_storage import TermStorage
from platformer_env.terms.term_set import ACTION_STORAGE, NamedTerm, get_previous_storage
from platformer_env.tracing.evaluator import ArithmeticEvaluator
from platformer_env.tracing.graph import Handle, replay_instructions
from platformer_env.world.tiles import TileFlag


class TermEvaluator(ArithmeticEvaluator):
    """Extends `ArithmeticEvaluator` with the operations that access an env's state.

    `get_previous(name)` returns a field's value before the step, and `get_action()` returns the
    step's action.
    """

    def __init__(
        self,
        state: EnvState,
        get_previous: Callable[[str], Varying],
        get_action: Callable[[], Varying],
    ) -> None:
        self.state = state
        self.terms = state.config.terms
        self.storage = TermStorage(self.terms.storage_offsets, self.terms.storage_word_count)
        self.get_previous = get_previous
        self.get_action = get_action
        self.term_label = ""  # seeds the current term's random streams

    @staticmethod
    def start_step(state: EnvState, action: Varying) -> "TermEvaluator":
        """Return an evaluator that uses the current fields of `state` as the previous values.

        The compiler eliminates the loads of unused fields.
        """
        previous = {name: state.get_field(name) for name in state.field_names}
        return TermEvaluator(
            state,
            lambda name: previous[name] if name in previous else state.get_field(name),
            lambda: action,
        )

    @staticmethod
    def from_storage(state: EnvState) -> "TermEvaluator":
        """Return an evaluator that reads the values that `save_history` stored."""
        evaluator: TermEvaluator = TermEvaluator(
            state,
            lambda name: evaluator.storage.load_element(get_previous_storage(name)),
            lambda: evaluator.storage.load_element(ACTION_STORAGE),
        )
        return evaluator

    def save_history(self) -> None:
        """Store the previous values and the action, if observation or info terms read them."""
        for name in self.terms.stored_previous_fields:
            self.storage.store_element(get_previous_storage(name), 0, self.get_previous(name))
        if ACTION_STORAGE in self.terms.storage_offsets:
            self.storage.store_element(ACTION_STORAGE, 0, self.get_action())

    def evaluate_term(self, named_term: NamedTerm) -> list[Varying]:
        name, term = named_term
        self.term_label = f"{term.kind}/{name}"
        handles: dict[int, Handle] = {}
        replay_instructions(term.instructions, self, handles)
        return [handles[output] for output in term.outputs]

    def execute(self, operation: str, inputs: Sequence[Handle], attribute: Any) -> Handle:
        match operation:
            case "field":
                return self._read_field(*attribute)
            case "action":
                return self.get_action()
            case "parameter":
                name, index = attribute
                column = self.terms.parameter_slices[name].start + index
                return TERM_PARAMETERS[get_env_index() * self.terms.parameter_count + column]
            case "reward_weight":
                return REWARD_WEIGHTS[attribute]
            case "tile":
                return queries.read_tile(self.state, *inputs)
            case "is_solid":
                return queries.is_cell_solid(self.state, *inputs)
            case "nearest_entities":
                flags, count = attribute
                return queries.find_nearest_entities(self.state, TileFlag(flags), count)
            case "load":
                return self.storage.load_checked(attribute, *inputs)
            case "store":
                return self.storage.store_checked(attribute, *inputs)
            case "random_bits":
                return self._sample_bits(inputs, *attribute)
        return super().execute(operation, inputs, attribute)

    def _read_field(self, name: str, is_previous: bool) -> Varying:
        if name == "body_height":
            return make_varying(self.state.body_height)
        return self.get_previous(name) if is_previous else self.state.get_field(name)

    def _sample_bits(
        self,
        loop_indices: Sequence[Varying],
        stream: str | None,
        call_index: int,
        per_episode: bool,
    ) -> Varying:
        state = self.state
        label = self.term_label if stream is None else f"stream/{stream}"
        bits = rng.mix_bits(state.rng_key ^ zlib.crc32(f"{label}/{call_index}".encode()))
        counters = [state.episode_counter, *loop_indices]
        for counter in counters if per_episode else [*counters, state.tick]:
            bits = rng.mix_bits(bits ^ rng.mix_bits(counter + 1))
        return bits
