"""A conservative estimate of the cells that a `runner` can reach, which ignores enemies.

A column is one Python integer with a bit for each row, the top row lowest. A bitmask named `bodies`
holds player positions, so one operation moves them all and a large map needs no JIT compilation.
"""

import heapq

import numpy as np

from platformer_env.world.kinematics import compute_jump_arcs
from platformer_env.world.physics import PHYSICS_PROFILES
from platformer_env.world.room import Grid, Mask
from platformer_env.world.room_objects import Cell
from platformer_env.world.tiles import SOLID_FLAGS, TileFlag, compute_flag_mask

_ARCS = compute_jump_arcs(PHYSICS_PROFILES["runner"], max_fall_rows=7)
_TOP_PADDING = len(_ARCS)  # empty rows added above the map
_MAX_STEPS = 120_000  # columns crossed in all searches; beyond it, results are partial


def find_standing_cells(tiles: Grid) -> Mask:
    """Return the mask of non-solid, non-hazardous cells directly above a floor, slope or ladder."""
    standing = ~compute_flag_mask(tiles, SOLID_FLAGS | TileFlag.HAZARD)
    standing[:-1] &= compute_flag_mask(
        tiles[1:], TileFlag.FLOOR | TileFlag.SLOPE | TileFlag.CLIMBABLE
    )
    standing[-1] = False
    return standing


class ReachabilityEstimator:
    """A jump-arc search over `tiles`. All searches together are limited to `_MAX_STEPS`."""

    def __init__(self, tiles: Grid) -> None:
        self._shape = tiles.shape
        self.remaining_steps = _MAX_STEPS
        padded = np.pad(tiles, ((_TOP_PADDING, 0), (0, 0)))
        self._free = _pack_columns(~compute_flag_mask(padded, SOLID_FLAGS | TileFlag.HAZARD))
        self._standing = _pack_columns(find_standing_cells(padded))

    def find_reachable_mask(self, start: Cell) -> Mask:
        """Return the mask of the standing cells that a player at `start` can reach."""
        column, row = start
        visited = {column: self._drop_bodies(column, 1 << (row + _TOP_PADDING))}
        frontier = dict(visited)
        queue = [(0, column)]
        while queue and self.remaining_steps > 0:
            _, column = heapq.heappop(queue)
            for target, landed in self._find_landings(column, frontier.pop(column)):
                if unvisited := landed & ~visited.get(target, 0):
                    visited[target] = visited.get(target, 0) | unvisited
                    if target not in frontier:  # the farthest first, in case the budget runs out
                        heapq.heappush(queue, (-abs(target - start[0]), target))
                    frontier[target] = frontier.get(target, 0) | unvisited
        return self._unpack_columns(visited)

    def _find_landings(self, column: int, bodies: int) -> list[tuple[int, int]]:
        """Return (column, row bitmask) for each landing of a jump by `bodies` from `column`."""
        landings = []
        for arc in _ARCS:
            landings.append((column, self._drop_bodies(column, bodies)))
            landings += self._trace_arc(column, bodies, arc, -1) + self._trace_arc(
                column, bodies, arc, 1
            )
            bodies = (bodies >> 1) & self._free[column]
        self.remaining_steps -= len(landings)
        return landings

    def _trace_arc(
        self, column: int, bodies: int, arc: tuple[int, ...], step: int
    ) -> list[tuple[int, int]]:
        landings = []
        for drop in arc:
            for _ in range(drop):
                bodies = ((bodies & ~self._standing[column]) << 1) & self._free[column]
            column += step
            if not (0 <= column < len(self._free) and (bodies := bodies & self._free[column])):
                break
            landings.append((column, self._drop_bodies(column, bodies)))
        return landings

    def _drop_bodies(self, column: int, bodies: int) -> int:
        air = self._free[column] & ~self._standing[column]
        # Adding a bit to a run of `air` bits carries into the first cell below the run.
        return (bodies | ((bodies & air) + air)) & self._standing[column]

    def _unpack_columns(self, columns: dict[int, int]) -> Mask:
        height, width = self._shape
        mask = np.zeros((width, height), bool)
        for column, rows in columns.items():
            packed = np.frombuffer(
                (rows >> _TOP_PADDING).to_bytes(height // 8 + 1, "little"), np.uint8
            )
            mask[column] = np.unpackbits(packed, count=height, bitorder="little")
        return mask.T


def _pack_columns(mask: Mask) -> list[int]:
    packed = np.packbits(mask.T, axis=1, bitorder="little")
    return [int.from_bytes(column.tobytes(), "little") for column in packed]
