"""Loading and saving of levels in all supported file formats."""

from platformer_env.formats.directories import load_directory
from platformer_env.formats.loading import (
    get_bundled_path,
    level_from_dict,
    level_from_toml,
    list_bundled_levels,
    list_source_files,
    load_level,
    parse_text,
)
from platformer_env.formats.native.toml_writer import level_to_dict, level_to_toml
from platformer_env.formats.saving import left_out, save_level

__all__ = [
    "get_bundled_path",
    "left_out",
    "level_from_dict",
    "level_from_toml",
    "level_to_dict",
    "level_to_toml",
    "list_bundled_levels",
    "list_source_files",
    "load_directory",
    "load_level",
    "parse_text",
    "save_level",
]
