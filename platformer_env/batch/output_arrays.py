"""Descriptors of the arrays that a step returns."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from platformer_env.compiler.memory import Buffer
from platformer_env.simulation.buffers import declare_buffer, get_dynamic_buffer
from platformer_env.simulation.step_kernel import REWARDS, TERMINATED, TRUNCATED

TRANSITION_BUFFERS = (REWARDS, TERMINATED, TRUNCATED)  # written by steps, but not by resets
# Written by the renderers, not by the step kernel.
PIXELS = declare_buffer("uint8")
SEGMENTATION = declare_buffer("uint8")


class ObservationArray(NamedTuple):
    """One array of an observation. Shapes exclude the env axis, and bounds are inclusive.

    With a `stack_depth` above 1, the latest frames are concatenated along the last axis.
    """

    frame_buffer: Buffer  # receives the current frame from a kernel or the renderer
    frame_shape: tuple[int, ...]
    low: float
    high: float
    stack_depth: int = 1

    @property
    def buffer(self) -> Buffer:
        """The buffer that a step returns."""
        if self.stack_depth == 1:
            return self.frame_buffer
        return get_dynamic_buffer("stack", *self.frame_buffer.spec)

    @property
    def shape(self) -> tuple[int, ...]:
        return *self.frame_shape[:-1], self.frame_shape[-1] * self.stack_depth


def assemble_observations(buffers: Mapping[str, Buffer], outputs: Any, is_dict: bool) -> Any:
    """Return a dict of `outputs[buffer]` by key if `is_dict`, and otherwise the only array."""
    arrays = {key: outputs[buffer] for key, buffer in buffers.items()}
    return arrays if is_dict else next(iter(arrays.values()))
