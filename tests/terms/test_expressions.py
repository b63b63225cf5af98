"""Random expressions give numpy's results, bit for bit on every backend."""

import random

import gymnasium as gym
import numpy as np
import pytest

from platformer_env import ops

ENV_ID = "Platformer/Classic-v1"
ENV_COUNT, INPUT_COUNT = 64, 6
SPECIAL_VALUES = [0.0, -0.0, 1, -1, 0.5, 31, 32, -33, 2**31, -(2**31), np.inf, -np.inf, np.nan]
OPERAND_COUNTS = {
    **dict.fromkeys(["negative", "absolute", "invert", "floor", "ceil", "sqrt", "isnan"], 1),
    **dict.fromkeys(["add", "subtract", "multiply", "divide", "less", "greater_equal"], 2),
    **dict.fromkeys(["equal", "not_equal", "bitwise_and", "bitwise_or", "bitwise_xor"], 2),
    **dict.fromkeys(["left_shift", "right_shift", "floor_divide", "remainder"], 2),
    **dict.fromkeys(["minimum", "maximum", "logical_and", "logical_or", "logical_xor"], 2),
    **dict.fromkeys(["logical_not", "square"], 1),
    "where": 3,
}
APPROXIMATE_FUNCTIONS = ["exp", "log", "sin", "cos", "tanh"]
NARROW_DTYPES = {"b": np.bool_, "i": np.int32, "f": np.float32}


def sample_inputs(seed):
    rng = np.random.default_rng(seed)
    shape = ENV_COUNT, INPUT_COUNT
    values = rng.normal(size=shape) * 10.0 ** rng.integers(-1, 4, shape)
    is_special = rng.random(shape) < 0.2
    return np.where(is_special, rng.choice(SPECIAL_VALUES, shape), values).astype(np.float32)


def convert_to_int(values):
    return np.clip(np.nan_to_num(values.astype(float)), -(2**31), 2**31 - 1).astype(np.int32)


def apply_numpy(name, operands):
    """Return numpy's result, computed in 32 bits. Its dtype's kind is numpy's own choice."""
    function = getattr(np, name)
    kind = function(*operands).dtype.kind
    first = 1 if name == "where" else 0
    kinds = {kind, *(operand.dtype.kind for operand in operands[first:])}
    dtype = NARROW_DTYPES[max(kinds, key="bif".index)]
    result = function(*operands[:first], *(operand.astype(dtype) for operand in operands[first:]))
    return result.astype(NARROW_DTYPES[kind])


def sample_program(seed, inputs, operand_counts, length):
    """Return (function name, operand indices) pairs, and numpy's value of every variable."""
    rng = random.Random(seed)
    values = [*inputs.T, *map(convert_to_int, inputs.T), *(inputs.T > 0)]
    program = []
    while len(program) < length:
        name = rng.choice(list(operand_counts))
        indices = [rng.randrange(len(values)) for _ in range(operand_counts[name])]
        operands = [values[index] for index in indices]
        has_floats = any(operand.dtype.kind == "f" for operand in operands)
        if has_floats and name in ("floor_divide", "remainder"):
            continue  # numpy computes these with extra precision
        try:
            with np.errstate(all="ignore"):
                values.append(apply_numpy(name, operands))
        except TypeError:  # such as a shift of a float
            continue
        program.append((name, indices))
    return program, values


def trace_program(program, state):
    inputs = state.params["inputs"]
    values = [*inputs, *(value.astype(int) for value in inputs), *(value > 0 for value in inputs)]
    for name, indices in program:
        values.append(getattr(np, name)(*(values[index] for index in indices)))
    return values


def split_integers(values):
    """Return values that float32 holds exactly: the two halves of an integer, or else the value."""
    return [
        part
        for value in values
        for part in ((value >> 16, value & 0xFFFF) if value.dtype == "int32" else (value,))
    ]


