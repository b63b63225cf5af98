"""The import record, in which every element of a source file has exactly one outcome.

A reader creates an `Entry` per element, with the outcome UNKNOWN. Later stages can replace that
outcome, or divide the entry's count among several, but cannot remove an entry. So an unhandled
element gives an import warning. `report.py` derives all notes and warnings from the entries.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from platformer_env.formats.imported.roles import ART, TARGET, UNKNOWN
from platformer_env.world.level import RecordRow

DECISION = "decision"  # the entry kind for a choice that the source file does not specify


@dataclass(eq=False, kw_only=True)
class Entry:
    kind: str  # "cell", "object", "shape", "tag", "property" or DECISION
    name: str = ""
    count: int = 1
    map_name: str = ""
    layer_name: str = ""
    outcome: str = UNKNOWN
    rule: str = "no rule applies"
    has_owner_outcome: bool = False  # if true, only its owner gives the UNKNOWN warning
    warnings: list[tuple[str, str]] = field(default_factory=list)  # (category, name) pairs
    exceptions: Counter[tuple[str, str]] = field(default_factory=Counter)  # by outcome and rule

    @property
    def remaining_count(self) -> int:
        return self.count - self.exceptions.total()

    def set_outcome(self, outcome: str, rule: str) -> None:
        self.outcome = outcome
        self.rule = rule
        if outcome in (ART, TARGET):
            self.warnings.clear()

    def reassign(self, count: int, outcome: str, rule: str) -> None:
        """Assign `outcome` and `rule` to `count` of this entry's cells or objects."""
        if count := min(int(count), self.remaining_count):
            self.exceptions[outcome, rule] += count

    def add_warning(self, category: str, name: str = "") -> None:
        self.warnings.append((category, name or self.name))

    def get_rows(self) -> Iterator[RecordRow]:
        counts = Counter({(self.outcome, self.rule): self.remaining_count}) + self.exceptions
        for (outcome, rule), count in counts.items():
            yield RecordRow(
                self.map_name, self.layer_name, self.kind, self.name, count, outcome, rule
            )
