"""The first rows of a source, kept for the checks that need whole rows."""

import numpy as np

from gaussadvice._base.types import Array
from gaussadvice._inputs.rows import Table
from gaussadvice._model.gaussian import Gaussian

_ROWS, _WIDE_ROWS, _COLUMNS = 512, 96, 2048


class FirstRows:
    """Under a known diagonal covariance, only some columns, so that time and memory stay O(d)."""

    def __init__(self, known: Gaussian | None) -> None:
        self._known, self._pieces, self._room = known, list[Array](), _ROWS
        self._columns = slice(None)
        if known is not None and known._spread.ndim == 1:
            self._columns = slice(_COLUMNS)
            self._room = _ROWS if known.dimension <= 100 else _WIDE_ROWS

    def keep(self, table: Table) -> None:
        if self._room > 0:
            self._pieces.append(
                table.rows(0, self._room).dense()[:, self._columns].astype(float, order="C")
            )
            self._room -= len(table)

    @property
    def rows(self) -> Array:
        return self._pieces[0] if len(self._pieces) == 1 else np.concatenate(self._pieces)

    def whitened(self) -> Array:
        """By the known covariance. They are not centred on any particular point."""
        known, rows = self._known, self.rows
        assert known is not None
        if rows.shape[1] == known.dimension:
            return np.ascontiguousarray(known._whitening.whiten(rows - rows[0]))
        variances = known._varying[0][self._columns]
        return np.ascontiguousarray(rows[:, variances > 0] / np.sqrt(variances[variances > 0]))
