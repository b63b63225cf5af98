"""Training, loading and evaluation with terms and Dict observations."""

import json
import runpy
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from shared_terms import EASY, OPTIONS, TERMS, add_distance, omit_options, read_distance

import platformer_env as pe
from platformer_env.agents import Run, Task, load_agent, resume, train, untrained_agent
from platformer_env.agents.solvability import check_climbing_not_needed, check_solvable
from platformer_env.agents.trained_agent import TrainedAgent
from platformer_env.cli import main
from platformer_env.evaluate import evaluate
from platformer_env.evaluate.conditions import check_dynamics_terms, check_observation_terms
from platformer_env.terms import TermError
from platformer_env.world.actions import Button

EXAMPLES = Path(__file__).parents[2] / "examples"
WALLED_EXIT = pe.Level.from_text("#####\n#P#G#\n#####")
MIXED_OBSERVATIONS = {"obs_type": ["pixels", "tiles", "segmentation"], "pixels_size": (24, 32)}


def train_short_run(output_directory, agent="fast", **options):
    pytest.importorskip("stable_baselines3")
    settings = {"num_envs": 8} | ({"batch_size": 8} if agent == "dqn" else {"rollout_steps": 16})
    arguments = {"steps": 256, "settings": settings, "progress_bar": False}
    return train(EASY, agent, out=output_directory, **arguments, **OPTIONS | options)


@pytest.fixture(scope="module")
def run_directory(tmp_path_factory):
    return train_short_run(tmp_path_factory.mktemp("run"), **TERMS).folder


@pytest.mark.parametrize("algorithm", ["fast", "ppo", "dqn"])
def test_a_run_with_terms_trains_resumes_and_evaluates(tmp_path, algorithm):
    train_short_run(tmp_path, algorithm, **TERMS)
    terms = omit_options(TERMS, "info_terms", "term_params")
    assert resume(tmp_path, steps=512, progress_bar=False, **terms).steps == 512
    agent = load_agent(tmp_path, **TERMS)  # so the resumed run still records the info terms
    observation, info = gym.make(agent.env_id, **agent.options).reset(seed=0)
    assert (observation["goal"][1], info["cost"]) == (TERMS["term_params"]["wind"], 15)
    assert isinstance(agent(observation), int)
    summary = json.loads(json.dumps(agent.evaluate(8, against_planner=False).summary()))
    assert summary["options"] == summary["training_options"]
    assert list(summary["options"]["termination_terms"]) == ["success", "fence"]
    for path in filter(Path.is_file, tmp_path.rglob("*")):
        assert b"platformer_env.t" not in path.read_bytes()  # as a pickled term would have


def test_fast_trains_with_terms_on_a_gpu(gpu, tmp_path):
    run = train_short_run(tmp_path, device="cuda", **TERMS)
    assert run.steps == 256
    assert sum(point.episodes for point in run.curve) > 0
    assert len(run.load_agent().evaluate(8, against_planner=False).episodes) == 8


@pytest.mark.parametrize("options", [{}, MIXED_OBSERVATIONS], ids=["vectors", "mixed"])
def test_exported_networks_match_on_dict_observations_in_any_key_order(options):
    pytest.importorskip("stable_baselines3")
    import torch

    from platformer_env.agents import fast, ppo, sb3
    from platformer_env.agents.fast.network import Network

    task = Task.from_game(EASY, **OPTIONS, **TERMS, **options)
    envs = gym.make_vec(EASY, 8, **task.options)
    observations = envs.reset(seed=0)[0]
    reordered = dict(reversed(observations.items()))

    network = Network(task, fast.Settings(), envs, torch.float32)
    expected = network(list(map(torch.tensor, observations.values())))[0].detach()[:-1].T
    logits = TrainedAgent(task, network.export_network()).compute_logits(reordered)
    np.testing.assert_allclose(logits, expected, rtol=1e-3, atol=1e-6)
    assert not np.allclose(logits[0], logits[1])  # the envs differ only in the goal

    model = ppo.build_model(sb3.make_env(task, 8), task, ppo.Settings(), seed=0)
    for parameter in model.policy.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter) * parameter.requires_grad
    model_inputs, _ = model.policy.obs_to_tensor(model.env.reset())
    expected = model.policy.get_distribution(model_inputs).distribution.probs.detach()
    logits = TrainedAgent(task, ppo.export_network(model)).compute_logits(reordered)
    np.testing.assert_allclose(torch.tensor(logits).softmax(1), expected, atol=1e-5)


