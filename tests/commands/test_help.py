"""Tests that `--help` describes every argument of every subcommand."""

import argparse

from platformer_env.cli import build_parser


def iterate_actions(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for subparser in action.choices.values():
                yield from iterate_actions(subparser)
        else:
            yield parser.prog, action


def test_every_argument_has_help_text():
    actions = list(iterate_actions(build_parser()))
    assert ("platformer demos", "looks") in [(prog, action.dest) for prog, action in actions]
    assert [f"{prog}: {action.dest}" for prog, action in actions if not action.help] == []
