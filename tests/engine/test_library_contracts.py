"""Requirements of other libraries on `info`, specs, arrays and the `VecEnv` interface."""

import functools
import sys
import weakref

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from scenes import LATEST_IDS, assert_nested_equal, parse_level

import platformer_env as pe
from platformer_env.batch.config import OPTION_METADATA
from platformer_env.batch.term_options import TERM_OPTIONS

ENV_ID = "Platformer/Easy-v1"
INFO_TYPES = {"x": float, "y": float, "is_success": bool}
INFO_TYPES |= dict.fromkeys(["coins", "stomps", "cause", "level", "solution_length"], int)
MILESTONE_TYPES = dict.fromkeys(["keys", "locks", "rooms"], int)
RUNNER_PHYSICS = pe.Physics.profile("runner")


def to_tensor(value):
    return pytest.importorskip("torch").tensor(value)


@pytest.mark.parametrize("env_id", LATEST_IDS)
def test_info_keys_and_types_are_constant(env_id):
    env = gym.make(env_id, time_limit=8)
    expected = INFO_TYPES | MILESTONE_TYPES if "Quest" in env_id else INFO_TYPES
    for info in [env.reset()[1], *(env.step(0)[-1] for _ in range(3))]:
        assert {key: type(value) for key, value in info.items()} == expected


def test_info_values_have_dtype_if_torchrl_is_loaded(monkeypatch):
    monkeypatch.setitem(sys.modules, "torchrl", None)
    env = gym.make(ENV_ID, time_limit=8)
    for info in [env.reset()[1], *(env.step(0)[-1] for _ in range(3))]:
        assert {key: type(value.dtype.type().item()) for key, value in info.items()} == INFO_TYPES


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
def test_vector_info_reports_current_level_on_every_step(mode):
    options = {"num_levels": 50, "start_level": 100, "time_limit": 12, "autoreset_mode": mode}
    envs = gym.make_vec(ENV_ID, 3, **options)
    info_keys = [*INFO_TYPES, "level_index"]
    expected_keys = {*info_keys, *(f"_{key}" for key in info_keys)}
    for step in range(10):
        info = (envs.step([0] * 3) if step else envs.reset(seed=0))[-1]
        snapshot = envs.get_state()
        scenarios = [snapshot.scenarios[index] for index in snapshot.scenario_indices]
        assert info["level"].tolist() == [scenario.level.number for scenario in scenarios]
        assert {key for key in info if "final" not in key} == expected_keys
        assert info["_level"].all()


def sample_level(rng):
    return rng.integers(5, 9)


def assert_spec_round_trips(options):
    env = gym.make(ENV_ID, **options).unwrapped
    restored_env = gym.make(EnvSpec.from_json(env.spec.to_json())).unwrapped
    assert_nested_equal(restored_env.reset(seed=0), env.reset(seed=0))
    assert repr(restored_env.batch.config.reward) == repr(env.batch.config.reward)
    assert restored_env.get_state() == env.get_state()
    assert restored_env.spec == env.spec


def test_every_option_round_trips_through_json_spec(tmp_path):
    sheets = pe.Sheets(*pe.Sheets.export(tmp_path))
    level_path = tmp_path / "level.txt"
    level_path.write_text("P.G\n###")
    physics_range = pe.PhysicsRange(RUNNER_PHYSICS, gravity=(0.9, 1.1))
    option_sets = [
        {"level": [pe.generate(3, "easy"), parse_level("P<G\n###"), level_path, np.int64(4)]},
        {"physics": RUNNER_PHYSICS.replace(gravity=0.9), "reward": pe.Rewards(win=np.float32(2))},
        {"physics": [physics_range], "level_sampler": sample_level},
        {"obs_type": "pixels", "pixels_size": (32, 48), "sheets": sheets},
        {"difficulty": pe.Difficulty.named("easy").without("ruins"), "split": np.str_("test")},
        {"compass": np.True_, "frameskip": np.uint8(2), "repeat_action_probability": np.half(0.5)},
        {"num_levels": np.int32(3), "start_level": np.array(7), "time_limit": np.array(50)},
        {"action_type": "buttons", "max_episode_steps": 9, "plan_missing_route": False},
        {"climbing": True, "sees_keys": True, "tile_kinds": 20},
        {"exit_pointer": False, "frame_stack": 2, "looks": "test"},
        {"term_params": {"goal": np.array([1, 2]), "wind": 0.5}, "log_builtin_rewards": True},
        {"obs_type": ["segmentation", "tiles"]},
    ]
    tested_names = {name for options in option_sets for name in options}
    assert tested_names == OPTION_METADATA.keys() - TERM_OPTIONS.keys()
    for options in option_sets:
        assert_spec_round_trips(options)


