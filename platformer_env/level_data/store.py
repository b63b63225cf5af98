"""The packed levels that a batch's envs share, and the scenario table that refers to them."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from platformer_env.helpers.errors import LevelError
from platformer_env.helpers.interrupts import defer_interrupts
from platformer_env.helpers.validation import validate_int
from platformer_env.level_data import distance_field, layout
from platformer_env.level_data.packer import LevelSummary, PackedLevel, TileEncoding, pack_level
from platformer_env.world.kinematics import estimate_route_ticks
from platformer_env.world.level import SOLUTION_FRAMESKIP, SOLUTION_PHYSICS, Level
from platformer_env.world.physics import DYNAMIC_PARAMETERS, Physics, PhysicsRange
from platformer_env.world.tiles import NO_FLAGS

MIN_TIME_LIMIT, MAX_TIME_LIMIT = 1800, 2**30  # in ticks
_TIME_LIMIT_FACTOR = 6  # multiplies the estimated duration of the route
_PADDING_BYTES = 1024  # after the last level, because vector loads may read past its end
_MAX_DATA_BYTES = 2**31 - 1
_SCENARIO_OVERHEAD_BYTES = 3000  # for the table row and the Python objects
_RECORD_WORD_COUNT = len(layout.ScenarioRecord._fields)


class Scenario(NamedTuple):
    """The level and physics of an episode."""

    level: Level
    physics: Physics | PhysicsRange


class EpisodeLimits(NamedTuple):
    """The options that determine a scenario's time limit and whether its solution applies."""

    time_limit: int | None = None
    max_ticks: int = MAX_TIME_LIMIT
    # SOLUTION_FRAMESKIP ticks per step, no sticky actions, and no terms that affect the dynamics.
    has_default_stepping: bool = False


DEFAULT_LIMITS = EpisodeLimits()
PathFinder = Callable[[Level, Physics], NDArray[np.void] | None]


@dataclass
class _StoredLevel:
    summary: LevelSummary
    offset: int
    size: int


def _estimate_scenario_bytes(scenario: Scenario) -> int:
    cell_count = sum(room.width * room.height for room in scenario.level.rooms)
    return _SCENARIO_OVERHEAD_BYTES + 3 * cell_count


def compute_time_limit(level: Level, physics: Physics, summary: LevelSummary) -> int:
    """Return the default time limit in ticks, from the route length or, if none, the level size."""
    row_count = sum(room.height for room in level.rooms)
    route_length = summary.route_length
    if route_length < 0:
        route_length = row_count + sum(room.width for room in level.rooms)
    tick_count = _TIME_LIMIT_FACTOR * estimate_route_ticks(physics, route_length, row_count)
    tick_count += 2 * summary.lift_wait_ticks
    solution_ticks = SOLUTION_FRAMESKIP * len(level.solution)
    return int(min(max(tick_count, MIN_TIME_LIMIT, 2 * solution_ticks), MAX_TIME_LIMIT))


def pack_scenario(
    scenario: Scenario,
    tile_encoding: TileEncoding,
    ignore_gravity: bool = False,
    solution_path: NDArray[np.void] | None = None,
) -> PackedLevel:
    """Pack `scenario` for its worst-case physics, adding the level name to any `LevelError`."""
    level, physics = scenario
    try:
        return pack_level(level, physics.bounds[2], tile_encoding, ignore_gravity, solution_path)
    except LevelError as error:
        raise LevelError(f"{level.name or 'level'}: {error}") from None


@functools.lru_cache(256)
def _build_parameter_row(physics: Physics | PhysicsRange) -> NDArray[np.int32]:
    """Return a scenario row that contains only the dynamic parameters' minima and range sizes."""
    low, high, _ = physics.bounds
    range_sizes = np.subtract(high.dynamic_parameters, low.dynamic_parameters) + 1
    row = np.zeros(layout.SCENARIO_WORD_COUNT, np.int32)
    row[layout.PARAMETER_MINIMA_OFFSET :][: len(DYNAMIC_PARAMETERS)] = low.dynamic_parameters
    row[layout.PARAMETER_RANGES_OFFSET :][: len(DYNAMIC_PARAMETERS)] = range_sizes
    return row


