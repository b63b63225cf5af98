"""Contact sheets of generated levels and visual themes. Usage: python docs/make_level_sheets.py"""

import itertools
from pathlib import Path

import gymnasium as gym
import numpy as np
from PIL import Image

import platformer_env as pe
from platformer_env.generator import structures_of
from platformer_env.helpers.files import stage_atomic_write
from platformer_env.render import draw_text, level_picture, room_picture

TILE_SIZE = 16
MARGIN = 12
CAPTION_HEIGHT = 22
BACKGROUND_COLOR = (12, 12, 16)
# The column count and row count of each difficulty's sheet.
GRID_SIZES = {"intro": (4, 3), "easy": (3, 5), "medium": (2, 6), "hard": (2, 6)}
QUEST_TILE_SIZE = 8
QUEST_LEVEL_COUNT = 12
QUEST_SHEET_WIDTH = 1900


def render_captioned_level(level_number: int, difficulty: str, width: int) -> np.ndarray:
    """Return a level's image, `width` pixels wide, below a caption that lists its structures."""
    image = level_picture(pe.generate(level_number, difficulty), tile_size=TILE_SIZE)
    frame = np.full((CAPTION_HEIGHT + len(image), width, 3), BACKGROUND_COLOR, np.uint8)
    frame[CAPTION_HEIGHT:, : image.shape[1]] = image
    structure_names = ", ".join(structures_of(level_number, difficulty)).replace("_", " ")
    draw_text(frame, f"{level_number}: {structure_names}".upper(), 2, 4)
    return frame


def render_level_sheet(difficulty: str, column_count: int, row_count: int) -> Image.Image:
    width = pe.Difficulty.named(difficulty).max_width * TILE_SIZE
    thumbnails = [
        render_captioned_level(level_number, difficulty, width)
        for level_number in range(column_count * row_count)
    ]
    rows = list(itertools.batched(thumbnails, column_count))
    y_offsets = np.cumsum([MARGIN] + [max(map(len, row)) + MARGIN for row in rows]).tolist()
    size = MARGIN + column_count * (width + MARGIN), y_offsets[-1]
    sheet = Image.new("RGB", size, BACKGROUND_COLOR)
    for top, row in zip(y_offsets, rows, strict=False):
        for column, thumbnail in enumerate(row):
            sheet.paste(Image.fromarray(thumbnail), (MARGIN + column * (width + MARGIN), top))
    return sheet.quantize(256, dither=Image.Dither.NONE)


def render_quest_map(level_number: int) -> Image.Image:
    """Return an image of Quest level `level_number`, with each room at its grid coordinates.

    A room's name encodes its coordinates.
    """
    level = pe.generate(level_number, "quest")
    coordinates = np.array([room.name.split(", ") for room in level.rooms], int)
    room_size = np.array([level.width, level.height]) * QUEST_TILE_SIZE
    origins = (coordinates - coordinates.min(axis=0)) * room_size + (0, CAPTION_HEIGHT)
    width, height = origins.max(axis=0) + room_size
    frame = np.full((height, width, 3), BACKGROUND_COLOR, np.uint8)
    for room_index, (left, top) in enumerate(origins):
        image = room_picture(level, room_index, tile_size=QUEST_TILE_SIZE)
        frame[top : top + room_size[1], left : left + room_size[0]] = image
    draw_text(frame, "START", *(origins[0] + 3 * QUEST_TILE_SIZE).tolist())
    draw_text(frame, str(level_number), 2, 4)
    return Image.fromarray(frame)


def render_quest_sheet() -> Image.Image:
    sheet = Image.new("RGB", (QUEST_SHEET_WIDTH, 4000), BACKGROUND_COLOR)
    left = top = MARGIN
    bottom = 0
    quest_maps = map(render_quest_map, range(QUEST_LEVEL_COUNT))
    for quest_map in sorted(quest_maps, key=lambda image: image.height):
        if left + quest_map.width > QUEST_SHEET_WIDTH:
            left, top = MARGIN, bottom + MARGIN
        sheet.paste(quest_map, (left, top))
        left += quest_map.width + 3 * MARGIN
        bottom = max(bottom, top + quest_map.height)
    sheet = sheet.crop((0, 0, QUEST_SHEET_WIDTH, bottom + MARGIN))
    return sheet.quantize(256, dither=Image.Dither.NONE)


def render_visual_theme_sheet() -> Image.Image:
    """Return 100 `pixels` observations at 2× scale: the train split above the test split."""
    frames = []
    for visual_split, env_name in itertools.product(("train", "test"), ("Intro", "Hard")):
        envs = gym.make_vec(f"Platformer/{env_name}-v1", 25, obs_type="pixels", looks=visual_split)
        observations, _ = envs.reset(seed=len(frames))
        if env_name == "Hard":
            for _ in range(10):  # move the player away from the room's left edge
                observations = envs.step(np.full(25, 2))[0]
        frames += list(np.pad(observations, ((0, 0), (1, 1), (1, 1), (0, 0))))
    grid = np.vstack([np.hstack(row) for row in itertools.batched(frames, 10)])
    return Image.fromarray(grid.repeat(2, axis=0).repeat(2, axis=1))


if __name__ == "__main__":
    sheets = {
        f"levels-{difficulty}": render_level_sheet(difficulty, *grid_size)
        for difficulty, grid_size in GRID_SIZES.items()
    }
    sheets["levels-quest"] = render_quest_sheet()
    sheets["looks"] = render_visual_theme_sheet()
    for name, sheet in sheets.items():
        with stage_atomic_write(Path(__file__).parent / "images" / f"{name}.png") as path:
            sheet.save(path, optimize=True)
