"""Per-env proxies for `get_attr` and `env_method`, since the `VecEnv` contains no single envs."""

from array import array
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from platformer_env.adapters import common
from platformer_env.batch import Snapshot
from platformer_env.batch.buffers import select_observations
from platformer_env.world.level import Level
from platformer_env.world.physics import Physics

_SHARED_ATTRIBUTES = (
    "observation_space",
    "action_space",
    "metadata",
    "render_mode",
    "spec",
    "level_sampler",
)


class EpisodeStatistics(NamedTuple):
    """The statistics of one env. Each array has one entry per completed episode."""

    returns: NDArray[np.float64]
    lengths: NDArray[np.float64]  # in steps
    end_times: NDArray[np.float64]  # in seconds since the env was created


class EpisodeLog:
    """The episode history of SB3's `Monitor` for all envs, in 32 bytes per episode."""

    def __init__(self) -> None:
        self._values = array("d")

    def add_episode(
        self, env_index: int, episode_return: float, length: int, end_time: float
    ) -> None:
        self._values.extend((env_index, episode_return, length, end_time))

    def get_statistics(self, env_index: int) -> EpisodeStatistics:
        rows = np.frombuffer(self._values).reshape(-1, 1 + len(EpisodeStatistics._fields))
        return EpisodeStatistics(*rows[rows[:, 0] == env_index, 1:].T)


class SubEnvProxy:
    """One env of a `PlatformerVecEnv`, with the interface of a `PlatformerEnv` in a `Monitor`."""

    def __init__(self, vec_env: Any, env_index: int) -> None:
        self._vec_env = vec_env
        self._env_index = env_index

    def __getattr__(self, name: str) -> Any:
        if name not in _SHARED_ATTRIBUTES:
            raise AttributeError(f"the envs have no attribute {name!r}")
        return getattr(self._vec_env, name)

    def get_wrapper_attr(self, name: str) -> Any:
        return getattr(self, name)

    def has_wrapper_attr(self, name: str) -> bool:
        return hasattr(self, name)

    @property
    def level(self) -> Level:
        return self._vec_env.batch.get_scenario(self._env_index).level

    @property
    def physics(self) -> Physics:
        return self._vec_env.batch.get_scenario(self._env_index).physics.bounds[0]

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """Reset this env, or all envs if the batch has never been reset."""
        vec_env, env_index = self._vec_env, self._env_index
        level, start = common.parse_single_reset_options(options)
        seeds = None if seed is None else [seed] * vec_env.num_envs
        mask = vec_env.batch.all_env_indices == env_index if vec_env.batch.is_started else None
        observations = vec_env.reset_envs(seeds, level, mask, start)
        return select_observations(observations, env_index), dict(vec_env.reset_infos[env_index])

    def render(self) -> NDArray[np.uint8]:
        return self._vec_env.display.render_frame(self._env_index)

    def get_state(self) -> Snapshot:
        return self._vec_env.get_state([self._env_index])

    def set_state(self, snapshot: Snapshot) -> Any:
        """Restore this env, or all envs if the batch has never been reset."""
        env_indices = [self._env_index] if self._vec_env.batch.is_started else None
        return select_observations(self._vec_env.set_state(snapshot, env_indices), self._env_index)

    def get_keys_to_action(self) -> dict[tuple[str, ...], Any]:
        return self._vec_env.batch.action_map.get_keys_to_action()

    def get_episode_rewards(self) -> list[float]:
        return self._get_statistics().returns.tolist()

    def get_episode_lengths(self) -> list[int]:
        return self._get_statistics().lengths.astype(int).tolist()

    def get_episode_times(self) -> list[float]:
        return self._get_statistics().end_times.tolist()

    def get_total_steps(self) -> int:
        return self._vec_env.total_step_count

    def _get_statistics(self) -> EpisodeStatistics:
        return self._vec_env.episode_log.get_statistics(self._env_index)
