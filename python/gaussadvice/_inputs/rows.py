"""Samples as a two-dimensional array in the advice's column order."""

import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any, NoReturn, TypeVar

import numpy as np

from gaussadvice._base.types import Array, Data, Labels
from gaussadvice._inputs.arrays import (
    fill_missing,
    is_sparse,
    real_array,
    refuse_entry,
    require_finite,
)
from gaussadvice._inputs.labels import alignment, either, is_pandas, labels_of
from gaussadvice._inputs.packed import PackedBits
from gaussadvice._inputs.rounding import EPSILON, resolution_of

S = TypeVar("S")

CHUNK_ENTRIES = 1 << 22
LARGEST_VALUE = 1e145
"""Sums of the squares of larger ones could overflow."""
_NATIVE = (np.dtype(np.float64), np.dtype(np.float32))


@dataclass(slots=True)
class Table:
    """Rows whose shape is checked. Their values are checked by whoever first reads them."""

    values: Any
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
        values = self.values.copy() if is_sparse(self.values) else np.array(self.values)
        return Table(values, self.labels, self.first_row, self.incomplete)

    def rows(self, begin: int, end: int) -> "Table":
        if begin == 0 and end >= len(self):
            return self
        return Table(self.values[begin:end], self.labels, self.first_row + begin, self.incomplete)

    def chunks(self) -> Iterator["Table"]:
        step = chunk_rows(self.dimension)
        return (self.rows(begin, begin + step) for begin in range(0, len(self), step))

    def floats(self) -> Iterable[Array]:
        """The rows as arrays that the core reads in place, converted a bounded piece at a time."""
        values = self.values
        if isinstance(values, np.ndarray) and values.dtype in _NATIVE and values.flags.aligned:
            return (values,) if len(values) else ()
        return (chunk.dense().astype(float) for chunk in self.chunks())

    def dense(self) -> Array:
        return real_array(self.values, "rows")

    def require(self, least: int, purpose: str) -> "Table":
        if self.values.shape[0] < least:
            raise ValueError(f"{purpose} needs at least {least} row(s), but got {len(self)}")
        return self

    def require_finite(self) -> None:
        for chunk in self.chunks():
            require_finite(chunk.dense(), "rows", self.labels, chunk.first_row)

    def has_missing(self) -> bool:
        """Whether any cell is NaN. Refuses an infinite one."""
        if isinstance(self.values, PackedBits) or self.values.dtype.kind != "f":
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
    return max(1, CHUNK_ENTRIES // dimension)


def as_table(
    data: Data,
    dimension: int | None = None,
    labels: Labels = None,
    first_row: int = 0,
    *,
    missing: bool = False,
) -> Table:
    """A vector is one row if it is `dimension` long, and otherwise one column.

    With `missing`, cells that are None, masked, NA or null come as NaN, and infinities are refused.
    """
    table = _read_table(data, dimension, labels, first_row, missing)
    if missing:
        table.incomplete = table.has_missing()
    return table


def _read_table(
    data: Data, dimension: int | None, labels: Labels, first_row: int, missing: bool
) -> Table:
    plain = type(data) is np.ndarray and data.ndim == 2 and data.dtype.kind in "fiub"
    if plain and data.shape[1] == (dimension or data.shape[1]) > 0:  # Nothing to convert or align.
        return Table(data, labels, first_row)
    if isinstance(data, Iterator):
        # Each chunk is copied as it comes, since the iterator may reuse its buffer.
        tables = as_tables(data, dimension, labels, missing=missing)
        chunks = [Table(table.dense().copy(), table.labels) for table in tables]
        if not chunks:
            raise ValueError("rows: at least 1 row is needed, but the iterator is empty")
        return Table(np.concatenate([chunk.values for chunk in chunks]), chunks[0].labels)
    if is_pandas(data) and data.ndim == 1:
        data = data.to_frame().T if dimension == len(data) > 1 else data.to_numpy()
    found = labels_of(data, "rows")
    values: Any = data
    if is_sparse(data):
        values = data.tocsr()
    elif not isinstance(data, PackedBits):
        values = real_array(fill_missing(data) if missing else data, "rows", found, first_row)
    shape = values.shape
    if values.ndim == 1:
        values = values.reshape((1, -1) if dimension == shape[0] else (-1, 1))
    order = alignment(found, labels, "rows")
    if values.ndim != 2 or values.shape[1] == 0 or dimension not in (None, values.shape[1]):
        raise ValueError(
            f"rows must have shape (n, {dimension or 'd'}), one sample a row, "
            f"but have shape {shape}"
            + "; for a list of chunks, pass iter(chunks)"
            * (len(shape) == 3)
        )
    if isinstance(labels, tuple) and is_pandas(data):  # So that results come back as pandas too.
        labels = found if order is None else found[order]
    return Table(values if order is None else values[:, order], either(labels, found), first_row)


def is_empty(piece: Data) -> bool:
    """An empty list, or the array made from one, has no width to check."""
    return getattr(piece, "shape", None) == (0,) or (isinstance(piece, list | tuple) and not piece)


def width_of_row(piece: Data) -> int | None:
    """A vector that an iterator or a sampler gives first is one row."""
    flat = (
        piece.ndim == 1
        if hasattr(piece, "ndim")
        else isinstance(piece, list | tuple) and np.ndim(piece[:1]) == 1
    )
    return (len(piece) or None) if flat else None


def as_tables(
    data: Data,
    dimension: int | None = None,
    labels: Labels = None,
    first_row: int = 0,
    *,
    missing: bool = False,
) -> Iterator[Table]:
    """The nonempty chunks of an iterator, all laid out like the first; or the one table."""
    for chunk in data if isinstance(data, Iterator) else [data]:
        if dimension is None and chunk is not data:
            dimension = width_of_row(chunk)
        table = as_table(chunk, dimension, labels, first_row, missing=missing)
        dimension, labels, first_row = table.dimension, table.labels, first_row + len(table)
        if len(table):
            yield table


def summarise(
    data: Data,
    read: Callable[[Table], S],
    dimension: int | None = None,
    labels: Labels = None,
    *,
    missing: bool = False,
) -> S:
    """Adds up what `read` makes of the table, or of each chunk of an iterator."""
    if not hasattr(data, "__next__"):
        return read(as_table(data, dimension, labels, missing=missing).require(1, "this"))
    tables = as_tables(data, dimension, labels, missing=missing)
    if (first := next(tables, None)) is None:
        raise ValueError("this needs at least 1 row, but the iterator has none")
    return reduce(operator.add, map(read, tables), read(first))
