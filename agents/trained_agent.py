"""Inference with a saved network, independent of the training algorithm.

A network has an encoder (only for tiles and images), dense layers with ReLU activations, and
an optional minimal GRU after the first dense layer. All but the encoder run in NumPy, so agents
that observe only vectors need no torch. Inference uses float64, so that rounding errors, which
depend on the batch size, do not change the actions.
"""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from platformer_env.adapters import common
from platformer_env.agents.agent import Agent
from platformer_env.agents.features import (
    flatten_observations,
    make_mismatch_error,
    split_observation,
)
from platformer_env.agents.solvability import check_climbing_not_needed
from platformer_env.agents.task import Task
from platformer_env.agents.tensors import Tensors, add_prefix, extract_prefixed
from platformer_env.batch import EnvConfig
from platformer_env.evaluate import UNIFORM_SAMPLE_COUNT, PolicyInput
from platformer_env.evaluate.conditions import check_observation_terms
from platformer_env.helpers.errors import import_optional


def build_network_tensors(
    dense_layers: Iterable[tuple[NDArray[Any], NDArray[Any]]],
    encoder_tensors: Tensors | None = None,
    epsilon: float | None = None,
    needs_preprocessing: bool = False,
) -> Tensors:
    """Return a policy as the named arrays that `TrainedAgent` loads.

    Args:
        dense_layers: The weight [output_size, input_size] and bias of each dense layer.
        encoder_tensors: The state dict of the encoder, if it has parameters.
        epsilon: If set, the outputs are Q-values for an epsilon-greedy policy. If None, they are
            logits.
        needs_preprocessing: Whether the input is the result of `preprocess_observations`.
    """
    tensors = add_prefix("encoder", encoder_tensors or {})
    tensors["refined"] = np.array([needs_preprocessing])
    for index, (weight, bias) in enumerate(dense_layers):
        tensors |= {f"weight.{index}": weight, f"bias.{index}": bias}
    if epsilon is not None:
        tensors["exploration"] = np.array([epsilon])
    return tensors


