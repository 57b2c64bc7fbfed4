"""A Gaussian's mean, when its covariance is known."""

import math
from functools import lru_cache

from gaussadvice import _core
from gaussadvice._base.laws import (
    chi_square_quantile,
    shift_total_variation,
    smallest_count,
    squared_radius,
)
from gaussadvice._certificates.exact import mean_bound, mean_statistic
from gaussadvice._learners.exact.family import Look
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.moments import Moments


@lru_cache(maxsize=4096)
def mean_count(dimension: int, epsilon: float, delta: float) -> int:
    """The fewest samples whose mean is within TV epsilon with probability 1 - delta. Exact."""
    if dimension == 0:
        return 1
    return max(1, math.ceil(chi_square_quantile(dimension, delta) / squared_radius(epsilon)))


@lru_cache(maxsize=4096)
def _typical_boundary(dimension: int, share: float) -> int:
    """The noncentrality that the test rules out when its statistic is at its mean."""
    needed = -math.log(share)
    return smallest_count(lambda b: _core.mean_evidence(dimension, dimension, b, 0) >= needed)


class MeanFamily:
    pilot, least_fresh = 4, 0
    statistic = staticmethod(mean_statistic)
    total_variation = staticmethod(shift_total_variation)

    def __init__(self, rank: int, epsilon: float) -> None:
        self.rank, self.epsilon, self.radius = rank, epsilon, squared_radius(epsilon)

    def advice_free_count(self, share: float) -> int:
        return mean_count(self.rank, self.epsilon, share)

    def advice_free_bound(self, n: int, share: float) -> float:
        return shift_total_variation(chi_square_quantile(self.rank, share) / n) if self.rank else 0

    def attempt_cost(self, share: float, candidate: object = None) -> float:
        return _typical_boundary(self.rank, share) / self.radius if self.rank else math.inf

    def look(self, fresh: Moments, candidate: Gaussian, share: float) -> Look:
        y = mean_statistic(fresh, candidate)
        return self.seen(y, fresh.n, mean_bound(y, self.rank, fresh.n, share) if share else 1.0)

    def seen(self, y: float, m: int, bound: float) -> Look:
        boundary = m * self.radius
        noise = math.sqrt(2 * self.rank + 4 * boundary) / boundary
        return Look(bound, (y - self.rank) / boundary, noise)
