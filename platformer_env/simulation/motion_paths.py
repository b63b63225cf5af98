"""The evaluation of the motion paths that `level_data` precomputes for entities."""

from typing import NamedTuple

from platformer_env.compiler.language import (
    Variable,
    Varying,
    maximum,
    multiply_high,
    varying_range,
    where,
)
from platformer_env.level_data import layout
from platformer_env.level_data.layout import SEGMENT_BYTES, MotionPathRecord, PathSegment
from platformer_env.simulation.buffers import LEVEL_DATA


class EntityPose(NamedTuple):
    """The bottom center of an entity, in length units, and its direction."""

    x: Varying
    y: Varying
    is_facing_right: Varying


def compute_path_pose(path_offset: Varying, tick: Varying) -> EntityPose:
    """Return the pose at `tick` on the path whose record is at `path_offset` in `LEVEL_DATA`."""
    path = MotionPathRecord(*LEVEL_DATA.read(path_offset, len(MotionPathRecord._fields)))
    period_count = multiply_high(maximum(tick - path.loop_start_tick, 0), path.inverse_period)
    tick -= period_count * path.period
    tick -= where(tick >= path.loop_start_tick + path.period, path.period, 0)
    segment = _find_segment(path_offset, path.search_depth, tick)
    fraction = (tick - segment.start_tick) * segment.inverse_duration
    is_accelerating = segment.flags.has_bits(layout.SEGMENT_ACCELERATING)
    fraction = where(is_accelerating, multiply_high(fraction, fraction), fraction)
    x = segment.x + _scale_length(segment.dx, fraction)
    y = segment.y + _scale_length(segment.dy, fraction)
    return EntityPose(x, y, segment.flags.has_bits(layout.SEGMENT_FACING_RIGHT))


def _find_segment(
    path_offset: Varying, search_depth: Varying, tick: Varying
) -> PathSegment[Varying]:
    """Return the last segment that starts at or before `tick`, by binary search."""
    offset = Variable(path_offset + SEGMENT_BYTES)
    for iteration in varying_range(search_depth):
        probe_offset = offset.value + (SEGMENT_BYTES << search_depth - 1 - iteration)
        offset.value = where(LEVEL_DATA[probe_offset] <= tick, probe_offset, offset.value)
    return PathSegment(*LEVEL_DATA.read(offset.value, len(PathSegment._fields)))


def _scale_length(length: Varying, fraction: Varying) -> Varying:
    """Return the signed `length` times the unsigned `fraction` / 2**32, rounded toward zero."""
    magnitude = multiply_high(abs(length), fraction)
    return where(length < 0, -magnitude, magnitude)
