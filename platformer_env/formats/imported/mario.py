"""Reader of text levels in the VGLC or Mario AI legend, or in a legend that a mapping defines."""

from typing import Any

import numpy as np

from platformer_env.formats.ends.endpoints import assign_endpoints
from platformer_env.formats.glyphs import GlyphGrid
from platformer_env.formats.imported.context import ImportContext, format_names
from platformer_env.formats.imported.gravity import ground_enemies
from platformer_env.formats.imported.record import Entry
from platformer_env.formats.imported.report import build_report
from platformer_env.formats.imported.roles import ART, ENEMIES, TERRAIN, UNKNOWN, to_outcome
from platformer_env.formats.native.text import LEGEND
from platformer_env.formats.source import Source
from platformer_env.helpers.errors import LevelError
from platformer_env.world.decor import Scenery, Skin
from platformer_env.world.level import Level
from platformer_env.world.room import Grid, Room
from platformer_env.world.tiles import START_GLYPH, Tile, TileFlag, compute_flag_mask

_TILE_BY_ROLE = TERRAIN | ENEMIES | {"exit": Tile.EXIT, "lift": Tile.LIFT_LEFT}
_TILE_BY_ROLE |= {"key": Tile.GOLD_KEY, "lock": Tile.GOLD_LOCK}
_INVISIBLE_BLOCKS = "12"
_SIMPLIFIED = "SCUL?@!*BGKRYy" + _INVISIBLE_BLOCKS  # bricks, item blocks, cannons, winged enemies
_DEFAULT_LEGEND = {
    ART: "-|" + _INVISIBLE_BLOCKS,
    "solid": "X#DSCUL?@Q!tT<>[]*Bb",
    "one_way": "%",
    "coin": "o",
    "enemy": "EgkryGKRY",
    "start": "M",
    "exit": "F",
}
_DEFAULT_RULE = "the default legend"
_SKINS = {"#DtT<>[]": Skin.BLOCK, "SCUL": Skin.BRICK, "?@Q!": Skin.CRATE, "*Bb": Skin.POST}
_SKIN_BY_GLYPH = {glyph: skin for glyphs, skin in _SKINS.items() for glyph in glyphs}

Legend = dict[str, tuple[str, str]]  # the outcome and the rule of each character


def matches_format(source: Source) -> bool:
    return b"-" in source.data and START_GLYPH.encode() not in source.data


def read_level(source: Source, **options: Any) -> Level:
    context = ImportContext(**options)
    glyphs = GlyphGrid(source.decode_text())
    context.set_first_map(source.stem)
    legend = _build_legend(context)
    _extend_draft(glyphs.alphabet, legend, context)
    room = _decode_room(glyphs, legend, context)
    entries = _make_entries(glyphs, legend, source.stem, context)
    starts = [
        glyphs.find_unique_cell(glyph)
        for glyph, (outcome, _) in legend.items()
        if outcome == "start"
    ]
    start = next(filter(None, starts), None)
    if len(set(starts) - {None}) > 1 and "start" not in context.endpoints:
        names = [entry.name for entry in entries if entry.outcome == "start"]
        context.add_decision("start", f"chose {start} of {len(names)}", "starts", *names)
    room = ground_enemies(room, context.endpoints.get("start", start), context)
    context.match_mapping(glyphs.alphabet, (), [source.stem])
    is_left_to_right = room.width > room.height
    endpoints = assign_endpoints(
        room, start, is_left_to_right=is_left_to_right, **context.endpoints
    )
    context.add_endpoint_decisions(endpoints.descriptions)
    report = build_report(entries, context, lists_roles=False)
    return Level((endpoints.room,), endpoints.start, context.physics, **report)


