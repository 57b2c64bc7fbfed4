"""Tests of one frozen candidate on fresh samples, each wrong with probability at most its share."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TypeAlias

from gaussadvice import _core
from gaussadvice._learners.exact.family import AnyFamily, Look
from gaussadvice._learners.exact.mean import MeanFamily
from gaussadvice._learners.problem import Statistics
from gaussadvice._model.distances import Distribution
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.moments import Moments

LOOKS = (
    (0.3, 0.0),
    (0.72, 0.27),
    (1.0, 0.27),
    (1.33, 0.2),
    (1.75, 0.12),
    (2.4, 0.07),
    (3.4, 0.04),
    (5.0, 0.02),
    (8.0, 0.01),
)
"""(multiple of the expected cost, part of the share). The proof needs the parts to sum to at most
1. A look with no share can only give up."""

# Tuning. None of these bears on the guarantee.
_NEARLY, _MEDIAN_WAY = 0.85, 0.55
"""For forecasts: tests pass, in the median, somewhat before they should on average."""
_FIRST_LOOK = 0.3
"""A sequential test first looks at this multiple of its expected cost."""
_PACE, _LEAST_GROWTH = 0.2, 1.025
"""Then it goes this part of the way to where it should pass, but at least so much further."""
_MOST_LACKING = 3
"""Evidence against the candidate lengthens a step only up to this many times what is needed."""


@dataclass(frozen=True, slots=True)
class ScheduledAttempt:
    """Its looks are fixed in advance, and each has its own part of the share."""

    looks: tuple[tuple[int, float], ...]
    """The fresh samples and the share of each look that is still to come."""

    @classmethod
    def planned(cls, cost: float, share: float, least: int) -> ScheduledAttempt:
        looks = (
            (least + i + math.ceil(multiple * max(cost - least, 1)), part * share)
            for i, (multiple, part) in enumerate(LOOKS)
        )
        return cls(tuple(looks))

    @property
    def next_size(self) -> int | None:
        return self.looks[0][0] if self.looks else None

    def look(
        self, family: AnyFamily, fresh: Statistics, candidate: Distribution
    ) -> tuple[Look, ScheduledAttempt]:
        _, share = self.looks[0]
        return family.look(fresh, candidate, share), ScheduledAttempt(self.looks[1:])

    def likely_size(self, m: int, usual: float) -> float:
        """At which it will probably end, having seen m samples, if it usually takes `usual`."""
        likely = (size for size, share in self.looks if share and size >= _NEARLY * usual)
        return next(likely, usual)

    def closing_bound(self, family: AnyFamily, fresh: Statistics, candidate: Distribution) -> float:
        """If the samples end here, this look takes the place of all that were to come."""
        return family.look(fresh, candidate, math.fsum(share for _, share in self.looks)).bound


@dataclass(slots=True)  # Never changed, but one is made at every look, and frozen ones are slow.
class SequentialAttempt:
    """For a mean. Looks are free by Ville's inequality, so it looks more often near its goal."""

    share: float
    expected: float
    """The candidate's predicted squared error, over the radius."""
    cost: float
    next_size: int

    @classmethod
    def planned(cls, cost: float, share: float, expected: float) -> SequentialAttempt:
        return cls(share, expected, cost, math.ceil(_FIRST_LOOK * cost))

    def look(
        self, family: AnyFamily, fresh: Statistics, candidate: Distribution
    ) -> tuple[Look, SequentialAttempt]:
        assert isinstance(family, MeanFamily)
        assert isinstance(fresh, Moments)
        assert isinstance(candidate, Gaussian)
        m = fresh.n
        y = family.statistic(fresh, candidate)
        needed = -math.log(self.share)
        evidence = _core.mean_evidence(y, family.rank, m * family.radius, self.expected)
        # Evidence grows with the square of the count.
        lacking = min(max(1 - evidence / needed, 0), _MOST_LACKING)
        size = max(math.sqrt(m * m + _PACE * lacking * self.cost**2), _LEAST_GROWTH * m)
        look = family.seen(y, m, family.epsilon if evidence >= needed else 1.0)
        return look, SequentialAttempt(self.share, self.expected, self.cost, math.ceil(size))

    def likely_size(self, m: int, usual: float) -> float:
        return math.sqrt(m * m + (self.next_size**2 - m * m) * _MEDIAN_WAY / _PACE)

    def closing_bound(self, family: AnyFamily, fresh: Statistics, candidate: Distribution) -> float:
        """The least distance that the same bets rule out."""
        assert isinstance(family, MeanFamily)
        assert isinstance(fresh, Moments)
        assert isinstance(candidate, Gaussian)
        y = max(family.statistic(fresh, candidate), family.rank)
        boundary = fresh.n * family.radius
        ruled_out = _core.mean_ruled_out(y, family.rank, boundary, self.expected, self.share)
        return family.total_variation(ruled_out / fresh.n)


Attempt: TypeAlias = ScheduledAttempt | SequentialAttempt
