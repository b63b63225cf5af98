"""Text formatting for the output of subcommands."""

from collections.abc import Sequence

from platformer_env.world.level import Level
from platformer_env.world.physics import PHYSICS_PROFILES, Physics


def format_import_messages(level: Level) -> list[str]:
    """Return one indented line per entry of `level.notes`."""
    return [f"  {message}" for message in level.notes]


def format_import_warnings(level: Level) -> list[str]:
    """Return a heading and one line per entry of `level.doubts`, or no lines if it is empty."""
    return (
        ["Import warnings:", *(f"  - {warning}" for warning in level.doubts)]
        if level.doubts
        else []
    )


def get_profile_name(physics: Physics) -> str:
    """Return the name of the physics profile that equals `physics`, or "custom"."""
    names = (name for name, profile in PHYSICS_PROFILES.items() if profile == physics)
    return next(names, "custom")


def format_count(count: int, singular: str, plural: str = "") -> str:
    """Return `count` followed by `singular` if it is 1, else by `plural` or `singular + "s"`."""
    return f"1 {singular}" if count == 1 else f"{count:,} {plural or singular + 's'}"


def format_table(rows: Sequence[Sequence[object]]) -> list[str]:
    """Return one line per row of `rows`, with left-aligned columns."""
    text_rows = [[str(value) for value in row] for row in rows]
    column_widths = [max(map(len, column)) for column in zip(*text_rows, strict=True)]
    return ["  ".join(map(str.ljust, row, column_widths)).rstrip() for row in text_rows]
