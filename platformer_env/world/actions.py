"""Controller buttons, and the mapping from an agent's actions to them."""

import functools
import itertools
import operator
from enum import IntFlag
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Button(IntFlag):
    """A controller button. Members combine with `|`, as in `Button.RIGHT | Button.JUMP`.

    The members are in the order of the elements of an action of the `buttons` action type.

    Attributes:
        LEFT: Move left.
        RIGHT: Move right.
        UP: Climb up, or move up in top-down physics. It also jumps if `Physics.up_jumps` is set.
        DOWN: Climb down, or move down in top-down physics. It also drops through a one-way
            platform if `Physics.drop_through` is set.
        JUMP: Jump. Releasing it applies `Physics.release_gravity_ratio`.
        RUN: Raise the speed limit from `Physics.walk_speed` to `Physics.run_speed`.
    """

    LEFT = 1
    RIGHT = 2
    UP = 4
    DOWN = 8
    JUMP = 16
    RUN = 32


_NO_BUTTONS = Button(0)
_BUTTONS_BY_KEY = {
    "a": Button.LEFT,
    "d": Button.RIGHT,
    "w": Button.UP,
    "s": Button.DOWN,
    " ": Button.JUMP,
}
_HORIZONTAL_INPUTS = (_NO_BUTTONS, Button.LEFT, Button.RIGHT)

SIDE_VIEW_ACTIONS = tuple(
    Button.RUN | jump | horizontal
    for jump in (_NO_BUTTONS, Button.JUMP)
    for horizontal in _HORIZONTAL_INPUTS
)
# Appended to SIDE_VIEW_ACTIONS in envs that need the vertical buttons.
CLIMBING_ACTIONS = Button.RUN | Button.UP, Button.RUN | Button.DOWN
TOP_DOWN_ACTIONS = tuple(
    Button.RUN | vertical | horizontal
    for vertical in (_NO_BUTTONS, Button.UP, Button.DOWN)
    for horizontal in _HORIZONTAL_INPUTS
)
ALL_BUTTON_COMBINATIONS = tuple(Button(bits) for bits in range(1 << len(Button)))


class ActionMap(NamedTuple):
    """The mapping from an env's actions to button combinations."""

    discrete_actions: tuple[Button, ...]  # indexed by discrete action
    is_multi_binary: bool = False  # if set, an action is instead one 0 or 1 per button

    @property
    def buttons_by_code(self) -> tuple[Button, ...]:
        """The button combination for each integer action code that the simulation accepts."""
        return ALL_BUTTON_COMBINATIONS if self.is_multi_binary else self.discrete_actions

    def describe_actions(self) -> str:
        """Return a description of the valid actions, for error messages."""
        if self.is_multi_binary:
            return f"a 0 or 1 for each of {', '.join(map(str.lower, Button.__members__))}"
        names = map(_format_buttons, self.discrete_actions)
        return "an integer: " + ", ".join(f"{index} {name}" for index, name in enumerate(names))

    def get_action(self, buttons: Button) -> Any:
        """Return the action for `buttons`, ignoring buttons that no action can represent."""
        if self.is_multi_binary:
            return to_multi_binary(buttons)
        for opposite_pair in (Button.LEFT | Button.RIGHT, Button.UP | Button.DOWN):
            if opposite_pair in buttons:
                buttons &= ~opposite_pair
        available_buttons = functools.reduce(operator.or_, self.discrete_actions)
        buttons = buttons & available_buttons | Button.RUN
        if buttons not in self.discrete_actions:
            buttons &= ~(Button.UP | Button.DOWN)
        return self.discrete_actions.index(buttons)

    def get_keys_to_action(self) -> dict[tuple[str, ...], Any]:
        """Return the action for each combination of the keys WASD and space, with `RUN` held."""
        return {
            keys: self.get_action(Button(sum(_BUTTONS_BY_KEY[key] for key in keys)) | Button.RUN)
            for key_count in range(1, len(_BUTTONS_BY_KEY) + 1)
            for keys in itertools.combinations(_BUTTONS_BY_KEY, key_count)
        }


def to_multi_binary(buttons: Button) -> NDArray[np.int8]:
    """Convert `buttons` to an action of the `buttons` action type, with shape (6,)."""
    return np.array([button in buttons for button in Button], np.int8)


def _format_buttons(buttons: Button) -> str:
    names = [str(button.name).lower() for button in buttons & ~Button.RUN]
    return " ".join(reversed(names)) or "still"
