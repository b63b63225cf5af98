"""The parameters of a body's motion, and their per-episode randomization."""

import dataclasses
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

from platformer_env.helpers.validation import check_known_names, is_pair, to_builtin
from platformer_env.world.physics_limits import RATIO_LIMITS, validate_physics_parameters
from platformer_env.world.physics_profiles import PROFILE_PARAMETERS
from platformer_env.world.tiles import TILE_UNITS, Tile

JumpRearmMode = Literal["on_ground", "on_release", "always"]

# The parameters that may differ between the envs of a batch, and between episodes.
DYNAMIC_PARAMETERS = (
    "acceleration",
    "slide",
    "walk_speed",
    "run_speed",
    "air_speed_ratio",
    "jump_speed",
    "gravity",
    "release_gravity_ratio",
    "max_fall_speed",
    "bounce_speed",
)
RATIO_BITS = 12  # fractional bits of a dimensionless parameter in fixed point


@dataclass(frozen=True, kw_only=True)
class Physics:
    """Immutable parameters of the player's body, its motion and the enemies.

    Lengths are in pixels, and time is in ticks of 1/60 s. The defaults are the `classic` profile.
    To modify another profile, use `Physics.profile("runner").replace(gravity=0.8)`.

    Attributes:
        tile_size: The side length of a tile, from 4 to 128 pixels.
        body_width: The width of the body, from 0.5 to 2 tiles.
        body_height: The height of the body, from 0.5 to 3 tiles.
        acceleration: The speed gained per tick in a held direction.
        slide: The fraction of speed retained per tick in a direction that is not held.
        walk_speed: The speed limit without `Button.RUN`, at most half a tile per tick.
        run_speed: The speed limit with `Button.RUN`, at most half a tile per tick.
        air_speed_ratio: The speed limit in the air, as a fraction of the limit on the ground.
        jump_speed: The initial upward speed of a jump, at most one tile per tick.
        gravity: The downward acceleration, in pixels per tick squared.
        release_gravity_ratio: The gravity multiplier while jump is not held, from 1 to 7.
        max_fall_speed: The terminal velocity, at most one tile per tick.
        bounce_speed: The upward speed after a stomp, at most one tile per tick.
        enemy_speed: The base speed of enemies for which the level specifies none.
        enemy_size: The side length of an enemy, from 0.5 to 2 tiles.
        enemies_turn_at_ledges: Whether patrolling enemies turn at ledges as well as at walls.
        stomping: Whether landing on a stompable enemy removes it.
        top_down: Whether the body moves freely along both axes, without gravity.
        open_sky: Whether the body may rise above the top row of the map.
        jump_rearm: When the next jump is enabled: after jump is released on the ground
            ("on_ground"), after it is released anywhere ("on_release"), or "always".
        up_jumps: Whether `Button.UP` also jumps.
        air_jumps: The number of jumps in the air between landings, at most 8. Each needs a new
            press.
        wall_jumps: Whether a new press against a wall jumps upward and away from it.
        coyote_ticks: The ticks after leaving a ledge in which a jump can start, at most 60.
        jump_buffer_ticks: The ticks for which an early jump press is buffered, at most 60.
        drop_through: Whether `Button.DOWN` drops the body through one-way platforms.
        body_shape: The body's collision mask: "box", "round", "figure", "dome" or "flag". Contact
            is pixel-exact unless both shapes are "box". Walls collide with the mask in top-down
            physics, and otherwise with the bounding box, so that it rests on a flat base.
        enemy_shape: The enemies' collision mask, with the same choices.
        exit_shape: The exits' collision mask, with the same choices.

    Raises:
        ValueError: If a parameter has the wrong type or is out of range.
    """

    tile_size: int = 40
    body_width: float = 36
    body_height: float = 75

    acceleration: float = 0.1
    slide: float = 0.8
    walk_speed: float = 4
    run_speed: float = 7
    air_speed_ratio: float = 1
    jump_speed: float = 19
    gravity: float = 1
    release_gravity_ratio: float = 2
    max_fall_speed: float = 19
    bounce_speed: float = 12

    enemy_speed: float = 1
    enemy_size: float = 32
    enemies_turn_at_ledges: bool = True
    stomping: bool = True

    top_down: bool = False
    open_sky: bool = False
    jump_rearm: JumpRearmMode = "on_ground"
    up_jumps: bool = False
    air_jumps: int = 0
    wall_jumps: bool = False
    coyote_ticks: int = 0
    jump_buffer_ticks: int = 0
    drop_through: bool = False

    body_shape: str = "box"
    enemy_shape: str = "box"
    exit_shape: str = "box"

    def __post_init__(self) -> None:
        vars(self).update(validate_physics_parameters(vars(self)))

    @staticmethod
    def profile(name: str) -> "Physics":
        """Return a built-in physics profile.

        Args:
            name: "classic", "ledges", "patrol", "hills", "topdown", "runner" or "forgiving", in any
                letter case.

        Raises:
            ValueError: If no profile has that name.
        """
        if not isinstance(name, str) or name.lower() not in PHYSICS_PROFILES:
            raise ValueError(
                f"unknown physics profile {name!r}; choose from {', '.join(PHYSICS_PROFILES)}"
            )
        return PHYSICS_PROFILES[name.lower()]

    def replace(self, **changes: Any) -> Self:
        """Return a copy with the parameters in `changes` replaced.

        Raises:
            ValueError: If a parameter name is unknown or a value is invalid.
        """
        check_known_names("parameter of Physics", changes, self.__dataclass_fields__)
        return dataclasses.replace(self, **changes)

    def __hash__(self) -> int:
        # Much faster than hashing every field, and equal in every process.
        return hash(self.dynamic_parameters)

    def to_units(self, pixels: float) -> int:
        """Convert a length or speed from pixels to fixed point, with `TILE_UNITS` per tile."""
        return round(to_builtin(pixels) * TILE_UNITS / self.tile_size)

    @cached_property
    def dynamic_parameters(self) -> tuple[int, ...]:
        """The fixed-point values of `DYNAMIC_PARAMETERS`, in that order."""
        ratios = {name: round(getattr(self, name) * (1 << RATIO_BITS)) for name in RATIO_LIMITS}
        return tuple(
            ratios.get(name, self.to_units(getattr(self, name))) for name in DYNAMIC_PARAMETERS
        )

    @cached_property
    def static_physics(self) -> "Physics":
        """A copy with speeds and ratios set to 1. All envs of a batch must have an equal copy."""
        placeholders = dict.fromkeys((*DYNAMIC_PARAMETERS, "enemy_speed"), 1.0)
        return self if placeholders.items() <= vars(self).items() else self.replace(**placeholders)

    @property
    def bounds(self) -> tuple["Physics", "Physics", "Physics"]:
        """The tuple `(self, self, self)`, for compatibility with `PhysicsRange.bounds`."""
        return self, self, self

    @property
    def can_jump_in_air(self) -> bool:
        """Whether air jumps, wall jumps or coyote time are enabled."""
        return bool(self.air_jumps or self.wall_jumps or self.coyote_ticks)

    def get_boundary_tile(self, side: str) -> Tile:
        """Return `Tile.EMPTY` or `Tile.SOLID` for the cells "above", "below" or "beside" a map."""
        is_open = not self.top_down and (side == "below" or (side == "above" and self.open_sky))
        return Tile.EMPTY if is_open else Tile.SOLID

    @cached_property
    def footprint(self) -> tuple[int, int]:
        """The number of free columns and rows that the body needs."""
        size = self.tile_size
        return math.ceil(self.body_width / size), math.ceil(self.body_height / size)

    @cached_property
    def max_overlapped_cells(self) -> tuple[int, int]:
        """The maximum number of columns and rows that the body overlaps at any position."""
        width, height = 2 * self.to_units(self.body_width / 2), self.to_units(self.body_height)
        return (width - 2) // TILE_UNITS + 2, (height - 2) // TILE_UNITS + 2

    def to_cell(self, x: float, y: float) -> tuple[int, int]:
        """Convert a position in pixels to the cell that contains it.

        Args:
            x: The distance from the room's left edge, in pixels.
            y: The distance from the room's top edge, in pixels.

        Returns:
            The cell as (column, row).
        """
        return math.floor(x / self.tile_size), math.floor(y / self.tile_size)

    def to_world(self, column: float, row: float) -> tuple[float, float]:
        """Convert a position in tiles to pixels. Integers denote a cell's top left corner.

        Args:
            column: The distance from the room's left edge, in tiles.
            row: The distance from the room's top edge, in tiles.

        Returns:
            The position as (x, y) in pixels.
        """
        return to_builtin(column) * self.tile_size, to_builtin(row) * self.tile_size


