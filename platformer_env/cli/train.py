"""Train an agent, and save it with its settings, a learning curve and a video."""

import argparse
import shlex
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from platformer_env.agents import training, visualization
from platformer_env.agents.roster import LEARNERS, load_algorithm
from platformer_env.agents.runs import Run
from platformer_env.agents.task import Task
from platformer_env.cli.common import (
    CommandResult,
    add_game_arguments,
    check_env_flags,
    parse_positive_int,
    resolve_env_arguments,
)
from platformer_env.cli.eval import (
    add_env_arguments,
    describe_env,
    describe_evaluation,
    get_env_options,
    get_override_options,
)
from platformer_env.evaluate.conditions import summarize_training

_EVALUATION_EPISODE_COUNT = 200


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_game_arguments(parser, default=None)
    parser.add_argument(
        "--agent",
        type=str.lower,
        choices=LEARNERS,
        help="the learning algorithm; default: ppo, but fast on a GPU and rllib with --address",
    )
    parser.add_argument("--seed", type=int, help="seeds the network and the episodes; default: 0")
    parser.add_argument(
        "--steps",
        type=parse_positive_int,
        help="the maximum number of env steps; the default depends on the game",
    )
    parser.add_argument(
        "--out", metavar="DIR", help="the output directory; default: a new directory in runs/"
    )
    parser.add_argument(
        "--resume", nargs="?", const="", metavar="DIR", help="resume the run in DIR, or in --out"
    )
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="override a hyperparameter, such as learning_rate=3e-4",
    )
    parser.add_argument(
        "--device",
        type=str.lower,
        default="cpu",
        help="cpu (default), or cuda or cuda:N to train the agent fast on a GPU",
    )
    parser.add_argument("--address", metavar="HOST:PORT", help="train rllib on this Ray cluster")
    add_env_arguments(parser)


def run_command(args: argparse.Namespace) -> CommandResult:
    try:
        with _connect_to_cluster(args):
            run = _start_run(args) if args.resume is None else _resume_run(args)
    except training.TrainingInterrupted as interruption:
        _save_curve(interruption.run)
        return _report_interruption(interruption.run, args)
    _save_curve(run)
    evaluation = run.load_agent().evaluate(_EVALUATION_EPISODE_COUNT, against_planner=False)
    visualization.save_episode_video(evaluation, run.folder / "agent.gif")
    text = f"{describe_evaluation(evaluation)}\nSaved in {run.folder} after {run.steps:,} steps."
    return CommandResult(text, evaluation.summary() | _summarize_run(run))


def _report_interruption(run: Run, args: argparse.Namespace) -> CommandResult:
    command = ["platformer", "train", "--resume", str(run.folder)]
    if args.device != "cpu":
        command += ["--device", args.device]
    if args.address:
        command += ["--address", args.address]
    training_summary = summarize_training(run.task.config, run.task.omitted_terms)
    lines = [
        describe_env(
            "Trained", training_summary["training_env_id"], training_summary["training_options"]
        ),
        f"Stopped and saved. To resume: {shlex.join(command)}",
    ]
    data = _summarize_run(run) | training_summary | {"success_rate": None, "interrupted": True}
    return CommandResult("\n".join(lines), data, 130)


def _connect_to_cluster(args: argparse.Namespace) -> AbstractContextManager[None]:
    if not args.address:
        return nullcontext()
    if args.agent not in (None, "rllib"):
        raise ValueError(f"--address requires --agent rllib, not {args.agent}")
    args.agent = "rllib"
    return load_algorithm("rllib").connect_to_ray(args.address)


def _start_run(args: argparse.Namespace) -> Run:
    args.game = args.game or "classic"
    env_id, options = resolve_env_arguments(args)
    options |= get_env_options(args)
    check_env_flags(args, Task.from_game(env_id, **options).config)
    return training.train(
        env_id,
        args.agent or ("ppo" if args.device == "cpu" else "fast"),
        steps=args.steps,
        seed=args.seed or 0,
        out=args.out,
        settings=_parse_settings(args),
        device=args.device,
        **options,
    )


def _resume_run(args: argparse.Namespace) -> Run:
    """Resume and return the run in `args.resume` or `args.out`.

    The flags of the original command may be repeated, but must not change the run's task, agent,
    seed, settings or output directory.
    """
    if not (run_directory := args.resume or args.out):
        raise ValueError("--resume requires a run directory")
    saved_run = Run.load(run_directory)
    if args.game:
        env_id, options = resolve_env_arguments(args)
        # No flag sets this option, so repeating the command must keep its stored value.
        options["plan_missing_route"] = saved_run.task.options.get("plan_missing_route")
        requested_task = Task.from_game(env_id, **options | get_env_options(args))
    else:
        requested_task = saved_run.task.replace(**get_override_options(args))
    candidate_tasks = (
        requested_task,
        *(training.apply_default_level_count(requested_task, on_gpu) for on_gpu in (False, True)),
    )
    settings = training.load_settings(saved_run)
    is_unchanged_by_field = {
        "game and options": saved_run.task.replace().to_json()  # without the omitted info terms
        in [task.to_json() for task in candidate_tasks],
        "agent": args.agent in (None, saved_run.agent),
        "seed": args.seed in (None, saved_run.seed),
        "settings": settings.apply_overrides(_parse_settings(args)) == settings,
        "output directory": not args.out or saved_run.folder.samefile(args.out),
    }
    if changed_fields := [
        field for field, is_unchanged in is_unchanged_by_field.items() if not is_unchanged
    ]:
        raise ValueError(
            f"a resumed run keeps its {changed_fields[0]}; only --steps and --device can change"
        )
    return training.resume(run_directory, steps=args.steps, device=args.device)


def _parse_settings(args: argparse.Namespace) -> dict[str, str]:
    pairs = (text.partition("=") for text in args.set)
    return {name.strip().lower().replace("-", "_"): value for name, _, value in pairs}


def _summarize_run(run: Run) -> dict[str, Any]:
    return {"run": str(run.folder), "agent": run.agent, "seed": run.seed, "steps": run.steps}


def _save_curve(run: Run) -> None:
    label = f"{run.agent.upper()}, seed {run.seed}"
    visualization.save_curves({run.task.name: {label: [run.curve]}}, run.folder / "curve.png")
