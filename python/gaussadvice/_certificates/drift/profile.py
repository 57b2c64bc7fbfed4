"""What the tests need to know of the rows, in memory that does not grow with their number."""

import math
import operator
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from gaussadvice._base.limits import check_size
from gaussadvice._base.types import Array, Data, Labels
from gaussadvice._inputs.covariance import correlation_of, inverse_or_zero
from gaussadvice._inputs.rows import Table, as_tables
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.moments import Moments

_FIRST_ROWS = 4096
_COPIES_OF_HELD_ROWS = 4
_FEWEST_ROWS, _ROWS_FOR_A_MODE = 4, 64
_UNSEEN = 12
"""A sample of n rows shows about 1 / (1 + this / sqrt(n)) of its law's excess over a Gaussian."""
_JUMPS_OF_A_COUNT = 0.4, 3
"""A rare count's variance over its mean is about the size of its jumps."""
_ALONE = 6
"""A column whose tails are this many times the median's says nothing about the others'."""


@dataclass(frozen=True)
class Profile:
    n: int
    labels: Labels
    mean: Array
    variances: Array
    """Unbiased."""
    resolution: float
    scores: Array
    """The first rows, one column to a row, centred and with mean square 1."""
    correlation: Array | None
    """None if `scores` has all the rows."""
    tails: Array
    """How many times noisier than a Gaussian's each column's variance is seen to be."""
    later_tails: Array
    """The same over that in the first rows."""
    least_tails: float
    """A column's own tails often go unseen, so none counts as lighter than this."""
    usual_counts: Array
    """The value that most of a column's first rows equal, or NaN."""
    moves: Array
    """How many rows leave that value; all of them if there is none."""


def read_profile(rows: Data, advice: Gaussian) -> Profile:
    reader = _Reader(advice.dimension)
    for table in as_tables(rows, advice.dimension, advice.labels, for_products=True):
        reader.add(table)
    return reader.profile(advice)


class _Reader:
    """Holds the first rows. If more come, all are summed, which by then takes less memory."""

    def __init__(self, dimension: int) -> None:
        self._room, self._count = max(_FIRST_ROWS, dimension), 0
        self._held: list[Table] = []
        self._total: Moments | None = None
        self._later_powers = np.zeros((5, dimension))

    def add(self, table: Table) -> None:
        kept = min(self._room - self._count, len(table))
        if kept:
            self._count += kept
            check_size("testing these rows", _COPIES_OF_HELD_ROWS * self._count * table.dimension)
            self._held.append(table.rows(0, kept).copy())
        if kept < len(table):
            later = table.rows(kept, len(table))
            if self._total is None:
                self._total = reduce(operator.add, map(Moments.from_table, self._held))
            self._total += Moments.from_table(later)
            self._later_powers += _power_sums(later, self._first[0])

    @cached_property
    def _first(self) -> tuple[tuple[Array, Array], Array]:
        return _standardised(self._held)

    def profile(self, advice: Gaussian) -> Profile:
        count, total = self._count, self._total
        if count < _FEWEST_ROWS:
            raise ValueError(
                f"testing a covariance needs at least {_FEWEST_ROWS} row(s), but got {count}"
            )
        (mean, mean_squares), scores = self._first
        squares = np.square(scores)
        skewness = np.einsum("ji,ji->j", squares, scores) / count
        kurtosis = np.einsum("ji,ji->j", squares, squares) / count
        tails = first_tails = _tails(kurtosis, count)
        n, variances, correlation = count, mean_squares * count / (count - 1), None
        if total is not None:
            first_powers = [np.ones_like(mean), 0 * mean, mean_squares > 0, skewness, kurtosis]
            tails = _tails(_kurtosis(self._later_powers + count * np.array(first_powers)), total.n)
            n, mean, variances = total.n, total.location, total.sample_covariance.diagonal()
            correlation = correlation_of(total.full_scatter)
        usual, moves = _usual_counts(self._held, advice), np.full(len(mean), float(n))
        tied = np.flatnonzero(~np.isnan(usual))
        others = scores[tied] != np.median(scores[tied, :_ROWS_FOR_A_MODE], axis=1, keepdims=True)
        moves[tied] = np.count_nonzero(others, axis=1) * n / count
        return Profile(
            n=n,
            labels=self._held[0].labels,
            mean=mean,
            variances=variances,
            resolution=self._held[0].resolution,
            scores=scores,
            correlation=correlation,
            tails=tails,
            later_tails=np.maximum(tails / first_tails.clip(1), 1),
            least_tails=_least_tails(first_tails, skewness, count),
            usual_counts=usual,
            moves=moves,
        )


