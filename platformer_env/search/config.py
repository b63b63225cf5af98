"""The parameters of one A* search."""

from typing import NamedTuple


class SearchConfig(NamedTuple):
    """The budget, heuristic and state discretization of one search.

    Attributes:
        budget_fraction: The fraction of the remaining step budget that the search may use.
        heuristic_weight: The A* weight. Higher values search faster and find longer solutions.
        resolution_level: The number of times that the quantization steps are halved. None selects
            an exact search, which merges only equivalent states.
        is_time_dependent: Whether the state key includes the tick, which allows waiting for a
            moving entity.
        ignores_gravity: Whether the heuristic's distance field ignores gravity, for levels where
            the default field is inaccurate or does not reach the start.
        move_ticks: The duration of one search edge. Longer edges quantize more coarsely.
    """

    budget_fraction: float
    heuristic_weight: float
    resolution_level: int | None
    is_time_dependent: bool = False
    ignores_gravity: bool = False
    move_ticks: int = 4

    @property
    def is_exact(self) -> bool:
        return self.resolution_level is None
