"""The `state` argument of a term."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from platformer_env.helpers.validation import check_known_names, validate_choice, validate_int
from platformer_env.terms.attributes import STATE_ATTRIBUTES
from platformer_env.terms.storage import TermArray, TermVariable, declare_array, declare_variable
from platformer_env.tracing.values import emit_operation, require_integer
from platformer_env.world.tiles import TILE_UNITS, TileFlag

ParameterShapes = Mapping[str, tuple[int, ...]]

_FLAGS_BY_ENTITY_KIND = {
    "enemy": TileFlag.ENEMY,
    "coin": TileFlag.COIN,
    "key": TileFlag.KEY,
    "lift": TileFlag.LIFT,
}
_MAX_ENTITY_COUNT = 16


class Entity(NamedTuple):
    """An entity near the body. If `exists` is False, the other fields are 0.

    Attributes:
        exists: False if the room has too few entities of the requested kind to fill this entry.
        dx: The horizontal offset from the body's center to the entity's center, in tiles.
        dy: The downward offset from the body's bottom edge to the entity's bottom edge, in tiles.
        facing: The entity's direction: -1 for left, or 1 for right.
    """

    exists: Any
    dx: Any
    dy: Any
    facing: Any


class StateView:
    """The read-only scalars of one env, such as `x`, `vx`, `grounded` and `tick`."""

    _is_previous: bool

    def __init__(self, is_previous: bool) -> None:
        vars(self)["_is_previous"] = is_previous

    def __getattr__(self, name: str) -> Any:
        if name not in STATE_ATTRIBUTES:
            methods = (key for key in dir(type(self)) if not key.startswith("_"))
            check_known_names(
                "state attribute", [name], [*STATE_ATTRIBUTES, *methods], AttributeError
            )
        return STATE_ATTRIBUTES[name](self.read_field)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(
            f"state.{name} is read-only; move the body with an acceleration term, and keep values "
            "in state.get_variable"
        )

    def read_field(self, name: str) -> Any:
        """Return the int32 field `name` of `EnvState`. Field names are not public API."""
        return emit_operation("field", "int32", attribute=(name, self._is_previous))


class TermState(StateView):
    """The traced state of one env, which is the argument of every term.

    Lengths are in tiles, times are in ticks, and y increases downward.
    """

    _parameter_shapes: ParameterShapes

    def __init__(self, parameter_shapes: ParameterShapes) -> None:
        super().__init__(is_previous=False)
        vars(self)["_parameter_shapes"] = parameter_shapes

    @property
    def previous(self) -> StateView:
        """The state attributes before this step. After a reset they equal the current values."""
        return StateView(is_previous=True)

    @property
    def action(self) -> Any:
        """This step's discrete action, or its `Button` bits with `action_type="buttons"`."""
        return emit_operation("action", "int32")

    @property
    def body_height(self) -> Any:
        """The height of the body, in tiles."""
        return self.read_field("body_height") * (1 / TILE_UNITS)

    @property
    def params(self) -> Mapping[str, Any]:
        """This env's `term_params`, by name: each a float, or a tuple of floats."""
        return _ParameterValues(self._parameter_shapes)

    def get_tile(self, dx: Any = 0, dy: Any = 0) -> Any:
        """Return the `Tile` that is `dx` cells right of and `dy` cells below the body's cell.

        The body's cell contains its bottom center. Collected pickups, broken blocks and opened
        locks read as empty. Enemies and lifts are not tiles. Cells outside the room are solid,
        except for the pit below the room and an open top boundary.
        """
        return emit_operation("tile", "int32", *self._get_cell(dx, dy))

    def is_solid(self, dx: Any = 0, dy: Any = 0) -> Any:
        """Return whether the cell of `get_tile(dx, dy)` is a wall, a block or a slope."""
        return emit_operation("is_solid", "bool", *self._get_cell(dx, dy))

    def get_nearest_entities(self, kind: str, count: int = 1) -> list[Entity]:
        """Return the `count` nearest entities in the room by Euclidean distance, nearest first.

        Args:
            kind: The entity kind: "enemy", "coin", "key" or "lift".
            count: The length of the returned list, from 1 to 16.
        """
        flags = _FLAGS_BY_ENTITY_KIND[validate_choice("kind", kind, list(_FLAGS_BY_ENTITY_KIND))]
        count = validate_int("count", count, 1, _MAX_ENTITY_COUNT)
        values = emit_operation("nearest_entities", "tuple", attribute=(flags.value, count))
        entities = []
        for first in range(0, 3 * count, 3):
            dx, dy, facing = (
                emit_operation("item", "int32", values, attribute=first + offset)
                for offset in range(3)
            )
            entities.append(Entity(facing != 0, dx / TILE_UNITS, dy / TILE_UNITS, facing))
        return entities

    def get_variable(self, name: str, initial: bool | int | float = 0.0) -> TermVariable:
        """Return a per-env scalar that has the type of `initial`, and is reset to `initial`.

        Terms that use the same `name` share the variable. Snapshots include it.
        """
        return TermVariable(declare_variable(name, initial))

    def get_array(self, name: str, shape: int | tuple[int, ...], dtype: Any = float) -> TermArray:
        """Return a per-env array, which is all zeros after a reset.

        Terms that use the same `name` share the array. Snapshots include it.

        Args:
            name: The identifier of the array.
            shape: The length of each axis.
            dtype: `float`, `int`, `bool` (one bit per element), or "uint8", which saturates.
        """
        return TermArray(declare_array(name, shape, dtype))

    def _get_cell(self, dx: Any, dy: Any) -> tuple[Any, Any]:
        return self.column + require_integer(dx, "dx"), self.row + require_integer(dy, "dy")


class _ParameterValues(Mapping[str, Any]):
    """Traces a parameter only when it is read, so that unused ones do not change a term's hash."""

    def __init__(self, shapes: ParameterShapes) -> None:
        self._shapes = shapes

    def __getitem__(self, name: str) -> Any:
        if name not in self._shapes:
            raise KeyError(f"term_params has no {name!r}; it has {sorted(self._shapes)}")
        values = tuple(
            emit_operation("parameter", "float32", attribute=(name, index))
            for index in range(math.prod(self._shapes[name]))
        )
        return values if self._shapes[name] else values[0]

    def __iter__(self) -> Iterator[str]:
        return iter(self._shapes)

    def __len__(self) -> int:
        return len(self._shapes)
