"""Command-line arguments that select one level and override its import options."""

import argparse
import re
from typing import Any

from platformer_env import catalog
from platformer_env.cli.common import TARGET_HELP, add_import_arguments, get_explicit_flags
from platformer_env.formats import load_level
from platformer_env.formats.registry import FORMATS
from platformer_env.world.level import Level
from platformer_env.world.room_objects import Cell

_CELL_PATTERN = re.compile(r"\(?\s*(-?\d+)\s*,\s*(-?\d+)\s*\)?")
_ENDPOINT_ROLES = ("start", "exit")
# A mapping file supports more roles than these flags.
_HELP_BY_ROLE = {
    "solid": "names of solid tiles; replaces the default terms",
    "one_way": "names of one-way platforms; replaces the default terms",
    "hazard": "names of hazards; replaces the default terms",
    "coin": "names of coins; replaces the default terms",
    "enemy": "names of patrolling enemies; replaces the default terms",
    "start": "the player's start cell, or the name of its marker",
    "exit": "the only exit cell, or the names of exit markers",
    "ignore": "names of decorative elements; extends the default terms",
}


def add_level_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the required positional argument `game`, the import flags, and one flag per role."""
    parser.add_argument("game", help=TARGET_HELP)
    add_import_arguments(parser)
    import_group = parser.add_argument_group(
        "import options",
        "NAME is a layer, tile or object name, or characters of a Mario-style level. "
        "Repeat a flag for several names, or pass '' for none.",
    )
    import_group.add_argument(
        "--format",
        type=str.lower,
        choices=[file_format.name for file_format in FORMATS],
        help="the file's format (default: by extension)",
    )
    for role, help_text in _HELP_BY_ROLE.items():
        metavar = "COLUMN,ROW|NAME" if role in _ENDPOINT_ROLES else "NAME"
        flag = f"--{role.replace('_', '-')}"
        import_group.add_argument(flag, action="append", metavar=metavar, help=help_text)


def load_selected_level(args: argparse.Namespace) -> Level:
    """Load or generate the level that the arguments of `add_level_arguments` select."""
    options = get_reader_options(args)
    if not catalog.find_registration(args.game):
        return load_level(args.game, **options)
    physics = options.pop("physics", None)
    level = catalog.load_named_level(args.game, **options)
    return level.replace(physics=physics) if physics else level


def get_reader_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return the `load_level` keyword arguments for the flags of `add_level_arguments`."""
    role_options = {
        role: _parse_role_values(role, values)
        for role in _HELP_BY_ROLE
        if (values := getattr(args, role))
    }
    return role_options | get_explicit_flags(args, "level", "format", "mapping", "alone", "physics")


def _parse_role_values(role: str, values: list[str]) -> Cell | list[str]:
    cell_matches = [match for value in values if (match := _CELL_PATTERN.fullmatch(value))]
    if role not in _ENDPOINT_ROLES or not cell_matches:
        return [value for value in values if value]
    if len(values) > 1:
        raise ValueError(f"--{role} takes one cell or several names, not {' and '.join(values)}")
    column, row = cell_matches[0].groups()
    return int(column), int(row)
