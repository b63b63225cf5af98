"""The training and evaluation conditions that a report includes, and their compatibility."""

from collections.abc import Mapping
from typing import Any

from platformer_env import stored_terms
from platformer_env.batch import EnvConfig
from platformer_env.batch.config import OPTION_METADATA, get_option_names
from platformer_env.batch.options import OptionCategory
from platformer_env.batch.serialization import to_json_value
from platformer_env.batch.term_options import TERM_OPTIONS
from platformer_env.generator.difficulty import PRESETS
from platformer_env.simulation.reward import REWARD_PRESETS
from platformer_env.terms.term import TermError
from platformer_env.world.physics import PHYSICS_PROFILES


def get_option_overrides(config: EnvConfig) -> dict[str, Any]:
    """Return the options of `config` that differ from the defaults of its env id.

    Returns:
        A JSON value for each such option. Levels are given by name. Physics, a reward or a
        difficulty is a preset's name, or else a dict of the fields that differ from the default.
        Terms are a dict of their hashes by name.
    """
    id_config = EnvConfig.from_kwargs(config.registration.env_id)
    level_overrides = {
        name: getattr(config, name)
        for name in get_option_names(OptionCategory.LEVELS)
        if getattr(config, name) not in (getattr(id_config, name), ())
    }
    # Some defaults, such as that of `climbing`, depend on the levels.
    default_config = EnvConfig.from_kwargs(config.registration.env_id, **level_overrides)
    names = [
        name for name in OPTION_METADATA if getattr(config, name) != getattr(default_config, name)
    ]
    return {name: _encode_option(name, config, id_config) for name in [*level_overrides, *names]}


def summarize_training(
    training_config: EnvConfig, omitted_terms: stored_terms.TermRecords
) -> dict[str, Any]:
    """Return the `training_env_id` and `training_options` entries of a report."""
    omitted_hashes = {
        option: {record.name: record.hash for record in records}
        for option, records in omitted_terms.items()
    }
    return {
        "training_env_id": training_config.registration.env_id,
        "training_options": get_option_overrides(training_config) | omitted_hashes,
    }


def check_observation_terms(training_config: EnvConfig, config: EnvConfig) -> None:
    """Raise TermError unless `config` computes the observation terms of `training_config`."""
    records = stored_terms.record_terms(training_config).get("observation_terms", [])
    terms = config.observation_terms or {}
    stored_terms.check_hashes("observation_terms", records, terms, "the agent")
    for name, term in stored_terms.find_writers(training_config.terms, "observation"):
        if (name, term) not in config.terms.terms:
            raise TermError(
                f"the agent needs {term.kind}_terms[{name!r}] unchanged, because it assigns to a "
                "variable or an array that an observation term reads"
            )


def check_dynamics_terms(training_config: EnvConfig, options: Mapping[str, Any]) -> None:
    """Raise TermError if `options` omits, rather than replaces, terms that affect trajectories."""
    for name, term in training_config.terms.select_dynamics().terms:
        if options.get(option := f"{term.kind}_terms") is None:
            raise TermError(
                f"the agent was trained with {option}[{name!r}], which affects the episodes; pass "
                f"{option} again, or {option}={{}} to evaluate without those terms"
            )


def count_training_levels(training_config: EnvConfig, config: EnvConfig, episode_count: int) -> int:
    """Count the training levels among the first `episode_count` validation or test levels."""
    if config.level or config.split == "train":
        return 0
    level_numbers = config.level_numbers[:episode_count]
    if not training_config.level:
        shared_numbers = [
            number for number in level_numbers if number in training_config.level_numbers
        ]
        if training_config.difficulty == config.difficulty:
            return len(shared_numbers)
        return sum(
            training_config.resolve_level(number) == config.resolve_level(number)
            for number in shared_numbers
        )
    if training_config.level == EnvConfig.from_kwargs(training_config.registration.env_id).level:
        return 0
    digests = {level.digest for level in training_config.level}  # serialization drops level numbers
    return sum(config.resolve_level(number).digest in digests for number in level_numbers)


def _encode_option(name: str, config: EnvConfig, default_config: EnvConfig) -> Any:
    value = getattr(config, name)
    if name in TERM_OPTIONS:
        return {term_name: term.digest for term_name, term in value.items()}
    if name == "level":
        return _unwrap_single([level.name or "unnamed" for level in value])
    if name == "physics":
        level = config.level[0] if config.level else config.resolve_level(0)
        default = default_config.get_physics(level, 0)
        return _unwrap_single(
            [_encode_preset(physics, PHYSICS_PROFILES, default) for physics in value]
        )
    if name == "difficulty":
        return _encode_preset(value, PRESETS, default_config.difficulty)
    if name == "reward":
        rewards = {
            key: EnvConfig.from_kwargs(config.registration.env_id, reward=key).reward
            for key in REWARD_PRESETS
        }
        return _encode_preset(value, rewards, default_config.reward)
    return to_json_value(value)


def _encode_preset(value: Any, presets: dict[str, Any], default: Any) -> Any:
    for name, preset in presets.items():
        if value == preset:
            return name
    default_fields = to_json_value(default) or {}
    return {
        key: field
        for key, field in to_json_value(value).items()
        if field != default_fields.get(key)
    }


def _unwrap_single(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else values
