"""The experiments, test conditions, tables and figures of the benchmark."""

from typing import Any, NamedTuple

from platformer_env.agents.roster import BASELINE_AGENTS
from platformer_env.generator import Difficulty
from platformer_env.world.physics import Physics

DEFAULT_SEEDS = (0, 1, 2)


class ExperimentConfig(NamedTuple):
    """An agent and its training configuration, which is run once per seed."""

    name: str  # the name of its directory in the result store
    env_name: str
    agent: str
    total_timesteps: int = 0
    options: dict[str, Any] = {}  # noqa: RUF012
    seeds: tuple[int, ...] = DEFAULT_SEEDS
    settings: dict[str, Any] = {}  # noqa: RUF012


class ResultRow(NamedTuple):
    """A table row: one experiment evaluated under one test condition."""

    label: str
    experiment: ExperimentConfig
    test_name: str = "default"  # a key of TEST_CONDITIONS


def _make_baseline_config(env_name: str, agent: str) -> ExperimentConfig:
    return ExperimentConfig(f"{env_name}-{agent}", env_name, agent)


def _make_easy_config(name: str, agent: str = "fast", **options: Any) -> ExperimentConfig:
    return ExperimentConfig(f"easy-{name}", "easy", agent, 1_000_000, options)


def _make_comparison_rows(
    experiment: ExperimentConfig, *extra_experiments: ExperimentConfig
) -> list[ResultRow]:
    baselines = (_make_baseline_config(experiment.env_name, agent) for agent in BASELINE_AGENTS)
    return [
        ResultRow(experiment.env_name, config)
        for config in (
            *baselines,
            *extra_experiments,
            _PPO_EXPERIMENTS[experiment.env_name],
            experiment,
        )
    ]


_EASY_DIFFICULTY = Difficulty.named("easy")
_RUNNER_PHYSICS = Physics.profile("runner")
TEST_CONDITIONS: dict[str, dict[str, Any]] = {
    "default": {},
    "trained-on": {"split": "train", "num_levels": 200},
    "test-looks": {"looks": "test"},
    "islands": {"difficulty": _EASY_DIFFICULTY.replace(featured="islands")},
    "heavy": {"physics": _RUNNER_PHYSICS.replace(gravity=1.25 * _RUNNER_PHYSICS.gravity)},
    "light": {"physics": _RUNNER_PHYSICS.replace(gravity=0.75 * _RUNNER_PHYSICS.gravity)},
}

# Env name -> the total timesteps of (`ppo`, `fast`).
_TIMESTEPS_BY_ENV = {
    "classic": (2_000_000, 2_000_000),
    "ledges": (500_000, 500_000),
    "patrol": (2_000_000, 2_000_000),
    "hills": (500_000, 500_000),
    "topdown": (500_000, 500_000),
    "easy": (3_000_000, 3_000_000),
    "medium": (4_000_000, 8_000_000),
    "hard": (4_000_000, 20_000_000),
}
_PPO_EXPERIMENTS = {
    env_name: ExperimentConfig(f"{env_name}-ppo", env_name, "ppo", ppo_steps)
    for env_name, (ppo_steps, _) in _TIMESTEPS_BY_ENV.items()
}
# The seed-0 run of each experiment is distributed with the package.
BUNDLED_EXPERIMENTS = {
    env_name: ExperimentConfig(env_name, env_name, "fast", fast_steps)
    for env_name, (_, fast_steps) in _TIMESTEPS_BY_ENV.items()
}
BUNDLED_EXPERIMENTS["journey"] = ExperimentConfig("journey", "journey", "fast", 20_000_000)
_FIXED_LEVEL_EXPERIMENTS = [
    BUNDLED_EXPERIMENTS[env_name]
    for env_name in ("classic", "ledges", "patrol", "hills", "topdown")
]
_NO_COMPASS_EXPERIMENT = ExperimentConfig(
    "classic-no-compass", "classic", "fast", 4_000_000, {"compass": False}
)
_DQN_EXPERIMENT = _make_easy_config("dqn", "dqn", num_levels=1000)
_LEVEL_COUNT_EXPERIMENTS = {
    "10 levels": _make_easy_config("10-levels", num_levels=10),
    "200 levels": _make_easy_config("200-levels", num_levels=200),
    "1,000 levels": _make_easy_config("1000-levels", num_levels=1000),
    "unlimited levels": _make_easy_config("unlimited"),
}
_NO_ISLANDS_EXPERIMENT = _make_easy_config(
    "no-islands", num_levels=1000, difficulty=_EASY_DIFFICULTY.without("islands")
)
_SHORT_EXPERIMENTS = [
    ExperimentConfig("classic-short-ppo", "classic", "ppo", 800_000),
    ExperimentConfig("classic-short", "classic", "fast", 800_000),
    ExperimentConfig("easy-short-ppo", "easy", "ppo", 1_300_000),
    ExperimentConfig("easy-short", "easy", "fast", 1_000_000),
]
_INTRO_EXPERIMENT = ExperimentConfig("intro", "intro", "fast", 5_000_000, {"num_levels": 4096})
_BASE_QUEST_EXPERIMENT = ExperimentConfig(
    "quest-dense", "quest", "fast", 40_000_000, {"num_levels": 8192}
)
_QUEST_EXPERIMENTS = {
    "dense reward": _BASE_QUEST_EXPERIMENT._replace(
        options={"num_levels": 8192, "reward": "dense"}
    ),
    "milestones": _BASE_QUEST_EXPERIMENT._replace(name="quest", total_timesteps=15_000_000),
    "milestones, recurrent": _BASE_QUEST_EXPERIMENT._replace(
        name="quest-recurrent", total_timesteps=15_000_000, settings={"memory": 64}
    ),
}
_PIXELS_EXPERIMENT = _make_easy_config("pixels", obs_type="pixels")._replace(
    total_timesteps=1_500_000
)
_PIXELS_200_EXPERIMENT = _make_easy_config(
    "pixels-200", obs_type="pixels", num_levels=200
)._replace(total_timesteps=1_500_000)

