"""Baseline agents, training and saved runs. Importing this package does not import torch."""

from platformer_env.agents.agent import Agent
from platformer_env.agents.roster import list_bundled_agents, load_agent, untrained_agent
from platformer_env.agents.runs import Run
from platformer_env.agents.task import Task
from platformer_env.agents.training import resume, train

__all__ = [
    "Agent",
    "Run",
    "Task",
    "list_bundled_agents",
    "load_agent",
    "resume",
    "train",
    "untrained_agent",
]
