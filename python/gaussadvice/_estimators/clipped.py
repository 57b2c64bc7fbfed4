"""Rows that are clipped to one interval in every column, as pixels are.

Many of their cells sit on an end of it. A Gaussian's likelihood then grows without limit as it
narrows about that value, so it is a poor guide, and classifiers built on it err more. Such columns
surely share a unit, so squared error in that unit sets the weights instead.
"""

import numpy as np

from gaussadvice._base.types import Array
from gaussadvice._estimators.block import Sums, total
from gaussadvice._estimators.fitted import Fitted
from gaussadvice._estimators.stein import SampleSpectrum
from gaussadvice._fits.fit import Correction
from gaussadvice._inputs.covariance import correlation_of, inverse_or_zero
from gaussadvice._model.covariance.base import Covariance
from gaussadvice._model.covariance.dense import Dense
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.validation import HeldOut, Validation

_FEWEST_COLUMNS, _PROBED_ROWS = 16, 128
_CELLS_ON_AN_END = 0.3
_COLUMNS_AT_EACH_END = 0.1
_NEAR_AN_END = 0.02
"""As a share of the interval."""
_FEWEST_LEVELS = 8
"""Flags, small counts and rating scales have fewer, and their advice is worth more than pooling."""


def is_clipped(rows: Array) -> bool:
    rows = rows[:_PROBED_ROWS]
    if rows.shape[1] < _FEWEST_COLUMNS:
        return False
    low, high = np.fmin.reduce(rows, axis=None), np.fmax.reduce(rows, axis=None)
    on_an_end = (rows == low) | (rows == high)
    if on_an_end.mean() < _CELLS_ON_AN_END:
        return False
    # Flags beside other columns are not pixels: the same columns must have ends and levels between.
    graded = ((low < rows) & (rows < high)).any(axis=0)
    rows, on_an_end, margin = rows[:, graded], on_an_end[:, graded], _NEAR_AN_END * (high - low)
    if 2 * graded.sum() < _FEWEST_COLUMNS or 2 * on_an_end.mean() < _CELLS_ON_AN_END:
        return False
    reached = (rows <= low + margin).any(axis=0), (rows >= high - margin).any(axis=0)
    is_narrow = np.fmax.reduce(rows) - np.fmin.reduce(rows) < margin
    if min(columns.mean() for columns in reached) < _COLUMNS_AT_EACH_END:
        return False
    return len(np.unique(rows)) >= _FEWEST_LEVELS and not (is_narrow & ~on_an_end.any(axis=0)).any()


def fit_clipped(
    folds: list[Sums], whole: Sums, advice: Gaussian | None, correction: Correction
) -> Fitted:
    prior = None if advice is None else advice.spread.matrix
    covariance, weights = _shrunk(whole, prior)
    held, gain = [], 0.0
    for k, fold in enumerate(folds):
        training = total(folds[:k] + folds[k + 1 :])
        shift = fold.mean - training.mean
        moments = fold.scatter / fold.weight + np.outer(shift, shift)
        held.append(
            HeldOut(Dense(_shrunk(training, prior)[0]), moments, fold.weight / whole.weight)
        )
        if prior is not None:
            unadvised = Dense(_shrunk(training, None)[0])
            gain += held[-1].share * (
                _loss(unadvised, moments) - _loss(held[-1].covariance, moments)
            )
    pull, d = np.zeros(len(covariance)), len(covariance)
    if advice is not None and (offset := whole.mean - advice.location).any():
        scale = np.sqrt(whole.scatter.diagonal() / whole.divisor)
        spectrum = SampleSpectrum(correlation_of(whole.scatter), whole.count)
        pull = scale * spectrum.pull(offset * inverse_or_zero(scale))
    validation = Validation(tuple(held), whole.count, np.ones(d, bool), np.ones(d), np.zeros(0))
    return Fitted(whole.mean, Dense(covariance), weights, gain, correction, validation, pull)


def _shrunk(sums: Sums, advice: Array | None) -> tuple[Array, dict[str, float]]:
    """The average of two estimates: shrunk toward the pooled variance, and toward the advice.

    Each has Ledoit and Wolf's weight, the sample's squared error over its squared distance.
    """
    sample, d = sums.scatter / sums.divisor, len(sums.mean)
    level = max(sample.trace() / d, np.finfo(float).tiny ** 0.25)
    targets = {"pooled": level * np.eye(d)}
    if advice is not None and advice.trace() > 0:
        targets["advice"] = advice
    noise = (np.square(sample).sum() + (level * d) ** 2) / (sums.degrees + 2)
    weights = {
        name: float(noise / max(np.square(sample - target).sum(), noise)) / len(targets)
        for name, target in targets.items()
    }
    rest = 1 - sum(weights.values())
    shrunk = rest * sample + sum(weights[name] * target for name, target in targets.items())
    return shrunk, {"rows": rest, **weights}


def _loss(covariance: Covariance, moments: Array) -> float:
    return (covariance.log_pdet + float((covariance.whitening.precision() * moments).sum())) / 2
