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
from gaussadvice._inputs.rounding import printed_units, resolution_of

_PRINTED = 1e-5
"""How far below zero writing a singular matrix to a few decimals can push an eigenvalue."""
_STORED = 1e-4
"""No way of storing a singular correlation matrix raises an eigenvalue above this."""
_GAP = 100
"""Eigenvalues within printing error count as zero only if the others are this many times larger."""
_LEAST_SLACK = 1e-6
"""How far from the support arithmetic alone can move a point, in deviations."""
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

    def off_support(self, offsets: Array, level: Array, resolution: float) -> Array:
        """Whether each offset from the mean, which is `level`, leaves the support.

        The points' own values have the relative rounding error `resolution`.
        """
        raise NotImplementedError

    @property
    def symmetric(self) -> "Whitening":
        """The whitening by the symmetric root, which stays closest to the original axes."""
        return self

    def precision(self) -> Array:
        columns = self.whiten(np.eye(self.dimension))
        return columns @ columns.T

    @cached_property
    def matrix(self) -> Array:
        """(rank, d): `whiten` as a matrix."""
        return np.ascontiguousarray(self.whiten(np.eye(self.dimension)).T)

    @cached_property
    def original_axes(self) -> tuple[Array, Array, Array]:
        """The columns' own axes, whitened to unit length; their duals; their inner products."""
        lengths = np.linalg.norm(self.matrix, axis=0)[:, None]
        axes = np.ascontiguousarray(self.matrix.T / lengths)
        return axes, np.ascontiguousarray(self.root * lengths), axes @ axes.T

    def whiten_matrix(self, covariance: Array) -> Array:
        return self.whiten(self.whiten(covariance).T)

    def colour_matrix(self, covariance: Array) -> Array:
        coloured = self.colour(self.colour(covariance).T)
        return (coloured + coloured.T) / 2

    def sample(self, mean: Array, n: int, key: Key) -> Array:
        rows = self.colour(_core.normals(key, n * self.rank).reshape(n, self.rank))
        rows += mean
        return rows

    def squared_distances(self, rows: Array, mean: Array, resolution: float) -> Array:
        """Mahalanobis; infinite off the support, and not finite for a row that is not."""
        resolution = max(resolution, resolution_of(rows.dtype))
        distances, step = np.empty(len(rows)), 1 + 2**16 // self.dimension
        for start in range(0, len(rows), step):
            offsets, out = rows[start : start + step] - mean, distances[start : start + step]
            with np.errstate(invalid="ignore"):
                standard = self.whiten(offsets)
                np.einsum("ij,ij->i", standard, standard, out=out)
                if self.rank < self.dimension:
                    outside = self.off_support(offsets, mean, resolution)
                    out[outside | np.isnan(offsets).any(axis=1)] = np.inf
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

    def off_support(self, offsets: Array, level: Array, resolution: float) -> Array:
        return _moves(offsets, level, ~self._varies, resolution)


class DenseWhitening(Whitening):
    def __init__(self, root: Array, inverse: Array) -> None:
        """inverse @ root = I."""
        self.root, self.inverse = root, inverse
        self.dimension, self.rank = root.shape

    @cached_property
    def log_determinant(self) -> float:  # type: ignore[override]
        return 2 * float(np.log(np.abs(np.diag(np.linalg.qr(self.root, mode="r")))).sum())

    @property
    def matrix(self) -> Array:
        return np.ascontiguousarray(self.inverse)

    def whiten(self, offsets: Array) -> Array:
        return offsets @ self.inverse.T

    def colour(self, standard: Array) -> Array:
        return standard @ self.root.T

    def off_support(self, offsets: Array, level: Array, resolution: float) -> Array:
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

    def squared_distances(self, rows: Array, mean: Array, resolution: float) -> Array:
        return _core.squared_distances(rows, mean, self.inverse)


class SingularWhitening(DenseWhitening):
    def __init__(self, values: Array, vectors: Array, deviations: Array, tolerance: float) -> None:
        """From the correlation's spectrum, in which values up to `tolerance` are rounding error."""
        kept = values > tolerance
        lengths, inverse = np.sqrt(values[kept]), inverse_or_zero(deviations)
        axes = vectors[:, kept]
        super().__init__(deviations[:, None] * axes * lengths, (axes / lengths).T * inverse)
        self._null = vectors[:, ~kept] * inverse[:, None]
        self._constant = deviations == 0
        # Rounding the matrix tilts each axis out of the support, a short axis most.
        self._tilts = 2 * tolerance / lengths

    def off_support(self, offsets: Array, level: Array, resolution: float) -> Array:
        tilted = np.linalg.norm(self.whiten(offsets) * self._tilts, axis=-1, keepdims=True)
        sizes = np.abs(level) + np.abs(offsets)
        rounded = (2 * resolution + 10 * _CONSTANT) * sizes @ np.abs(self._null)
        leaves: Array = np.abs(offsets @ self._null) > _LEAST_SLACK + tilted + rounded
        return leaves.any(axis=-1) | _moves(offsets, level, self._constant, resolution)


def _moves(offsets: Array, level: Array, constant: Array, resolution: float) -> Array:
    allowed = max(resolution / 2, 100 * _CONSTANT) * np.abs(level[constant])
    return np.asarray((np.abs(offsets[..., constant]) > allowed).any(axis=-1))


def whitening_of(covariance: Array, mean: Array, rounding: float) -> Whitening:
    """Takes variances or a symmetric matrix, and refuses one that is indefinite."""
    if covariance.ndim == 1:
        return DiagonalWhitening(covariance, mean)
    deviations = np.sqrt(covariance.diagonal())
    constant = ~varies(deviations, mean)
    factors = None if constant.any() else _core.cholesky(covariance)
    # The trace of the inverse correlation bounds the reciprocal of its least eigenvalue.
    if factors and factors[2] * max(_STORED, rank_tolerance(len(mean), rounding)) < 1:
        return CholeskyWhitening(*factors[:2])
    correlation = correlation_of(covariance)
    deviations[constant] = correlation[constant] = correlation[:, constant] = 0
    tolerance = _rounding_tolerance(correlation, rounding)
    printing = _printing_tolerance(covariance, deviations)
    if factors and factors[2] * max(tolerance, printing) < 1:
        return CholeskyWhitening(*factors[:2])
    values, vectors = np.linalg.eigh(correlation)
    if values[0] < -max(100 * rank_tolerance(len(mean), rounding), printing, _PRINTED):
        raise indefinite(values[0])
    if not ((printing < values) & (values < _GAP * printing)).any():
        tolerance = max(tolerance, printing)
    if factors and values[0] > tolerance:
        return CholeskyWhitening(*factors[:2])
    return SingularWhitening(values, vectors, deviations, max(tolerance, -2 * values[0]))


def _rounding_tolerance(correlation: Array, rounding: float) -> float:
    """Arithmetic errs in every entry alike, but a short type by a fraction of each entry."""
    longest_row = float(np.linalg.norm(correlation, axis=1).max())
    return rank_tolerance(len(correlation), min(rounding, 1e-12)) + 1.6 * rounding * longest_row


def _printing_tolerance(covariance: Array, deviations: Array) -> float:
    units = printed_units(covariance)
    if units is None:
        return 0.0
    inverse = inverse_or_zero(deviations)
    return min(float(np.linalg.norm(units * inverse * inverse[:, None], axis=1).max()), _STORED)
