"""The levels that a batch samples from, with level replacement and index lookup."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from platformer_env.world.level import Level

NO_LEVEL_INDEX = -1
_MAX_CACHED_DIGEST_COUNT = 1 << 16


class LevelSet:
    """A sequence whose entries are `Level` objects or numbers of generated levels."""

    def __init__(self, level_specs: Sequence[Any], resolve_level: Callable[[int], Level]) -> None:
        self.replaced_levels: dict[int, Level] = {}  # by index
        self._level_specs = level_specs
        # Cached, because resolving an evicted level generates it again.
        self._get_generated_digest = functools.lru_cache(_MAX_CACHED_DIGEST_COUNT)(
            lambda number: resolve_level(number).digest
        )

    def __len__(self) -> int:
        return len(self._level_specs)

    def __getitem__(self, index: int) -> Any:
        return self.replaced_levels.get(index) or self._level_specs[index]

    def replace_levels(self, indices: Sequence[int], levels: Sequence[Level]) -> None:
        self.replaced_levels |= dict(zip(indices, levels, strict=True))
        vars(self).pop("_first_indices", None)

    def find_index(self, level: Level, preferred_index: int = NO_LEVEL_INDEX) -> int:
        """Return an index of `level` in the set, or NO_LEVEL_INDEX if it is absent.

        The result is `preferred_index` if the entry at that index is `level`.
        """
        if self._has_level_at(preferred_index, level):
            return preferred_index
        specs = self._level_specs
        if isinstance(specs, range) and self._has_level_at(level.number - specs.start, level):
            return level.number - specs.start
        return self._first_indices.get(level, NO_LEVEL_INDEX)

    def _has_level_at(self, index: int, level: Level) -> bool:
        if not 0 <= index < len(self):
            return False
        if isinstance(spec := self[index], Level):
            return spec == level
        return spec == level.number and self._get_generated_digest(spec) == level.digest

    @functools.cached_property
    def _first_indices(self) -> dict[Level, int]:
        """The lowest index of each entry that is a `Level`."""
        is_generated = isinstance(self._level_specs, range)
        indices = sorted(self.replaced_levels) if is_generated else range(len(self))
        return {self[index]: index for index in reversed(indices)}
