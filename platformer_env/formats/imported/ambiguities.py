"""Reporting of classified tiles whose names suggest a role that no rule has assigned."""

from platformer_env.formats.imported.context import ImportContext, format_names
from platformer_env.formats.imported.roles import ART, UNKNOWN
from platformer_env.formats.imported.source_map import SourceMap, TileGroup
from platformer_env.formats.imported.vocabulary import (
    COSMETIC_TERMS,
    GENERIC_TERMS,
    has_term,
    is_neutral,
    match_name,
)


def report_ambiguities(source_map: SourceMap, context: ImportContext) -> None:
    """Add warnings and notes for the tiles of `source_map`, which must already be classified."""
    groups = [group for group in source_map.tiles if not group.is_overridden]
    for group in groups:
        _warn_of_asset_conflict(group)
    art_layers = dict.fromkeys(group.layer for group in groups if _is_inferred_art(group))
    names = [name for layer in art_layers for name in layer.names if _is_unknown_name(name)]
    if names:
        rule = f"layers with unknown names, {format_names(names, max_count=len(names))}"
        context.add_decision("assumed art", rule)


def _is_inferred_art(group: TileGroup) -> bool:
    """Return whether a whole-map rule, rather than a name, classified `group` as art."""
    return group.outcome == ART and not group.source and not group.layer.is_generated


def _is_unknown_name(name: str) -> bool:
    return not (is_neutral(name) or match_name(name) or has_term([name], COSMETIC_TERMS))


def _warn_of_asset_conflict(group: TileGroup) -> None:
    """Add a warning if an asset name of `group`, such as `spikes.png`, contradicts its outcome.

    This applies to tiles that are solid by their layer or art by inference. The asset name does not
    determine the role, because many games assign behavior only by layer.
    """
    is_solid = group.outcome == "solid" and group.source in ("", "layer")
    for name in group.definition.asset_names:
        match = match_name(name)
        if match is None or not match.is_certain or match.term in GENERIC_TERMS:
            continue
        is_solid_conflict = is_solid and match.role not in (ART, UNKNOWN)
        if is_solid_conflict or (_is_inferred_art(group) and match.role == "hazard"):
            group.add_warning(
                "conflict", f"{group.name} or {name} ({group.definition.selectors[0]})"
            )
        return
