"""Save a level as .toml, .txt, .png or .lvl, and list the features that the format omits."""

import argparse
from pathlib import Path

from platformer_env.cli.common import (
    CommandResult,
    add_force_argument,
    check_file_flags,
    check_output_path,
)
from platformer_env.cli.formatting import format_import_messages, format_import_warnings
from platformer_env.cli.levels import add_level_arguments, load_selected_level
from platformer_env.formats import save_level


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_level_arguments(parser)
    parser.add_argument("out", type=Path, help="the output file; its extension selects the format")
    add_force_argument(parser)


def run_command(args: argparse.Namespace) -> CommandResult:
    check_file_flags(args)
    check_output_path(args.out, args.force)
    level = load_selected_level(args)
    omitted_features = save_level(level, args.out, args.force)
    lines = [f"Wrote {args.out}", *format_import_messages(level), *format_import_warnings(level)]
    if omitted_features:
        feature_names = ", ".join(omitted_features)
        lines.append(f"This format leaves out: {feature_names}. A .toml file keeps all.")
    data = {
        "out": str(args.out),
        "left_out": omitted_features,
        "notes": level.notes,
        "doubts": level.doubts,
    }
    return CommandResult("\n".join(lines), data)
