"""Watches binary rows for signs that their bits, or the rows themselves, are not independent."""

import math
from dataclasses import dataclass

import numpy as np

from gaussadvice._base.types import Array
from gaussadvice._checks.first_rows import FirstRows
from gaussadvice._checks.gaussian_laws import ALARM
from gaussadvice._checks.independence import WATCHED_COLUMNS, Independence, check_independence
from gaussadvice._inputs.labels import name_of
from gaussadvice._inputs.rows import Table
from gaussadvice._model.counts import Counts

_KEPT_ROWS, _KEPT_COLUMNS, _PAIRED_COLUMNS = 2048, 16384, 256
_FEWEST_OUTCOMES = 10
"""A column with fewer ones, or fewer zeros, says too little to be checked."""
_LEAST_BATCH_VARIANCE, _INDEPENDENCE_MARGIN = 0.25, 2.0
_POWER_STEPS = 12
_SPECTRUM_MARGIN = 1.15
"""Widens a bound for normals, for the skew of rare bits."""
_LEAST_TOTAL_VARIANCE = 100
"""The rows' sums are checked only if all the bits kept have this much variance."""
_LARGEST_EVEN_SCORE = 3
"""Successive rows are compared in the columns whose standardised values stay below this."""
_REPEAT_MARGIN, _CHANCE_REPEATS = 3, 30
"""Repeated rows count from this many times what chance would give, and so many more."""


@dataclass(slots=True)
class ProductChecks:
    first: FirstRows
    independence: Independence
    cleared: bool = False
    """Whether the first rows are all there, and have passed."""

    @classmethod
    def starting_at(cls, table: Table) -> "ProductChecks":
        """Ready to read rows, of which `table` has the first."""
        kept = np.zeros((_KEPT_ROWS, min(table.dimension, _KEPT_COLUMNS)), bool)
        origin = np.zeros(min(table.dimension, WATCHED_COLUMNS))
        return cls(FirstRows(kept), Independence.watching(origin))

    def read(self, table: Table) -> None:
        self.first.keep(table)
        self.independence.read(table)

    def contradiction(self, pool: Counts) -> str | None:
        """How the rows read, which `pool` summarises, contradict the model; None if they do not."""
        if not self.cleared:
            found = self._check_columns(pool) or self._check_sums(pool) or self._check_spectrum()
            if found:
                return found
            self.cleared = self.first.is_full
        return self._check_batches(pool)

    def _check_batches(self, pool: Counts) -> str | None:
        scores = self.independence.scores
        rates = pool.tallies[: scores.shape[1]] / pool.n
        variances = rates * (1 - rates)
        used = variances * self.independence.batches.size >= _LEAST_BATCH_VARIANCE
        return check_independence(scores[:, used] / np.sqrt(variances[used]), _INDEPENDENCE_MARGIN)

    def _check_spectrum(self) -> str | None:
        """Sees a group of columns that move together, wherever they are."""
        bits = self.first.rows
        n, rate = len(bits), bits.mean(axis=0, dtype=np.float32)
        used = n * np.minimum(rate, 1 - rate) >= _FEWEST_OUTCOMES
        count = int(used.sum())
        if count <= _PAIRED_COLUMNS and not used[_PAIRED_COLUMNS:].any():
            return None
        standard = bits - rate
        standard *= used / np.sqrt(np.maximum(rate * (1 - rate), 1e-9))
        direction = np.sin(np.arange(len(rate), dtype=np.float32) ** 2 + 1)
        for _ in range(_POWER_STEPS):
            direction /= np.linalg.norm(direction)
            image = standard @ direction
            direction = image @ standard
        # Davidson and Szarek's bound.
        limit = _SPECTRUM_MARGIN * (math.sqrt(n) + math.sqrt(count)) + math.sqrt(
            -2 * math.log(ALARM)
        )
        if np.linalg.norm(image) > limit:
            return "a group of columns is correlated, so the bits are not independent"
        return None

    def _check_sums(self, pool: Counts) -> str | None:
        """Sees dependence that is spread thinly, or lies among rare bits, as in one-hot rows."""
        bits = self.first.rows
        sums, rates = bits.sum(axis=1), pool.tallies[: bits.shape[1]] / pool.n
        n, variance = len(sums), float((rates * (1 - rates)).sum())
        if n * variance < _LEAST_TOTAL_VARIANCE:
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
        bits = self.first.rows[:, :_PAIRED_COLUMNS]
        n, ones = len(bits), bits.sum(axis=0)
        columns = np.flatnonzero(np.minimum(ones, n - ones) >= _FEWEST_OUTCOMES)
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
        even = standard[:, largest < _LARGEST_EVEN_SCORE]
        if not even.size:
            return None
        serial = float(np.vdot(even[1:], even[:-1])) + even.shape[1]
        if abs(serial) > limit(even.size, 1, np.array(_LARGEST_EVEN_SCORE**2)):
            return "successive rows are correlated, so the rows are not independent"
        # Renyi's collision entropy says how many equal pairs of rows chance would give.
        expected = n * n / 2 * float(np.prod(rate**2 + (1 - rate) ** 2))
        repeats = n - len(np.unique(np.packbits(bits[:, columns], axis=1), axis=0))
        if repeats > _REPEAT_MARGIN * expected + _CHANCE_REPEATS:
            return (
                f"{repeats:,} of the first {n:,} rows are repeated, so the rows are not independent"
            )
        return None
