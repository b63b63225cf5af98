"""The weights of the built-in reward terms."""

from dataclasses import dataclass, replace

from platformer_env.helpers.validation import validate_float

NO_LIMIT = 1e30  # also the maximum weight, so that a step's reward is finite


@dataclass(frozen=True, kw_only=True)
class Rewards:
    """The weights of the reward terms. None selects the value in the env id's dense reward.

    Progress is a difference of potentials, and each coin or enemy is rewarded once, so no cycle
    of states accumulates either reward.

    Attributes:
        progress: The reward per tile by which the distance to the exit decreases.
        win: The reward for reaching the winning exit.
        coin: The reward per collected coin.
        stomp: The reward per stomped enemy.
        death: The reward for a death by a fall, a hazard or an enemy. A negative value tends to
            produce a policy that stays idle.
        tick: The reward per simulated tick.
        progress_limit: The maximum total progress reward over a route. On a longer route, the
            reward per tile is scaled down.
        bonus_limit: The maximum total of the coin and stomp rewards per episode.
        key: The reward per collected key color.
        lock: The reward per opened lock color.
        room: The reward per room that is entered for the first time.

    Raises:
        ValueError: A weight is not a number in [-1e30, 1e30], or a limit is negative.
    """

    progress: float | None = None
    win: float | None = None
    coin: float | None = None
    stomp: float | None = None
    death: float | None = None
    tick: float | None = None
    progress_limit: float | None = None
    bonus_limit: float | None = None
    key: float | None = None
    lock: float | None = None
    room: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None:
                lower_bound = 0 if name.endswith("limit") else -NO_LIMIT
                vars(self)[name] = validate_float(f"reward {name}", value, lower_bound, NO_LIMIT)

    def copy_without_implicit_limits(self) -> "Rewards":
        """Return a copy with `NO_LIMIT` for each limit that is None and caps a nonzero weight."""
        limits = {}
        if self.progress and self.progress_limit is None:
            limits["progress_limit"] = NO_LIMIT
        if (self.coin or self.stomp) and self.bonus_limit is None:
            limits["bonus_limit"] = NO_LIMIT
        return replace(self, **limits)

    def fill_defaults(self, defaults: "Rewards") -> "Rewards":
        """Return a copy in which each field that is None has its value from `defaults`."""
        overrides = {name: value for name, value in vars(self).items() if value is not None}
        return replace(defaults, **overrides)


REWARD_PRESETS = {
    "dense": Rewards(),
    "sparse": Rewards(progress=0, win=1, coin=0, stomp=0),
    "milestones": Rewards(progress=0, win=5, coin=0, stomp=0, key=1, lock=1, room=0.5),
}
