"""A fast 2D tile platformer for reinforcement learning. Importing it registers the env ids."""

from platformer_env import ops, terms
from platformer_env.adapters.registration import make_sb3, register_envs
from platformer_env.batch import Snapshot
from platformer_env.formats import load_level, parse_text, save_level
from platformer_env.generator import Difficulty, generate
from platformer_env.generator.mutation import mutate
from platformer_env.helpers.errors import LevelError
from platformer_env.planner import Expert, Plan, solve, solve_all
from platformer_env.render import Sheets, level_png
from platformer_env.simulation.reward import Rewards
from platformer_env.simulation.state import Cause
from platformer_env.world.actions import Button
from platformer_env.world.level import Level
from platformer_env.world.physics import Physics, PhysicsRange
from platformer_env.world.room import Room
from platformer_env.world.room_objects import Enemy, Link, Track
from platformer_env.world.tiles import Tile

__all__ = [
    "Button",
    "Cause",
    "Difficulty",
    "Enemy",
    "Expert",
    "Level",
    "LevelError",
    "Link",
    "Physics",
    "PhysicsRange",
    "Plan",
    "Rewards",
    "Room",
    "Sheets",
    "Snapshot",
    "Tile",
    "Track",
    "generate",
    "load_level",
    "make_sb3",
    "mutate",
    "ops",
    "save_level",
    "solve",
    "solve_all",
    "terms",
]

# Assigned here, because `world` cannot import `formats` or `render`, which implement them.
Level.from_text = staticmethod(parse_text)
Level._repr_png_ = level_png
register_envs()
