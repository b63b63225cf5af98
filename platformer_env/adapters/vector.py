"""The `gymnasium.vector.VectorEnv` adapter."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from platformer_env.adapters import common
from platformer_env.batch import CpuBatch, EnvConfig, Snapshot
from platformer_env.compiler.memory import Buffer
from platformer_env.simulation import step_kernel

Info = dict[str, Any]
BoolArray = NDArray[np.bool_]


class PlatformerVectorEnv(common.GymnasiumEnvMixin, VectorEnv[Any, Any, Any]):
    """A batch of platformer envs on the CPU, as created by `gym.make_vec`.

    Args:
        game: An env id, or a short name such as "classic" for the newest version.
        num_envs: The number of envs, from 1 to 4,194,304.
        render_mode: None, "rgb_array", or "human", which displays env 0.
        autoreset_mode: "next_step", "same_step", "disabled", or an `AutoresetMode`.
        num_threads: The number of threads that step envs and generate levels, from 1 to 1,024.
            Results do not depend on it.
        disable_env_checker: Ignored. It is accepted because `gym.make_vec` forwards it.
        **options: The options in docs/environments.md. None selects an option's default.

    Raises:
        TypeError: If an option is unknown.
        ValueError: If an argument is invalid.
        LevelError: If a level cannot be loaded or is invalid.
    """

    metadata = {"render_modes": common.RENDER_MODES, "render_fps": 15}  # noqa: RUF012

    def __init__(
        self,
        game: str,
        num_envs: int = 1,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        num_threads: int = 1,
        disable_env_checker: bool | None = None,
        **options: Any,
    ) -> None:
        self.autoreset_mode = mode = common.parse_autoreset_mode(autoreset_mode)
        config = EnvConfig.from_kwargs(game, **options)
        self.batch = self._create_batch(config, num_envs, num_threads)
        self.display = common.Display(self.batch, render_mode)
        self.num_envs = self.batch.num_envs
        self.render_mode = render_mode
        self.metadata = common.build_metadata(self.batch) | {"autoreset_mode": mode}
        self.single_observation_space = common.build_observation_space(self.batch)
        self.single_action_space = common.build_action_space(self.batch)
        self.observation_space = _broadcast_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._uses_fast_path = mode is AutoresetMode.NEXT_STEP and render_mode != "human"

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Any, Info]:
        """Start new episodes.

        Args:
            seed: An integer, from which each env's seed is derived; a list with an integer or None
                per env; or None to continue the current RNG streams.
            options: May have the key "level", with one level for all envs or a list with a level
                or None per env; the key "start", with one (column, row) in room 0 for all envs, a
                list with a cell or None per env, or an integer array of shape (num_envs, 2); and
                the key "reset_mask", with num_envs booleans that select the envs to reset.

        Returns:
            The observations of all envs, and the `info` dict of arrays with shape (num_envs,).

        Raises:
            ResetNeeded: If the first reset excludes an env.
            ValueError: If `seed` or `options` is invalid. The envs are then unchanged.
        """
        level, mask, start = common.parse_reset_options(options, ["level", "reset_mask", "start"])
        outputs = self._reset_batch(seed, level, mask, start)
        self._render_if_human()
        return self._get_observations(outputs), self._build_info(outputs, mask)

    def step(self, actions: Any) -> tuple[Any, NDArray[np.float32], BoolArray, BoolArray, Info]:
        """Advance every env by `frameskip` ticks, and reset envs according to `autoreset_mode`.

        Args:
            actions: Integers with shape (num_envs,), or values of 0 or 1 with shape (num_envs, 6)
                with `action_type="buttons"`.

        Returns:
            The observations, the float32 rewards, `terminated`, `truncated` and the `info` dict.
            Every array has num_envs rows. Later calls do not modify these arrays, except those
            that were passed to `write_into`.

        Raises:
            ResetNeeded: If called before the first `reset`, or with a done env while autoreset is
                disabled.
            ValueError: If `actions` is not in the action space. The envs are then unchanged.
        """
        if not self._uses_fast_path:
            return self._step_slow_path(actions)
        outputs = self.batch.step(actions)
        return (
            # `get_observations`, inlined because the call is measurable in a small batch.
            outputs.observation_dict.copy() if outputs.observation_dict else outputs.observations,
            outputs.rewards,
            outputs.terminated,
            outputs.truncated,
            outputs.masked_info.copy(),
        )

    def render(self) -> tuple[NDArray[np.uint8], ...] | None:  # type: ignore[override]
        """Render the current state according to `render_mode`.

        Returns:
            One uint8 image of shape (height, width, 3) per env for "rgb_array", and otherwise None.

        Raises:
            ResetNeeded: If `render_mode` is set and `reset` has not been called.
        """
        self._render_if_human()
        if self.render_mode != "rgb_array":
            return None
        return tuple(self.display.render_frame(env_index) for env_index in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        self.display.close()

    def set_state(self, snapshot: Snapshot, env_indices: Sequence[int] | None = None) -> Any:
        """Restore a snapshot. The frame stacks of the restored envs restart.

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
        return self._get_observations(self._restore_snapshot(snapshot, env_indices))

    def write_into(
        self,
        observations: Any = None,
        rewards: Any = None,
        terminated: Any = None,
        truncated: Any = None,
    ) -> None:
        """Make later calls write their results into the caller's arrays, and return those arrays.

        Each array must be writable and C-contiguous; a GPU env takes tensors on its device. For an
        argument of None, the env allocates the array of that result.

        Args:
            observations: An array with the shape and dtype of `observation_space`, or a dict of
                arrays for a Dict space.
            rewards: A float32 array with shape (num_envs,).
            terminated: A bool array with shape (num_envs,).
            truncated: A bool array with shape (num_envs,).

        Raises:
            ValueError: If an array has the wrong type, shape, dtype or memory layout.
        """
        targets = [
            ("rewards", step_kernel.REWARDS, rewards),
            ("terminated", step_kernel.TERMINATED, terminated),
            ("truncated", step_kernel.TRUNCATED, truncated),
        ]
        if observations is not None:
            targets += self._match_observation_buffers(observations)
        arrays = {}
        for name, buffer, array in targets:
            if array is not None:
                self.batch.check_external_array(name, buffer, array)
                arrays[buffer] = array
        self.batch.write_into(arrays)

    def _match_observation_buffers(self, observations: Any) -> list[tuple[str, Buffer, Any]]:
        """Return (name, buffer, array) for each array in the caller's `observations`."""
        buffers = self.batch.observation_buffers
        if not self.batch.has_dict_observation:
            return [("observations", buffer, observations) for buffer in buffers.values()]
        if not isinstance(observations, dict) or observations.keys() != buffers.keys():
            raise ValueError(f"observations must be a dict of {' and '.join(map(repr, buffers))}")
        return [(key, buffer, observations[key]) for key, buffer in buffers.items()]

    def _step_slow_path(self, actions: Any) -> tuple[Any, Any, BoolArray, BoolArray, Info]:
        batch, mode = self.batch, self.autoreset_mode
        if batch.done_count and mode is AutoresetMode.DISABLED:
            self._check_no_env_done()
        batch.step(actions)
        final_info = {}
        if batch.done_count and mode is AutoresetMode.SAME_STEP:
            final_info = self._reset_done_envs()
        self._render_if_human()
        outputs = batch.outputs
        observations, info = outputs.get_observations(), outputs.masked_info | final_info
        return observations, outputs.rewards, outputs.terminated, outputs.truncated, info

    def _check_no_env_done(self) -> None:
        if done_indices := self.batch.get_done_indices().tolist():
            raise ResetNeeded(
                f"envs {done_indices} have ended; reset them with options={{'reset_mask': ...}}"
            )

    def _reset_done_envs(self) -> Info:
        """Apply same-step autoreset, and return the `info` entries of the ended episodes."""
        info = self.batch.outputs.info
        done_mask = info["cause"] != 0
        done_indices = np.flatnonzero(done_mask)
        final_observations = np.full(self.num_envs, None, object)
        # Built first, because the reset overwrites `info`.
        final_info = self._build_final_info(final_observations, info, done_mask)
        observations = self.batch.reset_done_envs(done_indices)
        for env_index, observation in zip(done_indices.tolist(), observations, strict=True):
            final_observations[env_index] = observation
        return final_info

    def _build_final_info(self, final_observations: Any, info: Info, done_mask: Any) -> Info:
        """Return the entries that Gymnasium adds to `info` under same-step autoreset."""
        entries = {"final_obs": final_observations, "final_info": self._mask_info(info, done_mask)}
        return entries | self._build_key_masks(entries, done_mask)

    def _mask_info(self, info: Info, mask: Any) -> Info:
        """Return `info` in Gymnasium's format for a subset of envs, with zeros outside `mask`."""
        masked_values = {key: self._mask_values(values, mask) for key, values in info.items()}
        return masked_values | self._build_key_masks(info, mask)

    def _render_if_human(self) -> None:
        if self.render_mode == "human":
            self.display.show_frame()

    # `PlatformerGpuEnv` overrides the remaining methods.

    def _create_batch(self, config: EnvConfig, num_envs: int, thread_count: int) -> Any:
        autoreset = self.autoreset_mode is AutoresetMode.NEXT_STEP
        return CpuBatch(config, num_envs, autoreset, thread_count)

    def _get_observations(self, outputs: Any) -> Any:
        return outputs.get_observations()

    def _build_info(self, outputs: Any, mask: Any) -> Info:
        if mask is None:
            return outputs.masked_info.copy()
        return self._mask_info(outputs.info, np.asarray(mask))

    def _mask_values(self, values: Any, mask: Any) -> Any:
        return np.where(mask, values, values.dtype.type(0))

    def _build_key_masks(self, info: Info, mask: Any) -> Info:
        return {f"_{key}": mask.copy() for key in info}


def _broadcast_space(space: Any, num_envs: int) -> Any:
    """Return `batch_space(space, num_envs)` with its bounds as broadcast views, to save memory."""
    if isinstance(space, spaces.Dict):
        return spaces.Dict(
            {key: _broadcast_space(subspace, num_envs) for key, subspace in space.items()}
        )
    batched_space = batch_space(space, 1)
    batched_space._shape = shape = (num_envs, *space.shape)
    for attribute in ("low", "high", "bounded_below", "bounded_above"):
        setattr(batched_space, attribute, np.broadcast_to(getattr(space, attribute), shape))
    return batched_space
