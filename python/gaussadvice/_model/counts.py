"""The sufficient statistics of binary rows."""

from typing import Any

from gaussadvice._base.types import Array, Data, Labels
from gaussadvice._inputs.bits import count_ones
from gaussadvice._inputs.dask import summarise_in_place
from gaussadvice._inputs.labels import alignment, either, labelled
from gaussadvice._inputs.rows import Table
from gaussadvice._model.product import BinaryProduct


class Counts:
    """The number of some binary rows, and the ones in each column. `a + b` describes both."""

    __slots__ = ("_ones", "labels", "n")

    def __init__(self, n: int, ones: Array, labels: Labels = None) -> None:
        self.n, self._ones, self.labels = n, ones, labels

    @classmethod
    def from_rows(cls, rows: Data) -> "Counts":
        """Reads bools, numbers, `PackedBits`, a SciPy sparse matrix, or an iterator of these."""
        return summarise_in_place(rows, cls._of)

    @classmethod
    def _of(cls, table: Table) -> "Counts":
        return cls(len(table), count_ones(table), table.labels)

    @property
    def ones(self) -> Any:
        return labelled(self._ones, self.labels)

    @property
    def distribution(self) -> BinaryProduct:
        """The empirical frequencies."""
        return BinaryProduct._of(self._ones / self.n, self.labels)

    def _since(self, earlier: "Counts") -> "Counts":
        """Of the rows that came after `earlier`, which describes the first of these."""
        return Counts(self.n - earlier.n, self._ones - earlier._ones, self.labels)

    def __add__(self, other: "Counts") -> "Counts":
        if not isinstance(other, Counts):
            return NotImplemented
        order = alignment(other.labels, self.labels, "counts")
        ones = other._ones if order is None else other._ones[order]
        if len(ones) != len(self._ones):
            raise ValueError(f"cannot merge counts of {len(self._ones)} and {len(ones)} columns")
        return Counts(self.n + other.n, self._ones + ones, either(self.labels, other.labels))

    def __radd__(self, other: int) -> "Counts":
        """Lets `sum` start from 0."""
        return self if other == 0 else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        return Counts, (self.n, self._ones, self.labels)

    def __repr__(self) -> str:
        return f"Counts(n={self.n:,}, d={len(self._ones)})"
