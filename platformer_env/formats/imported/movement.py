"""Parsing of the paths and speeds of a map's moving objects."""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from platformer_env.formats.imported.context import ImportContext
from platformer_env.formats.imported.fields import get_number
from platformer_env.formats.imported.geometry import Points, close_polygon
from platformer_env.formats.imported.labels import PATH_KEYS, Point, Reference, is_set, to_list
from platformer_env.formats.imported.roles import ART, ENEMIES, TARGET
from platformer_env.formats.imported.room_draft import RoomDraft
from platformer_env.formats.imported.source_map import Element, MapObject
from platformer_env.helpers.errors import LevelError
from platformer_env.world.limits import MAX_STOPS

_MOVABLE_ROLES = ("lift", "hazard", "one_way", "solid", *ENEMIES)
_BOUNDARY_KEYS = ("boundaryleft", "boundaryright", "boundarytop", "boundarybottom")
_MIN_PATH_ASPECT_RATIO = 3  # for a rectangle to be read as a path
_ARC_STEP_DEGREES = 30


class Movement(NamedTuple):
    centers: Points  # the successive positions of the object's center, in map cells
    has_explicit_size: bool = True  # false if its outline is its path
    speed: float | None = None  # in pixels per tick


class MovementReader:
    def __init__(self, draft: RoomDraft, context: ImportContext) -> None:
        self._draft = draft
        self._context = context
        self._cell_pixels = draft.source_map.cell_pixels

    def read_movements(self) -> dict[Element, Movement]:
        """Return the movement of each object that has one, and mark their paths as TARGET."""
        movers = [item for item in self._draft.source_map.objects if item.outcome in _MOVABLE_ROLES]
        targets_by_mover = {mover: self._find_targets(mover) for mover in movers}
        for mover, targets in targets_by_mover.items():
            for target in filter(_is_only_geometry, targets):
                target.set_outcome(TARGET, f"it is the path of {mover.name!r}")
        return {
            mover: movement
            for mover, targets in targets_by_mover.items()
            if mover.outcome != TARGET and (movement := self._read_movement(mover, targets))
        }

    def _find_targets(self, mover: MapObject) -> list[MapObject]:
        for key, value in mover.properties.items():
            if key not in (*PATH_KEYS, "destination") or not is_set(value):
                continue
            items = to_list(value)[:MAX_STOPS]
            handles = [item.object_id if isinstance(item, Reference) else item for item in items]
            targets = [self._draft.find_object(str(handle)) for handle in handles]
            valid = [target for target in targets if target and target is not mover]
            if len(valid) == len(targets) and not any(map(_is_player, valid)):
                mover.read_property(key)
                return valid
        return []

    def _read_movement(self, mover: MapObject, targets: list[MapObject]) -> Movement | None:
        movement = (
            _follow_targets(mover, targets)
            or _follow_points(mover)
            or self._follow_arc(mover)
            or self._follow_boundaries(mover)
            or _follow_outline(mover)
        )
        if not movement:
            return None
        centers = movement.centers[: MAX_STOPS + 1]
        return Movement(
            centers, movement.has_explicit_size, self._convert_speed(mover, movement.speed)
        )

    def _convert_speed(self, mover: MapObject, speed: float | None) -> float | None:
        """Return the speed of `mover` in simulator pixels per tick, or None for the default.

        Its property "speed" takes precedence over `speed`, which is in map pixels per frame.
        """
        if value := abs(_read_number(mover, "speed")):
            if "radius" in mover.read_keys:
                value = math.radians(value) * _get_number(mover, "radius")
            speed = value * self._context.mapping.speed_factor
            if not speed:
                mover.add_warning("speed")
        tile_size = self._context.physics.tile_size
        return min(speed / self._cell_pixels * tile_size, tile_size / 2) if speed else None

    def _follow_arc(self, mover: MapObject) -> Movement | None:
        if _get_number(mover, "radius") <= 0:
            return None
        radius = _read_number(mover, "radius") / self._cell_pixels
        first, last = _read_number(mover, "startangle"), _read_number(mover, "endangle")
        last = min(last, first + 360) if last > first else first + 360
        point_count = math.ceil((last - first) / _ARC_STEP_DEGREES) + 1
        angles = np.radians(np.linspace(first, last, point_count))
        points = _get_center(mover) + radius * np.transpose([np.cos(angles), np.sin(angles)])
        return Movement(points.round(6))

    def _follow_boundaries(self, mover: MapObject) -> Movement | None:
        """Return a round trip that keeps the edges of `mover` within its boundaries, or None.

        The `_BOUNDARY_KEYS` properties are in pixels from the bottom left of the map.
        """
        if not self._draft.source_map.size or mover.properties.keys().isdisjoint(_BOUNDARY_KEYS):
            return None
        if not self._context.mapping.pixel_scale:
            mover.add_warning("scale")
        scale = self._context.mapping.pixel_scale or 1
        left, right, top, bottom = (
            _read_number(mover, key) / scale / self._cell_pixels for key in _BOUNDARY_KEYS
        )
        x, y = _get_center(mover)
        half_width, half_height = np.ptp(mover.points, axis=0) / 2
        vx, vy = _read_number(mover, "changex"), _read_number(mover, "changey")
        ends = [(right - half_width, y), (left + half_width, y)]
        if abs(vy) > abs(vx):
            height = self._draft.size[1]
            ends = [(x, height - top + half_height), (x, height - bottom - half_height)]
        if vx + vy < 0:
            ends.reverse()
        return Movement(np.array([(x, y), *ends, (x, y)]), speed=abs(vx + vy) / scale)


