"""The search strategy: a fixed sequence of A* configurations with a shared step budget."""

from typing import Literal

from platformer_env.search.astar import EXHAUSTED
from platformer_env.search.config import SearchConfig
from platformer_env.search.problem import SearchProblem
from platformer_env.search.reachability import is_exit_unreachable
from platformer_env.simulation.state import Cause
from platformer_env.world.actions import Button

SearchStatus = Literal["solved", "unsolvable", "gave_up"]

BUDGETS_BY_MODE = {"quick": 10_000_000, "thorough": 100_000_000}
_MIN_SEARCH_BUDGET = 100_000  # with a small budget, one search succeeds more often than several
_INITIAL_CONFIG = SearchConfig(budget_fraction=0.03, heuristic_weight=2.5, resolution_level=0)
_FALLBACK_CONFIGS = (
    SearchConfig(
        budget_fraction=0.15, heuristic_weight=15, resolution_level=0, is_time_dependent=True
    ),
    SearchConfig(
        budget_fraction=0.1,
        heuristic_weight=4,
        resolution_level=0,
        is_time_dependent=True,
        ignores_gravity=True,
        move_ticks=8,
    ),
    SearchConfig(
        budget_fraction=0.1, heuristic_weight=2.5, resolution_level=1, is_time_dependent=True
    ),
    SearchConfig(budget_fraction=0.3, heuristic_weight=3, resolution_level=0, ignores_gravity=True),
    SearchConfig(
        budget_fraction=0.4,
        heuristic_weight=2,
        resolution_level=1,
        is_time_dependent=True,
        ignores_gravity=True,
    ),
    SearchConfig(
        budget_fraction=0.6, heuristic_weight=2, resolution_level=2, is_time_dependent=True
    ),
    SearchConfig(
        budget_fraction=1, heuristic_weight=2, resolution_level=None, ignores_gravity=True
    ),
)
_REFINEMENT_CONFIGS = (
    SearchConfig(budget_fraction=0.1, heuristic_weight=1.1, resolution_level=1),
    SearchConfig(budget_fraction=0.3, heuristic_weight=0.7, resolution_level=0),
    SearchConfig(budget_fraction=1, heuristic_weight=0.8, resolution_level=1),
)


class SearchSequence:
    """Consecutive searches of one problem, with the shortest solution that they have found."""

    def __init__(self, problem: SearchProblem, budget: int) -> None:
        self.problem = problem
        self.remaining_budget = budget
        self.best_solution: list[Button] = []

    def find_solution(self, is_deterministic: bool) -> SearchStatus:
        """Search until a solution is found, unsolvability is proved or the budget is exhausted.

        An exhausted exact search proves unsolvability only if `is_deterministic` is True and the
        env has no terms, because terms may depend on state that the state key omits.
        """
        terms = self.problem.terms
        if cause := self.problem.root_fields["cause"]:
            return "solved" if cause == Cause.WON else "unsolvable"
        if self.problem.root_fields["distance"] >= 0:
            self._run_search(_INITIAL_CONFIG)
        if not (self.best_solution or terms.can_enable_win) and is_exit_unreachable(self.problem):
            return "unsolvable"
        for config in _FALLBACK_CONFIGS:
            if self.best_solution:
                break
            # An empty frontier is not a proof if distinct states were merged.
            if self._run_search(config) == EXHAUSTED and config.is_exact:
                return "unsolvable" if is_deterministic and not terms else "gave_up"
        return "solved" if self.best_solution else "gave_up"

    def improve_solution(self) -> None:
        """Use the remaining budget to search for a shorter solution."""
        for config in _REFINEMENT_CONFIGS:
            self._run_search(config)

    def _run_search(self, config: SearchConfig) -> int:
        budget = max(int(self.remaining_budget * config.budget_fraction), _MIN_SEARCH_BUDGET)
        result = self.problem.run_search(config, min(budget, max(self.remaining_budget, 0)))
        self.remaining_budget -= result.step_count
        solution = result.button_sequence
        if solution and (not self.best_solution or len(solution) < len(self.best_solution)):
            self.best_solution = solution
        return result.node_index
