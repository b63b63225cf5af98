"""The arithmetic and control flow of the LLVM backend, which emits SIMD code while tracing."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

from llvmlite import ir
from numba.core import cgutils

from platformer_env.compiler.backend import COMPARISON_SYMBOLS, STATE_SPEC, Backend, BufferSpec
from platformer_env.compiler.backends import llvm_vectors
from platformer_env.compiler.backends.llvm_pointers import (
    I1,
    I8,
    I32,
    I64,
    POINTER,
    allocate_on_stack,
    load_element,
    offset_pointer,
)
from platformer_env.compiler.cpu_features import HAS_ONLY_AVX2

LLVM_TYPES = {
    "bool": I8,
    "uint8": I8,
    "int32": I32,
    "float32": ir.FloatType(),
    "float64": ir.DoubleType(),
}
_DTYPE_NAMES = {llvm_type: name for name, llvm_type in LLVM_TYPES.items()} | {I1: "bool"}
_INTEGER_INSTRUCTIONS = {
    "add": "add",
    "subtract": "sub",
    "multiply": "mul",
    "bitwise_and": "and_",
    "bitwise_or": "or_",
    "bitwise_xor": "xor",
    "left_shift": "shl",
    "right_shift": "ashr",
    "truncate_divide": "sdiv",
}
_INT32_BOUNDS = -(2.0**31), 2.0**31
_FLOAT_INSTRUCTIONS = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}


class Lvalue(NamedTuple):
    pointer: ir.Value
    value_type: ir.Type


class BufferView(NamedTuple):
    pointer: ir.Value
    length: ir.Value  # in elements, as an i32


def _is_constant(value: ir.Value) -> bool:
    """Return whether LLVM can constant-fold `value` and eliminate the resulting dead code."""
    operands = value.operands if isinstance(value, ir.CompareInstr) else [value]
    return all(isinstance(operand, ir.Constant) for operand in operands)


class LlvmArithmeticBackend(Backend):
    """Emits instructions through `builder`.

    `buffer_table` points at two int64 values per buffer: its address and its length in elements.
    """

    def __init__(
        self, builder: ir.IRBuilder, buffer_table: ir.Value, lane_count: int, field_count: int
    ) -> None:
        self.builder = builder
        self.buffer_table = buffer_table
        self.field_count = field_count
        self.block_lane_count = lane_count
        # `scalarize_block` sets `lane_count` and `first_lane` to select one lane of the block.
        self.lane_count = lane_count
        self.first_lane: ir.Value = I64(0)
        self.result = self.allocate_variable(I64(0))
        self._entry_block = builder.block
        self._buffers: dict[int, BufferView] = {}

    @contextmanager
    def loop_over_blocks(self, first_block: ir.Value, end_block: ir.Value) -> Iterator[None]:
        """Emit the kernel's outer loop, whose body is the code traced inside this context."""
        loop_context = cgutils.for_range(self.builder, end_block, start=first_block)
        with loop_context as loop, self.make_active():
            self.block_index = loop.index
            yield
        if self.lane_count > 1:
            self.builder.fence("seq_cst")  # non-temporal stores are not ordered otherwise

    def make_constant(self, value: bool | int | float) -> ir.Value:
        if isinstance(value, bool):
            return self._splat_scalar(I1(value))
        if isinstance(value, float):
            return self._splat_scalar(ir.FloatType()(value))
        return self._splat_scalar(I32((int(value) + 2**31) % 2**32 - 2**31))

    def get_dtype(self, value: ir.Value) -> str:
        return _DTYPE_NAMES[value.type.element]

    def apply_operation(self, operation: str, left: ir.Value, right: ir.Value) -> ir.Value:
        if isinstance(left.type.element, ir.IntType):
            return self._apply_integer_operation(operation, left, right)
        if operation == "not_equal":  # the only comparison that is true for NaN
            return self.builder.fcmp_unordered("!=", left, right)
        if operation in COMPARISON_SYMBOLS:
            return self.builder.fcmp_ordered(COMPARISON_SYMBOLS[operation], left, right)
        return getattr(self.builder, _FLOAT_INSTRUCTIONS[operation])(left, right)

    def _apply_integer_operation(self, operation: str, left: ir.Value, right: ir.Value) -> ir.Value:
        builder = self.builder
        if operation in COMPARISON_SYMBOLS:
            return builder.icmp_signed(COMPARISON_SYMBOLS[operation], left, right)
        if operation == "multiply_high":
            wide_type = self._get_vector_type(I64)
            product = builder.mul(builder.zext(left, wide_type), builder.zext(right, wide_type))
            return builder.trunc(builder.lshr(product, self._splat_scalar(I64(32))), left.type)
        instruction = getattr(builder, _INTEGER_INSTRUCTIONS[operation])
        is_dynamic = not (_is_constant(left) or _is_constant(right))
        if left.type.element == I1 and self._uses_word_masks and is_dynamic:
            words = instruction(self._get_word_mask(left), self._get_word_mask(right))
            words = self._insert_fence(words)
            mask = builder.icmp_signed("<", words, self.make_constant(0))
            mask.word_mask = words
            return mask
        return instruction(left, right)

    def apply_unary_operation(self, operation: str, value: ir.Value) -> ir.Value:
        if operation == "bitcast":
            element_type = ir.FloatType() if value.type.element == I32 else I32
            return self.builder.bitcast(value, self._get_vector_type(element_type))
        return self._call_intrinsic(f"llvm.{operation}.v{self.lane_count}f32", value.type, value)

    @property
    def _uses_word_masks(self) -> bool:
        """Whether bools are stored as 32 bits per lane, because the CPU has no mask registers."""
        return HAS_ONLY_AVX2 and self.lane_count > 1

    def _get_word_mask(self, mask: ir.Value) -> ir.Value:
        if hasattr(mask, "word_mask"):
            return mask.word_mask
        return self._insert_fence(self.builder.sext(mask, self._get_vector_type(I32)))

    def _insert_fence(self, words: ir.Value) -> ir.Value:
        """Pass `words` through an optimization barrier, which emits no instruction."""
        floats = self.builder.bitcast(words, self._get_vector_type(ir.FloatType()))
        name = f"llvm.arithmetic.fence.v{self.lane_count}f32"
        return self.builder.bitcast(self._call_intrinsic(name, floats.type, floats), words.type)

    def select_value(self, mask: ir.Value, if_true: ir.Value, if_false: ir.Value) -> ir.Value:
        return self.builder.select(mask, if_true, if_false)

    def cast_value(self, value: ir.Value, dtype: str) -> ir.Value:
        builder = self.builder
        source_type, count = value.type.element, value.type.count
        target_type = ir.VectorType(LLVM_TYPES[dtype], count)
        if value.type == target_type:
            return value
        if not isinstance(source_type, ir.IntType):
            if dtype == "int32":
                return self._truncate_saturating(value, target_type)
            return builder.fpext(value, target_type)
        if dtype.startswith("float"):
            return (builder.uitofp if source_type == I1 else builder.sitofp)(value, target_type)
        return (builder.zext if source_type == I1 else builder.trunc)(value, target_type)

    def _truncate_saturating(self, value: ir.Value, target_type: ir.VectorType) -> ir.Value:
        """Emulate `llvm.fptosi.sat`, which x86 would execute one lane at a time."""
        builder = self.builder
        low, high = (
            ir.Constant(value.type, [bound] * target_type.count) for bound in _INT32_BOUNDS
        )
        zero, minimum, maximum = (
            target_type([constant] * target_type.count) for constant in (0, -(2**31), 2**31 - 1)
        )
        # A conversion out of range is poison, which does not propagate from an unselected operand.
        result = builder.select(
            builder.fcmp_ordered(">=", value, low), builder.fptosi(value, target_type), zero
        )
        result = builder.select(builder.fcmp_ordered("<", value, low), minimum, result)
        return builder.select(builder.fcmp_ordered(">=", value, high), maximum, result)

    def get_env_index(self) -> ir.Value:
        first_index = self._splat_scalar(self.builder.trunc(self._get_first_env_index(), I32))
        lane_indices = self._get_vector_type(I32)(list(range(self.lane_count)))
        return self.builder.add(first_index, lane_indices)

    def allocate_variable(self, initial: ir.Value) -> Lvalue:
        pointer = allocate_on_stack(self.builder, initial.type)
        self.builder.store(initial, pointer)
        return Lvalue(pointer, initial.type)

    def get_field_lvalue(self, field_index: int) -> Lvalue:
        builder = self.builder
        row = builder.add(builder.mul(self.block_index, I64(self.field_count)), I64(field_index))
        index = builder.add(builder.mul(row, I64(self.block_lane_count)), self.first_lane)
        return Lvalue(self._get_pointer(STATE_SPEC, index), self._get_vector_type(I32))

    def load_value(self, lvalue: Lvalue) -> ir.Value:
        return self.builder.load(lvalue.pointer, align=4, typ=lvalue.value_type)

    def store_value(self, lvalue: Lvalue, value: ir.Value) -> None:
        if lvalue.value_type != value.type:  # scalarized code updates one lane of a full vector
            element = self.builder.extract_element(value, I32(0))
            value = self.builder.insert_element(self.load_value(lvalue), element, self.first_lane)
        if self._uses_word_masks and value.type.element == I32:
            value = self._insert_fence(value)  # prevents LLVM from emitting a slow masked store
        self.builder.store(value, lvalue.pointer, align=4)

    def branch_if_any(self, mask: ir.Value) -> AbstractContextManager[None]:
        return self.builder.if_then(self._is_any_set(mask))

    @contextmanager
    def scalarize_block(self, mask: ir.Value) -> Iterator[ir.Value]:
        outer_lane_count, outer_first_lane = self.lane_count, self.first_lane
        with self._loop_over_lanes(mask) as lane:
            self.lane_count = 1
            self.first_lane = self.builder.add(outer_first_lane, lane)
            yield self.make_constant(True)
            self.lane_count, self.first_lane = outer_lane_count, outer_first_lane

    def get_dense_mask(self, mask: ir.Value) -> ir.Value | None:
        if self.lane_count == 1:
            return None
        active_count = self.builder.ctpop(self._to_bitmask(mask))
        is_dense = self.builder.icmp_unsigned(">", active_count, I64(2 + self.lane_count // 16))
        return self.builder.and_(mask, self._splat_scalar(is_dense))

    def extract_lane(self, value: ir.Value) -> ir.Value:
        if value.type.count == self.lane_count:
            return value
        return self._splat_scalar(self.builder.extract_element(value, self.first_lane))

    def loop_while_any(self, condition: Callable[[], ir.Value]) -> Iterator[ir.Value]:
        builder = self.builder
        header_block, body_block, exit_block = (builder.append_basic_block() for _ in range(3))
        builder.branch(header_block)
        builder.position_at_end(header_block)
        mask = condition()
        builder.cbranch(self._is_any_set(mask), body_block, exit_block)
        builder.position_at_end(body_block)
        yield mask
        builder.branch(header_block)
        builder.position_at_end(exit_block)

    def count_active_lanes(self) -> None:
        active_count = self.builder.ctpop(self._to_bitmask(self.scope.mask))
        total = self.builder.add(self.load_value(self.result), active_count)
        self.builder.store(total, self.result.pointer)

    @contextmanager
    def _loop_over_lanes(self, mask: ir.Value) -> Iterator[ir.Value]:
        """Emit a scalar loop over the set lanes of `mask`. Yields the lane index as an i64."""
        builder = self.builder
        remaining = self.allocate_variable(self._to_bitmask(mask))
        for _ in self.loop_while_any(lambda: self.load_value(remaining)):
            bits = self.load_value(remaining)
            builder.store(builder.and_(bits, builder.sub(bits, I64(1))), remaining.pointer)
            yield builder.cttz(bits, I1(True))

    def _get_buffer(self, spec: BufferSpec) -> BufferView:
        """Return the pointer and length of buffer `spec`, loaded once in the entry block."""
        builder = self.builder
        if spec.buffer_index not in self._buffers:
            with builder.goto_block(self._entry_block):
                address, length = (
                    load_element(builder, self.buffer_table, I64, I64(2 * spec.buffer_index + word))
                    for word in (0, 1)
                )
                view = BufferView(builder.inttoptr(address, POINTER), builder.trunc(length, I32))
            self._buffers[spec.buffer_index] = view
        return self._buffers[spec.buffer_index]

    def _get_pointer(self, spec: BufferSpec, index: ir.Value) -> ir.Value:
        start = self._get_buffer(spec).pointer
        return offset_pointer(self.builder, start, LLVM_TYPES[spec.dtype], index)

    def _get_first_env_index(self) -> ir.Value:
        block_start = self.builder.mul(self.block_index, I64(self.block_lane_count))
        return self.builder.add(block_start, self.first_lane)

    def _to_bitmask(self, mask: ir.Value) -> ir.Value:
        if mask.type == I64:
            return mask
        return self.builder.zext(self.builder.bitcast(mask, ir.IntType(self.lane_count)), I64)

    def _are_all_set(self, mask: ir.Value) -> ir.Value:
        all_bits = self._to_bitmask(self.make_constant(True))
        return self.builder.icmp_unsigned("==", self._to_bitmask(mask), all_bits)

    def _is_any_set(self, mask: ir.Value) -> ir.Value:
        return self.builder.icmp_unsigned("!=", self._to_bitmask(mask), I64(0))

    def _get_vector_type(self, element_type: ir.Type) -> ir.VectorType:
        return ir.VectorType(element_type, self.lane_count)

    def _splat_scalar(self, scalar: ir.Value) -> ir.Value:
        if isinstance(scalar, ir.Constant):
            return self._get_vector_type(scalar.type)([scalar] * self.lane_count)
        return llvm_vectors.splat_scalar(self.builder, scalar, self.lane_count)

    def _call_intrinsic(self, name: str, return_type: ir.Type, *arguments: ir.Value) -> ir.Value:
        function_type = ir.FunctionType(return_type, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, function_type, name)
        return self.builder.call(function, arguments)
