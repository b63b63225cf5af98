"""Code shared by the adapters: spaces, rendering, seeding, and state and curriculum methods."""

import copy
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from platformer_env.batch import CpuBatch, Snapshot
from platformer_env.batch.buffers import OutputBuffers
from platformer_env.batch.options import LevelSampler
from platformer_env.batch.serialization import to_json_value
from platformer_env.batch.term_debugger import evaluate_term
from platformer_env.batch.term_options import TERM_OPTIONS
from platformer_env.helpers.validation import is_sequence, to_builtin, validate_choice
from platformer_env.render import View
from platformer_env.terms.term import TermFunction
from platformer_env.window.window import Window
from platformer_env.world.actions import Button
from platformer_env.world.room_objects import Cell, validate_cell
from platformer_env.world.tiles import TICKS_PER_SECOND

RENDER_MODES = ["human", "rgb_array"]
_UNKNOWN_SEED = -1  # Gymnasium's `np_random_seed` after `np_random` has been assigned
_DERIVED_SEED_LIMIT = 2**63


def build_observation_space(batch: CpuBatch) -> spaces.Space[Any]:
    """Return the observation space of one env."""
    boxes: dict[str, Any] = {
        key: spaces.Box(array.low, array.high, array.shape, np.dtype(array.buffer.spec.dtype).type)
        for key, array in batch.config.observation_arrays.items()
    }
    # Keyword arguments keep their order, whereas `spaces.Dict` sorts the keys of a mapping.
    return spaces.Dict(**boxes) if batch.has_dict_observation else next(iter(boxes.values()))


def build_action_space(batch: CpuBatch) -> spaces.Space[Any]:
    """Return the action space of one env."""
    if batch.action_map.is_multi_binary:
        return spaces.MultiBinary(len(Button))
    return spaces.Discrete(len(batch.action_map.discrete_actions))


def build_metadata(batch: CpuBatch) -> dict[str, Any]:
    steps_per_second = max(round(TICKS_PER_SECOND / batch.config.frameskip), 1)
    return {"render_modes": RENDER_MODES, "render_fps": steps_per_second}


def parse_autoreset_mode(value: Any) -> AutoresetMode:
    """Return the `AutoresetMode` for `value`: a member, a member's value or its lowercase name."""
    modes = {key: mode for mode in AutoresetMode for key in (mode, mode.value, mode.name.lower())}
    return modes[validate_choice("autoreset_mode", value, list(modes))]


def parse_reset_options(options: dict[str, Any] | None, names: Sequence[str]) -> list[Any]:
    """Return `options.get(name)` for each of `names`. Raises ValueError for any other key."""
    options = options or {}
    for name in options:
        validate_choice("a reset option", name, names)
    return [options.get(name) for name in names]


def parse_single_reset_options(options: dict[str, Any] | None) -> tuple[Any, Cell | None]:
    """Return (level, validated start cell) from one env's reset `options`; None if absent."""
    level, start = parse_reset_options(options, ["level", "start"])
    return level, None if start is None else validate_cell(start, "start")


class Display:
    """The renderer of a batch, with one camera per env, and the window of the "human" mode."""

    def __init__(self, batch: CpuBatch, render_mode: str | None) -> None:
        self.batch = batch
        self.render_mode = validate_choice("render_mode", render_mode, [None, *RENDER_MODES])
        self._views: dict[int, View] = {}
        self._window: Window | None = None

    def render_frame(self, env_index: int) -> NDArray[np.uint8]:
        if env_index not in self._views:
            self._views[env_index] = View(self.batch.config.sheets)
        return self._views[env_index].frame(self.batch.build_scene(env_index))

    def reset_cameras(self) -> None:
        """Disable camera smoothing for the next frame, after a discontinuous change of state."""
        for view in self._views.values():
            view.reset()

    def show_frame(self) -> None:
        """Display env 0 in the window."""
        frame = self.render_frame(0)
        if self._window is None:
            self._window = Window("platformer-env", frame.shape[1::-1])
        self._window.show(frame, build_metadata(self.batch)["render_fps"])

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
        self._window = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_window": None}


