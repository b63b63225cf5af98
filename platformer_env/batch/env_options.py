"""The options that every constructor takes, and the properties derived directly from them."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from platformer_env.batch import options, term_options
from platformer_env.batch.options import (
    AnyPhysics,
    LevelSampler,
    OptionCategory,
    declare_bool_option,
    declare_int_option,
    declare_option,
    declare_str_option,
)
from platformer_env.batch.term_options import ParameterValues, TermsByName
from platformer_env.catalog import EnvRegistration
from platformer_env.generator import SPLITS, Difficulty
from platformer_env.helpers.validation import validate_float, validate_int
from platformer_env.level_data.store import MAX_TIME_LIMIT
from platformer_env.render import VISUAL_SPLITS, Sheets
from platformer_env.simulation.observations.config import TILE_ENCODINGS
from platformer_env.simulation.reward import REWARD_PRESETS, Rewards
from platformer_env.simulation.reward_terms import get_builtin_reward_terms
from platformer_env.terms.term_set import NamedTerm, TermSet
from platformer_env.world.level import Level
from platformer_env.world.tiles import Tile

OBS_TYPES = [*TILE_ENCODINGS, "segmentation"]
MAX_FRAMESKIP = 1000
_TRAIN_LEVEL_COUNT = len(SPLITS["train"])


def _declare_terms_option() -> Any:
    return declare_option(None, OptionCategory.TERMS, term_options.validate_mapping)


@dataclass(frozen=True, kw_only=True)
class EnvOptions:
    """The options of docs/environments.md, each declared with its category and its validator."""

    registration: EnvRegistration
    has_level_list: bool = False  # whether the caller passed `level` as a list
    # Empty if the levels are generated.
    level: tuple[Level, ...] = declare_option((), OptionCategory.LEVELS, options.validate_items)
    # Empty for the default physics; otherwise one entry for all envs, or one entry per env.
    physics: tuple[AnyPhysics, ...] = declare_option(
        (), OptionCategory.DYNAMICS, options.validate_physics
    )
    # A tuple if the caller passed a list, which selects a Dict observation.
    obs_type: str | tuple[str, ...] = declare_option(
        "vector", OptionCategory.OBSERVATION, options.validate_obs_type, str, choices=OBS_TYPES
    )
    compass: bool = declare_bool_option(True, OptionCategory.OBSERVATION)
    exit_pointer: bool = declare_bool_option(True, OptionCategory.OBSERVATION)
    frame_stack: int = declare_int_option(1, OptionCategory.OBSERVATION, 1, 64)
    looks: str = declare_str_option("plain", OptionCategory.VISUAL, ["plain", *VISUAL_SPLITS])
    sees_keys: bool = declare_bool_option(False, OptionCategory.OBSERVATION)
    tile_kinds: int = declare_option(
        0, OptionCategory.OBSERVATION, validate_int, minimum=1, maximum=len(Tile)
    )
    pixels_size: tuple[int, int] = declare_option(
        (64, 64), OptionCategory.OBSERVATION, options.validate_image_size, int
    )
    sheets: Sheets | None = declare_option(
        None, OptionCategory.NON_SERIALIZABLE, options.validate_sheets
    )
    action_type: str = declare_str_option(
        "discrete", OptionCategory.ACTION, ["discrete", "buttons"]
    )
    climbing: bool = declare_bool_option(False, OptionCategory.ACTION)
    frameskip: int = declare_int_option(4, OptionCategory.ACTION, 1, MAX_FRAMESKIP)
    repeat_action_probability: float = declare_option(
        0.0, OptionCategory.DYNAMICS, validate_float, float, minimum=0, maximum=1
    )
    time_limit: int | None = declare_option(
        None, OptionCategory.DYNAMICS, validate_int, int, minimum=1, maximum=MAX_TIME_LIMIT
    )
    max_episode_steps: int | None = declare_option(
        None, OptionCategory.DYNAMICS, options.validate_step_limit
    )
    reward: Rewards = declare_option(
        Rewards(), OptionCategory.DYNAMICS, options.validate_reward, str, choices=[*REWARD_PRESETS]
    )
    plan_missing_route: bool = declare_bool_option(True, OptionCategory.DYNAMICS, flag_type=None)
    difficulty: Difficulty | None = declare_option(
        None, OptionCategory.LEVELS, options.validate_difficulty
    )
    split: str = declare_str_option("train", OptionCategory.LEVEL_RANGE, list(SPLITS))
    num_levels: int = declare_int_option(0, OptionCategory.LEVEL_RANGE, 0, _TRAIN_LEVEL_COUNT)
    start_level: int = declare_int_option(0, OptionCategory.LEVEL_RANGE, 0, _TRAIN_LEVEL_COUNT)
    level_sampler: LevelSampler | None = declare_option(
        None, OptionCategory.NON_SERIALIZABLE, options.validate_sampler
    )
    acceleration_terms: TermsByName | None = _declare_terms_option()
    termination_terms: TermsByName | None = _declare_terms_option()
    reward_terms: TermsByName | None = _declare_terms_option()
    observation_terms: TermsByName | None = _declare_terms_option()
    info_terms: TermsByName | None = _declare_terms_option()
    term_params: ParameterValues | None = declare_option(
        None, OptionCategory.DYNAMICS, term_options.validate_parameters
    )
    log_builtin_rewards: bool = declare_bool_option(False, OptionCategory.INFO, flag_type=None)

    @functools.cached_property
    def terms(self) -> TermSet:
        """The user's terms, and the built-in reward terms if `info` reports them."""
        named_terms = [
            NamedTerm(*item)
            for option in term_options.TERM_OPTIONS
            for item in (getattr(self, option) or {}).items()
        ]
        if self.log_builtin_rewards:
            named_terms[:0] = get_builtin_reward_terms(self.has_milestones)
        shapes = term_options.get_parameter_shapes(self.term_params)
        return TermSet(tuple(named_terms), tuple(shapes.items()))

    @property
    def level_numbers(self) -> range:
        """The numbers of the generated levels to sample from."""
        return SPLITS[self.split][self.start_level :][: self.num_levels or None]

    @property
    def level_set(self) -> Sequence[Any]:
        """The levels to sample from, as `Level` objects or as numbers of generated levels."""
        return self.level or self.level_numbers

    @property
    def has_finite_level_set(self) -> bool:
        return bool(self.level or self.num_levels)

    @property
    def has_level_index(self) -> bool:
        """Whether `info` has "level_index"."""
        return self.has_level_list or self.num_levels > 0

    @property
    def requires_planned_routes(self) -> bool:
        """Whether `plan_missing_route` is set, and the distance field is used.

        The compass, the progress reward and terms that read the route use the distance field.
        """
        reads_route = self.compass or self.reward.progress or self.terms.uses_route
        return self.plan_missing_route and bool(reads_route)

    @property
    def has_milestones(self) -> bool:
        """Whether `difficulty.rooms` > 1, or the key, lock or room reward is nonzero."""
        is_quest = bool(self.difficulty and self.difficulty.rooms > 1)
        return is_quest or any((self.reward.key, self.reward.lock, self.reward.room))

    @property
    def obs_types(self) -> tuple[str, ...]:
        """`obs_type` as a tuple, even if it is a single type."""
        return (self.obs_type,) if isinstance(self.obs_type, str) else self.obs_type
