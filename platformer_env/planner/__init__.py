"""The planner: a search for winning actions that uses the simulation kernel as its model."""

from platformer_env.planner.expert import Expert
from platformer_env.planner.solver import Plan, solve, solve_all
