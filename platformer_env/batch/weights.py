"""Validation of level weights, and their conversion to a Walker alias table for O(1) sampling."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from platformer_env.compiler.jit import jit
from platformer_env.level_data.layout import PROBABILITY_ONE


class AliasTable(NamedTuple):
    """A Walker alias table, whose entries are sampled uniformly.

    Entry i yields `aliases[i]` with probability `thresholds[i]`, and otherwise i.
    """

    thresholds: NDArray[np.int64]  # in units of 1 / PROBABILITY_ONE
    aliases: NDArray[np.int64]


def validate_weights(weights: Any, level_count: int) -> NDArray[np.float64]:
    try:
        values = np.array(weights, np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"weights must be numbers, not {weights!r:.60}") from None
    if values.shape != (level_count,):
        raise ValueError(
            f"weights must have one number for each of {level_count:,} levels, "
            f"not shape {values.shape}"
        )
    if not (np.isfinite(values).all() and values.min() >= 0 and values.max() > 0):
        raise ValueError("weights must be finite and non-negative, with at least one above 0")
    return values


def build_alias_table(weights: NDArray[np.float64]) -> AliasTable:
    scaled = weights / weights.max()
    return AliasTable(*_compute_alias_entries(scaled * (len(scaled) / scaled.sum())))


@jit
def _compute_alias_entries(
    masses: NDArray[np.float64],
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return (thresholds, aliases), by pairing each mass below 1 with a mass above 1.

    `masses` must have mean 1, and is overwritten.
    """
    entry_count = len(masses)
    thresholds = np.zeros(entry_count, np.int64)
    aliases = np.zeros(entry_count, np.int64)
    fallback_index = masses.argmax()  # rounding errors may leave no mass above 1
    large_index = 0
    for scan_index in range(entry_count):
        small_index = scan_index
        while small_index <= scan_index and masses[small_index] < 1:
            while large_index < entry_count and (
                masses[large_index] <= 1 or thresholds[large_index]
            ):
                large_index += 1
            deficit = 1 - masses[small_index]
            thresholds[small_index] = round(deficit * PROBABILITY_ONE)
            if large_index == entry_count:
                aliases[small_index] = fallback_index
                break
            aliases[small_index] = large_index
            masses[large_index] -= deficit
            masses[small_index] = 1
            small_index = large_index
    return thresholds, aliases
