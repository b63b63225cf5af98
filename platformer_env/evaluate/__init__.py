"""Policy evaluation: success rate, failure causes and episode duration relative to the planner.

An agent's episode depends only on the seed and the episode index, not on the batch size.
"""

from platformer_env.evaluate.policies import UNIFORM_SAMPLE_COUNT, Actor, Policy, PolicyInput
from platformer_env.evaluate.results import Episode, Evaluation, compute_wilson_interval
from platformer_env.evaluate.rollout import GENERATED_EPISODE_COUNT, evaluate

__all__ = [
    "GENERATED_EPISODE_COUNT",
    "UNIFORM_SAMPLE_COUNT",
    "Actor",
    "Episode",
    "Evaluation",
    "Policy",
    "PolicyInput",
    "compute_wilson_interval",
    "evaluate",
]
