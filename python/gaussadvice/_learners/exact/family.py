"""What the exact procedure needs to know of a family. All of it bears on the guarantee."""

from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, TypeVar

from gaussadvice._learners.problem import Statistics
from gaussadvice._model.distances import Distribution

D_contra = TypeVar("D_contra", bound=Distribution, contravariant=True)
S_contra = TypeVar("S_contra", bound=Statistics, contravariant=True)

TYPICAL_PART = 0.27
"""Of its share, what a scheduled attempt has at the look at which it usually passes."""


@dataclass(slots=True)
class Look:
    bound: float
    """On the candidate's total variation from the truth; 1 if there is none."""
    error: float
    """The candidate's squared error as the fresh samples show it, over what a test can accept."""
    noise: float
    """The standard error of that."""


class Family(Protocol[D_contra, S_contra]):
    epsilon: float
    rank: int
    pilot: int
    """The fewest samples worth fitting."""
    least_fresh: int
    """A test needs more samples than this."""
    radius: float
    """About the squared error, in whitened features, that a test can accept."""

    def advice_free_count(self, share: float) -> int:
        """With this many samples, the empirical estimate fails with probability at most `share`."""

    def advice_free_bound(self, n: int, share: float) -> float:
        """The same the other way round: the total variation that n samples achieve."""

    def attempt_cost(self, share: float, candidate: D_contra | None = None) -> float:
        """The typical samples that it takes to accept a perfect candidate."""

    def look(self, fresh: S_contra, candidate: D_contra, share: float) -> Look:
        """For one look, at a number of fresh samples that was fixed beforehand."""


AnyFamily: TypeAlias = Family[Any, Any]
