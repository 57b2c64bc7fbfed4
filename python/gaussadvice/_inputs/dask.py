"""Summarising a Dask array where its chunks are."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from gaussadvice._base.types import Data
from gaussadvice._inputs.containers import is_dask_array, side_by_side
from gaussadvice._inputs.rows import Table, as_table, summarise

S = TypeVar("S")

_MERGED_AT_ONCE = 8


def summarise_in_place(
    rows: Data, read: Callable[[Table], S], *, missing: bool = False, for_products: bool = False
) -> S:
    """`summarise`, for a `read` that keeps no state and so can run on a cluster."""
    if not is_dask_array(rows) or rows.ndim != 2:
        return summarise(rows, read, missing=missing, for_products=for_products)
    try:
        return _reduced(rows, read, missing)
    except ValueError:
        if not math.isnan(rows.shape[0]):
            raise
    # A bad row's number needs the sizes of the chunks before it, which cost a pass of their own.
    return _reduced(rows.copy().compute_chunk_sizes(), read, missing)


def _reduced(rows: Data, read: Callable[[Table], S], missing: bool) -> S:
    from dask.delayed import delayed

    def read_blocks(blocks: Sequence[Data], first_row: int) -> S | None:
        table = as_table(side_by_side(blocks, "rows"), first_row=first_row, missing=missing)
        return read(table) if len(table) else None

    def merge(*parts: Any) -> Any:
        return sum(part for part in parts if part is not None) or None

    starts = np.nan_to_num(np.cumsum((0, *rows.chunks[0][:-1]))).astype(int).tolist()
    grid = rows.to_delayed().tolist()
    parts = [delayed(read_blocks)(*pair) for pair in zip(grid, starts, strict=True)]
    while len(parts) > 1:
        firsts = range(0, len(parts), _MERGED_AT_ONCE)
        parts = [delayed(merge)(*parts[i : i + _MERGED_AT_ONCE]) for i in firsts]
    total: S | None = parts[0].compute()
    if total is None:
        raise ValueError("this needs at least 1 row, but got 0")
    return total
