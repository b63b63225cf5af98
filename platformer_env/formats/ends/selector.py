"""Selection of a start and an exit in a room that marks neither."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice

import numpy as np

from platformer_env.formats.ends.reachability import ReachabilityEstimator, find_standing_cells
from platformer_env.helpers.errors import LevelError
from platformer_env.world.room import Mask, Room
from platformer_env.world.room_objects import Cell
from platformer_env.world.tiles import EXIT_FLAGS, SOLID_FLAGS, Tile, TileFlag, compute_flag_mask

_ENEMY_MARGIN = 3  # columns between a chosen start and any enemy
_MAX_ATTEMPTS = 32
_MIN_REGION_SIZE = 16  # in standing cells; a smaller region is assumed to be isolated


class EndpointSelector:
    """A selector of the start and exit cells of one room.

    With `is_left_to_right`, the exit is right of the start even if it is estimated unreachable.
    """

    def __init__(self, room: Room, is_left_to_right: bool) -> None:
        self._room = room
        self._is_left_to_right = is_left_to_right
        self._reachable: dict[Cell, Mask] = {}

    def select_start(self) -> Cell:
        """Return the first candidate cell that reaches an exit, or else one with a large region.

        With `is_left_to_right`, reaching `_MIN_REGION_SIZE` standing cells is also sufficient.
        """
        goal = _dilate_mask(self.exits, columns=1, rows_below=4)
        sizes = {}
        for start in islice(
            self._iterate_distinct_cells(*self._get_start_candidates()), _MAX_ATTEMPTS
        ):
            sizes[start] = np.count_nonzero(self.get_reachable_mask(start))
            is_large_enough = self._is_left_to_right and sizes[start] >= _MIN_REGION_SIZE
            if is_large_enough or (self.get_reachable_mask(start) & goal).any():
                return start
        return next(start for start, size in sizes.items() if size >= max(sizes.values()) / 2)

    def select_exit(self, start: Cell) -> Cell | None:
        """Return the reachable standing cell farthest from `start`, the lowest one in a tie.

        Only unoccupied cells qualify. The fallbacks are any standing cell, any cell, then None.
        """
        unoccupied = self._unoccupied.copy()
        unoccupied[start[::-1]] = False
        reachable = (
            self._extend_across_gaps(start)
            if self._is_left_to_right
            else self.get_reachable_mask(start)
        )
        rows, columns = np.nonzero(
            _get_first_nonempty(unoccupied & reachable, unoccupied & self._standing, unoccupied)
        )
        if not len(rows):
            return None
        distances = np.maximum(abs(columns - start[0]), abs(rows - start[1]))
        best_index = np.flatnonzero(distances == distances.max())[-1]
        return int(columns[best_index]), int(rows[best_index])

    def get_reachable_mask(self, start: Cell) -> Mask:
        if start not in self._reachable:
            self._reachable[start] = self._estimator.find_reachable_mask(start)
        return self._reachable[start]

    def _get_start_candidates(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the columns and rows of the candidate start cells, in order of preference.

        Low cells far from the exit come first. Without an exit, or with `is_left_to_right`, the
        order is by distance from the bottom left.
        """
        tiles = self._room.terrain
        standing = self._standing & self._unoccupied
        danger = _dilate_mask(self._enemies, columns=_ENEMY_MARGIN, rows_above=1, rows_below=1)
        danger |= _dilate_mask(compute_flag_mask(tiles, TileFlag.HAZARD | EXIT_FLAGS), columns=1)
        leftmost = np.arange(tiles.shape[1]) <= tiles.shape[1] // (
            3 if self._is_left_to_right else 1
        )
        safe = standing & ~danger
        free = ~compute_flag_mask(tiles, SOLID_FLAGS)
        less_safe = standing & ~_dilate_mask(
            self._enemies, columns=_ENEMY_MARGIN - 1, rows_above=1, rows_below=1
        )
        masks = (
            safe & leftmost,
            less_safe & leftmost & self._is_left_to_right,
            safe,
            standing,
            self._unoccupied,
            free,
        )
        rows, columns = np.nonzero(_get_first_nonempty(*masks))
        if not len(rows):
            raise LevelError("every cell is solid, so there is nowhere to start")
        x_ranks = columns
        if self.exits.any() and not self._is_left_to_right:
            x_ranks = -abs(columns - self.exits.any(axis=0).argmax())
        order = np.argsort((x_ranks - rows).astype(np.int16), kind="stable")
        return columns[order], rows[order]

    def _extend_across_gaps(self, start: Cell) -> Mask:
        """Return the mask reachable from `start`, plus regions beyond gaps too wide to jump."""
        region = self.get_reachable_mask(start)
        columns, rows = np.nonzero(self._standing.T)
        is_past_region = columns > np.max(np.flatnonzero(region.any(axis=0)), initial=start[0])
        for cell in islice(
            self._iterate_distinct_cells(columns[is_past_region], rows[is_past_region]),
            _MAX_ATTEMPTS,
        ):
            is_open = not compute_flag_mask(
                self._room.terrain[: cell[1], cell[0]], SOLID_FLAGS
            ).any()
            reaches_end = is_open and self.get_reachable_mask(cell)[:, -1].any()
            if (
                reaches_end
                or np.count_nonzero(self.get_reachable_mask(cell) & ~region) >= _MIN_REGION_SIZE
            ):
                region = region | self.get_reachable_mask(cell)
        return region

    def _iterate_distinct_cells(self, columns: np.ndarray, rows: np.ndarray) -> Iterator[Cell]:
        """Yield each cell of `columns` and `rows` that is unreachable from the cells before it.

        A skipped cell's reachable region is a subset of an earlier cell's region.
        """
        while len(columns):
            cell = int(columns[0]), int(rows[0])
            yield cell
            if self._estimator.remaining_steps <= 0:
                return
            unreached = ~self.get_reachable_mask(cell)[rows, columns]
            unreached[0] = False
            columns, rows = columns[unreached], rows[unreached]

    @cached_property
    def exits(self) -> Mask:
        return compute_flag_mask(self._room.terrain, EXIT_FLAGS)

    @cached_property
    def _estimator(self) -> ReachabilityEstimator:
        return ReachabilityEstimator(self._room.terrain)

    @cached_property
    def _standing(self) -> Mask:
        return find_standing_cells(self._room.terrain)

    @cached_property
    def _enemies(self) -> Mask:
        mask = np.zeros(self._room.terrain.shape, bool)
        for enemy in self._room.enemies:
            mask[enemy.cell[::-1]] = True
        return mask

    @cached_property
    def _unoccupied(self) -> Mask:
        return (self._room.terrain == Tile.EMPTY.value) & ~self._enemies


def _get_first_nonempty(*masks: Mask) -> Mask:
    return next((mask for mask in masks if mask.any()), masks[-1])


def _dilate_mask(mask: Mask, columns: int, rows_above: int = 0, rows_below: int = 0) -> Mask:
    dilated = mask.copy()
    for _ in range(columns):
        dilated[:, 1:] |= dilated[:, :-1]
        dilated[:, :-1] |= dilated[:, 1:]
    for _ in range(rows_above):
        dilated[:-1] |= dilated[1:]
    for _ in range(rows_below):
        dilated[1:] |= dilated[:-1]
    return dilated
