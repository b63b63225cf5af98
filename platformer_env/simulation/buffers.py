"""The buffer parameters of the simulation kernels, and the encodings of their contents."""

import functools
import itertools
from enum import IntEnum
from typing import Any, NamedTuple

from platformer_env.compiler.language import Varying
from platformer_env.compiler.memory import Buffer


class Command(IntEnum):
    """The negative values of `COMMANDS`. A nonnegative value is an action index."""

    SKIP = -1
    RESET = -2
    REFRESH = -3  # restore the derived fields, and write the observation


class StepSettings(NamedTuple):
    """The contents of `STEP_SETTINGS`: run-time parameters that need no recompilation."""

    frameskip: Any
    sticky_threshold: Any  # the repeat probability, times `STICKY_PROBABILITY_ONE`
    entity_word_count: Any  # the row length of `ENTITY_STATE`
    sprite_capacity: Any  # the number of `SPRITES` rows per env


STICKY_PROBABILITY_ONE = 1 << 24

_buffer_indices = itertools.count()
# Buffers whose count depends on the options use these indices, above those from `declare_buffer`.
_DYNAMIC_INDICES = {"observation": range(64, 80), "term": range(80, 256), "stack": range(256, 512)}


def declare_buffer(dtype: str) -> Buffer:
    """Return a kernel parameter of `dtype` with the next unused buffer index."""
    return Buffer(next(_buffer_indices), dtype)


@functools.cache
def get_dynamic_buffer(group: str, position: int, dtype: str) -> Buffer:
    """Return the buffer at `position` in `group`. Its index is the same in every process."""
    return Buffer(_DYNAMIC_INDICES[group][position], dtype)


STATE = declare_buffer("int32")  # [block, field, lane]; the backends require buffer index 0
ENTITY_STATE = declare_buffer("int32")  # [env, word]; see `simulation.entity_state`
LEVEL_DATA = declare_buffer("uint8")
SCENARIOS = declare_buffer("int32")  # [scenario, `layout.SCENARIO_WORD_COUNT`]
SCENARIO_POOL = declare_buffer("int32")  # [entry, `layout.PoolEntry`]
STEP_SETTINGS = declare_buffer("int32")
COMMANDS = declare_buffer("int32")  # [env]
ACTION_BUTTONS = declare_buffer("int32")  # [action]: a button mask
ACTION_CODES = declare_buffer("int32")  # [action]: the value of `state.action` in a term
REPEAT_COUNT = declare_buffer("int32")  # [1]: the steps per command of a `Simulator`
START_POSITIONS = declare_buffer("int32")  # [env, 2]: x and y, or -1 for the level's start
TERM_STATE = declare_buffer("int32")  # [env, word]; see `TermSet.storage_offsets`
TERM_PARAMETERS = declare_buffer("float32")  # [env, column]; see `TermSet.parameter_slices`
REWARD_WEIGHTS = declare_buffer("float32")  # the fields of `Rewards`, in order

# The tables from `shapes.compute_overlap_table` for the body against a wall, an exit and an enemy.
WALL_OVERLAPS = declare_buffer("uint8")
EXIT_OVERLAPS = declare_buffer("uint8")
ENEMY_OVERLAPS = declare_buffer("uint8")

FLOAT_OBSERVATIONS = declare_buffer("float32")  # `features`, `vector`, or the `body` of `tiles`
TILE_OBSERVATIONS = declare_buffer("uint8")  # [env, row, column]
FRAME_FIELDS = declare_buffer("int32")  # [env, `FrameField`]
SPRITES = declare_buffer("int32")  # [env, sprite, `SpriteAttribute`]


def read_step_setting(name: str) -> Varying:
    """Load the `StepSettings` field `name` from `STEP_SETTINGS`."""
    return STEP_SETTINGS[StepSettings._fields.index(name)]
