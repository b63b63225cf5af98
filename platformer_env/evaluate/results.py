"""Evaluation results and their statistics."""

import math
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from statistics import NormalDist, fmean
from typing import Any

from numpy.typing import NDArray

from platformer_env.batch import EnvConfig
from platformer_env.batch.term_options import ParameterValues
from platformer_env.evaluate.conditions import get_option_overrides, summarize_training
from platformer_env.helpers.files import StrPath, check_empty_directory
from platformer_env.parameter_log import ParameterChanges
from platformer_env.replay import REPLAY_SUFFIX, Replay
from platformer_env.simulation.state import Cause
from platformer_env.stored_terms import TermRecords
from platformer_env.world.level import Level


@dataclass(frozen=True, eq=False)
class Episode:
    """The result of one evaluation episode.

    `env.reset(seed=seed, options={"level": level})` followed by `actions` reproduces it, unless
    the policy changed term parameters. `Evaluation.make_replay` reproduces those changes too.

    Attributes:
        seed: The reset seed.
        level: The fixed level, or the number of the generated level.
        actions: An int8 array of shape [step_count], or [step_count, button_count] for buttons.
        cause: The cause of the termination or truncation.
        tick_count: The duration, in ticks of 1/60 s.
        episode_return: The undiscounted sum of the rewards.
        planner_ticks: The duration of the planner's solution in ticks. None if the episode was
            lost, the comparison was disabled or the planner found no solution.
        milestone_count: The number of keys, locks, new rooms and wins. None if the env does not
            count milestones.
        terminations: The names of the termination terms that were true in the last step.
        term_params: The term parameters at the reset, or None if the env has none.
        term_param_changes: By step index, the term parameters that were set before that step.
    """

    seed: int
    level: Level | int
    actions: NDArray[Any]
    cause: Cause
    tick_count: int
    episode_return: float
    planner_ticks: int | None = None
    milestone_count: int | None = None
    terminations: tuple[str, ...] = ()
    term_params: ParameterValues | None = None
    term_param_changes: ParameterChanges = field(default_factory=dict)

    @property
    def won(self) -> bool:
        """Whether `cause` is `Cause.WON`."""
        return self.cause is Cause.WON


