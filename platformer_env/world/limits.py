"""The size limits of a level, and their checks."""

from typing import Any

from platformer_env.helpers.errors import LevelError

MAX_SIDE_LENGTH = 4096
MAX_CELLS = 4096 * 1024  # per level
MAX_ENEMIES = 4096  # per level
MAX_STOPS = 256  # per track


def check_map_size(width: int, height: int) -> None:
    """Raise `LevelError` if `width`×`height` cells is an invalid size. Call before allocating."""
    if width < 1 or height < 1:
        raise LevelError(f"the map is {width}×{height} cells; it needs at least one")
    if max(width, height) > MAX_SIDE_LENGTH or width * height > MAX_CELLS:
        raise LevelError(
            f"the map is {width}×{height} cells; "
            f"the limits are {MAX_SIDE_LENGTH:,} a side and {MAX_CELLS:,} in all"
        )


def check_count_limit(label: str, count: Any, limit: int) -> None:
    """Raise a `LevelError` that names the plural noun `label` if `count` exceeds `limit`."""
    if count > limit:
        raise LevelError(f"the level has {count:,} {label}; the limit is {limit:,}")
