"""Wind with a mean per env, which changes without recompiling, and gusts with a random phase."""

import math
from typing import Any

import gymnasium as gym
import numpy as np

import platformer_env as pe
from platformer_env import ops
from platformer_env.terms import TermState, TracedValue

GUST_PERIOD = 240  # in ticks


def blow_wind(state: TermState) -> tuple[TracedValue, float]:
    """Return the acceleration in tiles per tick squared."""
    phase = ops.random_uniform(0, math.tau, stream="gust phase", per_episode=True)
    gust = 1 + 0.5 * ops.sin(state.tick * (math.tau / GUST_PERIOD) + phase)
    return state.params["wind"] * gust, 0.0


TERMS: dict[str, Any] = {
    "acceleration_terms": {"wind": blow_wind},
    "observation_terms": {"wind": lambda state: [100 * blow_wind(state)[0]]},
    "term_params": {"wind": 0.0},
}

if __name__ == "__main__":
    winds = np.array([-0.004, 0.0, 0.004])
    level = pe.Level.from_text("..........P..........G\n######################")
    envs: Any = gym.make_vec("Platformer/Easy-v1", len(winds), level=level, **TERMS)
    envs.unwrapped.set_term_params({"wind": winds})
    start_x = envs.reset(seed=0)[1]["x"]
    for _ in range(30):
        info = envs.step(np.zeros(len(winds), int))[-1]  # no button is pressed
    for wind, drift in zip(winds, info["x"] - start_x, strict=True):
        print(f"wind {wind:+.3f}: drifted {drift:+.2f} tiles")
