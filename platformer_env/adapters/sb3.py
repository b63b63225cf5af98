"""The Stable-Baselines3 `VecEnv` adapter."""

import dataclasses
import itertools
import time
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from platformer_env.adapters import common
from platformer_env.adapters.sb3_infos import Info, InfoBuilder, build_info_dicts
from platformer_env.adapters.sb3_proxy import EpisodeLog, SubEnvProxy
from platformer_env.batch import CpuBatch, EnvConfig, Snapshot
from platformer_env.batch.commands import SEED_STRIDE, validate_seed
from platformer_env.batch.config import OPTION_METADATA
from platformer_env.batch.level_selector import EnvIndices

_BATCH_ATTRIBUTES = ("level_sampler", "render_mode")  # settable, but only for all envs at once
_READ_ONLY_ATTRIBUTES = {"game", *OPTION_METADATA}.difference(_BATCH_ATTRIBUTES)


class PlatformerVecEnv(common.EnvMixin, VecEnv):
    """A batch that behaves like a `DummyVecEnv` of `PlatformerEnv`s in `Monitor` wrappers.

    `make_sb3` creates it. Each `info` also has "TimeLimit.truncated" and, when an episode ends,
    "terminal_observation" and "episode".

    Args:
        game: An env id.
        num_envs: The number of envs, from 1 to 4,194,304.
        seed: The seed of the first `reset`, or None for a random one.
        render_mode: None, "rgb_array", or "human", which displays env 0.
        num_threads: The number of threads that step envs and generate levels, from 1 to 1,024.
        autoreset_mode: Must be "same_step", the only mode of Stable-Baselines3.
        **options: The options in docs/environments.md. None selects an option's default.

    Raises:
        TypeError: If an option is unknown.
        ValueError: If an argument is invalid.
        LevelError: If a level cannot be loaded or is invalid.
    """

    def __init__(
        self,
        game: str,
        num_envs: int = 1,
        seed: int | None = None,
        render_mode: str | None = None,
        num_threads: int = 1,
        autoreset_mode: Any = "same_step",
        **options: Any,
    ) -> None:
        if common.parse_autoreset_mode(autoreset_mode) is not AutoresetMode.SAME_STEP:
            raise ValueError("autoreset_mode must be same-step for Stable-Baselines3")
        self._seed = None if seed is None else validate_seed(seed)
        config = EnvConfig.from_kwargs(game, **options)
        self.batch = batch = CpuBatch(config, num_envs, thread_count=num_threads)
        self.display = common.Display(batch, render_mode)
        self.render_mode = render_mode
        self.spec = dataclasses.replace(gym.spec(game), kwargs={"game": game, **options})
        self.episode_log = EpisodeLog()
        self.total_step_count = 0
        self._start_time = time.time()
        self._proxies: dict[int, SubEnvProxy] = {}
        self._episode_returns = np.zeros(batch.num_envs)
        self._info_builder = InfoBuilder(batch.num_envs, batch.info_buffers)
        super().__init__(
            batch.num_envs, common.build_observation_space(batch), common.build_action_space(batch)
        )
        self.metadata = common.build_metadata(batch)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Set the seed of the next `reset`.

        Args:
            seed: An integer from 0 to 2**150 - 1, or None for a random one.

        Returns:
            For each env i, the seed of an equivalent single env: `seed + i * 2**128`.

        Raises:
            ValueError: If `seed` is invalid.
        """
        self._seed = validate_seed(super().seed()[0] if seed is None else seed)
        return [self._seed + env_index * SEED_STRIDE for env_index in range(self.num_envs)]

    def reset(self) -> Any:
        """Reset all envs, with the pending `seed` and any "level" or "start" from `set_options`.

        Returns:
            The observations. The `info` dicts are stored in `reset_infos`.

        Raises:
            ValueError: If a reset option is invalid.
        """
        levels, starts = zip(*map(common.parse_single_reset_options, self._options), strict=True)
        has_levels = any(level is not None for level in levels)
        observations = self.reset_envs(self._seed, levels if has_levels else None, None, starts)
        self._seed = None
        self._reset_options()
        return observations

    def reset_envs(self, seed: Any, level: Any, mask: Any, start: Any) -> Any:
        """Reset the envs in `mask` (all if None), and return the observations of all envs."""
        outputs = self.batch.reset(seed, level, mask, start)
        self._begin_episodes(self.batch.all_env_indices if mask is None else np.flatnonzero(mask))
        self.display.reset_cameras()
        return outputs.get_observations()

    def step_async(self, actions: NDArray[Any]) -> None:
        """Store `actions`, with one row per env, for `step_wait`."""
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        """Step every env with the stored actions, and reset those whose episode ends.

        Returns:
            The observations, the float32 rewards, the done flags, and one `info` dict per env.

        Raises:
            ResetNeeded: If called before the first `reset`.
            ValueError: If an action is not in the action space. The envs are then unchanged.
        """
        batch = self.batch
        outputs = batch.step(self._actions)
        self._episode_returns += outputs.rewards
        self.total_step_count += 1
        infos = self._info_builder.build_infos(outputs)
        dones = outputs.terminated | outputs.truncated
        if batch.done_count:
            self._reset_done_envs(np.flatnonzero(dones), infos)
        if self.render_mode == "human":
            self.display.show_frame()
        return batch.outputs.get_observations(), batch.outputs.rewards, dones, infos

    def _reset_done_envs(self, env_indices: EnvIndices, infos: list[Info]) -> None:
        batch = self.batch
        lengths = -(-batch.state[env_indices, "tick"] // batch.config.frameskip)  # rounded up
        end_time = round(time.time() - self._start_time, 6)
        for env_index, length in zip(env_indices.tolist(), lengths.tolist(), strict=True):
            episode_return = self._episode_returns.item(env_index)
            self.episode_log.add_episode(env_index, episode_return, length, end_time)
            episode = {"r": round(episode_return, 6), "l": length, "t": end_time}
            infos[env_index]["episode"] = episode
        final_observations = batch.reset_done_envs(env_indices)
        for env_index, observation in zip(env_indices.tolist(), final_observations, strict=True):
            infos[env_index]["terminal_observation"] = observation
        self._begin_episodes(env_indices)

    def _begin_episodes(self, env_indices: EnvIndices) -> None:
        self._episode_returns[env_indices] = 0
        columns = self.batch.outputs.info
        infos = build_info_dicts(
            tuple(columns), [column[env_indices] for column in columns.values()]
        )
        for env_index, info in zip(env_indices.tolist(), infos, strict=True):
            self.reset_infos[env_index] = info

    def set_state(self, snapshot: Snapshot, env_indices: Sequence[int] | None = None) -> Any:
        """Restore a snapshot. The episode returns of the restored envs restart from 0.

        Args:
            snapshot: One state per entry of `env_indices`, or a single state for all of them.
            env_indices: The envs to overwrite. None selects all of them.

        Returns:
            The observations of all envs.

        Raises:
            ResetNeeded: If only some envs are restored before the first `reset`.
            TypeError: If `snapshot` is not a `Snapshot`.
            ValueError: If `env_indices` is invalid or does not match the length of `snapshot`, or
                if the snapshot has an incompatible level or physics.
        """
        observations = self.batch.set_state(snapshot, env_indices).get_observations()
        restored_rows = slice(None) if env_indices is None else np.atleast_1d(env_indices)
        self._episode_returns[restored_rows] = 0
        self.display.reset_cameras()
        return observations

    def get_images(self) -> Sequence[NDArray[np.uint8] | None]:
        """Return one uint8 image of shape (height, width, 3) per env."""
        return [self.display.render_frame(env_index) for env_index in range(self.num_envs)]

    def render(self, mode: str | None = None) -> NDArray[Any] | None:
        """Display env 0 in the "human" mode, or return all envs' images, tiled, for "rgb_array"."""
        if "human" not in (mode, self.render_mode):
            return super().render(mode)
        self.display.show_frame()
        return None

    def close(self) -> None:
        """Close the window of the "human" render mode, if it is open."""
        self.display.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Return the attribute `attr_name` of each env in `indices`, or of all envs."""
        if attr_name == "render_mode":  # `VecEnv.__init__` reads it, so avoid creating proxies
            return [self.render_mode] * len(self._get_env_indices(indices))
        return [getattr(proxy, attr_name) for proxy in self._get_proxies(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set the attribute `attr_name` of each env in `indices`, or of all envs, to `value`.

        Raises:
            ValueError: If `attr_name` is a constructor option other than "level_sampler" and
                "render_mode", or is one of those two and `indices` excludes an env.
        """
        if attr_name in _READ_ONLY_ATTRIBUTES:
            raise ValueError(f"{attr_name} is fixed at construction; pass it to make_sb3")
        if attr_name not in _BATCH_ATTRIBUTES:
            for proxy in self._get_proxies(indices):
                setattr(proxy, attr_name, value)
        elif len(set(self._get_env_indices(indices))) == self.num_envs:
            setattr(self, attr_name, value)
        else:
            raise ValueError(f"{attr_name} is shared by all envs, so it cannot be set by index")

    def env_method(
        self,
        method_name: str,
        *method_args: Any,
        indices: VecEnvIndices = None,
        **method_kwargs: Any,
    ) -> list[Any]:
        """Call the method `method_name` of each env in `indices`, and return the results."""
        if method_name == "set_wrapper_attr":
            return self._set_wrapper_attr(indices, *method_args, **method_kwargs)
        methods = self.get_attr(method_name, indices)
        return [method(*method_args, **method_kwargs) for method in methods]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """Return, for each env in `indices`, whether `Monitor` is a subclass of `wrapper_class`."""
        return [issubclass(Monitor, wrapper_class)] * len(self._get_env_indices(indices))

    def _set_wrapper_attr(
        self, indices: VecEnvIndices, name: str, value: Any, *, force: bool = True
    ) -> list[bool]:
        env_indices = self._get_env_indices(indices)
        is_set = [force or hasattr(proxy, name) for proxy in self._get_proxies(indices)]
        if any(is_set):
            self.set_attr(name, value, list(itertools.compress(env_indices, is_set)))
        return is_set

    def _get_env_indices(self, indices: VecEnvIndices) -> list[int]:
        selection: Any = slice(None) if indices is None else indices
        return self.batch.all_env_indices[selection].ravel().tolist()

    def _get_proxies(self, indices: VecEnvIndices) -> list[SubEnvProxy]:
        return [
            self._proxies.setdefault(env_index, SubEnvProxy(self, env_index))
            for env_index in self._get_env_indices(indices)
        ]
