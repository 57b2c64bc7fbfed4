"""No more rows than dimensions: no bound on a covariance, but a test, with no d by d array."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from gaussadvice import _core
from gaussadvice._base.laws import special
from gaussadvice._base.limits import check_size
from gaussadvice._base.types import Array
from gaussadvice._certificates.finding import Finding
from gaussadvice._inputs.rows import Table
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.moments import Moments
from gaussadvice._model.support import offsets_mismatch

_COPIES = 4


def split_if_few(tables: Iterator[Table], most: int) -> tuple[Table | None, Iterator[Table]]:
    """All the rows as one table if there are from 1 to `most`; else None, and all the tables."""
    held: list[Table] = []
    count = 0
    for table in tables:
        count += len(table)
        if count > most:
            return None, chain(held, [table], tables)
        check_size(f"testing {count:,} rows", _COPIES * count * table.dimension)
        Moments.mean_from_table(table)  # It refuses a bad value by its place.
        held.append(table.copy())
    whole = np.concatenate([table.dense() for table in held]) if held else None
    return None if whole is None else Table(whole, held[0].labels), iter(())


def examine(table: Table, advice: Gaussian, exact: bool) -> Finding:
    n, offsets = len(table), table.dense().astype(float) - advice.location
    if mismatch := offsets_mismatch(offsets, table.resolution, table.labels, advice):
        return Finding(n, 0.0, problem=mismatch)
    problem = f"a bound needs at least {advice.rank + 1} rows, and there are {n}"
    if not exact:
        return Finding(
            n, 1.0, problem=f"{problem}; for a p-value of Gaussian rows, pass exact=True"
        )
    return Finding(n, _pvalue(advice.whitening.whiten(offsets)), problem=problem)


def _pvalue(standard: Array) -> float:
    """From the gamma law with the first three null moments of T_n."""
    n, d = standard.shape
    pairs, cells = n * (n - 1) / 2, d * (d + 1) / 2
    total = pairs * _core.covariance_statistic(standard)
    variance = 4 * cells * pairs
    third = pairs * (8 * d * (d * d + 3 * d + 4) + 16 * (n - 2) * cells)
    scale = third / (2 * variance)
    shape = variance / scale**2
    return float(special().gammaincc(shape, max(shape + total / scale, 0)))
