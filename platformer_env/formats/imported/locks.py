"""Assignment of colors to the keys and locks of all of a level's rooms."""

import numpy as np

from platformer_env.formats.imported.fields import is_false, is_true
from platformer_env.formats.imported.geometry import Cells, to_index
from platformer_env.formats.imported.labels import MAP_KEYS, Reference, is_set
from platformer_env.formats.imported.roles import DROPPED, TRIGGER
from platformer_env.formats.imported.room_draft import Marker, RoomDraft
from platformer_env.formats.imported.source_map import OPERATION_COST, Element
from platformer_env.formats.imported.vocabulary import (
    COLOR_TERMS,
    EXIT_TERMS,
    fold_name,
    get_default_role,
    has_term,
    split_terms,
)
from platformer_env.world.tiles import KEY_TILES, Tile

_NEIGHBOR_OFFSETS = np.indices((3, 3)).reshape(2, -1).T - 1
_REPLACEABLE_TILES = (Tile.EMPTY, Tile.ONE_WAY, Tile.COIN, Tile.LADDER)


def is_key_property(key: str) -> bool:
    return key.startswith("lock") or "unlock" in key or get_default_role(key) == "key"


def is_gate(element: Element) -> bool:
    """Return whether `element` blocks a passage, like a lockable door with no destination."""
    if element.outcome != "exit":
        return element.outcome == "lock"
    is_exit = element.is_overridden or has_term([*element.label_texts, element.name], EXIT_TERMS)
    has_destination = any(is_set(element.properties.get(key)) for key in MAP_KEYS)
    return "locked" in element.properties and not (is_exit or has_destination)


def place_keys_and_locks(drafts: list[RoomDraft]) -> None:
    markers = [(draft, marker) for draft in drafts for marker in draft.markers]
    index_by_identity: dict[str, int] = {}
    index_by_alias: dict[str, int] = {}
    for draft, marker in markers:
        if (key := marker.element).outcome == "key":
            index = index_by_identity.setdefault(_read_identity(key), len(index_by_identity))
            aliases = [*key.label_texts, *key.definition.selectors, *getattr(key, "handles", ())]
            index_by_alias |= dict.fromkeys(map(fold_name, aliases), index)
            if index >= len(KEY_TILES):
                key.add_warning("locks")
            draft.tiles[marker.base_cell[::-1]] = KEY_TILES[index % len(KEY_TILES)]
    index_by_name = index_by_alias | index_by_identity
    for draft, marker in markers:
        if _is_locked(marker.element):
            _place_lock(draft, marker, index_by_name, len(index_by_identity))
        elif is_gate(marker.element):
            marker.reassign(DROPPED, "as an unlocked gate")


def _read_key_names(element: Element) -> list[str]:
    values = [
        element.read_property(key)
        for key, value in element.properties.items()
        if is_key_property(key) or key in ("color", "colour")
        if isinstance(value, str | int | Reference)
    ]
    return [
        value.object_id if isinstance(value, Reference) else str(value)
        for value in values
        if is_set(value) and not is_true(value)
    ]


def _is_locked(element: Element) -> bool:
    if element.outcome not in ("lock", "exit", TRIGGER) or is_false(
        element.read_property("locked")
    ):
        return False
    has_key = any(
        is_key_property(key) and is_set(value) for key, value in element.properties.items()
    )
    return (
        element.outcome == "lock" or has_key or has_term(element.label_texts, frozenset({"locked"}))
    )


def _read_identity(element: Element) -> str:
    """Return the identifier that matches a key to its locks: a color, else a name, else ""."""
    names = _read_key_names(element)
    texts = [*names, *element.label_texts, element.name]
    colors = [term for text in texts for term in split_terms(text) if term in COLOR_TERMS]
    if element.outcome == "key":
        names += [text for text in element.label_texts if split_terms(text) != ("key",)]
    return fold_name(next(iter(colors + names), ""))


def _place_lock(
    draft: RoomDraft, marker: Marker, index_by_name: dict[str, int], key_count: int
) -> None:
    identity = _read_identity(marker.element)
    if identity not in index_by_name and (identity or key_count != 1):
        marker.element.add_warning("locks")
    if not key_count:
        if is_gate(marker.element):
            marker.reassign(DROPPED, "as a gate with no key")
        return
    cells = marker.cells if is_gate(marker.element) else _get_surrounding_cells(draft, marker.cells)
    occupied = [cell for cell in (draft.start, *(enemy.cell for enemy in draft.enemies)) if cell]
    draft.source_map.budget.consume(OPERATION_COST + len(occupied))
    cells = _subtract_cells(cells, np.array(occupied, int).reshape(-1, 2), draft)
    draft.tiles[to_index(cells)] = KEY_TILES[index_by_name.get(identity, 0) % len(KEY_TILES)] + 1


def _get_surrounding_cells(draft: RoomDraft, cells: Cells) -> Cells:
    draft.source_map.budget.consume(len(cells) * len(_NEIGHBOR_OFFSETS))
    neighbors = (cells[:, None] + _NEIGHBOR_OFFSETS).reshape(-1, 2)
    neighbors = neighbors[((neighbors >= 0) & (neighbors < draft.size)).all(axis=1)]
    neighbors = neighbors[np.isin(draft.tiles[to_index(neighbors)], _REPLACEABLE_TILES)]
    return _subtract_cells(neighbors, cells, draft)


def _subtract_cells(cells: Cells, excluded: Cells, draft: RoomDraft) -> Cells:
    strides = np.array([1, draft.size[0]])
    return cells[~np.isin(cells @ strides, excluded @ strides)]