PHYSICS_PROFILES = {name: Physics(**parameters) for name, parameters in PROFILE_PARAMETERS.items()}


@dataclass(frozen=True, init=False)
class PhysicsRange:
    """Physics sampled for each episode, as in `PhysicsRange("runner", gravity=(0.8, 1.2))`.

    Args:
        base: The `Physics` or profile name that supplies the fixed parameters.
        **ranges: An inclusive (low, high) pair for each parameter that is sampled uniformly. Valid
            names are `acceleration`, `slide`, `walk_speed`, `run_speed`, `air_speed_ratio`,
            `jump_speed`, `gravity`, `release_gravity_ratio`, `max_fall_speed` and `bounce_speed`.

    Attributes:
        low: The physics with every sampled parameter at its minimum.
        high: The physics with every sampled parameter at its maximum.

    Raises:
        ValueError: If a parameter cannot vary, or its range is not an ordered pair of valid values.
    """

    low: Physics
    high: Physics

    def __init__(self, base: Physics | str, **ranges: tuple[float, float]) -> None:
        base = base if isinstance(base, Physics) else Physics.profile(base)
        for name, limits in ranges.items():
            if name not in DYNAMIC_PARAMETERS:
                raise ValueError(
                    f"{name} cannot vary by episode; choose from {', '.join(DYNAMIC_PARAMETERS)}"
                )
            if not is_pair(limits):
                raise ValueError(f"{name} must be a pair (low, high), not {limits!r}")
        low = base.replace(**{name: limits[0] for name, limits in ranges.items()})
        high = base.replace(**{name: limits[1] for name, limits in ranges.items()})
        for name, limits in ranges.items():
            if getattr(low, name) > getattr(high, name):
                raise ValueError(f"{name} must be a pair (low, high), not {limits!r}")
        object.__setattr__(self, "low", low)
        object.__setattr__(self, "high", high)

    @cached_property
    def bounds(self) -> tuple[Physics, Physics, Physics]:
        """The physics `low`, `high`, and the worst case, which has the shortest jump.

        Routes and time limits that are valid for the worst case are valid for every sample.
        """
        low, high = self.low, self.high
        return low, high, low.replace(gravity=high.gravity, max_fall_speed=high.max_fall_speed)


def physics_to_dict(physics: Physics | PhysicsRange) -> dict[str, Any]:
    """Convert `physics` to a JSON-compatible dict, with [low, high] for each sampled parameter."""
    low, high = (dataclasses.asdict(bound) for bound in physics.bounds[:2])
    return {
        name: value if value == high[name] else [value, high[name]] for name, value in low.items()
    }


def physics_from_dict(values: dict[str, Any]) -> Physics | PhysicsRange:
    """Parse the result of `physics_to_dict`.

    Missing parameters get their defaults, so a new parameter's default must disable its feature.
    """
    ranges: dict[str, Any] = {
        name: value for name, value in values.items() if isinstance(value, list)
    }
    low = Physics().replace(**(values | {name: limits[0] for name, limits in ranges.items()}))
    return PhysicsRange(low, **ranges) if ranges else low
