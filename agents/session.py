"""The training session, which manages the progress bar, logs and checkpoints of a run."""

import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack

import numpy as np
from tqdm import tqdm

from platformer_env.agents.runs import Checkpoint, CurvePoint, Run
from platformer_env.agents.tensors import Tensors
from platformer_env.helpers.errors import import_optional
from platformer_env.helpers.interrupts import handle_sigint

_CURVE_POINT_COUNT = 100
_WIN_RATE_WINDOW = 100  # episodes in the progress bar's moving average
_MIN_CHECKPOINTS_PER_RUN = 10
_MAX_CHECKPOINT_INTERVAL_SECONDS = 60


class Session:
    """The context manager through which an algorithm's `learn` logs progress and checkpoints.

    `learn` restores `state` and continues from `steps`. It calls `count_episodes` when episodes
    end and `report` after each update. It calls `save` when `checkpoint_due` is true and before it
    returns. It must not exceed `run.budget` steps, and must return promptly if `interrupted`.

    Attributes:
        run: The run that is being trained.
        device: The torch device name.
        steps: The number of env steps completed.
        curve: The learning curve up to `steps`.
        state: The algorithm state of the last checkpoint; empty for a new run.
        seed: The seed for this session's envs and network.
        interrupted: Whether SIGINT was received.
    """

    def __init__(self, run: Run, progress_bar: bool = True, device: str = "cpu") -> None:
        self.run = run
        self.device = device
        self.interrupted = False
        self.steps, self.curve, self.state = run.load_last_checkpoint()
        # The seed depends on the step count, so that a resumed run samples different levels.
        self.seed = int(np.random.SeedSequence([run.seed, self.steps]).generate_state(1)[0] >> 1)
        self._show_progress_bar = progress_bar
        self._reset_totals()
        self._recent_win_rate = 0.0
        self._recent_episode_count = 0
        self._last_checkpoint_step = self.steps
        self._last_checkpoint_time = time.monotonic()

    def __enter__(self) -> "Session":
        tensorboard = import_optional("torch.utils.tensorboard", "train")
        self._exit_stack = ExitStack()
        self._summary_writer = self._exit_stack.enter_context(
            tensorboard.SummaryWriter(self.run.folder / "tensorboard", purge_step=self.steps + 1)
        )
        self._progress_bar = self._exit_stack.enter_context(
            tqdm(
                total=self.run.budget,
                initial=self.steps,
                mininterval=0.5,
                unit="step",
                unit_scale=True,
                disable=not self._show_progress_bar,
            )
        )
        self._exit_stack.enter_context(handle_sigint(self._handle_interrupt))
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._exit_stack.close()

    def count_episodes(self, episodes: Iterable[tuple[bool, float]]) -> None:
        """Record completed `episodes`, each an (is_success, episode_return) pair."""
        for is_success, episode_return in episodes:
            self.count_totals(1, int(is_success), float(episode_return))

    def count_totals(self, episode_count: int, win_count: int, return_sum: float) -> None:
        """Record `episode_count` completed episodes from their `win_count` and `return_sum`."""
        self._episode_count += episode_count
        self._win_count += win_count
        self._return_sum += return_sum
        window_size = min(self._recent_episode_count + episode_count, _WIN_RATE_WINDOW)
        self._recent_episode_count = max(window_size, episode_count)
        residual = win_count - episode_count * self._recent_win_rate
        self._recent_win_rate += residual / max(self._recent_episode_count, 1)

    def report(self, steps: int, scalars: Mapping[str, float]) -> None:
        """Set the total env `steps`, and log `scalars` to TensorBoard every 1% of the budget."""
        if self._recent_episode_count:
            self._progress_bar.set_postfix_str(f"wins {self._recent_win_rate:.0%}", False)
        self._progress_bar.update(steps - self.steps)
        self.steps = steps
        last_point_step = self.curve[-1].steps if self.curve else 0
        if steps - last_point_step >= self.run.budget / _CURVE_POINT_COUNT:
            self._append_curve_point()
            for name, value in scalars.items():
                self._summary_writer.add_scalar(name, value, steps)

    @property
    def checkpoint_due(self) -> bool:
        """Whether 10% of the budget or 60 seconds have elapsed since the last checkpoint."""
        return (
            self.steps - self._last_checkpoint_step >= self.run.budget / _MIN_CHECKPOINTS_PER_RUN
            or time.monotonic() - self._last_checkpoint_time >= _MAX_CHECKPOINT_INTERVAL_SECONDS
        )

    def save(self, network_tensors: Tensors, state: Tensors) -> None:
        """Save the model and a checkpoint.

        Args:
            network_tensors: The policy, from `build_network_tensors`.
            state: The algorithm state, which a resumed session exposes as `state`.
        """
        self._append_curve_point()
        self.run.save_checkpoint(Checkpoint(self.steps, self.curve, state), network_tensors)
        self._summary_writer.flush()
        self._last_checkpoint_step = self.steps
        self._last_checkpoint_time = time.monotonic()

    def _append_curve_point(self) -> None:
        if episode_count := self._episode_count:
            return_sum = round(self._return_sum, 3)
            self.curve.append(CurvePoint(self.steps, episode_count, self._win_count, return_sum))
            success_rate = self._win_count / episode_count
            mean_return = self._return_sum / episode_count
            self._summary_writer.add_scalar("rollout/success_rate", success_rate, self.steps)
            self._summary_writer.add_scalar("rollout/ep_rew_mean", mean_return, self.steps)
        self._reset_totals()

    def _reset_totals(self) -> None:
        """Zero the accumulators of the next curve point."""
        self._episode_count = 0
        self._win_count = 0
        self._return_sum = 0.0

    def _handle_interrupt(self) -> None:
        """Request a graceful stop on the first SIGINT; raise KeyboardInterrupt on the second."""
        if self.interrupted:
            raise KeyboardInterrupt
        self.interrupted = True
