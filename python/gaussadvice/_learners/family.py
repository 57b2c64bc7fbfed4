"""What a family of distributions supplies to the one learning procedure."""

from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

S = TypeVar("S", contravariant=True)


@dataclass(slots=True)
class Fit:
    candidate: Any
    """A distribution: the advice itself if the samples give no reason to change it."""
    error: float
    """Its predicted squared error, as a fraction of what a test can accept."""
    changed: int = 0


@dataclass(slots=True)
class Look:
    accepted: bool
    error: float
    """The candidate's squared error as the fresh samples show it, on the scale of `Fit.error`."""
    noise: float
    """The standard error of that."""


class Attempt(Protocol[S]):
    """A test of one frozen candidate on fresh samples, wrong with probability at most its share."""

    def next_size(self) -> int | None:
        """How many fresh samples the next look needs; None if there are no more looks."""

    def look(self, fresh: S) -> Look: ...


class Family(Protocol[S]):
    """Only `advice_free_count`, `empirical` and the attempts bear on the guarantee."""

    advice: Any
    epsilon: float
    pilot: int
    """The fewest samples worth fitting."""

    def advice_free_count(self, share: float) -> int:
        """With this many samples, `empirical` fails with probability at most `share`."""

    def empirical(self, pool: S) -> Any: ...

    def fit(self, pool: S) -> Fit:
        """The best estimate from any number of samples, with or without advice."""

    def attempt_cost(self, share: float) -> float:
        """The typical samples that it takes to accept a perfect candidate."""

    def attempt(self, fit: Fit, share: float) -> Attempt[S]: ...

    def obstacle(self, pool: S) -> str | None:
        """Why no correction of the advice could be accepted, such as a different support."""

    def without_advice(self, pool: S) -> "Family[S]":
        """The family to fall back on after an obstacle."""
