"""The sufficient statistics of Gaussian rows."""

import math
from typing import Any

import numpy as np

from gaussadvice import _core
from gaussadvice._base.limits import check_square
from gaussadvice._base.types import Array, Data, Labels
from gaussadvice._inputs.arrays import frozen
from gaussadvice._inputs.covariance import correlation_of, inverse_or_zero
from gaussadvice._inputs.dask import summarise_in_place
from gaussadvice._inputs.labels import alignment, either, labelled
from gaussadvice._inputs.rounding import EPSILON
from gaussadvice._inputs.rows import Table
from gaussadvice._model.gaussian import Gaussian

_MOST_SUMMING_ERROR = 1000
"""In units of the last place. The error of a long sum grows as the root of its length."""
_MOST_ROUNDING_SHARE = 1e-3
"""No more of a column's variance than this is put down to the rounding of its values."""


class Moments:
    """The count, mean and covariance of some rows. `a + b` describes the rows of both."""

    __slots__ = ("labels", "location", "n", "resolution", "scatter")

    def __init__(
        self,
        n: int,
        mean: Array,
        scatter: "Array | None",
        labels: Labels = None,
        resolution: float = EPSILON,
    ) -> None:
        """`scatter` is the sum of squares about the mean, or None to keep the mean alone.

        `resolution` is the relative rounding error of the rows' values.
        """
        self.n, self.location, self.scatter, self.labels = n, mean, scatter, labels
        self.resolution = resolution

    @classmethod
    def unchecked(
        cls,
        n: int,
        mean: Array,
        scatter: "Array | None",
        labels: Labels = None,
        resolution: float = EPSILON,
    ) -> "Moments":
        """Takes over arrays that are known to be valid, and makes them read-only."""
        return cls(
            n, frozen(mean), None if scatter is None else frozen(scatter), labels, resolution
        )

    @classmethod
    def from_rows(cls, rows: Data, *, covariance: bool = True) -> "Moments":
        """Reads an array, a frame or an iterator of chunks once, in double precision.

        With `covariance=False`, time is O(n d) and memory O(d). A Dask array is reduced
        where its chunks are.
        """
        return summarise_in_place(rows, cls.from_table if covariance else cls.mean_from_table)

    @classmethod
    def from_table(cls, table: Table, covariance: bool = True) -> "Moments":
        if covariance:
            check_square(table.values.shape[1])
        total = None
        for rows in table.floats():
            mean, scatter = _core.moments(rows, covariance) or table.refuse_values()
            part = cls.unchecked(len(rows), mean, scatter, table.labels, table.resolution)
            total = part if total is None else total + part
        assert total is not None
        return total

    @classmethod
    def mean_from_table(cls, table: Table) -> "Moments":
        return cls.from_table(table, covariance=False)

    @property
    def dimension(self) -> int:
        return len(self.location)

    @property
    def mean(self) -> Any:
        return labelled(self.location, self.labels)

    @property
    def covariance(self) -> Any:
        """The unbiased sample covariance, as `numpy.cov` gives."""
        return labelled(self.sample_covariance, self.labels)

    @property
    def full_scatter(self) -> Array:
        if self.scatter is None:
            raise ValueError("these moments were read with covariance=False")
        return self.scatter

    @property
    def sample_covariance(self) -> Array:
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
        return Gaussian._of(self.location.copy(), covariance, self.labels, summing, self.resolution)

    def since(self, earlier: "Moments") -> "Moments":
        """Of the rows that came after `earlier`, which describes the first of these."""
        n = self.n - earlier.n
        shift = self.location - earlier.location
        scatter = None
        if self.scatter is not None:
            weighted = shift * math.sqrt(earlier.n * self.n / n)
            scatter = self.scatter - earlier.full_scatter - weighted[:, None] * weighted
        mean = self.location + shift * (earlier.n / n)
        return Moments.unchecked(n, mean, scatter, self.labels, self.resolution)

    def __add__(self, other: "Moments") -> "Moments":
        if not isinstance(other, Moments):
            return NotImplemented
        mean, scatter = other.location, other.scatter
        if (order := alignment(other.labels, self.labels, "moments")) is not None:
            mean, scatter = mean[order], None if scatter is None else scatter[np.ix_(order, order)]
        if len(mean) != len(self.location):
            raise ValueError(f"cannot merge moments of {self.dimension} and {len(mean)} columns")
        n = self.n + other.n
        shift, share = mean - self.location, other.n / n
        merged = None
        if self.scatter is not None and scatter is not None:
            weighted = shift * math.sqrt(self.n * share)
            merged = weighted[:, None] * weighted
            merged += self.scatter
            merged += scatter
        shift *= share
        shift += self.location
        resolution = max(self.resolution, other.resolution)
        return Moments.unchecked(n, shift, merged, either(self.labels, other.labels), resolution)

    def __radd__(self, other: int) -> "Moments":
        """Lets `sum` start from 0."""
        return self if other == 0 else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        return Moments, (self.n, self.location, self.scatter, self.labels, self.resolution)

    def __repr__(self) -> str:
        return f"Moments(n={self.n:,}, d={self.dimension})"

    # Former names, until their users have switched.
    @property
    def _mean(self) -> Array:
        return self.location

    @property
    def _scatter(self) -> "Array | None":
        return self.scatter

    @property
    def _resolution(self) -> float:
        return self.resolution

    _full_scatter, _covariance, _since = full_scatter, sample_covariance, since
    _of, _mean_of = from_table, mean_from_table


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