@dataclass(frozen=True)
class Evaluation:
    """The episodes that `evaluate` ran, with their statistics.

    Attributes:
        env_id: The Gymnasium id of the env.
        options: The keyword arguments of `gym.make` for an env that reproduces the episodes.
        episodes: The episodes, in index order.
        config: The validated `options`, with defaults applied.
        training_config: The env configuration used in training; None unless the policy is a
            trained agent.
        training_level_count: The number of evaluated validation or test levels that were also
            used in training.
        omitted_terms: The names and hashes of the training terms that `training_config` lacks,
            because the run was loaded without them.
    """

    env_id: str
    options: dict[str, Any]
    episodes: list[Episode]
    config: EnvConfig
    training_config: EnvConfig | None = None
    training_level_count: int = 0
    omitted_terms: TermRecords = field(default_factory=dict)

    @property
    def compass(self) -> bool:
        """Whether the `compass` option was enabled."""
        return self.config.compass

    @property
    def level_count(self) -> int:
        """The number of distinct levels evaluated."""
        return len({episode.level for episode in self.episodes})

    @property
    def split(self) -> str | None:
        """The split of the generated levels, or None for fixed levels.

        It is "train" if the agent was trained on all of the levels, and "mixed" if on a subset.
        """
        if self.config.level:
            return None
        if not self.training_level_count:
            return self.config.split
        return "train" if self.training_level_count == self.level_count else "mixed"

    @property
    def wins(self) -> int:
        """The number of episodes won."""
        return sum(episode.won for episode in self.episodes)

    @property
    def success_rate(self) -> float:
        """The fraction of episodes won, in [0, 1]."""
        return self.wins / len(self.episodes)

    @property
    def mean_return(self) -> float:
        """The mean undiscounted episode return."""
        return fmean(episode.episode_return for episode in self.episodes)

    @property
    def failures(self) -> dict[str, int]:
        """The number of lost episodes by lowercase `Cause` name, in descending order of count."""
        causes = Counter(episode.cause.name.lower() for episode in self.episodes if not episode.won)
        return dict(causes.most_common())

    @property
    def terminations(self) -> dict[str, int]:
        """For each termination term, the number of episodes in whose last step it was true."""
        counts = Counter(name for episode in self.episodes for name in episode.terminations)
        return {name: counts[name] for name in self.config.termination_terms or ()}

    @property
    def time_against_planner(self) -> float | None:
        """The ratio of policy ticks to planner ticks over the episodes that both won, or None."""
        episodes = [episode for episode in self.episodes if episode.won and episode.planner_ticks]
        if not episodes:
            return None
        planner_ticks = sum(episode.planner_ticks or 0 for episode in episodes)
        return sum(episode.tick_count for episode in episodes) / planner_ticks

    @property
    def milestones(self) -> float | None:
        """The mean milestone count per episode, or None if the env does not count milestones."""
        counts = [
            episode.milestone_count
            for episode in self.episodes
            if episode.milestone_count is not None
        ]
        return fmean(counts) if counts else None

    def make_replay(self, episode: Episode) -> Replay:
        """Return a replay of `episode`, which must be an element of `episodes`."""
        return Replay.of(
            self.env_id,
            self.options | {"term_params": episode.term_params},
            episode.level,
            episode.seed,
            episode.actions,
            term_param_changes=episode.term_param_changes,
        )

    def save_failures(self, output_directory: StrPath) -> list[Path]:
        """Save a replay of each lost episode, named by its index and cause.

        Args:
            output_directory: A new or empty directory.

        Returns:
            The paths of the replays, in episode order.

        Raises:
            ValueError: `output_directory` exists and is not an empty directory.
        """
        check_empty_directory(output_directory)
        paths = []
        for index, episode in enumerate(self.episodes):
            if not episode.won:
                file_name = f"{index:04}-{episode.cause.name.lower()}{REPLAY_SUFFIX}"
                path = Path(output_directory, file_name)
                self.make_replay(episode).save(path, replace=False)
                paths.append(path)
        return paths

    def summary(self) -> dict[str, Any]:
        """Return the statistics as the JSON-serializable dict that `platformer eval --json` prints.

        Returns:
            The keys `env_id`, `options` (those that differ from the defaults), `split`, `compass`,
            `episodes`, `levels`, `wins`, `success_rate`, `interval` (the 95% Wilson interval),
            `mean_return`, `failures`, `ticks_to_win` and `time_against_planner`. An env that counts
            milestones adds `milestones`, one with termination terms adds `terminations`, and a
            trained agent adds `training_env_id` and `training_options`.
        """
        winning_ticks = [episode.tick_count for episode in self.episodes if episode.won]
        overrides = get_option_overrides(self.config)
        if self.split == self.config.split:
            overrides.pop("split", None)  # reported under the top-level key
        summary = {
            "env_id": self.env_id,
            "options": overrides,
            "split": self.split,
            "compass": self.compass,
            "episodes": len(self.episodes),
            "levels": self.level_count,
            "wins": self.wins,
            "success_rate": self.success_rate,
            "interval": compute_wilson_interval(self.wins, len(self.episodes)),
            "mean_return": self.mean_return,
            "failures": self.failures,
            "ticks_to_win": fmean(winning_ticks) if winning_ticks else None,
            "time_against_planner": self.time_against_planner,
        }
        if self.milestones is not None:
            summary["milestones"] = self.milestones
        if self.config.termination_terms:
            summary["terminations"] = self.terminations
        if self.training_config:
            summary |= summarize_training(self.training_config, self.omitted_terms)
        return summary


def compute_wilson_interval(
    success_count: int, trial_count: int, confidence: float = 0.95
) -> tuple[float, float]:
    """Return the Wilson score interval (lower, upper) of `success_count / trial_count`."""
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    center = success_count + z * z / 2
    margin = z * math.sqrt(success_count * (trial_count - success_count) / trial_count + z * z / 4)
    denominator = trial_count + z * z
    lower = (center - margin) / denominator if success_count else 0.0
    upper = (center + margin) / denominator if success_count < trial_count else 1.0
    return lower, upper
