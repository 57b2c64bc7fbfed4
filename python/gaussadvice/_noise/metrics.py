"""Whitened features of batches, in which a squared length measures a distribution's error."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from gaussadvice import _core
from gaussadvice._base.laws import shift_total_variation
from gaussadvice._base.types import Array
from gaussadvice._inputs.covariance import inverse_or_zero
from gaussadvice._model.batch_sums import BatchSums, width_of
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._noise.noise import CONSTANT, DOMINATED, Noise

RARE_COUNT = 8
"""A bit with fewer independent ones, or zeros, than this is beyond the normal approximation."""
_FALLING_VARIANCES = 1.8
"""Several variances that fall, with a shift, act as a shift of r^2 / (1 - this r^2) at worst."""
_FAIR_VARIANCE = 0.25
_LARGEST_EXPONENT = 10
"""Far past where a bound reaches 1, and far short of overflow."""


class Metric:
    """Acts on rows of sums, laid out as `BatchSums` has them, and on differences of such rows."""

    features: int

    @property
    def linear_features(self) -> int:
        """How many of the first features are linear in the rows."""
        return self.features

    def whiten(self, sums: Array) -> Array:
        raise NotImplementedError

    @cached_property
    def axis(self) -> Array:
        """The unit vector along which a factor that is common to all the columns adds noise."""
        return np.full(self.features, 1 / math.sqrt(max(self.features, 1)))

    def total_variation(self, squared_error: float) -> float:
        """The most that it can be, for a candidate with this error."""
        raise NotImplementedError

    def whiten_batches(self, sums: Array) -> tuple[Array, Array]:
        """Rows, and a factor for each column, that are the whitened sums once multiplied."""
        return self.whiten(sums), np.ones(self.features)

    def completed(self, noise: Noise, batches: BatchSums) -> Noise:
        """With what the batches' inner products cannot show."""
        has_moved = batches.whole[-1].any() or batches.whole.any()  # The first is nearly free.
        return noise if has_moved else replace(noise, trouble=CONSTANT)


class MeanMetric(Metric):
    """Rows whitened by a yardstick."""

    def __init__(self, yardstick: Gaussian) -> None:
        self._yardstick, self.features = yardstick, yardstick.rank

    def whiten(self, sums: Array) -> Array:
        return np.ascontiguousarray(self._yardstick.whitening.whiten(sums))

    def total_variation(self, squared_error: float) -> float:
        return shift_total_variation(squared_error)

    def whiten_batches(self, sums: Array) -> tuple[Array, Array]:
        if not self._yardstick.spread.is_diagonal:
            return super().whiten_batches(sums)
        return sums, inverse_or_zero(np.sqrt(self._yardstick.varying[0]))  # With no copy.

    def completed(self, noise: Noise, batches: BatchSums) -> Noise:
        """A column that has not moved may hide a rare event, so it gets the yardstick's noise."""
        if batches.whole[-1].all():
            return noise
        unmoved = (batches.whole[-1] == 0) & (self._yardstick.varying[0] > 0)
        silent = np.count_nonzero(~batches.whole[:, unmoved].any(axis=0))
        if not silent:
            return noise
        noise = replace(
            noise,
            trace=noise.trace + silent,
            trace_of_square=noise.trace_of_square + silent,
            loudest=max(noise.loudest, 1),
        )
        return super().completed(noise, batches)


class GaussianMetric(Metric):
    """z and (z z' - I) / sqrt 2, for rows z whitened by a candidate."""

    def __init__(self, candidate: Gaussian, origin: Array) -> None:
        self._whitening, self._shift = candidate.whitening.matrix, candidate.location - origin
        self.features = width_of(candidate.rank, products=True)

    @property
    def linear_features(self) -> int:
        return len(self._whitening)

    def whiten(self, sums: Array) -> Array:
        return _core.whiten_products(sums, self._shift, self._whitening)

    @cached_property
    def axis(self) -> Array:
        """That of the identity matrix: heavy tails move all the variances together."""
        rank, axis = len(self._whitening), np.zeros(self.features)
        rows = np.arange(rank)
        axis[rank + rows * (rows + 3) // 2] = 1 / math.sqrt(max(rank, 1))
        return axis

    def total_variation(self, squared_error: float) -> float:
        return gaussian_total_variation(squared_error)


def gaussian_total_variation(squared_error: float) -> float:
    """The worst case is a fall in one variance, or for small errors in a few."""
    variance = 1 - math.sqrt(2 * squared_error)
    if variance <= 0:
        return 1.0
    several = shift_total_variation(squared_error / (1 - _FALLING_VARIANCES * squared_error))
    if variance == 1:
        return several
    crossing = math.sqrt(math.log(variance) / (variance - 1) / 2)
    return max(several, math.erf(crossing) - math.erf(crossing * math.sqrt(variance)))


class BitMetric(Metric):
    """Bits over their deviations under a candidate, with a floor for those that are rare."""

    def __init__(self, p: Array, n: int, inflation: float) -> None:
        variances = p * (1 - p)
        floor = min(RARE_COUNT * max(inflation, 1) / n, _FAIR_VARIANCE)
        self._scale, self.features = 1 / np.sqrt(np.maximum(variances, floor)), len(p)
        self._rare = int(np.count_nonzero(variances < floor))
        self._floored = self._rare * floor
        self._ideal_trace = float(variances @ self._scale**2)

    def whiten(self, sums: Array) -> Array:
        return sums * self._scale

    def total_variation(self, squared_error: float) -> float:
        """Common bits by their chi-square divergence, and rare ones by their l1 distance."""
        common = math.expm1(min(squared_error, _LARGEST_EXPONENT)) / 4
        return min(math.sqrt(common + self._floored * squared_error), 1.0)

    def whiten_batches(self, sums: Array) -> tuple[Array, Array]:
        return sums, self._scale

    def completed(self, noise: Noise, batches: BatchSums) -> Noise:
        # Bits are bounded, and rare ones have an allowance of their own.
        trouble = None if noise.trouble == DOMINATED else noise.trouble
        inflation = noise.trace / self._ideal_trace if self._ideal_trace else 1
        return replace(noise, inflation=inflation, rare=self._rare, trouble=trouble)
