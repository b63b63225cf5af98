"""Writer of self-contained `.toml` levels, formatted for manual editing."""

from dataclasses import asdict
from typing import Any

import tomli_w

from platformer_env.formats.glyphs import format_grid
from platformer_env.formats.native.toml_reader import VERSION
from platformer_env.formats.native.toml_room import DECOR_GLYPHS
from platformer_env.world.level import Level
from platformer_env.world.physics import PHYSICS_PROFILES, Physics
from platformer_env.world.room import Room
from platformer_env.world.room_objects import Cell, Enemy, Link
from platformer_env.world.tiles import KINDS, Tile


def level_to_toml(level: Level) -> str:
    """Serialize `level` as TOML, without its notes and solution, which edits would invalidate."""
    header = _format_table(
        version=VERSION,
        name=level.name or None,
        credit=level.credit or None,
        number=None if level.number == -1 else int(level.number),
        physics=level.physics and _serialize_physics(level.physics),
        camera=level.camera,
        visual_seed=level.visual_seed,
    )
    first_room, *other_rooms = level.rooms
    rooms = [
        _format_room(first_room, level, level.start),
        *(_format_room(room, level, None) for room in other_rooms),
    ]
    table_header = "[[rooms]]\n" if other_rooms or first_room.name else ""
    return header + "".join(f"\n{table_header}{room}" for room in rooms)


def level_to_dict(level: Level) -> dict[str, Any]:
    """Serialize `level` and its solution as a JSON-compatible dict, for replays and snapshots."""
    serialized: dict[str, Any] = {"level": level_to_toml(level), "solution": level.solution.hex()}
    if level.has_generated_ancestor:
        serialized["generated_ancestor"] = True
    return serialized


def encode_level(level: Level) -> bytes:
    return level_to_toml(level).encode()


def _serialize_physics(physics: Physics) -> str | dict[str, Any]:
    """Return the name of the closest profile, or a table of that name and the differing fields."""
    values = asdict(physics)
    differences = {
        name: {key: value for key, value in values.items() if value != getattr(profile, key)}
        for name, profile in PHYSICS_PROFILES.items()
    }
    name = min(differences, key=lambda name: len(differences[name]))
    return {"profile": name, **differences[name]} if differences[name] else name


def _format_room(room: Room, level: Level, start: Cell | None) -> str:
    """Return `room` as TOML, with `start` and the enemies in the grid if their cells are empty."""
    grid_start = start if start is not None and room[start] == Tile.EMPTY else None
    grid_enemies, enemy_tables = _partition_enemies(room, start)
    grids = {"tiles": Room(room.terrain, enemies=grid_enemies).to_text(grid_start)}
    for key, decor in (("scenery", room.scenery), ("skins", room.skins)):
        if decor.any():
            grids[key] = format_grid(decor, DECOR_GLYPHS)
    return _format_table(
        name=room.name or None,
        theme=room.theme,
        start=None if grid_start else start,
        links=[_serialize_link(link, level) for link in room.links] or None,
        enemies=enemy_tables or None,
        tracks=[track._asdict() for track in room.tracks] or None,
    ) + "".join(f"{key} = '''\n{grid}'''\n" for key, grid in grids.items())


def _partition_enemies(room: Room, start: Cell | None) -> tuple[list[Enemy], list[dict[str, Any]]]:
    """Return the enemies to write in the grid, and the tables of the key `enemies`."""
    enemy_by_cell: dict[Cell, Enemy] = {}
    tables = []
    for enemy in room.enemies:
        cell = enemy.cell
        is_in_grid = room[cell] == Tile.EMPTY and cell != start and cell not in enemy_by_cell
        if is_in_grid:
            enemy_by_cell[cell] = enemy
        if not is_in_grid or enemy.speed is not None:
            glyph = None if is_in_grid else KINDS[enemy.tile].glyph
            speed = None if enemy.speed is None else float(enemy.speed)
            tables.append({"cell": cell, "tile": glyph, "speed": speed})
    return list(enemy_by_cell.values()), tables


def _serialize_link(link: Link, level: Level) -> dict[str, Any]:
    name = level.rooms[link.room].name
    is_unique = sum(room.name.casefold() == name.casefold() for room in level.rooms) == 1
    room = name if name and is_unique else int(link.room)
    return {"cell": link.cell, "room": room, "arrival": link.arrival}


def _format_table(**values: Any) -> str:
    return "".join(f"{assignment}\n" for assignment in _format_assignments(values))


def _format_assignments(values: dict[str, Any]) -> list[str]:
    return [f"{key} = {_format_value(value)}" for key, value in values.items() if value is not None]


def _format_value(value: Any) -> str:
    """Format `value` as TOML. tomli-w writes a cell on 4 lines, so it is used only for scalars."""
    if isinstance(value, tuple):
        return f"[{', '.join(map(_format_value, value))}]"
    if isinstance(value, dict):
        return f"{{ {', '.join(_format_assignments(value))} }}"
    if isinstance(value, list):
        return "[\n" + "".join(f"    {_format_value(item)},\n" for item in value) + "]"
    # Re-encoding replaces lone surrogates.
    line = tomli_w.dumps({"key": value}).encode(errors="replace").decode()
    return line.removeprefix("key = ").removesuffix("\n")
