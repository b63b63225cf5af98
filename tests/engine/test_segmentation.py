"""The `segmentation` observation."""

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image
from scenes import assert_nested_equal, parse_level, sample_actions

import platformer_env as pe
from platformer_env.render import PLAYER_SEGMENT_ID

ENV_ID = "Platformer/Easy-v1"
LEVEL = parse_level(
    "k.w.j.o.B?.=.H\n..............\n.LWJ..P...__.H\n/\\uUNn#S^.<.DG\n##############"
)
BOTH_TYPES = ["pixels", "segmentation"]


def run_episode(step_count=12, **options):
    envs = gym.make_vec(ENV_ID, 1, level=LEVEL, **options)
    observations = [envs.reset(seed=0)[0]]
    actions = sample_actions(envs.action_space, step_count)
    return observations + [envs.step(action)[0] for action in actions]


@pytest.mark.parametrize("size", [(64, 64), (130, 250)])
def test_ids_are_the_level_tiles_and_the_player(size):
    (frames,) = run_episode(0, obs_type="segmentation", pixels_size=size)
    assert (frames.shape, frames.dtype) == ((1, *size, 1), np.uint8)
    assert set(np.unique(frames).tolist()) == {*LEVEL.kinds, PLAYER_SEGMENT_ID}
    assert frames[0, size[0] // 2, size[1] // 2, 0] == PLAYER_SEGMENT_ID


def test_ids_are_aligned_with_pixels():
    for observations in run_episode(obs_type=BOTH_TYPES, looks="plain"):
        above_floor = np.s_[0, :28]
        pixels, ids = observations["pixels"][above_floor], observations["segmentation"][above_floor]
        is_empty = ids[..., 0] == pe.Tile.EMPTY
        (sky_color,) = np.unique(pixels[is_empty], axis=0)
        assert (pixels[~is_empty] != sky_color).any(axis=-1).all()


def test_ids_do_not_depend_on_looks_or_sheet_colors(tmp_path):
    paths = pe.Sheets.export(tmp_path)
    options = {"pixels_size": 128}
    expected = run_episode(obs_type="segmentation", sheets=pe.Sheets(*paths), **options)
    for path in paths:
        image = np.array(Image.open(path))
        image[..., :3] ^= 255
        Image.fromarray(image).save(path)
    actual = run_episode(obs_type=BOTH_TYPES, sheets=pe.Sheets(*paths), looks="test", **options)
    assert_nested_equal([observations["segmentation"] for observations in actual], expected)


def test_frame_stack_has_one_channel_per_frame():
    frames = run_episode(obs_type="segmentation")
    stacks = run_episode(obs_type="segmentation", frame_stack=3)
    assert_nested_equal(stacks[-1], np.concatenate(frames[-3:], axis=-1))


def test_gpu_ids_equal_cpu_ids(gpu):
    options = {"obs_type": BOTH_TYPES, "looks": "test", "frame_stack": 2}
    actual = [
        {key: tensor.numpy(force=True) for key, tensor in observations.items()}
        for observations in run_episode(device="cuda", **options)
    ]
    assert_nested_equal(actual, run_episode(**options))
