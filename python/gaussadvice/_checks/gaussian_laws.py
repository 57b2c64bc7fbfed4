"""Whether rows look like independent Gaussian draws. Each check returns what is wrong, or None.

Each has a false-alarm rate of about `ALARM`, so a failure is a fact about the data.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gaussadvice import _core
from gaussadvice._base.laws import (
    chi_square_lower_quantile,
    chi_square_quantile,
    normal_quantile,
)
from gaussadvice._base.types import Array, Labels
from gaussadvice._inputs.covariance import correlation_of
from gaussadvice._inputs.labels import name_of
from gaussadvice._model.covariance.base import Covariance

ALARM = 1e-9
_EXPONENT = math.log(2 / ALARM)

_JOHN_MARGIN = 1.5
"""John's statistic is chi-square in the limit. This covers its longer tail for square data."""
_FEWEST_TIES, _FEWEST_TO_COUNT_VALUES = 8, 20
"""Repeats are sought from so many ties in the first column, and two values from so many rows."""
_REPEAT_MARGIN, _CHANCE_REPEATS = 3, 20
"""Equal pairs of rows count from this many times what rounding explains, and so many more."""
_LARGEST_TRACE = 1e150
"""Its square is finite."""


def rows_to_whiten(rank: int) -> int:
    """From so many rows on, their own covariance whitens them without making them look tame."""
    return 2 * rank + 20


class Range(NamedTuple):
    """A statistic's average over the columns, and its extremes with their columns."""

    mean: float
    least: float
    most: float
    least_at: int
    most_at: int


class Columns:
    """The `count` columns that vary, of n rows whose covariance is `spread`."""

    def __init__(self, n: int, count: int, spread: Covariance, labels: Labels) -> None:
        self.n, self.count, self._labels = n, count, labels
        # How far an average over correlated columns can stray, next to one column alone: the mean
        # squared correlation, its mean fourth power, and that mean in the row where it is largest.
        self.squares = self.fourths = self.cluster = 1 / count
        if not spread.is_diagonal:
            squares, fourths = spread.correlation_sums()
            self.squares, self.fourths = squares.sum() / count**2, fourths.sum() / count**2
            self.cluster = fourths.max() / count

    def outside(self, values: Range, low: float, high: float) -> tuple[float, str] | None:
        if low <= values.least and values.most <= high:
            return None
        if values.most > high:
            value, at = values.most, values.most_at
        else:
            value, at = values.least, values.least_at
        return value, f"column {name_of(self._labels, at)!r}"


@lru_cache(maxsize=256)
def _z_limit(count: int) -> float:
    """What none of `count` z-scores should reach."""
    return normal_quantile(ALARM / 2 / count)


@lru_cache(maxsize=256)
def variance_range(degrees: float, count: float) -> tuple[float, float]:
    """Where each of `count` sample variances of unit noise should lie."""
    tail = ALARM / 2 / count
    return (
        chi_square_lower_quantile(degrees, tail) / degrees,
        chi_square_quantile(degrees, tail) / degrees,
    )


def _is_plausible(columns: Columns, average: float, degrees: int) -> bool:
    """For the columns' average of a chi-square over its degrees, by Laurent and Massart."""
    reach = 2 * math.sqrt(columns.squares * _EXPONENT / degrees)
    return -reach <= average - 1 <= reach + 2 * math.sqrt(columns.squares) * _EXPONENT / degrees


def check_noise(columns: Columns, ratios: Range) -> str | None:
    """`ratios` are the sample variances over the known ones."""
    if not _is_plausible(columns, ratios.mean, columns.n - 1):
        return f"the noise has {ratios.mean:.3g} times the variance of the known covariance"
    if found := columns.outside(ratios, *variance_range(columns.n - 1, columns.count)):
        return f"{found[1]} has {found[0]:.3g} times its known variance"
    return None


def check_serial(columns: Columns, serial: Range) -> str | None:
    if abs(serial.mean) > math.sqrt(2 * _EXPONENT * columns.squares / columns.n):
        return f"successive rows are correlated ({serial.mean:.2g}), so they are not independent"
    limit = _z_limit(columns.count) / math.sqrt(columns.n)
    if found := columns.outside(serial, -limit, limit):
        return f"successive rows are correlated ({found[0]:.2g}) in {found[1]}"
    return None


