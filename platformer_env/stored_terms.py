"""The names and hashes that files store in place of terms, and their validation on loading."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from platformer_env.batch import EnvConfig
from platformer_env.batch.term_options import (
    TERM_OPTIONS,
    TermsByName,
    trace_term_options,
    validate_mapping,
    validate_parameters,
)
from platformer_env.helpers.validation import check_known_names
from platformer_env.terms.term import Term, TermError
from platformer_env.terms.term_set import NamedTerm, TermSet

DYNAMICS_TERM_OPTIONS = ("acceleration_terms", "termination_terms")


class TermRecord(NamedTuple):
    """The stored form of a term. The field names are keys in files."""

    name: str
    hash: str
    shares_state: bool = False  # true for a reward term that writes state that another kind reads


TermRecords = dict[str, list[TermRecord]]  # by option name, in evaluation order


class MissingTermsError(TermError):
    """An error for a file that requires terms that the caller did not pass."""


def get_terms(config: EnvConfig) -> dict[str, TermsByName]:
    """Return the traced terms of `config` by option name, for the options that have any."""
    return {option: terms for option in TERM_OPTIONS if (terms := getattr(config, option))}


def find_writers(terms: TermSet, *reader_kinds: str) -> list[NamedTerm]:
    """Return the terms that assign to a variable or an array that a `reader_kinds` term reads."""
    readers = terms.select_kind(*reader_kinds)
    read_specs = {spec for _, term in readers for spec in term.iterate_attributes("load")}
    return [
        named
        for named in terms.terms
        if not read_specs.isdisjoint(named.term.iterate_attributes("store"))
    ]


def record_terms(config: EnvConfig) -> TermRecords:
    writers = find_writers(config.terms, "acceleration", "termination", "observation")

    def record_term(name: str, term: Term) -> TermRecord:
        return TermRecord(name, term.digest, term.kind == "reward" and (name, term) in writers)

    return {
        option: [record_term(name, term) for name, term in terms.items()]
        for option, terms in get_terms(config).items()
    }


def encode_records(records: TermRecords) -> dict[str, Any]:
    """Return the JSON value of each option in `records`."""
    return {option: [record._asdict() for record in items] for option, items in records.items()}


def decode_records(stored_options: Mapping[str, Any]) -> TermRecords:
    """Return the term records in `stored_options`, or raise ValueError if they are malformed."""
    try:
        return {
            option: [TermRecord(**item) for item in stored_options[option]]
            for option in TERM_OPTIONS
            if option in stored_options
        }
    except TypeError:
        raise ValueError("a stored term must be an object with a name and a hash") from None


def check_term_options(names: Iterable[str]) -> None:
    """Raise TypeError unless each of `names` is a term option or `term_params`."""
    check_known_names("term option", names, [*TERM_OPTIONS, "term_params"], TypeError)


def match_terms(
    stored_options: Mapping[str, Any], terms: Mapping[str, Any], source: object
) -> dict[str, TermsByName]:
    """Trace the caller's `terms`, and check them against the records in `stored_options`.

    Info terms may be omitted. `reward_terms={}` omits reward terms on which no other term depends.

    Raises:
        MissingTermsError: If `terms` lacks an option that `source` requires.
        TermError: If a term cannot be traced, or its name, order or hash differs.
    """
    records = decode_records(stored_options)
    functions = {
        option: validate_mapping(option, terms[option]) or {}
        for option in TERM_OPTIONS
        if terms.get(option) is not None
    }
    _check_none_missing(records, functions, source)
    parameters = validate_parameters("term_params", stored_options.get("term_params") or {})
    traced = trace_term_options(functions | {"term_params": parameters})
    for option, traced_terms in traced.items():
        check_hashes(option, records.get(option, []), traced_terms, source)
    return traced


def _check_none_missing(records: TermRecords, functions: Mapping[str, Any], source: object) -> None:
    def is_required(option: str) -> bool:
        if option == "reward_terms" and option in functions:
            return any(record.shares_state for record in records[option])
        return option != "info_terms"

    descriptions = [
        f"{option} {[record.name for record in items]}"
        for option, items in records.items()
        if is_required(option) and not functions.get(option)
    ]
    if descriptions:
        raise MissingTermsError(
            f"{source} needs {' and '.join(descriptions)}. Files store no code, so pass the same "
            "terms again as keyword arguments"
        )


def check_hashes(
    option: str, records: list[TermRecord], terms: TermsByName, source: object
) -> None:
    """Raise TermError unless `terms` has the names, order and hashes of `source`'s `records`."""
    names = [record.name for record in records]
    for name in terms:
        if name not in names:
            raise TermError(f"{source} has no term {name!r}; its {option} are {names}")
    for record in records:
        if record.name not in terms:
            raise TermError(f"{source} needs the term {record.name!r}, which {option} lacks")
        if (digest := terms[record.name].digest) != record.hash:
            raise TermError(
                f"{option}[{record.name!r}] has the hash {digest}, but {source} needs "
                f"{record.hash}: the term's operations or constants differ"
            )
    if list(terms) != names:
        raise TermError(f"{source} needs {option} in the order {names}, not {list(terms)}")
