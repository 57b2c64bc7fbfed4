"""The three ways to read users' rows: whole, table by table, or into a sum."""

import math
import operator
from collections.abc import Callable, Iterator
from functools import reduce
from typing import TypeVar

from gaussadvice._base.limits import check_size
from gaussadvice._base.types import Data, Labels
from gaussadvice._inputs.cells import joined
from gaussadvice._inputs.containers import is_dask_array
from gaussadvice._inputs.layout import is_empty, laid_out, width_of_row
from gaussadvice._inputs.pieces import Pieces
from gaussadvice._inputs.table import CHUNK_ENTRIES, LARGEST_VALUE, Table, chunk_rows

__all__ = [
    "CHUNK_ENTRIES",
    "LARGEST_VALUE",
    "Table",
    "as_table",
    "as_tables",
    "chunk_rows",
    "is_empty",
    "stream_of",
    "summarise",
    "width_of_row",
]

S = TypeVar("S")

_CHUNKS_IN_A_SLAB = 8
"""A larger Dask array is computed a slab at a time by those who need not hold it whole."""


def as_table(
    data: Data,
    dimension: int | None = None,
    labels: Labels = None,
    first_row: int = 0,
    *,
    missing: bool = False,
) -> Table:
    """All the rows, laid out as `dimension` and `labels` say.

    A vector is one row if it is `dimension` long, and otherwise one column. With `missing`, cells
    that are None, masked, NA or null come as NaN, and infinities are refused at once.
    """
    if hasattr(type(data), "__next__"):
        table = _collected(Pieces(data, dimension, labels, first_row, missing=missing), first_row)
    else:
        table = laid_out(data, dimension, labels, first_row, missing=missing)
    if missing:
        table.incomplete = table.has_missing()
    return table


def _collected(pieces: Pieces, first_row: int) -> Table:
    blocks, count, labels = [], 0, None
    while (table := pieces.next()) is not None:
        count, labels = count + len(table), table.labels
        check_size(f"holding {count:,} rows of an iterator", count * table.dimension)
        blocks.append(table.copy().values)  # The iterator may reuse its buffer.
    if not blocks:
        raise ValueError("rows: at least 1 row is needed, but the iterator is empty")
    return Table(joined(blocks, axis=0), labels, first_row)


def as_tables(
    data: Data,
    dimension: int | None = None,
    labels: Labels = None,
    first_row: int = 0,
    *,
    missing: bool = False,
    for_products: bool = False,
) -> Iterator[Table]:
    """The rows as nonempty tables that are laid out alike: one, or a stream's in blocks.

    `for_products` says that each table will cost a d by d sum, so that blocks should be tall.
    """
    if (stream := stream_of(data)) is None:
        if len(whole := as_table(data, dimension, labels, first_row, missing=missing)):
            yield whole
        return
    pieces = Pieces(
        stream, dimension, labels, first_row, missing=missing, for_products=for_products
    )
    while (table := pieces.next()) is not None:
        table.incomplete = missing and table.has_missing()
        yield table


def stream_of(data: Data) -> Iterator[Data] | None:
    """An iterator itself, or the slabs of a large Dask array; None for rows to be read whole."""
    if hasattr(type(data), "__next__"):
        stream: Iterator[Data] = data
        return stream
    if not is_dask_array(data) or data.ndim != 2 or math.isnan(data.size) or not data.size:
        return None
    count, width = data.shape
    step = max(_CHUNKS_IN_A_SLAB * chunk_rows(width), data.chunksize[0])
    return (data[i : i + step] for i in range(0, count, step)) if count > step else None


def summarise(
    data: Data,
    read: Callable[[Table], S],
    dimension: int | None = None,
    labels: Labels = None,
    *,
    missing: bool = False,
    for_products: bool = False,
) -> S:
    """Adds up what `read` makes of each of `as_tables`."""
    if (stream := stream_of(data)) is None:
        return read(as_table(data, dimension, labels, missing=missing).require(1, "this"))
    tables = as_tables(stream, dimension, labels, missing=missing, for_products=for_products)
    if (first := next(tables, None)) is None:
        raise ValueError("this needs at least 1 row, but the iterator has none")
    return reduce(operator.add, map(read, tables), read(first))
