"""List the env ids and the bundled levels."""

import argparse
from typing import Any

from platformer_env import catalog
from platformer_env.cli.common import CommandResult
from platformer_env.cli.formatting import format_table, get_profile_name
from platformer_env.formats import get_bundled_path, list_bundled_levels, load_level


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Leave `parser` unchanged, because this subcommand has no arguments."""


def run_command(args: argparse.Namespace) -> CommandResult:
    env_records = [
        _describe_env(name, registration) for name, registration in catalog.ENVS_BY_NAME.items()
    ]
    level_records = [_describe_level(name) for name in list_bundled_levels()]
    text = f"{_format_records('game', env_records)}\n\n{_format_records('level', level_records)}"
    return CommandResult(text, {"games": env_records, "levels": level_records})


def _describe_env(name: str, registration: catalog.EnvRegistration) -> dict[str, Any]:
    return {
        "name": name,
        "id": registration.env_id,
        "physics": registration.physics,
        "summary": registration.description,
    }


def _describe_level(name: str) -> dict[str, Any]:
    level = load_level(get_bundled_path(name))
    default_profile_name = catalog.LEVEL_FILE_ENV.physics
    return {
        "name": name,
        "physics": get_profile_name(level.physics) if level.physics else default_profile_name,
        "rooms": len(level.rooms),
        "width": level.width,
        "height": level.height,
    }


def _format_records(first_heading: str, records: list[dict[str, Any]]) -> str:
    headings = [heading.upper() for heading in (first_heading, *list(records[0])[1:])]
    return "\n".join(format_table([headings, *(list(record.values()) for record in records)]))
