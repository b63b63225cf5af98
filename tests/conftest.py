"""Fixtures shared by several test directories."""

import importlib.util
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
OPTIONAL_PACKAGES = {
    "torch": "training and CUDA",
    "minari": "datasets (h5py has no build for Python 3.15)",
}


def pytest_terminal_summary(terminalreporter):
    for package, feature in OPTIONAL_PACKAGES.items():
        if importlib.util.find_spec(package) is None:
            terminalreporter.write_line(f"{package} is missing: skipped the tests of {feature}")


@pytest.fixture(autouse=True)
def enable_threads_for_small_batches(monkeypatch):
    """Remove the minimum work per thread, so that small batches exercise `num_threads`."""
    monkeypatch.setattr("platformer_env.batch.cpu._MIN_TICKS_PER_THREAD", 1)


@pytest.fixture(params=["emulated", pytest.param("real", marks=pytest.mark.gpu)])
def gpu(request, monkeypatch):
    """Return an emulated CUDA device, or a real one under `make test-gpu`."""
    pytest.importorskip("torch")
    from cuda_emulator import EmulatedCudaDevice

    from platformer_env.compiler.cuda_runtime import CudaDevice

    if request.param == "real":
        return CudaDevice("cuda")
    monkeypatch.setattr("platformer_env.batch.gpu.CudaDevice", EmulatedCudaDevice)
    return EmulatedCudaDevice("cuda")


@pytest.fixture
def site(tmp_path):
    """Return a site-packages directory that holds a copy of the package with an empty JIT cache."""
    package_directory = tmp_path / "site/platformer_env"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "platformer_env", package_directory, ignore=ignore)
    for directory_name in ("levels", "agents"):
        shutil.copytree(ROOT / directory_name, package_directory / directory_name, ignore=ignore)
    return package_directory.parent


@pytest.fixture(scope="session")
def display():
    """Start an Xvfb server, and yield its DISPLAY string."""
    if shutil.which("Xvfb") is None:
        pytest.skip("needs Xvfb")
    # With -displayfd, the server selects a free display number and prints it when it is ready.
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x1024x24", "-nolisten", "tcp"]
    with subprocess.Popen([*command, "-noreset"], stdout=subprocess.PIPE, text=True) as server:
        try:
            display_number = server.stdout.readline().strip()
            assert display_number, "Xvfb did not start"
            yield f":{display_number}"
        finally:
            server.terminate()