@pytest.mark.parametrize("algorithm", ["fast", "ppo"])
@pytest.mark.parametrize(
    "options",
    [
        MIXED_OBSERVATIONS | TERMS,
        {"obs_type": "segmentation", "pixels_size": 16, "frame_stack": 2},
        {"obs_type": ["vector"]},
    ],
    ids=["mixed", "segmentation", "list of one"],
)
def test_training_accepts_other_observation_spaces(tmp_path, algorithm, options):
    agent = train_short_run(tmp_path, algorithm, **options).load_agent()
    envs = gym.make_vec(agent.env_id, 8, **agent.options)
    assert agent(envs.reset(seed=0)[0]) in envs.action_space


def test_dqn_refuses_images_before_it_writes(tmp_path):
    with pytest.raises(ValueError, match="dqn requires"):
        train_short_run(tmp_path / "run", "dqn", obs_type=["features", "pixels"])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("load", [Run.load, load_agent, resume])
@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"acceleration_terms": None}, r"needs acceleration_terms \['wind'\]"),
        ({"acceleration_terms": {}}, r"needs acceleration_terms \['wind'\]"),
        ({"reward_terms": None}, r"needs reward_terms \['speed', 'height'\]"),
        ({"observation_terms": None}, r"needs observation_terms \['goal'\]"),
        ({"acceleration_terms": {"wind": lambda state: (0, 0)}}, r"\['wind'\] has the hash"),
        ({"info_terms": {"price": lambda state: state.x * 2}}, "no term 'price'"),
        ({"reward_terms": omit_options(TERMS["reward_terms"], "speed")}, "the term 'speed'"),
        ({"reward_terms": dict(reversed(TERMS["reward_terms"].items()))}, "in the order"),
    ],
)
def test_loading_a_run_refuses_missing_and_changed_terms(run_directory, load, overrides, message):
    with pytest.raises(TermError, match=message):
        load(run_directory, **TERMS | overrides)


def test_resume_refuses_other_parameters_and_omitted_rewards(run_directory):
    with pytest.raises(ValueError, match="has term_params"):
        resume(run_directory, **TERMS | {"term_params": {"wind": 1}})
    with pytest.raises(TermError, match="needs reward_terms"):
        resume(run_directory, **TERMS | {"reward_terms": {}})
    with pytest.raises(TypeError, match="unknown term option 'time_limit'"):
        resume(run_directory, time_limit=5, **TERMS)


def test_a_report_lists_the_training_terms_that_evaluation_omits(run_directory):
    agent = load_agent(run_directory, **TERMS | {"reward_terms": {}, "term_params": {"wind": 0}})
    summary = agent.evaluate(8, against_planner=False).summary()
    assert "reward_terms" not in summary["options"]
    assert list(summary["training_options"]["reward_terms"]) == ["speed", "height"]
    assert summary["options"]["term_params"] == {"wind": 0}
    assert summary["training_options"]["term_params"] == TERMS["term_params"]


def test_an_agent_keeps_its_terms_in_another_env(run_directory):
    agent = load_agent(run_directory, "medium", **omit_options(TERMS, "term_params"))
    assert agent.options.keys() >= TERMS.keys()


def test_evaluation_needs_the_observation_terms_and_explicit_dynamics_terms(run_directory):
    agent = load_agent(run_directory, **TERMS)
    with pytest.raises(TermError, match=r"trained with acceleration_terms\['wind'\]"):
        evaluate(agent, EASY, **OPTIONS, **omit_options(TERMS, "acceleration_terms"))
    with pytest.raises(TermError, match=r"observation_terms\['goal'\] has the hash"):
        agent.evaluate(observation_terms={"goal": lambda state: [state.x, state.y]})
    with pytest.raises(TermError, match="the agent has no term 'goal'"):
        load_agent("easy", **TERMS)
    summary = agent.evaluate(8, against_planner=False, acceleration_terms={}).summary()
    assert summary["training_options"].keys() - summary["options"].keys() == {"acceleration_terms"}


def test_a_reward_term_is_needed_if_another_kind_reads_its_variable():
    rewards = {"reward_terms": {"odometer": add_distance}}
    observed = Task.from_game(EASY, **rewards, observation_terms={"distance": read_distance})
    with pytest.raises(TermError, match="odometer"):
        check_observation_terms(observed.config, observed.replace(reward_terms=None).config)
    with pytest.raises(TermError, match="odometer"):
        Task.from_json(observed.to_json(), **observed.options | {"reward_terms": {}})
    terminations = {"termination_terms": {"far": lambda state: read_distance(state) > 1}}
    with pytest.raises(TermError, match="odometer"):
        check_dynamics_terms(Task.from_game(EASY, **rewards, **terminations).config, terminations)


