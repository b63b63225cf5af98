"""Scene builders and image helpers for the renderer's tests."""

import numpy as np

from platformer_env.render import PixelRenderer, looks, still_scene
from platformer_env.render.palette import get_color
from platformer_env.world.level import Level
from platformer_env.world.physics import Physics
from platformer_env.world.scene import FrameField
from platformer_env.world.tiles import TILE_UNITS

SAMPLE_LEVEL_TEXT = """
..............
....ooo.......
...=====......
.............G
.......P....##
.D..<..#..>.##
####^^####.###
"""


def make_scene(text=SAMPLE_LEVEL_TEXT, profile="runner", theme="sky", camera="scroll", **decor):
    level = Level.from_text(text)
    room = level.rooms[0].replace(theme=theme, **decor)
    return still_scene(Level((room,), level.start, Physics.profile(profile), camera))


def replace_frame_fields(scene, **overrides):
    """Return `scene` with `overrides` applied to its frame fields; `x` and `y` are in pixels."""
    fields = scene.frame_fields.copy()
    for name, value in overrides.items():
        scale = TILE_UNITS / scene.physics.tile_size if name in ("x", "y") else 1
        fields[FrameField[name.upper()]] = round(value * scale)
    return scene._replace(frame_fields=fields)


def render_observation(scene, size=(64, 64), sheets=None):
    out = np.empty((1, *size, 3), np.uint8)
    tile_indices = looks(scene.room, scene.physics).ravel()
    PixelRenderer(scene.physics, size, sheets).draw(
        tile_indices, scene.frame_fields[None], scene.sprites[None], out
    )
    return out[0]


def get_color_mask(image, color_code, theme="sky"):
    """Return the mask of the pixels in `image` that have the color `color_code`."""
    return (image == get_color(color_code, theme)).all(axis=-1)
