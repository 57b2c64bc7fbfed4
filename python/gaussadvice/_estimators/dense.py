"""A full covariance from each fold's sums: the core's mix of members, in standard units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gaussadvice import _core
from gaussadvice._base.types import Array
from gaussadvice._estimators import erratic
from gaussadvice._estimators.block import Sums, total
from gaussadvice._estimators.clipped import fit_clipped
from gaussadvice._estimators.erratic import Split
from gaussadvice._estimators.fitted import Fitted, constant_variances, may_share_a_unit, rarely_seen
from gaussadvice._estimators.hedge import hedged
from gaussadvice._estimators.stein import SampleSpectrum
from gaussadvice._fits.fit import Correction
from gaussadvice._fits.gaussian import covariance_phrases, mixed_advice
from gaussadvice._inputs.covariance import inverse_or_zero, rank_tolerance
from gaussadvice._inputs.rounding import EPSILON
from gaussadvice._model.covariance.dense import Dense
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.moments import Moments
from gaussadvice._model.validation import HeldOut, Validation
from gaussadvice._model.whitening import varies

_MATRICES_HELD = 90
_WEIGHT_WORTH_NAMING = 0.1
"""The member that corrects parameters is described if it has this much of the estimate."""
_SPARSE_TRUST = 0.99
_LEAST_VARIANCE = 1e-10
"""On the scale of correlations. It keeps collinear data definite."""
_RIDGE_SHARE = 0.003
"""Of the sample's least eigenvalue, where that is real and smaller still."""
_LARGE, _ENOUGH_HELD_ROWS, _ENOUGH_HELD_VALUES = 200, 100, 150_000
"""From this dimension up, no more folds are scored than it takes to hold out so much."""


@dataclass(frozen=True)
class Hints:
    """What the rows show, and their sums do not."""

    trust: Array
    """A factor for each column's correlations."""
    pooled: bool = True
    """Whether variances may be pooled across columns."""
    ordered: bool = True
    hedge: float = 0.0
    """The least variance to allow in any direction, on the scale of correlations."""
    clipped: bool = False
    observed: Array | None = None
    """The share of each column that is not missing."""


def entries_held(dimension: int) -> int:
    return _MATRICES_HELD * dimension**2


def fit_dense(folds: list[Sums], advices: Sequence[Gaussian], hints: Hints) -> Fitted:
    whole = total(folds)
    advice, correction = _one_advice(advices, whole)
    if hints.clipped:
        return fit_clipped(folds, whole, advice, correction)
    deviations = np.sqrt(whole.scatter.diagonal() / whole.divisor)
    observed = np.ones(len(deviations)) if hints.observed is None else hints.observed
    live = varies(deviations, whole.mean) & ~rarely_seen(observed, whole.count)
    constant = constant_variances(deviations, live, advice, whole.count * observed)
    constant += ~live * deviations**2 * inverse_or_zero(observed)
    if not live.any():
        return Fitted(whole.mean.copy(), Dense(np.diag(constant)), correction=correction)

    units = _Units(live, deviations[live], hints.trust[live])
    correlation = units.standard(whole.scatter, whole.divisor)
    spectrum = SampleSpectrum(correlation, whole.count)
    prior = None if advice is None else units.of_advice(advice)
    gross = _gross_ratios(folds, live, advice)
    splits, is_erratic = _splits(folds, whole, units, gross, hints.ordered)
    is_pooled = hints.pooled and may_share_a_unit(units.scale)
    stack = _core.fit_stack(
        units.damped(correlation),
        whole.degrees,
        [(split.training, split.degrees, split.held, split.share) for split in splits],
        prior,
        rank_tolerance(len(correlation), advice.rounding if advice else EPSILON),
        units.scale / np.median(units.scale) if is_pooled else None,
        _ridge(spectrum),
        np.flatnonzero(~is_erratic).tolist() if is_erratic.any() else [],
    )
    mixes = [*stack.fold_covariances, stack.covariance]
    if is_erratic.any():
        mixes = erratic.repaired(is_erratic, splits, mixes, prior)
    if hints.hedge:
        mixes = [hedged(mixed, prior, hints.hedge) for mixed in mixes]

    pull = np.zeros(len(live))
    if advice is not None:
        offset = (whole.mean - advice.location)[live] / units.scale
        pull[live] = units.scale * spectrum.pull(offset)
    weights = dict(zip(stack.names, stack.contributions.tolist(), strict=True))
    # The advice plus the pooled variance is a correction of one parameter too.
    with_noise = min(weights.get("advice", 0), weights.get("pooled", 0))
    if weights.get("advice parameters", 0) + with_noise >= _WEIGHT_WORTH_NAMING:
        phrases = (*correction.phrases, *covariance_phrases(stack.moved))
        correction = replace(correction, phrases=phrases)
    if is_pooled:
        constant += stack.weights[stack.names.index("pooled")] * np.median(units.scale) ** 2
    held = [HeldOut(Dense(m), s.held, s.share) for m, s in zip(mixes, splits, strict=False)]
    held_count = sum(split.count for split in splits)
    validation = Validation(
        tuple(held), held_count, live, units.scale, constant[~live], None, observed
    )
    covariance = units.restored(mixes[-1], constant)
    return Fitted(whole.mean, Dense(covariance), weights, stack.gain, correction, validation, pull)


