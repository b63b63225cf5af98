"""Test helpers that run one episode in each env of a batch."""

import numpy as np


def run_first_episodes(envs, policy):
    """Return the success flag and the length in steps of each env's first episode.

    `policy(step_index)` returns the batch's actions.
    """
    successes = np.zeros(envs.num_envs, bool)
    lengths = np.zeros(envs.num_envs, int)
    step_count = 0
    while not lengths.all():
        _, _, terminated, truncated, info = envs.step(policy(step_count))
        step_count += 1
        is_first_end = (terminated | truncated) & (lengths == 0)
        successes[is_first_end] = info["is_success"][is_first_end]
        lengths[is_first_end] = step_count
    return successes, lengths


def make_solution_policy(levels):
    """Return a policy for `run_first_episodes` that replays `levels[i].solution` in env i."""
    actions = np.zeros((max(len(level.solution) for level in levels), len(levels)), int)
    for env_index, level in enumerate(levels):
        actions[: len(level.solution), env_index] = list(level.solution)
    return actions.__getitem__
