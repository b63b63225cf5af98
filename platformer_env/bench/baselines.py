"""Benchmarks of the baseline envs, which are stepped with pre-sampled random actions."""

import contextlib
import importlib.util
import os
import tempfile
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from platformer_env.bench.timing import (
    Benchmark,
    get_sequence_length,
    run_action_sequence,
    run_single_env_sequence,
)

CARTPOLE = "CartPole"
COINRUN = "CoinRun"
DUMMY_VEC_ENV = "DummyVecEnv"
GYMNAX = "gymnax"
PUFFERLIB = "PufferLib"
_MODULES_BY_BASELINE = {
    CARTPOLE: "gymnasium",
    COINRUN: "procgen",
    DUMMY_VEC_ENV: "stable_baselines3",
    GYMNAX: "gymnax",
    PUFFERLIB: "pufferlib",
}
STEP_DESCRIPTIONS = {
    CARTPOLE: "one Euler step and four floats, in numpy (CartPoleVectorEnv), or CartPole-v1 alone",
    COINRUN: "one tick and a 64×64×3 frame, on 1,000 levels, in C++ on the calling thread",
    DUMMY_VEC_ENV: "our own single envs, looped over by Stable-Baselines3's DummyVecEnv",
    PUFFERLIB: "four ticks of its Breakout and 118 floats, in C on the calling thread",
    GYMNAX: "one step of MinAtar's Breakout and 400 floats, in `jax.lax.scan` on the same GPU",
}
_SCAN_LENGTH = 64


def is_installed(baseline: str) -> bool:
    return importlib.util.find_spec(_MODULES_BY_BASELINE[baseline]) is not None


def make_baseline_benchmark(
    baseline: str,
    num_envs: int,
    is_single_env: bool,
    device: str,
    env_id: str,
    options: dict[str, Any],
) -> Benchmark:
    """Return the benchmark of `baseline`. Only `DUMMY_VEC_ENV` uses `env_id` and `options`."""
    if baseline == COINRUN:
        return _make_coinrun_benchmark(num_envs)
    if baseline == GYMNAX:
        return _make_gymnax_benchmark(num_envs, device)
    env: Any
    if baseline == DUMMY_VEC_ENV:
        from stable_baselines3.common.vec_env import DummyVecEnv

        env = DummyVecEnv([lambda: gym.make(env_id, **options)] * num_envs)
    elif baseline == PUFFERLIB:
        env = _make_pufferlib_env(num_envs)
    else:
        env = gym.make("CartPole-v1") if is_single_env else gym.make_vec("CartPole-v1", num_envs)
    env.reset()
    action_count = getattr(env, "single_action_space", env.action_space).n
    max_length = 20 if baseline == DUMMY_VEC_ENV else 500
    length = min(get_sequence_length(num_envs), max_length)
    actions = _sample_actions(action_count, num_envs, length)
    if is_single_env:
        return Benchmark(lambda: run_single_env_sequence(env, actions[:, 0].tolist()), actions.size)
    return Benchmark(lambda: run_action_sequence(env, list(actions)), actions.size)


def _make_pufferlib_env(num_envs: int) -> Any:
    # Importing PufferLib creates a symlink in the working directory.
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        from pufferlib.ocean.breakout.breakout import Breakout
    return Breakout(num_envs=num_envs)


def _make_coinrun_benchmark(num_envs: int) -> Benchmark:
    import procgen

    env = procgen.ProcgenGym3Env(num_envs, "coinrun", num_levels=1000, num_threads=0)
    length = 1 + 2000 // num_envs
    action_sequence = _sample_actions(env.ac_space.eltype.n, num_envs, length).astype(np.int32)

    def run_workload() -> None:
        for actions in action_sequence:
            env.act(actions)
            env.observe()

    return Benchmark(run_workload, action_sequence.size)


def _make_gymnax_benchmark(num_envs: int, device: str) -> Benchmark:
    # By default JAX preallocates most GPU memory, which the platformer env also needs.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import gymnax
    import jax

    jax_device = _get_jax_device(device)
    env, env_params = gymnax.make("Breakout-MinAtar")
    host_actions = _sample_actions(env.num_actions, num_envs, _SCAN_LENGTH)
    action_sequence = jax.device_put(host_actions, jax_device)

    def step_envs(carry: Any, actions: Any) -> Any:
        rng_key, _, states = carry
        rng_key, step_key = jax.random.split(rng_key)
        env_keys = jax.random.split(step_key, num_envs)
        vectorized_step = jax.vmap(env.step, (0, 0, 0, None))
        observations, states, *_ = vectorized_step(env_keys, states, actions, env_params)
        return (rng_key, observations, states), None

    rng_key = jax.device_put(jax.random.key(0), jax_device)
    reset_keys = jax.random.split(rng_key, num_envs)
    carry = rng_key, *jax.vmap(env.reset, (0, None))(reset_keys, env_params)
    run_scan = jax.jit(lambda carry, actions: jax.lax.scan(step_envs, carry, actions)[0])

    def run_workload() -> None:
        nonlocal carry
        carry = jax.block_until_ready(run_scan(carry, action_sequence))

    return Benchmark(run_workload, action_sequence.size)


def _get_jax_device(device: str) -> Any:
    import jax

    platform, _, device_index = device.partition(":")
    try:
        return jax.devices(platform)[int(device_index or 0)]
    except RuntimeError as error:
        raise ValueError(f"gymnax is installed, but JAX cannot use device {device}") from error


def _sample_actions(action_count: int, num_envs: int, length: int) -> NDArray[np.int64]:
    return np.random.default_rng(0).integers(action_count, size=(length, num_envs))