class TrainedAgent(Agent):
    """An agent that runs the network in `tensors`, which was trained on `training_task`."""

    def __init__(
        self,
        task: Task,
        tensors: Tensors,
        seed: int | None = None,
        training_task: Task | None = None,
    ) -> None:
        super().__init__(task, seed)
        self.training_config = (training_task or task).config
        self.omitted_terms = (training_task or task).omitted_terms
        check_observation_terms(self.training_config, task.config)
        weights = extract_prefixed("weight", tensors)
        biases = extract_prefixed("bias", tensors)
        self._layers = [
            (weights[key].T.astype(float), biases[key].astype(float))
            for key in sorted(weights, key=int)
        ]
        self._epsilon = tensors.get("exploration")
        self._gru_tensors = extract_prefixed("memory", tensors)
        self._hidden_states = np.zeros((0, len(self._gru_tensors.get("bias", ())) // 2))
        self._terminal_rows = np.zeros(0, np.int64)  # envs whose next observation is terminal
        self._encoder = _load_encoder(task, tensors)
        self._has_button_actions = task.config.action_type == "buttons"
        if self._has_button_actions:
            logit_count = UNIFORM_SAMPLE_COUNT
        else:
            logit_count = len(task.action_map.discrete_actions)
        if len(self._layers[-1][1]) != logit_count:
            raise ValueError("an agent cannot transfer between top-down and side-view envs")
        self.check_actions(task.config)

    def check_actions(self, config: EnvConfig) -> None:
        """Raise ValueError if the levels of `config` need an action that the agent lacks."""
        has_same_levels = (
            config.level == self.training_config.level
            and config.difficulty == self.training_config.difficulty
        )
        if not (self.training_config.climbing or self._has_button_actions or has_same_levels):
            check_climbing_not_needed(config)

    def compute_logits(self, observations: Any, env_indices: Any = ()) -> NDArray[np.float64]:
        """Return the network outputs [batch_size, logit_count], and advance any hidden state.

        Row i of `observations` uses the hidden state of env `env_indices[i]`, by default env i.
        """
        self._check_observation_shapes(observations)
        features = self._encoder(observations)
        if not len(env_indices):
            env_indices = range(len(features))
        for index, (weight, bias) in enumerate(self._layers[:-1]):
            features = np.maximum(features @ weight + bias, 0)
            if self._gru_tensors and index == 0:
                features = self._step_gru(features, env_indices)
        weight, bias = self._layers[-1]
        return features @ weight + bias

    def forget(self, ended: Any = True, autoreset_mode: Any = "next_step") -> None:
        if not self._gru_tensors:
            return
        is_next_step = common.parse_autoreset_mode(autoreset_mode) is AutoresetMode.NEXT_STEP
        is_mask = np.ndim(ended) > 0
        rows = np.flatnonzero(ended if is_mask else np.full(len(self._hidden_states), ended))
        self._reset_hidden_states(rows)
        if is_mask and is_next_step:
            self._terminal_rows = np.union1d(self._terminal_rows, rows)
        elif is_mask:
            self._terminal_rows = np.setdiff1d(self._terminal_rows, rows)
        elif ended:
            self._terminal_rows = self._terminal_rows[:0]

    def _reset_hidden_states(self, rows: NDArray[np.int64]) -> None:
        self._hidden_states[rows[rows < len(self._hidden_states)]] = 0

    def _step_gru(self, features: NDArray[Any], env_indices: Any) -> NDArray[Any]:
        """Apply one step of `fast.min_gru.MinGRU` in NumPy."""
        missing_row_count = max(max(env_indices) + 1 - len(self._hidden_states), 0)
        self._hidden_states = np.pad(self._hidden_states, ((0, missing_row_count), (0, 0)))
        projections = features @ self._gru_tensors["weight"].T + self._gru_tensors["bias"]
        gate_inputs, candidate_inputs = np.hsplit(projections, 2)
        update_gates = (1 + np.tanh(gate_inputs / 2)) / 2  # a sigmoid that cannot overflow
        deltas = np.tanh(candidate_inputs) - self._hidden_states[env_indices]
        self._hidden_states[env_indices] += deltas * update_gates
        outputs = np.hstack([features, self._hidden_states[env_indices]])
        self._reset_hidden_states(self._terminal_rows)
        self._terminal_rows = self._terminal_rows[:0]
        return outputs

    def _check_observation_shapes(self, observations: Any) -> None:
        expected_shapes = list(self.task.observation_shapes.values())
        arrays = split_observation(observations, self.task.dict_observation_keys)
        actual_shapes = [np.shape(array)[1:] for array in arrays]
        if actual_shapes != expected_shapes:
            raise make_mismatch_error("shapes", actual_shapes, expected_shapes)

    def act(self, policy_input: PolicyInput) -> NDArray[Any]:
        if self._gru_tensors and (batch := policy_input.batch):
            self.forget(batch.state[batch.all_env_indices, "tick"] == 0, "same_step")
        logits = self.compute_logits(policy_input.observations, policy_input.env_indices)
        samples = policy_input.uniform_samples
        if self._has_button_actions:
            # Equivalent to samples < sigmoid(logits).
            return (2 * samples - 1 < np.tanh(logits / 2)).astype(np.int8)
        if self._epsilon is not None:
            random_actions = (samples[:, 1] * logits.shape[1]).astype(np.int64)
            return np.where(samples[:, 0] < self._epsilon, random_actions, logits.argmax(axis=1))
        cumulative_weights = np.exp(logits - logits.max(axis=1, keepdims=True)).cumsum(axis=1)
        return (cumulative_weights < samples[:, :1] * cumulative_weights[:, -1:]).sum(axis=1)


def _load_encoder(task: Task, tensors: Tensors) -> Callable[[Any], NDArray[Any]]:
    if not task.has_flat_observations:
        networks = import_optional("platformer_env.agents.networks", "train")
        return networks.load_encoder(task, extract_prefixed("encoder", tensors))
    return functools.partial(
        flatten_observations, keys=task.dict_observation_keys, preprocess=bool(tensors["refined"])
    )
