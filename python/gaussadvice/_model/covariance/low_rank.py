"""A few factors plus a diagonal: F F' + D, with F of shape (d, k)."""

from functools import cached_property

import numpy as np

from gaussadvice import _core
from gaussadvice._base.limits import check_square
from gaussadvice._base.types import Array
from gaussadvice._inputs.arrays import frozen
from gaussadvice._inputs.covariance import inverse_or_zero
from gaussadvice._model.covariance.base import Covariance, Stored
from gaussadvice._model.covariance.dense import Dense
from gaussadvice._model.covariance.diagonal import Diagonal
from gaussadvice._model.whitening import DiagonalWhitening, Whitening, varies

_ENTRIES_AT_ONCE = 1 << 15
_LARGEST_FOR_GRAM = 1e6
"""Above this eigenvalue, the Gram matrix's rounding would show in the directions of variance 1."""


def low_rank(factors: Array, diagonal: Array) -> Covariance:
    """F F' + D, in the cheapest form that holds it."""
    if not factors.any():
        return Diagonal(diagonal)
    covariance = LowRank(factors, diagonal)
    return Dense(covariance.matrix) if factors[diagonal == 0].any() else covariance


class LowRank(Covariance):
    """The diagonal is positive, except in columns that are constant."""

    form = "low rank"

    def __init__(self, factors: Array, diagonal: Array) -> None:
        self.factors, self.diagonal = frozen(factors), frozen(diagonal)

    @cached_property
    def variances(self) -> Array:
        return frozen(self.diagonal + np.einsum("ij,ij->i", self.factors, self.factors))

    @property
    def matrix(self) -> Array:
        check_square(self.dimension)
        matrix: Array = self.factors @ self.factors.T
        np.fill_diagonal(matrix, self.variances)
        return matrix

    @property
    def stored(self) -> Stored:
        return "low rank", self.factors, self.diagonal

    def _whitening_at(self, mean: Array) -> Whitening:
        diagonal = self.diagonal * varies(np.sqrt(self.variances), mean)
        return LowRankWhitening(DiagonalWhitening(diagonal, np.zeros_like(mean)), self.factors)

    def select(self, columns: Array) -> Covariance:
        return low_rank(self.factors[columns], self.diagonal[columns])

    def given(self, kept: Array, seen: Array, offsets: Array) -> tuple[Array, Covariance]:
        """The factors' values have the posterior precision I + G'G, for G = F[seen] / sqrt(D)."""
        noise = Diagonal(self.diagonal[seen]).whitening
        loadings, rank = noise.whiten(self.factors[seen].T).T, self.factors.shape[1]
        orthonormal, upper = np.linalg.qr(np.vstack([loadings, np.eye(rank)]))
        factors = self.factors[kept] @ np.linalg.inv(upper)
        shift = factors @ (noise.whiten(offsets) @ orthonormal[:-rank])
        return shift, low_rank(factors, self.diagonal[kept])

    def rescaled(self, gains: Array) -> Covariance:
        return LowRank(gains[:, None] * self.factors, self.diagonal * gains**2)

    def plus_factors(self, factors: Array) -> Covariance:
        return low_rank(np.hstack([self.factors, factors]), self.diagonal)

    def plus_diagonal(self, variances: Array) -> Covariance:
        return LowRank(self.factors, self.diagonal + variances) if variances.any() else self

    def leading_factors(self, count: int) -> Array:
        if self.factors.shape[1] <= count:
            return self.factors
        loadings = self.factors * inverse_or_zero(np.sqrt(self.variances))[:, None]
        return self.factors @ np.linalg.eigh(loadings.T @ loadings)[1][:, ::-1][:, :count]

    def times(self, vectors: Array) -> Array:
        return vectors * self.diagonal + vectors @ self.factors @ self.factors.T

    def correlation_sums(self) -> tuple[Array, Array]:
        loadings = self.factors * inverse_or_zero(np.sqrt(self.variances))[:, None]
        shared, alone = np.einsum("ij,ij->i", loadings, loadings), self.variances > 0
        others = np.einsum("ij,ij->i", loadings @ (loadings.T @ loadings), loadings) - shared**2
        # No squared correlation exceeds the product of its two columns' shared parts.
        return alone + others, alone + others * shared * shared.max()

    def block(self, rows: Array | slice, columns: Array | slice) -> Array:
        alone = Diagonal(self.diagonal).block(rows, columns)
        return self.factors[rows] @ self.factors[columns].T + alone


