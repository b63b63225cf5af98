"""The `platformer` command-line interface.

Each subcommand is a module that defines `add_arguments(parser)` and
`run_command(args) -> CommandResult`. The module's docstring is the subcommand's help text.
"""

import argparse
import contextlib
import importlib
import json
import signal
import sys
from collections.abc import Sequence

from platformer_env.helpers.errors import MissingExtraError
from platformer_env.helpers.interrupts import handle_termination_signals
from platformer_env.stored_terms import MissingTermsError
from platformer_env.window.window import WindowError

_COMMAND_NAMES = "train eval play bench list check solve record convert edit demos".split()  # noqa: SIM905
_USER_ERROR_TYPES = (ValueError, OSError, MemoryError, MissingExtraError, WindowError)
_MISSING_TERMS_HINT = " in Python; the command line cannot pass terms"
_USER_ERROR_EXIT_CODE = 2
_SIGNAL_EXIT_CODE_BASE = 128  # a shell reports termination by signal N as 128 + N
_SIGINT_EXIT_CODE = _SIGNAL_EXIT_CODE_BASE + signal.SIGINT


def main(argv: Sequence[str] | None = None) -> int:
    """Run the subcommand in `argv` (default: `sys.argv[1:]`), and return its exit code."""
    args = build_parser().parse_args(argv)
    with handle_termination_signals() as received_signals:
        exit_code = _run_command(args)
    if received_signals and exit_code == _SIGINT_EXIT_CODE:
        return _SIGNAL_EXIT_CODE_BASE + received_signals[0]
    return exit_code


def build_parser() -> argparse.ArgumentParser:
    """Return the argument parser, with one subparser per subcommand."""
    parser = argparse.ArgumentParser(prog="platformer", description="A platformer for RL.")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name in _COMMAND_NAMES:
        module = importlib.import_module(f"{__name__}.{name}")
        subparser = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(subparser)
        subparser.add_argument("--json", action="store_true", help="print the result as JSON")
        subparser.set_defaults(run=module.run_command)
    return parser


def _run_command(args: argparse.Namespace) -> int:
    try:
        # With --json, stdout must contain only the JSON result.
        with contextlib.redirect_stdout(sys.stderr if args.json else sys.stdout):
            result = args.run(args)
    except _USER_ERROR_TYPES as error:
        hint = _MISSING_TERMS_HINT if isinstance(error, MissingTermsError) else ""
        print(f"platformer {args.command}: {error}{hint}", file=sys.stderr)
        return _USER_ERROR_EXIT_CODE
    except KeyboardInterrupt:
        return _SIGINT_EXIT_CODE
    if output := json.dumps(result.data) if args.json else result.text:
        print(output)
    return result.exit_code
