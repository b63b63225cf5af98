"""The env of a Minari dataset, and the reset arguments that reproduce each of its episodes."""

import dataclasses
import json
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from platformer_env.adapters.single import Info, PlatformerEnv
from platformer_env.agents.task import Task, split_recorded_terms
from platformer_env.level_data.store import MAX_TIME_LIMIT
from platformer_env.replay import Replay

MAX_EPISODE_STEPS = MAX_TIME_LIMIT  # never less than a level's time limit
_PARAMETER_SCHEDULE = "term_param_schedule"  # a reset option


class DatasetEnv(PlatformerEnv):
    """The env that `MinariDataset.recover_environment` returns.

    The dataset embeds its levels, and the `level` option of `reset` accepts their digests. If
    it has `term_params`, the reset options of each episode also restore that episode's values.

    Args:
        task: The result of `Task.to_json`, which is stored in the dataset's `EnvSpec`.
        **overrides: Env options that replace the stored ones. They must include the dataset's
            terms, as for `Run.load`.

    Raises:
        TermError: If a term is missing, or differs from the dataset's in name, order or hash.
    """

    def __init__(self, task: dict[str, Any], **overrides: Any) -> None:
        terms, overrides = split_recorded_terms(task, overrides)
        stored_task = Task.from_json(task, "the dataset", **terms)
        super().__init__(stored_task.env_id, **stored_task.options | overrides)
        self._levels_by_digest = {level.digest: level for level in self.batch.config.level}
        self._term_param_changes: dict[int, Any] = {}
        self._step_index = 0

    @PlatformerEnv.spec.setter  # type: ignore[attr-defined]
    def spec(self, spec: EnvSpec) -> None:
        """Set `max_episode_steps`, which d3rlpy requires and datasets of release 0.1.0 omit."""
        kwargs = self._convert_kwargs(spec.kwargs)
        self._spec = dataclasses.replace(spec, kwargs=kwargs, max_episode_steps=MAX_EPISODE_STEPS)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        """Start an episode. `options["level"]` may be the digest of an embedded level."""
        options = dict(options or {})
        if isinstance(level_key := options.get("level"), str):
            options["level"] = self._levels_by_digest.get(level_key, level_key)
        schedule = json.loads(options.pop(_PARAMETER_SCHEDULE, "{}"))
        self.set_term_params(schedule.get("initial", {}))
        self._term_param_changes = dict(schedule.get("changes", ()))
        self._step_index = 0
        return super().reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        """Apply the episode's term parameter changes for this step, if any, and take `action`."""
        if values := self._term_param_changes.get(self._step_index):
            self.set_term_params(values)
        result = super().step(action)
        self._step_index += 1
        return result


def get_reset_arguments(env: Any, replay: Replay) -> dict[str, Any]:
    level_key = replay.level.digest if env.unwrapped.batch.config.level else replay.level.number
    options: dict[str, Any] = {"level": level_key}
    if replay.start:
        options["start"] = np.array(replay.start)
    if parameters := replay.options.get("term_params"):
        schedule = {"initial": parameters, "changes": list(replay.term_param_changes.items())}
        options[_PARAMETER_SCHEDULE] = json.dumps(schedule)  # JSON, as HDF5 restricts key names
    return {"seed": replay.seed, "options": options}
