"""The env contract, for every id, observation type and action type."""

import copy
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scenes import FIXED_IDS, LATEST_IDS, OBS_TYPES, assert_nested_equal, sample_actions

import platformer_env as pe
from platformer_env.adapters.single import PlatformerEnv
from platformer_env.adapters.vector import PlatformerVectorEnv
from platformer_env.formats import list_bundled_levels


def collect_rollout(env, actions):
    """Return the result of every step, and of the reset that follows each episode's end."""
    results = []
    for action in actions:
        results.append(env.step(action))
        if any(results[-1][2:4]):
            results.append(env.reset())
    return results


@pytest.mark.parametrize("action_type", ["discrete", "buttons"])
@pytest.mark.parametrize("obs_type", OBS_TYPES)
@pytest.mark.parametrize("env_id", LATEST_IDS)
def test_env_is_deterministic_copyable_and_restorable(env_id, obs_type, action_type):
    options = {"obs_type": obs_type, "action_type": action_type, "time_limit": 150}
    env = gym.make(env_id, render_mode="rgb_array", **options)
    actions = sample_actions(env.action_space, 90)

    prefix = [env.reset(seed=3), *collect_rollout(env, actions[:20])]
    frame = env.render()
    snapshot = env.unwrapped.get_state()
    clones = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    prefix_copy = copy.deepcopy(prefix)
    suffix = collect_rollout(env, actions[20:])

    assert all(result[0] in env.observation_space for result in prefix + suffix)
    assert (frame.shape, frame.dtype) == ((480, 640, 3), np.uint8)
    assert frame.std() > 5
    assert_nested_equal(prefix, prefix_copy)
    for clone in clones:
        assert_nested_equal(collect_rollout(clone, actions[20:]), suffix)
    assert_nested_equal([env.reset(seed=3), *collect_rollout(env, actions[:20])], prefix)
    env.reset(seed=4)
    assert_nested_equal(env.unwrapped.set_state(snapshot), prefix[-1][0])
    assert_nested_equal(collect_rollout(env, actions[20:]), suffix)


@pytest.mark.parametrize("library", ["gymnasium", "stable_baselines3"])
@pytest.mark.parametrize("obs_type", OBS_TYPES)
@pytest.mark.parametrize("env_id", ["Platformer/Classic-v1", "Platformer/Hard-v1"])
def test_env_checker_passes_and_defaults_emit_no_warning(env_id, obs_type, library, monkeypatch):
    run_checker = check_env
    if library == "stable_baselines3":
        run_checker = pytest.importorskip("stable_baselines3.common.env_checker").check_env
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")  # the checker also opens the "human" mode
    with warnings.catch_warnings(action="error" if obs_type == "features" else "ignore"):
        run_checker(gym.make(env_id, obs_type=obs_type))


@pytest.mark.parametrize("constructor", [PlatformerEnv, PlatformerVectorEnv])
def test_short_name_selects_newest_version(constructor):
    assert constructor("classic").batch.config.registration.env_id == "Platformer/Classic-v1"


@pytest.mark.parametrize("level_name", list_bundled_levels())
def test_bundled_level_is_solvable(level_name):
    env = gym.make("Platformer/Easy-v1", level=level_name)
    env.reset()
    *_, (_, _, terminated, _, info) = [env.step(action) for action in pe.solve(env).actions]
    assert terminated
    assert info["is_success"]


@pytest.mark.parametrize("env_id", FIXED_IDS[:5])  # Journey's rooms need keys from other rooms
def test_every_link_leads_to_its_arrival_cell(env_id):
    env = gym.make(env_id)
    env.reset()
    level = env.unwrapped.level
    arrivals = {0: level.start} | {
        link.room: link.arrival for room in level.rooms for link in room.links if link.room
    }
    assert len(arrivals) == len(level.rooms)
    for room_index, room in enumerate(level.rooms):
        for link in room.links:
            # Plan in a room whose only exit is this link's cell, then replay with the link added.
            tiles = np.where(np.isin(room.tiles, [pe.Tile.DOOR, pe.Tile.EXIT]), 0, room.tiles)
            tiles[link.cell[::-1]] = room[link.cell]
            isolated_room = room.replace(tiles=tiles, links=[])
            plan = pe.solve(pe.Level((isolated_room,), arrivals[room_index], level.physics))
            rooms = (
                isolated_room.replace(links=[link._replace(room=1)]),
                level.rooms[link.room].replace(links=[]),
            )
            env.reset(options={"level": pe.Level(rooms, arrivals[room_index], level.physics)})
            for action in plan.actions:
                info = env.step(action)[-1]
            assert env.unwrapped.get_state()["room"] == 1
            assert (int(info["x"]), round(info["y"]) - 1) == link.arrival


def test_file_in_working_directory_does_not_shadow_bundled_level(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "classic").write_text("P.G\n###")
    assert gym.make("Platformer/Classic-v1").reset()[1]["y"] == 9
