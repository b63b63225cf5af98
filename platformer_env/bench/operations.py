"""Latency benchmarks of operations other than stepping, such as reset, planning and startup."""

import functools
import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from platformer_env.bench.cases import LEVEL_COUNT
from platformer_env.bench.timing import Benchmark, measure_throughput
from platformer_env.catalog import ENVS_BY_NAME
from platformer_env.formats import load_level, save_level
from platformer_env.generator import generate
from platformer_env.planner import solve
from platformer_env.world.level import Level
from platformer_env.world.tiles import Tile

_STARTUP_SCRIPT = (
    "import gymnasium, platformer_env; env = gymnasium.make({!r}); env.reset(); env.step(0)"
)


def measure_operations(seconds: float) -> Iterator[tuple[str, float]]:
    """Yield each operation's label and seconds per call, measured for about `seconds` each."""
    with tempfile.TemporaryDirectory() as directory:
        benchmarks = itertools.chain(
            _iterate_env_benchmarks(),
            _iterate_file_benchmarks(Path(directory)),
            _iterate_generator_and_planner_benchmarks(),
        )
        for label, benchmark in benchmarks:
            yield label, 1 / measure_throughput([benchmark], seconds)[0]
        for env_name in ("classic", "hard"):
            cache_directory = Path(directory, env_name)
            for label in ("first start", "later start"):
                yield f"{label} of {env_name}", _measure_startup(env_name, cache_directory)


def _iterate_env_benchmarks() -> Iterator[tuple[str, Benchmark]]:
    single_env: Any = gym.make(ENVS_BY_NAME["classic"].env_id, render_mode="rgb_array")
    vector_env: Any = gym.make_vec(ENVS_BY_NAME["hard"].env_id, 4096, num_levels=LEVEL_COUNT)
    envs_by_label = {
        "Classic, 1 env": single_env,
        f"Hard, num_levels={LEVEL_COUNT}, 4,096 envs": vector_env,
    }
    for label, env in envs_by_label.items():
        yield f"reset, {label}", Benchmark(env.reset)
        yield f"get_state, {label}", Benchmark(env.get_state)
        yield f"set_state, {label}", Benchmark(functools.partial(env.set_state, env.get_state()))
    yield "render 640×480", Benchmark(single_env.render)


def _iterate_file_benchmarks(directory: Path) -> Iterator[tuple[str, Benchmark]]:
    yield "load classic", Benchmark(lambda: load_level("classic"))
    level_path = directory / "large.txt"
    save_level(make_large_level(), level_path)
    make_env = functools.partial(gym.make, ENVS_BY_NAME["easy"].env_id, level=level_path)
    yield "make an env on a 999×999 file", Benchmark(make_env)


def _iterate_generator_and_planner_benchmarks() -> Iterator[tuple[str, Benchmark]]:
    level_numbers = itertools.count()

    def generate_next_level(difficulty: Any) -> Level:
        return generate(next(level_numbers), difficulty)

    for env_name, registration in ENVS_BY_NAME.items():
        if registration.difficulty:
            workload = functools.partial(generate_next_level, registration.difficulty)
            yield f"generate {env_name}", Benchmark(workload)
        env = gym.make(registration.env_id)
        env.reset(seed=0)
        yield f"plan {env_name}", Benchmark(functools.partial(solve, env), setup=env.reset)


def make_large_level() -> Level:
    """Return a 999×999 level with a floor every four rows and random gaps, coins and enemies."""
    rng = np.random.default_rng(0)
    tiles = np.zeros((999, 999), np.uint8)
    tiles[2::4] = rng.random((250, 999)) < 0.95
    tiles[1::4] = rng.choice([0, Tile.COIN, Tile.ENEMY_LEFT], (250, 999), p=[0.94, 0.05, 0.01])
    tiles[-1] = Tile.SOLID
    tiles[-2, -1] = Tile.EXIT
    tiles[1, :9] = Tile.EMPTY
    tiles[2, :9] = Tile.SOLID
    return Level.from_array(tiles, (0, 1))


def _measure_startup(env_name: str, cache_directory: Path) -> float:
    """Return the run time, in seconds, of a new Python process that steps the env once."""
    command = [sys.executable, "-c", _STARTUP_SCRIPT.format(ENVS_BY_NAME[env_name].env_id)]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache_directory)}
    start_time = time.perf_counter()
    subprocess.run(command, env=environment, capture_output=True, check=True)
    return time.perf_counter() - start_time
