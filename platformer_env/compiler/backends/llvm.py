"""The complete LLVM backend, which adds the rectangle operations that observations use."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from llvmlite import ir

from platformer_env.compiler.backend import (
    BLEND_STEP_COUNT,
    STATE_SPEC,
    BlendParameters,
    BufferSpec,
    Rectangle,
)
from platformer_env.compiler.backends import llvm_vectors
from platformer_env.compiler.backends.llvm_arithmetic import LLVM_TYPES
from platformer_env.compiler.backends.llvm_memory import LlvmMemoryBackend
from platformer_env.compiler.backends.llvm_pointers import CACHE_LINE_BYTES, I8, I32, I64
from platformer_env.compiler.cpu_features import HAS_ONLY_AVX2

_ROW_BYTES = 16
_AVX2_FLOAT_COUNT = 8
_ALLOW_FMA = ["contract"]  # FMA changes no result, because every product here is exact


class _RectangleAccess(NamedTuple):
    """One lane's accessors for its source rectangle and its output."""

    lane: ir.Value
    load_cells: Callable[[int, int, int], ir.Value]  # takes a row, a column and a count
    store_values: Callable[[int, ir.Value, float], None]  # takes an offset, values and a scale


def _split_into_registers(column_count: int) -> Iterator[tuple[int, int]]:
    """Yield the start and length of possibly overlapping spans that each fit an AVX2 register."""
    for start in range(0, column_count, _AVX2_FLOAT_COUNT):
        remaining = llvm_vectors.round_up_to_power_of_two(column_count - start)
        length = min(remaining, _AVX2_FLOAT_COUNT, column_count)
        yield min(start, column_count - length), length


class LlvmBackend(LlvmMemoryBackend):
    def copy_rectangle(
        self, source: Rectangle, spec: BufferSpec, index: ir.Value, scale: float
    ) -> None:
        rows, column_count = range(source.row_count), source.column_count
        with self._loop_over_rectangles(source, spec, index, len(rows) * column_count) as access:
            if HAS_ONLY_AVX2 and spec.dtype == "float32":  # loads are faster than shuffles on AVX2
                spans = _split_into_registers(column_count)
                for row, (column, length) in itertools.product(rows, spans):
                    cells = access.load_cells(row, column, length)
                    access.store_values(row * column_count + column, cells, scale)
            else:
                padded_rows = [access.load_cells(row, 0, _ROW_BYTES) for row in rows]
                padded = llvm_vectors.concatenate_vectors(self.builder, padded_rows)
                used = [row * _ROW_BYTES + column for row in rows for column in range(column_count)]
                cells = llvm_vectors.shuffle_elements(self.builder, used, padded)
                access.store_values(0, cells, scale)

    def blend_rectangle(
        self,
        source: Rectangle,
        parameters: BlendParameters,
        spec: BufferSpec,
        index: ir.Value,
        scale: float,
    ) -> None:
        builder = self.builder
        row_count, column_count = source.row_count - 1, source.column_count
        low_column_count = column_count - parameters.skipped_column_count
        float_type = ir.VectorType(LLVM_TYPES["float32"], column_count)
        word_type = ir.VectorType(I32, column_count)
        lane_weights = self._spill_vector(parameters.weight)
        length = row_count * (low_column_count + column_count)
        with self._loop_over_rectangles(source, spec, index, length) as access:
            weight = builder.trunc(self._load_lane(lane_weights, access.lane), I32)
            weight = builder.sitofp(weight, float_type.element)
            weight = llvm_vectors.splat_scalar(builder, weight, column_count)
            weights = builder.fsub(float_type(BLEND_STEP_COUNT), weight), weight
            rows = [
                builder.sext(access.load_cells(row, 0, column_count), word_type)
                for row in range(source.row_count)
            ]

            def store_channel(nibbles: list[ir.Value], unit: int, start: int, stride: int) -> None:
                """Blend and store `nibbles`, dividing the weights by their scale factor `unit`."""
                factor = float_type(scale / BLEND_STEP_COUNT / unit)
                this_weight, next_weight = (builder.fmul(value, factor) for value in weights)
                values = [builder.sitofp(row, float_type) for row in nibbles]
                for row in range(row_count):  # the next store overwrites elements past `stride`
                    this_part = builder.fmul(values[row], this_weight, flags=_ALLOW_FMA)
                    next_part = builder.fmul(values[row + 1], next_weight, flags=_ALLOW_FMA)
                    blended = builder.fadd(this_part, next_part, flags=_ALLOW_FMA)
                    access.store_values(start + row * stride, blended, 1)

            low_nibbles = [builder.shl(row, word_type(28)) for row in rows]
            high_nibbles = [builder.and_(row, word_type(-16)) for row in rows]
            store_channel(low_nibbles, 2**28, 0, low_column_count)
            store_channel(high_nibbles, 16, row_count * low_column_count, column_count)

    @contextmanager
    def _loop_over_rectangles(
        self, source: Rectangle, spec: BufferSpec, index: ir.Value, output_length: int
    ) -> Iterator[_RectangleAccess]:
        """Emit a scalar loop over the active lanes. Yields the lane's `_RectangleAccess`."""
        builder = self.builder
        source_length = source.row_count * source.stride
        source_starts = self._clamp_index(source.buffer_spec, source.start, source_length)
        source_starts = self._spill_vector(source_starts)
        output_starts = self._spill_vector(self._clamp_index(spec, index, output_length))

        def load_cells(row: int, column: int, count: int) -> ir.Value:
            cell_index = builder.add(source_start, I64(row * source.stride + column))
            pointer = self._get_pointer(source.buffer_spec, cell_index)
            return builder.load(pointer, align=1, typ=ir.VectorType(I8, count))

        def store_values(offset: int, values: ir.Value, scale: float) -> None:
            values = self.cast_value(values, spec.dtype)
            if scale != 1:
                values = builder.fmul(values, values.type([scale] * values.type.count))
            pointer = self._get_pointer(spec, builder.add(output_start, I64(offset)))
            builder.store(values, pointer, align=1)

        with self._loop_over_lanes(self.scope.mask) as lane:
            source_start = self._load_lane(source_starts, lane)
            output_start = self._load_lane(output_starts, lane)
            yield _RectangleAccess(lane, load_cells, store_values)
            self._prefetch_next_block(lane)

    def _prefetch_next_block(self, lane: ir.Value) -> None:
        """Prefetch one lane's fraction of the next block's state.

        The hardware prefetcher cannot predict the field order, and drops hints issued in a burst.
        """
        if self.block_lane_count == 1:
            return
        builder = self.builder
        env_index = builder.add(self._get_first_env_index(), lane)
        env_index = builder.add(env_index, I64(self.block_lane_count))
        start = builder.mul(env_index, I64(self.field_count))
        for offset in range(0, self.field_count, CACHE_LINE_BYTES // 4):
            self._prefetch_element(STATE_SPEC, start, offset)
