"""The CUDA backend, which emits source text while tracing. Each thread simulates one env.

The source includes no header, and uses few CUDA features, so tests can also build it for the host.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from platformer_env.compiler.backend import (
    BLEND_STEP_COUNT,
    COMPARISON_SYMBOLS,
    STATE_SPEC,
    Backend,
    BlendParameters,
    BufferSpec,
    Rectangle,
)
from platformer_env.compiler.backends.cuda_source import (
    C_TYPES,
    CudaSource,
    KernelParts,
    assemble_source,
)
from platformer_env.compiler.language import Varying

_WRAPPING_SYMBOLS = {"add": "+", "subtract": "-", "multiply": "*", "left_shift": "<<"}
_ARITHMETIC_SYMBOLS = _WRAPPING_SYMBOLS | {
    "divide": "/",
    "truncate_divide": "/",
    "right_shift": ">>",
    "bitwise_and": "&",
    "bitwise_or": "|",
    "bitwise_xor": "^",
}


class Expression(NamedTuple):
    """A C expression without side effects."""

    text: str
    dtype: str


class CudaBackend(Backend):
    """Emits one CUDA C++ statement per traced operation.

    Byte buffers must be 4-byte aligned, because the kernel loads only aligned words.
    """

    def __init__(self, lane_count: int, field_count: int) -> None:
        first_index = f"env / {lane_count} * {lane_count * field_count} + env % {lane_count}"
        # Each field is cached in a local variable. This maps its name to its global memory element.
        self._field_storage = {
            self.get_field_lvalue(index).text: f"array0[{first_index} + {index * lane_count}]"
            for index in range(field_count)
        }
        self._is_in_cold_path = False
        self._statements: list[str] = []
        self._is_written: dict[BufferSpec, bool] = {STATE_SPEC: True} if field_count else {}
        self._staged_row_lengths: dict[BufferSpec, int] = {}
        self._currently_staged: set[BufferSpec] = set()

    def make_constant(self, value: bool | int | float) -> Expression:
        if isinstance(value, bool):
            return Expression(str(value).lower(), "bool")
        if isinstance(value, float):
            return Expression(f"({float(np.float32(value)).hex()}f)", "float32")
        return Expression(f"((int){int(value) % 2**32}u)", "int32")

    def get_dtype(self, value: Expression) -> str:
        return value.dtype

    def apply_operation(self, operation: str, left: Expression, right: Expression) -> Expression:
        if operation in COMPARISON_SYMBOLS:
            text = f"{left.text} {COMPARISON_SYMBOLS[operation]} {right.text}"
            return self._declare_local(text, "bool")
        if operation == "multiply_high":
            return self._declare_local(f"__umulhi({left.text}, {right.text})", "int32")
        text = f"{left.text} {_ARITHMETIC_SYMBOLS[operation]} {right.text}"
        if left.dtype == "int32" and operation in _WRAPPING_SYMBOLS:
            text = f"(unsigned){text}"  # signed overflow is undefined in C
        return self._declare_local(text, left.dtype)

    def apply_unary_operation(self, operation: str, value: Expression) -> Expression:
        if operation != "bitcast":
            return self._declare_local(f"{operation}f({value.text})", "float32")
        if value.dtype == "float32":
            return self._declare_local(f"__float_as_int({value.text})", "int32")
        return self._declare_local(f"__int_as_float({value.text})", "float32")

    def select_value(
        self, mask: Expression, if_true: Expression, if_false: Expression
    ) -> Expression:
        return self._declare_local(f"{mask.text} ? {if_true.text} : {if_false.text}", if_true.dtype)

    def cast_value(self, value: Expression, dtype: str) -> Expression:
        text = value.text
        if (value.dtype, dtype) == ("float32", "int32"):
            saturated = f"{text} > 0 ? 0x7FFFFFFF : {text} < 0 ? ~0x7FFFFFFF : 0"
            text = f"{text} > -0x1p31f && {text} < 0x1p31f ? (int){text} : {saturated}"
        return value if value.dtype == dtype else self._declare_local(text, dtype)

    def get_env_index(self) -> Expression:
        return Expression("env", "int32")

    def allocate_variable(self, initial: Expression) -> Expression:
        return self._declare_local(*initial)

    def get_field_lvalue(self, field_index: int) -> Expression:
        return Expression(f"field{field_index}", "int32")

    def load_value(self, lvalue: Expression) -> Expression:
        return self._declare_local(*lvalue)

    def store_value(self, lvalue: Expression, value: Expression) -> None:
        self._statements.append(f"{lvalue.text} = {value.text};")
        if lvalue.text not in self._field_storage:
            return
        if self._is_in_cold_path:  # write through, so that the value need not stay in a register
            self._statements.append(f"{self._field_storage[lvalue.text]} = {lvalue.text};")
        else:
            self._statements.append(f"changed_{lvalue.text} = true;")

    @contextmanager
    def branch_if_any(self, mask: Expression) -> Iterator[Expression]:
        self._statements.append(f"if ({mask.text}) {{")
        yield self.make_constant(True)
        self._statements.append("}")

    @contextmanager
    def scalarize_block(self, mask: Expression) -> Iterator[Expression]:
        was_in_cold_path = self._is_in_cold_path
        self._is_in_cold_path = True
        with self.branch_if_any(mask) as inner_mask:
            yield inner_mask
        self._is_in_cold_path = was_in_cold_path

    def loop_while_any(self, condition: Callable[[], Expression]) -> Iterator[Expression]:
        self._statements.append("while (true) {")
        self._statements.append(f"if (!{condition().text}) break;")
        yield self.make_constant(True)
        self._statements.append("}")

    def count_active_lanes(self) -> None:
        """Emit nothing: reading the count would force the host to synchronize."""

    def read(self, spec: BufferSpec, index: Expression | int, word_count: int) -> list[Expression]:
        index = index if isinstance(index, Expression) else self.make_constant(index)
        if spec.dtype == "uint8":
            return self._read_unaligned_words(spec, index, word_count)
        array, start = self._clamp_index(spec, index, word_count)
        elements = (f"{array}[{start} + {offset}]" for offset in range(word_count))
        return [self._declare_local(element, spec.dtype) for element in elements]

    def _read_unaligned_words(
        self, spec: BufferSpec, index: Expression, word_count: int
    ) -> list[Expression]:
        array, start = self._clamp_index(spec, index, 4 * word_count)
        words = [f"((const int*){array})[{start} / 4 + {word}]" for word in range(word_count + 1)]
        words[-1] = f"{start} % 4 ? {words[-1]} : 0"  # this word may be out of bounds
        words = [self._declare_local(word, "int32").text for word in words]
        return [
            self._declare_local(f"__funnelshift_r({low}, {high}, {start} * 8)", "int32")
            for low, high in itertools.pairwise(words)
        ]

    def write(self, spec: BufferSpec, index: Expression, values: Sequence[Expression]) -> None:
        self._is_written[spec] = True
        with self.branch_if_any(self.scope.mask):
            array, start = self._clamp_index(spec, index, len(values))
            for offset, value in enumerate(values):
                self._statements.append(f"{array}[{start} + {offset}] = {value.text};")

    def read_per_env(self, spec: BufferSpec) -> Expression:
        return self._declare_local(f"{self._use_buffer(spec)}[env]", spec.dtype)

    def write_per_env(self, spec: BufferSpec, value: Expression) -> None:
        self._is_written[spec] = True
        element = f"{self._use_buffer(spec)}[env]"
        self._statements.append(f"if ({self.scope.mask.text}) {element} = {value.text};")

    @contextmanager
    def stream_rows(self, spec: BufferSpec, row_length: int) -> Iterator[None]:
        """Stage rows in shared memory, from which each warp copies them with coalesced stores.

        An env that fills its row of one staged buffer must fill its rows of all of them.
        """
        self._staged_row_lengths[spec] = row_length
        self._is_written[spec] = True
        self._statements.append(f"filled |= {self.scope.mask.text};")
        self._currently_staged.add(spec)
        yield
        self._currently_staged.remove(spec)

    def copy_rectangle(
        self, source: Rectangle, spec: BufferSpec, index: Expression, scale: float
    ) -> None:
        for row in range(source.row_count):
            cells = self._extract_bit_fields(source, row, 0, 8)
            if spec.dtype == "float32":
                cells = [cell.to_float() * scale for cell in cells]
            self._write_at_offset(spec, index, row * source.column_count, cells)

    def blend_rectangle(
        self,
        source: Rectangle,
        parameters: BlendParameters,
        spec: BufferSpec,
        index: Expression,
        scale: float,
    ) -> None:
        weight = Varying(parameters.weight)
        low_column_count = source.column_count - parameters.skipped_column_count
        offset = 0
        for low_bit, length in ((0, low_column_count), (4, source.column_count)):
            next_row = self._extract_bit_fields(source, 0, low_bit, 4)[:length]
            for row in range(1, source.row_count):
                this_row = next_row
                next_row = self._extract_bit_fields(source, row, low_bit, 4)[:length]
                pairs = zip(this_row, next_row, strict=True)
                blended = (
                    start * BLEND_STEP_COUNT + (end - start) * weight for start, end in pairs
                )
                values = [value.to_float() * (scale / BLEND_STEP_COUNT) for value in blended]
                self._write_at_offset(spec, index, offset, values)
                offset += length

    def build_source(self) -> CudaSource:
        """Return the source of a kernel that contains all traced statements."""
        return assemble_source(
            KernelParts(
                self._statements, self._field_storage, self._is_written, self._staged_row_lengths
            )
        )

    def _declare_local(self, text: str, dtype: str) -> Expression:
        name = f"v{len(self._statements)}"
        self._statements.append(f"{C_TYPES[dtype]} {name} = {text};")
        return Expression(name, dtype)

    def _use_buffer(self, spec: BufferSpec) -> str:
        """Make `spec` a kernel parameter, and return the parameter's name."""
        self._is_written.setdefault(spec, False)
        return f"array{spec.buffer_index}"

    def _clamp_index(self, spec: BufferSpec, index: Expression, count: int) -> tuple[str, str]:
        """Return the array's name, and `index` clamped so that `count` elements are in bounds."""
        array = self._use_buffer(spec)
        length = f"length{spec.buffer_index}"
        start = f"(unsigned){index.text}"
        if spec in self._currently_staged:
            array = f"row{spec.buffer_index}"
            length = str(self._staged_row_lengths[spec])
            start += f" - (unsigned)env * {length}"
        return array, self._declare_local(f"umin({start}, {length} - {count})", "int32").text

    def _extract_bit_fields(
        self, source: Rectangle, row: int, low_bit: int, bit_count: int
    ) -> list[Varying]:
        """Return `bit_count` bits from `low_bit` of each byte in a row, sign-extended."""
        start = Varying(source.start) + row * source.stride
        words = self.read(source.buffer_spec, start.backend_value, -(-source.column_count // 4))
        return [
            Varying(words[column // 4])
            << 32 - 8 * (column % 4) - low_bit - bit_count
            >> 32 - bit_count
            for column in range(source.column_count)
        ]

    def _write_at_offset(
        self, spec: BufferSpec, index: Expression, offset: int, values: Sequence[Varying]
    ) -> None:
        start = Varying(index) + offset
        self.write(spec, start.backend_value, [value.backend_value for value in values])
