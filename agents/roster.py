"""Registries of the baseline agents, bundled agents and training algorithms."""

from pathlib import Path
from types import ModuleType
from typing import Any

from platformer_env.agents.agent import Agent
from platformer_env.agents.baselines import PlannerAgent, RandomAgent, RunAndJumpAgent
from platformer_env.agents.runs import SETTINGS_FILE, Run, split_run_terms
from platformer_env.agents.task import Task
from platformer_env.catalog import find_registration
from platformer_env.helpers.errors import import_optional
from platformer_env.helpers.files import StrPath
from platformer_env.helpers.validation import validate_choice

BASELINE_AGENTS = {"random": RandomAgent, "run-and-jump": RunAndJumpAgent, "planner": PlannerAgent}
# Algorithm name -> required extra. Each name is a module of this package that defines a `Settings`
# dataclass, `defaults(task)` and `learn(session, settings)`. An algorithm that supports a CUDA
# `session.device` also defines `gpu_defaults(task)`.
LEARNERS = {"ppo": "train", "fast": "train", "dqn": "train", "rllib": "ray"}
BUNDLED_DIRECTORY = Path(__file__).parent / "trained"


def load_algorithm(name: str) -> ModuleType:
    """Import the module of the algorithm `name`, or raise ValueError if it is not registered."""
    module_name = validate_choice("agent", name, list(LEARNERS))
    return import_optional(f"platformer_env.agents.{module_name}", LEARNERS[name])


def list_bundled_agents() -> list[str]:
    """Return the sorted names of the trained agents that are distributed with the package."""
    return sorted(path.parent.name for path in BUNDLED_DIRECTORY.glob(f"*/{SETTINGS_FILE}"))


def find_bundled_run(env_name: object) -> Path | None:
    """Return the bundled run directory for the env id or short name `env_name`, or None."""
    registration = find_registration(env_name)
    if registration and registration.name.lower() in list_bundled_agents():
        return BUNDLED_DIRECTORY / registration.name.lower()
    return None


def find_run_directory(source: StrPath) -> StrPath:
    """Return `source` if it is a run directory, or else the bundled run of the env `source`."""
    if not Path(source, SETTINGS_FILE).exists() and (run_directory := find_bundled_run(source)):
        return run_directory
    if not Path(source).exists():
        raise ValueError(
            f"{source}: no such run or bundled agent ({', '.join(list_bundled_agents())})"
        )
    return source


def load_agent(
    source: StrPath, game: str | None = None, seed: int | None = None, **options: Any
) -> Agent:
    """Load a trained agent.

    The agent keeps the observation options, action options and terms that were used in training.

    Args:
        source: A run directory, or the short name or id of an env that has a bundled agent.
        game: An env id or short name. If given, the agent uses that env's default levels, physics,
            time limit and reward. If None, it uses those of the run.
        seed: The seed of the agent's sampled actions. None uses OS entropy.
        **options: Options of `gym.make` that override those of `game` or of the run. They must
            include the run's terms, as for `Run.load`; with `game`, reward terms are optional. To
            change a recorded term, pass the new one to `Agent.evaluate`.

    Returns:
        The agent. `gym.make(agent.env_id, **agent.options)` creates its env.

    Raises:
        ValueError: The run is missing or corrupt, `options` change the observations or actions, or
            a level needs an action that the agent lacks.
        TermError: A term is missing, or differs from the run's in name, order or hash.
    """
    run_directory = find_run_directory(source)
    terms, options = split_run_terms(run_directory, options)
    default_terms: dict[str, Any] = {} if game is None else {"reward_terms": {}}
    run = Run.load(run_directory, **default_terms | terms)
    task = run.task.evaluation_task
    task = task.replace(**options) if game is None else task.transfer_to_env(game, **options)
    for name, training_value in run.task.interface_options.items():
        if task.interface_options[name] != training_value:
            raise ValueError(
                f"{source} was trained with {name}={training_value!r}, which cannot be changed"
            )
    return run.load_agent(task, seed)


def untrained_agent(name: str, game: str, seed: int | None = None, **options: Any) -> Agent:
    """Create a baseline agent that requires no training.

    Args:
        name: "random", "run-and-jump" or "planner". The planner reads the env state, so it
            supports `evaluate` but cannot be called with an observation.
        game: An env id or a short name.
        seed: The seed of the agent's sampled actions. None uses OS entropy.
        **options: The options of `gym.make`.

    Returns:
        The agent. `gym.make(agent.env_id, **agent.options)` creates its env.

    Raises:
        ValueError: `name` or `game` is unknown.
    """
    agent_class = BASELINE_AGENTS[validate_choice("agent", name, list(BASELINE_AGENTS))]
    return agent_class(Task.from_game(game, **options), seed)
