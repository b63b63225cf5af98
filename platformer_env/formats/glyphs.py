"""Conversion between arrays and text grids that have one character per cell."""

from collections.abc import Mapping

import numpy as np

from platformer_env.helpers.errors import LevelError
from platformer_env.world.limits import MAX_CELLS, MAX_SIDE_LENGTH, check_map_size
from platformer_env.world.room import Grid
from platformer_env.world.room_objects import Cell

_UNKNOWN = 255
_MAX_REPORTED_GLYPHS = 100


class GridError(LevelError):
    """An error at a 1-based line and column of a text grid."""

    def __init__(self, line: int, column: int, reason: str) -> None:
        super().__init__(f"line {line}, column {column}: {reason}")
        self.line = line
        self.column = column
        self.reason = reason


class GlyphGrid:
    """A text grid, stripped of outer blank lines and right-padded with spaces to a rectangle."""

    def __init__(self, text: str) -> None:
        if len(text) > 4 * MAX_CELLS:  # checked before any copy is made
            raise LevelError(f"{len(text):,} characters exceed the limit of {MAX_CELLS:,} cells")
        body_offset = text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1
        body = text[body_offset:].rstrip()
        if not body:
            raise LevelError("the grid is empty")
        self._first_line = text.count("\n", 0, body_offset) + 1
        self._rows = [row.rstrip() for row in body.split("\n", MAX_SIDE_LENGTH)]
        width = max(map(len, self._rows[:MAX_SIDE_LENGTH]))
        check_map_size(width, body.count("\n") + 1)
        padded_text = "".join(row.ljust(width) for row in self._rows)
        # Encoding as Latin-1 would replace other characters with "?", which some legends define.
        code_points = np.frombuffer(padded_text.encode("utf-32-le"), "<u4")
        self._codes = np.minimum(code_points, _UNKNOWN).astype(np.uint8).reshape(-1, width)

    def decode(self, legend: Mapping[str, int], error_hint: str = "") -> Grid:
        """Return the `legend` value of each cell, indexed [row, column]. A space decodes to 0.

        Raises:
            GridError: If a character is not in `legend`. The message ends with `error_hint`.
        """
        lookup_table = np.full(256, _UNKNOWN, np.uint8)
        lookup_table[[ord(glyph) for glyph in (" ", *legend)]] = [0, *legend.values()]
        grid = lookup_table[self._codes]
        if grid.max() == _UNKNOWN:
            row, column = divmod(int(grid.argmax()), grid.shape[1])
            unknown_glyphs = [glyph for glyph in self.alphabet if glyph not in legend]
            noun = "characters" if len(unknown_glyphs) > 1 else "character"
            glyph_list = ", ".join(map(repr, unknown_glyphs[:_MAX_REPORTED_GLYPHS]))
            reason = f"unknown {noun} {glyph_list}; the known ones are {''.join(legend)}"
            raise self._make_error((column, row), reason + error_hint)
        return grid

    @property
    def alphabet(self) -> list[str]:
        """The distinct characters other than the space, in order of first occurrence."""
        return [glyph for glyph in dict.fromkeys("".join(self._rows)) if glyph != " "]

    def count_characters(self) -> dict[str, int]:
        """Return the number of cells of each character. Call this after `decode` has succeeded."""
        counts = np.bincount(self._codes.ravel())
        return {glyph: int(counts[ord(glyph)]) for glyph in self.alphabet}

    def find_unique_cell(self, glyph: str) -> Cell | None:
        """Return the cell that contains `glyph`, or None. A second occurrence raises GridError."""
        indices = np.flatnonzero(self._codes == ord(glyph))[:2].tolist()
        cells = [divmod(index, self._codes.shape[1])[::-1] for index in indices]
        if len(cells) > 1:
            raise self._make_error(cells[1], f"a second {glyph}; there can be only one")
        return cells[0] if cells else None

    def _make_error(self, cell: Cell, reason: str) -> GridError:
        return GridError(self._first_line + cell[1], cell[0] + 1, reason)


def format_grid(grid: Grid, alphabet: str) -> str:
    """Return one line of text per row of `grid`, with each value `n` written as `alphabet[n]`."""
    codes = np.frombuffer(alphabet.encode(), np.uint8)[grid]
    return np.pad(codes, ((0, 0), (0, 1)), constant_values=ord("\n")).tobytes().decode()