def test_tensor_option_round_trips_through_json_spec():
    assert_spec_round_trips({"time_limit": to_tensor(50)})


def test_vector_spec_round_trips_through_json():
    physics = [RUNNER_PHYSICS, RUNNER_PHYSICS.replace(gravity=0.5)]
    mode = gym.vector.AutoresetMode.SAME_STEP
    envs = gym.make_vec(ENV_ID, 2, physics=physics, autoreset_mode=mode)
    restored_envs = gym.make_vec(EnvSpec.from_json(envs.spec.to_json()))
    envs.reset(seed=0)
    restored_envs.reset(seed=0)
    assert restored_envs.get_state() == envs.get_state()
    assert restored_envs.metadata == envs.metadata


def build_wide_level(cast):
    """Return a level with coordinates near the uint8 limit, each converted with `cast`."""
    tiles = np.zeros((4, 250), int)
    tiles[3] = pe.Tile.SOLID
    tiles[2, 249] = pe.Tile.EXIT
    tiles[2, 202] = pe.Tile.DOOR
    enemy = pe.Enemy((cast(240), cast(2)), cast(7), cast(2))
    link = pe.Link((cast(202), cast(2)), cast(0), (cast(245), cast(2)))
    room = pe.Room(tiles, enemies=[enemy], links=[link])
    physics = RUNNER_PHYSICS.replace(gravity=cast(1))
    return pe.Level((room,), (cast(200), cast(2)), physics, number=cast(250))


@pytest.mark.parametrize("make_scalar", [np.uint8, np.int64, np.array, to_tensor])
def test_library_scalars_behave_like_python_ints(make_scalar):
    def collect_results(cast):
        wide_level = build_wide_level(cast)
        reward = pe.Rewards(win=cast(200))
        env = gym.make(ENV_ID, frameskip=cast(4), time_limit=cast(250), reward=reward)
        envs = gym.make_vec(ENV_ID, cast(2), level_sampler=lambda rng: cast(200))
        return [
            env.reset(seed=cast(200), options={"level": cast(200)}),
            env.step(cast(5)),
            env.reset(options={"level": wide_level}),
            *(env.step(cast(2)) for _ in range(30)),
            envs.reset(seed=[cast(1), cast(200)], options={"level": [cast(130), None]}),
            pe.Expert(envs, slot=cast(1))(),
            pe.generate(cast(200), "easy").name,
            wide_level.digest,
            pe.Level.from_text("P..\n###", exit=(cast(2), cast(0))).to_text(),
        ]

    assert_nested_equal(collect_results(make_scalar), collect_results(int))


@pytest.mark.parametrize("make_array", [np.array, to_tensor])
def test_library_arrays_behave_like_python_lists(make_array):
    def collect_results(cast):
        physics = pe.PhysicsRange("runner", gravity=cast([0.5, 1.0]))
        options = {"obs_type": "pixels", "pixels_size": cast([32, 48]), "level": cast([3, 4])}
        envs = gym.make_vec(ENV_ID, 2, physics=physics, **options)
        return [
            envs.reset(seed=cast([1, 2]), options={"level": cast([5, 6])}),
            envs.step(cast([2, 5])),
            envs.reset(options={"reset_mask": cast([True, False])}),
            envs.set_state(envs.get_state(cast([1])), cast([0])),
            pe.Level.from_array(cast([[0, 5], [1, 1]]), cast([0, 0])).digest,
        ]

    assert_nested_equal(collect_results(make_array), collect_results(list))


