"""PyTorch code shared by the algorithms: observation encoders and state serialization."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from gymnasium import spaces
from numpy.typing import NDArray
from torch import Tensor, nn

from platformer_env.adapters.common import build_observation_space
from platformer_env.agents.features import split_observation
from platformer_env.agents.task import Task
from platformer_env.agents.tensors import Tensors, add_prefix, extract_prefixed
from platformer_env.batch import CpuBatch

_ID_BIT_COUNT = 8  # bits per segment id


class FlatEncoder(nn.Identity):
    """The identity encoder. Every encoder has the interface of an SB3 features extractor."""

    def __init__(self, space: spaces.Box) -> None:
        super().__init__()
        self.features_dim = spaces.flatdim(space)


class PixelsEncoder(nn.Module):
    """A CNN for frames of any size. It is smaller than SB3's NatureCNN, for CPU training."""

    def __init__(self, space: spaces.Box, hidden_size: int = 128) -> None:
        super().__init__()
        self.features_dim = hidden_size
        self.convolutions = nn.Sequential(
            nn.Conv2d(space.shape[0], 16, 4, stride=4),
            nn.ReLU(inplace=True),
            nn.Conv2d(16, 16, 3, stride=2, padding=1),
            nn.ReLU(inplace=True),
            nn.Flatten(),
        )
        flattened_size = self.convolutions(torch.zeros(1, *space.shape)).shape[1]
        self.mix = nn.Linear(flattened_size, hidden_size)

    def forward(self, frames: Tensor) -> Tensor:
        # Centering is folded into the bias, because `frames - 0.5` costs as much as the layer.
        first_layer: Any = self.convolutions[0]
        bias = first_layer.bias - 0.5 * first_layer.weight.sum(dim=(1, 2, 3))
        features = nn.functional.conv2d(frames, first_layer.weight, bias, first_layer.stride)
        return self.mix(self.convolutions[1:](features)).relu()


class SegmentationEncoder(PixelsEncoder):
    """A CNN on the bit planes of the segment ids, which are categorical.

    A one-hot encoding of every pixel would take several times the memory.
    """

    def __init__(self, space: spaces.Box) -> None:
        channel_count, *size = space.shape
        super().__init__(spaces.Box(0, 1, (channel_count * _ID_BIT_COUNT, *size)))
        bits = torch.arange(2**_ID_BIT_COUNT)[:, None] >> torch.arange(_ID_BIT_COUNT) & 1
        self.bit_planes = nn.Embedding.from_pretrained(bits.float())

    def forward(self, frames: Tensor) -> Tensor:
        ids = (frames * 255).round().long().permute(0, 2, 3, 1)  # every image is scaled to [0, 1]
        return super().forward(self.bit_planes(ids).flatten(3).permute(0, 3, 1, 2))


class DictEncoder(nn.Module):
    """An encoder that concatenates the encoded tile grid, the encoded images and the vectors.

    It one-hot encodes the categorical tile ids, and applies a linear layer to them.
    """

    def __init__(self, space: spaces.Dict, tile_type_count: int, hidden_size: int = 64) -> None:
        super().__init__()
        self._vector_keys, self._grid_keys, self._image_keys = (
            [key for key, box in space.items() if len(box.shape or ()) == ndim]
            for ndim in (1, 2, 3)
        )
        self.features_dim = sum(spaces.flatdim(space[key]) for key in self._vector_keys)
        if self._grid_keys:
            # Air, tile id 0, is encoded as the zero vector.
            self.one_hot = nn.Embedding.from_pretrained(torch.eye(tile_type_count)[:, 1:])
            input_size = spaces.flatdim(space["tiles"]) * (tile_type_count - 1)
            self.mix = nn.Linear(input_size, hidden_size)
            self.features_dim += hidden_size
        image_encoders = [_IMAGE_ENCODERS[key](space[key]) for key in self._image_keys]
        self.images = nn.ModuleList(image_encoders)
        self.features_dim += sum(encoder.features_dim for encoder in image_encoders)

    def forward(self, observations: dict[str, Tensor]) -> Tensor:
        grids = (self.one_hot(observations[key].long()).flatten(1) for key in self._grid_keys)
        features = [self.mix(cells).relu() for cells in grids]
        for key, encoder in zip(self._image_keys, self.images, strict=True):
            features.append(encoder(observations[key]))
        return torch.cat([*features, *(observations[key] for key in self._vector_keys)], dim=1)


_IMAGE_ENCODERS: dict[str, Any] = {"pixels": PixelsEncoder, "segmentation": SegmentationEncoder}


def get_encoder_factory(task: Task) -> Callable[[Any], Any]:
    """Return a function that builds the encoder for `task` from a channels-first space."""
    first_key = next(iter(task.observation_shapes))
    return functools.partial(
        _build_encoder, box_key=first_key, tile_type_count=task.config.tile_kinds
    )


