"""Terms: Python functions of one env's state that are compiled into the step kernel."""

from platformer_env.terms.ray_cast import make_ray_cast
from platformer_env.terms.state import Entity, StateView, TermState
from platformer_env.terms.storage import TermArray, TermVariable
from platformer_env.terms.term import TermError
from platformer_env.tracing.values import TracedValue

__all__ = [
    "Entity",
    "StateView",
    "TermArray",
    "TermError",
    "TermState",
    "TermVariable",
    "TracedValue",
    "make_ray_cast",
]
