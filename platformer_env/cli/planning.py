"""Planner arguments, invocation and result formatting for the `solve` and `check` subcommands."""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

from platformer_env import catalog
from platformer_env.batch import EnvConfig
from platformer_env.cli.common import parse_positive_int
from platformer_env.cli.levels import add_level_arguments
from platformer_env.helpers.png_files import check_image_replaceable, save_image
from platformer_env.planner import Plan, solve
from platformer_env.planner.solver import create_reset_batch
from platformer_env.render import level_picture
from platformer_env.world.level import Level
from platformer_env.world.physics import Physics
from platformer_env.world.tiles import TICKS_PER_SECOND

# In priority order: the first status that any level in a directory has determines the exit code.
EXIT_CODES_BY_STATUS = {"error": 2, "unsolvable": 1, "gave_up": 3, "solved": 0}


class PlanReport(NamedTuple):
    """The planner's result for `level` under `physics`, with its text and JSON representations."""

    level: Level
    physics: Physics
    plan: Plan

    @property
    def exit_code(self) -> int:
        return EXIT_CODES_BY_STATUS[self.plan.status]

    @property
    def text(self) -> str:
        return self.qualify_message(_format_plan_status(self.plan))

    @property
    def data(self) -> dict[str, Any]:
        return {
            "status": self.plan.status,
            "ticks": self.plan.ticks,
            "steps": len(self.plan.actions),
            "steps_tried": self.plan.steps_tried,
            "doubts": self.level.doubts,
        }

    def qualify_message(self, message: str) -> str:
        """Return `message`, prefixed with a caveat if the level has import warnings."""
        if not self.level.doubts:
            return message
        return f"If the import is correct, {message[0].lower()}{message[1:]}"


def _format_plan_status(plan: Plan) -> str:
    if plan.status == "solved":
        return (
            f"It can be won, in {plan.ticks / TICKS_PER_SECOND:.1f} s "
            f"({plan.ticks:,} ticks, {len(plan.actions):,} steps)."
        )
    if plan.status == "unsolvable":
        return "It cannot be won: the planner proved that no route leads to a win."
    return (
        f"The planner gave up after {plan.steps_tried:,} steps. It may still be "
        "possible to win; try a larger --budget."
    )


def add_planning_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `add_level_arguments`, and the flags that `plan_level` reads."""
    add_level_arguments(parser)
    parser.add_argument("--draw", type=Path, metavar="PNG", help="save an image with the route")
    parser.add_argument(
        "--thorough", action="store_true", help="continue the search for a faster route"
    )
    parser.add_argument(
        "--budget", type=parse_positive_int, help="the maximum number of steps to simulate"
    )
    parser.add_argument(
        "--frameskip",
        type=parse_positive_int,
        default=EnvConfig.frameskip,
        help="ticks per action (default %(default)s)",
    )


def plan_level(args: argparse.Namespace, level: Level) -> PlanReport:
    """Run the planner on `level`, and save an image of the route if `args.draw` is set."""
    if args.draw:
        _check_image_path(args.draw)
    registration = catalog.find_registration(args.game) or catalog.LEVEL_FILE_ENV
    config = EnvConfig.from_kwargs(registration.env_id, level=level, frameskip=args.frameskip)
    batch = create_reset_batch(config)
    plan = solve(batch, "thorough" if args.thorough else "quick", args.budget)
    report = PlanReport(level, batch.build_scene().physics, plan)
    if args.draw:
        image = level_picture(level, physics=report.physics, marks=True, route=plan.route)
        save_image(image, args.draw)
    return report


def _check_image_path(path: Path) -> None:
    if path.suffix.lower() != ".png":
        raise ValueError(f"--draw {path}: the file name must end in .png")
    check_image_replaceable(path)
