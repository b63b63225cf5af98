"""The search problem: a root state with its transition model, for A* and for action replay."""

import functools
import types
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from platformer_env.level_data.packer import NO_OBSERVATION
from platformer_env.level_data.store import LevelStore, PathFinder, Scenario
from platformer_env.search import state_key
from platformer_env.search.astar import (
    LEADING_NODE_FIELDS,
    PAUSED,
    SearchBuffers,
    SearchTree,
    run_astar,
)
from platformer_env.search.config import SearchConfig
from platformer_env.search.state_key import KeyComponent
from platformer_env.simulation.batch_state import MIN_LANE_COUNT
from platformer_env.simulation.buffers import Command
from platformer_env.simulation.simulator import Simulator
from platformer_env.simulation.state import FIELD_GROUPS, SNAPSHOT_FIELDS, SimulationConfig
from platformer_env.terms.attributes import DISTANCE_BITS
from platformer_env.world.actions import CLIMBING_ACTIONS, ActionMap, Button
from platformer_env.world.tiles import MOVING_ENTITY_FLAGS, TILE_UNITS, TileFlag, combine_tile_flags

EMPTY_STATES = np.empty(0, [(name, np.int32) for name in FIELD_GROUPS])
_SEARCH_ENV_COUNT = 6 * MIN_LANE_COUNT
_MAX_NODE_BYTES = 512 << 20
_POLL_INTERVAL_TICKS = 200_000  # the interval between checks for Ctrl-C and cancellation


class SearchResult(NamedTuple):
    """The result of one search. `button_sequence` is empty if it found no solution."""

    node_index: int  # the winning node, or a negative result of `run_astar`
    step_count: int
    button_sequence: list[Button]  # one element per env step


class RootState(NamedTuple):
    """The env state from which a search starts."""

    scenario: Scenario
    fields: NDArray[np.int32]  # in the order of `SNAPSHOT_FIELDS`
    entity_state: NDArray[np.int32]  # [word]
    term_state: Mapping[str, NDArray[np.int32]] = types.MappingProxyType({})  # as in a snapshot
    term_parameters: NDArray[np.float32] | float = 0.0  # [column]


@functools.lru_cache(4)
def get_store(
    scenario: Scenario,
    ignore_gravity: bool,
    has_tile_grid: bool = False,
    find_path: PathFinder | None = None,
) -> LevelStore:
    """Return a cached store that contains only `scenario`, packed without observations."""
    encoding = NO_OBSERVATION._replace(has_tile_grid=has_tile_grid)
    store = LevelStore(encoding, ignore_gravity=ignore_gravity, find_path=find_path)
    store.add_scenario(scenario)
    return store


