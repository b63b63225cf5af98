"""Classification of one tile or object by its own names and those of its layer."""

from typing import NamedTuple

from platformer_env.formats.imported.context import ImportContext
from platformer_env.formats.imported.labels import MAP_KEYS, Reference, get_denied_role, is_set
from platformer_env.formats.imported.roles import (
    AREA_ROLES,
    ART,
    TRIGGER,
    UNKNOWN,
    is_specialization,
)
from platformer_env.formats.imported.source_map import Element, Layer
from platformer_env.formats.imported.vocabulary import (
    COLLISION_TERMS,
    GENERIC_TERMS,
    get_default_role,
    has_term,
    is_neutral,
    match_name,
)

_SURFACE_ROLES = AREA_ROLES - {"solid"} | {"lift"}  # layer roles that override "solid"


class Candidate(NamedTuple):
    """A possible role of an element, with the name that it is derived from."""

    role: str
    name: str
    source: str
    term: str = ""
    is_certain: bool = True
    is_inherited: bool = False


def classify_element(element: Element, context: ImportContext, is_only_layer: bool) -> None:
    """Set the outcome of `element`, or leave it UNKNOWN.

    With `is_only_layer`, its layer is the map's only tile layer, so it is not assumed to be art.
    """
    layer, overruled_art = _match_layer(element.layer, context, is_only_layer)
    if override := _find_override(element, context, layer):
        _apply_candidate(element, override)
        return
    denied_roles = {get_denied_role(*item) for item in element.definition.properties.items()}
    label_candidates = [
        candidate for candidate in _match_labels(element) if candidate.role not in denied_roles
    ]
    if layer and layer.role == ART:
        _classify_in_art_layer(element, label_candidates, layer)
    elif layer and layer.role in denied_roles and not label_candidates:
        _classify_denied(element, layer)
    elif label_candidates or _does_layer_apply(layer, element):
        _classify_by_names(element, label_candidates, layer)
    elif "solid" in denied_roles and all(map(_is_solid_or_neutral, element.label_texts)):
        element.set_outcome(ART, "a property disables its collision")
    if overruled_art:
        element.add_warning("conflict", f"{element.name} or {overruled_art.name}")
    if element.kind == "object" and not element.is_overridden:
        _classify_by_behavior(element)
    if element.outcome in context.replaced_roles and not element.is_overridden:
        element.set_outcome(ART, f"the option {element.outcome} replaces the default terms")


def _is_solid_or_neutral(name: str) -> bool:
    return is_neutral(name) or get_default_role(name) == "solid"


def _apply_candidate(element: Element, candidate: Candidate) -> None:
    element.name = candidate.name
    element.source = candidate.source
    element.term = candidate.term
    element.is_certain = candidate.is_certain
    term = f", by the term {candidate.term!r}" if candidate.term else ""
    element.set_outcome(candidate.role, f"{candidate.source} {candidate.name!r}{term}")
    if not candidate.is_certain and candidate.role != UNKNOWN:
        element.add_warning("partial name")


def _find_override(
    element: Element, context: ImportContext, layer: Candidate | None
) -> Candidate | None:
    selectors = element.definition.selectors
    for name in (*element.label_texts, *selectors, *element.layer.names):
        if role := context.get_option_role(name):
            return Candidate(role, name, "option")
    if layer and (layer.role, layer.source) == (ART, "mapping"):
        return layer
    for name in (*selectors, *element.label_texts):
        if role := context.mapping.get_role(name):
            return Candidate(role, name, "mapping")
    return None


def _match_layer(
    layer: Layer, context: ImportContext, is_only_layer: bool
) -> tuple[Candidate | None, Candidate | None]:
    """Return the candidate of `layer`, and any ART candidate that a collision term overrides."""
    for name in layer.names:
        if role := context.mapping.get_role(name):
            return Candidate(role, name, "mapping"), None
    matches = [(name, match) for name in layer.names if (match := match_name(name))]
    candidates = [Candidate(match.role, name, "layer", *match[1:]) for name, match in matches]
    if layer.is_parallax:
        candidates.insert(0, Candidate(ART, next(iter(layer.names), ""), "parallax layer"))
    art = next((candidate for candidate in candidates if candidate.role == ART), None)
    # A name such as "Above Player" gives only a drawing order.
    others = [
        item
        for item in candidates
        if item.role != ART and (item.is_certain or item.role != "start")
    ]
    if layer.is_generated:  # its name describes the layer that it is generated from
        return art, None
    best = others[0] if others else None
    for other in others:
        refines = best and other.role in _SURFACE_ROLES and is_specialization(other.role, best.role)
        if refines or (best and best.role == "solid" and other.term in COLLISION_TERMS):
            best = other
    if any(other.term in COLLISION_TERMS for other in others):
        return best, art
    return (best if is_only_layer else art or best), None


