"""The gathers, scatters and cache hints of the LLVM backend."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from platformer_env.compiler.backend import BufferSpec
from platformer_env.compiler.backends import llvm_vectors
from platformer_env.compiler.backends.llvm_arithmetic import (
    LLVM_TYPES,
    BufferView,
    LlvmArithmeticBackend,
)
from platformer_env.compiler.backends.llvm_pointers import (
    CACHE_LINE_BYTES,
    I8,
    I32,
    I64,
    allocate_on_stack,
    load_element,
    offset_pointer,
)
from platformer_env.compiler.backends.llvm_vectors import SUBVECTOR_SIZE

_PREFETCH_DATA_TO_L2 = I32(0), I32(2), I32(1)  # the arguments of llvm.prefetch
_MAX_UNROLLED_LANES = 16


class LlvmMemoryBackend(LlvmArithmeticBackend):
    def __init__(
        self, builder: ir.IRBuilder, buffer_table: ir.Value, lane_count: int, field_count: int
    ) -> None:
        super().__init__(builder, buffer_table, lane_count, field_count)
        # For each buffer that `stream_rows` redirects, the index at which its staging area starts.
        self._staging_origins: dict[int, ir.Value] = {}

    def read(self, spec: BufferSpec, index: ir.Value | int, word_count: int) -> list[ir.Value]:
        builder = self.builder
        word_type = LLVM_TYPES["float32"] if spec.dtype == "float32" else I32
        padded_count = llvm_vectors.round_up_to_power_of_two(word_count)
        if isinstance(index, int):
            record_type = ir.VectorType(word_type, padded_count)
            record = builder.load(self._get_pointer(spec, I64(index)), align=1, typ=record_type)
            return [
                llvm_vectors.shuffle_elements(builder, [word] * self.lane_count, record)
                for word in range(word_count)
            ]
        index = self._clamp_index(spec, index, padded_count * 4 // np.dtype(spec.dtype).itemsize)
        # Inactive lanes read the first element, which causes no cache miss.
        indices = self._spill_vector(
            self.select_value(self.scope.mask, index, self.make_constant(0))
        )
        if self.lane_count <= _MAX_UNROLLED_LANES:
            return self._gather_words(spec, indices, I64(0), word_type, word_count)
        # Emit a loop, because a kernel with every gather unrolled overflows the instruction cache.
        column_type = self._get_vector_type(word_type)
        columns = [allocate_on_stack(builder, column_type) for _ in range(word_count)]
        trip_count = self._hide_from_optimizer(I64(self.lane_count // _MAX_UNROLLED_LANES))
        with cgutils.for_range(builder, trip_count) as loop:
            first_lane = builder.mul(loop.index, I64(_MAX_UNROLLED_LANES))
            parts = self._gather_words(spec, indices, first_lane, word_type, word_count)
            for column, part in zip(columns, parts, strict=True):
                builder.store(part, offset_pointer(builder, column, part.type, loop.index), align=4)
        return [builder.load(column, typ=column_type) for column in columns]

    def _gather_words(
        self,
        spec: BufferSpec,
        indices: ir.Value,
        first_lane: ir.Value,
        word_type: ir.Type,
        word_count: int,
    ) -> list[ir.Value]:
        """Load `word_count` words per lane, and return one vector per word.

        It processes up to `_MAX_UNROLLED_LANES` lanes, starting at `first_lane`.
        """
        builder = self.builder
        lane_count = min(self.lane_count, _MAX_UNROLLED_LANES)
        padded_count = llvm_vectors.round_up_to_power_of_two(word_count)
        row_type = ir.VectorType(
            word_type, llvm_vectors.get_subvector_size(lane_count, padded_count)
        )
        lanes = [builder.add(first_lane, I64(lane)) for lane in range(lane_count)]
        starts = [self._load_lane(indices, lane) for lane in lanes]
        columns: list[ir.Value] = []
        while len(columns) < word_count:
            offset = I64(len(columns) * 4 // np.dtype(spec.dtype).itemsize)
            pointers = (self._get_pointer(spec, builder.add(start, offset)) for start in starts)
            rows = [builder.load(pointer, align=1, typ=row_type) for pointer in pointers]
            columns += llvm_vectors.deinterleave_rows(builder, rows)
        return columns[:word_count]

    def write(self, spec: BufferSpec, index: ir.Value, values: Sequence[ir.Value]) -> None:
        builder = self.builder
        indices = self._spill_vector(self._clamp_index(spec, index, len(values)))
        row_loaders = {}
        offset = 0
        while offset < len(values):
            size = llvm_vectors.get_subvector_size(self.lane_count, len(values) - offset)
            row_loaders[offset] = self._transpose_columns(values[offset : offset + size])
            offset += size
        with self._loop_over_lanes(self.scope.mask) as lane:
            start = self._load_lane(indices, lane)
            for offset, load_row in row_loaders.items():
                row = load_row(lane)
                builder.store(
                    row, self._get_pointer(spec, builder.add(start, I64(offset))), align=1
                )

    def _transpose_columns(self, columns: Sequence[ir.Value]) -> Callable[[ir.Value], ir.Value]:
        """Transpose `columns` into stack memory. Returns a function that loads one lane's row."""
        builder = self.builder
        column_type, column_count = columns[0].type, len(columns)
        rows = allocate_on_stack(builder, ir.ArrayType(column_type, column_count))
        for index, part in enumerate(llvm_vectors.interleave_columns(builder, columns)):
            builder.store(part, offset_pointer(builder, rows, column_type, I32(index)), align=1)

        def load_row(lane: ir.Value) -> ir.Value:
            position = builder.mul(builder.urem(lane, I64(SUBVECTOR_SIZE)), I64(column_count))
            vector_index = builder.udiv(position, I64(SUBVECTOR_SIZE))
            index = builder.urem(position, I64(SUBVECTOR_SIZE))
            index = builder.add(index, builder.and_(lane, I64(-SUBVECTOR_SIZE)))
            index = builder.add(builder.mul(vector_index, I64(self.lane_count)), index)
            pointer = offset_pointer(builder, rows, column_type.element, index)
            row_type = ir.VectorType(column_type.element, column_count)
            return builder.load(pointer, align=1, typ=row_type)

        return load_row

    def read_per_env(self, spec: BufferSpec) -> ir.Value:
        pointer = self._get_pointer(spec, self._get_first_env_index())
        return self.builder.load(
            pointer, align=1, typ=self._get_vector_type(LLVM_TYPES[spec.dtype])
        )

    def write_per_env(self, spec: BufferSpec, value: ir.Value) -> None:
        name = f"llvm.masked.store.v{self.lane_count}{value.type.element.intrinsic_name}.p0"
        pointer = self._get_pointer(spec, self._get_first_env_index())
        mask = self.scope.mask
        with self.builder.if_else(self._are_all_set(mask), likely=True) as (if_full, if_partial):
            with if_full:  # masked stores are fast only with AVX-512
                self.builder.store(value, pointer, align=1)
            with if_partial:
                self._call_intrinsic(name, ir.VoidType(), value, pointer, I32(1), mask)

    def prefetch(self, spec: BufferSpec, index: ir.Value, length: int) -> None:
        indices = self._spill_vector(index)
        for lane in range(self.lane_count):
            start = self._load_lane(indices, I64(lane))
            for offset in sorted({*range(0, length, CACHE_LINE_BYTES), length - 1}):
                self._prefetch_element(spec, start, offset)

    def _prefetch_element(self, spec: BufferSpec, index: ir.Value, offset: int) -> None:
        pointer = self._get_pointer(spec, self.builder.add(index, I64(offset)))
        self._call_intrinsic("llvm.prefetch.p0", ir.VoidType(), pointer, *_PREFETCH_DATA_TO_L2)

    @contextmanager
    def stream_rows(self, spec: BufferSpec, row_length: int) -> Iterator[None]:
        """Redirect writes to a staging area on the stack, and then copy it to the buffer."""
        builder = self.builder
        row_bytes = row_length * np.dtype(spec.dtype).itemsize
        origin = builder.mul(self._get_first_env_index(), I64(row_length))
        target = self._get_pointer(spec, origin)
        original_view = self._get_buffer(spec)
        staging = allocate_on_stack(builder, ir.ArrayType(I8, self.lane_count * row_bytes))
        self._buffers[spec.buffer_index] = BufferView(staging, I32(self.lane_count * row_length))
        self._staging_origins[spec.buffer_index] = builder.trunc(origin, I32)
        yield
        self._buffers[spec.buffer_index] = original_view
        del self._staging_origins[spec.buffer_index]
        self._flush_staging(staging, target, row_bytes)

    def _flush_staging(self, staging: ir.Value, target: ir.Value, row_bytes: int) -> None:
        builder = self.builder
        is_full = self._are_all_set(self.scope.mask)
        can_stream = builder.and_(is_full, llvm_vectors.is_stream_aligned(builder, target))
        with builder.if_else(can_stream) as (if_streamable, otherwise):
            with if_streamable:
                llvm_vectors.copy_nontemporal(builder, staging, target, self.lane_count * row_bytes)
            with otherwise, self._loop_over_lanes(self.scope.mask) as lane:
                offset = builder.mul(lane, I64(row_bytes))
                row_target = offset_pointer(builder, target, I8, offset)
                row_source = offset_pointer(builder, staging, I8, offset)
                cgutils.raw_memcpy(builder, row_target, row_source, I64(row_bytes), 1)

    def _clamp_index(self, spec: BufferSpec, index: ir.Value, length: int) -> ir.Value:
        """Return `index`, clamped so that an access of `length` elements is in bounds."""
        builder = self.builder
        origin = self._staging_origins.get(spec.buffer_index, I32(0))
        index = builder.sub(index, self._splat_scalar(origin))
        max_index = self._splat_scalar(builder.sub(self._get_buffer(spec).length, I32(length)))
        return builder.select(builder.icmp_unsigned("<", index, max_index), index, max_index)

    def _spill_vector(self, vector: ir.Value) -> ir.Value:
        """Store an int32 vector on the stack, and return a pointer for `_load_lane`."""
        pointer = self.allocate_variable(vector).pointer
        # If LLVM could track the pointer, it would extract lanes from the register, which is slow.
        return pointer if self.lane_count == 1 else self._hide_from_optimizer(pointer)

    def _hide_from_optimizer(self, scalar: ir.Value) -> ir.Value:
        """Pass `scalar` through an empty inline assembly statement."""
        function_type = ir.FunctionType(scalar.type, [scalar.type])
        return self.builder.asm(function_type, "", "=r,0", [scalar], side_effect=False)

    def _load_lane(self, spilled: ir.Value, lane: ir.Value) -> ir.Value:
        return self.builder.zext(load_element(self.builder, spilled, I32, lane), I64)
