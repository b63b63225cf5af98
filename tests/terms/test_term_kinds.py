"""Each kind of term, through the CPU, CUDA, single and Stable-Baselines3 envs."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest

import platformer_env as pe
from platformer_env import ops, terms

EASY, HARD = "Platformer/Easy-v1", "Platformer/Hard-v1"
CORRIDOR = pe.Level.from_text("P..o..o.....G\n#############")
NOOP, RIGHT, JUMP_RIGHT = 0, 2, 5


def count_steps(state):
    counter = state.get_variable("steps", 10)
    counter.value += 1
    visits = state.get_array("visits", (20, 70), "uint8")
    visits[state.row, state.column] += 1
    return counter.value + ops.random_uniform() / visits[state.row, state.column]


def observe_history(state):
    (enemy,) = state.get_nearest_entities("enemy")
    steps = state.get_variable("steps", 10).value
    return [state.x - state.previous.x, state.action, steps, enemy.dx, state.get_tile(1, 1)]


ALL_TERMS = {
    "reward_terms": {"count": count_steps},
    "termination_terms": {"late": lambda state: state.tick > state.params["deadline"]},
    "observation_terms": {"history": observe_history, "rays": terms.make_ray_cast(5, 4)},
    "acceleration_terms": {"wind": lambda state: (ops.random_normal(0, 0.01), -0.002)},
    "info_terms": {"height": lambda state: state.room_height - state.y},
    "term_params": {"deadline": 60},
    "log_builtin_rewards": True,
    "num_levels": 8,
}


def sample_actions(step_count, num_envs):
    return np.random.default_rng(0).choice([*range(6), RIGHT, JUMP_RIGHT], (step_count, num_envs))


def assert_equal_results(actual, expected):
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys()
        actual, expected = [actual[key] for key in expected], list(expected.values())
    if isinstance(expected, tuple | list):
        for pair in zip(actual, expected, strict=True):
            assert_equal_results(*pair)
    else:
        np.testing.assert_array_equal(actual.cpu() if hasattr(actual, "cpu") else actual, expected)


def run_episode(env, action):
    env.reset(seed=0)
    steps = [env.step(action)]
    while not (steps[-1][2] or steps[-1][3]):
        steps.append(env.step(action))
    return steps


def test_outputs_match_the_same_functions_computed_from_state_arrays():
    envs = gym.make_vec(HARD, 20, **ALL_TERMS)
    envs.unwrapped.set_term_params({"deadline": np.arange(20) * 4})
    envs.reset(seed=0)
    was_done, step_counts = np.zeros(20, bool), np.zeros(20)
    for actions in sample_actions(60, 20):
        previous = envs.unwrapped.get_state_arrays()
        observations, rewards, terminated, truncated, info = envs.step(actions)
        state = envs.unwrapped.get_state_arrays()
        step_counts = np.where(was_done, 0, step_counts + 1)
        expected = np.where(was_done, 0, [state["x"] - previous["x"], actions])
        np.testing.assert_allclose(observations["history"][:, :2].T, expected, atol=1e-5)
        np.testing.assert_array_equal(observations["history"][:, 2], 10 + step_counts)
        np.testing.assert_allclose(info["height"], state["room_height"] - info["y"], atol=1e-5)
        np.testing.assert_array_equal(info["termination/late"], state["tick"] > np.arange(20) * 4)
        assert terminated[info["termination/late"]].all()
        components = [values for key, values in info.items() if key.startswith("reward/")]
        np.testing.assert_array_equal(sum(components), rewards)
        assert not rewards[was_done].any()
        assert observations in envs.observation_space
        was_done = terminated | truncated
    assert step_counts.max() < 60


def test_logging_the_builtin_rewards_changes_no_reward():
    pair = [gym.make(EASY, level=CORRIDOR, log_builtin_rewards=flag) for flag in (False, True)]
    plain, logged = (run_episode(env, RIGHT) for env in pair)
    assert [step[1] for step in plain] == [step[1] for step in logged]
    weights = pair[1].unwrapped.batch.config.reward
    assert sum(step[4]["reward/builtin/coin"] for step in logged) == pytest.approx(2 * weights.coin)
    assert logged[-1][4]["reward/builtin/win"] == weights.win


@pytest.mark.parametrize("autoreset_mode", ["next_step", "same_step"])
def test_cuda_matches_the_cpu(gpu, autoreset_mode):
    torch = pytest.importorskip("torch")
    options = ALL_TERMS | {"autoreset_mode": autoreset_mode, "frame_stack": 2}
    on_cpu, on_gpu = (gym.make_vec(HARD, 20, device=name, **options) for name in ("cpu", "cuda"))
    assert_equal_results(on_gpu.reset(seed=0), on_cpu.reset(seed=0))
    for step, actions in enumerate(sample_actions(40, 20)):
        deadlines = np.arange(20) * 3 + step
        on_cpu.unwrapped.set_term_params({"deadline": deadlines})
        on_gpu.unwrapped.set_term_params({"deadline": torch.tensor(deadlines, device=gpu.device)})
        actual, expected = (
            on_gpu.step(torch.tensor(actions, device=gpu.device)),
            on_cpu.step(actions),
        )
        assert_equal_results(actual[:4], expected[:4])
        keys = expected[4].keys() - {"final_obs", "_final_obs"}
        assert_equal_results(*([info[key] for key in keys] for info in (actual[4], expected[4])))
    for envs in (on_cpu, on_gpu):
        envs.unwrapped.set_term_params({"deadline": 5}, env_indices=[3])
    for method in ("get_state_arrays", "get_term_params"):
        assert_equal_results(*(getattr(envs.unwrapped, method)() for envs in (on_gpu, on_cpu)))
    assert on_gpu.unwrapped.get_state() == on_cpu.unwrapped.get_state()
    on_gpu.unwrapped.set_state(on_cpu.unwrapped.get_state([2]))
    assert on_gpu.unwrapped.get_state([7]) == on_cpu.unwrapped.get_state([2])


def test_the_sb3_env_matches_a_single_env():
    pytest.importorskip("stable_baselines3")
    env = gym.make(HARD, **ALL_TERMS)
    vec_env = pe.make_sb3(HARD, 50, seed=0, **ALL_TERMS)  # enough envs to cache the info dicts
    env.reset(seed=0)
    vec_env.reset()
    for actions in sample_actions(40, 50):
        observation, reward, terminated, truncated, info = env.step(actions[0])
        if terminated or truncated:
            observation, _ = env.reset()
        observations, rewards, _, (vec_info, *_) = vec_env.step(actions)
        assert_equal_results({key: rows[0] for key, rows in observations.items()}, observation)
        assert rewards[0] == reward
        assert info.items() <= vec_info.items()


def test_snapshots_pickles_and_copies_continue_identically(tmp_path):
    envs = gym.make_vec(HARD, 20, **ALL_TERMS)
    envs.unwrapped.set_term_params({"deadline": np.arange(20) * 9})
    envs.reset(seed=0)
    actions = sample_actions(30, 20)
    for step_actions in actions[:10]:
        observations = envs.step(step_actions)[0]
    envs.unwrapped.get_state().save(tmp_path / "state.json")
    restored = gym.make_vec(HARD, 20, **ALL_TERMS)
    restored.unwrapped.set_term_params(envs.unwrapped.get_term_params())
    snapshot = pe.Snapshot.load(tmp_path / "state.json")
    assert_equal_results(restored.unwrapped.set_state(snapshot), observations)
    copies = [restored, pickle.loads(pickle.dumps(envs)), copy.deepcopy(envs)]
    for step_actions in actions[10:]:
        expected = envs.step(step_actions)
        for other in copies:
            assert_equal_results(other.step(step_actions), expected)


def test_a_snapshot_without_the_variables_resets_them():
    plain, env = gym.make(HARD, num_levels=8), gym.make(HARD, **ALL_TERMS)
    plain.reset(seed=0)
    env.reset(seed=1)
    env.step(RIGHT)
    history = env.unwrapped.set_state(plain.unwrapped.get_state())["history"]
    assert history[:3].tolist() == [0, 0, 10]


def test_a_spec_with_lambdas_pickles_and_rebuilds_the_env():
    env = gym.make(HARD, **ALL_TERMS)
    rebuilt = gym.make(pickle.loads(pickle.dumps(env.spec)))
    assert_equal_results(run_episode(rebuilt, RIGHT), run_episode(env, RIGHT))


@pytest.mark.parametrize(
    ("coin_count", "cause"), [(2, pe.Cause.WON), (3, pe.Cause.TERMINATION_TERM)]
)
def test_the_success_term_decides_whether_an_exit_wins(coin_count, cause):
    def is_success(state):
        return (state.cause == pe.Cause.WON) & (state.coins >= coin_count)

    env = gym.make(EASY, level=CORRIDOR, reward="sparse", termination_terms={"success": is_success})
    _, reward, terminated, _, info = run_episode(env, RIGHT)[-1]
    is_won = cause is pe.Cause.WON
    assert (terminated, info["cause"], info["is_success"], reward) == (True, cause, is_won, is_won)


def test_a_termination_overrides_the_time_limit_and_is_not_a_death():
    env = gym.make(
        EASY,
        level=CORRIDOR,
        time_limit=8,
        reward=pe.Rewards(death=-1),
        termination_terms={"late": lambda state: state.tick >= 8},
    )
    _, reward, terminated, truncated, info = run_episode(env, NOOP)[-1]
    assert (reward, terminated, truncated, info["solution_length"]) == (0, True, False, -1)


def test_nan_changes_neither_the_state_nor_the_reward():
    def get_nan(state):
        return (state.x - state.x) / 0

    env = gym.make(
        EASY,
        level=CORRIDOR,
        reward_terms={"broken": get_nan},
        acceleration_terms={"broken": lambda state: (get_nan(state), get_nan(state))},
    )
    actual, expected = (
        run_episode(each, JUMP_RIGHT) for each in (env, gym.make(EASY, level=CORRIDOR))
    )
    assert_equal_results([step[:4] for step in actual], [step[:4] for step in expected])
    assert np.isnan(actual[0][4]["reward/broken"])


def test_changing_a_captured_constant_changes_the_compiled_code():
    for bonus in (1.5, 2.5):
        env = gym.make(EASY, level=CORRIDOR, reward_terms={"bonus": lambda state: bonus})  # noqa: B023
        env.reset(seed=0)
        assert env.step(NOOP)[4]["reward/bonus"] == bonus


def test_storage_bounds_saturation_and_bits():
    def write_arrays(state):
        flags, counts = state.get_array("flags", 40, bool), state.get_array("counts", 3, "uint8")
        flags[state.tick // 4 + 30] = True
        flags[31] = False
        counts[1] += 200
        counts[-1] = counts[3] = 9
        return 0

    def read_arrays(state):
        flags, counts = state.get_array("flags", 40, bool), state.get_array("counts", 3, "uint8")
        total = ops.fori_loop(0, 50, lambda index, total: total + flags[index] * index, 0)
        return [total, *(counts[index] for index in range(-1, 4))]

    env = gym.make(
        EASY,
        level=CORRIDOR,
        reward_terms={"write": write_arrays},
        observation_terms={"read": read_arrays},
    )
    env.reset(seed=0)
    observations = [env.step(NOOP)[0]["read"] for _ in range(12)]
    assert observations[0].tolist() == [0, 0, 0, 200, 0, 0]
    assert observations[-1].tolist() == [sum(range(32, 40)), 0, 0, 255, 0, 0]
    assert not env.reset()[0]["read"].any()


def test_random_numbers_are_seeded_independent_and_uniform():
    def sample_numbers(state):
        episode_number = ops.random_uniform(stream="goal", per_episode=True)
        return [ops.random_uniform(), ops.random_uniform(), ops.random_normal(), episode_number]

    envs = gym.make_vec(
        EASY,
        2000,
        level=CORRIDOR,
        observation_terms={"numbers": sample_numbers},
        info_terms={"goal": lambda state: ops.random_uniform(stream="goal", per_episode=True)},
    )
    first = envs.reset(seed=0)[0]["numbers"]
    observations, *_, info = envs.step(np.zeros(2000, int))
    second, next_episode = observations["numbers"], envs.reset()[0]["numbers"]
    np.testing.assert_array_equal(envs.reset(seed=0)[0]["numbers"], first)
    np.testing.assert_array_equal([second[:, 3], info["goal"]], [first[:, 3]] * 2)
    correlations = np.corrcoef(np.hstack([first, second[:, :3], next_episode]).T)
    np.testing.assert_allclose(correlations, np.eye(11), atol=0.08)
    np.testing.assert_allclose(first.mean(0), [0.5, 0.5, 0, 0.5], atol=0.05)
    np.testing.assert_allclose(first.var(0), [1 / 12, 1 / 12, 1, 1 / 12], rtol=0.1)


def test_eager_evaluation_prints_values_and_leaves_the_env_unchanged(capsys):
    def measure_progress(state):
        state.get_variable("unused").value = 1.0
        print(f"tile below: {state.get_tile(0, 1)}")
        return state.x - state.previous.x

    env = gym.make(EASY, level=CORRIDOR)
    start_x = env.reset(seed=0)[1]["x"]
    snapshot = env.unwrapped.get_state()
    progress = env.unwrapped.evaluate_term(measure_progress, action=RIGHT)
    assert capsys.readouterr().out == f"tile below: {pe.Tile.SOLID.value}\n"
    assert env.unwrapped.get_state() == snapshot
    assert progress == env.step(RIGHT)[4]["x"] - start_x > 0
