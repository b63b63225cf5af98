"""Recording of the `set_term_params` calls in an episode, so that a replay can repeat them."""

from collections import defaultdict
from typing import Any

import numpy as np

from platformer_env.batch.base import BaseBatch
from platformer_env.batch.term_options import ParameterValues

ParameterChanges = dict[int, ParameterValues]  # by step index, the values set before that step


class ParameterLog:
    """A log of the term parameters of each env of `batch`. Create it when the episodes start."""

    def __init__(self, batch: BaseBatch[Any]) -> None:
        self._batch = batch
        self._initial_rows = self._latest_rows = batch.get_term_params()
        self._changes_by_env: defaultdict[int, dict[int, Any]] = defaultdict(dict)

    def record_step(self, step_index: int) -> None:
        """Record the changed term parameters under `step_index`. Call it just before that step."""
        current_rows = self._batch.get_term_params()
        for name, rows in current_rows.items():
            is_changed = (rows != self._latest_rows[name]).reshape(len(rows), -1).any(axis=1)
            for env_index in np.flatnonzero(is_changed).tolist():
                values = self._changes_by_env[env_index].setdefault(step_index, {})
                values[name] = rows[env_index].tolist()
        self._latest_rows = current_rows

    def get_initial_values(self, env_index: int) -> ParameterValues | None:
        return {name: rows[env_index].tolist() for name, rows in self._initial_rows.items()} or None

    def get_changes(self, env_index: int, step_count: int) -> ParameterChanges:
        """Return the parameter changes of env `env_index` at step indices below `step_count`."""
        changes = self._changes_by_env[env_index].items()
        return {step_index: values for step_index, values in changes if step_index < step_count}
