"""Edit a level. A nonexistent path creates a new level, and an env name copies its level."""

import argparse

from platformer_env.cli.common import (
    CommandResult,
    add_game_arguments,
    check_file_flags,
    get_explicit_flags,
    print_import_warnings,
    reject_flags,
)
from platformer_env.editor import Editor, LevelFile
from platformer_env.helpers.interrupts import TerminationInterrupt
from platformer_env.play import run_screen
from platformer_env.window.window import Input


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_game_arguments(parser, default="level.toml")


def run_command(args: argparse.Namespace) -> CommandResult:
    editor = Editor(_open_level_file(args))
    print_import_warnings([editor.file.level])
    if args.physics:
        editor.document.apply_change(editor.document.level.replace(physics=args.physics))
        editor.document.commit_changes()
    try:
        run_screen(editor)
    except TerminationInterrupt:
        raise  # SIGTERM and SIGHUP must not block on an interactive prompt
    except KeyboardInterrupt:
        editor.update(Input(quit=True))
        if editor.is_done:
            raise
        run_screen(editor)  # shows the prompt for unsaved changes
    saved_path = str(editor.file.path) if editor.save_messages else None
    return CommandResult("\n".join(dict.fromkeys(editor.save_messages)), {"saved": saved_path})


def _open_level_file(args: argparse.Namespace) -> LevelFile:
    import_options = get_explicit_flags(args, "mapping", "alone")
    level_file = LevelFile.open(args.game, args.level, **import_options)
    if not level_file.path.exists():
        reason = f"is for reading a level's file, and there is no file {args.game}"
        reject_flags(args, "mapping", "alone", reason=reason)
    check_file_flags(argparse.Namespace(**vars(args) | {"game": str(level_file.path)}))
    return level_file
