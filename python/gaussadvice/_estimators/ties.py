"""Columns that mostly hold one value, such as counts that are usually zero."""

import numpy as np

from gaussadvice._base.types import Array

_PROBED_ROWS = 128
_ENOUGH = 80
"""With so many unusual values, a column's correlations are trusted in full."""


class Ties:
    """Counts how often each column leaves its usual value.

    Two columns that do so in only a row or two can be exactly collinear by chance.
    Cross-validation cannot expose that, since holding out those rows hides both columns.
    """

    __module__ = "gaussadvice.stored"

    def __init__(self, first_rows: Array) -> None:
        ordered = np.sort(first_rows[:_PROBED_ROWS], axis=0)
        repeats = ordered[1:] == ordered[:-1]
        self._dimension = first_rows.shape[1]
        self._tied = np.flatnonzero(repeats.any(axis=0))
        self._unusual, self._modes = np.zeros((2, len(self._tied)))
        if len(self._tied):
            positions = np.arange(1, len(ordered))[:, None]
            runs = positions - np.maximum.accumulate(positions * ~repeats[:, self._tied])
            self._modes = ordered[runs.argmax(axis=0) + 1, self._tied]

    def add(self, rows: Array) -> None:
        open_ = self._unusual < _ENOUGH
        if open_.any():
            values, modes = rows[:, self._tied[open_]], self._modes[open_]
            self._unusual[open_] += ((values < modes) | (values > modes)).sum(axis=0)

    @property
    def trust(self) -> Array:
        """A factor from 0 to 1 for each column's correlations."""
        trust = np.ones(self._dimension)
        trust[self._tied] = np.sqrt(-np.expm1(-self._unusual / 2))
        return trust
