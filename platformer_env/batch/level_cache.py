"""Generation, storage and eviction of the levels of a batch."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from platformer_env.batch.config import EnvConfig
from platformer_env.batch.executor import ParallelExecutor
from platformer_env.generator.levels import VerifiedLevel, generate_verified_levels
from platformer_env.helpers.interrupts import defer_interrupts
from platformer_env.helpers.validation import is_integer
from platformer_env.level_data.packer import PackedLevel, TileEncoding
from platformer_env.level_data.store import MAX_TIME_LIMIT, EpisodeLimits, LevelStore, Scenario
from platformer_env.search.solution_path import find_solution_path
from platformer_env.simulation.batch_state import BatchState
from platformer_env.world.level import SOLUTION_FRAMESKIP, SOLUTION_PHYSICS, Level
from platformer_env.world.physics import Physics
from platformer_env.world.tiles import combine_tile_flags

LevelRequest = tuple[int, int]  # a level number, and the index of the env whose physics apply

_GENERATION_CHUNK_SIZE = 32  # levels per thread; batched generation is faster
_EVICTION_SLACK_BYTES = 8 << 20  # the growth of the store that triggers an eviction
# The levels of a finite set are sampled repeatedly, so their cache is larger. Its size scales with
# the env count, because many small batches often run concurrently.
_RETAINED_BYTES_PER_ENV = 2 << 20
_MIN_RETAINED_BYTES, _MAX_RETAINED_BYTES = 256 << 20, 1 << 30


class LevelCache:
    """A `LevelStore`, with an index of its scenarios and of the levels generated for it."""

    def __init__(self, config: EnvConfig, state: BatchState, thread_count: int) -> None:
        if len(config.physics) not in (0, 1, state.num_envs):
            raise ValueError(f"physics has {len(config.physics)} entries for {state.num_envs} envs")
        self._config = config
        self._state = state
        self.store = create_store(config, config.tile_encoding)
        self.generated_levels: dict[int, Level] = {}  # by level number
        self.generation_batch_size = thread_count * _GENERATION_CHUNK_SIZE
        self._scenario_indices: dict[object, int] = {}
        self._executor = ParallelExecutor(thread_count, _GENERATION_CHUNK_SIZE)
        self._freeze_reason = ""
        self._retained_bytes = 0
        self._eviction_threshold_bytes = 0
        first_physics = config.get_physics(self.resolve_level(config.level_set[0]), 0)
        self.static_physics = first_physics.bounds[0].static_physics
        for physics in config.physics:
            self._check_static_physics(physics.bounds[0], "physics")

    def resolve_level(self, level_spec: Any) -> Level:
        """Return `EnvConfig.resolve_level(level_spec)`, without regenerating a cached level."""
        level = self.generated_levels.get(int(level_spec)) if is_integer(level_spec) else None
        return level or self._config.resolve_level(level_spec)

    def make_scenario(self, level: Level, env_index: int) -> Scenario:
        return Scenario(level, self._config.get_physics(level, env_index))

    def get_or_add_scenario(self, scenario: Scenario) -> int:
        """Return the store index of `scenario`, after validating and adding it if it is new."""
        if (index := self._scenario_indices.get(_get_cache_key(scenario))) is not None:
            return index
        self._config.check_level_supported(scenario.level)
        return self.add_scenario(scenario)

    def add_scenario(self, scenario: Scenario, packed_level: PackedLevel | None = None) -> int:
        """Add `scenario` to the store, even if it is a duplicate, and return its index."""
        if self._freeze_reason:
            raise ValueError(f"{self._freeze_reason}, so no level can be added; create a new env")
        description = f"the physics of {scenario.level.name or 'the level'}"
        self._check_static_physics(scenario.physics.bounds[0], description)
        index = self.store.add_scenario(scenario, packed_level)
        self._scenario_indices[_get_cache_key(scenario)] = index
        return index

    def get_max_time_limit(self) -> int:
        """Return the maximum time limit of the stored levels, in ticks.

        If the store is empty, the first level of the level set is added first.
        """
        first_level = self.resolve_level(self._config.level_set[0])
        indices = self.store.scenarios or [
            self.get_or_add_scenario(self.make_scenario(first_level, 0))
        ]
        return max(self.store.get_record(index).time_limit for index in indices)

    def find_missing_levels(self, requests: Iterable[tuple[Any, int]]) -> list[LevelRequest]:
        """Return one (level number, env index) pair per number in `requests` that is not cached.

        `requests` contains (level spec, env index) pairs. Specs that are not numbers are ignored.
        """
        if not self._config.difficulty:
            return []
        env_indices = {int(spec): env_index for spec, env_index in requests if is_integer(spec)}
        return [
            (number, env_index)
            for number, env_index in env_indices.items()
            if number not in self.generated_levels
        ]

    def generate_levels(self, requests: Sequence[LevelRequest]) -> None:
        """Generate the requested levels, and add them to the store in the order of `requests`."""
        for start in range(0, len(requests), self.generation_batch_size):
            batch_requests = requests[start : start + self.generation_batch_size]
            numbers, env_indices = zip(*batch_requests, strict=True)
            results = self._generate_in_parallel(numbers)
            with defer_interrupts():  # outside the loop, because it costs as much as adding a level
                for (level, packed_level, _), env_index in zip(results, env_indices, strict=True):
                    scenario = self.make_scenario(level, env_index)
                    is_reusable = scenario.physics is SOLUTION_PHYSICS
                    self.add_scenario(scenario, packed_level if is_reusable else None)
                    self.generated_levels[level.number] = level

    def _generate_in_parallel(self, numbers: Sequence[int]) -> list[VerifiedLevel]:
        chunks: dict[tuple[int, int], list[VerifiedLevel]] = {}

        def generate_chunk(start: int, end: int) -> int:
            assert self._config.difficulty
            chunks[start, end] = generate_verified_levels(
                numbers[start:end], self._config.difficulty, self.store.tile_encoding
            )
            return 0

        self._executor.run(generate_chunk, len(numbers))
        return [result for _, chunk in sorted(chunks.items()) for result in chunk]

    def freeze_store(self, reason: str) -> None:
        """Disable additions and evictions. `reason` prefixes the error of `add_scenario`."""
        self._freeze_reason = reason

    def configure_eviction(self, retain_levels: bool) -> None:
        """Set the initial eviction threshold.

        `retain_levels` raises the threshold, for a level set whose levels are sampled repeatedly.
        """
        if retain_levels:
            budget_bytes = _RETAINED_BYTES_PER_ENV * self._state.num_envs
            self._retained_bytes = min(max(budget_bytes, _MIN_RETAINED_BYTES), _MAX_RETAINED_BYTES)
        self._set_eviction_threshold(_EVICTION_SLACK_BYTES)

    @property
    def is_eviction_due(self) -> bool:
        return self.store.memory_bytes >= self._eviction_threshold_bytes and not self._freeze_reason

    def evict_levels(self, pinned_indices: list[int], upcoming_numbers: Iterable[int]) -> None:
        """Remove every scenario that is not the current or the assigned next scenario of an env.

        The scenarios at `pinned_indices` and the levels with `upcoming_numbers` are also retained.
        """
        state, store = self._state, self.store
        env_indices = np.arange(state.num_envs)
        active_indices = state[env_indices, "scenario_index"]
        assigned_indices = state[env_indices, "pool_start"][state[env_indices, "pool_size"] == 0]
        self.generated_levels = {
            number: self.generated_levels[number]
            for number in upcoming_numbers
            if number in self.generated_levels
        }
        upcoming_indices = [
            index
            for index, scenario in store.scenarios.items()
            if scenario.level.number in self.generated_levels
        ]
        store.retain_scenarios(
            pinned_indices + active_indices.tolist() + assigned_indices.tolist() + upcoming_indices
        )
        self._scenario_indices = {
            key: index for key, index in self._scenario_indices.items() if index in store.scenarios
        }
        state[env_indices, "level_offset"] = store.level_offsets[active_indices]
        self._set_eviction_threshold(max(_EVICTION_SLACK_BYTES, store.memory_bytes // 2))

    def _set_eviction_threshold(self, slack_bytes: int) -> None:
        threshold_bytes = self.store.memory_bytes + slack_bytes
        self._eviction_threshold_bytes = max(threshold_bytes, self._retained_bytes)

    def _check_static_physics(self, physics: Physics, description: str) -> None:
        expected, actual = self.static_physics, physics.static_physics
        if actual is not expected and actual != expected:
            names = [
                name
                for name in physics.__dataclass_fields__
                if getattr(expected, name) != getattr(actual, name)
            ]
            raise ValueError(
                f"{description} differs from this env's in {', '.join(names)}; the levels of one "
                "env may differ only in speeds and forces, so pass one `physics` for all of them"
            )


def _get_cache_key(scenario: Scenario) -> object:
    return scenario, scenario.level.number, scenario.level.solution


def create_store(config: EnvConfig, tile_encoding: TileEncoding) -> LevelStore:
    find_path = find_solution_path if config.requires_planned_routes else None
    store = LevelStore(tile_encoding, _get_episode_limits(config), find_path=find_path)
    if not config.level:  # set every tile flag now, so that all generated levels share one kernel
        assert config.difficulty
        store.flags = combine_tile_flags(config.difficulty.tiles)
    return store


def _get_episode_limits(config: EnvConfig) -> EpisodeLimits:
    max_ticks = MAX_TIME_LIMIT
    if config.max_episode_steps:
        max_ticks = min(config.max_episode_steps * config.frameskip, MAX_TIME_LIMIT)
    has_default_stepping = (
        config.frameskip == SOLUTION_FRAMESKIP
        and config.repeat_action_probability == 0
        and not config.terms.affects_dynamics
    )
    return EpisodeLimits(config.time_limit, max_ticks, has_default_stepping)
