"""Measure an agent's success rate, failure causes and time relative to the planner."""

import argparse
import json
from typing import Any

from platformer_env.agents import Agent, load_agent, untrained_agent
from platformer_env.agents.roster import BASELINE_AGENTS
from platformer_env.batch.config import OPTION_METADATA
from platformer_env.cli.common import (
    CommandResult,
    add_game_arguments,
    check_env_flags,
    get_explicit_flags,
    parse_positive_int,
    reject_flags,
    resolve_env_arguments,
)
from platformer_env.evaluate import Evaluation
from platformer_env.helpers.files import check_empty_directory
from platformer_env.world.tiles import TICKS_PER_SECOND

_ENV_FLAGS = {name: metadata for name, metadata in OPTION_METADATA.items() if metadata["flag"]}
_ENV_FLAG_HELP = {
    "obs_type": "the observation type",
    "compass": "whether observations point along the route",
    "exit_pointer": "whether observations give the offset to the exit",
    "frame_stack": "the number of frames in an observation",
    "looks": "the set of colors and textures, for pixels",
    "sees_keys": "whether vector and tiles observations show the keys that are held",
    "pixels_size": "the height and width of a frame, for pixels",
    "action_type": "one discrete action, or a 0 or 1 for each button",
    "climbing": "whether the discrete actions include up and down",
    "frameskip": "the number of ticks of 1/60 s in a step",
    "repeat_action_probability": "the probability per tick that the previous buttons stay held",
    "time_limit": "the number of ticks after which an episode is truncated",
    "reward": "the reward function",
    "split": "the split of the generated levels",
    "num_levels": "use only this many generated levels of the split; 0 is unlimited",
    "start_level": "the index in the split of the first generated level",
}
_MAX_LISTED_VALUES = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "agent",
        help=f"a run directory, a game with a bundled agent, or {', '.join(BASELINE_AGENTS)}",
    )
    add_game_arguments(parser, default=None)
    parser.add_argument(
        "--episodes",
        type=parse_positive_int,
        help="the number of episodes; default: 200, or up to 1,000 generated levels once each",
    )
    parser.add_argument(
        "--seed", type=int, default=0, help="seeds the episodes and the agent's actions; default: 0"
    )
    parser.add_argument(
        "--num-envs",
        type=parse_positive_int,
        default=256,
        help="the number of parallel episodes, which affects only speed; default: 256",
    )
    parser.add_argument(
        "--no-planner", action="store_true", help="skip the comparison with the planner's times"
    )
    parser.add_argument(
        "--save-failures", metavar="DIR", help="save a replay of each lost episode in a new DIR"
    )
    add_env_arguments(parser)


def add_env_arguments(parser: argparse.ArgumentParser) -> None:
    """Add a flag to `parser` for each env option in `_ENV_FLAGS`."""
    group = parser.add_argument_group("options of the env, as for gym.make")
    for name, metadata in _ENV_FLAGS.items():
        argument_kwargs: Any = {
            bool: {"action": argparse.BooleanOptionalAction},
            str: {"type": str.lower, "choices": metadata.get("choices")},
            int: {
                "type": int if metadata.get("minimum") == 0 else parse_positive_int,
                "metavar": "N",
            },
            float: {"type": float, "metavar": "P"},
        }[metadata["flag"]]
        group.add_argument(
            f"--{name.replace('_', '-')}", help=_ENV_FLAG_HELP[name], **argument_kwargs
        )


def get_env_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return the env options that were set explicitly in `args`."""
    return get_explicit_flags(args, *_ENV_FLAGS)


def get_override_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return the options in `args` that override the stored options of a run."""
    reject_flags(args, "mapping", "alone", reason="requires a level file, and none was given")
    return get_explicit_flags(args, "level", "physics", *_ENV_FLAGS)


def run_command(args: argparse.Namespace) -> CommandResult:
    agent = _create_agent(args)
    check_env_flags(args, agent.task.config)
    if args.save_failures:
        check_empty_directory(args.save_failures)  # fail before the evaluation runs
    evaluation = agent.evaluate(
        args.episodes, seed=args.seed, num_envs=args.num_envs, against_planner=not args.no_planner
    )
    text = describe_evaluation(evaluation)
    summary = evaluation.summary()
    if args.save_failures:
        summary["replays"] = [str(path) for path in evaluation.save_failures(args.save_failures)]
        text += f"\nReplays saved in {args.save_failures}: {len(summary['replays']):,}."
    return CommandResult(text, summary)


def _create_agent(args: argparse.Namespace) -> Agent:
    is_baseline = args.agent.lower() in BASELINE_AGENTS
    if is_baseline and not args.game:
        raise ValueError(
            f"a baseline agent requires a game argument, as in: platformer eval {args.agent} easy"
        )
    if not args.game:
        return load_agent(args.agent, **get_override_options(args))
    env_id, options = resolve_env_arguments(args)
    if is_baseline:
        return untrained_agent(args.agent.lower(), env_id, **options | get_env_options(args))
    options.pop("compass", None)  # the `compass` value from training takes precedence
    return load_agent(args.agent, env_id, **options | get_env_options(args))


def describe_evaluation(evaluation: Evaluation) -> str:
    """Format `evaluation` as a multi-line text report."""
    summary = evaluation.summary()
    episode_description = _describe_episodes(evaluation)
    lower_bound, upper_bound = summary["interval"]
    lines = [
        f"Won {summary['wins']:,} of {summary['episodes']:,} {episode_description}: "
        f"{summary['success_rate']:.1%} (95% interval {lower_bound:.1%} to {upper_bound:.1%}), "
        f"compass {'on' if summary['compass'] else 'off'}.",
        f"Mean return: {summary['mean_return']:.2f}.",
    ]
    if failures := summary["failures"]:
        counts = (f"{cause.replace('_', ' ')} {count:,}" for cause, count in failures.items())
        lines.append(f"Failures: {', '.join(counts)}.")
    if "milestones" in summary:
        lines.append(f"An episode reaches {summary['milestones']:.2f} milestones.")
    if summary["ticks_to_win"]:
        ratio = summary["time_against_planner"]
        comparison = f", {ratio:.2f} times as long as the planner" if ratio else ""
        lines.append(f"A win takes {summary['ticks_to_win'] / TICKS_PER_SECOND:.1f} s{comparison}.")
    lines.append(describe_env("Evaluated", summary["env_id"], summary["options"]))
    if "training_env_id" in summary:
        lines.append(
            describe_env("Trained", summary["training_env_id"], summary["training_options"])
        )
    return "\n".join(lines)


def describe_env(verb: str, env_id: str, overrides: dict[str, Any]) -> str:
    """Format a report line with `env_id` and the `overrides` of its default options."""
    options = ", ".join(f"{name}={_format_value(value)}" for name, value in overrides.items())
    return f"{verb} on {env_id} with {options or 'its default options'}."


def _format_value(value: Any) -> str:
    if isinstance(value, list) and len(value) > _MAX_LISTED_VALUES:
        return f"[{_format_value(value[0])} and {len(value) - 1:,} more]"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _describe_episodes(evaluation: Evaluation) -> str:
    if evaluation.split is None:
        return "episodes"
    level_description = f"{evaluation.split} levels"
    if evaluation.split == "mixed":
        level_description = f"levels ({evaluation.training_level_count:,} of them used in training)"
    if evaluation.level_count == len(evaluation.episodes):
        return level_description
    return f"episodes on {evaluation.level_count:,} {level_description}"
