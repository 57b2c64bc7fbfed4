"""The sufficient statistics of Gaussian rows."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from gaussadvice import _core
from gaussadvice._base.limits import check_square
from gaussadvice._base.options import number, whole_number
from gaussadvice._base.types import Array, Data, Labels, Rows
from gaussadvice._inputs.arrays import as_vector, frozen, is_sparse, refuse_entry
from gaussadvice._inputs.covariance import as_symmetric, correlation_of, inverse_or_zero
from gaussadvice._inputs.dask import summarise_in_place
from gaussadvice._inputs.labels import alignment, either, given_labels, labelled
from gaussadvice._inputs.rounding import EPSILON
from gaussadvice._inputs.rows import Table
from gaussadvice._inputs.sparse import sparse_arrays
from gaussadvice._inputs.stored_labels import labels_from_pickle, labels_to_pickle
from gaussadvice._model.gaussian import Gaussian

_MOST_SPARSE_FILL = 0.1
"""Tuning: with a larger share of a sparse matrix's entries stored, dense products are faster."""
_MOST_SUMMING_ERROR = 1000
"""In units of the last place. The error of a long sum grows as the root of its length."""
_MOST_ROUNDING_SHARE = 1e-3
"""No more of a column's variance than this is put down to the rounding of its values."""


