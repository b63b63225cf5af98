"""Hyperparameters of the `fast` algorithm, and their defaults for each task."""

from dataclasses import dataclass, replace

from platformer_env.agents.settings import RolloutSettings
from platformer_env.agents.task import Task


@dataclass(frozen=True, kw_only=True)
class Settings(RolloutSettings):
    """Hyperparameters of the `fast` algorithm."""

    num_envs: int = 128
    rollout_steps: int = 16  # steps per env between updates
    minibatches: int = 2
    learning_rate: float = 8e-3  # initial Adam learning rate; decays linearly to 0
    muon_rate: float = 0.08  # initial Muon learning rate; decays linearly to 0
    gamma: float = 0.99
    gae_lambda: float = 0.95
    clip_range: float = 0.2
    # The coefficient of KL(uniform || policy). Unlike an entropy bonus, its gradient does not
    # vanish for a rare action, so a policy that has learned to go right can still learn to go left.
    exploration: float = 0.004
    noise_floor: float = 0.2  # added to the advantage std, so normalization does not amplify noise
    patience: int = 640  # stall timeout: ticks without a higher return before an episode is ended
    value_weight: float = 1.0  # coefficient of the value loss
    width: int = 64  # units per hidden layer
    depth: int = 2  # number of hidden layers
    memory: int = 0  # hidden size of a minimal GRU after the first hidden layer; 0 disables it
    threads: int = 1


_NO_TIMEOUT = 10**9  # ticks
_PIXELS_SETTINGS = Settings(num_envs=64, minibatches=4, learning_rate=3e-3, muon_rate=0.02)
# Waiting for a lift is rewarded only after a long delay, which requires a higher gamma.
_LIFT_SETTINGS = Settings(
    num_envs=256, minibatches=4, learning_rate=4e-3, muon_rate=0.04, gamma=0.997, width=128
)
_LONG_RUN_SETTINGS = Settings(
    num_envs=512,
    rollout_steps=32,
    minibatches=4,
    learning_rate=2e-3,
    muon_rate=0.02,
    gamma=0.997,
    exploration=0.002,
    noise_floor=0.05,
    value_weight=0.2,
    width=128,
    depth=3,
)
# Held-out levels require a policy that favors safety over speed, and less exploration.
_GENERATED_LEVEL_SETTINGS = Settings(
    num_envs=256, muon_rate=0.04, gamma=0.998, gae_lambda=0.85, exploration=0.002, noise_floor=0.05
)
# On easy levels a faster win has a small advantage, which the noise of larger updates would mask.
_EASY_SETTINGS = replace(
    _GENERATED_LEVEL_SETTINGS,
    learning_rate=3e-3,
    muon_rate=0.02,
    minibatches=8,
    value_weight=0.3,
    depth=3,
)


def defaults(task: Task) -> Settings:
    """Return the default hyperparameters for training on `task` on a CPU."""
    return _disable_stall_timeout(_select_preset(task), task)


def _disable_stall_timeout(settings: Settings, task: Task) -> Settings:
    """Return `settings`, without the stall timeout if `task` has reward or termination terms.

    With such terms, the return need not increase during a successful episode.
    """
    has_custom_reward = task.config.reward_terms or task.config.termination_terms
    return replace(settings, patience=_NO_TIMEOUT) if has_custom_reward else settings


def _select_preset(task: Task) -> Settings:
    if task.has_image_observations:
        return _PIXELS_SETTINGS
    if task.has_lifts:
        return _LIFT_SETTINGS
    if task.config.level:
        return Settings()
    if task.name in ("Hard", "Quest"):
        return _LONG_RUN_SETTINGS
    if task.name in ("Easy", "Intro"):
        return _EASY_SETTINGS
    return replace(_GENERATED_LEVEL_SETTINGS, minibatches=4, width=128)


def gpu_defaults(task: Task) -> Settings:
    """Return the default hyperparameters for a GPU, where larger batches add little latency."""
    if task.config.level or task.has_image_observations:
        return replace(defaults(task), num_envs=1024)
    return _disable_stall_timeout(replace(_LONG_RUN_SETTINGS, num_envs=16384, width=256), task)
