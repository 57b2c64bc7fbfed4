"""Linear maps between a Gaussian's own coordinates and those in which it is standard."""

from functools import cached_property

import numpy as np

from gaussadvice import _core
from gaussadvice._base.limits import check_square
from gaussadvice._base.types import Array, Key
from gaussadvice._inputs.covariance import inverse_or_zero
from gaussadvice._inputs.rounding import resolution_of

_LEAST_SLACK = 1e-6
"""How far from the support arithmetic alone can move a point, in deviations."""
_ENTRIES_AT_ONCE = 1 << 16
"""Rows are whitened in pieces that stay in the cache."""
_BEST_BY_EIGENVALUES = 1e6
"""Up to this condition number, the symmetric root comes accurately from the eigenvalues."""
_SMALLEST_TRIANGULAR = 200
"""From this dimension, skipping a triangle's zeros repays loading SciPy's BLAS."""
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
    _fewest_rows_at_once = 64
    """Each piece of rows reads the whole map from memory."""

    def whiten(self, offsets: Array) -> Array:
        raise NotImplementedError

    def colour(self, standard: Array) -> Array:
        raise NotImplementedError

    def adjoint(self, standard: Array) -> Array:
        """The transpose of `whiten`. The two in turn apply the precision matrix."""
        return standard @ self.matrix

    def solve(self, vectors: Array) -> Array:
        """Applies the precision matrix."""
        return self.adjoint(self.whiten(vectors))

    def off_support(self, offsets: Array, level: Array, resolution: float) -> Array:
        """Whether each offset from the mean, which is `level`, leaves the support.

        The points' own values have the relative rounding error `resolution`.
        """
        raise NotImplementedError

    @property
    def symmetric(self) -> "Whitening":
        """The whitening by the symmetric root, which stays closest to the original axes."""
        return self

    def precision_diagonal(self) -> Array:
        return np.einsum("ij,ij->j", self.matrix, self.matrix)

    def precision(self) -> Array:
        check_square(self.dimension)
        columns = self.whiten(np.eye(self.dimension))
        return columns @ columns.T

    @cached_property
    def matrix(self) -> Array:
        """(rank, d): `whiten` as a matrix."""
        check_square(self.dimension)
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
        distances = np.empty(len(rows))
        step = max(_ENTRIES_AT_ONCE // self.dimension, self._fewest_rows_at_once)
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
    _fewest_rows_at_once = 1

    def __init__(self, variances: Array, mean: Array) -> None:
        deviations = np.sqrt(variances)
        self.varying = varies(deviations, mean)
        self.dimension, self.rank = len(mean), int(np.count_nonzero(self.varying))
        self.scale = deviations if self.rank == self.dimension else deviations[self.varying]
        self._is_unit = bool((deviations == 1).all())

    @cached_property
    def root(self) -> Array:  # type: ignore[override]
        return self.colour(np.eye(self.rank)).T.copy()

    @cached_property
    def log_determinant(self) -> float:  # type: ignore[override]
        return 2 * float(np.log(self.scale).sum())

    def whiten(self, offsets: Array) -> Array:
        if self.rank < self.dimension:
            offsets = offsets[..., self.varying]
        return offsets if self._is_unit else offsets / self.scale

    def colour(self, standard: Array) -> Array:
        return self._with_constants(standard if self._is_unit else standard * self.scale)

    def adjoint(self, standard: Array) -> Array:
        return self._with_constants(standard / self.scale)

    def precision_diagonal(self) -> Array:
        return self._with_constants(self.scale**-2)

    def _with_constants(self, values: Array) -> Array:
        if self.rank == self.dimension:
            return values
        widened = np.zeros((*values.shape[:-1], self.dimension))
        widened[..., self.varying] = values
        return widened

    def off_support(self, offsets: Array, level: Array, resolution: float) -> Array:
        return _moves(offsets, level, ~self.varying, resolution)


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
        values, vectors = np.linalg.eigh(self.root @ self.root.T)
        if values[0] * _BEST_BY_EIGENVALUES > values[-1]:
            half, inverse_half = vectors * values**0.25, vectors * values**-0.25
            return DenseWhitening(half @ half.T, inverse_half @ inverse_half.T)
        # Rotating a sound root by its polar factor keeps the small eigenvalues' accuracy.
        left, _, right = np.linalg.svd(self.root)
        rotation = left @ right
        return DenseWhitening(self.root @ rotation.T, rotation @ self.inverse)

    def whiten_matrix(self, covariance: Array) -> Array:
        if self.dimension < _SMALLEST_TRIANGULAR:
            return super().whiten_matrix(covariance)
        from scipy.linalg.blas import dtrmm

        half = dtrmm(1, self.inverse.T, covariance.T, side=1)
        return dtrmm(1, self.inverse.T, half, trans_a=True, overwrite_b=True).T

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
