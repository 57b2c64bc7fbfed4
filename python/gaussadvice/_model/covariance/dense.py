"""A covariance that is held as a whole matrix, or as its triangular root."""

from functools import cached_property

import numpy as np

from gaussadvice import _core
from gaussadvice._base.types import Array
from gaussadvice._inputs.arrays import frozen
from gaussadvice._inputs.covariance import correlation_of, inverse_or_zero
from gaussadvice._inputs.rounding import EPSILON
from gaussadvice._model.covariance.base import Covariance, Stored
from gaussadvice._model.factorisation import cholesky, invert_lower, whitening_of
from gaussadvice._model.whitening import CholeskyWhitening, Whitening, varies

_FIXED_KEY, _POWER_STEPS = (0, 0, 0, 0), 3
_SMALLEST_SHARE = 1e-12
"""An eigenvalue below this share of the largest is rounding error."""
_SAFE_SHARE = 1e-4
_DETERMINED = 1e-7
"""Under a singular covariance, a column with this share of its deviation left has none."""


class Dense(Covariance):
    form = "full"
    is_dense = True

    def __init__(self, matrix: Array, rounding: float = EPSILON) -> None:
        self._matrix, self.rounding = frozen(matrix), rounding

    @property
    def variances(self) -> Array:
        return self.matrix.diagonal()

    @property
    def matrix(self) -> Array:
        return self._matrix

    @property
    def stored(self) -> Stored:
        return self._matrix

    def _whitening_at(self, mean: Array) -> Whitening:
        return whitening_of(self.matrix, mean, self.rounding)

    def select(self, columns: Array) -> Covariance:
        return Dense(self._part(columns, columns), self.rounding)

    def given(self, kept: Array, seen: Array, offsets: Array) -> tuple[Array, Covariance]:
        factors = cholesky(self._part(seen, seen)) if self.rank == self.dimension else None
        if factors is not None:
            slopes = self._part(kept, seen) @ factors[1].T
            left = self._part(kept, kept)
            left -= slopes @ slopes.T
            if (left.diagonal() > _SAFE_SHARE * self.variances[kept]).all():
                return slopes @ (factors[1] @ offsets), Dense(left, self.rounding)
        return self._given_by_roots(kept, seen, offsets)

    def _part(self, rows: Array, columns: Array) -> Array:
        return self.matrix.take(rows, axis=0).take(columns, axis=1)

    def _given_by_roots(self, kept: Array, seen: Array, offsets: Array) -> tuple[Array, Covariance]:
        """Projects the root, where subtracting matrices would leave mostly rounding error."""
        root, known = self.whitening.root, self.select(seen).whitening
        explained = known.whiten(root[seen].T)  # Orthonormal columns.
        slopes = root[kept] @ explained
        left = root[kept] - slopes @ explained.T
        if self.rank < self.dimension:
            left[np.linalg.norm(left, axis=1) <= _DETERMINED * np.sqrt(self.variances[kept])] = 0
        return slopes @ known.whiten(offsets), Dense(left @ left.T, self.rounding)

    def rescaled(self, gains: Array) -> Covariance:
        return Dense(self.matrix * np.outer(gains, gains), self.rounding)

    def plus_factors(self, factors: Array) -> Covariance:
        matrix = factors @ factors.T
        matrix += self.matrix
        return Dense(matrix, self.rounding)

    def plus_diagonal(self, variances: Array) -> Covariance:
        return Dense(self.matrix + np.diag(variances), self.rounding) if variances.any() else self

    def leading_factors(self, count: int) -> Array:
        """Nystrom's approximation, on a subspace that a few products turn toward the largest."""
        inverse = inverse_or_zero(np.sqrt(self.variances))
        count = min(count, self.dimension)
        images = _core.normals(_FIXED_KEY, count * self.dimension).reshape(count, -1)
        # Each column's start goes by its rank in centrality, so that their order does not matter.
        centrality = np.abs(self.matrix) @ inverse * inverse
        images = images[:, np.argsort(np.argsort(centrality))]
        for _ in range(_POWER_STEPS):
            probes = np.linalg.qr(images.T).Q.T
            images = self.times(probes * inverse) * inverse
        values, axes = np.linalg.eigh(images @ probes.T)
        kept = values > _SMALLEST_SHARE * values[-1]
        return np.sqrt(self.variances)[:, None] * images.T @ (axes[:, kept] / np.sqrt(values[kept]))

    def times(self, vectors: Array) -> Array:
        return vectors @ self.matrix

    def correlation_sums(self) -> tuple[Array, Array]:
        squares = np.square(correlation_of(self.matrix))
        return squares.sum(axis=1), np.einsum("ij,ij->i", squares, squares)


class Factored(Dense):
    """Definite however ill conditioned it is, as its root was given and not computed."""

    def __init__(self, root: Array, inverse: Array | None = None) -> None:
        """The root is lower triangular, with a positive diagonal."""
        self._root, self._inverse = frozen(root), inverse

    @cached_property
    def variances(self) -> Array:
        return frozen(np.einsum("ij,ij->i", self._root, self._root))

    @cached_property
    def matrix(self) -> Array:
        return frozen(self._root @ self._root.T)

    @property
    def stored(self) -> Stored:
        return "cholesky", self._root

    def _whitening_at(self, mean: Array) -> Whitening:
        if not varies(np.sqrt(self.variances), mean).all():
            return super()._whitening_at(mean)
        inverse = invert_lower(self._root) if self._inverse is None else self._inverse
        return CholeskyWhitening(self._root, inverse)

    def select(self, columns: Array) -> Covariance:
        return Factored(self._root_among(columns))

    def _root_among(self, columns: Array) -> Array:
        upper = np.linalg.qr(self._root[columns].T).R
        return np.ascontiguousarray(upper.T * np.sign(upper.diagonal()))

    def given(self, kept: Array, seen: Array, offsets: Array) -> tuple[Array, Covariance]:
        root = self._root_among(np.r_[seen, kept])
        top, bottom = slice(len(seen)), slice(len(seen), None)
        shift = root[bottom, top] @ (invert_lower(root[top, top]) @ offsets)
        return shift, Factored(root[bottom, bottom].copy())

    def rescaled(self, gains: Array) -> Covariance:
        return Factored(gains[:, None] * self._root)
