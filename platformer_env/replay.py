"""Recorded episodes, and their file format."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike, NDArray

from platformer_env import stored_terms
from platformer_env.batch.commands import BUTTON_VALUES, encode_actions, validate_seed
from platformer_env.batch.config import EnvConfig, get_option_names
from platformer_env.batch.options import LevelSpec, OptionCategory
from platformer_env.batch.serialization import migrate_stored_options, to_json_value
from platformer_env.batch.term_options import (
    ParameterValues,
    get_parameter_shapes,
    validate_parameters,
)
from platformer_env.formats import level_from_dict, level_to_dict
from platformer_env.helpers import json_envelope
from platformer_env.helpers.files import StrPath, write_file_atomically
from platformer_env.helpers.validation import is_sequence, to_builtin, validate_int
from platformer_env.parameter_log import ParameterChanges
from platformer_env.terms.term import TermError
from platformer_env.world.actions import ALL_BUTTON_COMBINATIONS, ActionMap, Button
from platformer_env.world.level import Level
from platformer_env.world.room_objects import Cell, validate_cell

REPLAY_SUFFIX = ".replay"
_FORMAT_NAME = "platformer-env replay"
_BASE_FORMAT_VERSION = 1
# The version of files with terms, `term_params` or `start`, which version 1 readers would ignore.
_FORMAT_VERSION = 2
_STORED_TERM_OPTIONS = (*stored_terms.DYNAMICS_TERM_OPTIONS, "reward_terms")
_OMITTED_IF_NONE = (*_STORED_TERM_OPTIONS, "term_params")
_STORED_OPTIONS = [
    *get_option_names(OptionCategory.ACTION | OptionCategory.DYNAMICS),
    *_STORED_TERM_OPTIONS,
]


class ReplayStep(NamedTuple):
    """An action, followed by the five values that `env.step(action)` returned."""

    action: Any
    observation: Any
    reward: float
    terminated: bool
    truncated: bool
    info: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Replay:
    """The inputs that reproduce one episode exactly. Create it with `Replay.of` or `Replay.load`.

    Attributes:
        env_id: The versioned env id.
        options: The options that affect actions, dynamics and rewards, with terms in traced form.
        level: The level of the episode.
        seed: The seed to pass to `reset`.
        actions: The actions, with shape (step_count,), or (step_count, 6) with
            `action_type="buttons"`.
        start: The "start" option of `reset`, or None.
        term_param_changes: By step index, the term parameters that are set before that step.
    """

    env_id: str
    options: dict[str, Any]
    level: Level
    seed: int
    actions: NDArray[np.integer]
    start: Cell | None = None
    term_param_changes: ParameterChanges = field(default_factory=dict)

    @staticmethod
    def of(
        env_id: str,
        options: Mapping[str, Any],
        level: LevelSpec | None,
        seed: int,
        actions: ArrayLike,
        *,
        start: Cell | None = None,
        term_param_changes: Mapping[int, ParameterValues] | None = None,
    ) -> "Replay":
        """Create the replay of an episode of `gym.make(env_id, **options)`.

        Args:
            env_id: An env id or a short name.
            options: The env's options. Those that affect only observations or `info` are not
                stored. `term_params` holds the values at the time of `reset`.
            level: The level that was passed to `reset`, or None if the env has only one.
            seed: The seed that was passed to `reset`.
            actions: The episode's actions, with one row per step.
            start: The (column, row) that was passed to `reset`, if any.
            term_param_changes: By step index, the argument of the `set_term_params` call that
                preceded that step. Index 0 also represents a call before `reset`.

        Raises:
            ValueError: If the arguments do not determine one level and one physics, or if an
                option, `seed`, an action, `start` or a parameter change is invalid.
        """
        config = _build_episode_config(env_id, options, level)
        if len(config.level) != 1 or len(config.physics) > 1:
            raise ValueError("a replay stores one episode, so it needs one level and one physics")
        physics = config.get_physics(config.level[0], 0)
        stored_options = {
            name: getattr(config, name)
            for name in _STORED_OPTIONS
            if name not in _OMITTED_IF_NONE or getattr(config, name)
        }
        stored_options["physics"] = physics
        actions = _validate_actions(actions, config.build_action_map(physics.bounds[0]))
        return Replay(
            config.registration.env_id,
            stored_options,
            config.level[0],
            validate_seed(seed),
            actions,
            None if start is None else validate_cell(to_builtin(start), "start"),
            _validate_changes(term_param_changes or {}, config, len(actions)),
        )

    def make_env(self, **options: Any) -> gym.Env[Any, Any]:
        """Create an env with the replay's level and options.

        The env's `reset` applies the replay's `start` and initial `term_params`.

        Args:
            **options: Options that do not affect the trajectory, such as `obs_type`,
                `render_mode`, `reward`, `observation_terms` and `info_terms`.

        Raises:
            ValueError: If `options` has `level`, or an option that affects actions or dynamics.
        """
        if conflicts := options.keys() & {*_STORED_OPTIONS, "level"} - {"reward"}:
            raise ValueError(f"a replay has its own {', '.join(sorted(conflicts))}")
        env = gym.make(self.env_id, level=self.level, **self.options | options)
        return _ReplayReset(env, self) if self.start or self.term_param_changes else env

    def steps(self, env: gym.Env[Any, Any]) -> Iterator[ReplayStep]:
        """Step `env` through the replay's actions, until the last action or the episode's end.

        Applies `term_param_changes` to `env` between the steps.

        Args:
            env: An env from `make_env`, after `env.reset(seed=replay.seed)`.

        Yields:
            One `ReplayStep` per action.
        """
        for step_index, action in enumerate(self.actions):
            if values := self.term_param_changes.get(step_index):
                env.get_wrapper_attr("set_term_params")(values)
            step = ReplayStep(action, *env.step(action))  # type: ignore[arg-type]
            yield step
            if step.terminated or step.truncated:
                return

    def save(self, path: StrPath, replace: bool = True) -> None:
        """Write the replay atomically, as versioned JSON with a checksum.

        The file stores only the name and the hash of each term.

        Args:
            path: The output file, by convention with the suffix ".replay".
            replace: Whether to overwrite an existing file.

        Raises:
            OSError: If the file cannot be written, or exists and `replace` is False.
        """
        is_multi_binary = self.options["action_type"] == "buttons"
        content: dict[str, Any] = {
            "id": self.env_id,
            "options": to_json_value(self.options) | self._encode_terms(),
            # A generated level is stored in full, so that generator changes do not affect replays.
            **level_to_dict(self.level),
            "seed": self.seed,
            "actions": encode_actions(self.actions, (len(self.actions),), is_multi_binary).tolist(),
        }
        if self.start:
            content["start"] = self.start
        if self.term_param_changes:
            content["term_param_changes"] = to_json_value(list(self.term_param_changes.items()))
        is_extended = self.start or self.options.keys() & _OMITTED_IF_NONE
        version = _FORMAT_VERSION if is_extended else _BASE_FORMAT_VERSION
        text = json_envelope.encode_envelope(_FORMAT_NAME, version, content)
        write_file_atomically(path, text, replace)

    def _encode_terms(self) -> dict[str, Any]:
        config = EnvConfig.from_kwargs(self.env_id, level=self.level, **self.options)
        return stored_terms.encode_records(stored_terms.record_terms(config))

    @staticmethod
    def load(path: StrPath, **terms: Any) -> "Replay":
        """Read a replay.

        Args:
            path: A file that `save` wrote, in this release or an earlier one.
            **terms: The episode's `acceleration_terms`, `termination_terms` and `reward_terms`.
                `reward_terms={}` omits reward terms that do not affect the trajectory.
                `observation_terms`, `info_terms` and `term_params` are accepted and ignored.

        Raises:
            OSError: If the file cannot be read.
            ValueError: If the file is corrupt, is not a replay, or has an unsupported version.
            TermError: If a term is missing, or differs from the file in name, order or hash.
        """
        stored_terms.check_term_options(terms)
        data = Path(path).read_bytes()
        content = json_envelope.decode_envelope(_FORMAT_NAME, _FORMAT_VERSION, data, path)
        try:
            return _decode_replay(content, terms, path)
        except TermError:
            raise
        except KeyError as error:
            raise ValueError(f"{path} is damaged: it has no {error}") from None
        except (AttributeError, IndexError, TypeError, ValueError) as error:
            raise ValueError(f"{path} is damaged: {error}") from None


class _ReplayReset(gym.Wrapper[Any, Any, Any, Any]):
    """A wrapper whose `reset` restores the initial conditions that the seed does not determine."""

    def __init__(self, env: gym.Env[Any, Any], replay: Replay) -> None:
        super().__init__(env)
        self._replay = replay

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self.get_wrapper_attr("set_term_params")(self._replay.options.get("term_params", {}))
        return self.env.reset(seed=seed, options={"start": self._replay.start} | (options or {}))


def _build_episode_config(
    env_id: str, options: Mapping[str, Any], level: LevelSpec | None
) -> EnvConfig:
    names = _STORED_OPTIONS + get_option_names(OptionCategory.LEVELS)
    overrides = {name: options.get(name) for name in names}
    if level is not None:
        if is_sequence(overrides["level"]):  # a ladder in any level extends the action space
            overrides["climbing"] = EnvConfig.from_kwargs(env_id, **overrides).climbing
        overrides["level"] = level
    return EnvConfig.from_kwargs(env_id, **overrides)


def _decode_replay(content: dict[str, Any], terms: Mapping[str, Any], path: StrPath) -> Replay:
    options = migrate_stored_options(content["options"])
    functions = {option: terms.get(option) for option in _STORED_TERM_OPTIONS}
    traced_terms = stored_terms.match_terms(options, functions, path)
    options |= {option: traced_terms.get(option) for option in _STORED_TERM_OPTIONS}
    actions = content["actions"]
    if options["action_type"] == "buttons":
        codes = _validate_action_codes(np.array(actions), len(ALL_BUTTON_COMBINATIONS))
        actions = (codes[:, None] & BUTTON_VALUES) != 0
    return Replay.of(
        content["id"],
        options,
        level_from_dict(content),
        content["seed"],
        actions,
        start=content.get("start"),
        term_param_changes=dict(content.get("term_param_changes", ())),
    )


def _validate_changes(
    changes: Mapping[int, ParameterValues], config: EnvConfig, step_count: int
) -> ParameterChanges:
    shapes = get_parameter_shapes(config.term_params)
    validated = {}
    for step_index, values in changes.items():
        step_index = validate_int("a step in term_param_changes", step_index, 0, step_count - 1)
        label = f"term_param_changes[{step_index}]"
        validated[step_index] = validate_parameters(label, values) or {}
        for name, shape in get_parameter_shapes(validated[step_index]).items():
            if shapes.get(name) != shape:
                raise ValueError(f"{label}: term_params declares no {name!r} of shape {shape}")
    return {step_index: values for step_index, values in sorted(validated.items()) if values}


def _validate_actions(actions: Any, action_map: ActionMap) -> NDArray[np.integer]:
    """Return a copy of `actions`, whose rows have the shape and dtype of the action space."""
    array = np.array(actions)
    if len(array):
        encode_actions(array, (len(array),), action_map.is_multi_binary)
    if action_map.is_multi_binary:
        return array.astype(np.int8).reshape(-1, len(Button))
    return _validate_action_codes(array, len(action_map.discrete_actions))


def _validate_action_codes(codes: NDArray[Any], action_count: int) -> NDArray[np.int64]:
    invalid_steps = np.flatnonzero(~np.isin(codes, range(action_count)))
    if len(invalid_steps):
        step = invalid_steps[0]
        raise ValueError(f"action {codes[step]} of step {step} is not 0 to {action_count - 1}")
    return codes.astype(np.int64)
