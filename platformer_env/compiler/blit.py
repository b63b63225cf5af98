"""Vectorized pixel copies between flat uint8 arrays, without bounds checks.

A slice assignment in Numba costs tens of nanoseconds, and a whole frame has a budget of a few
hundred nanoseconds. Each function therefore has two implementations: a numpy reference, which runs
with the JIT disabled, and portable LLVM vector code.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from platformer_env.compiler.backends.llvm_pointers import I8, I32, offset_pointer
from platformer_env.compiler.backends.llvm_vectors import concatenate_vectors, shuffle_elements
from platformer_env.compiler.jit import IS_JIT_ENABLED

CHUNK_BYTES = 16  # every 64-bit CPU has vector registers of this width
SQUARE_SIZE = 4  # pixels per side; each row is stored in the first 12 bytes of a chunk
INTERLEAVE_PIXEL_COUNT = 8
ByteArray = NDArray[np.uint8]


def _compile_with[Function: Callable[..., Any]](
    emitter: Callable[..., None],
) -> Callable[[Function], Function]:
    """Return a decorator that replaces a reference implementation by the code from `emitter`.

    `emitter` receives a builder, a pointer to `target[target_offset]`, a pointer to `source`, and
    the last two arguments.
    """

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target, target_offset, source, source_offset, count = arguments
        target = context.make_array(signature.args[0])(context, builder, target).data
        source = context.make_array(signature.args[2])(context, builder, source).data
        target = offset_pointer(builder, target, I8, target_offset)
        emitter(builder, target, source, source_offset, count)

    def define_call(
        _: Any, target: Any, target_offset: Any, source: Any, source_offset: Any, count: Any
    ) -> Any:
        array_types = {(array.dtype, array.ndim, array.layout) for array in (target, source)}
        offset_type = types.unliteral(source_offset)
        has_wide_offsets = getattr(offset_type, "dtype", offset_type) == types.intp
        if not has_wide_offsets or array_types != {(types.uint8, 1, "C")}:
            return None
        return types.void(target, types.intp, source, offset_type, types.intp), emit_code

    define_call.__name__ = define_call.__qualname__ = emitter.__name__
    compiled: Any = intrinsic(define_call)
    return lambda reference: compiled if IS_JIT_ENABLED else reference


def _advance_pointer(builder: Any, pointer: Any, count: Any, item_bytes: int) -> Any:
    return offset_pointer(builder, pointer, I8, builder.mul(count, count.type(item_bytes)))


def _load_vector(builder: Any, pointer: Any, element_type: Any, count: int) -> Any:
    return builder.load(pointer, align=1, typ=ir.VectorType(element_type, count))


def _emit_copy(builder: Any, target: Any, source: Any, source_offset: Any, byte_count: Any) -> None:
    source = offset_pointer(builder, source, I8, source_offset)
    cgutils.raw_memcpy(builder, target, source, byte_count, 1)


@_compile_with(_emit_copy)
def copy_bytes(
    target: ByteArray, target_offset: int, source: ByteArray, source_offset: int, byte_count: int
) -> None:
    """Copy `byte_count` bytes. A compile-time constant count becomes inline vector moves."""
    target[target_offset:][:byte_count] = source[source_offset:][:byte_count]


def _emit_blend(
    builder: Any, target: Any, source: Any, source_offset: Any, mask_offset: Any
) -> None:
    color_pointer = offset_pointer(builder, source, I8, source_offset)
    pointers = target, color_pointer, offset_pointer(builder, color_pointer, I8, mask_offset)
    background, colors, mask = (_load_vector(builder, ptr, I8, CHUNK_BYTES) for ptr in pointers)
    builder.store(builder.or_(builder.and_(background, mask), colors), target, align=1)


@_compile_with(_emit_blend)
def blend_chunk(
    target: ByteArray, target_offset: int, source: ByteArray, source_offset: int, mask_offset: int
) -> None:
    """Blend `CHUNK_BYTES` bytes of color from `source` into `target`.

    The chunk's mask starts `mask_offset` bytes after its colors, and is 255 where transparent.
    """
    colors = source[source_offset:][:CHUNK_BYTES]
    mask = source[source_offset + mask_offset :][:CHUNK_BYTES]
    chunk = target[target_offset:][:CHUNK_BYTES]
    chunk[:] = chunk & mask | colors


def _emit_four_squares(
    builder: Any, target: Any, source: Any, square_indices: Any, stride: Any
) -> None:
    # A square is 4 rows of 4 words, and 3 words per row contain pixels. Combining two rows of two
    # squares, and then one row of all four squares, takes the fewest shuffles.
    squares = [
        _load_vector(
            builder, _advance_pointer(builder, source, index, SQUARE_SIZE * CHUNK_BYTES), I32, 16
        )
        for index in cgutils.unpack_tuple(builder, square_indices)
    ]
    for top_row in (0, 2):
        two_row_order = [
            start + 4 * row + word
            for row in (top_row, top_row + 1)
            for start in (0, 16)
            for word in range(3)
        ]
        left = shuffle_elements(builder, two_row_order + [0] * 4, *squares[:2])
        right = shuffle_elements(builder, two_row_order + [0] * 4, *squares[2:])
        for row in (0, 1):
            order = [start + 6 * row + word for start in (0, 16) for word in range(6)]
            pixels = shuffle_elements(builder, order, left, right)
            builder.store(pixels, _advance_pointer(builder, target, stride, top_row + row), align=1)


@_compile_with(_emit_four_squares)
def copy_four_squares(
    target: ByteArray,
    target_offset: int,
    source: ByteArray,
    square_indices: tuple[int, int, int, int],
    stride: int,
) -> None:
    """Copy the four squares at `square_indices` to horizontally adjacent positions in `target`.

    `stride` is the bytes per row of `target`. This needs half the stores of a chunk-by-chunk copy.
    """
    squares = source.reshape(-1, SQUARE_SIZE, CHUNK_BYTES)[list(square_indices)]
    for row, pixels in enumerate(np.hstack(list(squares[..., : 3 * SQUARE_SIZE]))):
        target[target_offset + row * stride :][: len(pixels)] = pixels


def _emit_interleave(builder: Any, target: Any, source: Any, starts: Any, offset: Any) -> None:
    # Each pixel is widened to a word, because words shuffle much faster than bytes.
    count = INTERLEAVE_PIXEL_COUNT
    widening_order = [3 * pixel + min(byte, 2) for pixel in range(count) for byte in range(4)]
    narrowing_order = [4 * pixel + byte for pixel in range(count) for byte in range(3)]
    narrowing_order += [0] * count
    spans = []
    for start in cgutils.unpack_tuple(builder, starts):
        pointer = offset_pointer(builder, source, I8, builder.add(start, offset))
        span = _load_vector(builder, pointer, I8, 4 * count)
        span = shuffle_elements(builder, widening_order, span)
        spans.append(builder.bitcast(span, ir.VectorType(I32, count)))
    pixels = concatenate_vectors(builder, spans)
    orders = np.arange(len(spans) * count).reshape(-1, count).T.reshape(-1, count)
    for index, order in enumerate(orders.tolist()):
        span = shuffle_elements(builder, order, pixels)
        span = builder.bitcast(span, ir.VectorType(I8, 4 * count))
        pointer = offset_pointer(builder, target, I8, I32(3 * count * index))
        builder.store(shuffle_elements(builder, narrowing_order, span), pointer, align=1)


@_compile_with(_emit_interleave)
def interleave_pixels(
    target: ByteArray, target_offset: int, source: ByteArray, starts: tuple[int, ...], offset: int
) -> None:
    """Interleave `INTERLEAVE_PIXEL_COUNT` RGB pixels from `offset` bytes after each of `starts`.

    The compiled version may read and write `INTERLEAVE_PIXEL_COUNT` bytes past the last pixel.
    """
    span_bytes = 3 * INTERLEAVE_PIXEL_COUNT
    pixels = np.hstack([source[start + offset :][:span_bytes].reshape(-1, 3) for start in starts])
    target[target_offset:][: pixels.size] = pixels.ravel()
