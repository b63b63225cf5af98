"""The traced state of an env, and the static configuration that selects its fields."""

from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple

from platformer_env.compiler.language import Varying
from platformer_env.compiler.memory import Field
from platformer_env.terms.term_set import NO_TERMS, TermSet
from platformer_env.world.physics import Physics
from platformer_env.world.tiles import BLOCK_FLAGS, EXTENDED_FLAGS, TileFlag


class Cause(IntEnum):
    """The reason for the end of an episode, as reported in `info["cause"]`.

    Attributes:
        NONE: The episode has not ended.
        WON: The player reached an exit that has no link, or the termination term "success" held.
        FELL: The player fell below the bottom of the room.
        HAZARD: The player collided with a hazard tile.
        ENEMY: The player collided with an enemy without stomping it.
        TIME_LIMIT: The time limit expired. This is the only cause that sets `truncated`.
        TERMINATION_TERM: One of `termination_terms` ended the episode without a win.
    """

    NONE = 0
    WON = 1
    FELL = 2
    HAZARD = 3
    ENEMY = 4
    TIME_LIMIT = 5
    TERMINATION_TERM = 6


class SimulationConfig(NamedTuple):
    """The compile-time configuration of a batch. Unused mechanics generate no code."""

    physics: Physics  # its `DYNAMIC_PARAMETERS` are ignored, because they are per-env fields
    tile_flags: TileFlag  # the union over all levels
    has_randomized_physics: bool = False  # whether each episode samples its dynamic parameters
    has_sticky_actions: bool = False
    tracks_distance: bool = True  # whether each step updates the distance to the exit
    tracks_milestones: bool = False  # whether the kernel computes `MilestoneCounts`
    terms: TermSet = NO_TERMS
    tracks_level_index: bool = False  # whether `info` has the index in a fixed level set

    @property
    def has_stomps(self) -> bool:
        """Whether the levels have stompable enemies and the physics enables stomping."""
        return (
            TileFlag.STOMPABLE in self.tile_flags
            and self.physics.stomping
            and not self.physics.top_down
        )

    def has_tile_flags(self, flags: TileFlag) -> bool:
        """Return whether any of `flags` occurs in the levels."""
        return bool(self.tile_flags & flags)

    @property
    def field_names(self) -> tuple[str, ...]:
        """The names of the `EnvState` fields that this configuration stores, in row order."""
        return tuple(name for name, group in FIELD_GROUPS.items() if group.is_required(self))


class FieldGroup(NamedTuple):
    """The storage policy of a state field."""

    is_mutable: bool  # whether it changes during an episode, so that a search node must store it
    is_saved: bool  # whether snapshots store it; other fields are derived again on restore
    is_required: Callable[[SimulationConfig], bool] = lambda config: True


_DYNAMIC = FieldGroup(is_mutable=True, is_saved=True)
_ROOM = FieldGroup(is_mutable=True, is_saved=False)
_EPISODE = FieldGroup(is_mutable=False, is_saved=True)
_STORAGE = FieldGroup(is_mutable=False, is_saved=False)
_STOMPS = _DYNAMIC._replace(is_required=lambda config: config.has_stomps)
_STICKY_ACTIONS = _DYNAMIC._replace(is_required=lambda config: config.has_sticky_actions)
_MILESTONES = _DYNAMIC._replace(is_required=lambda config: config.tracks_milestones)
_LEVEL_INDEX = _EPISODE._replace(is_required=lambda config: config.tracks_level_index)


def _require_tile_flags(flags: TileFlag, group: FieldGroup = _DYNAMIC) -> FieldGroup:
    """Return `group`, restricted to configurations whose levels have any of `flags`."""
    return group._replace(is_required=lambda config: config.has_tile_flags(flags))


def _require_physics(*option_names: str) -> FieldGroup:
    """Return a group restricted to configurations whose physics enables any of `option_names`."""
    return _DYNAMIC._replace(
        is_required=lambda config: any(getattr(config.physics, name) for name in option_names)
    )


_STATIC_ATTRIBUTES = {"config", "physics", "field_names", "half_width", "body_height"}


