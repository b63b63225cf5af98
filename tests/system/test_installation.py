"""Tests of an installed copy: the JIT cache, optional dependencies and source constraints."""

import ast
import os
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).parents[2]
SOURCE_PATHS = sorted([*ROOT.glob("platformer_env/**/*.py"), *ROOT.glob("agents/**/*.py")])
JUMP_SCRIPT = """
import gymnasium, platformer_env
assert platformer_env.__file__.startswith({site!r})
env = gymnasium.make("Platformer/Ledges-v1")
env.reset()
print(env.step(3)[-1]["y"])
"""
EXPECTED_Y = 10.103


class JumpResult(NamedTuple):
    y: object
    has_compiled: bool


def start_jump_process(site, **environment_overrides):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    return subprocess.Popen(
        [sys.executable, "-c", JUMP_SCRIPT.format(site=str(site))],
        cwd=site,
        env=environment | environment_overrides,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def wait_for_result(process):
    """Return the approximate `info["y"]` that `process` prints, and whether it compiled."""
    stdout, stderr = process.communicate()
    assert process.returncode == 0, stderr
    return JumpResult(pytest.approx(float(stdout), abs=1e-3), has_compiled="compiling" in stderr)


def run_jump_script(site, **environment_overrides):
    return wait_for_result(start_jump_process(site, **environment_overrides))


def iterate_ast_nodes(path):
    return ast.walk(ast.parse(path.read_text("utf-8")))


def iterate_imported_packages(path):
    for node in iterate_ast_nodes(path):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


@pytest.mark.slow
def test_cache_handles_concurrent_writers_corruption_and_source_changes(site):
    processes = [start_jump_process(site) for _ in range(3)]
    results = [wait_for_result(process) for process in processes]
    assert [result.y for result in results] == [EXPECTED_Y] * 3
    assert any(result.has_compiled for result in results)
    cache_paths = sorted(site.rglob("*.nbc"), key=lambda path: path.stat().st_size)
    truncated_path, corrupted_path = cache_paths[:2]
    truncated_path.write_bytes(b"")
    corrupted_path.write_bytes(corrupted_path.read_bytes().replace(b"\x48", b"\x49"))
    assert run_jump_script(site) == JumpResult(EXPECTED_Y, has_compiled=True)
    assert run_jump_script(site) == JumpResult(EXPECTED_Y, has_compiled=False)
    source_path = site / "platformer_env/simulation/mechanics/jumping.py"
    source = source_path.read_text()
    source_path.write_text(source.replace("-state.jump_speed, state.vy", "0, state.vy"))
    assert run_jump_script(site) == JumpResult(11, has_compiled=True)


@pytest.mark.slow
def test_env_steps_without_writable_cache_directory(site):
    # Root bypasses permissions, so block each cache directory with a regular file instead.
    for module_path in list(site.rglob("__init__.py")):
        (module_path.parent / "__pycache__").touch()
    file_path = str(site / "platformer_env/py.typed")
    result = run_jump_script(site, HOME=file_path, XDG_CACHE_HOME=file_path)
    assert result == JumpResult(EXPECTED_Y, has_compiled=True)
    assert not list(site.rglob("*.nbc"))


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX resource limits")
@pytest.mark.slow
def test_env_steps_when_cache_writes_fail(site):
    (site / "sitecustomize.py").write_text(
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))"
    )
    result = run_jump_script(site, PYTHONPATH=str(site), PYTHONDONTWRITEBYTECODE="1")
    assert result == JumpResult(EXPECTED_Y, has_compiled=True)
    assert not list(site.rglob("*.nbc"))


def test_base_install_steps_and_renders_without_torch_pygame_or_display():
    script = """
import sys
sys.modules.update(dict.fromkeys(["torch", "pygame", "stable_baselines3", "matplotlib"]))
import gymnasium, platformer_env.cli
env = gymnasium.make("Platformer/Classic-v1", render_mode="rgb_array")
env.reset()
first_frame = env.render()
env.step(5)
assert first_frame.std() > 5 and (env.render() != first_frame).any()
sys.exit(platformer_env.cli.main(["train", "classic"]))
"""
    environment = {
        name: value
        for name, value in os.environ.items()
        if name != "DISPLAY" and not name.startswith("SDL")
    }
    result = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    assert "pip install '.[train]'" in result.stderr
    assert "Traceback" not in result.stderr


def test_import_contracts_hold_for_installed_package(site):
    command = [Path(sys.executable).with_name("lint-imports"), "--config", ROOT / "pyproject.toml"]
    stdout = subprocess.run(
        [*command, "--no-cache"], cwd=site, capture_output=True, text=True
    ).stdout
    assert "2 kept, 0 broken" in stdout, stdout


def test_pyproject_lists_every_package():
    listed_packages = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"][
        "packages"
    ]
    package_paths = (
        path.parent.relative_to(ROOT) for path in ROOT.glob("platformer_env/**/__init__.py")
    )
    remapped_packages = {
        "platformer_env.agents",
        "platformer_env.agents.fast",
        "platformer_env.levels",
    }
    assert (
        set(listed_packages) == {".".join(path.parts) for path in package_paths} | remapped_packages
    )


def test_only_compiler_package_imports_numba_or_llvmlite():
    importer_paths = [
        path
        for path in SOURCE_PATHS
        if {"numba", "llvmlite"} & set(iterate_imported_packages(path))
    ]
    compiler_directory = ROOT / "platformer_env/compiler"
    assert importer_paths
    assert [path for path in importer_paths if not path.is_relative_to(compiler_directory)] == []


def test_source_uses_no_llvmlite_typed_pointers():
    usages = [
        f"{path}:{node.lineno}"
        for path in SOURCE_PATHS
        for node in iterate_ast_nodes(path)
        if isinstance(node, ast.Attribute) and node.attr in ("as_pointer", "pointee")
    ]
    assert usages == []


def test_source_parses_as_python_3_12():
    assert SOURCE_PATHS
    for path in SOURCE_PATHS:
        ast.parse(path.read_text("utf-8"), str(path), feature_version=(3, 12))
