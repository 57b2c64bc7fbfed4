"""The error of the plain estimate, for noise of any shape."""

import math
from dataclasses import dataclass

from gaussadvice._base.laws import shift_total_variation, smallest_count, squared_radius
from gaussadvice._learners.exact.gaussian import rows_lost
from gaussadvice._learners.exact.product import product_bound
from gaussadvice._learners.problem import Kind
from gaussadvice._noise.noise import Noise

_ONE_BIT, _FEW_BITS = math.sqrt(math.pi / 2) - 1, 0.3
"""An error in one fair bit has so much more TV than a Gaussian's; one in f bits, 0.3 / f more."""
_ENDLESS = 1e18
"""Counts stop here, so that they fit 64 bits."""


@dataclass(frozen=True, slots=True)
class PlainBound:
    """The plain estimate from n rows is outside it with probability `share`."""

    share: float
    quantile: float
    """Of n times the squared error."""
    lost: float = 0
    """Rows that do not count, for a covariance."""
    lumpiness: float = 1
    """How much more total variation the same error has for bits."""
    rare: int = 0
    inflation: float = 1

    @classmethod
    def of(cls, kind: Kind, noise: Noise, share: float) -> "PlainBound":
        quantile, inflation = noise.quantile(share), max(noise.inflation, 1)
        if kind == "mean":
            return cls(share, quantile)
        if kind == "gaussian":
            rank = (math.isqrt(8 * noise.features + 9) - 3) // 2
            return cls(share, quantile, rows_lost(rank, share) * inflation)
        lumpiness = 1 + min(_ONE_BIT, _FEW_BITS / noise.dimension)
        return cls(share, quantile, 0, lumpiness, noise.rare, inflation)

    def __call__(self, n: float) -> float:
        if n <= self.lost:
            return 1.0
        common = self.lumpiness * shift_total_variation(self.quantile / (n - self.lost))
        # Rare bits get the exact procedure's allowance, which needs no approximation.
        rare = product_bound(self.rare, n / self.inflation, self.share) if self.rare else 0
        return min(math.hypot(common, rare), 1.0)

    def rows_for(self, epsilon: float) -> int:
        """The fewest rows at which it is within epsilon."""
        common = self.quantile / squared_radius(epsilon / self.lumpiness)
        least = math.floor(min(common + self.lost, _ENDLESS)) + 1
        return smallest_count(lambda n: n > _ENDLESS or self(n) <= epsilon, least)
