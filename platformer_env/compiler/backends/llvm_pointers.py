"""LLVM's scalar types, and memory operations on opaque pointers.

llvmlite still infers typed pointers for some instructions. These functions specify each element
type and erase the inferred one, so that no caller depends on it.
"""

from collections.abc import Sequence

from llvmlite import ir

I1, I8, I32, I64 = (ir.IntType(bit_count) for bit_count in (1, 8, 32, 64))
POINTER = ir.PointerType()
CACHE_LINE_BYTES = 64


def offset_pointer(
    builder: ir.IRBuilder, pointer: ir.Value, element_type: ir.Type, index: ir.Value
) -> ir.Value:
    """Return `pointer` advanced by `index` elements of `element_type`."""
    result = builder.gep(pointer, [index], source_etype=element_type)
    result.type = POINTER
    return result


def load_element(
    builder: ir.IRBuilder, pointer: ir.Value, element_type: ir.Type, index: ir.Value
) -> ir.Value:
    return builder.load(offset_pointer(builder, pointer, element_type, index), typ=element_type)


def allocate_on_stack(builder: ir.IRBuilder, value_type: ir.Type) -> ir.Value:
    """Return a pointer to uninitialized, cache-aligned storage in the function's entry block."""
    with builder.goto_entry_block():
        pointer = builder.alloca(value_type)
    pointer.align = CACHE_LINE_BYTES
    pointer.type = POINTER
    return pointer


class _IndirectCallee(ir.FormattedConstant):
    """An opaque function pointer together with the signature that llvmlite needs for a call."""

    def __init__(self, pointer: ir.Value, function_type: ir.FunctionType) -> None:
        super().__init__(POINTER, pointer.get_reference())
        self.function_type = function_type


def call_pointer(
    builder: ir.IRBuilder, pointer: ir.Value, return_type: ir.Type, arguments: Sequence[ir.Value]
) -> ir.Value:
    function_type = ir.FunctionType(return_type, [argument.type for argument in arguments])
    return builder.call(_IndirectCallee(pointer, function_type), arguments)
