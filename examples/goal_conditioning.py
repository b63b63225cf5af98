"""A goal per env and episode, in the form that Stable-Baselines3's hindsight replay (HER) needs."""

from typing import Any

import platformer_env as pe
from platformer_env import ops
from platformer_env.terms import TermState, TracedValue

LEVEL = pe.Level.from_text("#................#.\n" * 6 + "#.......P........#G\n" + "#" * 19)
OPTIONS = {"level": LEVEL, "compass": False, "time_limit": 200, "reward": pe.Rewards(progress=0)}
SCALE = 1 / 16  # from tiles to the range from -1 to 1, which suits a network


def get_achieved_goal(state: TermState) -> list[TracedValue]:
    return [state.x * SCALE, state.y * SCALE]


def get_desired_goal(state: TermState) -> list[Any]:
    return [ops.random_uniform(2, 16, stream="goal", per_episode=True) * SCALE, 7 * SCALE]


def score_goal(achieved: Any, desired: Any) -> Any:
    """Return 1 within one tile of the goal. The (x, y) pairs hold traced values or numpy arrays."""
    distance = ops.maximum(ops.abs(achieved[0] - desired[0]), ops.abs(achieved[1] - desired[1]))
    return (distance < SCALE).astype("float32")


TERMS = {
    "observation_terms": {"achieved_goal": get_achieved_goal, "desired_goal": get_desired_goal},
    "reward_terms": {
        "goal": lambda state: score_goal(get_achieved_goal(state), get_desired_goal(state))
    },
}


def make_goal_envs(num_envs: int) -> Any:
    envs = pe.make_sb3("Platformer/Easy-v1", num_envs, seed=0, **OPTIONS, **TERMS)
    # HER calls this with a batch of relabelled goals, of shape (batch_size, 2).
    envs.set_attr("compute_reward", lambda achieved, desired, _: score_goal(achieved.T, desired.T))
    return envs


if __name__ == "__main__":
    from stable_baselines3 import DQN, HerReplayBuffer

    her = {"replay_buffer_class": HerReplayBuffer, "buffer_size": 10_000, "learning_starts": 1000}
    model = DQN("MultiInputPolicy", make_goal_envs(16), seed=0, device="cpu", **her).learn(4000)
    rewards = model.replay_buffer.sample(1000).rewards
    print(f"mean reward after relabelling: {rewards.mean():.2f}")
