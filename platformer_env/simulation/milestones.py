"""The milestone counts that the reward, `info` and evaluation share."""

from collections.abc import Callable
from typing import Any, NamedTuple

from platformer_env.terms.attributes import count_key_colors


class MilestoneCounts(NamedTuple):
    """The numbers of key colors collected, lock colors opened and rooms entered in this episode."""

    key_count: Any
    lock_count: Any
    room_count: Any


def count_milestones(get_field: Callable[[str], Any]) -> MilestoneCounts:
    """Count the milestones. `get_field(name)` returns a state field, traced or as a numpy array."""
    key_mask = get_field("keys")
    lock_mask = get_field("opened_lock_mask")
    return MilestoneCounts(
        count_key_colors(key_mask), count_key_colors(lock_mask), get_field("visited_room_count")
    )
