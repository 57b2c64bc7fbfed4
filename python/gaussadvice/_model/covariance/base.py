"""What every form of covariance can do, and the ways to make one."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, TypeAlias

import numpy as np

from gaussadvice._base.types import Array, Data, Labels
from gaussadvice._inputs.rounding import EPSILON
from gaussadvice._inputs.stored_labels import labels_from_pickle, labels_to_pickle
from gaussadvice._model.whitening import Whitening, varies

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Stored: TypeAlias = "Array | tuple[str, Array] | tuple[str, Array, Array]"
"""Variances, a matrix, or the name of another form and its arrays. Files hold this."""


class Covariance(ABC):
    """An immutable covariance matrix, kept in the form that is cheapest to work with.

    Make one with `low_rank`, `from_precision` or `from_cholesky`, and give it to `Gaussian`. A
    Gaussian's own is its `spread`. Pandas inputs keep their labels, and are aligned by them.

    Attributes
    ----------
    form : str
        "diagonal", "full" or "low rank". The last has `factors` and `diagonal` too.
    variances : ndarray of shape (d,)
        The diagonal of the matrix.
    matrix : ndarray of shape (d, d)
        The whole matrix, which the other two forms build only if it is asked for.

    Examples
    --------
    >>> import numpy as np, gaussadvice as ga
    >>> shared = ga.Covariance.low_rank(np.ones((100_000, 1)), 0.5)
    >>> ga.Gaussian(np.zeros(100_000), shared).marginal([0, 1]).covariance
    array([[1.5, 1. ],
           [1. , 1.5]])
    """

    form: ClassVar[str]
    is_diagonal: ClassVar[bool] = False
    is_dense: ClassVar[bool] = False
    """Whether it holds a d by d array already, so that another costs no more."""
    labels: Labels = None
    """Those that it was given with. Inside a Gaussian, only the Gaussian's count."""
    rounding: float = EPSILON
    """The relative rounding error of its entries."""

    @staticmethod
    def low_rank(factors: ArrayLike, diagonal: ArrayLike) -> Covariance:
        """The covariance `factors @ factors.T + diag(diagonal)`, in O(d k) memory.

        Parameters
        ----------
        factors : array or frame of shape (d, k)
            One column for each factor.
        diagonal : float or array of shape (d,)
            The variance that each variable has alone. If it is zero where the factors are not,
            the matrix is stored whole.

        Returns
        -------
        Covariance
            Densities, samples and solves cost O(d k) a row, after O(d k²) once.

        Examples
        --------
        >>> import gaussadvice as ga
        >>> ga.Covariance.low_rank([[1.0], [2.0]], [1.0, 1.0]).matrix
        array([[2., 2.],
               [2., 5.]])
        """
        from gaussadvice._model.covariance import reading

        return reading.read_low_rank(factors, diagonal)

    @staticmethod
    def from_precision(precision: ArrayLike) -> Covariance:
        """The inverse of a precision matrix, without the error of inverting it.

        Parameters
        ----------
        precision : array, frame or sparse matrix of shape (d, d), or array of shape (d,)
            A positive definite matrix, or the diagonal of a diagonal one.

        Returns
        -------
        Covariance
            In full form, or diagonal for a vector.

        Examples
        --------
        >>> import gaussadvice as ga
        >>> ga.Covariance.from_precision([[2.0, -1.0], [-1.0, 1.0]]).variances.round(6)
        array([1., 2.])
        """
        from gaussadvice._model.covariance import reading

        return reading.read_precision(precision)

    @staticmethod
    def from_cholesky(lower: ArrayLike) -> Covariance:
        """The covariance `lower @ lower.T`, which keeps the factor's accuracy.

        Parameters
        ----------
        lower : array or frame of shape (d, d)
            Lower triangular, as `numpy.linalg.cholesky` returns.

        Returns
        -------
        Covariance
            In full form.

        Examples
        --------
        >>> import gaussadvice as ga
        >>> ga.Covariance.from_cholesky([[1.0, 0.0], [1.0, 2.0]]).variances
        array([1., 5.])
        """
        from gaussadvice._model.covariance import reading

        return reading.read_cholesky(lower)

    @property
    def dimension(self) -> int:
        """The number of variables, d."""
        return len(self.variances)

    @property
    def rank(self) -> int:
        """The number of directions that vary by more than rounding error."""
        return self.whitening.rank

    @property
    def log_pdet(self) -> float:
        """The log of the product of the nonzero eigenvalues."""
        return self.whitening.log_determinant

    @property
    @abstractmethod
    def variances(self) -> Array:
        """The diagonal of the matrix."""

    @property
    @abstractmethod
    def matrix(self) -> Array:
        """The whole matrix."""

    def whiten(self, offsets: ArrayLike) -> Array:
        """Map offsets from the mean to coordinates in which they are standard normal.

        Parameters
        ----------
        offsets : array of shape (..., d)
            In this covariance's order of variables.

        Returns
        -------
        ndarray of shape (..., rank)
            Its squared length is the Mahalanobis distance.

        Examples
        --------
        >>> import gaussadvice as ga
        >>> ga.Covariance.from_precision([4.0, 9.0]).whiten([1.0, 1.0])
        array([2., 3.])
        """
        return self.whitening.whiten(_with_width(offsets, self.dimension, "offsets"))

    def colorize(self, standard: ArrayLike) -> Array:
        """Undo `whiten`: give standard normal vectors this covariance.

        Parameters
        ----------
        standard : array of shape (..., rank)
            Uncorrelated, with unit variance.

        Returns
        -------
        ndarray of shape (..., d)
            Offsets from the mean.

        Examples
        --------
        >>> import gaussadvice as ga
        >>> ga.Covariance.from_precision([4.0, 16.0]).colorize([1.0, 1.0])
        array([0.5 , 0.25])
        """
        return self.whitening.colour(_with_width(standard, self.rank, "standard"))

    # The rest serves the package's own modules, and takes arguments that are already checked.

    @cached_property
    def whitening(self) -> Whitening:
        """:meta private:"""
        return self._whitening_at(np.zeros(self.dimension))

    def whitening_at(self, mean: Array) -> Whitening:
        """A column that varies only by the rounding of its mean is constant.

        :meta private:
        """
        deviations = np.sqrt(self.variances)
        if np.count_nonzero(varies(deviations, mean)) == np.count_nonzero(deviations):
            return self.whitening
        return self._whitening_at(mean)

    @abstractmethod
    def _whitening_at(self, mean: Array) -> Whitening: ...

    @abstractmethod
    def select(self, columns: Array) -> Covariance:
        """That of the variables at these positions.

        :meta private:
        """

    @abstractmethod
    def given(self, kept: Array, seen: Array, offsets: Array) -> tuple[Array, Covariance]:
        """The shift and the covariance of `kept`, once `seen` are known.

        :meta private:
        """

    @abstractmethod
    def rescaled(self, gains: Array) -> Covariance:
        """That of each variable times its positive gain.

        :meta private:
        """

    @abstractmethod
    def plus_factors(self, factors: Array) -> Covariance:
        """This plus `factors @ factors.T`.

        :meta private:
        """

    @abstractmethod
    def plus_diagonal(self, variances: Array) -> Covariance:
        """:meta private:"""

    @abstractmethod
    def leading_factors(self, count: int) -> Array:
        """At most `count` columns F, such that F F' is most of what the variables share.

        What is left is positive semidefinite, and F does not depend on the variables' units.

        :meta private:
        """

    @abstractmethod
    def times(self, vectors: Array) -> Array:
        """The matrix times each row.

        :meta private:
        """

    @abstractmethod
    def correlation_sums(self) -> tuple[Array, Array]:
        """Each row's sum of squared correlations, and at least that of their fourth powers.

        :meta private:
        """

    @property
    @abstractmethod
    def stored(self) -> Stored:
        """:meta private:"""

    def block(self, rows: Array | slice, columns: Array | slice) -> Array:
        """Part of the matrix, without building the rest.

        :meta private:
        """
        return self.matrix[rows][:, columns]

    def equals(self, other: Covariance, tolerance: float = 0) -> bool:
        """Entry by entry, to within `tolerance` of the two deviations' product.

        :meta private:
        """
        if self is other or _same_arrays(self.stored, other.stored):
            return True
        if not tolerance or not np.allclose(other.variances, self.variances, tolerance, 0):
            return False
        if self.is_diagonal and other.is_diagonal:
            return True
        scale, everything = np.sqrt(tolerance * self.variances), slice(None)
        for rows in row_bands(self.dimension):
            gaps = np.abs(self.block(rows, everything) - other.block(rows, everything))
            if (gaps > np.outer(scale[rows], scale)).any():
                return False
        return True

    def __reduce__(self) -> tuple[Callable[..., Covariance], tuple[object, ...]]:
        return Covariance.restore, (1, self.stored, self.rounding, labels_to_pickle(self.labels))

    @staticmethod
    def restore(version: int, stored: Stored, rounding: float, labels: Labels) -> Covariance:
        """Opens a pickle.

        :meta private:
        """
        from gaussadvice._model.covariance import reading

        covariance = reading.from_stored(stored, rounding)
        covariance.labels = labels_from_pickle(labels)
        return covariance

    def __repr__(self) -> str:
        return f"Covariance(d={self.dimension}, {self.form})"


Covariance.restore.__module__ = "gaussadvice"  # Pickles name it.


def row_bands(dimension: int, entries: int = 1 << 20) -> list[slice]:
    """Cuts the rows of a d by d matrix into bands of about so many entries."""
    step = max(entries // dimension, 1)
    return [slice(first, min(first + step, dimension)) for first in range(0, dimension, step)]


def _same_arrays(first: Stored, second: Stored) -> bool:
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return np.array_equal(first, second)
    if not (isinstance(first, tuple) and isinstance(second, tuple) and first[0] == second[0]):
        return False
    return all(np.array_equal(a, b) for a, b in zip(first[1:], second[1:], strict=True))


def _with_width(vectors: Data, width: int, what: str) -> Array:
    values = np.array(vectors, float)
    if values.shape[-1:] != (width,):
        raise ValueError(f"{what} must have shape (..., {width}), but has shape {values.shape}")
    return values
