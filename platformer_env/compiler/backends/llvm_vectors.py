"""Shuffles and bulk copies of LLVM vectors."""

from collections.abc import Iterable, Sequence

from llvmlite import ir
from numba.core import cgutils

from platformer_env.compiler.backends.llvm_pointers import I8, I32, I64, offset_pointer

_NONTEMPORAL_STORE_BYTES = 16
SUBVECTOR_SIZE = 4  # elements; a shuffle within a subvector is fast on every processor


def shuffle_elements(
    builder: ir.IRBuilder, indices: Iterable[int], first: ir.Value, second: ir.Value | None = None
) -> ir.Value:
    """Return the elements at `indices` of `first`, concatenated with `second` if it is given."""
    index_list = list(indices)
    selector = ir.Constant(ir.VectorType(I32, len(index_list)), index_list)
    return builder.shuffle_vector(first, first if second is None else second, selector)


def splat_scalar(builder: ir.IRBuilder, scalar: ir.Value, lane_count: int) -> ir.Value:
    undefined = ir.Constant(ir.VectorType(scalar.type, lane_count), ir.Undefined)
    vector = builder.insert_element(undefined, scalar, I32(0))
    return shuffle_elements(builder, [0] * lane_count, vector)


def round_up_to_power_of_two(count: int) -> int:
    return 1 << (count - 1).bit_length()


def concatenate_vectors(builder: ir.IRBuilder, vectors: Sequence[ir.Value]) -> ir.Value:
    """Concatenate `vectors`, repeating the last until their number is a power of two."""
    padding_count = round_up_to_power_of_two(len(vectors)) - len(vectors)
    vectors = [*vectors, *[vectors[-1]] * padding_count]
    while len(vectors) > 1:
        indices = range(2 * vectors[0].type.count)
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [shuffle_elements(builder, indices, *pair) for pair in pairs]
    return vectors[0]


def get_subvector_size(lane_count: int, column_count: int) -> int:
    """Return the number of columns, of `column_count`, that one transposition processes."""
    return min(SUBVECTOR_SIZE, lane_count, 1 << column_count.bit_length() - 1)


def interleave_columns(builder: ir.IRBuilder, columns: Sequence[ir.Value]) -> Sequence[ir.Value]:
    """Transpose `columns`, whose count is from `get_subvector_size`, into as many vectors.

    Concatenating subvector `i` of all results gives the rows of the lanes in subvector `i`, in
    row-major order.
    """
    half_count = len(columns) // 2
    for _ in range(half_count.bit_length()):
        columns = [
            _shuffle_subvectors(builder, order, first, second)
            for first, second in zip(columns[:half_count], columns[half_count:], strict=True)
            for order in ((0, 4, 1, 5), (2, 6, 3, 7))
        ]
    return columns


def deinterleave_rows(builder: ir.IRBuilder, rows: Sequence[ir.Value]) -> Sequence[ir.Value]:
    """Transpose one vector per row into one vector per column."""
    column_count = rows[0].type.count
    row_groups: list[list[ir.Value]] = [[] for _ in range(column_count)]
    for row_index, row in enumerate(rows):
        row_groups[row_index % SUBVECTOR_SIZE * column_count // SUBVECTOR_SIZE].append(row)
    vectors = [concatenate_vectors(builder, group) for group in row_groups]
    for _ in range(column_count.bit_length() - 1):
        vectors = [
            _shuffle_subvectors(builder, order, first, second)
            for order in ((0, 2, 4, 6), (1, 3, 5, 7))
            for first, second in zip(vectors[::2], vectors[1::2], strict=True)
        ]
    return vectors


def _shuffle_subvectors(
    builder: ir.IRBuilder, order: Sequence[int], first: ir.Value, second: ir.Value
) -> ir.Value:
    """Apply `order` to each subvector of `first` paired with the same subvector of `second`."""
    lane_count = first.type.count
    offsets = [index % SUBVECTOR_SIZE + index // SUBVECTOR_SIZE * lane_count for index in order]
    starts = range(0, lane_count, SUBVECTOR_SIZE)
    indices = [start + offset for start in starts for offset in offsets]
    return shuffle_elements(builder, indices, first, second)


def is_stream_aligned(builder: ir.IRBuilder, target: ir.Value) -> ir.Value:
    """Emit a test that `target` has the alignment that `copy_nontemporal` requires."""
    misalignment = builder.and_(builder.ptrtoint(target, I64), I64(_NONTEMPORAL_STORE_BYTES - 1))
    return builder.icmp_unsigned("==", misalignment, I64(0))


def copy_nontemporal(
    builder: ir.IRBuilder, source: ir.Value, target: ir.Value, byte_count: int
) -> None:
    """Copy `byte_count` bytes with stores that bypass the cache, so `target` is not read first."""
    chunk_type = ir.VectorType(I8, _NONTEMPORAL_STORE_BYTES)
    with cgutils.for_range(builder, I64(byte_count // _NONTEMPORAL_STORE_BYTES)) as loop:
        chunk_source = offset_pointer(builder, source, chunk_type, loop.index)
        chunk_target = offset_pointer(builder, target, chunk_type, loop.index)
        chunk = builder.load(chunk_source, typ=chunk_type)
        store = builder.store(chunk, chunk_target, align=_NONTEMPORAL_STORE_BYTES)
        store.set_metadata("nontemporal", builder.module.add_metadata([I32(1)]))
