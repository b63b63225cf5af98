"""Procedural level generation. Each level has a solution that was verified by simulation."""

from platformer_env.generator.constraints import MECHANICS, STRUCTURES
from platformer_env.generator.difficulty import PRESETS, Difficulty
from platformer_env.generator.levels import generate, structures_of
from platformer_env.generator.splits import SPLITS

__all__ = [
    "MECHANICS",
    "PRESETS",
    "SPLITS",
    "STRUCTURES",
    "Difficulty",
    "generate",
    "structures_of",
]
