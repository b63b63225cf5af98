"""A faulty term is refused when the env is built, with its name and the user's line."""

import inspect
import math

import gymnasium as gym
import numpy as np
import pytest

from platformer_env import ops
from platformer_env.batch import EnvConfig
from platformer_env.terms import TermError, make_ray_cast


def leak_loop_value(state):
    return (leaked := [], ops.fori_loop(0, 2, lambda i, _: leaked.append(i) or 0, 0), leaked[0])[2]


FAULTY_TERMS = [
    ("reward", lambda state: 1 if state.grounded else 0, "ops.where"),
    ("reward", lambda state: max(state.x, 0), "ops.maximum"),
    ("reward", lambda state: math.sqrt(state.x), "in place of math"),
    ("reward", lambda state: np.arctan(state.x), "numpy.arctan cannot be traced"),
    ("reward", lambda state: 1 / 0, "ZeroDivisionError"),
    ("reward", lambda state: state.grunded, "grounded"),
    ("reward", lambda state: (state.x, state.y), "one value"),
    ("reward", lambda state: None, "returned None"),
    ("reward", lambda state: {}, "expected a number"),
    ("reward", lambda: 1, "takes 0 positional arguments"),
    ("reward", lambda state: setattr(state, "x", 0), "read-only"),
    ("reward", lambda state: state.params["goal"], "term_params has no 'goal'"),
    ("reward", lambda state: state.get_tile(state.x, 0), "dx must be an integer"),
    ("reward", lambda state: state.get_array("a", (300, 300))[0, 0], "the limit per env"),
    ("reward", lambda state: state.get_array("a", (3, 3))[0], "takes 2 indices"),
    ("reward", lambda state: state.get_array("a", 3, int).__setitem__(0, 0.5), "cannot store"),
    ("reward", lambda state: ops.fori_loop(0, 3, lambda i, x: x + 0.5, 0), "0.0 in place of 0"),
    ("reward", lambda state: sum(state.x for _ in range(10**9)), "ops.fori_loop"),
    ("reward", leak_loop_value, "outside the term or loop body"),
    ("termination", lambda state: state.x, "must return a bool"),
    ("termination", lambda state: state.x > 1 & state.y < 2, "parentheses"),
    ("acceleration", lambda state: 0.1, "the pair"),
    ("observation", lambda state: [], "1 to 4,096 values"),
    ("info", lambda state: state.get_array("a", 3).__setitem__(0, 1) or 0, "cannot assign"),
]


@pytest.mark.parametrize(("kind", "function", "message"), FAULTY_TERMS)
def test_the_error_names_the_term_the_line_and_the_cause(kind, function, message):
    with pytest.raises(TermError) as error:
        gym.make("Platformer/Classic-v1", **{f"{kind}_terms": {"mine": function}})
    line_number = inspect.getsourcelines(function)[1]
    assert f"{kind} term 'mine' at {__file__}:{line_number}" in str(error.value)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reward_terms": lambda state: 0}, "must be a dict"),
        ({"reward_terms": {"a": 1}}, "must be a function"),
        ({"reward_terms": {"builtin/coin": lambda state: 0}}, "has the name"),
        ({"reward_terms": {f"term{i}": lambda state: 0 for i in range(33)}}, "the limit is 32"),
        ({"info_terms": {"x": lambda state: 0}}, "built-in key"),
        ({"info_terms": {"episode": lambda state: 0}}, "built-in key"),
        ({"observation_terms": {"features": lambda state: [0]}}, "built-in key"),
        ({"term_params": {"goal": np.zeros((4, 2))}}, "set_term_params"),
        ({"term_params": {"goal": "3"}}, "must be numeric"),
        (
            {
                "reward_terms": {"a": lambda state: state.get_variable("shared", 0).value},
                "info_terms": {"b": lambda state: state.get_variable("shared", 0.0).value},
            },
            "declared twice",
        ),
    ],
)
def test_invalid_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        gym.make("Platformer/Easy-v1", **options)


@pytest.mark.parametrize(
    ("params", "message"),
    [({"gaol": 1}, "goal"), ({"goal": [1, 2, 3]}, r"shape \(2,\), or \(3, 2\)")],
)
def test_invalid_parameters_change_nothing(params, message):
    envs = gym.make_vec("Platformer/Classic-v1", 3, term_params={"wind": 0, "goal": (1, 2)})
    with pytest.raises(ValueError, match=message):
        envs.unwrapped.set_term_params({"wind": 5} | params)
    values = envs.unwrapped.get_term_params()
    assert (values["wind"].tolist(), values["goal"].tolist()) == ([0] * 3, [[1, 2]] * 3)


def test_hashes_are_stable_because_stored_files_record_them():
    def use_every_operation(state):
        visits = state.get_array("visits", (4, 4), "uint8")
        visits[state.row, state.keys] += state.get_tile(1, 0) // 2 % 3
        (enemy,) = state.get_nearest_entities("enemy")
        total = ops.fori_loop(0, 3, lambda index, total: total + ops.random_normal() * index, 0.0)
        total += ops.clip(ops.tanh(enemy.dx) ** 2, 0, ops.ceil(state.params["limit"]))
        names = "x y vx vy grounded climbing can_jump facing tick time_limit cause level room "
        names += "room_width room_height coins stomps route_distance"
        total += sum(getattr(state.previous, name) for name in names.split())
        return total + ops.sign(state.action) + ops.random_integer(0, 3) + ops.hypot(1, state.x)

    config = EnvConfig.from_kwargs(
        "easy",
        reward_terms={"all": use_every_operation},
        observation_terms={"rays": make_ray_cast()},
        term_params={"limit": 1},
    )
    assert [term.digest for _, term in config.terms.terms] == [
        "b21d7d3664674b0cedd09132588d1c81",
        "105fa892703f5b6cf7a034ec94ea85df",
    ]
