"""The `gymnasium.Env` adapter, which wraps a batch of one env."""

import sys
import warnings
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from platformer_env.adapters import common
from platformer_env.batch import CpuBatch, EnvConfig, Snapshot
from platformer_env.batch.buffers import OutputBuffers, select_observations
from platformer_env.batch.commands import encode_actions, make_invalid_action_error, validate_seed
from platformer_env.compiler.kernel import get_kernel_runner
from platformer_env.world.level import Level
from platformer_env.world.physics import Physics

Info = dict[str, Any]

# The `info` keys that `step` updates in the template, or that are constant until an episode ends.
_TEMPLATE_KEYS = {
    "x",
    "y",
    "coins",
    "stomps",
    "is_success",
    "cause",
    "level",
    "level_index",
    "solution_length",
}


class _ObservationRows:
    """Views of row 0 of each array of a Dict observation. `copy` returns a dict of copies."""

    def __init__(self, arrays: dict[str, NDArray[Any]]) -> None:
        self._rows = [(key, array[0]) for key, array in arrays.items()]

    def copy(self) -> dict[str, NDArray[Any]]:
        return {key: row.copy() for key, row in self._rows}


class _ExtendedInfoTemplate:
    """An `info` template whose `copy` also reads the keys outside `_TEMPLATE_KEYS`."""

    def __init__(self, outputs: OutputBuffers) -> None:
        self._template = _build_info(outputs)
        self._views = [
            (key, outputs.info[key].data) for key in outputs.info.keys() - _TEMPLATE_KEYS
        ]

    def copy(self) -> Info:
        info = self._template.copy()
        for key, view in self._views:
            info[key] = view[0]
        return info


class _StepCache:
    """The references that `step` uses, valid until the next reset or restore.

    Scalars are accessed through memoryviews, which convert to Python numbers faster than arrays.
    """

    __slots__ = (
        "coins",
        "commands",
        "discrete_action_count",
        "info_template",
        "kernel_handle",
        "observation",
        "outputs",
        "rewards",
        "run_kernel",
        "stomps",
        "x",
        "y",
    )

    def __init__(self, batch: CpuBatch, render_mode: str | None) -> None:
        if not batch.is_started:
            raise gym.error.ResetNeeded("call reset() before step()")
        self.outputs = outputs = batch.outputs  # this reference keeps `kernel_handle` valid
        self.run_kernel = get_kernel_runner()
        self.kernel_handle = outputs.kernel_handle
        self.commands = batch.state.commands.data
        is_multi_binary = batch.action_map.is_multi_binary
        self.discrete_action_count = 0 if is_multi_binary else len(batch.buttons_by_code)
        self.observation: Any = None  # None unless the kernel alone produces the observation
        if not (batch.has_postprocessing or render_mode == "human"):
            arrays = outputs.get_observations()
            self.observation = _ObservationRows(arrays) if outputs.observation_dict else arrays[0]
        self.rewards = outputs.rewards.data
        self.info_template: Any = None
        if not _needs_array_info():
            is_extended = outputs.info.keys() - _TEMPLATE_KEYS
            self.info_template = (_ExtendedInfoTemplate if is_extended else _build_info)(outputs)
        self.x = outputs.info["x"].data
        self.y = outputs.info["y"].data
        self.coins = outputs.info["coins"].data
        self.stomps = outputs.info["stomps"].data


