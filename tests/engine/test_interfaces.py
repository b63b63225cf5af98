"""Equivalence of the single, vector and SB3 envs, and the semantics of their shared options."""

import copy
import functools

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from scenes import OBS_TYPES, assert_nested_equal, parse_level, sample_actions

import platformer_env as pe
from platformer_env.batch.buffers import select_observations

ENV_ID = "Platformer/Easy-v1"
NUM_ENVS = 35  # more than one block, and not a multiple of the block size
SEEDS = list(range(100, 100 + NUM_ENVS))
OPTIONS = {"time_limit": 60, "repeat_action_probability": 0.25}


def collect_level_numbers(envs, seed, episode_count=4):
    """Return the level numbers as [episode, env]. `envs` must have one-step episodes."""
    envs.reset(seed=seed)
    infos = [envs.step(np.zeros(envs.num_envs, int))[-1] for _ in range(2 * episode_count)]
    return np.array([info["level"] for info in infos[::2]])


@pytest.mark.slow
@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize(
    "options",
    [*({"num_levels": 3, "obs_type": name} for name in OBS_TYPES), {"action_type": "buttons"}],
)
def test_vector_env_matches_sync_vector_env(mode, options):
    envs = gym.make_vec(ENV_ID, NUM_ENVS, autoreset_mode=mode, **OPTIONS, **options)
    factory = functools.partial(gym.make, ENV_ID, **OPTIONS, **options)
    reference = SyncVectorEnv([factory] * NUM_ENVS, autoreset_mode=mode)
    assert envs.observation_space == reference.observation_space
    assert envs.action_space == reference.action_space
    assert_nested_equal(envs.reset(seed=SEEDS), reference.reset(seed=SEEDS))
    for actions in sample_actions(envs.action_space, 35):
        result = envs.step(actions)
        assert_nested_equal(result, reference.step(actions))
        if mode is AutoresetMode.DISABLED and (done_mask := result[2] | result[3]).any():
            with pytest.raises(gym.error.ResetNeeded):
                envs.step(actions)
            assert_nested_equal(
                envs.reset(options={"reset_mask": done_mask}),
                reference.reset(options={"reset_mask": done_mask}),
            )


@pytest.mark.parametrize("obs_type", OBS_TYPES)
def test_sb3_env_matches_same_step_vector_env(obs_type):
    pytest.importorskip("stable_baselines3")
    options = OPTIONS | {"obs_type": obs_type, "num_levels": 3}
    sb3_envs = pe.make_sb3(ENV_ID, NUM_ENVS, seed=5, **options)
    envs = gym.make_vec(ENV_ID, NUM_ENVS, autoreset_mode="same_step", **options)
    assert_nested_equal(sb3_envs.reset(), envs.reset(seed=5)[0])
    returns, lengths = np.zeros((2, NUM_ENVS))
    episode_count = 0
    for actions in sample_actions(envs.action_space, 50):
        observations, rewards, terminated, truncated, info = envs.step(actions)
        *sb3_arrays, sb3_infos = sb3_envs.step(actions)
        assert_nested_equal(sb3_arrays, [observations, rewards, terminated | truncated])
        returns += rewards
        lengths += 1
        for env_index in np.flatnonzero(terminated | truncated):
            sb3_info = sb3_infos[env_index]
            assert_nested_equal(sb3_info["terminal_observation"], info["final_obs"][env_index])
            assert sb3_info["TimeLimit.truncated"] is bool(truncated[env_index])
            assert sb3_info["episode"]["r"] == round(returns[env_index].item(), 6)
            assert sb3_info["episode"]["l"] == lengths[env_index]
            assert sb3_info["cause"] == info["final_info"]["cause"][env_index]
            assert sb3_envs.reset_infos[env_index]["x"] == info["x"][env_index]
            returns[env_index] = lengths[env_index] = 0
            episode_count += 1
    assert episode_count >= 3 * NUM_ENVS


def test_single_env_matches_env_index_zero():
    env, envs = gym.make(ENV_ID), gym.make_vec(ENV_ID, 4)
    assert_nested_equal(env.reset(seed=9)[0], envs.reset(seed=9)[0][0])


