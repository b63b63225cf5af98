"""Parsing of the destination of an exit or a trigger from its names and properties."""

from dataclasses import dataclass

from platformer_env.formats.imported.labels import MAP_KEYS, Reference
from platformer_env.formats.imported.locks import is_gate, is_key_property
from platformer_env.formats.imported.roles import TRIGGER
from platformer_env.formats.imported.room_draft import Marker, RoomDraft
from platformer_env.formats.imported.source_map import Element
from platformer_env.formats.imported.vocabulary import (
    DOOR_TERMS,
    ENTRANCE_TERMS,
    EXIT_TERMS,
    has_term,
)


@dataclass(eq=False)
class Door:
    draft: RoomDraft
    marker: Marker
    map_name: str  # the name of the destination map; empty for the same map
    arrival_handle: str  # the name or id of the destination object
    target: RoomDraft | None = None  # the destination map; None until it is resolved

    @property
    def element(self) -> Element:
        return self.marker.element

    @property
    def name(self) -> str:
        names = (label.text for label in self.element.definition.labels if label.source == "name")
        return next(names, self.element.name)

    def has_term(self, terms: frozenset[str]) -> bool:
        return has_term([*self.element.label_texts, self.element.name], terms)

    @property
    def is_entrance(self) -> bool:
        # "main exit" and "exit spawn" are exits.
        is_named_exit = has_term([self.name], EXIT_TERMS)
        return (
            not self.element.is_overridden and self.has_term(ENTRANCE_TERMS) and not is_named_exit
        )

    @property
    def is_declared_exit(self) -> bool:
        is_named_exit = self.element.is_certain and self.has_term(EXIT_TERMS)
        return self.element.is_overridden or is_named_exit

    @property
    def is_likely_exit(self) -> bool:
        is_flag = self.element.outcome == "exit" and not self.has_term(DOOR_TERMS)
        return self.is_declared_exit or (is_flag and self.element.is_certain)


def find_doors(draft: RoomDraft) -> list[Door]:
    return [
        Door(draft, marker, *_read_destination(marker.element, draft))
        for marker in draft.markers
        if marker.element.outcome in ("exit", TRIGGER) and not is_gate(marker.element)
    ]


def _read_destination(element: Element, draft: RoomDraft) -> tuple[str, str]:
    """Return the destination map name and object handle of `element`, each "" if absent."""
    for key, value in element.properties.items():
        if isinstance(value, Reference) and not is_key_property(key):
            element.read_property(key)
            return value.map_id, value.object_id
    names = {
        key: str(value)
        for key in MAP_KEYS
        if (value := element.properties.get(key)) and type(value) in (str, int)
    }
    if not names:
        return "", ""
    map_key = next(iter(names))
    arrival_key = next(
        (key for key in ("to", "destination") if key in names and key != map_key), ""
    )
    element.read_keys |= {map_key, arrival_key}
    if map_key in ("to", "destination") and not arrival_key and draft.find_object(names[map_key]):
        return "", names[map_key]
    return names[map_key], names.get(arrival_key, "")
