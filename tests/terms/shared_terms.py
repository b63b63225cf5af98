"""One env with all five kinds of terms. Tests share it, so that its kernels compile once."""

import platformer_env as pe
from platformer_env import ops

EASY = "Platformer/Easy-v1"
LEVEL = pe.Level.from_text("#..............#\n" * 3 + "#......P......G#\n################")
OPTIONS = {"level": LEVEL, "time_limit": 120}


def sample_goal():
    return ops.random_uniform(8.5, 11, stream="goal", per_episode=True)


def penalize_step(state):
    return -0.01 * state.vx


TERMS = {
    "acceleration_terms": {"wind": lambda state: (state.params["wind"], 0)},
    "termination_terms": {
        "success": lambda state: state.x > sample_goal(),
        "fence": lambda state: state.x < 6.5,
    },
    "reward_terms": {"speed": penalize_step, "height": lambda state: -0.01 * state.y},
    "observation_terms": {"goal": lambda state: [sample_goal() - state.x, state.params["wind"]]},
    "info_terms": {"cost": lambda state: state.x * 2},
    "term_params": {"wind": -(2.0**-10)},
}


def add_distance(state):
    state.get_variable("distance").value += ops.abs(state.vx)
    return 0


def read_distance(state):
    return state.get_variable("distance").value


def omit_options(options, *names):
    return {name: value for name, value in options.items() if name not in names}
