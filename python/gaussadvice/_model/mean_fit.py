"""The sample mean, shrunk toward the advice, when the covariance is known."""

import math

from gaussadvice import _core
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.moments import Moments


def fit_mean(
    moments: Moments, advice: Gaussian, noise_scale: float = 1
) -> tuple[Gaussian, _core.Shrinkage]:
    """Shrinks whitened coordinates, or corrects a few original ones if that explains more.

    Returns the advice itself if the samples give no reason to change it.
    """
    whitening, root_n = advice._whitening.symmetric, math.sqrt(moments.n / noise_scale)
    offset = (moments._mean - advice._mean) * root_n
    estimate, fit = _core.shrink(whitening.whiten(offset))
    correction = whitening.colour(estimate)
    if advice._spread.ndim == 2 and advice.rank == advice.dimension >= 8:
        gram, scale = whitening.unit_precision
        estimate, sparse = _core.fit_sparse(gram, offset * scale)
        if sparse.evidence > fit.evidence:
            correction, fit = estimate / scale, sparse
    return advice._moved_to(advice._mean + correction / root_n) if fit.risk else advice, fit
