"""Sample sizes and thresholds for the tolerant testers (Algorithms 2 and 3).

A question is whether a block of some size is within distance `near`, or at least `far` away. One
design answers many questions from the same rounds.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

from gaussadvice._base.laws import smallest_count, special
from gaussadvice._base.options import one_of
from gaussadvice.testers.majority import (
    LEAST_BATCH,
    Vote,
    cantelli,
    cheapest_vote,
    printed_rounds,
    rounds_needed,
)

CONSTANTS = ("tight", "printed")

# The paper's proofs rest on these factors in its batch sizes.
_PRINTED_MEAN_FACTOR = 16
_PRINTED_COVARIANCE_FACTOR = 3200

# Where double precision gives out.
LEAST_LEVEL, MOST_LEVEL = 1e-100, 1e100
"""Squares of the distances that are tested must neither underflow nor overflow."""
_CERTAIN_SEPARATION = 200
"""In deviations. Beyond this the chance of an error underflows."""
_MOST_NONCENTRALITY = 1e9
"""Beyond this SciPy's noncentral law is replaced by a bound on it."""


@dataclass(frozen=True)
class MeanQuestion:
    """The statistic is y = n |mean|^2, whose law is known exactly."""

    size: int
    near: float
    far: float

    def printed_batch(self) -> int:
        gap = self.far**2 - self.near**2
        return math.ceil(_PRINTED_MEAN_FACTOR * math.sqrt(self.size) / gap)

    def _roots(self, n: int) -> tuple[float, float]:
        """On this scale the statistic is nearly normal, with a constant variance."""
        near, far = (math.sqrt(n * r * r + (self.size - 1) / 2) for r in (self.near, self.far))
        return near, far

    def threshold(self, n: int, printed: bool) -> float:
        """A round of n rows accepts if its statistic is at most this."""
        if printed:
            return self.size + n * (self.near**2 + self.far**2) / 2
        return (sum(self._roots(n)) / 2) ** 2 + (self.size - 1) / 2

    def error(self, n: int, printed: bool) -> float:
        """The chance that such a round is wrong, at the worse of the two boundaries."""
        near, far = self._roots(n)
        if far - near > _CERTAIN_SEPARATION:
            return 0.0
        from scipy.stats import ncx2

        cut = self.threshold(n, printed)
        low, high = n * self.near**2, n * self.far**2
        if high > _MOST_NONCENTRALITY:
            # The length of the vector is within a chi variable of that of its mean.
            margin = min(math.sqrt(cut) - math.sqrt(low), math.sqrt(high) - math.sqrt(cut))
            return float(special().chdtrc(self.size, margin**2))
        false_rejection = ncx2.sf(cut, self.size, low)
        false_acceptance = special().chndtr(cut, self.size, high)
        return float(max(false_rejection, false_acceptance))


@dataclass(frozen=True)
class CovarianceQuestion:
    """The statistic is T_n. Centring a batch of n rows leaves n - 1 to compute it from."""

    size: int
    near: float
    far: float

    def printed_batch(self) -> int:
        if self.near < LEAST_LEVEL:
            raise ValueError("the printed sample size divides by epsilon1; use constants='tight'")
        gap = self.far**2 - self.near**2
        terms = 1 / self.near**2, (self.near**2 / gap) ** 2, 2 * (self.far / gap) ** 2
        return math.ceil(_PRINTED_COVARIANCE_FACTOR * self.size * max(terms)) + 1

    def _deviation(self, n: int, f: float) -> float:
        """Lemma B.7's, at its largest over covariances at Frobenius distance f from I."""
        k, m = self.size, n - 1
        trace_of_square = (math.sqrt(k) + f) ** 2
        trace_of_fourth = k + 4 * math.sqrt(k) * f + 6 * f**2 + 4 * f**3 + f**4
        from_pairs = 4 * (trace_of_square**2 + trace_of_fourth) / (m * (m - 1))
        from_rows = 8 * (f + f * f) ** 2 / m
        return math.sqrt(from_pairs + from_rows)

    def threshold(self, n: int, printed: bool) -> float:
        low, high = self._deviation(n, self.near), self._deviation(n, self.far)
        part = 0.5 if printed else low / (low + high)
        return self.near**2 + part * (self.far**2 - self.near**2)

    def error(self, n: int, printed: bool) -> float:
        cut = self.threshold(n, printed)
        return max(cantelli(self._deviation(n, f), abs(cut - f * f)) for f in (self.near, self.far))


Question = MeanQuestion | CovarianceQuestion


@lru_cache(maxsize=256)
def design(questions: tuple[Question, ...], delta: float, constants: str) -> Vote:
    """Rounds after which each question is answered wrongly with probability at most delta."""
    printed = one_of("constants", constants, CONSTANTS) == "printed"

    def worst(batch: int) -> float:
        return max(question.error(batch, printed) for question in questions)

    if printed:
        batch = max(LEAST_BATCH, *(question.printed_batch() for question in questions))
        return Vote(rounds_needed(worst(batch), delta, printed_rounds(delta)), batch)
    if isinstance(questions[0], MeanQuestion):
        # With the exact law, one large round beats any majority.
        batch = smallest_count(lambda n: all(q.error(n, False) <= delta for q in questions))
        return Vote(1, batch)
    return cheapest_vote(worst, delta)
