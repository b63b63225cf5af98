"""Bit-exact comparisons of the LLVM and CUDA backends with the numpy backend."""

import itertools
import operator
import subprocess
import sys

import numpy as np
import pytest

from platformer_env.compiler import language
from platformer_env.compiler.backend import get_active_backend
from platformer_env.compiler.backends.numpy_eager import NumpyBackend
from platformer_env.compiler.kernel import BoundKernel, Kernel
from platformer_env.compiler.language import Variable, get_env_index, varying_range, when, where
from platformer_env.compiler.memory import Buffer, Field

NUM_ENVS = 256  # one per pair of edge values
STATE, INTS, FLOATS, BYTES = map(Buffer, range(4), ("int32", "int32", "float32", "uint8"))
OUTPUTS = {
    dtype: Buffer(buffer_index, dtype)
    for buffer_index, dtype in enumerate(("int32", "float32", "float64", "uint8", "bool"), 4)
}
INT32_MIN, INT32_MAX = -(2**31), 2**31 - 1
SUBNORMAL = 1e-40
INT_VALUES = [0, 1, -1, 2, 7, 31, 32, 33, -32, 255, 65536, -65537, 2**24 + 1, 2**30]
INT_VALUES += [INT32_MAX, INT32_MIN]
FLOAT_VALUES = [0, -0.0, 1, -1, 0.5, -2.5, SUBNORMAL, 0.1, 3e9, -3e9, 2**31, 3e38]
FLOAT_VALUES += [np.inf, -np.inf, np.nan, 7.9]

