"""The validated configuration of an env, built from the options that every constructor takes."""

import dataclasses
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from platformer_env.batch import info_tables, observation_tables, term_options
from platformer_env.batch.defaults import (
    compute_required_options,
    get_default_options,
    resolve_reward,
)
from platformer_env.batch.env_options import EnvOptions
from platformer_env.batch.options import AnyPhysics, OptionCategory
from platformer_env.batch.output_arrays import ObservationArray
from platformer_env.catalog import get_registration
from platformer_env.compiler.memory import Buffer
from platformer_env.formats import level_from_dict, load_level
from platformer_env.generator import SPLITS, generate
from platformer_env.helpers.validation import (
    check_known_names,
    is_integer,
    is_sequence,
    to_builtin,
    validate_int,
)
from platformer_env.level_data.packer import TileEncoding
from platformer_env.world.actions import CLIMBING_ACTIONS, ActionMap
from platformer_env.world.level import Level
from platformer_env.world.physics import Physics
from platformer_env.world.tiles import Tile


@dataclass(frozen=True, kw_only=True)
class EnvConfig(EnvOptions):
    """Validated options, and the tables derived from them. Construct it with `from_kwargs`."""

    @staticmethod
    def from_kwargs(game: str, **overrides: Any) -> "EnvConfig":
        """Return the config of the env id or short name `game`. Overrides of None are ignored."""
        registration = get_registration(game)
        defaults = get_default_options(registration, overrides)
        if "seed" in overrides:
            raise TypeError("seed is not an option of the constructor; call reset(seed=...)")
        check_known_names("option", overrides, OPTION_METADATA, TypeError)
        values = {
            name: OPTION_METADATA[name]["validate"](name, value)
            for name, value in [*defaults.items(), *overrides.items()]
            if value is not None
        }
        values |= term_options.trace_term_options(values)
        has_level_list = is_sequence(overrides.get("level"))
        config = EnvConfig(registration=registration, has_level_list=has_level_list, **values)
        config._check_level_range()
        levels = tuple(map(config.resolve_level, config.level))
        reward = resolve_reward(values.get("reward"), registration)
        config = dataclasses.replace(config, level=levels, reward=reward)
        inferred = {
            name: value for name, value in config._infer_options().items() if name not in values
        }
        config = dataclasses.replace(config, **inferred)
        config._check_term_names()
        return config

    def _check_term_names(self) -> None:
        info_keys = [*info_tables.build_builtin_buffers(self), *term_options.RESERVED_INFO_KEYS]
        term_options.check_term_names("info_terms", self.info_terms or (), info_keys)
        array_keys = observation_tables.build_builtin_arrays(self)
        term_options.check_term_names("observation_terms", self.observation_terms or (), array_keys)

    def _check_level_range(self) -> None:
        for name in get_option_names(OptionCategory.LEVEL_RANGE):
            if self.level and getattr(self, name) != getattr(EnvConfig, name):
                raise ValueError(f"{name} is for generated levels, but this env's levels are fixed")
        split_size = len(SPLITS[self.split])
        validate_int("start_level", self.start_level, 0, split_size - 1)
        validate_int("num_levels", self.num_levels, 0, split_size - self.start_level)

    def _infer_options(self) -> dict[str, Any]:
        """Return the defaults of the options that depend on the levels."""
        generated_tiles = self.difficulty.tiles if self.difficulty else ()
        required = self.compute_required_options(self.level, generated_tiles)
        if "tiles" in self.obs_types and 0 < self.tile_kinds < required["tile_kinds"]:
            raise ValueError(
                f"the levels have tile values beyond tile_kinds={self.tile_kinds}, "
                "for which an agent has no input"
            )
        tile_kind_count = max(required["tile_kinds"], self.registration.version.tile_kind_count)
        return required | {"tile_kinds": tile_kind_count}

    def compute_required_options(
        self, levels: Sequence[Level], tiles: Sequence[Tile] = ()
    ) -> dict[str, Any]:
        """Return the minimum `climbing`, `sees_keys` and `tile_kinds` for `levels` and `tiles`."""
        return compute_required_options(levels, self.physics, tiles)

    def check_level_supported(self, level: Level) -> None:
        """Raise ValueError if `level` needs a larger action or observation space.

        The levels in `self.level` are always accepted.
        """
        affects_spaces = {
            "climbing": self.action_type == "discrete",
            "sees_keys": "vector" in self.obs_types or "tiles" in self.obs_types,
            "tile_kinds": "tiles" in self.obs_types,
        }
        for name, required in self.compute_required_options([level]).items():
            if affects_spaces[name] and required > getattr(self, name) and level not in self.level:
                raise ValueError(
                    f"{level.name or 'the level'} has mechanics that this env's action or "
                    f"observation space excludes; create the env with {name}={required}"
                )

    @property
    def has_dict_observation(self) -> bool:
        return not isinstance(self.obs_type, str) or len(self.observation_arrays) > 1

    @property
    def observation_arrays(self) -> dict[str, ObservationArray]:
        """The arrays of an observation, by key, from which every adapter derives its spaces."""
        builtin_arrays = observation_tables.build_builtin_arrays(self)
        return builtin_arrays | observation_tables.build_term_arrays(self)

    @property
    def info_buffers(self) -> dict[str, Buffer]:
        """The buffer of each `info` key, with one scalar per env. Every adapter uses this table."""
        return info_tables.build_info_buffers(self)

    @property
    def transition_info_buffers(self) -> dict[str, Buffer]:
        """The entries of `info_buffers` for reward and termination terms, which a reset zeroes."""
        return info_tables.build_term_buffers(self.terms, "reward", "termination")

    @property
    def tile_encoding(self) -> TileEncoding:
        return observation_tables.build_tile_encoding(self)

    def resolve_level(self, level_spec: Any) -> Level:
        """Return the level for a `Level`, a name, a path, a serialized level or a level number."""
        if isinstance(level_spec, Level):
            return level_spec
        level_spec = to_builtin(level_spec)
        if isinstance(level_spec, str | os.PathLike):
            return load_level(level_spec)
        if isinstance(level_spec, dict) and "level" in level_spec:
            return level_from_dict(level_spec)
        if not is_integer(level_spec):
            raise ValueError(
                f"level must be a name, a path, a Level or a number, not {level_spec!r}"
            )
        if self.difficulty is None:
            raise ValueError(
                f"level {level_spec} is a number, but {self.registration.name} is not generated"
            )
        return generate(level_spec, self.difficulty)

    def get_physics(self, level: Level, env_index: int) -> AnyPhysics:
        """Return the physics of `level` in env `env_index`.

        The order of precedence is the `physics` option, `level.physics`, then the env id's profile.
        """
        if self.physics:
            return self.physics[env_index % len(self.physics)]
        return level.physics or Physics.profile(self.registration.physics)

    def build_action_map(self, physics: Physics) -> ActionMap:
        version = self.registration.version
        if physics.top_down:
            discrete_actions = version.top_down_actions
        elif self.climbing:
            discrete_actions = version.side_view_actions + CLIMBING_ACTIONS
        else:
            discrete_actions = version.side_view_actions
        return ActionMap(discrete_actions, self.action_type == "buttons")


OPTION_METADATA = {
    field.name: field.metadata for field in dataclasses.fields(EnvConfig) if field.metadata
}


def get_option_names(categories: OptionCategory) -> list[str]:
    """Return the names of the options in any of `categories`, in declaration order."""
    return [name for name, metadata in OPTION_METADATA.items() if metadata["category"] & categories]