def _build_legend(context: ImportContext) -> Legend:
    """Return the mapping's legend or else the default, with the role options applied."""
    defaults = {glyph: outcome for outcome, glyphs in _DEFAULT_LEGEND.items() for glyph in glyphs}
    rule = "mapping" if context.mapping.characters else _DEFAULT_RULE
    legend = {}
    for glyph, outcome in (context.mapping.characters or defaults).items():
        if not " " <= glyph <= "~":
            raise LevelError(f"a mapping's characters must be ASCII, not {glyph!r}")
        is_replaced = outcome in context.replaced_roles
        legend[glyph] = (
            (ART, f"the option {outcome} replaces it") if is_replaced else (outcome, rule)
        )
    role_by_glyph: dict[str, str] = {}
    for role, names in context.names_by_role.items():
        for glyph in "".join(names):
            if not "!" <= glyph <= "~" or role_by_glyph.setdefault(glyph, role) != role:
                raise LevelError(f"the option {role} needs ASCII characters of its own: {glyph!r}")
            legend[glyph] = to_outcome(role), "option"
    return legend


def _extend_draft(alphabet: list[str], legend: Legend, context: ImportContext) -> None:
    """Add the characters to the mapping draft before decoding, which may raise LevelError."""
    is_known = legend.keys() >= {*alphabet}
    for glyph in alphabet:
        context.mapping.draft.add_names(legend[glyph][0] if is_known else UNKNOWN, glyph)


def _make_entries(
    glyphs: GlyphGrid, legend: Legend, map_name: str, context: ImportContext
) -> list[Entry]:
    entries = []
    for glyph, count in glyphs.count_characters().items():
        outcome, rule = legend[glyph]
        entry = Entry(kind="cell", name=glyph, count=count, map_name=map_name)
        entry.set_outcome(outcome, rule)
        if rule == _DEFAULT_RULE and glyph in _SIMPLIFIED:
            entry.add_warning("simplified")
        if rule == _DEFAULT_RULE and glyph in _INVISIBLE_BLOCKS:
            context.add_decision("left out", 'invisible blocks; to keep them, pass one_way="%12"')
        if outcome == "lift":
            entry.add_warning("lifts")
        entries.append(entry)
    return entries


def _decode_room(glyphs: GlyphGrid, legend: Legend, context: ImportContext) -> Room:
    tile_by_glyph = {
        glyph: _TILE_BY_ROLE.get(outcome, Tile.EMPTY) for glyph, (outcome, _) in legend.items()
    }
    tiles = glyphs.decode(tile_by_glyph, _format_hint(glyphs.alphabet))
    zeros = dict.fromkeys(legend, 0)
    skins = glyphs.decode(zeros | _SKIN_BY_GLYPH)
    scenery = glyphs.decode(zeros | {"|": Scenery.TRUNK})
    if raised_count := _raise_embedded_enemies(tiles):
        context.add_decision("enemies", f"lifted {raised_count} out of the ground")
    return Room(tiles, scenery, np.where(tiles == Tile.SOLID.value, skins, 0))


def _format_hint(alphabet: list[str]) -> str:
    foreign = [glyph for glyph in alphabet if glyph not in LEGEND]
    caveat = f", but that has no {format_names(foreign, 100)}" if foreign else ""
    return (
        f'. A bare grid needs format="txt"{caveat}. For a legend of your own, give each character '
        'a role in a mapping, as in solid = ["#"]; `check --write-mapping FILE` starts one'
    )


def _raise_embedded_enemies(tiles: Grid) -> int:
    """Move enemies in the bottom ground row of `tiles` up one row, and return their count.

    VGLC levels write some enemies in place of a ground cell.
    """
    if len(tiles) < 2:
        return 0
    above, bottom = tiles[-2:]
    solid = np.pad(bottom == Tile.SOLID.value, 1)
    embedded = compute_flag_mask(bottom, TileFlag.ENEMY) & (solid[:-2] | solid[2:])
    np.copyto(above, bottom, where=embedded & (above == Tile.EMPTY.value))
    bottom[embedded] = Tile.SOLID
    return int(np.count_nonzero(embedded))
