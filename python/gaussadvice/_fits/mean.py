"""The sample mean, shrunk toward the advice, in the metric of the advice's covariance."""

import math
from collections.abc import Sequence

from gaussadvice._fits.curves import Curves
from gaussadvice._fits.fit import Correction, Fit, prepared
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.moments import Moments

_FEWEST_CORRELATED = 8


def is_correlated(advice: Gaussian) -> bool:
    """Whether a fit also tries single columns in the original coordinates."""
    return advice.spread.is_dense and advice.rank == advice.dimension >= _FEWEST_CORRELATED


def curves_of(advices: Sequence[Gaussian]) -> Curves:
    return Curves([advice.location for advice in advices], advices[0].whitening.symmetric.whiten)


class MeanFitter:
    def __init__(self, advices: Sequence[Gaussian]) -> None:
        self._advices, self._curves = advices, prepared(curves_of, advices)

    def __call__(self, moments: Moments, noise: float = 1) -> Fit[Gaussian]:
        """`noise` is the rows' variance over that of the first advice."""
        advice, directions = self._advices[0], self._curves.directions
        whitening, unit = advice.whitening.symmetric, math.sqrt(noise / moments.n)
        if not advice.rank:
            return Fit(advice, 0, Correction.none(len(self._advices)))
        scores = whitening.whiten(moments.location - advice.location) / unit
        if is_correlated(advice):
            estimate, found = directions.fit_correlated_mean(scores, *whitening.original_axes)
        else:
            estimate, found = directions.fit_mean(scores)
        whole, along = found.whole, found.directions
        if not whole.risk:
            return Fit(advice, 0, Correction.none(len(self._advices)))
        estimate *= unit
        return Fit(
            advice.moved_to(advice.location + whitening.colour(estimate)),
            whole.risk,
            self._curves.describe(along, unit, whole.changed, whole.risk > along.risk),
            whole.freedom,
        )
