"""The mean of fixed data, when the covariance is known."""

from collections.abc import Sequence
from typing import Any

from gaussadvice._base.types import Data
from gaussadvice._checks.first_rows import FirstRows
from gaussadvice._checks.gaussian_laws import Roundness
from gaussadvice._fits.fit import as_advices
from gaussadvice._fits.mean import MeanFitter
from gaussadvice._inputs.rows import Table, summarise
from gaussadvice._model.gaussian import Gaussian, as_gaussian
from gaussadvice._model.moments import Moments
from gaussadvice.results import Estimate

_ALARM = 1e-4
"""A false alarm costs only the gain from the advice, so it need not be as rare as a learner's."""
_TOLERABLE_SPREAD = 0.25


def estimate_mean(rows: Data, advice: Any) -> Estimate:
    """Shrinks the sample mean toward the advice's, as far as the data support.

    The advice's covariance is taken as the known noise. If the rows show that its scale is off, it
    is rescaled; if its shape is far off, the sample mean is returned, and `estimate_gaussian` is
    the function to use. Time is O(n d) unless that covariance is a full matrix. `advice` may be a
    list, and then the covariance is that of the first.
    """
    advices = as_advices(advice, as_gaussian) or (as_gaussian(advice),)
    guess = advices[0]
    first = FirstRows.for_noise(guess, guess.dimension)

    def read(table: Table) -> Moments:
        moments = Moments.mean_from_table(table)
        first.keep(table)
        return moments

    moments = summarise(rows, read, guess.dimension, guess.labels)
    noise = Roundness.of(first.whitened(guess), _ALARM)
    if noise.spread > _TOLERABLE_SPREAD:
        plain = guess.moved_to(moments.location).with_labels(moments.labels)
        return Estimate(plain, {"advice": 0.0, "sample mean": 1.0}, 0.0, 0.0, moments.n, guess.rank)
    return mean_estimate(moments, advices, noise.scale)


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
