"""The first rows of a source, kept for the checks that need whole rows."""

from dataclasses import dataclass

import numpy as np

from gaussadvice._base.types import Array
from gaussadvice._inputs.rows import Table
from gaussadvice._model.gaussian import Gaussian

_ROWS = 512
_WIDE, _WIDE_ROWS, _COLUMNS = 100, 96, 2048
"""Beyond this width, diagonal noise is checked on fewer rows, and on so many columns at most."""


@dataclass(slots=True)
class FirstRows:
    """Every `step`-th column of as many rows as `kept` has room for."""

    kept: Array
    step: int = 1
    n: int = 0

    @classmethod
    def for_noise(cls, known: Gaussian | None, dimension: int) -> "FirstRows":
        """Under a known diagonal covariance, only some columns, so that the cost stays O(d)."""
        if known is None or not known.spread.is_diagonal:
            return cls(np.zeros((_ROWS, dimension)))
        return cls(
            np.zeros((_ROWS if dimension <= _WIDE else _WIDE_ROWS, min(dimension, _COLUMNS)))
        )

    @property
    def is_full(self) -> bool:
        return self.n == len(self.kept)

    @property
    def rows(self) -> Array:
        return self.kept[: self.n]

    def keep(self, table: Table) -> None:
        room, width = self.kept.shape
        if self.n == room:
            return
        first = table.rows(0, room - self.n)
        is_dense = type(first.values) is np.ndarray
        for rows in [first.values] if is_dense else map(Table.dense, first.chunks()):
            self.kept[self.n : self.n + len(rows)] = rows[:, : width * self.step : self.step]
            self.n += len(rows)

    def whitened(self, known: Gaussian) -> Array:
        """They are not centred on any particular point."""
        rows = self.rows
        if rows.shape[1] == known.dimension:
            return np.ascontiguousarray(known.whitening.whiten(rows - rows[0]))
        variances = known.varying[0][: rows.shape[1]]
        return np.ascontiguousarray(rows[:, variances > 0] / np.sqrt(variances[variances > 0]))
