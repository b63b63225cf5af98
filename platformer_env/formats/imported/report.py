"""The notes, import warnings and record rows that are derived from an import's entries."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from platformer_env.formats.ends.endpoints import ENDPOINT_WARNING
from platformer_env.formats.imported.context import ImportContext, format_names
from platformer_env.formats.imported.record import DECISION, Entry
from platformer_env.formats.imported.roles import ART, DROPPED, ROLES, TRIGGER, UNKNOWN
from platformer_env.formats.imported.vocabulary import get_default_role
from platformer_env.world.level import RecordRow

_HINT = " Give each its role in a mapping, or `ignore`."
# For each category of warning: its name in a mapping's `accept`, and its message.
_WARNINGS = {
    "start": ("start", ENDPOINT_WARNING.format(role="start", position="{}")),
    "exit": ("exit", ENDPOINT_WARNING.format(role="exit", position="{}")),
    "unknown": ("", "Not understood, and left out: {}." + _HINT),
    "no solid": ("", "Nothing is solid in {}. Name the solids as `solid`."),
    "guessed solid": ("", "Nothing is named as solid, so we took {}. Name the solids as `solid`."),
    "conflict": ("", "These names give different roles, and the first was used: {}." + _HINT),
    "partial name": ("", "Classified by only a part of the name: {}." + _HINT),
    "maybe art": ("", "Read as solid beside other solids, but may be art: {}." + _HINT),
    "maybe solid": ("", "Read as art beside collision data, but may be solid: {}." + _HINT),
    "one way": ("", "Read as solid, but may be one-way: {}." + _HINT),
    "distinct tiles": ("", "These different collision tiles are all read as solid: {}." + _HINT),
    "tag": ("", "These classes, tags or names were not understood: {}." + _HINT),
    "enemy": ("", "The behavior of these enemies is unknown, so they patrol: {}." + _HINT),
    "simplified": ("", "Plain solids and patrols replace {}. Pass a legend or a mapping."),
    "property": ("", "Properties that were not understood: {}. See `ignore_properties`."),
    "speed": ("", "The unit of `speed` is unknown, so {} use the default. Set `speed_per`."),
    "scale": ("", "The boundaries of {} are read in the map's pixels. Set `pixel_scale`."),
    "obstructed": ("", "Left out, as obstructed or outside the map: {}. Move them, or `ignore`."),
    "layer size": ("", "These layer files differ in size from the others: {}. See `alone`."),
    "starts": ("start", "There are several starts, and the first of {} is used. Name one."),
    "unused doors": ("exit", "These doors are left out, as another is the exit: {}. See `exit`."),
    "winning doors": ("exit", "Each of these doors wins: {}. Name the right one as `exit`."),
    "loop": ("exit", "No door wins, so the one that leads back from {} does. Name an `exit`."),
    "missing": ("links", "Doors lead to maps that cannot be read: {}. Add them, or pass `alone`."),
    "arrival": ("links", "The arrival cell was inferred in {}. Mark a start there."),
    "unreachable": ("links", "Nothing leads to these levels: {}. Choose one with `level`."),
    "view": ("view", "The view may be from above, since {}. Say which with `physics`."),
    "shapes": ("shapes", "These outlines are approximated by whole cells and slopes: {}."),
    "lifts": ("lifts", "The path or the width of these lifts was inferred: {}."),
    "locks": ("locks", "These locks have an inferred key, or were left open: {}."),
    "breakable": ("shapes", "These can be broken only from below: {}."),
}
_UNQUOTED_CATEGORIES = ("start", "exit", "view")
_DEFAULT_CATEGORIES = {"property": "property", "tag": "tag"}  # by the kind of an UNKNOWN entry
# The warning categories that a mapping resolves by assigning a role to the name.
_UNASSIGNED_CATEGORIES = {
    category for category, (_, message) in _WARNINGS.items() if message.endswith(_HINT)
} - {"conflict"} | {"guessed solid"}


def build_report(
    entries: list[Entry], context: ImportContext, lists_roles: bool = True
) -> dict[str, Any]:
    """Return the `record`, `notes` and `doubts` of a `Level`, and extend the mapping's draft."""
    entries = [*entries, *context.decisions]
    rows = _aggregate_rows(entries)
    names_by_category = _collect_warnings(entries)
    _extend_draft(rows, names_by_category, context)
    role_notes = _format_role_notes(rows) if lists_roles else ()
    notes = [*role_notes, *_format_dropped_notes(rows)]
    notes += [f"{row.outcome}: {row.rule}" for row in rows if row.kind == DECISION]
    warnings = [
        _format_warning(category, names_by_category[category])
        for category, (accept_name, _) in _WARNINGS.items()
        if category in names_by_category and accept_name not in context.mapping.accepted
    ]
    return {"record": rows, "notes": tuple(notes), "doubts": tuple(warnings)}


def _aggregate_rows(entries: list[Entry]) -> tuple[RecordRow, ...]:
    counts: Counter[RecordRow] = Counter()
    for entry in entries:
        for row in entry.get_rows():
            counts[row._replace(total=0)] += row.total
    return tuple(row._replace(total=count) for row, count in counts.items())


def _collect_warnings(entries: list[Entry]) -> dict[str, list[str]]:
    names_by_category = defaultdict(list)
    for entry in entries:
        for category, name in entry.warnings:
            names_by_category[category].append(name)
        is_unknown = entry.outcome == UNKNOWN and entry.remaining_count
        is_reported = entry.has_owner_outcome or (
            entry.warnings and entry.kind in _DEFAULT_CATEGORIES
        )
        if is_unknown and not is_reported:
            names_by_category[_DEFAULT_CATEGORIES.get(entry.kind, "unknown")].append(entry.name)
    return names_by_category


def _format_warning(category: str, names: list[str]) -> str:
    accept_name, message = _WARNINGS[category]
    text = message.format(names[0] if category in _UNQUOTED_CATEGORIES else format_names(names))
    if message.endswith("{}."):
        return f'{text} A mapping can say `accept = ["{accept_name}"]`.'
    return text


def _get_content_rows(rows: Iterable[RecordRow]) -> list[RecordRow]:
    return [row for row in rows if row.kind in ("cell", "object")]


def _format_role_notes(rows: Iterable[RecordRow]) -> Iterator[str]:
    names_by_outcome = defaultdict(list)
    for row in _get_content_rows(rows):
        names_by_outcome[row.outcome].append(row.name)
    for outcome in (*ROLES, TRIGGER, ART, UNKNOWN):
        if outcome in names_by_outcome:
            yield f"{outcome}: {format_names(names_by_outcome[outcome])}"


def _format_dropped_notes(rows: Iterable[RecordRow]) -> Iterator[str]:
    counts: Counter[str] = Counter()
    for row in _get_content_rows(rows):
        if row.outcome == DROPPED:
            counts[row.rule] += row.total
    return (f"{DROPPED}: {count:,} {rule}" for rule, count in counts.items())


def _extend_draft(
    rows: Iterable[RecordRow], names_by_category: dict[str, list[str]], context: ImportContext
) -> None:
    draft = context.mapping.draft
    for category, names in names_by_category.items():
        if category in _UNASSIGNED_CATEGORIES:
            draft.add_names(UNKNOWN, names)
    draft.add_names("ignore_properties", names_by_category.get("property", []))
    for row in _get_content_rows(rows):
        if row.outcome == get_default_role(row.name):
            draft.add_names(row.outcome, [row.name])
