"""Placement of enemies on floors, and detection of top-down maps."""

import numpy as np

from platformer_env.formats.imported.context import ImportContext
from platformer_env.formats.imported.room_draft import RoomDraft
from platformer_env.world.room import Mask, Room
from platformer_env.world.room_objects import Cell
from platformer_env.world.tiles import EXIT_FLAGS, KINDS, Tile, TileFlag, compute_flag_mask

_SUPPORT_FLAGS = TileFlag.FLOOR | TileFlag.SLOPE | TileFlag.CLIMBABLE
_MAX_HOVER_ROWS = 3  # the maximum distance from a supported object to the floor below it


def ground_enemies(room: Room, start: Cell | None, context: ImportContext) -> Room:
    """Return `room` with airborne walkers moved to the floor below, since they never fall."""
    if context.physics.top_down or not room.enemies:
        return room
    floors = compute_flag_mask(room.terrain, TileFlag.FLOOR | TileFlag.SLOPE)
    occupied = {enemy.cell for enemy in room.enemies}
    if start is not None:
        occupied |= {(start[0] + dx, start[1]) for dx in (-1, 0, 1)}
    enemies = list(room.enemies)
    moved_count = 0
    for index, enemy in enumerate(enemies):
        if KINDS[enemy.tile].flags & TileFlag.ON_TRACK:
            continue
        landing_cells = _find_landing_cells(room, floors, enemy.cell)
        if cell := next((cell for cell in landing_cells if cell not in occupied), None):
            occupied.add(cell)
            enemies[index] = enemy._replace(cell=cell)
            moved_count += 1
    if moved_count:
        context.add_decision("enemies", f"moved {moved_count} from the air to the floor below")
    return room.replace(enemies=enemies)


def warn_if_top_down(draft: RoomDraft, context: ImportContext) -> None:
    """Warn if under a third of the start, last exit and enemies of `draft` are on floors."""
    tiles = draft.tiles
    if (
        context.mapping.physics
        or draft.start is None
        or compute_flag_mask(tiles, TileFlag.LIFT).any()
    ):
        return
    supports = compute_flag_mask(tiles, _SUPPORT_FLAGS)
    last_exit = np.argwhere(compute_flag_mask(tiles, EXIT_FLAGS))[-1:, ::-1].tolist()
    cells = [draft.start, *last_exit, *(enemy.cell for enemy in draft.enemies)]
    supported = [(x, y) for x, y in cells if supports[y : y + _MAX_HOVER_ROWS + 1, x : x + 1].any()]
    if len(supported) < len(cells) / 3:
        context.add_decision("view", "from the side", "view", "what it marks is not on floors")


def _find_landing_cells(room: Room, floors: Mask, cell: Cell) -> list[Cell]:
    """Return the empty cells on the floor below an airborne `cell`, nearest first."""
    column, row = cell
    below = floors[row + 1 :, column]
    if not below.any() or below[0]:
        return []
    row += int(below.argmax())
    columns = [x for x in (column, column + 1, column - 1) if 0 <= x < room.width]
    return [(x, row) for x in columns if floors[row + 1, x] and room[x, row] == Tile.EMPTY]