def _is_player(target: MapObject) -> bool:
    return target.outcome == "start" and target.source != "layer"


def _is_only_geometry(target: MapObject) -> bool:
    has_layer_role = target.source == "layer" and not target.is_sprite
    return has_layer_role or not target.source or target.outcome == ART or target.form == "line"


def _follow_targets(mover: MapObject, targets: list[MapObject]) -> Movement | None:
    if not targets:
        return None
    center, low, high = _get_center(mover), mover.points.min(0), mover.points.max(0)
    if targets[0].form == "box" or len(targets) > 1:
        # A point target is the position of the mover's top left corner.
        stops = [
            _get_center(target) + (0 if np.ptp(target.points, axis=0).any() else center - low)
            for target in targets
        ]
        return Movement(np.array([center, *stops]))
    points = targets[0].points if targets[0].form == "line" else close_polygon(targets[0].points)
    starts_on_path = ((low <= points[0]) & (points[0] <= high)).all()
    return Movement(points + center - points[0] if starts_on_path else points)


def _follow_points(mover: MapObject) -> Movement | None:
    for key, value in mover.properties.items():
        if points := [(item.x, item.y) for item in to_list(value) if isinstance(item, Point)]:
            mover.read_property(key)
            return Movement(np.array([_get_center(mover), *points]))
    return None


def _follow_outline(mover: MapObject) -> Movement | None:
    """Return a movement along `mover` if it is a polyline or thin rectangle with a speed."""
    if mover.is_sprite or not _get_number(mover, "speed"):
        return None
    if mover.form == "line":
        return Movement(mover.points, has_explicit_size=False)
    size = np.ptp(mover.points, axis=0)
    is_thin = size.min() < 1 or "platform" in mover.properties
    if not is_thin or size.max() < _MIN_PATH_ASPECT_RATIO * size.min():
        return None
    half_axis = np.where(np.arange(2) == size.argmax(), size / 2, 0)
    return Movement(_get_center(mover) + np.array([-half_axis, half_axis]), has_explicit_size=False)


def _get_center(map_object: MapObject) -> Points:
    return (map_object.points.min(0) + map_object.points.max(0)) / 2


def _get_number(mover: MapObject, key: str) -> float:
    """Return the property `key` of `mover`, or 0 if it is missing or not a number."""
    with suppress(LevelError):
        return get_number(mover.properties, key, 0)
    return 0


def _read_number(mover: MapObject, key: str) -> float:
    if value := _get_number(mover, key):
        mover.read_property(key)
    return value
