"""A count-based exploration bonus: 1 / sqrt(n) for the n-th step of an episode in a cell."""

from typing import Any

import gymnasium as gym

from platformer_env import ops
from platformer_env.terms import TermState, TracedValue

BONUS_SCALE = 0.1
MAX_ROOM_SHAPE = (32, 256)  # rows and columns; a cell beyond them reads as 0 and ignores writes


def reward_novelty(state: TermState) -> TracedValue:
    # One byte per cell. The counts are cleared by a reset, and are part of snapshots.
    visit_counts = state.get_array("visit_counts", MAX_ROOM_SHAPE, "uint8")
    cell = state.row, state.column
    visit_counts[cell] += 1
    count = visit_counts[cell]
    return ops.where(count > 0, BONUS_SCALE / ops.sqrt(count), 0.0)


TERMS: dict[str, Any] = {"reward_terms": {"novelty": reward_novelty}}

if __name__ == "__main__":
    envs = gym.make_vec("Platformer/Hard-v1", 1024, num_levels=100, reward="sparse", **TERMS)
    envs.reset(seed=0)
    envs.action_space.seed(0)
    for step in range(1, 101):
        info = envs.step(envs.action_space.sample())[-1]
        if step in (1, 10, 100):
            print(f"mean bonus at step {step}: {info['reward/novelty'].mean():.4f}")
