"""Stored files and trajectories of each release, and helpers that recompute their results."""

import hashlib
import json
from pathlib import Path

import gymnasium as gym
import numpy as np

import platformer_env as pe
from platformer_env.agents import load_agent

RELEASES_DIRECTORY = Path(__file__).parent
EXPECTED_RESULTS = {
    path.parent.name: json.loads(path.read_text())
    for path in sorted(RELEASES_DIRECTORY.glob("*/expected.json"))
}


def hash_trajectory(release, trajectory):
    """Return a hash of every step's observation, reward, done flags and position."""
    env = gym.make(trajectory["id"], **trajectory["options"])
    env.reset(seed=trajectory["seed"])
    if "snapshot" in trajectory:
        snapshot_path = RELEASES_DIRECTORY / release / trajectory["snapshot"]
        env.unwrapped.set_state(pe.Snapshot.load(snapshot_path))
    digest = hashlib.sha256()
    for action in trajectory["actions"]:
        observation, reward, terminated, truncated, info = env.step(int(action))
        is_dict = isinstance(observation, dict)
        arrays = [observation["body"], observation["tiles"]] if is_dict else [observation]
        arrays.append(np.array([reward, terminated, truncated, info["x"], info["y"]], "<f8"))
        digest.update(b"".join(array.tobytes() for array in arrays))
    return digest.hexdigest()[:16]


def compute_initial_logits(run_path):
    """Return a stored network's logits for the first observation."""
    agent = load_agent(RELEASES_DIRECTORY / run_path)
    observations, _ = gym.make_vec(agent.env_id, 1, **agent.options).reset(seed=0)
    return agent.compute_logits(observations)[0]
