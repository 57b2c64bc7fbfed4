"""A full covariance from rows with missing cells, by expectation and maximisation.

The maximising step is the whole cross-validated mix, so the fit stays regular with few rows.
"""

from collections import deque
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
_ROWS_A_COLUMN_TO_EXTRAPOLATE = 50
"""With fewer, the weights of the mix make the steps too rough."""
_FEWEST_STEPS, _STEPS_REMEMBERED, _SMALLEST_CHANGE = 3, 5, 1e-5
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
    extrapolation = _Anderson(np.sqrt(np.where(variances > 0, variances, 1)))
    for _ in range(_MOST_STEPS):
        folds = _expected_sums(intake, model, live)
        fitted, whole = fit_dense(folds, advices, hints), total(folds)
        stepped = ahead = Gaussian.unchecked(whole.mean, fitted.spread, None)
        is_tall = whole.count >= _ROWS_A_COLUMN_TO_EXTRAPOLATE * d
        if is_tall:
            ahead = extrapolation.beyond(model, stepped)
        error = d * min(d + 3, whole.count) / (4 * whole.count)
        moved = max(gaussian_distances.kl_divergence(end, model) for end in {stepped, ahead})
        if moved < _TOLERANCE * error:
            break
        model = ahead
    return fitted


class _Anderson:
    """Guesses where the steps lead, since they crawl when much is missing (Anderson, 1965)."""

    def __init__(self, scale: Array) -> None:
        self._scale = scale
        self._ends: deque[Array] = deque(maxlen=_STEPS_REMEMBERED)
        self._steps: deque[Array] = deque(maxlen=_STEPS_REMEMBERED)

    def beyond(self, start: Gaussian, end: Gaussian) -> Gaussian:
        """The mix of the last ends whose steps would cancel, short of halving any variance."""
        self._ends.append(self._flat(end))
        self._steps.append(self._ends[-1] - self._flat(start))
        if len(self._steps) < _FEWEST_STEPS:
            return end
        changes = np.diff(self._steps, axis=0)
        mix = np.linalg.lstsq(changes.T, self._steps[-1], rcond=_SMALLEST_CHANGE)[0]
        leap, d = -mix @ np.diff(self._ends, axis=0), len(self._scale)
        change = leap[d:].reshape(d, d) * np.outer(self._scale, self._scale)
        fall = -np.linalg.eigvalsh(end.whitening.whiten_matrix(change))[0]
        share = 0.5 / max(fall, 0.5)
        mean = end.location + share * leap[:d] * self._scale
        return Gaussian.unchecked(mean, Dense(end.spread.matrix + share * change), None)

    def _flat(self, model: Gaussian) -> Array:
        covariance = model.spread.matrix / np.outer(self._scale, self._scale)
        return np.r_[model.location / self._scale, covariance.ravel()]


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
