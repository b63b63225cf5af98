"""The GPU env's interface: immutable outputs, CUDA graph capture and error reporting."""

import contextlib
import copy
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import ResetNeeded

from platformer_env.cli import main

torch = pytest.importorskip("torch")

EASY_ID = "Platformer/Easy-v1"


def make_gpu_envs(num_envs=35, **options):
    """Return a GPU env that has been reset with seed 0."""
    envs = gym.make_vec(EASY_ID, num_envs, device="cuda", **{"num_levels": 4} | options)
    envs.reset(seed=0)
    return envs


def make_right_actions(envs):
    return torch.full((envs.num_envs,), 2, device=envs.device)


def step_right(envs):
    return envs.step(make_right_actions(envs))


def assert_tensors_equal(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
def test_returned_tensors_are_never_overwritten(gpu, mode):
    envs = make_gpu_envs(autoreset_mode=mode, time_limit=12)
    result = step_right(envs)
    expected = copy.deepcopy(result)
    for _ in range(5):
        step_right(envs)
    envs.reset()
    assert_tensors_equal(result, expected)
    assert {tensor.device for tensor in (*result[:4], result[4]["x"])} == {gpu.device}


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
def test_write_into_fills_external_tensors(gpu, mode):
    envs, reference = (make_gpu_envs(autoreset_mode=mode, time_limit=12) for _ in range(2))
    observations = torch.zeros(5, 35, 160, device=gpu.device)
    rewards = torch.zeros(5, 35, device=gpu.device)
    for step in range(4):
        envs.write_into(observations=observations[step], rewards=rewards[step])
        result = step_right(envs)
        assert result[0].data_ptr() == observations[step].data_ptr()
        assert_tensors_equal(result, step_right(reference))
    envs.write_into()
    assert step_right(envs)[0].any() and rewards[2].any()
    assert not observations[4].any() and not rewards[4].any()
    valid = observations[0]
    for invalid in (valid.numpy(force=True), valid.double(), valid[1:], valid.T):
        with pytest.raises(ValueError, match="observations must be a contiguous"):
            envs.write_into(observations=invalid)


def test_write_into_rejects_misaligned_tensor(gpu):
    misaligned = torch.zeros(1 + 64 * 64 * 3, dtype=torch.uint8, device=gpu.device)[1:]
    with pytest.raises(ValueError, match="multiple of 4"):
        make_gpu_envs(1, obs_type="pixels").write_into(misaligned.view(1, 64, 64, 3))


@pytest.mark.parametrize(
    "options",
    [{}, {"autoreset_mode": "same_step", "action_type": "buttons", "obs_type": "pixels"}],
    ids=["default", "non-default"],
)
def test_graph_captures_steps_and_masked_resets(gpu, options):
    envs, reference = (make_gpu_envs(5, time_limit=40, **options) for _ in range(2))
    actions = torch.zeros(envs.action_space.shape, dtype=torch.int32, device=gpu.device)

    def run_iteration(envs):
        results = [envs.step(actions) for _ in range(3)]
        return results, envs.reset(options={"reset_mask": results[-1][4]["x"] > 4})

    replays = gpu.iterate_graph_replays(lambda: run_iteration(envs))
    for iteration in range(8):
        actions.copy_(torch.from_numpy(reference.action_space.sample()))
        assert_tensors_equal(next(replays), run_iteration(reference))
        if iteration == 3:  # the graph must continue from state that the host has modified
            assert_tensors_equal(envs.reset(seed=9), reference.reset(seed=9))
            with pytest.raises(ValueError, match="a CUDA graph references this env's levels"):
                envs.reset(options={"level": 99})
    assert envs.get_state() == reference.get_state()


def test_step_accepts_any_integer_actions(gpu):
    envs = make_gpu_envs(3)
    expected = make_gpu_envs(3).step(np.array([1, 2, 5]))
    strided = torch.tensor([[1, 0], [2, 0], [5, 0]], device=gpu.device)[:, 0]
    for actions in ([1, 2, 5], strided, strided.byte(), strided.int().cpu()):
        envs.reset(seed=0)
        assert_tensors_equal(envs.step(actions), expected)


@pytest.mark.parametrize("invalid_action", [6, -1, -2, 2**32, -(2**63)])
def test_invalid_device_action_acts_as_noop_and_raises_later(gpu, invalid_action):
    envs, reference = make_gpu_envs(), make_gpu_envs()
    actions = make_right_actions(envs)
    actions[33] = 0
    expected = reference.step(actions)
    actions[33] = invalid_action
    assert_tensors_equal(envs.step(actions), expected)
    gpu.synchronize()
    message = f"earlier step, action {invalid_action} for env 33 is not from 0"
    with pytest.raises(ValueError, match=message):
        step_right(envs)
    assert_tensors_equal(step_right(envs), step_right(reference))


def test_invalid_button_and_missing_reset_raise_later(gpu):
    envs = make_gpu_envs(action_type="buttons")
    buttons = torch.zeros(35, 6, device=gpu.device)
    buttons[7, 2] = 0.5
    envs.step(buttons)
    with pytest.raises(ValueError, match="a button for env 7 is neither 0 nor 1"):
        envs.get_state()
    envs = make_gpu_envs(1, autoreset_mode="disabled", time_limit=4)
    with pytest.raises(ResetNeeded, match="env 0, which had ended"):
        for _ in range(3):
            step_right(envs)
            gpu.synchronize()


def test_errors_detectable_on_host_raise_immediately(gpu):
    envs = make_gpu_envs(3)
    initial_state = envs.get_state()
    for actions, message in [
        ([0, 9, 0], "^action 9 for env 1"),
        (make_right_actions(envs)[1:], "shape"),
        (make_right_actions(envs).float(), "must be integers"),
    ]:
        with pytest.raises(ValueError, match=message):
            envs.step(actions)
    with pytest.raises(ValueError, match="reset_mask"):
        envs.reset(options={"reset_mask": make_right_actions(envs)})
    with pytest.raises(ValueError, match="num_levels"):
        envs.level_sampler = lambda rng: 3
    assert envs.get_state() == initial_state
    with pytest.raises(ResetNeeded):
        gym.make_vec(EASY_ID, 3, device="cuda", num_levels=4).step([0, 0, 0])


def test_out_of_memory_raises_memory_error_and_preserves_state(gpu, monkeypatch):
    def raise_out_of_memory(*_, **__):
        raise torch.OutOfMemoryError

    envs, reference = make_gpu_envs(), make_gpu_envs()
    with monkeypatch.context() as patches:
        patches.setattr(torch, "empty", raise_out_of_memory)
        patches.setattr("platformer_env.batch.gpu.copy_to_device", raise_out_of_memory)
        for operation in (make_gpu_envs, lambda: step_right(envs)):
            with pytest.raises(MemoryError, match="too little free memory; lower num_envs"):
                operation()
        with pytest.raises(MemoryError):
            envs.reset(options={"level": 99})
    assert_tensors_equal(step_right(envs), step_right(reference))
    assert envs.get_state() == reference.get_state()


def test_spec_round_trips_through_json(gpu):
    envs = gym.make_vec(EASY_ID, 3, device=torch.device("cuda"), num_levels=4)
    restored_envs = gym.make_vec(EnvSpec.from_json(envs.spec.to_json()))
    assert_tensors_equal(restored_envs.reset(seed=1), envs.reset(seed=1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "pass num_levels"),
        ({"num_levels": 4, "level_sampler": lambda rng: 1}, "level_sampler by num_levels"),
        ({"num_levels": 10**6}, "1,000,000 levels .* lower num_levels"),
        ({"num_levels": 4, "device": "gpu"}, "device must be 'cpu', 'cuda'"),
        ({"num_levels": 4, "device": "mps"}, "device must be 'cpu', 'cuda'"),
    ],
)
def test_unsupported_option_error_names_option(options, message):
    with pytest.raises(ValueError, match=message):
        gym.make_vec(EASY_ID, 4, **{"device": "cuda"} | options)


