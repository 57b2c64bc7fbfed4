"""Uncorrelated variables."""

import numpy as np

from gaussadvice._base.limits import check_square
from gaussadvice._base.types import Array
from gaussadvice._inputs.arrays import frozen
from gaussadvice._model.covariance.base import Covariance, Stored
from gaussadvice._model.whitening import DiagonalWhitening, Whitening


class Diagonal(Covariance):
    form = "diagonal"
    is_diagonal = True

    def __init__(self, variances: Array) -> None:
        self._variances = frozen(variances)

    @property
    def variances(self) -> Array:
        return self._variances

    @property
    def matrix(self) -> Array:
        check_square(self.dimension)
        return np.diag(self._variances)

    @property
    def stored(self) -> Stored:
        return self._variances

    def whitening_at(self, mean: Array) -> Whitening:
        return self._whitening_at(mean)  # As cheap as asking whether the mean matters.

    def _whitening_at(self, mean: Array) -> Whitening:
        return DiagonalWhitening(self._variances, mean)

    def select(self, columns: Array) -> Covariance:
        return Diagonal(self._variances[columns])

    def given(self, kept: Array, seen: Array, offsets: Array) -> tuple[Array, Covariance]:
        return np.zeros(len(kept)), self.select(kept)

    def rescaled(self, gains: Array) -> Covariance:
        return Diagonal(self._variances * gains**2)

    def plus_factors(self, factors: Array) -> Covariance:
        from gaussadvice._model.covariance.low_rank import low_rank

        return low_rank(factors, self._variances)

    def plus_diagonal(self, variances: Array) -> Covariance:
        return Diagonal(self._variances + variances)

    def leading_factors(self, count: int) -> Array:
        return np.zeros((self.dimension, 0))

    def times(self, vectors: Array) -> Array:
        return vectors * self._variances

    def correlation_sums(self) -> tuple[Array, Array]:
        alone = (self._variances > 0).astype(float)
        return alone, alone

    def block(self, rows: Array | slice, columns: Array | slice) -> Array:
        positions = np.arange(self.dimension)
        return (positions[rows, None] == positions[columns]) * self._variances[columns]
