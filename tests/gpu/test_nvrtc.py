"""Compilation of every kernel variant with NVRTC, which needs no GPU."""

import re

import gymnasium as gym
import pytest
from scenes import OBS_TYPES

from examples import exploration_bonus, ray_casts, safety_cost, wind

pytest.importorskip("torch")
nvrtc = pytest.importorskip("cupy").cuda.nvrtc

MAX_STACK_FRAME_BYTES = 32  # a few spilled registers
ALL_TERMS = safety_cost.TERMS | exploration_bonus.TERMS | wind.TERMS | ray_casts.TERMS


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env_name", "options"),
    [
        *(("Hard", {"obs_type": obs_type, "num_levels": 2}) for obs_type in OBS_TYPES),
        ("Classic", {"autoreset_mode": "disabled", "repeat_action_probability": 0.5}),
        ("TopDown", {"obs_type": "pixels", "pixels_size": 47, "autoreset_mode": "same_step"}),
        pytest.param("Hard", ALL_TERMS | {"num_levels": 2}, id="terms"),
    ],
    ids=str,
)
def test_kernels_compile_with_few_register_spills(env_name, options, monkeypatch):
    from cuda_emulator import EmulatedCudaDevice

    from platformer_env.compiler.cuda_runtime import NVRTC_OPTIONS

    sources = []
    monkeypatch.setattr(EmulatedCudaDevice, "compile_source", lambda _, text: sources.append(text))
    monkeypatch.setattr("platformer_env.batch.gpu.CudaDevice", EmulatedCudaDevice)
    gym.make_vec(f"Platformer/{env_name}-v1", 64, device="cuda", **options)
    assert len(sources) == (3 if options.get("obs_type") == "pixels" else 2)
    flags = (*NVRTC_OPTIONS, "-arch=sm_90", "-Xptxas=-v", "--no-cache", "-w")
    for source in sources:
        program = nvrtc.createProgram(source, "kernel.cu", (), ())
        try:
            nvrtc.compileProgram(program, flags)
        finally:
            log = nvrtc.getProgramLog(program)
            print(log)
        assert nvrtc.getCUBIN(program).startswith(b"\x7fELF")
        assert int(re.search(r"(\d+) bytes stack frame", log)[1]) <= MAX_STACK_FRAME_BYTES
        nvrtc.destroyProgram(program)
