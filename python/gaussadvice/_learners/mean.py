"""A Gaussian's mean, when its covariance is known."""

import math
from functools import lru_cache

from gaussadvice import _core
from gaussadvice._base.laws import chi_square_quantile, smallest_count, squared_radius
from gaussadvice._learners.family import Fit, Look
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.mean_fit import fit_mean
from gaussadvice._model.moments import Moments
from gaussadvice._model.support import support_mismatch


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
    pilot = 4

    def __init__(self, noise: Gaussian, epsilon: float, advised: bool = True) -> None:
        self.noise, self.epsilon, self.budget = noise, epsilon, squared_radius(epsilon)
        self.advice = noise if advised and noise.rank else None

    def advice_free_count(self, share: float) -> int:
        return mean_count(self.noise.rank, self.epsilon, share)

    def empirical(self, pool: Moments) -> Gaussian:
        return self.noise._moved_to(pool._mean)

    def fit(self, pool: Moments) -> Fit:
        if self.advice is None:
            return Fit(self.empirical(pool), math.inf)
        candidate, fit = fit_mean(pool, self.noise)
        return Fit(candidate, fit.risk / pool.n / self.budget, int(fit.changed))

    def attempt_cost(self, share: float) -> float:
        return _typical_boundary(self.noise.rank, share) / self.budget

    def attempt(self, fit: Fit, share: float) -> "SequentialAttempt":
        return SequentialAttempt(fit, share, self.budget, self.attempt_cost(share))

    def obstacle(self, pool: Moments) -> str | None:
        return support_mismatch(pool, self.noise) if self.advice else None

    def without_advice(self, pool: Moments) -> "MeanFamily":
        return MeanFamily(self.noise, self.epsilon, advised=False)


class SequentialAttempt:
    """Looks are free by Ville's inequality, so it looks more often as it nears its goal."""

    def __init__(self, fit: Fit, share: float, budget: float, cost: float) -> None:
        self._candidate: Gaussian = fit.candidate
        self._expected, self._budget, self._needed = fit.error, budget, -math.log(share)
        self._cost = cost / (1 - fit.error)
        self._next = math.ceil(0.3 * self._cost)

    def next_size(self) -> int:
        return self._next

    def look(self, fresh: Moments) -> Look:
        whitening, m = self._candidate._whitening, fresh.n
        y = _core.mean_statistic(m, whitening.whiten(fresh._mean - self._candidate._mean))
        boundary = m * self._budget
        evidence = _core.mean_evidence(y, whitening.rank, boundary, self._expected)
        # Evidence grows with the square of the count: go part of the way to where it would suffice.
        lacking = min(max(1 - evidence / self._needed, 0), 3)
        self._next = math.ceil(max(math.sqrt(m * m + 0.2 * lacking * self._cost**2), 1.025 * m))
        noise = math.sqrt(2 * whitening.rank + 4 * boundary) / boundary
        return Look(evidence >= self._needed, (y - whitening.rank) / boundary, noise)