def _usual_counts(tables: list[Table], advice: Gaussian) -> Array:
    rows = np.concatenate(
        [table.rows(0, _ROWS_FOR_A_MODE).dense() for table in tables], dtype=float
    )
    rows = rows[:_ROWS_FOR_A_MODE]
    middles = np.sort(rows, axis=0)[len(rows) // 2]
    ties = np.count_nonzero(rows == middles, axis=0)
    is_usual, is_constant = 2 * ties > len(rows), ties == len(rows)
    # Among columns that are not sparse, a constant one is a dead sensor, unless it may be a flag.
    if not (is_usual & ~is_constant).any():
        jumps = advice.spread.variances * inverse_or_zero(np.abs(advice.location - middles))
        is_usual &= (_JUMPS_OF_A_COUNT[0] < jumps) & (jumps < _JUMPS_OF_A_COUNT[1])
        is_usual &= middles == np.rint(middles)
    return np.where(is_usual, middles, np.nan)


def _standardised(tables: list[Table]) -> tuple[tuple[Array, Array], Array]:
    """The columns' means and mean squares about them, and their scores."""
    for table in tables:
        Moments.mean_from_table(table)  # It refuses a bad value by its place.
    columns = np.concatenate([table.dense().T for table in tables], axis=1, dtype=float)
    columns = np.ascontiguousarray(columns)
    origin = columns[:, 0].copy()
    columns -= origin[:, None]
    shift = columns.mean(axis=1)
    columns -= shift[:, None]
    variances = np.einsum("ji,ji->j", columns, columns) / columns.shape[1]
    columns *= inverse_or_zero(np.sqrt(variances))[:, None]
    return (origin + shift, variances), columns


def _power_sums(table: Table, first: tuple[Array, Array]) -> Array:
    """Of the powers 0 to 4, in the first rows' standard units."""
    sums, scale = np.zeros((5, table.dimension)), np.sqrt(np.where(first[1] > 0, first[1], 1))
    step = max(2**15 // table.dimension, 1)
    for begin in range(0, len(table), step):
        scores = (table.rows(begin, begin + step).dense() - first[0]) / scale
        squares, ones = scores * scores, np.ones(len(scores))
        sums[0] += len(scores)
        sums[1:] += [ones @ power for power in (scores, squares, squares * scores, squares**2)]
    return sums


def _kurtosis(power_sums: Array) -> Array:
    mean, second, third, fourth = power_sums[1:] / power_sums[0]
    central = fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4
    return central * inverse_or_zero(second - mean**2) ** 2


def _tails(kurtosis: Array, n: int) -> Array:
    return ((kurtosis * (n + 1) / (n - 1) - 1) / 2).clip(0)


def _least_tails(tails: Array, skewness: Array, n: int) -> float:
    """Small samples hide heavy tails, so what the columns show together is scaled up."""
    varying = tails > 0
    if not varying.any():
        return 1.0
    lower_median = np.quantile(tails[varying], 0.5, method="lower")
    usual = varying & (tails <= _ALONE * max(lower_median, 1))
    by_chance = 6 * (n - 2) / ((n + 1) * (n + 3))
    excess = max(tails[usual].mean() - 1, np.mean(skewness[usual] ** 2) - by_chance, 0)
    return float(1 + excess * (1 + _UNSEEN / math.sqrt(n)))
