"""Decoding of the cells of a Tiled layer, in every encoding, contiguous or in chunks."""

import base64
import io
import zlib

import numpy as np
from numpy.typing import NDArray

from platformer_env.formats.imported.fields import (
    Node,
    get_field,
    get_integer,
    get_nodes,
    parse_cells,
)
from platformer_env.formats.imported.source_map import Budget
from platformer_env.formats.source import prefix_errors
from platformer_env.helpers.errors import LevelError
from platformer_env.world.limits import MAX_CELLS, MAX_SIDE_LENGTH, check_map_size
from platformer_env.world.room_objects import Cell

GID_MASK = 0x0FFF_FFFF  # the bits above these flip and rotate a tile
FLIP_SHIFT = 29
_CHUNK_MARGIN = 512  # chunks extend past the last tile, so they may slightly exceed the limits


def read_layer_cells(
    layer: Node, size: Cell | None, budget: Budget
) -> tuple[Cell, NDArray[np.uint32]]:
    """Return the layer's top left cell and its gids. `size` is None for an infinite map."""
    if size is not None and "chunks" not in layer:
        width, height = get_integer(layer, "width", size[0]), get_integer(layer, "height", size[1])
        check_map_size(width, height)
        budget.consume(width * height)
        return (0, 0), _decode_cells(layer, layer.get("data"), width, height)
    if str(layer.get("data") or "").strip():
        raise LevelError("a layer of an infinite map must keep its cells in chunks")
    return _join_chunks(layer, get_nodes(layer, "chunks"), budget)


def _join_chunks(
    layer: Node, chunks: list[Node], budget: Budget
) -> tuple[Cell, NDArray[np.uint32]]:
    boxes = [_get_chunk_box(chunk) for chunk in chunks]
    if not boxes:
        return (0, 0), np.zeros((0, 0), np.uint32)
    (left, top), (right, bottom) = np.min(boxes, 0)[:2].tolist(), np.max(boxes, 0)[2:].tolist()
    width, height = right - left, bottom - top
    if max(width, height) > MAX_SIDE_LENGTH + _CHUNK_MARGIN or width * height > 2 * MAX_CELLS:
        check_map_size(width, height)
    budget.consume(max(width * height, sum((x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in boxes)))
    ids = np.zeros((height, width), np.uint32)
    for chunk, (x0, y0, x1, y1) in zip(chunks, boxes, strict=True):
        with prefix_errors(f"chunk at ({x0}, {y0})"):
            cells = _decode_cells(layer, chunk.get("data"), x1 - x0, y1 - y0)
        ids[y0 - top : y1 - top, x0 - left : x1 - left] = cells
    return (left, top), ids


def _get_chunk_box(chunk: Node) -> tuple[int, int, int, int]:
    x, y = get_integer(chunk, "x"), get_integer(chunk, "y")
    return (
        x,
        y,
        x + get_integer(chunk, "width", minimum=1),
        y + get_integer(chunk, "height", minimum=1),
    )


def _decode_cells(layer: Node, data: object, width: int, height: int) -> NDArray[np.uint32]:
    encoding = get_field(layer, "encoding", str, "csv")
    if encoding == "csv":
        cells = parse_cells(data, width * height)
    elif encoding == "base64":
        raw = _decode_base64(
            str(data), get_field(layer, "compression", str, ""), 4 * width * height
        )
        cells = np.frombuffer(raw, "<u4")
    else:
        raise LevelError(f"unknown encoding {encoding!r}")
    return cells.reshape(height, width)


def _decode_base64(text: str, compression: str, size: int) -> bytes:
    if compression not in _DECOMPRESSORS:
        raise LevelError(f"unknown compression {compression!r}")
    try:
        compressed = base64.b64decode("".join(text.split()), validate=True)
        raw = _DECOMPRESSORS[compression](compressed, size + 1)  # bounds the output
    except (ValueError, zlib.error) as error:
        raise LevelError(f"the cells are damaged: {error}") from None
    if len(raw) != size:
        comparison = "more" if len(raw) > size else "fewer"
        raise LevelError(
            f"there are {comparison} cells than the {size // 4:,} that the size requires"
        )
    return raw


def _inflate(compressed: bytes, max_length: int) -> bytes:
    stream = zlib.decompressobj(zlib.MAX_WBITS | 32)  # accepts a zlib or a gzip header
    raw = stream.decompress(compressed, max_length)
    if len(raw) < max_length and not stream.eof:
        raise zlib.error("the stream is truncated")
    return raw


def _decompress_zstd(compressed: bytes, max_length: int) -> bytes:
    from compression import zstd  # imported here so that a checkout still imports on Python 3.12

    try:
        with zstd.ZstdFile(io.BytesIO(compressed)) as stream:
            return stream.read(max_length)
    except (zstd.ZstdError, EOFError) as error:
        raise ValueError(error) from None


_DECOMPRESSORS = {
    "": lambda compressed, max_length: compressed,
    "zlib": _inflate,
    "gzip": _inflate,
    "zstd": _decompress_zstd,
}
