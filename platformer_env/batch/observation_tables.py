"""The kernel configs, tile encoding, arrays and renderers that an env's `obs_type` selects."""

import math

from platformer_env.batch.env_options import EnvOptions
from platformer_env.batch.output_arrays import PIXELS, SEGMENTATION, ObservationArray
from platformer_env.compiler.memory import Buffer
from platformer_env.level_data.packer import TileEncoding
from platformer_env.render import PLAYER_SEGMENT_ID, PixelRenderer, looks
from platformer_env.render.segmentation import SegmentationRenderer
from platformer_env.simulation.buffers import TILE_OBSERVATIONS
from platformer_env.simulation.observations.config import (
    FEATURES_LIMIT,
    TILE_ENCODINGS,
    ObservationConfig,
)
from platformer_env.simulation.term_runtime.outputs import get_term_outputs
from platformer_env.world.physics import Physics

_MIN_TILE_VALUE_COUNT = 16  # in the `tiles` observation space


def build_observation_configs(config: EnvOptions) -> tuple[ObservationConfig, ...]:
    """Return one `ObservationConfig` per observation writer that `config.obs_types` requires.

    The order is that of `TILE_ENCODINGS`, so that permutations of `obs_types` share a kernel.
    """
    # Both image types are rendered from the scene that the "pixels" writer outputs.
    required_names = {"pixels" if name == "segmentation" else name for name in config.obs_types}
    writer_names = [name for name in TILE_ENCODINGS if name in required_names]
    has_random_palettes = "pixels" in config.obs_types and config.looks != "plain"
    return tuple(
        ObservationConfig(
            name,
            config.compass,
            config.sees_keys,
            config.exit_pointer,
            randomize_visuals=name == "pixels" and has_random_palettes,
            encoding_index=index,
        )
        for index, name in enumerate(writer_names)
    )


def build_tile_encoding(config: EnvOptions) -> TileEncoding:
    primary, *secondaries = (
        _get_encoding(writer.obs_type) for writer in build_observation_configs(config)
    )
    return primary._replace(
        has_tile_grid=config.terms.uses_tile_grid, secondary_encodings=tuple(secondaries)
    )


def _get_encoding(writer_name: str) -> TileEncoding:
    encoding = TILE_ENCODINGS[writer_name]
    if writer_name == "pixels":
        return encoding._replace(build_view=lambda room, physics, _: looks(room, physics))
    return encoding


def build_builtin_arrays(config: EnvOptions) -> dict[str, ObservationArray]:
    """Return the arrays of `config.obs_types` by key, in that order."""
    return {
        key: array._replace(stack_depth=config.frame_stack)
        for obs_type in config.obs_types
        for key, array in _build_type_arrays(config, obs_type).items()
    }


def _build_type_arrays(config: EnvOptions, obs_type: str) -> dict[str, ObservationArray]:
    if obs_type == "pixels":
        return {"pixels": ObservationArray(PIXELS, (*config.pixels_size, 3), 0, 255)}
    if obs_type == "segmentation":
        shape = (*config.pixels_size, 1)
        return {"segmentation": ObservationArray(SEGMENTATION, shape, 0, PLAYER_SEGMENT_ID)}
    (writer,) = (item for item in build_observation_configs(config) if item.obs_type == obs_type)
    shapes = writer.buffer_shapes
    limit = FEATURES_LIMIT if obs_type == "features" else 1
    floats = ObservationArray(writer.float_buffer, shapes[writer.float_buffer], -limit, limit)
    if obs_type != "tiles":
        return {obs_type: floats}
    max_tile_value = max(config.tile_kinds, _MIN_TILE_VALUE_COUNT) - 1
    tiles = ObservationArray(TILE_OBSERVATIONS, shapes[TILE_OBSERVATIONS], 0, max_tile_value)
    return {"tiles": tiles, "body": floats}


def build_term_arrays(config: EnvOptions) -> dict[str, ObservationArray]:
    """Return the arrays of the observation terms, by name."""
    return {
        name: ObservationArray(
            output.buffer, (len(term.outputs),), -math.inf, math.inf, config.frame_stack
        )
        for (name, term), output in get_term_outputs(config.terms).items()
        if term.kind == "observation"
    }


def create_renderers(config: EnvOptions, physics: Physics) -> dict[Buffer, PixelRenderer]:
    """Return a renderer for each image observation, by the buffer that receives its frames."""
    renderers = {}
    if "pixels" in config.obs_types:
        renderers[PIXELS] = PixelRenderer(physics, config.pixels_size, config.sheets, config.looks)
    if "segmentation" in config.obs_types:
        renderers[SEGMENTATION] = SegmentationRenderer(physics, config.pixels_size, config.sheets)
    return renderers
