"""The mean of rows that may have missing cells, under a known covariance, in one pass."""

import math
from dataclasses import replace

import numpy as np

from gaussadvice import _core
from gaussadvice._base.types import Array
from gaussadvice._checks.first_rows import FirstRows
from gaussadvice._inputs.rows import Table, chunk_rows
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.moments import Moments

_MOST_KEPT_ROWS, _FEWEST_KEPT_ROWS = 256, 8
_LEAST_EVEN_SHARE = 0.4
"""Columns count as equally well seen if each has this share of its cells."""
_RIDGE = 1e-9


class ColumnMeans:
    """Each blank is summed as its expectation under the advice, and the sum is then corrected.

    With U the summed covariance that the blanks keep, and P the precision, the offset from the
    advice that is likeliest is (I - U P / n)^-1 times the mean offset of the filled rows.
    """

    def __init__(self, advice: Gaussian, may_change: bool) -> None:
        self._advice, self._may_change = advice, may_change
        self._total: Moments | None = None
        self._first = FirstRows.for_noise(advice, advice.dimension)
        self._kept: list[Table] = []
        self._room = min(max(chunk_rows(advice.dimension), _FEWEST_KEPT_ROWS), _MOST_KEPT_ROWS)
        self._precision: Array | None = None
        self._uncertainty: Array | float = 0.0
        self.blanks: Array | int = 0
        self.n_missing = self.n_empty = 0

    def read(self, table: Table) -> None:
        for chunk in table.chunks() if table.incomplete else [table]:
            self._read_chunk(chunk)

    def moments(self) -> Moments:
        if self._total is None:
            raise ValueError("estimate_mean needs at least 1 row that is not empty, but got none")
        if not self.n_missing:
            return self._total
        n, centre = self._total.n, self._advice.location
        offset = self._total.location - centre
        if self._precision is None:
            offset = offset * n / np.maximum(n - self.blanks, 1)
        else:
            kept = (1 + _RIDGE) * np.eye(len(offset)) - self._uncertainty @ self._precision / n
            offset = np.linalg.solve(kept, offset / self._scale) * self._scale
        return Moments.unchecked(n, centre + offset, None, self._total.labels)

    @property
    def share_seen(self) -> float:
        assert self._total is not None
        return 1 - self.n_missing / (self._total.n * self._advice.dimension)

    @property
    def are_even(self) -> bool:
        """Whether the mean's error has about the advice's covariance, up to a scale."""
        assert self._total is not None
        if self.n_missing and self._precision is None and not self._advice.spread.is_diagonal:
            return False
        return bool(np.max(self.blanks) <= (1 - _LEAST_EVEN_SHARE) * self._total.n)

    def first_rows(self) -> Array:
        return np.concatenate([table.dense() for table in self._kept], dtype=float)

    def whitened_rows(self, moments: Moments) -> Array:
        """The first rows, for a check of their noise."""
        if not self.n_missing:
            return self._first.whitened(self._advice)
        offsets = self._filled(self.first_rows() - moments.location)[0]
        return self._advice.whitening.whiten(offsets) / math.sqrt(self.share_seen)

    @property
    def _scale(self) -> Array:
        return np.sqrt(self._advice.spread.variances)

    def _read_chunk(self, table: Table) -> None:
        filled = table
        if table.incomplete:
            values = table.dense()
            missing = np.isnan(values)
            used = ~missing.all(axis=1)
            self.n_empty += len(values) - int(used.sum())
            if not used.any():
                return
            self.blanks = self.blanks + missing[used].sum(axis=0)
            self.n_missing += int(missing[used].sum())
            table = Table(values[used], table.labels, table.first_row)
            offsets, uncertainty = self._filled(table.values - self._advice.location)
            self._uncertainty += uncertainty
            values = np.where(missing[used], self._advice.location + offsets, table.values)
            filled = replace(table, values=values)
        part = Moments.mean_from_table(filled)
        self._total = part if self._total is None else self._total + part
        self._first.keep(filled)
        if self._room:
            first = table.rows(0, self._room)
            self._kept.append(first.copy() if self._may_change else first)
            self._room -= len(first)

    def _filled(self, offsets: Array) -> tuple[Array, Array | float]:
        """The offsets with no blanks, and the uncertainty left, in units of the deviations."""
        advice = self._advice
        if not (advice.spread.is_dense and advice.rank == advice.dimension):
            return np.nan_to_num(offsets), 0.0
        if self._precision is None:
            self._precision = advice.whitening.precision() * np.outer(self._scale, self._scale)
        scores = np.ascontiguousarray(offsets / self._scale, float)
        uncertainty = _core.fill_missing_cells(scores, np.ones(len(scores)), self._precision)
        return scores * self._scale, uncertainty
