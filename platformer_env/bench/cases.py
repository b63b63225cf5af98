"""The sets of benchmark cases, keyed by display label."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from platformer_env.batch import EnvConfig
from platformer_env.bench.baselines import COINRUN, DUMMY_VEC_ENV, GYMNAX, PUFFERLIB, is_installed
from platformer_env.bench.stepping import BenchmarkCase
from platformer_env.catalog import ENVS_BY_NAME, find_registration
from platformer_env.simulation.observations.config import TILE_ENCODINGS

BATCH_SIZES = (1, 64, 4096, 262_144)
GPU_BATCH_SIZES = (4096, 65_536, 1_048_576)
GPU_PIXEL_BATCH_SIZE = 16_384
LEVEL_COUNT = 1000  # `num_levels` for generated envs; one summary case measures unlimited levels
_BASIC_BATCH_SIZES = (64, 4096)
_MAX_PIXEL_BATCH_SIZE = 4096  # the frames of 262,144 envs would use more than 6 GB

_SUMMARY_CASES = [
    BenchmarkCase("classic", 4096),
    BenchmarkCase("classic", 4096, baseline=PUFFERLIB),
    BenchmarkCase("hard", 4096),
    BenchmarkCase("hard", 4096, num_levels=LEVEL_COUNT, baseline=PUFFERLIB),
    BenchmarkCase("classic", 64),
    BenchmarkCase("classic", 1, "single"),
    BenchmarkCase("classic", 4096, obs_type="tiles", frameskip=1),
    BenchmarkCase("classic", 4096, obs_type="tiles"),
    BenchmarkCase("hard", 4096, obs_type="tiles", num_levels=LEVEL_COUNT),
    BenchmarkCase(
        "hard", 64, obs_type="pixels", frameskip=1, num_levels=LEVEL_COUNT, baseline=COINRUN
    ),
    BenchmarkCase("classic", 1024, "sb3", baseline=DUMMY_VEC_ENV),
]
_INTERFACE_LABELS = {"single": "gym.make", "sb3": "SB3 VecEnv", "graph": "CUDA graph"}


def get_summary_cases() -> dict[str, BenchmarkCase]:
    """Return the default cases, except those that need a missing optional package."""
    return _index_by_label(filter(_can_run, _SUMMARY_CASES))


def get_env_cases(target: str) -> dict[str, BenchmarkCase]:
    """Return random-policy cases for `target`: each observation type with 1, 64 and 4,096 envs."""
    return _index_by_label(filter(_is_basic_case, _iterate_cases(target)))


def get_gpu_cases(device: str, target: str | None) -> dict[str, BenchmarkCase]:
    """Return the GPU cases for `target`, or for Classic and Hard if it is None.

    The smallest batch is also measured as a CUDA graph, because launch overhead dominates it.
    """
    numeric_variants = [("graph", GPU_BATCH_SIZES[0])]
    numeric_variants += [("vector", num_envs) for num_envs in GPU_BATCH_SIZES]
    pixel_variants = [("vector", GPU_PIXEL_BATCH_SIZE)]
    return _index_by_label(
        BenchmarkCase(
            name,
            num_envs,
            interface,
            obs_type,
            num_levels=_get_level_count(name),
            baseline=GYMNAX,
            device=device,
        )
        for name in ([target] if target else ["classic", "hard"])
        for obs_type in TILE_ENCODINGS
        for interface, num_envs in (pixel_variants if obs_type == "pixels" else numeric_variants)
    )


def get_all_cases() -> dict[str, BenchmarkCase]:
    """Return the summary cases and every combination of env, policy, interface and batch size."""
    grid_cases = [case for name in ENVS_BY_NAME for case in _iterate_cases(name) if _can_run(case)]
    extra_cases = [
        BenchmarkCase(
            "hard", 256, obs_type="pixels", frameskip=1, num_levels=LEVEL_COUNT, baseline=COINRUN
        ),
        BenchmarkCase("classic", 262_144, obs_type="tiles", num_threads=2),
    ]
    return get_summary_cases() | _index_by_label(grid_cases + extra_cases)


def _index_by_label(cases: Iterable[BenchmarkCase]) -> dict[str, BenchmarkCase]:
    return {_format_label(case): case for case in cases}


def _get_level_count(target: str) -> int:
    registration = find_registration(target)
    return LEVEL_COUNT if registration and registration.difficulty else 0


def _iterate_cases(target: str) -> Iterator[BenchmarkCase]:
    for policy, obs_type in itertools.product(("random", "competent"), TILE_ENCODINGS):
        single_env_case = BenchmarkCase(
            target, 1, "single", obs_type, policy=policy, num_levels=_get_level_count(target)
        )
        yield single_env_case
        for interface, num_envs in itertools.product(("vector", "sb3"), BATCH_SIZES):
            if obs_type != "pixels" or num_envs <= _MAX_PIXEL_BATCH_SIZE:
                yield dataclasses.replace(single_env_case, interface=interface, num_envs=num_envs)


def _is_basic_case(case: BenchmarkCase) -> bool:
    is_basic_batch = case.interface == "vector" and case.num_envs in _BASIC_BATCH_SIZES
    return case.policy == "random" and (case.interface == "single" or is_basic_batch)


def _can_run(case: BenchmarkCase) -> bool:
    if case.baseline == PUFFERLIB:
        return is_installed(PUFFERLIB)
    return case.interface != "sb3" or is_installed(DUMMY_VEC_ENV)


def _format_label(case: BenchmarkCase) -> str:
    """Return a label with the env name, non-default options, batch size and interface of `case`."""
    registration = find_registration(case.target)
    options = [f"{name}={value}" for name, value in _get_changed_options(case).items()]
    name = (
        registration.name if registration and registration in ENVS_BY_NAME.values() else case.target
    )
    label_fields = [name, *(options or ["default options"])]
    if registration and registration.difficulty and not case.num_levels:
        label_fields.append("endless stream")
    label_fields.append("1 env" if case.num_envs == 1 else f"{case.num_envs:,} envs")
    if case.interface in _INTERFACE_LABELS:
        label_fields.append(_INTERFACE_LABELS[case.interface])
    if case.policy != BenchmarkCase.policy:
        label_fields.append(f"{case.policy} play")
    if case.baseline == PUFFERLIB:  # otherwise the label equals that of the CartPole case
        label_fields.append(f"beside {PUFFERLIB}")
    return ", ".join(label_fields)


def _get_changed_options(case: BenchmarkCase) -> dict[str, Any]:
    env_id, options = case.get_env_options()
    options.pop("level", None)  # the label already contains `case.target`
    defaults = _get_default_options(env_id) | {"num_threads": 1, "device": "cpu"}
    options |= {"num_threads": case.num_threads, "device": case.device}
    return {name: value for name, value in options.items() if value != defaults[name]}


@functools.cache
def _get_default_options(env_id: str) -> dict[str, Any]:
    return vars(EnvConfig.from_kwargs(env_id))
