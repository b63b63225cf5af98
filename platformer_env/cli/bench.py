"""Measure steps per second, and compare with CartPole and other installed baseline envs."""

import argparse
from pathlib import Path

from platformer_env.bench import cases, report
from platformer_env.bench.stepping import BenchmarkCase
from platformer_env.cli.common import CommandResult

_MAX_SECONDS = 3600


def add_arguments(parser: argparse.ArgumentParser) -> None:
    scope_group = parser.add_mutually_exclusive_group()
    scope_group.add_argument(
        "game", nargs="?", help="an env name or a level path; default: the summary cases"
    )
    scope_group.add_argument(
        "--full", action="store_true", help="measure every case and operation (takes minutes)"
    )
    parser.add_argument("--seconds", type=float, default=1, help="duration per case; default: 1")
    parser.add_argument("--device", type=str.lower, default="cpu", help="cpu, or cuda for a GPU")
    parser.add_argument("--out", type=Path, metavar="DIR", help="write speed.json and speed.png")


def run_command(args: argparse.Namespace) -> CommandResult:
    if not 0 <= args.seconds <= _MAX_SECONDS:
        raise ValueError(f"--seconds must be from 0 to {_MAX_SECONDS:,}, not {args.seconds}")
    if args.out:
        report.check_output_directory(args.out)
    results = report.run_cases(_select_cases(args), args.seconds, include_operations=args.full)
    if args.out:
        report.save_results(results, args.out)
    return CommandResult(report.format_results(results), results)


def _select_cases(args: argparse.Namespace) -> dict[str, BenchmarkCase]:
    if args.device != "cpu":
        if args.full:
            raise ValueError(f"--full is for the CPU; omit it with --device {args.device}")
        return cases.get_gpu_cases(args.device, args.game)
    if args.full:
        return cases.get_all_cases()
    return cases.get_env_cases(args.game) if args.game else cases.get_summary_cases()
