"""Self-contained copies of env state, and their file format."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from platformer_env.formats import level_from_dict, level_to_dict
from platformer_env.helpers import json_envelope
from platformer_env.helpers.files import StrPath, write_file_atomically
from platformer_env.level_data.store import Scenario
from platformer_env.simulation.state import SNAPSHOT_FIELDS
from platformer_env.world.physics import physics_from_dict, physics_to_dict

_FORMAT_NAME = "platformer-env snapshot"
_FORMAT_VERSION = 1
# Version 1 of the file format stores these fields under other keys.
_STORED_KEYS = {
    "can_jump": "armed",
    "exit_suppressed": "arriving",
    "shaping_potential": "unpaid",
    "stomp_count": "stomps",
    "broken_block_count": "broken",
    "opened_lock_mask": "opened",
    "visited_room_count": "rooms",
    "air_jump_count": "air_jumps_used",
    "coyote_timer": "coyote_left",
    "jump_buffer_timer": "buffer_left",
    "previous_buttons": "held",
    "tick_sample_count": "tick_draws",
    "rng_key": "key",
    "episode_counter": "counter",
    "level_sample": "ticket",
}
_FILE_KEYS = tuple(_STORED_KEYS.get(name, name) for name in SNAPSHOT_FIELDS)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The exact state of one or more envs, including their RNG state, levels and physics.

    `get_state` creates a snapshot, and `set_state` restores it in any process, on a CPU or a GPU,
    to any env whose physics differs at most in speeds and forces. `len(snapshot)` is the number of
    envs. Two snapshots are equal if all their envs have equal states.

    Attributes:
        scenarios: The distinct (level, physics) pairs of the envs.
        scenario_indices: An index into `scenarios` per env, with shape (num_envs,).
        fields: The state fields, as int32 with shape (num_envs, field_count).
        entity_state: The entities' removal bits and state words, as int32 with shape
            (num_envs, word_count).
        term_state: The words of each variable and array of the terms, as int32 with shape
            (num_envs, word_count), keyed by name and declaration. Term parameters are excluded.
    """

    scenarios: tuple[Scenario, ...]
    scenario_indices: NDArray[np.int64]
    fields: NDArray[np.int32]
    entity_state: NDArray[np.int32]
    term_state: Mapping[str, NDArray[np.int32]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        room_counts = np.array([len(scenario.level.rooms) for scenario in self.scenarios])
        env_room_counts = room_counts[self.scenario_indices]
        has_valid_shapes = self.fields.shape == (len(self), len(SNAPSHOT_FIELDS)) and all(
            words.ndim == 2 and len(words) == len(self)
            for words in (self.entity_state, *self.term_state.values())
        )
        if not has_valid_shapes or (self["room"].view(np.uint32) >= env_room_counts).any():
            raise ValueError("the snapshot's fields, entity_state and scenarios do not match")

    def __len__(self) -> int:
        return len(self.scenario_indices)

    def __getitem__(self, field_name: str) -> NDArray[np.int32]:
        """Return one state field, such as "tick" or "coins", with shape (num_envs,).

        Raises:
            ValueError: If snapshots have no field named `field_name`.
        """
        return self.fields[:, SNAPSHOT_FIELDS.index(field_name)]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Snapshot):
            return NotImplemented
        return self._get_comparison_key() == other._get_comparison_key()

    def _get_comparison_key(self) -> Any:
        scenarios = [self.scenarios[index] for index in self.scenario_indices]
        # The width of `entity_state` depends on the batch's other levels, so ignore the padding.
        entity_bytes = [row.tobytes().rstrip(b"\0") for row in self.entity_state]
        term_bytes = {key: words.tobytes() for key, words in self.term_state.items()}
        # "level_ordinal" depends on the env's level set, and `scenarios` identifies the level.
        fields = np.delete(self.fields, SNAPSHOT_FIELDS.index("level_ordinal"), axis=1)
        return scenarios, fields.tobytes(), entity_bytes, term_bytes

    def select_envs(self, env_indices: Any) -> "Snapshot":
        """Return a snapshot of the envs at `env_indices`.

        Args:
            env_indices: An index or a sequence of indices, which may repeat.

        Raises:
            IndexError: If an index is out of range.
        """
        env_indices = np.atleast_1d(env_indices)
        used_indices, scenario_indices = np.unique(
            self.scenario_indices[env_indices], return_inverse=True
        )
        scenarios = tuple(self.scenarios[index] for index in used_indices)
        return Snapshot(
            scenarios,
            scenario_indices,
            self.fields[env_indices],
            self.entity_state[env_indices],
            {key: words[env_indices] for key, words in self.term_state.items()},
        )

    def save(self, path: StrPath) -> None:
        """Write the snapshot as versioned JSON with a checksum.

        Args:
            path: The output file. An existing file is replaced atomically.

        Raises:
            OSError: If the file cannot be written.
        """
        content: dict[str, Any] = {
            "entries": [_encode_scenario(scenario) for scenario in self.scenarios],
            "playing": self.scenario_indices.tolist(),
            "fields": dict(zip(_FILE_KEYS, self.fields.T.tolist(), strict=True)),
            "gone": self.entity_state.tolist(),
        }
        if self.term_state:
            content["term_state"] = {key: words.tolist() for key, words in self.term_state.items()}
        text = json_envelope.encode_envelope(_FORMAT_NAME, _FORMAT_VERSION, content)
        write_file_atomically(path, text)

    @staticmethod
    def load(path: StrPath) -> "Snapshot":
        """Read a snapshot.

        Args:
            path: A file that `save` wrote, in this release or an earlier one.

        Raises:
            OSError: If the file cannot be read.
            ValueError: If the file is corrupt, is not a snapshot, or is from a later release.
        """
        data = Path(path).read_bytes()
        content = json_envelope.decode_envelope(_FORMAT_NAME, _FORMAT_VERSION, data, path)
        if unknown_keys := content.get("fields", {}).keys() - _FILE_KEYS:
            key_list = ", ".join(sorted(unknown_keys))
            raise ValueError(f"{path} is from a later release: it has {key_list}")
        try:
            zeros = [0] * len(content["playing"])  # the default of fields that older files lack
            return Snapshot(
                tuple(_decode_scenario(entry) for entry in content["entries"]),
                np.array(content["playing"], np.int64),
                np.array([content["fields"].get(key, zeros) for key in _FILE_KEYS], np.int32).T,
                np.array(content["gone"], np.int32),
                {
                    key: np.array(rows, np.int32)
                    for key, rows in content.get("term_state", {}).items()
                },
            )
        except (
            AttributeError,
            KeyError,
            IndexError,
            TypeError,
            ValueError,
            OverflowError,
        ) as error:
            raise ValueError(f"{path} is damaged: {error!r}") from None


def _encode_scenario(scenario: Scenario) -> dict[str, Any]:
    return level_to_dict(scenario.level) | {"physics": physics_to_dict(scenario.physics)}


def _decode_scenario(entry: dict[str, Any]) -> Scenario:
    return Scenario(level_from_dict(entry), physics_from_dict(entry["physics"]))
