"""The instruction graph of a traced function. It is plain data: picklable and hashable."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

Handle = Any  # an executor's reference to a value
LoopBody = Callable[[Handle, Sequence[Handle]], Sequence[Handle]]

MAX_INSTRUCTION_COUNT = 50_000


class Instruction(NamedTuple):
    """One operation in static single assignment form."""

    result: int
    operation: str
    inputs: tuple[int, ...]
    attribute: Any  # a compile-time operand


class Loop(NamedTuple):
    """The attribute of a "loop" instruction, whose inputs are the initial carried values."""

    max_iterations: int
    counter: int
    carried: tuple[int, ...]
    body: tuple[Instruction, ...]
    updated: tuple[int, ...]


class Executor(ABC):
    """Receives a function's operations in program order, and records or evaluates them."""

    @abstractmethod
    def execute(self, operation: str, inputs: Sequence[Handle], attribute: Any) -> Handle:
        """Return the result's handle. Operands already have the dtypes that `operation` needs."""

    @abstractmethod
    def execute_loop(
        self, max_iterations: int, initial: Sequence[Handle], body: LoopBody
    ) -> Handle:
        """Repeat `body(index, carried)` while `carried[0]` holds, up to `max_iterations` times.

        Returns the handle of a tuple of the final values, for the operation "item".
        """

    def get_concrete_value(self, handle: Handle) -> Any:
        """Return the numpy array of `handle` during eager evaluation, and otherwise None."""
        return None


class GraphRecorder(Executor):
    """Appends each operation to `instructions`. Its handles are integers."""

    def __init__(self) -> None:
        self.instructions: list[Instruction] = []
        self._handles = itertools.count()

    def execute(self, operation: str, inputs: Sequence[int], attribute: Any) -> int:
        result = next(self._handles)
        if result >= MAX_INSTRUCTION_COUNT:
            raise ValueError(
                f"more than {MAX_INSTRUCTION_COUNT:,} operations were traced; Python loops are "
                "unrolled, so use ops.fori_loop for a long one"
            )
        self.instructions.append(Instruction(result, operation, tuple(inputs), attribute))
        return result

    def execute_loop(self, max_iterations: int, initial: Sequence[int], body: LoopBody) -> int:
        index, *carried = itertools.islice(self._handles, 1 + len(initial))
        outer_instructions = self.instructions
        self.instructions = []
        updated = tuple(body(index, carried))
        loop = Loop(max_iterations, index, tuple(carried), tuple(self.instructions), updated)
        self.instructions = outer_instructions
        return self.execute("loop", initial, loop)


def replay_instructions(
    instructions: Sequence[Instruction], executor: Executor, handles: dict[int, Handle]
) -> None:
    """Run `instructions` on `executor`, adding each result to `handles`."""
    for result, operation, inputs, attribute in instructions:
        operands = [handles[operand] for operand in inputs]
        if operation == "loop":
            body = _make_loop_body(attribute, executor, handles)
            handles[result] = executor.execute_loop(attribute.max_iterations, operands, body)
        else:
            handles[result] = executor.execute(operation, operands, attribute)


def _make_loop_body(loop: Loop, executor: Executor, handles: dict[int, Handle]) -> LoopBody:
    def run_body(index: Handle, carried: Sequence[Handle]) -> list[Handle]:
        handles[loop.counter] = index
        handles.update(zip(loop.carried, carried, strict=True))
        replay_instructions(loop.body, executor, handles)
        return [handles[value] for value in loop.updated]

    return run_body


def walk_instructions(instructions: Sequence[Instruction]) -> Iterator[Instruction]:
    """Yield every instruction, including those in loop bodies."""
    for instruction in instructions:
        yield instruction
        if instruction.operation == "loop":
            yield from walk_instructions(instruction.attribute.body)
