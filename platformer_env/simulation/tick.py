"""The order of the phases in a tick (1/60 s), and the frameskip loop of a step."""

from platformer_env.compiler.language import Varying, varying_range, when, where
from platformer_env.simulation import progress, rng, termination
from platformer_env.simulation.buffers import (
    ACTION_BUTTONS,
    STEP_SETTINGS,
    STICKY_PROBABILITY_ONE,
    StepSettings,
)
from platformer_env.simulation.mechanics import blocks, contact, jumping, ladders, lifts, motion
from platformer_env.simulation.mechanics.acceleration import (
    Acceleration,
    add_acceleration,
    sum_accelerations,
)
from platformer_env.simulation.state import Cause, EnvState
from platformer_env.simulation.term_runtime.evaluator import TermEvaluator
from platformer_env.simulation.terrain import CellFlags


def simulate_tick(state: EnvState, buttons: Varying, evaluator: TermEvaluator) -> None:
    """Advance `state` by one tick with the button mask `buttons`."""
    acceleration_terms = state.config.terms.select_kind("acceleration")
    acceleration = sum_accelerations(state, list(map(evaluator.evaluate_term, acceleration_terms)))
    previous_y = state.y
    if state.physics.top_down:
        swept_cells = motion.move_top_down(state, buttons, acceleration)
    else:
        swept_cells = _move_side_view(state, buttons, acceleration)
    state.tick += 1
    blocks.open_locks(state, swept_cells)
    # The first cause takes precedence, so an exit overrides an enemy collision in the same tick.
    contact.resolve_exit_collisions(state, swept_cells)
    contact.resolve_hazard_collisions(state, swept_cells)
    contact.resolve_entity_collisions(state, swept_cells, previous_y)
    termination.apply_builtin_terminations(evaluator)


def _move_side_view(state: EnvState, buttons: Varying, acceleration: Acceleration) -> CellFlags:
    """Move the body vertically and then horizontally, and return the swept cells' flags."""
    ladders.update_climbing_state(state, buttons)
    jumping.apply_jump_and_gravity(state, buttons)
    state.vy = add_acceleration(state.vy, acceleration.y, -state.jump_speed, state.max_fall_speed)
    ladders.update_vertical_velocity(state, buttons)
    lift_contact = lifts.resolve_lift_contact(state)
    motion.move_vertically(state, buttons)
    lifts.land_on_lift(state, lift_contact)
    motion.update_horizontal_velocity(state, buttons, acceleration.x)
    ladders.update_horizontal_velocity(state, buttons)
    dx = lifts.compute_horizontal_displacement(state, lift_contact)
    return motion.move_horizontally(state, dx)


def apply_action(state: EnvState, action: Varying, evaluator: TermEvaluator) -> None:
    """Simulate `frameskip` ticks with the buttons of `action`, stopping if the episode ends."""
    settings = StepSettings(*STEP_SETTINGS.read(0, len(StepSettings._fields)))
    buttons = ACTION_BUTTONS[action]
    for _ in varying_range(settings.frameskip):
        with when(state.cause == Cause.NONE, branchless=True):
            tick_buttons = _sample_sticky_buttons(state, buttons, settings.sticky_threshold)
            simulate_tick(state, tick_buttons, evaluator)
    if state.config.tracks_distance:
        progress.update_progress(state)


def _sample_sticky_buttons(state: EnvState, buttons: Varying, threshold: Varying) -> Varying:
    """Return `buttons` or, if a sample is below `threshold`, the previous tick's buttons."""
    if not state.config.has_sticky_actions:
        return buttons
    should_repeat = rng.sample_tick_integer(state, STICKY_PROBABILITY_ONE) < threshold
    state.previous_buttons = where(should_repeat, state.previous_buttons, buttons)
    return state.previous_buttons
