"""Generator of the README's animation and the images of Journey, the editor and observations."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray
from PIL import Image

import platformer_env as pe
from platformer_env import render
from platformer_env.agents import load_agent
from platformer_env.catalog import ENVS_BY_NAME
from platformer_env.editor import Editor, LevelFile
from platformer_env.render.palette import PALETTE
from platformer_env.video import save_video
from platformer_env.window.window import Input
from platformer_env.world.scene import FrameField
from platformer_env.world.tiles import KINDS, TILE_UNITS

IMAGE_DIRECTORY = Path(__file__).parent / "images"
PANEL_WIDTH, PANEL_HEIGHT = 304, 240
GUTTER = 4
TICKS_PER_FRAME = 4
FRAME_COUNT = 300  # limited by the GIF's file size
PANEL_ENV_NAMES = [["Classic", "Ledges", "Patrol"], ["Hills", "TopDown", "Hard"]]
LEGEND_TILES = {
    pe.Tile.EMPTY: "empty",
    pe.Tile.SOLID: "solid",
    pe.Tile.SPIKES: "spikes",
    pe.Tile.COIN: "coin",
    pe.Tile.ENEMY_LEFT: "enemy ←",
    pe.Tile.ENEMY_RIGHT: "enemy →",
}
Frame = NDArray[np.uint8]


def render_planner_frames(env_name: str) -> Iterator[Frame]:
    """Yield frames of the planner's solution for `env_name`, repeating indefinitely.

    The camera moves in discrete pages, because continuous scrolling increases the GIF's file size.
    """
    options = {"level": 4} if env_name == "Hard" else {}
    env_id = ENVS_BY_NAME[env_name.lower()].env_id
    env: Any = gym.make(env_id, frameskip=TICKS_PER_FRAME, **options)
    env.reset()
    actions = pe.solve(env, "thorough").actions
    while True:
        env.reset()
        for action in actions + actions[-1:] * 10:
            env.step(action)
            scene = env.batch.build_scene()
            tile_size = max(16, PANEL_HEIGHT // scene.room.height)
            x = int(scene.frame_fields[FrameField.X]) * tile_size // TILE_UNITS
            y = int(scene.frame_fields[FrameField.Y]) * tile_size // TILE_UNITS
            left = compute_page_origin(x, scene.room.width * tile_size, PANEL_WIDTH)
            top = compute_page_origin(
                y - 2 * tile_size, scene.room.height * tile_size, PANEL_HEIGHT
            )
            region = render.Region(left, top, PANEL_WIDTH, PANEL_HEIGHT, tile_size)
            yield label_and_pad(render.draw_region(scene, region), env_name)


def render_journey_frames(width: int) -> Iterator[Frame]:
    """Yield one frame per step of the bundled agent's first successful episode."""
    agent = load_agent("journey", seed=0)
    env: Any = gym.make(agent.env_id, **agent.options)
    info: dict[str, Any] = {"is_success": False}
    while not info["is_success"]:
        observation, info = env.reset()
        scenes = []
        while not info["cause"]:
            observation, *_, info = env.step(agent(observation))
            scenes.append(env.batch.build_scene())
    for scene in scenes:
        left = (scene.room.width * 16 - width) // 2
        y = int(scene.frame_fields[FrameField.Y]) * 16 // TILE_UNITS
        top = compute_page_origin(y, scene.room.height * 16, PANEL_HEIGHT)
        frame = render.draw_region(scene, render.Region(left, top, width, PANEL_HEIGHT, 16))
        yield label_and_pad(frame, "Journey")


def label_and_pad(frame: Frame, label: str) -> Frame:
    render.draw_label(frame, label, 4, 4)
    return np.pad(frame, ((0, GUTTER), (0, GUTTER), (0, 0)), constant_values=24)


