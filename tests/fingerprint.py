"""Trajectory hashes. `python tests/fingerprint.py [ID...]` prints them as JSON, for pinning."""

import hashlib
import json
import sys

import gymnasium as gym
import numpy as np
from scenes import ALL_IDS, GENERATED_IDS, JUMP_RIGHT, OBS_TYPES, RIGHT

NUM_ENVS = 8
STEP_COUNT = 120


def generate_actions(action_count):
    """Return actions with shape `[STEP_COUNT, NUM_ENVS]`, biased toward the right.

    They are derived from a hash, because numpy's generators may change between versions.
    """
    noise = np.frombuffer(hashlib.shake_128(b"actions").digest(NUM_ENVS * STEP_COUNT), np.uint8)
    choices = np.array([*range(action_count), *[RIGHT] * 3, *[JUMP_RIGHT] * 3])
    return choices[noise % len(choices)].reshape(STEP_COUNT, NUM_ENVS)


def compute_fingerprint(env_id, obs_type):
    """Return a hash of the observation bounds and of the step outputs under `generate_actions`."""
    # Episodes differ through their levels if those are generated, and else through sticky actions.
    repeat_probability = 0 if env_id in GENERATED_IDS else 0.1
    options = {"time_limit": 200, "repeat_action_probability": repeat_probability}
    envs = gym.make_vec(env_id, NUM_ENVS, obs_type=obs_type, **options)
    space = gym.spaces.flatten_space(envs.single_observation_space)
    digest = hashlib.sha256(np.array([space.low, space.high], "<f8").tobytes())
    envs.reset(seed=0)
    for actions in generate_actions(envs.single_action_space.n):
        observations, rewards, terminated, truncated, info = envs.step(actions)
        arrays = list(observations.values()) if obs_type == "tiles" else [observations]
        arrays += [rewards, terminated, truncated, info["x"], info["y"], info["is_success"]]
        for array in arrays:
            digest.update((array + array.dtype.type(0)).tobytes())  # adding 0 turns -0.0 into 0.0
    return digest.hexdigest()[:16]


if __name__ == "__main__":
    fingerprints = {
        env_id: {obs_type: compute_fingerprint(env_id, obs_type) for obs_type in OBS_TYPES}
        for env_id in sys.argv[1:] or ALL_IDS
    }
    print(json.dumps(fingerprints, indent=2))
