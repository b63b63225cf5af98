"""Assembly of linked room drafts into a `Level` with its import record."""

from collections.abc import Iterable
from typing import Any

from platformer_env.formats.ends.endpoints import add_exit, assign_endpoints
from platformer_env.formats.ends.selector import EndpointSelector
from platformer_env.formats.imported.art import build_artwork
from platformer_env.formats.imported.attributes import collect_entries
from platformer_env.formats.imported.context import ImportContext
from platformer_env.formats.imported.gravity import ground_enemies, warn_if_top_down
from platformer_env.formats.imported.linking import MapFinder, PassageFinder, RoomLinker
from platformer_env.formats.imported.report import build_report
from platformer_env.formats.imported.room_draft import RoomDraft
from platformer_env.formats.imported.source_map import SourceMap
from platformer_env.helpers.errors import LevelError
from platformer_env.world.level import Level
from platformer_env.world.room import Room
from platformer_env.world.room_objects import Cell, Link
from platformer_env.world.tiles import EXIT_FLAGS, FLAGS_BY_TILE


def assemble_level(
    first: RoomDraft,
    context: ImportContext,
    find_map: MapFinder = lambda *_: None,
    find_passages: PassageFinder = lambda _: (),
    expected_names: Iterable[str] = (),
    **level_fields: Any,
) -> Level:
    """Return the level that starts in `first`, with a warning for unlinked `expected_names`."""
    linker = RoomLinker(first, context)
    linker.discover_rooms(find_map, find_passages)
    source_maps = [draft.source_map for draft in linker.drafts]
    _match_user_names(source_maps, context)
    has_winner = linker.place_doors()
    rooms = [_build_room(draft, context) for draft in linker.drafts]
    warn_if_top_down(first, context)
    start = _assign_endpoints(rooms, linker, has_winner, context)
    linked_names = {draft.name for draft in linker.drafts}
    if names := [name for name in expected_names if name not in linked_names]:
        context.add_decision("levels", f"{len(names)} are not linked", "unreachable", *names)
    entries = [entry for item in source_maps for entry in collect_entries(item, context)]
    level_fields |= build_report(entries, context)
    return Level(_attach_links_and_art(rooms, linker), start, context.physics, **level_fields)


def _match_user_names(source_maps: list[SourceMap], context: ImportContext) -> None:
    """Check the options and the mapping against the names that the maps contain."""
    names: set[str] = set()
    property_keys: set[str] = set()
    for source_map in source_maps:
        names.update(name for layer in source_map.layers for name in layer.names)
        for element in (*source_map.elements, *source_map.containers):
            names.update(element.label_texts, element.definition.selectors)
            property_keys.update(element.properties)
    context.validate_option_names(names)
    context.match_mapping(names, property_keys, [source_map.name for source_map in source_maps])


def _build_room(draft: RoomDraft, context: ImportContext) -> Room:
    room = Room(draft.tiles, enemies=draft.enemies)
    if draft.tracks:
        owners = room.find_track_starts()
        tracks = {owners[cell]: track for cell, track in draft.tracks.items() if cell in owners}
        room = room.replace(tracks=list(tracks.values()))
    return ground_enemies(room, draft.start, context)


def _assign_endpoints(
    rooms: list[Room], linker: RoomLinker, has_winner: bool, context: ImportContext
) -> Cell:
    """Return the start cell, and add an exit to `rooms` if the level has no winning exit."""
    first = linker.drafts[0]
    is_isolated = len(rooms) == 1 and not linker.links[first]
    endpoints = assign_endpoints(rooms[0], first.start, needs_exit=is_isolated, **context.endpoints)
    rooms[0] = endpoints.room
    context.add_endpoint_decisions(endpoints.descriptions)
    if not (has_winner or is_isolated or "exit" in context.endpoints):
        last = linker.drafts[-1]
        destinations = (item for links in linker.links.values() for item in links.values())
        arrival = next((cell for target, cell in destinations if target is last), last.start)
        origin = endpoints.start if len(rooms) == 1 else arrival or (0, 0)
        if not (cell := EndpointSelector(rooms[-1], is_left_to_right=False).select_exit(origin)):
            raise LevelError(f"{last.name} has no free cell for an exit")
        rooms[-1] = add_exit(rooms[-1], cell)
        context.add_endpoint_decisions({"exit": f"{cell} in {last.name!r}"})
    return endpoints.start


def _attach_links_and_art(rooms: list[Room], linker: RoomLinker) -> tuple[Room, ...]:
    index_by_draft = {draft: index for index, draft in enumerate(linker.drafts)}
    finished = []
    for draft, room in zip(linker.drafts, rooms, strict=True):
        links = [
            Link(cell, index_by_draft[target], arrival)
            for cell, (target, arrival) in linker.links[draft].items()
            if FLAGS_BY_TILE[room[cell]] & EXIT_FLAGS.value
        ]
        if links or len(rooms) > 1:
            room = room.replace(links=links, name=draft.name)
        finished.append(room.with_art(build_artwork(draft.source_map, room.terrain)))
    return tuple(finished)
