"""A Gaussian's mean and covariance."""

import math
from functools import lru_cache

from gaussadvice import _core
from gaussadvice._base.laws import (
    chi_square_quantile,
    shift_total_variation,
    smallest_count,
    squared_radius,
)
from gaussadvice._certificates.exact import likelihood_ratio, null_moments
from gaussadvice._learners.exact.family import TYPICAL_PART, Look
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.moments import Moments
from gaussadvice._model.support import support_mismatch


def pilot_rows(rank: int) -> int:
    """Tuning: the fewest rows whose covariance is worth fitting."""
    return 3 * rank + 20


def rows_lost(dimension: int, delta: float) -> float:
    """What the empirical Gaussian needs beyond its chi-square limit.

    This covers the spread of the sample's eigenvalues and the long tail of a small variance;
    benchmarks/guarantees.py checks it.
    """
    return dimension + 1 - math.log(delta)


def _limit(dimension: int, delta: float) -> float:
    return chi_square_quantile(max(dimension * (dimension + 3) / 2, 1), delta)


@lru_cache(maxsize=4096)
def gaussian_count(dimension: int, epsilon: float, delta: float) -> int:
    """Samples for which the empirical Gaussian is within TV epsilon with probability 1 - delta."""
    limit = _limit(dimension, delta) / squared_radius(epsilon)
    return math.ceil(limit + rows_lost(dimension, delta))


@lru_cache(maxsize=4096)
def _attempt_cost(dimension: int, epsilon: float, share: float) -> int:
    def accepts(count: int) -> bool:
        typical = null_moments(dimension, count)[0]
        return _core.gaussian_tv_bound(typical, dimension, count, TYPICAL_PART * share) <= epsilon

    return smallest_count(accepts, dimension + 2)


class GaussianFamily:
    def __init__(self, rank: int, epsilon: float) -> None:
        self.rank, self.epsilon, self.radius = rank, epsilon, squared_radius(epsilon)
        self.pilot, self.least_fresh = pilot_rows(rank), rank + 1

    def advice_free_count(self, share: float) -> int:
        return gaussian_count(self.rank, self.epsilon, share)

    def advice_free_bound(self, n: int, share: float) -> float:
        useful = n - rows_lost(self.rank, share)
        return shift_total_variation(_limit(self.rank, share) / useful) if useful > 0 else 1.0

    def attempt_cost(self, share: float, candidate: object = None) -> float:
        return _attempt_cost(self.rank, self.epsilon, share) if self.rank else math.inf

    def look(self, fresh: Moments, candidate: Gaussian, share: float) -> Look:
        m = fresh.n
        if m <= self.rank or candidate.rank != self.rank or support_mismatch(fresh, candidate):
            return Look(1.0, math.inf, 0)
        statistic = likelihood_ratio(fresh, candidate)
        bound = _core.gaussian_tv_bound(statistic, self.rank, m, share) if share else 1.0
        (mean, variance), boundary = null_moments(self.rank, m), m * self.radius
        noise = math.sqrt(variance + 4 * boundary) / boundary
        return Look(bound, (statistic - mean) / boundary, noise)
