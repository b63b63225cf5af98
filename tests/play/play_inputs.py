"""Synthetic input for headless screen tests, and a minimal level."""

from platformer_env.window.window import Input

# The ledge is two tiles high, so it requires a jump; a one-frame key press is sufficient.
STEP_LEVEL = """
............
............
............
............
...........G
.......#####
.P.....#####
############
"""


def press_keys(screen, *keys, modifiers=(), mouse=(0, 0)):
    screen.update(
        Input(held=frozenset(keys), pressed=keys, modifiers=frozenset(modifiers), mouse=mouse)
    )


def hold_keys(screen, *keys, frame_count=1, modifiers=()):
    for _ in range(frame_count):
        screen.update(Input(held=frozenset(keys), modifiers=frozenset(modifiers)))


def drag_mouse(screen, *points, button="left"):
    for index, point in enumerate(points):
        clicked_buttons = (button,) if index == 0 else ()
        screen.update(Input(mouse=point, buttons=frozenset([button]), clicked=clicked_buttons))
    screen.update(Input(mouse=points[-1]))