class LevelStore:
    """A growable buffer of packed levels (`data`) and a table of scenarios (`records`).

    `layout_version` is incremented when either array is reallocated, or when a scenario needs a
    flag or capacity that no earlier one did. `content_version` is incremented on every write.
    """

    def __init__(
        self,
        tile_encoding: TileEncoding,
        episode_limits: EpisodeLimits = DEFAULT_LIMITS,
        ignore_gravity: bool = False,
        find_path: PathFinder | None = None,
    ) -> None:
        """Create an empty store.

        `find_path` supplies a solution for a level whose distance field does not reach the start.
        """
        self.tile_encoding = tile_encoding
        self.episode_limits = episode_limits
        self.ignore_gravity = ignore_gravity
        self.find_path = find_path
        self.data = np.zeros(_PADDING_BYTES, np.uint8)
        self.records = np.zeros((1, layout.SCENARIO_WORD_COUNT), np.int32)
        self.pool = np.zeros((1, len(layout.PoolEntry._fields)), np.int32)
        self.scenarios: dict[int, Scenario] = {}
        self.flags = NO_FLAGS
        self.entity_word_count = 0
        self.max_visible_count = 0
        self.has_randomized_physics = False
        self.used_bytes = 0
        self.layout_version = 0
        self.content_version = 0
        self._scenario_bytes = 0
        self._levels_by_key: dict[object, _StoredLevel] = {}
        self._levels_by_scenario: dict[int, _StoredLevel] = {}
        self._free_indices = [0]

    def add_scenario(self, scenario: Scenario, packed_level: PackedLevel | None = None) -> int:
        """Add `scenario` and return its index. A new store assigns consecutive indices from 0.

        `packed_level` is the result of `pack_scenario`, if the caller has already computed it.
        """
        level, physics = scenario
        low, high, worst_case = physics.bounds
        validate_int("a level's number", level.number, -(2**31), 2**31 - 1)
        # Physics that produce the same distance field share one packed level.
        key = (
            level.digest,
            worst_case.static_physics,
            worst_case.enemy_speed,
            distance_field.compute_physics_signature(worst_case),
        )
        stored_level = self._levels_by_key.get(key) or self._append_level(
            key, packed_level or pack_scenario(scenario, self.tile_encoding, self.ignore_gravity)
        )
        if stored_level.summary.route_length < 0 and not level.solution:
            stored_level = self._repack_with_solution(scenario, stored_level)
        with defer_interrupts():
            index = self._allocate_scenario_index()
            self.scenarios[index] = scenario
            self.records[index] = _build_parameter_row(physics)
            self.records[index, :_RECORD_WORD_COUNT] = self._build_record(scenario, stored_level)
            if copy_offsets := stored_level.summary.copy_offsets:
                self.records[index, layout.COPY_OFFSETS_OFFSET :][: len(copy_offsets)] = (
                    copy_offsets
                )
            self._levels_by_scenario[index] = stored_level
            self._scenario_bytes += _estimate_scenario_bytes(scenario)
            self._update_requirements(stored_level.summary, is_randomized=low is not high)
            self.content_version += 1
        return index

    def _repack_with_solution(self, scenario: Scenario, fallback: _StoredLevel) -> _StoredLevel:
        """Return the level repacked with a solution's edges, or `fallback` if none is found."""
        worst_case = scenario.physics.bounds[2]
        key = scenario.level.digest, worst_case
        if key in self._levels_by_key:
            return self._levels_by_key[key]
        path = self.find_path(scenario.level, worst_case) if self.find_path else None
        if path is None:
            return fallback
        data, summary = pack_scenario(scenario, self.tile_encoding, self.ignore_gravity, path)
        # The time limit is derived from `route_length`, and must not depend on the planner.
        return self._append_level(key, PackedLevel(data, summary._replace(route_length=-1)))

    def _build_record(
        self, scenario: Scenario, stored_level: _StoredLevel
    ) -> layout.ScenarioRecord[int]:
        level, physics = scenario
        summary = stored_level.summary
        limits = self.episode_limits
        time_limit = limits.time_limit or compute_time_limit(level, physics.bounds[2], summary)
        time_limit = min(time_limit, limits.max_ticks)
        is_solution_valid = (
            0 < len(level.solution) * SOLUTION_FRAMESKIP <= time_limit
            and limits.has_default_stepping
            and physics == SOLUTION_PHYSICS
        )
        start_x, start_y = summary.start_position
        return layout.ScenarioRecord(
            level_offset=stored_level.offset,
            rooms_offset=summary.rooms_offset,
            start_x=start_x,
            start_y=start_y,
            time_limit=time_limit,
            level_number=level.number,
            solution_length=len(level.solution) if is_solution_valid else -1,
            inverse_route_length=layout.ROUTE_FRACTION_ONE // max(summary.rewarded_route_length, 1),
            visual_seed=level.get_visual_seed(),
        )

    def _allocate_scenario_index(self) -> int:
        if not self._free_indices:
            capacity = len(self.records)
            self.records = np.concatenate([self.records, np.zeros_like(self.records)])
            self._free_indices = list(range(2 * capacity - 1, capacity - 1, -1))
            self.layout_version += 1
        return self._free_indices.pop()

    @property
    def memory_bytes(self) -> int:
        """The estimated memory use of the packed levels plus the scenarios that share them."""
        return self.used_bytes + self._scenario_bytes

    @property
    def used_data(self) -> NDArray[np.uint8]:
        """The prefix of `data` that kernels may read."""
        return self.data[: self.used_bytes + _PADDING_BYTES]

    @property
    def level_offsets(self) -> NDArray[np.int32]:
        """A writable view of the `level_offset` column of `records`."""
        return self.records[:, layout.ScenarioRecord._fields.index("level_offset")]

    def get_record(self, index: int) -> layout.ScenarioRecord[int]:
        return layout.ScenarioRecord(*self.records[index, :_RECORD_WORD_COUNT].tolist())

    def get_summary(self, index: int) -> LevelSummary:
        return self._levels_by_scenario[index].summary

    def read_words(self, offset: int, word_count: int) -> NDArray[np.int32]:
        """Return a view of `word_count` int32 values at byte offset `offset` in `data`."""
        return self.data[offset : offset + 4 * word_count].view(np.int32)

    def retain_scenarios(self, indices: Iterable[int]) -> None:
        """Remove all scenarios except `indices` and compact `data`, updating `level_offsets`."""
        for index in self.scenarios.keys() - set(indices):
            self._scenario_bytes -= _estimate_scenario_bytes(self.scenarios.pop(index))
            del self._levels_by_scenario[index]
            self._free_indices.append(index)
        retained_ids = {id(level) for level in self._levels_by_scenario.values()}
        self._levels_by_key = {
            key: level for key, level in self._levels_by_key.items() if id(level) in retained_ids
        }
        self.used_bytes = 0
        self.content_version += 1
        for level in self._levels_by_key.values():
            self.data[self.used_bytes :][: level.size] = self.data[level.offset :][: level.size]
            level.offset = self.used_bytes
            self.used_bytes += level.size
        for index, level in self._levels_by_scenario.items():
            self.level_offsets[index] = level.offset

    def _append_level(self, key: object, packed_level: PackedLevel) -> _StoredLevel:
        offset = self.used_bytes
        size = len(packed_level.data)
        with defer_interrupts():
            self._reserve_bytes(offset + size + _PADDING_BYTES)
            self.data.data[offset : offset + size] = packed_level.data
            self.used_bytes = offset + size
            stored_level = _StoredLevel(packed_level.summary, offset, size)
            self._levels_by_key[key] = stored_level
        return stored_level

    def _reserve_bytes(self, size: int) -> None:
        if size > _MAX_DATA_BYTES:
            raise LevelError(f"the levels in use need {size:,} bytes; the limit per batch is 2 GB")
        if size > len(self.data):
            new_data = np.zeros(min(size * 2, _MAX_DATA_BYTES), np.uint8)
            new_data[: self.used_bytes] = self.data[: self.used_bytes]
            self.data = new_data
            self.layout_version += 1

    def _update_requirements(self, summary: LevelSummary, is_randomized: bool) -> None:
        """Extend the flags and capacities that kernels are compiled for to cover `summary`."""
        if (
            summary.flags & ~int(self.flags)
            or summary.entity_word_count > self.entity_word_count
            or summary.max_visible_count > self.max_visible_count
            or (is_randomized and not self.has_randomized_physics)
        ):
            self.flags |= summary.flags
            self.has_randomized_physics |= is_randomized
            self.entity_word_count = max(self.entity_word_count, summary.entity_word_count)
            self.max_visible_count = max(self.max_visible_count, summary.max_visible_count)
            self.layout_version += 1
