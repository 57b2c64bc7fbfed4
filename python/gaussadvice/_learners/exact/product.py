"""A binary product distribution."""

import math
from functools import lru_cache

import numpy as np

from gaussadvice import _core
from gaussadvice._base.laws import smallest_count
from gaussadvice._base.types import Array
from gaussadvice._learners.exact.family import TYPICAL_PART, Look
from gaussadvice._model.counts import Counts
from gaussadvice._model.product import BinaryProduct

SHAPE, SHAPE_FROM = 0.6, 20
"""From this many rows, n KL(frequency || p) has a moment generating function no larger than that of
a gamma law of this shape, whatever p is. The tests check it by enumeration; Agrawal proves it for
shape 1 and any n."""

_RARE_VARIANCE = 0.2
"""Tuning: a count with less variance than this has a smaller deviance than a normal one would."""
_STEPS_PER_UNIT = 4
"""Tuning: how finely the cost of a test is searched for, and the fewest steps that it takes."""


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


def product_bound(dimension: int, n: float, delta: float) -> float:
    """The TV that the frequencies of n samples achieve with probability 1 - delta."""
    if n < SHAPE_FROM:
        return 1.0
    fine = 1e-3  # The count is inverse to the square of epsilon.
    return min(fine * math.sqrt(product_count(dimension, fine, delta) / n), 1.0)


def _typical_deviance(count: int, q: Array) -> float:
    """Roughly that of a perfect candidate."""
    spread = count * q * (1 - q)
    rare = np.maximum(spread[spread < _RARE_VARIANCE], 1e-300)
    return len(q) - len(rare) + float((-2 * rare * np.log(rare)).sum())


class ProductFamily:
    pilot, least_fresh = 100, 0

    def __init__(self, rank: int, epsilon: float) -> None:
        self.rank, self.epsilon = rank, epsilon
        self.radius = 4 * epsilon**2  # Of twice the KL divergence, by Pinsker's inequality.

    def advice_free_count(self, share: float) -> int:
        return product_count(self.rank, self.epsilon, share)

    def advice_free_bound(self, n: int, share: float) -> float:
        return product_bound(self.rank, n, share)

    def attempt_cost(self, share: float, candidate: BinaryProduct | None = None) -> float:
        q = np.full(self.rank, 0.5) if candidate is None else candidate.probabilities
        step = math.ceil(math.sqrt(self.rank) / self.radius / _STEPS_PER_UNIT)

        def accepts(steps: int) -> bool:
            m = steps * step
            typical = _typical_deviance(m, q)
            return _core.product_tv_bound(typical, m, q, TYPICAL_PART * share) <= self.epsilon

        return step * smallest_count(accepts, _STEPS_PER_UNIT)

    def look(self, fresh: Counts, candidate: BinaryProduct, share: float) -> Look:
        m, q = fresh.n, candidate.probabilities
        statistic = float(np.square(_core.signed_root_deviances(m, fresh.tallies, q)).sum())
        bound = _core.product_tv_bound(statistic, m, q, share) if share else 1.0
        typical, boundary = _typical_deviance(m, q), m * self.radius
        noise = math.sqrt(2 * typical + 4 * boundary) / boundary
        return Look(bound, (statistic - typical) / boundary, noise)
