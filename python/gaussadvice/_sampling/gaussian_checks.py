"""Whether rows look like independent Gaussian draws. Each check returns what is wrong, or None.

Each has a false-alarm rate of about `ALARM`, so a failure is a fact about the data.
"""

import math
from dataclasses import dataclass

import numpy as np

from gaussadvice._base.laws import (
    chi_square_lower_quantile,
    chi_square_quantile,
    normal_quantile,
    special,
)
from gaussadvice._base.types import Array, Labels
from gaussadvice._inputs.covariance import correlation_of
from gaussadvice._inputs.labels import name_of

ALARM = 1e-9
_EXPONENT = math.log(2 / ALARM)


@dataclass(frozen=True)
class Dependence:
    """How far an average over correlated columns can stray, next to one column alone."""

    squares: float
    """The mean squared correlation."""
    fourths: float
    """The mean fourth power of the correlations."""
    cluster: float
    """That mean over the row in which it is largest."""

    @classmethod
    def of(cls, spread: Array, varying: int) -> "Dependence":
        if spread.ndim == 1:
            return cls(1 / varying, 1 / varying, 1 / varying)
        squares = np.square(correlation_of(spread))
        fourths = np.einsum("ij,ij->i", squares, squares) / varying
        return cls(squares.sum() / varying**2, fourths.sum() / varying, fourths.max())


@dataclass(frozen=True)
class Columns:
    """The columns that vary, as n rows showed them."""

    n: int
    positions: Array
    labels: Labels
    dependence: Dependence

    def worst(self, excess: Array) -> tuple[int, str] | None:
        at = int(excess.argmax())
        return (at, f"column {name_of(self.labels, self.positions[at])!r}") if excess[at] > 0 else None

    @property
    def deviations(self) -> float:
        """The z-score that no column should reach."""
        return normal_quantile(ALARM / 2 / len(self.positions))


def variance_range(degrees: float, count: int) -> tuple[float, float]:
    """Where each of `count` sample variances of unit noise should lie."""
    tail = ALARM / 2 / count
    return (
        chi_square_lower_quantile(degrees, tail) / degrees,
        chi_square_quantile(degrees, tail) / degrees,
    )


def check_noise(columns: Columns, ratios: Array) -> str | None:
    """`ratios` are the sample variances over the known ones."""
    excess = float(ratios.mean()) - 1
    # Laurent and Massart's bounds for a weighted sum of chi-squares.
    reach = 2 * math.sqrt(columns.dependence.squares * _EXPONENT / (columns.n - 1))
    long_tail = 2 * math.sqrt(columns.dependence.squares) * _EXPONENT / (columns.n - 1)
    if not -reach <= excess <= reach + long_tail:
        return f"the noise has {1 + excess:.3g} times the variance of the known covariance"
    low, high = variance_range(columns.n - 1, len(ratios))
    if found := columns.worst(np.maximum(low - ratios, ratios - high)):
        return f"{found[1]} has {ratios[found[0]]:.3g} times its known variance"
    return None


def check_serial(columns: Columns, serial: Array) -> str | None:
    average = float(serial.mean())
    if abs(average) > math.sqrt(2 * _EXPONENT * columns.dependence.squares / columns.n):
        return f"successive rows are correlated ({average:.2g}), so the rows are not independent"
    if found := columns.worst(np.abs(serial) - columns.deviations / math.sqrt(columns.n)):
        return f"successive rows are correlated ({serial[found[0]]:.2g}) in {found[1]}"
    return None


def check_shape(columns: Columns, skewness: Array, kurtosis: Array) -> str | None:
    """Limits are a normal range plus what the largest plausible Gaussian value could add."""
    n, dependence = columns.n, columns.dependence
    extreme = normal_quantile(ALARM / 2 / n / len(kurtosis))
    kurtosis = kurtosis + 6 / (n + 1)

    def beyond(excess: Array, reach: float, outlier: float) -> Array:
        return np.maximum(-excess, excess - outlier * extreme**4 / n) - reach * math.sqrt(24 / n)

    def tails(excess: float) -> str:
        return f"{'heavier' if excess > 0 else 'lighter'} tails than a Gaussian"

    average = kurtosis.mean()
    if beyond(average, math.sqrt(2 * _EXPONENT * dependence.fourths), dependence.cluster) > 0:
        return f"the rows have {tails(average)} (excess kurtosis {average:.2g})"
    if found := columns.worst(beyond(kurtosis, columns.deviations, 1)):
        excess = kurtosis[found[0]]
        return f"{found[1]} has {tails(excess)} (excess kurtosis {excess:.2g})"
    limit = columns.deviations * math.sqrt(6 / n) + extreme**3 / n
    if found := columns.worst(np.abs(skewness) - limit):
        return f"{found[1]} is skewed ({skewness[found[0]]:.2g}), and a Gaussian is not"
    return None


def check_radii(ranks: Array) -> str | None:
    """`ranks` are the rows' distances from the centre, on a scale where they should be uniform.

    This sees tails that mixing has hidden from every single column.
    """
    excess = float(np.abs(ranks - 0.5).mean()) - 0.25
    if abs(excess) > math.sqrt(2 * _EXPONENT / 48 / len(ranks)):
        return f"the rows' lengths show {'heavier' if excess > 0 else 'lighter'} tails than a Gaussian"
    return None


def check_whitened(standard: Array) -> str | None:
    """`standard` is centred rows whitened by the known covariance."""
    n, rank = standard.shape
    squares = np.square(standard)
    variances = squares.sum(axis=0) / (n - 1)
    for observed, degrees in ((variances.mean(keepdims=True), (n - 1) * rank), (variances, n - 1)):
        low, high = variance_range(degrees, len(observed))
        if observed.min() < low or observed.max() > high:
            return "the noise does not have the correlations of the known covariance"
    return check_radii(special().chdtr(rank, squares.sum(axis=1) * n / (n - 1)))


def check_repeats(columns: Array) -> str | None:
    """`columns` holds a few columns, one a row. Rounding explains some ties; are there more?"""
    ordered = np.sort(columns[0])
    if np.count_nonzero(ordered[1:] == ordered[:-1]) < 8:
        return None
    columns = columns[np.ptp(columns, axis=1) > 0]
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
    if repeats @ (repeats - 1) / 2 > 3 * expected + 20:
        return f"{n - len(repeats):,} of {n:,} rows are repeated, so the rows are not independent"
    return None