class EnvState:
    """The traced int32 state of one block of envs.

    Lengths are in `TILE_UNITS` per tile, y increases downward, and booleans are 0 or 1. A field
    that an older snapshot lacks is restored as 0, so 0 must select the earlier behavior.
    """

    x = Field(_DYNAMIC)  # the horizontal center of the body
    y = Field(_DYNAMIC)  # the bottom edge of the body
    vx = Field(_DYNAMIC)
    vy = Field(_DYNAMIC)
    grounded = Field(_DYNAMIC)
    can_jump = Field(_DYNAMIC)  # whether a press of the jump button is accepted
    facing = Field(_DYNAMIC)  # -1 for left, 1 for right
    exit_suppressed = Field(_DYNAMIC)  # nonzero from a room transition until no exit is overlapped
    room = Field(_DYNAMIC)
    tick = Field(_DYNAMIC)
    cause = Field(_DYNAMIC)
    distance = Field(_DYNAMIC)  # to the winning exit, in 1/1024 tile; -1 until a route is found
    shaping_potential = Field(_DYNAMIC)  # equal to `distance`, but lower after a setback
    waypoint_x = Field(_DYNAMIC)
    waypoint_y = Field(_DYNAMIC)

    coins = Field(_require_tile_flags(TileFlag.COIN | TileFlag.CONTAINS_COIN))
    stomp_count = Field(_STOMPS)
    broken_block_count = Field(_require_tile_flags(TileFlag.BREAKABLE))
    keys = Field(_require_tile_flags(TileFlag.KEY))  # one bit per collected key color
    opened_lock_mask = Field(_require_tile_flags(TileFlag.LOCK))  # one bit per opened lock color
    visited_room_count = Field(_MILESTONES)  # excludes the start room
    climbing = Field(_require_tile_flags(TileFlag.CLIMBABLE))
    jump_was_held = Field(_require_physics("air_jumps", "wall_jumps", "jump_buffer_ticks"))
    air_jump_count = Field(_require_physics("air_jumps"))
    coyote_timer = Field(_require_physics("coyote_ticks"))  # in ticks
    jump_buffer_timer = Field(_require_physics("jump_buffer_ticks"))  # in ticks
    previous_buttons = Field(_STICKY_ACTIONS)  # the button mask that a sticky action repeats
    tick_sample_count = Field(_STICKY_ACTIONS)  # the RNG counter for per-tick samples

    # The current room's `layout.RoomRecord`, matched by name.
    cells_offset = Field(_ROOM)
    view_offset = Field(_ROOM)
    distance_field_offset = Field(_ROOM)
    spatial_grid_offset = Field(_ROOM)
    width = Field(_ROOM)
    height = Field(_ROOM)
    goal_x = Field(_ROOM)
    goal_y = Field(_ROOM)
    # A subset of its `layout.RoomExtension`, matched by name.
    extended_flags_offset = Field(_require_tile_flags(EXTENDED_FLAGS, _ROOM))
    block_indices_offset = Field(_require_tile_flags(BLOCK_FLAGS, _ROOM))
    distance_field_stride = Field(_require_tile_flags(TileFlag.KEY, _ROOM))

    # The scenario's index in the level store, and a subset of its `layout.ScenarioRecord`.
    scenario_index = Field(_STORAGE)
    level_offset = Field(_STORAGE)
    inverse_route_length = Field(_STORAGE)
    level_number = Field(_STORAGE)
    solution_length = Field(_STORAGE)
    time_limit = Field(_EPISODE)

    # `physics.DYNAMIC_PARAMETERS`, in fixed point, matched by name.
    acceleration = Field(_EPISODE)
    slide = Field(_EPISODE)
    walk_speed = Field(_EPISODE)
    run_speed = Field(_EPISODE)
    air_speed_ratio = Field(_EPISODE)
    jump_speed = Field(_EPISODE)
    gravity = Field(_EPISODE)
    release_gravity_ratio = Field(_EPISODE)
    max_fall_speed = Field(_EPISODE)
    bounce_speed = Field(_EPISODE)

    # The next episode uses entry `pool_start + level_sample * pool_size / 2**32` of the scenario
    # pool. If `pool_size` is 0, `pool_start` is its scenario index.
    rng_key = Field(_EPISODE)
    episode_counter = Field(_EPISODE)  # the RNG counter for per-episode samples
    level_sample = Field(_EPISODE)
    pool_start = Field(_STORAGE)
    pool_size = Field(_STORAGE)
    # 1 + the level's index in the level set, or 0. The host writes it if `pool_size` is 0.
    level_ordinal = Field(_LEVEL_INDEX)
    has_custom_start = Field(_EPISODE)  # if 1, the level's solution does not apply

    def __init__(self, config: SimulationConfig) -> None:
        self.config = config
        self.physics = config.physics
        self.field_names = config.field_names
        self.half_width = self.physics.to_units(self.physics.body_width / 2)
        self.body_height = self.physics.to_units(self.physics.body_height)

    def __setattr__(self, name: str, value: Any) -> None:
        """Raise AttributeError for an undeclared `name`, whose assignment would have no effect."""
        if name not in FIELD_GROUPS and name not in _STATIC_ATTRIBUTES:
            raise AttributeError(f"EnvState has no field {name!r}")
        super().__setattr__(name, value)

    def get_field(self, name: str) -> Varying:
        """Load the field `name`. Raises AttributeError if it is undeclared."""
        return getattr(self, name)

    def has_tile_flags(self, flags: TileFlag) -> bool:
        """Return, at trace time, whether any of `flags` occurs in the batch's levels."""
        return self.config.has_tile_flags(flags)


FIELD_GROUPS: dict[str, FieldGroup] = {
    name: field.group for name, field in vars(EnvState).items() if isinstance(field, Field)
}
SNAPSHOT_FIELDS = tuple(name for name, group in FIELD_GROUPS.items() if group.is_saved)
