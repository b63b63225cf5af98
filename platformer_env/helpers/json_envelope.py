"""A JSON envelope with a format name, a version and a checksum, for this package's files."""

import json
import zlib
from typing import Any


def _compute_checksum(content: Any) -> int:
    return zlib.crc32(json.dumps(content, sort_keys=True).encode())


def encode_envelope(format_name: str, version: int, content: dict[str, Any]) -> str:
    """Return one line of JSON that wraps `content` with `format_name`, `version` and a CRC-32."""
    envelope = {"format": format_name, "version": version, "checksum": _compute_checksum(content)}
    return json.dumps(envelope | {"content": content}) + "\n"


def decode_envelope(
    format_name: str, max_version: int, data: str | bytes, source: object
) -> dict[str, Any]:
    """Return the content of the envelope in `data`, whose version is from 1 to `max_version`.

    Raises:
        ValueError: If the JSON, format name, version or checksum is wrong. The message starts with
            `source`.
    """
    try:
        envelope = json.loads(data)
        content = envelope.get("content") if isinstance(envelope, dict) else None
        checksum = _compute_checksum(content)  # may raise RecursionError although decoding did not
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{source} is damaged, or is not a {format_name}: {error}") from None
    if not isinstance(envelope, dict) or envelope.get("format") != format_name:
        raise ValueError(f"{source} is not a {format_name}")
    if envelope.get("version") not in range(1, max_version + 1):
        raise ValueError(
            f"{source} is a {format_name} of version {envelope.get('version')!r}; "
            f"this release reads up to version {max_version}"
        )
    if not isinstance(content, dict) or envelope.get("checksum") != checksum:
        raise ValueError(f"{source} is damaged: its checksum does not match")
    return content
