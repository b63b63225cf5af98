"""Loads and stores of the terms' variables and arrays, in an env's row of `TERM_STATE`."""

from collections.abc import Mapping

from platformer_env.compiler.language import (
    Varying,
    apply_unary,
    clamp,
    get_env_index,
    varying_range,
    when,
    where,
)
from platformer_env.simulation.buffers import TERM_STATE
from platformer_env.terms.storage import StorageSpec

_CLEAR_CHUNK_WORD_COUNT = 16


class TermStorage:
    """Accessors for each active env's row of `TERM_STATE`, which has `row_length` words.

    `offsets` maps each variable and array to the index of its first word in the row.
    """

    def __init__(self, offsets: Mapping[StorageSpec, int], row_length: int) -> None:
        self._offsets = offsets
        self._row_length = row_length

    def load_element(self, spec: StorageSpec, index: Varying | int = 0) -> Varying:
        """Return element `index`, which must be within the shape, as `spec.value_dtype`."""
        word_index, shift = self._locate_element(spec, index)
        bits = TERM_STATE[word_index]
        if spec.element_bits < 32:
            bits = bits >> shift & (1 << spec.element_bits) - 1
        bits ^= spec.initial_bits
        if spec.dtype == "float32":
            return apply_unary("bitcast", bits)
        return bits != 0 if spec.dtype == "bool" else bits

    def store_element(self, spec: StorageSpec, index: Varying | int, value: Varying) -> None:
        word_index, shift = self._locate_element(spec, index)
        bits = apply_unary("bitcast", value) if spec.dtype == "float32" else value.to_int()
        if spec.dtype == "uint8":
            bits = clamp(bits, 0, 0xFF)
        bits ^= spec.initial_bits
        if spec.element_bits == 32:
            TERM_STATE[word_index] = bits
            return
        word = TERM_STATE[word_index]
        changed_bits = (word >> shift ^ bits) & (1 << spec.element_bits) - 1
        with when(changed_bits != 0):  # a scatter's cost is proportional to the active lane count
            TERM_STATE[word_index] = word ^ changed_bits << shift

    def prefetch_element(self, spec: StorageSpec, index: Varying) -> None:
        TERM_STATE.prefetch(self._locate_element(spec, index)[0])

    def load_checked(self, spec: StorageSpec, index: Varying, is_valid: Varying) -> Varying:
        value = self.load_element(spec, index)
        return value & is_valid if spec.dtype == "bool" else where(is_valid, value, 0)

    def store_checked(
        self, spec: StorageSpec, index: Varying, is_valid: Varying, value: Varying
    ) -> None:
        with when(is_valid, branchless=True):
            self.store_element(spec, index, value)

    def clear_rows(self) -> None:
        chunk_count, remainder = divmod(self._row_length, _CLEAR_CHUNK_WORD_COUNT)
        if remainder:
            TERM_STATE.write(get_env_index() * self._row_length, [0] * remainder)
        for chunk_index in varying_range(chunk_count) if chunk_count else ():
            offset = remainder + chunk_index * _CLEAR_CHUNK_WORD_COUNT
            TERM_STATE.write(
                get_env_index() * self._row_length + offset, [0] * _CLEAR_CHUNK_WORD_COUNT
            )

    def _locate_element(
        self, spec: StorageSpec, index: Varying | int
    ) -> tuple[Varying, Varying | int]:
        """Return the element's index in `TERM_STATE`, and its bit offset in that word."""
        bit_offset = index * spec.element_bits
        start = get_env_index() * self._row_length + self._offsets[spec]
        return start + (bit_offset >> 5), bit_offset & 31
