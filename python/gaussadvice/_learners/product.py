"""A binary product distribution."""

import math
from functools import lru_cache

import numpy as np

from gaussadvice import _core
from gaussadvice._base.laws import smallest_count
from gaussadvice._base.types import Array
from gaussadvice._learners.family import Fit, Look
from gaussadvice._learners.scheduled import TYPICAL_PART, ScheduledAttempt
from gaussadvice._model.counts import Counts
from gaussadvice._model.product import BinaryProduct

SHAPE, SHAPE_FROM = 0.6, 20
"""From this many rows, n KL(frequency || p) has a moment generating function no larger than that of
a gamma law of this shape, whatever p is. The tests check it by enumeration; Agrawal proves it for
shape 1 and any n."""


@lru_cache(maxsize=4096)
def product_count(dimension: int, epsilon: float, delta: float) -> int:
    """Samples for which the frequencies are within TV epsilon with probability 1 - delta."""

    def count(shape: float) -> int:
        def is_enough(n: int) -> bool:
            # Pinsker's inequality, and Chernoff's bound for the gamma law.
            excess = 2 * n * epsilon**2 / shape - 1
            return excess > 0 and shape * (excess - math.log1p(excess)) >= -math.log(delta)

        return smallest_count(is_enough)

    return min(count(dimension), max(count(SHAPE * dimension), SHAPE_FROM))


def _typical_deviance(count: int, q: Array) -> float:
    """Roughly that of a perfect candidate."""
    spread = count * q * (1 - q)
    rare = np.maximum(spread[spread < 0.2], 1e-300)
    return len(q) - len(rare) + float((-2 * rare * np.log(rare)).sum())


class ProductFamily:
    pilot = 100

    def __init__(self, advice: BinaryProduct | None, dimension: int, epsilon: float) -> None:
        self.advice, self.dimension, self.epsilon = advice, dimension, epsilon
        self._budget = 4 * epsilon**2

    def advice_free_count(self, share: float) -> int:
        return product_count(self.dimension, self.epsilon, share)

    def empirical(self, pool: Counts) -> BinaryProduct:
        return pool.distribution

    def fit(self, pool: Counts) -> Fit:
        if self.advice is None:
            return Fit(self.empirical(pool), math.inf)
        q = self.advice._p
        scores = _core.signed_root_deviances(pool.n, pool._ones, q).clip(-1e6, 1e6)
        # Where an outcome is rare its score is far from normal, and only a gross error can be seen.
        judged = (pool.n * q * (1 - q) >= 3) | (np.abs(scores) > 4 + math.sqrt(math.log(len(q))))
        shrunk, fit = _core.shrink(scores[judged])
        if fit.risk == 0:
            return Fit(self.advice, 0)
        # Scores are nearly linear in the arcsine of the root, where the noise is constant.
        start, seen = (
            np.arcsin(np.sqrt(p[judged])) for p in (q, (pool._ones + 0.25) / (pool.n + 0.5))
        )
        kept = np.divide(
            shrunk, scores[judged], out=np.zeros_like(shrunk), where=shrunk * scores[judged] > 0
        )
        p = q.copy()
        p[judged] = np.sin(start + kept.clip(max=1) * (seen - start)) ** 2
        error = max(fit.risk, fit.changed) / pool.n / self._budget
        return Fit(BinaryProduct._of(p, self.advice.labels), error, int(fit.changed))

    def attempt_cost(self, share: float) -> float:
        assert self.advice is not None
        return self._cost(self.advice._p, share)

    def _cost(self, q: Array, share: float) -> int:
        def accepts(steps: int) -> bool:
            m = steps * step
            return (
                _core.product_tv_bound(_typical_deviance(m, q), m, q, TYPICAL_PART * share)
                <= self.epsilon
            )

        step = math.ceil(math.sqrt(self.dimension) / self._budget / 4)
        return step * smallest_count(accepts, 4)

    def attempt(self, fit: Fit, share: float) -> ScheduledAttempt[Counts]:
        q = fit.candidate._p

        def judge(fresh: Counts, part: float) -> Look:
            m, roots = fresh.n, _core.signed_root_deviances(fresh.n, fresh._ones, q)
            statistic, boundary = float(np.square(roots).sum()), m * self._budget
            bound = _core.product_tv_bound(statistic, m, q, part) if part else 1
            typical = _typical_deviance(m, q)
            noise = math.sqrt(2 * typical + 4 * boundary) / boundary
            return Look(bound <= self.epsilon, (statistic - typical) / boundary, noise)

        return ScheduledAttempt(judge, self._cost(q, share) / (1 - fit.error), share, 0)

    def obstacle(self, pool: Counts) -> None:
        return None

    def without_advice(self, pool: Counts) -> "ProductFamily":
        return ProductFamily(None, self.dimension, self.epsilon)
