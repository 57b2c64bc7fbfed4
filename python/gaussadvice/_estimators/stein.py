"""Shrinking a mean whose covariance is unknown."""

import numpy as np

from gaussadvice._base.types import Array
from gaussadvice._estimators.block import degrees_of
from gaussadvice._model.factorisation import cholesky

_SMALLEST_SHARE = 1e-13
"""An eigenvalue below this share of the largest is rounding error."""
_WELL_CONDITIONED = 1e-6


class SampleSpectrum:
    """A sample correlation's inverse root on its range, and its least eigenvalue."""

    def __init__(self, correlation: Array, count: float) -> None:
        self.dimension, self._count, self._degrees = len(correlation), count, degrees_of(count)
        self._seen: Array | None = None
        """The range, if it is not everything."""
        factors = cholesky(correlation) if self._degrees > self.dimension else None
        # This is a lower bound, and spares most samples an eigendecomposition.
        self.least_eigenvalue = 1 / float(np.square(factors[1]).sum()) if factors else 0.0
        if factors and self.least_eigenvalue > _WELL_CONDITIONED:
            self._inverse_root = factors[1]
            return
        values, vectors = np.linalg.eigh(correlation)
        seen = values > _SMALLEST_SHARE * values[-1]
        seen[: max(self.dimension - int(self._degrees), 0)] = False  # Near twins add no rank.
        self.least_eigenvalue, self._seen = float(values[0]), vectors[:, seen]
        self._inverse_root = (self._seen / np.sqrt(values[seen])).T

    def pull(self, offset: Array) -> Array:
        """How much of `offset`, the sample mean less the advice's, to take back.

        This is James and Stein's rule, and with fewer rows than columns Chetelat and Wells's. It
        moves the mean only within the span of the rows, so it cannot step far along a direction
        whose tiny variance the sample has not seen. Both dominate the sample mean in Mahalanobis
        loss.
        """
        rank, degrees = len(self._inverse_root), self._degrees
        distance = self._count / degrees * float(np.square(self._inverse_root @ offset).sum())
        spare = (max(self.dimension, degrees) if rank >= int(degrees) else degrees) - rank
        pull = max(rank - 2, 0) / (spare + 3)
        within = offset if self._seen is None else self._seen @ (offset @ self._seen)
        return within * (pull / max(distance, pull, 1e-300))