def test_a_stored_task_keeps_the_level_numbers_that_a_term_reads():
    terms = {"reward_terms": {"number": lambda state: state.level}}
    task = Task.from_json(Task.from_game(EASY, level=[3, 4], **terms).to_json(), **terms)
    assert [level.number for level in task.config.level] == [3, 4]


@pytest.mark.parametrize("command", ["eval", "train --resume", "record -o run.gif --agent"])
def test_the_command_line_explains_that_it_cannot_pass_terms(
    run_directory, tmp_path, monkeypatch, capsys, command
):
    monkeypatch.chdir(tmp_path)
    assert main([*command.split(), str(run_directory)]) == 2
    message = capsys.readouterr().err
    assert "acceleration_terms ['wind']" in message
    assert "the command line cannot pass terms" in message


def test_an_unreachable_exit_is_refused_only_if_the_task_is_to_reach_it():
    def check_terms(**options):
        check_solvable(Task.from_game(EASY, level=WALLED_EXIT, **options).config)

    check_terms(termination_terms=TERMS["termination_terms"])
    check_terms(acceleration_terms=TERMS["acceleration_terms"], term_params={"wind": 0})
    check_terms(reward_terms=TERMS["reward_terms"], reward=pe.Rewards(win=0))
    with pytest.raises(ValueError, match="unsolvable"):
        check_terms(
            reward_terms=TERMS["reward_terms"],
            termination_terms=omit_options(TERMS["termination_terms"], "success"),
        )


def test_the_planner_comparison_follows_each_episodes_goal():
    evaluation = untrained_agent("planner", EASY, **OPTIONS, **TERMS).evaluate(8)
    tick_counts = [episode.tick_count for episode in evaluation.episodes]
    assert evaluation.success_rate == 1
    assert len(set(tick_counts)) > 1
    assert [episode.planner_ticks for episode in evaluation.episodes] == tick_counts


def test_a_summary_counts_terminations_by_name():
    agent = untrained_agent("run-and-jump", EASY, **OPTIONS, **TERMS)
    left, right = map(agent.task.action_map.get_action, (Button.LEFT, Button.RIGHT))
    summary = evaluate(lambda _: [left] * 3 + [right] * 5, EASY, 8, **agent.options).summary()
    assert (summary["wins"], summary["failures"]) == (5, {"termination_term": 3})
    assert summary["terminations"] == {"success": 5, "fence": 3}
    assert agent.evaluate(8).wins == 8


@pytest.mark.slow
def test_climbing_is_not_needed_if_a_success_term_is_met_without_it():
    rows = ["#G.............#", *["#H.............#"] * 9, "#H.....P.......#", "#" * 16]
    task = Task.from_game(EASY, level=pe.Level.from_text("\n".join(rows)))
    with pytest.raises(ValueError, match="needs the actions up and down"):
        check_climbing_not_needed(task.config)
    check_climbing_not_needed(task.replace(**TERMS).config)


def test_hindsight_replay_computes_the_envs_reward_for_the_real_goal():
    pytest.importorskip("stable_baselines3")
    envs = runpy.run_path(str(EXAMPLES / "goal_conditioning.py"))["make_goal_envs"](16)
    envs.reset()
    total_reward = 0
    for actions in np.random.default_rng(0).integers(envs.action_space.n, size=(120, 16)):
        observations, rewards, _, infos = envs.step(actions)
        for env_index, info in enumerate(infos):
            for key, value in info.get("terminal_observation", {}).items():
                observations[key][env_index] = value
        goals = observations["achieved_goal"], observations["desired_goal"]
        (relabelled,) = envs.env_method("compute_reward", *goals, infos, indices=[0])
        np.testing.assert_array_equal(relabelled, rewards)
        total_reward += rewards.sum()
    assert 0 < total_reward < 120 * 16


def test_fast_has_no_stall_timeout_under_custom_rewards():
    pytest.importorskip("torch")
    from platformer_env.agents import fast
    from platformer_env.agents.task import Task

    options = {"reward_terms": {"penalty": lambda state: -0.01}}
    for get_defaults in (fast.defaults, fast.gpu_defaults):
        assert get_defaults(Task("Platformer/Hard-v1", options)).patience == 10**9
        assert get_defaults(Task("Platformer/Hard-v1", {})).patience == 640
