"""Selection of the next level of each env.

A small level set is packed once into a pool, which the kernel samples. Otherwise the host selects
a level before each reset, from the same random sample, and the cache evicts unused levels.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from platformer_env.batch.config import EnvConfig
from platformer_env.batch.level_cache import LevelCache
from platformer_env.batch.level_set import NO_LEVEL_INDEX, LevelSet
from platformer_env.batch.weights import AliasTable, build_alias_table, validate_weights
from platformer_env.helpers.interrupts import defer_interrupts
from platformer_env.helpers.validation import is_integer, is_sequence, validate_int
from platformer_env.level_data.alias_sampling import resolve_alias, sample_entry_index
from platformer_env.level_data.layout import PoolEntry
from platformer_env.simulation.batch_state import BatchState

EnvIndices = NDArray[np.int64]

_MAX_POOL_SIZE = 4096
_POOL_SIZE_PER_ENV = 64
# A batch of up to this many envs rarely needs enough new levels in one step to generate them
# efficiently, so it also generates the next levels of other envs.
_MAX_LOOKAHEAD_ENV_COUNT = 1024


class Selection(NamedTuple):
    """The scenarios and levels of the next episodes, with one entry per selected env."""

    scenario_indices: Sequence[int]  # indices into the level store
    level_indices: Sequence[int]  # indices into the level set, or NO_LEVEL_INDEX


class LevelSelector:
    """The level distribution of a batch: its level set, weights, replacements and sampler."""

    def __init__(
        self, config: EnvConfig, state: BatchState, cache: LevelCache, preload_all_levels: bool
    ) -> None:
        self._config = config
        self._state = state
        self._cache = cache
        self.sampler = config.level_sampler
        self.weights: NDArray[np.float64] | None = None
        self.level_set = LevelSet(config.level_set, cache.resolve_level)
        self._alias_table: AliasTable | None = None
        self._env_index_by_physics = {
            physics: env_index for env_index, physics in enumerate(config.physics or (None,))
        }
        is_pooled = preload_all_levels or self._fits_in_pool()
        self._pool_starts = self._preload_levels() if is_pooled else None
        # Scenario indices, with shape [distinct_physics_count, level_count]; empty without a pool.
        self._pool = np.arange(len(cache.store.scenarios)).reshape(-1, len(self.level_set))
        cache.store.pool = np.zeros((max(self._pool.size, 1), len(PoolEntry._fields)), np.int32)
        self._write_pool()
        for level in config.level:  # reject an invalid level now, even if there is no pool
            cache.get_or_add_scenario(cache.make_scenario(level, 0))
        cache.configure_eviction(retain_levels=config.has_finite_level_set and not is_pooled)

    @property
    def requires_host_selection(self) -> bool:
        """Whether `select_scenarios` and `assign_scenarios` must precede every reset."""
        return self._pool_starts is None or self.sampler is not None

    def set_weights(self, weights: Any) -> None:
        """Set `weights`, with one sampling weight per level. None restores uniform sampling."""
        self._check_fixed_level_set("set_level_weights")
        weights = None if weights is None else validate_weights(weights, len(self.level_set))
        alias_table = None if weights is None else build_alias_table(weights)
        with defer_interrupts():
            self.weights = weights
            self._alias_table = alias_table
            self._write_pool()

    def replace_levels(self, level_indices: Any, level_specs: Sequence[Any]) -> None:
        """Replace the levels at `level_indices` of the set. Running episodes are unaffected."""
        self._check_fixed_level_set("replace_levels")
        are_sequences = is_sequence(level_indices) and is_sequence(level_specs)
        if not are_sequences or len(level_indices) != len(level_specs):
            raise ValueError("replace_levels requires places and levels to be equally long lists")
        max_index = len(self.level_set) - 1
        level_indices = [
            validate_int("an index in places", index, 0, max_index) for index in level_indices
        ]
        cache = self._cache
        levels = list(map(cache.resolve_level, level_specs))
        scenario_indices = [
            [cache.get_or_add_scenario(cache.make_scenario(level, env_index)) for level in levels]
            for env_index in self._env_index_by_physics.values()
        ]
        with defer_interrupts():
            self.level_set.replace_levels(level_indices, levels)
            if self._pool.size:
                self._pool[:, level_indices] = scenario_indices
            self._write_pool()
        self.evict_unused_levels()

    def select_scenarios(
        self, env_indices: EnvIndices, samples: NDArray[np.int32], requested_levels: Sequence[Any]
    ) -> Selection:
        """Return the next scenario of each env in `env_indices`.

        Where `requested_levels` is empty or its entry is None, `samples[i]` selects the level.
        Generates levels that are not cached. Does not modify env state, even if it raises.
        """
        if not requested_levels and not self.requires_host_selection:
            return self._select_from_pool(env_indices, samples)
        cache = self._cache
        choices = [
            self._sample_level(sample) if requested is None else (requested, NO_LEVEL_INDEX)
            for sample, requested in zip(
                samples.tolist(), requested_levels or [None] * len(env_indices), strict=True
            )
        ]
        level_specs = [spec for spec, _ in choices]
        level_indices = [index for _, index in choices]
        requests = list(zip(level_specs, env_indices.tolist(), strict=True))
        self._generate_missing_levels(requests, use_lookahead=not requested_levels)
        load_once = functools.cache(cache.resolve_level)  # read each file only once
        levels = [
            load_once(spec) if isinstance(spec, str) else cache.resolve_level(spec)
            for spec in level_specs
        ]
        scenario_indices = [
            cache.get_or_add_scenario(cache.make_scenario(level, env_index))
            for level, env_index in zip(levels, env_indices.tolist(), strict=True)
        ]
        if self._config.has_level_index and (requested_levels or self.sampler):
            level_indices = list(map(self.level_set.find_index, levels, level_indices))
        return Selection(scenario_indices, level_indices)

    def _select_from_pool(self, env_indices: EnvIndices, samples: NDArray[np.int32]) -> Selection:
        assert self._pool_starts is not None
        level_indices = list(map(self._sample_level_index, samples.tolist()))
        entry_indices = self._pool_starts[env_indices % len(self._pool_starts)] + level_indices
        return Selection(self._pool.ravel()[entry_indices].tolist(), level_indices)

    def assign_scenarios(self, env_indices: EnvIndices, selection: Selection | None) -> None:
        """Assign `selection` to the next reset of `env_indices`. None selects pool sampling."""
        if selection is None:
            self.enable_pool_sampling(env_indices)
            return
        self._state[env_indices, "pool_size"] = 0
        self._state[env_indices, "pool_start"] = selection.scenario_indices
        if self._config.has_level_index:
            self._state[env_indices, "level_ordinal"] = np.add(selection.level_indices, 1)
        self.evict_unused_levels()

    def update_level_indices(self, env_indices: EnvIndices) -> None:
        """Set "level_ordinal" of `env_indices` to 1 + the level-set index of their current level.

        It is 0 if the level is not in the set. A restore or a level replacement invalidates it.
        """
        if not self._config.has_level_index:
            return
        state, scenarios = self._state, self._cache.store.scenarios
        scenario_indices = state[env_indices, "scenario_index"].tolist()
        ordinals = state[env_indices, "level_ordinal"].tolist()
        pairs = list(zip(scenario_indices, ordinals, strict=True))
        new_ordinals = {
            (index, ordinal): 1 + self.level_set.find_index(scenarios[index].level, ordinal - 1)
            for index, ordinal in set(pairs)
        }
        state[env_indices, "level_ordinal"] = [new_ordinals[pair] for pair in pairs]

    def enable_pool_sampling(self, env_indices: EnvIndices) -> None:
        """Make the kernel sample the next levels of `env_indices`, if there is a pool."""
        if self._pool_starts is not None:
            pool_starts = self._pool_starts[env_indices % len(self._pool_starts)]
            self._state[env_indices, "pool_start"] = pool_starts
            self._state[env_indices, "pool_size"] = len(self.level_set)

    def evict_unused_levels(self) -> None:
        """If the cache is over its threshold, evict all but pooled, active and upcoming levels."""
        if self._cache.is_eviction_due:
            with defer_interrupts():
                self._cache.evict_levels(self._pool.ravel().tolist(), self._get_upcoming_numbers())

    def _check_fixed_level_set(self, method_name: str) -> None:
        if not self._config.has_finite_level_set or self.sampler:
            raise ValueError(
                f"{method_name} requires a fixed set of levels: pass num_levels or a list of "
                "levels, and no level_sampler"
            )

    def _sample_level(self, sample: int) -> tuple[Any, int]:
        """Return (level spec, level-set index) for the 32-bit random `sample`.

        The index is NO_LEVEL_INDEX if `sampler` selects the level.
        """
        if self.sampler is not None:
            return self.sampler(np.random.default_rng(sample % 2**32)), NO_LEVEL_INDEX
        index = self._sample_level_index(sample)
        return self.level_set[index], index

    def _sample_level_index(self, sample: int) -> int:
        """Return the index in the level set that the kernel would select for `sample`."""
        level_count = len(self.level_set)
        index = sample_entry_index(level_count, sample)
        if not self._alias_table:
            return index
        thresholds, aliases = self._alias_table
        entry = PoolEntry(index, thresholds.item(index), aliases.item(index), 0)
        return resolve_alias(entry, level_count, sample)

    def _get_upcoming_numbers(self) -> list[int]:
        """Return the numbers of the generated levels that the envs will sample next.

        The list is empty with a `sampler`, fixed levels or over `_MAX_LOOKAHEAD_ENV_COUNT` envs.
        """
        num_envs = self._state.num_envs
        if self.sampler or self._config.level or num_envs > _MAX_LOOKAHEAD_ENV_COUNT:
            return []
        samples = self._state[np.arange(num_envs), "level_sample"]
        if self._alias_table or self.level_set.replaced_levels:
            return [
                spec for spec, _ in map(self._sample_level, samples.tolist()) if is_integer(spec)
            ]
        indices = sample_entry_index(len(self.level_set), samples.astype(np.int64))
        return (self._config.level_set[0] + indices).tolist()

    def _generate_missing_levels(
        self, requests: list[tuple[Any, int]], use_lookahead: bool
    ) -> None:
        """Generate uncached levels. `use_lookahead` pads the last batch with upcoming levels."""
        cache = self._cache
        missing = cache.find_missing_levels(requests)
        if not missing:
            return
        free_capacity = cache.generation_batch_size - len(missing)
        if use_lookahead and free_capacity > 0:
            upcoming = [
                (number, env_index)
                for env_index, number in enumerate(self._get_upcoming_numbers())
                if number not in cache.generated_levels
            ]
            missing = cache.find_missing_levels(missing + upcoming[:free_capacity])
        cache.generate_levels(missing)

    def _fits_in_pool(self) -> bool:
        num_envs = self._state.num_envs
        capacity = max(
            min(_MAX_POOL_SIZE, _POOL_SIZE_PER_ENV * num_envs), num_envs, len(self._config.level)
        )
        return len(self.level_set) * len(self._env_index_by_physics) <= capacity

    def _preload_levels(self) -> NDArray[np.int32]:
        """Store every level once per distinct physics, and return the pool offsets.

        For each entry of the `physics` option, the offset is the index of its first scenario.
        """
        cache = self._cache
        pool_starts = {}
        for physics, env_index in self._env_index_by_physics.items():
            pool_starts[physics] = len(cache.store.scenarios)
            if not (self._config.level or cache.generated_levels):
                cache.generate_levels([(number, env_index) for number in self._config.level_set])
                continue
            for level_spec in self._config.level_set:  # a level that is listed twice is added twice
                cache.add_scenario(cache.make_scenario(cache.resolve_level(level_spec), env_index))
        all_physics = self._config.physics or (None,)
        return np.array([pool_starts[physics] for physics in all_physics], np.int32)

    def _write_pool(self) -> None:
        if self._pool.size:
            thresholds, aliases = self._alias_table or (0, slice(None))
            alias_indices = np.arange(len(self.level_set))[aliases]
            entries = PoolEntry[Any](self._pool, thresholds, self._pool[:, aliases], alias_indices)
            table = self._cache.store.pool
            table[:] = np.stack(np.broadcast_arrays(*entries), axis=-1).reshape(table.shape)
