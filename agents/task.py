"""The task of an agent: a serializable env id with its options."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from platformer_env import stored_terms
from platformer_env.batch import EnvConfig
from platformer_env.batch.config import get_option_names
from platformer_env.batch.options import OptionCategory
from platformer_env.batch.serialization import migrate_stored_options, to_json_value
from platformer_env.batch.term_options import TERM_OPTIONS
from platformer_env.catalog import get_registration
from platformer_env.helpers.validation import is_integer
from platformer_env.world.actions import ActionMap
from platformer_env.world.tiles import TileFlag, combine_tile_flags

# A trained agent requires these options to have their training values.
_INTERFACE_OPTION_NAMES = get_option_names(OptionCategory.OBSERVATION | OptionCategory.ACTION)


@dataclass(frozen=True)
class Task:
    """An env specification. `gym.make(task.env_id, **task.options)` creates the env.

    Attributes:
        env_id: The Gymnasium id of the env.
        options: The keyword arguments of `gym.make`.
        omitted_terms: The names and hashes of the stored terms that were not passed on loading.
    """

    env_id: str
    options: dict[str, Any] = field(default_factory=dict)
    omitted_terms: stored_terms.TermRecords = field(default_factory=dict)

    @staticmethod
    def from_game(game: str, **options: Any) -> "Task":
        """Create a task from the env id or short name `game`, omitting `options` that are None."""
        overrides = {name: value for name, value in options.items() if value is not None}
        return Task(get_registration(game).env_id, overrides)

    @cached_property
    def config(self) -> EnvConfig:
        """The validated options, with defaults applied."""
        return EnvConfig.from_kwargs(self.env_id, **self.options)

    @property
    def name(self) -> str:
        """The level name if `options` specify exactly one level, otherwise the env name."""
        if "level" in self.options and len(self.config.level) == 1:
            return self.config.level[0].name or "level"
        return self.config.registration.name

    @cached_property
    def action_map(self) -> ActionMap:
        """The mapping between actions and buttons, under the physics of the first level."""
        config = self.config
        first_level = config.level[0] if config.level else config.resolve_level(0)
        return config.build_action_map(config.get_physics(first_level, 0).bounds[0])

    @property
    def has_lifts(self) -> bool:
        """Whether any fixed level contains a lift."""
        return any(TileFlag.LIFT in combine_tile_flags(level.kinds) for level in self.config.level)

    @cached_property
    def observation_shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each array of one observation, by key, in the order of the space."""
        return {key: array.shape for key, array in self.config.observation_arrays.items()}

    @cached_property
    def dict_observation_keys(self) -> tuple[str, ...]:
        """The keys of a Dict observation in order, or an empty tuple for a Box."""
        return tuple(self.observation_shapes) if self.config.has_dict_observation else ()

    @property
    def has_flat_observations(self) -> bool:
        """Whether every array of an observation is a vector."""
        return all(len(shape) == 1 for shape in self.observation_shapes.values())

    @property
    def has_image_observations(self) -> bool:
        """Whether any array of an observation is an image."""
        return any(len(shape) == 3 for shape in self.observation_shapes.values())

    @property
    def term_options(self) -> dict[str, Any]:
        """The term options that are set, by option name: the traced terms and `term_params`."""
        terms: dict[str, Any] = stored_terms.get_terms(self.config)
        parameters = self.config.term_params
        return terms | {"term_params": parameters} if parameters else terms

    @property
    def needs_preprocessing(self) -> bool:
        """Whether the SB3 and RLlib algorithms apply `preprocess_observations`."""
        return list(self.observation_shapes) == ["vector"] and self.config.frame_stack == 1

    @property
    def interface_options(self) -> dict[str, Any]:
        """The values of the options that define the observations and actions, by option name."""
        return {name: getattr(self.config, name) for name in _INTERFACE_OPTION_NAMES}

    @property
    def evaluation_task(self) -> "Task":
        """A copy without the options that restrict the range of generated levels."""
        range_names = get_option_names(OptionCategory.LEVEL_RANGE)
        options = {name: value for name, value in self.options.items() if name not in range_names}
        return Task(self.env_id, options)

    def replace(self, **options: Any) -> "Task":
        """Return a copy with `options` overridden. A value of None restores the default."""
        return Task.from_game(self.env_id, **self.options | options)

    def transfer_to_env(self, game: str, **options: Any) -> "Task":
        """Return a task for `game` that keeps `interface_options` and `term_options`.

        The other options have the defaults of `game`. `options` override all of these values.
        """
        is_same_pixel_env = (
            "pixels" in self.config.obs_types and Task.from_game(game).env_id == self.env_id
        )
        visual_split = self.options.get("looks") if is_same_pixel_env else None
        kept_options = {"looks": visual_split} | self.interface_options | self.term_options
        return Task.from_game(game, **kept_options | options)

    def to_json(self) -> dict[str, Any]:
        """Return the task as a JSON dict, with embedded levels and each term's name and hash."""
        _check_serializable(self.options)
        names = {*_INTERFACE_OPTION_NAMES, *self.options, "looks"} - TERM_OPTIONS.keys()
        if not self.config.term_params:
            names.discard("term_params")
        if _may_lack_route(self.options):
            names.add("plan_missing_route")
        options = {name: to_json_value(getattr(self.config, name)) for name in sorted(names)}
        if is_integer(level := self.options.get("level")):
            options["level"] = to_json_value(level)
        elif level is not None and not _reads_level_number(self.config):
            options["level"] = [entry["level"] for entry in options["level"]]
        records = stored_terms.record_terms(self.config) | self.omitted_terms
        return {"env_id": self.env_id, "options": options | stored_terms.encode_records(records)}

    @staticmethod
    def from_json(content: dict[str, Any], source: object = "the task", **terms: Any) -> "Task":
        """Deserialize `content` from `to_json`.

        Args:
            content: The serialized task.
            source: The name of the file that contains `content`, for error messages.
            **terms: The term options that `content` records, as for `Run.load`.

        Raises:
            ValueError: An option is invalid, or `terms` do not match the recorded ones.
        """
        stored_options = content["options"]
        options = {
            name: stored_options[name] for name in stored_options if name not in TERM_OPTIONS
        }
        if _may_lack_route(options):
            options = migrate_stored_options(options)
        _check_serializable(options)  # an untrusted file must not reference code or other files
        options |= stored_terms.match_terms(stored_options, terms, source)
        if isinstance(options.get("level"), list):
            options["level"] = [
                entry if isinstance(entry, dict) else {"level": entry} for entry in options["level"]
            ]
        config = EnvConfig.from_kwargs(content["env_id"], **options)
        names = {*options, *_INTERFACE_OPTION_NAMES}
        if is_integer(options.get("level")):
            names.remove("level")
        for name in names:
            value = getattr(config, name)
            options[name] = value[0] if name in ("level", "physics") and not value[1:] else value
        task = Task.from_game(content["env_id"], **options)
        records = stored_terms.decode_records(stored_options)
        omitted_terms = {name: items for name, items in records.items() if name not in options}
        return Task(task.env_id, task.options, omitted_terms)


def split_recorded_terms(
    content: dict[str, Any], options: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split `options` into the term options that the task `content` records, and all others."""
    names = TERM_OPTIONS.keys() & content["options"]
    terms = {name: value for name, value in options.items() if name in names}
    return terms, {name: value for name, value in options.items() if name not in names}


def _reads_level_number(config: EnvConfig) -> bool:
    """Return whether a term reads `state.level`, which the text of a level does not include."""
    fields = (field for _, term in config.terms.terms for field in term.iterate_attributes("field"))
    return any(name == "level_number" for name, _ in fields)


def _may_lack_route(options: dict[str, Any]) -> bool:
    """Return whether `options` set "level" or "physics". Only the defaults guarantee a route."""
    return "level" in options or "physics" in options


def _check_serializable(options: dict[str, Any]) -> None:
    for name in options.keys() & get_option_names(OptionCategory.NON_SERIALIZABLE):
        raise ValueError(f"a run cannot store the option {name}")
