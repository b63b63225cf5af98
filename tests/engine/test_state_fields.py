"""Access to state fields by name, in traced and in host-side state."""

import numpy as np
import pytest

import platformer_env as pe
from platformer_env.simulation.batch_state import MIN_LANE_COUNT, BatchState
from platformer_env.simulation.milestones import count_milestones
from platformer_env.simulation.state import EnvState, SimulationConfig
from platformer_env.world.tiles import TileFlag

ENV_INDICES = np.arange(8)


def make_batch_state(tile_flags=TileFlag.WALL, **options):
    batch_state = BatchState(len(ENV_INDICES), MIN_LANE_COUNT)
    batch_state.resize_storage(SimulationConfig(pe.Physics(), tile_flags, **options).field_names, 1)
    return batch_state


def test_env_state_rejects_undeclared_field():
    state = EnvState(SimulationConfig(pe.Physics(), TileFlag.WALL))
    with pytest.raises(AttributeError, match="undeclared"):
        state.get_field("undeclared")
    with pytest.raises(AttributeError, match="undeclared"):
        state.undeclared = 1


def test_batch_state_rejects_undeclared_field():
    batch_state = make_batch_state()
    with pytest.raises(KeyError, match="undeclared"):
        batch_state[ENV_INDICES, "undeclared"]
    with pytest.raises(KeyError, match="undeclared"):
        batch_state[ENV_INDICES, "undeclared"] = 1
    with pytest.raises(KeyError, match="undeclared"):
        batch_state.get_table(ENV_INDICES, ("x", "undeclared"))
    with pytest.raises(KeyError, match="undeclared"):
        batch_state.set_table(ENV_INDICES, ("x", "undeclared"), np.ones((8, 2), np.int32))


def test_declared_field_without_storage_reads_zero_and_ignores_writes():
    batch_state = make_batch_state()
    batch_state[ENV_INDICES, "x"] = 5
    batch_state[ENV_INDICES, "keys"] = 5
    assert batch_state.get_table(ENV_INDICES, ("x", "keys")).tolist() == [[5, 0]] * 8
    assert not batch_state[ENV_INDICES, "keys"].any()


def test_milestone_counts_are_population_counts_of_color_masks():
    batch_state = make_batch_state(TileFlag.KEY | TileFlag.LOCK, tracks_milestones=True)
    color_masks = np.arange(8)
    batch_state[ENV_INDICES, "keys"] = color_masks
    batch_state[ENV_INDICES, "opened_lock_mask"] = color_masks[::-1]
    batch_state[ENV_INDICES, "visited_room_count"] = 4
    counts = count_milestones(lambda name: batch_state[ENV_INDICES, name])
    assert counts.key_count.tolist() == [0, 1, 1, 2, 1, 2, 2, 3]
    assert counts.lock_count.tolist() == [3, 2, 2, 1, 2, 1, 1, 0]
    assert counts.room_count.tolist() == [4] * 8
