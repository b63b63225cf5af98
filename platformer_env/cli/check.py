"""Report how a level was imported and whether it is solvable. The exit code is 0 if it is."""

import argparse
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from platformer_env.cli.common import CommandResult, check_file_flags
from platformer_env.cli.formatting import (
    format_count,
    format_import_messages,
    format_import_warnings,
    format_table,
    get_profile_name,
)
from platformer_env.cli.levels import get_reader_options, load_selected_level
from platformer_env.cli.planning import EXIT_CODES_BY_STATUS, add_planning_arguments, plan_level
from platformer_env.formats.directories import Skipped, scan_directory
from platformer_env.formats.imported.context import format_names
from platformer_env.formats.imported.mapping import read_mapping
from platformer_env.formats.source import FileLoader
from platformer_env.helpers.errors import LevelError
from platformer_env.helpers.files import write_file_atomically
from platformer_env.world.level import Level, RecordRow
from platformer_env.world.room import Room
from platformer_env.world.room_objects import Cell
from platformer_env.world.tiles import EXIT_FLAGS, Tile, TileFlag, compute_flag_mask

_MAX_LISTED_EXITS = 4
_STATUS_TEXTS = {
    "solved": "can be won",
    "unsolvable": "cannot be won",
    "gave_up": "planner gave up",
}
_SINGULAR_NOUNS = {"enemies": "enemy", "coins": "coin", "hazards": "hazard", "links": "link"}
_RECORD_HEADER = "map", "layer", "kind", "name", "count", "outcome", "rule"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_planning_arguments(parser)
    parser.add_argument(
        "--explain",
        action="store_true",
        help="print the outcome of every cell, object, shape, tag and property of an imported map",
    )
    parser.add_argument(
        "--write-mapping",
        type=Path,
        metavar="FILE",
        help="write a mapping template that lists the names in the maps",
    )
    parser.epilog = "The game may also be a directory of levels."


def run_command(args: argparse.Namespace) -> CommandResult:
    check_file_flags(args)
    run_check = _check_directory if Path(args.game).is_dir() else _check_level
    if not args.write_mapping:
        return run_check(args)
    if args.write_mapping.exists():
        raise FileExistsError(f"--write-mapping {args.write_mapping} exists; choose another name")
    args.mapping = mapping = read_mapping(args.mapping, FileLoader())
    try:
        result = run_check(args)
    except LevelError as error:  # such as for unknown characters, which the template lists
        if not mapping.draft.names_by_key:
            raise
        result = CommandResult(str(error), _describe_error(error), EXIT_CODES_BY_STATUS["error"])
    write_file_atomically(args.write_mapping, mapping.draft.format_toml(), replace=False)
    return result._replace(text=f"{result.text}\nWrote {args.write_mapping}")


def _check_directory(args: argparse.Namespace) -> CommandResult:
    if args.draw:
        raise ValueError(f"--draw is for one level, and {args.game} is a directory")
    # All files share one mapping object, which records the entries that any file matches.
    mapping = read_mapping(args.mapping, FileLoader())
    reader_options = get_reader_options(args) | {"mapping": mapping}
    summaries = []
    skipped_files = []
    text_by_file = {}
    for path, result in scan_directory(args.game, **reader_options):
        file_name = str(path.relative_to(args.game))
        if isinstance(result, Skipped):
            skipped_files.append({"file": file_name, "reason": result.reason})
            text_by_file[file_name] = f"skipped: {result.reason}"
        else:
            summaries.append({"file": file_name, **_plan_file(args, result)})
            text_by_file[file_name] = _format_file_result(summaries[-1], path, result, args.explain)
    name_width = max(map(len, text_by_file), default=0)
    lines = [f"{file_name:{name_width}}  {text}" for file_name, text in text_by_file.items()]
    if unmatched_entries := mapping.get_unmatched_entries():
        entry_names = format_names(unmatched_entries)
        lines.append(f"These entries of the mapping match nothing: {entry_names}.")
    lines.append(_format_totals(summaries) if summaries else f"{args.game} has no levels.")
    data = {"levels": summaries, "skipped": skipped_files, "unmatched": unmatched_entries}
    return CommandResult("\n".join(lines), data, _get_directory_exit_code(summaries))


def _get_directory_exit_code(summaries: list[dict[str, Any]]) -> int:
    statuses = {summary["status"] for summary in summaries} or {"error"}
    return next(code for status, code in EXIT_CODES_BY_STATUS.items() if status in statuses)


def _plan_file(args: argparse.Namespace, result: Level | LevelError) -> dict[str, Any]:
    if isinstance(result, LevelError):
        return _describe_error(result)
    try:
        return plan_level(args, result).data | _describe_record(result, args.explain)
    except LevelError as error:
        return _describe_error(error)