class Moments:
    """The count, mean and covariance of some rows, which is all that a Gaussian needs of them.

    Make one with `from_rows`. ``a + b`` and ``sum`` describe the rows of all their terms, so parts
    of a data set can be read apart. It can serve as advice. Its arrays are read-only.

    Parameters
    ----------
    n : int
        The number of rows.
    mean : array or Series, shape (d,)
        Their mean.
    scatter : array or frame of shape (d, d), or None
        The sum of squares and products about the mean, which is n - 1 times the covariance. None
        keeps the mean alone.
    labels : sequence, optional
        The columns' names. By default, those of `mean` or `scatter`.
    resolution : float, optional
        The relative rounding error of the rows' values. By default, that of float64.

    Attributes
    ----------
    location : ndarray
        The mean, without labels.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> first = ga.Moments.from_rows([[0, 1], [2, 1]])
    >>> both = first + ga.Moments.from_rows([[4, 4]])
    >>> both.n, both.mean
    (3, array([2., 2.]))
    >>> both.covariance.round(6)
    array([[4., 3.],
           [3., 3.]])
    """

    __slots__ = ("labels", "location", "n", "resolution", "scatter")

    n: int
    location: Array
    scatter: Array | None
    labels: Labels
    resolution: float

    def __init__(
        self,
        n: int,
        mean: Rows,
        scatter: Rows | None,
        labels: Labels = None,
        resolution: float = EPSILON,
    ) -> None:
        self.n = whole_number("n", n)
        self.resolution = number("resolution", resolution, 0, 1)
        location, found = as_vector(mean, "mean")
        labels = labels_from_pickle(given_labels(labels, len(location)))
        order = alignment(found, labels, "mean")
        self.location = frozen(location.copy() if order is None else location[order])
        self.labels, self.scatter = either(labels, found), None
        if scatter is not None:
            matrix, self.labels, _ = as_symmetric(scatter, "scatter", len(location), self.labels)
            squares = matrix.diagonal()
            if squares.min() < 0:
                problem = "is a negative sum of squares"
                refuse_entry(squares, squares < 0, "scatter", problem, self.labels)
            self.scatter = frozen(matrix.copy())

    @classmethod
    def unchecked(
        cls,
        n: int,
        mean: Array,
        scatter: Array | None,
        labels: Labels = None,
        resolution: float = EPSILON,
    ) -> Moments:
        """Takes over arrays that are known to be valid, and makes them read-only.

        :meta private:
        """
        moments = cls.__new__(cls)
        moments.n, moments.labels, moments.resolution = n, labels, resolution
        moments.location = frozen(mean)
        moments.scatter = None if scatter is None else frozen(scatter)
        return moments

    @classmethod
    def from_rows(cls, rows: Rows | Iterator[Rows], *, covariance: bool = True) -> Moments:
        """Read rows once, summing in double precision.

        Parameters
        ----------
        rows : array, frame, sparse matrix, Dask array, or iterator of rows or chunks
            One sample to a row. An iterator is never held whole, and a Dask array is reduced where
            its chunks are.
        covariance : bool
            If false, only the mean is kept: time is O(n d) and memory O(d).

        Returns
        -------
        Moments
        """
        read = cls.from_table if covariance else cls.mean_from_table
        return summarise_in_place(rows, read, for_products=covariance)

    @classmethod
    def from_table(cls, table: Table, covariance: bool = True) -> Moments:
        """`from_rows`, for at least one row that is laid out already.

        :meta private:
        """
        if covariance:
            check_square(table.dimension)
        if is_sparse(table.values) and (found := _sparse_moments(table, covariance)):
            return cls.unchecked(len(table), *found, table.labels, table.resolution)
        total = None
        # A converted piece must be tall enough to repay its own d by d sum.
        for rows in table.floats(least_rows=table.dimension if covariance else 1):
            mean, scatter = _core.moments(rows, covariance) or table.refuse_values()
            part = cls.unchecked(len(rows), mean, scatter, table.labels, table.resolution)
            total = part if total is None else total + part
        assert total is not None
        return total

    @classmethod
    def mean_from_table(cls, table: Table) -> Moments:
        """`from_table` with no covariance.

        :meta private:
        """
        return cls.from_table(table, covariance=False)

    @property
    def dimension(self) -> int:
        """The number of columns."""
        return len(self.location)

    @property
    def mean(self) -> Data:
        """The mean of each column: a Series if the rows came from pandas."""
        return labelled(self.location, self.labels)

    @property
    def covariance(self) -> Data:
        """The unbiased sample covariance, as `numpy.cov` gives: a frame if the rows were pandas."""
        return labelled(self.sample_covariance, self.labels)

    @property
    def full_scatter(self) -> Array:
        """The scatter matrix; an error if the rows were read without it."""
        if self.scatter is None:
            raise ValueError("these moments were read with covariance=False")
        return self.scatter

    @property
    def sample_covariance(self) -> Array:
        """The covariance as a new array, without labels."""
        if self.n < 2:
            raise ValueError(f"a covariance needs at least 2 rows, but got {self.n}")
        return self.full_scatter / (self.n - 1)

    @property
    def distribution(self) -> Gaussian:
        """The empirical Gaussian, which can serve as advice."""
        covariance = self.sample_covariance
        if self.resolution > EPSILON:
            covariance = _without_rounding(covariance, self.location, self.resolution)
        summing = EPSILON * min(max(math.sqrt(self.n) / 4, 1), _MOST_SUMMING_ERROR)
        mean = self.location
        return Gaussian.from_arrays(mean, covariance, self.labels, summing, self.resolution)

    def since(self, earlier: Moments) -> Moments:
        """Of the rows that came after `earlier`, which describes the first of these.

        :meta private:
        """
        n = self.n - earlier.n
        shift = self.location - earlier.location
        scatter = None
        if self.scatter is not None:
            weighted = shift * math.sqrt(earlier.n * self.n / n)
            scatter = self.scatter - earlier.full_scatter - weighted[:, None] * weighted
        mean = self.location + shift * (earlier.n / n)
        return Moments.unchecked(n, mean, scatter, self.labels, self.resolution)

    def __add__(self, other: Moments) -> Moments:
        if not isinstance(other, Moments):
            return NotImplemented
        mean, scatter = other.location, other.scatter
        if (order := alignment(other.labels, self.labels, "moments")) is not None:
            mean = mean[order]
            scatter = None if scatter is None else scatter[np.ix_(order, order)]
        if len(mean) != len(self.location):
            raise ValueError(f"cannot merge moments of {self.dimension} and {len(mean)} columns")
        n = self.n + other.n
        shift, share = mean - self.location, other.n / n  # Chan, Golub and LeVeque's update.
        merged = None
        if self.scatter is not None and scatter is not None:
            merged = _core.merged_scatter(self.scatter, scatter, shift * math.sqrt(self.n * share))
        shift *= share
        shift += self.location
        resolution = max(self.resolution, other.resolution)
        return Moments.unchecked(n, shift, merged, either(self.labels, other.labels), resolution)

    def __radd__(self, other: int) -> Moments:
        """Lets `sum` start from 0."""
        return self if other == 0 else NotImplemented

    def __reduce__(self) -> tuple[type[Moments], tuple[object, ...]]:
        labels = labels_to_pickle(self.labels)
        return Moments, (self.n, self.location, self.scatter, labels, self.resolution)

    def __repr__(self) -> str:
        return f"Moments(n={self.n:,}, d={self.dimension})"


def _sparse_moments(table: Table, with_scatter: bool) -> tuple[Array, Array | None] | None:
    """None if the rows are better read densely, for speed or for precision."""
    if with_scatter and table.values.nnz > _MOST_SPARSE_FILL * len(table) * table.dimension:
        return None
    return _core.sparse_moments(*sparse_arrays(table.values), table.dimension, with_scatter)


def _without_rounding(covariance: Array, mean: Array, resolution: float) -> Array:
    """Removes the directions in which rows vary only because they were stored in a short type."""
    deviations = np.sqrt(covariance.diagonal())
    units = resolution * (np.abs(mean) * inverse_or_zero(deviations) + 2)
    shares = np.minimum(units**2 / 2, _MOST_ROUNDING_SHARE)
    correlation = correlation_of(covariance)
    if _core.is_semidefinite(correlation - np.diag(shares * (deviations > 0)), 0):
        return covariance
    values, vectors = np.linalg.eigh(correlation)
    kept = values > shares @ vectors**2
    root = deviations[:, None] * vectors[:, kept] * np.sqrt(values[kept])
    return root @ root.T
