"""The generator's constraints: jump limits, setting bounds and per-structure requirements."""

from typing import NamedTuple

from platformer_env.world.kinematics import JUMP_MOVE, MAXIMUM_REACH, build_reach_table
from platformer_env.world.level import SOLUTION_PHYSICS
from platformer_env.world.tiles import Tile

# The minimum distances from a floor's surface to the top and bottom edges of the grid.
TOP_MARGIN_ROWS, BOTTOM_MARGIN_ROWS = 5, 2
ENDPOINT_COLUMN_COUNT = 12  # the maximum total width of the start and exit floors

# Jump limits under `SOLUTION_PHYSICS`. The column limit applies to a jump of maximum height.
MAX_JUMP_ROWS = JUMP_MOVE.compute_row_count(SOLUTION_PHYSICS)
MAX_STEP_ROWS = MAX_JUMP_ROWS - 1
MAX_JUMP_COLUMNS = int(build_reach_table(SOLUTION_PHYSICS)[MAXIMUM_REACH, MAX_JUMP_ROWS, 0])

SIDE_SCROLLER_TILES = tuple(tile for tile in Tile if tile < Tile.SPRING and tile != Tile.DOOR)
QUEST_TILES = tuple(tile for tile in Tile if tile <= Tile.PASSAGE and tile != Tile.SPRING)

# The inclusive (minimum, maximum) of each integer setting of `Difficulty` except `rooms`.
SETTING_BOUNDS = {
    "min_width": (20, 256),
    "max_width": (20, 256),
    "height": (10, 48),
    "max_gap": (0, MAX_JUMP_COLUMNS),
    "max_step": (1, MAX_STEP_ROWS),
    "max_drop": (1, 5),
    "landing": (2, 6),
    "enemies": (0, 64),
    "spikes": (0, 64),
    "coins": (0, 128),
    "backtracking": (0, 24),
}


class GeneratorSettings(NamedTuple):
    """The integer form of a `Difficulty`, for compiled code. Indices refer to `STRUCTURES`."""

    min_width: int
    max_width: int
    height: int
    max_gap: int
    max_step: int
    max_drop: int
    landing: int
    enemies: int
    spikes: int
    coins: int
    backtracking: int
    buildable_mask: int  # bit i is set if structure i is buildable
    required_structure_index: int  # -1 if no structure is required


class StructureRequirements(NamedTuple):
    """A structure's minimum size in cells, and its minimum values of `Difficulty` settings."""

    column_count: int  # at the minimum landing width
    landing_count: int = 1
    rows_above: int = 0
    rows_below: int = 0
    max_gap: int = 0
    max_drop: int = 0
    backtracking: int = 0


STRUCTURES = {
    "hills": StructureRequirements(4),
    "ruins": StructureRequirements(6),
    "bridges": StructureRequirements(8, landing_count=2, max_gap=2),
    "islands": StructureRequirements(8, landing_count=2, max_gap=2),
    "pillars": StructureRequirements(8, landing_count=2, max_gap=2),
    "cave": StructureRequirements(11, rows_above=3),
    "climb": StructureRequirements(10, rows_above=5),
    "shaft": StructureRequirements(11, rows_below=6, max_drop=4),
    "dead_end": StructureRequirements(13, rows_above=4),
    "switchback": StructureRequirements(13, rows_above=8, backtracking=4),
}
# Multi-room levels use these names instead of those in `STRUCTURES`.
_ENEMY_MECHANICS = ("walkers", "fallers", "flyers", "chasers", "turrets", "saws")
MECHANICS = ("keys", "doors", "ladders", "lifts", "slopes", "spikes", "blocks", *_ENEMY_MECHANICS)