def _build_encoder(space: Any, box_key: str, tile_type_count: int) -> nn.Module:
    if isinstance(space, spaces.Dict):
        return DictEncoder(space, tile_type_count)
    return _IMAGE_ENCODERS[box_key](space) if len(space.shape) == 3 else FlatEncoder(space)


def to_channels_first(space: Any) -> Any:
    """Return `space` with each HWC image space replaced by a CHW space with bounds [0, 1]."""
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(key, to_channels_first(box)) for key, box in space.items()])
    is_image = len(space.shape) == 3
    return spaces.Box(0, 1, (space.shape[2], *space.shape[:2])) if is_image else space


def build_encoder_input(
    components: Sequence[Tensor], keys: Sequence[str], dtype: torch.dtype = torch.float32
) -> Any:
    """Convert batched `components` from `split_observation` to the input of an encoder."""
    tensors = [
        tensor.permute(0, 3, 1, 2).to(dtype).div_(255) if tensor.ndim == 4 else tensor
        for tensor in components
    ]
    return dict(zip(keys, tensors, strict=True)) if keys else tensors[0]


def load_encoder(task: Task, tensors: Tensors) -> Callable[[Any], NDArray[Any]]:
    """Return a function that encodes a batch of observations with tiles or images in float64."""
    space = to_channels_first(build_observation_space(CpuBatch(task.evaluation_task.config, 1)))
    tile_type_count = len(tensors.get("one_hot.weight", ()))
    if 0 < tile_type_count < task.config.tile_kinds:
        raise ValueError(
            f"the levels need tile_kinds={task.config.tile_kinds}, but the agent was trained with "
            f"tile_kinds={tile_type_count}"
        )
    encoder = _build_encoder(space, next(iter(task.observation_shapes)), tile_type_count)
    encoder.load_state_dict(to_torch(tensors))
    encoder.double().requires_grad_(False)
    keys = task.dict_observation_keys

    def encode_observations(observations: Any) -> NDArray[Any]:
        components = list(map(torch.tensor, split_observation(observations, keys)))
        return encoder(build_encoder_input(components, keys, torch.float64)).numpy()

    return encode_observations


@contextmanager
def configure_torch(thread_count: int) -> Iterator[None]:
    """Temporarily set torch's `thread_count`, disable distribution validation and flush denormals.

    Small networks gain little from threads, and validation takes much of their run time.
    """
    distribution_class = torch.distributions.Distribution
    previous_thread_count = torch.get_num_threads()
    previous_validate_args = distribution_class._validate_args
    torch.set_num_threads(thread_count)
    distribution_class.set_default_validate_args(False)
    torch.set_flush_denormal(True)  # Adam's moments decay into denormals, which are slow
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(previous_thread_count)
        distribution_class.set_default_validate_args(previous_validate_args)


def zero_value_head(layer: Any) -> None:
    """Initialize the last linear `layer` of a critic to predict 0, the value of a terminal state.

    A random positive estimate acts as a penalty for dying, so the policy learns to avoid every
    obstacle. Truncated episodes bootstrap from it, so its error decays by only gamma per step.
    """
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)


def to_torch(tensors: Tensors) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in tensors.items()}


def to_numpy(tensors: dict[str, Tensor]) -> Tensors:
    return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def export_dense_layers(*modules: nn.Module) -> list[tuple[NDArray[Any], NDArray[Any]]]:
    """Return the (weight, bias) of each linear layer in `modules`, in definition order."""
    layers = (layer for module in modules for layer in module.modules())
    states = (to_numpy(layer.state_dict()) for layer in layers if isinstance(layer, nn.Linear))
    return [(state["weight"], state["bias"]) for state in states]


def export_training_state(policy: nn.Module, optimizer: torch.optim.Optimizer) -> Tensors:
    """Return the state dicts of `policy` and `optimizer` as named arrays for a checkpoint."""
    state = add_prefix("policy", to_numpy(policy.state_dict()))
    for index, moments in optimizer.state_dict()["state"].items():
        state |= add_prefix(f"optimiser.{index}", to_numpy(moments))
    return state


def restore_training_state(
    policy: nn.Module, optimizer: torch.optim.Optimizer, state: Tensors
) -> None:
    """Load a `state` from `export_training_state` into `policy` and `optimizer`."""
    policy.load_state_dict(to_torch(extract_prefixed("policy", state)))
    optimizer_state = optimizer.state_dict()
    for index in optimizer_state["param_groups"][0]["params"]:
        if moments := extract_prefixed(f"optimiser.{index}", state):
            optimizer_state["state"][index] = to_torch(moments)
    optimizer.load_state_dict(optimizer_state)
