"""The sufficient statistics of binary rows."""

from typing import Any

from gaussadvice._base.types import Array, Data, Labels
from gaussadvice._inputs.arrays import frozen
from gaussadvice._inputs.bits import count_ones
from gaussadvice._inputs.dask import summarise_in_place
from gaussadvice._inputs.labels import alignment, either, labelled
from gaussadvice._inputs.rows import Table
from gaussadvice._model.product import BinaryProduct


class Counts:
    """The number of some binary rows, and the ones in each column. `a + b` describes both."""

    __slots__ = ("labels", "n", "tallies")

    def __init__(self, n: int, ones: Array, labels: Labels = None) -> None:
        self.n, self.tallies, self.labels = n, ones, labels

    @classmethod
    def unchecked(cls, n: int, ones: Array, labels: Labels = None) -> "Counts":
        """Takes over an array that is known to be valid, and makes it read-only."""
        return cls(n, frozen(ones), labels)

    @property
    def dimension(self) -> int:
        return len(self.tallies)

    @classmethod
    def from_rows(cls, rows: Data) -> "Counts":
        """Reads bools, numbers, `PackedBits`, a SciPy sparse matrix, or an iterator of these."""
        return summarise_in_place(rows, cls.from_table)

    @classmethod
    def from_table(cls, table: Table) -> "Counts":
        return cls.unchecked(len(table), count_ones(table), table.labels)

    @property
    def ones(self) -> Any:
        return labelled(self.tallies, self.labels)

    @property
    def distribution(self) -> BinaryProduct:
        """The empirical frequencies."""
        return BinaryProduct.unchecked(self.tallies / self.n, self.labels)

    def since(self, earlier: "Counts") -> "Counts":
        """Of the rows that came after `earlier`, which describes the first of these."""
        return Counts.unchecked(self.n - earlier.n, self.tallies - earlier.tallies, self.labels)

    def __add__(self, other: "Counts") -> "Counts":
        if not isinstance(other, Counts):
            return NotImplemented
        order = alignment(other.labels, self.labels, "counts")
        ones = other.tallies if order is None else other.tallies[order]
        if len(ones) != len(self.tallies):
            raise ValueError(f"cannot merge counts of {len(self.tallies)} and {len(ones)} columns")
        return Counts.unchecked(
            self.n + other.n, self.tallies + ones, either(self.labels, other.labels)
        )

    def __radd__(self, other: int) -> "Counts":
        """Lets `sum` start from 0."""
        return self if other == 0 else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        return Counts, (self.n, self.tallies, self.labels)

    def __repr__(self) -> str:
        return f"Counts(n={self.n:,}, d={len(self.tallies)})"

    # Former names, until their users have switched.
    @property
    def _ones(self) -> Array:
        return self.tallies

    _of, _since = from_table, since
