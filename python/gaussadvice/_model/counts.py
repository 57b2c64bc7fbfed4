"""The sufficient statistics of binary rows."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gaussadvice._base.options import whole_number
from gaussadvice._base.types import Array, Data, Labels, Rows
from gaussadvice._inputs.arrays import as_vector, frozen, refuse_entry
from gaussadvice._inputs.bits import count_ones
from gaussadvice._inputs.dask import summarise_in_place
from gaussadvice._inputs.labels import alignment, either, given_labels, labelled
from gaussadvice._inputs.rows import Table
from gaussadvice._inputs.stored_labels import labels_from_pickle, labels_to_pickle
from gaussadvice._model.product import BinaryProduct

_MOST_ROWS = np.iinfo(np.int64).max


class Counts:
    """The number of some binary rows, and the number of ones in each column.

    Make one with `from_rows`, or from counts that you have. ``a + b`` and ``sum`` describe the rows
    of all their terms. It can serve as advice. Its arrays are read-only.

    Parameters
    ----------
    n : int
        The number of rows.
    ones : array or Series, shape (d,)
        Whole numbers from 0 to `n`.
    labels : sequence, optional
        The columns' names. By default, those of `ones`.

    Attributes
    ----------
    tallies : ndarray
        The ones, without labels.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> counts = ga.Counts.from_rows([[1, 0], [1, 1]]) + ga.Counts(8, [3, 0])
    >>> counts.n, counts.ones
    (10, array([5, 1]))
    >>> counts.distribution.p
    array([0.5, 0.1])
    """

    __slots__ = ("labels", "n", "tallies")

    n: int
    tallies: Array
    labels: Labels

    def __init__(self, n: int, ones: Rows, labels: Labels = None) -> None:
        self.n = whole_number("n", n, 0)
        if self.n > _MOST_ROWS:
            raise ValueError(f"n must be at most {_MOST_ROWS:,}, not {self.n:,}")
        values, found = as_vector(ones, "ones")
        bad = (values < 0) | (values > float(self.n)) | (values != np.floor(values))
        if bad.any():
            refuse_entry(values, bad, "ones", f"is not a whole number from 0 to {self.n:,}", found)
        # Integers are taken as they came, since doubles round those above 2**53.
        are_integers = isinstance(ones, np.ndarray) and ones.dtype.kind == "i"
        tallies = np.array(ones if are_integers else values, np.int64).reshape(-1)
        labels = labels_from_pickle(given_labels(labels, len(tallies)))
        order = alignment(found, labels, "ones")
        self.tallies = frozen(tallies if order is None else tallies[order])
        self.labels = either(labels, found)

    @classmethod
    def unchecked(cls, n: int, ones: Array, labels: Labels = None) -> Counts:
        """Takes over an array that is known to be valid, and makes it read-only.

        :meta private:
        """
        counts = cls.__new__(cls)
        counts.n, counts.tallies, counts.labels = n, frozen(ones), labels
        return counts

    @classmethod
    def from_rows(cls, rows: Rows | Iterator[Rows]) -> Counts:
        """Read binary rows once, in the form that they are stored in.

        Parameters
        ----------
        rows : array, frame, sparse matrix, PackedBits, Dask array, or iterator of these
            One sample to a row. Each value is a bool, or a number that is 0 or 1.

        Returns
        -------
        Counts
        """
        return summarise_in_place(rows, cls.from_table)

    @classmethod
    def from_table(cls, table: Table) -> Counts:
        """`from_rows`, for at least one row that is laid out already.

        :meta private:
        """
        return cls.unchecked(len(table), count_ones(table), table.labels)

    @property
    def dimension(self) -> int:
        """The number of columns."""
        return len(self.tallies)

    @property
    def ones(self) -> Data:
        """The number of ones in each column: a Series if the rows came from pandas."""
        return labelled(self.tallies, self.labels)

    @property
    def distribution(self) -> BinaryProduct:
        """The product of the columns' frequencies."""
        if not self.n:
            raise ValueError("frequencies need at least 1 row, but got 0")
        return BinaryProduct.unchecked(self.tallies / self.n, self.labels)

    def since(self, earlier: Counts) -> Counts:
        """Of the rows that came after `earlier`, which describes the first of these.

        :meta private:
        """
        return Counts.unchecked(self.n - earlier.n, self.tallies - earlier.tallies, self.labels)

    def __add__(self, other: Counts) -> Counts:
        if not isinstance(other, Counts):
            return NotImplemented
        order = alignment(other.labels, self.labels, "counts")
        ones = other.tallies if order is None else other.tallies[order]
        if len(ones) != len(self.tallies):
            raise ValueError(f"cannot merge counts of {len(self.tallies)} and {len(ones)} columns")
        return Counts.unchecked(
            self.n + other.n, self.tallies + ones, either(self.labels, other.labels)
        )

    def __radd__(self, other: int) -> Counts:
        """Lets `sum` start from 0."""
        return self if other == 0 else NotImplemented

    def __reduce__(self) -> tuple[type[Counts], tuple[object, ...]]:
        return Counts, (self.n, self.tallies, labels_to_pickle(self.labels))

    def __repr__(self) -> str:
        return f"Counts(n={self.n:,}, d={len(self.tallies)})"
