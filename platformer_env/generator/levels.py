"""Rejection sampling of levels: candidates are generated until a verifier solves one."""

import threading
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from platformer_env.generator.candidates import Candidate, generate_candidates
from platformer_env.generator.difficulty import Difficulty
from platformer_env.generator.quest.levels import generate_quest_candidates
from platformer_env.generator.quest.verifier import create_quest_verifier
from platformer_env.generator.splits import MAX_LEVEL_NUMBER
from platformer_env.generator.verifier import create_level_verifier
from platformer_env.generator.verifier_base import Verifier
from platformer_env.helpers.validation import validate_int
from platformer_env.level_data.packer import PackedLevel, TileEncoding, pack_level
from platformer_env.world.level import SOLUTION_PHYSICS, Level

DifficultyChoice = str | Difficulty | Mapping[str, Any]


class _ThreadVerifiers(threading.local):
    """Lazily created verifiers. Their buffers are mutable, so each thread has separate ones."""

    @cached_property
    def level_verifier(self) -> Verifier:
        return create_level_verifier()

    @cached_property
    def quest_verifier(self) -> Verifier:
        return create_quest_verifier()


_thread_verifiers = _ThreadVerifiers()


class VerifiedLevel(NamedTuple):
    """A solved candidate. `level` has the solution; `packed_level` uses `SOLUTION_PHYSICS`."""

    level: Level
    packed_level: PackedLevel
    candidate: Candidate


def generate(seed: int, difficulty: DifficultyChoice = "hard") -> Level:
    """Generate a solvable level. The result depends only on the arguments, on every platform.

    Args:
        seed: The level number, from 0 to 1,999,999,999. `SPLITS` maps each split to its range.
        difficulty: A preset name (`"intro"`, `"easy"`, `"medium"`, `"hard"` or `"quest"`), a
            `Difficulty`, or a dict of its settings.

    Returns:
        A level whose `solution` holds one discrete action per byte. The actions win under the
        `"runner"` physics with a frameskip of 4.

    Raises:
        ValueError: If `seed` is not an integer in range, or `difficulty` is invalid.
    """
    return generate_verified_levels([seed], Difficulty.named(difficulty))[0].level


def structures_of(seed: int, difficulty: DifficultyChoice = "hard") -> tuple[str, ...]:
    """Return the names of the structures in `generate(seed, difficulty)`.

    Args:
        seed: The level number, as in `generate`.
        difficulty: A preset name, a `Difficulty`, or a dict of its settings.

    Returns:
        For a single room, names from `STRUCTURES` in left-to-right order, followed by `"cave"` if
        the entire level is underground. For a quest, its mechanics in the order of `MECHANICS`.

    Raises:
        ValueError: If `seed` is not an integer in range, or `difficulty` is invalid.
    """
    return generate_verified_levels([seed], Difficulty.named(difficulty))[0].candidate.structures


def generate_verified_levels(
    seeds: Sequence[int], difficulty: Difficulty, tile_encoding: TileEncoding | None = None
) -> list[VerifiedLevel]:
    """Return one level per seed, packed with `tile_encoding` so that an env need not repack it.

    Each stage processes all levels before the next stage starts, for instruction cache locality.
    """
    numbers = [validate_int("level number", seed, 0, MAX_LEVEL_NUMBER) for seed in seeds]
    if difficulty.rooms > 1:
        iterate_candidates, verifier = generate_quest_candidates, _thread_verifiers.quest_verifier
    else:
        iterate_candidates, verifier = generate_candidates, _thread_verifiers.level_verifier
    pending_iterators = {number: iterate_candidates(number, difficulty) for number in numbers}
    results = {}
    while pending_iterators:
        candidates = [next(iterator) for iterator in pending_iterators.values()]
        packed_levels = [
            pack_level(candidate.level, SOLUTION_PHYSICS, tile_encoding) for candidate in candidates
        ]
        for number, candidate, packed_level in zip(
            list(pending_iterators), candidates, packed_levels, strict=True
        ):
            if solution := verifier.find_solution(packed_level, candidate.waypoints):
                level = candidate.level.with_solution(solution)
                results[number] = VerifiedLevel(level, packed_level, candidate)
                del pending_iterators[number]
    return [results[number] for number in numbers]
