"""The option defaults that depend on the env id or on the levels."""

from collections.abc import Mapping, Sequence
from typing import Any

from platformer_env.batch import options
from platformer_env.catalog import EnvRegistration
from platformer_env.helpers.validation import is_integer
from platformer_env.simulation.reward import REWARD_PRESETS, Rewards
from platformer_env.world.level import Level
from platformer_env.world.tiles import (
    Tile,
    TileFlag,
    combine_tile_flags,
    has_heading,
    is_facing_right,
)


def get_default_options(
    registration: EnvRegistration, overrides: Mapping[str, Any]
) -> dict[str, Any]:
    defaults: dict[str, Any] = {
        "difficulty": registration.difficulty,
        "compass": not registration.difficulty,
        "obs_type": registration.version.obs_type,
        **dict(registration.option_overrides),
    }
    level = overrides.get("level")
    if registration.level and overrides.get("difficulty") is None and level is None:
        defaults["level"] = registration.get_level()
    # With custom `sheets` or a level that is not generated, `looks` keeps its default, "plain".
    if registration.difficulty and overrides.get("sheets") is None and _are_generated(level):
        defaults["looks"] = registration.version.visual_split
    return defaults


def _are_generated(level_option: Any) -> bool:
    """Return whether every level in `level_option` is generated, or derived from such a level."""
    return level_option is None or all(
        is_integer(level)
        or (isinstance(level, Level) and (level.solution or level.has_generated_ancestor))
        or (isinstance(level, dict) and (level.get("solution") or level.get("generated_ancestor")))
        for level in options.validate_items("level", level_option)
    )


def resolve_reward(reward: Rewards | str | None, registration: EnvRegistration) -> Rewards:
    """Return `reward` as a `Rewards` with every field set. None selects the default preset.

    The unset fields of a preset come from the dense reward of `registration`. The unset fields of a
    `Rewards` come from the default preset of `registration`.
    """
    default_name = dict(registration.option_overrides).get("reward", "dense")
    preset_name = reward if isinstance(reward, str) else default_name
    preset = REWARD_PRESETS[preset_name].fill_defaults(registration.version.dense_reward)
    if isinstance(reward, Rewards):
        return reward.copy_without_implicit_limits().fill_defaults(preset)
    return preset


def compute_required_options(
    levels: Sequence[Level],
    physics_option: Sequence[options.AnyPhysics],
    tiles: Sequence[Tile] = (),
) -> dict[str, Any]:
    """Return the minimum `climbing`, `sees_keys` and `tile_kinds` for `levels` and `tiles`."""
    all_tiles = {Tile.SOLID, *tiles}.union(*(level.kinds for level in levels))
    flags = combine_tile_flags(all_tiles)
    all_physics = physics_option or [level.physics for level in levels if level.physics]
    can_drop_through = any(physics.bounds[0].drop_through for physics in all_physics)
    max_tile = max(all_tiles)
    tile_kind_count = max_tile + 1
    if has_heading(max_tile) and not is_facing_right(max_tile):
        tile_kind_count += 1  # the right-facing variant has the next value
    return {
        "climbing": TileFlag.CLIMBABLE in flags or can_drop_through,
        "sees_keys": TileFlag.KEY in flags,
        "tile_kinds": tile_kind_count,
    }
