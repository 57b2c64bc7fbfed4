"""A full covariance from rows with missing cells, by expectation and maximisation.

The maximising step is the whole cross-validated mix, so the fit stays regular with few rows.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gaussadvice import _core
from gaussadvice._base.types import Array
from gaussadvice._estimators.block import Block, Sums, total
from gaussadvice._estimators.dense import Hints, fit_dense
from gaussadvice._estimators.fitted import Fitted, rarely_seen, unobserved_means
from gaussadvice._estimators.intake import Intake
from gaussadvice._inputs.covariance import inverse_or_zero
from gaussadvice._model import gaussian_distances
from gaussadvice._model.covariance.dense import Dense
from gaussadvice._model.covariance.diagonal import Diagonal
from gaussadvice._model.gaussian import Gaussian

_MOST_STEPS = 100
_ROWS_A_COLUMN_TO_LEAP, _ALIGNED, _SLOWEST_RATE = 10, 0.98, 0.995
"""With fewer rows the steps are too rough to extrapolate."""
_TOLERANCE = 0.003
"""A step is small once its divergence is this share of the estimate's own error."""


def fit_through_blanks(intake: Intake, advices: Sequence[Gaussian], hints: Hints) -> Fitted:
    mean, variances, observed = _observed_columns(intake)
    mean = unobserved_means(mean, advices, intake.labels)
    hints = replace(hints, observed=observed)
    # Starting from the advice would fill the cells with evidence for it, right or wrong.
    model = Gaussian.unchecked(mean, Diagonal(variances), None)
    count = intake.n_used
    live, d = model.varies & ~rarely_seen(observed, count), intake.dimension
    units = inverse_or_zero(np.sqrt(variances))
    last_step: Array | None = None
    for _ in range(_MOST_STEPS):
        folds = _expected_sums(intake, model, live)
        fitted, whole = fit_dense(folds, advices, hints), total(folds)
        previous, model = model, Gaussian.unchecked(whole.mean, fitted.spread, None)
        step = _step_between(previous, model, units)
        is_tall = whole.count >= _ROWS_A_COLUMN_TO_LEAP * d
        ahead = _steps_ahead(last_step, step) if is_tall else 0.0
        error = d * min(d + 3, whole.count) / (4 * whole.count)
        moved = gaussian_distances.kl_divergence(model, previous) * (1 + ahead) ** 2
        if moved < _TOLERANCE * error and not (is_tall and last_step is None):
            break
        last_step = step
        if ahead > 1:
            model, last_step = _leap(previous, model, ahead), None
    return fitted


def _step_between(first: Gaussian, second: Gaussian, units: Array) -> Array:
    change = (second.spread.matrix - first.spread.matrix) * np.outer(units, units)
    return np.r_[(second.location - first.location) * units, change.ravel()]


def _steps_ahead(last: Array | None, step: Array) -> float:
    """How many more such steps are to come, if they keep their direction and shrink (Aitken)."""
    if last is None or last @ step <= _ALIGNED * np.linalg.norm(last) * np.linalg.norm(step):
        return 0.0
    rate = min(float(last @ step / (last @ last)), _SLOWEST_RATE)
    return rate / (1 - rate)


def _leap(previous: Gaussian, model: Gaussian, ahead: float) -> Gaussian:
    """Goes on in the same direction, but not so far as to halve any variance."""
    change = model.spread.matrix - previous.spread.matrix
    fall = -np.linalg.eigvalsh(model.whitening.whiten_matrix(change))[0]
    ahead = min(ahead, 0.5 / fall) if fall > 0 else ahead
    mean = model.location + ahead * (model.location - previous.location)
    return Gaussian.unchecked(mean, Dense(model.spread.matrix + ahead * change), None)


def _observed_columns(intake: Intake) -> tuple[Array, Array, Array]:
    """Each column's mean (NaN if it is all missing), its variance, and the share that is there."""
    weight, mean, scatter = np.zeros((3, intake.dimension))
    everything = 0.0

    def add(more: Array, other_mean: Array, other_scatter: Array) -> None:
        share = more * inverse_or_zero(weight + more)
        shift = np.where(more > 0, other_mean - mean, 0)
        scatter[:] += other_scatter + shift**2 * weight * share
        mean[:] = np.where(weight > 0, mean + shift * share, other_mean)
        weight[:] += more

    for sums in intake.sums.values():
        add(np.full(intake.dimension, sums.weight), sums.mean, sums.scatter.diagonal())
        everything += sums.weight
    for _, part in intake.incomplete:
        _, part_mean, deviations = part.standardised()
        seen = part.weights @ ~np.isnan(part.rows)
        add(seen, part_mean, seen * deviations**2)
        everything += part.weights.sum()
    return mean, scatter * inverse_or_zero(weight), weight / everything


def _expected_sums(intake: Intake, model: Gaussian, live: Array) -> list[Sums]:
    folds = dict(intake.sums)
    scale = np.sqrt(model.spread.variances[live])
    precision = model.whitening.precision()[np.ix_(live, live)] * np.outer(scale, scale)
    for fold, part in intake.incomplete:
        sums = _expected_part(part, model.location, live, scale, precision)
        folds[fold] = folds[fold] + sums if fold in folds else sums
    return [folds[fold] for fold in sorted(folds)]


def _expected_part(part: Block, mean: Array, live: Array, scale: Array, precision: Array) -> Sums:
    """`precision` is that of the live columns, each divided by its `scale`."""
    offsets = np.ascontiguousarray((part.rows[:, live] - mean[live]) / scale)
    uncertainty = _core.fill_missing_cells(offsets, np.ascontiguousarray(part.weights), precision)
    filled = np.where(np.isnan(part.rows), mean, part.rows)
    filled[:, live] = mean[live] + offsets * scale
    sums = Sums.of(replace(part, rows=filled))
    scatter = sums.scatter.copy()
    scatter[np.ix_(live, live)] += uncertainty * np.outer(scale, scale)
    return replace(sums, scatter=scatter)