class EnvMixin:
    """The state, term and curriculum methods of the single, vector and Stable-Baselines3 envs."""

    batch: CpuBatch

    def get_state(self, env_indices: Sequence[int] | None = None) -> Snapshot:
        """Return an exact snapshot, including RNG state and levels, for `set_state`.

        Args:
            env_indices: The envs to include, in order. None includes all of them.

        Raises:
            ResetNeeded: If called before the first `reset`.
            ValueError: If `env_indices` is empty or has an index that is out of range.
        """
        return self.batch.get_state(env_indices)

    def get_state_arrays(self) -> dict[str, Any]:
        """Return a copy of the scalar attributes of a term's `state`, such as "x" and "grounded".

        Returns:
            One array of shape (num_envs,) per name. A GPU env returns tensors on its device.

        Raises:
            ResetNeeded: If called before the first `reset`.
        """
        return self.batch.get_state_arrays()

    def set_term_params(
        self, params: Mapping[str, Any], env_indices: Sequence[int] | None = None
    ) -> None:
        """Change parameters that `term_params` declared, from the next step or reset on.

        Args:
            params: A mapping from parameter name to one value of the declared shape for all
                selected envs, or to an array with one such row per selected env. A GPU env also
                accepts tensors.
            env_indices: The envs to change. None selects all of them.

        Raises:
            ValueError: If a name, a shape or an index is invalid. No parameter is then changed.
        """
        self.batch.set_term_params(params, env_indices)

    def get_term_params(self) -> dict[str, NDArray[np.float32]]:
        """Return a copy of each term parameter by name, as an array with one row per env."""
        return self.batch.get_term_params()

    def evaluate_term(self, function: TermFunction, action: Any = None, env_index: int = 0) -> Any:
        """Run a term eagerly on a copy of one env, so that `print` and a debugger show values.

        Args:
            function: A term function. It need not be in this env's term options.
            action: If not None, the copy is first stepped with this action, as it is before a
                reward term is evaluated. If None, `state.previous` equals `state`.
            env_index: The env to copy.

        Returns:
            The term's result, as a Python number or a list of them.

        Raises:
            ResetNeeded: If called before the first `reset`.
            ValueError: If `action` or `env_index` is invalid.
        """
        return evaluate_term(self.batch, function, action, env_index)

    def set_level_weights(self, weights: Any) -> None:
        """Set the sampling distribution over a fixed set of levels, from the next episode on.

        Args:
            weights: One finite, non-negative number per level, in the set's order, with at least
                one above 0. They are normalized. None restores the uniform distribution.

        Raises:
            ValueError: If `weights` is invalid, if the env has a `level_sampler`, or if it has
                neither `num_levels` nor a list of levels.
        """
        self.batch.set_level_weights(weights)

    def replace_levels(self, places: Sequence[int], levels: Sequence[Any]) -> None:
        """Replace levels in a fixed set. Running episodes and the weights are unaffected.

        A running episode whose level is removed from the set has an `info["level_index"]` of -1.

        Args:
            places: Indices into the level set.
            levels: A `Level`, name, path or generated level's number for each index in `places`.

        Raises:
            ValueError: If the lengths differ, an index is out of range, a level is incompatible
                with the env's spaces or physics, or the env has no fixed set of levels.
            LevelError: If a level cannot be loaded or is invalid.
        """
        self.batch.replace_levels(places, levels)

    @property
    def level_sampler(self) -> LevelSampler | None:
        """The function that maps a seeded `numpy.random.Generator` to a new episode's level.

        It returns a `Level`, a name, a path or a generated level's number. Assign None to sample
        from the env's level set instead.
        """
        return self.batch.config.level_sampler

    @level_sampler.setter
    def level_sampler(self, sampler: LevelSampler | None) -> None:
        self.batch.set_level_sampler(sampler)

    @property
    def spec(self) -> EnvSpec | None:
        """The `EnvSpec`, with its `kwargs` converted to JSON values so that `to_json` works."""
        return vars(self).get("_spec")

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._spec = spec and dataclasses.replace(spec, kwargs=self._convert_kwargs(spec.kwargs))
        if self._spec and (device := self._spec.kwargs.get("device")):
            self._spec.kwargs["device"] = str(device)

    def _convert_kwargs(self, kwargs: dict[str, Any]) -> dict[str, Any]:
        """Return `kwargs` as JSON values, with each term function replaced by a picklable trace."""
        terms = {name: getattr(self.batch.config, name) for name in kwargs.keys() & TERM_OPTIONS}
        return to_json_value(kwargs | terms)


class GymnasiumEnvMixin(EnvMixin):
    """Synchronization of the batch's RNG with Gymnasium's `np_random` and `np_random_seed`."""

    display: Display
    np_random: Any
    np_random_seed: Any
    _np_random: Any
    _np_random_seed: Any
    _synced_rng: object = False  # `np_random` as of the last seeding or restore of the batch

    def _reset_batch(self, seed: Any, level: Any, mask: Any, start: Any) -> OutputBuffers:
        if seed is None and self._np_random is self._synced_rng:
            return self.batch.reset(None, level, mask, start)
        outputs = self.batch.reset(
            self._derive_seed() if seed is None else seed, level, mask, start
        )
        self._update_np_random(seed)  # after the reset, so that a failed reset has no effect
        self._synced_rng = self.np_random
        return outputs

    def _derive_seed(self) -> Any:
        """Return `np_random_seed`, or a seed drawn from a copy of a user-assigned `np_random`."""
        if self.np_random_seed == _UNKNOWN_SEED:
            return copy.deepcopy(self.np_random).integers(_DERIVED_SEED_LIMIT)
        return self.np_random_seed

    def _update_np_random(self, seed: Any) -> None:
        if seed is None:
            if self.np_random_seed == _UNKNOWN_SEED:
                self.np_random.integers(_DERIVED_SEED_LIMIT)  # consume the draw of `_derive_seed`
        elif not is_sequence(seed):
            self._np_random, self._np_random_seed = seeding.np_random(int(seed))
        elif None not in (seeds := tuple(map(to_builtin, seed))):
            self._np_random = np.random.default_rng(seeds)
            self._np_random_seed = seeds

    def _restore_snapshot(
        self, snapshot: Snapshot, env_indices: Sequence[int] | None = None
    ) -> OutputBuffers:
        outputs = self.batch.set_state(snapshot, env_indices)
        self._synced_rng = self.np_random
        self.display.reset_cameras()
        return outputs