RESULT_TABLES = {
    "The five games": [
        row for experiment in _FIXED_LEVEL_EXPERIMENTS for row in _make_comparison_rows(experiment)
    ],
    "Journey": [
        ResultRow("journey", config)
        for config in (
            *(_make_baseline_config("journey", agent) for agent in BASELINE_AGENTS),
            BUNDLED_EXPERIMENTS["journey"],
        )
    ],
    "Generated levels": [
        *_make_comparison_rows(BUNDLED_EXPERIMENTS["easy"], _DQN_EXPERIMENT),
        *_make_comparison_rows(BUNDLED_EXPERIMENTS["medium"]),
        *_make_comparison_rows(BUNDLED_EXPERIMENTS["hard"]),
    ],
    "Intro, with the sparse reward": [
        ResultRow("intro", config)
        for config in (
            *(_make_baseline_config("intro", config) for config in BASELINE_AGENTS),
            _INTRO_EXPERIMENT,
        )
    ],
    "Quest": [
        *(
            ResultRow("quest", _make_baseline_config("quest", agent))
            for agent in ("random", "run-and-jump")
        ),
        *(ResultRow(*pair) for pair in _QUEST_EXPERIMENTS.items()),
    ],
    "Easy from pixels": [
        ResultRow("training looks", _PIXELS_EXPERIMENT),
        ResultRow("test looks", _PIXELS_EXPERIMENT, "test-looks"),
    ],
    "Procgen's protocol: 200 training levels of Easy": [
        ResultRow(f"{obs_type}, {split} levels", experiment, test_name)
        for obs_type, experiment in (
            ("features", _LEVEL_COUNT_EXPERIMENTS["200 levels"]),
            ("pixels", _PIXELS_200_EXPERIMENT),
        )
        for split, test_name in (("training", "trained-on"), ("test", "default"))
    ],
    "Short runs": [ResultRow(config.env_name, config) for config in _SHORT_EXPERIMENTS],
    "Easy, by the number of training levels": [
        ResultRow(*pair) for pair in _LEVEL_COUNT_EXPERIMENTS.items()
    ],
    "Easy levels that all have islands": [
        ResultRow("islands in training", _LEVEL_COUNT_EXPERIMENTS["1,000 levels"], "islands"),
        ResultRow("no islands in training", _NO_ISLANDS_EXPERIMENT, "islands"),
    ],
    "Easy, with physics that were not met in training": [
        ResultRow(label, experiment, test_name)
        for label, test_name in (("gravity × 1.25", "heavy"), ("gravity × 0.75", "light"))
        for experiment in (_make_baseline_config("easy", "planner"), BUNDLED_EXPERIMENTS["easy"])
    ],
    "Classic without the compass": [ResultRow("classic", _NO_COMPASS_EXPERIMENT)],
}

# Image file name -> panel title -> curve label -> experiment.
FIGURES = {
    "curves-games.png": {
        "Classic": {
            "compass on": BUNDLED_EXPERIMENTS["classic"],
            "compass off": _NO_COMPASS_EXPERIMENT,
        },
        "The other games, compass on": {
            experiment.env_name: experiment for experiment in _FIXED_LEVEL_EXPERIMENTS[1:]
        },
    },
    "curves-generated.png": {
        "Generated levels": {
            env_name: BUNDLED_EXPERIMENTS[env_name] for env_name in ("easy", "medium", "hard")
        },
        "Easy": {
            f"fast, {label}": experiment for label, experiment in _LEVEL_COUNT_EXPERIMENTS.items()
        }
        | {"dqn, 1,000 levels": _DQN_EXPERIMENT},
    },
    "curves-quest.png": {
        "Quest": _QUEST_EXPERIMENTS,
        "Easy from pixels": {
            "unlimited levels": _PIXELS_EXPERIMENT,
            "200 levels": _PIXELS_200_EXPERIMENT,
        },
    },
}
