"""Tests of the built-in art, autotiling and sprite selection."""

import itertools

import numpy as np
import pytest
from render_scenes import get_color_mask, make_scene, render_observation, replace_frame_fields

from platformer_env.render import Region, Sheets, builtin_images, cells, draw_region, looks
from platformer_env.render.art import player, scenery, solids, tiles
from platformer_env.render.atlas import get_cached_atlas
from platformer_env.render.palette import THEME_PALETTES, PixelArt
from platformer_env.world import shapes
from platformer_env.world.decor import MAX_DECOR_ID, THEMES, Scenery, Skin
from platformer_env.world.physics import PHYSICS_PROFILES
from platformer_env.world.tiles import KINDS, TILE_UNITS, Tile


def test_art_uses_only_palette_colors():
    modules = player, scenery, solids, tiles
    values = [value for module in modules for value in vars(module).values()]
    values += [art for value in values if isinstance(value, dict) for art in value.values()]
    color_codes = {
        color_code for art in values if isinstance(art, PixelArt) for color_code in "".join(art)
    }
    assert set("NRPye") < color_codes <= {*THEME_PALETTES["sky"], *". \n"}


def test_every_decor_id_has_image_and_tile_index():
    assert set(solids.SKIN_ART) == set(Skin)
    assert set(scenery.SCENERY_ART) == set(Scenery) - {Scenery.NONE}
    assert max(cells.INDEX_BY_TILE.values()) < cells.AUTOTILE_OFFSET
    images = builtin_images.get_cell_images("sky", False)
    for index_offset, decor_id in itertools.product(
        (cells.SCENERY_OFFSET, cells.SKIN_OFFSET), range(MAX_DECOR_ID + 1)
    ):
        assert images[index_offset + decor_id][..., 3].any()


@pytest.mark.parametrize(
    ("theme", "profile"), [*((theme, "runner") for theme in THEMES), ("sky", "topdown")]
)
def test_tiles_are_distinguishable_at_four_pixels(theme, profile):
    observations = {}
    for tile in Tile:
        text = f".....\n.....\n..{KINDS[tile].glyph}..\n.....\n.....\n..P.."
        observations[tile] = render_observation(make_scene(text, profile, theme)).astype(int)
    for first_tile, second_tile in itertools.combinations(Tile, 2):
        assert (
            np.abs(observations[first_tile] - observations[second_tile]).max(axis=-1) > 50
        ).sum() >= 3, (first_tile, second_tile)


@pytest.mark.parametrize("profile", PHYSICS_PROFILES)
def test_player_is_centered_and_uniquely_blue(profile):
    rows, columns = np.nonzero(get_color_mask(render_observation(make_scene(profile=profile)), "N"))
    assert len(rows) >= 6
    assert np.abs(np.hstack([rows, columns]) - 31.5).max() < 5


def test_observation_scrolls_by_single_pixels():
    scene = make_scene()
    first_frame, shifted_frame = (
        render_observation(replace_frame_fields(scene, x=x))[36:] for x in (300, 310)
    )
    np.testing.assert_array_equal(first_frame[:, 1:], shifted_frame[:, :-1])
    assert (first_frame != shifted_frame).any()


@pytest.mark.parametrize(
    ("profile", "top_index", "bottom_index"),
    [
        ("classic", cells.BORDER_INDEX, cells.PIT_INDEX),
        ("runner", 0, cells.PIT_INDEX),
        ("topdown", *[cells.BORDER_INDEX] * 2),
    ],
)
def test_border_indices_match_boundary_tiles(profile, top_index, bottom_index):
    scene = make_scene(profile=profile)
    tile_indices = looks(scene.room, scene.physics)
    assert set(tile_indices[0, 1:-1]) == {top_index}
    assert set(tile_indices[-1, 1:-1]) == {bottom_index}
    assert set(tile_indices[:, [0, -1]].flat) == {cells.BORDER_INDEX}


def test_ground_surface_appears_only_below_empty_cells():
    image = draw_region(make_scene("P..\n.#.\n###"), Region(0, 0, 48, 48, 16), player=False)
    has_grass = get_color_mask(image, "G").reshape(3, 16, 3, 16).any(axis=(1, 3))
    assert has_grass.tolist() == [[0, 0, 0], [0, 1, 0], [1, 0, 1]]


def test_door_height_matches_body_height():
    for profile, expected_row_count in (("classic", 2), ("runner", 1)):
        image = draw_region(make_scene("..\nPD", profile), Region(16, 0, 16, 32, 16), player=False)
        assert get_color_mask(image, "e").reshape(2, -1).any(axis=1).sum() == expected_row_count


@pytest.mark.parametrize("profile", PHYSICS_PROFILES)
def test_player_pose_follows_velocity_and_direction(profile):
    scene, region = make_scene("...\n...\n.P.", profile), Region(0, 0, 96, 96, 32)

    def render_bytes(**overrides):
        return draw_region(replace_frame_fields(scene, **overrides), region).tobytes()

    walk_frames = [render_bytes(vx=TILE_UNITS // 32, tick=tick) for tick in range(25)]
    assert walk_frames[0] == walk_frames[5] == walk_frames[24]
    assert all(walk_frames[tick] != walk_frames[tick + 6] for tick in (0, 6, 12, 18))
    assert render_bytes(vx=-TILE_UNITS // 32, facing=-1) not in walk_frames
    assert render_bytes(tick=0) == render_bytes(tick=6) != render_bytes(facing=-1)
    assert (render_bytes(grounded=0, vy=-1) == render_bytes()) == scene.physics.top_down


@pytest.mark.parametrize("profile", PHYSICS_PROFILES)
def test_sprites_fill_hitboxes(profile):
    physics = PHYSICS_PROFILES[profile]
    atlas = get_cached_atlas(physics, physics.tile_size, 1, None)
    for frames, shape, width, height in (
        (atlas.build_player_frames(), physics.body_shape, physics.body_width, physics.body_height),
        (
            atlas.build_entity_frames(Tile.ENEMY_LEFT),
            physics.enemy_shape,
            *[physics.enemy_size] * 2,
        ),
    ):
        opaque_mask = np.any([frame[..., 3] for frame in frames], axis=0)
        shape_mask = shapes.build_shape_mask(shape, round(width), round(height))
        for axis in (0, 1):
            np.testing.assert_array_equal(opaque_mask.any(axis), shape_mask.any(axis))


@pytest.mark.parametrize(
    ("sprite_name", "shape"),
    [("short", "figure"), ("round", "round"), ("ENEMY_RIGHT", "dome"), ("EXIT", "flag")],
)
def test_sprites_fit_collision_masks(sprite_name, shape):
    shape_mask = shapes.build_shape_mask(shape, 16, 16)
    for frame in Sheets().get_sprite_frames(sprite_name, False):
        opaque_mask = frame[..., 3] > 0
        assert not (opaque_mask & ~shape_mask).any()
        assert opaque_mask.sum() > 0.75 * shape_mask.sum()


def test_tile_without_art_uses_fallback_color(monkeypatch):
    monkeypatch.delitem(tiles.TILE_ART, Tile.COIN)
    assert builtin_images.get_sprite_frames("COIN", False)[0].tolist() == [[[255, 255, 0, 255]]]


def test_torch_between_back_walls_uses_wall_variant():
    wall, torch = Scenery.BACK_WALL, Scenery.TORCH
    scene = make_scene("P....", scenery=[[0, wall, torch, wall, torch]])
    tile_indices = looks(scene.room, scene.physics)[1, 1:-1]
    assert tile_indices.tolist() == [0, wall, cells.WALL_TORCH_INDEX, wall, torch]
