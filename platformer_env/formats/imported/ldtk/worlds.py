"""Import of an LDtk project as one level, with rooms linked by adjacency and by teleporters."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from platformer_env.formats.imported.assembly import assemble_level
from platformer_env.formats.imported.context import ImportContext, format_names
from platformer_env.formats.imported.fields import (
    Node,
    get_field,
    get_nodes,
    get_number,
    parse_json,
)
from platformer_env.formats.imported.ldtk.levels import LevelReader
from platformer_env.formats.imported.linking import Passage
from platformer_env.formats.imported.rasterizer import rasterize_map
from platformer_env.formats.imported.room_draft import RoomDraft
from platformer_env.formats.imported.vocabulary import fold_name, match_name
from platformer_env.formats.source import Source, prefix_errors
from platformer_env.helpers.errors import LevelError
from platformer_env.world.level import Level
from platformer_env.world.tiles import SOLID_FLAGS, TileFlag, compute_flag_mask

# For each direction of a neighbor: whether the shared edge is horizontal, and the step across it.
_EDGES = {"w": (False, -1), "e": (False, 1), "n": (True, -1), "s": (True, 1)}
_BLOCKING_FLAGS = SOLID_FLAGS | TileFlag.HAZARD


def matches_format(source: Source) -> bool:
    is_json = source.path is not None and source.path.suffix.lower() == ".json"
    return not is_json or b'"layerInstances"' in source.data


def read_level(source: Source, level: str | int | None = None, **options: Any) -> Level:
    """Read the whole project or, with `level`, only the level of that name or index."""
    context = ImportContext(**options)
    world = _World(source, context)
    context.follows_links &= level is None
    index = world.find_first_level() if level is None else _find_level_index(world.names, level)
    name = world.names[index]
    context.set_first_map(name)
    if len(world.names) > 1:
        context.add_decision("level", f"{name!r} of {format_names(world.names)}")
    expected_names = world.names if context.follows_links else ()
    first = world.read_draft(index)
    return assemble_level(
        first, context, world.find_map, world.find_passages, expected_names, name=name
    )


class _World:
    def __init__(self, source: Source, context: ImportContext) -> None:
        self._source = source
        self._context = context
        project, self._levels, project_source = _read_project(source)
        self._reader = LevelReader(get_field(project, "defs", dict, {}), project_source)
        self.names = [get_field(level, "identifier", str, "") for level in self._levels]
        self._index_by_handle = {fold_name(name): index for index, name in enumerate(self.names)}
        for index, level in enumerate(self._levels):
            self._index_by_handle[fold_name(str(level.get("iid")))] = index
        self._level_by_draft: dict[RoomDraft, Node] = {}
        self._load_level = cache(self._read_level_node)
        self.read_draft = cache(self._read_draft)

    def find_first_level(self) -> int:
        """Return the index of the first level with a start entity, and warn if several have one."""
        indices = [index for index in range(len(self._levels)) if self._has_start_entity(index)]
        if len(indices) > 1:
            names = [self.names[index] for index in indices]
            self._context.add_decision("start", f"{len(names)} levels have one", "starts", *names)
        return indices[0] if indices else 0

    def _has_start_entity(self, index: int) -> bool:
        with suppress(LevelError):  # the error is raised later if the level is linked
            layers = get_nodes(self._load_level(index), "layerInstances")
            entities = [
                entity for layer in layers for entity in get_nodes(layer, "entityInstances")
            ]
            return any(
                map(self._is_start, {str(entity.get("__identifier")) for entity in entities})
            )
        return False

    def _is_start(self, name: str) -> bool:
        if role := self._context.get_override_role(name):
            return role == "start"
        match = match_name(name)
        return bool(match and match.role == "start" and match.is_certain)

    def _read_level_node(self, index: int) -> Node:
        level = self._levels[index]
        if level.get("layerInstances") is not None:
            return level
        reference = get_field(level, "externalRelPath", str)
        external = self._source.open_reference(reference)
        with prefix_errors(reference):
            return level | parse_json(external)

    def _read_draft(self, index: int) -> RoomDraft:
        with prefix_errors(f"level {self.names[index]!r}"):
            level = self._load_level(index)
            draft = rasterize_map(self._reader.read_map(level), self._context)
        self._level_by_draft[draft] = level
        return draft

    def find_map(self, origin: RoomDraft, handle: str) -> RoomDraft | None:
        """Return the draft of the level whose iid or name is `handle`, or None."""
        index = self._index_by_handle.get(fold_name(handle))
        return None if index is None else self.read_draft(index)

    def find_passages(self, draft: RoomDraft) -> Iterator[Passage]:
        for neighbor in get_nodes(self._level_by_draft[draft], "__neighbours"):
            edge = _EDGES.get(get_field(neighbor, "dir", str, ""))
            if edge and (target := self.find_map(draft, str(neighbor.get("levelIid")))):
                yield from self._find_edge_passages(draft, target, *edge)

    def _find_edge_passages(
        self, draft: RoomDraft, target: RoomDraft, is_horizontal: bool, step: int
    ) -> Iterator[Passage]:
        """Yield a passage from each open cell on the edge of `draft` that borders `target`.

        The arrival is one cell inside `target` if that cell is open, because the edge cell of
        `target` links back to `draft`.
        """
        key = "worldX" if is_horizontal else "worldY"
        origin, target_origin = (
            get_number(self._level_by_draft[item], key, 0) for item in (draft, target)
        )
        tiles, target_tiles = (
            item.tiles if is_horizontal else item.tiles.T for item in (draft, target)
        )
        edge, facing = (len(tiles) - 1, 0) if step > 0 else (0, len(target_tiles) - 1)
        behind = min(max(facing + step, 0), len(target_tiles) - 1)
        is_facing_open, is_behind_open = ~compute_flag_mask(
            target_tiles[[facing, behind]], _BLOCKING_FLAGS
        )
        for index in np.flatnonzero(~compute_flag_mask(tiles[edge], _BLOCKING_FLAGS)).tolist():
            pixel = origin + (index + 0.5) * draft.source_map.cell_pixels - target_origin
            target_index = int(pixel // target.source_map.cell_pixels)
            if 0 <= target_index < len(is_facing_open) and is_facing_open[target_index]:
                depth = behind if is_behind_open[target_index] else facing
                cell, arrival = (index, edge), (target_index, depth)
                yield (
                    (cell, target, arrival)
                    if is_horizontal
                    else (cell[::-1], target, arrival[::-1])
                )


def _read_project(source: Source) -> tuple[Node, list[Node], Source]:
    """Return the project's root node, its level nodes, and the source of the project file."""
    root = parse_json(source)
    if "layerInstances" in root:
        if source.path and (path := find_project_path(source.path)):
            with prefix_errors(path.name):
                project_source = source.file_loader.open(path)
                return parse_json(project_source), [root], project_source
        return {}, [root], source
    worlds = [root, *get_nodes(root, "worlds")]
    levels = [level for world in worlds for level in get_nodes(world, "levels")]
    if not levels:
        raise LevelError("this is not an LDtk project, or it has no levels")
    return root, levels, source


def find_project_path(level_path: Path) -> Path | None:
    """Return the project file of the external level file `level_path`, or None.

    LDtk names the directory of external level files after the project.
    """
    directory = level_path.parent
    paths = (directory.parent / f"{directory.name}{suffix}" for suffix in (".ldtk", ".json"))
    return next(filter(Path.is_file, paths), None)


def _find_level_index(names: list[str], level: object) -> int:
    for index, name in enumerate(names):
        if fold_name(str(level)) in (fold_name(name), str(index)):
            return index
    raise LevelError(
        f"the option level is {level!r}; give an index or one of {format_names(names)}"
    )