def test_missing_gpu_or_extra_reports_cause(monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    for command in ("train", "bench"):
        assert main([command, "hard", "--device", "cuda"]) == 2
        assert "needs an NVIDIA GPU" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(ImportError, match=r"needs cupy.*\[gpu\]"):
        make_gpu_envs()


def test_bench_command_times_steps_and_graphs(gpu, monkeypatch, capsys):
    monkeypatch.setattr("platformer_env.bench.cases.GPU_BATCH_SIZES", (8,))
    monkeypatch.setattr("platformer_env.bench.cases.GPU_PIXEL_BATCH_SIZE", 1)
    monkeypatch.setattr("platformer_env.bench.cases.TILE_ENCODINGS", ["features", "pixels"])
    assert main(["bench", "ledges", "--device", "cuda", "--seconds", "0"]) == 0
    rows = capsys.readouterr().out.splitlines()[1:4]
    assert all("device=cuda" in row for row in rows)
    assert ["CUDA graph" in row for row in rows] == [True, False, False]
    assert ["obs_type=pixels" in row for row in rows] == [False, False, True]


@pytest.mark.gpu
def test_step_uses_current_stream_without_synchronizing():
    envs, reference = make_gpu_envs(), make_gpu_envs()
    side_stream = torch.cuda.Stream()
    expected = step_right(reference)
    actions = make_right_actions(envs) * 0
    torch.cuda.synchronize()
    with torch.cuda.stream(side_stream):
        envs.step(actions)  # fills this stream's allocator cache
        envs.reset(seed=0)
        torch.cuda._sleep(10**9)
        actual = envs.step(actions.fill_(2))
        assert not side_stream.query()
    side_stream.synchronize()
    assert_tensors_equal(actual, expected)


@pytest.mark.gpu
def test_gpu_stores_65536_hard_levels():
    envs = gym.make_vec("Platformer/Hard-v1", 4096, device="cuda", num_levels=65_536)
    level_numbers = envs.reset(seed=0)[1]["level"].tolist()
    single_env = gym.make("Platformer/Hard-v1")
    for env_index in np.argsort(level_numbers)[-3:]:
        expected, _ = single_env.reset(options={"level": level_numbers[env_index]})
        assert np.array_equal(envs.reset(seed=0)[0][env_index].cpu(), expected)


def test_env_is_usable_after_inference_mode(gpu):
    def run_sequence(mode):
        with mode():
            envs = make_gpu_envs(frame_stack=2)
            envs.reset(options={"level": 1000})
            step_right(envs)
        envs.reset(seed=0)
        envs.set_level_weights([1, 2, 3, 4])
        return step_right(envs)

    assert_tensors_equal(run_sequence(torch.inference_mode), run_sequence(contextlib.nullcontext))


@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_default_device_does_not_affect_results(gpu):
    def run_sequence():
        envs = make_gpu_envs(autoreset_mode="same_step", obs_type="pixels", frame_stack=2)
        envs.set_state(envs.get_state())
        envs.reset(options={"reset_mask": np.arange(envs.num_envs) < 3})
        return step_right(envs)

    expected = run_sequence()
    with torch.device("cuda" if gpu.device.type == "cuda" else "meta"):
        assert_tensors_equal(run_sequence(), expected)


def test_capture_on_different_device_raises(monkeypatch):
    from platformer_env.compiler.cuda_runtime import CudaDevice

    gpu = CudaDevice.__new__(CudaDevice)
    gpu.device = torch.device("cuda", 1)
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 1)
    assert gpu.is_capturing
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    with pytest.raises(RuntimeError, match="captured on cuda:0, but this env is on cuda:1"):
        assert gpu.is_capturing
