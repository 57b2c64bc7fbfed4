"""Linear maps between a Gaussian's own coordinates and those in which it is standard."""

from functools import cached_property

import numpy as np

from gaussadvice import _core
from gaussadvice._base.types import Array, Key
from gaussadvice._inputs.covariance import (
    correlation_of,
    indefinite,
    inverse_or_zero,
    rank_tolerance,
)

_PRINTED = 1e-5
"""How far below zero writing a singular matrix to a few decimals can push an eigenvalue."""
_CONSTANT = 1e-15
"""A column whose deviation is below this fraction of its mean varies by rounding alone."""


def varies(deviations: Array, mean: Array) -> Array:
    return deviations > _CONSTANT * np.abs(mean)


class Whitening:
    """x = mean + root z, with z standard normal in `rank` dimensions. Maps act on the last axis."""

    dimension: int
    rank: int
    root: Array
    """(d, rank)."""
    log_determinant: float
    """Of the covariance, on its support."""

    def whiten(self, offsets: Array) -> Array:
        raise NotImplementedError

    def colour(self, standard: Array) -> Array:
        raise NotImplementedError

    def off_support(self, offsets: Array, level: Array) -> Array:
        """Whether each offset from the mean, which is `level`, leaves the support."""
        raise NotImplementedError

    @property
    def symmetric(self) -> "Whitening":
        """The whitening by the symmetric root, which stays closest to the original axes."""
        return self

    def precision(self) -> Array:
        columns = self.whiten(np.eye(self.dimension))
        return columns @ columns.T

    @cached_property
    def unit_precision(self) -> tuple[Array, Array]:
        """The precision matrix scaled to a unit diagonal, and the roots of its own diagonal."""
        precision = self.precision()
        return correlation_of(precision), np.sqrt(precision.diagonal())

    def whiten_matrix(self, covariance: Array) -> Array:
        return self.whiten(self.whiten(covariance).T)

    def colour_matrix(self, covariance: Array) -> Array:
        coloured = self.colour(self.colour(covariance).T)
        return (coloured + coloured.T) / 2

    def sample(self, mean: Array, n: int, key: Key) -> Array:
        rows = self.colour(_core.normals(key, n * self.rank).reshape(n, self.rank))
        rows += mean
        return rows

    def squared_distances(self, rows: Array, mean: Array) -> Array:
        """Mahalanobis; infinite off the support, and not finite for a row that is not."""
        distances, step = np.empty(len(rows)), 1 + 2**16 // self.dimension
        for start in range(0, len(rows), step):
            offsets, out = rows[start : start + step] - mean, distances[start : start + step]
            with np.errstate(invalid="ignore"):
                standard = self.whiten(offsets)
                np.einsum("ij,ij->i", standard, standard, out=out)
                if self.rank < self.dimension:
                    out[self.off_support(offsets, mean) | np.isnan(offsets).any(axis=1)] = np.inf
        return distances

    def squared_norm(self, offset: Array) -> float:
        standard = self.whiten(offset)
        return float(standard.dot(standard))


class DiagonalWhitening(Whitening):
    def __init__(self, variances: Array, mean: Array) -> None:
        deviations = np.sqrt(variances)
        self._varies = varies(deviations, mean)
        self.dimension, self.rank = len(mean), int(np.count_nonzero(self._varies))
        self.scale = deviations if self.rank == self.dimension else deviations[self._varies]
        self._is_unit = bool((deviations == 1).all())

    @cached_property
    def root(self) -> Array:  # type: ignore[override]
        return self.colour(np.eye(self.rank)).T.copy()

    @cached_property
    def log_determinant(self) -> float:  # type: ignore[override]
        return 2 * float(np.log(self.scale).sum())

    def whiten(self, offsets: Array) -> Array:
        if self.rank < self.dimension:
            offsets = offsets[..., self._varies]
        return offsets if self._is_unit else offsets / self.scale

    def colour(self, standard: Array) -> Array:
        scaled = standard if self._is_unit else standard * self.scale
        if self.rank == self.dimension:
            return scaled
        offsets = np.zeros((*standard.shape[:-1], self.dimension))
        offsets[..., self._varies] = scaled
        return offsets

    def off_support(self, offsets: Array, level: Array) -> Array:
        return _moves(offsets, level, ~self._varies)


