"""Train `fast` on a task that only terms define: stand at a random point on a random platform."""

import argparse
import tempfile

import platformer_env as pe
from platformer_env import ops
from platformer_env.agents import train
from platformer_env.terms import TermState, TracedValue

EMPTY_ROW = "#.......................#."
ROWS = [*[EMPTY_ROW] * 5, "#====...............====#.", EMPTY_ROW, "#.....====.....====.....#."]
LEVEL = pe.Level.from_text("\n".join([*ROWS, "#...........P...........#G", "#" * 26]))
NO_REWARD = pe.Rewards(progress=0, win=0, coin=0, stomp=0)
OPTIONS = {"level": LEVEL, "compass": False, "time_limit": 300, "reward": NO_REWARD}


def get_goal_offset(body: TermState) -> tuple[TracedValue, TracedValue]:
    """Return the vector from the feet to the goal, in tiles."""
    side = 2 * ops.random_integer(0, 2, stream="side", per_episode=True) - 1
    tier = ops.random_integer(0, 2, stream="tier", per_episode=True)
    distance = 3 + 5 * tier + ops.random_uniform(0, 3, stream="position", per_episode=True)
    return 12.5 + side * distance - body.x, 7 - 2 * tier - body.y


def is_at_goal(state: TermState) -> TracedValue:
    return state.grounded & (ops.hypot(*get_goal_offset(state)) < 0.5)


def reward_approach(state: TermState) -> TracedValue:
    progress = ops.hypot(*get_goal_offset(state.previous)) - ops.hypot(*get_goal_offset(state))
    return 0.1 * progress + is_at_goal(state)


TERMS = {
    "termination_terms": {"success": is_at_goal},
    "reward_terms": {"approach": reward_approach},
    "observation_terms": {"goal": lambda state: [offset / 4 for offset in get_goal_offset(state)]},
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=500_000, help="the number of env steps")
    with tempfile.TemporaryDirectory() as output_directory:
        steps = parser.parse_args().steps
        run = train("easy", "fast", steps=steps, out=output_directory, **OPTIONS, **TERMS)
        evaluation = run.load_agent().evaluate(1000, against_planner=False)
    print(f"success rate: {evaluation.success_rate:.1%}")
