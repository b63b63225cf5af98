"""An observation term that measures the distance to solid terrain in several directions."""

import math
from collections.abc import Callable
from typing import Any

from platformer_env.helpers.validation import validate_float, validate_int
from platformer_env.ops import floor, where, while_loop
from platformer_env.terms.state import TermState


def make_ray_cast(
    ray_count: int = 16, max_distance: float = 8.0
) -> Callable[[TermState], list[Any]]:
    """Return an observation term that casts rays from the center of the body.

    Args:
        ray_count: The number of rays, from 1 to 128. Ray 0 points right, and the others are evenly
            spaced clockwise.
        max_distance: The length of a ray in tiles, up to 256.

    Returns:
        A term with one value per ray: the exact distance to the first cell for which
        `state.is_solid` holds, as a fraction of `max_distance`, or 1 if there is none.
    """
    ray_count = validate_int("ray_count", ray_count, 1, 128)
    max_distance = validate_float("max_distance", max_distance, 0.01, 256)
    angles = [math.tau * index / ray_count for index in range(ray_count)]

    def cast_rays(state: TermState) -> list[Any]:
        origin = state.x - state.column, state.y - state.row - state.body_height / 2
        distances = []
        for angle in angles:
            direction = round(math.cos(angle), 9), round(math.sin(angle), 9)
            distance = max_distance
            for axis in (1, 0):  # most rays hit a floor early, which shortens the x search
                if direction[axis]:
                    distance = _find_crossing(
                        state, origin, direction, axis, distance, max_distance
                    )
            distances.append(distance / max_distance)
        return distances

    return cast_rays


def _find_crossing(
    state: TermState,
    origin: tuple[Any, Any],
    direction: tuple[float, float],
    axis: int,
    limit: Any,
    max_distance: float,
) -> Any:
    """Return the distance at which the ray first enters a solid cell along `axis`, or `limit`.

    Only crossings of the grid lines that are perpendicular to `axis` are tested.
    """
    step = 1 if direction[axis] > 0 else -1
    spacing = 1 / abs(direction[axis])  # the ray length between two adjacent grid lines
    start_cell = floor(origin[axis])
    fraction = origin[axis] - start_cell

    def visit_cell(carry: tuple[Any, Any, Any]) -> tuple[Any, Any, Any]:
        cell, distance, nearest = carry
        other_cell = floor(origin[1 - axis] + distance * direction[1 - axis]).astype(int)
        is_hit = state.is_solid(other_cell, cell) if axis else state.is_solid(cell, other_cell)
        return cell + step, distance + spacing, where(is_hit, distance, nearest)

    first_distance = (1 - fraction if step > 0 else fraction) * spacing
    initial = start_cell.astype(int) + step, first_distance, limit
    max_iterations = math.ceil(max_distance / spacing) + 1
    return while_loop(lambda carry: carry[1] < carry[2], visit_cell, initial, max_iterations)[2]
