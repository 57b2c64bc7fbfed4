"""The mean of fixed data, when the covariance is known."""

from typing import Any

from gaussadvice._base.types import Data
from gaussadvice._inputs.rows import summarise
from gaussadvice._model.gaussian import Gaussian, as_gaussian
from gaussadvice._model.mean_fit import fit_mean
from gaussadvice._model.moments import Moments
from gaussadvice.results import Estimate


def estimate_mean(rows: Data, advice: Any) -> Estimate:
    """Shrinks the sample mean toward the advice's, as far as the data support.

    The advice's covariance is taken as the known noise; if it is only a guess, use
    `estimate_gaussian`. Time is O(n d) unless that covariance is a full matrix.
    """
    guess = as_gaussian(advice)
    return mean_estimate(summarise(rows, Moments._mean_of, guess.dimension, guess.labels), guess)


def mean_estimate(moments: Moments, advice: Gaussian) -> Estimate:
    fitted, fit = fit_mean(moments, advice)
    if advice.rank < advice.dimension:  # Where there is no noise, the rows' mean is exact.
        whitening, offset = advice._whitening, moments._mean - advice._mean
        exact = offset - whitening.colour(whitening.whiten(offset))
        fitted = advice._moved_to(fitted._mean + exact)
    weight = max(1 - fit.freedom / max(advice.rank, 1), 0.0)
    return Estimate(
        distribution=fitted._with_labels(moments.labels),
        weights={"advice": weight, "sample mean": 1 - weight},
        advice_weight=weight,
        gain=(advice.rank - fit.risk) / (2 * moments.n),
        n_samples=moments.n,
        changed=int(fit.changed),
    )
