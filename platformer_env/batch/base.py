"""Host-side logic shared by the CPU and GPU batches: seeding, levels, snapshots and pickling."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from platformer_env.batch import arguments, starts
from platformer_env.batch.commands import SEEDED_FIELDS, derive_rng_keys
from platformer_env.batch.core import BatchCore
from platformer_env.batch.level_selector import EnvIndices
from platformer_env.batch.scenes import build_env_scene
from platformer_env.batch.snapshot import Snapshot
from platformer_env.helpers.interrupts import defer_interrupts
from platformer_env.simulation.buffers import Command
from platformer_env.simulation.state import SNAPSHOT_FIELDS
from platformer_env.terms.attributes import STATE_ATTRIBUTES
from platformer_env.world.level import Level
from platformer_env.world.scene import Scene


class _PickleState(NamedTuple):
    init_arguments: tuple[Any, ...]
    snapshot: Snapshot | None
    level_weights: NDArray[np.float64] | None
    replaced_levels: dict[int, Level]
    frame_histories: list[Any]
    term_parameters: dict[str, NDArray[np.float32]]


class BaseBatch[Outputs](BatchCore):
    """A batch of `num_envs` envs with one config. `Outputs` maps output buffers to arrays."""

    _init_arguments: tuple[Any, ...]  # the subclass's arguments after `config`, for unpickling

    @abstractmethod
    def _execute_command(self, env_indices: EnvIndices, command: Command) -> Outputs:
        """Run `command` in the envs at `env_indices`, and return the outputs of all envs."""

    def reset(
        self, seed: Any = None, level: Any = None, mask: Any = None, start: Any = None
    ) -> Outputs:
        """Reset the envs in `mask` (all if None), and return the outputs of all envs.

        `seed`, `level` and `start` are each one value, or a list with one entry per env.
        """
        num_envs, selector = self.num_envs, self.level_selector
        env_indices = (
            self.all_env_indices if mask is None else arguments.parse_reset_mask(mask, num_envs)
        )
        if not self.is_started and len(env_indices) < num_envs:
            raise ResetNeeded("the first reset must include every env")
        cells = starts.parse_start_cells(start, env_indices, num_envs)
        selects_on_host = level is not None or bool(cells) or selector.requires_host_selection
        if seed is None and self.is_started and not selects_on_host:
            return self._execute_command(env_indices, Command.RESET)
        reseed_mask, keys = derive_rng_keys(seed, num_envs, is_first_reset=not self.is_started)
        selection = None
        if selects_on_host:
            seeded_samples = keys[env_indices, SEEDED_FIELDS.index("level_sample")]
            current_samples = self.state[env_indices, "level_sample"]
            samples = np.where(reseed_mask[env_indices], seeded_samples, current_samples)
            levels = arguments.parse_requested_levels(
                level, env_indices, num_envs, self.config.resolve_level
            )
            selection = selector.select_scenarios(env_indices, samples, levels)
        self._bind_kernels()
        start_kernel = None
        if selection and cells:
            positions = starts.compute_start_positions(
                self.store, selection.scenario_indices, cells
            )
            start_kernel = starts.bind_start_kernel(
                self.state, self.store, self.simulation_config, env_indices, positions
            )
        with defer_interrupts():
            selector.assign_scenarios(env_indices, selection)
            self._reseed_envs(env_indices[reseed_mask[env_indices]], keys)
            if start_kernel:
                start_kernel()
            outputs = self._execute_command(
                env_indices, Command.REFRESH if start_kernel else Command.RESET
            )
            self.is_started = True
            if selection:
                self._enable_pool_sampling(env_indices)
        return outputs

    def get_state(self, env_indices: Sequence[int] | None = None) -> Snapshot:
        if not self.is_started:
            raise ResetNeeded("call reset() before get_state()")
        indices = self._validate_env_indices(env_indices)
        store_indices, scenario_indices = np.unique(
            self.state[indices, "scenario_index"], return_inverse=True
        )
        scenarios = tuple(self.store.scenarios[index] for index in store_indices.tolist())
        fields = self.state.get_table(indices, SNAPSHOT_FIELDS)
        entity_state, term_state = self.state.entity_state, self.state.get_term_state(indices)
        return Snapshot(scenarios, scenario_indices, fields, entity_state[indices], term_state)

    def get_state_arrays(self) -> dict[str, Any]:
        if not self.is_started:
            raise ResetNeeded("call reset() before get_state_arrays()")
        blocks, field_names = self._get_state_blocks(), self.state.field_names

        def read_field(name: str) -> Any:  # the product is a copy, and is 0 for an unused field
            index = field_names.index(name) if name in field_names else 0
            return (blocks[:, index] * (name in field_names)).reshape(-1)[: self.num_envs]

        return {
            name: read_attribute(read_field) for name, read_attribute in STATE_ATTRIBUTES.items()
        }

    def _get_state_blocks(self) -> Any:
        return self.state.blocks

    def set_state(self, snapshot: Snapshot, env_indices: Sequence[int] | None = None) -> Outputs:
        """Restore `snapshot` to `env_indices` (all if None). A one-env snapshot is broadcast."""
        if not isinstance(snapshot, Snapshot):
            raise TypeError(
                f"set_state takes a Snapshot from get_state, not {type(snapshot).__name__}"
            )
        indices = self._validate_env_indices(env_indices)
        if len(snapshot) not in (1, len(indices)):
            raise ValueError(f"the snapshot has {len(snapshot)} states for {len(indices)} envs")
        if not self.is_started and len(indices) < self.num_envs:
            raise ResetNeeded("call reset() before restoring a subset of the envs")
        store_indices = np.array(
            [self.level_cache.get_or_add_scenario(scenario) for scenario in snapshot.scenarios]
        )
        self._bind_kernels()
        with defer_interrupts():
            self.state.restore_envs(
                indices, snapshot.fields, snapshot.entity_state, snapshot.term_state
            )
            self.state[indices, "scenario_index"] = store_indices[snapshot.scenario_indices]
            self.level_selector.update_level_indices(indices)
            self.level_selector.enable_pool_sampling(indices)
            self.level_selector.evict_unused_levels()
            self.is_started = True
            return self._refresh_restored_envs(indices)

    def set_level_weights(self, weights: Any) -> None:
        self.level_selector.set_weights(weights)

    def replace_levels(self, level_indices: Any, levels: Sequence[Any]) -> None:
        try:
            self.level_selector.replace_levels(level_indices, levels)
            if self.is_started:
                self.level_selector.update_level_indices(self.all_env_indices)
        finally:
            self._bind_kernels()

    def build_scene(self, env_index: int = 0) -> Scene:
        if not self.is_started:
            raise ResetNeeded("call reset() before rendering")
        return build_env_scene(self.state, self.store, env_index)

    def __getstate__(self) -> _PickleState:
        return _PickleState(
            (self.config, *self._init_arguments),
            self.get_state() if self.is_started else None,
            self.level_selector.weights,
            self.level_selector.level_set.replaced_levels,
            list(self._frame_histories),
            self.get_term_params(),
        )

    def __setstate__(self, saved: _PickleState) -> None:
        type(self).__init__(self, *saved.init_arguments)
        self.set_term_params(saved.term_parameters)
        if saved.replaced_levels:
            self.replace_levels(list(saved.replaced_levels), list(saved.replaced_levels.values()))
        if saved.level_weights is not None:
            self.set_level_weights(saved.level_weights)
        if saved.snapshot is not None:
            self.set_state(saved.snapshot)
        for index, history in enumerate(saved.frame_histories):
            self._frame_histories[index][...] = history

    def _reseed_envs(self, env_indices: EnvIndices, keys: NDArray[np.int32]) -> None:
        if len(env_indices):
            self.state[env_indices, "tick_sample_count"] = 0
            for column, field_name in enumerate(SEEDED_FIELDS):
                self.state[env_indices, field_name] = keys[env_indices, column]

    def _refresh_restored_envs(self, env_indices: EnvIndices) -> Outputs:
        if self._stacked_arrays:
            self._restored_mask = np.zeros(self.num_envs, bool)
            self._restored_mask[env_indices] = True
        try:
            return self._execute_command(env_indices, Command.REFRESH)
        finally:
            self._restored_mask = None

    def _enable_pool_sampling(self, env_indices: EnvIndices) -> None:
        """Re-enable pool sampling for `env_indices` after a reset to host-selected levels."""
        self.level_selector.enable_pool_sampling(env_indices)
