"""Platform-independent random number generators, seeded by a level number."""

import hashlib
import itertools
from collections.abc import Sequence
from typing import Any

from platformer_env.compiler.jit import jit_class

_BLOCK_BYTES = 336


def generate_random_bytes(level_number: int, block_count: int) -> bytes:
    """Return the first `block_count` blocks of the SHAKE-128 byte stream for `level_number`."""
    seeds = [b"level %d, block %d" % (level_number, index) for index in range(block_count)]
    return b"".join([hashlib.shake_128(seed).digest(_BLOCK_BYTES) for seed in seeds])


@jit_class(random_bytes=b"")
class Rng:
    """A compiled RNG that consumes one byte per sample, so a sample has at most 256 outcomes.

    If `offset` exceeds `len(random_bytes)`, the caller must discard the samples.
    """

    offset: int

    def __init__(self, random_bytes: bytes, offset: int) -> None:
        self.random_bytes = random_bytes
        self.offset = offset

    def randrange(self, stop: int) -> int:
        self.offset += 1
        return self.random_bytes[(self.offset - 1) % len(self.random_bytes)] * stop >> 8

    def randint(self, minimum: int, maximum: int) -> int:
        """Return a random integer in `[minimum, maximum]`, or `maximum` if `maximum < minimum`."""
        return minimum + self.randrange(maximum - minimum + 1) if maximum > minimum else maximum

    def sample_one_in(self, denominator: int) -> bool:
        """Return True with probability `1 / denominator`."""
        return self.randrange(denominator) == 0

    def choice(self, options: Any) -> int:
        return options[self.randrange(len(options))]


class PythonRng:
    """An RNG with an unbounded byte stream, for Python code, where calls to `Rng` are slow."""

    def __init__(self, level_number: int) -> None:
        seeds = (b"level %d, slow block %d" % (level_number, index) for index in itertools.count())
        blocks = (hashlib.shake_128(seed).digest(_BLOCK_BYTES) for seed in seeds)
        self._byte_stream = itertools.chain.from_iterable(blocks)

    def randrange(self, stop: int) -> int:
        return next(self._byte_stream) * stop >> 8

    def randint(self, minimum: int, maximum: int) -> int:
        """Return a random integer in `[minimum, maximum]`, or `minimum` if `maximum < minimum`."""
        return minimum + self.randrange(max(maximum - minimum, 0) + 1)

    def choice[Item](self, options: Sequence[Item]) -> Item:
        return options[self.randrange(len(options))]

    def shuffle_copy[Item](self, items: list[Item]) -> list[Item]:
        remaining_items = items.copy()
        return [remaining_items.pop(self.randrange(len(remaining_items))) for _ in items]
