"""Rows that lie too far from the rest, for `robust=True`."""

import math

import numpy as np

from gaussadvice._base.laws import normal_quantile
from gaussadvice._base.types import Array
from gaussadvice._estimators.replicates import distinct_rows
from gaussadvice._inputs.covariance import inverse_or_zero

_FEWEST_ROWS = 6
_FIRST_CORE = 0.7
"""The share of the rows, the nearest the columns' medians, that the first model is fitted to."""
_ROUNDS = 3
_RIDGES = np.geomspace(1e-4, 1, 9)
_LEAST_RIDGE_WITH_BLANKS = 0.1
"""A blank is read as its column's median, which must not count as breaking a tight relation."""
_FALSE_ALARM = 1e-3
"""The chance that any of n Gaussian rows is set aside."""
_MARGIN = 1.5
"""Real rows have longer tails than Gaussian ones, and the estimate needs them."""
_LEAST_RATIO = 2.5
"""No row is wild whose squared distance is within so many times the median."""
_QUARTILE = 0.6745


def wild_rows(rows: Array) -> Array:
    """Whether each row is wild. Each is judged by a model that was fitted without it."""
    firsts, which = distinct_rows(rows)
    if len(firsts) < _FEWEST_ROWS:
        return np.zeros(len(rows), bool)
    # Repeats must not vouch for one another, but rows of a few discrete values are not repeats.
    if 2 * len(firsts) < len(rows) and len(firsts) > 2 ** rows.shape[1] / 2:
        firsts = which = np.arange(len(rows))
    values = rows[firsts].astype(float)
    missing = np.isnan(values)
    values[:, missing.all(axis=0)] = 0
    values -= np.nanmedian(values, axis=0) if missing.any() else np.median(values, axis=0)
    values[missing] = 0
    ridges = _RIDGES[(_LEAST_RIDGE_WITH_BLANKS if missing.any() else 0) <= _RIDGES]
    core = _nearest_the_medians(values)
    for _ in range(_ROUNDS):
        distances, rank = _held_out_distances(values, core, ridges)
        previous, core = core, distances <= _limit(distances, rank)
        if (core == previous).all():
            break
    return ~core[which]


def _nearest_the_medians(offsets: Array) -> Array:
    sizes = np.abs(offsets)
    scores = sizes * inverse_or_zero(np.quantile(sizes, _FIRST_CORE, axis=0))
    energies = np.einsum("ij,ij->i", scores, scores)
    return energies <= np.quantile(energies, _FIRST_CORE)


def _held_out_distances(values: Array, core: Array, ridges: Array) -> tuple[Array, int]:
    """Squared distances under (1 - r) R + r I, for the core's correlation R and the likeliest r.

    A row of the core is taken out of R and of the mean by the Sherman-Morrison formula.
    """
    m, offsets = int(core.sum()), values - values[core].mean(axis=0)
    deviations = offsets[core].std(axis=0)
    # A column that is constant in the core may only be sparse, so it gives no scale.
    scores = offsets[:, deviations > 0] / deviations[deviations > 0]
    d, inner = scores.shape[1], scores[core]
    if not d:
        return np.zeros(len(values)), 0
    if d <= m:
        variances, axes = np.linalg.eigh(inner.T @ inner / (m - 1))
        along = np.square(scores @ axes)
    else:
        variances, weights = np.linalg.eigh(inner @ inner.T / (m - 1))
        along = np.square(scores @ inner.T @ weights) / (m - 1) / variances.clip(1e-9)
    variances = variances.clip(0)
    outside = (np.einsum("ij,ij->i", scores, scores) - along.sum(axis=1)).clip(0)
    best, least, stretch = outside, math.inf, m / (m - 1)
    for ridge in ridges:
        blended = (1 - ridge) * variances + ridge
        distances = along @ (1 / blended) + outside / ridge
        leverages = (1 - ridge) * stretch * distances[core] / (m - 1)
        distances[core] *= stretch**2 / (1 - leverages).clip(1e-12)
        log_determinant = np.log(blended).sum() + (d - len(blended)) * math.log(ridge)
        loss = log_determinant + d * math.log(max(np.median(distances), 1e-300))
        if loss < least:
            best, least = distances, loss
    return best, d


def _limit(distances: Array, rank: int) -> float:
    """The cube root of a chi-square is nearly normal (Wilson and Hilferty)."""
    middle, upper = np.cbrt(np.quantile(distances, [0.5, 0.75]))
    if not middle:
        return math.inf
    spread = max((upper - middle) / _QUARTILE, middle * math.sqrt(2 / 9 / rank))
    reach = _MARGIN * normal_quantile(_FALSE_ALARM / len(distances))
    return float(max((middle + reach * spread) ** 3, _LEAST_RATIO * middle**3))
