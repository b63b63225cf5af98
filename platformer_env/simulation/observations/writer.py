"""The dispatch from `obs_type` to its observation writer."""

import math
from contextlib import ExitStack

from platformer_env.compiler.language import Varying
from platformer_env.level_data import layout
from platformer_env.simulation.episode import LevelCopyState
from platformer_env.simulation.observations import cell_window, features, pixels, tiles, vector
from platformer_env.simulation.observations.config import ObservationConfig
from platformer_env.simulation.state import EnvState

_WRITERS = {
    "features": features.write_features,
    "vector": vector.write_vector,
    "tiles": tiles.write_tiles,
    "pixels": pixels.write_scene,
}


def write_observations(
    state: EnvState, configs: tuple[ObservationConfig, ...], use_streaming_stores: bool
) -> None:
    """Write each active env's row of the buffers of `configs`, which are in encoding order.

    `use_streaming_stores` applies only to `configs[0]`, because a CUDA block's shared memory cannot
    stage several observations.
    """
    primary, *secondaries = configs
    with ExitStack() as stack:
        if use_streaming_stores:
            for buffer, shape in primary.buffer_shapes.items():
                stack.enter_context(buffer.stream_rows(math.prod(shape)))
        _WRITERS[primary.obs_type](state, primary)
    for copy_index, config in enumerate(secondaries):
        _WRITERS[config.obs_type](LevelCopyState(state, copy_index), config)


def get_visible_byte_range(state: EnvState, config: ObservationConfig) -> tuple[Varying, int]:
    """Return the offset and length of the `LEVEL_DATA` range that holds the observed cells."""
    row_count, column_count = config.window_shape
    if config.obs_type == "features":
        offset = features.compute_band_offset(state)
        return offset, (column_count - 1) * layout.BAND_HEIGHT + row_count
    offset = cell_window.compute_strip_offset(state, config.view_extent)
    return offset, (row_count - 1) * layout.STRIP_WIDTH + column_count
