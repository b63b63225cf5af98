"""Type-checked access to a TOML document, with line numbers in error messages."""

import bisect
import re
import tomllib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from typing import Any, Self

from platformer_env.formats.glyphs import GridError
from platformer_env.helpers.errors import LevelError
from platformer_env.world.limits import MAX_SIDE_LENGTH
from platformer_env.world.room_objects import Cell

_TYPE_NAMES = {
    str: "a string",
    int: "an integer",
    float: "a number",
    list: "a list",
    dict: "a table",
}
_REQUIRED: Any = object()
_MULTILINE_QUOTES = ("'''", '"""')
_CLOSING_BRACKETS = {"[": "]", "{": "}"}
# A multi-line string, the start of an unclosed one, a single-line string, a comment or a bracket.
_TOKEN = re.compile(
    r"""'{3}.*?'{3,5}|"{3}(?:\\.|[^\\])*?"{3,5}|(?P<unclosed>'{3}|"{3})"""
    r"""|'[^'\n]*+'|"(?:\\.|[^"\\\n])*+"|#[^\n]*+|[][{}]""",
    re.DOTALL,
)
_LONG_LINE = re.compile(f"^[^=\n]{{{MAX_SIDE_LENGTH + 1},}}", re.MULTILINE)

KeyPath = tuple[str | int, ...]


@dataclass(frozen=True)
class TomlTable:
    """The table at `key_path` in the TOML text `document`."""

    values: dict[str, Any]
    document: str
    key_path: KeyPath = ()

    @classmethod
    def parse(cls, document: str) -> Self:
        _reject_long_keys(document)
        try:
            return cls(tomllib.loads(document), document)
        except (ValueError, RecursionError) as error:
            raise LevelError(f"not valid TOML: {error}") from None

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def validate_keys(self, keys: Collection[str]) -> None:
        for key in self.values:
            if key not in keys:
                raise self.make_error(
                    f"unknown key {key!r}; here you can use {', '.join(keys)}", key
                )

    def get(self, key: str, *types: type, default: Any = _REQUIRED) -> Any:
        """Return the value of `key`, whose type must be in `types`, or else `default`."""
        if key not in self:
            if default is _REQUIRED:
                raise self.make_error(f"the key {key} is missing")
            return default
        if type(self.values[key]) not in types:
            raise self.make_error(
                f"{key} must be {' or '.join(_TYPE_NAMES[value_type] for value_type in types)}", key
            )
        return self.values[key]

    def get_cell(self, key: str) -> Cell:
        return self._validate_cell(key, self.get(key, list), "[column, row]")

    def get_cells(self, key: str) -> tuple[Cell, ...]:
        return tuple(
            self._validate_cell(key, item, "a list of [column, row]")
            for item in self.get(key, list)
        )

    def _validate_cell(self, key: str, value: Any, expected_form: str) -> Cell:
        if not isinstance(value, list) or [type(coordinate) for coordinate in value] != [int, int]:
            raise self.make_error(f"{key} must be {expected_form}", key)
        return value[0], value[1]

    def get_table(self, key: str) -> "TomlTable":
        return TomlTable(self.get(key, dict), self.document, (*self.key_path, key))

    def get_tables(self, key: str) -> list["TomlTable"]:
        items = self.get(key, list, default=[])
        if not all(isinstance(item, dict) for item in items):
            raise self.make_error(f"{key} must be a list of tables", key)
        return [
            TomlTable(item, self.document, (*self.key_path, key, i)) for i, item in enumerate(items)
        ]

    def make_error(self, reason: object, *key: str) -> LevelError:
        """Return a LevelError with the line number of `key`, or by default of this table."""
        return LevelError(f"line {self._find_line_number(*key)}: {reason}")

    @contextmanager
    def annotate_errors(self, *key: str) -> Iterator[None]:
        """Re-raise a ValueError from the block with the line number of `key` or of this table."""
        try:
            yield
        except GridError as error:
            line = self._find_line_number(*key)
            # TOML drops a newline that follows the opening quotes.
            if self.document.split("\n")[line - 1].endswith(_MULTILINE_QUOTES):
                line += 1
            raise GridError(line + error.line - 1, error.column, error.reason) from None
        except ValueError as error:
            raise self.make_error(error, *key) from None

    def _find_line_number(self, *key: str) -> int:
        """Bisect for the shortest prefix that defines `key`, since tomllib stores no positions."""
        lines = self.document.split("\n")
        key_path = (*self.key_path, *key)
        line_counts = range(1, len(lines))
        return 1 + bisect.bisect_left(
            line_counts, True, key=lambda count: _is_key_defined(lines[:count], key_path)
        )


def _reject_long_keys(document: str) -> None:
    """Reject keys with too many dots, for which tomllib would use quadratic memory."""
    for line in _LONG_LINE.finditer(document):
        if line[0].count(".") > MAX_SIDE_LENGTH:
            line_number = document.count("\n", 0, line.start()) + 1
            raise LevelError(
                f"line {line_number}: a row or a key exceeds the limit of {MAX_SIDE_LENGTH:,}"
            )


def _is_key_defined(lines: list[str], key_path: KeyPath) -> bool:
    prefix = "\n".join(lines)
    with suppress(ValueError, LookupError):
        values = tomllib.loads(f"{prefix}\n{find_closing_delimiters(prefix)}")
        reduce(getitem, key_path, values)  # type: ignore[arg-type]
        return True
    return False


def find_closing_delimiters(prefix: str) -> str:
    """Return the delimiters that close the string, arrays and inline tables open in `prefix`."""
    delimiters: list[str] = []
    for match in _TOKEN.finditer(prefix):
        if match["unclosed"]:
            delimiters.append(match["unclosed"])
            break
        if match[0] in _CLOSING_BRACKETS:
            delimiters.append(_CLOSING_BRACKETS[match[0]])
        elif delimiters and match[0] == delimiters[-1]:
            delimiters.pop()
    return "".join(reversed(delimiters))
