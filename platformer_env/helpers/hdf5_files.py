"""A file object that defers write errors, because a failed write crashes the HDF5 library."""

import io
from collections.abc import Buffer, Iterator
from contextlib import contextmanager
from pathlib import Path

from platformer_env.helpers.interrupts import defer_interrupts


@contextmanager
def open_hdf5_stream(path: Path) -> Iterator[io.FileIO]:
    """Yield a stream of the existing file `path`, for an `h5py.File` that closes within the block.

    Every write appears to succeed. SIGINT is also deferred, because it would make a write fail.

    Raises:
        OSError: On exit from the block, if a write failed. The file is then corrupt.
    """
    with defer_interrupts(), _DeferredErrorFile(path, "r+") as file:
        try:
            yield file
        finally:
            if file.error:
                raise file.error


class _DeferredErrorFile(io.FileIO):
    error: OSError | None = None

    def write(self, data: Buffer, /) -> int:
        remaining_bytes = view = memoryview(data).cast("B")
        try:
            while remaining_bytes and not self.error:
                remaining_bytes = remaining_bytes[super().write(remaining_bytes) :]
        except OSError as error:
            self._record_error(error)
        return len(view)

    def truncate(self, size: int | None = None, /) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self._record_error(error)
            return size or 0

    def _record_error(self, error: OSError) -> None:
        # `error` is copied without its traceback, whose frames hold views of HDF5's freed buffers.
        self.error = self.error or OSError(error.errno, error.strerror)