def _describe_error(error: LevelError) -> dict[str, Any]:
    return {"status": "error", "error": str(error), "doubts": []}


def _describe_record(level: Level, include_record: bool) -> dict[str, Any]:
    return {"record": [row._asdict() for row in level.record]} if include_record else {}


def _format_file_result(
    summary: dict[str, Any], path: Path, result: Level | LevelError, include_record: bool
) -> str:
    if isinstance(result, LevelError) or "error" in summary:
        return f"refused: {summary['error'].removeprefix(f'{path}: ')}"
    text = _STATUS_TEXTS[summary["status"]]
    if result.doubts:
        text += f", with {format_count(len(result.doubts), 'import warning')}"
    return "\n".join([text, *_format_record(result.record)]) if include_record else text


def _format_totals(summaries: list[dict[str, Any]]) -> str:
    solved_summaries = [summary for summary in summaries if summary["status"] == "solved"]
    warning_free_count = sum(not summary["doubts"] for summary in solved_summaries)
    return (
        f"{len(solved_summaries)} of {len(summaries)} can be won, "
        f"{warning_free_count} without import warnings."
    )


def _check_level(args: argparse.Namespace) -> CommandResult:
    report = plan_level(args, load_selected_level(args))
    level = report.level
    profile_name = get_profile_name(report.physics)
    room_summaries = [_summarize_room(room) for room in level.rooms]
    tile_counts = _count_tiles(level)
    lines = [f"{args.game}: {profile_name} physics, start at {level.start}"]
    for room_number, summary in enumerate(room_summaries, 1):
        prefix = f"room {room_number}: " if len(room_summaries) > 1 else ""
        lines.append(f"  {prefix}{_format_room(summary)}")
    tiles_text = ", ".join(f"{count:,} {name}" for name, count in tile_counts.items())
    lines += [f"  tiles: {tiles_text}", *format_import_messages(level)]
    if args.explain:
        lines += _format_record(level.record)
    lines += format_import_warnings(level)
    if any(summary["exits"] for summary in room_summaries):
        lines.append(report.text)
    else:
        lines.append(report.qualify_message("It cannot be won: it has no exit that wins."))
    if args.draw:
        lines.append(f"Drew {args.draw}")
    data = report.data | {"physics": profile_name, "start": level.start, "rooms": room_summaries}
    data |= {"tiles": tile_counts, "notes": level.notes, **_describe_record(level, args.explain)}
    return CommandResult("\n".join(lines), data, report.exit_code)


def _count_tiles(level: Level) -> dict[str, int]:
    counts: Counter[int] = Counter()
    for room in level.rooms:
        counts.update(dict(enumerate(np.bincount(room.terrain.ravel()).tolist())))
        counts.update(enemy.tile for enemy in room.enemies)
    return {tile.name.lower(): counts[tile] for tile in Tile if counts[tile]}


def _format_record(record: Sequence[RecordRow]) -> list[str]:
    if not record:
        return ["  This level is in a native format, so it has no import record."]
    return [f"  {line}" for line in format_table([_RECORD_HEADER, *record])]


def _summarize_room(room: Room) -> dict[str, Any]:
    linked_cells = {link.cell for link in room.links}
    exit_positions = np.argwhere(compute_flag_mask(room.terrain, EXIT_FLAGS)).tolist()
    exit_cells = [(column, row) for row, column in exit_positions]
    return {
        "width": room.width,
        "height": room.height,
        "enemies": len(room.enemies),
        "coins": _count_flagged_cells(room, TileFlag.COIN | TileFlag.CONTAINS_COIN),
        "hazards": _count_flagged_cells(room, TileFlag.HAZARD),
        "links": len(linked_cells),
        "exits": [cell for cell in exit_cells if cell not in linked_cells],
    }


def _count_flagged_cells(room: Room, flags: TileFlag) -> int:
    return int(np.count_nonzero(compute_flag_mask(room.terrain, flags)))


def _format_room(summary: dict[str, Any]) -> str:
    fields = [f"{summary['width']}×{summary['height']} cells"]
    for plural, singular in _SINGULAR_NOUNS.items():
        if summary[plural]:
            fields.append(format_count(summary[plural], singular, plural))
    if summary["exits"]:
        fields.append(f"won at {_format_cells(summary['exits'])}")
    return ", ".join(fields)


def _format_cells(cells: list[Cell]) -> str:
    omitted_count = len(cells) - _MAX_LISTED_EXITS
    text = " or ".join(map(str, cells[:_MAX_LISTED_EXITS]))
    return f"{text} or {omitted_count:,} more" if omitted_count > 0 else text
