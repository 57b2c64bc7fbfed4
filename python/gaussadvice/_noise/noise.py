"""How noisy the mean of a source's features is, as measured from its batches."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from gaussadvice import _core
from gaussadvice._base.laws import special

# The large-sample guarantee rests on these: run benchmarks/any_sampler.py after changing one.
FEWEST_ROWS = 32
"""No noise can be measured on fewer."""
FEWEST_DEGREES = 10
"""A noise level that is less certain than a chi-square with this many degrees supports no bound."""
HIDDEN_PART = 0.2
"""Of the variance that a direction could hide, this part is assumed along any error."""
_HEAVIEST_TAIL = 1.1
"""By Hill's estimate. At 1 the features have no variance, and the estimate runs a little high."""
SAFE_DEGREES = 35
"""Tails without a variance hardly ever leave this many, and rare events soon do."""

# Tuning.
_HOPED_PART = 0.1
"""With perfect advice, chance often leaves no more than this part of what could be hidden."""
_DRIFT = 0.97
"""The share of a straight line in the batches' structure from which it is called a drift."""

# These only keep the arithmetic finite.
_TINY, _MOST_DEGREES = 1e-300, 1e9

UNMIXED = (
    "the rows depend on each other over much of their number, as in a chain that has not mixed"
)
DRIFTING = "the rows drift steadily, so the source is not stationary"
DOMINATED = "a few rows dominate the sums, so the tails are too heavy for a bound"
FLAT = "a column that should vary has not moved yet"
CONSTANT = "every row is the same"


class Direction(NamedTuple):
    """One row's variance along an error e: `usual`, plus `hidden` + `excess` / |e|^2 if over 0."""

    usual: float
    hidden: float = 0
    excess: float = 0


ANY_DIRECTION = Direction(math.inf)


@dataclass(frozen=True, slots=True)
class Noise:
    """Of K, the long-run covariance of one row's whitened features: n rows' mean has K / n."""

    features: int
    trace: float
    trace_of_square: float
    loudest: float
    """The largest eigenvalue that K could have."""
    degrees: float = math.inf
    """`trace` is as uncertain as a chi-square with this many."""
    inflation: float = 1
    """`trace` over what the ideal model would give."""
    persistence: float = 1
    """How many times dependence between batches raises the loud directions' variance."""
    lags: int = 1
    """Batches further apart than this look independent."""
    axis: float = 0
    """The variance along the metric's axis if that is loud enough to be split off, or else 0."""
    off_axis: tuple[float, float] = (0, 0)
    """Then `trace_of_square` and `loudest` without it."""
    rare: int = 0
    """Bits with too few ones or zeros for a normal approximation."""
    n: int = 0
    """The rows that it was measured on."""
    trouble: str | None = None
    """Why no bound can be trusted yet."""

    @classmethod
    def ideal(cls, features: int) -> "Noise":
        return cls(features, features, features, 1)

    @classmethod
    def of(cls, survey: _core.Survey, n: int, features: int) -> "Noise":
        trouble = None
        if not survey.mixed:
            trouble = DRIFTING if survey.trend > _DRIFT else UNMIXED
        elif survey.degrees < FEWEST_DEGREES:
            trouble = UNMIXED if survey.lags > 1 else DOMINATED
        elif survey.tail > _HEAVIEST_TAIL and survey.degrees < SAFE_DEGREES:
            trouble = DOMINATED
        trace = survey.trace * n
        return cls(
            features=features,
            trace=trace,
            trace_of_square=max(survey.trace_of_square * n**2, trace**2 / max(features, 1)),
            loudest=max(survey.loudest * n, trace / max(features, 1)),
            degrees=survey.degrees,
            inflation=trace / max(features, 1),
            persistence=survey.persistence,
            lags=survey.lags,
            n=n,
            trouble=trouble,
        )

    @property
    def dimension(self) -> float:
        """The effective number of features."""
        return self.trace**2 / self.trace_of_square if self.trace else 1.0

    @property
    def loudest_off_axis(self) -> float:
        return self.off_axis[1] if self.axis else self.loudest

    @property
    def uncertainty(self) -> float:
        """The relative standard error of `trace`."""
        return math.sqrt(2 / self.degrees)

    def _shape(self) -> tuple[float, float, float]:
        """(a, b, f): n |error|^2 has about the first three moments of a + b chi2(f) (Pearson).

        tr K^3 is taken between its least, with all but one eigenvalue equal, and its most.
        """
        loudest = min(self.loudest, math.sqrt(self.trace_of_square))
        rest = self.trace_of_square - loudest**2
        least = loudest**3 + rest * min(rest / max(self.trace - loudest, _TINY), loudest)
        scale = math.sqrt(least / self.trace_of_square * loudest)
        freedom = self.trace_of_square / scale**2
        return self.trace - scale * freedom, scale, freedom

    def quantile(self, share: float) -> float:
        """What n times the squared error of the plain mean exceeds with probability `share`."""
        if not self.trace:
            return 0.0
        level, scale, freedom = self._shape()
        known = level + scale * float(special().chdtri(freedom, share))
        return known * self._doubt(share)

    def _doubt(self, share: float) -> float:
        """Fisher's F over its limit. Half the degrees pay for stopping when the estimate is low."""
        if math.isinf(self.degrees):
            return 1.0
        f, degrees = self.dimension, max(self.degrees / 2, 1)
        beta = max(float(special().betaincinv(degrees / 2, f / 2, share)), _TINY)
        return max(degrees * (1 / beta - 1) / float(special().chdtri(f, share)), 1)

    def pvalue(self, excess: float) -> float:
        """The chance that n |error|^2 exceeds its estimated mean, `trace`, by `excess`."""
        if not self.trace:
            return float(excess <= 0)
        _, scale, freedom = self._shape()
        if excess < 0:  # More skew is safe in the upper tail, but would cut the lower one short.
            scale, freedom = self.trace_of_square / self.trace, self.dimension
        ratio = max(1 + excess / (scale * freedom), 0)
        degrees = min(self.degrees * freedom / self.dimension, _MOST_DEGREES)
        return float(special().fdtrc(freedom, degrees, ratio))

    def of_error_estimate(
        self,
        n: int,
        near: float = 0,
        wander: float = 0,
        along_axis: float = 0,
        direction: Direction = ANY_DIRECTION,
    ) -> _core.ErrorNoise:
        """The noise in an estimate of a candidate's squared error from n rows.

        `near` is the fraction of pairs of batches that are left out as too close. `wander` is one
        row's variance along the candidates' offsets from their average. `direction` is what
        `Survey.error_direction` gives.
        """
        square, loudest = self.off_axis if self.axis else (self.trace_of_square, self.loudest)
        rest = max(square - loudest**2, 0)
        # tr K^3 is least when the other eigenvalues are all equal.
        cube = rest * min(rest / max(self.trace - self.axis - loudest, _TINY), loudest)
        return _core.ErrorNoise(
            loudest / n,
            2 * (rest + square * near / (1 - near)) / n**2,
            4 * wander / n,
            8 * cube / n**3,
            max(self.degrees, 1),
            self.axis / n,
            abs(along_axis),
            *(part / n for part in direction),
        )

    def hoped_direction(self, batches: int) -> Direction:
        """What `Survey.error_direction` would give for perfect advice, from so many batches."""
        if not self.trace:
            return ANY_DIRECTION
        square = self.off_axis[0] if self.axis else self.trace_of_square
        usual = square / max(self.trace - self.axis, _TINY)
        return Direction(usual, _HOPED_PART * math.sqrt(square / batches))
