"""The options of one import, and the decisions that belong to no element of a source file."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

from platformer_env.formats.ends.endpoints import ENDPOINT_NOTE, is_cell
from platformer_env.formats.imported.mapping import Mapping
from platformer_env.formats.imported.record import DECISION, Entry
from platformer_env.formats.imported.roles import IGNORE, to_outcome
from platformer_env.formats.imported.vocabulary import fold_name
from platformer_env.helpers.errors import LevelError
from platformer_env.world.physics import PHYSICS_PROFILES

_MAX_SHOWN_NAME_LENGTH = 60


class ImportContext:
    def __init__(self, mapping: Mapping, alone: bool = False, **options: Any) -> None:
        """Validate `options`, which maps a role to its names, or "start" or "exit" to a cell."""
        self.endpoints: dict[str, Any] = {
            role: options.pop(role) for role in ("start", "exit") if is_cell(options.get(role))
        }
        self.mapping = mapping
        self.physics = mapping.physics or PHYSICS_PROFILES["runner"]
        self.follows_links = not alone and "exit" not in self.endpoints
        self.names_by_role = {role: _validate_names(role, value) for role, value in options.items()}
        self.replaced_roles = self.names_by_role.keys() - {IGNORE}
        self.decisions: list[Entry] = []
        self._role_by_name: dict[str, str] = {}
        for role, names in self.names_by_role.items():
            for name in names:
                other_role = self._role_by_name.setdefault(fold_name(name), role)
                if other_role != role and len(name) > 1:
                    raise LevelError(f"the options {other_role} and {role} both name {name!r}")

    def get_option_role(self, name: str) -> str | None:
        role = self._role_by_name.get(fold_name(name)) if self._role_by_name else None
        return role and to_outcome(role)

    def get_override_role(self, name: str) -> str | None:
        return self.get_option_role(name) or self.mapping.get_role(name)

    def set_first_map(self, name: str) -> None:
        """Apply the mapping's endpoints for `name`, the map in which the level starts."""
        self.endpoints = self.mapping.endpoints.get(fold_name(name), {}) | self.endpoints
        self.follows_links &= "exit" not in self.endpoints

    def add_decision(self, subject: str, rule: str, warning: str = "", *names: str) -> None:
        """Record the decision `rule` for `subject`, and a `warning` for each of `names`.

        `warning` is a category in `report._WARNINGS`.
        """
        entry = Entry(kind=DECISION, outcome=subject, rule=rule)
        entry.warnings += [(warning, name) for name in names]
        self.decisions.append(entry)

    def add_endpoint_decisions(self, description_by_role: dict[str, str]) -> None:
        for role, description in description_by_role.items():
            self.add_decision(role, ENDPOINT_NOTE.format(description), role, description)

    def match_mapping(
        self, names: Iterable[str], property_keys: Iterable[str], map_names: Iterable[str]
    ) -> None:
        """Record the mapping's entries that match none of a level's names."""
        if unmatched := self.mapping.mark_matches(names, property_keys, map_names):
            self.add_decision("mapping", f"nothing here matches {format_names(unmatched)}")

    def validate_option_names(self, present_names: set[str]) -> None:
        """Raise LevelError if a name in a role option is not in `present_names`."""
        folded_names = set(map(fold_name, present_names))
        for name, role in self._role_by_name.items():
            if name not in folded_names:
                words = sorted(n for n in present_names if not n.isdecimal() and ":" not in n)
                known = format_names(words or sorted(present_names))
                raise LevelError(f"the option {role} names {name!r}, but the map has only {known}")


def format_names(names: Iterable[str], max_count: int = 30) -> str:
    distinct = [repr(name[:_MAX_SHOWN_NAME_LENGTH]) for name in dict.fromkeys(names)]
    suffix = f" and {len(distinct) - max_count} more" if len(distinct) > max_count else ""
    return ", ".join(distinct[:max_count]) + suffix or "nothing"


def _validate_names(role: str, value: Any) -> list[str]:
    names = list(value) if isinstance(value, list | tuple | set | range) else [value]
    if not all(isinstance(name, str | Integral) and not isinstance(name, bool) for name in names):
        raise LevelError(f"the option {role} must be a name or a list of names, not {value!r}")
    return [str(name) for name in names]
