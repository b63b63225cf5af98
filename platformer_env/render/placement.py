"""Sprite selection and positioning, shared by the CPU kernel (ints) and GPU kernel (`Varying`)."""

from typing import Any

from platformer_env.compiler.jit import jit_polymorphic
from platformer_env.compiler.language import where
from platformer_env.render.layout import (
    ANIMATION_FRAME_COUNT,
    ENTITY_SPRITE_OFFSET,
    POSE_COUNT,
    TICKS_PER_FRAME,
    TILE_SPRITE_OFFSET,
    Pose,
)
from platformer_env.world.scene import FrameField, Scene
from platformer_env.world.tiles import TILE_BITS, TILE_UNITS

_MIN_WALK_SPEED = TILE_UNITS // 256  # below this speed, the player has the idle pose


@jit_polymorphic
def convert_to_pixels(length: Any, cell_size: int) -> Any:
    """Convert a fixed-point `length` to the nearest pixel, at `cell_size` pixels per tile.

    The integer and fractional parts are scaled separately, to avoid 32-bit overflow.
    """
    return (length >> TILE_BITS) * cell_size + (
        (length & TILE_UNITS - 1) * cell_size + TILE_UNITS // 2 >> TILE_BITS
    )


def compute_body_pixel_position(scene: Scene) -> tuple[int, int]:
    """Return the body's horizontal center and bottom edge in `scene`, in world pixels."""
    tile_size = scene.physics.tile_size
    return (
        convert_to_pixels(int(scene.frame_fields[FrameField.X]), tile_size),
        convert_to_pixels(int(scene.frame_fields[FrameField.Y]), tile_size),
    )


@jit_polymorphic
def compute_camera_origin(
    width: int, height: int, center_x: Any, bottom: Any, body_height: Any
) -> tuple[Any, Any]:
    """Return the top left pixel of a `width` by `height` frame that is centered on the body."""
    return center_x - width // 2, bottom - (body_height + height) // 2


@jit_polymorphic
def compute_sprite_origin(center_x: Any, bottom: Any, width: Any, height: Any) -> tuple[Any, Any]:
    """Return the top left pixel of a sprite that is anchored at (`center_x`, `bottom`)."""
    return center_x - width // 2, bottom - height


@jit_polymorphic
def compute_cell_offset(room_width: Any, room_height: Any, column: Any, row: Any) -> Any:
    """Return the flat offset of (`column`, `row`), clamped to the room's one-cell border."""
    column = where(column < 0, -1, column)
    row = where(row < 0, -1, row)
    column = where(column > room_width, room_width, column)
    row = where(row > room_height, room_height, row)
    return (row + 1) * (room_width + 2) + column + 1


@jit_polymorphic
def get_animation_frame(fields: Any) -> Any:
    return fields[FrameField.TICK.value] // TICKS_PER_FRAME % ANIMATION_FRAME_COUNT


@jit_polymorphic
def get_entity_sprite_index(tile: Any, animation_frame: Any) -> Any:
    return ENTITY_SPRITE_OFFSET + tile * ANIMATION_FRAME_COUNT + animation_frame


@jit_polymorphic
def get_sprite_base_indices(fields: Any, uses_palettes: int) -> tuple[Any, Any]:
    """Return the first sprite table rows of the player's palette and of the entities' palette."""
    stride = TILE_SPRITE_OFFSET * uses_palettes
    player_base = fields[FrameField.PLAYER_PALETTE.value] * stride
    entity_base = fields[FrameField.ENEMY_PALETTE.value] * stride
    return player_base, entity_base


@jit_polymorphic
def get_player_sprite_index(fields: Any, top_down: int) -> Any:
    """Return the index of the player's pose and direction, relative to its palette's first row."""
    speed = abs(fields[FrameField.VX.value]) + abs(fields[FrameField.VY.value]) * top_down
    grounded_pose = where(
        speed >= _MIN_WALK_SPEED, get_animation_frame(fields) + Pose.WALK.value, Pose.IDLE.value
    )
    airborne_pose = where(fields[FrameField.VY.value] < 0, Pose.JUMP.value, Pose.FALL.value)
    pose = where(fields[FrameField.GROUNDED.value] | top_down != 0, grounded_pose, airborne_pose)
    # The climbing animation is the jump pose, mirrored every half tile to alternate the arms.
    is_climbing = fields[FrameField.CLIMBING.value] != 0
    is_odd_half_tile = fields[FrameField.Y.value] & TILE_UNITS // 2 != 0
    is_mirrored = where(is_climbing, is_odd_half_tile, fields[FrameField.FACING.value] < 0)
    return where(is_mirrored, 0, POSE_COUNT) + where(is_climbing, Pose.JUMP.value, pose)
