"""Planner checks of user-supplied levels, which run before training or evaluation."""

import dataclasses
from typing import Any

from platformer_env.batch import EnvConfig
from platformer_env.planner.solver import BUDGETS_BY_MODE, SearchStatus, create_reset_batch, solve
from platformer_env.stored_terms import get_terms
from platformer_env.world.level import SOLUTION_FRAMESKIP, SOLUTION_PHYSICS, Level
from platformer_env.world.physics import PhysicsRange

_MIN_LEVEL_BUDGET = 100_000  # simulated steps; the planner's budget is divided among the levels
_CLIMBING_ERROR = (
    "{} needs the actions up and down, to climb ladders or drop through platforms, but the agent "
    "was trained with climbing=False; train one with --climbing"
)


def check_solvable(config: EnvConfig) -> None:
    """Raise ValueError if the planner proves that a fixed level in `config` is unsolvable.

    Levels with a known solution are not searched. A shortened time limit is not considered.
    The check is skipped if terms can enable a win, or if `reward_terms` is set and `reward.win`
    is 0.
    """
    if config.terms.can_enable_win or (config.reward_terms and not config.reward.win):
        return
    # These terms can only prevent wins, so a level unsolvable without them is unsolvable with them.
    no_terms: dict[str, Any] = dict.fromkeys(get_terms(config))
    config = dataclasses.replace(config, **no_terms)
    default_config = EnvConfig.from_kwargs(config.registration.env_id)
    for level in config.level:
        if _has_known_solution(level, config, default_config):
            continue
        if _get_planner_statuses(level, config) == {"unsolvable"}:
            raise ValueError(
                f"{level.name or 'the level'} is unsolvable: the planner proved that it cannot be "
                "won with these physics and actions; `platformer check` shows how it was read"
            )


def check_climbing_not_needed(config: EnvConfig) -> None:
    """Raise ValueError if a level in `config` needs the two actions that `climbing=True` adds.

    A fixed level with a ladder passes if the planner solves it without those actions.
    """
    # The `physics` option may enable drop-through, but only `level.physics` can require it.
    level_physics_config = dataclasses.replace(config, physics=())
    tiles = config.difficulty.tiles if config.difficulty and not config.level else ()
    if level_physics_config.compute_required_options((), tiles)["climbing"]:
        raise ValueError(_CLIMBING_ERROR.format(config.registration.name))
    no_climbing_config = dataclasses.replace(config, climbing=False)
    for level in config.level:
        can_climb = level_physics_config.compute_required_options([level])["climbing"]
        if can_climb and "solved" not in _get_planner_statuses(level, no_climbing_config):
            raise ValueError(_CLIMBING_ERROR.format(level.name or "the level"))


def _has_known_solution(level: Level, config: EnvConfig, default_config: EnvConfig) -> bool:
    """Return whether `level` is a default or generated level with a solution under `config`."""
    if config.physics or config.frameskip != SOLUTION_FRAMESKIP:
        return False
    if config.compute_required_options([level])["climbing"] and not config.climbing:
        return False
    is_verified = bool(level.solution) and config.get_physics(level, 0) == SOLUTION_PHYSICS
    return is_verified or level in default_config.level


def _get_planner_statuses(level: Level, config: EnvConfig) -> set[SearchStatus]:
    """Return the set of planner statuses for `level` over all physics in `config`."""
    budget = max(BUDGETS_BY_MODE["quick"] // len(config.level), _MIN_LEVEL_BUDGET)
    option_names = "frameskip", "action_type", "climbing", "repeat_action_probability"
    options = {name: getattr(config, name) for name in option_names}
    if config.terms.affects_dynamics:
        options |= get_terms(config) | {"term_params": config.term_params}
        options.pop("observation_terms", None)  # their valid names depend on `obs_type`
    statuses: set[SearchStatus] = set()
    for physics in set(config.physics or [config.get_physics(level, 0)]):
        level_config = EnvConfig.from_kwargs(
            config.registration.env_id, level=level, physics=physics, **options
        )
        status = solve(create_reset_batch(level_config), budget=budget).status
        # An unsolvable sample does not prove the entire physics range unsolvable.
        is_sample = isinstance(physics, PhysicsRange)
        statuses.add("gave_up" if is_sample and status == "unsolvable" else status)
    return statuses