class DenseWhitening(Whitening):
    def __init__(self, root: Array, inverse: Array) -> None:
        """inverse @ root = I."""
        self.root, self.inverse = root, inverse
        self.dimension, self.rank = root.shape

    @cached_property
    def log_determinant(self) -> float:  # type: ignore[override]
        return 2 * float(np.log(np.abs(np.diag(np.linalg.qr(self.root, mode="r")))).sum())

    def whiten(self, offsets: Array) -> Array:
        return offsets @ self.inverse.T

    def colour(self, standard: Array) -> Array:
        return standard @ self.root.T

    def off_support(self, offsets: Array, level: Array) -> Array:
        return np.zeros(offsets.shape[:-1], bool)


class CholeskyWhitening(DenseWhitening):
    """The root is lower triangular."""

    @cached_property
    def log_determinant(self) -> float:  # type: ignore[override]
        return 2 * float(np.log(self.root.diagonal()).sum())

    @cached_property
    def symmetric(self) -> Whitening:
        # Rotating a sound root by its polar factor keeps its accuracy when scales differ widely;
        # the eigenvalues of the covariance itself would lose the small ones.
        left, _, right = np.linalg.svd(self.root)
        rotation = left @ right
        return DenseWhitening(self.root @ rotation.T, rotation @ self.inverse)

    def sample(self, mean: Array, n: int, key: Key) -> Array:
        return _core.correlated_normals(key, n, mean, self.root)

    def squared_distances(self, rows: Array, mean: Array) -> Array:
        return _core.squared_distances(rows, mean, self.inverse)


class SingularWhitening(DenseWhitening):
    def __init__(self, correlation: Array, deviations: Array, tolerance: float) -> None:
        values, vectors = np.linalg.eigh(correlation)
        if values[0] < -max(100 * tolerance, _PRINTED):
            raise indefinite(values[0])
        tolerance = max(tolerance, -2 * values[0])
        kept = values > tolerance
        lengths, inverse = np.sqrt(values[kept]), inverse_or_zero(deviations)
        axes = vectors[:, kept]
        super().__init__(deviations[:, None] * axes * lengths, (axes / lengths).T * inverse)
        self._null = vectors[:, ~kept] * inverse[:, None]
        self._constant = deviations == 0
        self._slack = max(1e-6, 4 * np.sqrt(tolerance))

    def off_support(self, offsets: Array, level: Array) -> Array:
        slack = self._slack + 10 * _CONSTANT * np.abs(level) @ np.abs(self._null)
        leaves: Array = (np.abs(offsets @ self._null) > slack).any(axis=-1)
        return leaves | _moves(offsets, level, self._constant)


def _moves(offsets: Array, level: Array, constant: Array) -> Array:
    held, moved = level[constant], offsets[..., constant]
    moves = np.abs(moved) > 100 * _CONSTANT * np.abs(held)
    with np.errstate(over="ignore"):  # One side may be the other, stored in single precision.
        stored = (held.astype(np.float32) == held + moved) | (
            (held + moved).astype(np.float32) == held
        )
    return np.asarray((moves & ~stored).any(axis=-1))


def whitening_of(covariance: Array, mean: Array, rounding: float) -> Whitening:
    """Takes variances or a symmetric matrix, and refuses one that is indefinite."""
    if covariance.ndim == 1:
        return DiagonalWhitening(covariance, mean)
    deviations, tolerance = np.sqrt(covariance.diagonal()), rank_tolerance(len(mean), rounding)
    constant = ~varies(deviations, mean)
    factors = None if constant.any() else _core.cholesky(covariance)
    # The trace of the inverse correlation bounds the reciprocal of its least eigenvalue.
    if factors and factors[2] * tolerance < 1:
        return CholeskyWhitening(*factors[:2])
    correlation = correlation_of(covariance)
    if factors and np.linalg.eigvalsh(correlation)[0] > tolerance:
        return CholeskyWhitening(*factors[:2])
    deviations[constant] = correlation[constant] = correlation[:, constant] = 0
    return SingularWhitening(correlation, deviations, tolerance)
