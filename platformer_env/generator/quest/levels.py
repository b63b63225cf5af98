"""The deterministic sequence of unverified quests for a level number, with their routes."""

import itertools
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from platformer_env.generator import splits
from platformer_env.generator.candidates import Candidate
from platformer_env.generator.constraints import MECHANICS
from platformer_env.generator.difficulty import Difficulty
from platformer_env.generator.quest.room_graph import RoomGraph, RoomNode, generate_room_graph
from platformer_env.generator.quest.room_layout import (
    FLOOR_ROW,
    OBSTACLES,
    SUBGOAL,
    RoomLayout,
    RoomTarget,
    get_column,
)
from platformer_env.generator.quest.verifier import RouteSegment
from platformer_env.generator.rng import PythonRng
from platformer_env.world.decor import THEMES
from platformer_env.world.level import SOLUTION_PHYSICS, Level
from platformer_env.world.room import Room
from platformer_env.world.room_objects import Link
from platformer_env.world.tiles import Tile

LayoutsByNode = dict[RoomNode, RoomLayout]


def generate_quest_candidates(level_number: int, difficulty: Difficulty) -> Iterator[Candidate]:
    """Yield an unbounded sequence of quests that contain `difficulty.featured`, if it is set."""
    rng = PythonRng(level_number)
    while True:
        if not (graph := generate_room_graph(difficulty, rng)):
            continue
        layouts = _generate_layouts(graph, difficulty, rng)
        used_mechanics = set().union(*(layout.used_mechanics for layout in layouts.values()))
        if difficulty.featured not in (None, *used_mechanics):
            continue
        _add_checksum_blocks(list(layouts.values()), level_number)
        start_side = rng.choice((-1, 1))
        level = Level.create_unchecked(
            rooms=_make_rooms(layouts, rng.choice(THEMES)),
            start=(get_column(start_side, 4), FLOOR_ROW - 1),
            physics=SOLUTION_PHYSICS,
            name=f"{difficulty.name}-{level_number}",
            number=level_number,
        )
        mechanics = tuple(name for name in MECHANICS if name in used_mechanics)
        yield Candidate(level, _build_route(graph, layouts, start_side), mechanics)


def compute_quest_checksum(terrains: list[NDArray[np.uint8]]) -> int:
    """Return the checksum of `terrains`. For a generated quest, it equals the split index."""
    first_terrain, *other_terrains = terrains
    hashed_tiles = b"".join(terrain.tobytes() for terrain in (first_terrain[2:], *other_terrains))
    return splits.compute_checksum(hashed_tiles, first_terrain[:2].tobytes())


def _generate_layouts(graph: RoomGraph, difficulty: Difficulty, rng: PythonRng) -> LayoutsByNode:
    mechanics = list(difficulty.buildable_structures)
    obstacle_options = [*(name for name in mechanics if name in OBSTACLES), None]
    obstacles_by_node = {node: rng.choice(obstacle_options) for node in graph.nodes}
    if difficulty.featured in OBSTACLES:  # every solution visits the exit room's parent
        obstacles_by_node[graph.subgoals[-1].get_path_from_root()[-2]] = difficulty.featured
    return {
        node: RoomLayout(node, mechanics, obstacle, rng)
        for node, obstacle in obstacles_by_node.items()
    }


def _add_checksum_blocks(layouts: list[RoomLayout], level_number: int) -> None:
    """Add up to two blocks below the first room's ceiling, so the checksum is the split index."""
    checksum = compute_quest_checksum([layout.tiles for layout in layouts])
    layouts[0].tiles[1, 8 : 8 + splits.count_checksum_blocks(checksum, level_number)] = Tile.SOLID


def _make_rooms(layouts: LayoutsByNode, theme: str) -> tuple[Room, ...]:
    room_indices = {node: index for index, node in enumerate(layouts)}
    rooms = []
    for node, layout in layouts.items():
        links = sorted(
            Link(cell, room_indices[neighbor], layouts[neighbor].targets[-dx, -dy].arrival_cell)
            for (dx, dy), neighbor in node.neighbors.items()
            for cell in layout.targets[dx, dy].link_cells
        )
        grids = layout.tiles, layout.scenery, layout.skins
        name = "{}, {}".format(*node.position)
        tracks = tuple(sorted(layout.tracks))
        rooms.append(
            Room.create_unchecked(
                *grids, tuple(layout.enemies), tuple(links), theme, name, tracks, None
            )
        )
    return tuple(rooms)


def _build_route(graph: RoomGraph, layouts: LayoutsByNode, side: int) -> NDArray[np.int64]:
    """Return the segments that visit all subgoals in order, starting on `side` of the root room."""
    segments: list[RouteSegment] = []
    for start_node, subgoal_node in itertools.pairwise([graph.nodes[0], *graph.subgoals]):
        for node, next_node in itertools.pairwise(_find_tree_path(start_node, subgoal_node)):
            departure = layouts[node].targets[node.get_direction_to(next_node)]
            arrival = layouts[next_node].targets[next_node.get_direction_to(node)]
            segments += _get_segments_to(departure, layouts[node], side) + arrival.return_segments
            side = arrival.side
        subgoal = layouts[subgoal_node].targets[SUBGOAL]
        segments += _get_segments_to(subgoal, layouts[subgoal_node], side) + subgoal.return_segments
        side = subgoal.side
    return np.array(segments, np.int64)


def _get_segments_to(target: RoomTarget, layout: RoomLayout, start_side: int) -> list[RouteSegment]:
    if target.side == start_side:
        return target.approach_segments
    return layout.get_crossing_segments(target.side) + target.approach_segments


def _find_tree_path(start: RoomNode, end: RoomNode) -> list[RoomNode]:
    start_path, end_path = start.get_path_from_root(), end.get_path_from_root()
    prefix_length = sum(left is right for left, right in zip(start_path, end_path, strict=False))
    return start_path[prefix_length:][::-1] + end_path[prefix_length - 1 :]