def test_adjacent_seeds_and_consecutive_episodes_have_distinct_levels():
    envs = gym.make_vec(ENV_ID, 16, time_limit=1)
    level_numbers = np.concatenate([collect_level_numbers(envs, seed) for seed in (0, 1)])
    assert len(np.unique(level_numbers)) == level_numbers.size
    assert_nested_equal(collect_level_numbers(envs, 0), level_numbers[:4])


@pytest.mark.parametrize("num_levels", [5, 100_000])
def test_num_levels_and_start_level_bound_level_numbers(num_levels):
    options = {"num_levels": num_levels, "start_level": 40, "split": "test"}
    envs = gym.make_vec(ENV_ID, 16, time_limit=1, **options)
    level_offsets = collect_level_numbers(envs, 0) - 1_500_000_040
    assert level_offsets.min() >= 0
    assert num_levels // 2 < level_offsets.max() < num_levels


@pytest.mark.parametrize("obs_type", OBS_TYPES)
def test_referenced_outputs_are_never_overwritten(obs_type):
    envs = gym.make_vec(ENV_ID, 3, obs_type=obs_type, num_levels=3, time_limit=40)
    envs.reset(seed=0)
    selectors = [
        lambda result: result,
        lambda result: result[1],
        lambda result: result[4]["x"][1:],
        lambda result: (result[0]["tiles"] if obs_type == "tiles" else result[0])[0][1:],
        lambda result: np.asarray(memoryview(result[2])),
        lambda result: (),
    ]
    references, copies = [], []
    for step, actions in enumerate(sample_actions(envs.action_space, 60)):
        references.append(selectors[step // 2 % len(selectors)](envs.step(actions)))
        copies.append(copy.deepcopy(references[-1]))
    envs.reset()
    assert_nested_equal(references, copies)


def test_modifying_outputs_does_not_affect_later_steps():
    envs, reference = (gym.make_vec(ENV_ID, 3, num_levels=3, time_limit=40) for _ in range(2))
    envs.reset(seed=0)
    reference.reset(seed=0)
    for actions in sample_actions(envs.action_space, 30):
        *arrays, info = envs.step(actions)
        assert_nested_equal((*arrays, info), reference.step(actions))
        for array in (*arrays, *info.values()):
            array[:] = 0
        info.clear()


@pytest.mark.parametrize(
    ("obs_type", "num_levels"), [*((obs_type, 3) for obs_type in OBS_TYPES), ("features", 0)]
)
def test_thread_count_does_not_affect_results(obs_type, num_levels):
    options = OPTIONS | {"obs_type": obs_type, "num_levels": num_levels}
    serial_envs = gym.make_vec(ENV_ID, 100, num_threads=1, **options)
    parallel_envs = gym.make_vec(ENV_ID, 100, num_threads=3, **options)
    assert_nested_equal(serial_envs.reset(seed=0), parallel_envs.reset(seed=0))
    for actions in sample_actions(serial_envs.action_space, 30):
        assert_nested_equal(serial_envs.step(actions), parallel_envs.step(actions))


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
@pytest.mark.parametrize("obs_type", OBS_TYPES)
def test_write_into_fills_external_arrays(obs_type, mode):
    options = {"obs_type": obs_type, "time_limit": 20, "autoreset_mode": mode}
    envs, reference = (gym.make_vec(ENV_ID, 5, **options) for _ in range(2))
    observations = copy.deepcopy(reference.reset(seed=0)[0])
    envs.reset(seed=0)
    rewards = np.zeros((12, 5), np.float32)
    for step, actions in enumerate(sample_actions(envs.action_space, 12)):
        envs.write_into(observations=observations, rewards=rewards[step])
        envs.step(actions)
        assert_nested_equal((observations, rewards[step]), reference.step(actions)[:2])
    envs.write_into()
    last_observations = copy.deepcopy(observations)
    assert_nested_equal(envs.step(actions), reference.step(actions))
    assert_nested_equal(observations, last_observations)
    with pytest.raises(ValueError, match=r"rewards must be .* shape \(5,\)"):
        envs.write_into(rewards=np.zeros(4, np.float32))


def test_max_episode_steps_truncates():
    envs = gym.make_vec("Platformer/Classic-v1", 2, max_episode_steps=7)
    env = gym.make("Platformer/Classic-v1", max_episode_steps=7)
    envs.reset()
    env.reset()
    assert [envs.step([0, 0])[3][0] for _ in range(7)] == [False] * 6 + [True]
    assert [env.step(0)[3] for _ in range(7)] == [False] * 6 + [True]


def test_reset_level_option_applies_per_env_for_one_episode():
    envs = gym.make_vec(ENV_ID, 3, num_levels=1, time_limit=1)
    envs.reset(seed=0, options={"level": [7, None, parse_level("P.G\n###")]})
    infos = [envs.step([0, 0, 0])[-1] for _ in range(3)]
    assert [infos[0]["level"].tolist(), infos[2]["level"].tolist()] == [[7, 0, -1], [0, 0, 0]]


def test_sb3_set_options_selects_level_per_env():
    pytest.importorskip("stable_baselines3")
    envs = pe.make_sb3(ENV_ID, 2, time_limit=1)
    envs.set_options([{"level": 5}, {"level": 6}])
    envs.reset()
    assert [info["level"] for info in envs.step(np.zeros(2, int))[-1]] == [5, 6]


def test_level_sampler_is_seeded_and_replaceable():
    envs = gym.make_vec(
        ENV_ID, 8, num_levels=2, time_limit=1, level_sampler=lambda rng: rng.integers(50, 60)
    )
    level_numbers = collect_level_numbers(envs, 0)
    assert set(level_numbers.flat) <= set(range(50, 60))
    assert len(set(level_numbers.flat)) > 4
    assert_nested_equal(collect_level_numbers(envs, 0), level_numbers)
    envs.level_sampler = None
    assert set(collect_level_numbers(envs, 0).flat) == {0, 1}


def test_autoreset_accepts_level_with_new_mechanics():
    coin_level = parse_level("Po" + "o" * 40 + "G\n" + "#" * 43)
    options = {"autoreset_mode": "same_step", "obs_type": "pixels"}
    envs = gym.make_vec(ENV_ID, 2, level=parse_level("P.G\n###"), **options)
    envs.reset()
    envs.level_sampler = lambda rng: coin_level
    results = [envs.step([2, 2]) for _ in range(100)]
    first_end, second_end = (result for result in results if result[2].all())
    assert first_end[1].min() > 1
    assert second_end[-1]["final_info"]["coins"].tolist() == [41, 41]
    assert_nested_equal(first_end[0], envs.reset()[0])


def test_physics_list_applies_per_env():
    runner = pe.Physics.profile("runner")
    all_physics = [runner, runner.replace(gravity=0.5), runner.replace(run_speed=3)]
    options = {"num_levels": 3, "time_limit": 100}
    envs = gym.make_vec(ENV_ID, 3, physics=all_physics, **options)
    reference = SyncVectorEnv(
        [functools.partial(gym.make, ENV_ID, physics=physics, **options) for physics in all_physics]
    )
    assert_nested_equal(envs.reset(seed=[1] * 3), reference.reset(seed=[1] * 3))
    for action in sample_actions(envs.single_action_space, 80):
        assert_nested_equal(envs.step([action] * 3), reference.step([action] * 3))
    with pytest.raises(ValueError, match="body_height"):
        gym.make_vec(ENV_ID, 2, physics=["runner", "classic"])


def test_physics_range_is_resampled_every_episode():
    env = gym.make("Platformer/Classic-v1", physics=pe.PhysicsRange("classic", gravity=(0.8, 1.2)))
    env.reset(seed=0)
    gravities = []
    for _ in range(200):
        env.reset()
        gravities.append(env.get_state()["gravity"].item() / 65536 * 40)
    assert (min(gravities), max(gravities)) == pytest.approx((0.8, 1.2), abs=0.02)
    assert len(set(gravities)) > 150


def test_sticky_actions_repeat_previous_tick():
    options = {"frameskip": 1, "repeat_action_probability": 0.25}
    envs = gym.make_vec("Platformer/Ledges-v1", 2000, **options)
    start_x = envs.reset(seed=0)[1]["x"]
    is_stationary = envs.step(np.full(2000, 2))[-1]["x"] == start_x
    assert is_stationary.mean() == pytest.approx(0.25, abs=0.03)


@pytest.mark.parametrize(
    ("options", "is_solution_valid"),
    [
        ({}, True),
        ({"action_type": "buttons"}, True),
        ({"frameskip": 3}, False),
        ({"repeat_action_probability": 0.1}, False),
        ({"physics": pe.Physics.profile("runner").replace(gravity=1.1)}, False),
        ({"time_limit": 10}, False),
    ],
)
def test_solution_length_is_reported_only_if_solution_is_valid(options, is_solution_valid):
    env = gym.make(ENV_ID, level=3, **options)
    env.reset()
    while not any((result := env.step(env.action_space.sample() * 0))[2:4]):
        pass
    expected = len(pe.generate(3, "easy").solution) if is_solution_valid else -1
    assert result[-1]["solution_length"] == expected


def test_eviction_bounds_store_size_for_unbounded_level_set(monkeypatch):
    monkeypatch.setattr("platformer_env.batch.level_cache._EVICTION_SLACK_BYTES", 100_000)
    envs, reference = gym.make_vec(ENV_ID, 4, time_limit=30), gym.make(ENV_ID, time_limit=30)
    assert_nested_equal(envs.reset(seed=0)[0][0], reference.reset(seed=0)[0])
    is_done = False
    for actions in sample_actions(envs.action_space, 600):
        expected = reference.reset() if is_done else reference.step(actions[0])
        is_done = not is_done and any(expected[2:4])
        assert_nested_equal(select_observations(envs.step(actions)[0], 0), expected[0])
    assert len(envs.batch.store.scenarios) < 40
    assert len(envs.batch.store.data) < 400_000


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env_name", "num_levels"), [("Classic", 0), ("Patrol", 0), ("TopDown", 0), ("Hard", 20)]
)
def test_lane_count_does_not_affect_results(env_name, num_levels, monkeypatch):
    monkeypatch.setattr("platformer_env.batch.cpu.MAX_LANE_COUNT", 64)  # as with AVX-512
    wide_envs, narrow_envs = (
        gym.make_vec(f"Platformer/{env_name}-v1", num_envs, num_levels=num_levels, time_limit=400)
        for num_envs in (150, 50)
    )
    assert wide_envs.batch.state.lane_count > narrow_envs.batch.state.lane_count
    assert_nested_equal(wide_envs.reset(seed=0)[0][:50], narrow_envs.reset(seed=0)[0])
    for actions in np.random.default_rng(0).choice([0, 1, 2, 2, 2, 5, 5], (250, 150)):
        actual = [array[:50] for array in wide_envs.step(actions)[:4]]
        assert_nested_equal(actual, narrow_envs.step(actions[:50])[:4])


@pytest.mark.parametrize("obs_type", ["features", "vector", "tiles"])
@pytest.mark.slow
def test_streaming_stores_do_not_affect_results(obs_type, monkeypatch):
    options = {"num_levels": 9, "time_limit": 90, "autoreset_mode": "same_step"}
    reference = gym.make_vec("Platformer/Hard-v1", 150, obs_type=obs_type, **options)
    monkeypatch.setattr("platformer_env.batch.cpu._MIN_STREAMING_ENV_COUNT", 1)
    envs = gym.make_vec("Platformer/Hard-v1", 150, obs_type=obs_type, **options)
    assert_nested_equal(envs.reset(seed=0), reference.reset(seed=0))
    for step, actions in enumerate(np.random.default_rng(0).choice([1, 2, 2, 5], (60, 150))):
        if step == 30 and obs_type != "tiles":
            shape = envs.observation_space.shape
            unaligned = np.zeros(1 + np.prod(shape), np.float32)[1:]
            envs.write_into(unaligned.reshape(shape))
        assert_nested_equal(envs.step(actions), reference.step(actions))
