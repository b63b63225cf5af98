"""Parsing of the outlines of Tiled objects, in pixels."""

import math

import numpy as np

from platformer_env.formats.imported.fields import Node, get_nodes, get_number
from platformer_env.formats.imported.geometry import Form, Points, make_rectangle

_ANGLES = np.linspace(0, 2 * np.pi, 32, endpoint=False) + np.pi / 32
_UNIT_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)


def read_outline(node: Node, tile_box: Points | None = None) -> tuple[Points, Form]:
    """Return the outline points and the form of the object `node`.

    For a tile object, `tile_box` gives its corners relative to its origin.
    """
    points, form = _read_unrotated_outline(node)
    if tile_box is not None:
        points, form = tile_box, "box"
    if degrees := get_number(node, "rotation", 0) % 360:
        cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        points = (points @ [[cosine, sine], [-sine, cosine]]).round(9)
        form = "polygon" if form == "box" and degrees % 90 else form
    return points + np.array([get_number(node, "x", 0), get_number(node, "y", 0)]), form


def _read_unrotated_outline(node: Node) -> tuple[Points, Form]:
    for key in ("polygon", "polyline"):
        vertices = get_nodes(node, key)
        if points := [(get_number(vertex, "x"), get_number(vertex, "y")) for vertex in vertices]:
            is_closed = key == "polygon" or points[0] == points[-1]
            return np.array(points), "polygon" if is_closed else "line"
    width, height = get_number(node, "width", 0), get_number(node, "height", 0)
    half_size = np.array([width, height]) / 2
    if node.get("ellipse"):
        return half_size * (1 + _UNIT_CIRCLE), "round"
    if node.get("capsule"):
        radius = half_size.min()
        return half_size + radius * _UNIT_CIRCLE + np.sign(_UNIT_CIRCLE) * (
            half_size - radius
        ), "round"
    return make_rectangle((0, 0), (width, height)), "box"
