"""All the terms of an env, and the layout of their storage and parameters."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from platformer_env.terms.state import ParameterShapes
from platformer_env.terms.storage import MAX_STORAGE_BYTES, StorageSpec
from platformer_env.terms.term import READ_ONLY_KINDS, Term, TermError, trace_term

SUCCESS_TERM = "success"  # the name of the termination term that defines the success condition
MAX_TERMS_PER_KIND = 32
ACTION_STORAGE = StorageSpec("state.action", (), "int32")
_CACHE_LINE_WORDS = 16
_NAME_PATTERN = re.compile(r"[^\W_][\w -]*")
_DYNAMICS_KINDS = ("acceleration", "termination")


class NamedTerm(NamedTuple):
    name: str
    term: Term


def get_previous_storage(field_name: str) -> StorageSpec:
    return StorageSpec(f"state.previous.{field_name}", (), "int32")


@dataclass(frozen=True)
class TermSet:
    """Traced terms in evaluation order. Its repr identifies the code that they generate."""

    terms: tuple[NamedTerm, ...] = ()
    parameter_shapes: tuple[tuple[str, tuple[int, ...]], ...] = ()

    def __post_init__(self) -> None:
        byte_count = 4 * sum(spec.word_count for spec in self.storage_offsets)
        if byte_count > MAX_STORAGE_BYTES:
            raise TermError(
                f"the terms' variables and arrays take {byte_count:,} bytes per env; the limit is "
                f"{MAX_STORAGE_BYTES:,}"
            )
        shapes = dict(self.parameter_shapes)
        for name, term in self.terms:
            for parameter, index in term.iterate_attributes("parameter"):
                if parameter not in shapes or index >= math.prod(shapes[parameter]):
                    raise TermError(f"term {name!r} reads {parameter!r}, which term_params lacks")

    def __bool__(self) -> bool:
        return bool(self.terms)

    def select_kind(self, *kinds: str) -> list[NamedTerm]:
        return [named for named in self.terms if named.term.kind in kinds]

    def has_operation(self, *operations: str) -> bool:
        return any(term.has_operation(*operations) for _, term in self.terms)

    @cached_property
    def uses_tile_grid(self) -> bool:
        return self.has_operation("tile", "is_solid")

    @cached_property
    def uses_route(self) -> bool:
        fields = (field for _, term in self.terms for field in term.iterate_attributes("field"))
        return any(name == "distance" for name, _ in fields)

    @property
    def affects_dynamics(self) -> bool:
        return bool(self.select_kind(*_DYNAMICS_KINDS))

    @property
    def can_enable_win(self) -> bool:
        """Whether a success or acceleration term may make an unsolvable level solvable."""
        terminations = dict(self.select_kind("termination"))
        return SUCCESS_TERM in terminations or bool(self.select_kind("acceleration"))

    @cached_property
    def stored_previous_fields(self) -> list[str]:
        """The fields that observation and info terms read through `state.previous`."""
        terms = self.select_kind(*READ_ONLY_KINDS)
        fields = (field for _, term in terms for field in term.iterate_attributes("field"))
        return sorted({name for name, is_previous in fields if is_previous})

    @cached_property
    def storage_offsets(self) -> dict[StorageSpec, int]:
        """The index of the first word of each variable and array in an env's row of term state."""
        specs: dict[str, StorageSpec] = {}
        for spec in self._iterate_storage():
            if specs.setdefault(spec.name, spec) != spec:
                raise TermError(
                    f"{spec.name!r} is declared twice, with different shapes, dtypes or initial "
                    "values"
                )
        offsets = itertools.accumulate((spec.word_count for spec in specs.values()), initial=0)
        return dict(zip(specs.values(), offsets, strict=False))

    @cached_property
    def storage_slices(self) -> dict[str, slice]:
        """The word slice of each variable and array in an env's row, by `StorageSpec.key`."""
        offsets = self.storage_offsets.items()
        return {spec.key: slice(offset, offset + spec.word_count) for spec, offset in offsets}

    @property
    def storage_word_count(self) -> int:
        """The number of words in an env's row of term state.

        It includes padding, so that the same element of all envs does not map to one cache set.
        """
        word_count = sum(spec.word_count for spec in self.storage_offsets)
        has_aliasing = word_count > 0 and word_count % (4 * _CACHE_LINE_WORDS) == 0
        return word_count + _CACHE_LINE_WORDS if has_aliasing else word_count

    @cached_property
    def parameter_slices(self) -> dict[str, slice]:
        """The columns of each parameter in an env's row of parameters."""
        sizes = (math.prod(shape) for _, shape in self.parameter_shapes)
        bounds = itertools.pairwise(itertools.accumulate(sizes, initial=0))
        pairs = zip(self.parameter_shapes, bounds, strict=True)
        return {name: slice(*bound) for (name, _), bound in pairs}

    @property
    def parameter_count(self) -> int:
        return sum(math.prod(shape) for _, shape in self.parameter_shapes)

    def select_dynamics(self) -> "TermSet":
        """Return the terms that a planner must simulate.

        These are the acceleration and termination terms and, if any of them loads a variable or an
        array, the reward terms that store one.
        """
        terms = self.select_kind(*_DYNAMICS_KINDS)
        if not terms:
            return NO_TERMS
        if any(term.has_operation("load") for _, term in terms):
            rewards = self.select_kind("reward")
            terms += [named for named in rewards if named.term.has_operation("store")]
        return TermSet(tuple(terms), self.parameter_shapes)

    def _iterate_storage(self) -> Iterator[StorageSpec]:
        for _, term in self.terms:
            yield from term.iterate_attributes("load", "store")
        # Observations and info are recomputed after `set_state`, so store their previous inputs.
        yield from map(get_previous_storage, self.stored_previous_fields)
        if any(term.has_operation("action") for _, term in self.select_kind(*READ_ONLY_KINDS)):
            yield ACTION_STORAGE


NO_TERMS = TermSet()


def trace_terms(
    kind: str, functions: Mapping[Any, Any], parameter_shapes: ParameterShapes
) -> dict[str, Term]:
    """Return the traced `functions`, the value of the option `{kind}_terms`, by name.

    A value that is already a `Term` of `kind` is returned unchanged.
    """
    option = f"{kind}_terms"
    if len(functions) > MAX_TERMS_PER_KIND:
        raise TermError(f"{option} has {len(functions)} terms; the limit is {MAX_TERMS_PER_KIND}")
    terms = {}
    for name, function in functions.items():
        if not isinstance(name, str) or not _NAME_PATTERN.fullmatch(name):
            raise TermError(
                f"{option} has the name {name!r}; a name starts with a letter or a digit, and may "
                "also contain `_`, `-` and spaces"
            )
        if isinstance(function, Term) and function.kind == kind:
            terms[name] = function
        elif callable(function):
            terms[name] = trace_term(kind, name, function, parameter_shapes)
        else:
            raise TermError(f"{option}[{name!r}] must be a function of the state, not {function!r}")
    return terms