def get_array_header(array):
    return array.__array_interface__ | {"data": array.flags.num}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "modify_header",
    [
        lambda array: setattr(array.flags, "writeable", False),
        lambda array: setattr(array, "shape", array.shape[::-1] if array.ndim > 1 else (1, -1)),
        lambda array: setattr(array, "dtype", f"u{array.itemsize}"),
        lambda array: setattr(array, "strides", (0,) * array.ndim),
        lambda array: array.resize(1, refcheck=False),
    ],
)
def test_arrays_with_modified_headers_are_not_reused(modify_header):
    pair = [gym.make_vec(ENV_ID, 3, num_levels=2) for _ in range(2)]
    for envs in pair:
        envs.reset(seed=0)
    for step in range(6):
        results = [envs.step([2] * 3) if step % 3 else envs.reset(seed=0) for envs in pair]
        actual, expected = ([*result[:-1], *result[-1].values()] for result in results)
        assert list(map(get_array_header, actual)) == list(map(get_array_header, expected))
        assert_nested_equal(actual, expected)
        list(map(modify_header, actual))  # a loop variable would keep a reference
        del results, actual


def test_weakly_referenced_array_is_not_reused():
    envs = gym.make_vec(ENV_ID, 3, num_levels=2)
    weak_reference = weakref.ref(envs.reset(seed=0)[0])
    for _ in range(2):
        envs.step([2] * 3)
    assert weak_reference() is None


def test_cached_sb3_infos_match_uncached_infos_despite_modification():
    pytest.importorskip("stable_baselines3")
    large_envs, small_envs = (
        pe.make_sb3(ENV_ID, num_envs, seed=0, num_levels=9, time_limit=90) for num_envs in (60, 20)
    )
    large_envs.reset()
    small_envs.reset()
    for actions in np.random.default_rng(0).choice([1, 2, 2, 5], (70, 60)):
        infos, expected = large_envs.step(actions)[3], small_envs.step(actions[:20])[3]
        for info in (*infos, *expected):
            info.get("episode", {}).pop("t", None)
        assert_nested_equal(infos[:20], expected)
        for info in infos:
            info["coins"] = info["user_key"] = -1


def collect_sb3_rollout(envs):
    """Return all results of a reset and 14 steps, without the episodes' wall-clock times."""
    results = [envs.reset(), list(envs.reset_infos)]
    for _ in range(14):
        *arrays, infos = envs.step(np.array([2, 5]))
        assert all(info["episode"].pop("t") > 0 for info in infos if "episode" in info)
        results += [arrays, infos, list(envs.reset_infos)]
    return results


def query_sb3_interface(envs, wrapper_classes):
    """Return the results of the `VecEnv` methods that access individual envs."""
    envs.set_attr("note", "value", indices=1)
    set_wrapper_attr = functools.partial(envs.env_method, "set_wrapper_attr")
    set_wrapper_attr("level_sampler", lambda rng: 33)
    call_method = functools.partial(envs.env_method, indices=[1])
    return [
        set_wrapper_attr(name="counter", value=1),
        set_wrapper_attr("note", "value", force=False),
        *map(call_method, ["get_episode_rewards", "get_episode_lengths", "get_total_steps"]),
        call_method("render"),
        len(call_method("get_episode_times")[0]),
        [call_method("has_wrapper_attr", name) for name in ("level", "note", "missing")],
        [envs.has_attr(name) for name in ("level", "physics", "note", "action_masks")],
        [envs.env_is_wrapped(wrapper_class) for wrapper_class in wrapper_classes],
        [level.number for level in envs.get_attr("level")],
        envs.get_attr("spec", -1)[0].id,
        envs.get_attr("render_mode"),
        envs.get_attr("note", 1),
        call_method("reset", seed=4),
        call_method("get_wrapper_attr", "level")[0].number,
    ]


def test_sb3_env_matches_dummy_vec_env_of_monitors():
    pytest.importorskip("stable_baselines3")
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env import DummyVecEnv

    options = {"time_limit": 24, "num_levels": 9, "render_mode": "rgb_array"}
    envs = pe.make_sb3(ENV_ID, 2, **options)
    reference = DummyVecEnv([lambda: Monitor(gym.make(ENV_ID, **options))] * 2)
    reference._seeds = envs.seed(3)
    assert_nested_equal(collect_sb3_rollout(envs), collect_sb3_rollout(reference))
    wrapper_classes = (Monitor, gym.wrappers.TimeLimit)
    assert_nested_equal(
        query_sb3_interface(envs, wrapper_classes), query_sb3_interface(reference, wrapper_classes)
    )