class LowRankWhitening(Whitening):
    """Divides by sqrt(D), then applies the symmetric inverse root of I + G G', for G = F / sqrt(D).

    With G turned so that its columns are orthogonal, of squared lengths s, any power p of that
    matrix is I + G diag(((1 + s)^p - 1) / s) G'.
    """

    def __init__(self, noise: DiagonalWhitening, factors: Array) -> None:
        self._noise, self.dimension, self.rank = noise, noise.dimension, noise.rank
        loadings = noise.whiten(factors.T)
        strengths, turn = np.linalg.eigh(loadings @ loadings.T)
        if strengths[-1] > _LARGEST_FOR_GRAM:
            _, lengths, turned = np.linalg.svd(np.linalg.qr(loadings.T, mode="r"), False)
            strengths, turn = lengths**2, turned.T
        self._axes, self._strengths = turn.T @ loadings, strengths.clip(min=0)
        stretch = np.sqrt(1 + self._strengths)
        self._colouring = 1 / (1 + stretch)
        self._whitening = -self._colouring / stretch
        self.log_determinant = noise.log_determinant + float(np.log1p(self._strengths).sum())

    @cached_property
    def root(self) -> Array:  # type: ignore[override]
        check_square(self.dimension)
        return self.colour(np.eye(self.rank)).T.copy()

    def whiten(self, offsets: Array) -> Array:
        return self._power(self._noise.whiten(offsets), self._whitening)

    def colour(self, standard: Array) -> Array:
        return self._noise.colour(self._power(standard, self._colouring))

    def adjoint(self, standard: Array) -> Array:
        return self._noise.adjoint(self._power(standard, self._whitening))

    def off_support(self, offsets: Array, level: Array, resolution: float) -> Array:
        return self._noise.off_support(offsets, level, resolution)

    def solve(self, vectors: Array) -> Array:
        if not self._is_mild:
            return super().solve(vectors)
        precisions, duals = self._woodbury
        solved: Array = -(vectors @ duals.T) @ duals
        step = max(_ENTRIES_AT_ONCE // self.dimension, 1)
        for first in range(0, len(vectors), step):
            solved[first : first + step] += vectors[first : first + step] * precisions
        return solved

    def squared_distances(self, rows: Array, mean: Array, resolution: float) -> Array:
        if not self._is_mild:
            return super().squared_distances(rows, mean, resolution)
        return _core.low_rank_distances(rows, mean, *self._woodbury)

    @cached_property
    def _is_mild(self) -> bool:
        """Whether subtracting the factors' part, which is quicker, loses few digits."""
        return self.rank == self.dimension and self._strengths.max() <= _LARGEST_FOR_GRAM

    @cached_property
    def _woodbury(self) -> tuple[Array, Array]:
        """p and B for which the precision matrix is diag(p) - B'B."""
        shares = 1 / np.sqrt(1 + self._strengths)
        return self._noise.precision_diagonal(), self._noise.adjoint(self._axes * shares[:, None])

    def precision_diagonal(self) -> Array:
        shared = np.einsum("kj,kj,k->j", self._axes, self._axes, 1 / (1 + self._strengths))
        return self._noise.adjoint(self._noise.adjoint(1 - shared)[self._noise.varying])

    def _power(self, vectors: Array, weights: Array) -> Array:
        change: Array = (vectors @ self._axes.T * weights) @ self._axes
        change += vectors
        return change
