"""The software renderer. It needs neither pygame nor a display; see docs/rendering.md."""

from platformer_env.render.cells import looks
from platformer_env.render.collision_overlay import draw_collisions
from platformer_env.render.level_images import level_picture, level_png, room_picture
from platformer_env.render.overlays import (
    draw_box,
    draw_label,
    draw_panel,
    draw_route,
    draw_score,
    draw_stats,
    draw_text,
    fill_box,
    measure_text,
)
from platformer_env.render.pixels import PixelRenderer
from platformer_env.render.randomization import VISUAL_SPLITS
from platformer_env.render.region import Region, draw_region, still_scene
from platformer_env.render.segmentation import PLAYER_SEGMENT_ID
from platformer_env.render.sheets import Sheets
from platformer_env.render.view import View

__all__ = [
    "PLAYER_SEGMENT_ID",
    "VISUAL_SPLITS",
    "PixelRenderer",
    "Region",
    "Sheets",
    "View",
    "draw_box",
    "draw_collisions",
    "draw_label",
    "draw_panel",
    "draw_region",
    "draw_route",
    "draw_score",
    "draw_stats",
    "draw_text",
    "fill_box",
    "level_picture",
    "level_png",
    "looks",
    "measure_text",
    "room_picture",
    "still_scene",
]
