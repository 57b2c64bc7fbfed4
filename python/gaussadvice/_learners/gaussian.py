"""A Gaussian's mean and covariance."""

import math
from functools import lru_cache

import numpy as np

from gaussadvice import _core
from gaussadvice._base.laws import chi_square_quantile, smallest_count, squared_radius
from gaussadvice._certificates.certify import likelihood_ratio
from gaussadvice._learners.family import Fit, Look
from gaussadvice._learners.scheduled import TYPICAL_PART, ScheduledAttempt
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.moments import Moments
from gaussadvice._model.support import rank_shortfall, support_mismatch


@lru_cache(maxsize=4096)
def gaussian_count(dimension: int, epsilon: float, delta: float) -> int:
    """Samples for which the empirical Gaussian is within TV epsilon with probability 1 - delta.

    The chi-square term is the limit for many samples. The others cover the spread of the sample's
    eigenvalues and the long tail of a small variance; benchmarks/guarantees.py checks them.
    """
    limit = chi_square_quantile(max(dimension * (dimension + 3) / 2, 1), delta)
    return math.ceil(limit / squared_radius(epsilon) + dimension + 1 - math.log(delta))


def _null_moments(dimension: int, count: int) -> tuple[float, float]:
    """The mean and the variance of the likelihood ratio of a perfect candidate."""
    step = 1e-3 * (1 - dimension / count)
    up, down = (_core.null_log_transform(dimension, count, t) for t in (step, -step))
    return (down - up) / (2 * step), (up + down) / step**2


@lru_cache(maxsize=4096)
def _attempt_cost(dimension: int, epsilon: float, share: float) -> int:
    def accepts(count: int) -> bool:
        typical = _null_moments(dimension, count)[0]
        return _core.gaussian_tv_bound(typical, dimension, count, TYPICAL_PART * share) <= epsilon

    return smallest_count(accepts, dimension + 2)


class GaussianFamily:
    def __init__(self, advice: Gaussian | None, dimension: int, epsilon: float) -> None:
        self.rank = advice.rank if advice else dimension
        self.advice, self.dimension, self.epsilon = advice, dimension, epsilon
        self.pilot = 4 * self.rank + 20
        self._budget = 4 * epsilon**2  # Of twice the KL divergence, by Pinsker's inequality.

    def advice_free_count(self, share: float) -> int:
        return gaussian_count(self.rank, self.epsilon, share)

    def empirical(self, pool: Moments) -> Gaussian:
        return pool.distribution

    def fit(self, pool: Moments) -> Fit:
        # With no advice, the sample's variances are the natural thing to shrink toward.
        variances = pool._full_scatter.diagonal() / max(pool.n - 1, 1)
        advice = self.advice or Gaussian._of(pool._mean, variances, pool.labels)
        if pool.n < 3 or not advice.rank:
            return Fit(advice, math.inf)
        whitening, root_n = advice._whitening.symmetric, math.sqrt(pool.n)
        sample = whitening.whiten_matrix(pool._covariance)
        covariance, risk, changed = _core.fit_covariance(sample, pool.n - 1)
        noise = np.sqrt(covariance.diagonal()) / root_n
        shift, mean_fit = _core.shrink(whitening.whiten(pool._mean - advice._mean) / noise)
        if risk + mean_fit.risk == 0:
            return Fit(advice, 0)
        mean = advice._mean + whitening.colour(shift * noise)
        candidate = Gaussian._of(mean, whitening.colour_matrix(covariance), advice.labels)
        error = (risk + mean_fit.risk) / pool.n / self._budget
        return Fit(candidate, error, int(changed + mean_fit.changed))

    def attempt_cost(self, share: float) -> float:
        return _attempt_cost(self.rank, self.epsilon, share) if self.rank else math.inf

    def attempt(self, fit: Fit, share: float) -> ScheduledAttempt[Moments]:
        def judge(fresh: Moments, part: float) -> Look:
            if fit.candidate.rank != self.rank or support_mismatch(fresh, fit.candidate):
                return Look(False, math.inf, 0)
            m, statistic = fresh.n, likelihood_ratio(fresh, fit.candidate)
            bound = _core.gaussian_tv_bound(statistic, self.rank, m, part) if part else 1
            (mean, variance), boundary = _null_moments(self.rank, m), m * self._budget
            noise = math.sqrt(variance + 4 * boundary) / boundary
            return Look(bound <= self.epsilon, (statistic - mean) / boundary, noise)

        cost = self.attempt_cost(share) / (1 - fit.error)
        return ScheduledAttempt(judge, cost, share, self.rank + 1)

    def obstacle(self, pool: Moments) -> str | None:
        if self.advice is None:
            return None
        return support_mismatch(pool, self.advice) or rank_shortfall(pool, self.rank)

    def without_advice(self, pool: Moments) -> "GaussianFamily":
        # Rows that keep to the advice's support span no more dimensions than it does.
        inside = self.advice is not None and not support_mismatch(pool, self.advice)
        return GaussianFamily(None, self.rank if inside else self.dimension, self.epsilon)
