"""The built-in physics profiles, as keyword arguments of `Physics`."""

from typing import Any


def _build_inertia_free_profile(tile_size: int, speed: float, **overrides: Any) -> dict[str, Any]:
    defaults = {
        "tile_size": tile_size,
        "body_width": tile_size,
        "body_height": tile_size,
        "acceleration": tile_size,
        "slide": 0,
        "walk_speed": speed,
        "run_speed": speed,
        "release_gravity_ratio": 1,
        "max_fall_speed": tile_size / 2,
        "enemy_size": tile_size,
    }
    return defaults | overrides


PROFILE_PARAMETERS: dict[str, dict[str, Any]] = {
    "classic": {},
    "ledges": _build_inertia_free_profile(
        tile_size=32,
        speed=4,
        air_speed_ratio=0.75,
        jump_speed=8,
        gravity=0.33,
        max_fall_speed=8,
        bounce_speed=5,
        jump_rearm="always",
    ),
    "patrol": _build_inertia_free_profile(
        tile_size=32,
        speed=2,
        jump_speed=6.2,
        gravity=0.2,
        bounce_speed=4,
        jump_rearm="always",
        up_jumps=True,
        stomping=False,
        enemies_turn_at_ledges=False,
        body_shape="figure",
        enemy_shape="dome",
        exit_shape="flag",
    ),
    "hills": _build_inertia_free_profile(
        tile_size=20,
        speed=1.5,
        body_width=14,
        jump_speed=2,
        gravity=0.05,
        bounce_speed=1.5,
        jump_rearm="on_release",
        enemy_speed=0.5,
        enemy_size=16,
    ),
    "topdown": _build_inertia_free_profile(
        tile_size=32,
        speed=1,
        body_width=48,
        body_height=48,
        top_down=True,
        body_shape="round",
        stomping=False,
        enemies_turn_at_ledges=False,
        enemy_speed=3,
        enemy_size=50,
    ),
    "runner": {"body_width": 34, "body_height": 38, "open_sky": True},
    "forgiving": {
        "body_width": 30,
        "body_height": 38,
        "acceleration": 0.5,
        "slide": 0.7,
        "walk_speed": 5,
        "run_speed": 6.5,
        "jump_speed": 15,
        "gravity": 0.8,
        "release_gravity_ratio": 1.75,
        "max_fall_speed": 15,
        "open_sky": True,
        "jump_rearm": "on_release",
        "air_jumps": 1,
        "wall_jumps": True,
        "coyote_ticks": 6,
        "jump_buffer_ticks": 7,
        "drop_through": True,
    },
}
