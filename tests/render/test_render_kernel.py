"""Tests of the CPU kernel against a reference renderer, and of its argument validation."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from render_scenes import make_scene, render_observation

from platformer_env.render import PixelRenderer, Region, draw_region, looks, still_scene
from platformer_env.render.atlas import get_cached_atlas, get_palette_name
from platformer_env.render.cells import compute_tile_layers
from platformer_env.render.layout import Pose
from platformer_env.world.decor import THEMES
from platformer_env.world.level import Level
from platformer_env.world.physics import PHYSICS_PROFILES
from platformer_env.world.room import Room
from platformer_env.world.scene import PALETTE_FIELDS, FrameField, SpriteAttribute
from platformer_env.world.tiles import TILE_UNITS, Tile

RUNNER_PHYSICS = PHYSICS_PROFILES["runner"]


def paste_image(frame, image, left, top):
    rows, columns = np.nonzero(image[..., 3])
    y, x = rows + top, columns + left
    is_visible = (y >= 0) & (y < frame.shape[0]) & (x >= 0) & (x < frame.shape[1])
    frame[y[is_visible], x[is_visible]] = image[rows[is_visible], columns[is_visible], :3]


def select_reference_sprite(physics, fields, animation_frame):
    vx, vy = abs(fields[FrameField.VX]), fields[FrameField.VY]
    speed = vx + abs(vy) if physics.top_down else vx
    pose = animation_frame if speed >= 256 else Pose.IDLE
    if not (fields[FrameField.GROUNDED] or physics.top_down):
        pose = Pose.JUMP if vy < 0 else Pose.FALL
    is_facing_right = fields[FrameField.FACING] > 0
    if fields[FrameField.CLIMBING]:
        pose = Pose.JUMP
        is_facing_right = fields[FrameField.Y] % TILE_UNITS < TILE_UNITS // 2
    return 7 + pose if is_facing_right else pose


def render_reference(physics, cell_size, layers, fields, sprites, size, origin=None):
    """Render one frame with NumPy, by pasting each cell and sprite image in draw order."""
    atlas = get_cached_atlas(physics, cell_size, 1, None)
    fields = fields.tolist()
    images = atlas.build_cell_images(get_palette_name(THEMES[fields[FrameField.THEME]], physics))
    animation_frame = fields[FrameField.TICK] // 6 % 4
    player = atlas.build_player_frames()[select_reference_sprite(physics, fields, animation_frame)]

    def to_pixels(length):
        return int(np.floor(length * cell_size / TILE_UNITS + 0.5))

    x, y = to_pixels(fields[FrameField.X]), to_pixels(fields[FrameField.Y])
    left, top = origin or (x - size[1] // 2, y - (len(player) + size[0]) // 2)
    frame = np.zeros((*size, 3), np.uint8)
    for row in range(top // cell_size, (top + size[0]) // cell_size + 1):
        for column in range(left // cell_size, (left + size[1]) // cell_size + 1):
            cell = tuple(np.clip((row + 1, column + 1), 0, np.array(layers[0].shape) - 1))
            for tile_index in (0, *filter(None, (layer[cell] for layer in layers))):
                paste_image(
                    frame, images[tile_index], column * cell_size - left, row * cell_size - top
                )
    entities = [
        (atlas.build_entity_frames(Tile(tile))[animation_frame], *map(to_pixels, position))
        for tile, *position in sprites.tolist()
    ]
    for image, center_x, bottom in (*entities, (player, x, y)):
        paste_image(frame, image, center_x - image.shape[1] // 2 - left, bottom - len(image) - top)
    return frame


def make_random_room(rng):
    shape = rng.integers(1, 24, 2)
    tiles = rng.choice([Tile.EMPTY, Tile.EMPTY, *Tile], shape)
    tiles[0, 0] = Tile.EMPTY
    scenery, skins = rng.integers(0, 10, shape), rng.integers(0, 6, shape)
    return Room(tiles, scenery, skins, theme=rng.choice(THEMES))


def make_random_batch(rng, physics, env_count, sprite_capacity=12):
    rooms = [make_random_room(rng) for _ in range(env_count)]
    grids = [looks(room, physics) for room in rooms]
    frame_fields = rng.integers(-600, 600, (env_count, len(FrameField))).astype(np.int32)
    frame_fields[:, FrameField.TILE_INDICES_OFFSET] = np.cumsum(
        [0] + [grid.size for grid in grids[:-1]]
    )
    for fields, room in zip(frame_fields, rooms, strict=True):
        fields[FrameField.WIDTH] = room.width
        fields[FrameField.HEIGHT] = room.height
        fields[FrameField.THEME] = THEMES.index(room.theme)
        max_position = np.multiply(room.tiles.shape[::-1], TILE_UNITS)
        fields[[FrameField.X, FrameField.Y]] = rng.integers(-TILE_UNITS, max_position)
        fields[[FrameField.PLAYER_PALETTE, FrameField.ENEMY_PALETTE]] = 0
        fields[FrameField.FACING] = rng.choice([-1, 1])
        fields[FrameField.GROUNDED] = rng.integers(2)
        fields[FrameField.SPRITE_COUNT] = rng.integers(sprite_capacity + 1)
        fields[FrameField.CLIMBING] = rng.random() < 0.2
    sprites = rng.integers(
        -10 * TILE_UNITS, 10 * TILE_UNITS, (env_count, sprite_capacity, len(SpriteAttribute))
    ).astype(np.int32)
    sprites[..., SpriteAttribute.TILE] = rng.choice(list(Tile), (env_count, sprite_capacity))
    sprites[..., [SpriteAttribute.X, SpriteAttribute.Y]] += frame_fields[
        :, None, [FrameField.X, FrameField.Y]
    ]
    return grids, np.concatenate([grid.ravel() for grid in grids]), frame_fields, sprites


@pytest.mark.parametrize(
    ("profile", "size"),
    [(profile, (64, 64)) for profile in PHYSICS_PROFILES]
    + [("classic", size) for size in [(16, 16), (17, 31), (64, 49), (50, 62), (84, 84), (512, 100)]]
    + [("topdown", (96, 130))],
)
def test_observations_match_reference_renderer(profile, size):
    physics = PHYSICS_PROFILES[profile]
    grids, tile_indices, frame_fields, sprites = make_random_batch(
        np.random.default_rng(size), physics, 6
    )
    renderer = PixelRenderer(physics, size)
    padded_output = np.full((8, *size, 3), 7, np.uint8)
    renderer.draw(tile_indices, frame_fields, sprites, padded_output[1:-1])
    assert max(size) <= 16 * renderer.cell_size
    assert (padded_output[[0, -1]] == 7).all()
    for frame, grid, fields, env_sprites in zip(
        padded_output[1:-1], grids, frame_fields, sprites, strict=True
    ):
        expected = render_reference(
            physics,
            renderer.cell_size,
            [grid],
            fields,
            env_sprites[: fields[FrameField.SPRITE_COUNT]],
            size,
        )
        np.testing.assert_array_equal(frame, expected)


@pytest.mark.parametrize("cell_size", [1, 4, 7, 20, 33])
def test_regions_match_reference_renderer(cell_size):
    rng = np.random.default_rng(cell_size)
    physics = PHYSICS_PROFILES["topdown"]  # has no parallax background
    for width, height in [(1, 1), (64, 64), *rng.integers(1, 12 * cell_size + 1, (3, 2)).tolist()]:
        scene = still_scene(Level((make_random_room(rng),), (0, 0), physics))
        origin = rng.integers(-3 * cell_size, 3 * cell_size, 2).tolist()
        layers = compute_tile_layers(scene.room, physics)
        size = height, width
        expected = render_reference(
            physics, cell_size, layers, scene.frame_fields, scene.sprites, size, origin
        )
        np.testing.assert_array_equal(
            draw_region(scene, Region(*origin, width, height, cell_size)), expected
        )


def test_concurrent_slices_match_single_call():
    _, tile_indices, frame_fields, sprites = make_random_batch(
        np.random.default_rng(0), RUNNER_PHYSICS, 64
    )
    renderer = PixelRenderer(RUNNER_PHYSICS)
    expected, actual = np.zeros((2, 64, 64, 64, 3), np.uint8)
    renderer.draw(tile_indices, frame_fields, sprites, expected)

    def draw_slice(env_slice):
        renderer.draw(tile_indices, frame_fields[env_slice], sprites[env_slice], actual[env_slice])

    with ThreadPoolExecutor(4) as pool:
        slices = [np.s_[start : start + 8] for start in range(0, 64, 8)] * 20
        list(pool.map(draw_slice, slices))
    np.testing.assert_array_equal(actual, expected)


def test_extreme_values_render_deterministically():
    rng = np.random.default_rng(1)
    _, tile_indices, frame_fields, sprites = make_random_batch(rng, RUNNER_PHYSICS, 200)
    extreme_values = [-(2**31), -1, 0, 5, 2**31 - 1]
    unvalidated_fields = frame_fields[:, FrameField.X : FrameField.PLAYER_PALETTE]
    unvalidated_fields[:] = rng.choice(extreme_values, unvalidated_fields.shape)
    sprites[:] = rng.choice(extreme_values, sprites.shape)
    tile_indices[:] = rng.integers(0, 256, tile_indices.shape)
    first_output, second_output = (
        np.zeros((200, 64, 64, 3), np.uint8),
        np.ones((200, 64, 64, 3), np.uint8),
    )
    for out in (first_output, second_output):
        PixelRenderer(RUNNER_PHYSICS).draw(tile_indices, frame_fields, sprites, out)
    np.testing.assert_array_equal(first_output, second_output)


@pytest.mark.parametrize(
    "field", [FrameField.TILE_INDICES_OFFSET, FrameField.WIDTH, FrameField.HEIGHT, *PALETTE_FIELDS]
)
@pytest.mark.parametrize("value", [-1, 2**31 - 1])
def test_draw_rejects_out_of_range_frame_field(field, value):
    _, tile_indices, frame_fields, sprites = make_random_batch(
        np.random.default_rng(0), RUNNER_PHYSICS, 3
    )
    frame_fields[2, field] = value
    with pytest.raises(ValueError, match=r"frame_fields\[2\]"):
        PixelRenderer(RUNNER_PHYSICS).draw(
            tile_indices, frame_fields, sprites, np.empty((3, 64, 64, 3), np.uint8)
        )


@pytest.mark.parametrize("argument_index", range(4))
@pytest.mark.parametrize(
    "corrupt_array",
    [
        lambda array: array.astype(float),
        lambda array: array[::2],
        lambda array: array.repeat(2, 0)[::2],
    ],
)
def test_draw_rejects_wrong_dtype_shape_or_strides(argument_index, corrupt_array):
    _, *arrays = make_random_batch(np.random.default_rng(0), RUNNER_PHYSICS, 4)
    arrays.append(np.empty((4, 64, 64, 3), np.uint8))
    arrays[argument_index] = corrupt_array(arrays[argument_index])
    with pytest.raises(ValueError, match="C-contiguous"):
        PixelRenderer(RUNNER_PHYSICS).draw(*arrays)


@pytest.mark.parametrize("size", [(15, 64), (64, 513), (64.0, 64)])
def test_renderer_rejects_invalid_size(size):
    with pytest.raises(ValueError, match="size must be"):
        PixelRenderer(RUNNER_PHYSICS, size)


def test_frames_match_without_jit_and_omit_pygame_import():
    script = """
import sys
from render_scenes import *
from platformer_env.render import Region, draw_region
scene = make_scene()
images = render_observation(scene), draw_region(scene, Region(-9, -9, 130, 70, 8))
assert "pygame" not in sys.modules
sys.stdout.buffer.write(b"".join(image.tobytes() for image in images))
"""
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    command = [sys.executable, "-W", "error", "-c", script]
    interpreted_output = subprocess.check_output(
        command, env=environment, cwd=Path(__file__).parent
    )
    scene = make_scene()
    images = render_observation(scene), draw_region(scene, Region(-9, -9, 130, 70, 8))
    assert interpreted_output == b"".join(image.tobytes() for image in images)
