"""The mean and covariance of fixed data."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gaussadvice import _core
from gaussadvice._base.blas import single_threaded_blas
from gaussadvice._base.limits import check_size
from gaussadvice._base.types import Array, Data
from gaussadvice._estimators.stein import stein_mean
from gaussadvice._estimators.ties import trust_in_correlations
from gaussadvice._fits.fit import Correction, as_advices
from gaussadvice._fits.gaussian import covariance_phrases, mixed_advice
from gaussadvice._inputs.covariance import rank_tolerance
from gaussadvice._inputs.rounding import EPSILON
from gaussadvice._inputs.rows import Table, as_table
from gaussadvice._model.gaussian import Gaussian, as_gaussian
from gaussadvice._model.moments import Moments
from gaussadvice._model.whitening import varies
from gaussadvice.results import Estimate

FOLDS = 5
_MATRICES_HELD = 90
_WEIGHT_WORTH_NAMING = 0.1
"""The member that corrects parameters is described if it has this much of the estimate."""


def estimate_gaussian(rows: Data, advice: Any = None, *, ordered: bool = False) -> Estimate:
    """Mixes estimates that use the advice with ones that do not, by held-out likelihood.

    The covariance is positive definite from 3 rows up, and does not depend on the columns' units.
    Pass `ordered=True` for rows in time order, so that folds are runs of consecutive rows.
    `advice` may be a list.
    """
    advices = as_advices(advice, as_gaussian)
    table = as_table(rows, advices[0].dimension, advices[0].labels) if advices else as_table(rows)
    table.require(3, "estimate_gaussian")
    check_size(f"an estimate in {table.dimension:,} dimensions", entries_held(table.dimension))
    folds = _read_folds(table, ordered)
    return estimate_from_folds(folds, advices, trust_in_correlations(table))


def entries_held(dimension: int) -> int:
    return _MATRICES_HELD * dimension**2


def estimate_from_folds(
    folds: list[Moments], advices: Sequence[Gaussian], trust: Array
) -> Estimate:
    """`trust` is a factor for each column's correlations."""
    whole = sum(folds[1:], folds[0])
    deviations = np.sqrt(whole.sample_covariance.diagonal())
    live = varies(deviations, whole.location)
    with single_threaded_blas():
        guess, correction = (
            mixed_advice(advices, whole) if advices else (None, Correction(weights=()))
        )

    # Nothing in the rows gives a constant column's scale. It takes the advice's variance, or else
    # a typical column's, as if seen in ten more rows.
    fallback = np.full(len(live), np.median(deviations[live]) ** 2 if live.any() else 1.0)
    if guess is not None:
        fallback = np.where(guess.varies, guess.spread.variances, fallback)
    covariance, mean = np.diag(fallback * 10 / (whole.n + 10)), whole.location.copy()
    contributions, gain = np.ones(1), 0.0
    if live.any():
        cells, scale = np.ix_(live, live), deviations[live]
        units = np.outer(scale, scale)
        correlation, trust = whole.sample_covariance[cells] / units, trust[live]
        damping = np.outer(trust, trust)
        np.fill_diagonal(damping, 1)
        splits = [_split(folds, k, live, units, damping) for k in range(len(folds))]
        prior = None if guess is None else _standardised(guess, live, units)
        tolerance = rank_tolerance(len(scale), guess.rounding if guess else EPSILON)
        with single_threaded_blas():
            mixed, contributions, gain, moved = _core.fit_stack(
                correlation * damping, whole.n - 1, splits, prior, tolerance
            )
            if guess is not None:
                offset = (whole.location - guess.location)[live] / scale
                mean[live] -= scale * stein_mean(offset, correlation, whole.n)
        covariance[cells] = mixed * units
        if contributions[-1] >= _WEIGHT_WORTH_NAMING:
            correction = replace(
                correction, phrases=(*correction.phrases, *covariance_phrases(moved))
            )
    return Estimate(
        distribution=Gaussian.from_arrays(mean, covariance, whole.labels),
        weights=dict(zip(_core.STACK_MEMBERS, contributions.tolist(), strict=False)),
        advice_weight=float(contributions[_core.ADVICE_FREE_MEMBERS :].sum()),
        gain=gain,
        n_samples=whole.n,
        corrected=str(correction),
        advice_weights=correction.weights,
    )


def _read_folds(table: Table, ordered: bool) -> list[Moments]:
    """Dealing exchangeable rows out in turn is as good as shuffling them, and needs no seed."""
    n, count = len(table), min(FOLDS, len(table))
    runs = [slice(k * n // count, (k + 1) * n // count) for k in range(count)]
    parts = runs if ordered else [slice(k, None, count) for k in range(count)]
    try:
        return [Moments.from_table(Table(table.values[part], table.labels), True) for part in parts]
    except ValueError:
        pass  # That error counted rows within a fold.
    table.refuse_values()


def _split(
    folds: list[Moments], k: int, live: Array, units: Array, damping: Array
) -> tuple[Array, int, Array, float]:
    first, *others = folds[:k] + folds[k + 1 :]
    training, held = sum(others, first), folds[k]
    shift = held.location - training.location
    second_moments = held.full_scatter / held.n + shift[:, None] * shift
    cells: Any = ... if live.all() else np.ix_(live, live)
    share = held.n / (held.n + training.n)
    return (
        training.sample_covariance[cells] / units * damping,
        training.n - 1,
        second_moments[cells] / units,
        share,
    )


def _standardised(advice: Gaussian, live: Array, units: Array) -> Array:
    """The advice's covariance; a column that it holds constant borrows the sample's variance."""
    covariance: Array = advice.spread.matrix[np.ix_(live, live)] / units
    constant = np.flatnonzero(~advice.varies[live])
    covariance[constant] = covariance[:, constant] = 0
    covariance[constant, constant] = 1
    return covariance
