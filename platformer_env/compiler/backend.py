"""The interface that a backend implements to run or compile code written in `language`."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple

BackendValue = Any  # one element per lane: a numpy array, an LLVM vector or a C expression

BLEND_STEP_COUNT = 128
COMPARISON_SYMBOLS = {
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
    "equal": "==",
    "not_equal": "!=",
}


class BufferSpec(NamedTuple):
    """Identifies a kernel's buffer parameter. Indices into it count elements of `dtype`."""

    buffer_index: int
    dtype: str


STATE_SPEC = BufferSpec(0, "int32")  # [block, field, lane]


class Rectangle(NamedTuple):
    """A 2-D region of signed bytes, at most 16 columns wide, with a per-lane start index."""

    buffer_spec: BufferSpec
    start: BackendValue
    stride: int  # in bytes; at least 16
    row_count: int
    column_count: int


class BlendParameters(NamedTuple):
    """The parameters with which `Backend.blend_rectangle` interpolates two channels.

    The low nibble of each byte is a signed value of the first channel, and the high nibble one of
    the second. Each row is interpolated linearly with the next, so a channel has one row fewer.
    """

    weight: BackendValue  # the next row's weight, from 0 to BLEND_STEP_COUNT
    skipped_column_count: int  # omitted from the end of each row of the first channel


@dataclass
class Scope:
    """The active lanes of a block of traced code."""

    mask: BackendValue
    is_open: bool = True


class Backend(ABC):
    """Executes, or emits code for, one block of envs with one env per lane.

    Buffer writes affect only the lanes in `scope.mask`, and no access is out of bounds.
    """

    scope: Scope

    @contextmanager
    def make_active(self) -> Iterator[None]:
        """Direct this thread's traced operations to this backend, with all lanes active."""
        self.scope = Scope(self.make_constant(True))
        _thread_state.backend = self
        try:
            yield
        finally:
            del _thread_state.backend

    @abstractmethod
    def make_constant(self, value: bool | int | float) -> BackendValue: ...

    @abstractmethod
    def get_dtype(self, value: BackendValue) -> str:
        """Return the numpy name of the element type of `value`."""

    @abstractmethod
    def apply_operation(
        self, operation: str, left: BackendValue, right: BackendValue
    ) -> BackendValue:
        """Return `operation(left, right)`.

        `operation` is in `language.OPERATIONS_BY_DTYPE`, whose entries are named after numpy's
        ufuncs.
        """

    @abstractmethod
    def apply_unary_operation(self, operation: str, value: BackendValue) -> BackendValue:
        """Return `operation(value)`, for an `operation` that `language.apply_unary` accepts."""

    @abstractmethod
    def select_value(
        self, mask: BackendValue, if_true: BackendValue, if_false: BackendValue
    ) -> BackendValue: ...

    @abstractmethod
    def cast_value(self, value: BackendValue, dtype: str) -> BackendValue: ...

    @abstractmethod
    def get_env_index(self) -> BackendValue: ...

    @abstractmethod
    def allocate_variable(self, initial: BackendValue) -> Any:
        """Return an lvalue, set to `initial`, for `load_value` and `store_value`."""

    @abstractmethod
    def get_field_lvalue(self, field_index: int) -> Any:
        """Return the lvalue of the current block's field `field_index` in buffer `STATE_SPEC`."""

    @abstractmethod
    def load_value(self, lvalue: Any) -> BackendValue: ...

    @abstractmethod
    def store_value(self, lvalue: Any, value: BackendValue) -> None: ...

    @abstractmethod
    def branch_if_any(self, mask: BackendValue) -> AbstractContextManager[Any]:
        """Allow the enclosed code to be skipped if no lane of `mask` is set."""

    @abstractmethod
    def scalarize_block(self, mask: BackendValue) -> AbstractContextManager[BackendValue]:
        """Run the enclosed code once per set lane of `mask`, on a backend where that is faster.

        Yields the active lane mask of the enclosed code.
        """

    def get_dense_mask(self, mask: BackendValue) -> BackendValue | None:
        """Return `mask` if too many lanes are set to scalarize, and else an all-false mask.

        Returns None on a backend where scalarized code is never slower.
        """
        return None

    def extract_lane(self, value: BackendValue) -> BackendValue:
        """Return the current lane's element of a `value` defined outside `scalarize_block`."""
        return value

    @abstractmethod
    def loop_while_any(self, condition: Callable[[], BackendValue]) -> Iterator[BackendValue]:
        """Repeat the caller's loop body while `condition()` holds in any lane. Yields the mask."""

    @abstractmethod
    def count_active_lanes(self) -> None:
        """Add the number of active lanes to the kernel's return value."""

    @abstractmethod
    def read(
        self, spec: BufferSpec, index: BackendValue | int, word_count: int
    ) -> list[BackendValue]:
        """Load `word_count` consecutive 32-bit words, starting at element `index` of `spec`.

        The words are float32 if the buffer is float32, and otherwise int32.
        """

    @abstractmethod
    def write(
        self, spec: BufferSpec, index: BackendValue, values: Sequence[BackendValue]
    ) -> None: ...

    @abstractmethod
    def read_per_env(self, spec: BufferSpec) -> BackendValue:
        """Load each env's element from a buffer that is padded to whole blocks."""

    @abstractmethod
    def write_per_env(self, spec: BufferSpec, value: BackendValue) -> None: ...

    def prefetch(self, spec: BufferSpec, index: BackendValue, length: int) -> None:  # noqa: B027
        """Hint that `length` elements from `index` will be read soon."""

    def stream_rows(self, spec: BufferSpec, row_length: int) -> AbstractContextManager[None]:
        """Hint that the enclosed code fills each active env's row, so stores can be coalesced."""
        return nullcontext()

    @abstractmethod
    def copy_rectangle(
        self, source: Rectangle, spec: BufferSpec, index: BackendValue, scale: float
    ) -> None:
        """Store `source` in row-major order, multiplied by `scale` if `spec` holds floats."""

    @abstractmethod
    def blend_rectangle(
        self,
        source: Rectangle,
        parameters: BlendParameters,
        spec: BufferSpec,
        index: BackendValue,
        scale: float,
    ) -> None:
        """Store the two interpolated channels of `source`, times `scale`, as floats at `index`.

        The second channel directly follows the first.
        """


_thread_state = threading.local()


def get_active_backend() -> Backend:
    return _thread_state.backend
