"""Loading and saving of the edited level. A file is overwritten only if no data is lost."""

import re
from pathlib import Path
from typing import Any

from platformer_env import catalog
from platformer_env.editor.edits import make_default_level
from platformer_env.formats import (
    left_out,
    list_bundled_levels,
    list_source_files,
    load_level,
    save_level,
)
from platformer_env.formats.registry import select_format
from platformer_env.formats.source import FileLoader
from platformer_env.helpers.errors import LevelError
from platformer_env.helpers.files import StrPath, find_unused_path
from platformer_env.world.level import Level

_TOML_STRING_PATTERN = re.compile(
    r"""'''.*?'''|\"\"\".*?\"\"\"|"(?:\\.|[^"\\])*"|'[^']*'""", re.DOTALL
)


class LevelFile:
    """A level file at `path`, where `level` is the version that was last loaded or saved."""

    def __init__(self, path: Path, level: Level, content: bytes | None = None) -> None:
        self.path = path
        self.level = level
        self._content = content  # the file's bytes at the latest load or save

    @staticmethod
    def open(name: StrPath, level_id: int | str | None = None, **load_options: Any) -> "LevelFile":
        """Open the file `name`, copy the bundled or generated level `name`, or create a level.

        `level_id` selects a generated level, or a level of an LDtk project. `load_options` are
        passed to `load_level`.
        """
        path = Path(name)
        registration = None if path.is_file() else catalog.find_registration(name)
        if level_id is not None and path.suffix.lower() == ".ldtk":
            load_options["level"] = level_id
        elif level_id is not None and not (registration and registration.difficulty):
            raise ValueError(f"--level selects a generated level, but {name} is not generated")
        if registration or (not path.is_file() and str(name).lower() in list_bundled_levels()):
            level = catalog.load_named_level(name, level_id)
            return LevelFile(find_unused_path(Path(), level.name.lower(), ".toml"), level)
        if not path.suffix and not path.exists():
            path = Path(f"{path}.toml")
        if path.exists():
            level = load_level(path, **load_options)
            return LevelFile(path, level, path.read_bytes())
        left_out(make_default_level(), path)  # raises if the format of `path` has no writer
        return LevelFile(path, make_default_level())

    def save(self, level: Level) -> str:
        """Save `level`, and return a user-facing message.

        If writing to `path` would lose data, writes a new `.toml` file in the same directory and
        updates `path`.
        """
        conflict = self._find_save_conflict(level)
        path = (
            find_unused_path(self.path.parent, self.path.stem, ".toml") if conflict else self.path
        )
        save_level(level, path, replace=path.exists() and not conflict)
        message = f"Saved {path.name}"
        if conflict:
            message += f", since {self.path.name} {conflict}"
        self._content = path.read_bytes()
        self.path = path
        self.level = level
        return message

    def _find_save_conflict(self, level: Level) -> str:
        """Return the user-facing reason why `level` cannot be written to `path`, or ""."""
        if self.path.exists() and self.path.read_bytes() != self._content:
            return "was changed by another program"
        if self.path.exists() and (reason := _find_data_loss(self.path)):
            return reason
        try:
            unsupported_features = left_out(level, self.path)
        except LevelError:
            return "cannot hold this level"
        return f"cannot hold its {', '.join(unsupported_features)}" if unsupported_features else ""


def _find_data_loss(path: Path) -> str:
    """Return the user-facing reason why rewriting the file `path` would lose data, or ""."""
    source = FileLoader().open(path)
    level_format = select_format(source)
    if level_format.write is None:
        return "is in another program's format"
    if len(list_source_files(path)) > 1:
        return "links to other files"
    if level_format.name == "toml" and "#" in _TOML_STRING_PATTERN.sub("", source.decode_text()):
        return "has comments"
    return ""
