"""The registered env ids. Each registration pins all defaults that affect its trajectories."""

from typing import Any, NamedTuple

from platformer_env.formats import get_bundled_path, load_level
from platformer_env.generator import generate
from platformer_env.helpers.files import StrPath
from platformer_env.simulation.reward import NO_LIMIT, Rewards
from platformer_env.world.actions import SIDE_VIEW_ACTIONS, TOP_DOWN_ACTIONS, Button
from platformer_env.world.level import Level


class EnvVersion(NamedTuple):
    """The defaults shared by all ids of one version. A released version must never change."""

    number: int
    tile_kind_count: int  # the default of `tile_kinds`, unless the levels require more
    side_view_actions: tuple[Button, ...]
    top_down_actions: tuple[Button, ...]
    obs_type: str
    dense_reward: Rewards
    visual_split: str  # the default of `looks` for generated levels


class EnvRegistration(NamedTuple):
    """The definition of one env id. Exactly one of `level` and `difficulty` is set."""

    version: EnvVersion
    name: str
    description: str
    physics: str  # the profile for levels that specify no physics
    level: str | None = None  # the name of a bundled level
    difficulty: str | None = None  # the generator's preset
    option_overrides: tuple[tuple[str, Any], ...] = ()  # (name, value) of non-standard defaults

    @property
    def env_id(self) -> str:
        return f"Platformer/{self.name}-v{self.version.number}"

    def get_level(self, level: Any = None, **options: Any) -> Level:
        """Return this env's bundled level, or its generated level number `level` (default 0).

        For a bundled level, `level` and `options` are passed to `load_level`.
        """
        if self.level:
            # Loading by name would prefer a file of that name in the working directory.
            return load_level(get_bundled_path(self.level), **options | _make_level_kwargs(level))
        if options:
            name = next(iter(options))
            raise ValueError(f"{name} is for level files, and {self.name}'s levels are generated")
        return generate(level or 0, str(self.difficulty))


_V0_REWARD = Rewards(
    progress=0.1,
    win=1,
    coin=0.02,
    stomp=0.02,
    death=0,
    tick=0,
    progress_limit=NO_LIMIT,
    bonus_limit=NO_LIMIT,
    key=0,
    lock=0,
    room=0,
)
_V1_REWARD = Rewards(win=10, progress_limit=10, bonus_limit=1).fill_defaults(_V0_REWARD)
_V0 = EnvVersion(0, 10, SIDE_VIEW_ACTIONS, TOP_DOWN_ACTIONS, "vector", _V0_REWARD, "plain")
_V1 = EnvVersion(1, 10, SIDE_VIEW_ACTIONS, TOP_DOWN_ACTIONS, "features", _V1_REWARD, "train")
_V0_AND_V1_ROWS = [  # name, description, physics, level, difficulty
    ("Classic", "three linked levels with doors, and inertia", "classic", "classic", None),
    ("Ledges", "one screen of one-way platforms", "ledges", "ledges", None),
    ("Patrol", "three rooms of enemies, with pixel-exact contact", "patrol", "patrol", None),
    ("Hills", "low, slow jumps among coins", "hills", "hills", None),
    ("TopDown", "eight directions and no gravity", "topdown", "topdown", None),
    ("Easy", "generated: short, with small gaps", "runner", None, "easy"),
    ("Medium", "generated: climbs, caves and enemies", "runner", None, "medium"),
    ("Hard", "generated: long, with routes that turn back", "runner", None, "hard"),
]
ENV_REGISTRATIONS = [
    *(EnvRegistration(version, *row) for version in (_V0, _V1) for row in _V0_AND_V1_ROWS),
    EnvRegistration(_V1, "Journey", "six rooms that teach every mechanic", "forgiving", "journey"),
    EnvRegistration(
        _V1,
        "Intro",
        "generated: short, with a sparse reward",
        "runner",
        difficulty="intro",
        option_overrides=(("reward", "sparse"),),
    ),
    EnvRegistration(
        _V1,
        "Quest",
        "generated: rooms, keys and more",
        "runner",
        difficulty="quest",
        option_overrides=(("reward", "milestones"), ("exit_pointer", False)),
    ),
]
# The newest version of each id, by short name.
ENVS_BY_NAME = {registration.name.lower(): registration for registration in ENV_REGISTRATIONS}
LEVEL_FILE_ENV = ENVS_BY_NAME["easy"]  # the body of its "runner" physics fits in one cell


def _normalize_name(name: str) -> str:
    return name.lower().removeprefix("platformer/")


_ENVS_BY_NAME_OR_ID = ENVS_BY_NAME | {
    _normalize_name(registration.env_id): registration for registration in ENV_REGISTRATIONS
}


def find_registration(name: object) -> EnvRegistration | None:
    """Return the registration for the env id or short name `name`, or None if there is none.

    The lookup is case-insensitive. A name without a version selects the newest version.
    """
    return _ENVS_BY_NAME_OR_ID.get(_normalize_name(name)) if isinstance(name, str) else None


def get_registration(name: object) -> EnvRegistration:
    """Return `find_registration(name)`, or raise ValueError if `name` is not registered."""
    if (registration := find_registration(name)) is None:
        raise ValueError(f"game must be an id or one of {', '.join(ENVS_BY_NAME)}, not {name!r}")
    return registration


def load_named_level(name: StrPath, level: object = None, **options: Any) -> Level:
    """Return the level for `name`, which is an env name, a bundled level's name or a path.

    `level` is a generated level's number, or selects one level of a file that has several.
    `options` are passed to `load_level`.
    """
    if registration := find_registration(name):
        return registration.get_level(level, **options)
    return load_level(name, **options | _make_level_kwargs(level))


def _make_level_kwargs(level: object) -> dict[str, Any]:
    return {} if level is None else {"level": level}


def resolve_target(target: StrPath) -> tuple[str, dict[str, object]]:
    """Return the env id and options for `target`: an env name, a bundled level's name or a path."""
    if registration := find_registration(target):
        return registration.env_id, {}
    return LEVEL_FILE_ENV.env_id, {"level": str(target), "compass": True}