class _Units:
    """The columns that vary, each divided by its deviation."""

    def __init__(self, live: Array, scale: Array, trust: Array) -> None:
        self.live, self.scale, self.trust = live, scale, trust
        self._cells = ... if live.all() else np.ix_(live, live)
        self._products = np.outer(scale, scale)

    def standard(self, matrix: Array, divisor: float = 1) -> Array:
        standard: Array = matrix[self._cells] / self._products
        standard /= divisor
        return standard

    def restored(self, standard: Array, constant: Array) -> Array:
        if self.live.all():
            return standard * self._products
        matrix = np.diag(constant)
        matrix[self._cells] = standard * self._products
        return matrix

    def damped(self, standard: Array) -> Array:
        if self.trust.min() == 1:
            return standard
        damped = standard * np.outer(self.trust, self.trust)
        np.fill_diagonal(damped, standard.diagonal())
        return damped

    def of_advice(self, advice: Gaussian) -> Array:
        """A column that it holds constant borrows the sample's variance."""
        covariance = self.standard(advice.spread.matrix)
        constant = np.flatnonzero(~advice.varies[self.live])
        covariance[constant] = covariance[:, constant] = 0
        covariance[constant, constant] = 1
        return covariance


def _one_advice(advices: Sequence[Gaussian], whole: Sums) -> tuple[Gaussian | None, Correction]:
    if len(advices) < 2:
        return (advices[0], Correction()) if advices else (None, Correction(weights=()))
    n = max(round(whole.count), 2)
    scatter = whole.scatter * ((n - 1) / whole.divisor)
    return mixed_advice(advices, Moments.unchecked(n, whole.mean.copy(), scatter))


def _splits(
    folds: list[Sums], whole: Sums, units: _Units, gross: Array, ordered: bool
) -> tuple[list[Split], Array]:
    """The folds to score, and which columns are erratic."""
    spoilt, is_erratic = erratic.erratic_parts(gross, units.trust < _SPARSE_TRUST)
    scored, d, rows = np.flatnonzero(~spoilt), len(units.scale), whole.count / len(folds)
    if d >= _LARGE and not ordered and not is_erratic.any():
        scored = scored[: math.ceil(max(_ENOUGH_HELD_ROWS, _ENOUGH_HELD_VALUES / d) / rows)]
    weight, splits = sum(folds[k].weight for k in scored), []
    for k in scored:
        training, held = total(folds[:k] + folds[k + 1 :]), folds[k]
        shift = (held.mean - training.mean)[units.live] / units.scale
        second_moments = units.standard(held.scatter, held.weight)
        second_moments += np.outer(shift, shift)
        sample = units.damped(units.standard(training.scatter, training.divisor))
        splits.append(
            Split(sample, training.degrees, second_moments, held.count, held.weight / weight)
        )
    return splits, is_erratic


def _gross_ratios(folds: list[Sums], live: Array, advice: Gaussian | None) -> Array:
    """Compares each fold's variances with the other folds' and the advice's."""
    weights = np.array([fold.weight for fold in folds])
    counts = np.array([fold.count for fold in folds])
    means = np.array([fold.mean[live] for fold in folds])
    scatters = np.array([fold.scatter.diagonal()[live] for fold in folds])
    others = (1 - np.eye(len(folds))) * weights
    rest = others.sum(axis=1, keepdims=True)
    gaps = means - (others / rest @ (means - means[0]) + means[0])[:, None]
    held = scatters / weights[:, None] + np.einsum("kkj->kj", gaps) ** 2
    training = (others > 0) @ scatters + np.einsum("kl,klj->kj", others, gaps**2)
    degrees = np.maximum(counts.sum() - counts - 1, 1)
    advised = 0 if advice is None else advice.spread.variances[live]
    return erratic.gross_ratios(held, np.maximum(training / rest, advised), counts, degrees)


def _ridge(spectrum: SampleSpectrum) -> float:
    least = spectrum.least_eigenvalue
    is_real = least > 4 * rank_tolerance(spectrum.dimension, EPSILON)
    return min(_LEAST_VARIANCE, _RIDGE_SHARE * least) if is_real else _LEAST_VARIANCE
