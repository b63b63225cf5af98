"""Learning-curve plots and episode videos."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image

from platformer_env.agents.runs import CurvePoint
from platformer_env.evaluate import Evaluation
from platformer_env.helpers.errors import import_optional
from platformer_env.helpers.files import StrPath, stage_atomic_write
from platformer_env.helpers.png_files import rasterize_figure
from platformer_env.play import create_session
from platformer_env.play.video_recording import record_video

# Legend label -> one curve per seed.
Curves = Mapping[str, Sequence[Sequence[CurvePoint]]]

_MAX_FAILURE_SECONDS = 20
_MAX_WIN_SECONDS = 120


def save_curves(panels: Mapping[str, Curves], path: StrPath) -> None:
    """Save an image to `path` with one subplot for each title in `panels`, in a single row."""
    figure = import_optional("matplotlib.figure", "train").Figure(
        figsize=(1.5 + 4 * len(panels), 3.5), layout="constrained"
    )
    for axes, title in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        _draw_panel(axes, title, panels[title])
    with stage_atomic_write(path) as temporary_path:
        Image.fromarray(rasterize_figure(figure)).save(temporary_path)


def _draw_panel(axes: Any, title: str, curves: Curves) -> None:
    for color_index, (label, seed_curves) in enumerate(curves.items()):
        for index, curve in enumerate(seed_curves):
            steps, episode_counts, win_counts, _ = np.reshape(
                curve, (-1, len(CurvePoint._fields))
            ).T
            style = {
                "color": f"C{color_index}",
                "linewidth": 1.2,
                "label": None if index else label,
            }
            axes.plot(steps / 1e6, 100 * win_counts / episode_counts, **style)
    axes.set_title(title, parse_math=False)
    axes.set(xlabel="million steps", ylabel="training episodes won (%)", ylim=(-2, 102), xlim=0)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False, fontsize="small")


def save_episode_video(evaluation: Evaluation, path: StrPath) -> None:
    """Save to `path` a video of the first won episode in `evaluation`, or else of episode 0."""
    episode = max(evaluation.episodes, key=lambda episode: episode.won)
    seconds = _MAX_WIN_SECONDS if episode.won else _MAX_FAILURE_SECONDS
    record_video(create_session(evaluation.make_replay(episode)), path, fps=15, seconds=seconds)
