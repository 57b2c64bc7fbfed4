"""What a learner is asked, and what it answers."""

from dataclasses import dataclass
from typing import Literal, Protocol, Self, TypeAlias

from gaussadvice._base.types import Labels
from gaussadvice._fits.fit import Correction
from gaussadvice._model.distances import Distribution

Kind: TypeAlias = Literal["mean", "gaussian", "product"]


class Statistics(Protocol):
    """`Moments` or `Counts`."""

    n: int
    labels: Labels

    def __add__(self, other: Self, /) -> Self: ...

    def since(self, earlier: Self, /) -> Self: ...


@dataclass(frozen=True, slots=True)
class Problem:
    kind: Kind
    advices: tuple[Distribution, ...]
    epsilon: float | None
    delta: float
    exact: bool
    fit_name: str | None
    """Of the user's own estimator. Code is never stored."""

    def is_met_by(self, bound: float) -> bool:
        return self.epsilon is not None and bound <= self.epsilon


@dataclass(frozen=True, slots=True)
class Claim:
    """An estimate, and a bound on its total variation from the truth."""

    distribution: Distribution
    bound: float
    correction: Correction | None = None
    """None if the advice was not used."""


@dataclass(frozen=True, slots=True)
class Verdict:
    """Where a procedure stands, or where it ended."""

    claim: Claim | None
    """None if no bound can be given."""
    n_without_advice: int
    remark: str = ""
    """Why there is no claim, or why the advice was not used."""


TOO_SMALL = "at this size, testing advice costs more than ignoring it"
