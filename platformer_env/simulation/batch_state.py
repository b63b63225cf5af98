"""The host-side arrays that store the state of a batch of envs."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from platformer_env.compiler.cpu_features import HAS_AVX512
from platformer_env.compiler.kernel import allocate_aligned
from platformer_env.simulation.buffers import Command
from platformer_env.simulation.state import FIELD_GROUPS, SNAPSHOT_FIELDS
from platformer_env.terms.term_set import NO_TERMS, TermSet, get_previous_storage

# The number of envs in a block. Processing several vectors at once overlaps their cache misses.
# More lanes would spill registers, and would take longer to compile.
MIN_LANE_COUNT = 16
MAX_LANE_COUNT = 64 if HAS_AVX512 else 16


class BatchState:
    """The `EnvState` fields of all envs, blocked so that one field of a block is a SIMD vector.

    A declared field that is not in `field_names` reads as 0 and ignores writes. An undeclared
    field raises KeyError.

    Attributes:
        blocks: The fields, with shape `[block, field, lane]`.
        entity_state: The entity words, with shape `[padded env count, word]`.
        term_state: The terms' variables and arrays, with shape `[padded env count, word]`.
        term_parameters: The terms' parameters, with shape `[padded env count, column]`.
        commands: The next action or `Command`, with shape `[padded env count]`.
    """

    def __init__(self, num_envs: int, max_lane_count: int, terms: TermSet = NO_TERMS) -> None:
        self.num_envs = num_envs
        self.terms = terms
        self.lane_count = _select_lane_count(num_envs, max_lane_count)
        self.field_names: tuple[str, ...] = ()
        block_count = -(-num_envs // self.lane_count)
        self.blocks = allocate_aligned((block_count, 0, self.lane_count), np.int32)
        padded_count = block_count * self.lane_count
        self.entity_state = np.zeros((padded_count, 1), np.int32)
        if padded_count * max(terms.storage_word_count, terms.parameter_count) >= 2**31:
            raise ValueError(f"num_envs is too large for the terms' arrays: {num_envs:,}")
        self.term_state = np.zeros((padded_count, terms.storage_word_count), np.int32)
        self.term_parameters = np.zeros((padded_count, terms.parameter_count), np.float32)
        self.commands = np.full(padded_count, Command.SKIP, np.int32)

    def __getitem__(self, key: tuple[Any, str]) -> NDArray[np.int32]:
        """Return the field that `key` = (env_indices, name) selects, for each of those envs."""
        env_indices, name = key
        if not self._has_field(name):
            return np.zeros_like(env_indices, np.int32)
        return self.blocks[self._compute_index(env_indices, name)]

    def __setitem__(self, key: tuple[Any, str], values: Any) -> None:
        env_indices, name = key
        if self._has_field(name):
            self.blocks[self._compute_index(env_indices, name)] = values

    def _has_field(self, name: str) -> bool:
        _validate_field_name(name)
        return name in self.field_names

    def _compute_index(self, env_indices: Any, name: str) -> tuple[Any, int, Any]:
        block_indices, lanes = divmod(env_indices, self.lane_count)
        return block_indices, self.field_names.index(name), lanes

    def get_table(
        self, env_indices: NDArray[np.int64], names: tuple[str, ...]
    ) -> NDArray[np.int32]:
        """Return a copy of the fields `names`, with shape `[len(env_indices), len(names)]`."""
        columns, field_indices = _match_field_names(names, self.field_names)
        block_indices, lanes = divmod(env_indices, self.lane_count)
        table = np.zeros((len(env_indices), len(names)), np.int32)
        table[:, columns] = self.blocks[block_indices, :, lanes][:, field_indices]
        return table

    def set_table(self, env_indices: NDArray[np.int64], names: tuple[str, ...], table: Any) -> None:
        """Write the fields `names` from `table`, of shape `[len(env_indices), len(names)]`."""
        columns, field_indices = _match_field_names(names, self.field_names)
        block_indices, lanes = divmod(env_indices, self.lane_count)
        self.blocks[block_indices[:, None], field_indices, lanes[:, None]] = table[:, columns]

    def restore_envs(
        self,
        env_indices: NDArray[np.int64],
        fields: NDArray[np.int32],
        entity_state: NDArray[np.int32],
        term_state: Mapping[str, NDArray[np.int32]],
    ) -> None:
        """Write a row of `SNAPSHOT_FIELDS`, entity words and term words for each of `env_indices`.

        A variable or array that is absent from `term_state` is reset. The caller must then run
        `Command.REFRESH` on those envs.
        """
        self.set_table(env_indices, SNAPSHOT_FIELDS, fields)
        word_count = min(entity_state.shape[1], self.entity_state.shape[1])
        self.entity_state[env_indices, :word_count] = entity_state[:, :word_count]
        self.entity_state[env_indices, word_count:] = 0
        for key, columns in self.terms.storage_slices.items():
            self.term_state[env_indices, columns] = term_state.get(key, 0)
        for name in self.terms.stored_previous_fields:
            if (key := get_previous_storage(name).key) not in term_state:
                columns = self.terms.storage_slices[key]
                self.term_state[env_indices, columns] = self[env_indices, name][:, None]

    def get_term_state(self, env_indices: NDArray[np.int64]) -> dict[str, NDArray[np.int32]]:
        """Return a copy of the words of each variable and array, by `StorageSpec.key`."""
        slices = self.terms.storage_slices
        return {key: self.term_state[env_indices, columns] for key, columns in slices.items()}

    def resize_storage(self, field_names: tuple[str, ...], entity_word_count: int) -> None:
        """Reallocate for `field_names` and at least `entity_word_count` entity words per env.

        Existing values are preserved.
        """
        if field_names != self.field_names:
            shape = len(self.blocks), len(field_names), self.lane_count
            blocks = allocate_aligned(shape, np.int32)
            new_indices, old_indices = _match_field_names(field_names, self.field_names)
            blocks[:, new_indices] = self.blocks[:, old_indices]
            self.blocks = blocks
            self.field_names = field_names
        if (missing_count := entity_word_count - self.entity_state.shape[1]) > 0:
            self.entity_state = np.pad(self.entity_state, ((0, 0), (0, missing_count)))


def _select_lane_count(num_envs: int, max_lane_count: int) -> int:
    if num_envs == 1:
        return 1
    return MIN_LANE_COUNT if num_envs < max_lane_count else max_lane_count


def _validate_field_name(name: str) -> None:
    if name not in FIELD_GROUPS:
        raise KeyError(f"EnvState has no field {name!r}")


@functools.cache
def _match_field_names(left: tuple[str, ...], right: tuple[str, ...]) -> NDArray[np.int64]:
    """Return the indices of the common names in `left` and in `right`, with shape `[2, count]`."""
    for name in left + right:
        _validate_field_name(name)
    pairs = [(index, right.index(name)) for index, name in enumerate(left) if name in right]
    return np.array(pairs, np.int64).reshape(-1, 2).T
