"""The result type, argument definitions and flag validation that all subcommands share."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from platformer_env import catalog
from platformer_env.batch import EnvConfig
from platformer_env.formats import get_bundled_path, load_directory, load_level
from platformer_env.formats.imported.mapping import read_mapping
from platformer_env.formats.registry import select_format
from platformer_env.formats.source import FileLoader
from platformer_env.helpers.errors import LevelError
from platformer_env.helpers.files import StrPath
from platformer_env.world.level import Level
from platformer_env.world.physics import PHYSICS_PROFILES

TARGET_HELP = "a name from `platformer list`, or a level path"
_MULTI_FILE_FORMATS = ("tiled", "ldtk", "csv")
_NUMERIC_OBS_TYPES = ("features", "vector", "tiles")
_OBS_TYPES_BY_FLAG = {
    "looks": ("pixels",),
    "pixels_size": ("pixels", "segmentation"),
    "compass": _NUMERIC_OBS_TYPES,
    "exit_pointer": _NUMERIC_OBS_TYPES,
    "sees_keys": ("vector", "tiles"),
}


class CommandResult(NamedTuple):
    """A subcommand's output: `text` by default, or the JSON-serializable `data` with `--json`."""

    text: str
    data: Any
    exit_code: int = 0


def parse_positive_int(text: str) -> int:
    """Parse `text` as a positive integer. The forms `2e6` and `2_000_000` are also accepted."""
    value = float(text)
    if not (value > 0 and value.is_integer()):
        raise argparse.ArgumentTypeError(f"{text} is not a positive integer")
    return int(value)


def add_force_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="overwrite an existing output file")


def check_output_path(path: StrPath, force: bool) -> None:
    """Raise FileExistsError if `path` exists and `force` is false. Call it before slow work."""
    if Path(path).exists() and not force:
        raise FileExistsError(f"{path} exists; choose another name, or pass --force")


def add_game_arguments(parser: argparse.ArgumentParser, default: str | None = "classic") -> None:
    """Add the optional positional argument `game`, and the flags of `add_import_arguments`."""
    parser.add_argument("game", nargs="?", default=default, help=TARGET_HELP)
    add_import_arguments(parser)


def add_import_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `--level`, `--physics`, `--mapping` and `--alone`, which all default to None."""
    parser.add_argument(
        "--level", type=_parse_level_id, help="a generated level's number, or an LDtk level's name"
    )
    parser.add_argument(
        "--physics",
        type=str.lower,
        choices=PHYSICS_PROFILES,
        help="a physics profile that overrides the level's",
    )
    parser.add_argument(
        "--mapping", metavar="FILE", help="a TOML file that maps imported names and ids to roles"
    )
    parser.add_argument(
        "--alone",
        action="store_true",
        default=None,
        help="do not load linked maps, or a CSV file's other layers",
    )


def _parse_level_id(text: str) -> int | str:
    return int(text) if text.removeprefix("-").isdecimal() else text


def resolve_env_arguments(args: argparse.Namespace) -> tuple[str, dict[str, Any]]:
    """Return the env id and env options that the arguments of `add_game_arguments` select.

    If `args.game` is a path, loads its levels and prints their import warnings to stderr.
    """
    env_id, options = catalog.resolve_target(args.game)
    check_file_flags(args)
    if "level" not in options:
        return env_id, options | get_explicit_flags(args, "level", "physics")
    levels = _load_levels(args.game, get_import_options(args))
    print_import_warnings(levels)
    level_option = {"level": levels if len(levels) > 1 else levels[0]}
    return env_id, options | level_option | get_explicit_flags(args, "physics")


def _load_levels(path: str, import_options: dict[str, Any]) -> list[Level]:
    if not Path(path).is_dir():
        return [load_level(path, **import_options)]
    levels = []
    for _, result in load_directory(path, **import_options):
        if isinstance(result, LevelError):
            raise result
        levels.append(result)
    return levels


def get_import_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return the `load_level` keyword arguments for the flags of `add_import_arguments`."""
    if args.level is not None and Path(args.game).suffix.lower() not in (".ldtk", ".json"):
        raise ValueError(f"--level selects a generated level, but {args.game} is not generated")
    return get_explicit_flags(args, "level", "mapping", "alone", "physics")


def check_file_flags(args: argparse.Namespace) -> None:
    """Raise ValueError if `--mapping` or `--alone` has no effect on `args.game`."""
    path = Path(args.game)
    if not get_explicit_flags(args, "mapping", "alone"):
        return
    if catalog.find_registration(args.game):
        reason = f"is for a level's file, and {path} is a game"
        reject_flags(args, "mapping", "alone", reason=reason)
    if path.is_dir():
        reject_flags(args, "alone", reason=f"is for one map, and {path} is a directory")
        return
    file_loader = FileLoader()
    mapping = read_mapping(args.mapping, file_loader)
    source = file_loader.open(path if path.exists() else get_bundled_path(args.game))
    file_format = select_format(source, getattr(args, "format", None), mapping)
    format_message = f"{path} is in the {file_format.name} format"
    if file_format.name not in _MULTI_FILE_FORMATS:
        reason = f"is for Tiled and LDtk maps or CSV layers, and {format_message}"
        reject_flags(args, "alone", reason=reason)
    if "mapping" not in file_format.options and mapping.physics is None:
        reject_flags(args, "mapping", reason=f"is for imported maps, and {format_message}")


def check_env_flags(args: argparse.Namespace, config: EnvConfig) -> None:
    """Raise ValueError if a flag of `add_env_arguments` has no effect in an env with `config`."""
    for name, obs_types in _OBS_TYPES_BY_FLAG.items():
        if set(config.obs_types).isdisjoint(obs_types):
            actual_types = ", ".join(config.obs_types)
            reason = f"is for --obs-type {' or '.join(obs_types)}, not {actual_types}"
            reject_flags(args, name, reason=reason)
    if config.action_type == "buttons":
        reject_flags(args, "climbing", reason="is for --action-type discrete, not buttons")
    if config.level and all(
        config.get_physics(level, 0).bounds[0].top_down for level in config.level
    ):
        reject_flags(args, "climbing", reason="is for side-view physics, not top-down")


def reject_flags(args: argparse.Namespace, *names: str, reason: str) -> None:
    """Raise `ValueError(f"--FLAG {reason}")` for the first flag in `names` that is set."""
    for name in get_explicit_flags(args, *names):
        raise ValueError(f"--{name.replace('_', '-')} {reason}")


def get_explicit_flags(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Return the value of each flag in `names` that is not None in `args`, keyed by name."""
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def print_import_warnings(levels: Sequence[Level]) -> None:
    """Print the import warnings of `levels` to stderr.

    If more than one level has warnings, prints only the names of those levels.
    """
    affected_levels = [level for level in levels if level.doubts]
    if len(affected_levels) > 1:
        names = ", ".join(level.name for level in affected_levels)
        print(f"These levels have import warnings, which `check` lists: {names}", file=sys.stderr)
    elif affected_levels:
        (level,) = affected_levels
        print(f"{level.name} has import warnings:", *level.doubts, sep="\n  - ", file=sys.stderr)
