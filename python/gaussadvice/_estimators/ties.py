"""Columns that mostly hold one value, such as counts that are usually zero."""

import numpy as np

from gaussadvice._base.types import Array
from gaussadvice._inputs.rows import Table

_PROBED_ROWS = 128


def trust_in_correlations(table: Table) -> Array:
    """A factor from 0 to 1 for each column's correlations.

    Two columns that leave their usual values in only a row or two can be exactly collinear by
    chance. Cross-validation cannot expose that, since holding out those rows hides both columns.
    """
    ordered = np.sort(table.rows(0, _PROBED_ROWS).dense(), axis=0)
    trust, positions = np.ones(table.dimension), np.arange(1, len(ordered))[:, None]
    repeats = ordered[1:] == ordered[:-1]
    tied = np.flatnonzero(repeats.any(axis=0))
    if len(tied):
        runs = positions - np.maximum.accumulate(positions * ~repeats[:, tied])
        modes = ordered[runs.argmax(axis=0) + 1, tied]
        others = sum((chunk.dense()[:, tied] != modes).sum(axis=0) for chunk in table.chunks())
        trust[tied] = np.sqrt(-np.expm1(-others / 2))
    return trust