def _match_labels(element: Element) -> list[Candidate]:
    candidates = [
        Candidate(match.role, label.text, label.source, *match[1:], label.is_inherited)
        for label in element.definition.labels
        if (match := match_name(label.text))
    ]
    # If the element has a class, a name such as "stone" only identifies the instance.
    if any(
        label.source == "class" and not is_neutral(label.text)
        for label in element.definition.labels
    ):
        candidates = [item for item in candidates if (item.source, item.role) != ("name", "solid")]
    if candidates and all(candidate.term == "spawn" for candidate in candidates):
        return [_qualify_spawn(element, candidates[0])]
    return [candidate for candidate in candidates if candidate.term != "spawn"]


def _qualify_spawn(element: Element, spawn: Candidate) -> Candidate:
    """Return `spawn`, made uncertain or UNKNOWN if `element` has another non-neutral label.

    Such a label may name a non-player entity.
    """
    labels = element.definition.labels
    sources = {
        label.source for label in labels if label.text != spawn.name and not is_neutral(label.text)
    }
    if "property" in sources:
        return spawn._replace(role=UNKNOWN)
    return spawn._replace(is_certain=spawn.is_certain and not sources)


def _does_layer_apply(layer: Candidate | None, element: Element) -> bool:
    """Return whether `layer` classifies `element`. Start and exit layers require neutral labels."""
    if layer is None:
        return False
    return layer.role not in ("start", "exit") or all(map(is_neutral, element.label_texts))


def _classify_in_art_layer(
    element: Element, label_candidates: list[Candidate], layer: Candidate
) -> None:
    gameplay = [candidate for candidate in label_candidates if candidate.role not in (ART, UNKNOWN)]
    if element.layer.is_parallax:
        gameplay = []
    declared = [
        candidate
        for candidate in gameplay
        if candidate.source in ("class", "property") and not candidate.is_inherited
    ]
    if declared and element.kind == "object":
        _classify_by_names(element, declared, None)
        element.add_warning("conflict", f"{element.name} or {layer.name}")
        return
    _apply_candidate(element, layer)
    # Reusing solid tiles in a background is conventional.
    for candidate in gameplay:
        if candidate.role != "solid" and candidate.source != "image":
            element.add_warning("conflict", f"{layer.name} or {candidate.name}")


def _classify_denied(element: Element, layer: Candidate) -> None:
    if layer.role == "solid" and layer.term not in COLLISION_TERMS:
        element.set_outcome(ART, "a property disables its collision")
    else:
        element.source = "property"
        element.set_outcome(UNKNOWN, f"a property contradicts the layer {layer.name!r}")


def _classify_by_names(
    element: Element, label_candidates: list[Candidate], layer: Candidate | None
) -> None:
    roles = {candidate.role for candidate in label_candidates}
    candidates = [
        candidate
        for candidate in label_candidates
        if not any(is_specialization(role, candidate.role) for role in roles)
    ]
    if layer:
        candidates = _merge_layer(candidates, layer, element)
    best = candidates[0]
    agreeing = [candidate for candidate in candidates if candidate.role == best.role]
    best = next((other for other in agreeing if other.term in COLLISION_TERMS), best)
    _apply_candidate(element, best)
    for other in candidates:
        # A door that is named "start" is an entrance.
        if other.role != best.role and (best.role, other.role) != ("exit", "start"):
            element.add_warning("conflict", f"{best.name} or {other.name}")


def _merge_layer(
    label_candidates: list[Candidate], layer: Candidate, element: Element
) -> list[Candidate]:
    """Return the candidates by precedence, including `layer` if it sets the role or conflicts."""
    if not label_candidates or (
        label_candidates[0].term == "spawn" and layer.role not in ("start", "solid")
    ):
        return [layer]
    role, is_mapped = label_candidates[0].role, layer.source == "mapping"
    if role == ART and has_term(element.layer.names, COLLISION_TERMS):
        return (
            [layer, *label_candidates]
            if element.kind == "cell"
            else [label_candidates[0]._replace(role=UNKNOWN)]
        )
    if role == layer.role:
        return [layer] if is_mapped else label_candidates
    refines = is_specialization(layer.role, role)
    if refines and role in ("solid", UNKNOWN) and (is_mapped or layer.role in _SURFACE_ROLES):
        return [layer]
    is_category = is_mapped or layer.term in GENERIC_TERMS
    is_compatible = is_specialization(role, layer.role) or (refines and role != "solid")
    return (
        label_candidates
        if is_category or is_compatible or role == ART
        else [*label_candidates, layer]
    )


def _classify_by_behavior(element: Element) -> None:
    """Classify `element` as a lift if it is a platform with a speed, or else as a trigger.

    Only an unclassified element with a destination property becomes a trigger.
    """
    properties = element.properties
    if element.term == "platform" and element.source != "layer" and is_set(properties.get("speed")):
        names = (text for text in element.label_texts if text.lower() != "platform")
        element.name = next(names, element.name)
        element.set_outcome("lift", "a platform with a speed")
    elif element.outcome == UNKNOWN and not element.source:
        values = [properties.get(key) for key in MAP_KEYS]
        if any(value and isinstance(value, str | Reference) for value in values):
            element.set_outcome(TRIGGER, "it has a destination")
