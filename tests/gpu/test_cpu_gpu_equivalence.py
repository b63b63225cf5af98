"""Bitwise equivalence of GPU and CPU trajectories and observations."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from mechanics import make_random_level
from scenes import GENERATED_IDS, LATEST_IDS, OBS_TYPES, parse_level

import platformer_env as pe

torch = pytest.importorskip("torch")

EASY_ID, HARD_ID, CLASSIC_ID = (f"Platformer/{name}-v1" for name in ("Easy", "Hard", "Classic"))
RUNNER_PHYSICS = pe.Physics.profile("runner")
COIN_LEVEL = parse_level("P" + "o" * 40 + "G\n" + "#" * 42)


def assert_bitwise_equal(cpu_result, gpu_result):
    """Compare nested results, in which `gpu_result` has a tensor for each CPU array."""
    if isinstance(cpu_result, dict):
        assert cpu_result.keys() == gpu_result.keys()
        for key in cpu_result:
            assert_bitwise_equal(cpu_result[key], gpu_result[key])
    elif isinstance(cpu_result, tuple | list):
        for pair in zip(cpu_result, gpu_result, strict=True):
            assert_bitwise_equal(*pair)
    else:
        gpu_array = gpu_result.numpy(force=True)
        assert (cpu_result.dtype, cpu_result.shape) == (gpu_array.dtype, gpu_array.shape)
        if cpu_result.tobytes() != gpu_array.tobytes():
            np.testing.assert_array_equal(gpu_array, cpu_result)
            pytest.fail("the arrays differ in the sign of a zero")


def make_env_pair(env_id, num_envs, **options):
    """Return a CPU env and a GPU env, both reset with seed 3."""
    pair = [gym.make_vec(env_id, num_envs, device=device, **options) for device in ("cpu", "cuda")]
    assert_bitwise_equal(*(envs.reset(seed=3) for envs in pair))
    return pair


def sample_rightward_actions(envs, step_count):
    """Return random actions for each step and env, biased toward moving right."""
    rng, space = np.random.default_rng(0), envs.single_action_space
    if isinstance(space, gym.spaces.MultiBinary):
        return rng.random((step_count, envs.num_envs, 6)) < [0.2, 0.8, 0.3, 0.3, 0.5, 0.8]
    return rng.choice([*range(space.n), 2, 2, 5, 5], (step_count, envs.num_envs))


def assert_rollouts_equal(gpu, cpu_envs, gpu_envs, action_sequence):
    """Compare every step and the final state, and return the count of each `Cause` value."""
    cause_counts = np.zeros(len(pe.Cause), int)
    for actions in action_sequence:
        expected = cpu_envs.step(actions)
        assert_bitwise_equal(expected, gpu_envs.step(torch.tensor(actions, device=gpu.device)))
        cause_counts += np.bincount(expected[-1]["cause"], minlength=len(cause_counts))
    assert gpu_envs.get_state() == cpu_envs.get_state()
    return cause_counts


@pytest.mark.slow
@pytest.mark.parametrize("env_id", [*LATEST_IDS, "Platformer/Classic-v0", "Platformer/Hard-v0"])
def test_rollouts_match_for_every_env_id(gpu, env_id):
    options = {"num_levels": 12} if env_id in GENERATED_IDS else {}
    cpu_envs, gpu_envs = make_env_pair(env_id, 35, **options)
    single_env = gym.make(env_id, **options)
    single_env.reset(seed=3)
    solution = pe.solve(single_env).actions
    action_sequence = sample_rightward_actions(cpu_envs, len(solution) + 20)
    action_sequence[: len(solution), 0] = solution
    assert assert_rollouts_equal(gpu, cpu_envs, gpu_envs, action_sequence)[pe.Cause.WON] > 0


PER_ENV_PHYSICS = [RUNNER_PHYSICS.replace(gravity=gravity) for gravity in (0.8, 1, 2)]
STOCHASTIC_OPTIONS = {
    "physics": pe.PhysicsRange(RUNNER_PHYSICS, gravity=(0.8, 1.2)),
    "repeat_action_probability": 0.25,
    "frameskip": 3,
    "reward": pe.Rewards(tick=-0.001, death=-0.3),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env_id", "num_envs", "options"),
    [
        (HARD_ID, 67, {"obs_type": "tiles", "num_levels": 9, "compass": True}),
        (HARD_ID, 9, {"obs_type": "pixels", "num_levels": 9}),
        (HARD_ID, 5, {"obs_type": "pixels", "num_levels": 9, "pixels_size": (35, 90)}),
        (HARD_ID, 9, {"obs_type": "pixels", "num_levels": 9, "frame_stack": 3, "looks": "test"}),
        ("Platformer/Patrol-v1", 1, {"obs_type": "pixels", "pixels_size": 47}),
        ("Platformer/TopDown-v1", 2, {"obs_type": "pixels", "action_type": "buttons"}),
        (EASY_ID, 3, {"num_levels": 5, "physics": PER_ENV_PHYSICS}),
        (EASY_ID, 33, {"num_levels": 3, **STOCHASTIC_OPTIONS}),
    ],
    ids=["tiles", "pixels", "wide", "stacked", "odd size", "buttons", "per-env", "stochastic"],
)
def test_rollouts_match_with_options(gpu, env_id, num_envs, options):
    cpu_envs, gpu_envs = make_env_pair(env_id, num_envs, time_limit=320, **options)
    action_sequence = sample_rightward_actions(cpu_envs, 120)
    assert assert_rollouts_equal(gpu, cpu_envs, gpu_envs, action_sequence)[1:].sum() >= num_envs


@pytest.mark.slow
@pytest.mark.parametrize("obs_type", ["vector", "pixels"])
def test_rollouts_match_on_random_levels_with_all_mechanics(gpu, obs_type):
    rng = np.random.default_rng(0)
    levels = [make_random_level(rng, rng.uniform(0.1, 0.4)) for _ in range(30)]
    options = {"level": levels, "physics": "forgiving", "action_type": "buttons", "time_limit": 300}
    cpu_envs, gpu_envs = make_env_pair(EASY_ID, 33, obs_type=obs_type, **options)
    action_sequence = sample_rightward_actions(cpu_envs, 100)
    cause_counts = assert_rollouts_equal(gpu, cpu_envs, gpu_envs, action_sequence)
    assert cause_counts[[pe.Cause.FELL, pe.Cause.HAZARD, pe.Cause.ENEMY]].all()


def test_gpu_pool_matches_host_level_selection(gpu):
    cpu_envs, gpu_envs = make_env_pair(EASY_ID, 2, num_levels=150, time_limit=8)
    assert cpu_envs.batch.level_selector.requires_host_selection
    assert_rollouts_equal(gpu, cpu_envs, gpu_envs, sample_rightward_actions(cpu_envs, 30))


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
def test_weights_replaced_levels_and_frame_stacks_match(gpu, mode):
    pair = make_env_pair(
        EASY_ID, 9, num_levels=4, time_limit=12, frame_stack=2, autoreset_mode=mode
    )
    child = pe.mutate(pe.generate(1, "easy"), np.random.default_rng(0), number=77)
    for envs in pair:
        envs.set_level_weights([0, 5, 1, 0])
        envs.replace_levels([1], [child])
    for actions in sample_rightward_actions(pair[0], 20):
        expected, actual = (envs.step(actions) for envs in pair)
        assert_bitwise_equal(expected[:4], actual[:4])
        assert_bitwise_equal(expected[4]["level"], actual[4]["level"])
    assert 77 in expected[4]["level"]


@pytest.mark.parametrize("obs_type", OBS_TYPES)
def test_same_step_autoreset_matches(gpu, obs_type):
    options = {"level": [COIN_LEVEL, "tutorial"], "physics": "runner", "time_limit": 24}
    cpu_envs, gpu_envs = make_env_pair(
        CLASSIC_ID, 3, obs_type=obs_type, autoreset_mode="same_step", **options
    )
    for envs in (cpu_envs, gpu_envs):
        envs.step([2, 2, 2])
        envs.reset(options={"reset_mask": np.array([False, True, False])})
    episode_count = 0
    for actions in sample_rightward_actions(cpu_envs, 20):
        expected, actual = cpu_envs.step(actions), gpu_envs.step(actions)
        gpu_info = actual[-1]
        cpu_final_obs, gpu_final_obs = expected[-1].pop("final_obs", ()), gpu_info.pop("final_obs")
        for env_index in np.flatnonzero(expected[2] | expected[3]):
            if obs_type == "tiles":
                observation = {key: values[env_index] for key, values in gpu_final_obs.items()}
            else:
                observation = gpu_final_obs[env_index]
            assert_bitwise_equal(cpu_final_obs[env_index], observation)
            episode_count += 1
        if not len(cpu_final_obs):  # the GPU env always has these keys, to avoid synchronizing
            assert not (gpu_info.pop("_final_obs") | gpu_info.pop("_final_info")).any()
            del gpu_info["final_info"]
        assert_bitwise_equal(expected, actual)
    assert episode_count > 6


def test_masked_resets_match_with_autoreset_disabled(gpu):
    cpu_envs, gpu_envs = make_env_pair(
        EASY_ID, 35, num_levels=4, autoreset_mode="disabled", time_limit=150
    )
    has_partial_reset = False
    for actions in sample_rightward_actions(cpu_envs, 60):
        expected, actual = cpu_envs.step(actions), gpu_envs.step(actions)
        assert_bitwise_equal(expected, actual)
        gpu_reset_result = gpu_envs.reset(options={"reset_mask": actual[2] | actual[3]})
        if (done_mask := expected[2] | expected[3]).any():
            assert_bitwise_equal(
                cpu_envs.reset(options={"reset_mask": done_mask}), gpu_reset_result
            )
            has_partial_reset |= not done_mask.all()
    assert has_partial_reset


def test_resets_with_seeds_and_levels_match_and_resume_pool_sampling(gpu):
    cpu_envs, gpu_envs = make_env_pair(EASY_ID, 3, num_levels=4, time_limit=40)
    mask = np.array([True, False, True])
    for reset_kwargs in (
        {},
        {"seed": [5, None, 7]},
        {"options": {"level": [COIN_LEVEL, None, 77]}},
        {"seed": 1, "options": {"reset_mask": mask, "level": 78}},
    ):
        assert_bitwise_equal(cpu_envs.reset(**reset_kwargs), gpu_envs.reset(**reset_kwargs))
        assert_rollouts_equal(gpu, cpu_envs, gpu_envs, sample_rightward_actions(cpu_envs, 25))


def test_snapshots_transfer_between_devices(gpu, tmp_path):
    cpu_envs, gpu_envs = make_env_pair(EASY_ID, 3, num_levels=4, render_mode="rgb_array")
    source_envs = gym.make_vec(EASY_ID, 1, level=COIN_LEVEL)
    source_envs.reset(seed=0)
    action_sequence = sample_rightward_actions(cpu_envs, 20)
    for actions in action_sequence:
        gpu_envs.step(actions)
        source_envs.step([2])
    gpu_envs.get_state().save(tmp_path / "snapshot.json")
    cpu_envs.set_state(pe.Snapshot.load(tmp_path / "snapshot.json"))
    snapshot = source_envs.get_state()
    assert_bitwise_equal(cpu_envs.set_state(snapshot, [0, 2]), gpu_envs.set_state(snapshot, [0, 2]))
    assert np.array_equal(cpu_envs.render(), gpu_envs.render())
    for envs in (copy.deepcopy(gpu_envs), pickle.loads(pickle.dumps(gpu_envs)), gpu_envs):
        assert_rollouts_equal(gpu, copy.deepcopy(cpu_envs), envs, action_sequence)


def test_planner_accepts_gpu_env(gpu):
    cpu_plan, gpu_plan = (
        pe.solve(envs, slot=1) for envs in make_env_pair(EASY_ID, 3, num_levels=4)
    )
    assert len(cpu_plan.actions)
    assert np.array_equal(cpu_plan.actions, gpu_plan.actions)


@pytest.mark.gpu
@pytest.mark.parametrize(("obs_type", "num_envs"), [("features", 300_001), ("pixels", 8193)])
def test_rollouts_match_for_large_batches(obs_type, num_envs):
    cpu_envs, gpu_envs = make_env_pair(
        HARD_ID, num_envs, num_levels=1000, obs_type=obs_type, time_limit=400
    )
    assert_rollouts_equal(gpu_envs.gpu, cpu_envs, gpu_envs, sample_rightward_actions(cpu_envs, 120))
