"""Samples as a two-dimensional array, in the advice's column order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from gaussadvice import _core
from gaussadvice._base.types import Array, Labels
from gaussadvice._inputs.arrays import real_array
from gaussadvice._inputs.cells import is_sparse
from gaussadvice._inputs.packed import PackedBits
from gaussadvice._inputs.refusals import refuse_entry, require_finite
from gaussadvice._inputs.rounding import EPSILON, resolution_of

CHUNK_ENTRIES = 1 << 22
"""Rows are converted this many values at a time, which bounds the memory that it takes."""
LARGEST_VALUE = 1e145
"""Sums of the squares of larger ones could overflow."""
_NATIVE = (np.dtype(np.float64), np.dtype(np.float32))


@dataclass(slots=True)
class Table:
    """Rows whose shape is checked. Their values are checked by whoever first reads them."""

    values: Any
    """A real NumPy array, a CSR matrix or `PackedBits`."""
    labels: Labels = None
    first_row: int = 0
    """The position of the first row in its source, for error messages."""
    incomplete: bool = False
    """Whether the rows were read with `missing=True`, and a missing cell, now NaN, was found."""

    def __len__(self) -> int:
        return int(self.values.shape[0])

    @property
    def dimension(self) -> int:
        return int(self.values.shape[1])

    @property
    def resolution(self) -> float:
        """The relative rounding error of the type that the rows came in."""
        return EPSILON if isinstance(self.values, PackedBits) else resolution_of(self.values.dtype)

    def copy(self) -> "Table":
        """One that outlives the caller's buffer."""
        is_dense = type(self.values) is np.ndarray
        values = self.values.copy() if is_dense or is_sparse(self.values) else np.array(self.values)
        return Table(values, self.labels, self.first_row, self.incomplete)

    def rows(self, begin: int, end: int) -> "Table":
        """A view of those from `begin` up to `end`."""
        if begin == 0 and end >= len(self):
            return self
        return Table(self.values[begin:end], self.labels, self.first_row + begin, self.incomplete)

    def chunks(self, least_rows: int = 1) -> Iterator["Table"]:
        """Views that are each small enough to convert."""
        step = max(chunk_rows(self.dimension), least_rows)
        return (self.rows(begin, begin + step) for begin in range(0, len(self), step))

    def floats(self, least_rows: int = 1) -> Iterable[Array]:
        """The rows as arrays that the core reads in place, converted a chunk at a time."""
        values = self.values
        if isinstance(values, np.ndarray) and values.dtype in _NATIVE and values.flags.aligned:
            return (values,) if len(values) else ()
        chunks = self.chunks(least_rows)
        return (np.require(chunk.dense(), float, "A") for chunk in chunks)

    def dense(self) -> Array:
        """The values as a NumPy array."""
        return real_array(self.values, "rows")

    def require(self, least: int, purpose: str) -> "Table":
        """The table, once it is known to have at least so many rows."""
        if self.values.shape[0] < least:
            raise ValueError(f"{purpose} needs at least {least} row(s), but got {len(self)}")
        return self

    def require_finite(self) -> None:
        """Refuses the first NaN or infinity."""
        for chunk in self.chunks():
            require_finite(chunk.dense(), "rows", self.labels, chunk.first_row)

    def has_missing(self) -> bool:
        """Whether any cell is NaN. Refuses an infinite one."""
        if isinstance(self.values, PackedBits) or self.values.dtype.kind != "f":
            return False
        if not is_sparse(self.values) and all(_core.are_below(x, np.inf) for x in self.floats()):
            return False
        found = False
        for chunk in self.chunks():
            if np.isfinite(chunk.values.data if is_sparse(chunk.values) else chunk.values).all():
                continue
            values, found = chunk.dense(), True
            if (infinite := np.isinf(values)).any():
                refuse_entry(values, infinite, "rows", "is infinite", self.labels, chunk.first_row)
        return found

    def refuse_values(self) -> NoReturn:
        """Finds the entry that made a summary of these rows not finite."""
        if not self.incomplete:
            self.require_finite()
        for chunk in self.chunks():
            values = chunk.dense()
            if (large := np.abs(values.astype(float)) >= LARGEST_VALUE).any():
                problem = "is so large that sums of squares overflow; rescale the rows"
                refuse_entry(values, large, "rows", problem, self.labels, chunk.first_row)
        raise ValueError("rows: the values are so large that their squares overflow; rescale them")


def chunk_rows(dimension: int) -> int:
    """How many rows make a chunk."""
    return max(1, CHUNK_ENTRIES // dimension)
