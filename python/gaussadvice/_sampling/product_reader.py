"""Reads binary rows into counts, and checks on the first rows that the bits are independent."""

import math

import numpy as np

from gaussadvice import _core
from gaussadvice._base.types import Array
from gaussadvice._inputs.bits import require_bits
from gaussadvice._inputs.labels import name_of
from gaussadvice._inputs.rows import Table
from gaussadvice._model.counts import Counts
from gaussadvice._sampling.gaussian_checks import ALARM
from gaussadvice._sampling.simulate import Simulation

_KEPT_ROWS, _KEPT_COLUMNS = 2048, 256


class ProductReader:
    def __init__(self) -> None:
        self._kept: list[Array] = []
        self._sums: list[Array] = []
        self._n = 0

    def simulate(self, simulation: Simulation, n: int) -> Counts:
        return simulation.counts(n)

    def read(self, table: Table) -> Counts:
        counts = Counts._of(table)
        for chunk in table.rows(0, max(_KEPT_ROWS - self._n, 0)).chunks():
            bits = np.ascontiguousarray(require_bits(chunk)).view("u1")
            self._kept.append(bits[:, :_KEPT_COLUMNS].astype(bool))
            self._sums.append(_core.weigh_ones(bits, np.ones(table.dimension)))
        self._n += len(table)
        return counts

    def contradiction(self, pool: Counts) -> str | None:
        """How the rows read, which `pool` summarises, contradict the model; None if they do not."""
        return (self._check_columns(pool) or self._check_sums(pool)) if self._kept else None

    def _check_sums(self, pool: Counts) -> str | None:
        """Sees dependence that is spread thinly, or lies among rare bits, as in one-hot rows."""
        sums, rates = np.concatenate(self._sums), pool._ones / pool.n
        n, variance = len(sums), float((rates * (1 - rates)).sum())
        if n * variance < 100:
            return None
        ratio, exponent = float(sums.var()) / variance, math.log(2 * n / ALARM)
        # The fourth cumulant of a sum of bits is at most its variance.
        reach = math.sqrt(2 * math.log(2 / ALARM) * (2 + 1 / variance) / n)
        extreme = math.sqrt(2 * exponent) + exponent / 3 / math.sqrt(variance)
        if -reach <= ratio - 1 <= reach + extreme**2 / n:
            return None
        return f"the rows' sums vary {ratio:.2g} times as much as those of independent bits"

    def _check_columns(self, pool: Counts) -> str | None:
        """Under the model each column's bits are in random order, which bounds these statistics."""
        bits = np.concatenate(self._kept)
        n, ones = len(bits), bits.sum(axis=0)
        columns = np.flatnonzero(np.minimum(ones, n - ones) >= 10)
        if not len(columns):
            return None
        rate = ones[columns] / n
        deviations = np.sqrt(rate * (1 - rate))
        standard = (bits[:, columns] - rate) / deviations
        largest = np.maximum(rate, 1 - rate) / deviations

        def limit(terms: int, tests: float, largest_term: Array) -> Array:
            """Bernstein's, for a sum of bounded terms of unit variance."""
            exponent = math.log(2 * tests / ALARM)
            return np.asarray(math.sqrt(2 * terms * exponent) + largest_term * exponent * 2 / 3)

        excess = np.abs(standard.T @ standard) - limit(
            n, len(columns) ** 2, np.outer(largest, largest)
        )
        np.fill_diagonal(excess, -1)
        if excess.max() > 0:
            a, b = (
                name_of(pool.labels, columns[k])
                for k in np.unravel_index(excess.argmax(), excess.shape)
            )
            return f"columns {a!r} and {b!r} are correlated, so the bits are not independent"
        even = standard[:, largest < 3]
        if not even.size:
            return None
        serial = float(np.vdot(even[1:], even[:-1])) + even.shape[1]
        if abs(serial) > limit(even.size, 1, np.array(9)):
            return "successive rows are correlated, so the rows are not independent"
        # Renyi's collision entropy says how many equal pairs of rows chance would give.
        expected = n * n / 2 * float(np.prod(rate**2 + (1 - rate) ** 2))
        repeats = n - len(np.unique(np.packbits(bits[:, columns], axis=1), axis=0))
        if repeats > 3 * expected + 30:
            return (
                f"{repeats:,} of the first {n:,} rows are repeated, so the rows are not independent"
            )
        return None
