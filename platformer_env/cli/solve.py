"""Find a route through a level, and print it on the tile grid or save it as an image."""

import argparse
import itertools
import shutil
from collections.abc import Iterator

import numpy as np

from platformer_env.cli.common import CommandResult, check_file_flags
from platformer_env.cli.formatting import format_import_warnings
from platformer_env.cli.levels import load_selected_level
from platformer_env.cli.planning import PlanReport, add_planning_arguments, plan_level
from platformer_env.world.limits import MAX_SIDE_LENGTH
from platformer_env.world.tiles import KINDS, Tile

_EMPTY_GLYPH = KINDS[Tile.EMPTY].glyph
_ROUTE_GLYPH = "*"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_planning_arguments(parser)


def run_command(args: argparse.Namespace) -> CommandResult:
    check_file_flags(args)
    report = plan_level(args, load_selected_level(args))
    lines = []
    if args.draw:
        lines.append(f"Drew {args.draw}")
    elif report.plan.actions:
        lines += _format_route_grids(report, args.frameskip)
    lines += [*format_import_warnings(report.level), report.text]
    data = report.data | {"actions": report.plan.actions, "route": report.plan.route.tolist()}
    return CommandResult("\n".join(lines), data, report.exit_code)


def _format_route_grids(report: PlanReport, frameskip: int) -> Iterator[str]:
    """Yield the text grid of each room on the route, in order of first visit."""
    level = report.level
    grids_by_room: dict[int, list[list[str]]] = {}
    for room_index, column, row in _iterate_route_cells(report, frameskip):
        room = level.rooms[room_index]
        if room_index not in grids_by_room:
            text = level.to_text() if room_index == 0 else room.to_text()
            grids_by_room[room_index] = [list(line) for line in text.splitlines()]
        grid = grids_by_room[room_index]
        if 0 <= row < room.height and grid[row][column] == _EMPTY_GLYPH:
            grid[row][column] = _ROUTE_GLYPH
    for room_index, grid in grids_by_room.items():
        if len(level.rooms) > 1:
            yield f"Room {room_index + 1}"
        yield from _split_to_terminal_width(grid)


def _iterate_route_cells(report: PlanReport, frameskip: int) -> Iterator[tuple[int, int, int]]:
    """Yield the player's `(room_index, column, row)` at each tick, by linear interpolation.

    The sampled point is half a tile above the body's bottom edge, or its center if top-down.
    """
    physics = report.physics
    y_offset = physics.body_height / physics.tile_size / 2 if physics.top_down else 0.5
    max_speed = max(physics.run_speed, physics.walk_speed) / physics.tile_size
    for start, end in itertools.pairwise(report.plan.route - (0, 0, y_offset)):
        crosses_link = start[0] != end[0] or abs(end[1] - start[1]) > max_speed * (frameskip + 1)
        points = [start, end] if crosses_link else np.linspace(start, end, frameskip + 1)
        yield from map(tuple, np.floor(points).astype(int).tolist())


def _split_to_terminal_width(grid: list[list[str]]) -> Iterator[str]:
    """Yield column ranges of `grid` that fit the terminal, because line wrapping misaligns rows."""
    width = shutil.get_terminal_size((MAX_SIDE_LENGTH, MAX_SIDE_LENGTH)).columns
    for first_column in range(0, len(grid[0]), width):
        yield "".join("".join(row[first_column : first_column + width]) + "\n" for row in grid)