def check_shape(columns: Columns, skewness: Range, kurtosis: Range) -> str | None:
    """Limits are a normal range plus what the largest plausible Gaussian value could add."""
    n, z, extreme = columns.n, _z_limit(columns.count), _z_limit(columns.n * columns.count)

    def tails(excess: float) -> str:
        weight = "heavier" if excess > 0 else "lighter"
        return f"{weight} tails than a Gaussian (excess kurtosis {excess:.2g})"

    reach = math.sqrt(2 * _EXPONENT * columns.fourths * 24 / n)
    if not -reach <= kurtosis.mean <= reach + columns.cluster * extreme**4 / n:
        return f"the rows have {tails(kurtosis.mean)}"
    reach = z * math.sqrt(24 / n)
    if found := columns.outside(kurtosis, -reach, reach + extreme**4 / n):
        return f"{found[1]} has {tails(found[0])}"
    reach = z * math.sqrt(6 / n) + extreme**3 / n
    if found := columns.outside(skewness, -reach, reach):
        return f"{found[1]} is skewed ({found[0]:.2g}), and a Gaussian is not"
    return None


def check_radii(ranks: Array) -> str | None:
    """`ranks` are the rows' distances from the centre, on a scale where they should be uniform.

    This sees tails that mixing has hidden from every single column.
    """
    excess = float(np.abs(ranks - 0.5).mean()) - 0.25
    if abs(excess) > math.sqrt(2 * _EXPONENT / 48 / len(ranks)):
        return (
            f"the rows' lengths show {'heavier' if excess > 0 else 'lighter'} tails than a Gaussian"
        )
    return None


@dataclass(frozen=True)
class Roundness:
    """How rows whitened by the known covariance differ from unit noise, beyond chance."""

    scale: float
    """Their average variance; 1 unless it is significantly different."""
    spread: float
    """The relative variance of their true eigenvalues; 0 unless significant, by John's test."""

    @classmethod
    def of(cls, standard: Array, alarm: float = ALARM) -> "Roundness":
        scale, trace_of_square = _core.scatter_traces(standard)
        degrees, rank = len(standard) - 1, standard.shape[1]
        if not degrees * rank or not 0 < scale < _LARGEST_TRACE:
            return cls(1, 0)
        short, cells = min(degrees, rank), degrees * rank
        statistic = cells / 2 * (short * trace_of_square / scale**2 - 1)
        typical, limit = _john_limits(short, alarm)
        low, high = variance_range(cells, ALARM / alarm)
        return cls(
            1 if low <= scale / cells <= high else scale / cells,
            2 * (statistic - typical) / (short * degrees) if statistic > limit else 0,
        )


@lru_cache(maxsize=256)
def _john_limits(size: int, alarm: float) -> tuple[float, float]:
    """The statistic's typical value, and its limit."""
    degrees = max(size * (size + 1) / 2 - 1, 1)
    return degrees, degrees + _JOHN_MARGIN * (chi_square_quantile(degrees, alarm) - degrees)


def check_repeats(columns: Array) -> str | None:
    """`columns` holds a few columns, one a row. Rounding explains some ties; are there more?"""
    ordered = np.sort(columns[0])
    if np.count_nonzero(ordered[1:] == ordered[:-1]) < _FEWEST_TIES:
        return None
    ranges = np.ptp(columns, axis=1)
    columns = columns[ranges > 0] / ranges[ranges > 0, None]
    if columns.shape[1] >= _FEWEST_TO_COUNT_VALUES and any(
        len(np.unique(column)) == 2 for column in columns
    ):
        return "a column takes only two values, so it is not Gaussian"
    if len(columns) == 1:  # One column can only repeat detectably in runs.
        columns = np.stack([columns[0, 1:], columns[0, :-1]])
    if not len(columns):
        return None
    n = columns.shape[1]
    pairs, rates, row_ids = n * (n - 1) / 2, [], np.zeros(n, np.int64)
    for column in columns:
        _, ids, counts = np.unique(column, return_inverse=True, return_counts=True)
        rates.append(counts @ (counts - 1) / 2 / pairs)
        _, row_ids, repeats = np.unique(row_ids * n + ids, return_inverse=True, return_counts=True)
    volume = math.sqrt(max(np.linalg.det(correlation_of(np.cov(columns))), 1e-300))
    expected = pairs * min(math.prod(rates) / volume, *rates)
    if repeats @ (repeats - 1) / 2 > _REPEAT_MARGIN * expected + _CHANCE_REPEATS:
        return f"{n - len(repeats):,} of {n:,} rows are repeated, so the rows are not independent"
    return None