EQUALITY = [operator.eq, operator.ne]
BITWISE = [operator.and_, operator.or_, operator.xor]
NUMERIC = [
    *(operator.add, operator.sub, operator.mul, language.minimum, language.maximum),
    *(operator.lt, operator.le, operator.gt, operator.ge, *EQUALITY),
    lambda x, _: -x,
    lambda x, _: abs(x),
    lambda x, _: 3 - x,
    lambda x, _: x > 1,
    lambda x, y: language.clamp(x, -2, y),
    lambda x, y: where(x < y, y, 5),
]
CASTS = [lambda x, _: x.to_int(), lambda x, _: x.to_float()]
DIVISIONS = [lambda x, _, divisor=divisor: x // divisor for divisor in (1, 3, 6, 7, 16, 2**30 + 1)]
DIVISIONS.append(lambda x, _: x % 47)
SHIFTS = [operator.lshift, operator.rshift, lambda _, y: 5 << y, lambda x, _: x >> 33]
FLOAT_ONLY = [
    lambda x, y: language.apply_binary("divide", x, y),
    lambda x, _: language.apply_unary("sqrt", x),
    lambda x, _: language.apply_unary("floor", x),
    lambda x, _: language.apply_unary("bitcast", language.apply_unary("bitcast", x) & INT32_MAX),
]
INT_ONLY = [*SHIFTS, *DIVISIONS, language.multiply_high, lambda x, _: x.has_bits(6)]
INT_ONLY.append(lambda x, y: language.apply_binary("truncate_divide", x, where(y > 0, y, -7)))
EXPRESSIONS_BY_DTYPE = {
    "int32": [*NUMERIC, *BITWISE, *CASTS, *INT_ONLY],
    "float32": [*NUMERIC, *CASTS, *FLOAT_ONLY],
    "bool": [*BITWISE, *EQUALITY, *CASTS, lambda x, _: ~x, lambda x, y: where(x, y, True)],
}


class ExampleState:
    field_names = ("counter", "result")
    counter = Field()
    result = Field()
    omitted_field = Field()


def load_operands(dtype):
    """Load the env's pair of edge values, as `dtype`."""
    pair = (FLOATS if dtype == "float32" else INTS).read(2 * get_env_index(), 2)
    return [value.has_bits(1) for value in pair] if dtype == "bool" else pair


def evaluate_expressions(dtype):
    for index, expression in enumerate(EXPRESSIONS_BY_DTYPE[dtype]):
        result = expression(*load_operands(dtype))
        output = OUTPUTS[get_active_backend().get_dtype(result.backend_value)]
        output[index * NUM_ENVS + get_env_index()] = result


def run_control_flow(_):
    state = ExampleState()
    x, y = load_operands("int32")
    total = Variable(0)
    is_positive_pair = Variable(False)
    for outer_index in varying_range(x & 3):
        with when(y.has_bits(2)):
            for inner_index in varying_range(outer_index + (y & 1)):
                total.value += inner_index + 1
        with when(y < 0, branchless=True):
            state.counter += 1
    with when(x == 12345):
        state.counter = -1
    state.omitted_field = 5
    total.value += state.omitted_field
    with language.when_scalarized(x == y):
        language.count_active_lanes()
        state.result = x + sum(INTS.read(2, 2))
        total.value += y
        is_positive_pair.value = y > 0
    total.value += is_positive_pair.value.to_int()
    language.run_adaptive_branch(
        x == 7, lambda: OUTPUTS["int32"].write(NUM_ENVS + 3 * get_env_index(), [x, y, 9])
    )
    language.run_adaptive_branch((x == 2) & (y == 2), language.count_active_lanes)
    OUTPUTS["int32"].per_env = total.value


def access_buffers(_):
    x, _ = load_operands("int32")
    env_index = get_env_index()
    floats = OUTPUTS["float32"]
    with when(x != 2):
        OUTPUTS["int32"].per_env = BYTES[env_index] + INTS.per_env
        OUTPUTS["float64"].write_per_env(x, 2**-16)
        OUTPUTS["bool"].per_env = x > 0
        copy_source = BYTES.get_rectangle(env_index, 16, (2, 3))
        OUTPUTS["uint8"].copy_rectangle(env_index * 6, copy_source, 1)
        blend_source = BYTES.get_rectangle(env_index, 16, (3, 4))
        floats.blend_rectangle(8 * NUM_ENVS + env_index * 14, blend_source, x & 127, 1, 0.5)
    for condition in (x != 1, x == x):  # streaming stores apply only if every lane is active
        with when(condition), floats.stream_rows(8):
            floats.copy_rectangle(env_index * 8, BYTES.get_rectangle(env_index, 17, (3, 2)), 0.25)
            floats.write(env_index * 8 + 6, [x, condition])


def access_out_of_bounds(_):
    index = load_operands("int32")[0]
    OUTPUTS["int32"][index] = INTS[index] | BYTES[index] | 1


PROGRAMS = [
    *((evaluate_expressions, dtype) for dtype in EXPRESSIONS_BY_DTYPE),
    (run_control_flow, None),
    (access_buffers, None),
]


def make_kernel(program, config, lane_count):
    return Kernel(program, config, lane_count, len(ExampleState.field_names))


def make_arrays(lane_count, float_values=FLOAT_VALUES):
    state_shape = NUM_ENVS // lane_count, len(ExampleState.field_names), lane_count
    return {
        STATE: np.zeros(state_shape, np.int32),
        INTS: np.array(list(itertools.product(INT_VALUES, repeat=2)), np.int32),
        FLOATS: np.array(list(itertools.product(float_values, repeat=2)), np.float32),
        BYTES: (np.arange(2 * NUM_ENVS) * 37).astype(np.uint8),
        **{buffer: np.zeros((48, NUM_ENVS), dtype) for dtype, buffer in OUTPUTS.items()},
    }


def run_eagerly(program, config=None, lane_count=16, float_values=FLOAT_VALUES):
    """Run `program` on the numpy backend, and return its arrays and its active lane count."""
    arrays = make_arrays(lane_count, float_values)
    arrays_by_index = {buffer.spec.buffer_index: array for buffer, array in arrays.items()}
    active_lane_count = 0
    for block_index in range(NUM_ENVS // lane_count):
        backend = NumpyBackend(lane_count, arrays_by_index, block_index)
        with backend.make_active():
            program(config)
        active_lane_count += backend.result
    return arrays, active_lane_count


def bind_cuda_kernel(gpu, program, config=None, float_values=FLOAT_VALUES):
    """Return `program` bound to new tensors on `gpu`, and those tensors."""
    torch = pytest.importorskip("torch")
    from platformer_env.compiler.cuda_runtime import BoundCudaKernel

    arrays = make_arrays(32, float_values)
    tensors = {buffer: torch.tensor(array, device=gpu.device) for buffer, array in arrays.items()}
    return BoundCudaKernel(gpu, make_kernel(program, config, 32), NUM_ENVS, tensors), tensors


def assert_bitwise_equal(actual, expected):
    assert any(expected[buffer].any() for buffer in OUTPUTS.values())
    for buffer, array in actual.items():
        np.testing.assert_array_equal(array, expected[buffer])
        is_number = ~np.isnan(array)  # the sign of NaN is unspecified
        assert array[is_number].tobytes() == expected[buffer][is_number].tobytes()


@pytest.mark.parametrize("lane_count", [1, 16, 64])
@pytest.mark.parametrize(("program", "config"), PROGRAMS)
def test_llvm_backend_matches_numpy(program, config, lane_count):
    expected_arrays, expected_count = run_eagerly(program, config, lane_count)
    arrays = make_arrays(lane_count)
    assert BoundKernel(make_kernel(program, config, lane_count), arrays)() == expected_count
    assert_bitwise_equal(arrays, expected_arrays)


@pytest.mark.parametrize(("program", "config"), PROGRAMS)
def test_cuda_backend_matches_numpy(gpu, program, config):
    float_values = FLOAT_VALUES
    if gpu.device.type == "cuda":  # CuPy compiles with subnormals flushed to zero
        float_values = [1e-3 if value == SUBNORMAL else value for value in FLOAT_VALUES]
    bound_kernel, tensors = bind_cuda_kernel(gpu, program, config, float_values)
    bound_kernel({})
    arrays = {buffer: tensor.numpy(force=True) for buffer, tensor in tensors.items()}
    assert_bitwise_equal(arrays, run_eagerly(program, config, 32, float_values)[0])


def test_expressions_cover_every_operation(monkeypatch):
    used_operations = set()
    apply_operation = NumpyBackend.apply_operation

    def record_operation(backend, operation, left, right):
        used_operations.add((backend.get_dtype(left), operation))
        return apply_operation(backend, operation, left, right)

    monkeypatch.setattr(NumpyBackend, "apply_operation", record_operation)
    for dtype in EXPRESSIONS_BY_DTYPE:
        run_eagerly(evaluate_expressions, dtype)
    assert used_operations == {
        (dtype, name) for dtype, names in language.OPERATIONS_BY_DTYPE.items() for name in names
    }


def test_integer_division_matches_python_floor_division():
    def divide_operands(_):
        results = [divide(*load_operands("int32")) for divide in DIVISIONS]
        OUTPUTS["int32"].write(get_env_index() * len(DIVISIONS), results)

    arrays, _ = run_eagerly(divide_operands)
    expected = [divide(x, y) for x in INT_VALUES for y in INT_VALUES for divide in DIVISIONS]
    assert arrays[OUTPUTS["int32"]].ravel()[: len(expected)].tolist() == expected


def test_float_to_int_cast_truncates_and_saturates():
    def cast_operand(_):
        OUTPUTS["int32"].per_env = load_operands("float32")[1].to_int()

    arrays, _ = run_eagerly(cast_operand)
    expected = [0, 0, 1, -1, 0, -2, 0, 0, INT32_MAX, INT32_MIN, *[INT32_MAX] * 3, INT32_MIN, 0, 7]
    assert arrays[OUTPUTS["int32"]][0, :16].tolist() == expected


def use_value_after_scope():
    with when(get_env_index() > 0):
        scoped_value = get_env_index()
    return scoped_value + 1


@pytest.mark.parametrize(
    ("invalid_program", "message"),
    [
        (lambda: get_env_index() + 0.5, "dtypes int32 and float32"),
        (
            lambda: where(get_env_index() > 0, get_env_index(), get_env_index() > 1),
            "dtypes int32 and bool",
        ),
        (lambda: (get_env_index() > 0) + (get_env_index() > 1), "bool does not support .* add"),
        (lambda: get_env_index().to_float() << 1, "float32 does not support .* left_shift"),
        (lambda: OUTPUTS["int32"].write_per_env(0.5), "cannot store float32"),
        (lambda: 1 if get_env_index() > 0 else 0, "cannot convert a Varying to bool"),
        (use_value_after_scope, "store it in a Variable"),
    ],
)
def test_numpy_and_llvm_backends_reject_invalid_program(invalid_program, message):
    with pytest.raises(Exception, match=message):
        run_eagerly(lambda _: invalid_program())
    with pytest.raises(Exception, match=message):
        BoundKernel(make_kernel(lambda _: invalid_program(), None, 16), make_arrays(16))


def test_cuda_backend_clamps_buffer_index(gpu):
    bound_kernel, tensors = bind_cuda_kernel(gpu, access_out_of_bounds)
    padded_output = tensors[INTS].new_zeros(48)
    bound_kernel({OUTPUTS["int32"]: padded_output[16:32]})
    assert padded_output[16:32].any()
    assert not padded_output[:16].any() and not padded_output[32:].any()


def test_llvm_backend_clamps_buffer_index():
    padded_output = np.zeros(48, np.int32)
    arrays = make_arrays(16) | {OUTPUTS["int32"]: padded_output[16:32]}
    BoundKernel(make_kernel(access_out_of_bounds, None, 16), arrays)()
    assert padded_output[16:32].any()
    assert not padded_output[:16].any() and not padded_output[32:].any()


EXTERNAL_PROGRAM_SOURCE = """
import constants
import numpy as np
from platformer_env.compiler.kernel import BoundKernel, Kernel
from platformer_env.compiler.memory import Buffer

STATE = Buffer(0, "int32")

def write_constant(_):
    STATE.per_env = constants.VALUE

array = np.zeros((1, 1, 1), np.int32)
BoundKernel(Kernel(write_constant, None, 1, 1), {STATE: array})()
print(array.item())
"""


def test_external_program_is_recompiled_after_dependency_edit(tmp_path):
    (tmp_path / "program.py").write_text(EXTERNAL_PROGRAM_SOURCE)
    for value in (1, 22):
        (tmp_path / "constants.py").write_text(f"VALUE = {value}")
        assert int(subprocess.check_output([sys.executable, tmp_path / "program.py"])) == value