def make_envs(term, inputs, **options):
    envs = gym.make_vec(
        ENV_ID,
        len(inputs),
        observation_terms={"result": term},
        term_params={"inputs": inputs[0]},
        **options,
    )
    envs.unwrapped.set_term_params({"inputs": inputs})
    return envs


def observe_result(envs):
    result = envs.reset(seed=0)[0]["result"]
    return result if isinstance(result, np.ndarray) else result.numpy(force=True)


def assert_same_bits(actual, expected):
    """NaN payloads may differ."""
    actual, expected = (np.where(np.isnan(array), np.nan, array) for array in (actual, expected))
    np.testing.assert_array_equal(actual.view(np.int32), expected.view(np.int32))


@pytest.mark.parametrize("seed", [0, 1])
def test_random_expressions_have_the_values_and_dtypes_of_numpy(seed):
    inputs = sample_inputs(seed)
    program, expected = sample_program(seed, inputs, OPERAND_COUNTS, 150)

    def compute_values(state):
        values = trace_program(program, state)
        assert [value.dtype for value in values] == [value.dtype.name for value in expected]
        return split_integers(values)

    actual = observe_result(make_envs(compute_values, inputs))
    np.testing.assert_array_equal(actual, np.array(split_integers(expected), np.float32).T)


@pytest.mark.parametrize("seed", [2, 3])
def test_random_expressions_are_bit_identical_on_numpy_simd_and_cuda(gpu, seed):
    inputs = sample_inputs(seed)
    operand_counts = OPERAND_COUNTS | dict.fromkeys(APPROXIMATE_FUNCTIONS, 1)
    program, _ = sample_program(seed, inputs, operand_counts, 120)

    def compute_values(state):
        first, second, *_ = values = trace_program(program, state)
        looped = ops.while_loop(lambda value: value < first, lambda value: value * 3 + 1, 0.0, 9)
        noise = ops.random_normal(stream="noise"), ops.random_integer(-5, 99, stream="die")
        return split_integers([*values, first // second, first % second, looped, *noise])

    envs = make_envs(compute_values, inputs)
    simd = observe_result(envs)
    assert_same_bits(observe_result(make_envs(compute_values, inputs, device="cuda")), simd)
    for env_index in range(0, ENV_COUNT, 8):
        eager = envs.unwrapped.evaluate_term(compute_values, env_index=env_index)
        assert_same_bits(np.array(eager, np.float32), simd[env_index])


def test_transcendental_functions_have_the_documented_accuracy():
    rng = np.random.default_rng(0)
    count = 20_000
    angles = rng.uniform(-1, 1, count) * 10.0 ** rng.integers(-2, 6, count)
    columns = [rng.uniform(-87, 88, count), 10 ** rng.uniform(-37, 38, count), angles, angles]
    inputs = np.array([*columns, rng.normal(0, 3, count)], np.float32).T
    inputs[: count // 2, 1] = rng.uniform(0.5, 2, count // 2)
    inputs[: len(SPECIAL_VALUES)] = np.array(SPECIAL_VALUES)[:, None]
    inputs[:, 2:4][np.abs(inputs[:, 2:4]) == 2**31] = 0  # outside the documented range

    def compute_values(state):
        pairs = zip(APPROXIMATE_FUNCTIONS, state.params["inputs"], strict=True)
        return [getattr(ops, name)(value) for name, value in pairs]

    actual = observe_result(make_envs(compute_values, inputs))
    for column, name in enumerate(APPROXIMATE_FUNCTIONS):
        with np.errstate(all="ignore"):
            expected = getattr(np, name)(inputs[:, column].astype(float))
        is_relative = name in ("exp", "log")
        tolerances = {"rtol": 3e-7} if is_relative else {"rtol": 0, "atol": 3e-7}
        np.testing.assert_allclose(actual[:, column], expected, err_msg=name, **tolerances)


def test_elementwise_functions_call_numpy_outside_a_term():
    assert ops.clip(np.array([-2, 5]), 0, 3).tolist() == [0, 3]
    assert ops.hypot(3, 4) == 5
