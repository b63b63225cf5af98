"""Eager evaluation of a term on a copy of one env, so that `print` and breakpoints show values."""

from typing import Any

import numpy as np

from platformer_env.batch.base import BaseBatch
from platformer_env.batch.commands import encode_actions, make_invalid_action_error
from platformer_env.batch.level_cache import create_store
from platformer_env.compiler.backends.numpy_eager import NumpyBackend
from platformer_env.compiler.language import make_varying, when
from platformer_env.simulation import episode, termination, tick
from platformer_env.simulation.batch_state import BatchState
from platformer_env.simulation.buffers import TERM_STATE
from platformer_env.simulation.simulator import build_simulation_buffers
from platformer_env.simulation.state import Cause, EnvState
from platformer_env.simulation.term_runtime.evaluator import TermEvaluator
from platformer_env.simulation.term_storage import TermStorage
from platformer_env.terms.state import TermState
from platformer_env.terms.storage import MAX_STORAGE_BYTES, StorageSpec
from platformer_env.terms.term import TermFunction, list_values
from platformer_env.tracing.context import start_trace
from platformer_env.tracing.values import convert_value, get_handle

_STORAGE_WORD_COUNT = 2 * MAX_STORAGE_BYTES // 4  # for the env's terms plus the evaluated term


class _GrowingOffsets(dict[StorageSpec, int]):
    """A mapping from storage spec to word offset, which allocates a missing spec on lookup."""

    def __missing__(self, spec: StorageSpec) -> int:
        return self.setdefault(spec, sum(existing.word_count for existing in self))


def evaluate_term(
    batch: BaseBatch[Any], function: TermFunction, action: Any, env_index: int
) -> Any:
    """Return `function(state)` as Python values, after simulating `action` unless it is None."""
    code = None if action is None else _encode_action(batch, action)
    arrays = _copy_env(batch, env_index)
    backend = NumpyBackend(1, {buffer.spec.buffer_index: array for buffer, array in arrays.items()})
    with backend.make_active():
        state = EnvState(batch.simulation_config)
        episode.restore_derived_fields(state)
        action_code = make_varying(code or 0)
        evaluator = TermEvaluator.start_step(state, action_code)
        offsets = _GrowingOffsets(evaluator.terms.storage_offsets)
        evaluator.storage = TermStorage(offsets, _STORAGE_WORD_COUNT)
        if code is not None:
            with when(state.cause == Cause.NONE):
                tick.apply_action(state, action_code, evaluator)
                termination.apply_termination_terms(evaluator)
        evaluator.term_label = "eager"
        with start_trace(evaluator):
            result = function(TermState(dict(evaluator.terms.parameter_shapes)))
            values, is_sequence = list_values(result)
            scalars = [get_handle(convert_value(value)).backend_value.item() for value in values]
    return scalars if is_sequence else scalars[0]


def _encode_action(batch: BaseBatch[Any], action: Any) -> int:
    codes = encode_actions(action, (), batch.action_map.is_multi_binary)
    if not 0 <= codes[0] < len(batch.buttons_by_code):
        raise make_invalid_action_error(codes, len(batch.buttons_by_code))
    return int(codes[0])


def _copy_env(batch: BaseBatch[Any], env_index: int) -> dict[Any, Any]:
    """Return the simulation's buffers for a batch that has only a copy of env `env_index`."""
    config, snapshot = batch.config, batch.get_state([env_index])
    store = create_store(config, config.tile_encoding._replace(has_tile_grid=True))
    store.add_scenario(snapshot.scenarios[0])
    state = BatchState(1, 1, config.terms)
    arrays = build_simulation_buffers(
        state,
        store,
        batch.simulation_config,
        batch.buttons_by_code,
        config.frameskip,
        config.repeat_action_probability,
    )
    state.restore_envs(np.array([0]), snapshot.fields, snapshot.entity_state, snapshot.term_state)
    state.term_parameters[0] = batch.get_parameter_table()[env_index]
    arrays[TERM_STATE] = np.pad(state.term_state[0], (0, _STORAGE_WORD_COUNT))
    return arrays