class PlatformerEnv(common.GymnasiumEnvMixin, gym.Env[Any, Any]):
    """A single platformer env, as created by `gym.make`.

    Args:
        game: An env id, or a short name such as "classic" for the newest version.
        render_mode: None, "rgb_array", or "human", which needs the `play` extra.
        **options: The options in docs/environments.md. None selects an option's default.

    Raises:
        TypeError: If an option is unknown.
        ValueError: If `game`, `render_mode` or an option's value is invalid.
        LevelError: If a level cannot be loaded or is invalid.
    """

    metadata = {"render_modes": common.RENDER_MODES, "render_fps": 15}  # noqa: RUF012

    def __init__(self, game: str, render_mode: str | None = None, **options: Any) -> None:
        self.batch = CpuBatch(EnvConfig.from_kwargs(game, **options), 1)
        self.display = common.Display(self.batch, render_mode)
        self.render_mode = render_mode
        self.metadata = common.build_metadata(self.batch)
        self.observation_space = common.build_observation_space(self.batch)
        self.action_space = common.build_action_space(self.batch)
        self._step_cache: _StepCache | None = None
        self._steps_after_end = -1  # negative while the episode is running
        if max_episode_steps := _find_wrapper_step_limit():
            self.batch.warn_if_unreachable(max_episode_steps)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        """Start a new episode.

        Args:
            seed: An integer from 0 to 2**150 - 1, or None to continue the current RNG stream.
            options: May have the keys "level" (a `Level`, a name, a path or a generated level's
                number) and "start" (the (column, row) of the feet's cell in room 0). Both apply
                to this episode only.

        Returns:
            The first observation and the `info` dict.

        Raises:
            ValueError: If `seed` or `options` is invalid. The env is then unchanged.
        """
        level, start = common.parse_single_reset_options(options)
        self._step_cache = None
        seed = None if seed is None else validate_seed(seed)
        outputs = self._reset_batch(seed, None if level is None else [level], None, start)
        return self._begin_episode(outputs), _build_info(outputs)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        """Advance the episode by `frameskip` ticks.

        After the episode has ended, this warns once and repeats the final step with a reward of 0,
        until `reset` is called.

        Args:
            action: An integer, or six values of 0 or 1 with `action_type="buttons"`.

        Returns:
            The observation, the reward, `terminated`, `truncated` and the `info` dict.

        Raises:
            ResetNeeded: If called before the first `reset`.
            ValueError: If `action` is not in the action space. The env is then unchanged.
        """
        # A step is so short that every additional call or lookup here is measurable.
        cache = self._step_cache
        if cache is None:
            cache = self._step_cache = _StepCache(self.batch, self.render_mode)
        commands, action_count = cache.commands, cache.discrete_action_count
        try:
            commands[0] = action
        except (TypeError, ValueError):
            action_count = 0
        if not 0 <= commands[0] < action_count:
            commands[0] = self._encode_action(action)
        if cache.observation is None:
            is_done = self.batch.run_commands()
            observation = self._get_observation(cache.outputs)
        else:
            run_kernel = cache.run_kernel
            is_done = run_kernel(cache.kernel_handle, 0, 1)
            observation = cache.observation.copy()
        if is_done or cache.info_template is None:
            if is_done:
                self._count_step_after_end()
            outputs = cache.outputs
            terminated, truncated = outputs.terminated.item(), outputs.truncated.item()
            return observation, cache.rewards[0], terminated, truncated, _build_info(outputs)
        info = cache.info_template.copy()
        info["x"] = cache.x[0]
        info["y"] = cache.y[0]
        info["coins"] = cache.coins[0]
        info["stomps"] = cache.stomps[0]
        return observation, cache.rewards[0], False, False, info

    def render(self) -> NDArray[np.uint8] | None:  # type: ignore[override]
        """Render the current state according to `render_mode`.

        Returns:
            A uint8 image of shape (height, width, 3) for "rgb_array", and otherwise None.

        Raises:
            ResetNeeded: If `render_mode` is set and `reset` has not been called.
        """
        if self.render_mode == "human":
            self.display.show_frame()
        return self.display.render_frame(0) if self.render_mode == "rgb_array" else None

    def close(self) -> None:
        """Close the window of the "human" render mode, if it is open."""
        self.display.close()

    def set_state(self, snapshot: Snapshot) -> Any:
        """Restore a snapshot. A frame stack restarts from the restored frame.

        Args:
            snapshot: The state of one env, from `get_state` or `Snapshot.load`.

        Returns:
            The observation of the restored state.

        Raises:
            TypeError: If `snapshot` is not a `Snapshot`.
            ValueError: If `snapshot` has several envs, or an incompatible level or physics.
        """
        self._step_cache = None
        return self._begin_episode(self._restore_snapshot(snapshot))

    def replace_levels(self, places: Sequence[int], levels: Sequence[Any]) -> None:
        """Replace levels in a fixed set, as documented in `EnvMixin.replace_levels`."""
        self._step_cache = None  # the kernel may be rebound, and "level_index" may change
        try:
            super().replace_levels(places, levels)
        finally:
            if self.batch.is_started:
                self.batch.refresh_outputs()

    @property
    def level(self) -> Level:
        """The level of the current episode."""
        return self.batch.get_scenario(0).level

    @property
    def physics(self) -> Physics:
        """The physics of the current episode, or the lower bound of its `PhysicsRange`."""
        return self.batch.get_scenario(0).physics.bounds[0]

    def get_keys_to_action(self) -> dict[tuple[str, ...], Any]:
        """Return the mapping from WASD and space keys to actions, for `gymnasium.utils.play`."""
        return self.batch.action_map.get_keys_to_action()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_step_cache": None}

    def _begin_episode(self, outputs: OutputBuffers) -> Any:
        self._steps_after_end = 0 if self.batch.done_count else -1
        self.display.reset_cameras()
        return self._get_observation(outputs)

    def _count_step_after_end(self) -> None:
        self._steps_after_end += 1
        if self._steps_after_end == 1:
            warnings.warn(
                "step() was called after the episode was terminated or truncated, and repeats the "
                "final step with no reward; call reset() first",
                stacklevel=3,
            )

    def _get_observation(self, outputs: OutputBuffers) -> Any:
        if self.render_mode == "human":
            self.display.show_frame()
        return select_observations(outputs.get_observations(), 0)

    def _encode_action(self, action: Any) -> int:
        if isinstance(action, str):
            expected = self.batch.action_map.describe_actions()
            raise ValueError(f"action must be {expected}; got the string {action!r}")
        codes = encode_actions(action, (), self.batch.action_map.is_multi_binary)
        action_count = len(self.batch.buttons_by_code)
        if not 0 <= codes[0] < action_count:
            raise make_invalid_action_error(codes, action_count)
        return int(codes[0])


def _find_wrapper_step_limit() -> int | None:
    """Return the `max_episode_steps` of the `gym.make` call that is constructing this env.

    `gym.make` passes it only to a `TimeLimit` wrapper, so it is read from the caller's frame.
    """
    caller = sys._getframe(2)
    if caller.f_code is not gym.make.__code__:
        return None
    return caller.f_locals.get("max_episode_steps")


def _build_info(outputs: OutputBuffers) -> Info:
    if _needs_array_info():
        return {key: np.array(values[0]) for key, values in outputs.info.items()}
    return {key: values.item() for key, values in outputs.info.items()}


def _needs_array_info() -> bool:
    """Return whether TorchRL is loaded, whose info reader requires values that have a `dtype`."""
    return "torchrl" in sys.modules
