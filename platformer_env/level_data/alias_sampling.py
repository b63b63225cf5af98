"""Sampling from a Walker alias table, for traced kernels and for the host.

One uniform 32-bit `sample` selects an entry with the high word of `entry_count * sample`, and
selects between that entry and its alias with the low word.
"""

from typing import Any

from platformer_env.compiler.language import Varying, multiply_high, where
from platformer_env.level_data.layout import PROBABILITY_ONE, PoolEntry

_WORD_MASK = 0xFFFFFFFF


def sample_entry_index(entry_count: Any, sample: Any) -> Any:
    """Return an index below `entry_count`. `sample` is a `Varying`, an int or an int64 array."""
    return _multiply_high(entry_count, sample)


def resolve_alias(entry: PoolEntry[Any], entry_count: Any, sample: Any) -> Any:
    """Return `entry.alias_index` or `entry.scenario_index`, for the entry that `sample` selects."""
    fraction = _multiply_high(PROBABILITY_ONE, entry_count * sample)
    return where(fraction < entry.alias_threshold, entry.alias_index, entry.scenario_index)


def _multiply_high(left: Any, right: Any) -> Any:
    if isinstance(right, Varying):
        return multiply_high(left, right)
    return left * (right & _WORD_MASK) >> 32
