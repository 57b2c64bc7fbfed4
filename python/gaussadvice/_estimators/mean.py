"""The mean of fixed data, when the covariance is known."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from gaussadvice._base.types import Advice, Source
from gaussadvice._checks.gaussian_laws import Roundness
from gaussadvice._estimators.column_means import ColumnMeans
from gaussadvice._estimators.loud import with_loud_directions_kept
from gaussadvice._estimators.unknown_noise import pull_toward_advice
from gaussadvice._fits.fit import as_advices
from gaussadvice._fits.mean import MeanFitter
from gaussadvice._inputs.covariance import inverse_or_zero
from gaussadvice._inputs.rows import as_tables, stream_of
from gaussadvice._model.gaussian import Gaussian, as_gaussian
from gaussadvice._model.moments import Moments
from gaussadvice.results import Estimate

_ALARM = 1e-4
"""A false alarm costs only some of the gain, so it need not be as rare as a learner's."""
_TOLERABLE_SPREAD = 0.25


def estimate_mean(rows: Source, advice: Advice | Sequence[Advice]) -> Estimate:
    """Shrink the sample mean toward the advice's, as far as the data support.

    The advice's covariance is taken as the noise, and rescaled if the rows show that its scale is
    off. If they show another shape, the noise is taken from the rows. Time is O(n d) unless that
    covariance is a full matrix.

    Parameters
    ----------
    rows : array, frame, Dask array or iterator of chunks
        Missing cells are estimated through.
    advice : Gaussian or list of them
        For a list, the covariance is that of the first.

    Returns
    -------
    Estimate
        The fitted mean, with the advice's covariance.

    Examples
    --------
    >>> import numpy as np, gaussadvice as ga
    >>> truth = ga.Gaussian(5.0 * (np.arange(1000) < 3))
    >>> ga.estimate_mean(truth.sample(10, rng=0), ga.Gaussian(np.zeros(1000))).changed
    3
    """
    advices = as_advices(advice, as_gaussian)
    if not advices:
        raise TypeError("estimate_mean needs advice: a Gaussian(mean, covariance), or a list")
    guess = advices[0]
    columns = _read(rows, guess)
    moments = columns.moments()
    noise = Roundness.of(columns.whitened_rows(moments), _ALARM) if columns.are_even else None
    if noise is None or noise.spread > _TOLERABLE_SPREAD:
        estimate = _by_observed_noise(moments, advices, columns)
    else:
        estimate = mean_estimate(moments, advices, noise.scale / columns.share_seen)
        estimate = _safe_in_own_units(estimate, moments, guess)
    if columns.n_missing or columns.n_empty:
        return replace(estimate, n_missing=columns.n_missing, n_empty=columns.n_empty)
    return estimate


def _read(rows: Source, advice: Gaussian) -> ColumnMeans:
    def read(missing: bool) -> ColumnMeans:
        columns = ColumnMeans(advice, may_change=stream_of(rows) is not None)
        for table in as_tables(rows, advice.dimension, advice.labels, missing=missing):
            columns.read(table)
        return columns

    # Looking for blanks costs half as much as the sum, which meets any that there are.
    if type(rows) is np.ndarray:
        with suppress(ValueError):
            return read(missing=False)
    return read(missing=True)


def mean_estimate(moments: Moments, advices: Sequence[Gaussian], noise: float = 1) -> Estimate:
    advice, fit = advices[0], MeanFitter(advices)(moments, noise)
    fitted = fit.candidate
    if advice.rank < advice.dimension:  # Where there is no noise, the rows' mean is exact.
        whitening, offset = advice.whitening, moments.location - advice.location
        exact = offset - whitening.colour(whitening.whiten(offset))
        fitted = advice.moved_to(fitted.location + exact)
    weight = max(1 - fit.freedom / max(advice.rank, 1), 0.0)
    return Estimate(
        distribution=fitted.with_labels(moments.labels),
        weights={"advice": weight, "sample mean": 1 - weight},
        advice_weight=weight,
        gain=noise * (advice.rank - fit.risk) / (2 * moments.n),
        n_samples=moments.n,
        changed=fit.correction.changed,
        corrected=str(fit.correction),
        advice_weights=fit.correction.weights,
    )


def _safe_in_own_units(estimate: Estimate, moments: Moments, advice: Gaussian) -> Estimate:
    if advice.spread.is_diagonal or not advice.rank:
        return estimate
    fitted = estimate.distribution
    mean, loud = with_loud_directions_kept(fitted.location, moments.location, advice)
    share = 1 - loud / advice.rank
    weight = estimate.advice_weight * share
    return replace(
        estimate,
        distribution=fitted.moved_to(mean),
        weights={"advice": weight, "sample mean": 1 - weight},
        advice_weight=weight,
        gain=estimate.gain * share,
    )


def _by_observed_noise(
    moments: Moments, advices: Sequence[Gaussian], columns: ColumnMeans
) -> Estimate:
    advice, counts = advices[0], moments.n - columns.blanks
    offsets = np.array([moments.location - piece.location for piece in advices])
    nearest = int(np.argmin(np.square(offsets) @ inverse_or_zero(advice.spread.variances)))
    offset, first = offsets[nearest], columns.first_rows()
    pull = pull_toward_advice(offset, counts, first, advice)
    return Estimate(
        distribution=advice.moved_to(moments.location - pull.shift).with_labels(moments.labels),
        weights={"advice": pull.weight, "sample mean": 1 - pull.weight},
        advice_weight=pull.weight,
        gain=pull.weight * advice.rank / (2 * moments.n),
        n_samples=moments.n,
        changed=pull.changed,
        advice_weights=tuple(float(k == nearest) for k in range(len(advices))),
    )