def compute_page_origin(position: int, room_length: int, view_length: int) -> int:
    if room_length <= view_length:
        return (room_length - view_length) // 2
    stride = view_length * 3 // 4
    return min(max((position - view_length // 8) // stride * stride, 0), room_length - view_length)


def render_mosaic_frames() -> Iterator[Frame]:
    panel_rows = [[render_planner_frames(name) for name in row] for row in PANEL_ENV_NAMES]
    width = len(PANEL_ENV_NAMES[0]) * (PANEL_WIDTH + GUTTER) - GUTTER
    for journey_frame in render_journey_frames(width):
        rows = [np.hstack([next(frames) for frames in row]) for row in panel_rows]
        yield np.vstack([journey_frame, *rows])[:-GUTTER, :-GUTTER]


def collect_observations() -> dict[str, Any]:
    """Return the `rgb_array` frame and each observation type for one state of a Hard level."""
    env: Any = gym.make(ENVS_BY_NAME["hard"].env_id, level=4, render_mode="rgb_array")
    env.reset()
    for action in env.level.solution[:118]:
        env.step(action)
    observations = {
        obs_type: gym.make(env.spec.id, obs_type=obs_type).unwrapped.set_state(env.get_state())
        for obs_type in ("features", "vector", "tiles", "pixels")
    }
    return observations | {"rgb_array": env.render()}


def add_legend(axes: Axes, colors_by_label: dict[str, Any], title: str) -> None:
    handles = [
        Patch(facecolor=color, edgecolor="black", label=label)
        for label, color in colors_by_label.items()
    ]
    axes.legend(
        handles=handles,
        title=title,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=2,
        frameon=False,
        columnspacing=1,
        handlelength=1,
    )


def plot_value_map(axes: Axes, values: NDArray, attribute: str, scale: float, title: str) -> None:
    """Plot `values`, with a legend entry for `scale` times each tile's nonzero `attribute`."""
    values_by_name = {
        name: scale * getattr(KINDS[tile], attribute) for tile, name in LEGEND_TILES.items()
    }
    limit = max(map(abs, values_by_name.values()))
    image = axes.imshow(values, "RdBu", vmin=-limit, vmax=limit)
    colors_by_label = {
        f"{value:.3g}: {name}": image.to_rgba(value)
        for name, value in values_by_name.items()
        if value
    }
    add_legend(axes, colors_by_label | {"0: empty": image.to_rgba(0.0)}, title)


def plot_observations() -> Figure:
    observations = collect_observations()
    figure = Figure((12, 8.4))
    figure.subplots_adjust(left=0.02, right=0.98, bottom=0.19, top=0.96, wspace=0.1, hspace=0.6)
    panels = figure.subplot_mosaic(
        [["rgb_array", "pixels", "tiles"], ["vector", "valence", "support"]]
    )
    sprite_colors = {"player": "N", "enemy": "P", "spikes": "R", "coin": "y"}
    sprite_legend = {label: PALETTE[color_code] for label, color_code in sprite_colors.items()}
    panels["rgb_array"].imshow(observations["rgb_array"])
    add_legend(panels["rgb_array"], sprite_legend, "For display; not an observation")
    panels["pixels"].imshow(observations["pixels"], interpolation="nearest")
    add_legend(panels["pixels"], sprite_legend, "RGB; hues and textures vary by level")
    colormap = ListedColormap([KINDS[tile].color for tile in pe.Tile])
    panels["tiles"].imshow(observations["tiles"]["tiles"], colormap, vmin=0, vmax=len(pe.Tile))
    tile_legend = {
        f"{tile.value}: {name}": KINDS[tile].color for tile, name in LEGEND_TILES.items()
    }
    add_legend(panels["tiles"], tile_legend, "Tile value")
    window = observations["vector"][-88:].reshape(8, 11)
    plot_value_map(panels["vector"], window, "vector_value", 0.25, "Cell value")
    # The feature maps are stored in column-major order, from the bottom row.
    maps = np.split(observations["features"][20:], [60])
    for channel, values in zip(("valence", "support"), maps, strict=True):
        values = values.reshape(10, -1).T[::-1]
        plot_value_map(panels[channel], values, channel, 1, "Cell value; paler where interpolated")
    annotate_panels(figure, panels)
    return figure


def annotate_panels(figure: Figure, panels: dict[str, Axes]) -> None:
    titles = {
        "rgb_array": "rgb_array frame (480×640)",
        "pixels": "pixels (64×64)",
        "tiles": 'tiles["tiles"] (12×16)',
        "vector": "vector[-88:]: cell window (8×11)",
        "valence": "features[20:80]: object map (6×10)",
        "support": "features[80:160]: terrain map (8×10)",
    }
    for name, title in titles.items():
        panels[name].set(title=title, xticks=[], yticks=[], anchor="S")
    player_cells = {"tiles": (7, 7), "vector": (5, 4), "valence": (4.5, 2), "support": (4.5, 4)}
    for name, (column, row) in player_cells.items():
        [marker] = panels[name].plot(column, row, "x", color="green", markersize=10, mew=2.5)
    label = "Cell of the player's feet. The grids do not contain the player."
    figure.legend([marker], [label], loc="lower center", frameon=False)


def render_journey_level() -> Frame:
    return render.level_picture(pe.load_level("journey"), tile_size=16)


def render_editor() -> Frame:
    editor = Editor(LevelFile(Path("journey.toml"), pe.load_level("journey")))
    editor.update(Input(pressed=("tab", "tab", "-")))
    editor.search.wait()
    return editor.render_frame()


def save_observations_figure() -> None:
    path = IMAGE_DIRECTORY / "observations.png"
    plot_observations().savefig(path, dpi=90, metadata={"Software": None})


if __name__ == "__main__":
    mosaic_frames = itertools.islice(render_mosaic_frames(), FRAME_COUNT)
    save_video(mosaic_frames, IMAGE_DIRECTORY / "games.gif", 60 / TICKS_PER_FRAME)
    Image.fromarray(render_journey_level()).quantize().save(IMAGE_DIRECTORY / "journey.png")
    Image.fromarray(render_editor()).quantize().save(IMAGE_DIRECTORY / "editor.png")
    save_observations_figure()
