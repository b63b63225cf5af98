"""Validation of actions and seeds, and their conversion to kernel commands and RNG keys."""

import hashlib
import secrets
from typing import Any

import numpy as np
from numpy.typing import NDArray

from platformer_env.compiler import array_headers
from platformer_env.compiler.jit import jit
from platformer_env.compiler.kernel import launch_kernel
from platformer_env.helpers.validation import is_integer, is_sequence, to_builtin
from platformer_env.world.actions import Button

INT64 = np.dtype(np.int64)
BUTTON_VALUES = np.array([button.value for button in Button], np.int64)
INVALID_ACTION, BUFFERS_MODIFIED = -1, -2  # error codes of `write_commands_and_launch`
MAX_ENV_COUNT = 1 << 22
# Env i of a batch with seed s is equivalent to a single env with seed s + i * SEED_STRIDE.
SEED_STRIDE = 1 << 128
SEEDED_FIELDS = ("rng_key", "episode_counter", "level_sample")  # the columns of `derive_rng_keys`


@jit
def write_commands(
    actions: NDArray[np.int64], action_count: int, commands: NDArray[np.int32]
) -> bool:
    """Copy `actions` to `commands`, and return whether all are in `range(action_count)`."""
    min_action = max_action = 0
    for env_index in range(len(actions)):
        min_action = min(min_action, actions[env_index])
        max_action = max(max_action, actions[env_index])
        commands[env_index] = actions[env_index] & 0xFF
    return min_action >= 0 and max_action < action_count


@jit
def write_commands_and_launch(
    actions: NDArray[np.int64],
    action_count: int,
    commands: NDArray[np.int32],
    output_headers: array_headers.HeaderRecords,
    kernel_handle: int,
    block_count: int,
) -> int:
    """Step `block_count` blocks in one compiled call, and return the number of done envs.

    Returns INVALID_ACTION or BUFFERS_MODIFIED if the kernel was not launched.
    """
    if not write_commands(actions, action_count, commands):
        return INVALID_ACTION
    if array_headers.get_modified_mask(output_headers):
        return BUFFERS_MODIFIED
    return launch_kernel(kernel_handle, 0, block_count)


def encode_actions(
    actions: Any, batch_shape: tuple[int, ...], is_multi_binary: bool
) -> NDArray[np.int64]:
    """Return one integer code per action. Validates shape and dtype, but not the codes' range."""
    array = np.asarray(actions)
    if array.dtype.kind in "US":
        raise ValueError(f"actions must be integers, not strings: {actions!r:.60}")
    expected_shape = (*batch_shape, len(Button)) if is_multi_binary else batch_shape
    if array.shape != expected_shape:
        raise ValueError(f"actions must have shape {expected_shape}, not {array.shape}")
    if not is_multi_binary:
        if array.dtype.kind not in "iu":
            raise ValueError(f"actions must be integers, not {array.dtype}: {actions!r}")
        return np.ascontiguousarray(array, INT64)
    is_pressed = array == 1  # Stable-Baselines3 samples buttons as floats
    if np.count_nonzero(is_pressed) != np.count_nonzero(array != 0):
        raise ValueError(f"each button of an action must be 0 or 1: {actions!r}")
    return np.atleast_1d(is_pressed.dot(BUTTON_VALUES))


def make_invalid_action_error(actions: NDArray[np.int64], action_count: int) -> ValueError:
    """Return the error for the first of `actions` that is outside `range(action_count)`."""
    env_index = np.flatnonzero((actions < 0) | (actions >= action_count))[0]
    env_label = f" for env {env_index}" if len(actions) > 1 else ""
    return ValueError(f"action {actions[env_index]}{env_label} is not from 0 to {action_count - 1}")


def validate_seed(seed: Any) -> int:
    if not is_integer(seed) or not 0 <= to_builtin(seed) < MAX_ENV_COUNT * SEED_STRIDE:
        raise ValueError(f"seed must be an integer from 0 to 2**150 - 1, not {seed!r}")
    return int(seed)


def derive_rng_keys(
    seed: Any, num_envs: int, is_first_reset: bool
) -> tuple[NDArray[np.bool_], NDArray[np.int32]]:
    """Return a mask of the envs to reseed, and the values of SEEDED_FIELDS as int32[env, field].

    `seed` is an integer, None, or a list with an integer or None per env. None keeps an env's RNG
    state, unless `is_first_reset`, in which case the seed comes from OS entropy.
    """
    if not is_sequence(seed):
        if seed is None and not is_first_reset:
            return np.zeros(num_envs, bool), np.zeros((num_envs, len(SEEDED_FIELDS)), np.int32)
        first_row, stream = _split_seed(seed)
        return np.ones(num_envs, bool), _generate_keys(stream, first_row + num_envs)[first_row:]
    if len(seed) != num_envs:
        raise ValueError(f"seed has {len(seed)} entries for {num_envs} envs")
    positions = list(map(_split_seed, seed))
    row_counts = {stream: row + 1 for row, stream in sorted(positions)}
    keys = {stream: _generate_keys(stream, row_count) for stream, row_count in row_counts.items()}
    reseed_mask = np.array([env_seed is not None or is_first_reset for env_seed in seed])
    return reseed_mask, np.array([keys[stream][row] for row, stream in positions])


def _split_seed(seed: Any) -> tuple[int, int]:
    """Return (row index, stream id) as `divmod(seed, SEED_STRIDE)`. None selects a random seed."""
    return divmod(secrets.randbits(128) if seed is None else validate_seed(seed), SEED_STRIDE)


def _generate_keys(stream: int, row_count: int) -> NDArray[np.int32]:
    byte_count = 4 * len(SEEDED_FIELDS) * row_count
    digest = hashlib.shake_128(stream.to_bytes(16, "little")).digest(byte_count)
    return np.frombuffer(digest, "<i4").reshape(row_count, len(SEEDED_FIELDS))
