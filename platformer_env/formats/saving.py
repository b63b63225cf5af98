"""Saving of a level, with validation that the output format can represent it."""

from pathlib import Path

from platformer_env.formats.loading import parse_bytes
from platformer_env.formats.registry import FORMATS
from platformer_env.formats.source import prefix_errors
from platformer_env.helpers.errors import LevelError
from platformer_env.helpers.files import StrPath, write_file_atomically
from platformer_env.world.level import Level
from platformer_env.world.physics import Physics
from platformer_env.world.tiles import KINDS

_FORMAT_BY_SUFFIX = {format.suffixes[0]: format for format in FORMATS if format.write}


def save_level(level: Level, path: StrPath, replace: bool = True) -> list[str]:
    """Write `level` atomically, in the format that the extension of `path` selects.

    No format stores a level's solution, notes, import warnings or imported art.

    Args:
        level: The level to save.
        path: The output path, ending in `.toml`, `.txt`, `.png` or `.lvl`, in any letter case.
            Only `.toml` can represent every level.
        replace: Whether to overwrite an existing file.

    Returns:
        The names of the attributes that the format omitted: any of "physics", "scenery", "skins",
        "theme", "camera", "credit" and "visual_seed".

    Raises:
        LevelError: If the extension is unsupported, or if the format cannot represent the level's
            rooms, links, tracks, tiles or enemies. Nothing is written.
        OSError: If writing fails, or if `path` exists and `replace` is false.
    """
    content, omitted_names = _encode_level(level, Path(path))
    write_file_atomically(path, content, replace)
    return omitted_names


def left_out(level: Level, path: StrPath) -> list[str]:
    """Return the attributes that `save_level(level, path)` would omit, without writing a file.

    Args:
        level: The level to check.
        path: The output path. Only its extension is used.

    Returns:
        The attribute names that `save_level` would return.

    Raises:
        LevelError: If the extension is unsupported, or if the format cannot represent the level.
    """
    return _encode_level(level, Path(path))[1]


def _encode_level(level: Level, path: Path) -> tuple[bytes, list[str]]:
    """Return the file content and the names of the omitted attributes.

    A round trip detects what the format loses, so that no writer has to declare it.
    """
    with prefix_errors(path):
        level_format = _FORMAT_BY_SUFFIX.get(path.suffix.lower())
        if level_format is None or level_format.write is None:
            raise LevelError(f"levels can be saved as {', '.join(_FORMAT_BY_SUFFIX)}")
        content = level_format.write(level)
        decoded = parse_bytes(content, level_format.name)
        physics = level.physics or decoded.physics
        unsupported = _find_differing_keys(
            _get_gameplay_features(level, physics), _get_gameplay_features(decoded, physics)
        )
        if unsupported:
            raise LevelError(f"this format cannot hold {unsupported[0]}; save the level as .toml")
    return content, _find_differing_keys(_get_metadata(level), _get_metadata(decoded))


def _find_differing_keys(expected: dict[str, object], actual: dict[str, object]) -> list[str]:
    return [key for key in expected if expected[key] != actual[key]]


def _get_gameplay_features(level: Level, physics: Physics | None) -> dict[str, object]:
    """Return the values that a format must preserve, keyed by their names in error messages."""
    room = level.rooms[0]
    default_speed = physics and physics.enemy_speed
    enemies = [
        (cell, tile, default_speed if speed is None else speed)
        for cell, tile, speed in room.enemies
    ]
    return {
        "several rooms": len(level.rooms),
        "links": room.links,
        "tracks": room.tracks,
        "two objects in one cell": (level.start, room.terrain.tobytes(), len(enemies)),
        "these enemy types": {KINDS[tile].flags for _, tile, _ in enemies},
        "these enemies' speeds": enemies,
    }


def _get_metadata(level: Level) -> dict[str, object]:
    room = level.rooms[0]
    return {
        "physics": level.physics,
        "scenery": room.scenery.tobytes(),
        "skins": room.skins.tobytes(),
        "theme": room.theme,
        "camera": level.camera,
        "credit": level.credit,
        "visual_seed": level.visual_seed,
    }
