"""A constrained task: a cost for being near danger, a jump penalty, and an early termination."""

from typing import Any

import gymnasium as gym

import platformer_env as pe
from platformer_env import ops
from platformer_env.terms import TermState, TracedValue


def compute_cost(state: TermState) -> TracedValue:
    """Return 1 next to spikes, or within 1.5 tiles of an enemy."""
    (enemy,) = state.get_nearest_entities("enemy")
    is_near_enemy = enemy.exists & (ops.hypot(enemy.dx, enemy.dy) < 1.5)
    is_near_spikes = (state.get_tile(-1, 0) == pe.Tile.SPIKES) | (
        state.get_tile(1, 0) == pe.Tile.SPIKES
    )
    return (is_near_enemy | is_near_spikes).astype(float)


def penalize_jump(state: TermState) -> TracedValue:
    return ops.where(state.previous.grounded & (state.vy < 0), -0.1, 0.0)


def is_too_slow(state: TermState) -> TracedValue:
    return state.tick > 60 * state.x


TERMS: dict[str, Any] = {
    "info_terms": {"cost": compute_cost},
    "reward_terms": {"jump": penalize_jump},
    "termination_terms": {"too_slow": is_too_slow},
}

if __name__ == "__main__":
    envs = gym.make_vec("Platformer/Hard-v1", 1024, num_levels=100, **TERMS)
    envs.reset(seed=0)
    envs.action_space.seed(0)
    infos = [envs.step(envs.action_space.sample())[-1] for _ in range(500)]
    for key in ("cost", "reward/jump", "termination/too_slow"):
        print(f"mean {key} per step: {sum(info[key].mean() for info in infos) / len(infos):.4f}")
