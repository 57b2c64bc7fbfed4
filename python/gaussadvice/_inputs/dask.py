"""Summarising a Dask array where its chunks are."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gaussadvice._base.types import Array, Data
from gaussadvice._inputs.rows import S, Table, as_table, summarise


def summarise_in_place(rows: Data, read: Callable[[Table], S], *, missing: bool = False) -> S:
    """`summarise`, for a `read` that keeps no state and so can run on a cluster."""
    if not (hasattr(rows, "rechunk") and hasattr(rows, "to_delayed") and rows.ndim == 2):
        return summarise(rows, read, missing=missing)
    from dask import delayed

    def read_block(block: Array, first_row: int) -> S | None:
        return read(as_table(block, first_row=first_row, missing=missing)) if len(block) else None

    def merge(*parts: Any) -> Any:
        return sum(part for part in parts if part is not None) or None

    rows = rows if rows.numblocks[1] == 1 else rows.rechunk({1: -1})
    starts = np.nan_to_num(np.cumsum((0, *rows.chunks[0][:-1]))).astype(int)
    blocks = zip(rows.to_delayed().ravel(), starts, strict=True)
    parts = [delayed(read_block)(block, start) for block, start in blocks]
    while len(parts) > 1:
        parts = [delayed(merge)(*parts[i : i + 8]) for i in range(0, len(parts), 8)]
    total: S = parts[0].compute() or summarise(iter(()), read)
    return total
