"""Storage of named arrays and checksummed metadata in safetensors files, which execute no code."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from platformer_env.helpers.errors import import_optional
from platformer_env.helpers.files import write_file_atomically
from platformer_env.helpers.json_envelope import decode_envelope, encode_envelope

Tensors = dict[str, NDArray[Any]]

_FORMAT_NAME = "platformer-env model"
_FORMAT_VERSION = 1


def add_prefix(prefix: str, tensors: Tensors) -> Tensors:
    return {f"{prefix}.{name}": array for name, array in tensors.items()}


def extract_prefixed(prefix: str, tensors: Tensors) -> Tensors:
    """Return the `tensors` whose names start with `f"{prefix}."`, keyed by the name's remainder."""
    key_prefix = f"{prefix}."
    return {
        name.removeprefix(key_prefix): array
        for name, array in tensors.items()
        if name.startswith(key_prefix)
    }


def save_tensors(path: Path, tensors: Tensors, metadata: dict[str, Any]) -> None:
    """Write `tensors`, their checksum and the JSON `metadata` to `path` atomically."""
    tensors = {name: np.array(array, order="C") for name, array in tensors.items()}
    envelope = encode_envelope(
        _FORMAT_NAME, _FORMAT_VERSION, metadata | {"tensors": _compute_checksum(tensors)}
    )
    write_file_atomically(
        path, import_optional("safetensors.numpy", "train").save(tensors, {"record": envelope})
    )


def load_tensors(path: Path) -> tuple[Tensors, dict[str, Any]]:
    """Return the tensors and metadata in `path`, or raise ValueError if the file is corrupt."""
    safetensors = import_optional("safetensors", "play")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = decode_envelope(
                _FORMAT_NAME, _FORMAT_VERSION, (file.metadata() or {}).get("record", ""), path
            )
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except safetensors.SafetensorError as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    if metadata["tensors"] != _compute_checksum(tensors):
        raise ValueError(f"{path} is damaged: its weights do not match their checksum")
    return tensors, metadata


def _compute_checksum(tensors: Tensors) -> int:
    checksum = 0
    for name, array in sorted(tensors.items()):
        header = f"{name}{array.dtype}{array.shape}".encode()
        checksum = zlib.crc32(header + array.tobytes(), checksum)
    return checksum