class SearchProblem:
    """A root state with the action set and simulation that generate its successors."""

    def __init__(
        self,
        root: RootState,
        simulation_config: SimulationConfig,
        action_map: ActionMap,
        frameskip: int,
        is_cancelled: Callable[[], bool] = lambda: False,
        find_path: PathFinder | None = None,
    ) -> None:
        """Pass the env's `LevelStore.find_path` as `find_path` if a term reads the route."""
        self.terms = simulation_config.terms
        self._find_path = find_path
        self._root = root
        self._simulation_config = simulation_config
        self._action_map = action_map
        self._frameskip = frameskip
        self._is_cancelled = is_cancelled
        self.root_fields = dict(zip(SNAPSHOT_FIELDS, root.fields.tolist(), strict=True))
        self.scenario = root.scenario
        self.physics = simulation_config.physics
        self.tile_flags = combine_tile_flags(self.scenario.level.kinds)

    def run_search(self, config: SearchConfig, budget: int) -> SearchResult:
        """Run one A* search from the root, which stops after `budget` simulated steps."""
        buttons = self._get_candidate_buttons(config.is_exact)
        repeat_count = 1 if config.is_exact else max(config.move_ticks // self._frameskip, 1)
        edge_ticks = repeat_count * self._frameskip
        ignores_gravity = config.ignores_gravity and not self.terms.uses_route
        store = self._get_store(ignores_gravity)
        simulator = self._create_simulator(store, buttons, repeat_count, _SEARCH_ENV_COUNT)

        field_names = _get_node_fields(simulator.state.field_names)
        entity_masks = state_key.compute_entity_masks(store)
        if self.terms:  # terms can read any entity
            entity_masks[:] = -1
        buffers = _make_buffers(simulator, field_names, entity_masks, len(buttons))
        entity_masks = entity_masks[buffers.entity_word_indices]
        key = self._build_state_key(config, edge_ticks, field_names, entity_masks, store)
        tree = _create_tree(buffers, key, budget)
        if ignores_gravity:
            tree.nodes[0, field_names.index("distance")] = -1

        ticks_per_distance = TILE_UNITS / self.root_fields["run_speed"] / (1 << DISTANCE_BITS)
        weight = config.heuristic_weight * ticks_per_distance
        node_index = PAUSED
        step_count = 0
        while node_index == PAUSED and not self._is_cancelled():
            pause_step_count = step_count + _POLL_INTERVAL_TICKS // edge_ticks
            node_index, step_count = run_astar(
                buffers, tree, weight, step_count, pause_step_count, budget
            )
        button_sequence = _reconstruct_path(tree, node_index, buttons, repeat_count)
        return SearchResult(node_index, step_count, button_sequence)

    def simulate_actions(self, button_sequence: Sequence[Button]) -> NDArray[np.void]:
        """Return the state fields at the root and after each step, until the episode ends."""
        buttons = sorted(set(button_sequence)) or [Button(0)]
        simulator = self._create_simulator(self._get_store(False), buttons, 1, num_envs=1)
        field_names = simulator.state.field_names
        fields = simulator.state.blocks.ravel()  # a view of the only env's state
        cause_index = field_names.index("cause")
        rows = [fields.copy()]
        for pressed_buttons in button_sequence:
            if not fields[cause_index]:
                simulator.broadcast_command(buttons.index(pressed_buttons))
                rows.append(fields.copy())
        row_dtype = [(name, "i4") for name in field_names]
        states = np.zeros(len(rows), EMPTY_STATES.dtype)
        states[list(field_names)] = np.concatenate(rows).view(row_dtype)
        return states

    def _get_candidate_buttons(self, is_exhaustive: bool) -> tuple[Button, ...]:
        """Return the button combinations to expand, omitting up and down if they have no effect."""
        action_map = self._action_map
        buttons = action_map.discrete_actions
        climbing_actions: tuple[Button, ...] = ()
        if not self.physics.top_down:
            buttons = tuple(action for action in buttons if action not in CLIMBING_ACTIONS)
            has_effect = TileFlag.CLIMBABLE in self.tile_flags or self.physics.drop_through
            is_available = action_map.is_multi_binary or buttons != action_map.discrete_actions
            if has_effect and is_available:
                climbing_actions = CLIMBING_ACTIONS
        if not (is_exhaustive and action_map.is_multi_binary):
            return buttons + climbing_actions
        buttons += tuple(action | vertical for vertical in climbing_actions for action in buttons)
        return buttons + tuple(action & ~Button.RUN for action in buttons)

    def _get_store(self, ignores_gravity: bool) -> LevelStore:
        if not self.terms:
            return get_store(self.scenario, ignores_gravity)
        return get_store(self.scenario, ignores_gravity, self.terms.uses_tile_grid, self._find_path)

    def _create_simulator(
        self, store: LevelStore, buttons: Sequence[Button], repeat_count: int, num_envs: int
    ) -> Simulator:
        """Return a simulator in the root state that runs `repeat_count` steps per command."""
        root, config = self._root, self._simulation_config
        simulator = Simulator(store, config, buttons, self._frameskip, num_envs, repeat_count)
        simulator.state.restore_envs(
            np.arange(num_envs), root.fields[None], root.entity_state[None], root.term_state
        )
        if self.terms:
            simulator.state.term_parameters[:] = root.term_parameters
            simulator.action_codes[:] = list(map(self._action_map.buttons_by_code.index, buttons))
        simulator.broadcast_command(Command.REFRESH)
        return simulator

    def _build_state_key(
        self,
        config: SearchConfig,
        edge_ticks: int,
        field_names: list[str],
        entity_masks: NDArray[np.int32],
        store: LevelStore,
    ) -> list[KeyComponent]:
        has_timed_entities = bool(self.tile_flags & (MOVING_ENTITY_FLAGS | TileFlag.TURRET))
        has_timed_entities |= bool(self.terms)  # a term can read the tick
        if config.resolution_level is None:
            return state_key.build_exact_key(field_names, entity_masks, has_timed_entities)
        quantization_steps = state_key.compute_quantization_steps(
            self.root_fields, edge_ticks, "climbing" in field_names, self.physics.top_down
        )
        key = state_key.build_quantized_key(
            field_names, quantization_steps, config.resolution_level
        )
        if self.terms:
            key += state_key.build_counter_components(field_names)
        if has_timed_entities and config.is_time_dependent:
            key.append(state_key.build_tick_component(field_names, store.get_summary(0).max_period))
        return key


def _get_node_fields(state_field_names: Sequence[str]) -> list[str]:
    mutable_fields = [name for name in state_field_names if FIELD_GROUPS[name].is_mutable]
    return list(dict.fromkeys([*LEADING_NODE_FIELDS, *mutable_fields]))


def _make_buffers(
    simulator: Simulator, field_names: list[str], entity_masks: NDArray[np.int32], action_count: int
) -> SearchBuffers:
    state = simulator.state
    return SearchBuffers(
        kernel_handle=simulator.bound_kernel.handle,
        blocks=state.blocks,
        commands=state.commands,
        entity_state=state.entity_state,
        term_state=state.term_state,
        field_indices=np.array([state.field_names.index(name) for name in field_names], np.int32),
        entity_word_indices=np.flatnonzero(entity_masks).astype(np.int32),
        action_count=action_count,
    )


def _create_tree(buffers: SearchBuffers, key: list[KeyComponent], budget: int) -> SearchTree:
    """Allocate a tree whose root node is the state of env 0."""
    root_node = [
        *buffers.blocks[0, buffers.field_indices, 0],
        *buffers.entity_state[0, buffers.entity_word_indices],
        *buffers.term_state[0],
    ]
    capacity = min(budget, _MAX_NODE_BYTES // (4 * len(root_node))) + 2 * _SEARCH_ENV_COUNT
    tree = SearchTree(
        nodes=np.empty((capacity, len(root_node)), np.int32),
        parents=np.empty(capacity, np.int32),
        visited_table=np.zeros(1 << (capacity * 3 // 2).bit_length(), np.int32),
        key_components=np.array(key, np.int32),
        frontier=np.zeros(capacity + 1, np.int64),
        sizes=np.ones(2, np.int64),
    )
    tree.nodes[0] = root_node
    return tree


def _reconstruct_path(
    tree: SearchTree, node_index: int, buttons: Sequence[Button], repeat_count: int
) -> list[Button]:
    """Return each env step's buttons from the root to `node_index`, or [] if `node_index` < 0."""
    reversed_path: list[Button] = []
    while node_index > 0:
        node_index, action = divmod(int(tree.parents[node_index]), len(buttons))
        reversed_path += [buttons[action]] * repeat_count
    return reversed_path[::-1]
