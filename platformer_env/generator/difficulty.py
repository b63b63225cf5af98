"""The generator's validated settings, and their presets."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from platformer_env.generator.constraints import (
    BOTTOM_MARGIN_ROWS,
    ENDPOINT_COLUMN_COUNT,
    MECHANICS,
    QUEST_TILES,
    SETTING_BOUNDS,
    SIDE_SCROLLER_TILES,
    STRUCTURES,
    TOP_MARGIN_ROWS,
    GeneratorSettings,
)
from platformer_env.helpers.validation import (
    check_known_names,
    is_sequence,
    validate_choice,
    validate_int,
)
from platformer_env.world.tiles import Tile

_STRUCTURE_NAMES = (*STRUCTURES, *MECHANICS)
# The presets list their structures explicitly, so that a new structure changes no released level.
_EASY_STRUCTURES = ("hills", "ruins", "bridges", "islands")
_MEDIUM_STRUCTURES = (*_EASY_STRUCTURES, "pillars", "cave", "climb", "dead_end", "switchback")


@dataclass(frozen=True, kw_only=True)
class Difficulty:
    """The immutable settings of the level generator. The defaults are the `"hard"` preset.

    Lengths are in cells, and counts are per-level maxima. To modify another preset, use
    `Difficulty.named("easy").replace(enemies=0)`.

    Attributes:
        min_width: The minimum level width, from 20 to `max_width`.
        max_width: The maximum level width, up to 256.
        height: The maximum level height, from 10 to 48. Unused rows are cropped.
        max_gap: The maximum pit width, from 0 to 5. 0 disables pits.
        max_step: The maximum upward step outside climbs, dead ends and switchbacks, from 1 to 3.
        max_drop: The maximum downward step outside shafts, from 1 to 5.
        landing: The minimum width of the safe floor after an obstacle, from 2 to 6.
        enemies: The maximum number of enemies, from 0 to 64.
        spikes: The maximum number of spike patches, from 0 to 64.
        coins: The maximum number of coins, from 0 to 128.
        backtracking: The approximate maximum length of a leftward route section, from 0 to 24.
        structures: The allowed names from `STRUCTURES` or, for a quest, from `MECHANICS`. Case and
            order are ignored. A structure whose requirements are unmet is never generated.
        featured: An element of `structures` that every level must contain, or None.
        rooms: The maximum room count: 1, or 4 to 16 for a quest. A quest uses only `rooms`,
            `structures` and `featured`.
        starts_anywhere: Whether the start cell is sampled along the route, which makes some levels
            very short.

    Raises:
        ValueError: If a setting is out of range, a structure name is unknown, or the settings do
            not meet the requirements of `featured` or of any element of `structures`.
    """

    min_width: int = 68
    max_width: int = 80
    height: int = 22
    max_gap: int = 5
    max_step: int = 3
    max_drop: int = 5
    landing: int = 2
    enemies: int = 6
    spikes: int = 7
    coins: int = 12
    backtracking: int = 13
    structures: tuple[str, ...] = (*_MEDIUM_STRUCTURES, "shaft")
    featured: str | None = None
    rooms: int = 1
    starts_anywhere: bool = False

    def __post_init__(self) -> None:
        fields = vars(self)  # a frozen dataclass rejects attribute assignment
        for name, (minimum, maximum) in SETTING_BOUNDS.items():
            fields[name] = validate_int(name, fields[name], minimum, maximum)
        fields["rooms"] = validate_int("rooms", self.rooms, 1, 16)
        if self.rooms in (2, 3):
            raise ValueError(f"rooms must be 1, or from 4 to 16, got {self.rooms}")
        fields["starts_anywhere"] = validate_choice(
            "starts_anywhere", self.starts_anywhere, (False, True)
        )
        if self.min_width > self.max_width:
            raise ValueError(f"min_width {self.min_width} exceeds max_width {self.max_width}")
        if not (is_sequence(self.structures) or isinstance(self.structures, set | frozenset)):
            raise ValueError(f"structures must be a list of names, got {self.structures!r}")
        selected_names = {_parse_structure_name("structures", name) for name in self.structures}
        fields["structures"] = tuple(name for name in _STRUCTURE_NAMES if name in selected_names)
        if self.featured is not None:
            fields["featured"] = _parse_structure_name("featured", self.featured)
        self._validate_structures()

    def _validate_structures(self) -> None:
        if not self.structures:
            raise ValueError("structures is empty; it must contain at least one name")
        if self.featured and self.featured not in self.structures:
            raise ValueError(f"featured is {self.featured!r}, which is not in structures")
        if self.featured and (reason := self._describe_unmet_requirements(self.featured)):
            raise ValueError(f"featured is not buildable: {reason}")
        if not self.buildable_structures:
            reasons = "; ".join(map(self._describe_unmet_requirements, self.structures))
            raise ValueError(f"no element of structures is buildable: {reasons}")

    def _describe_unmet_requirements(self, structure_name: str) -> str:
        """Return the reason why a structure is not buildable, or "" if it is buildable."""
        if structure_name in MECHANICS:
            return "" if self.rooms > 1 else f"{structure_name} requires rooms > 1"
        if self.rooms > 1:
            return f"{structure_name} requires rooms == 1"
        requirements = STRUCTURES[structure_name]
        extra_columns = requirements.landing_count * (self.landing - SETTING_BOUNDS["landing"][0])
        row_count = requirements.rows_above + requirements.rows_below
        minima = {
            "max_width": ENDPOINT_COLUMN_COUNT + requirements.column_count + extra_columns,
            "height": TOP_MARGIN_ROWS + row_count + BOTTOM_MARGIN_ROWS,
            "max_gap": requirements.max_gap,
            "max_drop": requirements.max_drop,
            "backtracking": requirements.backtracking,
        }
        unmet_conditions = [
            f"{name} >= {minimum}"
            for name, minimum in minima.items()
            if getattr(self, name) < minimum
        ]
        if not unmet_conditions:
            return ""
        return f"{structure_name} requires {' and '.join(unmet_conditions)}"

    @cached_property
    def buildable_structures(self) -> tuple[str, ...]:
        """The elements of `structures` whose requirements the other settings meet."""
        return tuple(
            name for name in self.structures if not self._describe_unmet_requirements(name)
        )

    @property
    def tiles(self) -> tuple[Tile, ...]:
        """A superset of the tiles in the generated levels.

        It is independent of `structures`, so excluding a structure does not change an env's spaces.
        """
        return QUEST_TILES if self.rooms > 1 else SIDE_SCROLLER_TILES

    @cached_property
    def settings_tuple(self) -> tuple[int, ...]:
        """The `GeneratorSettings` as a built-in tuple, on which Numba dispatches faster."""
        get_index = list(STRUCTURES).index
        settings = GeneratorSettings(
            **{name: getattr(self, name) for name in SETTING_BOUNDS},
            buildable_mask=sum(1 << get_index(name) for name in self.buildable_structures),
            required_structure_index=get_index(self.featured) if self.featured else -1,
        )
        return tuple(settings)

    @cached_property
    def name(self) -> str:
        """The name of the preset with equal settings, or `"custom"`."""
        return next((name for name, preset in PRESETS.items() if preset == self), "custom")

    @staticmethod
    def named(choice: "str | Difficulty | Mapping[str, Any]") -> "Difficulty":
        """Convert a preset name or a mapping of settings to a `Difficulty`.

        Args:
            choice: A case-insensitive key of `PRESETS`; a mapping such as the result of `to_dict`,
                whose missing settings have their defaults; or a `Difficulty`, which is returned.

        Raises:
            ValueError: If `choice` is an unknown name, has another type or has invalid settings.
        """
        if isinstance(choice, Difficulty):
            return choice
        if isinstance(choice, Mapping):
            return PRESETS["hard"].replace(**{str(name): value for name, value in choice.items()})
        if isinstance(choice, str) and choice.lower() in PRESETS:
            return PRESETS[choice.lower()]
        raise ValueError(
            f"difficulty must be {', '.join(PRESETS)}, a Difficulty or a dict, got {choice!r}"
        )

    def replace(self, /, **changes: Any) -> "Difficulty":
        """Return a copy with the settings in `changes` replaced.

        Raises:
            ValueError: If a setting name is unknown or the resulting settings are invalid.
        """
        check_known_names("Difficulty setting", changes, self.__dataclass_fields__)
        return dataclasses.replace(self, **changes)

    def without(self, *names: str) -> "Difficulty":
        """Return a copy whose `structures` excludes `names`.

        Raises:
            ValueError: If a name is unknown or is `featured`, or no buildable structure remains.
        """
        excluded_names = {_parse_structure_name("without", name) for name in names}
        return self.replace(structures=set(self.structures) - excluded_names)

    def to_dict(self) -> dict[str, Any]:
        """Return the settings as a JSON-serializable dict, which `named` accepts."""
        return dataclasses.asdict(self) | {"structures": list(self.structures)}


def _parse_structure_name(parameter_name: str, value: Any) -> str:
    if not isinstance(value, str) or value.lower() not in _STRUCTURE_NAMES:
        raise ValueError(
            f"{parameter_name} has the unknown name {value!r}; "
            f"valid names are {', '.join(_STRUCTURE_NAMES)}"
        )
    return value.lower()


PRESETS = {
    "easy": Difficulty(
        min_width=30,
        max_width=40,
        height=13,
        max_gap=3,
        max_step=2,
        max_drop=2,
        landing=3,
        enemies=1,
        spikes=2,
        coins=6,
        backtracking=0,
        structures=_EASY_STRUCTURES,
    ),
    "medium": Difficulty(
        min_width=48,
        max_width=60,
        height=18,
        max_gap=4,
        max_drop=2,
        landing=3,
        enemies=3,
        spikes=3,
        coins=9,
        backtracking=5,
        structures=_MEDIUM_STRUCTURES,
    ),
    "hard": Difficulty(),
    "quest": Difficulty(rooms=8, structures=MECHANICS),
}
PRESETS["intro"] = PRESETS["easy"].replace(
    min_width=20, max_width=28, max_gap=2, spikes=1, coins=0, starts_anywhere=True
)
