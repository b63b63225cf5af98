"""Record entries for the properties, tags and collision shapes that an element owns."""

import re
from collections.abc import Iterator
from typing import Any

from platformer_env.formats.imported.context import ImportContext
from platformer_env.formats.imported.labels import (
    Label,
    get_denied_role,
    get_property_selectors,
    is_set,
    normalize_key,
)
from platformer_env.formats.imported.record import Entry
from platformer_env.formats.imported.roles import ART, SETTING, TARGET, UNKNOWN
from platformer_env.formats.imported.source_map import Element, SourceMap
from platformer_env.formats.imported.vocabulary import (
    COSMETIC_TERMS,
    GENERIC_TERMS,
    get_default_role,
    has_term,
    is_neutral,
)

_COLOR_VALUE = re.compile("#[0-9a-fA-F]{6,8}")
_SCORE_KEYS = ("points",)
_LINK_TERMS = frozenset({"next", "target", "destination"})


def collect_entries(source_map: SourceMap, context: ImportContext) -> Iterator[Entry]:
    """Yield an entry for every element and attribute. Call this after all other import stages."""
    for container in source_map.containers:
        container.set_outcome(ART if _is_art_layer(container, context) else SETTING, "")
    for element in (*source_map.elements, *source_map.containers):
        _warn_of_unknown_names(element, context)
        yield element
        yield from _collect_attributes(element, context)


def _is_art_layer(container: Element, context: ImportContext) -> bool:
    layer = container.layer
    if content := [*layer.tiles, *layer.objects]:
        return all(element.outcome == ART for element in content)
    roles = [context.get_override_role(name) or get_default_role(name) for name in layer.names]
    return layer.is_parallax or ART in roles


def _collect_attributes(owner: Element, context: ImportContext) -> Iterator[Entry]:
    definition = owner.definition
    if definition.shape_count:
        entry = _make_entry(owner, "shape", definition.profile or "full", definition.shape_count)
        _inherit_outcome(entry, owner)
        yield entry
    for label in definition.labels:
        if label.source in ("class", "tag"):
            entry = _make_entry(owner, "tag", label.text)
            _resolve_labels(entry, [label], owner, context)
            yield entry
    for name, value in definition.properties.items():
        entry = _make_entry(owner, "property", name)
        _resolve_property(entry, value, owner, context)
        yield entry


def _make_entry(owner: Element, kind: str, name: str, count_per_owner: int = 1) -> Entry:
    count = max(owner.count, 1) * count_per_owner
    return Entry(
        kind=kind, name=name, count=count, map_name=owner.map_name, layer_name=owner.layer_name
    )


def _inherit_outcome(entry: Entry, owner: Element) -> None:
    entry.has_owner_outcome = True
    entry.set_outcome(owner.outcome, f"it belongs to {owner.name!r}")


def _is_significant(label: Label, context: ImportContext) -> bool:
    text = label.text
    return bool(is_neutral(text) or get_default_role(text) or context.get_override_role(text))


def _has_user_override(owner: Element) -> bool:
    return owner.is_overridden and owner.name not in owner.layer.names


def _get_label_warning(owner: Element) -> str:
    return "enemy" if owner.outcome == "enemy" else "tag"


def _resolve_labels(
    entry: Entry, labels: list[Label], owner: Element, context: ImportContext
) -> None:
    unknown = [label for label in labels if not _is_significant(label, context)]
    is_specific = owner.outcome not in ("solid", "enemy")
    # Editor tags only categorize a known class, and a flag such as `lethal` defines a class.
    is_explained = (owner.source, labels[0].source) == ("class", "tag") or (
        is_specific and (owner.source, labels[0].source) == ("property", "class")
    )
    is_overridden = _has_user_override(owner) if owner.outcome == "enemy" else owner.is_overridden
    if not unknown or is_explained or is_overridden or owner.outcome in (ART, UNKNOWN, TARGET):
        _inherit_outcome(entry, owner)
        return
    for label in unknown:
        entry.add_warning(_get_label_warning(owner), label.text)


def _warn_of_unknown_names(element: Element, context: ImportContext) -> None:
    """Warn if `element` has an unknown name that may refine its layer's role or `enemy`."""
    if element.outcome == "enemy" and not _has_user_override(element):
        sources = ["name", "template", "image"]
    elif element.source == "layer" and element.term in GENERIC_TERMS and element.outcome != ART:
        sources = ["name", "template"]
    else:
        return
    for label in element.definition.labels:
        if label.source in sources and not _is_significant(label, context):
            element.add_warning(_get_label_warning(element), label.text)


def _resolve_property(entry: Entry, value: Any, owner: Element, context: ImportContext) -> None:
    name, key = entry.name, normalize_key(entry.name)
    labels = [label for label in owner.definition.labels if label.key == name]
    if owner.outcome in (ART, UNKNOWN):
        _inherit_outcome(entry, owner)
    elif key in context.mapping.ignored_properties:
        entry.set_outcome(ART, "mapping: ignore_properties")
    elif any(map(context.get_override_role, get_property_selectors(name, value))):
        _inherit_outcome(entry, owner)
    elif key in owner.read_keys or get_denied_role(name, value):
        entry.set_outcome(SETTING, f"it configures {owner.name!r}")
    elif labels:
        _resolve_labels(entry, labels, owner, context)
    elif not is_set(value):
        entry.set_outcome(ART, "it is unset")
    elif _is_cosmetic(name, value):
        entry.set_outcome(ART, "it affects only appearance, sound or score")
    elif owner.kind == "cell" and owner.is_overridden:
        _inherit_outcome(entry, owner)


def _is_cosmetic(name: str, value: Any) -> bool:
    if isinstance(value, dict) and "tilesetUid" in value:  # an LDtk tile
        return True
    if normalize_key(name) in _SCORE_KEYS or _COLOR_VALUE.fullmatch(str(value)[:10]):
        return True
    affects_gameplay = get_default_role(name) not in (None, ART) or has_term([name], _LINK_TERMS)
    return has_term([name], COSMETIC_TERMS) and not affects_gameplay
